//! The graph: the columns of the node table, and reading from them.

mod canonical;
mod control;
mod edit;
mod loops;
mod world;

pub use loops::Jumps;
pub use world::{GraphSystem, GraphWorld};
pub(crate) use world::{attach, detach};

use crate::inlining::{Decision, Record};
use crate::row::{EdgeCursor, RowReader};
use crate::runtime::{Functions, Objects};
use crate::{
    Bailout, DataHeap, Effects, FunctionId, Kind, Location, Node, NodeId, NodeList, Role, Runtime, Stamp, ValueClass,
};
use bevy_ecs::component::Component;
use hashbrown::HashTable;
use smallvec::SmallVec;
use std::collections::VecDeque;

/// The kind of row 0 and of deleted nodes.
#[derive(Node, Clone)]
pub(crate) struct Deleted;

/// A node's packed data fields.
#[derive(Component, Clone, Copy, Default, PartialEq)]
pub struct Payload([u64; 2]);

impl From<u128> for Payload {
    #[inline(always)]
    fn from(bits: u128) -> Self {
        Self([bits as u64, (bits >> 64) as u64])
    }
}

impl From<Payload> for u128 {
    #[inline(always)]
    fn from(Payload([low, high]): Payload) -> Self {
        u128::from(high) << 64 | u128::from(low)
    }
}

/// A node's run of slots in the pool of edges: its successors, then its inputs, then room for more inputs.
#[derive(Component, Clone, Copy, Default)]
pub struct Edges {
    first_input: u32,
    inputs: u32,
    successors: u32,
    spare: u32,
}

/// The edges that lead to a node.
#[derive(Component, Clone, Copy, Default)]
pub struct Usages {
    first_slot: u32,
    count: u32,
    /// The node whose successor this is. In a deleted row, the node that replaced it.
    predecessor: NodeId,
    queued: bool,
}

/// The place of an input slot in its target's list of usages. Slot 0 ends every list.
#[derive(Clone, Copy, Default)]
struct Link {
    user: NodeId,
    next: u32,
    previous: u32,
}

/// Where in the source program a node comes from.
#[derive(Component, Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Position {
    /// The index of the [`Scope`]; 0 is the function being compiled.
    pub scope: u32,
    /// An offset in that function, in the front end's own units.
    pub offset: u32,
}

/// One inlined activation of a function.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    /// The function.
    pub function: FunctionId,
    /// Where it was called, unless it is the function being compiled.
    pub caller: Option<Position>,
}

/// How far a graph has come.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Stage {
    /// States stand in checkpoints, and guards can move.
    #[default]
    Checkpoints,
    /// Every node that deoptimizes has its own state.
    StatesAssigned,
}

type Row = (Kind, Payload, Edges, Usages, Stamp, Position);

/// A set of kinds that may claim a few too many. It spares the search for kinds that a graph has never had.
#[derive(Clone, Copy, Default)]
struct KindFilter([u64; 8]);

impl KindFilter {
    #[inline(always)]
    fn place_of(kind: Kind) -> (usize, u64) {
        let hash = (std::ptr::from_ref(kind.0).addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((hash >> 61) as usize, 1 << (hash >> 55 & 63))
    }

    #[inline(always)]
    fn insert(&mut self, kind: Kind) {
        let (word, bit) = Self::place_of(kind);
        self.0[word] |= bit;
    }

    fn may_contain(&self, kind: Kind) -> bool {
        let (word, bit) = Self::place_of(kind);
        self.0[word] & bit != 0
    }
}

/// What a graph keeps beside its columns.
#[derive(Default)]
struct Tables {
    /// The number of rows in use.
    rows: u32,
    alive: u32,
    kinds_seen: KindFilter,
    /// The entity of each row of the table.
    entities: Vec<bevy_ecs::entity::Entity>,
    /// Rows past the end of the table. They become entities when the system ends.
    tail: Vec<Row>,
    targets: Vec<NodeId>,
    links: Vec<Link>,
    /// The items of lists that were made for nodes to come.
    loose: Vec<NodeId>,
    heap: DataHeap,
    /// Hashes with their nodes. An entry may be out of date, so a look-up compares the node itself.
    numbering: HashTable<(u32, NodeId)>,
    worklist: VecDeque<NodeId>,
    /// How many folding rules are running, each called by the one before.
    fold_depth: u32,
    scopes: Vec<Scope>,
    inlining_log: Vec<Record>,
    /// These two count on from one graph to the next.
    control_edits: u64,
    reshapings: u64,
    parameter_classes: Vec<ValueClass>,
    position: Position,
    stage: Stage,
    failure: Option<Bailout>,
}

/// The graph being compiled. As a system parameter, it holds the node table's columns as slices and edits them at once.
pub struct Graph<'w> {
    kinds: &'w mut [Kind],
    payloads: &'w mut [Payload],
    edges: &'w mut [Edges],
    usages: &'w mut [Usages],
    stamps: &'w mut [Stamp],
    positions: &'w mut [Position],
    tables: &'w mut Tables,
    runtime: &'w dyn Runtime,
}

/// One cell of the node table. The column's bounds check doubles as the test for a row that is still in the tail.
macro_rules! cell {
    ($g:ident.$column:ident[$id:expr], $field:tt $(, $mutable:tt)?) => {{
        let (row, rows) = ($id.index(), $g.$column.len());
        if row < rows {
            &$($mutable)? $g.$column[row]
        } else {
            std::hint::cold_path();
            &$($mutable)? $g.tables.tail[row - rows].$field
        }
    }};
}
use cell;

impl<'w> Graph<'w> {
    /// The host.
    #[inline]
    pub fn runtime(&self) -> &'w dyn Runtime {
        self.runtime
    }

    /// The host's types, fields and constant objects.
    #[inline]
    pub fn objects(&self) -> &'w dyn Objects {
        self.runtime.objects()
    }

    /// The host's functions.
    #[inline]
    pub fn functions(&self) -> &'w dyn Functions {
        self.runtime.functions()
    }

    /// The [`Start`](crate::nodes::Start) node.
    #[inline]
    pub fn start(&self) -> NodeId {
        NodeId(1)
    }

    /// The classes of the function's parameters, whether it uses them or not.
    pub fn parameter_classes(&self) -> &[ValueClass] {
        &self.tables.parameter_classes
    }

    /// Gives the function a further parameter, and returns its value.
    pub fn add_parameter(&mut self, stamp: Stamp) -> NodeId {
        let index = self.tables.parameter_classes.len() as u32;
        self.declare_parameter(stamp.class().unwrap_or(ValueClass::I64));
        self.add(crate::nodes::Parameter { start: self.start(), index, stamp })
    }

    pub(crate) fn declare_parameter(&mut self, class: ValueClass) {
        self.tables.parameter_classes.push(class);
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.tables.alive as usize
    }

    /// One more than the highest index that a node has had.
    #[inline]
    pub fn id_limit(&self) -> usize {
        self.tables.rows as usize
    }

    /// All nodes, in creation order.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.nodes_since(1)
    }

    /// The nodes that were made since [`Graph::id_limit`] gave `limit`.
    pub fn nodes_since(&self, limit: usize) -> impl Iterator<Item = NodeId> {
        (limit as u32..self.tables.rows).map(NodeId).filter(|&id| self.is_alive(id))
    }

    /// Whether the node has not been deleted.
    #[inline(always)]
    pub fn is_alive(&self, id: NodeId) -> bool {
        !self.is::<Deleted>(id)
    }

    /// The node that stands for `id` now: itself, or what replaced it.
    #[inline(always)]
    pub fn current(&self, mut id: NodeId) -> NodeId {
        while !self.is_alive(id) && id != NodeId::NONE {
            id = cell!(self.usages[id], 3).predecessor;
        }
        id
    }

    /// The node's kind.
    #[inline(always)]
    pub fn kind(&self, id: NodeId) -> Kind {
        *cell!(self.kinds[id], 0)
    }

    /// How the node stands in the control flow.
    #[inline(always)]
    pub fn role(&self, id: NodeId) -> Role {
        self.kind(id).shape().role
    }

    /// Whether the node is a `K`.
    #[inline(always)]
    pub fn is<K: Node>(&self, id: NodeId) -> bool {
        self.kind(id) == K::kind()
    }

    /// The node's fields, if it is a `K`.
    #[inline(always)]
    pub fn get<K: Node>(&self, id: NodeId) -> Option<K> {
        if !self.is::<K>(id) {
            return None;
        }
        let edges = self.edges_of(id);
        let implicit = u32::from(K::SHAPE.role.has_next());
        let cursor = |slot: u32, end: u32| EdgeCursor {
            targets: &self.tables.targets[slot as usize..end as usize],
            slot,
            loose: false,
        };
        Some(K::read(&mut RowReader {
            inputs: cursor(edges.first_input, edges.first_input + edges.inputs),
            successors: cursor(edges.first_input - edges.successors + implicit, edges.first_input),
            payload: self.payload(id).into(),
            heap: &self.tables.heap,
        }))
    }

    /// The fields of a node that is known to be a `K`.
    #[inline(always)]
    #[track_caller]
    pub fn node<K: Node>(&self, id: NodeId) -> K {
        match self.get(id) {
            Some(node) => node,
            None => wrong_kind(id, self.kind(id), K::kind()),
        }
    }

    /// What is known of the node's value.
    #[inline(always)]
    pub fn stamp(&self, id: NodeId) -> &Stamp {
        cell!(self.stamps[id], 4)
    }

    /// Where the node comes from.
    #[inline]
    pub fn position(&self, id: NodeId) -> Position {
        *cell!(self.positions[id], 5)
    }

    /// The node's inputs in the order of their declaration, with [`NodeId::NONE`] for an absent one.
    #[inline(always)]
    pub fn inputs(&self, id: NodeId) -> &[NodeId] {
        let edges = self.edges_of(id);
        &self.tables.targets[edges.first_input as usize..][..edges.inputs as usize]
    }

    /// The node's successors, the implicit next node first, with [`NodeId::NONE`] for an absent one.
    #[inline(always)]
    pub fn successors(&self, id: NodeId) -> &[NodeId] {
        let edges = self.edges_of(id);
        &self.tables.targets[(edges.first_input - edges.successors) as usize..edges.first_input as usize]
    }

    /// The node after a fixed node, a begin or a merge.
    #[inline(always)]
    pub fn next(&self, id: NodeId) -> NodeId {
        self.successors(id)[0]
    }

    /// The node whose successor this is, or [`NodeId::NONE`].
    #[inline]
    pub fn predecessor(&self, id: NodeId) -> NodeId {
        cell!(self.usages[id], 3).predecessor
    }

    /// The items of a list edge.
    #[inline]
    pub fn items(&self, list: NodeList) -> &[NodeId] {
        let pool = if list.loose { &self.tables.loose } else { &self.tables.targets };
        &pool[list.start as usize..][..list.len as usize]
    }

    /// The number of input edges that lead to the node.
    #[inline(always)]
    pub fn use_count(&self, id: NodeId) -> usize {
        cell!(self.usages[id], 3).count as usize
    }

    /// The nodes that have this one as an input, once for each edge.
    #[inline]
    pub fn users(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.use_slots(id).map(|slot| self.tables.links[slot as usize].user)
    }

    /// The node's users of kind `K`, in creation order.
    pub fn users_of_kind<K: Node>(&self, id: NodeId) -> SmallVec<[NodeId; 8]> {
        let mut users: SmallVec<_> = self.users(id).filter(|&user| self.is::<K>(user)).collect();
        users.sort_unstable();
        users.dedup();
        users
    }

    /// What the node does to memory.
    #[inline]
    pub fn effects(&self, id: NodeId) -> Effects {
        (self.kind(id).0.effects)(self, id)
    }

    /// Whether the node must not be executed twice.
    #[inline]
    pub fn is_effect(&self, id: NodeId) -> bool {
        self.effects(id).kills != Location::None
    }

    /// The node's first state input.
    #[inline]
    pub fn state_of(&self, id: NodeId) -> Option<NodeId> {
        self.inputs(id)[self.kind(id).shape().state_index()?].present()
    }

    /// How far the graph has come.
    #[inline]
    pub fn stage(&self) -> Stage {
        self.tables.stage
    }

    /// Records that the graph has reached a later stage.
    pub fn advance_to(&mut self, stage: Stage) {
        self.tables.stage = self.tables.stage.max(stage);
    }

    /// The position that new nodes get.
    #[inline]
    pub fn current_position(&self) -> Position {
        self.tables.position
    }

    /// Sets the position that new nodes get.
    #[inline]
    pub fn set_current_position(&mut self, position: Position) {
        self.tables.position = position;
    }

    /// Starts an activation of `function` at the current position, and moves to its beginning. The first is the
    /// function being compiled.
    pub fn enter_scope(&mut self, function: FunctionId) {
        let scope = self.tables.scopes.len() as u32;
        self.tables.scopes.push(Scope { function, caller: (scope > 0).then_some(self.tables.position) });
        self.tables.position = Position { scope, offset: 0 };
    }

    /// The function being compiled and all that were inlined.
    pub fn scopes(&self) -> &[Scope] {
        &self.tables.scopes
    }

    /// Forgets all scopes but the first `count`, and what was decided in them, as their code has been discarded.
    pub fn discard_scopes(&mut self, count: usize) {
        self.tables.scopes.truncate(count.max(1));
        while self.tables.inlining_log.pop_if(|record| record.position.scope as usize >= count.max(1)).is_some() {}
        self.functions().discard_scopes(count);
    }

    /// Notes what was decided of the call at the current position. If it is inlined, its scope is `next_scope`.
    pub fn log_inlining(&mut self, function: FunctionId, decision: Decision, next_scope: usize) {
        let (position, next_scope) = (self.tables.position, next_scope.max(1) as u32);
        self.tables.inlining_log.push(Record { position, function, decision, next_scope });
    }

    /// What has been decided of calls, in order.
    pub fn inlining_log(&self) -> &[Record] {
        &self.tables.inlining_log
    }

    /// A number that changes whenever the control flow does.
    #[inline]
    pub fn control_edits(&self) -> u64 {
        self.tables.control_edits
    }

    /// Notes a change, such as copied code, that makes earlier optimizations worth repeating.
    pub fn note_reshaping(&mut self) {
        self.tables.reshapings += 1;
    }

    /// A number that changes with each [`Graph::note_reshaping`].
    pub fn reshapings(&self) -> u64 {
        self.tables.reshapings
    }

    /// Has a fixed node do its work on virtual objects, if its kind implements [`Virtualize`](crate::Virtualize).
    pub fn virtualize(&mut self, id: NodeId, heap: &mut dyn crate::VirtualHeap) -> Option<crate::Virtualized> {
        (self.kind(id).0.virtualize)(self, id, heap)
    }

    /// Whether the graph may have a node of this kind. It takes no search.
    pub fn may_have<K: Node>(&self) -> bool {
        self.tables.kinds_seen.may_contain(K::kind())
    }

    /// The functions that are active at `position`, innermost first.
    pub fn call_stack(&self, position: Position) -> impl Iterator<Item = FunctionId> {
        let scope = |position: Position| self.tables.scopes.get(position.scope as usize);
        std::iter::successors(scope(position), move |inner| scope(inner.caller?)).map(|scope| scope.function)
    }

    /// Ends the compilation when the running phase returns. The first reason counts.
    pub fn fail(&mut self, reason: Bailout) {
        self.tables.failure.get_or_insert(reason);
    }

    /// Whether the compilation has been given up. The graph may then be in any shape.
    pub fn has_failed(&self) -> bool {
        self.tables.failure.is_some()
    }

    #[inline(always)]
    fn edges_of(&self, id: NodeId) -> Edges {
        *cell!(self.edges[id], 2)
    }

    #[inline(always)]
    pub(crate) fn payload(&self, id: NodeId) -> Payload {
        *cell!(self.payloads[id], 1)
    }

    pub(crate) fn heap(&self) -> &DataHeap {
        &self.tables.heap
    }

    #[doc(hidden)]
    pub fn heap_mut(&mut self) -> &mut DataHeap {
        &mut self.tables.heap
    }

    #[inline]
    fn use_slots(&self, id: NodeId) -> impl Iterator<Item = u32> {
        let present = |slot: u32| (slot != 0).then_some(slot);
        let first = present(cell!(self.usages[id], 3).first_slot);
        std::iter::successors(first, move |&slot| present(self.tables.links[slot as usize].next))
    }
}

#[cold]
#[track_caller]
fn wrong_kind(id: NodeId, found: Kind, expected: Kind) -> ! {
    panic!("node {id:?} is a {found:?}, not a {expected:?}")
}
