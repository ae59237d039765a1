//! Finds a loop's counter, and the values that move in step with it.

use super::Loop;
use sargasso_ir::analysis::BlockId;
use sargasso_ir::nodes::*;
use sargasso_ir::{Graph, IntStamp, NodeId};

/// No stride or scale is larger, so that their products with 32-bit values fit 64 bits with room to spare.
const MAX_FACTOR: i64 = 1 << 12;
const MAX_INDUCTION_DEPTH: u32 = 6;

/// A loop that adds a constant to a phi in each round, and goes on only while that has not reached a limit. It may have
/// other exits too, and the counter may wrap.
#[derive(Clone, Copy)]
pub struct Counted {
    pub counter: NodeId,
    pub stride: i64,
    /// The branch or guard that every round passes.
    pub test: NodeId,
    /// The outcome of its condition with which the loop goes on.
    pub stays_if: bool,
    /// Whether it tests the counter's next value.
    pub tests_next: bool,
    pub limit: NodeId,
    /// Whether the limit itself passes.
    pub is_inclusive: bool,
}

impl Counted {
    pub fn find(g: &Graph, the_loop: Loop) -> Option<Self> {
        let Loop { cfg, id } = the_loop;
        let in_block = |block: BlockId| {
            let exit = g.get::<If>(cfg[block].last).and_then(|branch| {
                let stays = [0, 1].map(|side| cfg.is_in_loop(cfg.successors(block)[side], id));
                (stays[0] != stays[1]).then_some((cfg[block].last, branch.condition, stays[0]))
            });
            // An exit that has never been taken is a guard.
            let guards = cfg.control_nodes(block).iter().filter_map(|&test| {
                let guard = g.get::<Guard>(test).filter(|guard| guard.trap.reason == Reason::Unreached)?;
                Some((test, guard.condition, !guard.negated))
            });
            guards
                .chain(exit)
                .find_map(|(test, condition, stays_if)| Self::of_test(g, the_loop, test, condition, stays_if))
        };
        the_loop.spine().filter(|&block| cfg[block].in_loop == Some(id)).filter_map(in_block).last()
    }

    fn of_test(g: &Graph, the_loop: Loop, test: NodeId, condition: NodeId, stays_if: bool) -> Option<Self> {
        let is_unsigned = g.is::<Below>(condition);
        let &[x, y] = g.inputs(condition) else { return None };
        (is_unsigned || g.is::<Less>(condition)).then_some(())?;
        let [smaller, larger] = if stays_if { [x, y] } else { [y, x] };
        [(smaller, larger, 1), (larger, smaller, -1)].into_iter().find_map(|(tested, limit, direction)| {
            let (counter, stride, tests_next) = counter_of(g, the_loop.header(), tested)?;
            let this = Self { counter, stride, test, stays_if, tests_next, limit, is_inclusive: !stays_if };
            let is_signed_too = || {
                let is_natural = |id| g.int_stamp(id).min() >= 0;
                stride == 1 && stays_if && !tests_next && is_natural(limit) && is_natural(this.start(g))
            };
            let fits = stride.signum() == direction && (!is_unsigned || is_signed_too());
            (fits && the_loop.is_invariant(g, limit)).then_some(this)
        })
    }

    pub fn start(&self, g: &Graph) -> NodeId {
        g.inputs(self.counter)[1]
    }

    /// What is added to the counter for the test.
    pub fn lead(&self) -> i64 {
        if self.tests_next { self.stride } else { 0 }
    }

    /// How often the test passes at most, if the stamps show that the counter never wraps.
    pub fn max_passes(&self, g: &Graph) -> Option<u64> {
        let (start, limit) = (g.int_stamp(self.start(g)), g.int_stamp(self.limit));
        let (any, sign) = (IntStamp::any(start.bits()), i128::from(self.stride.signum()));
        // Counting down is counting up with all signs changed.
        let bounds = |stamp: &IntStamp| {
            let [min, max] = [stamp.min(), stamp.max()].map(|bound| sign * i128::from(bound));
            (min.min(max), min.max(max))
        };
        let (stride, lead) = (i128::from(self.stride.abs()), i128::from(self.lead().abs()));
        let last = bounds(limit).1 - i128::from(!self.is_inclusive);
        let never_wraps = (last + stride).max(bounds(start).1 + lead) <= bounds(&any).1;
        let passes = (last - bounds(start).0 - lead).div_euclid(stride) + 1;
        never_wraps.then(|| passes.clamp(0, u64::MAX.into()) as u64)
    }

    /// Notes that the counter never goes back past its start, as it does not wrap.
    pub fn bound_counter(&self, g: &mut Graph) {
        let (start, any) = (*g.int_stamp(self.start(g)), IntStamp::any(g.int_stamp(self.counter).bits()));
        let (min, max) = if self.stride > 0 { (start.min(), any.max()) } else { (any.min(), start.max()) };
        g.narrow_stamp(self.counter, IntStamp::range(any.bits(), min, max).into());
    }
}

/// The constant that every back edge adds to a phi of `header`.
fn stride_of(g: &Graph, header: NodeId, id: NodeId) -> Option<i64> {
    let phi = g.get::<Phi>(id).filter(|phi| phi.merge == header)?;
    let (&next, others) = g.items(phi.values)[1..].split_first()?;
    let step =
        g.get::<Add>(next).filter(|step| g.unwrap_pis(step.x) == id && others.iter().all(|&other| other == next))?;
    g.as_int(step.y).filter(|stride| (1..=MAX_FACTOR.unsigned_abs()).contains(&stride.unsigned_abs()))
}

/// The phi that `tested` is, or is the next value of; its stride; and which of the two.
fn counter_of(g: &Graph, header: NodeId, tested: NodeId) -> Option<(NodeId, i64, bool)> {
    let next = g.get::<Add>(tested);
    let counter = g.unwrap_pis(next.map_or(tested, |step| step.x));
    let stride = stride_of(g, header, counter)?;
    next.is_none_or(|step| g.as_int(step.y) == Some(stride)).then_some((counter, stride, next.is_some()))
}

/// A value that is `first` in the first round and grows by `stride` in each, as far as it does not wrap.
#[derive(Clone, Copy)]
pub struct Induction {
    pub first: NodeId,
    pub stride: i64,
}

impl Induction {
    pub fn of(g: &mut Graph, the_loop: Loop, value: NodeId) -> Option<Self> {
        Self::within(g, the_loop, value, MAX_INDUCTION_DEPTH)
    }

    fn within(g: &mut Graph, the_loop: Loop, value: NodeId, depth: u32) -> Option<Self> {
        let value = g.unwrap_pis(value);
        if let Some(stride) = stride_of(g, the_loop.header(), value) {
            return Some(Self { first: g.inputs(value)[1], stride });
        }
        if the_loop.is_invariant(g, value) {
            return Some(Self { first: value, stride: 0 });
        }
        let &[x, y] = g.inputs(value) else { return None };
        let combine: fn(i64, i64, Option<i64>) -> Option<i64> = match () {
            () if g.is::<Add>(value) => |x, y, _| Some(x + y),
            () if g.is::<Sub>(value) => |x, y, _| Some(x - y),
            () if g.is::<Mul>(value) => |x, _, factor| x.checked_mul(factor?),
            () if g.is::<Shl>(value) => |x, _, count| Some(x << count.filter(|count| (0..16).contains(count))?),
            () => return None,
        };
        let depth = depth.checked_sub(1)?;
        let (left, right) = (Self::within(g, the_loop, x, depth)?, Self::within(g, the_loop, y, depth)?);
        let stride = combine(left.stride, right.stride, g.as_int(y))
            .filter(|stride| (-MAX_FACTOR..=MAX_FACTOR).contains(stride))?;
        let first = g.add_like(value, &[left.first, right.first]);
        g.requeue(first);
        Some(Self { first, stride })
    }
}
