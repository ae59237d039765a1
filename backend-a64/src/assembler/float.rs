//! Instructions on vector registers.

use super::{Assembler, Condition, Jump, NONE, Width, fields, immediates};
use crate::registers::{FLOAT_SCRATCH, SCRATCH};
use sargasso_backend::Register;
use sargasso_ir::ValueClass;

/// An instruction with two inputs, numbered as it is encoded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum FloatBinary {
    Fmul,
    Fdiv,
    Fadd,
    Fsub,
}

/// An instruction with one input, numbered as it is encoded. `Fcvt` changes to the other width.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum FloatUnary {
    Fmov,
    Fabs,
    Fneg,
    Fsqrt,
    Fcvt,
    Frintn = 8,
    Frintp,
    Frintm,
    Frintz,
}

/// The bits that all scalar instructions of a width share.
const fn scalar(width: Width) -> u32 {
    0x1e20_0000 | (width as u32) << 22
}

impl Assembler {
    /// `operation to, left, right`.
    pub fn float_binary(
        &mut self,
        operation: FloatBinary,
        width: Width,
        to: Register,
        left: Register,
        right: Register,
    ) {
        self.word(scalar(width) | 0x800 | (operation as u32) << 12 | fields(to, left, right));
    }

    /// `operation to, from`. The width is that of `from`.
    pub fn float_unary(&mut self, operation: FloatUnary, width: Width, to: Register, from: Register) {
        let opcode = operation as u32 + u32::from(operation == FloatUnary::Fcvt && width == Width::W);
        self.word(scalar(width) | 0x4000 | opcode << 15 | fields(to, from, NONE));
    }

    /// `fmadd to, x, y, addend`.
    pub fn fused_multiply_add(&mut self, width: Width, to: Register, [x, y, addend]: [Register; 3]) {
        self.word(0x1f00_0000 | (width as u32) << 22 | u32::from(addend.encoding()) << 10 | fields(to, x, y));
    }

    /// `fcmp left, right`, or with zero.
    pub fn compare_floats(&mut self, width: Width, left: Register, right: Option<Register>) {
        self.word(scalar(width) | 0x2000 | u32::from(right.is_none()) << 3 | fields(NONE, left, right.unwrap_or(NONE)));
    }

    /// `fcsel to, if_true, if_false, condition`.
    pub fn select_float(
        &mut self,
        width: Width,
        to: Register,
        [if_true, if_false]: [Register; 2],
        condition: Condition,
    ) {
        self.word(scalar(width) | 0xc00 | (condition as u32) << 12 | fields(to, if_true, if_false));
    }

    /// `scvtf to, from`.
    pub fn int_to_float(&mut self, float: Width, to: Register, integer: Width, from: Register) {
        self.word(integer.sf() | scalar(float) | 0x2_0000 | fields(to, from, NONE));
    }

    /// `fcvtzs to, from`, which saturates, and gives 0 for NaN.
    pub fn float_to_int(&mut self, integer: Width, to: Register, float: Width, from: Register) {
        self.word(integer.sf() | scalar(float) | 0x18_0000 | fields(to, from, NONE));
    }

    /// Copies a value between any two registers, unless they are the same.
    #[inline]
    pub fn move_value(&mut self, class: ValueClass, to: Register, from: Register) {
        let width = Width::of(class);
        match (to.is_float(), from.is_float()) {
            _ if to == from => {}
            (false, false) => self.mov(width, to, from),
            (true, true) => self.float_unary(FloatUnary::Fmov, width, to, from),
            (into, _) => self.word(width.sf() | scalar(width) | (6 + u32::from(into)) << 16 | fields(to, from, NONE)),
        }
    }

    /// Fills a vector register with the float that has this encoding. It may overwrite both scratch registers.
    pub fn float_immediate(&mut self, class: ValueClass, to: Register, encoding: u64) {
        let width = Width::of(class);
        match immediates::float(width, encoding) {
            _ if encoding == 0 => self.word(0x2f00_e400 | fields(to, NONE, NONE)),
            Some(immediate) => self.word(scalar(width) | 0x1000 | immediate << 13 | fields(to, NONE, NONE)),
            None if width == Width::W || encoding.trailing_zeros() >= 32 => {
                self.mov_immediate(width, SCRATCH, encoding);
                self.move_value(class, to, SCRATCH);
            }
            None => self.load_constant(to, encoding),
        }
    }

    /// Loads 64 bits that lie after the code into any register. From afar, it overwrites both scratch registers.
    pub fn load_constant(&mut self, to: Register, bits: u64) {
        let place = self.constant(bits.into());
        self.aim(Jump::Load(to), place);
    }

    /// Counts the ones of a general register, by way of [`FLOAT_SCRATCH`].
    pub fn count_ones(&mut self, class: ValueClass, to: Register, from: Register) {
        const CNT: u32 = 0x0e20_5800;
        const ADDV: u32 = 0x0e31_b800;
        self.move_value(class, FLOAT_SCRATCH, from);
        [CNT, ADDV].into_iter().for_each(|opcode| self.word(opcode | fields(FLOAT_SCRATCH, FLOAT_SCRATCH, NONE)));
        self.move_value(ValueClass::I32, to, FLOAT_SCRATCH);
    }
}
