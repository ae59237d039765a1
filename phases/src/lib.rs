//! Sargasso's phases. Each is a bevy system that holds only its algorithm; a [`Runner`] times, verifies and shows them.
//!
//! [`suites`] lists them in order.

mod assumptions;
mod block_order;
mod cleanup;
mod conditions;
mod guards;
pub mod inlining;
mod loads;
mod lowering;
mod null_checks;
mod runner;
mod safepoints;
pub mod suites;

pub use runner::{Observer, Phase, PhaseError, Runner, Suite, UnknownPhase, Verifying};
