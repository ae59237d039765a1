//! Sums the time that compilations spend in each step.

use std::time::Duration;

/// Time by step, in the order in which the steps first ran.
#[derive(Clone, Default, Debug)]
pub struct Timings(Vec<(&'static str, Duration)>);

impl Timings {
    /// Adds to a step's time.
    pub fn add(&mut self, step: &'static str, time: Duration) {
        match self.0.iter_mut().find(|(known, _)| *known == step) {
            Some((_, total)) => *total += time,
            None => self.0.push((step, time)),
        }
    }

    /// Each step with its time.
    pub fn steps(&self) -> impl Iterator<Item = (&'static str, Duration)> {
        self.0.iter().copied()
    }

    /// The time of all steps.
    pub fn total(&self) -> Duration {
        self.steps().map(|(_, time)| time).sum()
    }
}
