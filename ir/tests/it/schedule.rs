//! Where floating nodes go. The evaluator checks the schedule of every random program besides.

use crate::support::*;
use sargasso_ir::analysis::{BlockId, Schedule};
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::Handler;
use sargasso_ir::{Builder, Graph, Label, NodeId, Probability, Stamp};

fn schedule(g: &Graph<'_>) -> Schedule {
    assert_valid(g);
    let mut schedule = Schedule::default();
    schedule.compute(g);
    schedule
}

fn observe(b: &mut Builder<'_, '_>, value: NodeId) -> NodeId {
    b.append(Blackhole { value })
}

#[test]
fn a_value_sinks_as_far_as_all_its_uses_allow() {
    build(|b| {
        let [x, y] = parameters(b);
        let (private, shared, unused) = (b.add(Mul { x, y }), b.add(Sub { x, y }), b.add(Xor { x, y }));
        let (condition, mut user) = (less_than(b, x, 0), NodeId::NONE);
        b.if_then(condition, Probability::EVEN, |b| [_, user] = [shared, private].map(|value| observe(b, value)));
        finish(b, shared);
        let s = schedule(b);
        assert_eq!([private, shared, unused].map(|id| s.block_of(id)), [s.block_of(user), BlockId(0), BlockId::NONE]);
        assert_eq!(s.nodes(s.block_of(user))[2..4], [private, user], "it comes just before its use");
    });
}

#[test]
fn a_value_of_a_phi_sinks_to_its_path() {
    build(|b| {
        let [x, y] = parameters(b);
        let (product, condition) = (b.add(Mul { x, y }), less_than(b, x, 0));
        let result = b.if_else(condition, Probability::EVEN, |_| y, |_| product);
        finish(b, result);
        let s = schedule(b);
        assert_eq!(s.block_of(product), s.cfg.successors(BlockId(0))[1]);
    });
}

#[test]
fn a_value_leaves_the_loops_that_do_not_change_it() {
    build(|b| {
        let ([x, limit], mut values) = (parameters(b), vec![]);
        counted_loop(b, limit, |b, outer| {
            counted_loop(b, limit, |b, inner| {
                values = [limit, outer, inner].map(|y| b.add(Mul { x, y })).into();
                values.iter().for_each(|&value| _ = observe(b, value));
            });
        });
        finish(b, x);
        let s = schedule(b);
        assert_eq!(values.iter().map(|&id| s.cfg.loops_around(s.block_of(id)).count()).collect::<Vec<_>>(), [0, 1, 2]);
    });
}

#[test]
fn an_invariant_stays_on_a_path_that_runs_less_often_than_the_loop_is_entered() {
    build(|b| {
        let [x, limit] = parameters(b);
        let (square, mut user) = (b.add(Mul { x, y: x }), NodeId::NONE);
        counted_loop(b, limit, |b, index| {
            let is_odd_one = b.equals_constant(index, 77);
            b.if_then(is_odd_one, Probability::RARE, |b| user = observe(b, square));
        });
        finish(b, x);
        let s = schedule(b);
        assert_eq!(s.block_of(square), s.block_of(user));
    });
}

#[test]
fn an_invariant_stays_below_its_guard() {
    build(|b| {
        let ([limit], array) = (parameters(b), b.add_parameter(Stamp::REFERENCE));
        counted_loop(b, limit, |b, _| {
            checkpoint(b, &[]);
            let is_null = b.add(IsNull { value: array });
            let exists = b.not(is_null);
            let array = b.guarded(array, exists, TRAP, sargasso_ir::ReferenceStamp::NON_NULL);
            let length = b.add(ArrayLength { array });
            observe(b, length);
        });
        finish(b, limit);
        let s = schedule(b);
        assert_eq!(s.block_of(all::<ArrayLength>(b)[0]), s.block_of(all::<Guard>(b)[0]));
        assert_eq!(s.block_of(all::<IsNull>(b)[0]), BlockId(0));
    });
}

#[test]
fn equal_divisions_in_a_switch_stay_in_their_arms() {
    build(|b| {
        let ([selector, x, y], mut done) = (parameters(b), Label::default());
        for (arm, path) in b.switch(selector, dense_table(&[0.1, 0.1, 0.8])).into_iter().enumerate() {
            b.resume(path);
            let value = if arm < 2 { b.append(Divide { x, y, signed: true, remainder: false }) } else { x };
            b.jump(&mut done, &[value]);
        }
        let result = b.bind(done).unwrap()[0];
        finish(b, result);
        b.canonicalize();
        let s = schedule(b);
        let blocks: Vec<_> = all::<Divide>(b).into_iter().map(|division| s.block_of(division)).collect();
        assert_eq!(blocks, s.cfg.successors(BlockId(0))[..2]);
    });
}

#[test]
fn a_use_of_a_result_is_never_hoisted_into_the_block_of_a_call_that_can_throw() {
    build(|b| {
        let ([limit], mut thrown) = (parameters(b), Label::default());
        let result = b.invoke(&call(&[], None), Handler::Catch(&mut thrown), false).unwrap();
        let doubled = b.shift_left(result, 1);
        counted_loop(b, limit, |b, _| _ = observe(b, doubled));
        finish(b, limit);
        b.bind(thrown);
        finish(b, limit);
        let s = schedule(b);
        assert_eq!(s.block_of(doubled), s.cfg.successors(s.block_of(result))[0]);
    });
}

#[test]
fn a_value_that_is_pinned_to_a_begin_comes_after_its_operands() {
    build(|b| {
        let ([x, y], mut order) = (parameters(b), [NodeId::NONE; 2]);
        let condition = less_than(b, x, 0);
        b.if_then(condition, Probability::EVEN, |b| {
            let (guard, operand) = (b.anchor(), b.and_constant(x, 7));
            order = [operand, b.add(Exact { guard, x: operand, y, operation: ExactOp::Mul })];
            observe(b, order[1]);
        });
        finish(b, x);
        let s = schedule(b);
        assert_eq!(s.nodes(s.block_of(order[1]))[1..3], order);
    });
}
