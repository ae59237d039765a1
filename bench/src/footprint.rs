//! What it costs a JVM to have Sargasso loaded, in start-up time and in memory.

use crate::report::{median, print_table, ratio_with_interval};
use anyhow::{Context, Result, ensure};
use sargasso_jdk::Jdk;
use std::process::Command;
use std::time::Instant;

/// As many iterations of javac as it takes to compile most of what is hot.
const ITERATIONS: &str = "12";

#[derive(clap::Args)]
pub struct Options {
    /// How often each JVM says hello
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    starts: u32,
    /// How many JVMs run javac under each compiler
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    forks: u32,
    /// What `sargasso flags` prints
    #[arg(long, env = "SARGASSO_FLAGS", hide = true, allow_hyphen_values = true)]
    flags: String,
}

pub fn run(options: &Options) -> Result<()> {
    let (jdk, classes) = (Jdk::find()?, tempfile::tempdir()?);
    crate::java::compile(&jdk, classes.path())?;
    let own_flags = shlex::split(&options.flags).context("the flags are badly quoted")?;
    // `sargasso java` leaves that flag out, and so loads the library only when a method is hot.
    let lazy_flags: Vec<_> = own_flags.iter().filter(|flag| !flag.ends_with("EagerJVMCI")).cloned().collect();
    let java = |flags: &[String]| {
        let mut java = Command::new(jdk.tool("java"));
        java.args(flags).arg("-cp").arg(classes.path()).env_remove("JAVA_TOOL_OPTIONS");
        java
    };
    compare_starts(options.starts, [java(&[]), java(&lazy_flags), java(&own_flags)])?;
    let peaks = |_| Ok([sargasso_peak(java(&own_flags))?, c2_peak(java(&[]))?]);
    let peaks = (0..options.forks).map(peaks).collect::<Result<Vec<_>>>()?;
    let figures = [0, 1].map(|side| format!("{:.1}", median(peaks.iter().map(|both| both[side] / f64::from(1 << 20)))));
    let ratio = ratio_with_interval(&Vec::from_iter(peaks.iter().map(|[ours, theirs]| ours / theirs)));
    let row = ["Javac".to_owned()].into_iter().chain(figures).chain([ratio]).collect();
    print_table("The most memory for one compilation, in MiB", &["workload", "Sargasso", "C2", "Sargasso / C2"], [row]);
    Ok(())
}

/// The CPU time of the children that have ended.
fn children_seconds() -> f64 {
    // SAFETY: zero is valid for all of its fields, and the call only fills them in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

/// The first JVM is the plain one.
fn compare_starts(starts: u32, mut jvms: [Command; 3]) -> Result<()> {
    jvms.iter_mut().for_each(|java| _ = java.arg("Hello"));
    let mut times: [Vec<[f64; 2]>; 3] = Default::default();
    for turn in (0..starts as usize).flat_map(|round| round..round + 3) {
        let (cpu, start) = (children_seconds(), Instant::now());
        ensure!(jvms[turn % 3].output()?.stdout == b"Hello\n", "a JVM has not said hello");
        times[turn % 3].push([children_seconds() - cpu, start.elapsed().as_secs_f64()]);
    }
    let row = |(name, own): (&str, &Vec<[f64; 2]>)| {
        let ratio = |clock: usize| {
            ratio_with_interval(&Vec::from_iter(
                own.iter().zip(&times[0]).map(|(own, plain)| own[clock] / plain[clock]),
            ))
        };
        vec![name.to_owned(), format!("{:.1}", 1e3 * median(own.iter().map(|time| time[0]))), ratio(0), ratio(1)]
    };
    let rows = ["java", "flags of `sargasso java`", "flags of `sargasso flags`"].into_iter().zip(&times).map(row);
    print_table("Hello world", &["JVM", "CPU ms", "CPU / java's", "elapsed / java's"], rows);
    Ok(())
}

fn run_javac(mut java: Command, flags: &[&str]) -> Result<String> {
    let output = java.args(flags).args(["-XX:+UseG1GC", "-Xmx2g", "Workloads", "Javac", ITERATIONS]).output()?;
    ensure!(output.status.success(), "javac has failed");
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn sargasso_peak(java: Command) -> Result<f64> {
    let report = run_javac(java, &["-Dsargasso.Statistics=true"])?;
    let kibibytes = report
        .lines()
        .find_map(|line| line.trim().strip_prefix("peak memory: ")?.split(' ').next()?.parse::<f64>().ok());
    Ok(1024.0 * kibibytes.context("Sargasso has printed no peak")?)
}

/// Each compilation prints a line such as `c2 (812) (ok) Arena usage A::b(()V): Total Usage: 917488 [...`.
fn c2_peak(java: Command) -> Result<f64> {
    let report = run_javac(java, &["-XX:CompileCommand=quiet", "-XX:CompileCommand=MemStat,*.*,print"])?;
    let usages = report
        .lines()
        .filter(|line| line.starts_with("c2 "))
        .filter_map(|line| line.split_once("Total Usage: ")?.1.split(' ').next()?.parse().ok());
    usages.reduce(f64::max).context("C2 has printed no usage")
}
