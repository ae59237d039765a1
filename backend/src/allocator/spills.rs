//! After the walk: places the stores of spilled values, and writes the final locations.

use super::moves::Sequencer;
use super::slots::Slots;
use super::{Allocation, Allocator, Move, Place, Transfer, ValueState};
use crate::groups::Groups;
use crate::{Lir, Location, Register, Value};

#[derive(Default)]
pub(super) struct Scratch {
    slots: Slots,
    birth_stores: Groups<Value>,
    sequencer: Sequencer,
}

pub(super) fn finish(allocator: &mut Allocator, lir: &Lir, parking: Register) {
    let Allocator { liveness, values, record, spills, allocation, .. } = allocator;
    allocation.stack_size = spills.slots.assign(lir, liveness, &record.events, values);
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
