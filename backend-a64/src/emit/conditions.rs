//! Encodes comparisons, and the jumps and selects that follow them.

use super::{Emitter, Operands};
use crate::assembler::{Arithmetic, Binary, Choice, Condition, Jump, Label, Logic, Second, Shift, Width};
use crate::operation::{Check, Comparison, Input, Source};
use crate::registers::{ADDRESS_SCRATCH, SCRATCH, ZR};
use easy_ext::ext;
use sargasso_backend::Register;
use sargasso_ir::ValueClass;
use sargasso_ir::nodes::ExactOp;

#[ext(Conditions)]
pub impl Emitter<'_> {
    fn set_flags(&mut self, comparison: Comparison) {
        match comparison {
            Comparison::Compare(width, right) => {
                let (left, right) = (self.register(), self.second(right));
                self.a.compare(width, left, right);
            }
            Comparison::Test(width, right) => {
                let (left, right) = (self.register(), self.second(right));
                self.a.logic(Logic::Ands, width, ZR, left, right);
            }
            Comparison::Floats(width, right) => {
                let (left, right) = (self.register(), (right == Input::Register).then(|| self.register()));
                self.a.compare_floats(width, left, right);
            }
            Comparison::Overflow(operation, width, right, has_result) => {
                let (left, right) = (self.register(), self.second(right));
                let to = if has_result { self.register() } else { SCRATCH };
                match (operation, right) {
                    (ExactOp::Mul, Second::Shifted(right, ..)) => self.multiply_exactly(width, to, left, right),
                    (ExactOp::Add, _) => self.a.arithmetic(Arithmetic::Adds, width, to, left, right),
                    _ => self.a.arithmetic(Arithmetic::Subs, width, to, left, right),
                }
            }
            Comparison::Nothing => self.a.compare(Width::W, ZR, ZR),
        }
    }

    /// Compares the exact product with its low half, extended.
    fn multiply_exactly(&mut self, width: Width, to: Register, x: Register, y: Register) {
        let exact = ADDRESS_SCRATCH;
        if width == Width::W {
            self.a.multiply_long(true, exact, x, y);
            self.a.mov(Width::W, to, exact);
            self.a.compare(Width::X, exact, Second::Extended { register: exact, from: 32, signed: true, shift: 0 });
        } else {
            self.a.binary(Binary::Smulh, width, exact, x, y);
            self.a.multiply_add(false, width, to, [x, y, ZR]);
            self.a.compare(width, exact, Second::Shifted(to, Shift::Asr, 63));
        }
    }

    /// A test for zero, of the sign or of one bit needs no flags.
    fn jump_if(&mut self, Check { comparison, condition }: Check, target: Label) {
        use Condition::{Eq, Ge, Lt, Ne};
        let bit = |width: Width, mask: i64| {
            Some(mask.cast_unsigned() & u64::MAX >> (64 - width.bits())).filter(|mask| mask.is_power_of_two())
        };
        let jump = match (comparison, condition) {
            (Comparison::Compare(width, Source::Immediate(0)), Eq | Ne) => {
                Jump::IfZero(width, self.register(), condition == Ne)
            }
            (Comparison::Compare(width, Source::Immediate(0)), Lt | Ge) => {
                Jump::IfClear(self.register(), width.bits() - 1, condition == Lt)
            }
            (Comparison::Test(width, Source::Immediate(mask)), _) if let Some(bit) = bit(width, mask) => {
                Jump::IfClear(self.register(), bit.ilog2() as u8, condition == Ne)
            }
            _ => {
                self.set_flags(comparison);
                Jump::If(condition)
            }
        };
        self.a.aim(jump, target);
    }

    fn select(&mut self, check: Check, choice: Choice, class: ValueClass, inputs: [Input; 2]) {
        self.set_flags(check.comparison);
        let (values, to) = (inputs.map(|input| self.input(input)), self.register());
        if class.is_float() {
            self.a.select_float(Width::of(class), to, values, check.condition);
        } else {
            self.a.select(choice, Width::of(class), to, values, check.condition);
        }
    }
}
