//! The AArch64 back end: instruction selection and a hand-written encoder.
//!
//! It needs ARMv8.0 with floating point, and uses the [`Features`] beyond that.

pub mod assembler;
mod emit;
mod operation;
pub mod registers;
mod select;

use assembler::{Assembler, Width};
use emit::{Conditions as _, Moves as _};
use registers::*;
use sargasso_backend::*;
use sargasso_ir::nodes::Exact;
use sargasso_ir::{Bailout, NodeId};
use std::ops::RangeInclusive;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

/// The extensions that code may use.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Features {
    /// The atomic instructions of ARMv8.1.
    pub lse: bool,
}

impl Features {
    /// Those of the processor that this runs on, or nothing if it is no AArch64.
    pub fn detect() -> Option<Self> {
        cfg_select! {
            target_arch = "aarch64" => Some(Self { lse: std::arch::is_aarch64_feature_detected!("lse") }),
            _ => None,
        }
    }
}

/// The processor.
pub struct A64;

impl Machine for A64 {
    const NAME: &'static str = "AArch64";
    const REGISTERS: RegisterFile = RegisterFile { allocatable: ALLOCATABLE, parking: PARKING };
    const CARRIER: Register = x(9);
    const FRAME_POINTER: Register = FP;
    const CALL_PUSHES: bool = false;
    const DWARF_STACK_AND_RETURN: [u16; 2] = [31, 30];
    const C_CONVENTION: CallingConvention = CallingConvention {
        integers: &[x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7)],
        floats: &[v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7)],
        results: Some([x(0), v(0)]),
        preserved: RegisterSet::spanning(&[(x(19), FP), (v(8), v(15))]),
    };

    type Features = Features;
    type Assembler = Assembler;
    type Op = operation::Op;
    type Check = operation::Check;

    fn dwarf_number(register: Register) -> u16 {
        u16::from(register.encoding()) + if register.is_float() { 64 } else { 0 }
    }

    fn disassemble(instructions: &[u8]) -> Vec<(u32, String)> {
        let text = |word| match InstDecoder::default().decode(&mut U8Reader::new(word)) {
            Ok(instruction) => instruction.to_string(),
            Err(error) => format!("({error})"),
        };
        (0..).step_by(4).zip(instructions.chunks(4).map(text)).collect()
    }

    fn add_rules(rules: &mut Rules<Self>) {
        select::add_rules(rules);
    }

    fn check(s: &mut Selector<'_, '_, Self>, condition: NodeId) -> Self::Check {
        select::check(s, condition)
    }

    fn check_overflow(s: &mut Selector<'_, '_, Self>, id: NodeId, exact: Exact) -> Self::Check {
        select::check_overflow(s, exact.operation, [exact.x, exact.y], Some(id))
    }

    #[inline]
    fn operation(e: &mut Emitter<'_, Self>, operation: Self::Op) -> Result<(), Bailout> {
        emit::operation(e, operation);
        Ok(())
    }

    fn jump_if(e: &mut Emitter<'_, Self>, check: Self::Check, target: Label) {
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
        a.mov(Width::W, register, register);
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
