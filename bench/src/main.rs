//! Measures Sargasso beside its peers. Run it through `cargo xtask bench`.

mod fork;
mod java;
mod report;

use clap::Parser;

/// Measures Sargasso beside its peers, in CPU time.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
enum Benchmark {
    /// Peak time and compile speed on Java programs, beside C2 and C1
    Java(java::Options),
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Java(options) => java::run(&options),
    }
}
