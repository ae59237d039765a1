//! Copies code. Peeling, unrolling, unswitching and the duplication of merges are all made of these parts.

mod outline;
mod rebuild;
mod region;
mod tails;

pub use outline::Outline;
pub use rebuild::Rebuilder;
pub use region::Region;
pub use tails::{duplicate_tail, flatten_merge};

use sargasso_ir::Graph;

/// How much one phase may add to a graph, in the units of [`Outline::weight`].
pub struct Allowance(usize);

impl Allowance {
    /// Any graph may grow by this much.
    const LEAST: usize = 600;

    /// Closing a region may visit this many nodes for the price of adding one.
    const VISITS_PER_NODE: usize = 32;

    pub fn of(g: &Graph) -> Self {
        Self(Self::LEAST + g.node_count() / 8)
    }

    /// Pays for having closed a region, so that a phase's time stays linear however many regions it finds.
    pub fn pay_for(&mut self, region: &Region) {
        self.0 = self.0.saturating_sub(region.closing_work / Self::VISITS_PER_NODE);
    }

    /// Takes `weight`, if that much is left.
    pub fn take(&mut self, weight: usize) -> bool {
        self.0.checked_sub(weight).map(|rest| self.0 = rest).is_some()
    }
}
