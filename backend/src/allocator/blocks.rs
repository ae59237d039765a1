//! Chooses what the registers hold at the start of a block, and has each edge into it make that so.

use super::liveness::Liveness;
use super::registers::FAR;
use super::walk::{Holding, Walk};
use super::{Place, Transfer};
use crate::lir::slice;
use crate::{Location, Origin, Register, RegisterSet, Value};
use smallvec::SmallVec;
use std::ops::Range;

/// A call that runs on this share of a loop's iterations decides which values are worth a register there.
const HOT_CALL_SHARE: f32 = 0.4;
/// The registers of each sort that a loop's own values are left, by the values that it uses and by those that it does
/// not.
const ROOM_LEFT_BY_USED: usize = 2;
const ROOM_LEFT_BY_UNUSED: usize = 6;

type Holdings = SmallVec<[Holding; 32]>;

fn find(holdings: &[Holding], value: Value) -> Option<&Holding> {
    holdings.iter().find(|holding| holding.value == value)
}

/// What decides which values are in registers at the top of a loop.
struct LoopBody<'a> {
    liveness: &'a Liveness,
    instructions: Range<u32>,
    has_calls: bool,
    /// The first call that most iterations make.
    hot_call: Option<u32>,
}

impl<'a> LoopBody<'a> {
    fn new(liveness: &'a Liveness, instructions: Range<u32>, frequency: f32) -> Self {
        let calls = || liveness.calls_from(instructions.start).iter().take_while(|call| call.0 < instructions.end);
        let hot_call = calls().find(|call| call.1 >= HOT_CALL_SHARE * frequency).map(|call| call.0);
        Self { liveness, has_calls: calls().next().is_some(), hot_call, instructions }
    }

    fn first_use(&self, value: Value) -> Option<u32> {
        self.liveness.next_use(value, self.instructions.start).filter(|&first| first < self.instructions.end)
    }
}

impl Walk<'_> {
    pub(super) fn enter_block(&mut self) {
        let (lir, block) = (self.lir, self.block);
        self.occupied.iter().for_each(|register| self.vacate(register));
        let walked: SmallVec<[u32; 4]> =
            lir.predecessors_of(block).iter().copied().filter(|&from| from < block).collect();
        let frequency = |from: u32| lir.blocks[from as usize].frequency;
        if let Some(primary) =
            walked.iter().copied().reduce(|best, from| if frequency(from) > frequency(best) { from } else { best })
        {
            match lir.blocks[block as usize].loop_blocks.as_ref() {
                Some(blocks) if blocks.start == block => self.enter_loop(primary, self.instructions_of(blocks)),
                _ if lir.predecessors_of(block).len() == 1 && lir.parameters_of(block).is_empty() => {
                    self.inherit(primary)
                }
                _ => self.enter_merge(primary, &walked),
            }
        }
        let entry = self.save_holdings();
        self.scratch.entries.push(entry);
        walked
            .into_iter()
            .filter(|&from| lir.successors_of(from).len() == 1)
            .for_each(|from| self.resolve_edge(from, block));
        self.find_promised();
    }

    pub(super) fn leave_block(&mut self) {
        let exit = self.save_holdings();
        self.scratch.exits.push(exit);
        if let &[target] = self.lir.successors_of(self.block)
            && target <= self.block
        {
            self.resolve_edge(self.block, target);
        }
    }

    fn save_holdings(&mut self) -> Range<u32> {
        let start = self.scratch.holdings.len() as u32;
        for register in self.occupied.iter() {
            self.scratch.holdings.push(Holding {
                register,
                value: self.occupant(register),
                clean: self.clean.contains(register),
            });
        }
        start..self.scratch.holdings.len() as u32
    }

    fn exit_of(&self, block: u32) -> &[Holding] {
        slice(&self.scratch.holdings, &self.scratch.exits[block as usize])
    }

    /// The registers at the end of `from` whose values flow into this block as they are.
    fn surviving(&self, from: u32) -> Holdings {
        let live_in = self.liveness.live_in(self.block);
        self.exit_of(from).iter().filter(|holding| live_in.binary_search(&holding.value).is_ok()).copied().collect()
    }

    fn inherit(&mut self, from: u32) {
        for index in self.scratch.exits[from as usize].clone() {
            let Holding { register, value, clean } = self.scratch.holdings[index as usize];
            if self.is_needed(value) {
                self.assign(value, register, clean);
            }
        }
    }

    /// Follows the most frequent predecessor, but has no other load a value that a call would evict before its use.
    fn enter_merge(&mut self, primary: u32, walked: &[u32]) {
        let until_call = self.liveness.calls_from(self.index).first().map_or(FAR, |&(call, _)| call - self.index);
        for Holding { register, value, .. } in self.surviving(primary) {
            let elsewhere = || walked.iter().map(|&from| find(self.exit_of(from), value));
            if elsewhere().all(|holding| holding.is_some()) || self.distance_from(value, self.index) <= until_call {
                let clean = elsewhere().flatten().all(|holding| holding.clean);
                self.assign(value, register, clean);
            }
        }
        for position in 0..self.lir.parameters_of(self.block).len() {
            self.place_parameter(primary, position);
        }
    }

    /// Gives registers to the values that the loop uses first, and loads them before it.
    fn enter_loop(&mut self, entry: u32, instructions: Range<u32>) {
        let body = LoopBody::new(self.liveness, instructions, self.frequency());
        let (wanted, parameters) = (self.wanted_in(&body), self.lir.parameters_of(self.block));
        let (kept, others): (Holdings, Holdings) =
            self.surviving(entry).into_iter().partition(|holding| wanted.contains(&holding.value));
        kept.iter().for_each(|holding| self.assign(holding.value, holding.register, holding.clean));
        for position in (0..parameters.len()).filter(|&position| wanted.contains(&parameters[position])) {
            self.place_parameter(entry, position);
        }
        let taken = others.iter().fold(RegisterSet::EMPTY, |taken, holding| taken | holding.register);
        for &value in &wanted {
            let (free, is_placed) =
                (self.free_registers(value, RegisterSet::EMPTY), self.values[value.index()].register.is_some());
            if let Some(register) = (free - taken).first().or(free.first()).filter(|_| !is_placed) {
                self.assign(value, register, true);
            }
        }
        others.into_iter().for_each(|holding| self.keep_if_harmless(holding, &body));
        // From now on a parameter's hint is where it is.
        for parameter in parameters {
            self.values[parameter.index()].hint = self.values[parameter.index()].register;
        }
    }

    /// The parameters, then the other values, that the loop uses before its hot call, as far as there is room.
    fn wanted_in(&self, body: &LoopBody<'_>) -> SmallVec<[Value; 32]> {
        let parameters = self.lir.parameters_of(self.block);
        let first_use = |value| body.first_use(value).filter(|&first| body.hot_call.is_none_or(|call| first <= call));
        let candidates = parameters.iter().chain(self.liveness.live_in(self.block)).enumerate();
        let mut ranked: SmallVec<[_; 32]> = candidates
            .filter_map(|(index, &value)| Some((index >= parameters.len(), first_use(value)?, value)))
            .collect();
        ranked.sort_unstable();
        let count = |float| self.allocatable.iter().filter(|register| register.is_float() == float).count();
        let mut room = [false, true].map(|float| count(float).saturating_sub(ROOM_LEFT_BY_USED));
        let fits = |&value: &Value| {
            let room = &mut room[usize::from(self.lir.class(value).is_float())];
            room.checked_sub(1).inspect(|&less| *room = less).is_some()
        };
        ranked.into_iter().map(|(_, _, value)| value).filter(fits).collect()
    }

    /// Leaves a value that the loop does not want at once in its register, if nothing in the loop will evict it.
    fn keep_if_harmless(&mut self, Holding { register, value, clean }: Holding, body: &LoopBody<'_>) {
        let free = self.free_registers(value, RegisterSet::EMPTY);
        let survives = |call: u32| !self.lir.instructions[call as usize].clobbers.contains(register);
        let is_used_later = body.hot_call.is_some_and(survives) && body.first_use(value).is_some();
        if free.contains(register) && (is_used_later || !body.has_calls && free.len() > ROOM_LEFT_BY_UNUSED) {
            self.assign(value, register, clean);
        }
    }

    /// Puts a parameter where its argument from `from` is if it can, else in a free register, else in its slot.
    fn place_parameter(&mut self, from: u32, position: usize) {
        let (parameter, argument) = (self.lir.parameters_of(self.block)[position], self.argument(from, position));
        let free = self.free_registers(parameter, RegisterSet::EMPTY);
        let at_hand = find(self.exit_of(from), argument).map(|holding| holding.register);
        let is_in_slot = at_hand.is_none() && self.lir.is_computed(argument);
        if is_in_slot && self.liveness.next_use(parameter, self.index).is_none() {
            return;
        }
        // The registers of the other arguments are for their own parameters.
        let others = self.exit_of(from).iter().fold(RegisterSet::EMPTY, |others, holding| others | holding.register);
        let preferred = [at_hand].into_iter().chain(self.preferences(parameter, free - others)).flatten();
        let mut choices = preferred
            .filter(|&register| free.contains(register) && (Some(register) == at_hand || !others.contains(register)));
        if let Some(register) = choices.next().or((free - others).first()).or(free.first()) {
            self.assign(parameter, register, false);
            self.values[parameter.index()].hint = Some(register);
        }
    }

    fn argument(&self, from: u32, position: usize) -> Value {
        self.lir.operands_of(self.lir.blocks[from as usize].instructions.end - 1)[position].value
    }

    fn find_promised(&mut self) {
        let header = self.lir.blocks[self.block as usize].loop_blocks.as_ref().map(|blocks| blocks.start);
        let parameters = header.map_or(&[][..], |header| self.lir.parameters_of(header));
        let registers = parameters.iter().filter_map(|parameter| self.values[parameter.index()].hint);
        self.promised = registers.fold(RegisterSet::EMPTY, |all, register| all | register);
    }

    /// Adds the moves, before the jump that ends `from`, that turn its registers into those that `to` starts with.
    fn resolve_edge(&mut self, from: u32, to: u32) {
        let lir = self.lir;
        let (jump, frequency) = (lir.blocks[from as usize].instructions.end - 1, lir.blocks[from as usize].frequency);
        let exit: Holdings = self.exit_of(from).into();
        let entry: Holdings = slice(&self.scratch.holdings, &self.scratch.entries[to as usize]).into();
        let source = |value| match (find(&exit, value).map(|holding| holding.register), lir.origin(value)) {
            (Some(register), _) | (None, Origin::Pinned(register)) => register.into(),
            (None, Origin::Computed) => Place::Slot(value),
            (None, Origin::Constant(_) | Origin::Virtual(_) | Origin::ElidedLock(_)) => {
                Place::Known(Location::Constant(value))
            }
        };
        let (parameters, live_in) = (lir.parameters_of(to), self.liveness.live_in(to));
        let is_live_in = |holding: &&Holding| live_in.binary_search(&holding.value).is_ok();
        for (position, &parameter) in parameters.iter().enumerate() {
            let to = find(&entry, parameter).map_or(Place::Slot(parameter), |holding| holding.register.into());
            let value = self.argument(from, position);
            self.record.transfers.push(jump, Transfer { value, from: source(value), to });
        }
        for &Holding { register, value, .. } in entry.iter().filter(is_live_in) {
            if source(value) != <Register as Into<Place>>::into(register) {
                self.record.transfers.push(jump, Transfer { value, from: source(value), to: register.into() });
            }
        }
        for holding in exit.iter().filter(|holding| !holding.clean).filter(is_live_in) {
            if find(&entry, holding.value).is_none_or(|there| there.clean) {
                self.spill(holding.value, holding.register, jump, frequency);
            }
        }
    }
}
