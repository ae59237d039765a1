//! Tests the allocator with its checker, and the checker with broken allocations.

mod allocator;
mod checker;
mod corruption;
mod draft;
mod generate;
mod simulator;
