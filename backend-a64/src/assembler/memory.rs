//! Loads, stores and atomic instructions. Two plain ones at neighbouring offsets become a pair.

use super::{Arithmetic, Assembler, NONE, Second, Shift, Width, fields};
use crate::registers::ADDRESS_SCRATCH;
use sargasso_backend::Register;

/// `base + (index << shift) + displacement`. One that no instruction can hold is computed in [`ADDRESS_SCRATCH`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Mem {
    /// The base, which can be the stack pointer if there is no index.
    pub base: Register,
    /// The index, and its shift from 0 to 3.
    pub index: Option<(Register, u8)>,
    /// The constant offset.
    pub displacement: i32,
}

impl Mem {
    /// `base + displacement`.
    pub const fn at(base: Register, displacement: i32) -> Self {
        Self { base, index: None, displacement }
    }
}

/// An access to the cell that a register points to, as its bits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum Ordered {
    Ldar = 0x08df_fc00,
    Stlr = 0x089f_fc00,
    Ldaxr = 0x085f_fc00,
}

/// An access with a further register, as its bits. All but the first need [`Features::lse`](crate::Features::lse).
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum Atomic {
    Stlxr = 0x0800_fc00,
    Swpal = 0x38e0_8000,
    Ldaddal = 0x38e0_0000,
    Casal = 0x08e0_fc00,
}

/// What a `dmb` orders, numbered as it is encoded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Barrier {
    /// Earlier loads before all later accesses.
    Ishld = 9,
    /// Earlier stores before later stores.
    Ishst = 10,
    /// All accesses.
    Ish = 11,
}

const LOAD: u32 = 1 << 22;
const LOAD_SIGNED_TO_32: u32 = 3 << 22;
const LOAD_SIGNED_TO_64: u32 = 2 << 22;
const VECTOR: u32 = 1 << 26;
const SCALED: u32 = 0x3900_0000;
const SCALED_OFFSET: u32 = 0xfff << 10;
const TARGET: u32 = 31;

impl Assembler {
    /// Loads 1, 2, 4 or 8 bytes into any register, with zeros above.
    #[inline]
    pub fn load(&mut self, size: u32, to: Register, from: Mem) {
        self.access(size, LOAD, to, from);
    }

    /// Loads fewer bytes than `width` has, and extends their sign to that.
    pub fn load_signed(&mut self, size: u32, width: Width, to: Register, from: Mem) {
        self.access(size, if width == Width::W { LOAD_SIGNED_TO_32 } else { LOAD_SIGNED_TO_64 }, to, from);
    }

    /// Stores 1, 2, 4 or 8 bytes from any register.
    #[inline]
    pub fn store(&mut self, size: u32, from: Register, to: Mem) {
        self.access(size, 0, from, to);
    }

    /// `prfm pstl1keep, [place]`.
    pub fn prefetch(&mut self, place: Mem) {
        self.access(8, 2 << 22, Register(16), place);
    }

    fn access(&mut self, size: u32, operation: u32, register: Register, place: Mem) {
        let (scale, Mem { mut base, index, displacement }) = (size.ilog2(), place);
        let opcode = scale << 30 | operation | if register.is_float() { VECTOR } else { 0 };
        let indexed =
            |base, index, is_scaled| opcode | 0x3820_6800 | u32::from(is_scaled) << 12 | fields(register, base, index);
        let is_scaled = displacement % size as i32 == 0 && (0..0x1000).contains(&(displacement >> scale));
        match index {
            Some((index, shift)) if displacement == 0 && (shift == 0 || u32::from(shift) == scale) => {
                return self.word(indexed(base, index, shift > 0));
            }
            _ if !is_scaled && !(-256..256).contains(&displacement) => {
                self.mov_immediate(Width::X, ADDRESS_SCRATCH, i64::from(displacement).cast_unsigned());
                self.add_index(ADDRESS_SCRATCH, ADDRESS_SCRATCH, index);
                return self.word(indexed(base, ADDRESS_SCRATCH, false));
            }
            _ => base = self.add_index(ADDRESS_SCRATCH, base, index),
        }
        if !is_scaled {
            return self
                .word(opcode | 0x3800_0000 | (displacement as u32 & 0x1ff) << 12 | fields(register, base, NONE));
        }
        let word = opcode | SCALED | (displacement as u32 >> scale) << 10 | fields(register, base, NONE);
        match self.open_bytes().last_chunk_mut().and_then(|last| Some((pair(u32::from_le_bytes(*last), word)?, last))) {
            Some((both, last)) => *last = both.to_le_bytes(),
            None => self.word(word),
        }
    }

    /// The register that holds the sum: `to`, or without an index `base`.
    fn add_index(&mut self, to: Register, base: Register, index: Option<(Register, u8)>) -> Register {
        let Some((index, shift)) = index else { return base };
        self.arithmetic(Arithmetic::Add, Width::X, to, base, Second::Shifted(index, Shift::Lsl, shift));
        to
    }

    /// Computes an address. A large displacement needs [`ADDRESS_SCRATCH`], so `to` is another.
    pub fn lea(&mut self, to: Register, Mem { base, index, displacement }: Mem) {
        let sum = self.add_index(to, base, index);
        self.add_immediate(Width::X, to, sum, displacement.into());
    }

    /// `operation register, [cell]`, of 1, 2, 4 or 8 bytes.
    pub fn ordered(&mut self, operation: Ordered, size: u32, register: Register, cell: Register) {
        self.word(size.ilog2() << 30 | operation as u32 | fields(register, cell, NONE));
    }

    /// `operation first, second, [cell]`, of 1, 2, 4 or 8 bytes.
    pub fn atomic(&mut self, operation: Atomic, size: u32, [first, second]: [Register; 2], cell: Register) {
        self.word(size.ilog2() << 30 | operation as u32 | fields(second, cell, first));
    }

    /// `dmb barrier`.
    pub fn barrier(&mut self, barrier: Barrier) {
        self.word(0xd503_30bf | (barrier as u32) << 8);
    }

    /// `yield`.
    pub fn yield_hint(&mut self) {
        self.word(0xd503_203f);
    }
}

/// The `ldp` or `stp` that does what two accesses with scaled offsets do, one after the other.
#[inline]
fn pair(first: u32, second: u32) -> Option<u32> {
    let offset = |word: u32| (word & SCALED_OFFSET) >> 10;
    let (is_wide, is_plain, is_load) = (second >> 31 == 1, second & 2 << 22 == 0, second & LOAD != 0);
    let [low, high] = if offset(first) < offset(second) { [first, second] } else { [second, first] };
    let are_neighbours = (first ^ second) & !(SCALED_OFFSET | TARGET) == 0 && offset(high) == offset(low) + 1;
    let changes_base = second & VECTOR == 0 && first & TARGET == first >> 5 & 31;
    if !are_neighbours
        || !is_wide
        || !is_plain
        || offset(low) > 63
        || is_load && (changes_base || first & TARGET == second & TARGET)
    {
        return None;
    }
    let size = (second >> 30 & 1) << if second & VECTOR == 0 { 31 } else { 30 };
    Some(0x2900_0000 | size | second & (VECTOR | LOAD) | offset(low) << 15 | (high & TARGET) << 10 | low & 0x3ff)
}
