//! Objects, arrays and monitors, before the host has laid them out.
//!
//! None of these nodes checks anything. A front end guards against null, a wrong type and a bad index first, and passes
//! the [`Pi`](super::Pi) that says so.

use super::{MemoryType, Order, VirtualObject, infer_stamp, memory_effects, removed_when_unused, validate, virtualize};
use crate::Virtualized::{Removed, Value};
use crate::{Allocation, Cell, Data};
use crate::{Effects, FieldId, Fold, Graph, IntStamp, Location, Node, NodeId, ReferenceStamp, Stamp, TypeId};

removed_when_unused!(NewObject, NewBox, LoadField, LoadElement);

/// Allocates an object whose fields are all zero.
#[derive(Node, Clone, Copy)]
#[node(fixed, deoptimizes, stamp, simplify, virtualize)]
pub struct NewObject {
    /// Where to resume if the allocation fails.
    #[input(state)]
    pub state: Option<NodeId>,
    /// The object's type.
    pub of: TypeId,
}

infer_stamp!(NewObject, NewArray, NewBox: |node, _| ReferenceStamp::exactly(node.of));
virtualize!(NewObject: |node, g, heap| heap.allocate(g, Allocation::Object(node.of)).map(Value));

/// An object that holds an integer in its one field, which never changes. It is a new one, unless the host
/// [shares](crate::runtime::Objects::box_cache) one for that integer.
#[derive(Node, Clone, Copy)]
#[node(fixed, deoptimizes, stamp, simplify, validate, virtualize)]
pub struct NewBox {
    /// The integer.
    #[input(int)]
    pub value: NodeId,
    /// Where to resume if the allocation fails.
    #[input(state)]
    pub state: Option<NodeId>,
    /// The object's type.
    pub of: TypeId,
    /// Its field.
    pub field: FieldId,
}

validate!(NewBox: |node, g| {
    g.stamp(node.value).class() == g.objects().field(node.field).stamp.class() => "its value must fit its field",
});
virtualize!(NewBox: |node, g, heap| heap.allocate(g, Allocation::Box(node.of, node.field, node.value)).map(Value));

/// Allocates an array whose elements are all zero.
#[derive(Node, Clone, Copy)]
#[node(fixed, deoptimizes, stamp, validate, virtualize)]
pub struct NewArray {
    /// The number of elements, a 32-bit integer that is not negative.
    #[input(int)]
    pub length: NodeId,
    /// Where to resume if the allocation fails.
    #[input(state)]
    pub state: Option<NodeId>,
    /// The array's type.
    pub of: TypeId,
}

validate!(NewArray: |node, g| { g.int_stamp(node.length).bits() == 32 => "its length must have 32 bits", });
virtualize!(NewArray: |node, g, heap| {
    let length = g.as_int(node.length)?.try_into().ok()?;
    heap.allocate(g, Allocation::Array(node.of, length)).map(Value)
});

/// No thread may see a reference to the object before it can see what has been stored in it so far.
#[derive(Node, Clone, Copy)]
#[node(fixed, virtualize)]
pub struct Publish {
    /// The object.
    #[input(reference)]
    pub object: NodeId,
}

virtualize!(Publish: |node, g, heap| heap.publish(g, node.object).map(|()| Removed));

/// Reads a field.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, fold, memory, simplify, virtualize)]
pub struct LoadField {
    /// The object.
    #[input(reference)]
    pub object: NodeId,
    /// The field.
    pub field: FieldId,
    /// How the load is ordered.
    pub order: Order,
}

infer_stamp!(LoadField: |node, g| g.objects().field(node.field).stamp);
memory_effects!(LoadField: |node| node.order.of_load(Location::Field(node.field)));
virtualize!(LoadField: |node, g, heap| heap.load(g, node.object, Cell::Field(node.field)).map(Value));

impl Fold for LoadField {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        if let Some(boxed) = g.get::<NewBox>(g.unwrap_pis(self.object)).filter(|boxed| boxed.field == self.field) {
            return Some(g.objects().field(self.field).memory_type.stored_value(g, boxed.value));
        }
        let literal = g.objects().constant_field(g.as_object(self.object)?, self.field)?;
        Some(g.literal(literal))
    }
}

/// Writes a field.
#[derive(Node, Clone, Copy)]
#[node(fixed, memory, validate, virtualize)]
pub struct StoreField {
    /// The object.
    #[input(reference)]
    pub object: NodeId,
    /// The new value.
    #[input]
    pub value: NodeId,
    /// The field.
    pub field: FieldId,
    /// How the store is ordered.
    pub order: Order,
}

memory_effects!(StoreField: |node| node.order.of_store(Location::Field(node.field)));
validate!(StoreField: |node, g| {
    g.stamp(node.value).class() == g.objects().field(node.field).stamp.class() => "its value must fit its field",
});

virtualize!(StoreField: |node, g, heap| heap.store(g, node.object, Cell::Field(node.field), node.value).map(|()| Removed));

fn element_cell(g: &Graph<'_>, index: NodeId, element: MemoryType) -> Option<Cell> {
    Some(Cell::Element(g.as_int(index)?.try_into().ok()?, element))
}

/// Reads an array's element.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, fold, memory, simplify, validate, virtualize)]
pub struct LoadElement {
    /// The array.
    #[input(reference)]
    pub array: NodeId,
    /// A 32-bit index.
    #[input(int)]
    pub index: NodeId,
    /// How the elements are stored.
    pub element: MemoryType,
}

infer_stamp!(LoadElement: |node, g| {
    let declared = g.reference_stamp(node.array).bound.and_then(|array| g.objects().element_stamp(array));
    declared.filter(|_| node.element == MemoryType::Reference).map_or_else(|| node.element.stamp(), Stamp::from)
});
memory_effects!(LoadElement: |node| Order::Plain.of_load(Location::Elements(node.element)));
validate!(LoadElement: |node, g| { g.int_stamp(node.index).bits() == 32 => "its index must have 32 bits", });
virtualize!(LoadElement: |node, g, heap| heap.load(g, node.array, element_cell(g, node.index, node.element)?).map(Value));

impl Fold for LoadElement {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let index = u32::try_from(g.as_int(self.index)?).ok()?;
        let literal = g.objects().constant_element(g.as_object(self.array)?, index, self.element)?;
        Some(g.literal(literal))
    }
}

/// Writes an array's element.
#[derive(Node, Clone, Copy)]
#[node(fixed, memory, validate, virtualize)]
pub struct StoreElement {
    /// The array.
    #[input(reference)]
    pub array: NodeId,
    /// A 32-bit index.
    #[input(int)]
    pub index: NodeId,
    /// The new value.
    #[input]
    pub value: NodeId,
    /// How the elements are stored.
    pub element: MemoryType,
}

memory_effects!(StoreElement: |node| Order::Plain.of_store(Location::Elements(node.element)));
validate!(StoreElement: |node, g| {
    g.int_stamp(node.index).bits() == 32 => "its index must have 32 bits",
    g.stamp(node.value).class() == node.element.stamp().class() => "its value must fit the elements",
});

virtualize!(StoreElement: |node, g, heap| {
    heap.store(g, node.array, element_cell(g, node.index, node.element)?, node.value).map(|()| Removed)
});

/// The number of an array's elements.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold)]
pub struct ArrayLength {
    /// The array.
    #[input(reference)]
    pub array: NodeId,
}

impl ArrayLength {
    /// Any length.
    pub const STAMP: Stamp = Stamp::Int(IntStamp::non_negative(32));
}

infer_stamp!(ArrayLength: |_, _| ArrayLength::STAMP);

impl Fold for ArrayLength {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        if let Some(allocation) = g.get::<NewArray>(g.unwrap_pis(self.array)) {
            return Some(allocation.length);
        }
        let length = match g.get::<VirtualObject>(self.array) {
            Some(array) => array.length?.into(),
            None => g.objects().constant_length(g.as_object(self.array)?)?,
        };
        Some(g.i32(length))
    }
}

/// Ties the enter and the exits of one locked region to each other and to the states inside it.
#[derive(Node, Clone, Copy, Default)]
#[node(distinct)]
pub struct MonitorId {
    /// How the region comes by its lock.
    pub locking: Locking,
}

/// How a locked region comes by its lock.
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Locking {
    /// Each path into it acquires the lock.
    #[quiet]
    #[default]
    Entered,
    /// The function may begin inside it, with the lock held.
    Inherited,
    /// It does without, as a region around it has the same object's.
    Elided,
}

/// Acquires an object's reentrant lock.
#[derive(Node, Clone, Copy)]
#[node(fixed, memory, virtualize)]
pub struct MonitorEnter {
    /// The object.
    #[input(reference)]
    pub object: NodeId,
    /// The region's [`MonitorId`].
    #[input(association)]
    pub monitor: NodeId,
    /// The state once the lock is held, for a safepoint while the thread waits.
    #[input(state)]
    pub state: NodeId,
}

/// Releases the lock that was acquired last.
#[derive(Node, Clone, Copy)]
#[node(fixed, memory, virtualize)]
pub struct MonitorExit {
    /// The object.
    #[input(reference)]
    pub object: NodeId,
    /// The region's [`MonitorId`].
    #[input(association)]
    pub monitor: NodeId,
}

memory_effects!(MonitorEnter, MonitorExit: |_| Effects::ANY);
virtualize!(MonitorEnter: |node, g, heap| heap.lock(g, node.object).map(|()| Removed));
virtualize!(MonitorExit: |node, g, heap| heap.unlock(g, node.object).map(|()| Removed));
