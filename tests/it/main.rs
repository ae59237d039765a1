//! What an embedder can do, through the `sargasso` crate alone.
// Calling compiled code is unsafe, and each test builds the code that it calls.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

mod aarch64;
mod ahead_of_time;
mod budgets;
mod building;
mod calls;
mod collector;
mod dumps;
mod escapes;
mod examples;
mod extension;
mod inlining;
mod lifetime;
mod mistakes;
mod optimizations;
mod scale;
mod speculation;
mod support;
mod text;
mod tools;
mod unwinding;
