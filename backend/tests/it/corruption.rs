//! Breaks the allocations of random functions, one way at a time. Whatever then runs wrong, the checker must reject.

use crate::allocator::seeds;
use crate::draft::Case;
use crate::generate::{NULL, generate};
use crate::simulator::runs_right;
use fastrand::Rng;
use sargasso_backend::{Constraint, Location, Register, RegisterSet, check};

const CASES: u64 = 600;
const PATHS: u64 = 3;

/// `corrupt` gives nothing if the case has nothing of its sort to break.
fn assert_is_caught(corrupt: impl Fn(&mut Case, &mut Rng) -> Option<()>) {
    let mut harmful = 0;
    for seed in seeds(CASES) {
        let (lir, registers) = generate(seed);
        let mut case = Case::new(lir, &registers);
        if corrupt(&mut case, &mut Rng::with_seed(!seed)).is_some() && !(0..PATHS).all(|path| runs_right(&case, path)) {
            assert!(check(&case.lir, &case.allocation).is_err(), "seed {seed}");
            harmful += 1;
        }
    }
    assert!(harmful >= CASES / 20, "only {harmful} corruptions did any harm");
}

fn any<'a, T>(rng: &mut Rng, items: &'a mut [T]) -> Option<&'a mut T> {
    rng.choice(items)
}

/// The next register or word, which most likely holds something else.
fn beside(location: Location) -> Location {
    match location {
        Location::Register(Register(number)) => Location::Register(Register(number ^ 1)),
        Location::Stack(offset) => Location::Stack(offset ^ 8),
        Location::None | Location::Constant(_) => Location::Register(Register(0)),
    }
}

fn displace(location: &mut Location) {
    *location = beside(*location);
}

#[test]
fn a_wrong_operand_location() {
    assert_is_caught(|case, rng| any(rng, &mut case.allocation.locations).map(displace));
}

#[test]
fn a_wrong_state_location() {
    assert_is_caught(|case, rng| any(rng, &mut case.allocation.states).map(displace));
}

#[test]
fn a_dropped_move() {
    assert_is_caught(|case, rng| any(rng, &mut case.allocation.moves).map(|step| step.from = step.to));
}

#[test]
fn a_move_from_the_wrong_place() {
    assert_is_caught(|case, rng| any(rng, &mut case.allocation.moves).map(|step| displace(&mut step.from)));
}

#[test]
fn a_move_to_the_wrong_place() {
    assert_is_caught(|case, rng| any(rng, &mut case.allocation.moves).map(|step| displace(&mut step.to)));
}

#[test]
fn two_moves_out_of_order() {
    assert_is_caught(|case, rng| {
        let moves = &mut case.allocation.moves;
        let dependent = Vec::from_iter((1..moves.len()).filter(|&index| moves[index - 1].from == moves[index].to));
        rng.choice(dependent).map(|index| moves.swap(index - 1, index))
    });
}

#[test]
fn a_value_in_a_clobbered_register() {
    assert_is_caught(|case, rng| {
        let register = RegisterSet::from(Register(rng.u8(..2)));
        any(rng, &mut case.lir.instructions).map(|instruction| instruction.clobbers |= register)
    });
}

#[test]
fn a_violated_fixed_constraint() {
    assert_is_caught(|case, rng| {
        let fixed = case.lir.operands.iter_mut().filter_map(|operand| match &mut operand.constraint {
            Constraint::Fixed(register) => Some(register),
            _ => None,
        });
        rng.choice(Vec::from_iter(fixed)).map(|register| register.0 ^= 1)
    });
}

/// A map cannot be shortened from outside, but an entry for null says nothing.
#[test]
fn a_missing_map_entry() {
    assert_is_caught(|case, rng| any(rng, &mut case.allocation.maps).map(|it| *it = (NULL, Location::Constant(NULL))));
}

#[test]
fn a_stale_map_entry() {
    assert_is_caught(|case, rng| any(rng, &mut case.allocation.maps).map(|(_, location)| displace(location)));
}
