//! The allocator on random LIR. With `SARGASSO_SOAK` set, there is a hundred times as much.

use crate::draft::{Case, PINNED};
use crate::generate::generate;
use crate::simulator::runs_right;
use sargasso_backend::{Allocator, Location, check};

pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..if std::env::var_os("SARGASSO_SOAK").is_some() { 100 * count } else { count }
}

#[test]
fn random_functions_pass_the_checker_and_run() {
    let mut allocator = Allocator::default();
    for seed in seeds(4000) {
        let (lir, registers) = generate(seed);
        let allocation = allocator.allocate(&lir, &registers).clone();
        assert_eq!(check(&lir, &allocation), Ok(()), "seed {seed}");
        assert!(runs_right(&Case { lir, allocation }, seed), "seed {seed}");
    }
}

#[test]
fn only_the_given_registers_are_used() {
    for seed in seeds(500) {
        let (lir, registers) = generate(seed);
        let allocation = Case::new(lir, &registers).allocation;
        let is_outside = |location: &Location, extra| match *location {
            Location::Register(register) => register != extra && !registers.allocatable.contains(register),
            _ => false,
        };
        let mut held = allocation.locations.iter().chain(&allocation.states);
        assert_eq!(held.find(|location| is_outside(location, PINNED)), None, "seed {seed}");
        let mut written = allocation.moves.iter().map(|step| &step.to);
        assert_eq!(written.find(|location| is_outside(location, registers.parking)), None, "seed {seed}");
    }
}

#[test]
fn a_reused_allocator_decides_as_a_fresh_one_does() {
    let mut reused = Allocator::default();
    for seed in seeds(500) {
        let (lir, registers) = generate(seed);
        let [first, second] = [&mut reused, &mut Allocator::default()].map(|allocator| {
            let it = allocator.allocate(&lir, &registers).clone();
            (it.locations, it.moves, it.states, it.maps, it.written, it.stack_size)
        });
        assert!(first == second, "seed {seed}");
    }
}
