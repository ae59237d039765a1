//! Operands, and the prefixes and ModRM bytes that encode them.

use super::{Assembler, Label};
use crate::registers::{RBP, RSP};
use sargasso_backend::Register;

/// The width of an integer operand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Size {
    /// One byte.
    Byte,
    /// Two bytes.
    Word,
    /// Four bytes. Writing a register clears its upper half.
    Dword,
    /// Eight bytes.
    Qword,
}

impl Size {
    /// The width of 1, 2, 4 or 8 bytes.
    pub const fn of_bytes(bytes: u32) -> Self {
        match bytes {
            1 => Self::Byte,
            2 => Self::Word,
            4 => Self::Dword,
            _ => Self::Qword,
        }
    }

    /// The number of bits.
    pub const fn bits(self) -> u8 {
        8 << self as u8
    }

    /// This width, for an instruction that has no form narrower than `least`. The bytes would be another instruction's.
    #[inline(always)]
    pub(super) fn no_less_than(self, least: Self) -> Self {
        debug_assert!(self >= least, "the instruction has no {self:?} form");
        self
    }
}

/// A place in memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mem {
    /// `base + (index << shift) + displacement`. The index is not `rsp`.
    Indexed {
        /// The base.
        base: Register,
        /// The index, and its shift from 0 to 3.
        index: Option<(Register, u8)>,
        /// The constant offset.
        displacement: i32,
    },
    /// A label's place, relative to the instruction.
    Label(Label),
}

impl Mem {
    /// `base + displacement`.
    pub const fn at(base: Register, displacement: i32) -> Self {
        Self::Indexed { base, index: None, displacement }
    }

    /// `base + (index << shift) + displacement`.
    pub const fn indexed(base: Register, index: Register, shift: u8, displacement: i32) -> Self {
        Self::Indexed { base, index: Some((index, shift)), displacement }
    }
}

/// A register or a place in memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand {
    /// A register.
    Register(Register),
    /// A place in memory.
    Memory(Mem),
}

impl From<Register> for Operand {
    #[inline]
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<Mem> for Operand {
    #[inline]
    fn from(place: Mem) -> Self {
        Self::Memory(place)
    }
}

/// The tables that opcodes are in, numbered as VEX encodes them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Map {
    Plain,
    Escape,
    Escape38,
    Escape3a,
}

/// The prefixes that select an instruction, numbered as VEX encodes them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Prefix {
    None,
    P66,
    Pf3,
    Pf2,
}

/// An instruction, less its operands.
#[derive(Clone, Copy)]
pub(super) struct Opcode {
    pub prefix: Prefix,
    pub map: Map,
    pub byte: u8,
    pub wide: bool,
    /// Whether the `reg` field and the `r/m` field name byte registers.
    pub byte_registers: (bool, bool),
    /// The size of the immediate that the caller emits next.
    pub immediate: u8,
}

impl Opcode {
    pub const fn new(prefix: Prefix, map: Map, byte: u8) -> Self {
        Self { prefix, map, byte, wide: false, byte_registers: (false, false), immediate: 0 }
    }

    /// An integer instruction whose byte form has the opcode before it.
    pub const fn sized(size: Size, map: Map, byte: u8) -> Self {
        let is_byte = matches!(size, Size::Byte);
        let prefix = if matches!(size, Size::Word) { Prefix::P66 } else { Prefix::None };
        Self { byte_registers: (is_byte, is_byte), ..Self::new(prefix, map, byte - is_byte as u8) }.widened(size)
    }

    pub const fn widened(self, size: Size) -> Self {
        Self { wide: matches!(size, Size::Qword), ..self }
    }

    /// For an instruction whose `reg` field is part of the opcode, with this many bytes of immediate.
    pub const fn extended(self, immediate: u8) -> Self {
        Self { byte_registers: (false, self.byte_registers.1), immediate, ..self }
    }
}

/// The bits W, R, X and B.
#[inline(always)]
fn extension_bits(opcode: Opcode, reg: u8, rm: Operand) -> u8 {
    let (base, index) = match rm {
        Operand::Register(register) => (register.encoding(), 0),
        Operand::Memory(Mem::Indexed { base, index, .. }) => (base.0, index.map_or(0, |(index, _)| index.0)),
        Operand::Memory(Mem::Label(_)) => (0, 0),
    };
    u8::from(opcode.wide) << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3
}

impl Assembler {
    /// An instruction in its legacy encoding.
    pub(super) fn legacy(&mut self, opcode: Opcode, reg: u8, rm: Operand) {
        if opcode.prefix != Prefix::None {
            self.byte([0, 0x66, 0xf3, 0xf2][opcode.prefix as usize]);
        }
        // Without a REX prefix, the byte registers 4 to 7 are `ah` to `bh`.
        let high_rm = matches!(rm, Operand::Register(register) if register.0 >= 4);
        let bits = extension_bits(opcode, reg, rm);
        if bits != 0 || opcode.byte_registers.0 && reg >= 4 || opcode.byte_registers.1 && high_rm {
            self.byte(0x40 | bits);
        }
        match opcode.map {
            Map::Plain => {}
            Map::Escape => self.byte(0x0f),
            Map::Escape38 => self.raw(&[0x0f, 0x38]),
            Map::Escape3a => self.raw(&[0x0f, 0x3a]),
        }
        self.byte(opcode.byte);
        self.modrm(reg, rm, opcode.immediate, true);
    }

    /// An instruction in its VEX encoding, with `extra` as a further operand.
    pub(super) fn vex(&mut self, opcode: Opcode, is_256: bool, reg: u8, extra: u8, rm: Operand) {
        let bits = extension_bits(opcode, reg, rm);
        let last = (!extra & 15) << 3 | u8::from(is_256) << 2 | opcode.prefix as u8;
        if bits & 0b1011 == 0 && opcode.map == Map::Escape {
            self.raw(&[0xc5, (!bits & 4) << 5 | last]);
        } else {
            self.raw(&[0xc4, (!bits & 7) << 5 | opcode.map as u8, (bits & 8) << 4 | last]);
        }
        self.byte(opcode.byte);
        self.modrm(reg, rm, opcode.immediate, true);
    }

    /// A 512-bit instruction without a mask. A one-byte displacement would be scaled, so there is none.
    pub(super) fn evex(&mut self, opcode: Opcode, reg: u8, rm: Operand) {
        let bits = extension_bits(opcode, reg, rm);
        self.raw(&[0x62, (!bits & 7) << 5 | 0x10 | opcode.map as u8, 0x7c | opcode.prefix as u8, 0x48, opcode.byte]);
        self.modrm(reg, rm, 0, false);
    }

    #[inline]
    fn modrm(&mut self, reg: u8, rm: Operand, immediate: u8, short_displacements: bool) {
        let reg = (reg & 7) << 3;
        let (base, index, displacement) = match rm {
            Operand::Register(register) => return self.byte(0xc0 | reg | register.0 & 7),
            Operand::Memory(Mem::Indexed { base, index, displacement }) => (base.0 & 7, index, displacement),
            Operand::Memory(Mem::Label(label)) => {
                self.byte(reg | 5);
                return self.distance_to(label, immediate);
            }
        };
        let (mode, length) = match i8::try_from(displacement) {
            Ok(0) if base != RBP.0 => (0x00, 0),
            Ok(_) if short_displacements => (0x40, 1),
            _ => (0x80, 4),
        };
        if index.is_some() || base == RSP.0 {
            let (index, shift) = index.unwrap_or((RSP, 0));
            self.raw(&[mode | reg | 4, shift << 6 | (index.0 & 7) << 3 | base]);
        } else {
            self.byte(mode | reg | base);
        }
        self.raw(&displacement.to_le_bytes()[..length]);
    }

    /// An instruction with its register in the opcode.
    pub(super) fn with_register(&mut self, wide: bool, escaped: bool, opcode: u8, register: Register) {
        if wide || register.0 >= 8 {
            self.byte(0x40 | u8::from(wide) << 3 | register.0 >> 3);
        }
        if escaped {
            self.byte(0x0f);
        }
        self.byte(opcode | register.0 & 7);
    }
}
