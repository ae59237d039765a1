//! Ways to set up and start a JVM, and what else may live in it.

use crate::harness::{JDK, Program, in_project, is_soak, run, sargasso, stock_java};
use crate::installs::{Installs, QUIET};
use crate::maven;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// Runs a program of the corpus that allocates, stores references and calls.
fn run_with_objects(flags: &[&str]) -> Installs {
    let expected = fs::read_to_string(in_project("corpus/Lambdas.expected")).unwrap();
    let (run, installs) = Program::at("corpus/Lambdas").run_logged(&[&["-Xbatch", QUIET], flags].concat(), &[]);
    run.expect(&expected);
    installs
}

#[test]
fn heaps_with_a_base_work() {
    let heaps = [
        (["-Xmx3g", "-XX:HeapBaseMinAddress=33g"], "Non-zero based"),
        (["-Xmx4g", "-XX:HeapBaseMinAddress=64g"], "Non-zero disjoint base"),
    ];
    for (flags, mode) in heaps {
        let log = tempfile::NamedTempFile::new().unwrap();
        let logging = format!("-Xlog:gc+heap+coops=debug:file={}::filecount=0", log.path().display());
        run_with_objects(&[&flags[..], &[&logging]].concat()).assert_compiled(&["Lambdas.run"]);
        assert!(fs::read_to_string(log.path()).unwrap().contains(mode), "{flags:?} give no heap that is {mode}");
    }
}

#[test]
fn other_tiers_processors_and_collectors_work() {
    let setups: [&[&str]; 5] = [
        &["-XX:-TieredCompilation"],
        &["-Xcomp", "-XX:-TieredCompilation", "-XX:CompileOnly=Lambdas*::*"],
        &["-XX:UseAVX=0"],
        &["-XX:UseAVX=2", "-XX:-PrintWarnings"],
        &["-XX:+UseEpsilonGC", "-Xmx2g", "-Xlog:gc*=off"],
    ];
    setups.iter().for_each(|flags| run_with_objects(flags).assert_compiled(&["Lambdas.run"]));
}

#[test]
fn many_threads_compile_at_once() {
    let flags = [
        "-XX:+BackgroundCompilation",
        "-XX:CompileCommand=BackgroundCompilation,Lambdas.run,false",
        "-XX:-TieredCompilation",
        "-XX:CompileThreshold=10",
        "-XX:CICompilerCount=16",
        "-XX:-UseDynamicNumberOfCompilerThreads",
    ];
    run_with_objects(&flags).assert_compiled(&["Lambdas.run"]);
}

#[test]
fn the_vms_flags_choose_what_is_compiled() {
    let compiled = |flags: &[&str]| {
        let (run, installs) =
            Program::named("Hot").run_logged(&[&["-Xbatch", "-XX:-TieredCompilation"], flags].concat(), &[]);
        run.success();
        installs.counts().into_keys().filter(|method| method.starts_with("Hot.")).collect::<Vec<_>>()
    };
    assert_eq!(compiled(&[QUIET, "-XX:CompileOnly=Hot::mix"]), ["Hot.mix"]);
    assert_eq!(compiled(&["-XX:CompileThreshold=100", "-XX:-UseOnStackReplacement"]), ["Hot.mix", "Hot.twice"]);
    assert!(compiled(&["-XX:CompileThreshold=1000000"]).is_empty());
}

/// The `java` commands of JDKs 17 to 24 that are installed beside the one in use.
fn older_javas() -> Vec<PathBuf> {
    let is_older = |home: &PathBuf| {
        let release = fs::read_to_string(home.join("release")).unwrap_or_default();
        (17..25).any(|version| release.contains(&format!("JAVA_VERSION=\"{version}")))
    };
    let homes = fs::read_dir(JDK.home().parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    homes.filter(is_older).map(|home| home.join("bin/java")).filter(|java| java.is_file()).collect()
}

/// It has something to test only where such a JDK is installed. The `hotspot` package tests the check itself.
#[test]
fn an_older_jdk_that_is_given_the_flags_stops_with_one_sentence() {
    let flags = tempfile::NamedTempFile::new().unwrap();
    fs::write(&flags, run(sargasso().arg("flags")).success().out).unwrap();
    for java in older_javas() {
        let mut java = Command::new(java);
        java.env_clear().arg(format!("@{}", flags.path().display())).arg("-version");
        let run = run(&mut java);
        assert!(run.status.code() == Some(1) && run.out.is_empty(), "{run}");
        assert!(run.errors.lines().count() == 1 && run.errors.starts_with("Sargasso needs JDK 25, but "), "{run}");
    }
}

#[test]
fn compiling_takes_nothing_from_the_java_heap() {
    let (program, flags) = (Program::named("HeapUse"), ["-XX:+UseEpsilonGC", "-XX:-UseTLAB", "-Xlog:gc*=off"]);
    let under_c2 = program.run_with(stock_java().args(["-XX:+UnlockExperimentalVMOptions", "-Xbatch"]), &flags, &[]);
    let [ours, theirs] = [program.run_compiling(&["HeapUse.sum"], &flags, &[]), under_c2.success()]
        .map(|run| run.out.trim().parse::<u64>().unwrap());
    // The statistics are a system property, and either compiler interns the strings of what it compiles.
    assert!(ours.abs_diff(theirs) < 2000, "{ours} bytes against {theirs}");
}

#[test]
fn the_profiles_of_a_training_run_come_back_from_the_aot_cache() {
    let folder = tempfile::tempdir().unwrap();
    let [jar, cache] = ["trained.jar", "trained.aot"].map(|name| folder.path().join(name).display().to_string());
    let classes = Program::named("Trained").classes;
    run(Command::new(JDK.tool("jar")).args(["cfe", &jar, "Trained", "-C"]).arg(classes).arg(".")).success();
    let launch = |flags: &[&str], shapes: &[&str]| {
        let (installs, traced) =
            (Installs::new(), ["-Dsargasso.TraceInlining=true", "-Dsargasso.MethodFilter=Trained.sides"]);
        let mut java = sargasso();
        java.args(["java", "-Xbatch", "-Dsargasso.Statistics=true", &installs.flag()]).args(traced).args(flags);
        let run = run(java.args(["-jar", &jar]).args(shapes)).success();
        installs.assert_compiled(&["Trained.sides"]);
        run
    };
    let training = launch(&[&format!("-XX:AOTCacheOutput={cache}")], &["Triangle", "Square"]);
    assert!(training.out.starts_with("209994\n") && training.count("refused") == 0, "{training}");
    let knows_squares =
        |flags| launch(flags, &["Triangle"]).expect("179994\n").errors.contains("Square.sides: inlined");
    assert_eq!(
        [knows_squares(&[]), knows_squares(&["-XX:AOTMode=on", &format!("-XX:AOTCache={cache}")])],
        [false, true]
    );
}

#[test]
fn the_native_methods_of_truffle_link_and_find_no_isolate() {
    let main = "com.oracle.truffle.runtime.hotspot.libgraal.LibGraalScope";
    let flags = ["-XX:+EnableJVMCI", "--add-exports=jdk.internal.vm.ci/jdk.vm.ci.hotspot=ALL-UNNAMED"];
    Program::of(&[in_project("cli/tests/java/LibGraalScope.java")], main)
        .run_compiling(&[&format!("{main}.hot")], &flags, &[])
        .expect("isolate 0\n");
}

/// Only a soak runs it, as it needs Maven and its repository.
#[test]
fn an_application_that_embeds_graal_js_evaluates_a_script() {
    if !is_soak() {
        return;
    }
    let jars = maven::fetch("graal-js");
    // Truffle looks for a compiler only if this flag has added JVMCI's module.
    for flags in [&[][..], &["-XX:+EnableJVMCI"]] {
        let (installs, mut java) = (Installs::new(), sargasso());
        java.args(["java", "-Xbatch", "-Dsargasso.Statistics=true", &installs.flag()]).args(flags);
        run(java.arg("-cp").arg(jars.path().join("*")).arg(in_project("cli/tests/java/EmbeddedScript.java")))
            .expect("899997\n");
        let counts = installs.counts();
        assert!(counts.keys().any(|method| method.starts_with("com.oracle.truffle.js.nodes.")), "{counts:?}");
    }
}
