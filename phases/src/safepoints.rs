//! Bounds the time that a thread takes to stop for its host.

use bevy_ecs::system::{Local, Query};
use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::{Checkpoint, Invoke, LoopBegin, Safepoint};
use sargasso_ir::{Bailout, Graph, NodeId};

/// Puts a safepoint at the top of each loop that could go round without one, and where recursion could.
pub fn insert_safepoints(loops: Query<(&NodeId, &LoopBegin)>, mut g: Graph, mut cfg: Local<ControlFlow>) {
    let headers = loops.iter().map(|(&header, _)| header);
    if !g.runtime().interrupts_frames() {
        let entry = g.nodes().any(|id| g.is::<Invoke>(id)).then(|| g.start());
        for place in headers.chain(entry) {
            let state = g.empty_state();
            poll_after(&mut g, place, Some(state));
        }
    } else if !loops.is_empty() {
        cfg.compute(&g);
        headers.for_each(|header| poll_with_state(&mut g, &cfg, cfg.block_of(header)));
    }
}

fn poll_after(g: &mut Graph, place: NodeId, state: Option<NodeId>) {
    g.set_current_position(g.position(place));
    let safepoint = g.add(Safepoint { state });
    g.insert_before(g.next(place), safepoint);
}

fn poll_with_state(g: &mut Graph, cfg: &ControlFlow, header: BlockId) {
    if always_calls(g, cfg, header) {
        return;
    }
    let first = cfg.control_nodes(header).iter().copied().find(|&id| g.is::<Checkpoint>(id));
    match first {
        Some(checkpoint) => poll_after(g, checkpoint, None),
        None => g.fail(Bailout::new("a loop does not begin with a checkpoint for its safepoint")),
    }
}

fn always_calls(g: &Graph, cfg: &ControlFlow, header: BlockId) -> bool {
    let last_common = cfg.predecessors(header)[1..].iter().copied().reduce(|a, b| cfg.common_dominator(a, b));
    let mut on_every_round =
        std::iter::successors(last_common, |&block| (block != header).then(|| cfg[block].dominator));
    on_every_round.any(|block| cfg.control_nodes(block).iter().copied().any(|id| g.is::<Invoke>(id)))
}
