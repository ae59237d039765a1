//! Compiles graphs for x86-64, and runs or inspects the code.
#![cfg(all(target_arch = "x86_64", unix))]

mod callees;
mod driver;
mod harness;
mod machine;
mod managed;
mod metadata;
mod operations;
mod program;
mod random;
mod scale;
mod selection;
mod spills;
