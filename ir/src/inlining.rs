//! The terms in which inlining is decided, and the log of those decisions.

use crate::runtime::{Call, Callee};
use crate::{FunctionId, Graph, Position};
use std::fmt::Write;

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
    /// The index that the next [`Scope`](crate::Scope) had then.
    pub next_scope: u32,
}

/// The calls as a tree, each with its offset, its last decision and the reason for that.
pub fn tree(g: &Graph<'_>) -> String {
    let mut records: Vec<_> = g.inlining_log().iter().rev().collect();
    records.sort_by_key(|record| (record.position.scope, record.position.offset));
    let mut decided = hashbrown::HashSet::new();
    records.retain(|Record { position, function, decision, .. }| {
        decided.insert((position.scope, position.offset, *function)) || decision.verdict != Verdict::Decline
    });
    let calls_in = |scope: u32| {
        let first = records.partition_point(|record| record.position.scope < scope);
        let count = records[first..].partition_point(|record| record.position.scope == scope);
        records[first..first + count].iter().rev()
    };
    let (mut text, mut pending) = (String::new(), Vec::from_iter(calls_in(0).map(|record| (1, record))));
    while let Some((depth, Record { position, function, decision, next_scope })) = pending.pop() {
        let (name, is_inlined) = (g.functions().function_name(*function), decision.verdict != Verdict::Decline);
        let (indent, outcome) = (2 * depth, if is_inlined { "inlined" } else { "called" });
        _ = writeln!(
            text,
            "{:indent$}@{} {}: {outcome} ({})",
            "",
            position.offset,
            name.escape_debug(),
            decision.reason
        );
        let scope = g.scopes().get(*next_scope as usize);
        if is_inlined && scope.is_some_and(|scope| scope.function == *function && scope.caller == Some(*position)) {
            pending.extend(calls_in(*next_scope).map(|record| (depth + 1, record)));
        }
    }
    text
}
