//! An object's class, and tests of it.
//!
//! A class lists its first few superclasses at fixed offsets. Its other supertypes are in a hash table, whose bitmap
//! says which of 64 slots are taken, and whose array holds just those.

use super::machine::{Machine, raw};
use crate::config::Config;
use crate::runtime::HotSpot;
use crate::stubs::Stub;
use sargasso_ir::nodes::MemoryType::{I32, I64};
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, Graph, Label, NodeId, Probability, Stamp, TypeId};

fn read_immutable(g: &mut Graph, base: NodeId, offset: i32, memory_type: MemoryType, stamp: Stamp) -> NodeId {
    let address = g.add(Address::at(base, offset));
    g.add(FloatingRead { address, memory_type, stamp })
}

/// The compressed class pointer in an object's header. In a compact header it is the top of the mark word.
fn narrow_class_of(config: &Config, g: &mut Graph, object: NodeId) -> NodeId {
    if !config.flags.compact_headers {
        return read_immutable(g, object, config.object.class, I32, Stamp::I32);
    }
    let high_half = read_immutable(g, object, 4, I32, Stamp::I32);
    g.shift_right(high_half, config.object.class_shift as u32 - 32, false)
}

/// The compressed form of a class's address.
pub fn narrow_class(config: &Config, g: &mut Graph, class: NodeId) -> NodeId {
    let offset = g.add_constant(class, (config.addresses.narrow_class_base as i64).wrapping_neg());
    let value = g.shift_right(offset, config.object.narrow_class_shift as u32, false);
    g.add(Truncate { value })
}

pub fn class_of(config: &Config, g: &mut Graph, object: NodeId) -> NodeId {
    let narrow = narrow_class_of(config, g, object);
    let wide = g.widen(narrow, false);
    let offset = g.shift_left(wide, config.object.narrow_class_shift as u32);
    g.add_constant(offset, config.addresses.narrow_class_base as i64)
}

pub fn mirror_of(config: &Config, g: &mut Graph, class: NodeId, stamp: Stamp) -> NodeId {
    let handle = read_immutable(g, class, config.klass.mirror, I64, Stamp::I64);
    read_immutable(g, handle, 0, MemoryType::Reference, stamp)
}

pub fn has_type(host: &HotSpot, b: &mut Builder, object: NodeId, of: TypeId, exact: bool) -> NodeId {
    let (config, klass, wanted) = (host.config(), host.metadata.klass(of), b.i64(host.embed(of) as i64));
    if exact {
        let (x, y) = (narrow_class_of(config, b, object), narrow_class(config, b, wanted));
        return b.add(Equals { x, y });
    }
    let class = class_of(config, b, object);
    if let Some(offset) = klass.primary_offset {
        let superclass = b.load(class, offset, I64);
        return b.add(Equals { x: superclass, y: wanted });
    }
    let mut done = Label::default();
    if config.flags.hashes_secondaries && klass.class.modifiers.is_interface() {
        let slot = host.metadata.read_klass(of, config.klass.hash_slot, 1) as u32;
        probe_secondaries(config, b, class, wanted, slot, &mut done);
    }
    search_secondaries(b, class, wanted, done)
}

/// Jumps to `done` with 0 if the interface's slot is empty, and with 1 if it is there.
fn probe_secondaries(config: &Config, b: &mut Builder, class: NodeId, wanted: NodeId, slot: u32, done: &mut Label) {
    let (no, yes, zero) = (b.i32(0), b.i32(1), b.i64(0));
    let bitmap = b.load(class, config.klass.secondary_bitmap, I64);
    let up_to_slot = b.shift_left(bitmap, 63 - slot);
    let is_taken = b.add(Less { x: up_to_slot, y: zero });
    let is_empty = b.not(is_taken);
    b.jump_if(is_empty, Probability::EVEN, done, &[no]);
    let (count, table) =
        (b.add(Bits { value: up_to_slot, operation: BitsOp::Count }), b.load(class, config.klass.secondaries, I64));
    let entry = b.read(
        Address { base: table, index: Some(count), shift: 3, displacement: config.klass.list_items - 8 },
        raw(I64),
    );
    let is_it = b.add(Equals { x: entry, y: wanted });
    b.jump_if(is_it, Probability::UNLIKELY.opposite(), done, &[yes]);
}

/// Leaves what is undecided to the stub, and gives the outcome as a condition.
fn search_secondaries(b: &mut Builder, class: NodeId, wanted: NodeId, mut done: Label) -> NodeId {
    let found = b.call_stub(Stub::IsSecondarySubtype, &[class, wanted], Stamp::i32_range(0, 1));
    b.jump(&mut done, &[found]);
    let flag = b.bind(done).map_or(found, |values| values[0]);
    b.differs(flag, 0)
}

/// The condition that one class is a subtype of another, neither of which is known.
pub fn is_subtype(config: &Config, b: &mut Builder, class: NodeId, wanted: NodeId) -> NodeId {
    let (mut done, no, yes) = (Label::default(), b.i32(0), b.i32(1));
    let offset = b.load(wanted, config.klass.check_offset, I32);
    let listed = b.read(Address { index: Some(offset), ..Address::at(class, 0) }, raw(I64));
    let (is_listed, is_primary) =
        (b.add(Equals { x: listed, y: wanted }), b.differs(offset, config.klass.secondary_cache.into()));
    b.jump_if(is_listed, Probability::new(0.7), &mut done, &[yes]);
    b.jump_if(is_primary, Probability::EVEN, &mut done, &[no]);
    search_secondaries(b, class, wanted, done)
}

pub fn can_store(config: &Config, b: &mut Builder, array: NodeId, object: NodeId) -> NodeId {
    let (array_class, class) = (class_of(config, b, array), class_of(config, b, object));
    let element = b.load(array_class, config.klass.element, I64);
    is_subtype(config, b, class, element)
}

/// The body of [`Stub::IsSecondarySubtype`].
pub fn scan_secondaries(config: &Config, b: &mut Builder, class: NodeId, wanted: NodeId) -> NodeId {
    let (mut done, no, yes) = (Label::default(), b.i32(0), b.i32(1));
    let is_itself = b.add(Equals { x: class, y: wanted });
    b.jump_if(is_itself, Probability::UNLIKELY, &mut done, &[yes]);
    let table = b.load(class, config.klass.secondaries, I64);
    let length = b.load(table, config.klass.list_length, I32);
    let scan = b.begin_loop(&[length], |_| true);
    let is_exhausted = b.equals_constant(scan.values[0], 0);
    b.jump_if(is_exhausted, Probability::UNLIKELY, &mut done, &[no]);
    let entry = b.read(
        Address { base: table, index: Some(scan.values[0]), shift: 3, displacement: config.klass.list_items - 8 },
        raw(I64),
    );
    let (is_it, left) = (b.add(Equals { x: entry, y: wanted }), b.add_constant(scan.values[0], -1));
    b.jump_if(is_it, Probability::UNLIKELY, &mut done, &[yes]);
    b.continue_loop(&scan, &[left]);
    b.bind(done).map_or(no, |values| values[0])
}
