//! Inlining. The host says what a call can reach and builds callees; this decides which, and in what order.

mod dispatch;
mod policy;

pub use policy::should_inline_at_once;

use bevy_ecs::system::{Local, Query};
use sargasso_ir::nodes::{Dispatch, Invoke};
use sargasso_ir::runtime::{Call, Targets};
use sargasso_ir::{FunctionId, Graph, NodeId};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A call in the queue. The hottest goes first, and of equally hot ones the oldest, whose result later ones may need.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Candidate {
    heat: i32,
    /// A guess from the profile waits for the calls that are as hot, as those may reveal the receiver's type.
    may_wait: bool,
    call: Reverse<NodeId>,
}

impl Candidate {
    fn new(id: NodeId, invoke: &Invoke) -> Self {
        Self { heat: (invoke.frequency.max(1e-6).log2() / 2.0).round() as i32, may_wait: true, call: Reverse(id) }
    }
}

/// Inlines calls, and the calls that this brings in, hottest first. Dynamic calls become direct where the host knows
/// the target, or type tests with direct calls where it knows likely ones.
pub(crate) fn inline_calls(invokes: Query<(&NodeId, &Invoke)>, mut g: Graph, mut queue: Local<BinaryHeap<Candidate>>) {
    queue.extend(invokes.iter().map(|(&id, invoke)| Candidate::new(id, invoke)));
    while let Some(candidate) = queue.pop() {
        let id = candidate.call.0;
        let is_open = |invoke: &Invoke| !invoke.settled || invoke.dispatch != Dispatch::Direct;
        let Some(invoke) = g.get(id).filter(is_open) else { continue };
        let (call, first_new) = (g.call_of(id), g.id_limit());
        g.set_current_position(g.position(id));
        match g.functions().targets(&g, &call) {
            Targets::One { callee, callable } => bind(&mut g, id, &call, callee, callable),
            Targets::ByReceiver { .. } if invoke.settled => {}
            Targets::ByReceiver { .. } if candidate.may_wait => queue.push(Candidate { may_wait: false, ..candidate }),
            Targets::ByReceiver { cases, otherwise } => {
                dispatch::split_by_receiver(&mut g, id, &call, cases, otherwise)
            }
            Targets::Unknown => {}
        }
        if g.has_failed() {
            return queue.clear();
        }
        g.canonicalize();
        queue.extend(g.nodes_since(first_new).filter_map(|id| Some(Candidate::new(id, &g.get(id)?))));
    }
}

/// Inlines the call's one target, or else calls it directly.
fn bind(g: &mut Graph, id: NodeId, call: &Call, callee: FunctionId, callable: bool) {
    if is_worth_inlining(g, call, callee) {
        g.expand_invoke(id, |b, handler| {
            b.functions().inline(b, call, callee, handler).unwrap_or_else(|reason| {
                b.fail(reason);
                b.suspend();
                None
            })
        });
    } else if callable && call.dispatch != Dispatch::Direct {
        g.update(id, |invoke: &mut Invoke| (invoke.function, invoke.dispatch) = (callee, Dispatch::Direct));
    }
}

fn is_worth_inlining(g: &Graph, call: &Call, callee: FunctionId) -> bool {
    policy::should_inline(g, call, callee, &g.functions().callee(g, call, callee))
}
