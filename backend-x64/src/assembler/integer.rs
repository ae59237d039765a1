//! Instructions on general registers. Operands are in Intel's order: the destination first.

use super::encoding::{Map, Opcode, Prefix};
use super::{Assembler, Condition, Mem, Operand, Size};
use sargasso_backend::Register;

/// An instruction of the `add` family, numbered as it is encoded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

/// A shift or rotation, numbered as it is encoded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum Shift {
    Rol = 0,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

/// An instruction with one explicit operand, numbered as it is encoded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum Unary {
    Not = 2,
    Neg = 3,
    Mul = 4,
    Imul = 5,
    Div = 6,
    Idiv = 7,
}

/// An instruction that counts or finds bits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum BitScan {
    Popcnt,
    Tzcnt,
    Lzcnt,
    Bsf,
    Bsr,
}

const fn plain(size: Size, byte: u8) -> Opcode {
    Opcode::sized(size, Map::Plain, byte)
}

const fn escaped(size: Size, byte: u8) -> Opcode {
    Opcode::sized(size, Map::Escape, byte)
}

/// The bytes of a full immediate: a 64-bit instruction sign-extends four.
const fn immediate_length(size: Size) -> u8 {
    if matches!(size, Size::Qword) { 4 } else { size.bits() / 8 }
}

impl Assembler {
    fn with_immediate(&mut self, opcode: Opcode, extension: u8, operand: Operand, value: i32, length: u8) {
        self.legacy(opcode.extended(length), extension, operand);
        self.raw(&value.to_le_bytes()[..length.into()]);
    }

    /// `mov to, from`.
    pub fn mov(&mut self, size: Size, to: Register, from: impl Into<Operand>) {
        self.legacy(plain(size, 0x8b), to.0, from.into());
    }

    /// `mov [to], from`.
    pub fn store(&mut self, size: Size, to: Mem, from: Register) {
        self.legacy(plain(size, 0x89), from.0, to.into());
    }

    /// `mov [to], value`.
    pub fn store_immediate(&mut self, size: Size, to: Mem, value: i32) {
        self.with_immediate(plain(size, 0xc7), 0, to.into(), value, immediate_length(size));
    }

    /// The shortest `mov` that fills a register with `value`. It leaves the flags alone.
    pub fn mov_immediate(&mut self, to: Register, value: u64) {
        if let Ok(low) = u32::try_from(value) {
            self.with_register(false, false, 0xb8, to);
            self.raw(&low.to_le_bytes());
        } else if let Ok(signed) = i32::try_from(value as i64) {
            self.with_immediate(plain(Size::Qword, 0xc7), 0, to.into(), signed, 4);
        } else {
            self.mov_absolute(to, value);
        }
    }

    /// The ten-byte `mov`, whose immediate can be patched to any value.
    pub fn mov_absolute(&mut self, to: Register, value: u64) {
        self.with_register(true, false, 0xb8, to);
        self.raw(&value.to_le_bytes());
    }

    /// `movsx`, `movsxd`, `movzx`, or the `mov` that zero-extends four bytes.
    pub fn extend(&mut self, to_size: Size, to: Register, from_size: Size, from: impl Into<Operand>, signed: bool) {
        let to_size = to_size.no_less_than(Size::Dword);
        let opcode = match (from_size, signed) {
            (Size::Dword, false) => plain(Size::Dword, 0x8b),
            (Size::Dword, true) => plain(to_size, 0x63),
            (_, false) => escaped(Size::Dword, 0xb6 + from_size as u8),
            (_, true) => escaped(to_size, 0xbe + from_size as u8),
        };
        self.legacy(Opcode { byte_registers: (false, from_size == Size::Byte), ..opcode }, to.0, from.into());
    }

    /// `lea to, [place]`.
    pub fn lea(&mut self, size: Size, to: Register, place: Mem) {
        self.legacy(plain(size.no_less_than(Size::Word), 0x8d), to.0, place.into());
    }

    /// `operation left, right`.
    pub fn alu(&mut self, operation: Alu, size: Size, left: Register, right: impl Into<Operand>) {
        self.legacy(plain(size, (operation as u8) << 3 | 3), left.0, right.into());
    }

    /// `operation [left], right`.
    pub fn alu_to_memory(&mut self, operation: Alu, size: Size, left: Mem, right: Register) {
        self.legacy(plain(size, (operation as u8) << 3 | 1), right.0, left.into());
    }

    /// `operation left, value`.
    pub fn alu_immediate(&mut self, operation: Alu, size: Size, left: impl Into<Operand>, value: i32) {
        let (byte, length) =
            if size != Size::Byte && i8::try_from(value).is_ok() { (0x83, 1) } else { (0x81, immediate_length(size)) };
        self.with_immediate(plain(size, byte), operation as u8, left.into(), value, length);
    }

    /// `cmp [left], value` with four bytes of immediate, which can be patched.
    pub fn compare_patchable(&mut self, left: Mem, value: i32) {
        self.with_immediate(plain(Size::Dword, 0x81), Alu::Cmp as u8, left.into(), value, 4);
    }

    /// `test left, right`.
    pub fn test(&mut self, size: Size, left: impl Into<Operand>, right: Register) {
        self.legacy(plain(size, 0x85), right.0, left.into());
    }

    /// `test left, value`.
    pub fn test_immediate(&mut self, size: Size, left: impl Into<Operand>, value: i32) {
        self.with_immediate(plain(size, 0xf7), 0, left.into(), value, immediate_length(size));
    }

    /// `imul left, right`.
    pub fn imul(&mut self, size: Size, left: Register, right: impl Into<Operand>) {
        self.legacy(escaped(size.no_less_than(Size::Word), 0xaf), left.0, right.into());
    }

    /// `imul to, from, value`.
    pub fn imul_immediate(&mut self, size: Size, to: Register, from: impl Into<Operand>, value: i32) {
        let (byte, length) = if i8::try_from(value).is_ok() { (0x6b, 1) } else { (0x69, immediate_length(size)) };
        self.with_immediate(plain(size.no_less_than(Size::Word), byte), to.0, from.into(), value, length);
    }

    /// `operation operand`.
    pub fn unary(&mut self, operation: Unary, size: Size, operand: impl Into<Operand>) {
        self.legacy(plain(size, 0xf7).extended(0), operation as u8, operand.into());
    }

    /// `cdq` or `cqo`.
    pub fn sign_into_rdx(&mut self, size: Size) {
        self.raw(if size.no_less_than(Size::Dword) == Size::Qword { &[0x48, 0x99] } else { &[0x99] });
    }

    /// `operation value, distance`.
    pub fn shift_immediate(&mut self, operation: Shift, size: Size, value: Register, distance: u8) {
        self.with_immediate(plain(size, 0xc1), operation as u8, value.into(), distance.into(), 1);
    }

    /// `operation value, cl`.
    pub fn shift_by_cl(&mut self, operation: Shift, size: Size, value: Register) {
        self.legacy(plain(size, 0xd3).extended(0), operation as u8, value.into());
    }

    /// BMI2's `shlx`, `shrx` or `sarx to, value, count`.
    pub fn shift_by_register(
        &mut self,
        operation: Shift,
        size: Size,
        to: Register,
        value: impl Into<Operand>,
        count: Register,
    ) {
        let prefix = match operation {
            Shift::Shl => Prefix::P66,
            Shift::Shr => Prefix::Pf2,
            Shift::Sar => Prefix::Pf3,
            Shift::Rol => unreachable!("no instruction rotates by any register"),
        };
        let opcode = Opcode::new(prefix, Map::Escape38, 0xf7).widened(size.no_less_than(Size::Dword));
        self.vex(opcode, false, to.0, count.0, value.into());
    }

    /// `operation to, from`.
    pub fn bit_scan(&mut self, operation: BitScan, size: Size, to: Register, from: impl Into<Operand>) {
        let (prefix, byte) = match operation {
            BitScan::Popcnt => (Prefix::Pf3, 0xb8),
            BitScan::Tzcnt => (Prefix::Pf3, 0xbc),
            BitScan::Lzcnt => (Prefix::Pf3, 0xbd),
            BitScan::Bsf => (Prefix::None, 0xbc),
            BitScan::Bsr => (Prefix::None, 0xbd),
        };
        self.legacy(Opcode::new(prefix, Map::Escape, byte).widened(size.no_less_than(Size::Dword)), to.0, from.into());
    }

    /// `bswap value`.
    pub fn bswap(&mut self, size: Size, value: Register) {
        self.with_register(size.no_less_than(Size::Dword) == Size::Qword, true, 0xc8, value);
    }

    /// `cmovcc to, from`.
    pub fn cmov(&mut self, condition: Condition, size: Size, to: Register, from: impl Into<Operand>) {
        self.legacy(escaped(size.no_less_than(Size::Word), 0x40 | condition as u8), to.0, from.into());
    }

    /// `setcc to`.
    pub fn set(&mut self, condition: Condition, to: Register) {
        self.legacy(
            Opcode { byte_registers: (false, true), ..escaped(Size::Dword, 0x90 | condition as u8) },
            0,
            to.into(),
        );
    }

    /// The prefix that makes the next instruction atomic.
    pub fn lock(&mut self) {
        self.byte(0xf0);
    }

    /// `xchg [cell], value`, which is atomic by itself.
    pub fn xchg(&mut self, size: Size, cell: Mem, value: Register) {
        self.legacy(plain(size, 0x87), value.0, cell.into());
    }

    /// `xadd [cell], value`.
    pub fn xadd(&mut self, size: Size, cell: Mem, value: Register) {
        self.legacy(escaped(size, 0xc1), value.0, cell.into());
    }

    /// `cmpxchg [cell], value`.
    pub fn cmpxchg(&mut self, size: Size, cell: Mem, value: Register) {
        self.legacy(escaped(size, 0xb1), value.0, cell.into());
    }

    /// `prefetchnta [place]`, which every x86-64 has.
    pub fn prefetch(&mut self, place: Mem) {
        self.legacy(escaped(Size::Dword, 0x18), 0, place.into());
    }

    /// `push register`.
    pub fn push(&mut self, register: Register) {
        self.with_register(false, false, 0x50, register);
    }

    /// `pop register`.
    pub fn pop(&mut self, register: Register) {
        self.with_register(false, false, 0x58, register);
    }

    /// `call target`.
    pub fn call_indirect(&mut self, target: impl Into<Operand>) {
        self.legacy(plain(Size::Dword, 0xff), 2, target.into());
    }

    /// `jmp target`.
    pub fn jump_indirect(&mut self, target: impl Into<Operand>) {
        self.legacy(plain(Size::Dword, 0xff), 4, target.into());
    }

    /// A five-byte call of the next instruction, for the host to aim.
    pub fn call_patchable(&mut self) {
        self.raw(&[0xe8, 0, 0, 0, 0]);
    }

    /// A long jump to the next instruction, for the host to aim.
    pub fn jump_patchable(&mut self, condition: Option<Condition>) {
        match condition {
            None => self.byte(0xe9),
            Some(condition) => self.raw(&[0x0f, 0x80 | condition as u8]),
        }
        self.raw(&[0; 4]);
    }

    /// `pause`.
    pub fn pause(&mut self) {
        self.raw(&[0xf3, 0x90]);
    }
}
