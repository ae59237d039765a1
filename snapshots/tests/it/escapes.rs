//! Objects that need not be allocated, and locks that need not be taken.

use sargasso_ir::nodes::*;
use sargasso_snapshots::{Case, Stage, check};

/// With its constructors inlined.
fn optimized(method: &str) -> Stage {
    Case::new(method).inlining().check(method).optimized
}

/// Whether the block that allocates is reached through a branch, and another returns without.
fn allocates_on_one_branch(graph: &Stage) -> bool {
    let blocks = || graph.text.split("\nb");
    blocks().filter(|block| block.contains("= New")).all(|block| block.contains(": Begin"))
        && blocks().any(|block| block.contains(": Begin") && block.contains("Return") && !block.contains("= New"))
}

#[test]
fn an_array_that_never_escapes_is_its_values() {
    let graph = check("localArray").optimized;
    assert_eq!([graph.count::<NewArray>(), graph.count::<LoadElement>(), graph.count::<StoreElement>()], [0; 3]);
    assert!(graph.text.contains("Return(v0)"));
}

#[test]
fn an_array_that_always_escapes_is_allocated_once_with_its_contents() {
    let graph = check("escapingArray").optimized;
    assert_eq!([graph.count::<NewArray>(), graph.count::<StoreElement>(), graph.count::<StoreField>()], [1, 2, 1]);
}

#[test]
fn an_array_that_escapes_on_one_branch_is_allocated_there() {
    let graph = check("arrayOnOneBranch").optimized;
    assert_eq!([graph.count::<NewArray>(), graph.count::<LoadElement>()], [1, 0]);
    assert!(allocates_on_one_branch(&graph));
}

#[test]
fn an_object_that_is_read_after_it_may_have_escaped_is_allocated_only_where_it_does() {
    let graph = optimized("readAfterMerge");
    assert_eq!([graph.count::<NewObject>(), graph.count::<LoadField>()], [1, 0]);
    assert!(graph.text.split("\nb").any(|block| block.contains(": Begin") && block.contains("= New")));
}

#[test]
fn a_guards_state_describes_the_objects_that_are_gone() {
    let graph = optimized("objectInState");
    assert_eq!([graph.count::<NewObject>(), graph.count::<Guard>(), graph.count::<VirtualObject>()], [0, 1, 1]);
    assert!(graph.text.contains("v0, v1, fields: [Gallery$Point.x, Gallery$Point.y])"));
}

#[test]
fn an_object_that_a_loop_replaces_is_a_phi_for_each_field() {
    let graph = optimized("pointsInLoop");
    assert_eq!([graph.count::<NewObject>(), graph.count::<LoadField>(), graph.count::<Phi>()], [0, 0, 3]);
}

#[test]
fn a_lock_on_a_local_object_leaves_nothing() {
    let graph = optimized("localLock");
    assert_eq!([graph.count::<NewObject>(), graph.count::<MonitorEnter>(), graph.count::<MonitorExit>()], [0; 3]);
}

#[test]
fn adjacent_and_nested_regions_of_one_lock_are_one() {
    for method in ["adjacentLocks", "nestedLocks"] {
        let stages = check(method);
        let locking = |graph: &Stage| [graph.count::<MonitorEnter>(), graph.count::<MonitorExit>()];
        assert_eq!([locking(&stages.parsed), locking(&stages.optimized)], [[2, 2], [1, 1]], "{method}");
    }
}
