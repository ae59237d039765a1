//! Node kinds: what the derive says of one, and the traits that one can opt into.

use crate::nodes::MemoryType;
use crate::row::{RowReader, RowWriter};
use crate::{Builder, Data, DataHeap, FieldId, Graph, NodeId, Stamp};
use bevy_ecs::component::Component;
use bevy_ecs::entity::Entity;
use bevy_ecs::world::World;
use std::any;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

/// A node kind. Derive it:
///
/// ```
/// use sargasso_ir::{Fold, Graph, InferStamp, Node, NodeId, Stamp};
///
/// /// Limits a value to at most `limit`.
/// #[derive(Node, Clone, Copy)]
/// #[node(stamp, fold)]
/// struct Clamp {
///     #[input(int)]
///     value: NodeId,
///     limit: i64,
/// }
///
/// impl InferStamp for Clamp {
///     fn stamp(&self, g: &Graph) -> Stamp {
///         g.stamp(self.value).unrestricted()
///     }
/// }
///
/// impl Fold for Clamp {
///     fn fold(&self, g: &mut Graph) -> Option<NodeId> {
///         (g.int_stamp(self.value).max() <= self.limit).then_some(self.value)
///     }
/// }
/// ```
///
/// An `#[input]` or `#[successor]` is a [`NodeId`], an `Option<NodeId>` or, last of its sort, a
/// [`NodeList`](crate::NodeList). `#[input(condition)]` and the like name its [`EdgeType`]. Other fields are [`Data`].
///
/// `#[node(...)]` takes at most one [`Role`] in lower case, the flags of [`Shape`], and the traits that the kind
/// implements: `stamp` ([`InferStamp`]), `fold` ([`Fold`]), `simplify` ([`Simplify`]), `memory` ([`Memory`]) and
/// `lower` ([`Lower`]).
///
/// The struct is a copy of a node. A `Query<&Clamp>` shows the nodes as they were when the phase began, and
/// [`Graph::get`] as they are now. Either is safe to build on, because an input that has since been replaced stands for
/// its replacement.
pub trait Node: Component + Clone {
    /// The kind's name, role and edges.
    const SHAPE: Shape;

    /// The value of the [`Kind`] column for nodes of this kind.
    fn kind() -> Kind;

    #[doc(hidden)]
    fn read(row: &mut RowReader<'_>) -> Self;

    #[doc(hidden)]
    fn write(&self, row: &mut RowWriter<'_>);

    #[doc(hidden)]
    fn follow_replacements(&mut self, g: &Graph<'_>);

    #[doc(hidden)]
    fn show_data(&self, g: &Graph<'_>, fields: &mut Vec<(&'static str, String)>);

    #[doc(hidden)]
    fn infer_stamp(&self, _: &Graph<'_>) -> Stamp {
        Stamp::Void
    }

    #[doc(hidden)]
    fn try_fold(&self, _: &mut Graph<'_>) -> Option<NodeId> {
        None
    }

    #[doc(hidden)]
    fn try_simplify(&self, _: NodeId, _: &mut Graph<'_>) {}

    #[doc(hidden)]
    fn memory_effects(&self) -> Effects {
        Effects::NONE
    }

    #[doc(hidden)]
    fn try_lower(&self, _: &mut Builder<'_, '_>) -> Option<NodeId> {
        None
    }
}

/// A kind whose nodes produce a value. A node whose stamp allows one value only becomes that constant.
#[diagnostic::on_unimplemented(message = "`#[node(stamp)]` needs `impl InferStamp for {Self}`")]
pub trait InferStamp {
    /// What is known of the value, wherever the inputs are available.
    fn stamp(&self, g: &Graph<'_>) -> Stamp;
}

/// A kind that can be replaced by a simpler value. It is tried before a node is made, and again when an input changes.
#[diagnostic::on_unimplemented(message = "`#[node(fold)]` needs `impl Fold for {Self}`")]
pub trait Fold {
    /// The value that takes the node's place. Each rule must shrink the graph or move it toward a normal form, so that
    /// folding ends.
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId>;
}

/// A kind with rewrites that need the node's place in the graph: its usages or its control flow.
#[diagnostic::on_unimplemented(message = "`#[node(simplify)]` needs `impl Simplify for {Self}`")]
pub trait Simplify {
    /// Edits the graph around the node `id`, which may delete it.
    fn simplify(&self, id: NodeId, g: &mut Graph<'_>);
}

/// A fixed kind that touches memory.
#[diagnostic::on_unimplemented(message = "`#[node(memory)]` needs `impl Memory for {Self}`")]
pub trait Memory {
    /// What the node reads and overwrites.
    fn effects(&self) -> Effects;
}

/// A kind that no back end knows, and that is rewritten in terms of other kinds.
#[diagnostic::on_unimplemented(message = "`#[node(lower)]` needs `impl Lower for {Self}`")]
pub trait Lower {
    /// Builds the replacement and returns its value. A floating kind builds floating nodes only.
    fn lower(&self, b: &mut Builder<'_, '_>) -> Option<NodeId>;
}

/// A set of memory cells. Different locations never overlap, except with [`Location::Any`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Location {
    /// No cell that another node of the program could write.
    None,
    /// All mutable memory.
    Any,
    /// One field of all objects.
    Field(FieldId),
    /// The elements of all arrays that store them this way.
    Elements(MemoryType),
    /// A part of raw memory that the host has numbered.
    Raw(u32),
}

impl Location {
    /// Whether a write to one can change the other.
    pub fn overlaps(self, other: Self) -> bool {
        self != Self::None && other != Self::None && (self == other || self == Self::Any || other == Self::Any)
    }
}

impl Data for Location {
    const BITS: u32 = 35;

    #[inline]
    fn pack(&self, heap: &mut DataHeap) -> u64 {
        match self {
            Self::None => 0,
            Self::Any => 1,
            Self::Field(field) => field.pack(heap) << 3 | 2,
            Self::Elements(element) => element.pack(heap) << 3 | 3,
            Self::Raw(number) => u64::from(*number) << 3 | 4,
        }
    }

    #[inline]
    fn unpack(bits: u64, heap: &DataHeap) -> Self {
        match bits & 7 {
            0 => Self::None,
            1 => Self::Any,
            2 => Self::Field(Data::unpack(bits >> 3, heap)),
            3 => Self::Elements(Data::unpack(bits >> 3, heap)),
            _ => Self::Raw((bits >> 3) as u32),
        }
    }

    fn show(&self, g: &Graph<'_>) -> String {
        match self {
            Self::Field(field) => format!("Field({})", field.show(g)),
            other => format!("{other:?}"),
        }
    }

    fn is_quiet(&self) -> bool {
        *self == Self::None
    }
}

/// What a fixed node does to memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Effects {
    /// What it may read.
    pub reads: Location,
    /// What may hold other values after it. A node that kills something is an effect: it must not be repeated, so
    /// nothing after it can resume at a state from before it.
    pub kills: Location,
}

impl Effects {
    /// Touches no memory.
    pub const NONE: Self = Self { reads: Location::None, kills: Location::None };
    /// May read and write anything.
    pub const ANY: Self = Self { reads: Location::Any, kills: Location::Any };
}

/// How a node stands in the control flow.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// A pure value that the scheduler places. This is the default.
    Floating,
    /// A value without inputs that is made afresh at each use.
    Constant,
    /// A value that is defined at its first input, a fixed node.
    Pinned,
    /// On the control list, with an implicit edge to the next node. One with further successors ends its block.
    Fixed,
    /// The first node of a block with at most one predecessor.
    Begin,
    /// The first node of a block whose inputs are the ends of its predecessors.
    Merge,
    /// Ends a block by choosing a successor.
    Split,
    /// Ends a block by entering a merge.
    End,
    /// Leaves the function.
    Sink,
}

impl Role {
    /// Whether such nodes are part of the control flow.
    #[inline]
    pub const fn is_control(self) -> bool {
        !matches!(self, Self::Floating | Self::Constant | Self::Pinned)
    }

    /// Whether the first successor of such nodes is the implicit next node.
    #[inline]
    pub const fn has_next(self) -> bool {
        matches!(self, Self::Fixed | Self::Begin | Self::Merge)
    }
}

/// How many nodes an edge field holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arity {
    /// Exactly one.
    Single,
    /// One or none.
    Optional,
    /// Any number.
    List,
}

/// What an edge may lead to. The verifier checks it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum EdgeType {
    /// Any value that a register can hold.
    Value,
    /// An integer.
    Int,
    /// A floating-point number.
    Float,
    /// A reference to a heap object.
    Reference,
    /// An [`Address`](crate::nodes::Address).
    Address,
    /// A condition.
    Condition,
    /// A [`FrameState`](crate::nodes::FrameState).
    State,
    /// A fixed node that the user must not be moved above.
    Guard,
    /// Any node that the user belongs with.
    Association,
    /// A successor.
    Control,
}

/// One edge field of a kind.
#[derive(Clone, Copy, Debug)]
pub struct EdgeShape {
    /// The field's name.
    pub name: &'static str,
    /// How many nodes it holds.
    pub arity: Arity,
    /// What they may be.
    pub edge_type: EdgeType,
}

/// What generic code knows of a kind.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The struct's name.
    pub name: &'static str,
    /// How its nodes stand in the control flow.
    pub role: Role,
    /// Its input fields.
    pub inputs: &'static [EdgeShape],
    /// Its successor fields, without the implicit next node.
    pub successors: &'static [EdgeShape],
    /// Its optional state input, if left empty, receives the last state that dominates the node.
    pub deoptimizes: bool,
    /// Equal floating nodes are kept apart.
    pub distinct: bool,
    /// Its numeric inputs all have one class and width.
    pub uniform: bool,
    /// It implements [`Simplify`].
    pub simplifies: bool,
    /// It implements [`Lower`].
    pub lowers: bool,
}

impl Shape {
    /// Whether equal nodes of the kind are one node.
    #[inline]
    pub const fn is_numbered(&self) -> bool {
        !self.role.is_control() && !self.distinct
    }

    /// The field that holds the input at `index`.
    pub fn input_at(&self, index: usize) -> &'static EdgeShape {
        &self.inputs[index.min(self.inputs.len() - 1)]
    }

    /// The index of the first state input.
    #[inline]
    pub fn state_index(&self) -> Option<usize> {
        self.inputs.iter().position(|edge| edge.edge_type == EdgeType::State)
    }
}

/// The fields of a node as text.
pub(crate) type ShownData = Vec<(&'static str, String)>;

/// A kind's shape, and its behaviour for callers that do not know its type.
pub struct KindInfo {
    shape: Shape,
    number: OnceLock<usize>,
    pub(crate) canonicalize: fn(&mut Graph<'_>, NodeId),
    pub(crate) effects: fn(&Graph<'_>, NodeId) -> Effects,
    pub(crate) lower: fn(&mut Builder<'_, '_>, NodeId) -> Option<NodeId>,
    pub(crate) show_data: fn(&Graph<'_>, NodeId, &mut ShownData),
    pub(crate) rebuild: fn(&mut Builder<'_, '_>, &mut RowReader<'_>) -> NodeId,
    pub(crate) attach: fn(&mut World, &mut Vec<Entity>),
    pub(crate) detach: fn(&mut World, &[Entity]),
}

impl KindInfo {
    /// The description of `K`.
    pub const fn of<K: Node>() -> Self {
        Self {
            shape: K::SHAPE,
            number: OnceLock::new(),
            canonicalize: |g, id| g.canonicalize_node::<K>(id),
            effects: |g, id| g.node::<K>(id).memory_effects(),
            lower: |b, id| b.node::<K>(id).try_lower(b),
            show_data: |g, id, fields| g.node::<K>(id).show_data(g, fields),
            rebuild: |b, row| b.put(K::read(row)),
            attach: crate::graph::attach::<K>,
            detach: crate::graph::detach::<K>,
        }
    }

    /// The kind that this describes.
    #[inline(always)]
    pub fn kind(&'static self) -> Kind {
        Kind(self)
    }
}

/// The kind of a node.
#[derive(Component, Clone, Copy)]
pub struct Kind(pub(crate) &'static KindInfo);

impl Kind {
    /// The kind's name, role and edges.
    #[inline(always)]
    pub fn shape(self) -> &'static Shape {
        &self.0.shape
    }

    /// A dense number. It depends on the process's history, so it must never order anything.
    #[inline]
    fn number(self) -> usize {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        *self.0.number.get_or_init(|| NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl PartialEq for Kind {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Kind {}

impl std::fmt::Debug for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.shape().name)
    }
}

/// A table with an entry for some kinds, for dispatch in constant time.
pub struct KindMap<T>(Vec<Option<T>>);

impl<T> Default for KindMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> KindMap<T> {
    /// Sets the entry of `kind`.
    pub fn insert(&mut self, kind: Kind, value: T) {
        if self.0.len() <= kind.number() {
            self.0.resize_with(kind.number() + 1, || None);
        }
        self.0[kind.number()] = Some(value);
    }

    /// The entry of `kind`.
    #[inline]
    pub fn get(&self, kind: Kind) -> Option<&T> {
        self.0.get(kind.number())?.as_ref()
    }
}

/// The kinds that some world knows as components. Only setting up a system touches it.
static QUERIED_KINDS: Mutex<Vec<(any::TypeId, Kind)>> = Mutex::new(Vec::new());

/// Notes that `K` is a kind, as a world registers it as a component.
pub fn register<K: Node>() {
    let entry = (any::TypeId::of::<K>(), K::kind());
    let mut kinds = QUERIED_KINDS.lock().unwrap_or_else(PoisonError::into_inner);
    if !kinds.contains(&entry) {
        kinds.push(entry);
    }
}

/// The kind whose component has this Rust type.
pub(crate) fn kind_of_component(component: any::TypeId) -> Option<Kind> {
    let kinds = QUERIED_KINDS.lock().unwrap_or_else(PoisonError::into_inner);
    kinds.iter().find(|(known, _)| *known == component).map(|&(_, kind)| kind)
}
