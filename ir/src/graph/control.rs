//! Edits of the control flow. There is one way to kill a branch, so no phase writes its own.

use super::Graph;
use crate::nodes::{Anchor, LoopBegin, Phi};
use crate::{NodeId, Role};
use smallvec::SmallVec;

impl Graph<'_> {
    /// The merge that an end enters, and the end's index among its inputs.
    #[inline]
    pub fn merge_of(&self, end: NodeId) -> (NodeId, usize) {
        let slot = self.use_slots(end).next().expect("an end enters a merge");
        let merge = self.tables.links[slot as usize].user;
        (merge, (slot - self.edges_of(merge).first_input) as usize)
    }

    /// The phis of a merge, in creation order.
    pub fn phis(&self, merge: NodeId) -> SmallVec<[NodeId; 8]> {
        self.users_of_kind::<Phi>(merge)
    }

    /// Whether the node is the last of its block.
    #[inline]
    pub fn ends_block(&self, id: NodeId) -> bool {
        self.next_in_block(id).is_none()
    }

    /// The control node after this one, unless its block ends here.
    #[inline(always)]
    pub fn next_in_block(&self, id: NodeId) -> Option<NodeId> {
        let (&next, others) = self.successors(id).split_first()?;
        (self.role(id).has_next() && others.iter().all(|&other| other == NodeId::NONE)).then_some(next)
    }

    /// Links a new fixed node into the control list just before `id`.
    pub fn insert_before(&mut self, id: NodeId, new: NodeId) {
        self.set_next(self.predecessor(id), new);
        self.set_next(new, id);
    }

    /// Takes a fixed node off the control list and deletes it. What was anchored to it stays below its place.
    pub fn remove(&mut self, id: NodeId) {
        if self.use_count(id) == 0 {
            self.bypass(id);
            self.delete(id);
        } else {
            let anchor = self.add(Anchor);
            self.insert_before(id, anchor);
            self.replace(id, anchor);
        }
    }

    /// Links the node's predecessor to its next node.
    pub(super) fn bypass(&mut self, id: NodeId) {
        let (before, next) = (self.predecessor(id), self.next(id));
        if before != NodeId::NONE {
            self.set_next(before, next);
            self.requeue_junction(next);
        }
    }

    /// Queues what may simplify now that `id` has a new predecessor.
    fn requeue_junction(&mut self, id: NodeId) {
        match self.role(id) {
            Role::End => self.requeue(self.merge_of(id).0),
            Role::Split => self.requeue(id),
            _ => {}
        }
    }

    /// Makes the code after `head`, a begin or merge that is no longer needed, follow `before`, and deletes `head`.
    pub fn splice_after(&mut self, before: NodeId, head: NodeId) {
        let next = self.next(head);
        self.set_next(head, NodeId::NONE);
        self.set_next(before, next);
        self.requeue_junction(next);
        if self.use_count(head) == 0 {
            return self.delete(head);
        }
        let anchor = self.add(Anchor);
        self.insert_before(next, anchor);
        self.replace_uses(head, anchor);
        self.delete(head);
    }

    /// Replaces a split by the one successor that is still taken.
    pub fn remove_split(&mut self, split: NodeId, survivor: NodeId) {
        let others: SmallVec<[NodeId; 4]> = self.successors(split).iter().copied().filter(|&s| s != survivor).collect();
        let before = self.predecessor(split);
        self.set_next(before, NodeId::NONE);
        self.delete(split);
        self.splice_after(before, survivor);
        others.into_iter().for_each(|other| self.kill_control(other));
    }

    /// Deletes the control flow that starts at `first`, which can no longer be reached, with all that depends on it.
    pub fn kill_control(&mut self, first: NodeId) {
        self.kill_all(&[first]);
    }

    pub(super) fn kill_all(&mut self, firsts: &[NodeId]) {
        let mut dead: SmallVec<[NodeId; 32]> = SmallVec::new();
        let mut pending: SmallVec<[NodeId; 8]> = firsts.into();
        while let Some(id) = pending.pop() {
            if !self.is_alive(id) {
                continue;
            }
            pending.extend_from_slice(self.successors(id));
            if self.role(id) == Role::End && self.use_count(id) > 0 {
                pending.extend(self.cut_end(id));
            }
            dead.push(id);
            self.delete(id);
        }
        // Only values are left among the users: a fixed user is dominated by what it uses, and so has gone with it.
        while let Some(id) = dead.pop() {
            while let Some(user) = { self.users(id).next() } {
                debug_assert!(!self.role(user).is_control(), "{:?} {user:?} uses dead code", self.kind(user));
                dead.push(user);
                self.delete(user);
            }
        }
    }

    /// Takes an end out of its merge. Returns the merge if nothing enters it from outside any more.
    fn cut_end(&mut self, end: NodeId) -> Option<NodeId> {
        let (merge, index) = self.merge_of(end);
        if self.inputs(merge).len() == 1 || index == 0 && self.is::<LoopBegin>(merge) {
            return Some(merge);
        }
        self.remove_end(merge, index);
        None
    }

    /// Removes the merge's end at `index` and its value in every phi. The last end takes its index.
    pub fn remove_end(&mut self, merge: NodeId, index: usize) {
        for phi in self.phis(merge) {
            self.swap_remove_input(phi, index + 1);
        }
        self.swap_remove_input(merge, index);
    }
}
