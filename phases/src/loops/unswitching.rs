//! Makes two loops of one that branches on the same condition in every round.

use super::{Loop, Restructuring, find_loops, restructure};
use crate::copying::Region;
use bevy_ecs::system::ResMut;
use sargasso_ir::analysis::ControlFlow;
use sargasso_ir::nodes::If;
use sargasso_ir::{Graph, NodeId};

/// How often the branch must run for each entry into the loop.
const MIN_REPETITIONS: f64 = 4.0;

/// Takes the most frequent such branch out of each small loop.
pub fn unswitch_loops(mut g: Graph, mut cfg: ResMut<ControlFlow>) {
    if find_loops(&g, &mut cfg) {
        restructure(&mut g, &cfg, Unswitching);
    }
}

struct Unswitching;

impl Restructuring for Unswitching {
    const MAX_WEIGHT: usize = 80;
    /// The branch's condition.
    type Plan = NodeId;

    fn plan(&self, g: &mut Graph, the_loop: Loop) -> Option<NodeId> {
        let cfg = the_loop.cfg;
        let frequent = cfg.blocks_of(the_loop.id).filter(|&block| the_loop.repetitions(block) >= MIN_REPETITIONS);
        let branches =
            frequent.filter_map(|block| Some((cfg[block].frequency, g.get::<If>(cfg[block].last)?.condition)));
        let invariant = branches.filter(|&(_, condition)| the_loop.is_invariant(g, condition));
        let (_, condition) = invariant.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (the_loop.bounded_iterations(g) >= MIN_REPETITIONS).then_some(condition)
    }

    fn copies(_: &NodeId, _: usize) -> usize {
        1
    }

    fn apply(g: &mut Graph, the_loop: Loop, region: &Region, condition: NodeId, _: usize) {
        let tests = |&id: &NodeId| g.get::<If>(id).is_some_and(|branch| branch.condition == condition);
        let branches: Vec<_> = the_loop.nodes().filter(tests).collect();
        let probability = g.node::<If>(branches[0]).probability;
        g.build_before(the_loop.entry(g), |b| {
            b.if_then(condition, probability, |b| {
                let twin = region.begin_twin(b);
                let pass = region.copy(b, &twin.values, Some(twin.header));
                branches.iter().for_each(|&branch| pass.decide(b, branch, true));
                let values = b.bind(pass.repeats).expect("a loop goes round");
                b.continue_loop(&twin, &values);
            });
        });
        let never = g.truth(false);
        branches.iter().for_each(|&branch| g.set_input(branch, 0, never));
    }
}
