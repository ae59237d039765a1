//! Selects loads, stores and atomic operations. x86 keeps every order but that of a store before a later load, so only
//! volatile stores and full fences need more than a `mov`.

use super::{Inputs, Rules, Select};
use crate::assembler::{Alu, Size};
use crate::operation::{Op, Source};
use crate::registers::RAX;
use sargasso_backend::{Access, Constraint};
use sargasso_ir::nodes::*;
use sargasso_ir::{NodeId, ValueClass};

pub(super) fn add_rules(rules: &mut Rules) {
    rules.add(|s, id, Read { address, state, access, .. }| {
        if s.must_read(id) {
            s.fault_as_null_check(state);
            load(s, id, address, access.memory_type);
        }
    });
    rules.add(|s, id, FloatingRead { address, memory_type, .. }| load(s, id, address, memory_type));
    rules.add(write);
    rules.add(atomic);
    rules.add(|s, _, Fence { order }| {
        if order == Order::Volatile {
            s.emit(Op::Fence);
        }
    });
    rules.add(|s, _, SpinWait| s.emit(Op::Pause));
    rules.add(|s, _, Prefetch { address }| {
        let mode = s.address(address, Access::Use);
        s.emit(Op::Prefetch(mode));
    });
    rules.add(|s, _, ZeroMemory { start, end }| {
        s.read(start);
        s.read(end);
        s.temp(ValueClass::I64);
        s.emit(Op::ZeroMemory);
    });
    rules.add(|s, id, AddressBits { address }| {
        let mode = s.address(address, Access::Use);
        s.finish(id, Op::Lea(Size::Qword, mode));
    });
    rules.add(|s, id, Compress { value, compression }| {
        s.unary(id, value, Op::Compress { compression, non_null: s.g.reference_stamp(value).is_non_null() });
    });
    rules.add(|s, id, Decompress { value, compression }| {
        s.unary(id, value, Op::Decompress { compression, non_null: s.g.reference_stamp(value).is_non_null() });
    });
    // Stores are never reordered with each other.
    rules.skip::<Publish>();
}

fn load(s: &mut Select, id: NodeId, address: NodeId, stored: MemoryType) {
    let mode = s.address(address, Access::Use);
    s.finish(id, Op::Load(stored, mode));
}

fn write(s: &mut Select, _: NodeId, Write { address, value, state, access }: Write) {
    s.fault_as_null_check(state);
    let (mode, stored) = (s.address(address, Access::Use), access.memory_type);
    let size = Size::of_bytes(stored.size());
    if let Some((operation, operand)) =
        change_in_place(s, address, value, stored).filter(|_| access.order == Order::Plain)
    {
        let source = s.register_or_immediate(operand);
        return s.emit(Op::Modify(operation, size, mode, source));
    }
    let float_bits = s.g.get::<FloatConstant>(value).and_then(|float| match float.bits {
        32 => Some(float.encoding as i32),
        _ => i32::try_from(float.encoding as i64).ok(),
    });
    let source = float_bits.map_or_else(|| s.register_or_immediate(s.as_stored(value, stored)), Source::Immediate);
    s.emit(Op::Store(stored, mode, source));
    if access.order == Order::Volatile {
        s.emit(Op::Fence);
    }
}

/// The operation and its other operand, if `value` is computed from what the cell held and is needed nowhere else.
fn change_in_place(s: &Select, address: NodeId, value: NodeId, stored: MemoryType) -> Option<(Alu, NodeId)> {
    let operation = match () {
        () if !s.is_used_here_only(value) => return None,
        () if s.g.is::<Add>(value) => Alu::Add,
        () if s.g.is::<Sub>(value) => Alu::Sub,
        () if s.g.is::<And>(value) => Alu::And,
        () if s.g.is::<Or>(value) => Alu::Or,
        () if s.g.is::<Xor>(value) => Alu::Xor,
        () => return None,
    };
    let &[x, y] = s.g.inputs(value) else { return None };
    let is_the_cell = |id| s.fusable_load(id) == Some((address, stored)) && stored.size() >= 4;
    if is_the_cell(x) {
        Some((operation, y))
    } else {
        (is_the_cell(y) && operation != Alu::Sub).then_some((operation, x))
    }
}

fn atomic(s: &mut Select, id: NodeId, Atomic { address, value, expected, operation, access }: Atomic) {
    s.read(value);
    let mode = s.address(address, Access::LateUse);
    match expected {
        Some(expected) => {
            s.input(expected, Access::Use, Constraint::Fixed(RAX));
            s.input(id, Access::Def, Constraint::Fixed(RAX));
        }
        None => s.define(id),
    }
    s.emit(Op::Atomic(operation, access.memory_type, mode));
}
