//! The blocks of a graph, with their dominators, loops and frequencies.

use crate::nodes::{If, LoopBegin, LoopEnd, LoopExit, Switch};
use crate::{Graph, NodeId, NodeMap, Probability, Role};
use bevy_ecs::resource::Resource;
use std::ops::{Index, Range};

/// A block's place in reverse postorder. The start block is 0, and a dominator comes before what it dominates.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct BlockId(pub u32);

impl BlockId {
    /// No block.
    pub const NONE: Self = Self(u32::MAX);

    /// The place, for dense side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A loop's number. An outer loop comes before the loops in it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct LoopId(pub u32);

/// A run of fixed nodes without a split or a merge inside.
#[derive(Clone, Debug)]
pub struct Block {
    /// Its begin or merge.
    pub first: NodeId,
    /// Its last node.
    pub last: NodeId,
    /// Its immediate dominator; for the start block, itself.
    pub dominator: BlockId,
    /// The innermost loop that it is in.
    pub in_loop: Option<LoopId>,
    /// How often it runs for each entry into the function.
    pub frequency: f64,
    nodes: Range<u32>,
    predecessors: Range<u32>,
    successors: Range<u32>,
    /// The places, in a preorder walk of the dominator tree, of this block and all that it dominates.
    dominated: Range<u32>,
    /// A dominator further up, and how many levels. The lengths are those of Myers's "An applicative random-access
    /// stack", so a climb takes logarithmic time.
    leap: (BlockId, u32),
}

/// A natural loop.
#[derive(Clone, Debug)]
pub struct LoopInfo {
    /// The block of its [`LoopBegin`].
    pub header: BlockId,
    /// The loop around it.
    pub parent: Option<LoopId>,
    /// How often its header runs for each entry.
    pub iterations: f64,
    /// Whether no loop is inside it.
    pub is_innermost: bool,
    /// The last of its blocks.
    last: BlockId,
}

/// The estimate for a loop that is never seen to end. It keeps the frequencies of deep nests finite.
const MAX_ITERATIONS: f64 = 10_000.0;
const MAX_FREQUENCY: f64 = 1e30;

/// The control-flow graph. It is a snapshot: compute it again after changing the control flow.
///
/// Phases share one as a resource, and [refresh](ControlFlow::refresh) it.
#[derive(Resource, Default)]
pub struct ControlFlow {
    /// The graph's count of edits when this was computed.
    edits: u64,
    has_frequencies: bool,
    blocks: Vec<Block>,
    loops: Vec<LoopInfo>,
    edges: Vec<BlockId>,
    /// Beside each successor edge, how often it is taken.
    shares: Vec<f32>,
    block_of: NodeMap<BlockId>,
    /// The control nodes of all blocks, in the order of the search.
    nodes: Vec<NodeId>,
    dominator_order: Vec<BlockId>,
    /// The nodes of each block that the search is in, and how many successors it has tried.
    search: Vec<(Range<u32>, usize)>,
    pending: Vec<BlockId>,
}

impl Index<BlockId> for ControlFlow {
    type Output = Block;

    #[inline]
    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}

impl Index<LoopId> for ControlFlow {
    type Output = LoopInfo;

    #[inline]
    fn index(&self, id: LoopId) -> &LoopInfo {
        &self.loops[id.0 as usize]
    }
}

impl ControlFlow {
    /// Analyzes `g`, whose control flow must be whole. Frequencies are left at zero.
    pub fn compute(&mut self, g: &Graph<'_>) {
        (self.edits, self.has_frequencies) = (g.control_edits(), false);
        g.check_budget();
        self.find_blocks(g);
        self.connect(g);
        self.find_dominators();
        self.number_dominator_tree();
        self.find_loops(g);
    }

    /// Computes it, unless it is up to date. It must never have seen a graph of another world.
    pub fn refresh(&mut self, g: &Graph<'_>) {
        if self.edits != g.control_edits() {
            self.compute(g);
        }
    }

    /// As [`ControlFlow::refresh`], with frequencies.
    pub fn refresh_frequencies(&mut self, g: &Graph<'_>) {
        self.refresh(g);
        if !self.has_frequencies {
            self.estimate_frequencies(g);
        }
    }

    /// All blocks in reverse postorder.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    /// All loops, each before the loops in it.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = LoopId> + ExactSizeIterator + use<> {
        (0..self.loops.len() as u32).map(LoopId)
    }

    /// All blocks, each directly followed by those that it dominates.
    pub fn dominator_order(&self) -> &[BlockId] {
        &self.dominator_order
    }

    /// The block's predecessors; those of a merge are in the order of its ends.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        let Range { start, end } = self[block].predecessors;
        &self.edges[start as usize..end as usize]
    }

    /// The block's successors, in the order of its last node's.
    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        let Range { start, end } = self[block].successors;
        &self.edges[start as usize..end as usize]
    }

    /// The block of a control node, or [`BlockId::NONE`] if it cannot be reached.
    #[inline]
    pub fn block_of(&self, id: NodeId) -> BlockId {
        self.block_of[id]
    }

    /// The block of a control node, unless the node is newer than this.
    #[inline]
    pub fn find_block(&self, id: NodeId) -> Option<BlockId> {
        self.block_of.get(id).copied().filter(|&block| block != BlockId::NONE)
    }

    /// The control nodes that the block had when it was found, in order.
    #[inline]
    pub fn control_nodes(&self, block: BlockId) -> &[NodeId] {
        let Range { start, end } = self[block].nodes;
        &self.nodes[start as usize..end as usize]
    }

    /// Whether every path to `block` passes through `dominator`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self[dominator].dominated.contains(&self[block].dominated.start)
    }

    /// The nearest block that dominates both.
    #[inline]
    pub fn common_dominator(&self, mut first: BlockId, second: BlockId) -> BlockId {
        while !self.dominates(first, second) {
            let Block { dominator, leap: (further, _), .. } = self[first];
            first = if self.dominates(further, second) { dominator } else { further };
        }
        first
    }

    /// The loop that `block` is the header of.
    #[inline]
    pub fn loop_headed_by(&self, block: BlockId) -> Option<LoopId> {
        self[block].in_loop.filter(|&id| self[id].header == block)
    }

    /// The loops that `block` is in, innermost first.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self[block].in_loop, |&id| self[id].parent)
    }

    /// Whether `block` is in the loop, or in one inside it.
    #[inline]
    pub fn is_in_loop(&self, block: BlockId, id: LoopId) -> bool {
        self.loops_around(block).find(|around| around.0 <= id.0) == Some(id)
    }

    /// The loop's blocks, with those of the loops inside it, in reverse postorder.
    pub fn blocks_of(&self, id: LoopId) -> impl Iterator<Item = BlockId> {
        (self[id].header.0..=self[id].last.0).map(BlockId).filter(move |&block| self.is_in_loop(block, id))
    }

    /// What all of a block's predecessors end with. A loop inherits nothing, as an iteration may change it.
    pub fn inherited<T: Copy + PartialEq>(&self, block: BlockId, at_end: &[Option<T>]) -> Option<T> {
        let value = at_end[self.predecessors(block).first()?.index()];
        value.filter(|_| self.predecessors(block).iter().all(|&from| from < block && at_end[from.index()] == value))
    }

    /// Numbers the blocks by a depth-first search that never follows a back edge.
    fn find_blocks(&mut self, g: &Graph<'_>) {
        self.blocks.clear();
        self.nodes.clear();
        self.block_of.reset(g, BlockId::NONE);
        self.visit(g, g.start());
        while let Some((nodes, tried)) = self.search.last_mut() {
            *tried += 1;
            let last = self.nodes[nodes.end as usize - 1];
            match search_target(g, last, *tried - 1) {
                Some(target) if target != NodeId::NONE && self.block_of[target] == BlockId::NONE => {
                    self.visit(g, target)
                }
                Some(_) => {}
                None => {
                    let (dominator, [predecessors, successors, dominated]) = (BlockId(0), [0..0, 0..0, 0..1]);
                    self.blocks.push(Block {
                        first: self.nodes[nodes.start as usize],
                        nodes: nodes.clone(),
                        last,
                        dominator,
                        in_loop: None,
                        frequency: 0.0,
                        predecessors,
                        successors,
                        dominated,
                        leap: (dominator, 0),
                    });
                    self.search.pop();
                }
            }
        }
        self.blocks.reverse();
        for (Block { nodes, .. }, index) in self.blocks.iter().zip(0..) {
            self.nodes[nodes.start as usize..nodes.end as usize]
                .iter()
                .for_each(|&id| self.block_of[id] = BlockId(index));
        }
    }

    fn visit(&mut self, g: &Graph<'_>, first: NodeId) {
        self.block_of[first] = BlockId(0);
        let (start, mut last) = (self.nodes.len() as u32, first);
        self.nodes.push(first);
        while let Some(next) = g.next_in_block(last) {
            self.nodes.push(next);
            last = next;
        }
        self.search.push((start..self.nodes.len() as u32, 0));
    }

    fn connect(&mut self, g: &Graph<'_>) {
        self.edges.clear();
        for Block { first, last, predecessors, successors, .. } in &mut self.blocks {
            let start = self.edges.len() as u32;
            match g.role(*first) {
                Role::Merge => self.edges.extend(g.inputs(*first).iter().map(|&end| self.block_of[end])),
                _ => self.edges.extend(g.predecessor(*first).present().map(|split| self.block_of[split])),
            }
            let middle = self.edges.len() as u32;
            match g.role(*last) {
                Role::End => self.edges.push(self.block_of[g.merge_of(*last).0]),
                _ => self
                    .edges
                    .extend(g.successors(*last).iter().filter_map(|id| id.present()).map(|begin| self.block_of[begin])),
            }
            (*predecessors, *successors) = (start..middle, middle..self.edges.len() as u32);
        }
    }

    /// One pass suffices, as the graph is reducible.
    fn find_dominators(&mut self) {
        for block in self.blocks().skip(1) {
            let forward = self.predecessors(block).iter().copied().filter(|&predecessor| predecessor < block);
            let dominator = forward.reduce(|first, second| self.climb_together(first, second));
            let dominator = dominator.expect("a block has a forward predecessor");
            let (middle, length) = self[dominator].leap;
            let (top, next_length) = self[middle].leap;
            let leap = if length == next_length { (top, 2 * length + 1) } else { (dominator, 1) };
            (self.blocks[block.index()].dominator, self.blocks[block.index()].leap) = (dominator, leap);
        }
    }

    /// The common dominator, before the dominator tree has been numbered.
    fn climb_together(&self, mut first: BlockId, mut second: BlockId) -> BlockId {
        while first != second {
            let Block { dominator, leap: (further, _), .. } = self[first.max(second)];
            second = first.min(second);
            first = if further >= second { further } else { dominator };
        }
        first
    }

    fn number_dominator_tree(&mut self) {
        // First each range holds the size of its subtree. Then, parents first, its end is the next free place in it.
        for block in self.blocks().skip(1).rev() {
            let (dominator, size) = (self[block].dominator, self[block].dominated.end);
            self.blocks[dominator.index()].dominated.end += size;
        }
        self.blocks[0].dominated = 0..1;
        self.dominator_order.clear();
        self.dominator_order.resize(self.blocks.len(), BlockId(0));
        for block in self.blocks().skip(1) {
            let (dominator, size) = (self[block].dominator, self[block].dominated.end);
            let place = self[dominator].dominated.end;
            self.blocks[dominator.index()].dominated.end += size;
            self.blocks[block.index()].dominated = place..place + 1;
            self.dominator_order[place as usize] = block;
        }
    }

    /// Walks back from each loop's ends, inner loops first, and skips from the middle of an inner loop to its header.
    fn find_loops(&mut self, g: &Graph<'_>) {
        self.loops.clear();
        for header in self.blocks().filter(|header| g.is::<LoopBegin>(self.blocks[header.index()].first)) {
            self.loops.push(LoopInfo { header, parent: None, iterations: 1.0, is_innermost: true, last: header });
        }
        let mut pending = std::mem::take(&mut self.pending);
        for id in self.loops().rev() {
            let header = self[id].header;
            self.blocks[header.index()].in_loop = Some(id);
            pending.extend(&self.predecessors(header)[1..]);
            while let Some(block) = pending.pop() {
                match self.loops_around(block).last() {
                    None => {
                        self.blocks[block.index()].in_loop = Some(id);
                        self.loops[id.0 as usize].last = self[id].last.max(block);
                        pending.extend(self.predecessors(block));
                    }
                    Some(inner) if inner != id => {
                        self.loops[inner.0 as usize].parent = Some(id);
                        self.loops[id.0 as usize].last = self[id].last.max(self[inner].last);
                        self.loops[id.0 as usize].is_innermost = false;
                        pending.push(self.predecessors(self[inner].header)[0]);
                    }
                    Some(_) => {}
                }
            }
        }
        self.pending = pending;
    }

    /// Fills in the frequencies. A loop iterates `1 / (1 - p)` times if one pass from its header comes back with
    /// probability `p`.
    pub fn estimate_frequencies(&mut self, g: &Graph<'_>) {
        self.has_frequencies = true;
        self.shares.clear();
        for Block { last, successors, .. } in &self.blocks {
            self.shares.resize(successors.start as usize, 0.0);
            push_shares(g, *last, successors.len(), &mut self.shares);
        }
        for id in self.loops().rev() {
            let header = self[id].header;
            let last = self.predecessors(header).iter().copied().max().unwrap_or(header);
            self.propagate(header, last);
            let comes_back: f64 = self.predecessors(header)[1..].iter().map(|&end| self[end].frequency).sum();
            self.loops[id.0 as usize].iterations = 1.0 / (1.0 - comes_back).max(1.0 / MAX_ITERATIONS);
        }
        self.propagate(BlockId(0), BlockId(self.blocks.len() as u32 - 1));
    }

    /// Finds the frequencies of the blocks from `first` to `last` for one pass through `first`.
    fn propagate(&mut self, first: BlockId, last: BlockId) {
        self.blocks[first.index()..=last.index()].iter_mut().for_each(|block| block.frequency = 0.0);
        self.blocks[first.index()].frequency = 1.0;
        for block in (first.0..=last.0).map(BlockId) {
            let iterations =
                self.loop_headed_by(block).filter(|_| block != first).map_or(1.0, |id| self[id].iterations);
            let frequency = (self[block].frequency * iterations).min(MAX_FREQUENCY);
            self.blocks[block.index()].frequency = frequency;
            for edge in self[block].successors.clone() {
                let successor = self.edges[edge as usize];
                if block < successor && successor <= last {
                    self.blocks[successor.index()].frequency += frequency * f64::from(self.shares[edge as usize]);
                }
            }
        }
    }
}

/// The block that the search tries at its `attempt` from `last`, [`NodeId::NONE`] to skip one, or nothing when it is
/// done.
///
/// What is tried first ends up last. So exits go first, which keeps a loop's blocks together, and then the successors
/// in reverse, which keeps their order.
fn search_target(g: &Graph<'_>, last: NodeId, attempt: usize) -> Option<NodeId> {
    if g.role(last) == Role::End {
        return (attempt == 0 && !g.is::<LoopEnd>(last)).then(|| g.merge_of(last).0);
    }
    let successors = g.successors(last);
    let remaining = (2 * successors.len()).checked_sub(attempt + 1)?;
    let successor = successors[remaining % successors.len()];
    let too_early =
        remaining >= successors.len() && (successor == NodeId::NONE || !g.is::<LoopExit>(g.next(successor)));
    Some(if too_early { NodeId::NONE } else { successor })
}

/// Appends how often each of the `count` successors of `last` is taken.
fn push_shares(g: &Graph<'_>, last: NodeId, count: usize, shares: &mut Vec<f32>) {
    if let Some(If { probability, .. }) = g.get(last) {
        shares.extend([probability.get(), probability.opposite().get()]);
    } else if let Some(Switch { table, .. }) = g.get(last) {
        let total: f32 = table.probabilities.iter().map(|probability| probability.get()).sum();
        shares.extend(table.probabilities.iter().map(|probability| probability.get() / total));
    } else if g.role(last) == Role::Fixed {
        let rare = Probability::RARE.get();
        shares.extend((0..count).map(|index| if index == 0 { 1.0 - rare } else { rare }));
    } else {
        shares.extend((0..count).map(|_| 1.0 / count as f32));
    }
}
