//! Gives each node that deoptimizes the state of the last checkpoint before it.

use crate::copying::Rebuilder;
use bevy_ecs::system::{Query, ResMut};
use sargasso_ir::analysis::ControlFlow;
use sargasso_ir::nodes::{Anchor, Checkpoint, Phi};
use sargasso_ir::{Bailout, EdgeType, Graph, NodeId, Stage};

/// Fixes guards where they stand. The checkpoints go, and with them every state that nothing resumes at.
pub fn lower_guards(checkpoints: Query<(&NodeId, &Checkpoint)>, mut g: Graph, mut cfg: ResMut<ControlFlow>) {
    if g.nodes().any(|id| needs_state(&g, id)) {
        cfg.refresh(&g);
        assign_states(&mut g, &cfg);
    }
    checkpoints.iter().for_each(|(&id, _)| g.remove(id));
    g.advance_to(Stage::StatesAssigned);
    g.canonicalize();
}

fn needs_state(g: &Graph, id: NodeId) -> bool {
    g.kind(id).shape().deoptimizes && g.state_of(id).is_none()
}

/// Hands out the states, and leaves the checkpoints. A phase does this before it copies code or adds effects, after
/// which a checkpoint might no longer reach those that need it.
pub fn assign_states(g: &mut Graph, cfg: &ControlFlow) {
    if !g.may_have::<Checkpoint>() && !g.nodes().any(|id| needs_state(g, id)) {
        return;
    }
    let mut at_end = vec![None; cfg.blocks().len()];
    for block in cfg.blocks() {
        let inherited = cfg.inherited(block, &at_end);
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

/// The state of the checkpoint that a merge or a loop begins with, if it does, with other values for its phis.
pub fn first_state_with(g: &mut Graph, merge: NodeId, value_of: impl Fn(&Graph, NodeId) -> NodeId) -> Option<NodeId> {
    let anchors: Vec<_> =
        std::iter::successors(Some(merge), |&id| Some(g.next(id)).filter(|&id| g.is::<Anchor>(id))).collect();
    let (state, mut is_anchored_here) = (g.get::<Checkpoint>(g.next(anchors[anchors.len() - 1]))?.state, false);
    let state = Rebuilder::default().value_with(g, state, EdgeType::State, &mut |g, id, _| {
        is_anchored_here |= anchors.contains(&id);
        g.get::<Phi>(id).filter(|phi| phi.merge == merge).map(|_| value_of(g, id))
    });
    (!is_anchored_here).then_some(state)
}

/// That state as it is just before one of the merge's ends.
pub fn state_at_end(g: &mut Graph, end: NodeId) -> Option<NodeId> {
    let (merge, index) = g.merge_of(end);
    first_state_with(g, merge, |g, phi| g.inputs(phi)[1 + index])
}
