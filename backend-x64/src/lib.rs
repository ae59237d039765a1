//! The x86-64 back end: instruction selection and a hand-written encoder.
//!
//! It needs SSE4.1 and POPCNT, and uses the [`Features`] beyond those.

pub mod assembler;
mod emit;
mod features;
mod listing;
mod operation;
pub mod registers;
mod select;

pub use features::Features;

use assembler::{Assembler, Size};
use emit::{Conditions as _, Moves as _};
use registers::*;
use sargasso_backend::*;
use sargasso_ir::nodes::Exact;
use sargasso_ir::{Bailout, NodeId};
use std::ops::RangeInclusive;

/// The processor.
pub struct X64;

impl Machine for X64 {
    const NAME: &'static str = "x86-64";
    const REGISTERS: RegisterFile = RegisterFile { allocatable: ALLOCATABLE, parking: PARKING };
    const CARRIER: Register = RAX;
    const FRAME_POINTER: Register = RBP;
    const CALL_PUSHES: bool = true;
    const DWARF_STACK_AND_RETURN: [u16; 2] = [7, 16];
    const C_CONVENTION: CallingConvention = CallingConvention {
        integers: &[RDI, RSI, RDX, RCX, R8, R9],
        floats: FLOAT_ARGUMENTS,
        results: Some([RAX, xmm(0)]),
        preserved: RegisterSet::of(&[RBX, RBP, R12, R13, R14, R15]),
    };

    type Features = Features;
    type Assembler = Assembler;
    type Op = operation::Op;
    type Check = operation::Check;

    fn dwarf_number(register: Register) -> u16 {
        let number = register.encoding().into();
        if register.is_float() {
            17 + number
        } else {
            *[0, 2, 1, 3, 7, 6, 4, 5].get(usize::from(number)).unwrap_or(&number)
        }
    }

    fn disassemble(instructions: &[u8]) -> Vec<(u32, String)> {
        listing::disassemble(instructions)
    }

    fn add_rules(rules: &mut Rules<Self>) {
        select::add_rules(rules);
    }

    fn check(s: &mut Selector<'_, '_, Self>, condition: NodeId) -> Self::Check {
        select::check(s, condition)
    }

    fn check_overflow(s: &mut Selector<'_, '_, Self>, id: NodeId, exact: Exact) -> Self::Check {
        select::check_overflow(s, id, exact)
    }

    fn configure(a: &mut Assembler, features: Features) {
        a.avx = features.avx;
    }

    #[inline]
    fn operation(e: &mut Emitter<'_, Self>, operation: Self::Op) -> Result<(), Bailout> {
        emit::operation(e, operation)
    }

    fn jump_if(e: &mut Emitter<'_, Self>, check: Self::Check, target: Label) {
        e.set_flags(check.comparison);
        e.jump_if(check, target);
    }

    #[inline]
    fn copy(e: &mut Emitter<'_, Self>, step: Move) {
        e.copy(step);
    }

    fn store_address(e: &mut Emitter<'_, Self>, mode: Mode, offset: u32) {
        e.store_address(mode, offset);
    }

    fn clear_upper_half(a: &mut Assembler, register: Register) {
        a.mov(Size::Dword, register, register);
    }

    fn jump_if_within(a: &mut Assembler, switch: SwitchRegisters, range: RangeInclusive<i32>, target: Label) {
        emit::switch::jump_if_within(a, switch, range, target);
    }

    fn jump_through(
        a: &mut Assembler,
        switch: SwitchRegisters,
        range: RangeInclusive<i32>,
        table: Label,
        default: Label,
    ) {
        emit::switch::jump_through(a, switch, range, table, default);
    }
}
