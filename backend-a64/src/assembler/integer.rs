//! Instructions on general registers.

use super::{Assembler, Condition, NONE, Width, fields, immediates};
use crate::registers::{ADDRESS_SCRATCH, ZR};
use sargasso_backend::Register;

/// A sum or a difference, numbered as it is encoded. Those that end in `s` set the flags.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum Arithmetic {
    Add,
    Adds,
    Sub,
    Subs,
}

/// A logical instruction, as its bits. `Bic`, `Orn` and `Eon` complement their second operand, and take no immediate.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum Logic {
    And = 0,
    Bic = 1 << 21,
    Orr = 1 << 29,
    Orn = 1 << 29 | 1 << 21,
    Eor = 2 << 29,
    Eon = 2 << 29 | 1 << 21,
    Ands = 3 << 29,
}

/// A shift, numbered as it is encoded. A sum takes no `Ror`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
    Ror,
}

/// The second operand of a sum or a logical instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Second {
    /// A constant that the instruction can hold. A negative one turns a sum into a difference, and the reverse.
    Immediate(i64),
    /// A register, shifted by less than the width.
    Shifted(Register, Shift, u8),
    /// For a sum, a register's low 8, 16, 32 or 64 bits, extended and then shifted left by at most 4.
    Extended {
        /// The register.
        register: Register,
        /// The number of its bits that count.
        from: u8,
        /// Whether the sign is copied.
        signed: bool,
        /// The shift.
        shift: u8,
    },
}

impl From<Register> for Second {
    fn from(register: Register) -> Self {
        Self::Shifted(register, Shift::Lsl, 0)
    }
}

/// An instruction with two register inputs, as its bits. The last two have 64 bits only.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum Binary {
    Udiv = 0x1ac0_0800,
    Sdiv = 0x1ac0_0c00,
    Lsl = 0x1ac0_2000,
    Lsr = 0x1ac0_2400,
    Asr = 0x1ac0_2800,
    Ror = 0x1ac0_2c00,
    Smulh = 0x1b40_7c00,
    Umulh = 0x1bc0_7c00,
}

/// An instruction with one input.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum Unary {
    Rbit = 0,
    Rev = 2,
    Clz = 4,
}

/// What a conditional select does to its second input, as its bits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum Choice {
    Csel = 0,
    Csinc = 1 << 10,
    Csinv = 1 << 30,
    Csneg = 1 << 30 | 1 << 10,
}

const MOVN: u32 = 0x1280_0000;
const MOVZ: u32 = 0x5280_0000;
const MOVK: u32 = 0x7280_0000;

/// `movz to, bits` or, for a later part, `movk to, bits, lsl 16 * part`.
pub(super) fn move_part(to: Register, part: u32, bits: u16) -> u32 {
    Width::X.sf() | if part == 0 { MOVZ } else { MOVK } | part << 21 | u32::from(bits) << 5 | fields(to, NONE, NONE)
}

impl Assembler {
    /// `operation to, left, right`.
    #[inline]
    pub fn arithmetic(
        &mut self,
        operation: Arithmetic,
        width: Width,
        to: Register,
        left: Register,
        right: impl Into<Second>,
    ) {
        let common = width.sf() | (operation as u32) << 29 | fields(to, left, NONE);
        self.word(match right.into() {
            Second::Immediate(value) => {
                let immediate = immediates::arithmetic(value.unsigned_abs()).expect("the immediate fits a sum");
                (0x1100_0000 | common | immediate) ^ u32::from(value < 0) << 30
            }
            Second::Shifted(right, shift, by) => 0x0b00_0000 | common | shifted(right, shift, by),
            Second::Extended { register, from, signed, shift } => {
                let option = u32::from(signed) << 2 | (from / 8).ilog2();
                0x0b20_0000 | common | fields(NONE, NONE, register) | option << 13 | u32::from(shift) << 10
            }
        });
    }

    /// `cmp left, right`.
    pub fn compare(&mut self, width: Width, left: Register, right: impl Into<Second>) {
        self.arithmetic(Arithmetic::Subs, width, ZR, left, right);
    }

    /// `to = from + value`, for any value. Either can be the stack pointer. From 2^24 on, it needs
    /// [`ADDRESS_SCRATCH`].
    pub fn add_immediate(&mut self, width: Width, to: Register, mut from: Register, value: i64) {
        if value.unsigned_abs() >= 1 << 24 {
            self.mov_immediate(width, ADDRESS_SCRATCH, value.cast_unsigned());
            let whole = Second::Extended { register: ADDRESS_SCRATCH, from: width.bits(), signed: false, shift: 0 };
            return self.arithmetic(Arithmetic::Add, width, to, from, whole);
        }
        let (high, low) = (value / 0x1000 * 0x1000, value % 0x1000);
        if high != 0 {
            self.arithmetic(Arithmetic::Add, width, to, std::mem::replace(&mut from, to), Second::Immediate(high));
        }
        if low != 0 || from != to {
            self.arithmetic(Arithmetic::Add, width, to, from, Second::Immediate(low));
        }
    }

    /// `operation to, left, right`.
    #[inline]
    pub fn logic(&mut self, operation: Logic, width: Width, to: Register, left: Register, right: impl Into<Second>) {
        let operand = match right.into() {
            Second::Immediate(mask) => {
                0x1200_0000 | immediates::logical(width, mask.cast_unsigned()).expect("it is a mask")
            }
            Second::Shifted(right, shift, by) => 0x0a00_0000 | shifted(right, shift, by),
            Second::Extended { .. } => unreachable!("only a sum extends its operand"),
        };
        self.word(width.sf() | operation as u32 | operand | fields(to, left, NONE));
    }

    /// `mov to, from`.
    #[inline]
    pub fn mov(&mut self, width: Width, to: Register, from: Register) {
        self.logic(Logic::Orr, width, to, ZR, from);
    }

    /// Fills a register with the low bits of `value`, in up to four instructions. It leaves the flags alone.
    pub fn mov_immediate(&mut self, width: Width, to: Register, value: u64) {
        let width = if value >> 32 == 0 { Width::W } else { width };
        let parts = || (0..u32::from(width.bits()) / 16).map(|part| (part, (value >> (16 * part)) as u16));
        let differing = |filler: u16| parts().filter(move |&(_, bits)| bits != filler);
        let (filler, first) = if differing(0xffff).count() < differing(0).count() { (0xffff, MOVN) } else { (0, MOVZ) };
        if differing(filler).count() > 1 && immediates::is_logical_immediate(width, value) {
            return self.logic(Logic::Orr, width, to, ZR, Second::Immediate(value.cast_signed()));
        }
        let mut emit = |opcode, part: u32, bits: u16| {
            self.word(width.sf() | opcode | part << 21 | u32::from(bits) << 5 | fields(to, NONE, NONE))
        };
        let (part, bits) = differing(filler).next().unwrap_or((0, filler));
        emit(first, part, bits ^ filler);
        differing(filler).skip(1).for_each(|(part, bits)| emit(MOVK, part, bits));
    }

    /// `sbfm` or `ubfm to, from, rotation, last`, which shifts, extensions and bit fields are forms of.
    pub fn bitfield(&mut self, signed: bool, width: Width, to: Register, from: Register, [rotation, last]: [u8; 2]) {
        let opcode = if signed { 0x1300_0000 } else { 0x5300_0000 } | (width as u32) << 22;
        self.word(width.sf() | opcode | u32::from(rotation) << 16 | u32::from(last) << 10 | fields(to, from, NONE));
    }

    /// `shift to, from, by`, by less than the width.
    pub fn shift_immediate(&mut self, shift: Shift, width: Width, to: Register, from: Register, by: u8) {
        let top = width.bits() - 1;
        match shift {
            Shift::Lsl => self.bitfield(false, width, to, from, [by.wrapping_neg() & top, top - by]),
            Shift::Lsr | Shift::Asr => self.bitfield(shift == Shift::Asr, width, to, from, [by, top]),
            Shift::Ror => self
                .word(width.sf() | 0x1380_0000 | (width as u32) << 22 | u32::from(by) << 10 | fields(to, from, from)),
        }
    }

    /// `operation to, left, right`.
    pub fn binary(&mut self, operation: Binary, width: Width, to: Register, left: Register, right: Register) {
        self.word(width.sf() | operation as u32 | fields(to, left, right));
    }

    /// `operation to, from`.
    pub fn unary(&mut self, operation: Unary, width: Width, to: Register, from: Register) {
        let opcode = operation as u32 + u32::from(operation == Unary::Rev && width == Width::X);
        self.word(width.sf() | 0x5ac0_0000 | opcode << 10 | fields(to, from, NONE));
    }

    /// `madd` or `msub to, x, y, addend`.
    pub fn multiply_add(&mut self, subtracts: bool, width: Width, to: Register, [x, y, addend]: [Register; 3]) {
        self.word(width.sf() | 0x1b00_0000 | u32::from(subtracts) << 15 | u32::from(addend.0) << 10 | fields(to, x, y));
    }

    /// `smull` or `umull to, x, y`: the whole product of two 32-bit integers.
    pub fn multiply_long(&mut self, signed: bool, to: Register, x: Register, y: Register) {
        self.word(0x9b20_7c00 | u32::from(!signed) << 23 | fields(to, x, y));
    }

    /// `choice to, if_true, if_false, condition`.
    pub fn select(
        &mut self,
        choice: Choice,
        width: Width,
        to: Register,
        [if_true, if_false]: [Register; 2],
        condition: Condition,
    ) {
        self.word(width.sf() | 0x1a80_0000 | choice as u32 | (condition as u32) << 12 | fields(to, if_true, if_false));
    }
}

#[inline]
fn shifted(register: Register, shift: Shift, by: u8) -> u32 {
    (shift as u32) << 22 | u32::from(by) << 10 | fields(NONE, NONE, register)
}
