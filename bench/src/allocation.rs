//! The bytes that small Java kernels allocate, under Sargasso and under C2.

use crate::fork::Compiler;
use crate::report::{median, print_table, ratio_with_interval};
use anyhow::{Context, Result, ensure};
use std::process::{Command, Stdio};

/// The program, which is also its name among the workloads.
pub const KERNELS: &str = "AllocationKernels";
const MILLISECONDS_PER_KERNEL: &str = "600";

/// One call of a kernel at peak.
struct Kernel {
    name: String,
    bytes: f64,
    nanoseconds: f64,
    checksum: String,
}

/// Sargasso's kernels and C2's.
pub struct Round([Vec<Kernel>; 2]);

/// Runs a JVM with each compiler. `java` gives the command up to the main class.
pub fn run(java: impl Fn() -> Command, [own, peer]: [&Compiler; 2], is_peer_first: bool) -> Result<Round> {
    let first_peer = is_peer_first.then(|| fork(java(), peer));
    let kernels = [fork(java(), own)?, first_peer.unwrap_or_else(|| fork(java(), peer))?];
    let [own, peer] = kernels.each_ref().map(|kernels| kernels.iter().map(|kernel| &kernel.checksum));
    ensure!(own.eq(peer), "an allocation kernel has another checksum than under C2");
    Ok(Round(kernels))
}

fn fork(mut java: Command, compiler: &Compiler) -> Result<Vec<Kernel>> {
    let output = java.args(&compiler.flags).args([KERNELS, MILLISECONDS_PER_KERNEL]).stdin(Stdio::null()).output()?;
    ensure!(output.status.success(), "under {}: {}", compiler.name, String::from_utf8_lossy(&output.stderr));
    let parse = |line: &str| {
        let [name, bytes, nanoseconds, checksum] = line.split(' ').collect::<Vec<_>>().try_into().ok()?;
        let (bytes, nanoseconds) = (bytes.parse().ok()?, nanoseconds.parse().ok()?);
        Some(Kernel { name: name.to_owned(), bytes, nanoseconds, checksum: checksum.to_owned() })
    };
    let lines = String::from_utf8(output.stdout)?;
    lines.lines().map(|line| parse(line).with_context(|| format!("a kernel has printed `{line}`"))).collect()
}

pub fn report(rounds: &[Round]) {
    let Some(Round([kernels, _])) = rounds.first() else { return };
    let medians = |index: usize, figure: fn(&Kernel) -> f64| {
        [0, 1].map(|compiler| median(rounds.iter().map(|round| figure(&round.0[compiler][index]))))
    };
    let rows = kernels.iter().enumerate().map(|(index, kernel)| {
        let figures = [medians(index, |kernel| kernel.bytes), medians(index, |kernel| kernel.nanoseconds)].concat();
        [kernel.name.clone()].into_iter().chain(figures.iter().map(|figure| format!("{figure:.1}"))).collect()
    });
    print_table("One call of a kernel", &["kernel", "Sargasso, bytes", "C2, bytes", "Sargasso, ns", "C2, ns"], rows);
    let mean_share = |Round([own, peer]): &Round| {
        let allocating = || own.iter().zip(peer).filter(|(_, peer)| peer.bytes > 0.0);
        allocating().map(|(own, peer)| own.bytes / peer.bytes).sum::<f64>() / allocating().count() as f64
    };
    let shares = Vec::from_iter(rounds.iter().map(mean_share));
    println!("\nWhere C2 allocates, the mean of Sargasso's bytes / C2's is {}", ratio_with_interval(&shares));
}
