//! Encodes allocated instructions.

mod conditions;
mod memory;
mod moves;
pub mod switch;

pub use conditions::Conditions;
pub use moves::Moves;

use crate::A64;
use crate::assembler::{Arithmetic, Binary, Mem, Second, Unary, Width};
use crate::operation::{Input, Op, Source};
use crate::registers::{SCRATCH, ZR};
use easy_ext::ext;
use memory::Memory;
use sargasso_backend::{Mode, Register};
use sargasso_ir::ValueClass;
use sargasso_ir::nodes::BitsOp;

type Emitter<'a> = sargasso_backend::Emitter<'a, A64>;

#[inline]
pub fn operation(e: &mut Emitter<'_>, operation: Op) {
    match operation {
        Op::Arithmetic(operation, width, left, right) => {
            let (left, right, to) = (e.input(left), e.second(right), e.register());
            e.a.arithmetic(operation, width, to, left, right);
        }
        Op::Logic(operation, width, left, right) => {
            let (left, right, to) = (e.input(left), e.second(right), e.register());
            e.a.logic(operation, width, to, left, right);
        }
        Op::MultiplyAdd { subtracts, width, addend } => {
            let (inputs, to) = ([e.register(), e.register(), e.input(addend)], e.register());
            e.a.multiply_add(subtracts, width, to, inputs);
        }
        Op::FusedMultiplyAdd(width) => {
            let [x, y, addend, to] = e.registers();
            e.a.fused_multiply_add(width, to, [x, y, addend]);
        }
        Op::Binary(..) | Op::RotateLeft(_) | Op::MultiplyLong { .. } | Op::Remainder(..) | Op::FloatBinary(..) => {
            with_two_inputs(e, operation);
        }
        Op::Shift(..) | Op::Field { .. } | Op::Bits(..) | Op::FloatUnary(..) | Op::Convert { .. } => {
            with_one_input(e, operation)
        }
        Op::Load { size, signed, mode } => e.load(size, signed, mode),
        Op::LoadAcquire(stored, mode) => e.load_acquire(stored, mode),
        Op::Store { size, releases, mode, value } => e.store(size, releases, mode, value),
        Op::Atomic(operation, stored, mode) => e.atomic(operation, stored, mode),
        Op::Barrier(barrier) => e.a.barrier(barrier),
        Op::Yield => e.a.yield_hint(),
        Op::Prefetch(mode) => {
            let place = e.memory(mode);
            e.a.prefetch(place);
        }
        Op::Lea(mode) => {
            let (place, to) = (e.memory(mode), e.register());
            e.a.lea(to, place);
        }
        Op::ZeroMemory => e.zero_memory(),
        Op::Select(check, choice, class, inputs) => e.select(check, choice, class, inputs),
    }
}

fn with_two_inputs(e: &mut Emitter<'_>, operation: Op) {
    let ([x, y, to], a) = (e.registers(), &mut *e.a);
    match operation {
        Op::Binary(operation, width) => a.binary(operation, width, to, x, y),
        Op::RotateLeft(width) => {
            a.arithmetic(Arithmetic::Sub, Width::W, SCRATCH, ZR, y);
            a.binary(Binary::Ror, width, to, x, SCRATCH);
        }
        Op::MultiplyLong { signed } => a.multiply_long(signed, to, x, y),
        Op::Remainder(division, width) => {
            a.binary(division, width, SCRATCH, x, y);
            a.multiply_add(true, width, to, [SCRATCH, y, x]);
        }
        Op::FloatBinary(operation, width) => a.float_binary(operation, width, to, x, y),
        _ => unreachable!("{operation:?} has other operands"),
    }
}

fn with_one_input(e: &mut Emitter<'_>, operation: Op) {
    let ([value, to], a) = (e.registers(), &mut *e.a);
    match operation {
        Op::Shift(shift, width, by) => a.shift_immediate(shift, width, to, value, by),
        Op::Field { signed: false, first: 0, last: 31, .. } => a.mov(Width::W, to, value),
        Op::Field { signed, width, first, last } => a.bitfield(signed, width, to, value, [first, last]),
        Op::Bits(BitsOp::Count, class) => a.count_ones(class, to, value),
        Op::Bits(BitsOp::LeadingZeros, class) => a.unary(Unary::Clz, Width::of(class), to, value),
        Op::Bits(BitsOp::SwapBytes, class) => a.unary(Unary::Rev, Width::of(class), to, value),
        Op::Bits(BitsOp::TrailingZeros, class) => {
            a.unary(Unary::Rbit, Width::of(class), to, value);
            a.unary(Unary::Clz, Width::of(class), to, to);
        }
        Op::FloatUnary(operation, width) => a.float_unary(operation, width, to, value),
        Op::Convert { from: from @ (ValueClass::F32 | ValueClass::F64), to: integer } => {
            a.float_to_int(Width::of(integer), to, Width::of(from), value);
        }
        Op::Convert { from, to: float } => a.int_to_float(Width::of(float), to, Width::of(from), value),
        _ => unreachable!("{operation:?} has other operands"),
    }
}

#[ext(Operands)]
impl Emitter<'_> {
    #[inline]
    fn registers<const N: usize>(&mut self) -> [Register; N] {
        std::array::from_fn(|_| self.register())
    }

    #[inline]
    fn input(&mut self, input: Input) -> Register {
        if input == Input::Zero { ZR } else { self.register() }
    }

    #[inline]
    fn second(&mut self, source: Source) -> Second {
        match source {
            Source::Immediate(value) => Second::Immediate(value),
            Source::Shifted(shift, by) => Second::Shifted(self.register(), shift, by),
            Source::Extended { from, signed, shift } => {
                Second::Extended { register: self.register(), from, signed, shift }
            }
        }
    }

    #[inline]
    fn memory(&mut self, Mode { shift, displacement }: Mode) -> Mem {
        Mem { base: self.register(), index: shift.map(|shift| (self.register(), shift)), displacement }
    }
}
