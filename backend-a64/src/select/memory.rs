//! Selects loads, stores and atomic operations. An acquiring load never passes an earlier releasing store, so those two
//! also serve for volatile accesses.

use super::{Inputs, Rules, Select};
use crate::assembler::{Barrier, Width};
use crate::operation::Op;
use sargasso_backend::{Access, Constraint};
use sargasso_ir::nodes::*;
use sargasso_ir::{NodeId, ValueClass};

pub(super) fn add_rules(rules: &mut Rules) {
    rules.add(|s, id, Read { address, state, access, .. }| {
        refuse_fault(s, state);
        if s.must_read(id) {
            load(s, id, address, access.memory_type, access.order);
        }
    });
    rules.add(|s, id, FloatingRead { address, memory_type, .. }| load(s, id, address, memory_type, Order::Plain));
    rules.add(|s, _, Write { address, value, state, access }| {
        refuse_fault(s, state);
        let (mode, value) =
            (s.address(address, Access::Use), s.register_or_zero(s.as_stored(value, access.memory_type)));
        s.emit(Op::Store { size: access.memory_type.size(), releases: is_ordered(access.order), mode, value });
    });
    rules.add(|s, id, Atomic { address, value, expected, operation, access }| {
        let mode = s.address(address, Access::LateUse);
        [value].into_iter().chain(expected).for_each(|input| s.input(input, Access::LateUse, Constraint::Register));
        s.temp(ValueClass::I64);
        s.finish(id, Op::Atomic(operation, access.memory_type, mode));
    });
    rules.add(|s, _, Fence { order }| {
        s.emit(Op::Barrier(if order == Order::Acquire { Barrier::Ishld } else { Barrier::Ish }))
    });
    rules.add(|s, _, _: Publish| s.emit(Op::Barrier(Barrier::Ishst)));
    rules.add(|s, _, SpinWait| s.emit(Op::Yield));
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
        s.finish(id, Op::Lea(mode));
    });
}

/// An access can take several instructions, or merge with its neighbour, so none can be marked as the one that faults.
fn refuse_fault(s: &mut Select, state: Option<NodeId>) {
    if state.is_some() {
        s.fail("AArch64 has no null checks by fault");
    }
}

fn is_ordered(order: Order) -> bool {
    !matches!(order, Order::Plain | Order::Opaque)
}

fn load(s: &mut Select, id: NodeId, address: NodeId, stored: MemoryType, order: Order) {
    let (mode, signed) = (s.address(address, Access::Use), stored.is_signed().then_some(Width::W));
    s.finish(
        id,
        if is_ordered(order) { Op::LoadAcquire(stored, mode) } else { Op::Load { size: stored.size(), signed, mode } },
    );
}
