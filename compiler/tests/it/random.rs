//! Random programs do what their evaluation does. With `SARGASSO_SOAK` set, there are a hundred times as many.

use crate::harness::{Harness, Verifying, disassemble, feature_sets};
use crate::managed::Managed;
use crate::program::{Program, check, generate, random_value};
use fastrand::Rng;
use iced_x86::CpuidFeature;
use sargasso_backend::{CFunction, Host};
use sargasso_backend::{Code, RegisterSet};
use sargasso_backend_x64::registers::*;
use sargasso_backend_x64::{Features, X64};
use sargasso_compiler::CompileError;
use sargasso_ir::ValueClass;
use std::collections::BTreeSet;

const PROGRAMS: u64 = 250;
const RUNS: usize = 6;

/// The seeds of one test, which no other has.
fn seeds(test: u64) -> std::ops::Range<u64> {
    let count = if std::env::var_os("SARGASSO_SOAK").is_some() { 100 * PROGRAMS } else { PROGRAMS };
    test * 1_000_000..test * 1_000_000 + count
}

pub fn compile(harness: &mut Harness, host: &mut dyn Host<X64>, program: &Program) -> Result<Code, CompileError> {
    harness.observe(host, &mut Verifying, |b| {
        program.build(b);
        Ok(())
    })
}

fn run(program: &Program, code: &Code, seed: u64) -> Result<(), String> {
    let mut rng = Rng::with_seed(seed);
    let classes = &program.variables[..program.parameters];
    let inputs = [(); RUNS].map(|()| classes.iter().map(|&class| random_value(&mut rng, class)).collect());
    check(program, code, inputs, |_, memory| {
        for word in memory.as_chunks_mut().0 {
            let class = [ValueClass::I32, ValueClass::I64, ValueClass::F32, ValueClass::F64][rng.usize(..4)];
            *word = random_value(&mut rng, class).to_le_bytes();
        }
    })
}

fn check_programs(test: u64, host: &mut dyn Host<X64>, is_managed: bool) {
    let mut harness = Harness::default();
    for (seed, features) in seeds(test).flat_map(|seed| feature_sets().map(|features| (seed, features))) {
        harness.features = features;
        let program = generate(seed, is_managed, features.fma);
        let code = compile(&mut harness, host, &program).map_err(|error| error.to_string());
        assert_eq!(code.and_then(|code| run(&program, &code, seed)), Ok(()), "seed {seed} with {features:?}");
    }
}

/// Leaves the registers of arguments and results, and just one that survives a call.
fn with_few_registers() -> Managed {
    let vectors = (8..14).fold(RegisterSet::EMPTY, |all, number| all | xmm(number));
    Managed::reserving(vectors | RegisterSet::of(&[RBX, RBP, R10, R11, R12, R14, R15]))
}

#[test]
fn c_functions() {
    check_programs(0, &mut CFunction, false);
}

#[test]
fn c_functions_with_few_registers() {
    check_programs(1, &mut with_few_registers(), false);
}

#[test]
fn managed_functions() {
    check_programs(2, &mut Managed::default(), true);
}

#[test]
fn managed_functions_with_few_registers() {
    check_programs(3, &mut with_few_registers(), true);
}

/// What some programs' instructions need beyond SSE4.1 and POPCNT.
fn extensions_used(features: Features) -> BTreeSet<CpuidFeature> {
    use CpuidFeature::*;
    let baseline = [INTEL8086, INTEL186, INTEL386, INTEL486, X64, CMOV, MULTIBYTENOP, PAUSE, SSE, SSE2, SSE4_1, POPCNT];
    let mut harness = Harness { features, ..Harness::default() };
    let code = (0..40).map(|seed| compile(&mut harness, &mut CFunction, &generate(seed, false, features.fma)).unwrap());
    let instructions =
        code.flat_map(|code| disassemble(&code)).inspect(|instruction| assert!(!instruction.is_invalid()));
    let needed = instructions.flat_map(|instruction| instruction.cpuid_features().iter().copied());
    needed.filter(|feature| !baseline.contains(feature)).collect()
}

#[test]
fn code_uses_just_the_features_that_it_is_given() {
    use CpuidFeature::*;
    let none = Features::default();
    assert_eq!(extensions_used(none), [].into());
    assert_eq!(extensions_used(Features { avx: true, ..none }), [AVX].into());
    assert_eq!(extensions_used(Features { avx: true, fma: true, ..none }), [AVX, FMA].into());
    assert_eq!(extensions_used(Features { lzcnt: true, ..none }), [LZCNT].into());
    assert_eq!(extensions_used(Features { bmi1: true, ..none }), [BMI1].into());
    assert_eq!(extensions_used(Features { bmi2: true, ..none }), [BMI2].into());
}
