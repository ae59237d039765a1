//! Measures Sargasso beside its peers. Run it through `cargo xtask bench`.

mod allocation;
mod footprint;
mod fork;
mod ir;
mod java;
mod report;
mod storage;
mod view;
mod wasm;

use clap::Parser;

/// Measures Sargasso beside its peers, in CPU time.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
enum Benchmark {
    /// The time for hello world and the most memory for a compilation, beside the stock JDK
    Footprint(footprint::Options),
    /// Compile time and memory for functions of several shapes and sizes, beside Cranelift
    Ir(ir::Options),
    /// Peak time and compile speed on Java programs, beside C2 and C1
    Java(java::Options),
    /// Time and memory for each node of a graph, beside a plain arena
    Storage(storage::Options),
    /// The time to record a dump, to write it in each format, and to open its page in Chromium
    View(view::Options),
    /// Compile time and run time of WebAssembly, beside Wasmtime with Cranelift
    Wasm(wasm::Options),
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Footprint(options) => footprint::run(&options),
        Benchmark::Ir(options) => ir::run(&options),
        Benchmark::Java(options) => java::run(&options),
        Benchmark::Storage(options) => storage::run(&options),
        Benchmark::View(options) => view::run(&options),
        Benchmark::Wasm(options) => wasm::run(&options),
    }
}
