//! What each register holds during the walk, and which one a value gets or loses.

use super::walk::{NEVER, Walk};
use super::{Place, Transfer};
use crate::{Location, Origin, Register, RegisterSet, Value};
use std::ops::Range;

/// The distance to a use outside the current loop is at least this.
pub(super) const FAR: u32 = 1 << 30;

impl Walk<'_> {
    /// The registers that would spare the value a move or a spill, best first.
    #[inline]
    pub fn preferences(&self, value: Value, free: RegisterSet) -> [Option<Register>; 2] {
        let state = &self.values[value.index()];
        let for_phi = (state.phi != Value::NONE).then(|| self.values[state.phi.index()].hint).flatten();
        let &[(call, _), ..] = self.liveness.calls_from(self.index + 1) else { return [for_phi, state.hint] };
        if self.liveness.last_use(value).is_none_or(|last| last <= call) {
            return [for_phi, state.hint];
        }
        [for_phi, (free - self.lir.instructions[call as usize].clobbers).first().or(state.hint)]
    }

    #[inline]
    pub fn free_registers(&self, value: Value, blocked: RegisterSet) -> RegisterSet {
        (self.allocatable & RegisterSet::for_class(self.lir.class(value))) - self.occupied - blocked
    }

    /// A register outside `blocked`, emptied if need be by evicting the value whose next use is furthest away.
    pub fn take_register(&mut self, value: Value, blocked: RegisterSet) -> Register {
        let free = self.free_registers(value, blocked);
        let hinted = self.values[value.index()].hint.filter(|&hint| free.contains(hint));
        let register = hinted.or((free - self.promised).first()).or(free.first()).unwrap_or_else(|| {
            let candidates = (self.occupied & RegisterSet::for_class(self.lir.class(value))) - self.locked - blocked;
            let furthest =
                candidates.iter().max_by_key(|&register| self.distance_from(self.occupant(register), self.index));
            furthest.inspect(|&victim| self.evict(victim)).expect("an instruction needs more registers than there are")
        });
        self.allocation.written |= register;
        register
    }

    /// How many instructions after `index` the value is next wanted in a register. In a loop, that may be the next time
    /// round.
    pub fn distance_from(&self, value: Value, index: u32) -> u32 {
        let next = self.liveness.next_use(value, index);
        let Some(blocks) = &self.lir.blocks[self.block as usize].loop_blocks else {
            return next.map_or(NEVER, |next| next - index);
        };
        let Range { start, end } = self.instructions_of(blocks);
        let next_round = || {
            self.liveness
                .next_use(value, start)
                .filter(|&first| first < end && self.liveness.defining_block(value) < blocks.start)
        };
        match next {
            Some(next) if next < end => next - index,
            _ => next_round()
                .map(|first| end - index + first - start)
                .or(next.map(|next| FAR + next - index))
                .unwrap_or(NEVER),
        }
    }

    pub fn instructions_of(&self, blocks: &Range<u32>) -> Range<u32> {
        self.lir.blocks[blocks.start as usize].instructions.start
            ..self.lir.blocks[blocks.end as usize - 1].instructions.end
    }

    #[inline]
    pub fn place_of(&self, value: Value) -> Place {
        match (self.values[value.index()].register, self.lir.origin(value)) {
            (Some(register), _) | (None, Origin::Pinned(register)) => register.into(),
            (None, Origin::Computed) => Place::Slot(value),
            (None, Origin::Constant(_)) if value == Value::NONE => Place::Known(Location::None),
            (None, Origin::Constant(_) | Origin::Virtual(_) | Origin::ElidedLock(_)) => {
                Place::Known(Location::Constant(value))
            }
        }
    }

    pub fn register_of(&self, value: Value) -> Register {
        self.values[value.index()].register.expect("an occupant has a register")
    }

    #[inline]
    pub fn occupant(&self, register: Register) -> Value {
        self.occupants[usize::from(register.0)]
    }

    #[inline]
    pub fn assign(&mut self, value: Value, register: Register, clean: bool) {
        (self.occupants[usize::from(register.0)], self.values[value.index()].register) = (value, Some(register));
        self.occupied |= register;
        self.allocation.written |= register;
        self.clean.set(register, clean);
    }

    #[inline]
    pub fn vacate(&mut self, register: Register) {
        self.values[self.occupants[usize::from(register.0)].index()].register = None;
        self.occupied.set(register, false);
    }

    /// Splits the interval of the register's value here.
    pub fn evict(&mut self, register: Register) {
        if !self.clean.contains(register) {
            self.spill(self.occupant(register), register, self.index, self.frequency());
        }
        self.vacate(register);
    }

    /// Notes a store before the instruction `index`, which is made unless the value is stored at its birth.
    pub fn spill(&mut self, value: Value, from: Register, index: u32, frequency: f32) {
        let state = &mut self.values[value.index()];
        (state.needs_slot, state.eviction_frequency) = (true, state.eviction_frequency + frequency);
        self.record.transfers.push(index, Transfer { value, from: from.into(), to: Place::Slot(value) });
    }

    #[inline]
    pub fn transfer(&mut self, value: Value, from: Place, to: Place) {
        self.record.transfers.push(self.index, Transfer { value, from, to });
    }

    #[inline]
    pub fn frequency(&self) -> f32 {
        self.lir.blocks[self.block as usize].frequency
    }
}
