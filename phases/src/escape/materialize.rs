//! Allocates virtual objects, with their contents.

use super::edits::Edit;
use super::heap::{Contents, Heap, Status};
use super::walk::Walk;
use crate::copying::Rebuilder;
use crate::guards;
use sargasso_ir::nodes::*;
use sargasso_ir::{FieldId, Graph, NodeId, Role, Values};
use std::rc::Rc;

/// Makes `root` real in `heap`, with all that it holds. Returns the control nodes that do so, in order and not yet
/// linked. The allocations among them have no state.
pub fn allocate(g: &mut Graph, heap: &mut Heap, root: NodeId) -> Vec<NodeId> {
    let with_contents = |object| Some((object, heap.contents(object)?.clone()));
    let objects: Vec<(NodeId, Rc<Contents>)> = heap.reachable([root]).into_iter().filter_map(with_contents).collect();
    let (mut nodes, mut in_cycles) = (Vec::new(), Vec::new());
    for (object, contents) in &objects {
        let (shape, state) = (g.node::<VirtualObject>(*object), None);
        let real = *nodes.push_mut(match (shape.length, &contents.cells[..]) {
            (Some(length), _) => {
                let length = g.i32(length.into());
                g.add(NewArray { length, state, of: shape.of })
            }
            (None, &[(field, value)]) if shape.is_box => {
                g.add(NewBox { value, state, of: shape.of, field: FieldId(field) })
            }
            (None, _) => g.add(NewObject { state, of: shape.of }),
        });
        heap.set(*object, Status::Real(real));
        // An object's stores come straight after its allocation, where they need no barriers.
        for &(key, value) in contents.cells.iter().filter(|_| !shape.is_box) {
            match heap.contents(value) {
                Some(_) => in_cycles.push((real, contents.element, key, value)),
                None => nodes.extend(store(g, real, contents.element, key, heap.resolve(value))),
            }
        }
    }
    for (object, element, key, value) in in_cycles {
        nodes.extend(store(g, object, element, key, heap.resolve(value)));
    }
    let published = objects.iter().filter(|(_, contents)| contents.is_published);
    nodes.extend(published.map(|&(object, _)| g.add(Publish { object: heap.resolve(object) })));
    nodes
}

/// The store to a new object, unless it is of zero.
fn store(g: &mut Graph, object: NodeId, element: Option<MemoryType>, key: u32, value: NodeId) -> Option<NodeId> {
    let is_zero = g.is::<Null>(value)
        || g.as_int(value) == Some(0)
        || g.get::<FloatConstant>(value).is_some_and(|constant| constant.encoding == 0);
    (!is_zero).then(|| match element {
        Some(element) => {
            let index = g.i32(key as i32);
            g.add(StoreElement { array: object, index, value, element })
        }
        None => g.add(StoreField { object, value, field: FieldId(key), order: Order::Plain }),
    })
}

impl Walk<'_> {
    /// The real object, which is allocated at the current place if it is virtual. Where that cannot be done, it is done
    /// all the same, and the next walk does it earlier.
    pub fn materialize(&mut self, g: &mut Graph, object: NodeId) -> NodeId {
        if self.flow.heap.contents(object).is_none() {
            return self.flow.heap.resolve(object);
        }
        let resume = self.resume_point(g);
        if resume.is_none() {
            self.allocate_earlier(g, object);
        }
        let frequency = self.cfg[self.cfg.block_of(self.place)].frequency;
        for held in self.flow.heap.reachable([object]) {
            let Some(contents) = self.flow.heap.contents(held) else { continue };
            // Locks are taken in the order of their regions, so none can be taken late.
            if contents.locks > 0 {
                self.lessons.allocate_before(contents.first_lock, held);
            }
            let total = self.allocated.entry(held).or_default();
            *total = (total.0 + 1, total.1 + frequency);
        }
        g.set_current_position(g.position(self.lessons.origin(g, object).expect("the walk has named it")));
        for id in allocate(g, &mut self.flow.heap, object) {
            self.found.edits.push(Edit::Insert(self.place, id));
            let state = g.kind(id).shape().state_index().zip(resume.clone());
            self.found.edits.extend(state.map(|(index, (state, heap))| Edit::SetState(id, index, state, heap)));
        }
        let real = self.flow.heap.resolve(object);
        // Its stores may have stood above a fence, which kept them before whatever publishes it.
        if self.has_fence {
            self.found.edits.push(Edit::Insert(self.place, g.add(Publish { object: real })));
        }
        real
    }

    fn allocate_earlier(&mut self, g: &Graph, object: NodeId) {
        let born_in = self.cfg.block_of(self.lessons.origin(g, object).expect("the walk has named it"));
        match self.flow.last_safe.present().filter(|&safe| self.cfg.dominates(born_in, self.cfg.block_of(safe))) {
            Some(safe) => self.lessons.allocate_before(safe, object),
            None => self.lessons.keep_real(object),
        }
    }

    /// A state for an allocation at the current place, and the objects as they are in it.
    fn resume_point(&mut self, g: &mut Graph) -> Option<(NodeId, Heap)> {
        self.flow.pointer_users.is_empty().then_some(())?;
        if !g.runtime().interrupts_frames() {
            return Some((g.empty_state(), Heap::default()));
        }
        let suits =
            |g: &Graph, state| g.frames(state).next().is_some_and(|frame| g.functions().suits_safepoint(g, frame));
        if let Some(resume) = self.flow.resume.clone().filter(|resume| suits(g, resume.0)) {
            return Some(resume);
        }
        let state = match g.role(self.place) {
            Role::End => guards::state_at_end(g, self.place),
            _ => g.is::<Invoke>(self.place).then(|| state_before_call(g, self.place))?,
        }?;
        let is_computed = |&id: &NodeId| {
            let may_be_affected = self.is_affected(id) || id.index() >= self.first_new && g.role(id) == Role::Floating;
            may_be_affected && !g.is_state(id) && self.object_of(g, id).is_none()
        };
        let values: Values = g.state_parts(state).flat_map(|part| g.inputs(part)).copied().collect();
        (suits(g, state) && !values.iter().any(is_computed)).then(|| (state, self.flow.heap.clone()))
    }
}

fn state_before_call(g: &mut Graph, invoke: NodeId) -> Option<NodeId> {
    let (mut call, mut around) = (g.call_of(invoke), Rebuilder::default());
    let whole = call.state?;
    call.state = g.frames(whole).next();
    around.replacements.insert(call.state?, g.functions().state_before(g, &call)?);
    let state = around.value(g, whole);
    g.requeue(state);
    Some(state)
}
