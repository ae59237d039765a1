//! A second opinion on an allocation. It runs the code along one path, with a fresh token for each result.
//!
//! It can miss a flaw, but one that it finds is real, so the checker must find that too.

use crate::draft::{Case, PINNED};
use fastrand::Rng;
use sargasso_backend::*;
use std::collections::BTreeMap;

const MAX_BLOCKS: usize = 60;
const GARBAGE: u64 = 0;
/// What a collection adds to a reference's token.
const MOVED: u64 = 1 << 32;

struct Machine<'a> {
    case: &'a Case,
    /// What each value is, by the meaning of the LIR.
    tokens: Vec<u64>,
    /// What the registers and the stack's words hold, by the allocation.
    cells: BTreeMap<Location, u64>,
    last_token: u64,
}

/// Whether everything is where the allocation says, on the path with this seed.
pub fn runs_right(case: &Case, seed: u64) -> bool {
    let (lir, mut rng) = (&case.lir, Rng::with_seed(seed));
    let tokens = Vec::from_iter(1..=lir.values.len() as u64);
    let pinned = lir.values.iter().zip(&tokens).filter(|(value, _)| value.1 == Origin::Pinned(PINNED));
    let cells = pinned.map(|(_, &token)| (Location::Register(PINNED), token)).collect();
    let mut machine = Machine { case, last_token: tokens.len() as u64, tokens, cells };
    let path = std::iter::successors(Some(0), |&block| rng.choice(lir.successors_of(block)).copied());
    path.take(MAX_BLOCKS)
        .all(|block| lir.blocks[block as usize].instructions.clone().all(|index| machine.execute(block, index)))
}

fn cells(location: Location, size: u32) -> Vec<Location> {
    match location {
        Location::Stack(offset) => (offset..offset + size).step_by(8).map(Location::Stack).collect(),
        _ => vec![location],
    }
}

impl Machine<'_> {
    fn read(&self, location: Location, size: u32) -> u64 {
        if let Location::Constant(value) = location {
            return self.tokens[value.index()];
        }
        let words = cells(location, size).into_iter().map(|cell| self.cells.get(&cell).copied().unwrap_or(GARBAGE));
        words.reduce(|first, next| if first == next { first } else { GARBAGE }).unwrap_or(GARBAGE)
    }

    fn write(&mut self, location: Location, size: u32, token: u64) {
        self.cells.extend(cells(location, size).into_iter().map(|cell| (cell, token)));
    }

    fn holds(&self, value: Value, location: Location) -> bool {
        value == Value::NONE || self.read(location, self.case.lir.class(value).size()) == self.tokens[value.index()]
    }

    /// The operands with this access. The machine takes no notice of where the allocation claims a fixed one to be.
    fn operands(&self, index: u32, access: Access) -> Vec<(Value, Location)> {
        let Case { lir, allocation } = self.case;
        let all = lir.operands_of(index).iter().zip(allocation.operands(lir, index));
        let placed =
            all.filter(|(operand, _)| operand.access == access).map(|(operand, &at)| match operand.constraint {
                Constraint::Fixed(register) => (operand.value, Location::Register(register)),
                Constraint::Outgoing(offset) => (operand.value, Location::Stack(offset)),
                _ => (operand.value, at),
            });
        placed.collect()
    }

    fn finds(&self, index: u32, access: Access) -> bool {
        self.operands(index, access).into_iter().all(|(value, location)| self.holds(value, location))
    }

    fn execute(&mut self, block: u32, index: u32) -> bool {
        let Case { lir, allocation } = self.case;
        for &Move { from, to, class } in allocation.moves_before(index) {
            self.write(to, class.size(), self.read(from, class.size()));
        }
        if lir.operands_of(index).iter().any(|operand| operand.constraint == Constraint::Edge) {
            let arguments = Vec::from_iter(lir.operands_of(index).iter().map(|it| self.tokens[it.value.index()]));
            let parameters = lir.parameters_of(lir.successors_of(block)[0]);
            parameters.iter().zip(arguments).for_each(|(parameter, token)| self.tokens[parameter.index()] = token);
            return true;
        }
        self.operands(index, Access::Temp).into_iter().for_each(|(_, location)| self.write(location, 8, GARBAGE));
        let finds_early = self.finds(index, Access::Use);
        self.overwrite(index);
        let is_right = finds_early && self.finds(index, Access::LateUse) && self.stop(index);
        for (value, location) in self.operands(index, Access::Def) {
            self.last_token += 1;
            self.tokens[value.index()] = self.last_token;
            self.write(location, 8, self.last_token);
        }
        is_right
    }

    fn overwrite(&mut self, index: u32) {
        let (lir, instruction) = (&self.case.lir, &self.case.lir.instructions[index as usize]);
        let results = self.operands(index, Access::Def).into_iter().map(|(_, location)| location);
        results.chain(instruction.clobbers.iter().map(Location::Register)).for_each(|it| self.write(it, 8, GARBAGE));
        self.write(Location::Stack(0), lir.outgoing_size * u32::from(instruction.is_call), GARBAGE);
    }

    /// Shows the state to a host, whose collector would crash on anything but a reference in the map.
    fn stop(&mut self, index: u32) -> bool {
        let Case { lir, allocation } = self.case;
        let (instruction, map) = (&lir.instructions[index as usize], allocation.references(index));
        let is_map_sound = map.iter().all(|&(value, location)| self.holds(value, location));
        if instruction.stop == Stop::Safepoint {
            self.collect(map);
        }
        let mut state = lir.state_values(instruction.state).zip(allocation.state_locations(index));
        is_map_sound && state.all(|(value, &location)| self.holds(value, location))
    }

    fn collect(&mut self, map: &[(Value, Location)]) {
        let null = self.tokens[crate::generate::NULL.index()];
        let relocate = |token: &mut u64| *token += if *token == null { 0 } else { MOVED };
        let values = self.tokens.iter_mut().zip(&self.case.lir.values);
        values.filter(|(_, (class, _))| class.is_reference()).for_each(|(token, _)| relocate(token));
        map.iter().for_each(|(_, location)| self.cells.get_mut(location).into_iter().for_each(relocate));
    }
}
