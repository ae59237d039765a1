//! Inlining. The host says what a call can reach and builds callees; a [`Policy`] decides which, and in what order.

mod dispatch;
mod policy;
mod receivers;

pub use policy::{Everything, Exploring, Frugal, Greedy, IntrinsicsOnly, POLICIES};
pub use sargasso_ir::inlining::{Decision, Policy, Site, Verdict, tree};

use bevy_ecs::system::{Local, Query};
use sargasso_ir::nodes::{Dispatch, Invoke};
use sargasso_ir::runtime::{Advice, Call, Handler, Targets};
use sargasso_ir::{Builder, FunctionId, Graph, InferStamp, Label, Node, NodeId, Probability, Stamp};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// After this many callees have been built and thrown away, no more are tried.
const MAX_FAILED_TRIALS: usize = 4;
const FAILED_TRIAL: Decision = Decision::decline("still large with its arguments");

/// A call in the queue. That of the highest priority goes first, and of nearly equal ones the oldest, whose result
/// later ones may need.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Candidate {
    rank: i32,
    /// A guess from the profile waits for the calls of its rank, as those may reveal the receiver's type.
    may_wait: bool,
    call: Reverse<NodeId>,
}

impl Candidate {
    fn new(g: &Graph, id: NodeId) -> Self {
        let priority = policy::of(g).priority(g, &g.call_of(id));
        Self { rank: (priority.max(1e-6).log2() / 2.0).round() as i32, may_wait: true, call: Reverse(id) }
    }
}

/// Whether a front end should inline the call as it parses. That spares building the call, and lets the result fold
/// into what follows; larger callees wait, so that the best get the room.
pub fn should_inline_at_once(g: &mut Graph, call: &Call, function: FunctionId) -> bool {
    let site = policy::site(g, call, function);
    let is_urgent =
        matches!(site.callee.advice, Advice::Always | Advice::Intrinsic) || site.callee.size <= policy::SMALL_SIZE;
    let decision = is_urgent.then(|| policy::decide(g, &site)).filter(|decision| decision.verdict == Verdict::Inline);
    decision.map(|decision| g.log_inlining(function, decision, g.scopes().len())).is_some()
}

/// Inlines calls, and the calls that this brings in. Dynamic calls become direct where the host knows the target, or
/// type tests with direct calls where it knows likely ones.
pub(crate) fn inline_calls(invokes: Query<(&NodeId, &Invoke)>, mut g: Graph, mut queue: Local<BinaryHeap<Candidate>>) {
    queue.extend(invokes.iter().map(|(&id, _)| Candidate::new(&g, id)));
    while let Some(candidate) = queue.pop() {
        let id = candidate.call.0;
        let is_open = |invoke: &Invoke| !invoke.settled || invoke.dispatch != Dispatch::Direct;
        let Some(invoke) = g.get(id).filter(is_open) else { continue };
        let (call, first_new) = (g.call_of(id), g.id_limit());
        g.set_current_position(g.position(id));
        match targets_of(&mut g, &call, invoke.settled) {
            Targets::One { callee, callable } => bind(&mut g, id, &call, callee, callable),
            Targets::ByReceiver { .. } if invoke.settled => {}
            Targets::ByReceiver { .. } if candidate.may_wait => queue.push(Candidate { may_wait: false, ..candidate }),
            Targets::ByReceiver { cases, otherwise } => {
                dispatch::split_by_receiver(&mut g, id, &call, cases, otherwise)
            }
            Targets::Unknown if call.dispatch == Dispatch::Indirect => {}
            Targets::Unknown => log(&mut g, call.function, Decision::decline("its target is not known")),
        }
        if g.has_failed() {
            return queue.clear();
        }
        g.canonicalize();
        queue.extend(g.nodes_since(first_new).filter(|&id| g.is::<Invoke>(id)).map(|id| Candidate::new(&g, id)));
    }
}

fn targets_of(g: &mut Graph, call: &Call, is_settled: bool) -> Targets {
    match g.functions().targets(g, call) {
        known @ Targets::One { .. } => known,
        likely if is_settled || !matches!(call.dispatch, Dispatch::Virtual | Dispatch::Interface) => likely,
        likely => receivers::guess_target(g, call).unwrap_or(likely),
    }
}

fn log(g: &mut Graph, function: FunctionId, decision: Decision) {
    g.log_inlining(function, decision, g.scopes().len());
}

/// Inlines the call's one target, or else calls it directly.
fn bind(g: &mut Graph, id: NodeId, call: &Call, callee: FunctionId, callable: bool) {
    let decision = policy::decide(g, &policy::site(g, call, callee));
    let direct =
        if callable { Call { function: callee, dispatch: Dispatch::Direct, ..call.clone() } } else { call.clone() };
    let failed_trials = |g: &Graph| g.inlining_log().iter().filter(|record| record.decision == FAILED_TRIAL).count();
    match decision.verdict {
        Verdict::Inline => {
            log(g, callee, decision);
            g.expand_invoke(id, |b, handler| build(b, call, callee, handler));
            g.note_reshaping();
        }
        Verdict::Try(max_nodes) if failed_trials(g) < MAX_FAILED_TRIALS => {
            try_inlining(g, id, [call, &direct], callee, decision, max_nodes)
        }
        verdict => {
            log(g, callee, if verdict == Verdict::Decline { decision } else { Decision::decline("enough were tried") });
            if direct.dispatch != call.dispatch {
                g.update(id, |invoke: &mut Invoke| (invoke.function, invoke.dispatch) = (callee, Dispatch::Direct));
            }
        }
    }
}

fn build(b: &mut Builder, call: &Call, callee: FunctionId, handler: Handler) -> Option<NodeId> {
    b.functions().inline(b, call, callee, handler).unwrap_or_else(|reason| {
        b.fail(reason);
        b.suspend();
        None
    })
}

/// Whether a callee that is being tried stays.
#[derive(Node, Clone, Copy)]
#[node(distinct, stamp)]
struct TrialSucceeds;

impl InferStamp for TrialSucceeds {
    fn stamp(&self, _: &Graph<'_>) -> Stamp {
        Stamp::Condition
    }
}

/// Builds the callee on one side of a branch and the call on the other, and then decides the branch.
fn try_inlining(
    g: &mut Graph,
    id: NodeId,
    [call, direct]: [&Call; 2],
    callee: FunctionId,
    decision: Decision,
    max_nodes: u32,
) {
    let (succeeds, position) = (g.add(TrialSucceeds), g.position(id));
    let (scopes, nodes) = (g.scopes().len(), g.node_count());
    g.expand_invoke(id, |b, mut handler| {
        let ([inlined, called], mut done) = (b.branch(succeeds, Probability::EVEN), Label::default());
        b.resume(called);
        let result = b.invoke(direct, handler.reborrow(), true);
        b.jump(&mut done, result.as_slice());
        b.resume(inlined);
        let result = build(b, call, callee, handler);
        b.jump(&mut done, result.as_slice());
        b.bind(done).and_then(|values| values.first().copied())
    });
    let stays = g.node_count().saturating_sub(nodes) <= max_nodes as usize;
    let outcome = g.truth(stays);
    g.replace(succeeds, outcome);
    if stays {
        g.note_reshaping()
    } else {
        g.discard_scopes(scopes)
    }
    g.set_current_position(position);
    g.log_inlining(callee, if stays { decision } else { FAILED_TRIAL }, scopes);
}

fn is_worth_inlining(g: &Graph, call: &Call, callee: FunctionId) -> bool {
    policy::decide(g, &policy::site(g, call, callee)).verdict != Verdict::Decline
}
