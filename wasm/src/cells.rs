//! An instance's state, as compiled code sees it: an array of cells that all look alike.
#![allow(unsafe_code)]

use std::cell::{self, RefCell};
use std::ptr;

pub const PAGE: u64 = 1 << 16;

/// A function, a table, a memory, a global or a segment. That of an import has the real one's address as its first
/// word.
#[derive(Default)]
#[repr(C)]
pub struct Cell {
    /// A global has its value. A function has its pointer, its instance and its type's number. The others have the
    /// address of their bytes, how many there are, and how many there can be.
    pub words: [cell::Cell<u64>; 3],
    bytes: RefCell<Vec<u8>>,
}

/// The first cell has the stack's limit, and the second the addresses of [`copy`], [`fill`] and [`grow`].
pub const HEADER: usize = 2;

impl Cell {
    pub fn address(&self) -> u64 {
        ptr::from_ref(self).expose_provenance() as u64
    }

    pub fn set(&self, words: [u64; 3]) {
        self.words.iter().zip(words).for_each(|(own, word)| own.set(word));
    }

    pub fn change_bytes(&self, change: impl FnOnce(&mut Vec<u8>)) {
        let bytes = &mut *self.bytes.borrow_mut();
        change(bytes);
        self.words[0].set(bytes.as_mut_ptr().expose_provenance() as u64);
        self.words[1].set(bytes.len() as u64);
    }

    /// The first of `count` items of `size` bytes from `start` on, if they are all there.
    fn items(&self, start: u32, count: u32, size: u32) -> Option<*mut u8> {
        let [start, length] = [start, count].map(|items| u64::from(items) * u64::from(size));
        (start + length <= self.words[1].get())
            .then(|| ptr::with_exposed_provenance_mut((self.words[0].get() + start) as usize))
    }
}

/// Tells whether all items were there to be copied.
pub extern "C" fn copy(to: &Cell, from: &Cell, to_start: u32, from_start: u32, count: u32, size: u32) -> bool {
    let places = to.items(to_start, count, size).zip(from.items(from_start, count, size));
    // SAFETY: both are in range.
    places.map(|(to, from)| unsafe { to.copy_from(from, count as usize * size as usize) }).is_some()
}

/// As [`copy`]. An item has one byte or eight.
pub extern "C" fn fill(to: &Cell, start: u32, value: u64, count: u32, size: u32) -> bool {
    // SAFETY: they are in range.
    let fill = |to: *mut u8| unsafe {
        match size {
            1 => to.write_bytes(value as u8, count as usize),
            _ => (0..count as usize).for_each(|index| to.cast::<u64>().add(index).write_unaligned(value)),
        }
    };
    to.items(start, count, size).map(fill).is_some()
}

/// Adds pages of zeros, or words of `value`. Returns how many there were, or -1.
pub extern "C" fn grow(cell: &Cell, value: u64, count: u32, size: u32) -> i32 {
    let (old, size) = (cell.words[1].get(), u64::from(size));
    let new = old + u64::from(count) * size;
    if new > cell.words[2].get() {
        return -1;
    }
    cell.change_bytes(|bytes| bytes.resize(new as usize, 0));
    if value != 0 {
        fill(cell, (old / size) as u32, value, count, 8);
    }
    (old / size) as i32
}
