//! Counts what the compiler has done in this process.

use crate::attempt::{Installed, Setback};
use sargasso_compiler::Timings;
use sargasso_java::MethodName;
use std::collections::BTreeMap;
use std::fmt;

/// How many of the methods that were refused for one reason are named.
const NAMED_REFUSALS: usize = 5;

#[derive(Default)]
pub struct Statistics {
    requests: u64,
    installed: u64,
    /// Requests whose code was out of date, or found no room, each time that it was ready. HotSpot asks again.
    postponed: u64,
    /// Requests that were tried with less effort.
    over_budget: u64,
    /// The most bytes that a compiler thread has held.
    peak_memory: usize,
    /// How often a thread has been idle, and the bytes that the last still held then.
    releases: (u64, usize),
    /// For each reason, the count and the first methods.
    refusals: BTreeMap<String, (u64, Vec<String>)>,
    /// The bytes of bytecode in the installed methods, and in what was inlined into them.
    bytecodes: [u64; 2],
    code_bytes: u64,
    timings: Timings,
}

impl Statistics {
    pub fn note(
        &mut self,
        result: &Result<Installed, Setback>,
        was_over_budget: bool,
        timings: &Timings,
        peak_memory: usize,
        name: &dyn Fn() -> MethodName,
    ) {
        self.requests += 1;
        self.over_budget += u64::from(was_over_budget);
        self.peak_memory = self.peak_memory.max(peak_memory);
        timings.steps().for_each(|(step, time)| self.timings.add(step, time));
        match result {
            Ok(code) => {
                self.installed += 1;
                self.bytecodes[0] += u64::from(code.own_bytecodes);
                self.bytecodes[1] += u64::from(code.inlined_bytecodes);
                self.code_bytes += u64::from(code.code_bytes);
            }
            Err(Setback::ForNow) => self.postponed += 1,
            Err(reason) => self.note_refusal(&reason.to_string(), name().without_parameters()),
        }
    }

    pub fn note_release(&mut self, still_held: usize) {
        self.releases = (self.releases.0 + 1, still_held);
    }

    fn note_refusal(&mut self, reason: &str, method: String) {
        let (count, methods) = self.refusals.entry(reason.to_owned()).or_default();
        *count += 1;
        methods.extend((methods.len() < NAMED_REFUSALS).then_some(method));
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Sargasso statistics")?;
        writeln!(f, "  requests: {}\n  installed: {}\n  postponed: {}", self.requests, self.installed, self.postponed)?;
        writeln!(f, "  over budget: {}", self.over_budget)?;
        writeln!(f, "  refused: {}", self.refusals.values().map(|(count, _)| count).sum::<u64>())?;
        for (reason, (count, methods)) in &self.refusals {
            writeln!(f, "    {count} x {reason} ({})", methods.join(", "))?;
        }
        let ([own, inlined], total) = (self.bytecodes, self.timings.total().as_secs_f64());
        writeln!(f, "  bytecodes: {} ({inlined} inlined)\n  machine code: {} bytes", own + inlined, self.code_bytes)?;
        writeln!(f, "  peak memory: {} KiB in one thread", self.peak_memory >> 10)?;
        writeln!(f, "  idle: {} times\n  memory when idle: {} KiB", self.releases.0, self.releases.1 >> 10)?;
        writeln!(f, "  time: {:.1} ms", 1e3 * total)?;
        self.timings.steps().try_for_each(|(step, time)| {
            writeln!(
                f,
                "    {step:<26}{:>9.1} ms{:>6.1}%",
                1e3 * time.as_secs_f64(),
                100.0 * time.as_secs_f64() / total.max(f64::MIN_POSITIVE)
            )
        })
    }
}
