//! Random programs, each run four ways: by Rust itself, and through the public API by the interpreter, as unoptimized
//! code and as optimized code. All must agree on results, memory, objects, locks, calls and deoptimized frames.

mod build;
mod evaluate;
mod generate;
mod heap;
mod operators;
mod program;
mod run;
mod shrink;
mod world;

pub use run::{Failure, Fuzzer};
