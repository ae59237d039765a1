//! Feeds a dump with what the host's observer sees, and with the outcome.

use crate::{CompileError, Observer};
use sargasso_backend::{Code, Target};
use sargasso_ir::Graph;
use sargasso_view::Dump;
use std::time::Duration;

pub struct Dumping<'a> {
    pub observer: &'a mut dyn Observer,
    pub dump: Option<&'a mut Dump>,
}

impl Dumping<'_> {
    pub fn finish(self, outcome: Result<&Code, &CompileError>, target: &dyn Target) {
        let Some(dump) = self.dump else { return };
        match outcome {
            Ok(code) => {
                dump.set_code(target.disassemble(&code.bytes[..code.instructions_size as usize]), &code.origins)
            }
            Err(error) => dump.set_failure(error),
        }
    }

    fn show(&mut self, mut graph: impl FnMut(&mut dyn Observer)) {
        if self.observer.wants_graphs() {
            graph(self.observer);
        }
        self.dump.iter_mut().for_each(|dump| graph(*dump));
    }
}

impl Observer for Dumping<'_> {
    fn verifies(&self, phase: &str) -> bool {
        self.observer.verifies(phase)
    }

    fn skips(&mut self, phase: &str) -> bool {
        self.observer.skips(phase)
    }

    fn wants_graphs(&self) -> bool {
        self.dump.is_some() || self.observer.wants_graphs()
    }

    fn graph(&mut self, phase: &'static str, g: &Graph<'_>) {
        self.show(|observer| observer.graph(phase, g));
    }

    fn suite_ended(&mut self, suite: &'static str, g: &Graph<'_>) {
        self.show(|observer| observer.suite_ended(suite, g));
    }

    fn timed(&mut self, step: &'static str, time: Duration) {
        self.observer.timed(step, time);
        self.dump.iter_mut().for_each(|dump| dump.timed(step, time));
    }
}
