//! Limits on what one compilation may take.
//!
//! A compilation that is over its budget unwinds from wherever it is, as no phase could stop halfway and leave a sound
//! graph. Loops whose work grows with their input call [`tick`].

use std::cell::Cell;
use std::panic::resume_unwind;
use std::time::{Duration, Instant};

/// So many ticks pass between two looks at the clock and the memory.
const TICKS: u32 = 64;

/// The most that one compilation may take. By default there is no limit.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The nodes that its graph has at one time.
    pub nodes: usize,
    /// Bytes.
    pub memory: usize,
    /// Elapsed time.
    pub time: Duration,
    /// Gives the bytes that the calling thread holds, for a host whose allocator counts those. Otherwise only the
    /// graph's own memory counts.
    pub memory_in_use: fn() -> usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { nodes: usize::MAX, memory: usize::MAX, time: Duration::MAX, memory_in_use: || 0 }
    }
}

/// The limit that a compilation has passed.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
pub enum OverBudget {
    /// That on nodes.
    #[error("the graph has more than its budget of {0} nodes")]
    Nodes(usize),
    /// That on memory.
    #[error("the compilation needs more than its budget of {0} bytes")]
    Memory(usize),
    /// That on time.
    #[error("the compilation takes longer than its budget of {0:?}")]
    Time(Duration),
}

thread_local! {
    /// The budget in force, and since when.
    static CURRENT: Cell<Option<(Budget, Instant)>> = const { Cell::new(None) };
    static TICKS_LEFT: Cell<u32> = const { Cell::new(0) };
}

impl Budget {
    /// Runs `body`, which unwinds with an [`OverBudget`] as its payload soon after it has passed a limit.
    pub fn enforce<T>(self, body: impl FnOnce() -> T) -> T {
        /// A front end may compile another function meanwhile.
        struct Restore(Option<(Budget, Instant)>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let has_limit = self.nodes < usize::MAX || self.memory < usize::MAX || self.time < Duration::MAX;
        let _outer = Restore(CURRENT.replace(has_limit.then(|| (self, Instant::now()))));
        body()
    }
}

/// Notes that a little work has been done, and now and then ends the compilation if it is over its budget.
#[inline]
pub fn tick() {
    match TICKS_LEFT.get().checked_sub(1) {
        Some(left) => TICKS_LEFT.set(left),
        None => check(0, 0),
    }
}

/// Ends the compilation if it is over its budget, with a graph of so many nodes and bytes.
#[cold]
pub(crate) fn check(nodes: usize, bytes: usize) {
    TICKS_LEFT.set(TICKS);
    let Some((budget, start)) = CURRENT.get() else { return };
    let exceeded = match () {
        () if nodes > budget.nodes => OverBudget::Nodes(budget.nodes),
        () if bytes.max((budget.memory_in_use)()) > budget.memory => OverBudget::Memory(budget.memory),
        () if start.elapsed() > budget.time => OverBudget::Time(budget.time),
        () => return,
    };
    resume_unwind(Box::new(exceeded))
}
