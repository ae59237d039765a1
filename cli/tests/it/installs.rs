//! Which methods a JVM has installed Sargasso's code for, from the VM's own log.

use crate::harness::{Program, Run};
use std::collections::BTreeMap;
use std::fs;
use tempfile::TempDir;

/// Keeps the `CompileCommand`s after it from being echoed.
pub const QUIET: &str = "-XX:CompileCommand=quiet";

/// The log of some JVMs.
pub struct Installs(TempDir);

impl Installs {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Has a JVM write to this log.
    pub fn flag(&self) -> String {
        format!("-Xlog:nmethod+install:file={}/%p:none:filecount=0", self.0.path().display())
    }

    /// How often each `Class.method` got code of the top tier, entries into running loops included.
    pub fn counts(&self) -> BTreeMap<String, u32> {
        let logs = fs::read_dir(self.0.path()).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
        let mut counts = BTreeMap::new();
        for line in logs.collect::<String>().lines() {
            if let Some((method, _)) = line.split_once("method (4) ").and_then(|(_, rest)| rest.split_once('(')) {
                *counts.entry(method.to_owned()).or_default() += 1;
            }
        }
        counts
    }

    #[track_caller]
    pub fn assert_compiled(&self, methods: &[&str]) {
        let counts = self.counts();
        methods.iter().for_each(|&method| assert!(counts.contains_key(method), "{method} is not among {counts:?}"));
    }
}

impl Program {
    /// Runs it under Sargasso, and logs what is installed.
    pub fn run_logged(&self, flags: &[&str], arguments: &[&str]) -> (Run, Installs) {
        let installs = Installs::new();
        (self.run(&[&[&*installs.flag()], flags].concat(), arguments), installs)
    }

    /// Runs it so that each of these methods gets code of its own as soon as it is hot, and asserts that it has.
    #[track_caller]
    pub fn run_compiling(&self, methods: &[&str], flags: &[&str], arguments: &[&str]) -> Run {
        let parts = methods.iter().filter_map(|method| method.rsplit_once('.'));
        let apart: Vec<_> =
            parts.map(|(class, name)| format!("-XX:CompileCommand=dontinline,{class}::{name}")).collect();
        let own = ["-Xbatch", QUIET].into_iter().chain(apart.iter().map(String::as_str));
        let (run, installs) = self.run_logged(&own.chain(flags.iter().copied()).collect::<Vec<_>>(), arguments);
        let run = run.success();
        installs.assert_compiled(methods);
        run
    }
}
