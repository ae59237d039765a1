//! The policies that decide which calls are worth inlining, and the limits that hold for all of them.

use super::receivers::is_fresh;
use sargasso_ir::inlining::{Decision, Policy, Site, Verdict};
use sargasso_ir::runtime::{Advice, Call};
use sargasso_ir::{FunctionId, Graph, Role, Stamp};

/// A callee this small is no larger than a call of it.
const TRIVIAL_SIZE: u32 = 12;
/// A callee this small is inlined wherever it runs more than rarely.
pub const SMALL_SIZE: u32 = 35;
/// The size allowed at a call that runs on every entry. Less frequent calls get their share of it.
const HOT_SIZE: f32 = 325.0;
/// A call this frequent gets all of [`HOT_SIZE`].
const HOT_FREQUENCY: f32 = 0.5;
const RARE_FREQUENCY: f32 = 0.005;
/// A callee that compiled to more bytes than this gains little from losing one call, and costs as much again to
/// compile.
const COMPILED_SIZE: u32 = 2500;
/// A callee of up to this many times the allowed size is tried, if its arguments may fold it.
const TRIAL_FACTOR: f32 = 4.0;
/// Past this many nodes, only small callees are inlined.
const GRAPH_SIZE: usize = 3000;
/// Past this many nodes, only intrinsics are.
const GRAPH_LIMIT: usize = 12_000;
/// Past this many nodes, [`Frugal`] inlines nothing.
const FRUGAL_GRAPH_SIZE: usize = 1000;
const MAX_DEPTH: usize = 18;
/// Chains of adapters that ask to be inlined can be much deeper.
const MAX_ADVISED_DEPTH: usize = 60;
const MAX_RECURSION: usize = 1;

/// The host's policy.
pub fn of<'w>(g: &Graph<'w>) -> &'w dyn Policy {
    g.functions().policy().unwrap_or(&Exploring)
}

/// What to do with a call, which stands at the graph's current position.
pub fn decide(g: &Graph, site: &Site) -> Decision {
    let stack = || g.call_stack(g.current_position());
    let is_adapter = site.callee.advice == Advice::Always || site.callee.size <= TRIVIAL_SIZE;
    match site.callee.advice {
        Advice::Never(reason) => Decision::decline(reason),
        Advice::Intrinsic => Decision::inline("intrinsic"),
        _ if g.node_count() >= GRAPH_LIMIT => Decision::decline("the graph is at its limit"),
        _ if stack().count() >= if is_adapter { MAX_ADVISED_DEPTH } else { MAX_DEPTH } => Decision::decline("too deep"),
        Advice::None if stack().filter(|&active| active == site.function).count() > MAX_RECURSION => {
            Decision::decline("recursive")
        }
        _ => of(g).decide(g, site),
    }
}

pub fn site<'a>(g: &Graph, call: &'a Call, function: FunctionId) -> Site<'a> {
    Site { call, function, callee: g.functions().callee(g, call, function) }
}

/// Weighs what each call gains against what it costs. The gain grows with the call's frequency, and with the arguments
/// that are constants, of an exact type or new objects. A callee that looks too large is built with those arguments,
/// and stays if they fold enough of it away. This is the default.
pub struct Exploring;

/// What a call's arguments promise.
struct Arguments {
    /// Those that are constants, or of a type that is known exactly.
    known: u32,
    /// Those that were just allocated, and may never have to be.
    fresh: u32,
}

impl Arguments {
    fn of(g: &Graph, call: &Call) -> Self {
        let count = |holds: &dyn Fn(_) -> bool| call.arguments.iter().filter(|&&id| holds(id)).count().min(3) as u32;
        let is_exact = |id| matches!(g.stamp(id), Stamp::Reference(stamp) if stamp.exact && stamp.is_non_null());
        Self { known: count(&|id| g.role(id) == Role::Constant || is_exact(id)), fresh: count(&|id| is_fresh(g, id)) }
    }

    fn benefit(&self, call: &Call) -> f32 {
        call.frequency * (1.0 + 0.25 * self.known as f32 + self.fresh as f32)
    }
}

impl Policy for Exploring {
    fn decide(&self, g: &Graph<'_>, &Site { call, callee, .. }: &Site<'_>) -> Decision {
        if callee.advice == Advice::Always || callee.size <= TRIVIAL_SIZE {
            return Decision::inline(if callee.advice == Advice::Always { "asked for" } else { "trivial" });
        }
        let arguments = Arguments::of(g, call);
        let allowed = HOT_SIZE * (arguments.benefit(call) / HOT_FREQUENCY).min(1.0);
        let room = if callee.size <= SMALL_SIZE || arguments.fresh > 0 { 2 * GRAPH_SIZE } else { GRAPH_SIZE };
        let is_hot = call.frequency >= HOT_FREQUENCY;
        match callee.size as f32 {
            _ if call.frequency < RARE_FREQUENCY => Decision::decline("rarely runs"),
            _ if g.node_count() >= room => Decision::decline("the graph is large"),
            _ if callee.compiled_size > COMPILED_SIZE && !(is_hot && arguments.fresh > 0) => {
                Decision::decline("compiles to much code")
            }
            _ if callee.size <= SMALL_SIZE => Decision::inline("small"),
            size if size <= allowed => Decision::inline("worth its size"),
            size if is_hot && arguments.known > 0 && size <= TRIAL_FACTOR * allowed => {
                Decision { verdict: Verdict::Try(allowed as u32), reason: "folds to little" }
            }
            _ => Decision::decline("too large for its benefit"),
        }
    }

    fn priority(&self, g: &Graph<'_>, call: &Call) -> f32 {
        Arguments::of(g, call).benefit(call)
    }
}

/// Inlines each callee that is small enough for the frequency of its call, whatever its arguments are.
pub struct Greedy;

impl Policy for Greedy {
    fn decide(&self, g: &Graph<'_>, &Site { call, callee, .. }: &Site<'_>) -> Decision {
        let allowed = (HOT_SIZE * (call.frequency / HOT_FREQUENCY).min(1.0)).max(SMALL_SIZE as f32);
        match () {
            () if callee.advice == Advice::Always => Decision::inline("asked for"),
            () if g.node_count() >= GRAPH_SIZE && callee.size > TRIVIAL_SIZE => Decision::decline("the graph is large"),
            () if callee.size as f32 <= allowed => Decision::inline("small for its frequency"),
            () => Decision::decline("too large for its frequency"),
        }
    }
}

/// Inlines only small callees, and only into a small graph.
pub struct Frugal;

impl Policy for Frugal {
    fn decide(&self, g: &Graph<'_>, &Site { call, callee, .. }: &Site<'_>) -> Decision {
        match () {
            () if g.node_count() >= FRUGAL_GRAPH_SIZE => Decision::decline("the graph is large"),
            () if callee.advice == Advice::Always => Decision::inline("asked for"),
            () if callee.size <= TRIVIAL_SIZE => Decision::inline("trivial"),
            () if callee.size <= SMALL_SIZE && call.frequency >= RARE_FREQUENCY => Decision::inline("small"),
            () => Decision::decline("only small callees are inlined"),
        }
    }
}

/// Inlines all that it can, up to the limits on depth and growth.
pub struct Everything;

impl Policy for Everything {
    fn decide(&self, _: &Graph<'_>, _: &Site<'_>) -> Decision {
        Decision::inline("everything is")
    }
}

/// Inlines nothing but intrinsics.
pub struct IntrinsicsOnly;

impl Policy for IntrinsicsOnly {
    fn decide(&self, _: &Graph<'_>, _: &Site<'_>) -> Decision {
        Decision::decline("only intrinsics are inlined")
    }
}

/// The standard policies by name. The default comes first.
pub const POLICIES: [(&str, &dyn Policy); 5] = [
    ("exploring", &Exploring),
    ("greedy", &Greedy),
    ("frugal", &Frugal),
    ("everything", &Everything),
    ("intrinsics", &IntrinsicsOnly),
];
