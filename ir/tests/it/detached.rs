//! Encoding a graph, and decoding it in place of a call. The random programs check that the meaning stays.

use crate::support::evaluator::{Exit, run};
use crate::support::meaning::Value;
use crate::support::*;
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::{Call, Handler};
use sargasso_ir::{Bailout, Builder, DetachedGraph, Label, Node, NodeId, Position, Probability, Stamp, text};
use std::sync::Arc;

fn detach(make: impl FnOnce(&mut Builder<'_, '_>)) -> DetachedGraph {
    build(|b| {
        make(b);
        assert_valid(b);
        DetachedGraph::encode(b)
    })
}

/// Ends the function by inlining `callee` and returning its result.
fn tail_call(b: &mut Builder<'_, '_>, callee: &DetachedGraph, call: &Call, handler: Handler<'_>) {
    let value = callee.decode(b, call, handler, &Default::default()).unwrap();
    b.append(Return { value });
}

/// Checks that a function of two parameters prints the same after a round trip.
#[track_caller]
fn assert_round_trip(make: impl FnOnce(&mut Builder<'_, '_>, [NodeId; 2]) -> NodeId) {
    let mut original = String::new();
    let detached = detach(|b| {
        let arguments = parameters(b);
        let result = make(b, arguments);
        finish(b, result);
        b.canonicalize();
        original = text::print(b);
    });
    build(|b| {
        let arguments = parameters::<2>(b);
        tail_call(b, &detached, &call(&arguments, None), Handler::Unwind);
        b.canonicalize();
        assert_valid(b);
        assert_eq!(text::print(b), original);
    });
}

#[test]
fn nested_loops_round_trip() {
    assert_round_trip(|b, [x, limit]| {
        counted_loop(b, limit, |b, outer| {
            counted_loop(b, outer, |b, inner| {
                let value = b.add(Sub { x: outer, y: inner });
                b.append(Blackhole { value });
            });
        });
        x
    });
}

/// `[x + 10, x + 11, x + 12][selector]`, where the last is the default.
fn choose(b: &mut Builder<'_, '_>, [selector, x]: [NodeId; 2]) -> NodeId {
    let mut done = Label::default();
    for (path, addend) in b.switch(selector, dense_table(&[0.2, 0.3, 0.5])).into_iter().zip(10..) {
        b.resume(path);
        let value = b.add_constant(x, addend);
        b.jump(&mut done, &[value]);
    }
    b.bind(done).unwrap()[0]
}

#[test]
fn a_switch_round_trips() {
    assert_round_trip(choose);
}

/// `x`, past a guard that it is not negative.
fn guard_sign(b: &mut Builder<'_, '_>, x: NodeId) -> NodeId {
    let negative = less_than(b, x, 0);
    let not_negative = b.not(negative);
    b.guarded(x, not_negative, TRAP, Stamp::i32_range(0, i32::MAX))
}

#[test]
fn guards_and_states_round_trip() {
    assert_round_trip(|b, [x, y]| {
        let outer = frame_state(b, None, &[y, NodeId::NONE]);
        let inner = frame_state(b, Some(outer), &[NodeId::NONE, x]);
        b.checkpoint(inner);
        guard_sign(b, x)
    });
}

#[test]
fn a_call_with_a_handler_round_trips() {
    assert_round_trip(|b, [x, y]| {
        let (state, mut thrown) = (frame_state(b, None, &[y]), Label::default());
        let result = b.invoke(&call(&[x, y], Some(state)), Handler::Catch(&mut thrown), true).unwrap();
        let returned = b.suspend();
        let exception = b.bind(thrown).unwrap()[0];
        b.append(Unwind { exception });
        b.resume(returned);
        result
    });
}

#[test]
fn a_value_that_is_pinned_to_a_merge_is_not_taken_for_a_phi() {
    let callee = detach(|b| {
        let [x, y] = parameters(b);
        let condition = less_than(b, x, 0);
        b.if_then(condition, Probability::RARE, |b| _ = b.append(SpinWait));
        let (merge, values) = (all::<Merge>(b)[0], b.list(&[x, y]));
        let value = b.add(Exact { guard: merge, x, y, operation: ExactOp::Mul });
        let phi = b.add(Phi { merge, values });
        let difference = b.add(Sub { x: phi, y: value });
        finish(b, difference);
    });
    build(|b| {
        let arguments = parameters::<2>(b);
        tail_call(b, &callee, &call(&arguments, None), Handler::Unwind);
        assert_eq!(run(b, &[3, 5].map(Value::I32)).exit, Exit::Return(Some(Value::I32(5 - 3 * 5))));
    });
}

#[test]
fn constant_arguments_decide_branches_before_they_are_made() {
    let callee = detach(|b| {
        let [selector, x] = parameters(b);
        checkpoint(b, &[]);
        let x = guard_sign(b, x);
        let result = choose(b, [selector, x]);
        finish(b, result);
    });
    for (arguments, exit) in [([1, 5], Exit::Return(Some(Value::I32(16)))), ([1, -5], Exit::Deoptimize(vec![]))] {
        build(|b| {
            let arguments = arguments.map(|value| b.i32(value));
            tail_call(b, &callee, &call(&arguments, None), Handler::Unwind);
            assert_eq!([all::<Guard>, all::<Switch>, all::<Merge>, all::<Add>].map(|nodes| nodes(b).len()), [0; 4]);
            assert_eq!(run(b, &[]).exit, exit);
        });
    }
}

#[test]
fn the_state_of_the_call_becomes_the_outermost_frame() {
    let callee = detach(|b| {
        let ([x], middle_local) = (parameters(b), b.i32(2));
        let middle = frame_state(b, None, &[middle_local]);
        let inner = frame_state(b, Some(middle), &[x]);
        b.checkpoint(inner);
        b.append(Deoptimize { state: None, trap: TRAP });
    });
    build(|b| {
        let [argument, local] = [1, 3].map(|value| b.i32(value));
        let state = frame_state(b, None, &[local]);
        assert_eq!(callee.decode(b, &call(&[argument], Some(state)), Handler::Unwind, &Default::default()), Ok(None));
        assert!(!b.is_reachable());
        assert_eq!(run(b, &[]).exit, Exit::Deoptimize([1, 2, 3].map(Value::I32).into()));
    });
}

#[test]
fn inner_calls_take_the_handler_and_the_frequency_of_the_outer_one() {
    let callee = detach(|b| {
        let [x] = parameters(b);
        b.invoke(&call(&[x], None), Handler::Deoptimize, false);
        let result = b.invoke(&Call { frequency: 3.0, ..call(&[x], None) }, Handler::Unwind, false).unwrap();
        finish(b, result);
    });
    build(|b| {
        let (arguments, mut thrown) = (parameters::<1>(b), Label::default());
        tail_call(b, &callee, &Call { frequency: 0.5, ..call(&arguments, None) }, Handler::Catch(&mut thrown));
        let exception = b.bind(thrown).unwrap()[0];
        finish(b, exception);
        assert_valid(b);
        let calls = all::<Invoke>(b).into_iter().map(|id| b.node::<Invoke>(id));
        let found: Vec<_> = calls.map(|call| (call.exception, call.deoptimizes_on_throw, call.frequency)).collect();
        assert_eq!(found, [(None, true, 0.5), (Some(exception), false, 1.5)]);
    });
}

#[derive(Node, Clone)]
#[node(fixed)]
struct Note {
    text: Arc<String>,
    range: Stamp,
}

fn note(b: &mut Builder<'_, '_>, text: &str, limit: i32) {
    b.append(Note { text: Arc::new(text.to_owned()), range: Stamp::i32_range(0, limit) });
}

#[test]
fn heap_data_and_offsets_move_to_a_graph_on_another_thread() {
    let callee = detach(|b| {
        b.set_current_position(Position { scope: 0, offset: 17 });
        note(b, "callee", 5);
        b.append(Return { value: None });
    });
    let inline = |b: &mut Builder<'_, '_>| {
        note(b, "caller", 9);
        tail_call(b, &callee, &call(&[], None), Handler::Unwind);
        let id = all::<Note>(b)[1];
        (b.node::<Note>(id), b.position(id))
    };
    let (Note { text, range }, position) = std::thread::scope(|scope| scope.spawn(|| build(inline)).join().unwrap());
    assert_eq!((text.as_str(), range, position), ("callee", Stamp::i32_range(0, 5), Position { scope: 1, offset: 17 }));
}

#[test]
fn a_call_with_too_few_arguments_is_refused() {
    let callee = detach(|b| {
        let [x] = parameters(b);
        finish(b, x);
    });
    let outcome = build(|b| callee.decode(b, &call(&[], None), Handler::Unwind, &Default::default()));
    assert_eq!(outcome, Err(Bailout::new("a call has fewer arguments than its callee has parameters")));
}

#[test]
fn an_unknown_split_is_refused() {
    #[derive(Node, Clone)]
    #[node(split)]
    struct Fork {
        #[successor]
        only: NodeId,
    }
    let callee = detach(|b| {
        let (start, only, exit) = (b.start(), b.add(Begin), b.add(Unreachable));
        let fork = b.add(Fork { only });
        b.set_next(start, fork);
        b.set_next(only, exit);
    });
    let outcome = build(|b| callee.decode(b, &call(&[], None), Handler::Unwind, &Default::default()));
    assert_eq!(outcome, Err(Bailout::new("a Fork cannot be inlined")));
}
