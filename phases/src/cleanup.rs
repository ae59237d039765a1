//! Phases that only tidy up.

use bevy_ecs::system::Local;
use sargasso_ir::{Graph, NodeId, NodeMap};

/// Folds and simplifies what has changed since the last canonicalization.
pub fn canonicalize(mut g: Graph) {
    g.canonicalize();
}

/// Deletes the values that no control node needs. Canonicalization gets all but those that use each other in a cycle.
pub fn remove_dead_code(mut g: Graph, mut needed: Local<NodeMap<bool>>, mut pending: Local<Vec<NodeId>>) {
    needed.reset(&g, false);
    pending.extend(g.nodes().filter(|&id| g.role(id).is_control()));
    pending.iter().for_each(|&id| needed[id] = true);
    while let Some(id) = pending.pop() {
        pending.extend(g.inputs(id).iter().filter(|&&input| !std::mem::replace(&mut needed[input], true)));
    }
    pending.extend(g.nodes().filter(|&id| !needed[id]));
    pending.drain(..).for_each(|id| g.delete(id));
    g.canonicalize();
}
