//! What it costs to store nodes as entities, beside a plain arena.

mod arena;
mod cases;

use crate::report::{cpu_seconds, median, print_table};
use cases::{CASES, Pass};

const SIZES: [usize; 3] = [30, 1_000, 100_000];
/// A small graph is repeated up to this, as reading the clock takes a system call.
const NODES_PER_SAMPLE: usize = 100_000;

#[derive(clap::Args)]
pub struct Options {
    /// How many samples each figure is the median of
    #[arg(long, default_value_t = 31, value_parser = clap::value_parser!(u16).range(1..))]
    samples: u16,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let header = ["", "30 nodes", "1,000", "100,000"];
    let row = |name: &str, cells: [String; 3]| [name.to_owned()].into_iter().chain(cells).collect();
    let times = CASES.iter().map(|case| {
        let cell = |size| compare((case.graph)(size), case.arena.map(|arena| arena(size)), size, options.samples);
        row(case.name, SIZES.map(cell))
    });
    print_table("CPU time, ns per node (plain arena)", &header, times);

    let bytes = SIZES.map(bytes_per_node);
    let rows = ["In a new world", "Detached"].into_iter().enumerate();
    let rows = rows.map(|(form, name)| row(name, bytes.map(|forms| forms[form].to_string())));
    print_table("Bytes per node, with spare capacity", &header, rows);
    Ok(())
}

/// The samples alternate, so that a disturbance meets both sides alike. The first warms them up.
fn compare(graph: Pass, arena: Option<Pass>, size: usize, samples: u16) -> String {
    let mut passes: Vec<_> = [graph].into_iter().chain(arena).collect();
    let rounds: Vec<Vec<_>> =
        (0..=samples).map(|_| passes.iter_mut().map(|pass| sample(pass, size)).collect()).collect();
    let time = |side: usize| median(rounds[1..].iter().map(|round| round[side]));
    if passes.len() == 1 { format!("{:.1}", time(0)) } else { format!("{:.1} ({:.1})", time(0), time(1)) }
}

fn sample(pass: &mut Pass, size: usize) -> f64 {
    let (repeats, start) = (NODES_PER_SAMPLE / size, cpu_seconds());
    (0..repeats).for_each(|_| pass());
    1e9 * (cpu_seconds() - start) / (repeats * size) as f64
}

/// What the graph adds to an empty world, and the size of its detached copy. Many copies of a small graph even out what
/// the allocator caches.
fn bytes_per_node(size: usize) -> [usize; 2] {
    let copies = NODES_PER_SAMPLE / size;
    let mut worlds: Vec<_> = (0..copies).map(|_| sargasso::ir::GraphWorld::default()).collect();
    let empty = allocated_bytes();
    worlds.iter_mut().for_each(|world| cases::build_function(world, size));
    let built = allocated_bytes();
    let _detached: Vec<_> = worlds.iter_mut().map(cases::encode).collect();
    [built - empty, allocated_bytes() - built].map(|bytes| bytes / (copies * size))
}

/// Asks the C library, since a counting allocator would slow every benchmark's peer.
fn allocated_bytes() -> usize {
    // SAFETY: the function takes no arguments, and only reads the allocator's statistics.
    let statistics = unsafe { libc::mallinfo2() };
    statistics.uordblks + statistics.hblkhd
}
