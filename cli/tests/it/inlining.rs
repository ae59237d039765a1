//! What is inlined, what the VM's flags say of that, and the trace of it.

use crate::harness::{Program, Run, in_project, stock_java};

const TRACE: [&str; 3] = ["-Xbatch", "-XX:CompileCommand=quiet", "-Dsargasso.TraceInlining=true"];

/// The trace's line for the call of `twice` in `mix`.
fn decision(flags: &[&str]) -> String {
    let run = Program::named("Hot").run(&[&TRACE, flags, &["-Dsargasso.MethodFilter=Hot.mix"]].concat(), &[]);
    let run = run.expect("-653255616\n");
    let line = run.errors.lines().find_map(|line| line.strip_prefix("  @5 Hot.twice: "));
    line.unwrap_or_else(|| panic!("{run}")).to_owned()
}

#[test]
fn the_trace_gives_each_policys_reason() {
    assert_eq!(decision(&[]), "inlined (trivial)");
    assert_eq!(decision(&["-Dsargasso.InliningPolicy=greedy"]), "inlined (small for its frequency)");
    assert_eq!(decision(&["-Dsargasso.InliningPolicy=everything"]), "inlined (everything is)");
    assert_eq!(decision(&["-Dsargasso.InliningPolicy=intrinsics"]), "called (only intrinsics are inlined)");
}

#[test]
fn the_vms_flags_are_obeyed() {
    assert!(decision(&["-XX:-Inline"]).starts_with("called"));
    assert!(decision(&["-XX:CompileCommand=dontinline,Hot::twice"]).starts_with("called"));
    assert_eq!(decision(&["-XX:CompileCommand=inline,Hot::twice"]), "inlined (asked for)");
}

#[test]
fn the_jdks_annotations_are_obeyed() {
    let program = Program::named("Annotated");
    let decisions = |flag: &str| {
        let run = program.run(&[&TRACE[..], &["-Dsargasso.MethodFilter=Annotated.both", flag]].concat(), &[]);
        let errors = run.expect(&program.interpreted(&[])).errors;
        ["rare", "tiny"].map(|method| errors.contains(&format!("Annotated.{method}: inlined")))
    };
    assert_eq!(decisions("-Xshare:auto"), [false, true]);
    assert_eq!(decisions(&format!("-Xbootclasspath/a:{}", program.classes.display())), [true, false]);
}

/// Runs one method of `Adapters`, and gives its last graph before lowering.
fn optimized(method: &str) -> (String, Run) {
    let (program, alone) = (Program::named("Adapters"), format!("-XX:CompileCommand=dontinline,Adapters::{method}"));
    let expected = program.run_with(&mut stock_java(), &[], &[method]).success().out;
    let (run, dumps) = program.dump(&format!("Adapters.{method}"), &[&TRACE[..], &[&alone]].concat(), &[method]);
    let graph = dumps.rsplit_once(&format!("== Adapters.{method} after high =="));
    (graph.unwrap_or_else(|| panic!("{run}")).1.split("\n\n").next().unwrap().to_owned(), run.expect(&expected))
}

#[test]
fn lambdas_and_handles_leave_no_call_and_no_object() {
    for method in ["lambda", "methodHandle", "varHandle"] {
        let (graph, _) = optimized(method);
        assert!(graph.contains("Return(") && !graph.contains(" Invoke(") && !graph.contains("= New"), "{graph}");
    }
}

#[test]
fn streams_concatenation_and_string_switches_are_inlined_down_to_their_work() {
    let cases = [
        ("stream", "Adapters.lambda$stream$0: inlined"),
        ("concatenation", "StringConcatHelper.prepend: inlined"),
        ("stringSwitch", "java.lang.String.equals: inlined"),
    ];
    for (method, decision) in cases {
        let (_, run) = optimized(method);
        let trace = Vec::from_iter(run.errors.lines().filter(|line| line.trim_start().starts_with('@'))).join("\n");
        assert!(trace.contains(decision), "{trace}");
    }
}

#[test]
fn a_handle_is_not_inlined_into_a_call_with_another_signature() {
    let patch = |folder: &std::path::Path| format!("--patch-module=java.base={}", folder.display());
    let folder = in_project("cli/tests/java/java.base");
    let sources = [folder.join("MismatchedHandle.java")];
    let program = Program::compiled_with(&[&patch(&folder)], &sources, "java.lang.invoke.MismatchedHandle");
    program.run(&["-Xbatch", &patch(&program.classes)], &[]).expect("90000\n");
}
