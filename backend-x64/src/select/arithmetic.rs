//! Selects integer and floating-point arithmetic.

use super::{Inputs, Rules, Select};
use crate::assembler::{Alu, Shift, Size, Unary};
use crate::operation::{Op, Source};
use crate::registers::{RAX, RCX, RDX};
use sargasso_backend::{Access, Constraint, Mode, RegisterSet};
use sargasso_ir::nodes::{self, *};
use sargasso_ir::{IntStamp, NodeId, ValueClass};

pub(super) fn add_rules(rules: &mut Rules) {
    rules.add(add);
    rules.add(|s, id, Sub { x, y }| match s.immediate(x) {
        Some(0) => s.unary(id, y, Op::Unary(Unary::Neg, s.size(id))),
        _ => alu(s, id, Alu::Sub, x, y),
    });
    rules.add(|s, id, Xor { x, y }| match s.immediate(y) {
        Some(-1) => s.unary(id, x, Op::Unary(Unary::Not, s.size(id))),
        _ => alu(s, id, Alu::Xor, x, y),
    });
    rules.add(|s, id, And { x, y }| alu(s, id, Alu::And, x, y));
    rules.add(|s, id, Or { x, y }| alu(s, id, Alu::Or, x, y));
    rules.add(multiply);
    rules.add(|s, id, exact @ Exact { x, y, operation, .. }| match operation {
        _ if s.is_computed_by_guard(&exact) => {}
        ExactOp::Add => add(s, id, Add { x, y }),
        ExactOp::Sub => alu(s, id, Alu::Sub, x, y),
        ExactOp::Mul => multiply(s, id, Mul { x, y }),
    });
    rules.add(|s, id, nodes::Shl { value, count }| shift(s, id, Shift::Shl, value, count));
    rules.add(|s, id, nodes::Shr { value, count }| shift(s, id, Shift::Shr, value, count));
    rules.add(|s, id, nodes::Sar { value, count }| shift(s, id, Shift::Sar, value, count));
    rules.add(|s, id, RotateLeft { value, count }| shift(s, id, Shift::Rol, value, count));
    rules.add(divide);
    rules.add(|s, id, MulHigh { x, y, signed }| in_rax_and_rdx(s, id, [x, y], RDX, Op::MultiplyHigh { signed }));
    rules.add(extend);
    rules.add(|s, id, Truncate { value }| {
        let source = s.register_or_memory(value, Access::Use);
        s.finish(id, Op::Extend { from: Size::Dword, to: Size::Dword, signed: false, source });
    });
    rules.add(|s, id, Bits { value, operation }| s.unary(id, value, Op::Bits(operation, s.size(value))));
    rules.add(float_binary);
    rules.add(|s, id, FloatUnary { value, function }| s.unary(id, value, Op::FloatUnary(function, s.precision(id))));
    rules.add(fused_multiply_add);
    rules.add(|s, id, Convert { value, to }| s.unary(id, value, Op::Convert { from: s.class(value), to }));
}

/// The operands of a commutative operation, with the one that the result should overwrite first.
fn destructive_order(s: &Select, x: NodeId, y: NodeId) -> (NodeId, NodeId) {
    let load_first = s.whole_load(x).is_some() && s.immediate(y).is_none();
    let only_y_dies = s.g.use_count(x) > 1 && s.is_used_here_only(y) && s.whole_load(y).is_none() && !s.g.is::<Phi>(x);
    if load_first || only_y_dies { (y, x) } else { (x, y) }
}

/// Adds the operands of a two-address operation. The emitter swaps those of a commutative one if it must.
pub(super) fn two_operands(s: &mut Select, commutes: bool, x: NodeId, y: NodeId) -> Source {
    let (x, y) = if commutes { destructive_order(s, x, y) } else { (x, y) };
    s.read(x);
    let access = if commutes && s.whole_load(y).is_none() { Access::Use } else { Access::LateUse };
    s.source(y, access)
}

fn alu(s: &mut Select, id: NodeId, operation: Alu, x: NodeId, y: NodeId) {
    let source = two_operands(s, operation != Alu::Sub, x, y);
    s.finish(id, Op::Alu(operation, s.size(id), source));
}

/// A sum with a small shift in it is one `lea`.
fn add(s: &mut Select, id: NodeId, Add { x, y }: Add) {
    let scaled = |term: NodeId| {
        let shift = s.g.get::<nodes::Shl>(term).filter(|_| s.is_used_here_only(term))?;
        Some((shift.value, s.immediate(shift.count).filter(|distance| (1..=3).contains(distance))? as u8))
    };
    let found =
        scaled(y).map(|index| (x, index)).or(scaled(x).map(|index| (y, index)).filter(|_| s.immediate(y).is_none()));
    match found {
        Some((base, (index, shift))) => lea(s, id, base, index, shift),
        None => alu(s, id, Alu::Add, x, y),
    }
}

fn lea(s: &mut Select, id: NodeId, base: NodeId, index: NodeId, shift: u8) {
    s.read(base);
    s.read(index);
    s.finish(id, Op::Lea(s.size(id), Mode { shift: Some(shift), displacement: 0 }));
}

fn multiply(s: &mut Select, id: NodeId, Mul { x, y }: Mul) {
    if let Some(factor @ (3 | 5 | 9)) = s.immediate(y) {
        return lea(s, id, x, x, factor.ilog2() as u8);
    }
    let source = two_operands(s, true, x, y);
    s.finish(id, Op::Multiply(s.size(id), source));
}

fn shift(s: &mut Select, id: NodeId, operation: Shift, value: NodeId, count: NodeId) {
    s.read(value);
    let source = if s.immediate(count).is_some() || s.features.bmi2 && operation != Shift::Rol {
        s.register_or_immediate(count)
    } else {
        s.input(count, Access::LateUse, Constraint::Fixed(RCX));
        Source::Value
    };
    s.finish(id, Op::Shift(operation, s.size(id), source));
}

fn divide(s: &mut Select, id: NodeId, Divide { x, y, signed, remainder }: Divide) {
    let (dividend, divisor) = (s.g.int_stamp(x), s.g.int_stamp(y));
    let may_overflow = signed && divisor.contains(-1) && dividend.contains(IntStamp::any(dividend.bits()).min());
    in_rax_and_rdx(
        s,
        id,
        [x, y],
        if remainder { RDX } else { RAX },
        Op::Divide { size: s.size(id), signed, may_overflow },
    );
}

fn in_rax_and_rdx(s: &mut Select, id: NodeId, [x, y]: [NodeId; 2], result: sargasso_backend::Register, operation: Op) {
    s.input(x, Access::Use, Constraint::Fixed(RAX));
    // A division writes `rdx` before it reads the divisor.
    s.input(y, Access::LateUse, Constraint::Register);
    s.input(id, Access::Def, Constraint::Fixed(result));
    s.pending.clobbers = RegisterSet::of(&[RAX, RDX]);
    s.emit(operation);
}

fn extend(s: &mut Select, id: NodeId, Extend { value, from, signed, .. }: Extend) {
    let (from, to) = (Size::of_bytes(u32::from(from) / 8), s.size(id));
    // The low bytes of a value come first in memory, so a narrower load reads them.
    let load = s.fusable_load(value).filter(|(_, stored)| Size::of_bytes(stored.size()) >= from);
    let source = match load {
        Some((address, _)) => Source::Memory(s.address(address, Access::Use)),
        None if from == Size::Dword && !signed && s.size(value) == Size::Dword => {
            return s.copy(id, value, ValueClass::I32);
        }
        None => s.register_or_memory(value, Access::Use),
    };
    s.finish(id, Op::Extend { from, to, signed, source });
}

/// The operands keep their order, which decides whose payload a NaN result has.
fn float_binary(s: &mut Select, id: NodeId, FloatBinary { x, y, operation }: FloatBinary) {
    s.read(x);
    let access = if s.features.avx { Access::Use } else { Access::LateUse };
    let source = s.register_or_memory(y, access);
    s.finish(id, Op::FloatBinary(operation, s.precision(id), source));
}

fn fused_multiply_add(s: &mut Select, id: NodeId, FusedMultiplyAdd { x, y, z }: FusedMultiplyAdd) {
    if !s.features.fma {
        s.fail("the processor has no fused multiply-add");
    }
    s.read(z);
    [x, y].into_iter().for_each(|factor| s.input(factor, Access::LateUse, Constraint::Register));
    s.finish(id, Op::FusedMultiplyAdd(s.precision(id)));
}
