//! The order of the phases.

use crate::loops::{hoisting, peeling, unrolling, unswitching};
use crate::lowering::{accesses, boxes, custom, objects, types};
use crate::{
    Phase, Suite, UnknownPhase, assumptions, block_order, cleanup, conditions, duplication, escape, guards, inlining,
    loads, locks, null_checks, safepoints, strength,
};
use sargasso_ir::Runtime;

/// Optimizes objects, calls and guards as the source program has them.
pub fn high() -> Suite {
    let inlines = |host: &dyn Runtime| host.functions().can_inline();
    let inline = || Phase::optional("inline", inlining::inline_calls).only_if(inlines);
    let loads = || Phase::optional("eliminate-loads", loads::eliminate_loads);
    let conditions = || Phase::optional("eliminate-conditions", conditions::eliminate_conditions);
    let duplicate = || Phase::optional("duplicate-merges", duplication::duplicate_merges);
    let unroll_fully = || Phase::optional("unroll-fully", unrolling::unroll_fully);
    let escapes = || Phase::optional("analyze-escapes", escape::analyze_escapes);
    Suite::from([
        Phase::required("canonicalize", cleanup::canonicalize),
        inline(),
        loads(),
        // A receiver that was loaded from a field may now be a known object.
        inline(),
        loads().again(),
        conditions(),
        // Before code is copied, while each region has a monitor of its own.
        Phase::optional("optimize-locks", locks::optimize_locks),
        duplicate(),
        unroll_fully(),
        // No call is inlined from here on, as its state may have virtual objects.
        escapes(),
        // What objects held may decide branches and loops, which can free more objects.
        duplicate().again(),
        unroll_fully().again(),
        escapes().again(),
        Phase::optional("hoist-invariants", hoisting::hoist_invariants),
        Phase::optional("unswitch-loops", unswitching::unswitch_loops),
        Phase::optional("peel-loops", peeling::peel_loops),
        loads().again(),
        conditions().again(),
        Phase::optional("unroll-partly", unrolling::unroll_partly),
        Phase::optional("merge-assumption-checks", assumptions::merge_assumption_checks),
    ])
    .named("high")
}

/// Fixes where code deoptimizes, then turns objects into memory.
pub fn mid() -> Suite {
    Suite::from([
        Phase::required("insert-safepoints", safepoints::insert_safepoints).only_if(|host| host.polls_in_loops()),
        Phase::required("lower-guards", guards::lower_guards),
        Phase::optional("remove-dead-code", cleanup::remove_dead_code),
        Phase::required("lower-custom", custom::lower_custom),
        Phase::required("rebuild-objects", escape::rebuilding::rebuild_objects)
            .only_if(|host| !host.interrupts_frames()),
        Phase::required("lower-boxes", boxes::lower_boxes),
        Phase::required("lower-barriers", accesses::lower_barriers).only_if(|host| host.lowering().is_some()),
        // Before allocations, which tell it what needs no barrier.
        Phase::required("lower-accesses", accesses::lower_accesses),
        Phase::required("lower-type-tests", types::lower_type_tests),
        Phase::required("lower-allocations", objects::lower_allocations),
        Phase::required("lower-monitors", objects::lower_monitors),
        Phase::required("lower-headers", types::lower_headers),
        // The host's lowerings may have used kinds of its own.
        Phase::required("lower-custom", custom::lower_custom),
    ])
    .named("mid")
}

/// Prepares a graph of machine-level nodes for a back end, and leaves its schedule as a resource.
pub fn low() -> Suite {
    Suite::from([
        Phase::optional("fold-null-checks", null_checks::fold_null_checks)
            .only_if(|host| null_checks::fault_limit(host) > 0),
        Phase::optional("reduce-strength", strength::reduce_strength),
        Phase::required("canonicalize", cleanup::canonicalize),
        Phase::required("schedule", block_order::schedule),
        Phase::optional("order-blocks", block_order::order_blocks),
    ])
    .named("low")
}

/// The high, mid and low suites.
pub fn all() -> Suite {
    high().then(mid()).then(low())
}

/// Whether an optional phase is part of [`economy`]. Those few save more in the back end than they cost.
pub fn is_economical(phase: &str) -> bool {
    ["fold-null-checks", "order-blocks"].contains(&phase)
}

/// The least that gives fair code, for when compile time matters most.
pub fn economy() -> Suite {
    let mut suite = all();
    suite.keep_optional(is_economical);
    suite
}

/// One of these five suites, or else one of their phases.
///
/// # Errors
/// If nothing has this name.
pub fn named(name: &str) -> Result<Suite, UnknownPhase> {
    Ok(match name {
        "high" => high(),
        "mid" => mid(),
        "low" => low(),
        "all" => all(),
        "economy" => economy(),
        _ => Suite::from([all().into_phase(name)?]),
    })
}
