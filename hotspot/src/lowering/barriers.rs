//! Loads and stores of references: their compression, and what the collectors must hear of them.
//!
//! G1 keeps two tests inline: whether it is marking, and whether the card is a young region's. Each is one instruction
//! that falls through, with no blocks of its own.

use super::colors;
use super::machine::{Machine, raw};
use crate::config::Config;
use crate::flags::{Collector, References};
use crate::stubs::Stub;
use sargasso_ir::nodes::MemoryType::{I64, U8};
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, Label, NodeId, Nullness, Probability, ReferenceStamp, Stamp};

/// A weak reference's object is its first field, so an access past this offset is not to that.
const LAST_REFERENT_OFFSET: i32 = 16;

fn stored(config: &Config, access: Access) -> Access {
    Access { memory_type: config.flags.references.memory_type(), barrier: Barrier::None, ..access }
}

fn compress(config: &Config, b: &mut Builder, value: NodeId) -> NodeId {
    if let References::Compressed(compression) = config.flags.references {
        b.add(Compress { value, compression })
    } else {
        value
    }
}

fn decompress(config: &Config, b: &mut Builder, value: NodeId) -> NodeId {
    if let References::Compressed(compression) = config.flags.references {
        b.add(Decompress { value, compression })
    } else {
        value
    }
}

pub fn read(config: &Config, b: &mut Builder, address: NodeId, access: Access, stamp: ReferenceStamp) -> NodeId {
    if config.flags.collector == Collector::Z {
        return colors::read(b, address, access, stamp.into());
    }
    let machine = stored(config, access);
    let stamp = ReferenceStamp { narrow: machine.memory_type == MemoryType::Narrow, ..stamp }.into();
    let loaded = b.append(Read { address, state: None, access: machine, stamp });
    let (value, place) = (decompress(config, b, loaded), b.node::<Address>(address));
    let is_element = || {
        let bound = if let Stamp::Reference(stamp) = b.stamp(place.base) { stamp.bound } else { None };
        bound.is_some_and(|of| b.objects().element_stamp(of).is_some())
    };
    let may_be_weak = (place.index.is_some() || place.displacement <= LAST_REFERENT_OFFSET) && !is_element();
    if access.barrier == Barrier::Weak || access.barrier == Barrier::Unknown && may_be_weak {
        while_marking(config, b, Stub::KeepAlive, value);
    }
    value
}

/// The object behind one of the VM's handles, which is never compressed.
pub fn read_handle(config: &Config, b: &mut Builder, handle: NodeId, stamp: Stamp) -> NodeId {
    if config.flags.collector != Collector::Z {
        return b.load_reference(handle, 0, stamp);
    }
    let address = b.add(Address::at(handle, 0));
    colors::read(b, address, raw(MemoryType::Reference), stamp)
}

pub fn write(config: &Config, b: &mut Builder, address: NodeId, value: NodeId, access: Access) {
    let is_fresh = access.barrier == Barrier::Fresh && config.flags.skips_initial_marks;
    if config.flags.collector == Collector::Z {
        return colors::write(b, address, value, access, is_fresh);
    }
    if !is_fresh {
        while_marking(config, b, Stub::BeforeStore, address);
    }
    let machine_value = compress(config, b, value);
    b.append(Write { address, value: machine_value, state: None, access: stored(config, access) });
    if !is_fresh {
        mark_card(config, b, address, value);
    }
}

pub fn exchange(config: &Config, b: &mut Builder, atomic: Atomic) -> NodeId {
    if config.flags.collector == Collector::Z {
        return colors::exchange(b, atomic);
    }
    let (value, expected) =
        (compress(config, b, atomic.value), atomic.expected.map(|expected| compress(config, b, expected)));
    let old = b.append(Atomic { value, expected, access: stored(config, atomic.access), ..atomic });
    let old = decompress(config, b, old);
    // No safepoint has passed, so it is not too late to log what was overwritten.
    while_marking(config, b, Stub::KeepAlive, old);
    mark_card(config, b, atomic.address, atomic.value);
    old
}

fn while_marking(config: &Config, b: &mut Builder, stub: Stub, argument: NodeId) {
    if config.flags.collector == Collector::G1 {
        let active = b.load_from_thread(config.thread.marking, U8);
        let is_marking = b.differs(active, 0);
        b.call_stub_if(is_marking, stub, &[argument]);
    }
}

fn card_of(config: &Config, b: &mut Builder, pointer: NodeId) -> Address {
    let index = b.shift_right(pointer, config.object.card_shift as u32, false);
    Address { index: Some(index), ..Address::at(b.i64(config.addresses.card_table as i64), 0) }
}

fn mark_card(config: &Config, b: &mut Builder, address: NodeId, value: NodeId) {
    if config.flags.collector == Collector::None || b.reference_stamp(value).nullness == Nullness::Always {
        return;
    }
    let pointer = b.append(AddressBits { address });
    let card = card_of(config, b, pointer);
    if config.flags.collector == Collector::Cards {
        let dirty = b.i32(config.object.dirty_card);
        return b.write(card, dirty, raw(U8));
    }
    let state = b.read(card, raw(U8));
    let is_old = b.differs(state, config.object.young_card.into());
    b.call_stub_if(is_old, Stub::AfterStore, &[address]);
}

/// The whole reference in a cell, as a number.
fn load_as_word(config: &Config, b: &mut Builder, cell: NodeId) -> NodeId {
    let address = b.add(Address::at(cell, 0));
    let value = read(config, b, address, raw(MemoryType::Reference), ReferenceStamp::ANY);
    b.pointer(Address::at(value, 0))
}

/// The body of [`Stub::BeforeStore`].
pub fn log_overwritten(config: &Config, b: &mut Builder, cell: NodeId) {
    let old = load_as_word(config, b, cell);
    log_live(config, b, old);
}

/// The body of [`Stub::KeepAlive`].
pub fn log_live(config: &Config, b: &mut Builder, object: NodeId) {
    let is_object = b.differs(object, 0);
    b.if_then(is_object, Probability::EVEN, |b| {
        enqueue(b, [config.thread.mark_index, config.thread.mark_buffer], object, Stub::MarkQueueFull)
    });
}

/// The body of [`Stub::AfterStore`]. If another thread has stored since, it logs the card for its own value.
pub fn log_card(config: &Config, b: &mut Builder, cell: NodeId) {
    let (value, mut done) = (load_as_word(config, b, cell), Label::default());
    let difference = b.add(Xor { x: cell, y: value });
    let regions = b.shift_right(difference, config.object.region_shift as u32, false);
    for unremarkable in [regions, value] {
        let needs_nothing = b.equals_constant(unremarkable, 0);
        b.jump_if(needs_nothing, Probability::EVEN, &mut done, &[]);
    }
    let card = card_of(config, b, cell);
    // A refinement thread that has just cleaned the card must see the store, or this thread the clean card.
    b.append(Fence { order: Order::Volatile });
    let (state, dirty) = (b.read(card, raw(U8)), b.i32(config.object.dirty_card));
    let is_dirty = b.add(Equals { x: state, y: dirty });
    b.jump_if(is_dirty, Probability::EVEN, &mut done, &[]);
    b.write(card, dirty, raw(U8));
    let entry = b.pointer(card);
    enqueue(b, [config.thread.card_index, config.thread.card_buffer], entry, Stub::CardQueueFull);
    b.jump(&mut done, &[]);
    b.bind(done);
}

/// A queue fills from its end; its index counts the bytes that are left.
fn enqueue(b: &mut Builder, [index_at, buffer_at]: [i32; 2], entry: NodeId, when_full: Stub) {
    let left = b.load_from_thread(index_at, I64);
    let is_full = b.equals_constant(left, 0);
    let append = |b: &mut Builder| {
        let (index, buffer) = (b.add_constant(left, -8), b.load_from_thread(buffer_at, I64));
        b.store_to_thread(index_at, I64, index);
        b.write(Address { index: Some(index), ..Address::at(buffer, 0) }, entry, raw(I64));
        NodeId::NONE
    };
    b.if_else(is_full, Probability::RARE, |b| b.call_stub(when_full, &[entry], Stamp::Void), append);
}
