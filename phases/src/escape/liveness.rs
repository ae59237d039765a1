//! Where a value is used, and in which blocks it is therefore live.

use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::Phi;
use sargasso_ir::{Graph, NodeId};

/// The control nodes at which a control node or a phi uses `value`.
pub fn places_of_use(g: &Graph, user: NodeId, value: NodeId) -> impl Iterator<Item = NodeId> {
    let phi = g.get::<Phi>(user);
    let ends = phi.into_iter().flat_map(move |phi| g.inputs(phi.merge).iter().zip(g.items(phi.values)));
    ends.filter(move |&(_, &input)| input == value).map(|(&end, _)| end).chain(phi.is_none().then_some(user))
}

/// Calls `mark` for each block that a value from `defined_in` is live on entry to, as it is used in `block`. `mark`
/// says whether that is news.
pub fn mark_live(cfg: &ControlFlow, defined_in: BlockId, block: BlockId, mut mark: impl FnMut(BlockId) -> bool) {
    let mut pending: smallvec::SmallVec<[BlockId; 16]> = smallvec::smallvec![block];
    while let Some(block) = pending.pop() {
        if block != defined_in && mark(block) {
            pending.extend_from_slice(cfg.predecessors(block));
        }
    }
}

/// The control nodes that need a value, or what is computed from it.
pub fn control_users(g: &Graph, value: NodeId) -> Vec<NodeId> {
    let (mut found, mut pending, mut seen) = (Vec::new(), vec![value], hashbrown::HashSet::new());
    while let Some(id) = pending.pop() {
        for user in g.users(id).filter(|&user| seen.insert(user)) {
            if g.role(user).is_control() { found.push(user) } else { pending.push(user) }
        }
    }
    found
}
