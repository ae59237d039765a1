//! Each test breaks one invariant.

use crate::support::*;
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::Handler;
use sargasso_ir::{Builder, Label, NodeId, Probability, Stage, Stamp, verify};

/// `make` builds a graph, and returns the node at fault.
#[track_caller]
fn assert_rejected(problem: &str, make: impl FnOnce(&mut Builder<'_, '_>) -> NodeId) {
    let (culprit, outcome) = build(|b| (make(b), verify(b)));
    let error = outcome.expect_err(problem);
    assert!(error.node == culprit && error.problem.contains(problem), "{error}, and not {culprit:?}: {problem}");
}

/// The nodes of `return x < 0 ? x / y : y`, and then an empty loop before the return.
#[derive(Clone, Copy)]
struct Sample {
    x: NodeId,
    branch: NodeId,
    quotient: NodeId,
    merge: NodeId,
    phi: NodeId,
    header: NodeId,
    exit: NodeId,
}

/// `damage` breaks a valid graph, and returns the node at fault.
#[track_caller]
fn assert_damage(problem: &str, damage: impl FnOnce(&mut Builder<'_, '_>, Sample) -> NodeId) {
    assert_rejected(problem, |b| {
        let [x, y] = parameters(b);
        let negative = less_than(b, x, 0);
        let phi = b.if_else(
            negative,
            Probability::EVEN,
            |b| b.append(Divide { x, y, signed: true, remainder: false }),
            |_| y,
        );
        counted_loop(b, y, |_, _| {});
        let exit = finish(b, phi);
        assert_valid(b);
        let [branch, quotient, merge, header] =
            [all::<If>, all::<Divide>, all::<Merge>, all::<LoopBegin>].map(|f| f(b)[0]);
        damage(b, Sample { x, branch, quotient, merge, phi, header, exit })
    });
}

/// Changes an input, and returns its node.
fn with_input(b: &mut Builder<'_, '_>, id: NodeId, index: usize, input: NodeId) -> NodeId {
    b.set_input(id, index, input);
    id
}

/// Changes a successor, and returns its node.
fn with_successor(b: &mut Builder<'_, '_>, id: NodeId, index: usize, successor: NodeId) -> NodeId {
    b.set_successor(id, index, successor);
    id
}

#[test]
fn a_required_input_is_missing() {
    assert_damage("its input `y` is missing", |b, s| with_input(b, s.quotient, 1, NodeId::NONE));
}

#[test]
fn an_input_was_deleted() {
    assert_damage("its input `value` was deleted", |b, s| {
        b.delete(s.phi);
        s.exit
    });
}

#[test]
fn an_input_has_the_wrong_type() {
    assert_damage("its input `condition` must be of type Condition", |b, s| with_input(b, s.branch, 0, s.x));
}

#[test]
fn operands_differ_in_width() {
    assert_damage("its inputs differ in class", |b, s| {
        let wide = b.i64(3);
        with_input(b, s.quotient, 1, wide)
    });
}

#[test]
fn the_values_of_a_phi_differ_in_class() {
    assert_damage("its inputs differ in class", |b, s| {
        let null = b.null();
        with_input(b, s.phi, 2, null)
    });
}

#[test]
fn a_phi_has_too_many_values() {
    assert_damage("one value for each end", |b, s| {
        b.push_input(s.phi, s.x);
        s.phi
    });
}

#[test]
fn a_phi_is_not_at_a_merge() {
    assert_damage("one value for each end", |b, s| with_input(b, s.phi, 0, s.quotient));
}

#[test]
fn a_deleted_node_still_uses_a_value() {
    assert_damage("its list of usages is out of date", |b, s| {
        let state = frame_state(b, None, &[]);
        b.delete(state);
        b.push_input(state, s.x);
        s.x
    });
}

#[test]
fn a_path_is_left_open() {
    assert_rejected("control does not go on", |b| b.append(Anchor));
}

#[test]
fn a_node_follows_two_others() {
    assert_damage("control does not go on", |b, s| {
        let before = b.predecessor(s.exit);
        let rival = b.add(Anchor);
        b.set_next(rival, s.exit);
        before
    });
}

#[test]
fn a_split_has_one_successor_twice() {
    assert_rejected("one successor twice", |b| {
        let (start, begin, exit, condition) = (b.start(), b.add(Begin), b.add(Unreachable), b.truth(true));
        let branch = b.add(If { condition, if_true: begin, if_false: begin, probability: Probability::EVEN });
        b.set_next(start, branch);
        b.set_next(begin, exit);
        branch
    });
}

#[test]
fn a_split_is_not_followed_by_a_begin() {
    assert_damage("a Unreachable cannot follow it", |b, s| {
        let sink = b.add(Unreachable);
        with_successor(b, s.branch, 1, sink)
    });
}

#[test]
fn a_begin_a_merge_or_a_value_stands_inside_a_block() {
    assert_damage("a Begin cannot follow it", |b, s| {
        let begin = b.add(Begin);
        with_successor(b, s.quotient, 0, begin)
    });
    assert_damage("a Merge cannot follow it", |b, s| with_successor(b, s.quotient, 0, s.merge));
    assert_damage("a Phi cannot follow it", |b, s| with_successor(b, s.quotient, 0, s.phi));
}

#[test]
fn an_end_enters_no_merge() {
    for has_other_user in [false, true] {
        assert_rejected("it must enter one merge", |b| {
            let (start, end) = (b.start(), b.add(End));
            b.set_next(start, end);
            has_other_user.then(|| frame_state(b, None, &[end]));
            end
        });
    }
}

#[test]
fn a_loop_is_entered_by_its_back_edge() {
    assert_damage("its ends are wrong", |b, s| {
        let [entry, back] = [0, 1].map(|index| b.inputs(s.header)[index]);
        b.set_input(s.header, 0, back);
        with_input(b, s.header, 1, entry)
    });
}

#[test]
fn a_merge_has_no_ends() {
    assert_damage("its ends are wrong", |b, _| {
        let ends = b.list(&[]);
        let (merge, sink) = (b.add(Merge { ends }), b.add(Unreachable));
        with_successor(b, merge, 0, sink)
    });
}

#[test]
fn a_loop_exit_names_no_loop() {
    assert_damage("it has no loop", |b, s| with_input(b, all::<LoopExit>(b)[0], 0, s.merge));
}

#[test]
fn control_cannot_be_reached() {
    assert_damage("it cannot be reached", |b, _| b.add(Unreachable));
}

#[test]
fn a_value_is_used_outside_its_branch() {
    assert_damage("does not dominate", |b, s| with_input(b, s.exit, 0, s.quotient));
}

#[test]
fn a_phi_takes_a_value_from_the_other_branch() {
    assert_damage("does not dominate", |b, s| with_input(b, s.phi, 2, s.quotient));
}

#[test]
fn a_value_is_used_earlier_in_its_block() {
    assert_damage("does not dominate", |b, s| {
        let early = b.add(Blackhole { value: s.quotient });
        b.insert_before(s.quotient, early);
        early
    });
}

#[test]
fn values_form_a_cycle_without_a_phi() {
    assert_damage("does not dominate", |b, s| {
        let sum = b.add_constant(s.x, 1);
        b.set_input(s.exit, 0, sum);
        with_input(b, sum, 0, sum)
    });
}

#[test]
fn a_value_is_pinned_to_another_value() {
    #[derive(sargasso_ir::Node, Clone)]
    #[node(pinned)]
    struct Marker {
        #[input(association)]
        place: NodeId,
    }
    assert_damage("it must be pinned to a fixed node", |b, s| b.add(Marker { place: s.x }));
}

#[test]
fn a_handler_uses_the_result_of_its_call() {
    assert_rejected("does not dominate", |b| {
        let mut thrown = Label::default();
        let result = b.invoke(&call(&[], None), Handler::Catch(&mut thrown), false).unwrap();
        finish(b, result);
        b.bind(thrown);
        finish(b, result)
    });
}

#[test]
fn a_loop_is_entered_from_the_side() {
    assert_rejected("entered from the side", |b| {
        let [x] = parameters(b);
        let (negative, mut middle) = (less_than(b, x, 0), Label::default());
        b.jump_if(negative, Probability::EVEN, &mut middle, &[]);
        let the_loop = b.begin_loop(&[], |_| true);
        b.jump(&mut middle, &[]);
        b.bind(middle);
        b.continue_loop(&the_loop, &[]);
        the_loop.header
    });
}

/// `before` builds what comes between a checkpoint and a guard.
#[track_caller]
fn assert_guard_lacks_state(before: impl FnOnce(&mut Builder<'_, '_>, NodeId)) {
    assert_rejected("no checkpoint since the last effect", |b| {
        let x = b.add_parameter(Stamp::I32);
        let negative = less_than(b, x, 0);
        checkpoint(b, &[x]);
        before(b, negative);
        b.forget_state();
        let guard = b.guard(negative, TRAP).unwrap();
        finish(b, x);
        guard
    });
}

#[test]
fn an_effect_comes_between_a_checkpoint_and_a_guard() {
    assert_guard_lacks_state(|b, _| _ = b.append(SpinWait));
}

#[test]
fn an_effect_comes_on_one_path_to_a_guard() {
    assert_guard_lacks_state(|b, condition| b.if_then(condition, Probability::EVEN, |b| _ = b.append(SpinWait)));
}

#[test]
fn the_paths_to_a_guard_have_different_checkpoints() {
    assert_guard_lacks_state(|b, condition| b.if_then(condition, Probability::EVEN, |b| checkpoint(b, &[])));
}

#[test]
fn a_loop_comes_between_a_checkpoint_and_a_guard() {
    assert_guard_lacks_state(|b, condition| counted_loop(b, b.inputs(condition)[0], |_, _| {}));
}

#[test]
fn a_guard_has_no_state_after_states_were_assigned() {
    assert_guard_lacks_state(|b, _| b.advance_to(Stage::StatesAssigned));
}
