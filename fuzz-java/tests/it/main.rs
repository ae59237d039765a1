//! The fuzzer makes valid programs and notices what goes wrong. A script stands in for Sargasso.

use sargasso_fuzz_java::{Failure, Fuzzer, MAIN_CLASS, Program, Symptom};
use sargasso_jdk::Jdk;
use std::process::Command;
use tempfile::TempDir;

const GOOD_STATISTICS: &str = r"printf 'installed: 9\nrefused: 0\n' >&2";

fn fuzzer() -> (Fuzzer, TempDir) {
    let (jdk, folder) = (Jdk::find().unwrap_or_else(|error| panic!("{error}")), TempDir::new().unwrap());
    (Fuzzer { jdk, folder: folder.path().into(), stress: true }, folder)
}

/// Checks a seed with a shell script for a compiler, and gives the failure with the source that was kept.
fn check(seed: u64, script: &str) -> Option<(Failure, String)> {
    let (fuzzer, _folder) = fuzzer();
    let stand_in = || {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]);
        shell
    };
    let failure = fuzzer.check(seed, stand_in).unwrap()?;
    let source = std::fs::read_to_string(failure.folder.join(format!("{MAIN_CLASS}.java"))).unwrap();
    Some((failure, source))
}

#[test]
fn a_seed_fixes_its_program() {
    for seed in 0..20 {
        assert_eq!(Program::generate(seed).source(), Program::generate(seed).source());
    }
    let without_heading = |seed| Program::generate(seed).source().split_once('\n').unwrap().1.to_owned();
    assert_ne!(without_heading(0), without_heading(1));
}

#[test]
fn a_test_prints_the_same_line_alone_as_among_the_others() {
    let ((fuzzer, folder), program) = (fuzzer(), Program::generate(0));
    let all = fuzzer.interpret(&program, folder.path()).unwrap();
    let names: Vec<_> = all.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(names, program.test_names());
    let some = fuzzer.interpret(&program.only(&names[20..25]), folder.path()).unwrap();
    assert_eq!(some.lines().collect::<Vec<_>>(), all.lines().collect::<Vec<_>>()[20..25]);
}

#[test]
fn the_right_output_passes() {
    assert!(check(1, &format!("cat expected.out; {GOOD_STATISTICS}")).is_none());
}

#[test]
fn a_wrong_line_is_reduced_to_its_test() {
    let (failure, source) = check(2, &format!("sed 's/^Test7 /&0/' expected.out; {GOOD_STATISTICS}")).unwrap();
    assert_eq!((failure.symptom, failure.test.as_deref()), (Symptom::WrongOutput, Some("Test7")));
    assert_eq!(source, Program::generate(2).only(&["Test7"]).source());
    assert!(failure.to_string().starts_with("seed 2: wrong output in Test7.test\ncd "), "{failure}");
}

#[test]
fn a_crash_is_blamed_on_the_test_that_was_running() {
    let (failure, _) = check(3, "sed '/^Test4 /,$d' expected.out; exit 134").unwrap();
    assert_eq!((failure.symptom, failure.test.as_deref()), (Symptom::Crash, Some("Test4")));
}

#[test]
fn a_refusal_is_found_by_halving() {
    let script = r"cat expected.out; printf 'installed: 9\nrefused: %s\n' $(grep -c '^Test1 ' expected.out) >&2";
    let (failure, _) = check(4, script).unwrap();
    assert_eq!((failure.symptom, failure.test.as_deref()), (Symptom::Refusal, Some("Test1")));
}
