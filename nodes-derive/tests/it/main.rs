//! Tests of the derive macros, as someone who declares node kinds meets them.

mod behaviour;
mod data;
mod edges;
mod errors;

use sargasso_ir::runtime::BareRuntime;
use sargasso_ir::{Builder, GraphWorld};
use std::rc::Rc;

fn build<T>(body: impl FnOnce(&mut Builder<'_, '_>) -> T) -> T {
    GraphWorld::default().build(Rc::new(BareRuntime), body)
}
