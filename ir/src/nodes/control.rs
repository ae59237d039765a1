//! Blocks, merges, loops and phis.

use super::{If, Select, evaluate, infer_stamp, removed_when_unused, validate};
use crate::interpreter::Exit;
use crate::{Graph, Node, NodeId, NodeList, Role, Simplify, Stamp};

// The interpreter itself follows the edges between blocks, and sets the phis.
evaluate!(Start, Begin, Anchor, End, LoopEnd, Merge, LoopBegin, LoopExit, Phi: |_, _| ());

/// Where the function begins.
#[derive(Node, Clone, Copy)]
#[node(begin, evaluate)]
pub struct Start;

/// The first node after a split. What the split proved is anchored here.
#[derive(Node, Clone, Copy)]
#[node(begin, evaluate)]
pub struct Begin;

/// Keeps the place of a begin or a guard that has gone, for the values that must stay below it.
#[derive(Node, Clone, Copy)]
#[node(fixed, simplify, evaluate)]
pub struct Anchor;

removed_when_unused!(Anchor);

/// Enters a merge, or a loop from outside.
#[derive(Node, Clone, Copy)]
#[node(end, evaluate)]
pub struct End;

/// Goes round a loop.
#[derive(Node, Clone, Copy)]
#[node(end, evaluate)]
pub struct LoopEnd;

/// Leaves the function.
#[derive(Node, Clone, Copy)]
#[node(sink, evaluate)]
pub struct Return {
    /// The result.
    #[input]
    pub value: Option<NodeId>,
}

evaluate!(Return: |node, run| Err::<(), _>(Exit::Return(node.value.map(|value| run.scalar(value))))?);

/// A place that control never reaches.
#[derive(Node, Clone, Copy)]
#[node(sink, evaluate)]
pub struct Unreachable;

evaluate!(Unreachable: |_, _| Err::<(), _>(Exit::fault("control has reached an Unreachable"))?);

/// Where forward paths join.
#[derive(Node, Clone, Copy)]
#[node(merge, simplify, evaluate)]
pub struct Merge {
    /// The [`End`] of each path.
    #[input(association)]
    pub ends: NodeList,
}

impl Simplify for Merge {
    fn simplify(&self, id: NodeId, g: &mut Graph<'_>) {
        match *g.inputs(id) {
            [_] => dissolve(g, id),
            [first, second] => _ = remove_empty_diamond(g, id, [first, second]),
            _ => {}
        }
    }
}

/// Removes a merge that has one end.
fn dissolve(g: &mut Graph<'_>, merge: NodeId) {
    for phi in g.phis(merge) {
        g.replace(phi, g.inputs(phi)[1]);
    }
    let end = g.inputs(merge)[0];
    g.splice_after(g.predecessor(end), merge);
    g.delete(end);
}

/// A branch that is taken less often than this is predicted well enough to beat a select.
const UNPREDICTABLE: f32 = 0.15;

/// Removes a branch whose two sides do nothing but choose at most one value.
fn remove_empty_diamond(g: &mut Graph<'_>, merge: NodeId, ends: [NodeId; 2]) -> Option<()> {
    let begins = ends.map(|end| g.predecessor(end));
    let split = g.predecessor(begins[0]);
    let is_empty_side = |begin| g.is::<Begin>(begin) && g.predecessor(begin) == split && g.use_count(begin) == 0;
    let branch = g.get::<If>(split).filter(|_| begins.into_iter().all(is_empty_side))?;
    match *g.phis(merge) {
        [] => {}
        [phi] => {
            let taken = usize::from(begins[1] == branch.if_true);
            let (if_true, if_false) = (g.inputs(phi)[1 + taken], g.inputs(phi)[2 - taken]);
            if !g.is_comparison(branch.condition) || !is_worth_selecting(g, &branch, [if_true, if_false]) {
                return None;
            }
            let select = g.add(Select { condition: branch.condition, if_true, if_false });
            g.replace(phi, select);
        }
        _ => return None,
    }
    g.remove_split(split, branch.if_true);
    g.requeue(merge);
    Some(())
}

fn is_worth_selecting(g: &Graph<'_>, branch: &If, values: [NodeId; 2]) -> bool {
    let at_hand = |id| g.role(id) != Role::Floating;
    let cheap = |id| at_hand(id) || g.use_count(id) > 1 || g.inputs(id).iter().all(|&input| at_hand(input));
    let unpredictable = (UNPREDICTABLE..1.0 - UNPREDICTABLE).contains(&branch.probability.get());
    matches!(g.stamp(values[0]), Stamp::Int(_))
        && (values.iter().all(|&id| g.role(id) == Role::Constant) || unpredictable && values.into_iter().all(cheap))
}

/// A loop's header. All of the loop's cycles pass through it.
#[derive(Node, Clone, Copy)]
#[node(merge, simplify, evaluate)]
pub struct LoopBegin {
    /// The [`End`] that enters the loop, then its [`LoopEnd`]s.
    #[input(association)]
    pub ends: NodeList,
    /// Whether it is known to go round only a few times. It then needs no safepoint.
    pub is_short: bool,
}

impl Simplify for LoopBegin {
    fn simplify(&self, id: NodeId, g: &mut Graph<'_>) {
        if self.ends.len() == 1 {
            g.users_of_kind::<LoopExit>(id).into_iter().for_each(|exit| g.remove(exit));
            dissolve(g, id);
        }
    }
}

/// Marks a path that leaves a loop. A path that leaves several has one for each, innermost first.
#[derive(Node, Clone, Copy)]
#[node(fixed, evaluate)]
pub struct LoopExit {
    /// The loop's [`LoopBegin`].
    #[input(association)]
    pub header: NodeId,
}

/// The value that came along the path by which a merge was entered.
#[derive(Node, Clone, Copy)]
#[node(pinned, distinct, stamp, simplify, uniform, validate, evaluate)]
pub struct Phi {
    /// The merge or loop.
    #[input(association)]
    pub merge: NodeId,
    /// One value for each of its ends.
    #[input]
    pub values: NodeList,
}

fn union_of(g: &Graph<'_>, values: impl Iterator<Item = NodeId>) -> Stamp {
    values.map(|value| *g.stamp(value)).reduce(|all, stamp| all.union(&stamp, g.objects())).unwrap_or_default()
}

// While a loop is being built, the values of its back edges are missing.
infer_stamp!(Phi: |node, g| match g.items(node.values) {
    [first, ..] if g.is::<LoopBegin>(node.merge) => g.stamp(*first).unrestricted(),
    values => union_of(g, values.iter().copied()),
});
validate!(Phi: |node, g| {
    g.role(node.merge) == Role::Merge && node.values.len() == g.inputs(node.merge).len()
        => "it needs one value for each end of its merge",
});

impl Simplify for Phi {
    fn simplify(&self, id: NodeId, g: &mut Graph<'_>) {
        let others = || g.items(self.values).iter().copied().filter(|&value| g.unwrap_pis(value) != id);
        let Some(first) = others().next() else { return };
        if others().all(|value| value == first) {
            return g.replace(id, first);
        }
        if g.is::<LoopBegin>(self.merge) {
            // A range could creep inward by one on each round; known bits settle quickly.
            let stamp = match union_of(g, others()) {
                Stamp::Int(range) => range.bits_only().into(),
                stamp => stamp,
            };
            g.narrow_stamp(id, stamp);
        }
    }
}
