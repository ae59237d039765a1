//! Proves an allocation right, without trusting anything that the allocator computed on the way.
//!
//! It runs the code on symbols: which values each location is known to hold, on all paths. Every operand and state
//! value must be found where the allocation says. At a safepoint objects move, so a reference that the map does not
//! list, and any pointer into an object, turns to garbage, and a later use of it fails the same test.

use crate::{Access, Allocation, Constant, Constraint, Lir, Location, Move, Operand, Origin, RegisterSet, Stop, Value};
use sargasso_ir::ValueClass;

/// A flaw in an allocation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the allocation is wrong at instruction {instruction}: {problem}")]
pub struct CheckError {
    /// The instruction's index.
    pub instruction: u32,
    /// What is wrong there.
    pub problem: String,
}

/// Which location holds which value. One location can hold several, as when an argument has become a parameter.
type Contents = Vec<(Location, Value)>;

/// Checks every operand, move, state and reference map of an allocation.
///
/// # Errors
/// The first flaw found.
pub fn check(lir: &Lir, allocation: &Allocation) -> Result<(), CheckError> {
    let mut entries: Vec<Option<Contents>> = vec![None; lir.blocks.len()];
    entries[0] = Some(Contents::new());
    let pinned = lir.values.iter().fold(RegisterSet::EMPTY, |pinned, value| match value.1 {
        Origin::Pinned(register) => pinned | register,
        _ => pinned,
    });
    let writable = allocation.written - pinned;
    let mut pending = std::collections::BTreeSet::from([0]);
    // Contents only shrink from one round to the next, so a flaw that is found early is still one at the end.
    while let Some(block) = pending.pop_first() {
        let mut machine =
            Machine { lir, allocation, writable, contents: entries[block as usize].clone().unwrap_or_default() };
        for instruction in lir.blocks[block as usize].instructions.clone() {
            machine.execute(block, instruction).map_err(|problem| CheckError { instruction, problem })?;
        }
        machine.contents.sort_unstable();
        machine.contents.dedup();
        for &successor in lir.successors_of(block) {
            let entry = &mut entries[successor as usize];
            let before = entry.as_ref().map(Vec::len);
            let contents = entry.get_or_insert_with(|| machine.contents.clone());
            contents.retain(|pair| machine.contents.binary_search(pair).is_ok());
            if before != Some(contents.len()) {
                pending.insert(successor);
            }
        }
    }
    Ok(())
}

struct Machine<'a> {
    lir: &'a Lir,
    allocation: &'a Allocation,
    /// The registers that the prologue knows may change, less those that hold the host's values.
    writable: RegisterSet,
    contents: Contents,
}

type Outcome = Result<(), String>;

impl Machine<'_> {
    fn execute(&mut self, block: u32, index: u32) -> Outcome {
        let (lir, instruction) = (self.lir, &self.lir.instructions[index as usize]);
        for step in self.allocation.moves_before(index) {
            self.check_write(step.to, step.class)?;
            self.copy(step);
        }
        let operands = || lir.operands_of(index).iter().zip(self.allocation.operands(lir, index).iter().copied());
        if lir.operands_of(index).first().is_some_and(|operand| operand.constraint == Constraint::Edge) {
            self.pass_arguments(lir.operands_of(index), lir.parameters_of(lir.successors_of(block)[0]));
            return Ok(());
        }
        operands().try_for_each(|(operand, location)| self.check_constraint(operand, location))?;
        operands()
            .filter(|(operand, _)| !operand.is_use())
            .try_for_each(|(operand, location)| self.check_write(location, lir.class(operand.value)))?;
        let with = |access| operands().filter(move |(operand, _)| operand.access == access);

        with(Access::Temp).try_for_each(|(_, location)| {
            self.overwrite(location);
            let sharers = operands().filter(|&(_, other)| other == location).count();
            if sharers == 1 { Ok(()) } else { Err(format!("the temporary in {location:?} is shared")) }
        })?;
        with(Access::Use).try_for_each(|(operand, location)| self.expect(operand.value, location))?;
        with(Access::Def).for_each(|(_, location)| self.overwrite(location));
        self.clobber(instruction.clobbers, instruction.is_call || instruction.stop == Stop::Safepoint);
        with(Access::LateUse).try_for_each(|(operand, location)| self.expect(operand.value, location))?;
        if instruction.stop != Stop::Never {
            self.stop(index)?;
        }
        for (operand, location) in with(Access::Def) {
            self.contents.retain(|&(other, value)| other != location && value != operand.value);
            self.contents.push((location, operand.value));
        }
        Ok(())
    }

    fn check_constraint(&self, operand: &Operand, location: Location) -> Outcome {
        let class = self.lir.class(operand.value);
        let satisfied = match (operand.constraint, location) {
            (Constraint::Register | Constraint::Any, Location::Register(register)) => {
                RegisterSet::for_class(class).contains(register)
            }
            (Constraint::Fixed(register), _) => location == Location::Register(register),
            (Constraint::Outgoing(offset), _) => location == Location::Stack(offset),
            (Constraint::Any, _) => operand.is_use(),
            _ => false,
        };
        if satisfied { Ok(()) } else { Err(format!("{operand:?} cannot be in {location:?}")) }
    }

    /// No later use would miss a caller's register, a graph's stack slot, or what is above the spills.
    fn check_write(&self, location: Location, class: ValueClass) -> Outcome {
        let allowed = match location {
            Location::Register(register) => self.writable.contains(register),
            Location::Stack(offset) if offset < self.lir.outgoing_size => {
                offset + class.size() <= self.lir.outgoing_size
            }
            Location::Stack(offset) => {
                offset >= self.lir.outgoing_size + self.lir.slots_size
                    && offset + class.size() <= self.allocation.stack_size
            }
            Location::None | Location::Constant(_) => false,
        };
        if allowed { Ok(()) } else { Err(format!("{location:?} must not be written")) }
    }

    fn holds(&self, location: Location, value: Value) -> bool {
        let by_nature = match self.lir.origin(value) {
            Origin::Constant(_) | Origin::Virtual(_) | Origin::ElidedLock(_) => location == Location::Constant(value),
            Origin::Pinned(register) => location == Location::Register(register),
            Origin::Computed => false,
        };
        by_nature || self.contents.contains(&(location, value))
    }

    fn expect(&self, value: Value, location: Location) -> Outcome {
        if self.holds(location, value) { Ok(()) } else { Err(format!("{value:?} is not in {location:?}")) }
    }

    fn overwrite(&mut self, location: Location) {
        self.contents.retain(|&(other, _)| other != location);
    }

    fn clobber(&mut self, registers: RegisterSet, outgoing: bool) {
        self.contents.retain(|&(location, _)| match location {
            Location::Register(register) => !registers.contains(register),
            Location::Stack(offset) => !outgoing || offset >= self.lir.outgoing_size,
            _ => true,
        });
    }

    fn copy(&mut self, &Move { from, to, class }: &Move) {
        let mut values: Vec<_> =
            self.contents.iter().filter(|&&(location, _)| location == from).map(|&(_, value)| value).collect();
        match from {
            Location::Constant(value) => values.push(value),
            Location::Register(register) if values.is_empty() => {
                values.extend(
                    (0..self.lir.values.len() as u32)
                        .map(Value)
                        .find(|&value| self.lir.origin(value) == Origin::Pinned(register)),
                );
            }
            _ => {}
        }
        // A slot's bytes run on into the slots after it.
        self.contents.retain(|&(location, value)| match (location, to) {
            (Location::Stack(held), Location::Stack(written)) => {
                held + self.lir.class(value).size() <= written || written + class.size() <= held
            }
            _ => location != to,
        });
        self.contents.extend(
            values.into_iter().filter(|&value| self.lir.class(value).size() == class.size()).map(|value| (to, value)),
        );
    }

    /// Wherever an argument is, its parameter now is, and nowhere else.
    fn pass_arguments(&mut self, arguments: &[Operand], parameters: &[Value]) {
        let passed = arguments.iter().zip(parameters).flat_map(|(argument, &parameter)| {
            self.contents
                .iter()
                .filter(move |&&(_, value)| value == argument.value)
                .map(move |&(location, _)| (location, parameter))
        });
        let passed: Contents = passed.collect();
        self.contents.retain(|(_, value)| !parameters.contains(value));
        self.contents.extend(passed);
    }

    fn stop(&mut self, index: u32) -> Outcome {
        let (lir, instruction, map) =
            (self.lir, &self.lir.instructions[index as usize], self.allocation.references(index));
        for (position, &(value, location)) in map.iter().enumerate() {
            self.expect(value, location)?;
            if !lir.class(value).is_reference() || map[..position].iter().any(|&(_, other)| other == location) {
                return Err(format!("the map must not list {value:?} in {location:?}"));
            }
        }
        let survives = |&(location, value): &(Location, Value)| match lir.class(value) {
            ValueClass::Derived => false,
            class if class.is_reference() => {
                lir.origin(value) == Origin::Constant(Constant::Bits(0)) || map.iter().any(|entry| entry.1 == location)
            }
            _ => true,
        };
        let moved = Machine { contents: self.contents.iter().copied().filter(survives).collect(), ..*self };
        let locations = self.allocation.state_locations(index);
        if lir.state_values(instruction.state).count() != locations.len() {
            return Err("the state lacks locations".to_owned());
        }
        for (value, &location) in
            lir.state_values(instruction.state).zip(locations).filter(|&(value, _)| value != Value::NONE)
        {
            moved.expect(value, location)?;
        }
        if instruction.stop == Stop::Safepoint {
            self.contents = moved.contents;
        }
        Ok(())
    }
}
