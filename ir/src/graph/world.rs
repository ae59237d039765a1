//! The graph's home in a bevy world.
//!
//! Every node is a pooled entity of one table, and its id is its row. Entities outlive compilations: a new graph
//! overwrites the rows of the last. A kind is a sparse component that nodes carry only while a system that queries it
//! runs, so a node that no query sees never pays for one.

use super::{Deleted, Edges, Graph, Link, Payload, Tables, Usages};
use crate::kind::kind_of_component;
use crate::nodes::Start;
use crate::runtime::BareRuntime;
use crate::{Bailout, Builder, Kind, Node, NodeId, Position, Runtime, Stage, Stamp};
use bevy_ecs::change_detection::{ContiguousMut, Tick};
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::Entity;
use bevy_ecs::system::{
    BoxedSystem, IntoSystem, NonSendMut, Query, SystemAccess, SystemMeta, SystemParam, SystemParamValidationError,
    SystemState,
};
use bevy_ecs::world::World;
use bevy_ecs::world::unsafe_world_cell::UnsafeWorldCell;
use std::rc::Rc;

type Columns = (
    &'static mut Kind,
    &'static mut Payload,
    &'static mut Edges,
    &'static mut Usages,
    &'static mut Stamp,
    &'static mut Position,
);
type Inner<'w, 's> = (Query<'w, 's, Columns>, NonSendMut<'w, Book>);

/// What the world holds of a graph outside the node table.
pub struct Book {
    tables: Tables,
    runtime: Rc<dyn Runtime>,
}

// SAFETY: `Inner` registers and fetches all access; this only narrows its items to slices.
#[allow(unsafe_code)]
unsafe impl SystemParam for Graph<'_> {
    type State = <Inner<'static, 'static> as SystemParam>::State;
    type Item<'w, 's> = Graph<'w>;

    fn init_state(world: &mut World) -> Self::State {
        Inner::init_state(world)
    }

    fn init_access(state: &Self::State, meta: &mut SystemMeta, access: &mut SystemAccess, world: &mut World) {
        meta.set_has_deferred();
        Inner::init_access(state, meta, access, world);
    }

    unsafe fn get_param<'w>(
        state: &mut Self::State,
        meta: &SystemMeta,
        world: UnsafeWorldCell<'w>,
        tick: Tick,
    ) -> Result<Graph<'w>, SystemParamValidationError> {
        fn slice<T>(column: ContiguousMut<'_, T>) -> &mut [T] {
            ContiguousMut::bypass_change_detection_split(column).0
        }
        // SAFETY: the caller's guarantees are those that `Inner` needs.
        let (query, book) = unsafe { Inner::get_param(state, meta, world, tick) }?;
        let Book { tables, runtime } = book.into_inner();
        let table = query.contiguous_iter_inner().expect("the node columns are stored in tables").next();
        let (kinds, payloads, edges, usages, stamps, positions) = table
            .map(|(k, p, e, u, s, at)| (slice(k), slice(p), slice(e), slice(u), slice(s), slice(at)))
            .unwrap_or_default();
        assert_eq!(
            kinds.len(),
            tables.entities.len(),
            "nodes are never despawned, and take only sparse-set components"
        );
        Ok(Graph { kinds, payloads, edges, usages, stamps, positions, tables, runtime: &**runtime })
    }

    /// Spawns the rows that did not fit the pool.
    fn apply(_: &mut Self::State, _: &SystemMeta, world: &mut World) {
        let mut book = world.non_send_mut::<Book>();
        if book.tables.tail.is_empty() {
            return;
        }
        let (tail, mut entities) = (std::mem::take(&mut book.tables.tail), std::mem::take(&mut book.tables.entities));
        let ids = (entities.len() as u32..book.tables.rows).map(NodeId);
        entities.extend(world.spawn_batch(ids.zip(tail)));
        world.non_send_mut::<Book>().tables.entities = entities;
    }
}

/// Lends the graph to code that has the whole world.
struct Access(SystemState<Graph<'static>>);

fn with_graph<T>(world: &mut World, body: impl FnOnce(&mut Graph<'_>) -> T) -> T {
    let Access(mut state) = world.remove_non_send::<Access>().expect("the world holds a graph");
    let result = body(&mut state.get_mut(world).expect("the world holds a graph"));
    state.apply(world);
    world.insert_non_send(Access(state));
    result
}

/// The batch of one kind's components, kept for its memory.
struct Batch<K>(Vec<(Entity, K)>);

/// Gives every node of kind `K` its component, and lists their entities.
pub(crate) fn attach<K: Node>(world: &mut World, attached: &mut Vec<Entity>) {
    let Batch(mut batch) = world.remove_non_send().unwrap_or(Batch(Vec::new()));
    with_graph(world, |g| {
        let rows = g.kinds[..g.id_limit()].iter().enumerate().filter(|(_, kind)| **kind == K::kind());
        batch.extend(rows.map(|(row, _)| (g.tables.entities[row], g.node::<K>(NodeId(row as u32)))));
    });
    attached.extend(batch.iter().map(|&(entity, _)| entity));
    if !batch.is_empty() {
        world.insert_batch(batch.drain(..));
    }
    world.insert_non_send(Batch(batch));
}

pub(crate) fn detach<K: Node>(world: &mut World, attached: &[Entity]) {
    attached.iter().rev().for_each(|&entity| _ = world.entity_mut(entity).remove::<K>());
}

/// A system that is ready to run on the graph of one [`GraphWorld`].
pub struct GraphSystem {
    system: BoxedSystem,
    /// The kinds that it queries, each with the nodes that carry the component during a run.
    kinds: Vec<(Kind, Vec<Entity>)>,
}

/// A bevy world that holds one graph at a time. Keep one for each thread: reusing it is what makes nodes cheap.
///
/// After a panic in a system or closure, drop it.
pub struct GraphWorld {
    world: World,
}

impl Default for GraphWorld {
    fn default() -> Self {
        let mut world = World::new();
        world.insert_non_send(Book { tables: Tables::default(), runtime: Rc::new(BareRuntime) });
        let access = Access(SystemState::new(&mut world));
        world.insert_non_send(access);
        let mut this = Self { world };
        this.clear();
        this
    }
}

impl GraphWorld {
    /// Starts a graph for `runtime` that has only its start node.
    pub fn reset(&mut self, runtime: Rc<dyn Runtime>) {
        self.world.clear_trackers();
        let mut book = self.world.non_send_mut::<Book>();
        book.runtime = runtime;
        book.tables.clear();
        self.with_graph(|g| {
            g.push_row(Deleted::kind(), Payload::default(), Edges::default(), Stamp::Void);
            g.tables.alive = 0;
            g.add(Start);
        });
    }

    /// Drops the graph and its runtime.
    pub fn clear(&mut self) {
        self.reset(Rc::new(BareRuntime));
    }

    /// Starts a graph for `runtime`, and has `body` build it from its start node.
    pub fn build<T>(&mut self, runtime: Rc<dyn Runtime>, body: impl FnOnce(&mut Builder<'_, '_>) -> T) -> T {
        self.reset(runtime);
        self.with_graph(|g| body(&mut Builder::at_start(g)))
    }

    /// Lends the graph to `body`.
    pub fn with_graph<T>(&mut self, body: impl FnOnce(&mut Graph<'_>) -> T) -> T {
        with_graph(&mut self.world, body)
    }

    /// The graph's host.
    pub fn runtime(&self) -> &dyn Runtime {
        &*self.world.non_send::<Book>().runtime
    }

    /// As [`Graph::reshapings`].
    pub fn reshapings(&self) -> u64 {
        self.world.non_send::<Book>().tables.reshapings
    }

    /// The world, for the resources that systems share.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// Prepares a system, and finds out which node kinds it queries.
    pub fn prepare<Marker>(&mut self, system: impl IntoSystem<(), (), Marker>) -> GraphSystem {
        self.prepare_boxed(Box::new(IntoSystem::into_system(system)))
    }

    /// Like [`GraphWorld::prepare`], for a system whose type is erased.
    pub fn prepare_boxed(&mut self, mut system: BoxedSystem) -> GraphSystem {
        let access = system.initialize(&mut self.world);
        let mut components: Vec<ComponentId> = Vec::new();
        for query in access.to_filtered_access_set().filtered_accesses() {
            components.extend(query.access().reads().as_finite_set().into_iter().flat_map(|set| set.iter()));
            components
                .extend(query.access().archetypal().iter().chain(query.with_filters()).chain(query.without_filters()));
        }
        components.sort_unstable();
        components.dedup();
        let kind = |component| kind_of_component(self.world.components().get_info(component)?.type_id()?);
        GraphSystem { system, kinds: components.into_iter().filter_map(kind).map(|kind| (kind, Vec::new())).collect() }
    }

    /// Runs a system. A query for one kind yields its nodes in creation order, as they are now.
    ///
    /// # Errors
    /// What the system passed to [`Graph::fail`], or why its parameters are missing.
    pub fn run(&mut self, prepared: &mut GraphSystem) -> Result<(), Bailout> {
        let seen = self.world.non_send::<Book>().tables.kinds_seen;
        for (kind, attached) in prepared.kinds.iter_mut().filter(|(kind, _)| seen.may_contain(*kind)) {
            (kind.0.attach)(&mut self.world, attached);
        }
        let result = prepared.system.run((), &mut self.world);
        for (kind, attached) in &mut prepared.kinds {
            (kind.0.detach)(&mut self.world, attached);
            attached.clear();
        }
        result.map_err(|error| Bailout::new(error.to_string()))?;
        self.take_failure()
    }

    /// Takes what was passed to [`Graph::fail`].
    ///
    /// # Errors
    /// That reason.
    pub fn take_failure(&mut self) -> Result<(), Bailout> {
        self.world.non_send_mut::<Book>().tables.failure.take().map_or(Ok(()), Err)
    }
}

impl Tables {
    fn clear(&mut self) {
        // Clearing a hash table takes time in proportion to its capacity, so one that is far too large shrinks.
        self.numbering.clear();
        if self.rows > 2 && self.numbering.capacity() > 16 * self.rows as usize + 4096 {
            self.numbering = hashbrown::HashTable::new();
        }
        self.targets.clear();
        self.targets.push(NodeId::NONE);
        self.links.clear();
        self.links.push(Link::default());
        self.loose.clear();
        self.heap.clear();
        self.worklist.clear();
        (self.kinds_seen, self.fold_depth) = Default::default();
        self.scopes.clear();
        self.inlining_log.clear();
        self.control_edits += 1;
        self.parameter_classes.clear();
        (self.rows, self.position, self.stage, self.failure) = (0, Position::default(), Stage::default(), None);
    }
}
