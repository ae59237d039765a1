//! Runs compiled code inside a Rust program. Embedders reach it through the `sargasso` crate, whose tests cover it.
//!
//! A [`Function`] has a gate that holds the address of its current definition, and all calls go through that. Rust
//! enters compiled code through one trampoline, which starts an activation. Compiled code leaves it, for a closure, a
//! trap, a poll, a stub or a throw, through an exit that saves every register. From there the frames can be walked.

#![allow(unsafe_code)]

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("Sargasso runs code on Linux on x86-64 and AArch64 only");

mod activation;
mod caller;
mod compilation;
mod compile;
mod convention;
mod cycles;
mod definition;
mod deoptimization;
mod error;
mod exits;
mod frames;
mod function;
mod gdb;
mod host;
mod inlining;
mod interpret;
mod jit;
#[cfg_attr(target_arch = "aarch64", path = "a64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x64/mod.rs")]
mod machine;
mod memory;
mod options;
mod perf;
mod retirement;
mod shapes;
mod slot;
mod unwind;

pub use activation::Pinned;
pub use caller::Caller;
pub use definition::Code;
pub use deoptimization::{Cause, Deoptimization, Frame};
pub use error::{CallError, Error, HostError};
pub use function::{Dynamic, Function};
pub use host::HostFunction;
pub use jit::{Jit, SafepointRequest, Statistics};
pub use options::Options;
pub use sargasso_compiler::CompileError;
