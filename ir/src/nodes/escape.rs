//! Objects that escape analysis has removed, as states describe them.
//!
//! A state that holds a [`VirtualObject`] lies inside one [`VirtualState`] for each such object that it can reach. The
//! object's name and its contents are apart, so objects can form cycles, and frames can be shared.

use super::{MemoryType, infer_stamp, validate};
use crate::{FieldId, Graph, Node, NodeId, NodeList, ReferenceStamp, Stamp, TypeId};
use std::sync::Arc;

/// Names an object that has not been allocated. Only states can hold it.
#[derive(Node, Clone, Copy, Debug)]
#[node(constant, stamp)]
pub struct VirtualObject {
    /// Tells the objects of one graph apart.
    pub number: u32,
    /// The object's type.
    pub of: TypeId,
    /// The number of its elements, if it is an array.
    pub length: Option<u16>,
    /// Whether it is a [`NewBox`](super::NewBox)'s, and so may turn out to be a shared object.
    pub is_box: bool,
}

infer_stamp!(VirtualObject: |node, _| ReferenceStamp::exactly(node.of));

/// A state, and what one of its virtual objects holds there. All that it does not list is zero.
#[derive(Node, Clone)]
#[node(distinct, validate)]
pub struct VirtualState {
    /// The state, with its other objects.
    #[input(state)]
    pub rest: NodeId,
    /// The [`VirtualObject`].
    #[input(reference)]
    pub object: NodeId,
    /// The value of each of `fields`, or an array's first elements.
    #[input]
    pub values: NodeList,
    /// The fields that have been written.
    pub fields: Arc<Vec<FieldId>>,
    /// How an array's elements are stored.
    pub element: Option<MemoryType>,
}

validate!(VirtualState: |node, g| {
    g.is::<VirtualObject>(node.object) => "its object must be virtual",
    match g.node::<VirtualObject>(node.object).length {
        Some(length) => node.values.len() <= usize::from(length) * usize::from(node.element.is_some()),
        None => node.values.len() == node.fields.len(),
    } => "it needs one value for each field, or a way to store them and at most one for each element",
});

/// Stands in a state for the record of a lock that the code has not taken, and that a slower tier must hold.
#[derive(Node, Clone, Copy)]
#[node(constant, stamp)]
pub struct ElidedLock {
    /// The number of locks around it.
    pub depth: u32,
}

infer_stamp!(ElidedLock: |_, _| Stamp::I64);

impl Graph<'_> {
    /// Whether the node is a [`FrameState`](super::FrameState) or a [`VirtualState`].
    #[inline]
    pub fn is_state(&self, id: NodeId) -> bool {
        self.is::<super::FrameState>(id) || self.is::<VirtualState>(id)
    }

    /// A state's [`VirtualState`]s, then its frames, innermost first.
    #[inline]
    pub fn state_parts(&self, state: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(state.present(), |&state| self.inputs(state)[0].present())
    }
}
