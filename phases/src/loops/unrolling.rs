//! Unrolls counted loops: wholly if they have a few rounds, and else into a loop that makes several at once, with one
//! test and one poll. The original loop then follows for the rounds that are left.

use super::counted::Counted;
use super::{Loop, Restructuring, find_loops, peeling, restructure};
use crate::copying::Region;
use crate::guards;
use bevy_ecs::system::ResMut;
use sargasso_ir::analysis::ControlFlow;
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, Graph, IntStamp, Label, Location, NodeId, Probability};

const MAX_FULL_ROUNDS: u64 = 16;
const MAX_FULL_WEIGHT: usize = 200;
/// Constant indexes may free a new array and all that it holds.
const NEW_ARRAY_BONUS: usize = 3;
const MAX_FACTOR: usize = 8;
const MAX_UNROLLED_WEIGHT: usize = 64;
/// The unrolled loop should go round at least this often for each entry.
const MIN_UNROLLED_ITERATIONS: f64 = 3.0;

/// Replaces the loops with a few rounds by copies of their bodies.
pub fn unroll_fully(mut g: Graph, mut cfg: ResMut<ControlFlow>) {
    if find_loops(&g, &mut cfg) {
        restructure(&mut g, &cfg, Fully);
    }
}

/// Unrolls the small loops with many rounds.
pub fn unroll_partly(mut g: Graph, mut cfg: ResMut<ControlFlow>) {
    if find_loops(&g, &mut cfg) {
        restructure(&mut g, &cfg, Partly);
    }
}

struct Fully;

impl Restructuring for Fully {
    const MAX_WEIGHT: usize = MAX_FULL_WEIGHT;
    const TAKES_NESTS: bool = true;
    /// How often the test passes, and what the copies may weigh.
    type Plan = (usize, usize);

    fn plan(&self, g: &mut Graph, the_loop: Loop) -> Option<Self::Plan> {
        let counted = Counted::find(g, the_loop)?;
        g.as_int(counted.start(g)).and(g.as_int(counted.limit))?;
        let passes = counted.max_passes(g).filter(|&passes| passes <= MAX_FULL_ROUNDS)?;
        let reads_new_array = |id| g.get::<LoadElement>(id).is_some_and(|load| g.is::<NewArray>(load.array));
        match the_loop.nodes().any(reads_new_array) {
            true => Some((passes as usize, NEW_ARRAY_BONUS * MAX_FULL_WEIGHT)),
            false => the_loop.cfg[the_loop.id].is_innermost.then_some((passes as usize, MAX_FULL_WEIGHT)),
        }
    }

    /// The last copy leaves at its test, which takes the loop with it.
    fn copies(&(passes, max_weight): &Self::Plan, weight: usize) -> usize {
        if passes * weight <= max_weight { passes + 1 } else { 0 }
    }

    fn apply(g: &mut Graph, _: Loop, region: &Region, _: Self::Plan, copies: usize) {
        peeling::peel(g, region, copies);
    }
}

struct Partly;

impl Restructuring for Partly {
    const MAX_WEIGHT: usize = MAX_UNROLLED_WEIGHT / 2;
    type Plan = (Counted, f64);

    fn plan(&self, g: &mut Graph, the_loop: Loop) -> Option<Self::Plan> {
        let iterations = the_loop.bounded_iterations(g);
        let counted = (iterations >= 2.0 * MIN_UNROLLED_ITERATIONS).then(|| Counted::find(g, the_loop))??;
        let lacks_state =
            g.runtime().interrupts_frames() && guards::first_state_with(g, the_loop.header(), |_, phi| phi).is_none();
        let is_slow = the_loop.nodes().any(|id| g.effects(id).reads == Location::Any && g.is_effect(id));
        (!is_slow && !lacks_state).then_some((counted, iterations))
    }

    fn copies(&(_, iterations): &Self::Plan, weight: usize) -> usize {
        let most = (MAX_UNROLLED_WEIGHT / weight.max(1)).min((iterations / MIN_UNROLLED_ITERATIONS) as usize);
        if most < 2 { 0 } else { 1 << most.min(MAX_FACTOR).ilog2() }
    }

    fn apply(g: &mut Graph, the_loop: Loop, region: &Region, (counted, iterations): Self::Plan, factor: usize) {
        let goes_on = Probability::new(1.0 - factor as f32 / iterations as f32);
        let never_wraps = counted.max_passes(g).is_some();
        let left_over = g.build_before(the_loop.entry(g), |b| build_main_loop(b, region, &counted, factor, goes_on));
        region.enter_with(g, &left_over);
        g.update(region.head, |header: &mut LoopBegin| header.is_short |= never_wraps);
        if g.is::<If>(counted.test) {
            let stays = Probability::new(1.0 - 2.0 / (factor + 1) as f32);
            let probability = if counted.stays_if { stays } else { stays.opposite() };
            g.update(counted.test, |branch: &mut If| branch.probability = probability);
        }
    }
}

/// Returns the values with which it ends.
fn build_main_loop(
    b: &mut Builder,
    region: &Region,
    counted: &Counted,
    factor: usize,
    goes_on: Probability,
) -> sargasso_ir::Values {
    let (main, mut done) = (region.begin_twin(b), Label::default());
    let own = |phi| main.values[region.phis.binary_search(&phi).expect("it is one of the header's")];
    if let Some(state) = guards::first_state_with(b, region.head, |_, phi| own(phi)) {
        b.checkpoint(state);
    }
    let has_room = all_pass(b, counted, own(counted.counter), factor);
    let is_near_end = b.not(has_room);
    b.if_then(is_near_end, goes_on.opposite(), |b| {
        b.exit_loop(&main);
        b.jump(&mut done, &main.values);
    });
    let mut values = main.values.clone();
    for _ in 0..factor {
        let pass = region.copy(b, &values, Some(main.header));
        pass.decide(b, counted.test, counted.stays_if);
        values = b.bind(pass.repeats).expect("a loop goes round");
    }
    b.continue_loop(&main, &values);
    b.bind(done).expect("the loop has an exit")
}

/// The condition that the test passes in the next `rounds`. The limit moves nearer, and stops at the end of its range.
fn all_pass(g: &mut Graph, counted: &Counted, counter: NodeId, rounds: usize) -> NodeId {
    let (sign, any) = (counted.stride.signum(), IntStamp::any(g.int_stamp(counter).bits()));
    let before = |g: &mut Graph, x, y| g.add(if sign > 0 { Less { x, y } } else { Less { x: y, y: x } });
    let margin = counted.stride * (rounds as i64 - 1) - if counted.is_inclusive { sign } else { 0 };
    let edge = if sign > 0 { any.min() } else { any.max() };
    let (if_true, if_false, least) =
        (g.int_like(counter, edge), g.add_constant(counted.limit, -margin), g.int_like(counter, edge + margin));
    let condition = before(g, counted.limit, least);
    let (limit, tested) = (g.add(Select { condition, if_true, if_false }), g.add_constant(counter, counted.lead()));
    before(g, tested, limit)
}
