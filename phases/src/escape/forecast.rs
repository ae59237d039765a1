//! Tells from an object's users alone how often it is sure to escape. That spares the walk most allocations.

use super::liveness;
use hashbrown::HashSet;
use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::*;
use sargasso_ir::{Graph, NodeId, Role, Stamp};
use smallvec::{SmallVec, smallvec};

/// An object that escapes all but this often is allocated where it is.
pub const MIN_SAVING: f64 = 0.1;
pub const MAX_ARRAY_LENGTH: u32 = 32;
/// How many pis and phis an object is followed through.
const MAX_ALIASES: usize = 32;
/// How many loads lead at most from a virtual object to one that it holds.
const MAX_LOADS: usize = 8;

/// The allocations that may be worth removing.
pub struct Candidates(HashSet<NodeId>);

impl Candidates {
    pub fn allocates(g: &Graph, id: NodeId) -> bool {
        let is_short = |array: NewArray| g.as_int(array.length).is_some_and(|length| length <= MAX_ARRAY_LENGTH.into());
        g.kind(id).shape().virtualizes
            && matches!(g.stamp(id), Stamp::Reference(stamp) if stamp.exact && stamp.is_non_null())
            && g.get(id).is_none_or(is_short)
    }

    /// An object mostly goes into an older one, whose fate is then known; a second pass sees to the rest.
    pub fn find(g: &Graph, cfg: &ControlFlow) -> Self {
        let nodes = cfg.blocks().flat_map(|block| cfg.control_nodes(block));
        let all: Vec<_> = nodes.copied().filter(|&id| Self::allocates(g, id)).collect();
        let mut this = Self(all.iter().copied().collect());
        for &id in all.iter().chain(all.iter().rev()) {
            let block = cfg.block_of(id);
            if this.contains(id) && this.escapes(g, cfg, &[id], block) >= (1.0 - MIN_SAVING) * cfg[block].frequency {
                this.0.remove(&id);
            }
        }
        this
    }

    pub fn contains(&self, id: NodeId) -> bool {
        self.0.contains(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        self.0.iter().copied()
    }

    /// About how often the object of `values` must be made real, in the blocks that `from` dominates.
    pub fn escapes(&self, g: &Graph, cfg: &ControlFlow, values: &[NodeId], from: BlockId) -> f64 {
        let mut places: SmallVec<[(BlockId, f64); 8]> = smallvec![];
        let mut aliases: SmallVec<[(NodeId, f64); 8]> = values.iter().map(|&value| (value, 1.0)).collect();
        for index in 0..MAX_ALIASES {
            let Some(&(alias, share)) = aliases.get(index) else { break };
            for user in g.users(alias) {
                if g.is::<Pi>(user) || g.is::<Address>(user) {
                    aliases.push((user, share));
                } else if g.is::<Phi>(user) {
                    let merge = cfg.block_of(g.inputs(user)[0]);
                    let ends = liveness::places_of_use(g, user, alias).filter(|&end| !g.is::<LoopEnd>(end));
                    let entered: f64 = ends.map(|end| cfg[cfg.block_of(end)].frequency).sum();
                    aliases.extend((entered > 0.0).then(|| (user, share * entered / cfg[merge].frequency)));
                } else if let Some(block) = cfg.find_block(user).filter(|_| self.needs_real(g, user, alias)) {
                    places.push((before_loops(cfg, block, from), share));
                }
            }
        }
        places.retain(|&mut (block, _)| cfg.dominates(from, block));
        places.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        let mut first_escapes: SmallVec<[(BlockId, f64); 8]> = smallvec![];
        for (block, share) in places.into_iter().take(MAX_ALIASES) {
            if first_escapes.iter().all(|&(earlier, _)| !cfg.dominates(earlier, block)) {
                first_escapes.push((block, share));
            }
        }
        first_escapes.iter().map(|&(block, share)| share * cfg[block].frequency).sum()
    }

    /// Whether a control node that has an object as an input surely needs the real one.
    fn needs_real(&self, g: &Graph, user: NodeId, object: NodeId) -> bool {
        if (g.is::<LoadElement>(user) || g.is::<StoreElement>(user)) && g.as_int(g.inputs(user)[1]).is_none() {
            return true;
        }
        if !g.is::<StoreField>(user) && !g.is::<StoreElement>(user) {
            return !g.kind(user).shape().virtualizes;
        }
        let holder_of =
            |&id: &NodeId| (g.is::<LoadField>(id) || g.is::<LoadElement>(id)).then(|| g.unwrap_pis(g.inputs(id)[0]));
        let target = g.unwrap_pis(g.inputs(user)[0]);
        let source = std::iter::successors(Some(target), holder_of).take(MAX_LOADS).last().unwrap_or(target);
        let may_be_virtual = self.contains(source) || g.is::<Phi>(source) || g.role(source) == Role::Floating;
        g.inputs(user)[0] != object && !may_be_virtual
    }
}

/// An object that escapes in a loop is allocated before that loop, unless it is born in it.
fn before_loops(cfg: &ControlFlow, block: BlockId, born_in: BlockId) -> BlockId {
    let entered = cfg.loops_around(block).take_while(|&id| !cfg.is_in_loop(born_in, id)).last();
    entered.map_or(block, |id| cfg[cfg[id].header].dominator)
}
