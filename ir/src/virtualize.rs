//! How a node kind takes part in escape analysis.

use crate::nodes::{MemoryType, VirtualObject};
use crate::{FieldId, Graph, NodeId, TypeId};

/// A fixed kind that can do its work on objects that have not been allocated. Any other fixed node makes its inputs
/// escape. A floating kind needs no more than [`Fold`](crate::Fold), which is tried with a [`VirtualObject`] as input.
#[diagnostic::on_unimplemented(message = "`#[node(virtualize)]` needs `impl Virtualize for {Self}`")]
pub trait Virtualize {
    /// Does to `heap` what the node would do, and returns what becomes of the node. If it cannot, it returns `None` and
    /// leaves `heap` as it was. It may be called several times, and adds only floating nodes.
    fn virtualize(&self, g: &mut Graph<'_>, heap: &mut dyn VirtualHeap) -> Option<Virtualized>;
}

/// What becomes of a node whose work has been done while compiling.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Virtualized {
    /// It had no value, and goes.
    Removed,
    /// This takes its place.
    Value(NodeId),
}

/// A part of an object that holds one value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Cell {
    /// A field.
    Field(FieldId),
    /// The element at an index, and how it is stored.
    Element(u32, MemoryType),
}

/// What is to be allocated.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Allocation {
    /// An object whose fields are zero.
    Object(TypeId),
    /// An array of this length whose elements are zero.
    Array(TypeId, u32),
    /// A box, with its field and its value.
    Box(TypeId, FieldId, NodeId),
}

/// The objects that are virtual where a node stands. Each method gives `None`, and does nothing, unless its object is
/// one of them.
pub trait VirtualHeap {
    /// A new virtual object, unless it had better be real.
    fn allocate(&mut self, g: &mut Graph<'_>, allocation: Allocation) -> Option<NodeId>;

    /// The object that a value refers to.
    fn object(&self, g: &Graph<'_>, value: NodeId) -> Option<VirtualObject>;

    /// What a cell holds.
    fn load(&mut self, g: &mut Graph<'_>, object: NodeId, cell: Cell) -> Option<NodeId>;

    /// Changes a cell, which keeps as many of the value's bits as it has room for.
    fn store(&mut self, g: &mut Graph<'_>, object: NodeId, cell: Cell, value: NodeId) -> Option<()>;

    /// Acquires the object's lock.
    fn lock(&mut self, g: &Graph<'_>, object: NodeId) -> Option<()>;

    /// Releases it.
    fn unlock(&mut self, g: &Graph<'_>, object: NodeId) -> Option<()>;

    /// Has a [`Publish`](crate::nodes::Publish) follow the object wherever it is allocated.
    fn publish(&mut self, g: &Graph<'_>, object: NodeId) -> Option<()>;
}
