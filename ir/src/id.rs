//! The small numbers that name nodes and the host's entities.

use bevy_ecs::component::Component;
use std::fmt;
use std::ops::{Index, IndexMut};

/// A node's number in creation order, which is also its row in the node table. Numbers are not reused within a
/// compilation.
#[derive(Component, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
#[component(immutable)]
pub struct NodeId(pub(crate) u32);

impl NodeId {
    /// Stands in an edge that leads nowhere, such as a dead local of a frame state.
    pub const NONE: Self = Self(0);

    /// The row, for dense side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The number that pictures and dumps give the node: its index, but 0 for the start, as in Graal's graphs.
    pub fn number(self) -> u32 {
        if self.0 == 1 { 0 } else { self.0 }
    }

    /// This node, unless it is [`NodeId::NONE`].
    #[inline]
    pub fn present(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

impl fmt::Debug for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// A list edge. Make one with [`Graph::list`](crate::Graph::list) and read it with
/// [`Graph::items`](crate::Graph::items).
#[derive(Clone, Copy, Debug, Default)]
pub struct NodeList {
    pub(crate) start: u32,
    pub(crate) len: u32,
    /// Whether the items are still waiting for their node, outside the pool of edges.
    pub(crate) loose: bool,
}

impl NodeList {
    /// The number of items.
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether there are no items.
    pub fn is_empty(self) -> bool {
        self.len == 0
    }
}

/// A dense side table with one entry for each node. Reusing one keeps its memory.
#[derive(Clone, Default)]
pub struct NodeMap<T>(Vec<T>);

impl<T: Clone> NodeMap<T> {
    /// Sets the entry of every node of `g` to `value`.
    pub fn reset(&mut self, g: &crate::Graph<'_>, value: T) {
        self.0.clear();
        self.0.resize(g.id_limit(), value);
    }

    /// The node's entry, unless the node is newer than the table.
    #[inline]
    pub fn get(&self, id: NodeId) -> Option<&T> {
        self.0.get(id.index())
    }

    /// Gives `value` to the nodes that were added since the last reset.
    pub fn grow(&mut self, g: &crate::Graph<'_>, value: T) {
        self.0.resize(g.id_limit(), value);
    }
}

impl<T> Index<NodeId> for NodeMap<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: NodeId) -> &T {
        &self.0[id.index()]
    }
}

impl<T> IndexMut<NodeId> for NodeMap<T> {
    #[inline]
    fn index_mut(&mut self, id: NodeId) -> &mut T {
        &mut self.0[id.index()]
    }
}

macro_rules! host_id {
    ($(#[$doc:meta])* $name:ident, $host:ident, $show:ident, $parse:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub struct $name(pub u32);

        impl crate::Data for $name {
            const BITS: u32 = 32;

            #[inline]
            fn pack(&self, _: &mut crate::DataHeap) -> u64 {
                self.0.into()
            }

            #[inline]
            fn unpack(bits: u64, _: &crate::DataHeap) -> Self {
                Self(bits as u32)
            }
        }

        impl crate::Text for $name {
            fn show(&self, g: &crate::Graph<'_>) -> String {
                crate::text::quoted(&g.$host().$show(*self))
            }

            fn parse(text: &str, g: &crate::Graph<'_>) -> Result<Self, String> {
                g.$host().$parse(&crate::text::name(text)?).ok_or_else(|| format!("the host does not know `{text}`"))
            }
        }
    };
}

host_id!(
    /// A type of heap objects. The [`Runtime`](crate::Runtime) gives it meaning.
    TypeId, objects, type_name, type_named
);
host_id!(
    /// A field of heap objects. Accesses through different ids never alias.
    FieldId, objects, field_name, field_named
);
host_id!(
    /// A heap object that is known while compiling. One object may have several ids.
    ObjectId, objects, object_name, object_named
);
host_id!(
    /// A function that can be called, inlined or resumed in.
    FunctionId, functions, function_name, function_named
);
