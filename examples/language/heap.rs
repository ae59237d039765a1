//! The objects, their copying collector, and what the compiler must know of both.

use sargasso::ir::nodes::*;
use sargasso::ir::runtime::{FieldLayout, Lowering, Objects};
use sargasso::ir::{Builder, Graph, Location, NodeId, Probability, ReferenceStamp, Runtime, Stamp};
use sargasso::{FieldId, Reference, TypeId};
use std::cell::Cell;
use std::ptr;

pub const INTEGER: TypeId = TypeId(1);
pub const FLOAT: TypeId = TypeId(2);
pub const PAIR: TypeId = TypeId(3);
/// The first word of a moved object is its new address.
const MOVED: usize = 4;

pub const NUMBER: FieldId = FieldId(2);
pub const PARTS: [FieldId; 2] = [FieldId(0), FieldId(1)];
/// The stub that collects garbage.
pub const COLLECT: u16 = 0;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Object {
    pub kind: usize,
    pub words: [usize; 2],
}

const SIZE: usize = size_of::<Object>();
/// A collection leaves room for at least this many objects.
const MIN_ROOM: usize = 4096;

/// Compiled code finds `top` and `limit` through its first pinned register.
#[derive(Default)]
#[repr(C)]
pub struct Heap {
    top: Cell<usize>,
    limit: Cell<usize>,
    space: Cell<Vec<Object>>,
    pub collections: Cell<u32>,
}

/// The object behind a reference that is not null, and that has been a root in every collection since it was made.
pub fn object<'a>(reference: Reference) -> &'a Cell<Object> {
    // SAFETY: the interpreter and compiled code hold no other references.
    unsafe { &*ptr::with_exposed_provenance(reference.0) }
}

impl Heap {
    pub fn is_full(&self) -> bool {
        self.top.get() == self.limit.get()
    }

    /// The heap must not be full.
    pub fn push(&self, new: Object) -> Reference {
        let reference = Reference(self.top.replace(self.top.get() + SIZE));
        object(reference).set(new);
        reference
    }

    /// Copies what `roots` reach to a space that has room for as much again (Cheney's algorithm).
    pub fn collect(&self, roots: impl FnOnce(&mut dyn FnMut(&mut Reference))) {
        let old = self.space.take();
        let used = (self.top.get().saturating_sub(old.as_ptr().addr())) / SIZE;
        let mut new = Vec::<Object>::with_capacity(2 * used + MIN_ROOM);
        let start = new.as_mut_ptr().expose_provenance();
        self.top.set(start);
        roots(&mut |root| *root = self.evacuate(*root));
        let mut scan = start;
        while scan < self.top.get() {
            let Object { kind, words } = object(Reference(scan)).get();
            if kind == PAIR.0 as usize {
                object(Reference(scan)).set(Object { kind, words: words.map(|part| self.evacuate(Reference(part)).0) });
            }
            scan += SIZE;
        }
        self.limit.set(scan + (scan - start).max(MIN_ROOM * SIZE));
        self.space.set(new);
        self.collections.update(|count| count + 1);
    }

    fn evacuate(&self, reference: Reference) -> Reference {
        if reference == Reference::NULL {
            return reference;
        }
        let old = object(reference);
        if old.get().kind != MOVED {
            old.set(Object { kind: MOVED, words: [self.push(old.get()).0, 0] });
        }
        Reference(old.get().words[0])
    }
}

pub struct Layout;

impl Runtime for Layout {
    fn objects(&self) -> &dyn Objects {
        self
    }

    fn lowering(&self) -> Option<&dyn Lowering> {
        Some(self)
    }

    fn pinned_registers(&self) -> u8 {
        1
    }
}

impl Objects for Layout {
    fn may_overlap(&self, _: TypeId, _: TypeId) -> bool {
        false
    }

    fn field(&self, field: FieldId) -> FieldLayout {
        let memory_type = if field == NUMBER { MemoryType::I64 } else { MemoryType::Reference };
        FieldLayout { offset: if field == PARTS[1] { 16 } else { 8 }, memory_type, stamp: memory_type.stamp() }
    }
}

impl Lowering for Layout {
    fn type_of(&self, g: &mut Graph, object: NodeId) -> NodeId {
        let address = g.add(Address::at(object, 0));
        g.add(FloatingRead { address, memory_type: MemoryType::I64, stamp: Stamp::I64 })
    }

    fn new_object(&self, b: &mut Builder, NewObject { of, .. }: NewObject) -> NodeId {
        let (heap, word) = (b.add(ThreadPointer), Access::plain(MemoryType::I64, Location::Any));
        let [x, y] = [0, 8].map(|offset| b.read(Address::at(heap, offset), word));
        let is_full = b.add(Equals { x, y });
        b.if_then(is_full, Probability::RARE, |b| {
            let (arguments, stub) = (b.list(&[]), COLLECT.into());
            b.append(SafepointCall { state: None, arguments, stub, result: Stamp::Void, kills: Location::Any });
        });
        let top = b.read(Address::at(heap, 0), word);
        let (end, kind, zero) = (b.add_constant(top, SIZE as i64), b.i64(of.0.into()), b.i64(0));
        b.write(Address::at(heap, 0), end, word);
        [(0, kind), (8, zero), (16, zero)]
            .into_iter()
            .for_each(|(offset, value)| b.write(Address::at(top, offset), value, word));
        b.append(WordToReference { word: top, stamp: ReferenceStamp::exactly(of).into() })
    }
}
