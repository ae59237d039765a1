//! Encodes integer and floating-point arithmetic.

use super::{Emitter, Input, Operands};
use crate::assembler::{Alu, BitScan, Condition, FloatInstruction, Mem, Operand, Precision, Shift, Size, Unary};
use crate::operation::Source;
use crate::registers::{RAX, RDX, SCRATCH};
use easy_ext::ext;
use sargasso_backend::{Assemble, Mode, Register};
use sargasso_ir::ValueClass;
use sargasso_ir::nodes::{BitsOp, ExactOp, FloatFunction, FloatOp};

#[ext(Arithmetic)]
pub impl Emitter<'_> {
    fn copy_register(&mut self, size: Size, to: Register, from: Register) {
        if to != from {
            self.a.mov(size, to, from);
        }
    }

    /// Takes a left operand, a right one and a result. Only those of a commutative operation can need the swap.
    fn three_operands(&mut self, source: Source) -> (Register, Input, Register) {
        match (self.register(), self.input(source), self.register()) {
            (left, Input::Operand(Operand::Register(right)), to) if right == to => {
                (right, Input::Operand(left.into()), to)
            }
            operands => operands,
        }
    }

    fn apply(&mut self, operation: Alu, size: Size, to: Register, right: Input) {
        match right {
            Input::Immediate(value) => self.a.alu_immediate(operation, size, to, value),
            Input::Operand(right) => self.a.alu(operation, size, to, right),
        }
    }

    fn alu(&mut self, operation: Alu, size: Size, source: Source) {
        let (left, right, to) = self.three_operands(source);
        match right {
            Input::Immediate(value) if operation == Alu::Add && left != to => {
                self.a.lea(size, to, Mem::at(left, value))
            }
            Input::Operand(Operand::Register(right)) if operation == Alu::Add && left != to => {
                self.a.lea(size, to, Mem::indexed(left, right, 0, 0))
            }
            _ => {
                self.copy_register(size, to, left);
                self.apply(operation, size, to, right);
            }
        }
    }

    fn multiply(&mut self, size: Size, source: Source) {
        let operands = self.three_operands(source);
        self.setting_overflow(ExactOp::Mul, size, operands);
    }

    /// Computes `to` with an instruction that sets the overflow flag.
    fn setting_overflow(&mut self, operation: ExactOp, size: Size, (left, right, to): (Register, Input, Register)) {
        if let (ExactOp::Mul, Input::Immediate(value)) = (operation, right) {
            return self.a.imul_immediate(size, to, left, value);
        }
        self.copy_register(size, to, left);
        match (operation, right) {
            (ExactOp::Mul, Input::Operand(right)) => self.a.imul(size, to, right),
            _ => self.apply(if operation == ExactOp::Add { Alu::Add } else { Alu::Sub }, size, to, right),
        }
    }

    fn lea(&mut self, size: Size, mode: Mode) {
        match (self.memory(mode), self.register()) {
            (Mem::Indexed { base, index: None, displacement: 0 }, to) => self.copy_register(size, to, base),
            (place, to) => self.a.lea(size, to, place),
        }
    }

    fn unary(&mut self, operation: Unary, size: Size) {
        let (value, to) = (self.register(), self.register());
        self.copy_register(size, to, value);
        self.a.unary(operation, size, to);
    }

    fn shift(&mut self, operation: Shift, size: Size, count: Source) {
        match (self.register(), self.input(count), self.register()) {
            (value, Input::Operand(Operand::Register(count)), to)
                if self.job.features.bmi2 && operation != Shift::Rol =>
            {
                self.a.shift_by_register(operation, size, to, value, count);
            }
            (value, count, to) => {
                self.copy_register(size, to, value);
                match count {
                    Input::Immediate(distance) => {
                        self.a.shift_immediate(operation, size, to, distance as u8 % size.bits())
                    }
                    Input::Operand(_) => self.a.shift_by_cl(operation, size, to),
                }
            }
        }
    }

    /// The processor faults where the least value divided by -1 should wrap, so that divisor takes another path.
    fn divide(&mut self, size: Size, signed: bool, may_overflow: bool) {
        let (_, divisor, done) = (self.register(), self.register(), self.a.label());
        if may_overflow {
            let ordinary = self.a.label();
            self.a.alu_immediate(Alu::Cmp, size, divisor, -1);
            self.a.jump_if(Condition::NotEqual, ordinary);
            self.a.unary(Unary::Neg, size, RAX);
            self.a.alu(Alu::Xor, Size::Dword, RDX, RDX);
            self.a.jump(done);
            self.a.bind(ordinary);
        }
        if signed {
            self.a.sign_into_rdx(size)
        } else {
            self.a.alu(Alu::Xor, Size::Dword, RDX, RDX)
        }
        self.a.unary(if signed { Unary::Idiv } else { Unary::Div }, size, divisor);
        self.a.bind(done);
    }

    fn multiply_high(&mut self, signed: bool) {
        let (_, right) = (self.register(), self.register());
        self.a.unary(if signed { Unary::Imul } else { Unary::Mul }, Size::Qword, right);
    }

    fn extend(&mut self, from: Size, to_size: Size, signed: bool, source: Source) {
        let (value, to) = (self.operand(source), self.register());
        self.a.extend(to_size, to, from, value, signed);
    }

    fn bits(&mut self, operation: BitsOp, size: Size) {
        let (value, to, features) = (self.register(), self.register(), self.job.features);
        let width = u64::from(size.bits());
        match operation {
            BitsOp::Count => self.a.bit_scan(BitScan::Popcnt, size, to, value),
            BitsOp::LeadingZeros if features.lzcnt => self.a.bit_scan(BitScan::Lzcnt, size, to, value),
            BitsOp::TrailingZeros if features.bmi1 => self.a.bit_scan(BitScan::Tzcnt, size, to, value),
            BitsOp::TrailingZeros => self.scan_or(BitScan::Bsf, size, to, value, width),
            BitsOp::LeadingZeros => {
                // The highest one's index, subtracted from the width less one.
                self.scan_or(BitScan::Bsr, size, to, value, 2 * width - 1);
                self.a.alu_immediate(Alu::Xor, Size::Dword, to, width as i32 - 1);
            }
            BitsOp::SwapBytes => {
                self.copy_register(size, to, value);
                self.a.bswap(size, to);
            }
        }
    }

    fn scan_or(&mut self, scan: BitScan, size: Size, to: Register, value: Register, for_zero: u64) {
        let done = self.a.label();
        self.a.bit_scan(scan, size, to, value);
        self.a.jump_if(Condition::NotEqual, done);
        self.a.mov_immediate(to, for_zero);
        self.a.bind(done);
    }

    fn float_binary(&mut self, operation: FloatOp, precision: Precision, source: Source) {
        let (left, right, to) = (self.register(), self.operand(source), self.register());
        let instruction = match operation {
            FloatOp::Add => FloatInstruction::Add,
            FloatOp::Sub => FloatInstruction::Sub,
            FloatOp::Mul => FloatInstruction::Mul,
            FloatOp::Div => FloatInstruction::Div,
        };
        self.a.float(instruction, precision, to, left, right);
    }

    fn float_unary(&mut self, function: FloatFunction, precision: Precision) {
        let (value, to) = (self.register(), self.register());
        let sign: u128 = if precision == Precision::Single { 1 << 31 } else { 1 << 63 };
        let (instruction, right) = match function {
            FloatFunction::Negate => (FloatInstruction::Xor, Operand::from(self.a.constant(sign))),
            FloatFunction::Abs => (FloatInstruction::And, self.a.constant(sign - 1).into()),
            FloatFunction::Sqrt => (FloatInstruction::Sqrt, value.into()),
            FloatFunction::Nearest => return self.a.round(precision, to, value, 0),
            FloatFunction::Floor => return self.a.round(precision, to, value, 1),
            FloatFunction::Ceil => return self.a.round(precision, to, value, 2),
            FloatFunction::Truncate => return self.a.round(precision, to, value, 3),
        };
        self.a.float(instruction, precision, to, value, right);
    }

    fn fused_multiply_add(&mut self, precision: Precision) {
        let [addend, x, y, to] = [(); 4].map(|()| self.register());
        self.a.move_value(ValueClass::F64, to, addend);
        self.a.fused_multiply_add(precision, to, x, y);
    }

    fn convert(&mut self, from: ValueClass, to_class: ValueClass) {
        let (value, to) = (self.register(), self.register());
        let precision = |class| if class == ValueClass::F32 { Precision::Single } else { Precision::Double };
        match (from.is_float(), to_class.is_float()) {
            (true, true) => self.a.float(FloatInstruction::ChangePrecision, precision(from), to, value, value),
            (true, false) => self.saturate(Size::of_bytes(to_class.size()), to, precision(from), value),
            (false, _) => {
                // The conversion keeps the rest of its result, and so would wait for whatever last wrote it.
                self.a.zero_vector(to);
                self.a.int_to_float(precision(to_class), to, Size::of_bytes(from.size()), value);
            }
        }
    }

    /// The processor gives the least integer for all that is out of range, which is right only for large negative
    /// numbers.
    fn saturate(&mut self, size: Size, to: Register, precision: Precision, value: Register) {
        let (done, ordered) = (self.a.label(), self.a.label());
        self.a.float_to_int(size, to, precision, value);
        self.a.alu_immediate(Alu::Cmp, size, to, 1);
        self.a.jump_if(Condition::NoOverflow, done);
        self.a.zero_vector(SCRATCH);
        self.a.compare_floats(precision, value, SCRATCH);
        self.a.jump_if(Condition::NoParity, ordered);
        self.a.mov_immediate(to, 0);
        self.a.bind(ordered);
        self.a.jump_if(Condition::Below, done);
        self.a.unary(Unary::Not, size, to);
        self.a.bind(done);
    }
}
