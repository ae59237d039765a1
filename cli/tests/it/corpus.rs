//! Programs that provoke miscompilation give the interpreter's output, however the VM is set up.

use crate::harness::{JDK, Program, in_project, is_soak, sargasso};
use crate::tools::{DEBUGGER, POSITIONS};
use std::fs;

const COLLECTORS: [&str; 4] = ["-XX:+UseG1GC", "-XX:+UseZGC", "-XX:+UseSerialGC", "-XX:+UseParallelGC"];
const VERIFIED_HEAP: &[&str] =
    &["-Xbatch", "-Xmx32m", "-XX:+UnlockDiagnosticVMOptions", "-XX:+VerifyBeforeGC", "-XX:+VerifyAfterGC"];

/// Flags that change what compiled code must look like.
const LAYOUTS: &[&[&str]] = &[
    &["-Xmx8g"],
    &["-Xmx4g", "-XX:HeapBaseMinAddress=64g"],
    &["-Xmx40g", "-XX:ObjectAlignmentInBytes=16", "-Xshare:off"],
    &["-XX:-UseCompressedOops"],
    &["-XX:+UseCompactObjectHeaders"],
    &[
        "-XX:UseAVX=0",
        "-XX:-UseBMI2Instructions",
        "-XX:-UseCountLeadingZerosInstruction",
        "-XX:-UseCountTrailingZerosInstruction",
    ],
    &["-XX:+PreserveFramePointer", "-XX:-ReduceInitialCardMarks", "-XX:-UseTLAB"],
    &["-XX:+UnlockDiagnosticVMOptions", "-XX:-ImplicitNullChecks", "-XX:-UseSecondarySupersTable", "-XX:LockingMode=1"],
    &["-XX:-TieredCompilation"],
    &["-XX:+EnableJVMCI", "-XX:CICompilerCount=6", "-XX:-UseDynamicNumberOfCompilerThreads"],
    &["-XX:+UseEpsilonGC", "-Xmx3g", "-Xlog:disable"],
];

/// The programs' names, in order.
fn programs() -> Vec<String> {
    let files =
        fs::read_dir(in_project("corpus")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = files.filter_map(|file| Some(file.strip_suffix(".java")?.to_owned())).collect();
    names.sort();
    assert!(names.len() >= 15);
    names
}

fn check(name: &str, flags: &[&str]) {
    // It waits for weak references to be cleared, which this collector never does.
    if name == "GcRoots" && flags.contains(&"-XX:+UseEpsilonGC") {
        return;
    }
    let expected = fs::read_to_string(in_project(&format!("corpus/{name}.expected"))).unwrap();
    let run = Program::at(&format!("corpus/{name}")).run(flags, &[]).expect(&expected);
    assert!(run.count("installed") >= 10, "{run}");
}

/// Runs each program with each of the variants in a soak, and else with one of them in turn.
fn check_all<T>(variants: &[T], flags: impl Fn(&T) -> Vec<&'static str>) {
    for (turn, name) in programs().iter().enumerate() {
        let chosen = variants.iter().enumerate().filter(|(index, _)| is_soak() || *index == turn % variants.len());
        chosen.for_each(|(_, variant)| check(name, &flags(variant)));
    }
}

#[test]
fn with_each_collector() {
    COLLECTORS.iter().for_each(|collector| check_all(&[()], |()| vec!["-Xbatch", collector]));
}

#[test]
fn with_a_small_verified_heap() {
    check_all(&COLLECTORS, |&collector| [VERIFIED_HEAP, &[collector]].concat());
}

#[test]
fn with_everything_compiled_before_it_runs() {
    check_all(&COLLECTORS, |&collector| vec!["-Xcomp", collector]);
}

#[test]
fn with_other_layouts_and_processors() {
    check_all(LAYOUTS, |&layout| [&["-Xbatch"], layout].concat());
}

#[test]
fn while_compiling_in_the_background() {
    check_all(&[()], |()| vec!["-XX:CompileThresholdScaling=0.02"]);
}

#[test]
fn with_locals_for_a_debugger_and_positions_for_a_profiler() {
    check_all(&[()], |()| [&["-Xbatch", DEBUGGER], POSITIONS].concat());
}

#[test]
fn each_compilation_repeats_from_its_recording() {
    check_all(&[()], |()| vec!["-Xbatch", "-Dsargasso.CheckReplay=true"]);
}

#[test]
fn without_each_optional_phase() {
    let names = sargasso::phases::suites::all().optional_names();
    let flags: Vec<&str> = names.iter().map(|name| &*format!("-Dsargasso.DisablePhases={name}").leak()).collect();
    check_all(&flags, |&phase| vec!["-Xbatch", phase]);
}

#[test]
fn under_each_stress() {
    let stresses =
        ["guards", "registers", "inlining", "phases"].map(|name| &*format!("-Dsargasso.Stress={name}").leak());
    check_all(&stresses, |&stress| vec!["-Xbatch", stress]);
}

#[test]
fn under_all_stresses_at_once() {
    check_all(&[()], |()| vec!["-Xbatch", "-Dsargasso.Stress=all", "-Dsargasso.StressSeed=1"]);
}

#[test]
fn random_programs_give_the_interpreters_output() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("random");
    let fuzzer = sargasso_fuzz_java::Fuzzer { jdk: JDK.clone(), folder, stress: true };
    for seed in 0..if is_soak() { 200 } else { 4 } {
        if let Some(failure) = fuzzer.check(seed, sargasso).unwrap() {
            panic!("{failure}");
        }
    }
}
