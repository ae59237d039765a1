//! Converts between a kind's struct and the edges and payload of a row.

use crate::data::{Packer, take};
use crate::{Data, DataHeap, Graph, NodeId, NodeList};

/// The most edges of one sort that a kind has outside its list. The derive checks it.
pub(crate) const MAX_SINGLE_EDGES: usize = 8;

/// The edges of one sort, inputs or successors, on their way into a row.
#[derive(Default)]
pub struct EdgeBuffer {
    singles: [NodeId; MAX_SINGLE_EDGES],
    count: usize,
    pub(crate) list: NodeList,
}

impl EdgeBuffer {
    #[inline(always)]
    pub(crate) fn singles(&self) -> &[NodeId] {
        &self.singles[..self.count]
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, id: NodeId) {
        self.singles[self.count] = id;
        self.count += 1;
    }
}

/// The edges of one sort that have not been read yet.
pub struct EdgeCursor<'g> {
    pub(crate) targets: &'g [NodeId],
    /// Where `targets` starts in the pool of edges.
    pub(crate) slot: u32,
    /// Whether that is the pool of loose lists instead.
    pub(crate) loose: bool,
}

/// The type of an `#[input]` or `#[successor]` field.
pub trait Edge: Copy {
    /// Reads the next edge.
    fn read(cursor: &mut EdgeCursor<'_>) -> Self;

    /// Writes the next edge.
    fn write(self, buffer: &mut EdgeBuffer);

    /// Leads the edge to the node that has taken its target's place, if the target was replaced.
    fn follow_replacements(&mut self, g: &Graph<'_>);
}

impl Edge for NodeId {
    #[inline(always)]
    fn read(cursor: &mut EdgeCursor<'_>) -> Self {
        let id = cursor.targets[0];
        cursor.targets = &cursor.targets[1..];
        cursor.slot += 1;
        id
    }

    #[inline(always)]
    fn write(self, buffer: &mut EdgeBuffer) {
        buffer.push(self);
    }

    #[inline(always)]
    fn follow_replacements(&mut self, g: &Graph<'_>) {
        *self = g.current(*self);
    }
}

impl Edge for Option<NodeId> {
    #[inline(always)]
    fn read(cursor: &mut EdgeCursor<'_>) -> Self {
        NodeId::read(cursor).present()
    }

    #[inline(always)]
    fn write(self, buffer: &mut EdgeBuffer) {
        buffer.push(self.unwrap_or(NodeId::NONE));
    }

    #[inline(always)]
    fn follow_replacements(&mut self, g: &Graph<'_>) {
        *self = self.map(|id| g.current(id));
    }
}

impl Edge for NodeList {
    #[inline(always)]
    fn read(cursor: &mut EdgeCursor<'_>) -> Self {
        NodeList { start: cursor.slot, len: cursor.targets.len() as u32, loose: cursor.loose }
    }

    #[inline(always)]
    fn write(self, buffer: &mut EdgeBuffer) {
        buffer.list = self;
    }

    /// The graph follows a list's items as it links them.
    #[inline(always)]
    fn follow_replacements(&mut self, _: &Graph<'_>) {}
}

/// Gives a struct's fields their values from a row, in the order of their declaration.
pub struct RowReader<'g> {
    pub(crate) inputs: EdgeCursor<'g>,
    pub(crate) successors: EdgeCursor<'g>,
    pub(crate) payload: u128,
    pub(crate) heap: &'g DataHeap,
}

impl RowReader<'_> {
    /// The next input.
    #[inline(always)]
    pub fn input<E: Edge>(&mut self) -> E {
        E::read(&mut self.inputs)
    }

    /// The next successor.
    #[inline(always)]
    pub fn successor<E: Edge>(&mut self) -> E {
        E::read(&mut self.successors)
    }

    /// The next data field.
    #[inline(always)]
    pub fn data<T: Data>(&mut self) -> T {
        take(&mut self.payload, self.heap)
    }
}

/// A node that is ready to be stored.
#[derive(Default)]
pub(crate) struct PackedNode {
    pub inputs: EdgeBuffer,
    pub successors: EdgeBuffer,
    pub payload: Packer,
}

/// Collects a struct's fields, in the order of their declaration.
pub struct RowWriter<'g> {
    pub(crate) node: PackedNode,
    pub(crate) heap: &'g mut DataHeap,
}

impl RowWriter<'_> {
    /// Adds the next input.
    #[inline(always)]
    pub fn input(&mut self, edge: impl Edge) {
        edge.write(&mut self.node.inputs);
    }

    /// Adds the next successor.
    #[inline(always)]
    pub fn successor(&mut self, edge: impl Edge) {
        edge.write(&mut self.node.successors);
    }

    /// Adds the next data field.
    #[inline(always)]
    pub fn data<T: Data>(&mut self, value: &T) {
        self.node.payload.push(value, self.heap);
    }
}
