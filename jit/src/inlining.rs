//! The bodies that callers may copy.

use crate::slot::Slot;
use sargasso_frontend::{Assumption, Built, Callees, Guess, SourceLine, SpeculationLog};
use sargasso_ir::nodes::{LoopBegin, NewArray, NewObject, Safepoint, SafepointCall, StubCall};
use sargasso_ir::runtime::{Advice, Call, Callee};
use sargasso_ir::{DetachedGraph, FunctionId, Graph, Renumbering};
use std::sync::Weak;

/// A function's graph as it was built, with all that its numbers stand for.
pub struct Inlinable {
    pub graph: DetachedGraph,
    /// What the offsets of its positions stand for.
    pub lines: Vec<SourceLine>,
    advice: Advice,
    /// The definition keeps these alive.
    callees: Vec<Weak<Slot>>,
    guesses: Vec<Guess>,
    assumptions: Vec<Assumption>,
    has_foreign_nodes: bool,
    deoptimizes: bool,
    /// Whether it may reach a stub or a poll, whose failure skips the cleanups of the frame that it is in.
    may_fail_past_frame: bool,
}

impl Inlinable {
    /// `callees` are those of `built`, in order.
    pub fn new(g: &Graph<'_>, built: &Built, advice: Advice, callees: Vec<Weak<Slot>>) -> Self {
        let lowers_to_stub =
            |id| g.kind(id).shape().virtualizes && g.is_effect(id) || g.is::<NewObject>(id) || g.is::<NewArray>(id);
        let may_fail = |id| {
            let polls = g.is::<Safepoint>(id) || g.is::<LoopBegin>(id) && g.runtime().polls_in_loops();
            polls || lowers_to_stub(id) || g.is::<StubCall>(id) || g.is::<SafepointCall>(id)
        };
        Self {
            graph: DetachedGraph::encode(g),
            lines: built.lines.clone(),
            advice,
            callees,
            guesses: built.guesses.clone(),
            assumptions: built.assumptions.clone(),
            has_foreign_nodes: built.has_foreign_nodes,
            deoptimizes: g.has_frames(),
            may_fail_past_frame: built.has_foreign_nodes && g.nodes().any(|id| g.kind(id).shape().lowers)
                || g.nodes().any(may_fail),
        }
    }

    /// `logs` are the caller's and the callee's.
    pub fn describe(&self, g: &Graph<'_>, call: &Call, logs: [&SpeculationLog; 2]) -> Callee {
        let is_outdated = || {
            self.guesses.iter().any(|guess| logs.iter().any(|log| log.has_failed(guess)))
                || !self.assumptions.iter().all(Assumption::is_valid)
        };
        let advice = match () {
            () if self.deoptimizes && !call.can_resume(g) => Advice::NO_FRAME,
            () if self.may_fail_past_frame && call.has_handler => {
                Advice::Never("its stubs could skip the caller's cleanups")
            }
            () if is_outdated() => Advice::Never("it is outdated"),
            () => self.advice,
        };
        Callee { size: self.graph.size(), compiled_size: 0, advice }
    }

    /// Makes what the body relies on the caller's too.
    pub fn share_with(&self, caller: &mut Built) -> Renumbering {
        let renumbered =
            |(old, slot): (u32, &Weak<Slot>)| Some((FunctionId(old), caller.callees.insert(slot.upgrade()?)));
        let functions = (Callees::FIRST..).zip(&self.callees).filter_map(renumbered).collect();
        let speculations = caller.guesses.len() as u32;
        caller.guesses.extend(&self.guesses);
        self.assumptions.iter().for_each(|assumption| caller.assume(assumption));
        caller.has_foreign_nodes |= self.has_foreign_nodes;
        Renumbering { functions, speculations }
    }
}
