//! Adding, changing and deleting single nodes. Every edit keeps the usage lists exact and queues what it touched for
//! canonicalization.

use super::{Deleted, Edges, Graph, Link, Payload, Usages, cell};
use crate::row::{EdgeBuffer, PackedNode, RowWriter};
use crate::{Kind, Node, NodeId, NodeList, Role, Stamp};

/// A rule adds nodes that fold in turn, and so can follow a chain of any length. At this depth the rest of the chain is
/// left to canonicalization.
const MAX_FOLD_DEPTH: u32 = 32;
/// The budget is checked each time that so many nodes have been made.
const ROWS_BETWEEN_CHECKS: u32 = 128;

impl Graph<'_> {
    /// Ends the compilation if it is over its [budget](crate::Budget).
    pub fn check_budget(&self) {
        let edges = self.tables.targets.len() * (size_of::<NodeId>() + size_of::<Link>());
        let bytes = self.id_limit() * size_of::<super::Row>() + edges + self.tables.loose.len() * size_of::<NodeId>();
        crate::budget::check(self.node_count(), bytes);
    }

    /// Makes the value of a list edge.
    #[inline]
    pub fn list(&mut self, items: &[NodeId]) -> NodeList {
        let start = self.tables.loose.len() as u32;
        self.tables.loose.extend_from_slice(items);
        NodeList { start, len: items.len() as u32, loose: true }
    }

    /// Returns the value that a floating node computes: what it folds to, an equal node, or else a new one.
    ///
    /// A control node is added as it is, not yet linked to a predecessor; a [`Builder`](crate::Builder) does both.
    pub fn add<K: Node>(&mut self, mut node: K) -> NodeId {
        node.follow_replacements(self);
        if K::SHAPE.role.is_control() {
            let stamp = node.infer_stamp(self);
            return self.add_unfolded(&node, stamp);
        }
        match self.fold_or_stamp(&node) {
            Ok(folded) => folded,
            Err(stamp) => {
                let id = self.add_unfolded(&node, stamp);
                if self.tables.fold_depth == MAX_FOLD_DEPTH {
                    self.requeue(id);
                }
                id
            }
        }
    }

    /// As [`Graph::add`], for a node of the kind, the data and the position of `id`, with other inputs and without
    /// successors.
    pub fn add_like(&mut self, id: NodeId, inputs: &[NodeId]) -> NodeId {
        self.tables.position = self.position(id);
        (self.kind(id).0.copy)(self, id, inputs)
    }

    /// What the node folds to, or else its stamp.
    #[inline(always)]
    pub(crate) fn fold_or_stamp<K: Node>(&mut self, node: &K) -> Result<NodeId, Stamp> {
        let stamp = node.infer_stamp(self);
        let only_a_value = matches!(K::SHAPE.role, Role::Floating | Role::Pinned);
        if only_a_value && let Some(constant) = self.constant_for(&stamp) {
            return Ok(constant);
        }
        if self.tables.fold_depth == MAX_FOLD_DEPTH {
            return Err(stamp);
        }
        self.tables.fold_depth += 1;
        let folded = node.try_fold(self);
        self.tables.fold_depth -= 1;
        folded.ok_or(stamp)
    }

    #[inline(always)]
    pub(crate) fn add_unfolded<K: Node>(&mut self, node: &K, stamp: Stamp) -> NodeId {
        let packed = self.pack(node);
        if K::SHAPE.is_numbered() {
            self.add_numbered(K::kind(), &packed, stamp)
        } else {
            self.add_row(K::kind(), &packed, stamp)
        }
    }

    /// Checks a node that is about to be added, as the verifier would. Its stamp and its folding can then be trusted
    /// not to panic.
    ///
    /// # Errors
    /// What is wrong with it.
    pub fn check<K: Node>(&mut self, node: &K) -> Result<(), String> {
        let inputs = self.pack(node).inputs;
        crate::verifier::check_inputs(self, K::kind(), &[inputs.singles(), self.items(inputs.list)].concat())?;
        node.try_validate(self)
    }

    #[inline(always)]
    fn pack<K: Node>(&mut self, node: &K) -> PackedNode {
        let mut writer = RowWriter { node: PackedNode::default(), heap: &mut self.tables.heap };
        if K::SHAPE.role.has_next() {
            writer.successor(NodeId::NONE);
        }
        node.write(&mut writer);
        writer.node
    }

    fn add_numbered(&mut self, kind: Kind, node: &PackedNode, stamp: Stamp) -> NodeId {
        let (payload, list) = (node.payload.bits().into(), self.items(node.inputs.list));
        let inputs = || node.inputs.singles().iter().copied().chain(list.iter().map(|&item| self.current(item)));
        let hash = hash(kind, payload, inputs());
        let same_inputs = |id| inputs().eq(self.inputs(id).iter().copied());
        if let Some(equal) = self.find_numbered(hash, kind, payload, same_inputs) {
            return equal;
        }
        let id = self.add_row(kind, node, stamp);
        self.number(hash, id);
        id
    }

    #[inline(always)]
    fn find_numbered(
        &self,
        hash: u32,
        kind: Kind,
        payload: Payload,
        accept: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let matches = |id| self.kind(id) == kind && self.payload(id) == payload && accept(id);
        self.tables.numbering.find(widen(hash), |&(other, id)| other == hash && matches(id)).map(|&(_, id)| id)
    }

    #[inline(always)]
    fn number(&mut self, hash: u32, id: NodeId) {
        self.tables.numbering.insert_unique(widen(hash), (hash, id), |&(hash, _)| widen(hash));
    }

    /// Another node that equals `id` after its inputs have changed. Without one, `id` is numbered anew.
    pub(super) fn renumber(&mut self, id: NodeId) -> Option<NodeId> {
        let (kind, payload, inputs) = (self.kind(id), self.payload(id), self.inputs(id));
        let hash = hash(kind, payload, inputs.iter().copied());
        let equal = self.find_numbered(hash, kind, payload, |other| other != id && self.inputs(other) == inputs);
        if equal.is_none() && self.find_numbered(hash, kind, payload, |other| other == id).is_none() {
            self.number(hash, id);
        }
        equal
    }

    fn add_row(&mut self, kind: Kind, node: &PackedNode, stamp: Stamp) -> NodeId {
        let id = NodeId(self.tables.rows);
        if id.0.is_multiple_of(ROWS_BETWEEN_CHECKS) {
            self.check_budget();
        }
        let successors = self.push_slots(&node.successors);
        let first_input = self.tables.targets.len() as u32;
        let inputs = self.push_slots(&node.inputs);
        self.tables.links.resize(self.tables.targets.len(), Link { user: id, next: 0, previous: 0 });
        self.push_row(kind, node.payload.bits().into(), Edges { first_input, inputs, successors, spare: 0 }, stamp);
        for slot in first_input - successors..first_input {
            self.set_predecessor(self.tables.targets[slot as usize], id);
        }
        for slot in first_input..first_input + inputs {
            self.link(slot, self.current(self.tables.targets[slot as usize]));
        }
        if kind.shape().simplifies {
            self.requeue(id);
        }
        id
    }

    #[inline(always)]
    pub(super) fn push_row(&mut self, kind: Kind, payload: Payload, edges: Edges, stamp: Stamp) {
        let (row, position) = (self.tables.rows as usize, self.tables.position);
        self.tables.rows += 1;
        self.tables.alive += 1;
        self.tables.kinds_seen.insert(kind);
        if row < self.kinds.len() {
            (self.kinds[row], self.payloads[row], self.edges[row]) = (kind, payload, edges);
            (self.usages[row], self.stamps[row], self.positions[row]) = (Usages::default(), stamp, position);
        } else {
            self.tables.tail.push((kind, payload, edges, Usages::default(), stamp, position));
        }
    }

    #[inline(always)]
    fn push_slots(&mut self, edges: &EdgeBuffer) -> u32 {
        let tables = &mut *self.tables;
        edges.singles().iter().for_each(|&target| tables.targets.push(target));
        let items = edges.list.start as usize..(edges.list.start + edges.list.len) as usize;
        if edges.list.loose {
            tables.targets.extend_from_slice(&tables.loose[items]);
        } else if !items.is_empty() {
            tables.targets.extend_from_within(items);
        }
        edges.singles().len() as u32 + edges.list.len
    }

    /// Changes a node's data and its single edges. Its lists stay as they are.
    pub fn update<K: Node>(&mut self, id: NodeId, change: impl FnOnce(&mut K)) {
        let mut node = self.node::<K>(id);
        change(&mut node);
        node.follow_replacements(self);
        let packed = self.pack(&node);
        *cell!(self.payloads[id], 1, mut) = packed.payload.bits().into();
        for (index, &input) in packed.inputs.singles().iter().enumerate() {
            self.set_input(id, index, input);
        }
        let implicit = usize::from(K::SHAPE.role.has_next());
        for (index, &successor) in packed.successors.singles().iter().enumerate().skip(implicit) {
            self.set_successor(id, index, successor);
        }
        // A successor that has changed places was cut loose from its old one.
        packed.successors.singles().iter().for_each(|&successor| self.set_predecessor(successor, id));
        self.requeue(id);
    }

    /// Leads the node's input at `index` to `value`.
    pub fn set_input(&mut self, id: NodeId, index: usize, value: NodeId) {
        if self.inputs(id)[index] != value {
            let slot = self.edges_of(id).first_input + index as u32;
            self.unlink(slot);
            self.link(slot, value);
            self.requeue(id);
        }
    }

    /// Appends to the node's list of inputs.
    pub fn push_input(&mut self, id: NodeId, value: NodeId) {
        if self.edges_of(id).spare == 0 {
            self.relocate_edges(id);
        }
        let edges = cell!(self.edges[id], 2, mut);
        let slot = edges.first_input + edges.inputs;
        (edges.inputs, edges.spare) = (edges.inputs + 1, edges.spare - 1);
        self.link(slot, value);
        self.requeue(id);
    }

    /// Removes an item of the node's list of inputs by moving the last into its place.
    pub fn swap_remove_input(&mut self, id: NodeId, index: usize) {
        let last = self.inputs(id).len() - 1;
        self.set_input(id, index, self.inputs(id)[last]);
        self.set_input(id, last, NodeId::NONE);
        let edges = cell!(self.edges[id], 2, mut);
        (edges.inputs, edges.spare) = (edges.inputs - 1, edges.spare + 1);
    }

    /// Moves a node's slots to the end of the pool, with room for as many inputs again.
    fn relocate_edges(&mut self, id: NodeId) {
        let old = self.edges_of(id);
        let spare = old.inputs.max(2);
        let targets = &mut self.tables.targets;
        targets.extend_from_within((old.first_input - old.successors) as usize..old.first_input as usize);
        let first_input = targets.len() as u32;
        let end = (first_input + old.inputs + spare) as usize;
        targets.resize(end, NodeId::NONE);
        self.tables.links.resize(end, Link { user: id, next: 0, previous: 0 });
        *cell!(self.edges[id], 2, mut) = Edges { first_input, spare, ..old };
        for index in 0..old.inputs {
            self.link(first_input + index, self.tables.targets[(old.first_input + index) as usize]);
            self.unlink(old.first_input + index);
        }
    }

    /// Leads the node's successor at `index` to `successor`, which has no other predecessor.
    #[inline]
    pub fn set_successor(&mut self, id: NodeId, index: usize, successor: NodeId) {
        let old = self.successors(id)[index];
        self.tables.control_edits += 1;
        if self.is_alive(old) && self.predecessor(old) == id {
            self.set_predecessor(old, NodeId::NONE);
        }
        let edges = self.edges_of(id);
        self.tables.targets[(edges.first_input - edges.successors) as usize + index] = successor;
        self.set_predecessor(successor, id);
    }

    /// Makes `next` follow a fixed node, a begin or a merge.
    #[inline]
    pub fn set_next(&mut self, id: NodeId, next: NodeId) {
        self.set_successor(id, 0, next);
    }

    #[inline(always)]
    fn set_predecessor(&mut self, id: NodeId, predecessor: NodeId) {
        if id != NodeId::NONE {
            cell!(self.usages[id], 3, mut).predecessor = predecessor;
        }
    }

    /// Leads every input edge to `old` to `new` instead.
    pub fn replace_uses(&mut self, old: NodeId, new: NodeId) {
        let mut slot = cell!(self.usages[old], 3).first_slot;
        while slot != 0 {
            let Link { user, next, .. } = self.tables.links[slot as usize];
            self.unlink(slot);
            self.link(slot, new);
            self.requeue(user);
            slot = next;
        }
    }

    /// Puts the value `new` in the place of `old`, and deletes `old`. A fixed `old` is taken off the control list.
    pub fn replace(&mut self, old: NodeId, new: NodeId) {
        self.replace_uses(old, new);
        if self.role(old).has_next() {
            self.bypass(old);
        }
        self.delete(old);
        cell!(self.usages[old], 3, mut).predecessor = new;
    }

    /// Deletes a node. Its users, and the node before it, must be gone or about to go.
    pub fn delete(&mut self, id: NodeId) {
        let edges = self.edges_of(id);
        *cell!(self.kinds[id], 0, mut) = Deleted::kind();
        for slot in edges.first_input..edges.first_input + edges.inputs {
            self.unlink(slot);
        }
        for index in 0..edges.successors as usize {
            self.set_successor(id, index, NodeId::NONE);
        }
        *cell!(self.edges[id], 2, mut) = Edges::default();
        cell!(self.usages[id], 3, mut).predecessor = NodeId::NONE;
        self.tables.alive -= 1;
    }

    #[inline(always)]
    fn link(&mut self, slot: u32, target: NodeId) {
        self.tables.targets[slot as usize] = target;
        if target == NodeId::NONE {
            return;
        }
        let usages = cell!(self.usages[target], 3, mut);
        usages.count += 1;
        let next = std::mem::replace(&mut usages.first_slot, slot);
        let link = &mut self.tables.links[slot as usize];
        (link.next, link.previous) = (next, 0);
        self.tables.links[next as usize].previous = slot;
    }

    /// The slot keeps naming its target, so that a list that was read earlier can still be copied.
    #[inline(always)]
    fn unlink(&mut self, slot: u32) {
        let target = self.tables.targets[slot as usize];
        if target == NodeId::NONE {
            return;
        }
        let Link { next, previous, .. } = self.tables.links[slot as usize];
        self.tables.links[next as usize].previous = previous;
        self.tables.links[previous as usize].next = next;
        let usages = cell!(self.usages[target], 3, mut);
        if previous == 0 {
            usages.first_slot = next;
        }
        usages.count -= 1;
        if usages.count == 0 {
            self.requeue(target);
        }
    }
}

#[inline(always)]
fn hash(kind: Kind, Payload([low, high]): Payload, inputs: impl Iterator<Item = NodeId>) -> u32 {
    let mix = |hash: u64, word: u64| (hash.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let seed = mix(mix(std::ptr::from_ref(kind.0).addr() as u64, low), high);
    (inputs.fold(seed, |hash, input| mix(hash, input.0.into())) >> 32) as u32
}

/// Spreads a stored hash over both the low bits, which choose a bucket, and the high bits, which tag it.
#[inline(always)]
fn widen(hash: u32) -> u64 {
    u64::from(hash) * 0x1_0000_0001
}
