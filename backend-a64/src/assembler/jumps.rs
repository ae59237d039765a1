//! The instructions that name a label, with their long forms, and those that go to an address.

use super::integer::move_part;
use super::{Assembler, Condition, Label, NONE, Width, fields};
use crate::registers::{ADDRESS_SCRATCH, SCRATCH};
use sargasso_backend::{Reach, Register};

/// An instruction that names a label. A conditional jump reaches 1 MiB, and one on a bit 32 KiB; further off, its
/// opposite skips a plain jump.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Jump {
    /// `b`.
    Always,
    /// `b.condition`.
    If(Condition),
    /// `cbz`, or with `true` `cbnz`.
    IfZero(Width, Register, bool),
    /// `tbz` on this bit, or with `true` `tbnz`.
    IfClear(Register, u8, bool),
    /// `adr`, of data after the code. From afar, it overwrites [`SCRATCH`].
    Address(Register),
    /// `ldr` of 64 bits after the code.
    Load(Register),
}

const NOP: u32 = 0xd503_201f;

impl Jump {
    /// The number of bits that hold the distance in words.
    fn range(self) -> u32 {
        match self {
            Self::Always => 26,
            Self::IfClear(..) => 14,
            _ => 19,
        }
    }

    fn encode(self, distance: i32) -> u32 {
        let words = (distance >> 2).cast_unsigned() & ((1 << self.range()) - 1);
        let (opcode, register) = match self {
            Self::Always => return 0x1400_0000 | words,
            Self::If(condition) => (0x5400_0000 | condition as u32, NONE),
            Self::IfZero(width, register, negated) => (width.sf() | 0x3400_0000 | u32::from(negated) << 24, register),
            Self::IfClear(register, bit, negated) => (
                u32::from(bit >> 5) << 31 | 0x3600_0000 | u32::from(negated) << 24 | u32::from(bit & 31) << 19,
                register,
            ),
            Self::Address(register) => (0x1000_0000, register),
            Self::Load(register) => (0x5800_0000 | u32::from(register.is_float()) << 26, register),
        };
        opcode | words << 5 | fields(register, NONE, NONE)
    }
}

impl Reach for Jump {
    const MAX_CODE_SIZE: u32 = 1 << 27;

    #[inline]
    fn size(self, long: bool) -> u32 {
        match self {
            Self::Address(_) | Self::Load(_) if long => 16,
            _ => 4 << u32::from(long && self != Self::Always),
        }
    }

    #[inline]
    fn reaches(self, distance: i32) -> bool {
        matches!(distance >> (self.range() + 1), 0 | -1)
    }

    fn write(self, long: bool, distance: i32, bytes: &mut Vec<u8>) {
        let mut emit = |words: &[u32]| bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        let from_afar = |base, last| {
            let [low, high] = [0, 1].map(|part| move_part(SCRATCH, part, (distance >> (16 * part)) as u16));
            [Self::Address(base).encode(0), low, high, last]
        };
        let skipping = |opposite: Self| [opposite.encode(8), Self::Always.encode(distance - 4)];
        match self {
            Self::If(condition) if long => emit(&skipping(Self::If(condition.negated()))),
            Self::IfZero(width, register, negated) if long => emit(&skipping(Self::IfZero(width, register, !negated))),
            Self::IfClear(register, bit, negated) if long => emit(&skipping(Self::IfClear(register, bit, !negated))),
            Self::Address(to) if long => emit(&from_afar(to, 0x8b00_0000 | fields(to, to, SCRATCH))),
            Self::Load(to) if long => {
                let load = 0xf860_6800 | u32::from(to.is_float()) << 26 | fields(to, ADDRESS_SCRATCH, SCRATCH);
                emit(&from_afar(ADDRESS_SCRATCH, load));
            }
            _ => emit(&[self.encode(distance)]),
        }
    }

    fn pad(length: usize, bytes: &mut Vec<u8>) {
        bytes.extend(NOP.to_le_bytes().into_iter().cycle().take(length));
    }
}

impl Assembler {
    /// `b.condition target`.
    pub fn jump_if(&mut self, condition: Condition, target: Label) {
        self.aim(Jump::If(condition), target);
    }

    /// `br target`.
    pub fn jump_register(&mut self, target: Register) {
        self.word(0xd61f_0000 | fields(NONE, target, NONE));
    }

    /// A `bl` for a linker to aim.
    pub fn call_patchable(&mut self) {
        self.word(0x9400_0000);
    }

    /// An `adrp` for a linker to aim.
    pub fn page_patchable(&mut self, to: Register) {
        self.word(0x9000_0000 | fields(to, NONE, NONE));
    }
}
