//! Calls that vanish, and the frames that they leave to a deoptimization.

use crate::support::{Notes, in_each_tier};
use sargasso::ir::Graph;
use sargasso::phases::inlining::{Decision, Everything, Greedy, IntrinsicsOnly, Policy, Site};
use sargasso::*;

/// Notes the inlining tree of each function that is compiled.
fn tracing(options: Options, trees: &Notes<String>) -> Jit {
    let note = trees.writer();
    let watch = move |_: &str, phase: &str, g: &Graph| {
        if phase == "schedule" {
            note(phases::inlining::tree(g));
        }
    };
    Jit::with_options(options.on_phase(watch).verify(true)).unwrap()
}

/// What is decided of the calls in `sum_of_squares`, whose result is checked.
fn decisions(options: Options, mark: fn(&FunctionBuilder)) -> Vec<String> {
    let trees = Notes::new();
    let jit = tracing(options, &trees);
    let square = jit.compile::<fn(i64) -> i64>("square", |b| {
        mark(b);
        b.ret(b.mul(b.parameter(0), b.parameter(0)));
    });
    let sum = jit.compile::<fn(i64, i64) -> i64>("sum_of_squares", |b| {
        let [x, y] = b.parameters().map(|value| b.call(square.as_ref().unwrap(), [value]));
        b.ret(b.add(x, y));
    });
    assert_eq!(unsafe { sum.unwrap().call(3, 4) }.unwrap(), 25);
    trees.take()[1].lines().map(|line| line.split_once(": ").unwrap().1.to_owned()).collect()
}

#[test]
fn only_a_function_that_allows_it_is_inlined() {
    assert_eq!(decisions(Options::default(), |b| b.allow_inlining()), ["inlined (trivial)"; 2]);
    assert_eq!(decisions(Options::default(), |b| b.inline_always()), ["inlined (asked for)"; 2]);
    assert!(decisions(Options::default(), |_| {}).is_empty());
}

#[test]
fn each_policy_gives_its_reason() {
    struct FirstOnly;
    impl Policy for FirstOnly {
        fn decide(&self, g: &Graph<'_>, _: &Site<'_>) -> Decision {
            if g.scopes().len() > 1 { Decision::decline("one is enough") } else { Decision::inline("the first") }
        }
    }
    fn of(policy: impl Policy + Send + Sync + 'static) -> Vec<String> {
        let mut decisions = decisions(Options::default().inlining_policy(policy), |b| b.allow_inlining());
        decisions.sort();
        decisions
    }
    assert_eq!(of(FirstOnly), ["called (one is enough)", "inlined (the first)"]);
    assert_eq!(of(Greedy), ["inlined (small for its frequency)"; 2]);
    assert_eq!(of(Everything), ["inlined (everything is)"; 2]);
    assert_eq!(of(IntrinsicsOnly), ["called (only intrinsics are inlined)"; 2]);
}

#[test]
fn mutual_recursion_is_inlined_to_a_limit() {
    let trees = Notes::new();
    let jit = tracing(Options::default().inlining_policy(Everything), &trees);
    let [even, odd] = ["even", "odd"].map(|name| jit.declare::<fn(i64) -> i64>(name));
    let step = |b: &FunctionBuilder, at_zero: i64, other: &Function<fn(i64) -> i64>| {
        b.allow_inlining();
        b.if_then(b.eq(b.parameter(0), 0), || b.ret(at_zero));
        b.ret(b.call(other, [b.sub(b.parameter(0), 1)]));
    };
    even.define(|b| step(b, 1, &odd)).unwrap();
    odd.define(|b| step(b, 0, &even)).unwrap();
    let entry = jit.compile::<fn(i64) -> i64>("entry", |b| b.ret(b.call(&even, b.parameters::<1>()))).unwrap();
    assert_eq!([0, 1, 10, 77].map(|n| unsafe { entry.call(n) }.unwrap()), [1, 0, 1, 0]);
    let tree = trees.take().remove(2);
    assert!(tree.matches("inlined").count() == 4 && tree.ends_with("even: called (recursive)\n"), "{tree}");
}

#[test]
fn an_overflow_in_a_function_two_calls_deep_gives_every_frame() {
    let (trees, deoptimizations) = (Notes::new(), Notes::new());
    let note = deoptimizations.writer();
    let options = Options::default().on_deoptimize(move |_, deoptimization| {
        note(deoptimization.frames);
        Ok(Some(Scalar::I64(-1)))
    });
    let jit = tracing(options, &trees);
    let inner = jit.compile::<fn(i64) -> i64>("inner", |b| {
        b.allow_inlining();
        b.checkpoint(3, 30, b.parameters::<1>());
        b.ret(b.checked_mul(b.parameter(0), b.parameter(0), None));
    });
    let caller_of = |callee: Function<fn(i64) -> i64>, number: u32| {
        let caller = jit.compile::<fn(i64) -> i64>("caller", |b| {
            let x = b.parameter(0);
            b.allow_inlining();
            b.ret(b.add(b.call_from((number, 10 * number, (x, None)), &callee, [b.add(x, 1)]), 100));
        });
        caller.unwrap()
    };
    let outer = caller_of(caller_of(inner.unwrap(), 2), 1);
    assert_eq!(trees.take()[2].matches("inlined").count(), 2);
    assert_eq!([3, 1 << 40].map(|x| unsafe { outer.call(x) }.unwrap()), [225, -1]);
    let frames = deoptimizations.take().concat().into_iter().map(|frame| (frame.function, frame.offset, frame.values));
    let value = |added: i64| Some(Scalar::I64((1 << 40) + added));
    let expected = [(3, 30, vec![value(2)]), (2, 20, vec![value(1), None]), (1, 10, vec![value(0), None])];
    assert_eq!(Vec::from_iter(frames), expected);
}

#[test]
fn a_callee_that_deoptimizes_returns_its_handlers_result_to_a_plain_call() {
    let options = || Options::default().on_deoptimize(|_, _| Ok(Some(Scalar::I64(40))));
    in_each_tier(options, |jit| {
        let callee = jit.compile::<fn() -> i64>("callee", |b| {
            b.inline_always();
            b.checkpoint(0, 0, ());
            b.deoptimize(None);
        });
        let caller = jit.compile::<fn() -> i64>("caller", |b| b.ret(b.add(b.call(callee.as_ref().unwrap(), ()), 2)));
        assert_eq!(unsafe { caller.unwrap().call() }.unwrap(), 42);
    });
}

#[test]
fn a_failure_in_an_inlined_callee_runs_the_cleanups_of_both() {
    in_each_tier(Options::default, |jit| {
        let notes = Notes::new();
        let write = notes.writer();
        let note = jit.host::<fn(i32)>("note", move |_: &Caller, number: i32| Ok(_ = [write(number)])).unwrap();
        let parse = jit.host::<fn(i32) -> i32>("parse", |_: &Caller, x: i32| Ok(u8::try_from(x)?.into())).unwrap();
        let callee = jit.compile::<fn(i32) -> i32>("callee", |b| {
            b.inline_always();
            let parsed = || b.ret(b.div(100, b.call(&parse, b.parameters::<1>())));
            b.with_cleanup(parsed, || _ = b.call(&note, [1]));
        });
        let caller = jit.compile::<fn(i32) -> i32>("caller", |b| {
            b.with_cleanup(|| b.ret(b.call(callee.as_ref().unwrap(), b.parameters::<1>())), || _ = b.call(&note, [2]));
        });
        let outcomes = [5, -1, 0].map(|x| (unsafe { caller.as_ref().unwrap().call(x) }.ok(), notes.take()));
        assert_eq!(outcomes, [(Some(20), vec![]), (None, vec![1, 2]), (None, vec![1, 2])]);
    });
}

#[test]
fn a_caller_keeps_its_copy_and_a_new_caller_gets_the_new_body() {
    let jit = Jit::new().unwrap();
    let answer = jit.declare::<fn() -> i32>("answer");
    let callers = [1, 2].map(|value| {
        let body = |b: &FunctionBuilder| {
            b.allow_inlining();
            b.ret(value);
        };
        answer.define(body).unwrap();
        jit.compile::<fn() -> i32>("caller", |b| b.ret(b.call(&answer, ()))).unwrap()
    });
    assert_eq!(callers.map(|caller| unsafe { caller.call() }.unwrap()), [1, 2]);
}
