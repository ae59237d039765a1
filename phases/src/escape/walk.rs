//! Goes through the blocks in order, and has each node do its work on the virtual objects or make them escape.

use super::edits::Edit;
use super::forecast::{Candidates, MAX_ARRAY_LENGTH, MIN_SAVING};
use super::heap::{Contents, Heap, Status};
use super::splitting::Request;
use super::{Lessons, liveness, loops};
use crate::copying::Rebuilder;
use hashbrown::HashMap;
use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::{
    AddressBits, Checkpoint, Fence, Invoke, LoopEnd, Phi, Pi, Read, ThreadPointer, VirtualObject,
};
use sargasso_ir::{Allocation, Cell, EdgeType, Graph, NodeId, NodeMap, Role, Values, VirtualHeap, Virtualized};
use smallvec::SmallVec;
use std::rc::Rc;

/// Further objects are real while this many are live.
const MAX_OBJECTS: usize = 128;

/// What a walk knows of one of the graph's nodes.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    /// The object that it refers to.
    pub object: NodeId,
    /// The last node that refers to an object and was found among its inputs, however far down.
    pub depends_on: NodeId,
    /// Whether it computes something of an object, or is a state that holds such a value.
    pub is_computed: bool,
}

/// What is known at one place.
#[derive(Clone, Default)]
pub struct Flow {
    pub heap: Heap,
    /// A state from which all since can be repeated, and the objects as they were there.
    pub resume: Option<(NodeId, Heap)>,
    /// The last node on all paths before which objects could be allocated.
    pub last_safe: NodeId,
    /// The nodes to come that use a pointer into an object. Until those, no allocation may move that object.
    pub pointer_users: SmallVec<[NodeId; 2]>,
}

/// What a walk has found.
pub struct Outcome {
    pub edits: Vec<Edit>,
    pub marks: NodeMap<Mark>,
    pub requests: Vec<Request>,
}

/// One walk.
pub struct Walk<'a> {
    pub cfg: &'a ControlFlow,
    candidates: &'a Candidates,
    pub lessons: &'a mut Lessons,
    pub found: Outcome,
    pub flow: Flow,
    /// The node before which allocations go.
    pub place: NodeId,
    /// The flow at the end of each block that has been walked.
    pub at_end: Vec<Flow>,
    /// For each block, the nodes that refer to objects and are live on entry.
    pub live: Vec<SmallVec<[NodeId; 2]>>,
    pub loops: HashMap<NodeId, loops::Expectation>,
    /// For each object, in how many places it is allocated, and how often.
    pub allocated: HashMap<NodeId, (u32, f64)>,
    /// Whether a floating node computes something of an object.
    pub has_computed_uses: bool,
    pub has_fence: bool,
    /// The walk has made the nodes from this index on.
    pub first_new: usize,
}

impl<'a> Walk<'a> {
    pub fn new(g: &Graph, cfg: &'a ControlFlow, candidates: &'a Candidates, lessons: &'a mut Lessons) -> Self {
        let mut found = Outcome { edits: Vec::new(), marks: NodeMap::default(), requests: Vec::new() };
        found.marks.reset(g, Mark::default());
        let (flow, place, loops, allocated, has_computed_uses) = Default::default();
        let (at_end, live) = (Vec::with_capacity(cfg.blocks().len()), vec![SmallVec::new(); cfg.blocks().len()]);
        let first_new = g.id_limit();
        Self {
            cfg,
            candidates,
            lessons,
            found,
            flow,
            place,
            at_end,
            live,
            loops,
            allocated,
            has_computed_uses,
            has_fence: g.may_have::<Fence>() && g.nodes().any(|id| g.is::<Fence>(id)),
            first_new,
        }
    }

    pub fn run(mut self, g: &mut Graph) -> Outcome {
        let mut allocates = vec![false; self.cfg.blocks().len()];
        self.candidates.iter().for_each(|id| allocates[self.cfg.block_of(id).index()] = true);
        for block in self.cfg.blocks() {
            sargasso_ir::budget::tick();
            self.enter(g, block);
            let nodes = self.cfg.control_nodes(block);
            // Without objects there is nothing to know, as an allocation brings its own state.
            let is_idle = self.flow.heap.objects().is_empty() && !allocates[block.index()];
            if is_idle {
                self.flow = Flow::default();
            }
            nodes[if is_idle { nodes.len() - 1 } else { 1 }..].iter().for_each(|&id| self.visit(g, id));
            self.at_end.push(std::mem::take(&mut self.flow));
        }
        self.give_up_fruitless(g);
        self.found
    }

    fn enter(&mut self, g: &mut Graph, block: BlockId) {
        match *self.cfg.predecessors(block) {
            [] => {}
            [entry, ..] if self.cfg.loop_headed_by(block).is_some() => self.enter_loop(g, block, entry),
            [from] if g.role(self.cfg[block].first) == Role::Begin => {
                self.flow = self.at_end[from.index()].clone();
                self.flow.pointer_users.retain(|user| self.cfg.find_block(*user) >= Some(block));
                self.forget_dead(block);
            }
            _ => self.merge(g, block),
        }
    }

    pub fn forget_dead(&mut self, block: BlockId) {
        if !self.flow.heap.objects().is_empty() {
            self.flow.heap.retain(self.live[block.index()].iter().map(|&alias| self.found.marks[alias].object));
        }
    }

    fn visit(&mut self, g: &mut Graph, id: NodeId) {
        self.place = id;
        let own_state = if g.kind(id).shape().deoptimizes || g.is::<Checkpoint>(id) { g.state_of(id) } else { None };
        if let Some(state) = own_state {
            let state = self.prepare_state(g, state);
            self.flow.resume = Some((state, self.flow.heap.clone()));
        }
        let can_resume = self.flow.resume.is_some() || g.is::<Invoke>(id) || !g.runtime().interrupts_frames();
        if can_resume && self.flow.pointer_users.is_empty() {
            self.flow.last_safe = id;
        }
        if !self.lessons.due.is_empty() {
            let due = self.lessons.due.get(&id).cloned().unwrap_or_default();
            due.into_iter().for_each(|object| _ = self.materialize(g, object));
        }
        if g.role(id) == Role::End {
            return self.leave_block(g, id);
        }
        if !(g.kind(id).shape().virtualizes && self.virtualize(g, id)) {
            self.rewrite_inputs(g, id);
            if self.flow.resume.is_some() && (g.is_effect(id) || reads_thread(g, id)) {
                self.flow.resume = None;
            }
        }
        self.flow.pointer_users.retain(|user| *user != id);
        if g.is::<AddressBits>(id) {
            self.flow.pointer_users.extend(liveness::control_users(g, id));
        }
    }

    fn virtualize(&mut self, g: &mut Graph, id: NodeId) -> bool {
        g.set_current_position(g.position(id));
        let edit = match g.virtualize(id, self) {
            None => return false,
            Some(Virtualized::Removed) => Edit::Remove(id),
            Some(Virtualized::Value(value)) => match self.stored_form(g, value) {
                object if self.flow.heap.contents(object).is_some() => {
                    self.add_alias(g, id, object);
                    Edit::RemoveAlias(id)
                }
                value => Edit::Replace(id, self.flow.heap.resolve(value)),
            },
        };
        self.found.edits.push(edit);
        true
    }

    fn rewrite_inputs(&mut self, g: &mut Graph, id: NodeId) {
        if self.flow.heap.objects().is_empty() {
            return;
        }
        let mut states = SmallVec::<[(usize, NodeId); 1]>::new();
        for index in 0..g.inputs(id).len() {
            let input = g.inputs(id)[index];
            if !self.is_affected(input) {
                continue;
            }
            if g.is_state(input) {
                states.push((index, self.prepare_state(g, input)));
            } else {
                let value = self.real_value(g, input);
                self.found.edits.push(Edit::SetInput(id, index, value));
            }
        }
        let heap = &self.flow.heap;
        self.found
            .edits
            .extend(states.into_iter().map(|(index, state)| Edit::SetState(id, index, state, heap.clone())));
    }

    /// Gives the phis what they take from this end, except for objects, which wait for the merge's other paths.
    fn leave_block(&mut self, g: &mut Graph, end: NodeId) {
        let (merge, index) = g.merge_of(end);
        for phi in if self.has_computed_uses { self.own_phis(g, merge) } else { Values::new() } {
            let input = g.inputs(phi)[1 + index];
            if self.is_affected(input) && self.object_of(g, input).is_none() {
                let value = self.real_value(g, input);
                self.found.edits.push(Edit::SetInput(phi, 1 + index, value));
            }
        }
        if g.is::<LoopEnd>(end) {
            self.close_loop(g, merge, index);
        }
    }

    /// The phis that the merge had before the walk.
    pub fn own_phis(&self, g: &Graph, merge: NodeId) -> Values {
        g.phis(merge).into_iter().filter(|phi| phi.index() < self.first_new).collect()
    }

    pub fn is_affected(&self, id: NodeId) -> bool {
        self.found.marks.get(id).is_some_and(|mark| mark.depends_on != NodeId::NONE)
    }

    /// The object that a node refers to or names.
    pub fn object_of(&self, g: &Graph, id: NodeId) -> Option<NodeId> {
        let named = || self.lessons.origin(g, id).map(|_| id);
        self.found.marks.get(id).and_then(|mark| mark.object.present()).or_else(named)
    }

    /// Notes that a node refers to an object, what depends on that, and where it is live.
    pub fn add_alias(&mut self, g: &mut Graph, alias: NodeId, object: NodeId) {
        let defined_in = self.cfg.block_of(if g.is::<Phi>(alias) { g.inputs(alias)[0] } else { alias });
        self.found.marks[alias] = Mark { object, depends_on: alias, is_computed: false };
        let mut pending: SmallVec<[NodeId; 16]> = smallvec::smallvec![alias];
        while let Some(id) = pending.pop() {
            let is_alias = self.found.marks[id].object != NodeId::NONE;
            for user in Values::from_iter(g.users(id).filter(|user| user.index() < self.first_new)) {
                if g.role(user).is_control() || g.is::<Phi>(user) {
                    for place in liveness::places_of_use(g, user, id) {
                        liveness::mark_live(self.cfg, defined_in, self.cfg.block_of(place), |block| {
                            let live = &mut self.live[block.index()];
                            (live.last() != Some(&alias)).then(|| live.push(alias)).is_some()
                        });
                    }
                } else {
                    let object = if is_alias && g.is::<Pi>(user) { object } else { NodeId::NONE };
                    let (old, is_own_work) = (self.found.marks[user], object == NodeId::NONE && !g.is_state(user));
                    let is_computed = is_own_work || old.is_computed || self.found.marks[id].is_computed;
                    let is_news = old.depends_on != alias || old.is_computed != is_computed;
                    if is_news && !(is_alias && is_own_work && self.fold_user(g, user, self.found.marks[id].object)) {
                        self.has_computed_uses |= is_computed;
                        self.found.marks[user] = Mark { object, depends_on: alias, is_computed };
                        pending.push(user);
                    }
                }
            }
        }
    }

    /// Replaces a node that computes something of this object alone, if that does not need the real one.
    fn fold_user(&mut self, g: &mut Graph, user: NodeId, object: NodeId) -> bool {
        if g.inputs(user).len() != 1 {
            return false;
        }
        let folded = g.add_like(user, &[object]);
        g.requeue(folded);
        let is_free = !discard_users(g, object, folded);
        self.found.edits.extend(is_free.then_some(Edit::Replace(user, folded)));
        is_free
    }

    /// The value as a cell holds it: the name of its object, or else a real value.
    fn stored_form(&mut self, g: &mut Graph, value: NodeId) -> NodeId {
        self.object_of(g, value).unwrap_or_else(|| self.real_value(g, value))
    }

    /// The value in terms of real objects. Those that it does not fold without are allocated.
    pub fn real_value(&mut self, g: &mut Graph, value: NodeId) -> NodeId {
        if value.index() < self.first_new && !self.is_affected(value) && self.object_of(g, value).is_none() {
            return value;
        }
        loop {
            let mut objects = Values::new();
            let result = Rebuilder::default().value_with(g, value, EdgeType::Value, &mut |g, id, _| {
                let Some(object) = self.object_of(g, id) else {
                    return (id.index() < self.first_new && !self.is_affected(id)).then_some(id);
                };
                objects.extend(self.flow.heap.contents(object).map(|_| object));
                Some(self.flow.heap.resolve(object))
            });
            objects.extend(self.flow.heap.contents(result).map(|_| result));
            objects.retain(|&mut object| discard_users(g, object, result));
            if objects.is_empty() {
                return self.flow.heap.resolve(result);
            }
            objects.into_iter().for_each(|object| _ = self.materialize(g, object));
        }
    }

    /// A state whose values are objects, or else depend on none.
    pub fn prepare_state(&mut self, g: &mut Graph, state: NodeId) -> NodeId {
        let is_ready = |this: &Self, state| this.found.marks.get(state).is_some_and(|mark| !mark.is_computed);
        if is_ready(self, state) {
            return state;
        }
        Rebuilder::default().value_with(g, state, EdgeType::State, &mut |g, id, _| match () {
            () if g.is_state(id) => is_ready(self, id).then_some(id),
            () if self.object_of(g, id).is_some() => Some(id),
            () => Some(self.real_value(g, id)),
        })
    }

    /// Allocating an object on all of several paths only makes more code.
    fn give_up_fruitless(&mut self, g: &Graph) {
        for (&object, &(places, frequency)) in &self.allocated {
            let origin = self.lessons.origin(g, object).expect("the walk has named it");
            let born = self.cfg[self.cfg.block_of(origin)].frequency;
            let awaits_split = self.found.requests.iter().any(|request| request.objects.contains(&object));
            if places > 1 && frequency >= (1.0 - MIN_SAVING) * born && !awaits_split {
                self.lessons.keep_real(object);
            }
        }
    }

    /// The object, and the cell's number in it, if it is virtual and has the cell.
    fn find_cell(&self, g: &Graph, object: NodeId, cell: Cell) -> Option<(NodeId, u32)> {
        let object = self.object_of(g, object)?;
        let (contents, length) = (self.flow.heap.contents(object)?, g.node::<VirtualObject>(object).length);
        match cell {
            Cell::Field(field) => length.is_none().then_some((object, field.0)),
            Cell::Element(index, element) => (index < length?.into()
                && contents.element.is_none_or(|known| known == element))
            .then_some((object, index)),
        }
    }
}

/// Deletes all that has been built on an object's name, and tells whether `result` was among that.
fn discard_users(g: &mut Graph, object: NodeId, result: NodeId) -> bool {
    let (mut pending, mut is_hit): (Values, _) = (smallvec::smallvec![object], result == object);
    while let Some(id) = pending.pop() {
        while let Some(user) = { g.users(id).next() } {
            is_hit |= user == result;
            pending.push(user);
            g.delete(user);
        }
    }
    is_hit
}

impl VirtualHeap for Walk<'_> {
    fn allocate(&mut self, g: &mut Graph<'_>, allocation: Allocation) -> Option<NodeId> {
        let (of, length, is_box) = match allocation {
            Allocation::Object(of) => (of, None, false),
            Allocation::Array(of, length) => (of, Some((length <= MAX_ARRAY_LENGTH).then_some(length as u16)?), false),
            Allocation::Box(of, ..) => (of, None, true),
        };
        let has_room = self.flow.heap.objects().len() < MAX_OBJECTS;
        (has_room && self.candidates.contains(self.place) && g.objects().can_be_virtual(of)).then_some(())?;
        // One node may allocate several objects.
        let mut object = NodeId::NONE;
        while object == NodeId::NONE || self.flow.heap.status(object).is_some() {
            object = self.lessons.name(g, self.place, object, VirtualObject { number: 0, of, length, is_box });
        }
        (!self.lessons.real.contains(&object)).then_some(())?;
        let mut contents = Contents::default();
        if let Allocation::Box(_, field, value) = allocation {
            let value = self.real_value(g, value);
            contents.set(field.0, g.objects().field(field).memory_type.stored_value(g, value));
        }
        self.flow.heap.set(object, Status::Virtual(Rc::new(contents)));
        Some(object)
    }

    fn object(&self, g: &Graph<'_>, value: NodeId) -> Option<VirtualObject> {
        self.object_of(g, value)
            .filter(|&object| self.flow.heap.contents(object).is_some())
            .and_then(|object| g.get(object))
    }

    fn load(&mut self, g: &mut Graph<'_>, object: NodeId, cell: Cell) -> Option<NodeId> {
        let (object, key) = self.find_cell(g, object, cell)?;
        let stamp = match cell {
            Cell::Field(field) => g.objects().field(field).stamp,
            Cell::Element(_, element) => element.stamp(),
        };
        Some(self.flow.heap.contents(object)?.get(key).unwrap_or_else(|| g.zero(&stamp)))
    }

    fn store(&mut self, g: &mut Graph<'_>, object: NodeId, cell: Cell, value: NodeId) -> Option<()> {
        let (object, key) =
            self.find_cell(g, object, cell).filter(|&(object, _)| !g.node::<VirtualObject>(object).is_box)?;
        let (stored, element) = match cell {
            Cell::Field(field) => (g.objects().field(field).memory_type, None),
            Cell::Element(_, element) => (element, Some(element)),
        };
        let value = self.stored_form(g, value);
        let (value, contents) = (stored.stored_value(g, value), self.flow.heap.contents_mut(object)?);
        contents.set(key, value);
        contents.element = element;
        Some(())
    }

    fn lock(&mut self, g: &Graph<'_>, object: NodeId) -> Option<()> {
        let object = self.object_of(g, object).filter(|&object| !g.node::<VirtualObject>(object).is_box)?;
        let contents = self.flow.heap.contents_mut(object)?;
        if contents.locks == 0 {
            contents.first_lock = self.place;
        }
        contents.locks += 1;
        Some(())
    }

    fn unlock(&mut self, g: &Graph<'_>, object: NodeId) -> Option<()> {
        let contents = self.flow.heap.contents_mut(self.object_of(g, object)?)?;
        contents.locks = contents.locks.checked_sub(1)?;
        Some(())
    }

    fn publish(&mut self, g: &Graph<'_>, object: NodeId) -> Option<()> {
        self.flow.heap.contents_mut(self.object_of(g, object)?).map(|contents| contents.is_published = true)
    }
}

/// Whether the node reads the thread's own data. That may be the top of its allocation buffer, for an allocation that
/// the host has spelt out, and no other may come between that read and the write of the new top.
fn reads_thread(g: &Graph, id: NodeId) -> bool {
    g.get::<Read>(id).is_some_and(|read| g.inputs(read.address).iter().any(|&base| g.is::<ThreadPointer>(base)))
}
