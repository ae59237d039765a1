//! Node kinds: what the derive says of one, and the traits that one can opt into.

use crate::interpreter::{Evaluated, Exit, Run};
use crate::row::{EdgeCursor, RowReader, RowWriter};
use crate::text::Fields;
use crate::{Builder, Effects, Graph, NodeId, Stamp, VirtualHeap, Virtualized};
use bevy_ecs::component::Component;
use bevy_ecs::entity::Entity;
use bevy_ecs::world::World;
use std::any;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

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
/// implements: `stamp` ([`InferStamp`]), `fold` ([`Fold`]), `simplify` ([`Simplify`]), `memory` ([`Memory`]),
/// `lower` ([`Lower`]), `virtualize` ([`Virtualize`](crate::Virtualize)), `validate` ([`Validate`]) and `evaluate`
/// ([`Evaluate`](crate::Evaluate)).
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
    fn show_data(&self, g: &Graph<'_>, fields: &mut Fields<'_>);

    #[doc(hidden)]
    fn parse_data(g: &mut Graph<'_>, fields: &mut Fields<'_>) -> Result<u128, String>;

    #[doc(hidden)]
    fn try_validate(&self, _: &Graph<'_>) -> Result<(), String> {
        Ok(())
    }

    #[doc(hidden)]
    fn try_evaluate(&self, _: &mut Run<'_>) -> Evaluated {
        Err(Exit::fault("the kind cannot be interpreted"))
    }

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
    fn try_virtualize(&self, _: &mut Graph<'_>, _: &mut dyn VirtualHeap) -> Option<Virtualized> {
        None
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

/// A kind that demands more of its fields than the types of its edges say. The verifier asks it.
#[diagnostic::on_unimplemented(message = "`#[node(validate)]` needs `impl Validate for {Self}`")]
pub trait Validate {
    /// Checks the node, whose inputs are known to have their edges' types.
    ///
    /// # Errors
    /// What is wrong with it.
    fn validate(&self, g: &Graph<'_>) -> Result<(), String>;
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
    /// It implements [`Virtualize`](crate::Virtualize).
    pub virtualizes: bool,
    /// It implements [`Evaluate`](crate::Evaluate).
    pub evaluates: bool,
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

type AddAsWritten = fn(&mut Graph<'_>, [EdgeCursor<'_>; 2], u128, bool) -> Result<NodeId, String>;

/// A kind's shape, and its behaviour for callers that do not know its type.
pub struct KindInfo {
    shape: Shape,
    number: OnceLock<usize>,
    pub(crate) canonicalize: fn(&mut Graph<'_>, NodeId),
    pub(crate) effects: fn(&Graph<'_>, NodeId) -> Effects,
    pub(crate) lower: fn(&mut Builder<'_, '_>, NodeId) -> Option<NodeId>,
    pub(crate) virtualize: fn(&mut Graph<'_>, NodeId, &mut dyn VirtualHeap) -> Option<Virtualized>,
    pub(crate) copy: fn(&mut Graph<'_>, NodeId, &[NodeId]) -> NodeId,
    pub(crate) show_data: fn(&Graph<'_>, NodeId, &mut Fields<'_>),
    pub(crate) parse_data: fn(&mut Graph<'_>, &mut Fields<'_>) -> Result<u128, String>,
    pub(crate) add_as_written: AddAsWritten,
    pub(crate) infer_stamp: fn(&Graph<'_>, NodeId) -> Stamp,
    pub(crate) validate: fn(&Graph<'_>, NodeId) -> Result<(), String>,
    pub(crate) evaluate: fn(&mut RowReader<'_>, &mut Run<'_>) -> Evaluated,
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
            virtualize: |g, id, heap| g.node::<K>(id).try_virtualize(g, heap),
            copy: copy::<K>,
            show_data: |g, id, fields| g.node::<K>(id).show_data(g, fields),
            parse_data: K::parse_data,
            add_as_written: add_as_written::<K>,
            infer_stamp: |g, id| g.node::<K>(id).infer_stamp(g),
            validate: |g, id| g.node::<K>(id).try_validate(g),
            evaluate: |row, run| K::read(row).try_evaluate(run),
            rebuild: |b, row| b.put(K::read(row)),
            attach: crate::graph::attach::<K>,
            detach: crate::graph::detach::<K>,
        }
    }

    /// The kind that this describes.
    #[inline(always)]
    pub const fn kind(&'static self) -> Kind {
        Kind(self)
    }
}

/// Adds a node like `id` that has other inputs, and no successors yet.
fn copy<K: Node>(g: &mut Graph<'_>, id: NodeId, inputs: &[NodeId]) -> NodeId {
    let absent = crate::Values::from_elem(NodeId::NONE, g.successors(id).len() - usize::from(K::SHAPE.role.has_next()));
    let [inputs, successors] = [(inputs, K::SHAPE.inputs), (&absent, K::SHAPE.successors)].map(|(targets, edges)| {
        let has_list = edges.last().is_some_and(|edge| edge.arity == Arity::List);
        EdgeCursor { targets, slot: if has_list { g.list(targets).start } else { 0 }, loose: true }
    });
    let node = K::read(&mut RowReader { inputs, successors, payload: g.payload(id).into(), heap: g.heap() });
    g.add(node)
}

/// Adds a node without folding it. One that `is_incomplete` has stand-ins for inputs, which must not narrow its stamp.
fn add_as_written<K: Node>(
    g: &mut Graph<'_>,
    [inputs, successors]: [EdgeCursor<'_>; 2],
    payload: u128,
    is_incomplete: bool,
) -> Result<NodeId, String> {
    let node = K::read(&mut RowReader { inputs, successors, payload, heap: g.heap() });
    node.try_validate(g)?;
    let stamp = node.infer_stamp(g);
    Ok(g.add_unfolded(&node, if is_incomplete { stamp.unrestricted() } else { stamp }))
}

/// The kind of a node.
#[derive(Component, Clone, Copy)]
pub struct Kind(pub(crate) &'static KindInfo);

inventory::collect!(Kind);

impl Kind {
    /// The kind with this name, of all that the program declares.
    ///
    /// # Errors
    /// If there is none, or several.
    pub fn named(name: &str) -> Result<Self, String> {
        static KINDS: LazyLock<hashbrown::HashMap<&str, Option<Kind>>> = LazyLock::new(|| {
            let mut kinds = hashbrown::HashMap::new();
            for &kind in inventory::iter::<Kind>.into_iter().filter(|&&kind| kind != crate::graph::Deleted::kind()) {
                kinds.entry(kind.shape().name).and_modify(|known| *known = None).or_insert(Some(kind));
            }
            kinds
        });
        let kind = KINDS.get(name).ok_or_else(|| format!("there is no node kind `{name}`"))?;
        kind.ok_or_else(|| format!("the program has several node kinds called `{name}`"))
    }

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
