//! Sargasso's phases. Each is a bevy system that holds only its algorithm; a [`Runner`] times, verifies and shows them.
//!
//! [`suites`] lists them in order.

mod assumptions;
mod block_order;
mod cleanup;
mod conditions;
mod copying;
mod duplication;
mod escape;
mod guards;
pub mod inlining;
mod loads;
mod locks;
mod loops;
mod lowering;
mod null_checks;
mod runner;
mod safepoints;
mod strength;
pub mod suites;

pub use runner::{Observer, Phase, PhaseError, Runner, Suite, UnknownPhase, Verifying};
