//! Makes the compiler's rare paths common, for tests.

use crate::lowering::machine::Machine;
use crate::runtime::HotSpot;
use sargasso_backend::RegisterSet;
use sargasso_backend_x64::registers::*;
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, Graph, NodeId};
use std::hash::{DefaultHasher, Hash, Hasher};

/// The names of the stresses, in the order of [`Stress`]'s fields.
const NAMES: [&str; 4] = ["guards", "registers", "inlining", "phases"];
/// One optional phase in so many is left out.
const DROPPED_PHASES: u64 = 4;

/// The number of counters of how often a place has run. Places share them by a hash.
pub const STRESS_COUNTERS: usize = 1 << 16;

/// What is stressed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stress {
    /// Code deoptimizes at random, wherever it could.
    pub guards: bool,
    /// The allocator has few registers.
    pub registers: bool,
    /// Everything is inlined.
    pub inlining: bool,
    /// Each compilation leaves out some optional phases.
    pub phases: bool,
}

impl Stress {
    /// Reads a list of names, or `all`.
    pub(crate) fn parse(list: &[String]) -> Result<Self, String> {
        if let Some(unknown) = list.iter().find(|name| *name != "all" && !NAMES.contains(&name.as_str())) {
            return Err(format!("takes `all` or any of {}, not `{unknown}`", NAMES.join(", ")));
        }
        let [guards, registers, inlining, phases] =
            NAMES.map(|own| list.iter().any(|name| name == own || name == "all"));
        Ok(Self { guards, registers, inlining, phases })
    }

    /// The registers that are kept from the allocator. No instruction and no call needs one of them.
    pub(crate) fn withheld_registers(self) -> RegisterSet {
        let floats = (8..14).map(xmm);
        let withheld = [RBX, R10, R11, R13, R14].into_iter().chain(floats).filter(|_| self.registers);
        withheld.fold(RegisterSet::default(), |all, register| all | register)
    }
}

/// A number that looks random, and is the same in each run.
fn scramble(what: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    what.hash(&mut hasher);
    hasher.finish()
}

pub fn drops_phase(seed: u64, phase: &str, turn: u32) -> bool {
    scramble((seed, phase, turn)).is_multiple_of(DROPPED_PHASES)
}

/// Puts a guard that fails now and then in front of each node that can deoptimize, with that node's state.
pub fn fail_guards(g: &mut Graph, seed: u64) {
    let can_resume = |&id: &NodeId| g.kind(id).shape().deoptimizes && !g.is::<Deoptimize>(id);
    let counters = HotSpot::of(g).metadata.stress_counters();
    for id in Vec::from_iter(g.nodes().filter(can_resume)) {
        let place = scramble((seed, g.id_limit(), id));
        g.build_before(id, |b| {
            let is_spared = is_spared(b, counters, place);
            b.guard(is_spared, Trap { keeps_code: true, ..Trap::new(Reason::Constraint) });
        });
    }
}

/// The chance of a failure is about two in the number of runs so far, so a hot place does not take all the time.
fn is_spared(b: &mut Builder, counters: crate::Address, place: u64) -> NodeId {
    let counter = b.i64((counters + 4 * (place % STRESS_COUNTERS as u64)) as i64);
    let runs = b.load(counter, 0, MemoryType::I32);
    let (runs, factor) = (b.add_constant(runs, 1), b.i32((place >> 32) as i32 | 1));
    b.store(counter, 0, MemoryType::I32, runs);
    let (draw, odds) = (b.add(Mul { x: runs, y: factor }), b.add_constant(runs, 32));
    let (x, y) = (b.widen(draw, false), b.widen(odds, false));
    let (x, y) = (b.i64(2 << 32), b.add(Mul { x, y }));
    b.add(Below { x, y })
}
