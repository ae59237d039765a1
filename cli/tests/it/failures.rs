//! Budgets, failures, and repeating a compilation without its JVM.

use crate::harness::{Program, Run, dumps_in, in_project, run, sargasso};
use crate::options::{HOT_OUTPUT, hot};
use std::fs;
use std::path::{Path, PathBuf};

fn replay(file: &Path, options: &[&str]) -> Run {
    run(sargasso().arg("replay").arg(file).args(options))
}

/// Runs the hot program with a folder for what it leaves.
fn leaving(flags: &[&str]) -> (Run, Vec<PathBuf>, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let run = hot(&[&[&*format!("-Dsargasso.DumpPath={}", folder.path().display())], flags].concat());
    (run, dumps_in(folder.path()), folder)
}

fn budgeted(budget: &str) -> (Run, String) {
    let flags = [
        "-Xbatch",
        "-XX:-UseOnStackReplacement",
        "-XX:CompileCommand=quiet",
        "-XX:CompileCommand=compileonly,Growing::*",
        budget,
    ];
    let program = Program::named("Growing");
    let (run, dumps) = program.dump("Growing.whole", &flags, &[]);
    assert_eq!(run.out, program.interpreted(&[]), "{run}");
    (run.success(), dumps)
}

#[test]
fn a_method_over_its_budget_gets_less_inlining_then_economy_and_is_then_refused() {
    let tries = |nodes: u32| {
        let (run, dumps) = budgeted(&format!("-Dsargasso.MaxCompilationNodes={nodes}"));
        let calls_part =
            dumps.rsplit_once("after low ==").map(|(_, last)| last.contains("function: Growing.part, freq"));
        (dumps.matches("has failed ==").count(), calls_part, run.errors.contains("Growing.whole"))
    };
    assert_eq!(tries(100_000), (0, Some(false), false));
    assert_eq!(tries(250), (1, Some(true), false));
    assert_eq!(tries(10), (3, None, true));
}

#[test]
fn memory_and_time_have_budgets_too() {
    for (budget, reason) in
        [("Memory=1k", "more than its budget of 1024 bytes"), ("Time=0", "longer than its budget of 0ns")]
    {
        let (run, _) = budgeted(&format!("-Dsargasso.MaxCompilation{budget}"));
        assert!(run.count("installed") == 0 && run.count("over budget") > 0 && run.errors.contains(reason), "{run}");
    }
}

#[test]
fn economy_runs_few_phases_and_inlines_small_methods() {
    let run = hot(&["-Djdk.graal.CompilerConfiguration=economy", "-Dgraal.ShowConfiguration=info"]).expect(HOT_OUTPUT);
    assert!(run.errors.starts_with("Sargasso 0.") && run.errors.contains("(4 inlined)"), "{run}");
    assert!(run.errors.contains("lower-guards") && !run.errors.contains("analyze-escapes"), "{run}");
}

#[test]
fn a_failure_is_silent_and_leaves_nothing_unless_that_is_asked_for() {
    let (run, files, _folder) = leaving(&["-Dsargasso.CrashAt=twice"]);
    assert!(run.errors.starts_with("Sargasso statistics") && files.is_empty(), "{run}");
    let (run, files, _folder) = leaving(&["-Dgraal.CrashAt=twice", "-Dgraal.CompilationFailureAction=Print"]);
    assert!(
        run.errors.starts_with("Sargasso has failed to compile Hot.twice(int): a panic") && files.is_empty(),
        "{run}"
    );
    let (run, files, _folder) = leaving(&["-Dgraal.CrashAt=twice:Bailout", "-Dgraal.CompilationFailureAction=ExitVM"]);
    assert!(run.out == HOT_OUTPUT && run.count("refused") == 1 && files.is_empty(), "{run}");
}

#[test]
fn a_diagnosis_is_one_archive_that_repeats_the_failure() {
    let flags = ["-Dsargasso.CrashAt=mix", "-Djdk.graal.CompilationFailureAction=Diagnose", "-Dpassword=swordfish"];
    let (run, files, folder) = leaving(&flags);
    assert!(run.out == HOT_OUTPUT && files.len() == 1 && run.errors.contains(&*files[0].to_string_lossy()), "{run}");
    crate::harness::run(
        std::process::Command::new(crate::harness::JDK.tool("jar")).current_dir(&folder).arg("xf").arg(&files[0]),
    )
    .success();
    let [error, _, _, recording] = ["error.txt", "graphs.txt", "graphs.bgv", "compilation.replay"]
        .map(|name| fs::read(folder.path().join(name)).unwrap());
    assert!(
        String::from_utf8_lossy(&error).contains("Hot.mix: a panic")
            && !String::from_utf8_lossy(&recording).contains("swordfish")
    );
    let repeated = replay(&files[0], &[]).success().out;
    assert_eq!(repeated, "Hot.mix: a panic has ended the compilation: -Dsargasso.CrashAt asks for it, as recorded\n");
}

#[test]
fn each_action_is_taken_only_so_often() {
    let flags = ["-Dsargasso.CrashAt=Hot.*", "-Dsargasso.CompilationFailureAction=Diagnose"];
    let (run, files, _folder) = leaving(&[&flags[..], &["-Dgraal.MaxCompilationProblemsPerAction=1"]].concat());
    assert_eq!((files.len(), run.errors.matches("has failed to compile").count()), (1, 2), "{run}");
}

#[test]
fn a_failure_can_end_the_process() {
    let (run, files, _folder) = leaving(&["-Dsargasso.CrashAt=mix", "-Dsargasso.CompilationFailureAction=ExitVM"]);
    assert!(run.status.code() == Some(255) && run.out.is_empty() && files.len() == 1, "{run}");
}

#[test]
fn recordings_repeat_byte_for_byte() {
    let folder = tempfile::tempdir().unwrap();
    let path = format!("-Dsargasso.DumpPath={}", folder.path().display());
    let flags =
        ["-Xbatch", "-XX:+UseZGC", "-Dsargasso.Stress=all", "-Dsargasso.RecordForReplay=Growing.*,String*.*", &path];
    Program::named("Growing").run(&flags, &[]).success();
    let files = dumps_in(folder.path());
    assert!(files.len() >= 2);
    for file in files.iter().take(12) {
        assert!(replay(file, &[]).success().out.ends_with(" bytes of code, as recorded\n"));
    }
}

#[test]
fn a_replay_takes_options_and_tells_when_its_code_differs() {
    let (_, files, folder) = leaving(&["-Dsargasso.RecordForReplay=mix"]);
    let path = format!("-DDumpPath={}/graphs", folder.path().display());
    replay(&files[0], &["-Dsargasso.Dump", &path]).success();
    assert_eq!(crate::bgv::read(&fs::read(&dumps_in(&folder.path().join("graphs"))[0]).unwrap()).len(), 4);
    let other = replay(&files[0], &["-DDisablePhases=reduce-strength"]);
    assert!(other.status.code() == Some(1) && other.errors.contains("differs from the recording"), "{other}");
}

#[test]
fn a_bad_replay_file_gets_a_message_with_the_cause() {
    let (_, files, folder) = leaving(&["-Dsargasso.RecordForReplay=mix"]);
    let (text, file) = (fs::read_to_string(&files[0]).unwrap(), folder.path().join("other"));
    let cases = [
        (text[..text.len() / 2].to_owned(), "it is damaged: EOF"),
        (text.replacen("replay 1", "replay 9", 1), "it has version 9, and this build reads up to version 1"),
        ("PK".to_owned(), "the archive has no whole compilation.replay"),
        (String::new(), "it is no replay file"),
    ];
    for (contents, cause) in cases {
        fs::write(&file, contents).unwrap();
        let run = replay(&file, &[]);
        assert!(run.status.code() == Some(1) && run.errors.contains(cause), "{run}");
    }
    fs::write(&file, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    replay(&file, &[]).success();
}

/// Its code may differ, as the compiler changes.
#[test]
fn a_file_of_the_first_version_still_compiles() {
    let run = replay(&in_project("cli/tests/replay/version1.zip"), &[]);
    let report = run.out.clone() + run.errors.trim_start_matches("sargasso: ");
    assert!(report.strip_prefix("Hot.mix: ").is_some_and(|rest| rest.starts_with(char::is_numeric)), "{run}");
}

#[test]
fn an_idle_compiler_thread_gives_its_memory_back() {
    let run = Program::named("Growing").run(&["-Xbatch", "-XX:JVMCICompilerIdleDelay=20"], &["1500"]).success();
    assert!(run.count("idle") > 0 && 4 * run.count("memory when idle") < run.count("peak memory"), "{run}");
}

#[test]
fn long_chains_and_deep_nests_need_no_deep_stack() {
    let numbered = |count, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let members = [
        "record Link(Link next, int value) {} static Object kept;".to_owned(),
        numbered(100, &|n| format!("static int call{n}(int x) {{ return call{}(x) + 1; }}", n + 1)),
        "static int call100(int x) { return x; }".to_owned(),
        format!(
            "static int nest(int x) {{ int r = 0; {} {} return r; }}",
            numbered(150, &|n| format!("if (x > {n}) {{ r = r * 3 + x;")),
            "}".repeat(150)
        ),
        format!("static int chain(int x, int y) {{ {} return x; }}", "x = (x ^ y) * 3 + (x >>> 1);".repeat(2500)),
        format!(
            "static int list(int x) {{ Link l = null; {} if (x == 7) kept = l; return l.value; }}",
            "l = new Link(l, x++);".repeat(300)
        ),
        "public static void main(String[] arguments) { int h = 0;
            for (int i = 0; i < 12_000; i++) h = h * 31 + call0(i) + nest(i % 200) + chain(i, h) + list(i);
            System.out.println(h); }"
            .to_owned(),
    ];
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("Deep.java");
    fs::write(&source, format!("public class Deep {{ {} }}", members.join("\n"))).unwrap();
    let program = Program::of(&[source], "Deep");
    let flags = ["-Xbatch", "-XX:-TieredCompilation", "-XX:-DontCompileHugeMethods", "-XX:CompilerThreadStackSize=512"];
    let run = program.run(&[&flags[..], &["-Dsargasso.InliningPolicy=everything"]].concat(), &[]);
    assert!(run.expect(&program.interpreted(&[])).count("installed") > 100);
}
