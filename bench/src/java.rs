//! Sargasso beside C2 and C1 on the programs in `bench/java`.

use crate::allocation::{self, KERNELS};
use crate::fork::{self, Compiler, Fork};
use crate::report::{geometric_mean, median, print_table, ratio_with_interval};
use anyhow::{Context, Result, ensure};
use sargasso_jdk::Jdk;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const WORKLOADS: [&str; 9] =
    ["Javac", "Regex", "Streams", "Collections", "Xml", "BigNum", "Text", "CountUppercase", KERNELS];

#[derive(clap::Args)]
pub struct Options {
    /// The workloads to run
    #[arg(default_values = WORKLOADS, value_parser = WORKLOADS)]
    workloads: Vec<String>,
    /// How many JVMs run each workload under each compiler
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    forks: u8,
    /// The time after which a JVM is stopped, even if it is still compiling
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    /// Runs Sargasso in economy
    #[arg(long)]
    economy: bool,
    /// What `sargasso flags` prints
    #[arg(long, env = "SARGASSO_FLAGS", hide = true, allow_hyphen_values = true)]
    flags: String,
}

/// One workload's forks: for each round, Sargasso's, C2's and C1's.
struct Runs<'a> {
    workload: &'a str,
    rounds: Vec<[Fork; 3]>,
}

pub fn run(options: &Options) -> Result<()> {
    let (jdk, classes) = (Jdk::find()?, tempfile::tempdir()?);
    compile(&jdk, classes.path())?;
    let mut own_flags = shlex::split(&options.flags).context("the flags are badly quoted")?;
    own_flags.extend(options.economy.then(|| "-Dsargasso.CompilerConfiguration=economy".to_owned()));
    let compilers = [
        Compiler {
            name: "Sargasso",
            flags: [own_flags, vec!["-Dsargasso.Statistics=true".into()]].concat(),
            label: "JVMCI",
        },
        Compiler { name: "C2", flags: Vec::new(), label: "C2" },
        Compiler { name: "C1", flags: vec!["-XX:TieredStopAtLevel=1".into()], label: "C1" },
    ];
    let java = || {
        let mut java = Command::new(jdk.tool("java"));
        java.args(["-XX:+UseG1GC", "-Xmx2g", "-cp"]).arg(classes.path()).env_remove("JAVA_TOOL_OPTIONS");
        java
    };
    let (kernels, timed): (Vec<_>, Vec<_>) = options.workloads.iter().partition(|&workload| workload == KERNELS);
    let mut all: Vec<_> = timed.into_iter().map(|workload| Runs { workload, rounds: Vec::new() }).collect();
    let mut allocations = Vec::new();
    for round in 0..usize::from(options.forks) {
        if !kernels.is_empty() {
            eprintln!("round {} of {}: {KERNELS}", round + 1, options.forks);
            allocations.push(allocation::run(java, [&compilers[0], &compilers[1]], round % 2 == 1)?);
        }
        for Runs { workload, rounds } in &mut all {
            eprintln!("round {} of {}: {workload}", round + 1, options.forks);
            // The order changes from round to round, so that drift favours nobody.
            let order = (round..round + 3).map(|turn| &compilers[turn % 3]);
            let mut forks: Vec<_> = order
                .map(|compiler| fork::run(java(), compiler, workload, Duration::from_secs(options.seconds)))
                .collect::<Result<_>>()?;
            forks.rotate_right(round % 3);
            ensure!(
                forks.iter().all(|fork| fork.checksum == forks[1].checksum),
                "{workload} has another checksum than under C2"
            );
            rounds.extend(<[Fork; 3]>::try_from(forks).ok());
        }
    }
    if !all.is_empty() {
        report(&all);
    }
    allocation::report(&allocations);
    Ok(())
}

pub fn compile(jdk: &Jdk, classes: &Path) -> Result<()> {
    let sources = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/java"))?.map(|entry| Ok(entry?.path()));
    let status =
        Command::new(jdk.tool("javac")).arg("-d").arg(classes).args(sources.collect::<Result<Vec<_>>>()?).status()?;
    ensure!(status.success(), "the workloads do not compile");
    Ok(())
}

fn report(all: &[Runs<'_>]) {
    compare(all, "Peak time of an iteration, in ms", 1, |fork| fork.peak_milliseconds);
    compare(all, "Bytecodes compiled per CPU second, in kB", 0, |fork| fork.bytecodes / fork.compiler_seconds / 1e3);
    compare(all, "CPU seconds of the top tier to reach peak", 2, |fork| fork.compiler_seconds);
    compare(all, "CPU seconds of all tiers to reach peak", 2, |fork| fork.all_compilers_seconds);
    let rows = all.iter().map(|runs| {
        let total = |part: usize| {
            runs.rounds.iter().filter_map(|forks| forks[0].installs).map(|counts| counts[part]).sum::<f64>()
        };
        let unsettled = runs.rounds.iter().flatten().filter(|fork| !fork.has_settled).count();
        vec![
            runs.workload.to_owned(),
            total(0).to_string(),
            format!("{:.2}%", 100.0 * total(1) / total(0)),
            unsettled.to_string(),
        ]
    });
    print_table("All forks gave C2's checksum", &["workload", "requests", "installed", "forks stopped early"], rows);
}

/// Prints the medians of a figure, and its ratios in the same round.
fn compare(all: &[Runs<'_>], title: &str, decimals: usize, figure: impl Fn(&Fork) -> f64) {
    let ratio = |forks: &[Fork; 3], [compiler, peer]: [usize; 2]| figure(&forks[compiler]) / figure(&forks[peer]);
    let row = |name: &str, runs: &[Runs<'_>]| {
        let medians = |compiler: usize| {
            runs.iter().map(|runs| median(runs.rounds.iter().map(|forks| figure(&forks[compiler])))).collect::<Vec<_>>()
        };
        let of_round =
            |round: usize, compiler| geometric_mean(runs.iter().map(|runs| ratio(&runs.rounds[round], compiler)));
        let ratios = |compiler| {
            ratio_with_interval(&(0..runs[0].rounds.len()).map(|round| of_round(round, compiler)).collect::<Vec<_>>())
        };
        let figures = [0, 1, 2].map(|compiler| format!("{:.decimals$}", geometric_mean(medians(compiler))));
        [name.to_owned()].into_iter().chain(figures).chain([[0, 1], [2, 1], [0, 2]].map(ratios)).collect()
    };
    let rows = all.chunks(1).map(|one| row(one[0].workload, one)).chain([row("geometric mean", all)]);
    print_table(title, &["workload", "Sargasso", "C2", "C1", "Sargasso / C2", "C1 / C2", "Sargasso / C1"], rows);
}
