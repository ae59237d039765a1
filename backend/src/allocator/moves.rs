//! Orders moves that are meant to happen at once, so that none overwrites what another has yet to read.

use super::Move;
use crate::{Location, Register};

#[derive(Clone, Copy, Default)]
struct Cell {
    /// The number of moves still to read it.
    readers: u32,
    /// The move still to write it.
    writer: Option<u32>,
}

#[derive(Default)]
pub struct Sequencer {
    /// The registers, then the words of the stack. All are idle between calls.
    cells: Vec<Cell>,
    moves: Vec<Move>,
}

#[inline]
fn cell_of(location: Location) -> usize {
    match location {
        Location::None | Location::Constant(_) => 0,
        Location::Register(register) => 1 + usize::from(register.0),
        Location::Stack(offset) => 65 + offset as usize / 8,
    }
}

impl Sequencer {
    pub fn reset(&mut self, stack_size: u32) {
        self.cells.clear();
        self.cells.resize(cell_of(Location::Stack(stack_size)), Cell::default());
    }

    #[inline]
    pub fn sequence(&mut self, moves: impl Iterator<Item = Move>, parking: Register, ordered: &mut Vec<Move>) {
        self.moves.clear();
        self.moves.extend(moves.filter(|step| step.from != step.to));
        match self.moves[..] {
            [] => {}
            [only] => ordered.push(only),
            _ => self.sequence_many(Location::Register(parking), ordered),
        }
    }

    fn sequence_many(&mut self, parking: Location, ordered: &mut Vec<Move>) {
        for (step, index) in self.moves.iter().zip(0..) {
            self.cells[cell_of(step.from)].readers += 1;
            self.cells[cell_of(step.to)].writer = Some(index);
        }
        (0..self.moves.len()).for_each(|index| self.drain_from(self.moves[index].to, ordered));
        // What is left are cycles, in which each location has one reader.
        for index in 0..self.moves.len() {
            let step = self.moves[index];
            if self.cells[cell_of(step.to)].writer.take().is_some() {
                ordered.push(Move { to: parking, ..step });
                self.cells[cell_of(step.from)].readers -= 1;
                self.drain_from(step.from, ordered);
                ordered.push(Move { from: parking, ..step });
            }
        }
    }

    /// Makes the move into `location` if nothing will read that any more, then the move into its source, and so on.
    fn drain_from(&mut self, mut location: Location, ordered: &mut Vec<Move>) {
        while let Cell { readers: 0, writer: Some(index) } = self.cells[cell_of(location)] {
            let step = self.moves[index as usize];
            ordered.push(step);
            self.cells[cell_of(location)].writer = None;
            self.cells[cell_of(step.from)].readers -= 1;
            location = step.from;
        }
    }
}
