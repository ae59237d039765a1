//! Calls, inlining and exceptions.

use sargasso_ir::nodes::*;
use sargasso_snapshots::{Case, check};

#[test]
fn a_static_call_is_an_invoke() {
    let graph = check("staticCall").optimized;
    assert_eq!([graph.count::<Invoke>(), graph.count::<Guard>()], [1, 0]);
    assert!(graph.text.contains("function: Gallery.opaque"));
}

#[test]
fn a_method_that_nothing_overrides_is_called_directly_on_its_checked_receiver() {
    let graph = check("instanceCall").optimized;
    assert_eq!([graph.count::<Invoke>(), graph.count::<IsNull>(), graph.count::<Pi>()], [1, 1, 1]);
    assert!(!graph.text.contains("dispatch:"));
}

#[test]
fn an_interface_with_one_implementor_is_a_type_check_and_a_direct_call() {
    let graph = check("soleImplementor").optimized;
    assert_eq!([graph.count::<TypeTest>(), graph.count::<Invoke>(), graph.count::<If>()], [1, 1, 0]);
    assert!(graph.text.contains("function: Gallery$OnlyOne.value") && !graph.text.contains("dispatch:"));
}

#[test]
fn an_interface_with_many_implementors_keeps_its_call() {
    let graph = check("manyImplementors").optimized;
    assert_eq!([graph.count::<TypeTest>(), graph.count::<Invoke>()], [0, 1]);
    assert!(graph.text.contains("dispatch: Interface"));
}

#[test]
fn getters_are_inlined() {
    let graph = Case::new("getters").inlining().check("getters").optimized;
    assert_eq!([graph.count::<Invoke>(), graph.count::<LoadField>(), graph.count::<Guard>()], [0, 2, 1]);
    assert_eq!(graph.inlining, "  @1 Gallery$Point.x: inlined (trivial)\n  @5 Gallery$Point.y: inlined (trivial)\n");
}

#[test]
fn a_throw_is_an_unwind() {
    let graph = check("rethrow").optimized;
    assert_eq!([graph.count::<Unwind>(), graph.count::<Return>()], [1, 0]);
}

#[test]
fn a_call_in_a_try_has_an_exception_successor() {
    let graph = check("callInTry").optimized;
    assert_eq!(
        [graph.count::<Invoke>(), graph.count::<ExceptionObject>(), graph.count::<TypeTest>(), graph.count::<Unwind>()],
        [1; 4]
    );
}

#[test]
fn a_throw_that_its_own_method_catches_leaves_nothing() {
    let graph = check("caughtAtOnce").optimized;
    assert_eq!([graph.count::<Unwind>(), graph.count::<TypeTest>(), graph.count::<Guard>()], [0; 3]);
}
