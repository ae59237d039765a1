//! Frees functions that only each other's code keeps alive.
//!
//! A function without a handle is an orphan. Nothing can come to refer to one, so a count of its references can only be
//! too high. An orphan whose references all come from orphans that are unreachable too is garbage (trial deletion).

use crate::slot::Slot;
use hashbrown::HashMap;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

/// A search visits all orphans, so one is made for every so many of them that there are changes.
const ORPHANS_PER_CHANGE: usize = 32;

#[derive(Default)]
pub struct Cycles {
    handles: AtomicUsize,
    orphans: Mutex<Orphans>,
}

#[derive(Default)]
struct Orphans {
    slots: Vec<Weak<Slot>>,
    changes: usize,
}

/// What all handles of one function share.
pub struct Handle(std::mem::ManuallyDrop<Arc<Slot>>);

impl Handle {
    pub fn new(slot: Slot) -> Self {
        slot.jit.cycles.handles.fetch_add(1, Relaxed);
        Self(std::mem::ManuallyDrop::new(Arc::new(slot)))
    }

    #[inline]
    pub fn slot(&self) -> &Arc<Slot> {
        &self.0
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let (jit, orphan) = (self.0.jit.clone(), Arc::downgrade(&self.0));
        // SAFETY: it is not used again.
        unsafe { std::mem::ManuallyDrop::drop(&mut self.0) };
        if orphan.strong_count() > 0 {
            jit.cycles.orphans.lock().slots.push(orphan);
        }
        if jit.cycles.handles.fetch_sub(1, Relaxed) == 1 { jit.cycles.collect() } else { jit.cycles.note_change() }
    }
}

impl Cycles {
    /// Something has let go of some functions.
    pub fn note_change(&self) {
        let is_due = {
            let mut orphans = self.orphans.lock();
            orphans.changes += 1;
            (1..=orphans.changes.saturating_mul(ORPHANS_PER_CHANGE)).contains(&orphans.slots.len())
        };
        if is_due {
            self.collect();
        }
    }

    pub fn collect(&self) {
        // What is freed may run the embedder's destructors, so it is dropped without the lock.
        let (garbage, _slots): (Vec<_>, Vec<_>) = {
            let mut orphans = self.orphans.lock();
            let slots: Vec<_> = orphans.slots.iter().filter_map(Weak::upgrade).collect();
            let is_reachable = find_reachable(&slots);
            let with =
                |wanted| slots.iter().zip(&is_reachable).filter(move |(_, is)| **is == wanted).map(|(slot, _)| slot);
            *orphans = Orphans { slots: with(true).map(Arc::downgrade).collect(), changes: 0 };
            (with(false).filter_map(|slot| slot.definition.lock().take()).collect(), slots)
        };
        crate::retirement::retire_functions(&garbage);
    }
}

fn find_reachable(orphans: &[Arc<Slot>]) -> Vec<bool> {
    let places: HashMap<_, _> = orphans.iter().map(Arc::as_ptr).zip(0..).collect();
    let callees_of = |slot: &Arc<Slot>| -> Vec<usize> {
        let definition = slot.definition.lock();
        let callees = definition.iter().flat_map(|definition| &definition.origin.callees);
        callees.filter_map(|callee| places.get(&Arc::as_ptr(callee)).copied()).collect()
    };
    let callees: Vec<_> = orphans.iter().map(callees_of).collect();
    // The list itself holds each once.
    let mut from_outside: Vec<_> = orphans.iter().map(|slot| Arc::strong_count(slot) - 1).collect();
    callees.iter().flatten().for_each(|&callee| from_outside[callee] -= 1);
    let mut is_reachable: Vec<_> = from_outside.iter().map(|&count| count > 0).collect();
    let mut pending: Vec<_> = (0..orphans.len()).filter(|&orphan| is_reachable[orphan]).collect();
    while let Some(orphan) = pending.pop() {
        pending.extend(callees[orphan].iter().filter(|&&callee| !std::mem::replace(&mut is_reachable[callee], true)));
    }
    is_reachable
}
