//! The terms in which inlining is decided, and the log of those decisions.

use crate::runtime::{Call, Callee};
use crate::{FunctionId, Graph, Position, Scope};

/// Decides which calls are inlined. It is not asked where the host's advice or a limit on growth settles that.
pub trait Policy {
    /// What to do with a call, which stands at the graph's current position.
    fn decide(&self, g: &Graph<'_>, site: &Site<'_>) -> Decision;

    /// Calls of a higher priority are decided first, and so get the room that there is.
    fn priority(&self, _: &Graph<'_>, call: &Call) -> f32 {
        call.frequency
    }
}

/// A call, and a function that it reaches.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The call.
    pub call: &'a Call,
    /// The function.
    pub function: FunctionId,
    /// What the host knows of it.
    pub callee: Callee,
}

/// What is to become of a call.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Verdict {
    /// It is inlined.
    Inline,
    /// The callee is built with the call's arguments, and stays if it folds to at most so many nodes.
    Try(u32),
    /// It stays a call.
    Decline,
}

/// A verdict and its reason.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Decision {
    /// The verdict.
    pub verdict: Verdict,
    /// Why, in a few words.
    pub reason: &'static str,
}

impl Decision {
    /// The call is inlined.
    pub const fn inline(reason: &'static str) -> Self {
        Self { verdict: Verdict::Inline, reason }
    }

    /// The call stays.
    pub const fn decline(reason: &'static str) -> Self {
        Self { verdict: Verdict::Decline, reason }
    }
}

/// What was decided of one call.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// Where the call stands.
    pub position: Position,
    /// The function that it reaches.
    pub function: FunctionId,
    /// The decision.
    pub decision: Decision,
    /// The index that the next [`Scope`] had then.
    pub next_scope: u32,
}

impl Record {
    /// Whether the callee's body has taken the call's place.
    pub fn is_inlined(&self) -> bool {
        self.decision.verdict != Verdict::Decline
    }
}

/// The last decision on each call, with its depth in the tree of calls. Those in an inlined body follow its call.
pub fn decisions(g: &Graph<'_>) -> Vec<(usize, Record)> {
    let mut records: Vec<_> = g.inlining_log().iter().rev().copied().collect();
    records.sort_by_key(|record| (record.position.scope, record.position.offset));
    let mut decided = hashbrown::HashSet::new();
    records.retain(|Record { position, function, decision, .. }| {
        decided.insert((position.scope, position.offset, *function)) || decision.verdict != Verdict::Decline
    });
    let calls_in = |scope: u32, depth: usize| {
        let first = records.partition_point(|record| record.position.scope < scope);
        let count = records[first..].partition_point(|record| record.position.scope == scope);
        records[first..first + count].iter().rev().map(move |&record| (depth, record))
    };
    let (mut ordered, mut pending) = (Vec::new(), Vec::from_iter(calls_in(0, 0)));
    while let Some((depth, record)) = pending.pop() {
        ordered.push((depth, record));
        let is_body = |scope: &Scope| scope.function == record.function && scope.caller == Some(record.position);
        if record.is_inlined() && g.scopes().get(record.next_scope as usize).is_some_and(is_body) {
            pending.extend(calls_in(record.next_scope, depth + 1));
        }
    }
    ordered
}

/// The calls as a tree, each with its offset, its last decision and the reason for that.
pub fn tree(g: &Graph<'_>) -> String {
    let line = |(depth, record): (usize, Record)| {
        let (indent, name) = ("  ".repeat(depth + 1), g.functions().function_name(record.function));
        let outcome = if record.is_inlined() { "inlined" } else { "called" };
        format!("{indent}@{} {}: {outcome} ({})\n", record.position.offset, name.escape_debug(), record.decision.reason)
    };
    decisions(g).into_iter().map(line).collect()
}
