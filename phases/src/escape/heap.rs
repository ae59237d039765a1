//! What the objects hold at one place of a walk. Copies are cheap, and share all that has not changed.

use sargasso_ir::nodes::{MemoryType, VirtualObject};
use sargasso_ir::{Graph, NodeId};
use smallvec::SmallVec;
use std::rc::Rc;

/// A virtual object's state.
#[derive(Clone, Default)]
pub struct Contents {
    /// The number of each field or element that has been written, in order, with its value. Where that is an object of
    /// the same heap, it is that object's name.
    pub cells: SmallVec<[(u32, NodeId); 4]>,
    pub element: Option<MemoryType>,
    pub locks: u32,
    /// The node that took the first of those locks.
    pub first_lock: NodeId,
    pub is_published: bool,
}

impl Contents {
    pub fn get(&self, key: u32) -> Option<NodeId> {
        self.cells.binary_search_by_key(&key, |cell| cell.0).ok().map(|index| self.cells[index].1)
    }

    pub fn set(&mut self, key: u32, value: NodeId) {
        match self.cells.binary_search_by_key(&key, |cell| cell.0) {
            Ok(index) => self.cells[index].1 = value,
            Err(index) => self.cells.insert(index, (key, value)),
        }
    }

    pub fn values(&self) -> impl Iterator<Item = NodeId> {
        self.cells.iter().map(|cell| cell.1)
    }

    /// Whether both arrays have been accessed in the same way.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.locks == other.locks && self.element.zip(other.element).is_none_or(|(own, other)| own == other)
    }
}

/// Whether one object could stand for both.
pub fn are_alike(g: &Graph, first: NodeId, second: NodeId) -> bool {
    let [first, second] = [first, second].map(|id| g.node::<VirtualObject>(id));
    (first.of, first.length, first.is_box) == (second.of, second.length, second.is_box)
}

#[derive(Clone)]
pub enum Status {
    Virtual(Rc<Contents>),
    /// It has been allocated, and this refers to it.
    Real(NodeId),
}

/// The objects by their names, in order.
#[derive(Clone, Default)]
pub struct Heap(Option<Rc<Vec<(NodeId, Status)>>>);

impl Heap {
    pub fn objects(&self) -> &[(NodeId, Status)] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    fn find(&self, object: NodeId) -> Result<usize, usize> {
        self.objects().binary_search_by_key(&object, |entry| entry.0)
    }

    pub fn status(&self, object: NodeId) -> Option<&Status> {
        self.find(object).ok().map(|index| &self.objects()[index].1)
    }

    /// What an object holds, if it is virtual.
    pub fn contents(&self, object: NodeId) -> Option<&Rc<Contents>> {
        if let Status::Virtual(contents) = self.status(object)? { Some(contents) } else { None }
    }

    pub fn contents_mut(&mut self, object: NodeId) -> Option<&mut Contents> {
        let index = self.contents(object).and(self.find(object).ok())?;
        let Status::Virtual(contents) = &mut Rc::make_mut(self.0.as_mut()?)[index].1 else { return None };
        Some(Rc::make_mut(contents))
    }

    /// The reference to an object that has been allocated. Any other value stays as it is.
    pub fn resolve(&self, value: NodeId) -> NodeId {
        if let Some(&Status::Real(real)) = self.status(value) { real } else { value }
    }

    pub fn set(&mut self, object: NodeId, status: Status) {
        let (place, objects) = (self.find(object), Rc::make_mut(self.0.get_or_insert_default()));
        match place {
            Ok(index) => objects[index].1 = status,
            Err(index) => objects.insert(index, (object, status)),
        }
    }

    /// The objects that `roots` lead to, each after those that it holds, but for cycles.
    pub fn reachable(&self, roots: impl IntoIterator<Item = NodeId>) -> SmallVec<[NodeId; 8]> {
        let (mut order, mut seen) = (SmallVec::new(), SmallVec::<[bool; 64]>::from_elem(false, self.objects().len()));
        let mut pending: SmallVec<[(NodeId, bool); 8]> = roots.into_iter().map(|root| (root, false)).collect();
        while let Some((object, is_done)) = pending.pop() {
            if is_done {
                order.push(object);
            } else if self.find(object).is_ok_and(|index| !std::mem::replace(&mut seen[index], true)) {
                pending.push((object, true));
                pending.extend(
                    self.contents(object).into_iter().flat_map(|held| held.values()).map(|value| (value, false)),
                );
            }
        }
        order
    }

    /// Forgets the objects that `roots` do not lead to.
    pub fn retain(&mut self, roots: impl IntoIterator<Item = NodeId>) {
        let mut live = self.reachable(roots);
        if live.len() < self.objects().len() {
            live.sort_unstable();
            let kept = self.objects().iter().filter(|entry| live.binary_search(&entry.0).is_ok());
            self.0 = (!live.is_empty()).then(|| Rc::new(kept.cloned().collect()));
        }
    }
}
