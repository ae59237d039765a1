//! Moves guards and loads out of loops. Floating nodes follow by themselves when they are scheduled.
//!
//! A guard before the loop may fail although the loop would never have reached it. It then resumes at the top of the
//! loop, and the host notes the failure, so that the next compilation leaves that loop's guards of that sort in place.

use super::counted::{Counted, Induction};
use super::kills::LoopKills;
use super::ranges::{Predicates, RangeCheck};
use super::{Loop, find_loops};
use crate::guards;
use bevy_ecs::system::{Local, ResMut};
use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::Hunch;
use sargasso_ir::{Graph, NodeId, Stamp, Values};

/// Through how many levels of a nest things move.
const MAX_LEVELS: u32 = 3;
/// What runs no more often than this for each entry into its loop stays there.
const MIN_REPETITIONS: f64 = 1.0;
/// The same for a range check, which takes two or three before the loop.
const MIN_RANGE_REPETITIONS: f64 = 4.0;

/// Hoists out of inner loops first, and then out of those around them.
pub fn hoist_invariants(mut g: Graph, mut cfg: ResMut<ControlFlow>, mut kills: Local<LoopKills>) {
    if !g.may_have::<Checkpoint>() || !find_loops(&g, &mut cfg) {
        return;
    }
    guards::assign_states(&mut g, &cfg);
    for level in 0..MAX_LEVELS {
        cfg.refresh_frequencies(&g);
        let heights = heights(&cfg);
        if !heights.contains(&level) {
            break;
        }
        kills.compute(&g, &cfg);
        for id in cfg.loops().filter(|id| heights[id.0 as usize] == level) {
            Hoister { g: &mut g, the_loop: Loop { cfg: &cfg, id }, kills: &kills, state: None }.run();
        }
        g.canonicalize();
    }
}

/// For each loop, the depth of the deepest nest inside it.
fn heights(cfg: &ControlFlow) -> Vec<u32> {
    let mut heights = vec![0; cfg.loops().len()];
    for (id, parent) in cfg.loops().rev().filter_map(|id| Some((id, cfg[id].parent?))) {
        heights[parent.0 as usize] = heights[parent.0 as usize].max(heights[id.0 as usize] + 1);
    }
    heights
}

struct Hoister<'a, 'w> {
    g: &'a mut Graph<'w>,
    the_loop: Loop<'a>,
    kills: &'a LoopKills,
    /// The state at the loop's entry, once it has been looked for.
    state: Option<Option<NodeId>>,
}

impl Hoister<'_, '_> {
    fn run(&mut self) {
        let (Loop { cfg, id }, the_loop) = (self.the_loop, self.the_loop);
        let (mut spine, counted): (Vec<_>, _) = (the_loop.spine().collect(), Counted::find(self.g, the_loop));
        if let Some(counted) = counted.filter(|counted| counted.max_passes(self.g).is_some()) {
            counted.bound_counter(self.g);
        }
        spine.reverse();
        for block in cfg.blocks_of(id).filter(|&block| cfg[block].in_loop == Some(id)) {
            let is_certain = spine.binary_search(&block).is_ok();
            let hunch = if is_certain { Hunch::InvariantChecks } else { Hunch::ConditionalChecks };
            if the_loop.repetitions(block) > MIN_REPETITIONS {
                cfg.control_nodes(block).iter().for_each(|&node| _ = self.hoist(node, hunch));
            }
        }
        // The limit may have been a load.
        if let Some(counted) = Counted::find(self.g, the_loop) {
            self.hoist_range_checks(&counted, &spine);
        }
    }

    fn hoist(&mut self, id: NodeId, hunch: Hunch) -> Option<()> {
        let g = &*self.g;
        let is_candidate =
            g.is::<Guard>(id) || is_harmless_load(g, id) && !self.kills.kills(self.the_loop.id, g.effects(id).reads);
        let operands = || g.inputs(id).iter().filter(|&&input| !g.is_state(input));
        (is_candidate && operands().all(|&input| self.the_loop.is_invariant(g, input))).then_some(())?;
        self.g.set_current_position(g.position(id));
        let hoisted = if let Some(guard) = self.g.get::<Guard>(id) {
            let (state, trap) = self.speculate(hunch, Some(guard.trap))?;
            self.g.add(Guard { state: Some(state), trap, ..guard })
        } else {
            if let Some(LoadElement { array, index, .. }) = self.g.get(id) {
                self.check_index(array, index, hunch)?;
            }
            self.g.add_like(id, &Values::from_slice(self.g.inputs(id)))
        };
        self.g.insert_before(self.the_loop.entry(self.g), hoisted);
        self.g.replace(id, hoisted);
        self.g.note_reshaping();
        Some(())
    }

    /// No edge shows which test an element's load relies on, so it gets its own. Mostly the same guard has just moved.
    fn check_index(&mut self, array: NodeId, x: NodeId, hunch: Hunch) -> Option<()> {
        let (state, trap) = self.speculate(hunch, None)?;
        let y = self.g.add(ArrayLength { array });
        let condition = self.g.add(Below { x, y });
        let guard = self.g.add(Guard { condition, state: Some(state), negated: false, trap });
        self.g.insert_before(self.the_loop.entry(self.g), guard);
        Some(())
    }

    fn hoist_range_checks(&mut self, counted: &Counted, spine: &[BlockId]) -> Option<()> {
        let (cfg, the_loop) = (self.the_loop.cfg, self.the_loop);
        let is_own = |&&block: &&BlockId| cfg[block].in_loop == Some(the_loop.id);
        let on_spine = spine.iter().filter(is_own).flat_map(|&block| cfg.control_nodes(block)).copied();
        let covered =
            on_spine.skip_while(|&id| !counted.tests_next && id != counted.test).filter(|&id| id != counted.test);
        let (mut checks, mut replaced, mut place) = (Vec::new(), Vec::new(), None);
        for id in covered.filter(|_| the_loop.iterations() >= MIN_RANGE_REPETITIONS) {
            let Some(guard) = self.g.get::<Guard>(id).filter(|guard| !guard.negated) else { continue };
            let Some(check) = self.range_check(guard.condition) else { continue };
            if let Some(allowed) = self.speculate(Hunch::IndexRanges, Some(guard.trap)) {
                place = Some(allowed);
                checks.push(check);
                replaced.push(id);
            }
        }
        let (state, trap) = place?;
        let entry = the_loop.entry(self.g);
        self.g.build_before(entry, |b| Predicates { b, state, trap }.check_ranges(counted, &checks));
        replaced.into_iter().for_each(|id| self.g.remove(id));
        counted.bound_counter(self.g);
        self.g.note_reshaping();
        Some(())
    }

    fn range_check(&mut self, condition: NodeId) -> Option<RangeCheck> {
        let Below { x, y: length } = self.g.get(condition)?;
        let index = self.the_loop.is_invariant(self.g, length).then(|| Induction::of(self.g, self.the_loop, x))??;
        Some(RangeCheck { index, length })
    }

    /// The state and the trap for a guard before the loop.
    fn speculate(&mut self, hunch: Hunch, instead_of: Option<Trap>) -> Option<(NodeId, Trap)> {
        let (entry, g) = (self.the_loop.entry(self.g), &mut *self.g);
        let state =
            (*self.state.get_or_insert_with(|| guards::state_at_end(g, entry).or_else(|| last_checkpoint(g, entry))))?;
        Some((state, g.functions().speculate(g, g.frames(state).next()?, hunch, instead_of)?))
    }
}

/// Whether the node is a load whose object's own stamp shows that it has the cell. Where the load stands proves
/// nothing: it may rely on a test of another value, such as the array that its object came from.
fn is_harmless_load(g: &Graph, id: NodeId) -> bool {
    let type_of = |object| match g.stamp(object) {
        Stamp::Reference(stamp) if stamp.is_non_null() => stamp.bound,
        _ => None,
    };
    if let Some(LoadField { object, field, .. }) = g.get(id) {
        return !g.is_effect(id)
            && type_of(object).is_some_and(|of| g.objects().has_field(of, g.as_object(object), field));
    }
    g.get(id).is_some_and(|LoadElement { array, element, .. }| {
        type_of(array).is_some_and(|of| g.objects().has_elements(of, element))
    })
}

/// The state of a checkpoint in the node's block that no effect has followed.
fn last_checkpoint(g: &Graph, id: NodeId) -> Option<NodeId> {
    let earlier = std::iter::successors(Some(id), |&id| g.predecessor(id).present());
    earlier.take_while(|&id| !g.is_effect(id)).find_map(|id| Some(g.get::<Checkpoint>(id)?.state))
}
