//! Joins what the paths into a merge know.
//!
//! The values that the paths have in one place, a phi or a cell, form a row. A row of virtual objects of one shape
//! stays virtual, as one object, unless one of them is in another row too: then it would be two objects after the
//! merge, and one on that path.

use super::edits::Edit;
use super::heap::{Contents, Heap, Status, are_alike};
use super::splitting::Request;
use super::walk::{Flow, Walk};
use hashbrown::HashMap;
use sargasso_ir::analysis::BlockId;
use sargasso_ir::nodes::Phi;
use sargasso_ir::{Graph, NodeId, Values};
use smallvec::SmallVec;
use std::rc::Rc;

type Row = SmallVec<[NodeId; 4]>;

/// A row, and the phi or other node that it is reached from.
type Reached = (Row, NodeId);

/// The rows that stay virtual.
#[derive(Default)]
struct Plan {
    rows: Vec<Row>,
    /// The index of the row that an object on a path is in.
    places: HashMap<(usize, NodeId), usize>,
    /// The rows whose objects must be real.
    conflicts: Vec<Reached>,
}

impl Plan {
    fn has(&self, row: &Row) -> bool {
        self.places.get(&(0, row[0])).is_some_and(|&index| self.rows[index] == *row)
    }
}

fn is_uniform(row: &[NodeId]) -> bool {
    row.iter().all(|&value| value == row[0])
}

/// The numbers of the cells that any of the objects has, each with its row. A cell that is missing is zero.
fn cell_rows(g: &mut Graph, contents: &[Rc<Contents>]) -> Vec<(u32, Row)> {
    let mut cells: Vec<(u32, NodeId)> = contents.iter().flat_map(|own| own.cells.iter().copied()).collect();
    cells.sort_by_key(|cell| cell.0);
    cells.dedup_by_key(|cell| cell.0);
    let row = |(key, model): (u32, NodeId)| {
        let stamp = *g.stamp(model);
        (key, contents.iter().map(|own| own.get(key).unwrap_or_else(|| g.zero(&stamp))).collect())
    };
    cells.into_iter().map(row).collect()
}

impl Walk<'_> {
    pub fn merge(&mut self, g: &mut Graph, block: BlockId) {
        let (merge, paths) = (self.cfg[block].first, self.cfg.predecessors(block));
        let flows = || paths.iter().map(|from| &self.at_end[from.index()]);
        let first = &self.at_end[paths[0].index()];
        let resume = first.resume.clone().filter(|(state, heap)| {
            flows().all(|flow| flow.resume.as_ref().is_some_and(|other| other.0 == *state && other.1.is_same(heap)))
        });
        let last_safe = self.at_end[self.cfg[block].dominator.index()].last_safe;
        let to_come = |user: &NodeId| self.cfg.find_block(*user) >= Some(block);
        let (mut heap, mut pointer_users) =
            (Heap::default(), SmallVec::from_iter(flows().flat_map(|flow| flow.pointer_users.clone()).filter(to_come)));
        pointer_users.sort_unstable();
        pointer_users.dedup();
        if flows().any(|flow| !flow.heap.objects().is_empty()) {
            let phis = self.phi_rows(g, merge);
            let is_unchanged = phis.is_empty() && flows().all(|flow| flow.heap.is_same(&first.heap));
            heap = if is_unchanged { first.heap.clone() } else { self.merge_heaps(g, block, &phis) };
        }
        self.flow = Flow { heap, resume, last_safe, pointer_users };
        self.forget_dead(block);
    }

    /// The rows of the phis that get an object on some path.
    fn phi_rows(&self, g: &Graph, merge: NodeId) -> Vec<Reached> {
        let with_objects = |&phi: &NodeId| g.inputs(phi)[1..].iter().any(|&value| self.object_of(g, value).is_some());
        let row =
            |phi| (g.inputs(phi)[1..].iter().map(|&value| self.object_of(g, value).unwrap_or(value)).collect(), phi);
        self.own_phis(g, merge).into_iter().filter(with_objects).map(row).collect()
    }

    fn heap_on(&self, block: BlockId, path: usize) -> &Heap {
        &self.at_end[self.cfg.predecessors(block)[path].index()].heap
    }

    fn merge_heaps(&mut self, g: &mut Graph, block: BlockId, phis: &[Reached]) -> Heap {
        let width = self.cfg.predecessors(block).len();
        let own_row = |&alias: &NodeId| (Row::from_elem(self.found.marks[alias].object, width), alias);
        let live: Vec<Reached> = self.live[block.index()].iter().map(own_row).collect();
        let plan = loop {
            let plan = self.plan(g, block, live.iter().chain(phis).cloned().collect());
            if plan.conflicts.is_empty() {
                break plan;
            }
            plan.conflicts.iter().for_each(|conflict| self.make_real(g, block, conflict));
        };
        let mut joiner = Joiner { state: self, block, plan: &plan, heap: Heap::default() };
        plan.rows.iter().for_each(|row| joiner.join_objects(g, row));
        live.iter().for_each(|(row, _)| _ = joiner.join(g, row));
        let heap = joiner.heap;
        phis.iter().for_each(|(row, phi)| self.settle_phi(g, block, &plan, row, *phi));
        heap
    }

    fn plan(&mut self, g: &mut Graph, block: BlockId, mut pending: std::collections::VecDeque<Reached>) -> Plan {
        let mut plan = Plan::default();
        while let Some((row, source)) = pending.pop_front() {
            let on_path = |(path, &value)| self.heap_on(block, path).contents(value).cloned();
            let contents: Vec<_> = row.iter().enumerate().filter_map(on_path).collect();
            if contents.is_empty() || plan.has(&row) {
                continue;
            }
            let is_free = row.iter().enumerate().all(|(path, &object)| !plan.places.contains_key(&(path, object)));
            if !(is_free && contents.len() == row.len() && self.can_join(g, block, &row, &contents)) {
                plan.conflicts.push((row, source));
                continue;
            }
            plan.places.extend(row.iter().enumerate().map(|(path, &object)| ((path, object), plan.rows.len())));
            plan.rows.push(row);
            pending.extend(cell_rows(g, &contents).into_iter().map(|(_, row)| (row, source)));
        }
        plan
    }

    fn can_join(&mut self, g: &mut Graph, block: BlockId, row: &Row, contents: &[Rc<Contents>]) -> bool {
        let typed = contents.iter().find(|own| own.element.is_some()).unwrap_or(&contents[0]);
        if !contents.iter().all(|own| own.agrees_with(typed)) {
            return false;
        }
        is_uniform(row)
            || typed.locks == 0 && row.iter().all(|&object| are_alike(g, object, row[0])) && {
                let name = self.name_of(g, block, row);
                !self.lessons.real.contains(&name)
            }
    }

    /// The object that a row of virtual objects becomes.
    fn name_of(&mut self, g: &mut Graph, block: BlockId, row: &Row) -> NodeId {
        if is_uniform(row) { row[0] } else { self.lessons.name(g, self.cfg[block].first, row[0], g.node(row[0])) }
    }

    fn make_real(&mut self, g: &mut Graph, block: BlockId, (row, source): &Reached) {
        let paths = (0..row.len()).filter(|&path| self.heap_on(block, path).contents(row[path]).is_some());
        let paths: SmallVec<[usize; 4]> = paths.collect();
        let objects: Values = paths.iter().map(|&path| row[path]).collect();
        let is_own_phi = g.get::<Phi>(*source).is_some_and(|phi| phi.merge == self.cfg[block].first);
        let same_object =
            |&&alias: &&NodeId| !is_own_phi && self.found.marks[alias].object == self.found.marks[*source].object;
        let values = self.live[block.index()].iter().filter(same_object).copied().chain(is_own_phi.then_some(*source));
        self.found.requests.push(Request { block, paths: paths.clone(), values: values.collect(), objects });
        for path in paths {
            self.at_end_of(self.cfg.predecessors(block)[path], |this| this.materialize(g, row[path]));
        }
    }

    /// Runs `body` with the end of a block that has been walked as the current place.
    pub fn at_end_of<T>(&mut self, block: BlockId, body: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.flow, &mut self.at_end[block.index()]);
        self.place = self.cfg[block].last;
        let result = body(self);
        std::mem::swap(&mut self.flow, &mut self.at_end[block.index()]);
        result
    }

    fn settle_phi(&mut self, g: &mut Graph, block: BlockId, plan: &Plan, row: &Row, phi: NodeId) {
        if plan.has(row) {
            let object = self.name_of(g, block, row);
            self.add_alias(g, phi, object);
            return self.keep_live(block, phi);
        }
        for (path, &object) in row.iter().enumerate() {
            if self.heap_on(block, path).status(object).is_some() {
                self.found.edits.push(Edit::SetInput(phi, 1 + path, self.heap_on(block, path).resolve(object)));
            }
        }
    }

    /// A phi's object is there when its block begins.
    pub fn keep_live(&mut self, block: BlockId, phi: NodeId) {
        self.live[block.index()].push(phi);
        self.found.edits.push(Edit::RemoveAlias(phi));
    }
}

/// Makes the heap after a merge.
struct Joiner<'a, 'b> {
    state: &'a mut Walk<'b>,
    block: BlockId,
    plan: &'a Plan,
    heap: Heap,
}

impl Joiner<'_, '_> {
    fn join_objects(&mut self, g: &mut Graph, row: &Row) {
        let on_path = |(path, &object)| self.state.heap_on(self.block, path).contents(object).cloned();
        let contents: Vec<_> = row.iter().enumerate().filter_map(on_path).collect();
        let joined = Contents {
            cells: cell_rows(g, &contents).into_iter().map(|(key, row)| (key, self.join(g, &row))).collect(),
            element: contents.iter().find_map(|own| own.element),
            is_published: contents.iter().any(|own| own.is_published),
            ..*contents[0]
        };
        self.heap.set(self.state.name_of(g, self.block, row), Status::Virtual(Rc::new(joined)));
    }

    /// What a cell with this row holds after the merge.
    fn join(&mut self, g: &mut Graph, row: &Row) -> NodeId {
        if self.plan.has(row) {
            return self.state.name_of(g, self.block, row);
        }
        let is_one_object = is_uniform(row) && self.state.heap_on(self.block, 0).status(row[0]).is_some();
        if is_one_object && self.heap.status(row[0]).is_some() {
            return row[0];
        }
        let real: Row =
            row.iter().enumerate().map(|(path, &value)| self.state.heap_on(self.block, path).resolve(value)).collect();
        let value = if is_uniform(&real) {
            real[0]
        } else {
            let values = g.list(&real);
            g.add(Phi { merge: self.state.cfg[self.block].first, values })
        };
        if !is_one_object {
            return value;
        }
        self.heap.set(row[0], Status::Real(value));
        row[0]
    }
}
