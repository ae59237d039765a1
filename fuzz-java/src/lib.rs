//! Random Java programs that compare Sargasso's code with the JVM's interpreter.
//!
//! A [`Program`] holds some forty small tests, aimed at escape analysis, locks, boxes, loops and inlining. Its driver
//! calls each until it is compiled, then with arguments that make it deoptimize, and so on for several rounds.
//! A [`Fuzzer`] runs the program both ways, and narrows a [`Failure`] down to one test.

mod failure;
mod flags;
mod generator;
mod process;
mod program;

pub use failure::{Failure, Symptom};
pub use program::{MAIN_CLASS, Program};

use anyhow::{Result, ensure};
use process::Run;
use sargasso_jdk::Jdk;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// Checks programs against the interpreter.
#[derive(Clone, Debug)]
pub struct Fuzzer {
    /// Compiles and runs the programs.
    pub jdk: Jdk,
    /// Where programs run. One that fails stays, in `seed-N`.
    pub folder: PathBuf,
    /// Whether half of the seeds run with `-Dsargasso.Stress`.
    pub stress: bool,
}

/// A run that went wrong, with its files.
struct Evidence {
    symptom: Symptom,
    /// The first test whose line is wrong or missing, or the only one.
    test: Option<String>,
    run: Run,
    files: TempDir,
}

impl Fuzzer {
    /// Checks the program of one seed, and gives its failure if it has one. `sargasso` makes the command, without
    /// arguments. It runs in another folder, so a path to it must be absolute.
    ///
    /// # Errors
    /// If the fault is not Sargasso's: a file or command is out of reach, or the JDK rejects the program.
    pub fn check(&self, seed: u64, sargasso: impl Fn() -> Command) -> Result<Option<Failure>> {
        fs::create_dir_all(&self.folder)?;
        let (program, flags) = (Program::generate(seed), flags::flags(seed, self.stress));
        let attempt = |program: &Program| self.compare(program, sargasso().arg("java").args(&flags));
        let Some(evidence) = attempt(&program)? else { return Ok(None) };
        self.keep(seed, reduce(&program, evidence, attempt)?).map(Some)
    }

    /// Compiles a program into a folder, and gives what it prints under `-Xint`.
    ///
    /// # Errors
    /// If either step fails.
    pub fn interpret(&self, program: &Program, folder: &Path) -> Result<String> {
        let source = format!("{MAIN_CLASS}.java");
        fs::write(folder.join(&source), program.source())?;
        let step = |tool, arguments: &[&str], name| {
            let run = Run::of(Command::new(self.jdk.tool(tool)).args(arguments), folder, name)?;
            ensure!(run.succeeded(), "{} failed:\n{:.4000}", run.command, run.errors);
            Ok(run.out)
        };
        step(
            "javac",
            &["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-proc:none", "-cp", ".", &source],
            "javac",
        )?;
        step("java", &["-Xint", "-XX:+UseSerialGC", "-cp", ".", MAIN_CLASS], "expected")
    }

    fn compare(&self, program: &Program, java: &mut Command) -> Result<Option<Evidence>> {
        let files = TempDir::with_prefix_in("running-", &self.folder)?;
        let expected = self.interpret(program, files.path())?;
        let run =
            Run::of(java.env("JAVA_HOME", self.jdk.home()).args(["-cp", ".", MAIN_CLASS]), files.path(), "actual")?;
        let (names, right) = (program.test_names(), expected.lines().zip(run.out.lines()).take_while(|(a, b)| a == b));
        let test = names.get(if names.len() == 1 { 0 } else { right.count() }).map(|&name| name.to_owned());
        Ok(Symptom::of(&run, &expected).map(|symptom| Evidence { symptom, test, run, files }))
    }

    fn keep(&self, seed: u64, Evidence { symptom, test, run, files }: Evidence) -> Result<Failure> {
        let folder = std::path::absolute(self.folder.join(format!("seed-{seed}")))?;
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::rename(files.keep(), &folder)?;
        let errors = run.errors.lines().take_while(|line| !line.trim().starts_with("time: ")).take(30);
        let errors = errors.map(|line| format!("{line:.300}\n")).collect();
        Ok(Failure { seed, symptom, test, folder, command: run.command, errors })
    }
}

/// Drops tests for as long as the symptom stays: all but the suspect if there is one, and else half of them at a time.
fn reduce(
    program: &Program,
    mut evidence: Evidence,
    attempt: impl Fn(&Program) -> Result<Option<Evidence>>,
) -> Result<Evidence> {
    let (mut names, symptom) = (program.test_names(), evidence.symptom);
    let recurs = |names: &[&str]| anyhow::Ok(attempt(&program.only(names))?.filter(|it| it.symptom == symptom));
    if let Some(suspect) = &evidence.test {
        return Ok(recurs(&[suspect])?.unwrap_or(evidence));
    }
    while names.len() > 1 {
        let second = names.split_off(names.len() / 2);
        if let Some(smaller) = recurs(&names)? {
            evidence = smaller;
        } else if let Some(smaller) = recurs(&second)? {
            (evidence, names) = (smaller, second);
        } else {
            break;
        }
    }
    Ok(evidence)
}
