//! One small function for each flaw, which the checker must name at the right instruction.

use crate::draft::*;
use sargasso_backend::Access::{Def, LateUse, Temp, Use};
use sargasso_backend::*;
use sargasso_ir::ValueClass::{self, *};

const R0: Location = Location::Register(Register(0));
const R1: Location = Location::Register(Register(1));
const R2: Location = Location::Register(Register(2));
const FIRST_SPILL: u32 = OUTGOING_SIZE + SLOTS_SIZE;

/// Allocates three integer and two floating-point registers to what `body` adds to the definitions of two values.
fn case(classes: [ValueClass; 2], body: impl FnOnce(&mut Draft, [Value; 2])) -> Case {
    let mut draft = Draft::default();
    let values = classes.map(|class| draft.value(class));
    plain(&mut draft, &values.map(|value| (value, Def)));
    body(&mut draft, values);
    Case::new(draft.finish(), &register_file(3, 2))
}

fn plain(draft: &mut Draft, operands: &[(Value, Access)]) {
    let operands = operands.iter().map(|&(value, access)| operand(value, access, Constraint::Register));
    draft.push(&Vec::from_iter(operands), Instruction::default());
}

fn call(draft: &mut Draft) {
    draft.push(&[], Instruction { clobbers: RegisterSet::ALL - PINNED, is_call: true, ..Instruction::default() });
}

fn stop(draft: &mut Draft, stop: Stop, values: &[Value]) {
    let state = Some(draft.frame(None, values));
    draft.push(&[], Instruction { stop, state, ..Instruction::default() });
}

#[track_caller]
fn assert_rejected(mut case: Case, corrupt: impl FnOnce(&mut Case), instruction: u32, problem: &str) {
    corrupt(&mut case);
    let error = check(&case.lir, &case.allocation).expect_err("the flaw is found");
    assert!(error.instruction == instruction && error.problem.contains(problem), "{error}");
}

/// Both values are used, and a third operand is added.
fn with_third(second: Access, third: Access) -> Case {
    case([I64; 2], |d, [x, y]| {
        let z = d.value(I64);
        plain(d, &[(x, Use), (y, second), (z, third)]);
        plain(d, &[]);
    })
}

/// Both values are stored before instruction 1 and loaded before instruction 2.
fn across_a_call(class: ValueClass) -> Case {
    case([class; 2], |d, [x, y]| {
        call(d);
        plain(d, &[(x, Use), (y, Use)]);
    })
}

/// Moves the second spill slot.
fn move_slot(case: &mut Case, offset: u32) {
    let slot = case.allocation.moves[1].to;
    let locations = case.allocation.moves.iter_mut().flat_map(|step| [&mut step.from, &mut step.to]);
    locations.filter(|location| **location == slot).for_each(|location| *location = Location::Stack(offset));
}

/// The first value is in the state at instruction 1, and the second is used after it.
fn across_a_stop(classes: [ValueClass; 2], sort: Stop) -> Case {
    case(classes, |d, [x, y]| {
        stop(d, sort, &[x]);
        plain(d, &[(y, Use)]);
    })
}

#[test]
fn an_operand_where_another_value_is() {
    assert_rejected(with_third(Use, Def), |it| it.allocation.locations.swap(2, 3), 1, "is not in");
}

#[test]
fn an_operand_in_the_wrong_sort_of_place() {
    for place in [Location::Register(Register(32)), Location::Stack(FIRST_SPILL), Location::None] {
        assert_rejected(with_third(Use, Def), |it| it.allocation.locations[4] = place, 1, "cannot be in");
    }
}

#[test]
fn a_violated_constraint() {
    for constraint in [Constraint::Fixed(Register(2)), Constraint::Outgoing(0)] {
        assert_rejected(with_third(Use, Def), |it| it.lir.operands[2].constraint = constraint, 1, "cannot be in");
    }
}

#[test]
fn a_result_over_a_late_operand() {
    assert_rejected(with_third(LateUse, Def), |it| it.allocation.locations[4] = R1, 1, "is not in");
}

#[test]
fn a_temporary_in_an_operands_register() {
    assert_rejected(with_third(Use, Temp), |it| it.allocation.locations[4] = R0, 1, "is shared");
}

#[test]
fn a_value_kept_in_a_clobbered_register() {
    let clobber = |it: &mut Case| it.lir.instructions[1].clobbers |= Register(1);
    assert_rejected(across_a_stop([I64; 2], Stop::Trap), clobber, 2, "is not in");
    assert_rejected(with_third(LateUse, Def), clobber, 1, "is not in");
}

#[test]
fn a_dropped_store_or_load() {
    for index in 0..4 {
        let drop = |it: &mut Case| it.allocation.moves[index].from = it.allocation.moves[index].to;
        assert_rejected(across_a_call(I64), drop, 2, "is not in");
    }
}

#[test]
fn a_move_that_is_too_narrow() {
    assert_rejected(across_a_call(I64), |it| it.allocation.moves[0].class = I32, 2, "is not in");
}

#[test]
fn slots_that_overlap() {
    assert_rejected(across_a_call(V256), |it| move_slot(it, FIRST_SPILL + 16), 2, "is not in");
}

#[test]
fn a_value_kept_among_the_outgoing_arguments() {
    assert_rejected(across_a_call(I64), |it| move_slot(it, 0), 2, "is not in");
}

#[test]
fn a_spill_outside_the_room_for_spills() {
    assert_rejected(across_a_call(I64), |it| move_slot(it, OUTGOING_SIZE), 1, "must not be written");
    assert_rejected(across_a_call(V128), |it| it.allocation.stack_size -= 8, 1, "must not be written");
}

#[test]
fn a_register_that_the_prologue_does_not_know_of() {
    assert_rejected(
        with_third(Use, Temp),
        |it| it.allocation.written.set(Register(2), false),
        1,
        "must not be written",
    );
}

#[test]
fn a_result_in_a_pinned_register() {
    let overwrite = |it: &mut Case| {
        it.lir.add_value(I64, Origin::Pinned(PINNED));
        (it.allocation.locations[4], it.allocation.written) = (Location::Register(PINNED), RegisterSet::ALL);
    };
    assert_rejected(with_third(Use, Def), overwrite, 1, "must not be written");
}

/// Only the way round the loop is wrong, which the checker sees after it has passed the use once.
#[test]
fn a_back_edge_that_swaps_what_it_should_keep() {
    let swapping = case([I64; 2], |d, first| {
        let [x, y] = [d.value(I64), d.value(I64)];
        let header = d.block(&[x, y]);
        d.jump(header, &first);
        d.enter(header, 10.0, false);
        call(d);
        plain(d, &[(x, Use), (y, Use)]);
        d.jump(header, &[y, x]);
        d.close_loop(header);
    });
    assert!(!swapping.allocation.moves_before(4).is_empty());
    let keep = |it: &mut Case| it.lir.operands.swap(6, 7);
    assert_rejected(swapping, keep, 3, "is not in");
}

#[test]
fn a_value_that_only_one_side_of_a_branch_keeps() {
    for side in [1, 2] {
        let diamond = case([I64; 2], |d, [x, _]| {
            let [left, right, merge] = [(); 3].map(|()| d.block(&[]));
            d.lead_to(&[left, right]);
            for block in [left, right] {
                d.enter(block, 0.5, false);
                d.jump(merge, &[]);
            }
            d.enter(merge, 1.0, false);
            plain(d, &[(x, Use)]);
        });
        assert_rejected(diamond, |it| it.lir.instructions[side].clobbers |= Register(0), 3, "is not in");
    }
}

#[test]
fn a_wrong_state_location() {
    for (sort, place) in [(Stop::Trap, R1), (Stop::Safepoint, R2), (Stop::Trap, Location::None)] {
        assert_rejected(across_a_stop([I64; 2], sort), |it| it.allocation.states[0] = place, 1, "is not in");
    }
}

#[test]
fn a_state_with_too_few_locations() {
    assert_rejected(
        across_a_stop([I64; 2], Stop::Trap),
        |it| it.lir.instructions[1].state = None,
        1,
        "lacks locations",
    );
}

/// The allocator was told that the value is a number.
#[test]
fn a_reference_that_the_map_lacks() {
    for (number, reference) in [(I64, Reference), (I32, Narrow)] {
        let becomes = |value: usize| move |it: &mut Case| it.lir.values[value].0 = reference;
        assert_rejected(across_a_stop([number; 2], Stop::Trap), becomes(1), 1, "is not in");
        assert_rejected(across_a_stop([number; 2], Stop::Safepoint), becomes(1), 1, "is not in");
        assert_rejected(across_a_stop([number; 2], Stop::Safepoint), becomes(2), 2, "is not in");
    }
}

#[test]
fn a_map_entry_that_is_stale_doubled_or_no_reference() {
    let references = || across_a_stop([Reference; 2], Stop::Safepoint);
    assert_rejected(references(), |it| it.allocation.maps[1].1 = R2, 1, "is not in");
    assert_rejected(references(), |it| it.allocation.maps[1] = it.allocation.maps[0], 1, "must not list");
    assert_rejected(references(), |it| it.lir.values[2].0 = I64, 1, "must not list");
}

#[test]
fn a_derived_pointer_across_a_safepoint() {
    let resumes = |it: &mut Case| it.lir.instructions[1].stop = Stop::Safepoint;
    assert_rejected(across_a_stop([Reference, Derived], Stop::Trap), resumes, 2, "is not in");
}
