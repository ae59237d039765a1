//! Bounds the time that a thread takes to stop for its host.

use bevy_ecs::system::{Local, Query};
use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::{Checkpoint, Invoke, LoopBegin, Safepoint};
use sargasso_ir::{Bailout, Graph, NodeId};

/// Puts a safepoint at the top of each loop that can go round without a call.
pub fn insert_safepoints(loops: Query<(&NodeId, &LoopBegin)>, mut g: Graph, mut cfg: Local<ControlFlow>) {
    if loops.is_empty() || !g.runtime().polls_in_loops() {
        return;
    }
    cfg.compute(&g);
    for (&header, _) in &loops {
        let block = cfg.block_of(header);
        if always_calls(&g, &cfg, block) {
            continue;
        }
        let Some(checkpoint) = cfg.control_nodes(&g, block).find(|&id| g.is::<Checkpoint>(id)) else {
            return g.fail(Bailout::new("a loop does not begin with a checkpoint for its safepoint"));
        };
        g.set_current_position(g.position(checkpoint));
        let safepoint = g.add(Safepoint { state: None });
        g.insert_before(g.next(checkpoint), safepoint);
    }
}

fn always_calls(g: &Graph, cfg: &ControlFlow, header: BlockId) -> bool {
    let last_common = cfg.predecessors(header)[1..].iter().copied().reduce(|a, b| cfg.common_dominator(a, b));
    let mut on_every_round =
        std::iter::successors(last_common, |&block| (block != header).then(|| cfg[block].dominator));
    on_every_round.any(|block| cfg.control_nodes(g, block).any(|id| g.is::<Invoke>(id)))
}
