//! Runs many random Java programs. `cargo xtask fuzz java` starts it.

use anyhow::{Context, Result};
use clap::Parser;
use sargasso_fuzz_java::{Fuzzer, Program};
use sargasso_jdk::Jdk;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

const MAX_FAILURES: u64 = 5;

/// Compares Sargasso's code with the JVM's interpreter, on random Java programs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask fuzz java", args_override_self = true)]
struct Arguments {
    /// The number of programs [default: 100, or no limit with --minutes]
    #[arg(long)]
    programs: Option<u64>,
    /// The first program's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The number of threads [default: one for each processor]
    #[arg(long)]
    threads: Option<usize>,
    /// Starts no program after this time
    #[arg(long)]
    minutes: Option<f64>,
    /// The `sargasso` command to test
    #[arg(long, value_name = "PATH")]
    sargasso: PathBuf,
    /// Where programs run, and those that fail stay
    #[arg(long, value_name = "PATH", default_value = "target/fuzz-java")]
    folder: PathBuf,
    /// Never passes -Dsargasso.Stress
    #[arg(long)]
    no_stress: bool,
    /// Prints the first program's source, and runs nothing
    #[arg(long)]
    print: bool,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    if arguments.print {
        print!("{}", Program::generate(arguments.seed).source());
        return Ok(ExitCode::SUCCESS);
    }
    let path = &arguments.sargasso;
    let sargasso = path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?;
    let fuzzer = Fuzzer { jdk: Jdk::find()?, folder: arguments.folder.clone(), stress: !arguments.no_stress };
    let failures = run_all(&arguments, |seed| match fuzzer.check(seed, || Command::new(&sargasso)) {
        Ok(failure) => failure.map(|failure| failure.to_string()),
        Err(error) => Some(format!("seed {seed} cannot be checked: {error:#}")),
    });
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Checks seeds until a limit is reached, prints each complaint, and gives their number.
fn run_all(arguments: &Arguments, check: impl Fn(u64) -> Option<String> + Sync) -> u64 {
    let threads = arguments.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    let programs = arguments.programs.unwrap_or(if arguments.minutes.is_some() { u64::MAX } else { 100 });
    let (start, [started, finished, failures]) = (Instant::now(), [0; 3].map(AtomicU64::new));
    let has_time = || arguments.minutes.is_none_or(|minutes| start.elapsed().as_secs_f64() < minutes * 60.0);
    let goes_on = |&index: &u64| index < programs && failures.load(Relaxed) < MAX_FAILURES && has_time();
    let work = || {
        while let Some(index) = Some(started.fetch_add(1, Relaxed)).filter(goes_on) {
            let seed = arguments.seed.wrapping_add(index);
            if index % 20 == 0 {
                eprintln!("seed {seed}");
            }
            if let Some(complaint) = check(seed) {
                println!("{complaint}");
                failures.fetch_add(1, Relaxed);
            }
            finished.fetch_add(1, Relaxed);
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    println!("{} programs, {} failures", finished.load(Relaxed), failures.load(Relaxed));
    failures.into_inner()
}
