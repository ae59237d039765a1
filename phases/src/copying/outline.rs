//! Marks out code with one entry.

use sargasso_ir::analysis::{BlockId, ControlFlow, LoopId};
use sargasso_ir::nodes::*;
use sargasso_ir::{Graph, NodeId, Role};
use smallvec::SmallVec;

/// Blocks in reverse postorder, each with how many of its control nodes belong. Control leaves only where a block is
/// cut short, so each successor of a whole block has at least its first node inside.
#[derive(Default)]
pub struct Outline(Vec<(BlockId, usize)>);

impl Outline {
    pub fn of_loop(g: &Graph, cfg: &ControlFlow, id: LoopId) -> Self {
        let mut blocks = Vec::new();
        for block in cfg.blocks_of(id) {
            blocks.push((block, cfg.control_nodes(block).len()));
            let exits = cfg.successors(block).iter().filter(|&&next| !cfg.is_in_loop(next, id));
            blocks.extend(exits.map(|&exit| (exit, least_part(g, cfg, exit))));
        }
        blocks.sort_unstable();
        Self(blocks)
    }

    /// The code from the merge that begins `first` on, as far as that is the only way to it, and `wanted` asks for.
    /// That gives the number of nodes to take of a block, and must ask for all of a loop or nothing. The outline is
    /// given up past `max_blocks`.
    pub fn of_tail(
        g: &Graph,
        cfg: &ControlFlow,
        first: BlockId,
        max_blocks: usize,
        wanted: impl Fn(BlockId) -> usize,
    ) -> Option<Self> {
        let (mut this, mut pending) = (Self::default(), std::collections::BTreeSet::from([first]));
        let mut waiting_ends: Vec<BlockId> = Vec::new();
        while let Some(block) = pending.pop_first() {
            let forward = || cfg.predecessors(block).iter().filter(move |&&from| from < block);
            let is_merge = block != first && g.role(cfg[block].first) == Role::Merge;
            if is_merge && (wanted(block) == 0 || !forward().all(|&from| this.is_whole(cfg, from))) {
                waiting_ends.extend(forward().filter(|&&from| this.is_whole(cfg, from)));
                continue;
            }
            let count = wanted(block).clamp(least_part(g, cfg, block), cfg.control_nodes(block).len());
            this.0.push((block, count));
            for &next in cfg.successors(block).iter().filter(|_| count == cfg.control_nodes(block).len()) {
                match next > block {
                    true => _ = pending.insert(next),
                    false if this.part_of(next).is_none() => waiting_ends.push(block),
                    false => {}
                }
            }
            if this.0.len() > max_blocks {
                return None;
            }
        }
        // An end whose merge is outside is outside too.
        for block in waiting_ends {
            let index = this.0.partition_point(|part| part.0 < block);
            this.0[index].1 -= 1;
        }
        Some(this)
    }

    pub fn parts(&self) -> &[(BlockId, usize)] {
        &self.0
    }

    /// How many of the block's nodes are inside, if any is.
    pub fn part_of(&self, block: BlockId) -> Option<usize> {
        self.0.binary_search_by_key(&block, |part| part.0).ok().map(|index| self.0[index].1)
    }

    pub fn is_whole(&self, cfg: &ControlFlow, block: BlockId) -> bool {
        self.part_of(block) == Some(cfg.control_nodes(block).len())
    }

    pub fn nodes<'a>(&'a self, cfg: &'a ControlFlow) -> impl Iterator<Item = NodeId> + 'a {
        self.0.iter().flat_map(|&(block, count)| &cfg.control_nodes(block)[..count]).copied()
    }

    /// About how many machine instructions it takes, unless that is more than `limit`.
    pub fn weight(&self, g: &Graph, cfg: &ControlFlow, limit: usize) -> Option<usize> {
        let (mut weight, mut seen) = (0, hashbrown::HashSet::new());
        let mut pending = SmallVec::<[NodeId; 16]>::new();
        for id in self.nodes(cfg) {
            pending.push(id);
            if g.role(id) == Role::Merge {
                pending.extend(g.phis(id));
            }
            while let Some(id) = pending.pop() {
                weight += weight_of(g, id);
                let computed =
                    g.inputs(id).iter().filter(|&&input| g.role(input) == Role::Floating && g.is_alive(input));
                pending.extend(computed.filter(|&&input| !g.is_state(input) && seen.insert(input)).copied());
                if weight > limit {
                    return None;
                }
            }
        }
        Some(weight)
    }
}

/// A block's first node, and the marks of the loops that it leaves.
fn least_part(g: &Graph, cfg: &ControlFlow, block: BlockId) -> usize {
    1 + cfg.control_nodes(block)[1..].iter().take_while(|&&id| g.is::<LoopExit>(id)).count()
}

fn weight_of(g: &Graph, id: NodeId) -> usize {
    let is_mark = g.is::<Checkpoint>(id) || g.is::<Anchor>(id) || g.is::<LoopExit>(id) || g.is::<Pi>(id);
    match g.role(id) {
        Role::Begin | Role::Merge | Role::End | Role::Pinned => 0,
        Role::Split => g.successors(id).len() - 1,
        _ if is_mark || g.is::<Address>(id) => 0,
        _ if g.is::<MonitorEnter>(id) || g.is::<MonitorExit>(id) => 16,
        _ if g.is::<NewObject>(id) || g.is::<NewArray>(id) || g.is::<NewBox>(id) => 10,
        _ if g.is::<Invoke>(id) || g.is::<NativeCall>(id) => 8,
        _ => 1,
    }
}
