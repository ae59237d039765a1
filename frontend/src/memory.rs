//! Loads, stores, atomic operations, stack slots and pinned registers.

use crate::arithmetic::{Accepted, INTEGERS};
use crate::builder::{Core, Outcome};
use crate::{FunctionBuilder, Operand, Type, Value};
use sargasso_ir::nodes::*;
use sargasso_ir::{Location, NodeId};

/// Where and how memory is accessed. A pointer or a reference converts to the place that it points to.
///
/// `Place::at(table).index(i, 16).offset(8)` is `table + 16 * i + 8`.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    base: Operand,
    index: Option<(Operand, u32)>,
    has_two_indices: bool,
    offset: i64,
    location: Location,
    order: Order,
}

impl Place {
    /// What a pointer or a reference points to.
    pub fn at(base: impl Into<Operand>) -> Self {
        Self {
            base: base.into(),
            index: None,
            has_two_indices: false,
            offset: 0,
            location: Location::Any,
            order: Order::Plain,
        }
    }

    /// This many bytes further on.
    pub fn offset(self, bytes: i64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }

    /// The element at any integer `index`, where elements are `size` bytes apart. A place has one index.
    pub fn index(self, index: impl Into<Operand>, size: u32) -> Self {
        Self { index: Some((index.into(), size)), has_two_indices: self.index.is_some(), ..self }
    }

    /// Promises that the place is never accessed under another region's number, as a field or as an element. A store to
    /// one region then leaves known what was loaded from the others. A place without a region may overlap anything.
    pub fn region(self, number: u16) -> Self {
        Self { location: Location::Raw(number.into()), ..self }
    }

    /// Makes the access atomic, with this order. The place must be aligned to its size.
    pub fn order(self, order: Order) -> Self {
        Self { order, ..self }
    }
}

impl<T: Into<Operand>> From<T> for Place {
    fn from(base: T) -> Self {
        Self::at(base)
    }
}

/// # Memory
///
/// Nothing checks an address. An access to a `Reference` goes through the runtime's barriers. An atomic operation is
/// sequentially consistent, and gives what its cell held before.
impl FunctionBuilder<'_, '_> {
    /// Reads a value.
    #[track_caller]
    pub fn load(&self, ty: Type, place: impl Into<Place>) -> Value {
        self.run("load", |core| {
            let (address, access) = core.access(place.into(), ty, Order::Release)?;
            let node = core.recent_reads.read(&mut core.b, address, access);
            Ok(core.loaded(node, ty))
        })
    }

    /// Writes a value, in the size of its type. A bare integer literal is an `I32`.
    #[track_caller]
    pub fn store(&self, place: impl Into<Place>, value: impl Into<Operand>) {
        self.run("store", |core| {
            let value = core.operand(value.into(), None)?;
            let ((address, access), value) =
                (core.access(place.into(), value.ty, Order::Acquire)?, core.in_register(value));
            core.b.append(Write { address, value, state: None, access });
            Ok(())
        });
    }

    /// Atomically replaces an integer, a pointer or a reference.
    #[track_caller]
    pub fn atomic_swap(&self, place: impl Into<Place>, value: impl Into<Operand>) -> Value {
        self.run("atomic_swap", |core| core.atomic(AtomicOp::Exchange, place.into(), value.into(), None))
    }

    /// Atomically adds to an integer.
    #[track_caller]
    pub fn atomic_add(&self, place: impl Into<Place>, value: impl Into<Operand>) -> Value {
        self.run("atomic_add", |core| core.atomic(AtomicOp::Add, place.into(), value.into(), None))
    }

    /// Atomically stores `new` if the cell holds `expected`.
    #[track_caller]
    pub fn compare_exchange(
        &self,
        place: impl Into<Place>,
        expected: impl Into<Operand>,
        new: impl Into<Operand>,
    ) -> Value {
        self.run("compare_exchange", |core| {
            let (expected, new) = core.pair(expected.into(), new.into(), (|_| true, ""))?;
            core.atomic(AtomicOp::CompareExchange, place.into(), new.into(), Some(expected.node))
        })
    }

    /// Atomically replaces a cell by what `change` builds from it, which is repeated if another thread gets in between.
    #[track_caller]
    pub fn atomic_update(&self, ty: Type, place: impl Into<Place>, change: impl FnOnce(Value) -> Value) -> Value {
        let (place, again) = (place.into(), self.block());
        // Floats are compared by their bits, or a NaN would never match.
        let bits = if ty.is_float() { [Type::U32, Type::U64][usize::from(ty == Type::F64)] } else { ty };
        let found = self.variable(self.load(bits, place.order(Order::Opaque)));
        self.jump(again);
        self.switch_to(again);
        let old = self.get(found);
        let expected = if ty.is_float() { self.bitcast(old, ty) } else { old };
        let new = change(expected);
        self.set(found, self.compare_exchange(place, old, if ty.is_float() { self.bitcast(new, bits) } else { new }));
        self.jump_if(self.ne(found, old).with_probability(0.05), again);
        expected
    }

    /// Orders the accesses around it, with [`Order::Acquire`], [`Order::Release`] or [`Order::Volatile`].
    #[track_caller]
    pub fn fence(&self, order: Order) {
        self.run("fence", |core| Ok(core.b.append(Fence { order })));
    }

    /// A pointer to `size` bytes of the function's frame, aligned to 8. They hold anything at first. All of a
    /// function's slots together can have 1 MiB.
    #[track_caller]
    pub fn stack_slot(&self, size: u32) -> Value {
        self.run("stack_slot", |core| {
            let key = core.stack_slots;
            core.stack_slots = key.saturating_add(size.max(1).checked_next_multiple_of(8).unwrap_or(u32::MAX));
            if core.stack_slots > StackSlot::MAX_SIZE {
                return Err("the function's stack slots exceed 1 MiB".to_owned());
            }
            let node = core.b.add(StackSlot { key, size });
            Ok(core.define(node, Type::Pointer))
        })
    }

    /// The content of one of the runtime's pinned registers, as a pointer.
    #[track_caller]
    pub fn pinned(&self, index: u8) -> Value {
        self.run("pinned", |core| {
            core.check_pinned(index)?;
            let node = if index == 0 { core.b.add(ThreadPointer) } else { core.b.append(ReadPinned { index }) };
            Ok(core.define(node, Type::Pointer))
        })
    }

    /// Puts a pointer into a pinned register, where callees and the caller find it too. The first never changes.
    #[track_caller]
    pub fn set_pinned(&self, index: u8, pointer: impl Into<Operand>) {
        self.run("set_pinned", |core| {
            core.check_pinned(index)?;
            let node = WritePinned { value: core.input(pointer.into(), Type::Pointer)?, index };
            core.b.check(&node).map(|()| core.b.append(node))
        });
    }
}

impl Core<'_, '_> {
    fn check_pinned(&self, index: u8) -> Outcome {
        let count = self.b.runtime().pinned_registers();
        if index < count {
            Ok(())
        } else {
            Err(format!("the runtime pins {count} registers, so there is no number {index}"))
        }
    }

    fn loaded(&mut self, node: NodeId, ty: Type) -> Value {
        let value = self.define(node, ty);
        if ty == Type::Bool { Value { node: self.as_condition(value), ..value } } else { value }
    }

    fn access(&mut self, place: Place, ty: Type, senseless: Order) -> Outcome<(NodeId, Access)> {
        if place.has_two_indices {
            return Err("a place has one index; `add` the other to its base".to_owned());
        }
        if place.order == senseless {
            return Err(format!("it cannot have the order {senseless:?}"));
        }
        let base =
            self.one(place.base, (|ty| matches!(ty, Type::Pointer | Type::Reference), "a pointer or a reference"))?;
        let barrier = match (ty, base.ty) {
            (Type::Reference, Type::Reference) => Barrier::Field,
            (Type::Reference, _) => Barrier::Unknown,
            _ => Barrier::None,
        };
        let access = Access { memory_type: ty.memory_type(), location: place.location, order: place.order, barrier };
        Ok((self.address(base.node, place)?, access))
    }

    fn address(&mut self, base: NodeId, place: Place) -> Outcome<NodeId> {
        let mut index = None;
        if let Some((position, size)) = place.index {
            let (x, y) = (self.word(position)?, self.b.i64(size.into()));
            index = Some(self.b.add(Mul { x, y }));
        }
        let displacement = i32::try_from(place.offset).unwrap_or_else(|_| {
            let near = index.unwrap_or_else(|| self.b.i64(0));
            index = Some(self.b.add_constant(near, place.offset));
            0
        });
        Ok(self.b.add(Address { base, index, shift: 0, displacement }))
    }

    fn atomic(
        &mut self,
        operation: AtomicOp,
        place: Place,
        value: Operand,
        expected: Option<NodeId>,
    ) -> Outcome<Value> {
        let accepted: Accepted = if operation == AtomicOp::Add { INTEGERS } else { (|ty| !ty.is_float(), "no float") };
        let Value { node: value, ty, .. } = self.one(value, accepted)?;
        let (address, access) = self.access(place.order(Order::Volatile), ty, Order::Plain)?;
        let node = self.b.append(Atomic { address, value, expected, operation, access });
        Ok(self.loaded(node, ty))
    }
}
