//! Optimizes loops.

pub mod counted;
pub mod hoisting;
pub mod kills;
pub mod peeling;
mod ranges;
pub mod unrolling;
pub mod unswitching;

use crate::copying::{Allowance, Outline, Region};
use crate::guards;
use counted::Counted;
use sargasso_ir::analysis::{BlockId, ControlFlow, LoopId};
use sargasso_ir::nodes::{LoopBegin, Phi};
use sargasso_ir::{Graph, NodeId, Role};
use smallvec::{SmallVec, smallvec};

/// A loop whose header runs less often than this, for each entry into the function, is not worth more code.
const MIN_FREQUENCY: f64 = 0.2;
/// A larger expression counts as varying.
const MAX_INVARIANT_NODES: usize = 32;

/// One loop of a control-flow graph.
#[derive(Clone, Copy)]
pub struct Loop<'a> {
    pub cfg: &'a ControlFlow,
    pub id: LoopId,
}

impl<'a> Loop<'a> {
    pub fn header(self) -> NodeId {
        self.cfg[self.cfg[self.id].header].first
    }

    /// The end that enters it.
    pub fn entry(self, g: &Graph) -> NodeId {
        g.inputs(self.header())[0]
    }

    /// How often its header runs for each entry.
    pub fn iterations(self) -> f64 {
        self.cfg[self.id].iterations
    }

    /// The same, but no more than its counter allows. Without a profile, the frequencies are only guesses.
    pub fn bounded_iterations(self, g: &Graph) -> f64 {
        let passes = Counted::find(g, self).and_then(|counted| counted.max_passes(g));
        passes.map_or(f64::MAX, |passes| passes as f64).min(self.iterations())
    }

    /// How often a block runs for each entry into the loop.
    pub fn repetitions(self, block: BlockId) -> f64 {
        self.cfg[block].frequency / self.cfg[self.cfg[self.cfg[self.id].header].dominator].frequency
    }

    /// The blocks that every round passes through, the last first.
    pub fn spine(self) -> impl Iterator<Item = BlockId> + 'a {
        let (cfg, header) = (self.cfg, self.cfg[self.id].header);
        let last = cfg.predecessors(header)[1..].iter().copied().reduce(|a, b| cfg.common_dominator(a, b));
        std::iter::successors(last, move |&block| (block != header).then(|| cfg[block].dominator))
    }

    pub fn nodes(self) -> impl Iterator<Item = NodeId> + 'a {
        self.cfg.blocks_of(self.id).flat_map(move |block| self.cfg.control_nodes(block)).copied()
    }

    /// Whether a value is the same in every round. Control nodes that are newer than the blocks count as outside.
    pub fn is_invariant(self, g: &Graph, value: NodeId) -> bool {
        let mut pending: SmallVec<[NodeId; 8]> = smallvec![value];
        for _ in 0..MAX_INVARIANT_NODES {
            let Some(id) = pending.pop() else { return true };
            let place = if g.is::<Phi>(id) { g.inputs(id)[0] } else { id };
            if !g.role(place).is_control() {
                pending.extend(g.inputs(id).iter().copied().filter(|&input| g.role(input) != Role::Constant));
            } else if self.cfg.find_block(place).is_some_and(|block| self.cfg.is_in_loop(block, self.id)) {
                return false;
            }
        }
        false
    }
}

/// A change that copies a loop.
trait Restructuring: Sized {
    /// The greatest [weight](Outline::weight) of a loop that it is for.
    const MAX_WEIGHT: usize;

    /// Whether it is for loops that have others inside, too.
    const TAKES_NESTS: bool = false;

    type Plan;

    /// What it would do to the loop, if anything.
    fn plan(&self, g: &mut Graph, the_loop: Loop) -> Option<Self::Plan>;

    /// How many copies it makes of a loop of this weight. It is given up if none.
    fn copies(plan: &Self::Plan, weight: usize) -> usize;

    fn apply(g: &mut Graph, the_loop: Loop, region: &Region, plan: Self::Plan, copies: usize);
}

/// Applies a change to the loops that run often, as far as the graph may grow.
fn restructure<R: Restructuring>(g: &mut Graph, cfg: &ControlFlow, change: R) {
    let (mut allowance, mut has_states) = (Allowance::of(g), false);
    let mut changed_nests = Vec::new();
    for the_loop in cfg.loops().filter(|&id| R::TAKES_NESTS || cfg[id].is_innermost).map(|id| Loop { cfg, id }) {
        let header = cfg[the_loop.id].header;
        let is_outdated = changed_nests.iter().any(|&nest| cfg.is_in_loop(header, nest));
        if is_outdated || cfg[header].frequency < MIN_FREQUENCY || g.node::<LoopBegin>(the_loop.header()).is_short {
            continue;
        }
        let Some(plan) = change.plan(g, the_loop) else { continue };
        let outline = Outline::of_loop(g, cfg, the_loop.id);
        let Some(weight) = outline.weight(g, cfg, R::MAX_WEIGHT) else { continue };
        let copies = R::copies(&plan, weight);
        if copies > 0 && allowance.take(copies * weight) {
            if !std::mem::replace(&mut has_states, true) {
                guards::assign_states(g, cfg);
            }
            let region = Region::close(g, cfg, &outline);
            allowance.pay_for(&region);
            g.set_current_position(g.position(region.head));
            R::apply(g, the_loop, &region, plan, copies);
            changed_nests.extend((!cfg[the_loop.id].is_innermost).then_some(the_loop.id));
        }
    }
    g.canonicalize();
}

/// Brings the control flow up to date if the graph has loops, and tells whether it has.
fn find_loops(g: &Graph, cfg: &mut ControlFlow) -> bool {
    g.may_have::<LoopBegin>() && {
        cfg.refresh_frequencies(g);
        cfg.loops().len() > 0
    }
}
