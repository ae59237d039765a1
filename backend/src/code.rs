//! Machine code, and what a host must know to install, walk and deoptimize it.

use crate::lir::slice;
use crate::{Allocation, Constant, Frame, FrameStep, Lir, Location, Origin, Register, Value, VirtualLayout};
use sargasso_ir::{FunctionId, NodeId, ObjectId, Position, ValueClass};
use std::ops::Range;

/// The index of a [`DebugInfo`] in its [`Code`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct DebugId(u32);

/// What is special about a place in the code.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SiteKind {
    /// A place that the host has given a number of its own.
    Mark(u32),
    /// An instruction whose immediate the host fills in with an object's address.
    Object(ObjectId),
    /// A call of one of the host's functions, which the host links.
    Invoke {
        /// The function.
        function: FunctionId,
        /// The caller's state.
        debug: DebugId,
    },
    /// A call or jump whose target the host fills in.
    Call {
        /// The target's address.
        target: u64,
        /// The caller's state, if the target can look at it.
        debug: Option<DebugId>,
    },
    /// An instruction that faults when the host wants the thread to stop.
    Poll(DebugId),
    /// An access that faults if its base is null.
    NullFault(DebugId),
    /// The return address of a call whose exceptions go to the code at this offset.
    Handler(u32),
    /// A step in making or removing the frame, for a host that has asked for those.
    Frame(FrameStep),
}

/// A place in the code that the host must know of.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Site {
    /// The offset in the code.
    pub offset: u32,
    /// What is there.
    pub kind: SiteKind,
}

/// Where a value of a frame is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum StateValue {
    /// Nowhere: the slot is dead.
    Dead,
    /// In a register.
    Register(Register, ValueClass),
    /// This many bytes above the stack pointer.
    Stack(u32, ValueClass),
    /// It has these bits; for a reference, it is null.
    Bits(u64, ValueClass),
    /// It is this object.
    Object(ObjectId),
    /// It is the address this many bytes above the stack pointer.
    FrameAddress(u32),
    /// It is the virtual object with this number.
    Virtual(u32),
    /// It is the record of a lock that was not taken, this many bytes above the stack pointer.
    ElidedLock(u32),
}

/// What the host can see where the code stops.
#[derive(Clone, Debug)]
pub struct DebugInfo {
    frame: Option<u32>,
    values: Range<u32>,
    references: Range<u32>,
}

/// One compiled function.
#[derive(Default, Clone, Debug)]
pub struct Code {
    /// The instructions, followed by their constants. They run at any address that is a multiple of 32.
    pub bytes: Vec<u8>,
    /// How many of the bytes are instructions.
    pub instructions_size: u32,
    /// The frame's size in bytes, with the return address.
    pub frame_size: u32,
    /// The registers that the prologue saves, each with its offset from the stack pointer.
    pub saved_registers: Vec<(Register, u32)>,
    /// The places that the host must know of, by offset.
    pub sites: Vec<Site>,
    /// If the LIR asks for it, each offset from which on the instructions are those of a node, or of none.
    pub origins: Vec<(u32, NodeId)>,
    /// If the host asks for it, the end of each run of instructions that come from one place in the source, by offset.
    pub positions: Vec<(u32, Position)>,
    debug: Vec<DebugInfo>,
    frames: Vec<Frame>,
    objects: Vec<VirtualLayout>,
    values: Vec<StateValue>,
}

impl Code {
    /// Empties it for the code of `lir`, and keeps its memory.
    pub fn reset(&mut self, lir: &Lir) {
        self.bytes.clear();
        self.saved_registers.clear();
        self.sites.clear();
        self.origins.clear();
        self.positions.clear();
        self.debug.clear();
        self.frames.clone_from(&lir.frames);
        self.objects.clone_from(&lir.objects);
        self.values.clear();
    }

    /// Records what the host can see at the instruction `index`.
    pub fn describe(&mut self, lir: &Lir, allocation: &Allocation, index: u32) -> DebugId {
        let frame = lir.instructions[index as usize].state;
        let mut record = |values: &mut dyn Iterator<Item = StateValue>| {
            let start = self.values.len() as u32;
            self.values.extend(values);
            start..self.values.len() as u32
        };
        let placed = lir.state_values(frame).zip(allocation.state_locations(index));
        let values = record(&mut placed.map(|(value, &location)| state_value(lir, value, location)));
        let references =
            record(&mut allocation.references(index).iter().map(|&(value, at)| state_value(lir, value, at)));
        self.debug.push(DebugInfo { frame, values, references });
        DebugId(self.debug.len() as u32 - 1)
    }

    /// Every register and stack slot that holds a reference which the code, or the resumed frames, will use.
    pub fn references(&self, id: DebugId) -> &[StateValue] {
        slice(&self.values, &self.debug[id.0 as usize].references)
    }

    /// The frames to resume, innermost first, each with its values.
    pub fn frames(&self, id: DebugId) -> impl Iterator<Item = (&Frame, &[StateValue])> {
        self.parts(id).filter(|(frame, _)| frame.object.is_none())
    }

    /// The virtual objects that those frames can reach, each with its values.
    pub fn virtual_objects(&self, id: DebugId) -> impl Iterator<Item = (&VirtualLayout, &[StateValue])> {
        self.parts(id).map_while(|(frame, values)| Some((&self.objects[frame.object? as usize], values)))
    }

    fn parts(&self, id: DebugId) -> impl Iterator<Item = (&Frame, &[StateValue])> {
        let info = &self.debug[id.0 as usize];
        let mut values = slice(&self.values, &info.values);
        let frames = std::iter::successors(info.frame, |&frame| self.frames[frame as usize].outer);
        frames.map(|frame| &self.frames[frame as usize]).map(move |frame| {
            (frame, values.split_off(..frame.values.len()).expect("a state has a location for each value"))
        })
    }
}

#[inline]
fn state_value(lir: &Lir, value: Value, location: Location) -> StateValue {
    let class = lir.class(value);
    match (location, lir.origin(value)) {
        (Location::Register(register), _) => StateValue::Register(register, class),
        (Location::Stack(offset), _) => StateValue::Stack(offset, class),
        (Location::Constant(_), Origin::Constant(constant)) => match constant {
            Constant::Bits(bits) => StateValue::Bits(bits, class),
            Constant::Object(object) => StateValue::Object(object),
            Constant::FrameAddress(offset) => StateValue::FrameAddress(lir.outgoing_size + offset),
        },
        (_, Origin::Virtual(number)) => StateValue::Virtual(number),
        (_, Origin::ElidedLock(offset)) => StateValue::ElidedLock(lir.outgoing_size + offset),
        _ => StateValue::Dead,
    }
}
