//! The walk through one block's instructions.
//!
//! An instruction has two points: its early operands are read at the first, and its late ones and its state at the
//! second. All moves before it happen at once, so each names where its value was before any of them.

use super::liveness::Liveness;
use super::{Allocation, Allocator, Event, Place, Record, ValueState, Visible};
use crate::{Access, Constraint, Instruction, Lir, Location, Operand, Register, RegisterSet, Stop, Value};
use smallvec::SmallVec;
use std::ops::Range;

/// The death of a value that outlives the block, and the distance to a use that never comes.
pub(super) const NEVER: u32 = u32::MAX;

/// A register's content at the edge of a block, and whether the value's slot is known to hold it too.
#[derive(Clone, Copy)]
pub(super) struct Holding {
    pub register: Register,
    pub value: Value,
    pub clean: bool,
}

#[derive(Default)]
pub(super) struct Scratch {
    pub holdings: Vec<Holding>,
    /// For each block that has been walked, its range of `holdings` at its start and at its end.
    pub entries: Vec<Range<u32>>,
    pub exits: Vec<Range<u32>>,
    live_references: Vec<Value>,
    frame_marks: Vec<u32>,
}

pub(super) struct Walk<'a> {
    pub lir: &'a Lir,
    pub liveness: &'a Liveness,
    pub values: &'a mut [ValueState],
    pub record: &'a mut Record,
    pub scratch: &'a mut Scratch,
    pub allocation: &'a mut Allocation,
    pub allocatable: RegisterSet,
    pub occupants: [Value; 64],
    pub occupied: RegisterSet,
    /// The occupied registers whose value is in its slot too.
    pub clean: RegisterSet,
    /// The registers that the current instruction needs as they are.
    pub locked: RegisterSet,
    /// The registers of the current loop's parameters, which their next values will want.
    pub promised: RegisterSet,
    pub block: u32,
    pub index: u32,
}

pub(super) fn run(allocator: &mut Allocator, lir: &Lir, allocatable: RegisterSet) {
    let Allocator { liveness, values, record, walk: scratch, allocation, .. } = allocator;
    record.operands.clear();
    record.operands.resize(lir.operands.len(), Place::Known(Location::None));
    record.events.clear();
    record.states.clear();
    record.references.clear();
    scratch.holdings.clear();
    scratch.entries.clear();
    scratch.exits.clear();
    scratch.frame_marks.clear();
    scratch.frame_marks.resize(lir.frames.len(), u32::MAX);
    allocation.visible.clear();
    allocation.visible.resize(lir.instructions.len(), Visible::default());
    allocation.written = RegisterSet::EMPTY;
    let [occupied, clean, locked, promised] = [RegisterSet::EMPTY; 4];
    let occupants = [Value::NONE; 64];
    let mut walk = Walk {
        lir,
        liveness,
        values,
        record,
        scratch,
        allocation,
        allocatable,
        occupants,
        occupied,
        clean,
        locked,
        promised,
        block: 0,
        index: 0,
    };
    (0..lir.blocks.len() as u32).for_each(|block| walk.walk_block(block));
}

impl Walk<'_> {
    fn walk_block(&mut self, block: u32) {
        sargasso_ir::budget::tick();
        let lir = self.lir;
        let instructions = lir.blocks[block as usize].instructions.clone();
        (self.block, self.index) = (block, instructions.start);
        self.record.events.push(Event::Block(block));
        self.find_deaths();
        self.enter_block();
        self.scratch.live_references.clear();
        self.liveness.live_in(block).iter().for_each(|&value| self.track_reference(value));
        for &parameter in lir.parameters_of(block) {
            self.note_birth(parameter, instructions.start);
        }
        lir.parameters_of(block).iter().for_each(|&parameter| self.release_if_unused(parameter));
        for index in instructions {
            self.index = index;
            self.instruction(&lir.instructions[index as usize]);
        }
        self.leave_block();
    }

    /// Finds the last point at which the block needs each value.
    fn find_deaths(&mut self) {
        let (lir, mark) = (self.lir, self.block + 1);
        let mut needed = |value: Value, point: u32| {
            let state = &mut self.values[value.index()];
            if std::mem::replace(&mut state.death_block, mark) != mark || state.death < point {
                state.death = point;
            }
        };
        for &successor in lir.successors_of(self.block) {
            self.liveness.live_in(successor).iter().for_each(|&value| needed(value, NEVER));
        }
        for index in lir.blocks[self.block as usize].instructions.clone().rev() {
            for frame in lir.frames_of(lir.instructions[index as usize].state) {
                if std::mem::replace(&mut self.scratch.frame_marks[frame as usize], mark) == mark {
                    break;
                }
                lir.values_of(frame).iter().for_each(|&value| needed(value, 2 * index + 1));
            }
            for operand in lir.operands_of(index).iter().filter(|operand| operand.is_use()) {
                match operand.constraint {
                    Constraint::Edge => needed(operand.value, NEVER),
                    _ => needed(operand.value, 2 * index + u32::from(operand.access == Access::LateUse)),
                }
            }
        }
    }

    /// Whether the current block, or one after it, needs the value.
    #[inline]
    pub fn is_needed(&self, value: Value) -> bool {
        self.values[value.index()].death_block == self.block + 1
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let operands = self.lir.operands_of(self.index);
        let (mut reserved, mut has_fixed) = (instruction.clobbers, false);
        self.locked = RegisterSet::EMPTY;
        for operand in operands {
            match (operand.constraint, self.values[operand.value.index()].register) {
                (Constraint::Edge, _) => return,
                (Constraint::Fixed(register), _) => reserved |= register,
                (Constraint::Outgoing(_), _) => has_fixed = true,
                (_, Some(register)) => self.locked |= register,
                (_, None) => {}
            }
        }
        if has_fixed || !reserved.is_empty() {
            self.satisfy_fixed(instruction, reserved);
        }
        let blocked = reserved | self.place_inputs(instruction);
        operands.iter().for_each(|operand| self.release_at(operand.value, 2 * self.index));
        self.choose_results(instruction, blocked);
        if instruction.stop != Stop::Never {
            self.show_to_host(instruction);
        }
        self.finish_instruction(instruction);
    }

    /// Copies operands into their fixed places, and moves other values out of the registers that will be overwritten.
    fn satisfy_fixed(&mut self, instruction: &Instruction, reserved: RegisterSet) {
        let operands = self.lir.operands_of(self.index);
        let mut overwritten = instruction.clobbers;
        for (slot, operand) in instruction.operands.clone().zip(operands) {
            let to = match operand.constraint {
                Constraint::Fixed(register) => register.into(),
                Constraint::Outgoing(offset) => Place::Known(Location::Stack(offset)),
                _ => continue,
            };
            self.record.operands[slot as usize] = to;
            let is_there = operand.is_use() && self.place_of(operand.value) == to;
            if operand.is_use() && !is_there {
                self.transfer(operand.value, self.place_of(operand.value), to);
            }
            if let (Constraint::Fixed(register), false) = (operand.constraint, is_there) {
                overwritten |= register;
            }
        }
        self.locked |= reserved;
        self.allocation.written |= overwritten;
        let mut displaced: SmallVec<[Value; 16]> =
            (overwritten & self.occupied).iter().map(|register| self.occupant(register)).collect();
        if instruction.is_call && !(self.allocatable - self.occupied - reserved).is_empty() {
            displaced.sort_by_key(|&value| self.distance_from(value, self.index + 1));
        }
        displaced.into_iter().for_each(|value| self.displace(value, operands));
    }

    /// Takes a value out of its register. It goes to a free one if it has a use for it, and else to its slot.
    fn displace(&mut self, value: Value, operands: &[Operand]) {
        let read_here =
            |constraint| operands.iter().any(|operand| operand.value == value && operand.constraint == constraint);
        let from = self.register_of(value);
        let to = if read_here(Constraint::Register) {
            Some(self.take_register(value, self.locked))
        } else if self.values[value.index()].death <= 2 * self.index && !read_here(Constraint::Any) {
            return self.vacate(from);
        } else {
            self.free_registers(value, self.locked)
                .first()
                .filter(|_| self.distance_from(value, self.index + 1) != NEVER && self.can_spare(value, operands))
        };
        let Some(to) = to else { return self.evict(from) };
        let clean = self.clean.contains(from);
        self.transfer(value, from.into(), to.into());
        self.vacate(from);
        self.assign(value, to, clean);
        self.locked |= to;
    }

    /// Whether the instruction's operands still find registers if one more of the value's sort is locked.
    fn can_spare(&self, value: Value, operands: &[Operand]) -> bool {
        let wanted = operands.iter().filter(|operand| operand.constraint == Constraint::Register).count();
        ((self.allocatable & RegisterSet::for_class(self.lir.class(value))) - self.locked).len() > wanted
    }

    /// Places the uses and temporaries, and returns the registers that a result must not take.
    fn place_inputs(&mut self, instruction: &Instruction) -> RegisterSet {
        let mut blocked = RegisterSet::EMPTY;
        for (slot, operand) in instruction.operands.clone().zip(self.lir.operands_of(self.index)) {
            let place = match (operand.access, operand.constraint) {
                (Access::Temp, Constraint::Register) => self.take_register(operand.value, self.locked).into(),
                (Access::Use | Access::LateUse, Constraint::Register) => self.load(operand.value).into(),
                (Access::Use | Access::LateUse, Constraint::Any) => self.place_of(operand.value),
                _ => continue,
            };
            self.record.operands[slot as usize] = place;
            if let Place::Known(Location::Register(register)) = place {
                self.locked |= register;
                blocked.set(register, operand.access != Access::Use || blocked.contains(register));
            }
        }
        blocked
    }

    /// The register that holds the value, after loading it if need be.
    #[inline]
    fn load(&mut self, value: Value) -> Register {
        let from = self.place_of(value);
        if let Place::Known(Location::Register(register)) = from {
            return register;
        }
        let register = self.take_register(value, self.locked);
        self.transfer(value, from, register.into());
        if self.lir.is_computed(value) {
            self.assign(value, register, true);
        }
        register
    }

    fn choose_results(&mut self, instruction: &Instruction, mut blocked: RegisterSet) {
        for (slot, operand) in instruction.operands.clone().zip(self.lir.operands_of(self.index)) {
            if (operand.access, operand.constraint) != (Access::Def, Constraint::Register) {
                continue;
            }
            let free = self.free_registers(operand.value, blocked);
            let overwritten = match self.record.operands[instruction.operands.start as usize] {
                Place::Known(Location::Register(first)) => Some(first),
                _ => None,
            };
            let wanted = self
                .preferences(operand.value, free)
                .into_iter()
                .chain([overwritten])
                .flatten()
                .find(|&register| free.contains(register));
            let register = wanted.unwrap_or_else(|| self.take_register(operand.value, blocked));
            self.record.operands[slot as usize] = register.into();
            blocked |= register;
        }
    }

    /// Records the locations of the state's values and of the references.
    fn show_to_host(&mut self, instruction: &Instruction) {
        let (first_state, first_reference) = (self.record.states.len(), self.record.references.len());
        for value in self.lir.state_values(instruction.state) {
            self.record.states.push(self.place_of(value));
            let is_listed = || self.record.references[first_reference..].iter().any(|entry| entry.0 == value);
            if instruction.stop == Stop::Trap
                && self.lir.class(value).is_reference()
                && self.lir.is_computed(value)
                && !is_listed()
            {
                self.list_reference(value);
            }
        }
        if instruction.stop == Stop::Safepoint {
            (0..self.scratch.live_references.len())
                .for_each(|index| self.list_reference(self.scratch.live_references[index]));
        }
        self.allocation.visible[self.index as usize] = Visible {
            state: first_state as u32..self.record.states.len() as u32,
            references: first_reference as u32..self.record.references.len() as u32,
        };
    }

    #[inline]
    fn list_reference(&mut self, value: Value) {
        let register = self.values[value.index()].register;
        self.record.references.push((value, register, register.is_none_or(|register| self.clean.contains(register))));
    }

    /// Lets the late values die, and the results be born.
    fn finish_instruction(&mut self, instruction: &Instruction) {
        let (lir, late) = (self.lir, 2 * self.index + 1);
        let operands = lir.operands_of(self.index);
        lir.state_values(instruction.state).for_each(|value| self.release_at(value, late));
        operands.iter().for_each(|operand| self.release_at(operand.value, late));
        for (slot, operand) in
            instruction.operands.clone().zip(operands).filter(|(_, operand)| operand.access == Access::Def)
        {
            let Place::Known(Location::Register(register)) = self.record.operands[slot as usize] else {
                unreachable!("results are in registers")
            };
            self.assign(operand.value, register, false);
            // The result of a block's last instruction exists only in the first successor.
            let is_last = self.index + 1 == lir.blocks[self.block as usize].instructions.end;
            let next = if is_last {
                lir.blocks[lir.successors_of(self.block)[0] as usize].instructions.start
            } else {
                self.index + 1
            };
            self.note_birth(operand.value, next);
            self.release_if_unused(operand.value);
        }
    }

    fn note_birth(&mut self, value: Value, next: u32) {
        let frequency = self.frequency();
        let state = &mut self.values[value.index()];
        (state.birth, state.birth_frequency) = ((next, state.register), frequency);
        state.needs_slot |= state.register.is_none();
        // The other values that flow into the same parameter should meet this one.
        if let (phi, Some(register)) = (state.phi, state.register) {
            self.values[phi.index()].hint.get_or_insert(register);
        }
        self.record.events.push(Event::Birth(value));
        self.track_reference(value);
    }

    #[inline]
    fn track_reference(&mut self, value: Value) {
        if self.lir.class(value).is_reference() {
            self.values[value.index()].reference_index = self.scratch.live_references.len() as u32;
            self.scratch.live_references.push(value);
        }
    }

    #[inline]
    fn release_at(&mut self, value: Value, point: u32) {
        if self.values[value.index()].death == point && self.is_needed(value) && self.lir.is_computed(value) {
            self.release(value);
        }
    }

    #[inline]
    fn release_if_unused(&mut self, value: Value) {
        if !self.is_needed(value) {
            self.release(value);
        }
    }

    fn release(&mut self, value: Value) {
        self.values[value.index()].death_block = 0;
        self.values[value.index()].register.inspect(|&register| self.vacate(register));
        self.record.events.push(Event::Death(value));
        if self.lir.class(value).is_reference() {
            let (live, index) = (&mut self.scratch.live_references, self.values[value.index()].reference_index);
            live.swap_remove(index as usize);
            if let Some(moved) = live.get(index as usize) {
                self.values[moved.index()].reference_index = index;
            }
        }
    }
}
