//! Selects what uses a condition. The comparison is made anew in front of each use, so flags never live long.

use super::arithmetic::two_operands;
use super::{Inputs, Rules, Select};
use crate::assembler::{Condition, Size};
use crate::operation::{Check, Comparison, Op, Source};
use sargasso_backend::{Access, Constraint};
use sargasso_ir::nodes::{self, *};
use sargasso_ir::{NodeId, ValueClass};

pub(super) fn add_rules(rules: &mut Rules) {
    rules.add(select);
}

pub fn check_overflow(s: &mut Select, id: NodeId, Exact { x, y, operation, .. }: Exact) -> Check {
    let right = two_operands(s, operation != ExactOp::Sub, x, y);
    s.define(id);
    Check { comparison: Comparison::Overflow(operation, s.size(id), right), condition: Condition::Overflow }
}

fn select(s: &mut Select, id: NodeId, nodes::Select { condition, if_true, if_false }: nodes::Select) {
    let is_float_equality = s.g.is::<FloatEquals>(s.g.without_not(condition).0);
    if let (Some(one @ (0 | 1)), Some(zero), false) = (s.g.as_int(if_true), s.g.as_int(if_false), is_float_equality)
        && zero == 1 - one
    {
        let holds = check(s, condition);
        return s.finish(id, Op::Set(if one == 1 { holds } else { !holds }));
    }
    s.read(if_false);
    s.input(if_true, Access::LateUse, Constraint::Register);
    let holds = check(s, condition);
    s.finish(id, Op::Select(holds, s.class(id)));
}

/// Adds the operands of a condition's comparison.
pub fn check(s: &mut Select, condition: NodeId) -> Check {
    let (test, holds) = s.g.without_not(condition);
    let mut operands = Operands { may_fuse: s.is_used_here_only(test) && s.g.use_count(condition) == 1, s };
    let check = operands.check(test);
    if holds { check } else { !check }
}

struct Operands<'s, 'a, 'w> {
    s: &'s mut Select<'a, 'w>,
    /// Whether this is the condition's only use, so that its loads can move here.
    may_fuse: bool,
}

impl Operands<'_, '_, '_> {
    fn check(&mut self, test: NodeId) -> Check {
        let g = self.s.g;
        if let Some(Equals { x, y }) = g.get(test) {
            self.equality(x, y)
        } else if let Some(IsNull { value }) = g.get(test) {
            self.compare_with(value, 0, Condition::Equal)
        } else if let Some(Less { x, y }) = g.get(test) {
            self.compare(x, y, Condition::Less)
        } else if let Some(Below { x, y }) = g.get(test) {
            self.compare(x, y, Condition::Below)
        } else if let Some(SameReference { x, y }) = g.get(test) {
            self.compare(x, y, Condition::Equal)
        } else if let Some(FloatEquals { x, y }) = g.get(test) {
            self.floats(x, y, Condition::Equal)
        } else if let Some(FloatLess { x, y }) = g.get(test) {
            // NaN sets the carry flag, so "above" with the operands swapped is false for it, as it must be.
            self.floats(y, x, Condition::Above)
        } else if let Some(FloatAtMost { x, y }) = g.get(test) {
            self.floats(y, x, Condition::AboveOrEqual)
        } else if let Some(Overflows { x, y, operation }) = g.get(test) {
            let (_, right) = (self.register(x), self.register_or_immediate(y));
            self.s.temp(ValueClass::I64);
            Check { comparison: Comparison::Overflow(operation, self.s.size(x), right), condition: Condition::Overflow }
        } else {
            if g.as_truth(test).is_none() {
                self.s.fail_for(test);
            }
            let comparison = Comparison::Compare(Size::Dword, Source::Immediate(0), Source::Immediate(0));
            Check {
                comparison,
                condition: if g.as_truth(test) == Some(true) { Condition::Equal } else { Condition::NotEqual },
            }
        }
    }

    fn register(&mut self, id: NodeId) -> Source {
        self.s.input(id, Access::Use, Constraint::Register);
        Source::Value
    }

    fn register_or_immediate(&mut self, id: NodeId) -> Source {
        self.s.immediate(id).map_or_else(|| self.register(id), Source::Immediate)
    }

    fn anywhere(&mut self, id: NodeId) -> Source {
        if self.may_fuse || self.s.whole_load(id).is_none() {
            self.s.register_or_memory(id, Access::Use)
        } else {
            self.register(id)
        }
    }

    fn equality(&mut self, x: NodeId, y: NodeId) -> Check {
        let masked = self.s.g.get::<And>(x).filter(|_| self.s.immediate(y) == Some(0) && self.s.g.use_count(x) == 1);
        let Some(And { x: value, y: mask }) = masked else { return self.compare(x, y, Condition::Equal) };
        self.may_fuse &= self.s.is_used_here_only(x);
        let (left, right) = (self.anywhere(value), self.register_or_immediate(mask));
        Check { comparison: Comparison::Test(self.s.size(x), left, right), condition: Condition::Equal }
    }

    fn compare(&mut self, x: NodeId, y: NodeId, condition: Condition) -> Check {
        match (self.s.immediate(x), self.s.immediate(y)) {
            (_, Some(value)) => self.compare_with(x, value, condition),
            (Some(value), None) => self.compare_with(y, value, condition.mirrored()),
            (None, None) => {
                let swap = self.s.whole_load(x).is_some();
                let (x, y, condition) = if swap { (y, x, condition.mirrored()) } else { (x, y, condition) };
                Check { comparison: Comparison::Compare(self.s.size(x), self.register(x), self.anywhere(y)), condition }
            }
        }
    }

    fn compare_with(&mut self, x: NodeId, value: i32, condition: Condition) -> Check {
        // A narrow cell equals a constant just when their low bytes do, if it can hold the constant at all.
        let is_narrow = |&(_, stored): &(NodeId, MemoryType)| {
            let holds_it = matches!(stored.stamp(), sargasso_ir::Stamp::Int(range) if range.contains(value.into()));
            stored.size() == 1 && holds_it || stored == MemoryType::Reference32 && value == 0
        };
        let (size, left) =
            match self.s.fusable_load(x).filter(is_narrow).filter(|_| self.may_fuse && condition == Condition::Equal) {
                Some((address, stored)) => {
                    (Size::of_bytes(stored.size()), Source::Memory(self.s.address(address, Access::Use)))
                }
                None => (self.s.size(x), self.anywhere(x)),
            };
        Check { comparison: Comparison::Compare(size, left, Source::Immediate(value)), condition }
    }

    fn floats(&mut self, x: NodeId, y: NodeId, condition: Condition) -> Check {
        self.register(x);
        Check { comparison: Comparison::Floats(self.s.precision(x), self.anywhere(y)), condition }
    }
}
