//! The time from a builder's first call to callable code, beside Cranelift.

mod cranelift;
mod ours;
mod program;

use crate::report::{cpu_seconds, geometric_mean, median, print_table, ratio_with_interval};
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use program::{Shape, Step, WORDS, generate};
use std::process::Command;

/// A process compiles different functions of one size until they add up to this many operations.
const OPERATIONS_PER_FORK: usize = 200_000;

#[derive(clap::Args)]
pub struct Options {
    /// How many processes each compiler gets for each function
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..))]
    forks: u64,
    /// The numbers of operations
    #[arg(long, value_delimiter = ',', default_value = "30,1000,20000,200000", value_parser = clap::value_parser!(u32).range(1..))]
    sizes: Vec<u32>,
    /// The shapes
    #[arg(long, value_delimiter = ',', default_value = "straight,branchy,loopy,switch")]
    shapes: Vec<Shape>,
    /// Measures one compiler in this process, with the first size and shape, and prints the raw figures
    #[arg(long)]
    only: Option<Side>,
    /// The first function's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Side {
    Sargasso,
    Cranelift,
}

struct Compiled {
    entry: *const u8,
    size: usize,
    _owner: Option<sargasso::Code>,
}

trait Compiler {
    fn compile(&mut self, steps: &[Step]) -> Result<Compiled>;
}

/// What one process has measured, for each operation.
struct Fork {
    nanoseconds: f64,
    peak_bytes: f64,
    code_bytes: f64,
    checksum: f64,
}

/// Compiles one function with branches, of about so many operations.
pub fn compile_branchy(jit: &mut sargasso::Jit, operations: usize, seed: u64) -> Result<()> {
    Compiler::compile(jit, &generate(Shape::Branchy, operations, seed)).map(drop)
}

pub fn run(options: &Options) -> Result<()> {
    if let Some(side) = options.only {
        return measure(side, options.shapes[0], options.sizes[0] as usize, options.seed);
    }
    let (mut rows, mut speedups) = (Vec::new(), Vec::new());
    for (&shape, &size) in options.shapes.iter().flat_map(|shape| options.sizes.iter().map(move |size| (shape, size))) {
        let pair = |round| Ok([fork(Side::Sargasso, shape, size, round)?, fork(Side::Cranelift, shape, size, round)?]);
        let pairs = (0..options.forks).map(|round| pair(options.seed + round * 100_000)).collect::<Result<Vec<_>>>()?;
        ensure!(
            pairs.iter().all(|[ours, theirs]| ours.checksum == theirs.checksum),
            "{shape:?} {size}: the results differ"
        );
        let ratios: Vec<_> = pairs.iter().map(|[ours, theirs]| theirs.nanoseconds / ours.nanoseconds).collect();
        let both = |figure: fn(&Fork) -> f64, digits: usize| {
            let [ours, theirs] = [0, 1].map(|side| median(pairs.iter().map(|pair| figure(&pair[side]))));
            format!("{ours:.digits$} ({theirs:.digits$})")
        };
        let figures =
            [both(|fork| fork.nanoseconds, 0), both(|fork| fork.peak_bytes, 0), both(|fork| fork.code_bytes, 1)];
        rows.push(
            [format!("{shape:?}"), size.to_string(), ratio_with_interval(&ratios)].into_iter().chain(figures).collect(),
        );
        speedups.push(geometric_mean(ratios));
    }
    let header = ["Shape", "Operations", "Rate / Cranelift's", "ns", "Peak bytes", "Code bytes"];
    print_table("For each operation, Sargasso's figure (Cranelift's)", &header, rows);
    println!("\nGeometric mean of the rates: {:.2}", geometric_mean(speedups));
    Ok(())
}

fn fork(side: Side, shape: Shape, size: u32, seed: u64) -> Result<Fork> {
    let arguments = format!("ir --only {side:?} --shapes {shape:?} --sizes {size} --seed {seed}").to_lowercase();
    let output = Command::new(std::env::current_exe()?).args(arguments.split(' ')).output()?;
    ensure!(output.status.success(), "`{arguments}` has failed: {}", String::from_utf8_lossy(&output.stderr));
    let figures: Vec<f64> =
        String::from_utf8(output.stdout)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let [nanoseconds, peak_bytes, code_bytes, checksum] = figures[..].try_into()?;
    Ok(Fork { nanoseconds, peak_bytes, code_bytes, checksum })
}

fn measure(side: Side, shape: Shape, size: usize, seed: u64) -> Result<()> {
    let count = OPERATIONS_PER_FORK.div_ceil(size);
    let functions: Vec<_> = (0..count as u64).map(|index| generate(shape, size, seed + index)).collect();
    let mut compiler: Box<dyn Compiler> = match side {
        Side::Sargasso => Box::new(sargasso::Jit::new()?),
        Side::Cranelift => Box::new(cranelift::Cranelift::new()?),
    };
    // This pays for what is set up once, and brings the compiler's own code into memory.
    compiler.compile(&generate(shape, 100, u64::MAX))?;
    let (mut compiled, resident, start) = (Vec::with_capacity(count), kilobytes("RssAnon")?, cpu_seconds());
    compiled.push(compiler.compile(&functions[0])?);
    let (first, peak_bytes) =
        (cpu_seconds() - start, 1024.0 * (kilobytes("VmHWM")? - kilobytes("RssFile")? - resident));
    let start = cpu_seconds();
    functions[1..].iter().try_for_each(|steps| compiler.compile(steps).map(|code| compiled.push(code)))?;
    let (seconds, operations) = (first + cpu_seconds() - start, (count * size) as f64);
    let code_bytes = compiled.iter().map(|code| code.size).sum::<usize>() as f64;
    println!(
        "{} {} {} {}",
        1e9 * seconds / operations,
        peak_bytes / size as f64,
        code_bytes / operations,
        checksum(&compiled)
    );
    Ok(())
}

fn checksum(functions: &[Compiled]) -> u32 {
    let mut rng = fastrand::Rng::with_seed(1);
    functions.iter().fold(0, |sum: u32, code| {
        let mut memory = [(); WORDS].map(|()| rng.i64(..));
        // SAFETY: the code has this signature, and accesses these words only.
        let result = unsafe {
            std::mem::transmute::<*const u8, extern "C" fn(*mut i64) -> i64>(code.entry)(memory.as_mut_ptr())
        };
        memory
            .iter()
            .chain([&result])
            .fold(sum, |sum, word| sum.wrapping_mul(31).wrapping_add((word ^ word >> 32) as u32))
    })
}

/// A figure of this process's memory.
fn kilobytes(name: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(name)).context("the kernel does not report it")?;
    Ok(line.trim_matches(|c: char| !c.is_ascii_digit()).parse()?)
}
