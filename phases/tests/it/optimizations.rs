//! What each phase does, and where it must hold back.

use crate::{run, run_for};
use sargasso_ir::analysis::Schedule;
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::{Advice, BareRuntime, Call, Callee, Functions, Handler};
use sargasso_ir::*;
use sargasso_phases::{Runner, suites};
use std::rc::Rc;

const FIELD: FieldId = FieldId(8);

fn checkpoint(b: &mut Builder, offset: u32) {
    let values = b.list(&[]);
    let state = b.add(FrameState {
        outer: None,
        values,
        function: FunctionId(0),
        offset,
        resume: Resume::Execute,
        locals: 0,
        stack: 0,
    });
    b.checkpoint(state);
}

fn less(b: &mut Builder, x: NodeId, limit: i32) -> NodeId {
    let y = b.i32(limit);
    b.add(Less { x, y })
}

fn keep(b: &mut Builder, value: NodeId) {
    b.append(Blackhole { value });
}

fn call(b: &mut Builder, function: u32, argument: NodeId, frequency: f32) -> NodeId {
    let (function, arguments) = (FunctionId(function), [argument][..].into());
    b.invoke(
        &Call {
            function,
            dispatch: Dispatch::Direct,
            arguments,
            state: None,
            result: Stamp::I32,
            frequency,
            has_handler: false,
        },
        Handler::Unwind,
        false,
    )
    .unwrap()
}

/// The number of nodes of a kind that the high suite leaves.
fn left(kind: &str, build: impl FnOnce(&mut Builder)) -> usize {
    let text = run(suites::high(), |b| {
        build(b);
        b.append(Return { value: None });
    });
    text.unwrap().matches(&format!("{kind}(")).count()
}

#[test]
fn a_guard_goes_only_if_a_dominating_test_implies_it() {
    let guards = |[outer, inner]: [i32; 2], is_inside: bool| {
        left("Guard", |b| {
            let x = b.add_parameter(Stamp::I32);
            checkpoint(b, 0);
            let [outer, inner] = [outer, inner].map(|limit| less(b, x, limit));
            let guard = |b: &mut Builder| _ = b.guard(inner, Trap::new(Reason::Constraint));
            b.if_then(outer, Probability::EVEN, |b| if is_inside { guard(b) } else { keep(b, x) });
            if !is_inside {
                guard(b);
            }
        })
    };
    assert_eq!(
        [guards([10, 20], true), guards([10, 10], true), guards([10, 9], true), guards([10, 20], false)],
        [0, 0, 1, 1]
    );
}

#[test]
fn a_load_is_reused_until_something_may_have_changed_its_cell() {
    let loads = |between: fn(&mut Builder, NodeId)| {
        left("LoadField", |b| {
            let [object, other] = [(); 2].map(|()| b.add_parameter(ReferenceStamp::NON_NULL.into()));
            let first = b.append(LoadField { object, field: FIELD, order: Order::Plain });
            between(b, other);
            let second = b.append(LoadField { object, field: FIELD, order: Order::Plain });
            [first, second].into_iter().for_each(|value| keep(b, value));
        })
    };
    fn store(b: &mut Builder, object: NodeId, field: FieldId, order: Order) {
        let value = b.i64(1);
        b.append(StoreField { object, value, field, order });
    }
    assert_eq!(loads(|_, _| {}), 1);
    assert_eq!(loads(|b, other| store(b, other, FieldId(16), Order::Plain)), 1);
    assert_eq!(loads(|b, other| store(b, other, FIELD, Order::Plain)), 2);
    assert_eq!(loads(|b, other| store(b, other, FieldId(16), Order::Volatile)), 2);
    assert_eq!(loads(|b, other| _ = call(b, 1, other, 1.0)), 2);
}

/// A host whose function `n` has the size `n`, and calls itself with its argument plus one.
struct Recursive;

impl Runtime for Recursive {
    fn functions(&self) -> &dyn Functions {
        self
    }

    fn polls_in_loops(&self) -> bool {
        true
    }

    fn interrupts_frames(&self) -> bool {
        true
    }
}

impl Functions for Recursive {
    fn callee(&self, _: &Graph, _: &Call, function: FunctionId) -> Callee {
        Callee { size: function.0, compiled_size: 0, advice: Advice::None }
    }

    fn inline(&self, b: &mut Builder, site: &Call, callee: FunctionId, _: Handler) -> Result<Option<NodeId>, Bailout> {
        b.enter_scope(callee);
        let next = b.add_constant(site.arguments[0], 1);
        Ok(Some(call(b, callee.0, next, site.frequency)))
    }
}

#[test]
fn inlining_goes_by_size_and_frequency_and_bounds_recursion() {
    let argument = |size, frequency| {
        let text = run_for(Rc::new(Recursive), suites::high(), |b| {
            b.enter_scope(FunctionId(0));
            let zero = b.i32(0);
            let value = Some(call(b, size, zero, frequency));
            b.append(Return { value });
        });
        text.unwrap().split("Invoke(_, ").nth(1).unwrap().split(',').next().unwrap().to_owned()
    };
    assert_eq!(
        [argument(5, 1e-6), argument(200, 1.0), argument(200, 0.01), argument(2000, 100.0)],
        ["2", "2", "0", "0"]
    );
}

fn count_to(b: &mut Builder, limit: i32, body: impl FnOnce(&mut Builder, NodeId)) {
    let (zero, mut done) = (b.i32(0), Label::default());
    let counter = b.begin_loop(&[zero], |_| true);
    checkpoint(b, 7);
    body(b, counter.values[0]);
    let (next, goes_on) = (b.add_constant(counter.values[0], 1), less(b, counter.values[0], limit));
    b.if_then(goes_on, Probability::new(0.9), |b| b.continue_loop(&counter, &[next]));
    b.exit_loop(&counter);
    b.jump(&mut done, &[]);
    b.bind(done);
    b.append(Return { value: None });
}

#[test]
fn a_loop_gets_a_safepoint_unless_it_always_calls() {
    let safepoints = |runtime: Rc<dyn Runtime>, body: fn(&mut Builder, NodeId)| {
        run_for(runtime, suites::all(), |b| count_to(b, 1_000_000, body)).unwrap().matches("Safepoint(v").count()
    };
    let sometimes_calls = |b: &mut Builder, index| {
        let is_early = less(b, index, 3);
        b.if_then(is_early, Probability::EVEN, |b| _ = call(b, 9000, index, 1.0));
    };
    assert_eq!([safepoints(Rc::new(Recursive), keep), safepoints(Rc::new(Recursive), sometimes_calls)], [1, 1]);
    assert_eq!(
        [
            safepoints(Rc::new(Recursive), |b, index| _ = call(b, 9000, index, 1.0)),
            safepoints(Rc::new(BareRuntime), keep)
        ],
        [0, 0]
    );
}

#[test]
fn a_guard_resumes_at_the_last_checkpoint_and_other_states_go() {
    let text = run(suites::all(), |b| {
        let x = b.add_parameter(Stamp::I32);
        checkpoint(b, 1);
        call(b, 1, x, 1.0);
        checkpoint(b, 2);
        let is_small = less(b, x, 5);
        b.guard(is_small, Trap::new(Reason::Constraint));
        checkpoint(b, 3);
        b.append(Return { value: None });
    });
    let text = text.unwrap();
    assert!(
        text.matches("FrameState(").count() == 1 && text.contains("offset: 2") && !text.contains("Checkpoint"),
        "{text}"
    );
}

#[test]
fn a_value_that_only_feeds_itself_round_a_loop_is_removed() {
    let text = run(suites::all(), |b| {
        let start = b.add_parameter(Stamp::I32);
        let endless = b.begin_loop(&[start], |_| true);
        let next = b.add_constant(endless.values[0], 1);
        b.continue_loop(&endless, &[next]);
    });
    assert_eq!(text.unwrap(), "b0: Start\n    End -> b1\nb1: LoopBegin(b0, b1)\n    LoopEnd -> b1\n");
}

#[test]
fn the_likelier_side_comes_first_and_a_rare_one_last() {
    let layout = |probability| {
        let mut world = GraphWorld::default();
        let mut runner = Runner::new(suites::all(), &mut world);
        world.build(Rc::new(BareRuntime), |b| {
            let x = b.add_parameter(Stamp::I32);
            let is_small = less(b, x, 5);
            b.if_then(is_small, Probability::new(probability), |b| keep(b, x));
            b.append(Return { value: None });
        });
        runner.run(&mut world, &mut ()).unwrap();
        world.world_mut().resource::<Schedule>().layout.iter().map(|block| block.0).collect::<Vec<_>>()
    };
    assert_eq!([layout(0.8), layout(0.2), layout(0.001)], [[0, 1, 2, 3], [0, 2, 1, 3], [0, 2, 3, 1]]);
}
