//! Counts what the compiler has done in this process.

use sargasso_compiler::Timings;
use std::collections::BTreeMap;
use std::fmt;

/// How many of the methods that were refused for one reason are named.
const NAMED_REFUSALS: usize = 5;

#[derive(Default)]
pub struct Statistics {
    pub requests: u64,
    pub installed: u64,
    /// Requests whose code was out of date, or found no room, each time that it was ready. HotSpot asks again.
    pub postponed: u64,
    /// For each reason, the count and the first methods.
    refusals: BTreeMap<String, (u64, Vec<String>)>,
    /// The bytes of bytecode in the installed methods, and in what was inlined into them.
    pub bytecodes: [u64; 2],
    pub code_bytes: u64,
    pub timings: Timings,
}

impl Statistics {
    pub fn note_refusal(&mut self, reason: &str, method: String) {
        let (count, methods) = self.refusals.entry(reason.to_owned()).or_default();
        *count += 1;
        methods.extend((methods.len() < NAMED_REFUSALS).then_some(method));
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Sargasso statistics")?;
        writeln!(f, "  requests: {}\n  installed: {}\n  postponed: {}", self.requests, self.installed, self.postponed)?;
        writeln!(f, "  refused: {}", self.refusals.values().map(|(count, _)| count).sum::<u64>())?;
        for (reason, (count, methods)) in &self.refusals {
            writeln!(f, "    {count} x {reason} ({})", methods.join(", "))?;
        }
        let ([own, inlined], total) = (self.bytecodes, self.timings.total().as_secs_f64());
        writeln!(f, "  bytecodes: {} ({inlined} inlined)\n  machine code: {} bytes", own + inlined, self.code_bytes)?;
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
