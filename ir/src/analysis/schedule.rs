//! Gives every floating node a block and a place in it, after Click's "Global Code Motion".
//!
//! A node goes as late as its uses allow, so that no path computes what it does not need, unless a loop can be left
//! behind by going earlier. In its block it comes just before its first use. Constants have no place.

use super::{BlockId, ControlFlow};
use crate::nodes::{Add, Phi};
use crate::{Graph, NodeId, NodeMap, Role};
use bevy_ecs::resource::Resource;
use std::ops::Range;

#[derive(Clone, Copy, Default, PartialEq)]
enum Progress {
    #[default]
    Unseen,
    Seen,
    Listed,
}

#[derive(Clone, Copy, Default)]
struct Placement {
    /// The first block in which all inputs are available.
    earliest: BlockId,
    /// The last block that dominates all uses, and in the end the chosen one.
    block: BlockId,
    progress: Progress,
}

/// The blocks of a graph, each with its nodes in order. Nodes that no control node needs are left out.
#[derive(Resource, Default)]
pub struct Schedule {
    /// The blocks.
    pub cfg: ControlFlow,
    /// The order of the blocks in the code: a block comes after its dominator and after one of its predecessors, and
    /// a loop's blocks stand together. It is reverse postorder until a phase improves it.
    pub layout: Vec<BlockId>,
    /// How many blocks at the end of the layout rarely run. Those may stand apart from their loops.
    pub cold_blocks: usize,
    placements: NodeMap<Placement>,
    order: Vec<NodeId>,
    /// Where each block's nodes start in `order`.
    starts: Vec<u32>,
    /// The floating nodes, each after its inputs.
    floating: Vec<NodeId>,
    /// The same, grouped by block, and where each group ends.
    grouped: Vec<NodeId>,
    group_ends: Vec<u32>,
    stack: Vec<(NodeId, u32)>,
    phis: Vec<NodeId>,
}

impl Schedule {
    /// Schedules `g`, whose control flow must be whole.
    pub fn compute(&mut self, g: &Graph<'_>) {
        self.cfg.compute(g);
        self.cfg.estimate_frequencies(g);
        self.layout.clear();
        self.layout.extend(self.cfg.blocks());
        self.cold_blocks = 0;
        self.placements.reset(g, Placement { block: BlockId::NONE, ..Placement::default() });
        self.floating.clear();
        self.place_early(g);
        self.place_late(g);
        self.group_by_block();
        self.order.clear();
        self.starts.clear();
        for block in self.cfg.blocks() {
            self.starts.push(self.order.len() as u32);
            self.order_block(g, block);
        }
        self.starts.push(self.order.len() as u32);
    }

    /// The block's nodes: its begin, its phis, the values that need only the begin, the rest, and its last control
    /// node.
    #[inline]
    pub fn nodes(&self, block: BlockId) -> &[NodeId] {
        &self.order[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    /// The node's block, or [`BlockId::NONE`] for a constant or a node that is not needed.
    #[inline]
    pub fn block_of(&self, id: NodeId) -> BlockId {
        self.placements[id].block
    }

    /// The first block in which the value of a scheduled node can be used.
    pub fn available_in(&self, g: &Graph<'_>, id: NodeId) -> BlockId {
        if g.role(id).is_control() { self.placements[id].earliest } else { self.block_of(id) }
    }

    fn place_early(&mut self, g: &Graph<'_>) {
        for block in self.cfg.blocks() {
            for &id in self.cfg.control_nodes(block) {
                // The value of a node that ends its block exists only where the node went on normally.
                let goes_on = id == self.cfg[block].last && g.role(id) == Role::Fixed;
                let earliest = if goes_on { self.cfg.successors(block)[0] } else { block };
                self.placements[id] = Placement { earliest, block, progress: Progress::Listed };
            }
        }
        for block in self.cfg.blocks() {
            for index in 0..self.cfg.control_nodes(block).len() {
                g.inputs(self.cfg.control_nodes(block)[index]).iter().for_each(|&input| self.use_in(g, input, block));
            }
        }
        while let Some(phi) = self.phis.pop() {
            let merge = self.cfg.block_of(g.inputs(phi)[0]);
            for (index, &value) in g.inputs(phi)[1..].iter().enumerate() {
                self.use_in(g, value, self.cfg.predecessors(merge)[index]);
            }
        }
    }

    /// Notes a use by a control node or a phi, and finds the earliest block of all that the use needs.
    #[inline]
    fn use_in(&mut self, g: &Graph<'_>, root: NodeId, block: BlockId) {
        if !needs_place(g, root) {
            return;
        }
        self.note_use(root, block);
        self.walk_inputs(
            g,
            root,
            Progress::Unseen,
            Progress::Seen,
            |_, _| true,
            |this, id| {
                let inputs = g.inputs(id).iter().take(if g.role(id) == Role::Pinned { 1 } else { usize::MAX });
                this.placements[id].earliest =
                    inputs.map(|&input| this.placements[input].earliest).max().unwrap_or_default();
                this.floating.push(id);
                if g.is::<Phi>(id) {
                    this.phis.push(id);
                }
            },
        );
    }

    /// Calls `finish` for `root` and the floating nodes that it needs, inputs first, as far as they are `from` and
    /// `wanted`. They become `to`. A phi's values are needed elsewhere.
    #[inline(always)]
    fn walk_inputs(
        &mut self,
        g: &Graph<'_>,
        root: NodeId,
        from: Progress,
        to: Progress,
        wanted: impl Fn(&Self, NodeId) -> bool,
        mut finish: impl FnMut(&mut Self, NodeId),
    ) {
        let is_new =
            |this: &Self, id: NodeId| this.placements[id].progress == from && wanted(this, id) && needs_place(g, id);
        if !is_new(self, root) {
            return;
        }
        self.placements[root].progress = to;
        self.stack.push((root, 0));
        while let Some(&(id, done)) = self.stack.last() {
            let inputs = if g.is::<Phi>(id) { &[] } else { &g.inputs(id)[done as usize..] };
            if let Some(skipped) = inputs.iter().position(|&input| is_new(self, input)) {
                self.stack.last_mut().expect("it was just read").1 = done + skipped as u32 + 1;
                self.placements[inputs[skipped]].progress = to;
                self.stack.push((inputs[skipped], 0));
            } else {
                self.stack.pop();
                finish(self, id);
            }
        }
    }

    #[inline]
    fn note_use(&mut self, id: NodeId, block: BlockId) {
        let latest = &mut self.placements[id].block;
        *latest = if *latest == BlockId::NONE { block } else { self.cfg.common_dominator(*latest, block) };
    }

    fn place_late(&mut self, g: &Graph<'_>) {
        for index in (0..self.floating.len()).rev() {
            let id = self.floating[index];
            let Placement { earliest, block: latest, .. } = self.placements[id];
            let block = if g.role(id) == Role::Pinned { earliest } else { self.out_of_loops(earliest, latest) };
            self.placements[id].block = block;
            if !g.is::<Phi>(id) {
                for &input in g.inputs(id) {
                    if self.placements[input].progress == Progress::Seen {
                        self.note_use(input, block);
                    }
                }
            }
        }
    }

    /// The least frequent of `latest` and the blocks that enter the loops between `earliest` and it.
    #[inline]
    fn out_of_loops(&self, earliest: BlockId, latest: BlockId) -> BlockId {
        let cfg = &self.cfg;
        let entries =
            cfg.loops_around(latest).map(|id| cfg[cfg[id].header].dominator).take_while(|&entry| entry >= earliest);
        entries.fold(latest, |best, entry| if cfg[entry].frequency < cfg[best].frequency { entry } else { best })
    }

    fn group_by_block(&mut self) {
        self.group_ends.clear();
        self.group_ends.resize(self.cfg.blocks().len(), 0);
        self.floating.iter().for_each(|&id| self.group_ends[self.placements[id].block.index()] += 1);
        let mut start = 0;
        for count in &mut self.group_ends {
            start += std::mem::replace(count, start);
        }
        self.grouped.clear();
        self.grouped.resize(self.floating.len(), NodeId::NONE);
        for &id in &self.floating {
            let end = &mut self.group_ends[self.placements[id].block.index()];
            self.grouped[*end as usize] = id;
            *end += 1;
        }
    }

    fn order_block(&mut self, g: &Graph<'_>, block: BlockId) {
        let start = block.index().checked_sub(1).map_or(0, |previous| self.group_ends[previous]);
        let group = start as usize..self.group_ends[block.index()] as usize;
        let (first, last) = (self.cfg[block].first, self.cfg[block].last);
        self.order.push(first);
        let pinned = self.order.len();
        for &id in &self.grouped[group.clone()] {
            // A value with operands must wait for them, wherever it is pinned.
            if g.is::<Phi>(id) || g.role(id) == Role::Pinned && g.inputs(id) == [first] {
                self.placements[id].progress = Progress::Listed;
                self.order.push(id);
            }
        }
        self.order[pinned..].sort_unstable_by_key(|&id| (!g.is::<Phi>(id), id));
        for index in 1..self.cfg.control_nodes(block).len() {
            let id = self.cfg.control_nodes(block)[index];
            if id == last {
                self.list_leftovers(g, group.clone(), block);
            }
            g.inputs(id).iter().for_each(|&input| self.list(g, input, block));
            self.order.push(id);
        }
    }

    /// Lists what only the block's end, or a later block, needs. A counter's step comes after the uses of its old
    /// value, so that the two can share a register.
    fn list_leftovers(&mut self, g: &Graph<'_>, group: Range<usize>, block: BlockId) {
        let is_step = |id| g.get::<Add>(id).is_some_and(|add| g.is::<Phi>(add.x) && g.role(add.y) == Role::Constant);
        for index in group.clone() {
            let id = self.grouped[index];
            if self.placements[id].progress == Progress::Seen && g.stamp(id).class().is_some() && !is_step(id) {
                self.list(g, id, block);
            }
        }
        group.for_each(|index| self.list(g, self.grouped[index], block));
    }

    #[inline]
    fn list(&mut self, g: &Graph<'_>, root: NodeId, block: BlockId) {
        let is_here = |this: &Self, id: NodeId| this.placements[id].block == block;
        self.walk_inputs(g, root, Progress::Seen, Progress::Listed, is_here, |this, id| this.order.push(id));
    }
}

#[inline(always)]
fn needs_place(g: &Graph<'_>, id: NodeId) -> bool {
    id != NodeId::NONE && matches!(g.role(id), Role::Floating | Role::Pinned)
}
