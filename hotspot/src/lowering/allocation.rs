//! Allocates by moving the top of the thread's buffer. The code is the same whether the class is known or not; for a
//! known one, most of it folds.

use super::machine::Machine;
use super::types::narrow_class;
use crate::config::Config;
use crate::runtime::HotSpot;
use crate::stubs::Stub;
use sargasso_ir::nodes::MemoryType::{I32, I64};
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, Label, NodeId, Probability, ReferenceStamp, TypeId};

/// An object of up to this many bytes is cleared without a loop.
const MAX_UNROLLED: i64 = 128;

/// What allocation needs of a class.
#[derive(Clone, Copy)]
pub struct Class {
    pub address: NodeId,
    /// See [`Klass::layout`](crate::metadata::Klass::layout).
    pub layout: NodeId,
    /// The first word of a new object.
    mark: NodeId,
}

impl Class {
    pub fn known(host: &HotSpot, b: &mut Builder, class: TypeId) -> Self {
        let mark = host.metadata.read_klass(class, host.config().klass.prototype, 8);
        Self {
            address: b.i64(host.embed(class) as i64),
            layout: b.i32(host.metadata.klass(class).layout),
            mark: b.i64(mark as i64),
        }
    }

    pub fn at(config: &Config, b: &mut Builder, address: NodeId) -> Self {
        Self {
            address,
            layout: b.load(address, config.klass.layout, I32),
            mark: b.load(address, config.klass.prototype, I64),
        }
    }

    /// The size of an instance.
    pub fn instance_size(&self, config: &Config, b: &mut Builder) -> NodeId {
        let size = b.and_constant(self.layout, (!config.klass.slow_path_bit).into());
        b.widen(size, false)
    }
}

pub fn new_object(config: &Config, b: &mut Builder, class: Class, stamp: ReferenceStamp) -> NodeId {
    let (size, mut slow) = (class.instance_size(config, b), Label::default());
    let needs_vm = b.has_bits(class.layout, config.klass.slow_path_bit.into());
    b.jump_if(needs_vm, Probability::RARE, &mut slow, &[]);
    let start = reserve(config, b, size, &mut slow);
    b.store(start, 0, I64, class.mark);
    if !config.flags.compact_headers {
        // The word's other half is the first field's.
        let narrow = narrow_class(config, b, class.address);
        let word = b.widen(narrow, false);
        b.store(start, config.object.class, I64, word);
    }
    clear(b, start, if config.flags.compact_headers { 8 } else { 16 }, size);
    finish(b, start, stamp, slow, Stub::NewInstance, &[class.address])
}

/// The length is not negative.
pub fn new_array(config: &Config, b: &mut Builder, class: Class, length: NodeId, stamp: ReferenceStamp) -> NodeId {
    let (size, mut slow, wide_length) =
        (array_size(config, b, class, length), Label::default(), b.widen(length, false));
    let start = reserve(config, b, size, &mut slow);
    b.store(start, 0, I64, class.mark);
    if config.flags.compact_headers {
        b.store(start, config.object.array_length, I64, wide_length);
    } else {
        let narrow = narrow_class(config, b, class.address);
        b.store(start, config.object.class, I32, narrow);
        b.store(start, config.object.array_length, I32, length);
    }
    clear(b, start, 16, size);
    finish(b, start, stamp, slow, Stub::NewArray, &[class.address, length])
}

fn array_size(config: &Config, b: &mut Builder, class: Class, length: NodeId) -> NodeId {
    let (at, alignment) = (&config.klass, config.flags.object_alignment);
    let (value, count) = (b.widen(length, false), b.and_constant(class.layout, at.element_shift_mask.into()));
    let elements = b.add(Shl { value, count });
    let header = b.shift_right(class.layout, at.header_size_shift as u32, false);
    let header = b.and_constant(header, at.header_size_mask.into());
    let header = b.widen(header, false);
    let padded_header = b.add_constant(header, alignment - 1);
    let size = b.add(Add { x: elements, y: padded_header });
    b.and_constant(size, -alignment)
}

/// The address of `size` new bytes. It jumps to `slow` if the buffer lacks them.
fn reserve(config: &Config, b: &mut Builder, size: NodeId, slow: &mut Label) -> NodeId {
    let at = &config.thread;
    let start = b.load_from_thread(at.tlab + at.tlab_top, I64);
    let (top, end) = (b.add(Add { x: start, y: size }), b.load_from_thread(at.tlab + at.tlab_end, I64));
    let is_full = b.add(Below { x: end, y: top });
    b.jump_if(is_full, Probability::RARE, slow, &[]);
    b.store_to_thread(at.tlab + at.tlab_top, I64, top);
    if let Some(distance) = config.flags.prefetch_distance {
        let address = b.add(Address::at(top, distance));
        b.append(Prefetch { address });
    }
    start
}

fn clear(b: &mut Builder, object: NodeId, from: i32, size: NodeId) {
    match b.as_int(size) {
        Some(size @ ..=MAX_UNROLLED) => {
            (from..size as i32).step_by(8).for_each(|offset| b.store_constant(object, offset, I64, 0))
        }
        _ => {
            let (start, end) = (b.add_constant(object, from.into()), b.add(Add { x: object, y: size }));
            b.append(ZeroMemory { start, end });
        }
    }
}

fn finish(
    b: &mut Builder,
    word: NodeId,
    stamp: ReferenceStamp,
    slow: Label,
    stub: Stub,
    arguments: &[NodeId],
) -> NodeId {
    let mut done = Label::default();
    let inline = b.append(WordToReference { word, stamp: stamp.into() });
    b.jump(&mut done, &[inline]);
    b.bind(slow);
    let from_vm = b.call_vm(stub, arguments, stamp.into());
    b.jump(&mut done, &[from_vm]);
    let object = b.bind(done).map_or(inline, |values| values[0]);
    b.append(Publish { object });
    object
}
