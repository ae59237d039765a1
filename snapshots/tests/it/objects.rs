//! Allocations, accesses, type tests and locks.

use sargasso_ir::nodes::*;
use sargasso_snapshots::check;

#[test]
fn new_is_an_allocation_and_a_call_of_the_constructor() {
    let graph = check("newObject").optimized;
    assert_eq!([graph.count::<NewObject>(), graph.count::<Invoke>(), graph.count::<Guard>()], [1, 1, 0]);
}

#[test]
fn an_array_literal_is_an_allocation_and_unchecked_stores() {
    let graph = check("arrayLiteral").optimized;
    assert_eq!([graph.count::<NewArray>(), graph.count::<StoreElement>(), graph.count::<Guard>()], [1, 2, 0]);
}

#[test]
fn field_accesses_share_one_null_check() {
    let graph = check("copyField").optimized;
    assert_eq!([graph.count::<LoadField>(), graph.count::<StoreField>(), graph.count::<Guard>()], [1; 3]);
}

#[test]
fn each_element_access_has_its_range_check() {
    let graph = check("copyElement").optimized;
    assert_eq!(
        [graph.count::<LoadElement>(), graph.count::<StoreElement>(), graph.count::<IsNull>(), graph.count::<Below>()],
        [1, 1, 1, 2]
    );
}

#[test]
fn unsafe_accesses_are_a_read_and_a_write() {
    let graph = check("copyUnsafe").optimized;
    assert_eq!([graph.count::<Read>(), graph.count::<Write>(), graph.count::<Invoke>()], [1, 1, 0]);
}

#[test]
fn repeated_checks_and_loads_are_made_once() {
    let graph = check("repeatedChecks").optimized;
    assert_eq!(
        [graph.count::<TypeTest>(), graph.count::<LoadField>(), graph.count::<LoadElement>(), graph.count::<Guard>()],
        [1, 1, 1, 2]
    );
}

#[test]
fn only_an_interface_with_one_implementor_is_tested_by_its_exact_class() {
    assert!(check("isSole").optimized.text.contains("of: Gallery$OnlyOne, exact: true"));
    assert!(check("isShape").optimized.text.contains("of: Gallery$Shape)"));
}

#[test]
fn a_locked_region_has_one_monitor() {
    let graph = check("locked").optimized;
    assert_eq!([graph.count::<MonitorId>(), graph.count::<MonitorEnter>(), graph.count::<MonitorExit>()], [1; 3]);
}
