//! Decides which calls are worth inlining, by the callee's size and how often the call runs.

use sargasso_ir::runtime::{Advice, Call, Callee};
use sargasso_ir::{FunctionId, Graph};

/// A callee this small is no larger than a call of it.
const TRIVIAL_SIZE: u32 = 12;
/// A callee this small is inlined wherever it runs more than rarely.
const SMALL_SIZE: u32 = 35;
/// The size allowed at a call that runs on every entry. Less frequent calls get their share of it.
const HOT_SIZE: f32 = 325.0;
/// A call this frequent gets all of [`HOT_SIZE`].
const HOT_FREQUENCY: f32 = 0.5;
const RARE_FREQUENCY: f32 = 0.005;
/// A callee that compiled to more bytes than this gains little from losing one call, and costs as much again to
/// compile.
const COMPILED_SIZE: u32 = 2500;
/// Past this many nodes, only small callees are inlined.
const GRAPH_SIZE: usize = 3000;
/// Past this many nodes, only intrinsics are.
const GRAPH_LIMIT: usize = 12_000;
const MAX_DEPTH: usize = 18;
/// Chains of adapters that ask to be inlined can be much deeper.
const MAX_ADVISED_DEPTH: usize = 60;
const MAX_RECURSION: usize = 1;

/// Whether to inline `function` at `call`, which stands at the graph's current position.
pub fn should_inline(g: &Graph, call: &Call, function: FunctionId, callee: &Callee) -> bool {
    let stack = || g.call_stack(g.current_position());
    match callee.advice {
        Advice::Never => return false,
        Advice::Always => {
            return callee.size == 0 || g.node_count() < GRAPH_LIMIT && stack().count() < MAX_ADVISED_DEPTH;
        }
        Advice::None => {}
    }
    let affordable = match callee.size {
        size if size <= TRIVIAL_SIZE => true,
        _ if callee.compiled_size > COMPILED_SIZE => false,
        size if size <= SMALL_SIZE => call.frequency >= RARE_FREQUENCY && g.node_count() < 2 * GRAPH_SIZE,
        size => size as f32 <= HOT_SIZE * (call.frequency / HOT_FREQUENCY).min(1.0) && g.node_count() < GRAPH_SIZE,
    };
    let depth_limit = if callee.size <= TRIVIAL_SIZE { MAX_ADVISED_DEPTH } else { MAX_DEPTH };
    affordable
        && g.node_count() < GRAPH_LIMIT
        && stack().count() < depth_limit
        && stack().filter(|&active| active == function).count() <= MAX_RECURSION
}

/// Whether a front end should inline the call as it parses. That spares building the call, and lets the result fold
/// into what follows; larger callees wait, so that the hottest get the budget.
pub fn should_inline_at_once(g: &Graph, call: &Call, function: FunctionId, callee: &Callee) -> bool {
    (callee.advice == Advice::Always || callee.size <= SMALL_SIZE) && should_inline(g, call, function, callee)
}
