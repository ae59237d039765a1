//! Lowers allocations and monitors.

use super::{Nodes, each, expand_each};
use sargasso_ir::nodes::*;
use sargasso_ir::{Graph, NodeId};

/// Has the host build each allocation's fast and slow path.
pub fn lower_allocations(objects: Nodes<NewObject>, arrays: Nodes<NewArray>, mut g: Graph) {
    expand_each(&mut g, &objects, |b, host, allocation| Some(host.new_object(b, allocation)));
    expand_each(&mut g, &arrays, |b, host, allocation| Some(host.new_array(b, allocation)));
}

/// Gives each locked region a word in the frame, and has the host build the locking and unlocking.
pub fn lower_monitors(regions: Nodes<MonitorId>, enters: Nodes<MonitorEnter>, exits: Nodes<MonitorExit>, mut g: Graph) {
    each(&mut g, &regions, |g, _, id, MonitorId { locking }| {
        let (depth, is_left_to_host) =
            (lock_depth(g, id), locking == Locking::Elided && g.runtime().interrupts_frames());
        let record = if is_left_to_host { g.add(ElidedLock { depth }) } else { g.add(StackSlot::lock_record(depth)) };
        g.replace(id, record);
    });
    expand_each(&mut g, &enters, |b, host, enter| {
        host.monitor_enter(b, enter.object, enter.monitor);
        None
    });
    expand_each(&mut g, &exits, |b, host, exit| {
        host.monitor_exit(b, exit.object, exit.monitor);
        None
    });
}

/// The number of locks that are held around the region. Regions of one depth never overlap, so they share a word.
fn lock_depth(g: &Graph, region: NodeId) -> u32 {
    let Some(state) = g.users(region).find(|&user| g.is::<FrameState>(user)) else { return 0 };
    let held: usize = g.frames(state).map(|frame| g.node::<FrameState>(frame).locks()).sum();
    let further_in = g.inputs(state).iter().rev().step_by(2).take_while(|&&other| other != region).count();
    (held - further_in - 1) as u32
}
