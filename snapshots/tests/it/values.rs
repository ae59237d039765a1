//! Arithmetic, locals and stamps.

use sargasso_ir::nodes::*;
use sargasso_snapshots::check;

#[test]
fn a_sum_is_one_floating_node() {
    let graph = check("add").optimized;
    assert_eq!([graph.count::<Parameter>(), graph.count::<Add>(), graph.count::<Return>()], [2, 1, 1]);
    assert_eq!(graph.text.lines().count(), 5);
}

#[test]
fn a_comparison_as_a_value_needs_no_branch() {
    let graph = check("atMost").optimized;
    assert_eq!([graph.count::<Less>(), graph.count::<Select>(), graph.count::<If>()], [1, 1, 0]);
    assert!(graph.text.contains("Less(v1, v0)"));
}

#[test]
fn exact_addition_is_a_guard_and_no_call() {
    let graph = check("addExact").optimized;
    assert_eq!(
        [graph.count::<Overflows>(), graph.count::<Guard>(), graph.count::<Exact>(), graph.count::<Invoke>()],
        [1, 1, 1, 0]
    );
}

#[test]
fn locals_vanish_and_doubling_is_a_shift() {
    let graph = check("localUsedTwice").parsed;
    assert_eq!(
        [graph.count::<Add>(), graph.count::<Shl>(), graph.count::<Mul>(), graph.count::<FrameState>()],
        [2, 1, 0, 0]
    );
}

#[test]
fn a_call_has_only_the_live_local_in_its_state() {
    let graph = check("localAcrossCall").optimized;
    assert!(graph.text.contains("v2 = Add(v0, v1)") && graph.text.contains("FrameState(_, _, _, v2,"));
}

#[test]
fn a_mask_decides_a_later_test() {
    let graph = check("knownBits").parsed;
    assert!(graph.text.contains("[0, 4660]"));
    assert_eq!([graph.count::<If>(), graph.count::<Invoke>()], [0, 0]);
}

#[test]
fn a_constant_condition_leaves_nothing() {
    let graph = check("constantCondition").parsed;
    assert_eq!([graph.count::<If>(), graph.count::<Invoke>(), graph.count::<StoreField>()], [0, 0, 0]);
}
