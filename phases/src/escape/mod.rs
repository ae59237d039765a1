//! Partial escape analysis: an object is allocated only on the paths where something can see it, and until then its
//! fields are plain values. The idea is that of Stadler, Würthinger and Mössenböck's "Partial Escape Analysis and
//! Scalar Replacement for Java".
//!
//! A [walk](walk) through the blocks changes nothing, and lists edits. It is hopeful: of loops, for one, it assumes
//! that they leave objects as they are. What turns out wrong becomes a [lesson](Lessons), and the walk is made again.
//! Lessons only add up, so that ends.
//!
//! Where an object would have to be allocated on a hot path only because another path into a merge has the real one,
//! or a different one, the walk asks to [split](splitting) the code after that merge.

mod edits;
mod forecast;
mod heap;
mod liveness;
mod loops;
mod materialize;
mod merges;
pub mod rebuilding;
mod splitting;
mod walk;

use crate::copying::Allowance;
use crate::guards;
use bevy_ecs::system::ResMut;
use forecast::Candidates;
use hashbrown::{HashMap, HashSet};
use sargasso_ir::analysis::ControlFlow;
use sargasso_ir::nodes::{MemoryType, VirtualObject};
use sargasso_ir::{Graph, NodeId, Role, Stamp};
use smallvec::SmallVec;
use walk::Walk;

/// After this many walks of one graph, it is left as it is.
const MAX_WALKS: usize = 12;
const MAX_SPLITTING_ROUNDS: usize = 8;

/// Removes allocations, or moves them to where their objects escape.
pub fn analyze_escapes(mut g: Graph, mut cfg: ResMut<ControlFlow>) {
    if !g.nodes().any(|id| Candidates::allocates(&g, id)) {
        return;
    }
    let (mut allowance, mut exhausted) = (Allowance::of(&g), HashSet::new());
    for round in 0..=MAX_SPLITTING_ROUNDS {
        cfg.refresh_frequencies(&g);
        let candidates = Candidates::find(&g, &cfg);
        if candidates.iter().next().is_none() {
            break;
        }
        guards::assign_states(&mut g, &cfg);
        let first_new = g.id_limit();
        let Some(mut outcome) = settle(&mut g, &cfg, &candidates) else { break };
        let mut requests = std::mem::take(&mut outcome.requests);
        requests.retain(|_| round < MAX_SPLITTING_ROUNDS);
        let splits = splitting::plan(&g, &cfg, &candidates, requests, &mut allowance, &mut exhausted);
        if splits.is_empty() {
            edits::apply(&mut g, outcome);
            break;
        }
        discard_since(&mut g, first_new);
        splitting::apply(&mut g, &cfg, splits, &mut exhausted);
    }
    g.canonicalize();
}

/// Walks until there is nothing more to learn.
fn settle(g: &mut Graph, cfg: &ControlFlow, candidates: &Candidates) -> Option<walk::Outcome> {
    let earlier = g
        .may_have::<VirtualObject>()
        .then(|| g.nodes().filter_map(|id| g.get::<VirtualObject>(id)).map(|object| object.number).max());
    let mut lessons =
        Lessons { first_number: earlier.flatten().map_or(0, |last| last.saturating_add(1)), ..Lessons::default() };
    for _ in 0..MAX_WALKS {
        let (first_new, known) = (g.id_limit(), lessons.count);
        let outcome = Walk::new(g, cfg, candidates, &mut lessons).run(g);
        if lessons.count == known {
            return Some(outcome);
        }
        discard_since(g, first_new);
    }
    None
}

/// Deletes what a walk has made. The names of objects last, until nothing needs them.
fn discard_since(g: &mut Graph, first_new: usize) {
    for id in Vec::from_iter(g.nodes_since(first_new)) {
        if g.role(id) == Role::Constant { g.requeue(id) } else { g.delete(id) }
    }
}

/// A cell that a loop changes.
#[derive(Clone, Copy, PartialEq)]
struct Varying {
    key: u32,
    /// All values of its class.
    stamp: Stamp,
    element: Option<MemoryType>,
}

/// What lasts from one walk to the next. An object is known by its [`VirtualObject`].
#[derive(Default)]
struct Lessons {
    /// The object that a node allocates, or that a merge makes of an object on its first path.
    names: HashMap<(NodeId, NodeId), NodeId>,
    /// That node or merge, for each object.
    origins: Vec<NodeId>,
    /// The objects of earlier analyses have lower numbers.
    first_number: u32,
    /// The objects that are never virtual.
    real: HashSet<NodeId>,
    /// The objects that are allocated just before a node at the latest.
    due: HashMap<NodeId, SmallVec<[NodeId; 2]>>,
    /// For a loop's header and an object, the cells that need phis.
    varying: HashMap<(NodeId, NodeId), SmallVec<[Varying; 2]>>,
    count: usize,
}

impl Lessons {
    /// The object of this shape that is born at `origin`.
    fn name(&mut self, g: &mut Graph, origin: NodeId, parent: NodeId, shape: VirtualObject) -> NodeId {
        *self.names.entry((origin, parent)).or_insert_with(|| {
            self.origins.push(origin);
            let name =
                g.add(VirtualObject { number: self.first_number.wrapping_add(self.origins.len() as u32 - 1), ..shape });
            g.requeue(name);
            name
        })
    }

    /// Where an object was born, if the node names one of this analysis.
    fn origin(&self, g: &Graph, id: NodeId) -> Option<NodeId> {
        self.origins.get(g.get::<VirtualObject>(id)?.number.checked_sub(self.first_number)? as usize).copied()
    }

    fn keep_real(&mut self, object: NodeId) {
        self.real.insert(object);
        self.count += 1;
    }

    /// If that has not helped before, the object is never virtual.
    fn allocate_before(&mut self, place: NodeId, object: NodeId) {
        let due = self.due.entry(place).or_default();
        if due.contains(&object) {
            return self.keep_real(object);
        }
        due.push(object);
        self.count += 1;
    }

    fn note_varying(&mut self, header: NodeId, object: NodeId, cell: Varying) {
        let cells = self.varying.entry((header, object)).or_default();
        cells.extend(cells.iter().all(|known| known.key != cell.key).then_some(cell));
        self.count += 1;
    }
}
