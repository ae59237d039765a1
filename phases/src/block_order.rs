//! Schedules the graph and lays its blocks out by frequency.

use bevy_ecs::system::{Local, ResMut};
use sargasso_ir::analysis::{BlockId, ControlFlow, LoopId, Schedule};
use sargasso_ir::nodes::Return;
use sargasso_ir::{Graph, Role};
use smallvec::SmallVec;

/// A block that runs less than this share of the times that it could is cold.
const COLD_SHARE: f64 = 0.01;

/// Gives every floating node a place.
pub fn schedule(g: Graph, mut schedule: ResMut<Schedule>) {
    schedule.compute(&g);
}

#[derive(Default)]
pub struct Scratch {
    cold: Vec<bool>,
    /// For each block, the forward predecessors that are not placed yet.
    waiting_for: Vec<u32>,
    /// Blocks that can be placed: a stack for the function, then one for each loop.
    ready: Vec<Vec<BlockId>>,
    cold_order: Vec<BlockId>,
}

/// Has the likelier side of each branch fall through, keeps loops together, and moves cold blocks to the end.
pub fn order_blocks(g: Graph, mut schedule: ResMut<Schedule>, mut scratch: Local<Scratch>) {
    let Schedule { cfg, layout, cold_blocks, .. } = &mut *schedule;
    let Scratch { cold, waiting_for, ready, cold_order } = &mut *scratch;
    cold.clear();
    cfg.blocks().for_each(|block| cold.push(is_cold(&g, cfg, block, cold)));
    waiting_for.clear();
    waiting_for
        .extend(cfg.blocks().map(|block| cfg.predecessors(block).iter().filter(|&&from| from < block).count() as u32));
    ready.resize_with(ready.len().max(cfg.loops().len() + 1), Vec::new);
    let stack_of = |level: Option<LoopId>| level.map_or(0, |id| id.0 as usize + 1);

    layout.clear();
    ready[0].push(BlockId(0));
    let mut level = None;
    loop {
        let Some(block) = ready[stack_of(level)].pop() else {
            let Some(finished) = level else { break };
            level = cfg[finished].parent;
            continue;
        };
        if cold[block.index()] {
            cold_order.push(block)
        } else {
            layout.push(block)
        }
        level = cfg[block].in_loop;
        let mut successors: SmallVec<[BlockId; 4]> =
            cfg.successors(block).iter().copied().filter(|&next| next > block).rev().collect();
        successors.sort_by(|&a, &b| cfg[a].frequency.total_cmp(&cfg[b].frequency));
        for next in successors {
            waiting_for[next.index()] -= 1;
            if waiting_for[next.index()] == 0 {
                let outside = cfg.loop_headed_by(next).map_or(cfg[next].in_loop, |entered| cfg[entered].parent);
                ready[stack_of(outside)].push(next);
            }
        }
    }
    *cold_blocks = cold_order.len();
    layout.append(cold_order);
}

fn is_cold(g: &Graph, cfg: &ControlFlow, block: BlockId, cold: &[bool]) -> bool {
    let &[from, ..] = cfg.predecessors(block) else { return false };
    let gives_up = g.role(cfg[block].last) == Role::Sink && !g.is::<Return>(cfg[block].last);
    if gives_up || cfg.predecessors(block).iter().all(|&from| from >= block || cold[from.index()]) {
        return true;
    }
    if g.role(cfg[block].first) == Role::Merge {
        return false;
    }
    // An exit is rare beside an iteration, so it is measured against the times that its loop is entered.
    let left = cfg.loops_around(from).take_while(|&id| Some(id) != cfg[block].in_loop).last();
    let chances = left.map_or(cfg[from].frequency, |id| cfg[cfg[cfg[id].header].dominator].frequency);
    cfg[block].frequency * (cfg.successors(from).len() / 2) as f64 <= COLD_SHARE * chances
}
