//! The comparisons and the jump tables that switches are made of.

use crate::assembler::{Arithmetic, Assembler, Condition, Jump, Label, Mem, Second, Width, is_arithmetic_immediate};
use crate::registers::SCRATCH;
use sargasso_backend::{Register, SwitchRegisters};
use std::ops::RangeInclusive;

fn compare(a: &mut Assembler, value: Register, constant: i32) {
    if is_arithmetic_immediate(constant.into()) {
        return a.compare(Width::W, value, Second::Immediate(constant.into()));
    }
    a.mov_immediate(Width::W, SCRATCH, constant.cast_unsigned().into());
    a.compare(Width::W, value, SCRATCH);
}

/// Returns the register that holds `value - first`, which is compared with `last - first`.
fn compare_offset(a: &mut Assembler, switch: SwitchRegisters, range: RangeInclusive<i32>) -> Register {
    let (first, last) = range.into_inner();
    let offset = if first == 0 { switch.value } else { switch.temps[0] };
    a.add_immediate(Width::W, offset, switch.value, first.wrapping_neg().into());
    compare(a, offset, last.wrapping_sub(first));
    offset
}

pub fn jump_if_within(a: &mut Assembler, switch: SwitchRegisters, range: RangeInclusive<i32>, target: Label) {
    if range.start() == range.end() || *range.end() == i32::MAX {
        compare(a, switch.value, *range.start());
        return a.jump_if(if range.start() == range.end() { Condition::Eq } else { Condition::Ge }, target);
    }
    compare_offset(a, switch, range);
    a.jump_if(Condition::Ls, target);
}

pub fn jump_through(
    a: &mut Assembler,
    switch: SwitchRegisters,
    range: RangeInclusive<i32>,
    table: Label,
    default: Label,
) {
    let (index, [distance, base]) = (compare_offset(a, switch, range), switch.temps);
    a.jump_if(Condition::Hi, default);
    a.aim(Jump::Address(base), table);
    a.load_signed(4, Width::X, distance, Mem { base, index: Some((index, 2)), displacement: 0 });
    a.arithmetic(Arithmetic::Add, Width::X, base, base, distance);
    a.jump_register(base);
}
