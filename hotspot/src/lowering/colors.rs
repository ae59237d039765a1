//! ZGC's barriers. A reference in the heap is its address shifted left, with a colour in the low bits; one in a
//! register or a frame is the plain address. The shift and the good colour change with the collector's phases, which
//! patches them into the code.

use super::machine::{Machine, raw};
use crate::config::{Config, ZgcRoutines};
use crate::runtime::HotSpot;
use crate::stubs::Stub;
use sargasso_ir::analysis::Schedule;
use sargasso_ir::nodes::MemoryType::{I32, I64, U16};
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, Graph, Location, NodeId, Stamp};

fn fast_path(b: &mut Builder, stub: Stub, value: NodeId, arguments: &[NodeId], result: Stamp) -> NodeId {
    let arguments = b.list(arguments);
    b.append(FastPath { value, arguments, stub: stub as u32, result })
}

fn as_word(access: Access) -> Access {
    Access { memory_type: I64, barrier: Barrier::None, ..access }
}

pub fn read(b: &mut Builder, address: NodeId, access: Access, stamp: Stamp) -> NodeId {
    let word = b.append(Read { address, state: None, access: as_word(access), stamp: Stamp::I64 });
    let stub = if access.barrier == Barrier::Weak { Stub::LoadWeakColored } else { Stub::LoadColored };
    fast_path(b, stub, word, &[address], stamp)
}

/// Calls a stub unless the colour in a cell is good for a store. The load is as narrow as the test.
fn check_cell(b: &mut Builder, address: NodeId, stub: Stub, memory_type: MemoryType) {
    let color = b.append(Read { address, state: None, access: raw(memory_type), stamp: memory_type.stamp() });
    fast_path(b, stub, color, &[address], Stamp::Void);
}

fn colored(b: &mut Builder, value: NodeId) -> NodeId {
    fast_path(b, Stub::Color, value, &[], Stamp::I64)
}

/// A cell of a new object holds zero, which needs no barrier.
pub fn write(b: &mut Builder, address: NodeId, value: NodeId, access: Access, is_fresh: bool) {
    if !is_fresh {
        check_cell(b, address, Stub::BeforeColoredStore, I32);
    }
    let value = colored(b, value);
    b.append(Write { address, value, state: None, access: as_word(access) });
}

/// The cell gets the good colour first, even if it holds zero, so that equal references are equal words.
pub fn exchange(b: &mut Builder, atomic: Atomic) -> NodeId {
    check_cell(b, atomic.address, Stub::BeforeColoredExchange, U16);
    let (value, expected) = (colored(b, atomic.value), atomic.expected.map(|expected| colored(b, expected)));
    let old = b.append(Atomic { value, expected, access: as_word(atomic.access), ..atomic });
    fast_path(b, Stub::Uncolor, old, &[], Stamp::REFERENCE)
}

/// The body of a stub, which hands a cell to one of the collector's routines.
pub fn build_stub(routines: &ZgcRoutines, b: &mut Builder, stub: Stub) -> NodeId {
    let cell = b.add_parameter(Stamp::I64);
    match stub {
        Stub::LoadColored => load_through(b, routines.load, cell),
        Stub::LoadWeakColored => load_through(b, routines.load_weak, cell),
        Stub::BeforeColoredStore => b.call_native(routines.before_store, &[cell], Stamp::Void, Location::Any),
        Stub::BeforeColoredExchange => b.call_native(routines.before_exchange, &[cell], Stamp::Void, Location::Any),
        _ => {
            let routine = if stub == Stub::Refers { routines.peek_weak } else { routines.peek_phantom };
            let (y, x) = (b.add_parameter(Stamp::I64), load_through(b, routine, cell));
            let same = b.add(Equals { x, y });
            b.as_boolean(same)
        }
    }
}

fn load_through(b: &mut Builder, routine: crate::Address, cell: NodeId) -> NodeId {
    let word = b.load(cell, 0, I64);
    b.call_native(routine, &[word, cell], Stamp::I64, Location::Any)
}

/// Loads each class's mirror where it would be scheduled. With its barrier the load cannot float.
pub fn pin_mirrors(mut g: Graph) {
    if !g.may_have::<TypeObject>() {
        return;
    }
    let (mut schedule, config): (_, &Config) = (Schedule::default(), HotSpot::of(&g).config());
    schedule.compute(&g);
    for nodes in schedule.cfg.blocks().map(|block| schedule.nodes(block)) {
        let mut next_fixed = NodeId::NONE;
        for &id in nodes.iter().rev() {
            if let Some(TypeObject { type_word }) = g.get(id) {
                let stamp = *g.stamp(id);
                let (first, mirror) = g.build_before(next_fixed, |b| {
                    let handle = b.load(type_word, config.klass.mirror, I64);
                    (handle, super::barriers::read_handle(config, b, handle, stamp))
                });
                g.replace(id, mirror);
                next_fixed = first;
            } else if g.is_alive(id) && g.role(id).is_control() {
                next_fixed = id;
            }
        }
    }
}
