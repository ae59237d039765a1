//! Removes the locking that another region of the same object makes needless. Escape analysis removes that of objects
//! which no other thread can see.

use bevy_ecs::system::Query;
use sargasso_ir::nodes::*;
use sargasso_ir::{Graph, Node, NodeId, Role, Values};

/// At most this many nodes come to run under the lock when two regions become one.
const MAX_GAP: usize = 12;

/// Elides the regions inside others of the same object, and joins those that follow each other.
pub fn optimize_locks(monitors: Query<(&NodeId, &MonitorId)>, exits: Query<(&NodeId, &MonitorExit)>, mut g: Graph) {
    monitors.iter().for_each(|(&monitor, _)| _ = elide_nested(&mut g, monitor));
    exits.iter().for_each(|(&exit, _)| _ = coarsen(&mut g, exit));
    g.canonicalize();
}

fn is_entered(g: &Graph, monitor: NodeId) -> bool {
    g.get::<MonitorId>(monitor).is_some_and(|id| id.locking == Locking::Entered)
}

fn elide_nested(g: &mut Graph, monitor: NodeId) -> Option<()> {
    let is_nested = |&enter: &NodeId| {
        let MonitorEnter { object, state, .. } = g.node(enter);
        let mut held = g.frames(state).flat_map(|frame| g.node::<FrameState>(frame).held(g));
        held.any(|&[other, region]| region != monitor && g.unwrap_pis(other) == g.unwrap_pis(object))
    };
    let enters = g.users_of_kind::<MonitorEnter>(monitor);
    (is_entered(g, monitor) && !enters.is_empty() && enters.iter().all(is_nested)).then_some(())?;
    enters.into_iter().chain(g.users_of_kind::<MonitorExit>(monitor)).for_each(|id| g.remove(id));
    g.update(monitor, |id: &mut MonitorId| id.locking = Locking::Elided);
    g.note_reshaping();
    Some(())
}

/// Nothing between the regions may deoptimize, as its state would lack the lock.
fn coarsen(g: &mut Graph, exit: NodeId) -> Option<()> {
    let first = g.get::<MonitorExit>(exit)?;
    let is_harmless = |id| {
        let is_access = [LoadField::kind, StoreField::kind, LoadElement::kind, StoreElement::kind]
            .iter()
            .any(|kind| kind() == g.kind(id));
        g.is::<Checkpoint>(id) || g.is::<Anchor>(id) || is_access
    };
    let following = std::iter::successors(Some(g.next(exit)), |&id| (g.role(id) == Role::Fixed).then(|| g.next(id)));
    let gap: Values = following.take(MAX_GAP).take_while(|&id| is_harmless(id)).collect();
    let enter = g.next(gap.last().copied().unwrap_or(exit));
    let second =
        g.get::<MonitorEnter>(enter).filter(|second| g.unwrap_pis(second.object) == g.unwrap_pis(first.object))?;
    (is_entered(g, first.monitor) && is_entered(g, second.monitor)).then_some(())?;
    let checkpoints: Values = gap.into_iter().filter(|&id| g.is::<Checkpoint>(id)).collect();
    checkpoints.into_iter().chain([exit, enter]).for_each(|id| g.remove(id));
    if second.monitor != first.monitor {
        g.replace(second.monitor, first.monitor);
    }
    g.note_reshaping();
    Some(())
}
