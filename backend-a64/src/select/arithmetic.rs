//! Selects integer and floating-point arithmetic.

use super::{Inputs, Rules, Select, best_order};
use crate::assembler::{self, Arithmetic, Binary, Logic, Shift, Width};
use crate::operation::{Input, Op, Source};
use sargasso_ir::nodes::*;
use sargasso_ir::{NodeId, ValueClass};

pub(super) fn add_rules(rules: &mut Rules) {
    rules.add(add);
    rules.add(subtract);
    rules.add(multiply);
    rules.add(|s, id, exact @ Exact { x, y, operation, .. }| match operation {
        _ if s.is_computed_by_guard(&exact) => {}
        ExactOp::Add => add(s, id, Add { x, y }),
        ExactOp::Sub => subtract(s, id, Sub { x, y }),
        ExactOp::Mul => multiply(s, id, Mul { x, y }),
    });
    rules.add(|s, id, MulHigh { x, y, signed }| {
        binary(s, id, [x, y], Op::Binary(if signed { Binary::Smulh } else { Binary::Umulh }, Width::X));
    });
    // The processor wraps where the least value is divided by -1.
    rules.add(|s, id, Divide { x, y, signed, remainder }| {
        let operation = if remainder { Op::Remainder } else { Op::Binary };
        binary(s, id, [x, y], operation(if signed { Binary::Sdiv } else { Binary::Udiv }, s.width(id)));
    });
    add_bit_rules(rules);
    add_float_rules(rules);
}

fn add_bit_rules(rules: &mut Rules) {
    rules.add(|s, id, And { x, y }| match s.immediate(y) {
        Some(mask @ 1..) if mask & mask.wrapping_add(1) == 0 && s.foldable::<Shr>(x).is_some() => {
            field(s, id, x, mask.count_ones() as u8, false);
        }
        _ => logic(s, id, [Logic::And, Logic::Bic], x, y),
    });
    rules.add(|s, id, Or { x, y }| logic(s, id, [Logic::Orr, Logic::Orn], x, y));
    rules.add(|s, id, Xor { x, y }| match s.immediate(y) {
        Some(-1) => {
            let source = s.second(s.shifted_form(x));
            s.finish(id, Op::Logic(Logic::Orn, s.width(id), Input::Zero, source));
        }
        _ => logic(s, id, [Logic::Eor, Logic::Eon], x, y),
    });
    rules.add(|s, id, Shl { value, count }| shift(s, id, [value, count], Op::Binary(Binary::Lsl, s.width(id))));
    rules.add(|s, id, Shr { value, count }| shift(s, id, [value, count], Op::Binary(Binary::Lsr, s.width(id))));
    rules.add(|s, id, Sar { value, count }| shift(s, id, [value, count], Op::Binary(Binary::Asr, s.width(id))));
    rules.add(|s, id, RotateLeft { value, count }| {
        match s.g.get::<Sub>(count).filter(|sub| s.immediate(sub.x) == Some(0)) {
            Some(negation) => binary(s, id, [value, negation.y], Op::Binary(Binary::Ror, s.width(id))),
            None => shift(s, id, [value, count], Op::RotateLeft(s.width(id))),
        }
    });
    rules.add(extend);
    rules.add(|s, id, Truncate { value }| field(s, id, value, 32, false));
    rules.add(|s, id, Bits { value, operation }| s.unary(id, value, Op::Bits(operation, s.class(value))));
}

fn add_float_rules(rules: &mut Rules) {
    use assembler::{FloatBinary::*, FloatUnary::*};
    rules.add(|s, id, FloatBinary { x, y, operation }| {
        let instruction = match operation {
            FloatOp::Add => Fadd,
            FloatOp::Sub => Fsub,
            FloatOp::Mul => Fmul,
            FloatOp::Div => Fdiv,
        };
        binary(s, id, [x, y], Op::FloatBinary(instruction, s.width(id)));
    });
    rules.add(|s, id, FloatUnary { value, function }| {
        let instruction = match function {
            FloatFunction::Negate => Fneg,
            FloatFunction::Abs => Fabs,
            FloatFunction::Sqrt => Fsqrt,
            FloatFunction::Floor => Frintm,
            FloatFunction::Ceil => Frintp,
            FloatFunction::Nearest => Frintn,
            FloatFunction::Truncate => Frintz,
        };
        s.unary(id, value, Op::FloatUnary(instruction, s.width(id)));
    });
    rules.add(|s, id, FusedMultiplyAdd { x, y, z }| {
        s.read(x);
        binary(s, id, [y, z], Op::FusedMultiplyAdd(s.width(id)));
    });
    rules.add(|s, id, Convert { value, to }| match s.class(value) {
        from if from.is_float() && to.is_float() => s.unary(id, value, Op::FloatUnary(Fcvt, Width::of(from))),
        from => s.unary(id, value, Op::Convert { from, to }),
    });
}

fn binary(s: &mut Select, id: NodeId, [x, y]: [NodeId; 2], operation: Op) {
    s.read(x);
    s.unary(id, y, operation);
}

fn add(s: &mut Select, id: NodeId, Add { x, y }: Add) {
    let product =
        [(x, y), (y, x)].into_iter().find_map(|(product, addend)| Some((s.foldable::<Mul>(product)?, addend)));
    if let Some((product, addend)) = product.filter(|_| s.immediate(y).is_none()) {
        return multiply_add(s, id, product, Some(addend), false);
    }
    let (left, right) = best_order(|id| s.arithmetic_form(id), x, y);
    s.read(left);
    let source = s.second(right);
    s.finish(id, Op::Arithmetic(Arithmetic::Add, s.width(id), Input::Register, source));
}

fn subtract(s: &mut Select, id: NodeId, Sub { x, y }: Sub) {
    if let Some(product) = s.foldable(y) {
        return multiply_add(s, id, product, Some(x), true);
    }
    let left = s.register_or_zero(x);
    // Beside an immediate or an extended register, the zero register's number is the stack pointer's.
    let source = s.second(match s.arithmetic_form(y) {
        (Source::Immediate(_) | Source::Extended { .. }, _) if left == Input::Zero => (Source::PLAIN, y),
        form => form,
    });
    s.finish(id, Op::Arithmetic(Arithmetic::Sub, s.width(id), left, source));
}

fn multiply_add(s: &mut Select, id: NodeId, Mul { x, y }: Mul, addend: Option<NodeId>, subtracts: bool) {
    s.read(x);
    s.read(y);
    let addend = addend.map_or(Input::Zero, |addend| s.register_or_zero(addend));
    s.finish(id, Op::MultiplyAdd { subtracts, width: s.width(id), addend });
}

fn multiply(s: &mut Select, id: NodeId, Mul { x, y }: Mul) {
    // x * (2^n + 1) = x + (x << n)
    if let Some(factor) = s.immediate(y).filter(|&factor| factor > 2 && (factor - 1).count_ones() == 1) {
        let source = Source::Shifted(Shift::Lsl, factor.ilog2() as u8);
        return binary(s, id, [x, x], Op::Arithmetic(Arithmetic::Add, s.width(id), Input::Register, source));
    }
    match [x, y].map(|factor| s.g.get::<Extend>(factor).filter(|extension| extension.from == 32)) {
        [Some(x), Some(y)] if x.signed == y.signed => {
            binary(s, id, [x.value, y.value], Op::MultiplyLong { signed: x.signed })
        }
        _ => multiply_add(s, id, Mul { x, y }, None, false),
    }
}

/// `inverting` complements its second operand.
fn logic(s: &mut Select, id: NodeId, [plain, inverting]: [Logic; 2], x: NodeId, y: NodeId) {
    let complemented =
        |id| s.foldable::<Xor>(id).filter(|xor| s.immediate(xor.y) == Some(-1)).map(|xor| s.shifted_form(xor.x));
    let inverted = [(x, y), (y, x)].into_iter().find_map(|(left, right)| Some((left, complemented(right)?)));
    let (operation, (left, right)) = match inverted {
        Some(operands) => (inverting, operands),
        None => (plain, best_order(|id| s.logical_form(id), x, y)),
    };
    s.read(left);
    let source = s.second(right);
    s.finish(id, Op::Logic(operation, s.width(id), Input::Register, source));
}

fn shift(s: &mut Select, id: NodeId, operands: [NodeId; 2], by_register: Op) {
    match s.constant_shift(id) {
        Some((value, shift, by)) => s.unary(id, value, Op::Shift(shift, s.width(id), by)),
        None => binary(s, id, operands, by_register),
    }
}

/// Extends the low `bits` of `value`, and does a right shift of that on the way.
fn field(s: &mut Select, id: NodeId, value: NodeId, bits: u8, signed: bool) {
    // A signed 32-bit result must keep zeros above it, so it cannot come from the upper half.
    let readable = if signed { s.width(id).bits().min(s.width(value).bits()) } else { s.width(value).bits() };
    let (value, first) = match s.shifted_form(value) {
        (Source::Shifted(Shift::Lsr | Shift::Asr, by), shifted) if by + bits <= readable => (shifted, by),
        _ => (value, 0),
    };
    let last = first + bits - 1;
    let width = if last >= 32 || signed && s.width(id) == Width::X { Width::X } else { Width::W };
    s.unary(id, value, Op::Field { signed, width, first, last });
}

fn extend(s: &mut Select, id: NodeId, Extend { value, from, signed, .. }: Extend) {
    let size = u32::from(from) / 8;
    // The low bytes of a value come first in memory, so a narrower load reads them.
    match s.fusable_load(value).filter(|(_, stored)| stored.size() >= size) {
        Some((address, _)) => {
            let mode = s.address(address, sargasso_backend::Access::Use);
            s.finish(id, Op::Load { size, signed: signed.then(|| s.width(id)), mode });
        }
        None if from == 32 && !signed && s.width(value) == Width::W => s.copy(id, value, ValueClass::I32),
        None => field(s, id, value, from, signed),
    }
}
