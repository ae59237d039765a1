//! Runs one workload in a fresh JVM until it has reached its peak.

use crate::report::median;
use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// The peak is the median of this many last iterations.
const WINDOW: usize = 8;
const MIN_ITERATIONS: usize = 16;
/// The compilers are done when they take at most this share of the workload's own CPU time over the window.
const QUIET_SHARE: f64 = 0.05;

/// A top-tier compiler.
pub struct Compiler {
    pub name: &'static str,
    pub flags: Vec<String>,
    /// How its threads' names start, and its line of `-XX:+CITime`.
    pub label: &'static str,
}

/// What one JVM did.
pub struct Fork {
    pub checksum: String,
    pub has_settled: bool,
    /// The CPU time of the workload's thread for one iteration.
    pub peak_milliseconds: f64,
    /// The CPU time of the top tier's threads.
    pub compiler_seconds: f64,
    /// The same with C1's, which feeds it.
    pub all_compilers_seconds: f64,
    /// The bytes of bytecode that the top tier compiled, with all that it inlined.
    pub bytecodes: f64,
    /// The number of Sargasso's requests, and of those that it installed.
    pub installs: Option<[f64; 2]>,
}

/// Stops the JVM if measuring it fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// `java` is the command up to the main class.
pub fn run(mut java: Command, compiler: &Compiler, workload: &str, time_limit: Duration) -> Result<Fork> {
    let (reader, writer) = std::io::pipe()?;
    java.args(&compiler.flags).args([
        "-XX:+CITime",
        "-XX:-UseDynamicNumberOfCompilerThreads",
        "Workloads",
        workload,
        "1000000",
    ]);
    let jvm = Running(java.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?);
    drop(java);
    let (mut lines, start) = (BufReader::new(reader).lines(), Instant::now());
    let (mut times, mut compiling, mut messages) = (Vec::new(), Vec::new(), String::new());
    let (checksum, has_settled) = loop {
        let Some(line) = lines.next().transpose()? else {
            bail!("{workload} has failed under {}:\n{messages}", compiler.name)
        };
        let [_, _, _, time, checksum] = line.split(' ').collect::<Vec<_>>()[..] else {
            messages += &(line + "\n");
            continue;
        };
        times.push(time.parse::<f64>().with_context(|| line.clone())?);
        compiling.push(cpu_seconds(&jvm.0, &["C1", "C2", "JVMCI"])?);
        let has_settled = times.len() >= MIN_ITERATIONS && is_quiet(&times, &compiling);
        if has_settled || times.len() > WINDOW && start.elapsed() > time_limit {
            break (checksum.to_owned(), has_settled);
        }
    };
    let (compiler_seconds, all_compilers_seconds) =
        (cpu_seconds(&jvm.0, &[compiler.label])?, compiling[compiling.len() - 1]);
    kill_process(Pid::from_child(&jvm.0), Signal::TERM)?;
    let report: Vec<String> = lines.collect::<Result<_, _>>()?;
    let count = |name| report.iter().find_map(|line| line.trim().strip_prefix(name)?.parse().ok());
    Ok(Fork {
        checksum,
        has_settled,
        peak_milliseconds: median(times[times.len() - WINDOW..].iter().copied()),
        compiler_seconds,
        all_compilers_seconds,
        bytecodes: bytecodes(&report, compiler.label).context("the JVM has printed no compiler times")?,
        installs: count("requests: ").zip(count("installed: ")).map(Into::into),
    })
}

fn is_quiet(times: &[f64], compiling: &[f64]) -> bool {
    let last = times.len() - 1;
    1e3 * (compiling[last] - compiling[last - WINDOW])
        <= QUIET_SHARE * times[times.len() - WINDOW..].iter().sum::<f64>()
}

/// The CPU time so far of the threads whose names start with one of `labels`.
fn cpu_seconds(process: &Child, labels: &[&str]) -> Result<f64> {
    let mut nanoseconds = 0.0;
    for thread in fs::read_dir(format!("/proc/{}/task", process.id()))? {
        let thread = thread?.path();
        if fs::read_to_string(thread.join("comm")).is_ok_and(|name| labels.iter().any(|label| name.starts_with(label)))
        {
            nanoseconds +=
                fs::read_to_string(thread.join("schedstat"))?.split(' ').next().unwrap_or_default().parse::<f64>()?;
        }
    }
    Ok(nanoseconds / 1e9)
}

/// Sums the bytes in a line such as `C2 {speed: ...; standard: 9.2 s, 705039 bytes, 1679 methods; osr: ...`.
fn bytecodes(report: &[String], label: &str) -> Option<f64> {
    let line = report.iter().find(|line| line.trim().starts_with(label) && line.contains("{speed:"))?;
    line.split(", ").filter_map(|part| part.strip_suffix(" bytes")).map(|bytes| bytes.parse::<f64>().ok()).sum()
}
