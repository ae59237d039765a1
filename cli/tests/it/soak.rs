//! The evidence that the JIT is safe to leave on. A soak runs the long forms, whose figures `--nocapture` shows.

use crate::harness::{Program, Run, in_project, is_soak, run, sargasso, stock_java};
use crate::maven;
use std::fs;
use std::path::{Path, PathBuf};

/// What `World.java` links constant pools with.
const JVMCI: [&str; 3] = [
    "--add-modules=jdk.internal.vm.ci",
    "--add-exports=jdk.internal.vm.ci/jdk.vm.ci.meta=ALL-UNNAMED",
    "--add-exports=jdk.internal.vm.ci/jdk.vm.ci.runtime=ALL-UNNAMED",
];

fn sources(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(|name| in_project(&format!("cli/tests/java/{name}.java"))).collect()
}

fn sources_in(folder: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(in_project(folder)).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|it| it == "java")).collect()
}

fn white_box_flags() -> [String; 3] {
    let boot_path = format!("-Xbootclasspath/a:{}", Program::named("WhiteBox").classes.display());
    [boot_path, "-XX:+UnlockDiagnosticVMOptions".into(), "-XX:+WhiteBoxAPI".into()]
}

fn class_path(program: &Program, jars: &Path) -> String {
    format!("--class-path={}:{}/*", program.classes.display(), jars.display())
}

/// Runs a program that has the methods of a `World` compiled.
fn run_on_world(main: &str, jars: &Path, flags: &[&str], arguments: &[&str]) -> Run {
    let program = Program::compiled_with(&JVMCI, &sources(&[main, "World", "WhiteBox"]), main);
    let mut java = sargasso();
    java.args(["java", "-Xbatch", "-XX:+EnableJVMCI", "-Djava.awt.headless=true", "-Dsargasso.Statistics=true"]);
    java.args(white_box_flags()).args(JVMCI).args(flags).arg(class_path(&program, jars));
    let run = run(java.arg(main).args(arguments)).success();
    println!("{arguments:?}\n{}", run.errors);
    run
}

#[test]
fn threads_give_right_results_while_their_heap_is_verified_and_their_frames_deoptimized() {
    let all = [sources(&["Soak", "SoakedJvm", "WhiteBox"]), sources_in("corpus"), sources_in("bench/java")].concat();
    let (jvms, seconds, workloads) =
        if is_soak() { ("20", "180", "Regex,Streams,Collections,Xml,BigNum,Text,Javac") } else { ("2", "1", "Regex") };
    let (corpus, launcher) = (in_project("corpus"), sargasso());
    let mut arguments = vec![jvms, seconds, corpus.to_str().unwrap(), workloads];
    let flags = white_box_flags();
    arguments
        .extend([launcher.get_program().to_str().unwrap(), "java"].into_iter().chain(flags.iter().map(|it| &**it)));
    let mut java = stock_java();
    java.envs(launcher.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let run = Program::of(&all, "Soak").run_with(&mut java, &[], &arguments).success();
    println!("{}", run.out);
    assert_eq!(run.out.lines().filter(|line| line.starts_with("passed")).count().to_string(), jvms, "{run}");
}

/// A panic, or a flaw that the verifier or the checker finds, fails it. A method over its budget is only refused.
fn compile_the_world(part: &str, jars: &Path) -> Run {
    let flags = [
        "-Dsargasso.Verify=true",
        "-Dsargasso.CheckAllocation=true",
        "-Dsargasso.CompilationFailureAction=Print",
        "-Dsargasso.MaxCompilationProblemsPerAction=0",
        "-XX:ReservedCodeCacheSize=1g",
    ];
    let run = run_on_world("CompileTheWorld", jars, &flags, &[part]);
    let mut failures = run.errors.lines().filter(|line| line.contains("has failed to compile"));
    assert!(failures.all(|line| line.contains("more than its budget")), "{run}");
    let methods = run.count("methods");
    assert!(methods > 0 && 1000 * (methods - run.count("compiled")) < methods, "{run}");
    assert!(50 * run.count("unusable") < run.count("classes"), "{run}");
    assert!(100 * run.count("unlinked") < run.count("instructions"), "{run}");
    run
}

#[test]
fn each_method_of_the_jdk_compiles() {
    let no_jars = tempfile::tempdir().unwrap();
    let parts: &[&str] = if is_soak() { &["java.base", "jdk.compiler"] } else { &["java.base/java/util/regex"] };
    parts.iter().for_each(|part| _ = compile_the_world(part, no_jars.path()));
}

#[test]
fn each_method_from_other_compilers_compiles() {
    if !is_soak() {
        return;
    }
    let jars = maven::fetch("world");
    let compile = |name| compile_the_world(&format!("{}/{name}.jar", jars.path().display()), jars.path());
    ["kotlin-stdlib", "scala-library", "clojure"].into_iter().for_each(|name| _ = compile(name));
    assert!(compile("junit").count("jsr") > 0);
}

/// Asserts that each test of a library's suite ends as it does under C2.
fn compare_with_c2(jar: &str, classes: &str) {
    if !is_soak() {
        return;
    }
    let jars = maven::fetch("suites");
    let libraries = fs::read_dir(&jars).unwrap().map(|jar| jar.unwrap().path());
    let libraries = std::env::join_paths(libraries).unwrap().into_string().unwrap();
    let program = Program::compiled_with(&["-cp", &libraries], &sources(&["LibrarySuite"]), "LibrarySuite");
    let outcomes = |java: &mut std::process::Command| {
        java.current_dir(&jars).arg(class_path(&program, jars.path())).args(["LibrarySuite", jar, classes, "outcomes"]);
        (run(java).success(), fs::read_to_string(jars.path().join("outcomes")).unwrap())
    };
    let (_, expected) = outcomes(&mut stock_java());
    let (run, actual) = outcomes(sargasso().args([
        "java",
        "-Xbatch",
        "-XX:CompileThresholdScaling=0.05",
        "-Dsargasso.Statistics=true",
    ]));
    println!("{jar}: {} tests, {} installed", actual.lines().count(), run.count("installed"));
    expected.lines().zip(actual.lines()).for_each(|(expected, actual)| assert_eq!(actual, expected));
    assert_eq!(actual.lines().count(), expected.lines().count());
    assert!(actual.lines().filter(|line| line.ends_with(" passed")).count() > 1000, "{actual}");
    assert!(run.count("installed") > 500 && run.count("refused") == 0, "{run}");
}

#[test]
fn guavas_collection_tests_end_as_under_c2() {
    compare_with_c2("guava-testlib.jar", r".*\.TestsFor\w+InJavaUtil");
}

#[test]
fn the_tests_of_commons_collections_end_as_under_c2() {
    compare_with_c2("commons-collections4-tests.jar", r".*\.(?!Bulk)\w+Test");
}

#[test]
fn the_tests_of_commons_math_end_as_under_c2() {
    compare_with_c2("commons-math3-tests.jar", r".*\.(complex|dfp|fraction|linear|primes|special|transform)\.\w+Test");
}

#[test]
fn memory_does_not_grow_with_the_number_of_compilations() {
    const SLACK_KIB: u64 = 8 << 10;
    // The first fifth compiles each method, so the VM and the compiler have by then met the largest.
    let (part, total) =
        if is_soak() { ("java.base/java/util", 100_000) } else { ("java.base/java/util/function", 2500) };
    let (flags, no_jars) =
        (["-XX:+UseSerialGC", "-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch"], tempfile::tempdir().unwrap());
    let run = run_on_world("Recompiling", no_jars.path(), &flags, &[part, &total.to_string()]);
    assert!(5 * run.count("methods") <= total && 100 * run.count("installed") >= 99 * total, "{run}");
    let resident = |compilations| run.count(&format!("resident after {compilations}"));
    assert!(resident(total) < resident(total / 5) + SLACK_KIB, "{run}");
}
