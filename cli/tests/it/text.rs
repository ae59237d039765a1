//! `sargasso opt` and `sargasso run`.

use crate::harness::{Run, in_project, run, sargasso};

/// Runs the command with the text's file as its first argument.
fn with_text(text: impl AsRef<[u8]>, action: &str, arguments: &[&str]) -> Run {
    let file = tempfile::Builder::new().suffix(".sir").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    run(sargasso().arg(action).arg(file.path()).args(arguments))
}

fn example() -> String {
    std::fs::read_to_string(in_project("examples/gcd.sir")).unwrap()
}

#[test]
fn run_calls_a_function_compiled_or_interpreted() {
    for mode in [&[][..], &["--interpret"]] {
        assert_eq!(with_text(example(), "run", &[mode, &["-84", "36"]].concat()).success().out, "-12\n");
        assert_eq!(with_text(example(), "run", &[mode, &["--function", "half", "5"]].concat()).success().out, "2.5\n");
    }
    assert!(with_text(example(), "run", &["--disassemble"]).success().out.contains("ret"));
}

#[test]
fn what_opt_prints_runs() {
    let folded = with_text(example(), "opt", &[]).success().out;
    assert!(
        folded.starts_with("sargasso-ir 1\n") && example().contains("Mul(") && !folded.contains("Mul("),
        "{folded}"
    );
    let lowered = with_text(folded, "opt", &["--phases", "canonicalize,all"]).success().out;
    assert_eq!(with_text(lowered, "run", &["84", "36"]).success().out, "12\n");
}

#[test]
fn mistakes_are_named() {
    for (outcome, expected) in [
        (with_text("b0: Start\n  Return(x)", "opt", &[]), ".sir: line 2, column 10: `x` is no constant"),
        (with_text([0xff, 0xfe], "run", &[]), "valid UTF-8"),
        (with_text(example(), "opt", &["-p", "fold"]), "there is no phase named `fold`; there are: canonicalize"),
        (with_text(example(), "run", &["1"]), "`gcd` is fn(i64, i64) -> i64, and so cannot take 1 arguments"),
        (with_text(example(), "run", &["1", "2.5"]), "`2.5` is no i64"),
        (with_text(example(), "run", &["-f", "lcm"]), "there is no function `lcm`; there are: gcd, half"),
        (run(sargasso().args(["run", "missing.sir"])), "missing.sir: No such file"),
    ] {
        assert!(outcome.status.code() == Some(1) && outcome.errors.contains(expected), "{outcome}");
    }
}

#[test]
fn compile_writes_an_object_for_either_processor() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("gcd.o");
    let compile = |text: &str, target| with_text(text, "compile", &["--target", target, "-o", path.to_str().unwrap()]);
    for (target, machine) in [("x86_64", 62), ("aarch64-unknown-linux-gnu", 183)] {
        compile(&example(), target).success();
        let object = std::fs::read(&path).unwrap();
        assert_eq!((&object[..4], object[18]), (&b"\x7fELF"[..], machine));
    }
    let before = std::fs::read(&path).unwrap();
    for (outcome, expected) in [
        (compile("function f()\nb0: Start\n  Unwind(null)", "aarch64"), "line 3"),
        (compile("function f()\nb0: Start\n  Unwind(null)", "aarch64"), "needs the JIT's runtime"),
        (compile(&example(), "mips"), "there is no target `mips`"),
    ] {
        assert!(!outcome.status.success() && outcome.errors.contains(expected), "{outcome}");
    }
    assert_eq!(std::fs::read(&path).unwrap(), before);
}
