//! Code whose guesses keep failing settles, and fails as the interpreter does.

use crate::harness::{Program, is_soak, stock_java};
use crate::installs::QUIET;
use std::fs;

/// A method that was compiled anew for each failure would be compiled in most phases.
const PHASES: &str = "-Dphases=40";
/// The most is for a method with three instructions that never link, each of which costs two.
const MAX_COMPILATIONS: u32 = 12;
const CASES: &str = "branch arm receiver typeTest cast store nullField nullReceiver division overflow negativeSize \
                     copy handler range rangeInLoop earlyExit wrappingCounter failedInitializer missingClass \
                     runningInitializer";

#[test]
fn methods_whose_behaviour_keeps_flipping_are_compiled_only_a_few_times() {
    let program = Program::named("Flipping");
    fs::remove_file(program.classes.join("Flipping$Missing.class")).unwrap();
    let expected = program.run_with(&mut stock_java(), &[PHASES, "-XX:TieredStopAtLevel=1"], &[]).success().out;
    let settles = |flags: &[&str]| {
        let (run, installs) = program.run_logged(&[&["-Xbatch", PHASES, QUIET], flags].concat(), &[]);
        let (run, counts) = (run.expect(&expected), installs.counts());
        assert!(counts.values().all(|&count| count <= MAX_COMPILATIONS), "{counts:?}\n{run}");
        installs
    };
    let cases: Vec<_> = CASES.split(' ').map(|case| format!("Flipping.{case}")).collect();
    let cases: Vec<_> = cases.iter().map(String::as_str).collect();
    let apart = ["-XX:CompileCommand=exclude,Flipping.run", "-XX:CompileCommand=dontinline,Flipping.*"];
    settles(&apart).assert_compiled(&cases);
    settles(&[]).assert_compiled(&["Flipping.run"]);
    for mode in ["-Xbatch", "-Xcomp"] {
        let flags = [mode, "-XX:-TieredCompilation", "-XX:CompileCommand=compileonly,Flipping*.*"];
        settles(&flags).assert_compiled(&cases);
    }
}

#[test]
fn null_pointers_and_stack_overflows_look_as_in_the_interpreter() {
    let program = Program::named("Failures");
    let expected = program.interpreted(&[]);
    assert_eq!(expected.matches("NullPointerException: Cannot").count(), 10, "{expected}");
    assert!(expected.contains("StackOverflowError in descend, locked false, open 0, bound"), "{expected}");
    let modes = ["-XX:+TieredCompilation", "-XX:-TieredCompilation"];
    for mode in &modes[..if is_soak() { 2 } else { 1 }] {
        let methods = ["Failures.inlining", "Failures.descend", "Failures.bindAndOverflow"];
        program.run_compiling(&methods, &[mode], &[]).expect(&expected);
    }
}
