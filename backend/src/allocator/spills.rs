//! After the walk: gives spilled values their slots, places their stores, and writes the final locations.

use super::moves::Sequencer;
use super::{Allocation, Allocator, Event, Move, Place, Transfer, ValueState};
use crate::groups::Groups;
use crate::{Lir, Location, Register, Value};

#[derive(Default)]
pub(super) struct Scratch {
    /// Each slot's offset and size, and one more than the index of the block in which it is taken at the moment.
    slots: Vec<(u32, u32, u32)>,
    /// For each value with a slot, that slot's index; for others, the one that would suit.
    slot_of: Vec<Option<u32>>,
    birth_stores: Groups<Value>,
    sequencer: Sequencer,
}

pub(super) fn finish(allocator: &mut Allocator, lir: &Lir, parking: Register) {
    assign_slots(allocator, lir);
    let Allocator { values, record, spills, allocation, .. } = allocator;
    allocation.locations.clear();
    allocation.locations.extend(record.operands.iter().map(|&place| locate(values, place)));
    allocation.states.clear();
    allocation.states.extend(record.states.iter().map(|&place| locate(values, place)));
    write_reference_maps(allocation, &record.references, values);

    for (state, value) in
        values.iter().zip(0..).filter(|(state, _)| state.is_stored_at_birth() && state.birth.1.is_some())
    {
        spills.birth_stores.push(state.birth.0, Value(value));
    }
    spills.birth_stores.group(lir.instructions.len());
    record.transfers.group(lir.instructions.len());
    allocation.written |= parking;
    spills.sequencer.reset(allocation.stack_size);
    allocation.moves.clear();
    allocation.move_ends.clear();
    for index in 0..lir.instructions.len() as u32 {
        for &value in spills.birth_stores.get(index) {
            let from = values[value.index()].birth.1.map_or(Location::None, Location::Register);
            allocation.moves.push(Move { from, to: locate(values, Place::Slot(value)), class: lir.class(value) });
        }
        let is_stored_already = |transfer: &&Transfer| {
            transfer.to == Place::Slot(transfer.value) && values[transfer.value.index()].is_stored_at_birth()
        };
        let transfers = record.transfers.get(index).iter().filter(|transfer| !is_stored_already(transfer));
        let moves = transfers.map(|&Transfer { value, from, to }| Move {
            from: locate(values, from),
            to: locate(values, to),
            class: lir.class(value),
        });
        spills.sequencer.sequence(moves, parking, &mut allocation.moves);
        allocation.move_ends.push(allocation.moves.len() as u32);
    }
}

#[inline]
fn locate(values: &[ValueState], place: Place) -> Location {
    match place {
        Place::Known(location) => location,
        Place::Slot(value) => {
            Location::Stack(values[value.index()].slot.expect("a value that left its register has a slot"))
        }
    }
}

/// A reference that is in its register and its slot is listed in both, as either may be read later.
fn write_reference_maps(
    allocation: &mut Allocation,
    references: &[(Value, Option<Register>, bool)],
    values: &[ValueState],
) {
    let Allocation { maps, visible, .. } = allocation;
    maps.clear();
    for visible in visible.iter_mut().filter(|visible| !visible.references.is_empty()) {
        let start = maps.len() as u32;
        for &(value, register, in_slot) in crate::lir::slice(references, &visible.references) {
            maps.extend(register.map(|register| (value, Location::Register(register))));
            if in_slot || values[value.index()].is_stored_at_birth() {
                maps.push((value, locate(values, Place::Slot(value))));
            }
        }
        visible.references = start..maps.len() as u32;
    }
}

/// Replays the walk. Definitions dominate uses, so taking any free slot at each birth needs no more slots than there
/// are spilled values live at once.
fn assign_slots(allocator: &mut Allocator, lir: &Lir) {
    let Allocator { liveness, values, record, spills: Scratch { slots, slot_of, .. }, allocation, .. } = allocator;
    slots.clear();
    slot_of.clear();
    slot_of.resize(values.len(), None);
    allocation.stack_size = lir.outgoing_size + lir.slots_size;
    // No slot before `search_from` is free, unless it has another size.
    let (mut mark, mut search_from) = (0, 0);
    for &event in &record.events {
        match event {
            Event::Block(block) => {
                (mark, search_from) = (block + 1, 0);
                let spilled = liveness.live_in(block).iter().filter(|value| values[value.index()].needs_slot);
                spilled.filter_map(|value| slot_of[value.index()]).for_each(|slot| slots[slot as usize].2 = mark);
            }
            Event::Birth(value) if values[value.index()].needs_slot => {
                let (size, phi) = (lir.class(value).size().max(8), values[value.index()].phi);
                let is_free = |&slot: &usize| slots[slot].1 == size && slots[slot].2 != mark;
                // Sharing a slot with a block parameter saves a move from stack to stack.
                let shared = [slot_of[value.index()], slot_of[phi.index()]]
                    .into_iter()
                    .flatten()
                    .map(|slot| slot as usize)
                    .find(is_free);
                let slot = shared.unwrap_or_else(|| {
                    search_from = (search_from..slots.len()).find(is_free).unwrap_or(slots.len());
                    search_from
                });
                if slot == slots.len() {
                    slots.push((allocation.stack_size, size, 0));
                    allocation.stack_size += size;
                }
                slots[slot].2 = mark;
                (slot_of[value.index()], values[value.index()].slot) = (Some(slot as u32), Some(slots[slot].0));
                if phi != Value::NONE {
                    slot_of[phi.index()].get_or_insert(slot as u32);
                }
            }
            Event::Death(value) if values[value.index()].needs_slot => {
                let slot = slot_of[value.index()].expect("it was born") as usize;
                (slots[slot].2, search_from) = (0, search_from.min(slot));
            }
            Event::Birth(_) | Event::Death(_) => {}
        }
    }
}
