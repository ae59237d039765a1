//! Objects, arrays and monitors, before the host has laid them out.
//!
//! None of these nodes checks anything. A front end guards against null, a wrong type and a bad index first, and passes
//! the [`Pi`](super::Pi) that says so.

use super::{MemoryType, Order, infer_stamp, memory_effects, removed_when_unused, validate};
use crate::{Effects, FieldId, Fold, Graph, IntStamp, Location, Node, NodeId, ReferenceStamp, Stamp, TypeId};

removed_when_unused!(NewObject, LoadField, LoadElement);

/// Allocates an object whose fields are all zero.
#[derive(Node, Clone, Copy)]
#[node(fixed, deoptimizes, stamp, simplify)]
pub struct NewObject {
    /// Where to resume if the allocation fails.
    #[input(state)]
    pub state: Option<NodeId>,
    /// The object's type.
    pub of: TypeId,
}

infer_stamp!(NewObject, NewArray: |node, _| ReferenceStamp::exactly(node.of));

/// Allocates an array whose elements are all zero.
#[derive(Node, Clone, Copy)]
#[node(fixed, deoptimizes, stamp, validate)]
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

/// No thread may see a reference to the object before it can see what has been stored in it so far.
#[derive(Node, Clone, Copy)]
#[node(fixed)]
pub struct Publish {
    /// The object.
    #[input(reference)]
    pub object: NodeId,
}

/// Reads a field.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, fold, memory, simplify)]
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

impl Fold for LoadField {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let literal = g.objects().constant_field(g.as_object(self.object)?, self.field)?;
        Some(g.literal(literal))
    }
}

/// Writes a field.
#[derive(Node, Clone, Copy)]
#[node(fixed, memory, validate)]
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

/// Reads an array's element.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, fold, memory, simplify, validate)]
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

impl Fold for LoadElement {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let index = u32::try_from(g.as_int(self.index)?).ok()?;
        let literal = g.objects().constant_element(g.as_object(self.array)?, index, self.element)?;
        Some(g.literal(literal))
    }
}

/// Writes an array's element.
#[derive(Node, Clone, Copy)]
#[node(fixed, memory, validate)]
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
        let length = g.objects().constant_length(g.as_object(self.array)?)?;
        Some(g.i32(length))
    }
}

/// Ties the enter and the exits of one locked region to each other and to the states inside it.
#[derive(Node, Clone, Copy)]
#[node(distinct)]
pub struct MonitorId;

/// Acquires an object's reentrant lock.
#[derive(Node, Clone, Copy)]
#[node(fixed, memory)]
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
#[node(fixed, memory)]
pub struct MonitorExit {
    /// The object.
    #[input(reference)]
    pub object: NodeId,
    /// The region's [`MonitorId`].
    #[input(association)]
    pub monitor: NodeId,
}

memory_effects!(MonitorEnter, MonitorExit: |_| Effects::ANY);
