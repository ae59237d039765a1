//! What can go wrong with a program, and how it is told.

use crate::process::{Run, quoted};
use std::fmt;
use std::path::PathBuf;

/// How a run under Sargasso went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// It printed something else than the interpreter.
    WrongOutput,
    /// It ended with an error or a signal.
    Crash,
    /// It did not end.
    Timeout,
    /// Sargasso refused a method.
    Refusal,
    /// The statistics are missing or show no installed code, so the run tested nothing.
    NothingCompiled,
}

impl Symptom {
    pub(crate) fn of(run: &Run, expected: &str) -> Option<Self> {
        match run.status {
            None => Some(Self::Timeout),
            Some(status) if !status.success() => Some(Self::Crash),
            _ if run.out != expected => Some(Self::WrongOutput),
            _ if run.count("refused").is_some_and(|count| count > 0) => Some(Self::Refusal),
            _ => run.count("installed").is_none_or(|count| count == 0).then_some(Self::NothingCompiled),
        }
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WrongOutput => "wrong output",
            Self::Crash => "crash",
            Self::Timeout => "timeout",
            Self::Refusal => "refused method",
            Self::NothingCompiled => "nothing compiled",
        })
    }
}

/// A program that Sargasso got wrong.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The program's seed.
    pub seed: u64,
    /// What went wrong.
    pub symptom: Symptom,
    /// The class whose `test` method failed, if that is known.
    pub test: Option<String>,
    /// Holds the source, its classes, `expected.out`, `actual.out` and `actual.err`.
    pub folder: PathBuf,
    /// The shell command that repeats the run in that folder.
    pub command: String,
    /// The start of what the run printed to standard error, without the statistics' times.
    pub errors: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.test.as_ref().map_or(String::new(), |test| format!(" in {test}.test"));
        writeln!(f, "seed {}: {}{place}", self.seed, self.symptom)?;
        write!(f, "cd {} && {}\n{}", quoted(&self.folder.to_string_lossy()), self.command, self.errors)
    }
}
