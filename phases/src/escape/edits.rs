//! Makes the changes that a walk has listed.

use super::heap::Heap;
use super::walk::{Mark, Outcome};
use hashbrown::HashMap;
use sargasso_ir::nodes::{VirtualObject, VirtualState};
use sargasso_ir::{FieldId, Graph, NodeId, NodeMap, Role, Values};
use std::sync::Arc;

pub enum Edit {
    /// Before a node, another.
    Insert(NodeId, NodeId),
    SetInput(NodeId, usize, NodeId),
    /// As the input of a node, a state with its objects as they are in a heap.
    SetState(NodeId, usize, NodeId, Heap),
    Replace(NodeId, NodeId),
    Remove(NodeId),
    /// A node that refers to an object, with all that is still built on it.
    RemoveAlias(NodeId),
}

pub fn apply(g: &mut Graph, Outcome { edits, marks, .. }: Outcome) {
    let mut states = States { marks: &marks, copies: HashMap::new(), last: None };
    for edit in &edits {
        match *edit {
            Edit::Insert(before, id) => {
                g.insert_before(before, id);
                g.requeue(id);
            }
            Edit::SetInput(id, index, value) => g.set_input(id, index, value),
            Edit::SetState(id, index, state, ref heap) => {
                let state = states.describe(g, state, heap);
                g.set_input(id, index, state);
            }
            _ => {}
        }
    }
    for edit in &edits {
        match *edit {
            Edit::Replace(old, new) if g.is_alive(old) => g.forward(old, g.current(new)),
            Edit::Remove(id) => g.remove(id),
            // Aliases use each other.
            Edit::RemoveAlias(id) => (0..g.inputs(id).len()).for_each(|index| g.set_input(id, index, NodeId::NONE)),
            _ => {}
        }
    }
    for edit in &edits {
        if let Edit::RemoveAlias(id) = *edit {
            remove_alias(g, id);
        }
    }
    if !edits.is_empty() {
        g.note_reshaping();
    }
}

fn remove_alias(g: &mut Graph, alias: NodeId) {
    let mut pending = vec![alias];
    while let Some(id) = pending.pop() {
        while let Some(user) = { g.users(id).next() } {
            assert!(!g.role(user).is_control(), "a {:?} still uses a virtual object", g.kind(user));
            pending.push(user);
            g.delete(user);
        }
    }
    if g.role(alias) == Role::Fixed { g.remove(alias) } else { g.delete(alias) }
}

struct States<'a> {
    marks: &'a NodeMap<Mark>,
    /// The last copy of each part of a state. Mostly the next use can share it.
    copies: HashMap<NodeId, NodeId>,
    /// The last state and heap, and what was made of them.
    last: Option<(NodeId, Heap, NodeId)>,
}

impl States<'_> {
    fn describe(&mut self, g: &mut Graph, state: NodeId, heap: &Heap) -> NodeId {
        if let Some(&(.., described)) = self.last.as_ref().filter(|last| last.0 == state && last.1.is_same(heap)) {
            return described;
        }
        let (mut described, mut objects) = (NodeId::NONE, Values::new());
        for part in Values::from_iter(g.state_parts(state)).into_iter().rev() {
            described = self.copy_part(g, part, described, heap, &mut objects);
        }
        for object in heap.reachable(objects) {
            described = with_object(g, described, object, heap).unwrap_or(described);
        }
        self.last = Some((state, heap.clone(), described));
        described
    }

    /// A frame with names or real objects in place of aliases. The names are added to `objects`.
    fn copy_part(&mut self, g: &mut Graph, part: NodeId, outer: NodeId, heap: &Heap, objects: &mut Values) -> NodeId {
        let mut inputs = Values::from_slice(g.inputs(part));
        inputs[0] = outer;
        for input in &mut inputs[1..] {
            if let Some(object) = self.marks.get(*input).and_then(|mark| mark.object.present()) {
                *input = heap.resolve(object);
                objects.push(object);
            }
        }
        let earlier =
            [Some(&part), self.copies.get(&part)].into_iter().flatten().find(|&&known| *g.inputs(known) == *inputs);
        earlier.copied().unwrap_or_else(|| {
            let copy = g.add_like(part, &inputs);
            self.copies.insert(part, copy);
            copy
        })
    }
}

/// The state with the object's contents, if that is virtual.
fn with_object(g: &mut Graph, rest: NodeId, object: NodeId, heap: &Heap) -> Option<NodeId> {
    let (contents, mut values) = (heap.contents(object)?, Values::new());
    let is_array = g.node::<VirtualObject>(object).length.is_some();
    for &(key, value) in &contents.cells {
        if is_array {
            let stamp = *g.stamp(value);
            values.resize(key as usize, g.zero(&stamp));
        }
        values.push(heap.resolve(value));
    }
    let fields = Arc::new(contents.cells.iter().filter(|_| !is_array).map(|cell| FieldId(cell.0)).collect());
    let values = g.list(&values);
    Some(g.add(VirtualState { rest, object, values, fields, element: contents.element }))
}
