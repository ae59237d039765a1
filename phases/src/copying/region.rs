//! Code that can be copied any number of times.
//!
//! A region is first closed: each way out of it gets a merge, and the code outside gets the region's values through
//! phis of those merges. A copy then only has to enter them too.
//!
//! Closing needs the control-flow graph, and leaves it good for regions that come later in reverse postorder, as long
//! as nothing is canonicalized. Every node that deoptimizes must have its own state, as the copies' checkpoints differ.

use super::{Outline, Rebuilder};
use hashbrown::{HashMap, HashSet};
use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::{End, LoopExit, Merge, Phi};
use sargasso_ir::{Builder, EdgeType, Graph, Label, NodeId, Role, Values};
use smallvec::SmallVec;

pub struct Region {
    /// The merge or loop header at which it begins.
    pub head: NodeId,
    /// The phis of that.
    pub phis: Values,
    /// Its other control nodes, in reverse postorder, and then the ends that leave it.
    nodes: Vec<NodeId>,
    /// The merges that those ends enter.
    pub exits: Vec<NodeId>,
    /// How many nodes and blocks closing it has visited, which can be most of the graph.
    pub closing_work: usize,
}

/// One pass through a copy of a region.
pub struct Pass {
    /// The paths that would go round to the head, with the next values of its phis.
    pub repeats: Label,
    copies: Rebuilder,
}

impl Pass {
    /// Has the copy of a branch or a guard take its condition for `outcome`.
    pub fn decide(&self, g: &mut Graph, test: NodeId, outcome: bool) {
        let truth = g.truth(outcome);
        g.set_input(self.copies.replacements[&test], 0, truth);
    }
}

impl Region {
    pub fn close(g: &mut Graph, cfg: &ControlFlow, outline: &Outline) -> Self {
        let mut nodes: Vec<_> = outline.nodes(cfg).filter(|&id| g.is_alive(id)).collect();
        let (dependents, outside_users) = Dependents::of(g, &nodes);
        let (cuts, merges_above, phis, open) = Default::default();
        let mut closer = Closer { cfg, outline, dependents, cuts, merges_above, phis, open };
        let mut exits = Vec::new();
        for &(block, count) in outline.parts().iter().filter(|part| !outline.is_whole(cfg, part.0)) {
            let last = cfg.control_nodes(block)[..count].iter().copied().rfind(|&id| g.is_alive(id));
            let merge = cut_after(g, last.expect("a block keeps its first node"));
            closer.cuts.insert(block, merge);
            exits.push(merge);
        }
        closer.redirect(g, outside_users);
        let head = nodes.remove(0);
        nodes.extend(exits.iter().map(|&merge| g.inputs(merge)[0]));
        g.note_reshaping();
        let closing_work = closer.dependents.all.len() + closer.merges_above.len();
        Self { head, phis: g.phis(head).into_iter().collect(), nodes, exits, closing_work }
    }

    /// What the head's phis get from its end at `index`.
    pub fn values_from(&self, g: &Graph, index: usize) -> Values {
        self.phis.iter().map(|&phi| g.inputs(phi)[1 + index]).collect()
    }

    /// Changes what a loop's phis begin with.
    pub fn enter_with(&self, g: &mut Graph, values: &[NodeId]) {
        self.phis.iter().zip(values).for_each(|(&phi, &value)| g.set_input(phi, 1, value));
    }

    /// Begins a loop with phis like the head's.
    pub fn begin_twin(&self, b: &mut Builder) -> sargasso_ir::Loop {
        let position = b.position(self.head);
        b.set_current_position(position);
        let twin = b.begin_loop(&self.values_from(b, 0), |_| true);
        twin.values.iter().zip(&self.phis).for_each(|(&new, &old)| {
            let stamp = *b.stamp(old);
            b.narrow_stamp(new, stamp);
        });
        twin
    }

    /// Ends the current path in a copy that has `values` in place of the head's phis. `header` is the loop that the
    /// copy's exits leave in place of the region's own.
    pub fn copy(&self, b: &mut Builder, values: &[NodeId], header: Option<NodeId>) -> Pass {
        let mut copies = Rebuilder::default();
        copies.replacements.extend(self.phis.iter().copied().zip(values.iter().copied()));
        let merge = b.last().filter(|&last| b.role(last) == Role::Merge);
        copies.replacements.insert(self.head, merge.unwrap_or_else(|| b.anchor()));
        b.suspend();
        let goes_round = |g: &Graph, id| g.role(id) == Role::End && g.merge_of(id).0 == self.head;
        let (back_edges, nodes): (Vec<_>, Vec<_>) = self.nodes.iter().partition(|&&id| goes_round(b, id));
        nodes.iter().for_each(|&id| self.copy_node(b, id, header, &mut copies));
        for id in [self.head].into_iter().chain(nodes) {
            link_successors(b, id, &copies);
            if id != self.head && b.role(id) == Role::Merge {
                fill_merge(b, id, &mut copies);
            }
        }
        self.exits.iter().for_each(|&merge| enter_exit(b, merge, &mut copies));
        let mut repeats = Label::default();
        for end in back_edges {
            let next_values = self.values_from(b, b.merge_of(end).1);
            let next_values: Values = next_values.into_iter().map(|value| copies.value(b, value)).collect();
            b.resume_after(copies.replacements[&b.predecessor(end)]);
            b.jump(&mut repeats, &next_values);
        }
        Pass { repeats, copies }
    }

    fn copy_node(&self, g: &mut Graph, id: NodeId, header: Option<NodeId>, copies: &mut Rebuilder) {
        let copy = if g.role(id) == Role::Merge {
            let merge = g.add_like(id, &[]);
            for phi in g.phis(id) {
                copies.replacements.insert(phi, g.add_open_phi(merge, *g.stamp(phi)));
            }
            merge
        } else if g.get::<LoopExit>(id).is_some_and(|exit| exit.header == self.head) {
            match header {
                Some(header) => g.add_like(id, &[header]),
                None => g.add(sargasso_ir::nodes::Anchor),
            }
        } else {
            let inputs = Values::from_slice(g.inputs(id));
            let inputs: Values = inputs.into_iter().map(|input| copies.value(g, input)).collect();
            g.add_like(id, &inputs)
        };
        g.requeue(copy);
        copies.replacements.insert(id, copy);
    }
}

fn link_successors(g: &mut Graph, id: NodeId, copies: &Rebuilder) {
    for index in 0..g.successors(id).len() {
        if let Some(&successor) = copies.replacements.get(&g.successors(id)[index]) {
            g.set_successor(copies.replacements[&id], index, successor);
        }
    }
}

fn fill_merge(g: &mut Graph, merge: NodeId, copies: &mut Rebuilder) {
    let phis = g.phis(merge);
    for index in 0..g.inputs(merge).len() {
        g.push_input(copies.replacements[&merge], copies.replacements[&g.inputs(merge)[index]]);
        for &phi in &phis {
            let value = copies.value(g, g.inputs(phi)[1 + index]);
            g.push_input(copies.replacements[&phi], value);
        }
    }
}

fn enter_exit(g: &mut Graph, merge: NodeId, copies: &mut Rebuilder) {
    g.push_input(merge, copies.replacements[&g.inputs(merge)[0]]);
    for phi in g.phis(merge) {
        let value = copies.value(g, g.inputs(phi)[1]);
        g.push_input(phi, value);
    }
}

/// Puts a merge with one end after the node.
fn cut_after(g: &mut Graph, last: NodeId) -> NodeId {
    g.set_current_position(g.position(last));
    let (rest, end) = (g.next(last), g.add(End));
    let ends = g.list(&[end]);
    let merge = g.add(Merge { ends });
    g.set_next(last, end);
    g.set_next(merge, rest);
    merge
}

/// The nodes that differ from copy to copy.
struct Dependents {
    all: HashSet<NodeId>,
    /// Those of them that the region itself has or needs.
    inside: HashSet<NodeId>,
}

impl Dependents {
    /// Also gives the control nodes and phis outside that use them.
    fn of(g: &Graph, nodes: &[NodeId]) -> (Self, Vec<NodeId>) {
        let merges = nodes.iter().filter(|&&id| g.role(id) == Role::Merge);
        let own: Vec<_> = nodes.iter().copied().chain(merges.flat_map(|&merge| g.phis(merge))).collect();
        let (mut all, mut pending, mut outside_users) = (HashSet::from_iter(own.clone()), own.clone(), Vec::new());
        let mut inside = all.clone();
        while let Some(id) = pending.pop() {
            for user in g.users(id) {
                if g.role(user).is_control() || g.is::<Phi>(user) {
                    outside_users.extend((!inside.contains(&user)).then_some(user));
                } else if all.insert(user) {
                    pending.push(user);
                }
            }
        }
        pending = own;
        while let Some(id) = pending.pop() {
            pending.extend(g.inputs(id).iter().filter(|&input| all.contains(input) && inside.insert(*input)));
        }
        outside_users.sort_unstable();
        outside_users.dedup();
        (Self { all, inside }, outside_users)
    }
}

struct Closer<'a> {
    cfg: &'a ControlFlow,
    outline: &'a Outline,
    dependents: Dependents,
    /// The merge after the part of a block that is inside.
    cuts: HashMap<BlockId, NodeId>,
    /// What `last_merge_before` has found for each block that it has passed.
    merges_above: HashMap<BlockId, NodeId>,
    /// For a merge and a value of the region, the phi that stands for that value below the merge.
    phis: HashMap<(NodeId, NodeId), NodeId>,
    /// Those that lack their inputs, with their values.
    open: Vec<(NodeId, NodeId)>,
}

impl Closer<'_> {
    fn redirect(&mut self, g: &mut Graph, users: Vec<NodeId>) {
        let mut below: HashMap<NodeId, Rebuilder> = HashMap::new();
        for user in users {
            // The mark would name a loop that no longer dominates it.
            if g.is::<LoopExit>(user) {
                g.remove(user);
                continue;
            }
            for index in 0..g.inputs(user).len() {
                let (input, edge) = (g.inputs(user)[index], g.kind(user).shape().input_at(index).edge_type);
                if self.dependents.all.contains(&input) {
                    let place = if g.is::<Phi>(user) { g.inputs(g.inputs(user)[0])[index - 1] } else { user };
                    let merge = self.last_merge_before(place);
                    let leaf = &mut |g: &mut Graph, id, edge| self.stand_in(g, merge, id, edge);
                    let value = below.entry(merge).or_default().value_with(g, input, edge, leaf);
                    g.set_input(user, index, value);
                }
            }
        }
        while let Some((phi, value)) = self.open.pop() {
            for end in Values::from_slice(g.inputs(g.inputs(phi)[0])) {
                let above = self.cfg.find_block(end).map(|_| self.last_merge_before(end));
                let incoming = above.map_or(value, |merge| self.phi_for(g, merge, value));
                g.push_input(phi, incoming);
            }
        }
    }

    /// The nearest place above a node outside where copies of the region meet: a cut, or a merge of paths from cuts.
    fn last_merge_before(&mut self, id: NodeId) -> NodeId {
        let (mut passed, mut block) = (SmallVec::<[BlockId; 8]>::new(), self.cfg.block_of(id));
        while !self.merges_above.contains_key(&block) && self.outline.part_of(block).is_none() {
            passed.push(block);
            block = self.cfg[block].dominator;
        }
        let known = self.merges_above.get(&block).or(self.cuts.get(&block)).copied();
        let merge = known.unwrap_or_else(|| self.cfg[*passed.last().expect("the node is outside")].first);
        self.merges_above.extend(passed.into_iter().map(|block| (block, merge)));
        merge
    }

    /// What stands for a node below `merge`, unless it is built there from its inputs.
    fn stand_in(&mut self, g: &mut Graph, merge: NodeId, id: NodeId, edge: EdgeType) -> Option<NodeId> {
        if !self.dependents.all.contains(&id) {
            return Some(id);
        }
        if edge == EdgeType::Guard {
            return Some(merge);
        }
        let is_pinned_inside = g.role(id) == Role::Pinned && self.dependents.inside.contains(&g.inputs(id)[0]);
        let is_computed_inside = self.dependents.inside.contains(&id) && !g.is::<sargasso_ir::nodes::Pi>(id);
        (g.stamp(id).class().is_some() && (is_computed_inside || is_pinned_inside)).then(|| self.phi_for(g, merge, id))
    }

    fn phi_for(&mut self, g: &mut Graph, merge: NodeId, value: NodeId) -> NodeId {
        *self.phis.entry((merge, value)).or_insert_with(|| {
            let phi = g.add_open_phi(merge, *g.stamp(value));
            self.open.push((phi, value));
            phi
        })
    }
}
