//! What one process measures of one engine. Both validate, compile on one thread, and check bounds by comparing.

use crate::report::cpu_seconds;
use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSymbol, SymbolKind};
use sargasso::{Jit, Options};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use wasmtime::{Config, Engine, OptLevel, ProfilingStrategy, WasmFeatures};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Side {
    Sargasso,
    Cranelift,
}

#[derive(Serialize, Deserialize)]
pub struct Fork {
    /// From the module's bytes to callable code.
    pub compile_seconds: f64,
    pub code_bytes: usize,
    pub runs: BTreeMap<String, Run>,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub seconds: f64,
    pub checksum: u64,
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = cpu_seconds();
    work().map(|result| (cpu_seconds() - start, result))
}

/// The fastest of a few calls of each program. The first also pays for growing the memory.
fn run_all(programs: &[String], mut call: impl FnMut(&str) -> Result<u64>) -> Result<BTreeMap<String, Run>> {
    let mut run = |name: &String| {
        let calls = (0..4).map(|_| timed(|| call(name))).collect::<Result<Vec<_>>>()?;
        ensure!(calls.iter().all(|call| call.1 == calls[0].1), "the results of {name} vary");
        Ok(Run { seconds: calls.iter().map(|call| call.0).fold(f64::MAX, f64::min), checksum: calls[0].1 })
    };
    programs.iter().map(|name| Ok((name.clone(), run(name)?))).collect()
}

pub fn measure(side: Side, bytes: &[u8], programs: &[String], perf_map: bool) -> Result<Fork> {
    let profiler = if perf_map { ProfilingStrategy::PerfMap } else { ProfilingStrategy::None };
    match side {
        Side::Sargasso => measure_ours(&Jit::with_options(Options::default().perf_map(perf_map))?, bytes, programs),
        Side::Cranelift => measure_theirs(&Engine::new(configuration().profiler(profiler))?, bytes, programs),
    }
}

fn measure_ours(jit: &Jit, bytes: &[u8], programs: &[String]) -> Result<Fork> {
    let mut store = sargasso_wasm::Store::default();
    let (compile_seconds, module) = timed(|| sargasso_wasm::Module::new(jit, bytes))?;
    let code_bytes = module.functions().iter().filter_map(|function| Some(function.code()?.instructions().len())).sum();
    let exports = if programs.is_empty() { Default::default() } else { store.instantiate(&module, |_, _| None)? };
    let runs =
        run_all(programs, |name| Ok(store.call(exports.get(name).context("there is no such program")?, &[])?[0]))?;
    Ok(Fork { compile_seconds, code_bytes, runs })
}

/// Wasmtime without guard pages, and without the work that Sargasso's test bed does not do either.
fn configuration() -> Config {
    let mut config = Config::new();
    config.cranelift_opt_level(OptLevel::Speed).generate_address_map(false);
    config.wasm_features(WasmFeatures::all(), false).wasm_features(WasmFeatures::WASM2 - WasmFeatures::SIMD, true);
    config.memory_reservation(0).memory_guard_size(0).guard_before_linear_memory(false);
    // SAFETY: these only stop it from hardening its checks against speculation.
    unsafe {
        config.cranelift_flag_set("enable_heap_access_spectre_mitigation", "false");
        config.cranelift_flag_set("enable_table_access_spectre_mitigation", "false");
    }
    config
}

fn measure_theirs(engine: &Engine, bytes: &[u8], programs: &[String]) -> Result<Fork> {
    let (compile_seconds, module) = timed(|| Ok(wasmtime::Module::from_binary(engine, bytes)?))?;
    let (code_bytes, mut store) =
        (module.functions().map(|function| function.len).sum(), wasmtime::Store::new(engine, ()));
    let instance = (!programs.is_empty()).then(|| wasmtime::Instance::new(&mut store, &module, &[])).transpose()?;
    let runs = run_all(programs, |name| {
        Ok(instance
            .context("there is no instance")?
            .get_typed_func::<(), u64>(&mut store, name)?
            .call(&mut store, ())?)
    })?;
    Ok(Fork { compile_seconds, code_bytes, runs })
}

/// The bytes of the module's own functions for AArch64, from Sargasso and from Cranelift.
pub fn aarch64_sizes(bytes: &[u8]) -> Result<[u64; 2]> {
    let size = |elf: Vec<u8>, prefix: &str| {
        let file = object::File::parse(&*elf)?;
        let own = file.symbols().filter(|symbol| {
            symbol.kind() == SymbolKind::Text && symbol.name().is_ok_and(|name| name.starts_with(prefix))
        });
        anyhow::Ok(own.map(|symbol| symbol.size()).sum())
    };
    let theirs = Engine::new(configuration().target("aarch64-unknown-linux-gnu")?)?.precompile_module(bytes)?;
    let ours = sargasso_wasm::compile_object(sargasso::aot::Target::AArch64, bytes)?;
    Ok([size(ours, "function")?, size(theirs, "wasm[0]::function")?])
}
