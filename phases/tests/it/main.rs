//! Tests of the runner and of single phases, on graphs of no particular language.

mod optimizations;
mod runner;

use sargasso_ir::runtime::BareRuntime;
use sargasso_ir::{Builder, GraphWorld, Runtime, text};
use sargasso_phases::{PhaseError, Runner, Suite};
use std::rc::Rc;

/// The text of a graph after a suite.
fn run_for(runtime: Rc<dyn Runtime>, suite: Suite, build: impl FnOnce(&mut Builder)) -> Result<String, PhaseError> {
    let mut world = GraphWorld::default();
    let mut runner = Runner::new(suite, &mut world);
    world.build(runtime, |b| build(b));
    runner.run(&mut world, &mut ())?;
    Ok(world.with_graph(|g| text::print(g)))
}

fn run(suite: Suite, build: impl FnOnce(&mut Builder)) -> Result<String, PhaseError> {
    run_for(Rc::new(BareRuntime), suite, build)
}
