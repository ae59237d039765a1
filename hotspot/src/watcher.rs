//! Watches one compilation: its times, and its inlining if that is to be traced. It also says which phases are left
//! out.

use crate::attempt::Effort;
use crate::dumps::tell;
use crate::{Options, stress};
use sargasso_compiler::{Observer, Timings};
use sargasso_ir::{Graph, inlining};
use sargasso_phases::suites;
use std::time::Duration;

pub struct Watcher<'a> {
    options: &'a Options,
    pub timings: Timings,
    /// The method's name, if its inlining is to be traced.
    pub traced: Option<String>,
    /// The compilation's seed for stress, and how many optional phases have had their turn.
    turn: (u64, u32),
    effort: Effort,
}

impl<'a> Watcher<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, timings: Timings::default(), traced: None, turn: (0, 0), effort: Effort::Full }
    }

    /// Starts a try of the compilation `id`.
    pub fn begin(&mut self, id: u32, effort: Effort) {
        (self.turn, self.effort) = ((self.options.stress_seed ^ u64::from(id) << 32, 0), effort);
    }
}

impl Observer for Watcher<'_> {
    fn verifies(&self, _: &str) -> bool {
        self.options.verify || cfg!(debug_assertions)
    }

    fn skips(&mut self, phase: &str) -> bool {
        self.turn.1 += 1;
        self.effort == Effort::Economy && !suites::is_economical(phase)
            || self.options.stress.phases && stress::drops_phase(self.turn.0, phase, self.turn.1)
    }

    fn wants_graphs(&self) -> bool {
        self.traced.is_some()
    }

    /// All calls have been decided when the first suite ends.
    fn suite_ended(&mut self, _: &'static str, g: &Graph<'_>) {
        if let Some(name) = self.traced.take() {
            tell(format!("Inlining in {}\n{}", name.escape_debug(), inlining::tree(g)).trim_end());
        }
    }

    fn timed(&mut self, step: &'static str, time: Duration) {
        self.timings.add(step, time);
    }
}
