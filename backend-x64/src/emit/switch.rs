//! The comparisons and the jump tables that switches are made of.

use crate::assembler::{Alu, Assembler, Condition, Label, Mem, Size};
use sargasso_backend::SwitchRegisters;
use std::ops::RangeInclusive;

pub fn jump_if_within(a: &mut Assembler, switch: SwitchRegisters, range: RangeInclusive<i32>, target: Label) {
    if range.start() == range.end() || *range.end() == i32::MAX {
        a.alu_immediate(Alu::Cmp, Size::Dword, switch.value, *range.start());
        return a
            .jump_if(if range.start() == range.end() { Condition::Equal } else { Condition::GreaterOrEqual }, target);
    }
    compare_offset(a, switch, range);
    a.jump_if(Condition::BelowOrEqual, target);
}

/// Returns the register that holds `value - first`, which is compared with `last - first`.
fn compare_offset(
    a: &mut Assembler,
    switch: SwitchRegisters,
    range: RangeInclusive<i32>,
) -> sargasso_backend::Register {
    let (first, last) = range.into_inner();
    let offset = if first == 0 { switch.value } else { switch.temps[0] };
    if first != 0 {
        a.lea(Size::Dword, offset, Mem::at(switch.value, first.wrapping_neg()));
    }
    a.alu_immediate(Alu::Cmp, Size::Dword, offset, last.wrapping_sub(first));
    offset
}

pub fn jump_through(
    a: &mut Assembler,
    switch: SwitchRegisters,
    range: RangeInclusive<i32>,
    table: Label,
    default: Label,
) {
    let (index, [distance, base]) = (compare_offset(a, switch, range), switch.temps);
    a.jump_if(Condition::Above, default);
    a.lea(Size::Qword, base, Mem::Label(table));
    a.extend(Size::Qword, distance, Size::Dword, Mem::indexed(base, index, 2, 0), true);
    a.alu(Alu::Add, Size::Qword, base, distance);
    a.jump_indirect(base);
}
