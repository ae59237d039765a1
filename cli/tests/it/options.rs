//! Options, statistics, and what is refused.

use crate::harness::{Program, run, sargasso};

pub const HOT_OUTPUT: &str = "-653255616\n";
/// Leaves all but the two small methods to the interpreter.
pub const ONLY_TWO: &[&str] = &[
    "-Xbatch",
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=compileonly,Hot::mix",
    "-XX:CompileCommand=compileonly,Hot::twice",
];

pub fn hot(flags: &[&str]) -> crate::harness::Run {
    Program::named("Hot").run(&[ONLY_TWO, flags].concat(), &[])
}

#[test]
fn statistics_count_requests_bytecodes_and_time_by_phase() {
    let run = hot(&[]).expect(HOT_OUTPUT);
    assert_eq!([run.count("requests"), run.count("installed")], [2, 2]);
    // `twice` has 4 bytes, and `mix` 10 and `twice` again.
    assert!(run.errors.contains("bytecodes: 18 (4 inlined)"), "{run}");
    assert!(
        ["parse", "inline", "schedule", "allocate", "install"]
            .iter()
            .all(|step| run.errors.contains(&format!("\n    {step} "))),
        "{run}"
    );
}

#[test]
fn without_options_nothing_is_printed() {
    let run = Program::named("Hot").run_with(sargasso().arg("java"), &["-Xbatch"], &[]).success();
    assert_eq!((&*run.out, &*run.errors), (HOT_OUTPUT, ""));
}

#[test]
fn the_vm_hears_of_the_bytecodes_that_were_inlined() {
    let counted = |flags| {
        let run = hot(flags).success();
        let line = run.out.lines().find(|line| line.contains("JVMCI-native {")).unwrap_or_else(|| panic!("{run}"));
        line.split(", ").nth(1).unwrap().to_owned()
    };
    assert_eq!(counted(&["-XX:+CITime"]), "18 bytes");
    assert_eq!(counted(&["-XX:+CITime", "-Dsargasso.DisablePhases=inline"]), "14 bytes");
}

#[test]
fn a_disabled_phase_does_not_run() {
    let run = hot(&["-Dsargasso.DisablePhases=eliminate-loads, order-blocks"]).expect(HOT_OUTPUT);
    assert!(
        run.errors.contains("eliminate-conditions")
            && !run.errors.contains("eliminate-loads")
            && !run.errors.contains("order-blocks"),
        "{run}"
    );
}

#[test]
fn a_panic_costs_only_its_method() {
    let run = hot(&["-Dsargasso.CrashAt=twice"]).success();
    assert_eq!((&*run.out, run.count("installed"), run.count("refused")), (HOT_OUTPUT, 1, 1), "{run}");
    assert!(
        run.errors.starts_with("Sargasso statistics")
            && run.errors.contains("1 x a panic has ended the compilation: -Dsargasso.CrashAt asks for it (Hot.twice)"),
        "{run}"
    );
}

#[test]
fn what_cannot_be_served_is_refused_at_start_up_in_one_sentence() {
    let cases = [
        ("-XX:+UseShenandoahGC", "-XX:+UseShenandoahGC"),
        ("-Dsargasso.MaxCompilationMemory=much", "takes a size such as 256m, not `much`"),
        ("-XX:-UseCompressedClassPointers", "-XX:-UseCompressedClassPointers"),
        ("-XX:UseSSE=3", "-XX:UseSSE"),
        ("-XX:-UsePopCountInstruction", "-XX:-UsePopCountInstruction"),
        ("-Dsargasso.Statistic=true", "no option -Dsargasso.Statistic; the closest is -Dsargasso.Statistics"),
        ("-Dsargasso.InliningPolicy=best", "exploring"),
        ("-Dsargasso.Stress=guards,more", "`more`"),
        ("-Dsargasso.Verify=yes", "takes true or false, not `yes`"),
        ("-Dsargasso.DisablePhases=schedule", "no optional phase named `schedule`; there are: inline,"),
    ];
    for (flag, named) in cases {
        let run =
            Program::named("Hot").run_with(sargasso().arg("java"), &["-XX:-PrintWarnings", "-Xshare:off", flag], &[]);
        assert!(run.status.code() == Some(1) && run.out.is_empty(), "{run}");
        assert!(run.errors.lines().count() == 1 && run.errors.contains(named) && run.errors.ends_with(".\n"), "{run}");
    }
}

#[test]
fn the_users_flags_can_switch_sargasso_off() {
    for flag in ["-XX:-UseJVMCICompiler", "-Xint"] {
        let run = run(sargasso().args(["java", "-Dsargasso.Statistics=true", flag, "-version"])).success();
        assert!(!run.errors.contains("Sargasso statistics"), "{run}");
    }
}

#[test]
fn graals_other_options_are_ignored_with_one_line() {
    let flags =
        ["-Dgraal.PartialEscapeAnalysis=false", "-Djdk.graal.FullUnroll=false", "-Djdk.graal.TraceInlining=true"];
    let run = hot(&flags).expect(HOT_OUTPUT);
    let line = "Sargasso ignores these options of Graal's: -Dgraal.PartialEscapeAnalysis, -Djdk.graal.FullUnroll\n";
    assert!(run.errors.starts_with(&format!("{line}Inlining in Hot.")), "{run}");
}

#[test]
fn the_command_lists_every_option() {
    let run = run(sargasso().arg("options")).success();
    for option in sargasso_hotspot::OPTIONS {
        assert!(run.out.contains(&format!("\n  -Dsargasso.{}={}", option.name, option.form)), "{run}");
    }
}
