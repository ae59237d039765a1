//! Gives spilled values their places in the frame. A block parameter shares one with its arguments wherever it can,
//! which saves a move from stack to stack.

use super::liveness::Liveness;
use super::{Event, ValueState};
use crate::{Lir, Value};
use smallvec::SmallVec;

struct Slot {
    offset: u32,
    size: u32,
    /// One more than the index of the block in which it is taken at the moment.
    mark: u32,
}

#[derive(Default)]
pub(super) struct Slots {
    all: Vec<Slot>,
    /// For each value with a slot, that slot's index; for others, the one that would suit.
    slot_of: Vec<Option<u32>>,
    /// That of the current block.
    mark: u32,
    /// No slot before this is free, unless it has another size.
    search_from: u32,
    end: u32,
}

fn size_of(lir: &Lir, value: Value) -> u32 {
    lir.class(value).size().max(8)
}

impl Slots {
    /// Replays the walk, and returns where the last slot ends. Definitions dominate uses, so taking any free slot at
    /// each birth needs no more slots than there are spilled values live at once.
    pub fn assign(&mut self, lir: &Lir, liveness: &Liveness, events: &[Event], values: &mut [ValueState]) -> u32 {
        self.all.clear();
        self.slot_of.clear();
        self.slot_of.resize(values.len(), None);
        self.end = lir.outgoing_size + lir.slots_size;
        for &event in events {
            match event {
                Event::Block(block) => {
                    self.enter(lir, liveness, block, values);
                    self.pass_to_parameters(lir, block, values);
                }
                // A result that exists only in a successor waits for that, where what the others need is free.
                Event::Birth(value) if values[value.index()].lacks_slot() => {
                    if lir.blocks[self.mark as usize - 1].instructions.contains(&values[value.index()].birth.0) {
                        self.place(lir, value, &mut values[value.index()]);
                    }
                }
                Event::Death(value) if values[value.index()].needs_slot => {
                    let slot = self.slot_of[value.index()].expect("it was born");
                    (self.all[slot as usize].mark, self.search_from) = (0, self.search_from.min(slot));
                }
                Event::Birth(_) | Event::Death(_) => {}
            }
        }
        self.end
    }

    fn enter(&mut self, lir: &Lir, liveness: &Liveness, block: u32, values: &mut [ValueState]) {
        (self.mark, self.search_from) = (block + 1, 0);
        let mut newborn = SmallVec::<[Value; 1]>::new();
        for &value in liveness.live_in(block).iter().filter(|value| values[value.index()].needs_slot) {
            match values[value.index()].slot.and(self.slot_of[value.index()]) {
                Some(slot) => self.all[slot as usize].mark = self.mark,
                None => newborn.push(value),
            }
        }
        newborn.into_iter().for_each(|value| self.place(lir, value, &mut values[value.index()]));
    }

    fn place(&mut self, lir: &Lir, value: Value, state: &mut ValueState) {
        let size = size_of(lir, value);
        let mut suited = [value, state.phi].into_iter().filter_map(|other| self.slot_of[other.index()]);
        let slot = suited.find(|&slot| self.is_free(slot, size)).unwrap_or_else(|| self.any_free(size));
        self.take(slot, value, state);
    }

    /// Serves the parameters whose arguments have slots, before another can take those.
    fn pass_to_parameters(&mut self, lir: &Lir, block: u32, values: &mut [ValueState]) {
        for (position, &parameter) in lir.parameters_of(block).iter().enumerate() {
            let earlier =
                lir.predecessors_of(block).iter().filter(|&&from| from < block).map(|&from| &lir.blocks[from as usize]);
            let offers = earlier.filter_map(|from| {
                let argument = lir.operands_of(from.instructions.end - 1)[position].value;
                let slot = values[argument.index()].slot.and(self.slot_of[argument.index()])?;
                self.is_free(slot, size_of(lir, parameter)).then_some((slot, from.frequency))
            });
            let best = values[parameter.index()].needs_slot.then(|| offers.max_by(|a, b| a.1.total_cmp(&b.1)));
            if let Some((slot, _)) = best.flatten() {
                self.take(slot, parameter, &mut values[parameter.index()]);
            }
        }
    }

    fn is_free(&self, slot: u32, size: u32) -> bool {
        self.all[slot as usize].size == size && self.all[slot as usize].mark != self.mark
    }

    fn any_free(&mut self, size: u32) -> u32 {
        let count = self.all.len() as u32;
        self.search_from = (self.search_from..count).find(|&slot| self.is_free(slot, size)).unwrap_or(count);
        if self.search_from == count {
            self.all.push(Slot { offset: self.end, size, mark: 0 });
            self.end += size;
        }
        self.search_from
    }

    fn take(&mut self, slot: u32, value: Value, state: &mut ValueState) {
        self.all[slot as usize].mark = self.mark;
        (self.slot_of[value.index()], state.slot) = (Some(slot), Some(self.all[slot as usize].offset));
        if state.phi != Value::NONE {
            self.slot_of[state.phi.index()].get_or_insert(slot);
        }
    }
}
