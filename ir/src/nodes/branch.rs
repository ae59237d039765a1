//! Splits of the control flow.

use super::{End, Equals, Merge, Not, Phi, evaluate, validate};
use crate::interpreter::Outcome;
use crate::{Graph, Node, NodeId, NodeList, Probability, Simplify, Text};
use smallvec::SmallVec;
use std::sync::Arc;

/// A two-way branch.
#[derive(Node, Clone, Copy)]
#[node(split, simplify, evaluate)]
pub struct If {
    /// What decides.
    #[input(condition)]
    pub condition: NodeId,
    /// The begin that follows if it holds.
    #[successor]
    pub if_true: NodeId,
    /// The begin that follows otherwise.
    #[successor]
    pub if_false: NodeId,
    /// How often it holds.
    pub probability: Probability,
}

evaluate!(If: |node, run| Outcome::Successor((!run.holds(node.condition)).into()));

impl Simplify for If {
    fn simplify(&self, id: NodeId, g: &mut Graph<'_>) {
        if let Some(holds) = g.as_truth(self.condition) {
            g.remove_split(id, if holds { self.if_true } else { self.if_false });
        } else if let Some(Not { condition }) = g.get(self.condition) {
            let (if_true, if_false, probability) = (self.if_false, self.if_true, self.probability.opposite());
            g.update(id, |branch| *branch = If { condition, if_true, if_false, probability });
        } else {
            self.thread_jumps(id, g);
        }
    }
}

impl If {
    /// Where a merge exists only to make the flag that this branch tests, leads each path whose flag is known straight
    /// to its outcome. Inlined predicates and lowered type tests leave this shape.
    fn thread_jumps(&self, id: NodeId, g: &mut Graph<'_>) -> Option<()> {
        let (merge, Equals { x: flag, y: expected }) = (g.predecessor(id), g.get(self.condition)?);
        let only_here = [merge, flag, self.condition].iter().all(|&node| g.use_count(node) == 1);
        g.get::<Phi>(flag).filter(|phi| phi.merge == merge && g.is::<Merge>(merge) && only_here)?;
        g.as_int(expected)?;

        let mut decided: [SmallVec<[NodeId; 4]>; 2] = Default::default();
        for index in (0..g.inputs(merge).len()).rev() {
            if let Some(holds) = g.int_stamp(g.inputs(flag)[1 + index]).equals(g.int_stamp(expected)) {
                decided[usize::from(!holds)].push(g.inputs(merge)[index]);
                g.remove_end(merge, index);
            }
        }
        for (begin, mut ends) in [self.if_true, self.if_false].into_iter().zip(decided) {
            if ends.is_empty() {
                continue;
            }
            let (rest, end) = (g.next(begin), g.add(End));
            g.set_next(begin, end);
            ends.push(end);
            ends.sort_unstable();
            let ends = g.list(&ends);
            let joined = g.add(Merge { ends });
            g.set_next(joined, rest);
            g.replace_uses(begin, joined);
        }
        if g.inputs(merge).is_empty() {
            g.kill_control(merge);
        }
        Some(())
    }
}

/// Which successor of a [`Switch`] each value leads to.
#[derive(Text, Clone, PartialEq, Eq, Hash, Debug)]
pub struct SwitchTable {
    /// Values, in ascending order, each with the index of its successor.
    pub cases: Vec<(i32, u32)>,
    /// The successor of all other values.
    pub default: u32,
    /// How often each successor is taken.
    pub probabilities: Vec<Probability>,
}

impl SwitchTable {
    /// The index of the successor that `value` leads to.
    pub fn target(&self, value: i32) -> u32 {
        self.cases.binary_search_by_key(&value, |case| case.0).map_or(self.default, |index| self.cases[index].1)
    }
}

/// A multi-way branch on a 32-bit integer.
#[derive(Node, Clone)]
#[node(split, simplify, validate, evaluate)]
pub struct Switch {
    /// What decides.
    #[input(int)]
    pub value: NodeId,
    /// The begins that can follow.
    #[successor]
    pub targets: NodeList,
    /// Which follows when.
    pub table: Arc<SwitchTable>,
}

validate!(Switch: |Switch { value, targets, table }, g| {
    g.int_stamp(*value).bits() == 32 => "its value must have 32 bits",
    table.cases.is_sorted_by(|a, b| a.0 < b.0) => "its cases must ascend",
    table.probabilities.len() == targets.len() => "it needs one probability for each successor",
    table.cases.iter().map(|case| case.1).chain([table.default]).all(|target| (target as usize) < targets.len())
        => "its table names a successor that it lacks",
});
evaluate!(Switch: |node, run| Outcome::Successor(node.table.target(run.int(node.value) as i32) as usize));

impl Simplify for Switch {
    fn simplify(&self, id: NodeId, g: &mut Graph<'_>) {
        if let Some(value) = g.as_int(self.value) {
            g.remove_split(id, g.items(self.targets)[self.table.target(value as i32) as usize]);
        }
    }
}
