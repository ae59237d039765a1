//! Checks before a counted loop that an index is in range in its first and its last round, and so in all.
//!
//! The sums are made in 64 bits, where they cannot wrap. A 64-bit operand is first checked to be far from doing so.

use super::counted::{Counted, Induction};
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, IntStamp, NodeId, Probability, Stamp};

/// A 64-bit operand must have a magnitude below this.
const MAX_WIDE_OPERAND: i64 = 1 << 46;

/// `index` is below `length`, as unsigned numbers.
#[derive(Clone, Copy)]
pub struct RangeCheck {
    pub index: Induction,
    pub length: NodeId,
}

/// Builds guards that all resume at one state.
pub struct Predicates<'a, 'g, 'w> {
    pub b: &'a mut Builder<'g, 'w>,
    pub state: NodeId,
    pub trap: Trap,
}

impl Predicates<'_, '_, '_> {
    /// The checks come after the test, unless that is of the counter's next value. The counter never wraps past them.
    pub fn check_ranges(&mut self, counted: &Counted, checks: &[RangeCheck]) {
        let (passes_once, further_passes) = self.count_passes(counted);
        if counted.tests_next {
            let (if_true, if_false) = (self.b.add_constant(further_passes, 1), self.b.i64(0));
            let last_round = self.b.add(Select { condition: passes_once, if_true, if_false });
            return checks.iter().for_each(|check| self.check_range(check, last_round));
        }
        let Self { state, trap, .. } = *self;
        self.b.if_then(passes_once, Probability::UNLIKELY.opposite(), |b| {
            checks.iter().for_each(|check| Predicates { b, state, trap }.check_range(check, further_passes));
        });
    }

    /// The condition that the test passes once, and how often it then passes again.
    fn count_passes(&mut self, counted: &Counted) -> (NodeId, NodeId) {
        let (start, sign) = (counted.start(self.b), counted.stride.signum());
        let any = IntStamp::any(self.b.int_stamp(start).bits());
        let (start, limit) = (self.wide(start), self.wide(counted.limit));
        let first = self.b.add_constant(start, counted.lead());
        let last = self.b.add_constant(limit, if counted.is_inclusive { 0 } else { -sign });
        let beyond = self.b.add_constant(last, counted.stride);
        let edge = self.b.i64(if sign > 0 { any.max() } else { any.min() });
        for value in [first, beyond] {
            let wraps = self.b.add(if sign > 0 { Less { x: edge, y: value } } else { Less { x: value, y: edge } });
            let fits = self.b.not(wraps);
            self.require(fits);
        }
        let [x, y] = if sign > 0 { [last, first] } else { [first, last] };
        let (distance, stride) = (self.b.add(Sub { x, y }), self.b.i64(counted.stride.abs()));
        let never_passes = self.b.add(Less { x, y });
        (self.b.not(never_passes), self.b.append(Divide { x: distance, y: stride, signed: false, remainder: false }))
    }

    fn check_range(&mut self, &RangeCheck { index, length }: &RangeCheck, last_round: NodeId) {
        let is_narrow = self.b.int_stamp(length).bits() == 32;
        let starts_inside = self.b.add(Below { x: index.first, y: length });
        self.require(starts_inside);
        let first = if is_narrow { self.b.widen(index.first, false) } else { self.wide(index.first) };
        let length = if is_narrow { self.b.widen(length, false) } else { self.wide(length) };
        let stride = self.b.i64(index.stride);
        let growth = self.b.add(Mul { x: last_round, y: stride });
        let last = self.b.add(Add { x: first, y: growth });
        let ends_inside = self.b.add(Below { x: last, y: length });
        self.require(ends_inside);
        // Between a first and a last index on different sides of zero lie some that are above any length.
        if !is_narrow {
            let zero = self.b.i64(0);
            let is_positive = self.b.add(Less { x: zero, y: length });
            self.require(is_positive);
        }
    }

    fn wide(&mut self, value: NodeId) -> NodeId {
        if self.b.stamp(value).unrestricted() == Stamp::I32 {
            return self.b.widen(value, true);
        }
        let (x, y) = (self.b.add_constant(value, MAX_WIDE_OPERAND), self.b.i64(2 * MAX_WIDE_OPERAND));
        let is_moderate = self.b.add(Below { x, y });
        self.require(is_moderate);
        value
    }

    /// Even a guard that is sure to fail is built as one, so that the loop lasts until canonicalization.
    fn require(&mut self, condition: NodeId) {
        self.b.append(Guard { condition, state: Some(self.state), negated: false, trap: self.trap });
    }
}
