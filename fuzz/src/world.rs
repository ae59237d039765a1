//! What a program calls and leaves behind, however it is run.

use crate::heap;
use crate::operators::normal;
use crate::program::{REGION_SIZE, REGIONS};
use sargasso::{Primitive, Reference, Type};
use std::cell::RefCell;

/// The one object that is thrown. Nothing looks into it.
pub const EXCEPTION: Reference = Reference(0x1000);

/// A frame's offset and values.
pub type Frame = (u32, Vec<Option<u64>>);

#[derive(Clone, PartialEq, Debug)]
pub enum Event {
    Call(Vec<u64>),
    /// The frames, and the objects of their variables and locks.
    Deoptimization(Vec<Frame>, Vec<u64>),
    Escape(Vec<u64>),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Ending {
    Return(u64),
    Throw,
    DivisionByZero,
}

pub type Memory = [u64; REGIONS * REGION_SIZE / 8];

/// All that one run shows.
#[derive(Clone, PartialEq, Debug)]
pub struct Observation {
    pub ending: Ending,
    pub events: Vec<Event>,
    pub memory: Memory,
    pub objects: Vec<u64>,
}

thread_local! {
    pub static EVENTS: RefCell<Vec<Event>> = const { RefCell::new(Vec::new()) };
}

/// Notes a call, and returns a hash of its arguments. The callee stores that in the first word of memory.
pub fn note_call(arguments: Vec<u64>) -> u64 {
    let hash =
        arguments.iter().fold(1, |hash: u64, word| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29));
    EVENTS.with_borrow_mut(|events| events.push(Event::Call(arguments)));
    hash
}

pub fn note_escape(object: u64) {
    EVENTS.with_borrow_mut(|events| events.push(Event::Escape(heap::escape(object))));
}

/// Whether the host throws instead of returning this.
pub fn throws(hash: u64) -> bool {
    hash.is_multiple_of(13)
}

macro_rules! native {
    ($($name:ident: $rust:ty),*) => {
        /// The parameters of [`native`] after its memory. Some integers and some floats go on the stack.
        pub const NATIVE_PARAMETERS: &[Type] = &[$(<$rust>::TYPE),*];

        /// # Safety
        /// `memory` can be written.
        #[allow(unsafe_code)]
        pub unsafe extern "C" fn native(memory: *mut u64, $($name: $rust),*) -> i16 {
            let hash = note_call(vec![$(normal(<$rust>::TYPE, $name.to_word())),*]);
            // SAFETY: the caller vouches for it.
            unsafe { memory.write(hash) };
            hash as i16
        }
    };
}

native!(
    a: i8, b: f32, c: u16, d: f64, e: i64, f: f64, g: u32, h: f32, i: f64, j: bool, k: f64, l: f32, m: i32, n: f64, o: u8,
    p: f32, q: u64, r: i16, s: f64
);
