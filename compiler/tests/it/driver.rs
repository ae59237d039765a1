//! What the driver promises: the same code for the same graph, and a failure that costs one compilation.

use crate::harness::{Harness, checkpoint, raw};
use crate::managed::Managed;
use crate::program::generate;
use crate::random::compile;
use sargasso_backend::CFunction;
use sargasso_backend::Code;
use sargasso_compiler::{CompileError, Compiler, Observer, Timings};
use sargasso_ir::nodes::*;
use sargasso_ir::{Bailout, Builder, Graph, InferStamp, Node, NodeId, Stamp};
use sargasso_phases::{Phase, PhaseError, suites};
use std::time::Duration;

fn compile_program(harness: &mut Harness, seed: u64) -> Code {
    let program = generate(seed, false, false);
    compile(harness, &mut CFunction, &program).expect("the program compiles")
}

fn assert_as_good_as_new(harness: &mut Harness) {
    assert_eq!(compile_program(harness, 1).bytes, compile_program(&mut Harness::default(), 1).bytes);
}

/// The error of a function that `body` builds, which must leave the compiler unharmed.
fn failure(harness: &mut Harness, body: impl FnOnce(&mut Builder<'_, '_>) -> NodeId) -> CompileError {
    assert_as_good_as_new(harness);
    let error = harness.try_compile(&mut CFunction, body).expect_err("the function does not compile");
    assert_as_good_as_new(harness);
    error
}

fn bailout(reason: &'static str) -> CompileError {
    Bailout::new(reason).into()
}

#[test]
fn a_reused_compiler_gives_the_same_code_as_a_fresh_one() {
    let mut reused = Harness::default();
    for seed in 0..60 {
        let program = generate(seed, true, false);
        let [first, second] = [&mut reused, &mut Harness::default()]
            .map(|harness| compile(harness, &mut Managed::default(), &program).expect("the program compiles"));
        assert!(format!("{first:?}") == format!("{second:?}"), "seed {seed}");
    }
}

#[test]
fn a_panic_in_a_front_end_costs_one_compilation() {
    let error = failure(&mut Harness::default(), |b| {
        let x = b.add_parameter(Stamp::I32);
        panic!("no code for parameter {}", b.node::<Parameter>(x).index)
    });
    assert_eq!(error, CompileError::Panicked("no code for parameter 0".into()));
}

#[test]
fn a_panic_without_a_message_is_reported_too() {
    let error = failure(&mut Harness::default(), |_| std::panic::panic_any(7));
    assert_eq!(error, CompileError::Panicked("no message".into()));
}

/// A kind that only these tests know.
#[derive(Node, Clone, Copy)]
#[node(stamp)]
struct Mystery {
    #[input(int)]
    value: NodeId,
    result: Stamp,
}

impl InferStamp for Mystery {
    fn stamp(&self, _: &Graph<'_>) -> Stamp {
        self.result
    }
}

fn mystery(b: &mut Builder<'_, '_>, result: Stamp) -> NodeId {
    let value = b.add_parameter(Stamp::I32);
    b.add(Mystery { value, result })
}

/// The error of a compiler with a phase that does this to a [`Mystery`].
fn failure_in_phase(action: fn(&mut Graph<'_>, NodeId)) -> CompileError {
    let phase = move |mut g: Graph| {
        let found = g.nodes().find(|&id| g.is::<Mystery>(id));
        found.into_iter().for_each(|id| action(&mut g, id));
    };
    let compiler = Compiler::new(move || {
        let mut suite = suites::all();
        suite.insert_before("lower-guards", Phase::required("meddle", phase)).expect("there is such a phase");
        suite
    });
    failure(&mut Harness { compiler, ..Harness::default() }, |b| mystery(b, Stamp::I32))
}

#[test]
fn a_panic_in_a_phase_costs_one_compilation() {
    assert_eq!(failure_in_phase(|_, _| panic!("a mystery")), CompileError::Panicked("a mystery".into()));
}

#[test]
fn a_phase_can_give_up() {
    assert_eq!(failure_in_phase(|g, _| g.fail(Bailout::new("a mystery"))), bailout("a mystery"));
}

#[test]
fn a_phase_that_breaks_the_graph_is_named() {
    let error = failure_in_phase(|g, id| g.set_input(id, 0, NodeId::NONE));
    assert!(matches!(error, CompileError::Broken(PhaseError::Broken { phase: "meddle", .. })), "{error}");
}

#[test]
fn a_front_end_can_give_up_half_way() {
    let mut harness = Harness::default();
    let outcome = harness.observe(&mut CFunction, &mut (), |b| {
        let pointer = b.add_parameter(Stamp::I64);
        b.read(Address::at(pointer, 0), raw(MemoryType::I32));
        Err(Bailout::new("enough"))
    });
    assert_eq!(outcome.err(), Some(bailout("enough")));
    assert_as_good_as_new(&mut harness);
}

#[test]
fn a_kind_that_the_target_does_not_know_is_an_error() {
    let (harness, expected) =
        (&mut Harness::default(), bailout("x86-64 has no instruction for a Mystery, and it was not lowered"));
    assert_eq!(failure(harness, |b| mystery(b, Stamp::I32)), expected);
    let as_a_condition = |b: &mut Builder<'_, '_>| {
        let condition = mystery(b, Stamp::Condition);
        b.as_boolean(condition)
    };
    assert_eq!(failure(harness, as_a_condition), expected);
}

#[test]
fn what_the_processor_lacks_is_an_error() {
    let error = failure(&mut Harness::default(), |b| {
        let [x, y, z] = [Stamp::F64; 3].map(|stamp| b.add_parameter(stamp));
        b.add(FusedMultiplyAdd { x, y, z })
    });
    assert_eq!(error, bailout("the processor has no fused multiply-add"));
}

#[test]
fn what_the_host_lacks_is_an_error() {
    let harness = &mut Harness::default();
    assert_eq!(failure(harness, |b| b.add(ThreadPointer)), bailout("the target cannot make a ThreadPointer"));
    let with_a_guard = |b: &mut Builder<'_, '_>| {
        let x = b.add_parameter(Stamp::I32);
        checkpoint(b, &[x]);
        let condition = b.equals_constant(x, 1);
        b.guard(condition, Trap::new(Reason::Constraint));
        x
    };
    assert_eq!(failure(harness, with_a_guard), bailout("the host has no deoptimization"));
}

#[test]
fn an_observer_hears_of_each_step_in_order() {
    struct Steps(Timings);
    impl Observer for Steps {
        fn timed(&mut self, step: &'static str, time: Duration) {
            self.0.add(step, time);
        }
    }
    let mut steps = Steps(Timings::default());
    let outcome = Harness::default().observe(&mut CFunction, &mut steps, |b| {
        b.append(Return { value: None });
        Ok(())
    });
    let names = Vec::from_iter(steps.0.steps().map(|(name, _)| name));
    assert!(outcome.is_ok() && names.starts_with(&["parse", "canonicalize"]), "{names:?}");
    assert!(names.ends_with(&["select", "allocate", "check-allocation", "emit"]), "{names:?}");
}

#[test]
fn timings_sum_each_step() {
    let mut timings = Timings::default();
    [("b", 1), ("a", 2), ("b", 4)].into_iter().for_each(|(step, time)| timings.add(step, Duration::from_secs(time)));
    assert_eq!(Vec::from_iter(timings.steps()), [("b", Duration::from_secs(5)), ("a", Duration::from_secs(2))]);
    assert_eq!(timings.total(), Duration::from_secs(7));
}
