//! Compiles a function of a graph text.

use super::model::Model;
use super::{Graph, candidates};
use crate::text::Input;
use anyhow::Result;
use sargasso::ir::nodes::{ReadPinned, WritePinned};
use sargasso::ir::text::{File, FunctionText, NamingRuntime};
use sargasso::ir::{Bailout, GraphWorld};
use sargasso::view::Dump;
use std::rc::Rc;

pub fn compile(command: &Graph) -> Result<Dump> {
    Input { file: command.input.clone() }.with(|source| {
        let (File { functions }, name) = (File::parse(source)?, command.input.display().to_string());
        let function = choose(&functions, command.method.as_deref())?;
        let (runtime, world) = (Rc::new(NamingRuntime::of_text(&name, source)), &mut GraphWorld::default());
        runtime.add_bodies(&functions, world)?;
        let (names, pinned_registers) =
            world.build(runtime.clone(), |g| function.build(g).map(|names| (names, pinned_registers(g))))?;
        let mut dump = Dump::new(&function.name).with_names(names);
        dump.add_source(&name, source);
        let model = Model { language: runtime, pinned_registers };
        Ok(model.compile(dump, |b| function.build(b).map(drop).map_err(|error| Bailout::new(error.to_string()))))
    })
}

fn choose<'a, 't>(functions: &'a [FunctionText<'t>], wanted: Option<&str>) -> Result<&'a FunctionText<'t>> {
    let names = || functions.iter().map(|function| function.name.clone());
    let named = |name: &str| functions.iter().find(|function| function.name == name);
    match (wanted, functions) {
        (None, [only]) => Ok(only),
        (None, _) => named("main").ok_or_else(|| candidates("name one of its functions", names())),
        (Some(name), _) => {
            named(name).ok_or_else(|| candidates(&format!("there is no function `{name}`; there are"), names()))
        }
    }
}

fn pinned_registers(g: &sargasso::ir::Graph<'_>) -> u8 {
    let index = |id| g.get::<ReadPinned>(id).map(|it| it.index).or(g.get::<WritePinned>(id).map(|it| it.index));
    g.nodes().filter_map(index).max().map_or(0, |last| last.saturating_add(1))
}
