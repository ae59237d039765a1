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

    pub fn of(g: &Graph) -> Self {
        Self(Self::LEAST + g.node_count() / 8)
    }

    /// Takes `weight`, if that much is left.
    pub fn take(&mut self, weight: usize) -> bool {
        self.0.checked_sub(weight).map(|rest| self.0 = rest).is_some()
    }
}
