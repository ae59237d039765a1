//! What the installed code is like, and what becomes of it.

use crate::harness::{INTERNALS, Program};
use crate::tools::DEBUGGER;

const ALONE: [&str; 4] = ["-Xbatch", INTERNALS, "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Gallery::*"];

fn gallery() -> Program {
    Program::at("snapshots/java/Gallery")
}

/// The graphs of a method as it goes to the back end, one for each compilation.
pub fn final_graphs<'a>(dumps: &'a str, method: &str) -> Vec<&'a str> {
    let graphs = dumps.split("== ").filter_map(|dump| dump.strip_prefix(&format!("{method} after low ==\n")));
    graphs.map(|graph| graph.split("\n\n").next().unwrap()).collect()
}

#[test]
fn the_gallery_gives_the_interpreters_results_with_and_without_inlining() {
    let program = gallery();
    let expected = program.interpreted(&[INTERNALS]);
    assert!(program.run(&ALONE, &[]).expect(&expected).count("installed") >= 30);
    program.run(&["-Xbatch", INTERNALS], &[]).expect(&expected);
}

#[test]
fn lowering_leaves_addresses_and_only_the_checks_that_are_needed() {
    let (_, dumps) = gallery().dump("copyField,copyElement,isSole,isShape", &ALONE, &[]);
    let counts = |method: &str, kinds: [&str; 3]| {
        kinds.map(|kind| final_graphs(&dumps, &format!("Gallery.{method}"))[0].matches(kind).count())
    };
    // The null check is the first access's fault.
    assert_eq!(counts("copyField", ["Read(", "Write(", "Guard("]), [1, 1, 0], "{dumps}");
    assert_eq!(counts("copyElement", ["Read(", "Write(", "Guard("]), [2, 1, 2], "{dumps}");
    assert_eq!(counts("isSole", ["Read(", "Equals(", "StubCall("]), [1, 1, 0], "{dumps}");
    assert_eq!(counts("isShape", ["operation: Count", "StubCall(", "TypeTest("]), [1, 1, 0], "{dumps}");
}

#[test]
fn a_failed_speculation_is_not_repeated() {
    let (_, dumps) = gallery().dump("rareBranch", &ALONE, &[]);
    let shapes: Vec<_> = final_graphs(&dumps, "Gallery.rareBranch")
        .iter()
        .map(|graph| (graph.contains("Guard("), graph.contains("If(")))
        .collect();
    assert_eq!(shapes, [(true, false), (false, true)], "{dumps}");
}

#[test]
fn loading_a_second_implementor_invalidates_the_code() {
    let flags = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Hierarchy::*"];
    let (run, dumps) = Program::named("Hierarchy").dump("weigh", &flags, &[]);
    run.expect("60000 30030000\n");
    let is_constant: Vec<_> = final_graphs(&dumps, "Hierarchy.weigh")
        .iter()
        .map(|graph| !graph.contains("If(") && graph.contains("Return(2)"))
        .collect();
    assert_eq!((is_constant.first(), is_constant.last()), (Some(&true), Some(&false)), "{dumps}");
}

#[test]
fn classes_unload_while_their_methods_are_being_compiled() {
    let run = Program::named("Unloading")
        .run(&["-XX:CompileThresholdScaling=0.01", "-Xmx64m"], &[])
        .expect("all results right, classes unloaded\n");
    assert!(run.count("installed") > 100, "{run}");
}

#[test]
fn a_loop_with_values_on_the_stack_is_not_entered_but_its_method_is_compiled() {
    let run = Program::named("StackAtLoop").run(&["-Xbatch"], &[]).success();
    assert_eq!((&*run.out, run.count("refused")), ("1000007 200000\n", 1), "{run}");
    assert!(
        run.errors.contains("1 x the stack is not empty at the entry of the running loop (StackAtLoop$Made.count)"),
        "{run}"
    );
}

#[test]
fn a_parked_virtual_thread_does_not_return_into_invalidated_code() {
    Program::named("FrozenFrame").run(&["-Xbatch"], &[]).expect("2\n");
}

#[test]
fn legacy_locking_releases_a_monitor_that_was_entered_twice() {
    Program::named("LegacyRecursion").run(&["-Xbatch", "-XX:LockingMode=1"], &[]).expect("false\n");
}

#[test]
fn a_raw_read_of_a_truncated_file_throws() {
    Program::named("Truncated").run(&["-Xbatch", INTERNALS], &[]).expect("InternalError\n");
}

#[test]
fn a_loop_in_a_handler_that_only_the_interpreter_reaches_keeps_its_lock() {
    let program = Program::named("LockInHandler");
    program.run(&["-Xbatch"], &[]).expect(&program.interpreted(&[]));
}

#[test]
fn a_loop_that_begins_by_throwing_can_be_invalidated_at_its_poll() {
    Program::named("ThrowingLoop").run(&["-Xbatch"], &[]).expect("goes on with 2\n");
}

#[test]
fn states_keep_the_arguments_for_a_debugger() {
    let keeps_arguments = |flags: &[&str]| {
        let (_, dumps) = gallery().dump("staticCall", &[&ALONE, flags].concat(), &[]);
        final_graphs(&dumps, "Gallery.staticCall")[0].contains("FrameState(_, v2")
    };
    assert_eq!([keeps_arguments(&[]), keeps_arguments(&[DEBUGGER])], [false, true]);
}

#[test]
fn a_counted_loop_that_runs_long_reaches_a_safepoint() {
    Program::named("LongLoops").run(&["-Xbatch"], &[]).expect("collected\n");
}

#[test]
fn a_static_field_is_not_read_before_its_class_is_known_to_be_initialized() {
    let only = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,*Work::run"];
    Program::named("InitializingLoop").run(&only, &[]).expect("42 42\n");
}

#[test]
fn a_final_field_that_an_old_class_rewrites_is_no_constant() {
    let only = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Old::*"];
    Program::named("RewrittenFinal").run(&only, &[]).expect("2\n");
}

#[test]
fn raw_accesses_keep_a_referent_alive_and_heed_agents() {
    let flags = ["-Xbatch", INTERNALS, "-XX:+UseG1GC", "-Xmx1g"];
    let (run, dumps) = Program::named("RawAccess").dump("RawAccess.*", &flags, &[]);
    run.expect("20000\n");
    let has = |method: &str, kind| final_graphs(&dumps, &format!("RawAccess.{method}"))[0].contains(kind);
    assert_eq!(
        [has("inObject", "StubCall("), has("inArray", "StubCall("), has("allocate", "Guard(")],
        [true, false, true]
    );
}
