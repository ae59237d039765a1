//! What it costs to look at a compilation.

use crate::report::{cpu_seconds, median, print_table};
use anyhow::{Context, Result, ensure};
use sargasso::Jit;
use sargasso::view::Show;
use std::process::Command;
use std::sync::mpsc;
use std::time::Instant;

const CHROMIUM_FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --window-size=1600,1000 --virtual-time-budget=1000 --user-data-dir=profile \
    --screenshot=page.png";

#[derive(clap::Args)]
pub struct Options {
    /// How many functions of each size are measured
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..))]
    rounds: u64,
    /// The numbers of operations, each of which gives about two nodes
    #[arg(long, value_delimiter = ',', default_value = "25,250,2500,25000", value_parser = clap::value_parser!(u32).range(1..))]
    sizes: Vec<u32>,
}

pub fn run(options: &Options) -> Result<()> {
    let row = |&size: &u32| {
        let rounds = (0..options.rounds).map(|seed| measure(size as usize, seed)).collect::<Result<Vec<_>>>()?;
        let column = |index: usize| median(rounds.iter().map(|round| round[index]));
        Ok((0..rounds[0].len()).map(column).map(|figure| format!("{figure:.0$}", usize::from(figure < 10.0))).collect())
    };
    print_table(
        "Milliseconds, by the median: of CPU time, but for opening, which is elapsed time beyond that of an empty page",
        &["Nodes", "Compile", "Compile and record", "Text", "SVG", "BGV", "HTML", "Page, MB", "Open"],
        options.sizes.iter().map(row).collect::<Result<Vec<_>>>()?,
    );
    Ok(())
}

fn timed<T>(body: impl FnOnce() -> T) -> (T, f64) {
    let start = cpu_seconds();
    (body(), (cpu_seconds() - start) * 1e3)
}

fn measure(operations: usize, seed: u64) -> Result<[f64; 9]> {
    let (sender, dumps) = mpsc::channel();
    let dumping = Jit::with_options(sargasso::Options::default().on_dump(move |dump| _ = sender.send(dump)))?;
    let [(plain, compile), (recorded, record)] =
        [Jit::new()?, dumping].map(|mut jit| timed(|| crate::ir::compile_branchy(&mut jit, operations, seed)));
    let dump = plain.and(recorded).and_then(|()| Ok(dumps.recv()?))?;
    let (graph, (page, html)) = (dump.after("high")?, timed(|| dump.html()));
    let [text, svg, bgv] = [timed(|| graph.text()).1, timed(|| graph.svg(Show::default())).1, timed(|| dump.bgv()).1];
    let open = milliseconds_to_show(&page)? - milliseconds_to_show("<p>Empty")?;
    Ok([graph.node_count() as f64, compile, record, text, svg, bgv, html, page.len() as f64 / 1e6, open])
}

/// From starting the browser to its screenshot of the finished page.
fn milliseconds_to_show(page: &str) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("page.html"), page)?;
    let mut chromium = Command::new(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
    chromium
        .args(CHROMIUM_FLAGS.split_whitespace().chain(rustix::process::geteuid().is_root().then_some("--no-sandbox")));
    let start = Instant::now();
    let output =
        chromium.arg(folder.path().join("page.html")).current_dir(&folder).output().context("cannot run chromium")?;
    ensure!(folder.path().join("page.png").exists(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(start.elapsed().as_secs_f64() * 1e3)
}
