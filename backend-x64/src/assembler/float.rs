//! Instructions on vector registers. With AVX they take its encoding, as mixing the two is slow.

use super::encoding::{Map, Opcode, Prefix};
use super::{Assembler, Mem, Operand, Size};
use sargasso_backend::Register;
use sargasso_ir::ValueClass;

/// The width of a scalar float.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Precision {
    /// 32 bits.
    Single,
    /// 64 bits.
    Double,
}

impl Precision {
    const fn scalar(self, byte: u8) -> Opcode {
        Opcode::new(if matches!(self, Self::Single) { Prefix::Pf3 } else { Prefix::Pf2 }, Map::Escape, byte)
    }
}

/// An instruction with two inputs, numbered as it is encoded. Those with one take the rest of the result from the
/// first.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FloatInstruction {
    /// `sqrts`.
    Sqrt = 0x51,
    /// `andps`, on the whole register.
    And = 0x54,
    /// `xorps`, on the whole register.
    Xor = 0x57,
    /// `adds`.
    Add = 0x58,
    /// `muls`.
    Mul = 0x59,
    /// `cvtss2sd` or `cvtsd2ss`; the precision is the input's.
    ChangePrecision = 0x5a,
    /// `subs`.
    Sub = 0x5c,
    /// `divs`.
    Div = 0x5e,
}

const fn packed(byte: u8) -> Opcode {
    Opcode::new(Prefix::None, Map::Escape, byte)
}

impl Assembler {
    /// An instruction without a separate first input.
    fn sse(&mut self, opcode: Opcode, reg: Register, rm: Operand) {
        if self.avx { self.vex(opcode, false, reg.encoding(), 0, rm) } else { self.legacy(opcode, reg.encoding(), rm) }
    }

    /// Without AVX, `right` is not `to`, unless `left` is too.
    fn sse_binary(&mut self, opcode: Opcode, to: Register, left: Register, right: Operand) {
        if self.avx {
            return self.vex(opcode, false, to.encoding(), left.encoding(), right);
        }
        self.move_value(ValueClass::V128, to, left);
        self.legacy(opcode, to.encoding(), right);
    }

    /// `to = left operation right`. Without AVX, `right` is not `to`, unless `left` is too.
    pub fn float(
        &mut self,
        operation: FloatInstruction,
        precision: Precision,
        to: Register,
        left: Register,
        right: impl Into<Operand>,
    ) {
        let on_bits = matches!(operation, FloatInstruction::And | FloatInstruction::Xor);
        self.sse_binary(
            if on_bits { packed(operation as u8) } else { precision.scalar(operation as u8) },
            to,
            left,
            right.into(),
        );
    }

    /// Fills a vector register with zeros.
    pub fn zero_vector(&mut self, register: Register) {
        self.float(FloatInstruction::Xor, Precision::Single, register, register, register);
    }

    /// `rounds to, from, mode`: 0 is to nearest, 1 down, 2 up and 3 toward zero.
    pub fn round(&mut self, precision: Precision, to: Register, from: Register, mode: u8) {
        let opcode = Opcode::new(Prefix::P66, Map::Escape3a, 0x0a + precision as u8).extended(1);
        self.sse_binary(opcode, to, from, from.into());
        // Bit 3 keeps the inexact exception quiet.
        self.byte(mode | 8);
    }

    /// `vfmadd231s sum, x, y`.
    pub fn fused_multiply_add(&mut self, precision: Precision, sum: Register, x: Register, y: impl Into<Operand>) {
        let opcode = Opcode { wide: precision == Precision::Double, ..Opcode::new(Prefix::P66, Map::Escape38, 0xb9) };
        self.vex(opcode, false, sum.encoding(), x.encoding(), y.into());
    }

    /// `ucomis left, right`.
    pub fn compare_floats(&mut self, precision: Precision, left: Register, right: impl Into<Operand>) {
        let prefix = if precision == Precision::Double { Prefix::P66 } else { Prefix::None };
        self.sse(Opcode::new(prefix, Map::Escape, 0x2e), left, right.into());
    }

    /// `cvtsi2s to, from`.
    pub fn int_to_float(&mut self, precision: Precision, to: Register, size: Size, from: impl Into<Operand>) {
        self.sse_binary(precision.scalar(0x2a).widened(size.no_less_than(Size::Dword)), to, to, from.into());
    }

    /// `cvtts2si to, from`.
    pub fn float_to_int(&mut self, size: Size, to: Register, precision: Precision, from: impl Into<Operand>) {
        self.sse(precision.scalar(0x2c).widened(size.no_less_than(Size::Dword)), to, from.into());
    }

    /// Copies a value between any two registers, unless they are the same.
    pub fn move_value(&mut self, class: ValueClass, to: Register, from: Register) {
        let size = Size::of_bytes(class.size());
        let across = |byte| Opcode::new(Prefix::P66, Map::Escape, byte).widened(size);
        match (to.is_float(), from.is_float()) {
            _ if to == from => {}
            (false, false) => self.mov(size, to, from),
            (true, false) => self.sse(across(0x6e), to, from.into()),
            (false, true) => self.sse(across(0x7e), from, to.into()),
            (true, true) => self.vector_move(class.size(), packed(0x28), to, from.into()),
        }
    }

    /// Loads a value into any register. The place need not be aligned.
    pub fn load_value(&mut self, class: ValueClass, to: Register, from: Mem) {
        if to.is_float() {
            self.access(class, 0x10, to, from)
        } else {
            self.mov(Size::of_bytes(class.size()), to, from)
        }
    }

    /// Stores a value from any register. The place need not be aligned.
    pub fn store_value(&mut self, class: ValueClass, to: Mem, from: Register) {
        if from.is_float() {
            self.access(class, 0x11, from, to)
        } else {
            self.store(Size::of_bytes(class.size()), to, from)
        }
    }

    fn access(&mut self, class: ValueClass, byte: u8, register: Register, place: Mem) {
        match class.size() {
            4 => self.sse(Precision::Single.scalar(byte), register, place.into()),
            8 => self.sse(Precision::Double.scalar(byte), register, place.into()),
            size => self.vector_move(size, packed(byte), register, place.into()),
        }
    }

    fn vector_move(&mut self, size: u32, opcode: Opcode, register: Register, other: Operand) {
        match size {
            64 => self.evex(opcode, register.encoding(), other),
            32 => self.vex(opcode, true, register.encoding(), 0, other),
            _ => self.sse(opcode, register, other),
        }
    }
}
