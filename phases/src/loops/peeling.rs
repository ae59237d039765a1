//! Copies a loop's first round in front of it. The checks and loads that are the same in every round are then known in
//! the loop, with no speculation.

use super::kills::LoopKills;
use super::{Loop, Restructuring, find_loops, restructure};
use crate::copying::Region;
use bevy_ecs::system::{Local, ResMut};
use sargasso_ir::analysis::ControlFlow;
use sargasso_ir::nodes::{Guard, LoadElement, LoadField, Read};
use sargasso_ir::{Graph, Location, NodeId};

const MIN_ITERATIONS: f64 = 4.0;

/// Peels the small loops that repeat a check or a load.
pub fn peel_loops(mut g: Graph, mut cfg: ResMut<ControlFlow>, mut kills: Local<LoopKills>) {
    if find_loops(&g, &mut cfg) {
        kills.compute(&g, &cfg);
        restructure(&mut g, &cfg, Peeling(&kills));
    }
}

struct Peeling<'a>(&'a LoopKills);

impl Restructuring for Peeling<'_> {
    const MAX_WEIGHT: usize = 60;
    type Plan = ();

    fn plan(&self, g: &mut Graph, the_loop: Loop) -> Option<()> {
        let is_repeated = |&id: &NodeId| {
            let is_load = (g.is::<LoadField>(id) || g.is::<LoadElement>(id) || g.is::<Read>(id))
                && g.effects(id).reads != Location::None
                && !self.0.kills(the_loop.id, g.effects(id).reads);
            let operands = || g.inputs(id).iter().filter(|&&input| !g.is_state(input));
            (is_load || g.is::<Guard>(id)) && operands().all(|&input| the_loop.is_invariant(g, input))
        };
        let mut on_spine = the_loop.spine().flat_map(|block| the_loop.cfg.control_nodes(block));
        (on_spine.any(is_repeated) && the_loop.bounded_iterations(g) >= MIN_ITERATIONS).then_some(())
    }

    fn copies((): &(), _: usize) -> usize {
        1
    }

    fn apply(g: &mut Graph, _: Loop, region: &Region, (): (), copies: usize) {
        peel(g, region, copies);
    }
}

/// Copies the first `rounds` of the loop that the region is.
pub fn peel(g: &mut Graph, region: &Region, rounds: usize) {
    let mut values = region.values_from(g, 0);
    g.build_before(g.inputs(region.head)[0], |b| {
        for _ in 0..rounds {
            let pass = region.copy(b, &values, None);
            values = b.bind(pass.repeats).expect("a loop goes round");
        }
    });
    region.enter_with(g, &values);
}
