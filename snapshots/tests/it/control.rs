//! Branches, switches and loops.

use sargasso_ir::nodes::*;
use sargasso_ir::runtime::Hunch;
use sargasso_java::{Counts, Guess, Speculation};
use sargasso_snapshots::{Case, check};

#[test]
fn if_else_is_a_diamond_with_one_phi() {
    let graph = check("ifElse").optimized;
    assert_eq!(
        [graph.count::<If>(), graph.count::<Begin>(), graph.count::<Merge>(), graph.count::<Phi>()],
        [1, 2, 1, 1]
    );
}

#[test]
fn a_branch_never_taken_is_a_guard_until_that_has_failed() {
    let (case, bci) = (Case::new("rareBranch"), 1);
    case.classes.set_counts(case.method, bci, Counts { executed: 9000, taken: 9000, null_seen: false });
    let graph = case.check("rareBranch").optimized;
    assert_eq!([graph.count::<Guard>(), graph.count::<If>(), graph.count::<Invoke>()], [1, 0, 0]);

    case.classes.set_failed(Speculation { method: case.method, bci, guess: Guess::Passes(Reason::Unreached) });
    let graph = case.check("rareBranchOnceTaken").optimized;
    assert_eq!([graph.count::<Guard>(), graph.count::<If>(), graph.count::<Invoke>()], [0, 1, 1]);
}

#[test]
fn a_switch_has_a_phi_with_an_input_for_each_arm() {
    let graph = check("intSwitch").optimized;
    assert_eq!(
        [graph.count::<Switch>(), graph.count::<End>(), graph.count::<Phi>(), graph.count::<If>()],
        [1, 3, 1, 0]
    );
}

#[test]
fn a_switch_on_a_string_tests_the_hash_and_then_the_text() {
    let graph = check("stringSwitch").optimized;
    let calls = |name| graph.text.matches(&format!("function: java.lang.String.{name}")).count();
    assert_eq!([graph.count::<Switch>(), calls("hashCode"), calls("equals")], [2, 1, 2]);
}

#[test]
fn while_and_for_are_the_same_loop() {
    let [with_while, with_for] = ["whileLoop", "forLoop"].map(|name| check(name).optimized);
    assert_eq!(with_while.text.replace("whileLoop", "forLoop"), with_for.text);
    assert_eq!(
        [
            with_for.count::<LoopBegin>(),
            with_for.count::<Phi>(),
            with_for.count::<LoopEnd>(),
            with_for.count::<LoopExit>()
        ],
        [1; 4]
    );
    assert!(with_for.text.contains(", -1)"));
}

#[test]
fn each_loop_that_a_path_leaves_has_an_exit() {
    let graph = check("nestedLoops").optimized;
    // Each loop's own test, the `break`, and two for the labelled one.
    assert_eq!([graph.count::<LoopBegin>(), graph.count::<LoopExit>()], [2, 5]);
}

#[test]
fn an_irreducible_loop_gets_a_copy_of_its_side_entry() {
    let graph = Case::new("Generated.irreducible").check("irreducible").parsed;
    assert_eq!([graph.count::<LoopBegin>(), graph.count::<LoopEnd>()], [1, 1]);
    // The block that subtracts 3 stands before the loop, and in it together with the other.
    assert!(graph.text.contains("Add(v0, -3)") && graph.text.contains("Add(v5, -4)"));
}

#[test]
fn a_counted_loop_needs_no_range_check() {
    let stages = check("countedLoop");
    assert_eq!([stages.parsed.count::<Below>(), stages.optimized.count::<Below>()], [1, 0]);
}

#[test]
fn a_hot_loops_checks_stand_before_it_until_that_has_failed() {
    let case = Case::new("sumTo");
    case.classes.set_counts(case.method, 6, Counts { executed: 100_000, taken: 1000, null_seen: false });
    let guards_in_loops = |text: &str| text.split_once("LoopBegin").map(|(_, loops)| loops.matches("Guard").count());
    let graph = case.check("sumTo").optimized;
    // Eight rounds at once, and the loop for the rest.
    assert_eq!([graph.count::<LoopBegin>(), graph.count::<LoadElement>()], [2, 9]);
    assert_eq!(guards_in_loops(&graph.text), Some(0));

    case.classes.set_failed(Speculation { method: case.method, bci: 4, guess: Guess::Hunch(Hunch::IndexRanges) });
    let graph = case.check("sumToOnceOutOfRange").optimized;
    assert_eq!(guards_in_loops(&graph.text), Some(graph.count::<LoadElement>()));
}
