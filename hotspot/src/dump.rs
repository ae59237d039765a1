//! Watches one compilation: its times, and its graphs if they are to be dumped.

use crate::{Options, stress};
use sargasso_compiler::{Observer, Timings};
use sargasso_ir::{Graph, inlining, text};
use std::io::Write;
use std::sync::Once;
use std::time::Duration;

/// A file's name stays well within what file systems take.
const MAX_NAME_LENGTH: usize = 150;
/// A phase that always runs, when all calls have been decided.
const AFTER_INLINING: &str = "lower-guards";

pub struct Watcher<'a> {
    options: &'a Options,
    pub timings: Timings,
    /// The method's name and its dump so far, if it is to be dumped.
    dump: Option<(String, String)>,
    /// The method's name, if its inlining is to be traced.
    traced: Option<String>,
    /// The compilation's seed for stress, and how many optional phases have had their turn.
    turn: (u64, u32),
}

impl<'a> Watcher<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, timings: Timings::default(), dump: None, traced: None, turn: (0, 0) }
    }

    /// Starts a dump and a trace, as far as the options ask for those of this method.
    pub fn begin(&mut self, id: u32, name: impl FnOnce() -> String) {
        let is_chosen = |name: &String| self.options.method_filter.as_ref().is_none_or(|filter| filter.matches(name));
        let name = (self.options.dump || self.options.trace_inlining).then(name).filter(is_chosen);
        self.dump = name.clone().filter(|_| self.options.dump).map(|name| (name, String::new()));
        self.traced = name.filter(|_| self.options.trace_inlining);
        self.turn = (self.options.stress_seed ^ u64::from(id) << 32, 0);
    }

    /// Writes the dump in one piece, so that those of several threads do not mix. A failure never stops the program.
    pub fn finish(&mut self, id: u32) {
        static WARNING: Once = Once::new();
        let Some((name, text)) = self.dump.take() else { return };
        let Some(folder) = &self.options.dump_path else { return drop(std::io::stderr().write_all(text.as_bytes())) };
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '_' };
        let file = format!(
            "{}-{id}-{}.txt",
            std::process::id(),
            name.chars().take(MAX_NAME_LENGTH).map(plain).collect::<String>()
        );
        if let Err(error) = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(folder.join(file), text)) {
            WARNING.call_once(|| {
                _ = writeln!(std::io::stderr(), "Sargasso cannot write dumps to {}: {error}", folder.display())
            });
        }
    }
}

impl Observer for Watcher<'_> {
    fn verifies(&self, _: &str) -> bool {
        self.options.verify || cfg!(debug_assertions)
    }

    fn skips(&mut self, phase: &str) -> bool {
        self.turn.1 += 1;
        self.options.stress.phases && stress::drops_phase(self.turn.0, phase, self.turn.1)
    }

    fn wants_graphs(&self) -> bool {
        self.dump.is_some() || self.traced.is_some()
    }

    fn graph(&mut self, phase: &'static str, g: &Graph<'_>) {
        if let Some(name) = self.traced.take_if(|_| phase == AFTER_INLINING) {
            let trace = format!("Inlining in {}\n{}", name.escape_debug(), inlining::tree(g));
            _ = std::io::stderr().write_all(trace.as_bytes());
        }
        if let Some((name, dump)) = &mut self.dump {
            dump.push_str(&format!("== {} after {phase} ==\n{}\n", name.escape_debug(), text::print(g)));
        }
    }

    fn timed(&mut self, step: &'static str, time: Duration) {
        self.timings.add(step, time);
    }
}
