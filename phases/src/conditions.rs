//! Removes the null checks, type checks and other tests that an earlier one decides.
//!
//! It walks the dominator tree with what the guards and branches above have proved: the outcomes of their conditions,
//! and narrower stamps for their operands.

use bevy_ecs::system::{Local, ResMut};
use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::{Add, Below, Equals, Guard, If, IsNull, Less, LoopBegin, Phi, TypeTest};
use sargasso_ir::{Graph, IntStamp, NodeId, NodeMap, Nullness, ReferenceStamp, Stamp};
use std::ops::Range;

/// How many of a value's latest facts are consulted. A long chain of tests on one value must not take quadratic time.
const MAX_FACTS_CONSULTED: usize = 8;

#[derive(Clone, Copy)]
enum Claim {
    Outcome(bool),
    Stamp(Stamp),
}

#[derive(Clone, Copy)]
struct Fact {
    about: NodeId,
    claim: Claim,
    /// The guard or begin that proves it.
    proof: NodeId,
    /// The number of the fact before it about the same node, or 0.
    previous: u32,
}

/// A condition's outcome, and the guard or begin that proves it alone, if one does.
type Decision = (bool, Option<NodeId>);

#[derive(Default)]
pub struct Facts {
    stack: Vec<Fact>,
    /// For each node, the number of the latest fact about it, counting from 1.
    latest: NodeMap<u32>,
}

#[derive(Default)]
pub struct Scratch {
    facts: Facts,
    /// The blocks that dominate the current one, each with the facts that it added.
    open: Vec<(BlockId, Range<usize>)>,
    postponed: Vec<NodeId>,
}

/// Decides guards and branches by those that dominate them.
pub fn eliminate_conditions(mut g: Graph, mut cfg: ResMut<ControlFlow>, mut scratch: Local<Scratch>) {
    let (Scratch { facts, open, postponed }, cfg) = (&mut *scratch, &mut *cfg);
    cfg.refresh(&g);
    facts.stack.clear();
    facts.latest.reset(&g, 0);
    open.clear();
    for &block in cfg.dominator_order() {
        sargasso_ir::budget::tick();
        while let Some((_, added)) = open.pop_if(|(above, _)| !cfg.dominates(*above, block)) {
            facts.forget_since(added.start);
        }
        let start = facts.stack.len();
        Walk { g: &mut g, cfg, facts, postponed, block }.run();
        open.push((block, start..facts.stack.len()));
    }
    postponed.drain(..).for_each(|id| g.requeue(id));
    g.canonicalize();
}

struct Walk<'a, 'w> {
    g: &'a mut Graph<'w>,
    cfg: &'a ControlFlow,
    facts: &'a mut Facts,
    postponed: &'a mut Vec<NodeId>,
    block: BlockId,
}

impl Walk<'_, '_> {
    fn run(&mut self) {
        let (mut id, last) = (self.cfg[self.block].first, self.cfg[self.block].last);
        if let Some(branch) = self.g.get::<If>(self.g.predecessor(id)) {
            self.learn(branch.condition, branch.if_true == id, id);
        }
        while id != last {
            id = self.g.next(id);
            if let Some(Guard { condition, negated, .. }) = self.g.get(id) {
                match self.decide(condition) {
                    Some(decision) => self.settle(id, decision, (decision.0 != negated).then_some(id)),
                    None => self.learn(condition, !negated, id),
                }
            }
        }
        if let Some(branch) = self.g.get::<If>(last)
            && let Some(decision) = self.decide(branch.condition)
        {
            self.settle(last, decision, Some(if decision.0 { branch.if_true } else { branch.if_false }));
        }
    }

    /// Makes the test's condition a constant. What was anchored at `passed` moves up to the proof, where it can merge
    /// with its equals, which may make later conditions equal too.
    fn settle(&mut self, test: NodeId, (outcome, proof): Decision, passed: Option<NodeId>) {
        let truth = self.g.truth(outcome);
        self.g.set_input(test, 0, truth);
        if let Some((passed, proof)) = passed.zip(proof) {
            self.g.replace_uses(passed, proof);
            self.g.canonicalize_values(self.postponed);
        }
        self.facts.latest.grow(self.g, 0);
    }

    fn decide(&mut self, condition: NodeId) -> Option<Decision> {
        let (condition, holds) = self.g.without_not(condition);
        let known = self.facts.outcome(condition).map(|(outcome, proof)| (outcome, Some(proof)));
        let (outcome, proof) = known
            .or_else(|| self.facts.decide_by_stamps(self.g, condition))
            .or_else(|| self.decide_range_check(condition))?;
        Some((outcome == holds, proof))
    }

    /// An index that is not negative and less than the length is in range.
    fn decide_range_check(&mut self, condition: NodeId) -> Option<Decision> {
        let Below { x, y } = self.g.get(condition)?;
        let less = (self.facts.range(self.g, x).min() >= 0).then(|| self.g.add(Less { x, y }))?;
        self.facts.latest.grow(self.g, 0);
        self.facts.outcome(less)?.0.then_some((true, None))
    }

    fn learn(&mut self, condition: NodeId, outcome: bool, proof: NodeId) {
        let g = &*self.g;
        let (condition, holds) = g.without_not(condition);
        let outcome = outcome == holds;
        if g.as_truth(condition).is_some() {
            return;
        }
        self.facts.push(condition, Claim::Outcome(outcome), proof);
        for (value, stamp) in self.facts.consequences(g, condition, outcome).into_iter().flatten() {
            if g.as_int(value).is_none() {
                self.facts.push(g.unwrap_pis(value), Claim::Stamp(stamp), proof);
            }
        }
        if let Some(Less { x, .. }) = g.get(condition).filter(|_| outcome) {
            self.bound_counter(x);
        }
    }

    /// A counter that goes up by one only while it is less than something cannot wrap, so it never falls below its
    /// start.
    fn bound_counter(&mut self, counter: NodeId) -> Option<()> {
        let g = &*self.g;
        let phi = g.get::<Phi>(counter).filter(|phi| g.is::<LoopBegin>(phi.merge))?;
        let (&start, next_values) = g.items(phi.values).split_first()?;
        let is_step = |value| {
            value == counter || g.get::<Add>(value).is_some_and(|add| add.x == counter && g.as_int(add.y) == Some(1))
        };
        let back_edges = &self.cfg.predecessors(self.cfg.block_of(phi.merge))[1..];
        if next_values.iter().all(|&value| is_step(value))
            && back_edges.iter().all(|&end| self.cfg.dominates(self.block, end))
        {
            let start = g.int_stamp(start);
            let bounded = IntStamp::range(start.bits(), start.min(), IntStamp::any(start.bits()).max());
            self.g.narrow_stamp(counter, bounded.into());
        }
        Some(())
    }
}

impl Facts {
    fn push(&mut self, about: NodeId, claim: Claim, proof: NodeId) {
        self.stack.push(Fact { about, claim, proof, previous: self.latest[about] });
        self.latest[about] = self.stack.len() as u32;
    }

    fn forget_since(&mut self, start: usize) {
        self.stack.drain(start..).rev().for_each(|fact| self.latest[fact.about] = fact.previous);
    }

    /// The facts about a node, the latest first.
    fn about(&self, id: NodeId) -> impl Iterator<Item = &Fact> {
        let numbered = |number: u32| self.stack.get((number as usize).wrapping_sub(1));
        std::iter::successors(numbered(self.latest[id]), move |fact| numbered(fact.previous)).take(MAX_FACTS_CONSULTED)
    }

    fn outcome(&self, condition: NodeId) -> Option<(bool, NodeId)> {
        self.about(condition)
            .find_map(|fact| if let Claim::Outcome(outcome) = fact.claim { Some((outcome, fact.proof)) } else { None })
    }

    fn stamps(&self, g: &Graph, value: NodeId) -> impl Iterator<Item = (Stamp, NodeId)> {
        self.about(g.unwrap_pis(value))
            .filter_map(|fact| if let Claim::Stamp(stamp) = fact.claim { Some((stamp, fact.proof)) } else { None })
    }

    /// All that is known of a value here.
    fn stamp(&self, g: &Graph, value: NodeId) -> Stamp {
        self.stamps(g, value).fold(*g.stamp(value), |all, (stamp, _)| all.intersect(&stamp, g.objects()).unwrap_or(all))
    }

    fn range(&self, g: &Graph, value: NodeId) -> IntStamp {
        if let Stamp::Int(range) = self.stamp(g, value) { range } else { *g.int_stamp(value) }
    }

    fn decide_by_stamps(&self, g: &Graph, condition: NodeId) -> Option<Decision> {
        if let Some(IsNull { value }) = g.get(condition) {
            return self
                .decide_reference(g, value, |stamp| (stamp.nullness != Nullness::Maybe).then(|| !stamp.is_non_null()));
        }
        if let Some(test) = g.get::<TypeTest>(condition) {
            return self.decide_reference(g, test.object, |stamp| test.outcome(stamp, g.objects()));
        }
        let compare = match () {
            () if g.is::<Equals>(condition) => IntStamp::equals,
            () if g.is::<Less>(condition) => IntStamp::less,
            () if g.is::<Below>(condition) => IntStamp::below,
            () => return None,
        };
        let [x, y] = [0, 1].map(|operand| self.range(g, g.inputs(condition)[operand]));
        Some((compare(&x, &y)?, None))
    }

    fn decide_reference(
        &self,
        g: &Graph,
        value: NodeId,
        test: impl Fn(&ReferenceStamp) -> Option<bool>,
    ) -> Option<Decision> {
        let outcome = |stamp: Stamp| if let Stamp::Reference(stamp) = stamp { test(&stamp) } else { None };
        let by_one = self.stamps(g, value).filter_map(|(stamp, proof)| Some((outcome(stamp)?, Some(proof)))).last();
        by_one.or_else(|| Some((outcome(self.stamps(g, value).next().map(|_| self.stamp(g, value))?)?, None)))
    }

    /// The stamps that a condition's operands have where it has this outcome.
    fn consequences(&self, g: &Graph, condition: NodeId, outcome: bool) -> [Option<(NodeId, Stamp)>; 2] {
        if let Some(IsNull { value }) = g.get(condition) {
            let stamp = if outcome { ReferenceStamp::NULL } else { ReferenceStamp::NON_NULL };
            return [Some((value, stamp.into())), None];
        }
        if let Some(test) = g.get::<TypeTest>(condition) {
            let stamp =
                if outcome { Some(test.accepted()) } else { test.accepts_null.then_some(ReferenceStamp::NON_NULL) };
            return [stamp.map(|stamp| (test.object, stamp.into())), None];
        }
        let &[x, y] = g.inputs(condition) else { return [None, None] };
        if !matches!(g.stamp(x), Stamp::Int(_)) {
            return [None, None];
        }
        let (left, right) = (self.range(g, x), self.range(g, y));
        let [lowest, highest] = [IntStamp::any(left.bits()).min(), IntStamp::any(left.bits()).max()].map(i128::from);
        let between = |value, min: i128, max: i128| {
            (min <= max).then(|| (value, IntStamp::range(left.bits(), min as i64, max as i64).into()))
        };
        let [left_min, left_max, right_min, right_max] =
            [left.min(), left.max(), right.min(), right.max()].map(i128::from);
        match outcome {
            true if g.is::<Equals>(condition) => [Some((x, right.into())), Some((y, left.into()))],
            false if g.is::<Equals>(condition) && right.as_constant() == Some(left.min()) => {
                [between(x, left_min + 1, highest), None]
            }
            true if g.is::<Less>(condition) => [between(x, lowest, right_max - 1), between(y, left_min + 1, highest)],
            false if g.is::<Less>(condition) => [between(x, right_min, highest), between(y, lowest, left_max)],
            true if g.is::<Below>(condition) && right_min >= 0 => {
                [between(x, 0, right_max - 1), between(y, left_min.max(0) + 1, highest)]
            }
            _ => [None, None],
        }
    }
}
