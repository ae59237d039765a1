//! Selects comparisons and selects.

use super::{Inputs, Rules, Select, best_order};
use crate::assembler::{Choice, Condition};
use crate::operation::{Check, Comparison, Input, Op, Source};
use sargasso_ir::NodeId;
use sargasso_ir::nodes::{self, *};

pub(super) fn add_rules(rules: &mut Rules) {
    rules.add(select);
}

fn select(s: &mut Select, id: NodeId, nodes::Select { condition, if_true, if_false }: nodes::Select) {
    let (holds, class) = (check(s, condition), s.class(id));
    if class.is_float() {
        [if_true, if_false].into_iter().for_each(|value| s.read(value));
        return s.finish(id, Op::Select(holds, Choice::Csel, class, [Input::Register; 2]));
    }
    let (check, kept, (choice, changed)) = match [if_true, if_false].map(|value| changed_form(s, value)) {
        [form @ (Choice::Csinc | Choice::Csinv | Choice::Csneg, _), (Choice::Csel, _)] => (!holds, if_false, form),
        [_, form] => (holds, if_true, form),
    };
    let inputs = [s.register_or_zero(kept), changed.map_or(Input::Zero, |changed| s.register_or_zero(changed))];
    s.finish(id, Op::Select(check, choice, class, inputs));
}

/// What a select can make the node from, by itself: another node, or else zero.
fn changed_form(s: &Select, id: NodeId) -> (Choice, Option<NodeId>) {
    let is = |id, constant| s.immediate(id) == Some(constant);
    match (s.foldable(id), s.foldable(id), s.foldable(id)) {
        _ if is(id, 1) => (Choice::Csinc, None),
        _ if is(id, -1) => (Choice::Csinv, None),
        (Some(Add { x, y }), ..) if is(y, 1) => (Choice::Csinc, Some(x)),
        (_, Some(Xor { x, y }), _) if is(y, -1) => (Choice::Csinv, Some(x)),
        (.., Some(Sub { x, y })) if is(x, 0) => (Choice::Csneg, Some(y)),
        _ => (Choice::Csel, Some(id)),
    }
}

pub fn check(s: &mut Select, condition: NodeId) -> Check {
    let (g, (test, holds)) = (s.g, s.g.without_not(condition));
    let check = if let Some(Equals { x, y }) = g.get(test) {
        equality(s, x, y)
    } else if let Some(IsNull { value }) = g.get(test) {
        s.read(value);
        Check { comparison: Comparison::Compare(s.width(value), Source::Immediate(0)), condition: Condition::Eq }
    } else if let Some(Less { x, y }) = g.get(test) {
        compare(s, x, y, [Condition::Lt, Condition::Gt])
    } else if let Some(Below { x, y }) = g.get(test) {
        compare(s, x, y, [Condition::Lo, Condition::Hi])
    } else if let Some(SameReference { x, y }) = g.get(test) {
        compare(s, x, y, [Condition::Eq; 2])
    } else if let Some(FloatEquals { x, y }) = g.get(test) {
        floats(s, x, y, Condition::Eq)
    } else if let Some(FloatLess { x, y }) = g.get(test) {
        // These two fail for NaN, unlike `lt` and `le`.
        floats(s, x, y, Condition::Mi)
    } else if let Some(FloatAtMost { x, y }) = g.get(test) {
        floats(s, x, y, Condition::Ls)
    } else if let Some(Overflows { x, y, operation }) = g.get(test) {
        check_overflow(s, operation, [x, y], None)
    } else {
        // A known condition is left only where canonicalization has not run.
        let known = g.as_truth(test).ok_or_else(|| s.fail_for(test));
        Check {
            comparison: Comparison::Nothing,
            condition: if known == Ok(true) { Condition::Eq } else { Condition::Ne },
        }
    };
    if holds { check } else { !check }
}

fn equality(s: &mut Select, x: NodeId, y: NodeId) -> Check {
    let masked = s.g.get::<And>(x).filter(|_| s.immediate(y) == Some(0) && s.g.use_count(x) == 1);
    let Some(And { x: value, y: mask }) = masked else { return compare(s, x, y, [Condition::Eq; 2]) };
    let (left, right) = best_order(|id| s.logical_form(id), value, mask);
    s.read(left);
    Check { comparison: Comparison::Test(s.width(x), s.second(right)), condition: Condition::Eq }
}

/// The second condition is for operands that have swapped.
fn compare(s: &mut Select, x: NodeId, y: NodeId, conditions: [Condition; 2]) -> Check {
    let (left, right) = best_order(|id| s.arithmetic_form(id), x, y);
    s.read(left);
    Check {
        comparison: Comparison::Compare(s.width(x), s.second(right)),
        condition: conditions[usize::from(left != x)],
    }
}

fn floats(s: &mut Select, x: NodeId, y: NodeId, condition: Condition) -> Check {
    s.read(x);
    Check { comparison: Comparison::Floats(s.width(x), s.register_or_zero(y)), condition }
}

pub fn check_overflow(s: &mut Select, operation: ExactOp, [x, y]: [NodeId; 2], result: Option<NodeId>) -> Check {
    s.read(x);
    let (right, condition) = match operation {
        ExactOp::Mul => ((Source::PLAIN, y), Condition::Ne),
        ExactOp::Add | ExactOp::Sub => (s.arithmetic_form(y), Condition::Vs),
    };
    let source = s.second(right);
    result.into_iter().for_each(|result| s.define(result));
    Check { comparison: Comparison::Overflow(operation, s.width(x), source, result.is_some()), condition }
}
