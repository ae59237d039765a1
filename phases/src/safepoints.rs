//! Bounds the time that a thread takes to stop for its host.

use crate::loops::Loop;
use crate::loops::counted::Counted;
use bevy_ecs::system::ResMut;
use sargasso_ir::analysis::ControlFlow;
use sargasso_ir::nodes::{Checkpoint, Invoke, LoopBegin, Safepoint};
use sargasso_ir::{Bailout, Graph, NodeId};

/// An innermost loop of at most this many rounds needs no poll.
const MAX_ROUNDS_WITHOUT_POLL: u64 = 1024;

/// Puts a safepoint at the top of each loop that could go round for long without one, and where recursion could.
pub fn insert_safepoints(mut g: Graph, mut cfg: ResMut<ControlFlow>) {
    let needs_states = g.runtime().interrupts_frames();
    let mut places = Vec::from_iter((!needs_states && g.nodes().any(|id| g.is::<Invoke>(id))).then(|| g.start()));
    if g.may_have::<LoopBegin>() {
        cfg.refresh(&g);
        places.extend(loops_to_poll(&g, &cfg));
    }
    for place in places {
        g.set_current_position(g.position(place));
        let (after, state) = match needs_states {
            true => (cfg.control_nodes(cfg.block_of(place)).iter().copied().find(|&id| g.is::<Checkpoint>(id)), None),
            false => (Some(place), Some(g.empty_state())),
        };
        let Some(after) = after else {
            return g.fail(Bailout::new("a loop does not begin with a checkpoint for its safepoint"));
        };
        let safepoint = g.add(Safepoint { state });
        g.insert_before(g.next(after), safepoint);
    }
}

/// Their headers. Inner loops are decided first, as a poll of theirs may serve.
fn loops_to_poll(g: &Graph, cfg: &ControlFlow) -> Vec<NodeId> {
    let (mut polls, calls_poll) = (vec![false; cfg.loops().len()], g.runtime().interrupts_frames());
    for the_loop in cfg.loops().rev().map(|id| Loop { cfg, id }) {
        let has_poll = |block| {
            cfg.loop_headed_by(block).is_some_and(|inner| polls[inner.0 as usize])
                || calls_poll && cfg.control_nodes(block).iter().any(|&id| g.is::<Invoke>(id))
        };
        polls[the_loop.id.0 as usize] = !the_loop.spine().any(has_poll) && !is_short(g, the_loop);
    }
    cfg.loops().filter(|id| polls[id.0 as usize]).map(|id| Loop { cfg, id }.header()).collect()
}

fn is_short(g: &Graph, the_loop: Loop) -> bool {
    let passes = || Counted::find(g, the_loop)?.max_passes(g);
    g.node::<LoopBegin>(the_loop.header()).is_short
        || the_loop.cfg[the_loop.id].is_innermost && passes().is_some_and(|passes| passes <= MAX_ROUNDS_WITHOUT_POLL)
}
