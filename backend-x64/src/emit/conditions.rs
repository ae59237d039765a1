//! Encodes comparisons, and the jumps and selects that follow them.

use super::{Arithmetic, Emitter, Input, Operands};
use crate::assembler::{Alu, Condition, Label, Operand, Size};
use crate::operation::{Check, Comparison};
use crate::registers::RAX;
use easy_ext::ext;
use sargasso_ir::ValueClass;

#[ext(Conditions)]
pub impl Emitter<'_> {
    fn set_flags(&mut self, comparison: Comparison) {
        match comparison {
            Comparison::Compare(size, left, right) => match (self.input(left), self.input(right)) {
                (Input::Operand(Operand::Register(left)), Input::Immediate(0)) => self.a.test(size, left, left),
                (Input::Operand(Operand::Register(left)), right) => self.apply(Alu::Cmp, size, left, right),
                (Input::Operand(left), Input::Immediate(value)) => self.a.alu_immediate(Alu::Cmp, size, left, value),
                // A known condition, which is left only where canonicalization has not run.
                _ => self.a.alu(Alu::Cmp, size, RAX, RAX),
            },
            Comparison::Test(size, left, right) => match (self.operand(left), self.input(right)) {
                (left, Input::Immediate(mask @ 0..=0xff)) => self.a.test_immediate(Size::Byte, left, mask),
                (left, Input::Immediate(mask)) => self.a.test_immediate(size, left, mask),
                (left, Input::Operand(Operand::Register(right))) => self.a.test(size, left, right),
                (_, Input::Operand(_)) => unreachable!("a mask is in a register"),
            },
            Comparison::Floats(precision, right) => {
                let (left, right) = (self.register(), self.operand(right));
                self.a.compare_floats(precision, left, right);
            }
            Comparison::Overflow(operation, size, right) => {
                let operands = self.three_operands(right);
                self.setting_overflow(operation, size, operands);
            }
        }
    }

    /// Jumps if the flags that the check has set say that it holds.
    fn jump_if(&mut self, check: Check, target: Label) {
        match check.condition {
            Condition::Equal if check.needs_parity() => {
                let unordered = self.a.label();
                self.a.jump_if(Condition::Parity, unordered);
                self.a.jump_if(Condition::Equal, target);
                self.a.bind(unordered);
            }
            Condition::NotEqual if check.needs_parity() => {
                self.a.jump_if(Condition::Parity, target);
                self.a.jump_if(Condition::NotEqual, target);
            }
            condition => self.a.jump_if(condition, target),
        }
    }

    fn set(&mut self, check: Check) {
        self.set_flags(check.comparison);
        let to = self.register();
        self.a.set(check.condition, to);
        self.a.extend(Size::Dword, to, Size::Byte, to, false);
    }

    fn select(&mut self, check: Check, class: ValueClass) {
        let (if_false, if_true) = (self.register(), self.register());
        self.set_flags(check.comparison);
        let to = self.register();
        self.a.move_value(class, to, if_false);
        if !class.is_float() && !check.needs_parity() {
            return self.a.cmov(check.condition, Size::of_bytes(class.size()), to, if_true);
        }
        let done = self.a.label();
        self.jump_if(!check, done);
        self.a.move_value(class, to, if_true);
        self.a.bind(done);
    }
}
