//! Builds a tree of floating nodes again on other leaves, so that it folds anew.

use hashbrown::HashMap;
use sargasso_ir::nodes::Phi;
use sargasso_ir::{EdgeType, Graph, NodeId, Role, Stamp, Values};

/// Remembers what nodes have become. Those that depend on nothing that was replaced stay as they are.
#[derive(Default)]
pub struct Rebuilder {
    pub replacements: HashMap<NodeId, NodeId>,
    pending: Vec<NodeId>,
}

impl Rebuilder {
    /// What `root` becomes with the replacements so far.
    pub fn value(&mut self, g: &mut Graph, root: NodeId) -> NodeId {
        self.value_with(g, root, EdgeType::Value, &mut |_, _, _| None)
    }

    /// The same for a root that an edge of this type leads to. `leaf` is asked first of each node.
    pub fn value_with(
        &mut self,
        g: &mut Graph,
        root: NodeId,
        edge: EdgeType,
        leaf: &mut impl FnMut(&mut Graph, NodeId, EdgeType) -> Option<NodeId>,
    ) -> NodeId {
        if let Some(known) = self.known(g, root, edge, leaf) {
            return known;
        }
        self.pending.push(root);
        while let Some(&id) = self.pending.last() {
            let (mut inputs, depth) = (Values::new(), self.pending.len());
            for index in 0..g.inputs(id).len() {
                let input = g.inputs(id)[index];
                match self.known(g, input, g.kind(id).shape().input_at(index).edge_type, leaf) {
                    Some(known) => inputs.push(known),
                    None => self.pending.push(input),
                }
            }
            if self.pending.len() == depth {
                self.pending.pop();
                self.replacements.entry(id).or_insert_with(|| with_inputs(g, id, &inputs));
            }
        }
        self.replacements[&root]
    }

    fn known(
        &self,
        g: &mut Graph,
        id: NodeId,
        edge: EdgeType,
        leaf: &mut impl FnMut(&mut Graph, NodeId, EdgeType) -> Option<NodeId>,
    ) -> Option<NodeId> {
        if g.role(id) == Role::Constant || id == NodeId::NONE {
            return Some(id);
        }
        let is_leaf = g.role(id).is_control() || g.is::<Phi>(id);
        leaf(g, id, edge).or_else(|| self.replacements.get(&id).copied()).or(is_leaf.then_some(id))
    }
}

fn with_inputs(g: &mut Graph, id: NodeId, inputs: &[NodeId]) -> NodeId {
    if inputs == g.inputs(id) {
        return id;
    }
    let (stamp, copy) = (*g.stamp(id), g.add_like(id, inputs));
    // Whoever made the node may have known more than its kind infers, which holds for inputs that are no wider.
    let is_no_wider = |(&new, &old): (&NodeId, &NodeId)| g.stamp(new).implies(g.stamp(old), g.objects());
    if matches!(stamp, Stamp::Int(_))
        && g.kind(copy) == g.kind(id)
        && g.inputs(copy) == inputs
        && inputs.iter().zip(g.inputs(id)).all(is_no_wider)
    {
        g.narrow_stamp(copy, stamp);
    }
    // Nothing may come to use it.
    g.requeue(copy);
    copy
}
