//! Removes the checks of assumptions that an earlier one stands for.

use bevy_ecs::system::{Local, Query, ResMut};
use sargasso_ir::analysis::ControlFlow;
use sargasso_ir::nodes::{CheckAssumptions, Guard};
use sargasso_ir::{Graph, Location, NodeId};

/// Keeps a check only where the thread may have learnt of an invalidation since the last.
pub fn merge_assumption_checks(
    checks: Query<&CheckAssumptions>,
    mut g: Graph,
    mut cfg: ResMut<ControlFlow>,
    mut at_end: Local<Vec<Option<()>>>,
) {
    if checks.iter().len() < 2 {
        return;
    }
    cfg.refresh(&g);
    at_end.clear();
    at_end.resize(cfg.blocks().len(), None);
    let mut needless = Vec::new();
    for block in cfg.blocks() {
        let mut checked = cfg.inherited(block, &at_end);
        for &id in cfg.control_nodes(block) {
            if g.is::<CheckAssumptions>(id) {
                needless.extend(checked.replace(()).map(|()| id));
            } else if may_synchronize(&g, id) {
                checked = None;
            }
        }
        at_end[block.index()] = checked;
    }
    needless.into_iter().for_each(|id| g.remove(id));
}

/// An allocation or a safepoint can run the host's code, and so can what a kind lowers to.
fn may_synchronize(g: &Graph, id: NodeId) -> bool {
    let shape = g.kind(id).shape();
    g.effects(id).kills == Location::Any || shape.lowers || shape.deoptimizes && !g.is::<Guard>(id)
}
