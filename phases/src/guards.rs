//! Gives each node that deoptimizes the state of the last checkpoint before it.

use bevy_ecs::system::{Local, Query};
use sargasso_ir::analysis::ControlFlow;
use sargasso_ir::nodes::Checkpoint;
use sargasso_ir::{Bailout, Graph, NodeId, Stage};

/// Fixes guards where they stand. The checkpoints go, and with them every state that nothing resumes at.
pub fn lower_guards(
    checkpoints: Query<(&NodeId, &Checkpoint)>,
    mut g: Graph,
    mut cfg: Local<ControlFlow>,
    mut at_end: Local<Vec<Option<NodeId>>>,
) {
    cfg.compute(&g);
    at_end.clear();
    at_end.resize(cfg.blocks().len(), None);
    for block in cfg.blocks() {
        let (mut state, mut id) = (cfg.inherited(block, &at_end), cfg[block].first);
        while id != cfg[block].last {
            id = g.next(id);
            state = pass(&mut g, id, state);
        }
        at_end[block.index()] = state;
    }
    checkpoints.iter().for_each(|(&id, _)| g.remove(id));
    g.advance_to(Stage::StatesAssigned);
    g.canonicalize();
}

/// Hands `state` to the node if it needs one, and returns the state after it.
fn pass(g: &mut Graph, id: NodeId, state: Option<NodeId>) -> Option<NodeId> {
    if let Some(checkpoint) = g.get::<Checkpoint>(id) {
        return Some(checkpoint.state);
    }
    let shape = g.kind(id).shape();
    if shape.deoptimizes && g.state_of(id).is_none() {
        match shape.state_index().zip(state) {
            Some((index, state)) => g.set_input(id, index, state),
            None => g.fail(Bailout::new(format!("a {} has no checkpoint since the last effect", shape.name))),
        }
    }
    state.filter(|_| !g.is_effect(id))
}
