//! Compile time and run time of WebAssembly, beside Wasmtime's Cranelift.

mod engines;
mod inputs;

use crate::report::{geometric_mean, median, print_table, ratio_with_interval};
use anyhow::{Context, Result, ensure};
use engines::{Fork, Side};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROGRAMS: &str =
    "deflate,brotli,sha256,sha3,json,markdown,regex,interpreter,fourier,gravity,jpeg,big_integers,collections";

#[derive(clap::Args)]
pub struct Options {
    /// Modules to compile only. Without any, it compiles modules from npm, and runs programs
    modules: Vec<PathBuf>,
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
    /// How many processes each compiler gets for each module
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    forks: u64,
    /// Compares the size of the code for AArch64, and measures no time
    #[arg(long, conflicts_with = "json")]
    aarch64: bool,
    /// Exported functions of the last module to run. Each returns a checksum as an i64
    #[arg(long, value_delimiter = ',', requires = "modules")]
    run: Vec<String>,
    /// Measures one compiler on the last module in this process, and prints the raw figures
    #[arg(long, requires = "modules")]
    only: Option<Side>,
    /// Tells `perf` the names of the compiled functions
    #[arg(long, requires = "only")]
    perf_map: bool,
    /// A Rust compiler that has the target wasm32-unknown-unknown
    #[arg(long, env = "SARGASSO_WASM_RUSTC", default_value = "rustc")]
    rustc: PathBuf,
}

/// The same thing measured in each pair of processes.
struct Comparison {
    name: String,
    /// Sargasso's, and then Cranelift's.
    seconds: Vec<[f64; 2]>,
    code_bytes: Option<[usize; 2]>,
}

pub fn run(options: &Options) -> Result<()> {
    let (mut modules, mut programs) = (options.modules.clone(), options.run.clone());
    if modules.is_empty() {
        modules = [inputs::fetch_modules()?, vec![inputs::build_programs(&options.rustc)?]].concat();
        programs = PROGRAMS.split(',').map(str::to_owned).collect();
    }
    let last = &modules[modules.len() - 1];
    if let Some(side) = options.only {
        println!("{}", json!(engines::measure(side, &read(last)?, &programs, options.perf_map)?));
        return Ok(());
    }
    if options.aarch64 {
        return compare_sizes(&modules);
    }
    let (mut compiling, mut running) = (Vec::new(), Vec::new());
    for module in &modules {
        let programs = if module == last { &programs[..] } else { &[] };
        let pair = |_| Ok([fork(Side::Sargasso, module, programs)?, fork(Side::Cranelift, module, programs)?]);
        let pairs = (0..options.forks).map(pair).collect::<Result<Vec<_>>>()?;
        let seconds = |of: &dyn Fn(&Fork) -> f64| pairs.iter().map(|pair| pair.each_ref().map(of)).collect();
        let code_bytes = Some(pairs[0].each_ref().map(|fork| fork.code_bytes));
        compiling.push(Comparison {
            name: name_of(module),
            seconds: seconds(&|fork| fork.compile_seconds),
            code_bytes,
        });
        for name in programs {
            let agree = |[ours, theirs]: &[Fork; 2]| ours.runs[name].checksum == theirs.runs[name].checksum;
            ensure!(pairs.iter().all(agree), "the results of {name} differ");
            running.push(Comparison {
                name: name.clone(),
                seconds: seconds(&|fork| fork.runs[name].seconds),
                code_bytes: None,
            });
        }
    }
    let mut object = serde_json::Map::new();
    for (key, items, comparisons, ratio) in [
        ("compile_speedup", "modules", compiling, (|[ours, theirs]| theirs / ours) as Ratio),
        ("run_time_ratio", "programs", running, |[ours, theirs]| ours / theirs),
    ] {
        match options.json {
            _ if comparisons.is_empty() => {}
            true => object.extend(as_json(key, items, &comparisons, ratio)),
            false => print(key, &comparisons, ratio),
        }
    }
    options.json.then(|| println!("{}", json!(object)));
    Ok(())
}

type Ratio = fn([f64; 2]) -> f64;

impl Comparison {
    fn ratios(&self, ratio: Ratio) -> Vec<f64> {
        self.seconds.iter().copied().map(ratio).collect()
    }

    fn medians(&self) -> [f64; 2] {
        [0, 1].map(|side| median(self.seconds.iter().map(|pair| pair[side])))
    }
}

/// For each round of processes, the geometric mean over all comparisons.
fn rounds(all: &[Comparison], ratio: Ratio) -> Vec<f64> {
    (0..all[0].seconds.len()).map(|round| geometric_mean(all.iter().map(|one| ratio(one.seconds[round])))).collect()
}

fn as_json(key: &str, items: &str, all: &[Comparison], ratio: Ratio) -> [(String, serde_json::Value); 2] {
    let item = |one: &Comparison| {
        let [ours, theirs] = one.medians();
        json!({ "name": one.name, key: geometric_mean(one.ratios(ratio)), "sargasso_seconds": ours, "cranelift_seconds": theirs })
    };
    [(key.to_owned(), json!(geometric_mean(rounds(all, ratio)))), (items.to_owned(), all.iter().map(item).collect())]
}

fn print(key: &str, all: &[Comparison], ratio: Ratio) {
    let row = |one: &Comparison| {
        let times = one.medians().map(|seconds| format!("{:.1}", 1e3 * seconds));
        let size = one.code_bytes.map(|[ours, theirs]| format!("{:.2}", ours as f64 / theirs as f64));
        [one.name.clone(), ratio_with_interval(&one.ratios(ratio))].into_iter().chain(times).chain(size).collect()
    };
    let header = ["", key, "Sargasso ms", "Cranelift ms", "Code size / Cranelift's"];
    let title = format!("{key}: {}", ratio_with_interval(&rounds(all, ratio)));
    print_table(&title, &header[..4 + usize::from(all[0].code_bytes.is_some())], all.iter().map(row));
}

fn compare_sizes(modules: &[PathBuf]) -> Result<()> {
    let row = |module: &PathBuf| {
        let [ours, theirs] = engines::aarch64_sizes(&read(module)?)?;
        Ok(vec![
            name_of(module),
            (ours / 4).to_string(),
            (theirs / 4).to_string(),
            format!("{:.2}", ours as f64 / theirs as f64),
        ])
    };
    let rows = modules.iter().map(row).collect::<Result<Vec<_>>>()?;
    print_table("AArch64 code, in words of one instruction", &["", "Sargasso", "Cranelift", "Ratio"], rows);
    Ok(())
}

fn read(module: &Path) -> Result<Vec<u8>> {
    std::fs::read(module).with_context(|| module.display().to_string())
}

fn name_of(module: &Path) -> String {
    module.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn fork(side: Side, module: &Path, programs: &[String]) -> Result<Fork> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["wasm", "--only", &format!("{side:?}").to_lowercase()]);
    let output = command.args(programs.iter().map(|name| format!("--run={name}"))).arg("--").arg(module).output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{side:?} has failed on {}: {}\n{errors}", module.display(), output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}
