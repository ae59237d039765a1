//! Pictures and dumps of graph text. The `cli` package tests BGV, and the viewer in a browser.

mod dumps;
mod pictures;

use sargasso_ir::GraphWorld;
use sargasso_ir::text::{File, NamingRuntime};
use sargasso_phases::{Runner, suites};
use sargasso_view::Dump;
use std::rc::Rc;
use std::time::Instant;

/// Runs the high suite on a text's first function.
fn record(mut dump: Dump, text: &str) -> Dump {
    let (file, mut world) = (File::parse(text).unwrap(), GraphWorld::default());
    let mut runner = Runner::new(suites::high(), &mut world);
    world.build(Rc::new(NamingRuntime::default()), |g| file.functions[0].build(g)).unwrap();
    Runner::finish("parse", Instant::now(), &mut world, &mut dump).unwrap();
    runner.run(&mut world, &mut dump).unwrap();
    dump
}
