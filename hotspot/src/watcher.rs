//! Watches one compilation: its times, and its graphs if they are to be traced or dumped.

use crate::dumps::{Dumps, tell};
use crate::{Options, stress};
use sargasso_compiler::{Observer, Timings};
use sargasso_ir::{Graph, inlining};
use sargasso_java::MethodName;
use sargasso_view::Dump;
use std::time::Duration;

pub struct Watcher<'a> {
    options: &'a Options,
    pub timings: Timings,
    /// The method's name, if its inlining is to be traced.
    traced: Option<String>,
    /// The compilation's seed for stress, and how many optional phases have had their turn.
    turn: (u64, u32),
}

impl<'a> Watcher<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, timings: Timings::default(), traced: None, turn: (0, 0) }
    }

    /// Starts a trace and returns a dump, as far as the options ask for those of this method.
    pub fn begin(&mut self, id: u32, dumps: Option<&Dumps>, name: impl FnOnce() -> MethodName) -> Option<Dump> {
        self.turn = (self.options.stress_seed ^ u64::from(id) << 32, 0);
        let is_chosen = |name: &MethodName| self.options.method_filter.as_ref().is_none_or(|it| it.matches(name));
        let name = (dumps.is_some() || self.options.trace_inlining).then(name).filter(is_chosen)?;
        let name = format!("{}.{}", name.class, name.method);
        self.traced = self.options.trace_inlining.then(|| name.clone());
        dumps.map(|dumps| dumps.begin(&name))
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
