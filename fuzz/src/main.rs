//! Runs many random programs. `cargo xtask fuzz` starts it.

use clap::Parser;
use sargasso_fuzz::Fuzzer;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MAX_FAILURES: u64 = 5;

/// Compares the interpreter, unoptimized code and optimized code with Rust, on random programs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask fuzz")]
struct Arguments {
    /// The number of programs
    #[arg(long, default_value_t = 1_000_000)]
    programs: u64,
    /// The first program's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The number of threads [default: one for each processor]
    #[arg(long)]
    threads: Option<usize>,
    /// Prints each seed before its program runs, to find one that crashes or hangs
    #[arg(long)]
    trace: bool,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let threads = arguments.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    let [started, finished, failures] = [0; 3].map(AtomicU64::new);
    let work = || {
        let (fuzzer, next) = (Fuzzer::default(), || started.fetch_add(1, Relaxed));
        while let Some(index) =
            Some(next()).filter(|&index| index < arguments.programs && failures.load(Relaxed) < MAX_FAILURES)
        {
            let seed = arguments.seed.wrapping_add(index);
            if arguments.trace || index % 50_000 == 0 {
                eprintln!("seed {seed}");
            }
            if let Err(failure) = fuzzer.check(seed) {
                println!("{failure:?}");
                failures.fetch_add(1, Relaxed);
            }
            finished.fetch_add(1, Relaxed);
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    println!("{} programs, {} failures", finished.load(Relaxed), failures.load(Relaxed));
    if failures.into_inner() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
