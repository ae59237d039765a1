//! Encodes allocated instructions.

mod arithmetic;
mod conditions;
mod memory;
mod moves;
pub mod switch;

pub use conditions::Conditions;
pub use moves::Moves;

use crate::X64;
use crate::assembler::{Mem, Operand};
use crate::operation::{Op, Source};
use crate::registers::RSP;
use arithmetic::Arithmetic;
use easy_ext::ext;
use memory::Memory;
use sargasso_backend::{Constant, Location, Mode};
use sargasso_ir::Bailout;

type Emitter<'a> = sargasso_backend::Emitter<'a, X64>;
type Outcome = Result<(), Bailout>;

/// An input as an instruction takes it.
#[derive(Clone, Copy)]
pub enum Input {
    Operand(Operand),
    Immediate(i32),
}

#[inline]
pub fn operation(e: &mut Emitter<'_>, operation: Op) -> Outcome {
    match operation {
        Op::Alu(operation, size, source) => e.alu(operation, size, source),
        Op::Multiply(size, source) => e.multiply(size, source),
        Op::Lea(size, mode) => e.lea(size, mode),
        Op::Unary(operation, size) => e.unary(operation, size),
        Op::Shift(operation, size, count) => e.shift(operation, size, count),
        Op::Divide { size, signed, may_overflow } => e.divide(size, signed, may_overflow),
        Op::MultiplyHigh { signed } => e.multiply_high(signed),
        Op::Extend { from, to, signed, source } => e.extend(from, to, signed, source),
        Op::Bits(operation, size) => e.bits(operation, size),
        Op::FloatBinary(operation, precision, source) => e.float_binary(operation, precision, source),
        Op::FloatUnary(function, precision) => e.float_unary(function, precision),
        Op::FusedMultiplyAdd(precision) => e.fused_multiply_add(precision),
        Op::Convert { from, to } => e.convert(from, to),
        Op::Load(stored, mode) => e.load(stored, mode),
        Op::Store(stored, mode, source) => e.store(stored, mode, source),
        Op::Modify(operation, size, mode, source) => e.modify(operation, size, mode, source),
        Op::Atomic(operation, stored, mode) => e.atomic(operation, stored, mode),
        Op::Fence => e.fence(),
        Op::Pause => e.a.pause(),
        Op::Prefetch(mode) => {
            let place = e.memory(mode);
            e.a.prefetch(place);
        }
        Op::ZeroMemory => e.zero_memory(),
        Op::Compress { compression, non_null } => e.compress(compression, non_null)?,
        Op::Decompress { compression, non_null } => e.decompress(compression, non_null)?,
        Op::Select(check, class) => e.select(check, class),
        Op::Set(check) => e.set(check),
    }
    Ok(())
}

#[ext(Operands)]
impl Emitter<'_> {
    #[inline]
    fn memory(&mut self, mode: Mode) -> Mem {
        Mem::Indexed {
            base: self.register(),
            index: mode.shift.map(|shift| (self.register(), shift)),
            displacement: mode.displacement,
        }
    }

    #[inline]
    fn input(&mut self, source: Source) -> Input {
        Input::Operand(match source {
            Source::Immediate(value) => return Input::Immediate(value),
            Source::Memory(mode) => self.memory(mode).into(),
            Source::Value => match self.location() {
                Location::Register(register) => register.into(),
                Location::Stack(offset) => stack(offset).into(),
                constant @ Location::Constant(_) => match self.constant(constant) {
                    Constant::Bits(bits) => self.a.constant(bits.into()).into(),
                    other => unreachable!("no instruction reads {other:?} from memory"),
                },
                Location::None => unreachable!("an operand has a location"),
            },
        })
    }

    /// Takes an input that is no immediate.
    fn operand(&mut self, source: Source) -> Operand {
        match self.input(source) {
            Input::Operand(operand) => operand,
            Input::Immediate(_) => unreachable!("the instruction takes no immediate"),
        }
    }
}

fn stack(offset: u32) -> Mem {
    Mem::at(RSP, offset as i32)
}
