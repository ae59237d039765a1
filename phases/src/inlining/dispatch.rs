//! Turns a dynamic call into tests of the receiver's type, each with a direct call.

use super::is_worth_inlining;
use sargasso_ir::nodes::{Dispatch, Invoke, Trap, TypeTest};
use sargasso_ir::runtime::{Call, Handler, ReceiverCase};
use sargasso_ir::{Builder, FunctionId, Graph, Label, NodeId, Probability};
use smallvec::SmallVec;

type Cases = SmallVec<[ReceiverCase; 4]>;

/// Tests for up to this many types beat a dynamic call, even if nothing is inlined.
const ALWAYS_TESTED: usize = 2;
const MAX_TESTED: usize = 4;
/// A rarer case slows the others down by more than it gains.
const MIN_SHARE: f32 = 0.08;

/// Splits the call by the cases that pay. Other receivers take the trap `otherwise`, or the call as it was.
pub fn split_by_receiver(g: &mut Graph, id: NodeId, call: &Call, mut cases: Cases, mut otherwise: Option<Trap>) {
    let seen = cases.len();
    if otherwise.is_none() || seen > ALWAYS_TESTED {
        let pays = |case: &ReceiverCase| {
            case.share >= MIN_SHARE && is_worth_inlining(g, &direct(call, case.callee, case.share), case.callee)
        };
        cases = cases.into_iter().filter(pays).take(MAX_TESTED).collect();
        otherwise = otherwise.filter(|_| cases.len() == seen);
    }
    if cases.is_empty() {
        super::log(g, call.function, super::Decision::decline("none of its receivers pays for a test"));
        return g.update(id, |invoke: &mut Invoke| invoke.settled = true);
    }
    g.expand_invoke(id, |b, mut handler| {
        let trap = otherwise.and_then(|trap| Some((trap, b.functions().state_before(b, call)?)));
        let targets = test_receiver(b, call.arguments[0], &cases, trap);
        let mut done = Label::default();
        let rest = (1.0 - cases.iter().map(|case| case.share).sum::<f32>()).max(0.0);
        finish(b, &Call { frequency: call.frequency * rest, ..call.clone() }, handler.reborrow(), &mut done);
        for Target { callee, share, receivers } in targets {
            let Some(receiver) = b.bind(receivers) else { continue };
            let mut call = direct(call, callee, share);
            call.arguments[0] = receiver[0];
            finish(b, &call, handler.reborrow(), &mut done);
        }
        b.bind(done).and_then(|values| values.first().copied())
    });
}

/// A callee, and the jumps of all the receivers that run it.
struct Target {
    callee: FunctionId,
    share: f32,
    receivers: Label,
}

/// Builds the tests. With a trap and its state the last is a guard; without, the current path goes on with the rest.
fn test_receiver(b: &mut Builder, receiver: NodeId, cases: &Cases, trap: Option<(Trap, NodeId)>) -> Vec<Target> {
    let (mut targets, mut untested) = (Vec::<Target>::new(), 1.0);
    for (index, &ReceiverCase { of, exact, callee, share }) in cases.iter().enumerate() {
        let known = targets.iter().position(|target| target.callee == callee).unwrap_or(targets.len());
        if known == targets.len() {
            targets.push(Target { callee, share: 0.0, receivers: Label::default() });
        }
        let target = &mut targets[known];
        target.share += share;
        let test = TypeTest { object: receiver, of, exact, accepts_null: false };
        let passes = b.add(test);
        if let Some((trap, state)) = trap.filter(|_| index + 1 == cases.len()) {
            b.checkpoint(state);
            let typed = b.guarded(receiver, passes, trap, test.accepted());
            b.jump(&mut target.receivers, &[typed]);
        } else {
            b.if_then(passes, Probability::new(share / untested), |b| {
                let typed = b.assume(receiver, test.accepted());
                b.jump(&mut target.receivers, &[typed]);
            });
            untested -= share;
        }
    }
    targets
}

fn direct(call: &Call, function: FunctionId, share: f32) -> Call {
    Call { function, dispatch: Dispatch::Direct, frequency: call.frequency * share, ..call.clone() }
}

fn finish(b: &mut Builder, call: &Call, handler: Handler, done: &mut Label) {
    let result = b.invoke(call, handler, call.dispatch != Dispatch::Direct);
    b.jump(done, result.as_slice());
}
