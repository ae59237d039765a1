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
    if g.nodes().any(|id| needs_state(&g, id)) {
        assign_states(&mut g, &mut cfg, &mut at_end);
    }
    checkpoints.iter().for_each(|(&id, _)| g.remove(id));
    g.advance_to(Stage::StatesAssigned);
    g.canonicalize();
}

fn needs_state(g: &Graph, id: NodeId) -> bool {
    g.kind(id).shape().deoptimizes && g.state_of(id).is_none()
}

fn assign_states(g: &mut Graph, cfg: &mut ControlFlow, at_end: &mut Vec<Option<NodeId>>) {
    cfg.compute(g);
    at_end.clear();
    at_end.resize(cfg.blocks().len(), None);
    for block in cfg.blocks() {
        let inherited = cfg.inherited(block, at_end);
        at_end[block.index()] = cfg.control_nodes(block)[1..].iter().fold(inherited, |state, &id| pass(g, id, state));
    }
}

/// Hands `state` to the node if it needs one, and returns the state after it.
fn pass(g: &mut Graph, id: NodeId, state: Option<NodeId>) -> Option<NodeId> {
    if let Some(checkpoint) = g.get::<Checkpoint>(id) {
        return Some(checkpoint.state);
    }
    let shape = g.kind(id).shape();
    if needs_state(g, id) {
        match shape.state_index().zip(state) {
            Some((index, state)) => g.set_input(id, index, state),
            None => g.fail(Bailout::new(format!("a {} has no checkpoint since the last effect", shape.name))),
        }
    }
    state.filter(|_| !g.is_effect(id))
}
