//! Carries virtual objects round loops.
//!
//! At the header, an object is either itself in every round, or it stands for whichever object a phi or a varying cell
//! has in that round. Each back edge is checked against what the header expects.

use super::Varying;
use super::edits::Edit;
use super::heap::{Contents, Heap, Status, are_alike};
use super::splitting::Request;
use super::walk::{Flow, Walk};
use hashbrown::HashMap;
use sargasso_ir::analysis::BlockId;
use sargasso_ir::nodes::Phi;
use sargasso_ir::{Graph, NodeId, Stamp, Values};
use std::collections::VecDeque;
use std::rc::Rc;

/// For each virtual object before a loop, its name in the loop, in the order in which they were found.
type Names = Vec<(NodeId, NodeId)>;

/// What a loop's header has assumed.
pub struct Expectation {
    heap: Heap,
    /// The objects that are themselves in every round.
    lasting: Values,
}

impl Walk<'_> {
    pub fn enter_loop(&mut self, g: &mut Graph, block: BlockId, entry: BlockId) {
        let (header, last_safe) = (self.cfg[block].first, self.at_end[entry.index()].last_safe);
        let mut heap = Heap::default();
        if !self.at_end[entry.index()].heap.objects().is_empty() {
            let names = self.at_end_of(entry, |this| this.choose_names(g, block));
            heap = self.heap_in_loop(g, header, &self.at_end[entry.index()].heap, &names);
            self.enter_phis(g, block, entry, &names);
            let lasting = names.iter().filter(|(outside, inside)| outside == inside).map(|pair| pair.0).collect();
            self.loops.insert(header, Expectation { heap: heap.clone(), lasting });
        }
        let pointer_users = self.at_end[entry.index()].pointer_users.clone();
        self.flow = Flow { heap, resume: None, last_safe, pointer_users };
    }

    /// Allocates the objects that cannot enter the loop as virtual ones.
    fn choose_names(&mut self, g: &mut Graph, block: BlockId) -> Names {
        let header = self.cfg[block].first;
        let live = self.live[block.index()].iter().map(|&alias| (self.found.marks[alias].object, false));
        let in_phis = self.own_phis(g, header).into_iter().filter_map(|phi| self.object_of(g, g.inputs(phi)[1]));
        let roots: VecDeque<_> = live.chain(in_phis.map(|object| (object, true))).collect();
        loop {
            match self.try_names(g, header, roots.clone()) {
                Ok(names) => return names,
                Err(object) => _ = self.materialize(g, object),
            }
        }
    }

    /// `pending` are objects, each with whether another may take its place in later rounds. The error is one that must
    /// be real.
    fn try_names(
        &mut self,
        g: &mut Graph,
        header: NodeId,
        mut pending: VecDeque<(NodeId, bool)>,
    ) -> Result<Names, NodeId> {
        let mut names = Names::new();
        while let Some((object, varies)) = pending.pop_front() {
            let Some(contents) = self.flow.heap.contents(object) else { continue };
            match names.iter().find(|pair| pair.0 == object) {
                Some(&(_, name)) if name == object && !varies => continue,
                Some(_) => return Err(object),
                None => {}
            }
            let name = if varies { self.lessons.name(g, header, object, g.node(object)) } else { object };
            if varies && (contents.locks > 0 || self.lessons.real.contains(&name)) {
                return Err(object);
            }
            names.push((object, name));
            let varying = self.varying(header, name);
            pending
                .extend(contents.cells.iter().map(|&(key, value)| (value, varying.iter().any(|cell| cell.key == key))));
        }
        Ok(names)
    }

    fn varying(&self, header: NodeId, object: NodeId) -> &[Varying] {
        self.lessons.varying.get(&(header, object)).map_or(&[], |cells| cells)
    }

    fn heap_in_loop(&self, g: &mut Graph, header: NodeId, before: &Heap, names: &Names) -> Heap {
        let mut heap = Heap::default();
        before
            .objects()
            .iter()
            .filter(|(_, status)| matches!(status, Status::Real(_)))
            .for_each(|(object, status)| heap.set(*object, status.clone()));
        for &(object, name) in names {
            let mut contents = Contents::clone(before.contents(object).expect("only virtual objects are named"));
            for &Varying { key, stamp, element } in self.varying(header, name) {
                let first = contents.get(key).unwrap_or_else(|| g.zero(&stamp));
                let held = names.iter().find(|pair| pair.0 == first).map(|pair| pair.1);
                contents.set(key, held.unwrap_or_else(|| loop_phi(g, header, before.resolve(first), stamp)));
                contents.element = contents.element.or(element);
            }
            // An object from a later round may have had its fence.
            contents.is_published |= name != object;
            heap.set(name, Status::Virtual(Rc::new(contents)));
        }
        heap
    }

    fn enter_phis(&mut self, g: &mut Graph, block: BlockId, entry: BlockId, names: &Names) {
        for phi in self.own_phis(g, self.cfg[block].first) {
            let Some(object) = self.object_of(g, g.inputs(phi)[1]) else { continue };
            match names.iter().find(|pair| pair.0 == object) {
                Some(&(_, name)) => {
                    self.add_alias(g, phi, name);
                    self.keep_live(block, phi);
                }
                None => self.found.edits.push(Edit::SetInput(phi, 1, self.at_end[entry.index()].heap.resolve(object))),
            }
        }
    }

    /// Checks the back edge at `index` against the header, and gives the phis their values.
    pub fn close_loop(&mut self, g: &mut Graph, header: NodeId, index: usize) {
        if self.flow.heap.objects().is_empty() && !self.loops.contains_key(&header) {
            return;
        }
        let (expected, lasting) =
            self.loops.get(&header).map(|own| (own.heap.clone(), own.lasting.clone())).unwrap_or_default();
        let mut edge = BackEdge { header, expected, matched: HashMap::new(), pairs: Vec::new(), inputs: Vec::new() };
        edge.pairs.extend(
            lasting.iter().filter(|&&object| self.flow.heap.status(object).is_some()).map(|&object| (object, object)),
        );
        for phi in self.own_phis(g, header) {
            let value = g.inputs(phi)[1 + index];
            match (self.object_of(g, phi), self.object_of(g, value)) {
                (Some(name), object) => edge.pairs.push((name, object.unwrap_or(value))),
                (None, Some(object)) => {
                    self.ask_to_peel(g, header, index, phi, object);
                    let real = self.materialize(g, object);
                    self.found.edits.push(Edit::SetInput(phi, 1 + index, real));
                }
                (None, None) => {}
            }
        }
        let mut done = 0;
        while let Some(&(name, object)) = edge.pairs.get(done) {
            self.compare(g, &mut edge, name, object);
            done += 1;
        }
        for (phi, value) in edge.inputs {
            let real = self.materialize(g, value);
            g.set_input(phi, 1 + index, real);
        }
        for (name, object) in edge.pairs {
            if edge.matched.get(&object) != Some(&name) || self.flow.heap.contents(object).is_none() {
                match lasting.contains(&name) {
                    true => self.lessons.allocate_before(g.inputs(header)[0], name),
                    false => self.lessons.keep_real(name),
                }
            }
        }
    }

    /// Matches an object of the header with what takes its place, if it can.
    fn compare(&mut self, g: &mut Graph, edge: &mut BackEdge, name: NodeId, object: NodeId) -> Option<()> {
        let (before, after) = (edge.expected.contents(name)?.clone(), self.flow.heap.contents(object)?.clone());
        (are_alike(g, name, object) && before.agrees_with(&after)).then_some(())?;
        edge.matched.try_insert(object, name).ok()?;
        let mut keys: Vec<_> = before.cells.iter().chain(&after.cells).copied().collect();
        keys.sort_by_key(|cell| cell.0);
        keys.dedup_by_key(|cell| cell.0);
        for (key, model) in keys {
            let stamp = g.stamp(model).unrestricted();
            let [old, new] = [&before, &after].map(|contents| contents.get(key).unwrap_or_else(|| g.zero(&stamp)));
            if g.get::<Phi>(old).is_some_and(|phi| phi.merge == edge.header) {
                edge.inputs.push((old, new));
            } else if self.lessons.origin(g, old) == Some(edge.header) {
                edge.pairs.push((old, new));
            } else if old != new {
                self.note_varying(edge.header, name, Varying { key, stamp, element: after.element.or(before.element) });
            }
        }
        Some(())
    }

    /// What an inner loop changes, those around it do too.
    fn note_varying(&mut self, header: NodeId, object: NodeId, cell: Varying) {
        for around in self.cfg.loops_around(self.cfg.block_of(header)) {
            self.lessons.note_varying(self.cfg[self.cfg[around].header].first, object, cell);
        }
    }

    /// Where only the first round lacks a new object, peeling that round lets the phi be virtual.
    fn ask_to_peel(&mut self, g: &Graph, header: NodeId, index: usize, phi: NodeId, object: NodeId) {
        let (block, origin) =
            (self.cfg.block_of(header), self.lessons.origin(g, object).expect("the walk has named it"));
        let first = self.object_of(g, g.inputs(phi)[1]).and_then(|first| self.lessons.names.get(&(header, first)));
        let has_failed = first.is_some_and(|name| self.lessons.real.contains(name));
        if self.flow.heap.contents(object).is_some() && self.cfg.block_of(origin) >= block && !has_failed {
            let (paths, values, objects) = ([index][..].into(), [phi][..].into(), [object][..].into());
            self.found.requests.push(Request { block, paths, values, objects });
        }
    }
}

struct BackEdge {
    header: NodeId,
    expected: Heap,
    /// Objects of the header, each with the value that takes its place.
    pairs: Vec<(NodeId, NodeId)>,
    /// For each of those values that fits, its object of the header.
    matched: HashMap<NodeId, NodeId>,
    /// The phis of varying cells, with their values.
    inputs: Vec<(NodeId, NodeId)>,
}

/// A phi that keeps its value on each back edge that is not given another.
fn loop_phi(g: &mut Graph, header: NodeId, first: NodeId, stamp: Stamp) -> NodeId {
    let phi = g.add_open_phi(header, stamp);
    g.push_input(phi, first);
    (1..g.inputs(header).len()).for_each(|_| g.push_input(phi, phi));
    phi
}
