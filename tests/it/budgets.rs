//! Limits on a compilation, and compiling in economy.

use crate::support::Notes;
use sargasso::{Budget, CompileError, Error, Function, Jit, Options, OverBudget};
use std::time::Duration;

type Unary = Function<fn(i64) -> i64>;

/// Multiplies its argument by itself plus one, so many times.
fn chain(jit: &Jit, length: usize) -> Result<Unary, Error> {
    jit.compile("chain", |b| b.ret((0..length).fold(b.parameter(0), |x, _| b.mul(x, b.add(x, 1)))))
}

#[test]
fn passing_a_budget_is_an_error_that_leaves_the_jit_usable() {
    let cases = [
        (Budget { nodes: 500, ..Budget::default() }, OverBudget::Nodes(500)),
        (Budget { memory: 50_000, ..Budget::default() }, OverBudget::Memory(50_000)),
        (Budget { time: Duration::ZERO, ..Budget::default() }, OverBudget::Time(Duration::ZERO)),
    ];
    for (budget, expected) in cases {
        let jit = Jit::with_options(Options::default().budget(budget)).unwrap();
        let Err(Error::Compile { error, .. }) = chain(&jit, 10_000) else { panic!("{expected} was not noticed") };
        assert_eq!(*error, CompileError::OverBudget(expected));
        if budget.time > Duration::ZERO {
            assert_eq!(unsafe { chain(&jit, 2).unwrap().call(2) }.unwrap(), 42);
        }
    }
}

#[test]
fn a_function_that_a_builder_compiles_meanwhile_has_its_own_budget() {
    let (strict, free) = (Options::default().budget(Budget { nodes: 500, ..Budget::default() }), Jit::new().unwrap());
    let outer = Jit::with_options(strict).unwrap().compile::<fn(i64) -> i64>("outer", |b| {
        assert!(chain(&free, 1000).is_ok());
        b.ret((0..1000).fold(b.parameter(0), |x, _| b.mul(x, x)));
    });
    assert!(outer.err().unwrap().to_string().contains("more than its budget of 500 nodes"));
}

#[test]
fn economy_runs_fewer_phases_for_the_same_result() {
    let phases = Notes::new();
    let seen = phases.writer();
    let jit =
        Jit::with_options(Options::default().economy().on_phase(move |_, phase, _| seen(phase.to_owned()))).unwrap();
    assert_eq!(unsafe { chain(&jit, 2).unwrap().call(2) }.unwrap(), 42);
    let phases = phases.take();
    assert_eq!(["order-blocks", "analyze-escapes"].map(|name| phases.iter().any(|phase| phase == name)), [true, false]);
}
