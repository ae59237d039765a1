//! Agents, debuggers, profilers and benchmark harnesses.

use crate::compiled_code::final_graphs;
use crate::harness::{JDK, Program, Run, in_project, is_soak, run, sargasso, stock_java};
use crate::installs::{Installs, QUIET};
use std::fs;
use std::process::Command;

/// Lets a debugger attach, though none does.
pub const DEBUGGER: &str = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0";
pub const POSITIONS: &[&str] = &["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"];

/// Runs the program whose classes are redefined so many times by another thread, and then by its own.
fn redefine(flags: &[&str], times: [u32; 2]) -> (Run, Installs) {
    let folder = tempfile::tempdir().unwrap();
    let [manifest, jar] = ["manifest", "agent.jar"].map(|name| folder.path().join(name));
    fs::write(&manifest, "Premain-Class: Redefining\nCan-Retransform-Classes: true\n").unwrap();
    run(Command::new(JDK.tool("jar")).arg("cfm").args([&jar, &manifest])).success();
    let own = [
        &format!("-javaagent:{}", jar.display()),
        "-Xbatch",
        QUIET,
        "-XX:CompileCommand=exclude,Redefining.main",
        "-XX:CompileCommand=dontinline,*.apart",
        "-XX:CompileCommand=dontinline,*.redefineIf",
    ];
    let [by_other, by_itself] = times.map(|count| count.to_string());
    let (run, installs) = Program::named("Redefining").run_logged(&[&own, flags].concat(), &[&by_other, &by_itself]);
    (run.expect(&format!("{} versions, 0 wrong\n", times[0] + times[1])), installs)
}

#[test]
fn a_redefinition_invalidates_compiled_and_inlined_methods_once() {
    let (run, installs) = redefine(&["-Dsargasso.TraceInlining=true", "-Dsargasso.MethodFilter=checkAround"], [0, 4]);
    let counts = installs.counts();
    assert_eq!([counts["Redefining.checkAround"], counts["Redefining$Subject.apart"]], [4, 4], "{counts:?}");
    for method in ["Subject.statically", "Subject.virtually", "Defaults.byDefault"] {
        assert!(run.errors.contains(&format!("{method}: inlined")), "{run}");
    }
}

#[test]
fn classes_are_redefined_while_their_callers_are_being_compiled() {
    let (_, installs) = redefine(&["-XX:CompileThresholdScaling=0.01"], [if is_soak() { 3000 } else { 200 }, 1]);
    installs.assert_compiled(&["Redefining.checkAround"]);
}

#[test]
fn a_debugger_stops_in_inlined_code_and_reads_and_writes_the_locals_of_compiled_frames() {
    let sources = ["Debugger", "Debuggee"].map(|name| in_project(&format!("cli/tests/java/{name}.java")));
    let (program, installs, launcher) =
        (Program::compiled_with(&["-g"], &sources, "Debugger"), Installs::new(), sargasso());
    let debuggee = [
        launcher.get_program().to_str().unwrap(),
        "java",
        &installs.flag(),
        "-Xbatch",
        "-Dsargasso.Statistics=true",
        "-Dsargasso.TraceInlining=true",
        QUIET,
    ];
    let apart = ["apart", "outer", "inlining", "tell"].map(|it| format!("-XX:CompileCommand=dontinline,Debuggee.{it}"));
    let debuggee = [&debuggee[..], &apart.each_ref().map(String::as_str)].concat();
    let variables = launcher.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let run = program.run_with(stock_java().envs(variables), &[], &debuggee).expect(
        "warmed:38\n\
         tell:41 isWarm=true\n\
         warmUp:51 calls=200000 text=\"before the loop\" wide=-200000 i=200000\n\
         apart:15\n\
         inner:22 seed=33 scale=0.5 wide=141733920768 point=[33, 34] spent=99 real=49.5\n\
         outer:35 seed=10 unread=\"unread\" sum=33 last=33.0 added=1\n\
         outer gives 1084\n\
         leaf:7 value=21 doubled=42\n\
         inlining:11 seed=20\n\
         inlining gives 44\n",
    );
    installs.assert_compiled(&["Debuggee.outer", "Debuggee.inlining", "Debuggee.warmUp"]);
    assert!(["inner", "leaf"].iter().all(|it| run.errors.contains(&format!("Debuggee.{it}: inlined"))), "{run}");
}

#[test]
fn the_flight_recorder_finds_the_inlined_method_that_takes_the_time() {
    Program::named("Sampled")
        .run_compiling(&["Sampled.loop"], POSITIONS, &[])
        .expect("leaf:13 Inlined, middle:17 Inlined, loop:21 JIT compiled\n");
}

#[test]
fn what_is_given_to_a_blackhole_is_computed_and_allocated_without_a_call() {
    let observe = |command| {
        let flags = ["-Xbatch", "-XX:-UseCompactObjectHeaders", QUIET, "-XX:CompileCommand=exclude,*.main", command];
        let (run, dumps) = Program::named("Blackholes").dump("compute,allocate", &flags, &[]);
        let graphs = ["compute", "allocate"].map(|method| final_graphs(&dumps, &format!("Blackholes.{method}"))[0]);
        let counts = ["Mul(", "Sqrt", "Blackhole(", "Invoke("].map(|kind| graphs.concat().matches(kind).count());
        (run.success().out, counts)
    };
    assert_eq!(observe("-XX:CompileCommand=blackhole,Blackholes.consume"), ("24\n".to_owned(), [1, 1, 3, 0]));
    assert_eq!(observe("-XX:CompileCommand=inline,Blackholes.consume"), ("0\n".to_owned(), [0; 4]));
}
