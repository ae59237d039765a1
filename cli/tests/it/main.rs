//! Tests of the whole product: the `sargasso` command, and a real JDK 25 with the library that it carries.
//!
//! A debug build verifies every graph after every phase and checks every allocation, so each run tests those too.

mod bgv;
mod browser;
mod command;
mod compiled_code;
mod corpus;
mod deoptimizing;
mod dumps;
mod failures;
mod graph;
mod harness;
mod inlining;
mod installs;
mod launching;
mod maven;
mod options;
mod soak;
mod text;
mod threads;
mod tools;
mod viewer;
mod workloads;
