//! Linear-scan register allocation on SSA form.
//!
//! One walk goes through the blocks in the order of the code, knowing what each register holds (second-chance
//! binpacking, after Traub, Holloway and Smith). A value's interval splits wherever it loses its register: to a call,
//! to a fixed operand, or to a value that is needed sooner. It gets a second chance at its next use. Cold blocks come
//! last and start from their predecessor's registers, so they never disturb the hot code; their edges pay for any
//! mismatch.
//!
//! Only then are spills placed: a value is stored where it is evicted, or once where it is defined, whichever runs less
//! often. Constants are made afresh at each use, and a use by a frame state never claims a register.

mod blocks;
mod liveness;
mod moves;
mod registers;
mod slots;
mod spills;
mod walk;

use crate::groups::Groups;
use crate::lir::slice;
use crate::{Lir, Location, Register, RegisterFile, RegisterSet, Value};
use sargasso_ir::ValueClass;
use std::ops::Range;

/// A copy that the allocator has inserted.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Move {
    /// Where from.
    pub from: Location,
    /// Where to: a register or the stack.
    pub to: Location,
    /// What is copied.
    pub class: ValueClass,
}

/// What the host sees at one instruction, as ranges of an [`Allocation`]'s lists.
#[derive(Clone, Default)]
struct Visible {
    state: Range<u32>,
    references: Range<u32>,
}

/// Where every value of a [`Lir`] is.
#[derive(Default, Clone)]
pub struct Allocation {
    /// The location of each of [`Lir::operands`], except those of jumps.
    pub locations: Vec<Location>,
    /// The moves before all instructions, in order.
    pub moves: Vec<Move>,
    /// The locations of all states' values.
    pub states: Vec<Location>,
    /// The entries of all reference maps.
    pub maps: Vec<(Value, Location)>,
    /// The registers that the code may write.
    pub written: RegisterSet,
    /// The bytes of the frame that outgoing arguments, stack slots and spills take.
    pub stack_size: u32,
    /// Where the moves before each instruction end.
    move_ends: Vec<u32>,
    visible: Vec<Visible>,
}

impl Allocation {
    /// The moves to make, in order, before the instruction at `index`.
    #[inline]
    pub fn moves_before(&self, index: u32) -> &[Move] {
        let start = index.checked_sub(1).map_or(0, |previous| self.move_ends[previous as usize]);
        slice(&self.moves, &(start..self.move_ends[index as usize]))
    }

    /// The locations of the operands of the instruction at `index`.
    #[inline]
    pub fn operands(&self, lir: &Lir, index: u32) -> &[Location] {
        slice(&self.locations, &lir.instructions[index as usize].operands)
    }

    /// The locations of [`Lir::state_values`] at the instruction at `index`.
    pub fn state_locations(&self, index: u32) -> &[Location] {
        slice(&self.states, &self.visible[index as usize].state)
    }

    /// The reference map of the instruction at `index`.
    pub fn references(&self, index: u32) -> &[(Value, Location)] {
        slice(&self.maps, &self.visible[index as usize].references)
    }
}

/// A location before spill slots are assigned.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Place {
    Known(Location),
    /// The value's spill slot.
    Slot(Value),
}

impl From<Register> for Place {
    #[inline]
    fn from(register: Register) -> Self {
        Self::Known(Location::Register(register))
    }
}

/// One of the moves that happen at once before an instruction.
#[derive(Clone, Copy)]
struct Transfer {
    value: Value,
    from: Place,
    to: Place,
}

/// What the allocator knows of a value.
#[derive(Clone, Copy, Default)]
struct ValueState {
    register: Option<Register>,
    /// The register that would save a move.
    hint: Option<Register>,
    /// The block parameter that it flows into.
    phi: Value,
    /// The point in the current block after which it is dead.
    death: u32,
    /// One more than the index of the block that `death` is for.
    death_block: u32,
    /// Its index in the list of live references, or a mark against listing it twice.
    reference_index: u32,
    /// The instruction before which it can first be stored, and from which register; none for a parameter in its slot.
    birth: (u32, Option<Register>),
    birth_frequency: f32,
    /// How often it would be stored if that happened at each eviction.
    eviction_frequency: f32,
    needs_slot: bool,
    /// Its slot's offset, once assigned.
    slot: Option<u32>,
}

impl ValueState {
    fn lacks_slot(&self) -> bool {
        self.needs_slot && self.slot.is_none()
    }

    /// Whether the slot holds the value for all of its life.
    #[inline]
    fn is_stored_at_birth(&self) -> bool {
        self.needs_slot && (self.birth.1.is_none() || self.eviction_frequency >= self.birth_frequency)
    }
}

/// A step of the walk, for assigning slots afterwards.
#[derive(Clone, Copy)]
enum Event {
    Block(u32),
    Birth(Value),
    Death(Value),
}

/// What the walk leaves for the placing of spills.
#[derive(Default)]
struct Record {
    operands: Vec<Place>,
    transfers: Groups<Transfer>,
    events: Vec<Event>,
    states: Vec<Place>,
    /// For each safepoint's live references: the register, and whether the slot is known to be filled.
    references: Vec<(Value, Option<Register>, bool)>,
}

/// The register allocator. It keeps its memory between functions.
#[derive(Default)]
pub struct Allocator {
    liveness: liveness::Liveness,
    values: Vec<ValueState>,
    record: Record,
    walk: walk::Scratch,
    spills: spills::Scratch,
    allocation: Allocation,
}

impl Allocator {
    /// Assigns a location to every operand and state value of `lir`.
    pub fn allocate(&mut self, lir: &Lir, registers: &RegisterFile) -> &Allocation {
        self.values.clear();
        self.values.resize(lir.values.len(), ValueState::default());
        self.liveness.compute(lir, &mut self.values);
        walk::run(self, lir, registers.allocatable);
        spills::finish(self, lir, registers.parking);
        &self.allocation
    }
}
