//! Counts what each compiler thread has allocated, and gives memory back when one is idle.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// The system's allocator, with a count for each thread.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local! {
    /// The bytes that the thread has allocated less those that it has freed, and the most of that since it was asked.
    static HELD: Cell<[isize; 2]> = const { Cell::new([0; 2]) };
}

fn count(change: isize) {
    HELD.with(|held| {
        let [now, peak] = held.get();
        held.set([now + change, peak.max(now + change)]);
    });
}

// SAFETY: each method passes its arguments on to the system's allocator, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's guarantees are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.realloc(block, layout, size) }
    }
}

pub const METER: sargasso_hotspot::MemoryMeter = sargasso_hotspot::MemoryMeter {
    in_use: || HELD.get()[0].max(0) as usize,
    take_peak: || HELD.replace([HELD.get()[0]; 2])[1].max(0) as usize,
};

/// Frees what this thread keeps between compilations, and has the C library return its free pages to the system.
pub fn release() {
    if let Some(started) = crate::startup::started() {
        started.jit.release_memory();
    }
    // SAFETY: it has no preconditions.
    unsafe { libc::malloc_trim(0) };
}
