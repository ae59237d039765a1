//! Brings changed nodes back into their normal form. Edits queue the nodes that they touch, so the work is in
//! proportion to the change, not to the graph.

use super::{Graph, cell};
use crate::{Node, NodeId, Role};

impl Graph<'_> {
    /// Has the next canonicalization look at the node.
    #[inline(always)]
    pub fn requeue(&mut self, id: NodeId) {
        if !std::mem::replace(&mut cell!(self.usages[id], 3, mut).queued, true) {
            self.tables.worklist.push_back(id);
        }
    }

    /// Has the next canonicalization look at the node's users.
    pub fn requeue_users(&mut self, id: NodeId) {
        let mut slot = cell!(self.usages[id], 3).first_slot;
        while slot != 0 {
            let link = self.tables.links[slot as usize];
            self.requeue(link.user);
            slot = link.next;
        }
    }

    /// Folds, simplifies and value-numbers the queued nodes until nothing changes, and deletes unused values. The
    /// control flow must be whole. Returns the number of nodes visited.
    pub fn canonicalize(&mut self) -> usize {
        let (position, mut visits) = (self.tables.position, 0);
        while let Some(id) = self.tables.worklist.pop_front() {
            self.visit(id);
            visits += 1;
            if visits % 64 == 0 {
                crate::budget::tick();
            }
        }
        self.tables.position = position;
        visits
    }

    /// Canonicalizes the queued floating nodes only, for a phase that is walking the control flow. The others move to
    /// `postponed`; the phase requeues them when it is done.
    pub fn canonicalize_values(&mut self, postponed: &mut Vec<NodeId>) {
        while let Some(id) = self.tables.worklist.pop_front() {
            if self.role(id).is_control() {
                cell!(self.usages[id], 3, mut).queued = false;
                postponed.push(id);
            } else {
                self.visit(id);
            }
        }
    }

    #[inline]
    fn visit(&mut self, id: NodeId) {
        cell!(self.usages[id], 3, mut).queued = false;
        if !self.is_alive(id) {
            return;
        }
        if self.use_count(id) == 0 && !self.role(id).is_control() {
            return self.delete(id);
        }
        self.tables.position = self.position(id);
        (self.kind(id).0.canonicalize)(self, id);
    }

    pub(crate) fn canonicalize_node<K: Node>(&mut self, id: NodeId) {
        let node = self.node::<K>(id);
        if matches!(K::SHAPE.role, Role::Floating | Role::Pinned | Role::Fixed) {
            match self.fold_or_stamp(&node) {
                Ok(folded) if folded != id => return self.replace(id, folded),
                Ok(_) => {}
                Err(stamp) => self.narrow_stamp(id, stamp),
            }
        }
        if K::SHAPE.is_numbered()
            && let Some(equal) = self.renumber(id)
        {
            return self.replace(id, equal);
        }
        node.try_simplify(id, self);
    }

    /// Adds what `stamp` says to what is known of the node. Stamps only ever narrow, which ends their propagation.
    pub fn narrow_stamp(&mut self, id: NodeId, stamp: crate::Stamp) {
        let old = *self.stamp(id);
        // A contradiction marks code that is about to be found dead.
        if stamp != old
            && let Some(narrowed) = old.intersect(&stamp, self.objects()).filter(|narrowed| *narrowed != old)
        {
            *cell!(self.stamps[id], 4, mut) = narrowed;
            self.requeue_users(id);
        }
    }
}
