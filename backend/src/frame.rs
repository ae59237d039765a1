//! The layout of a stack frame. From the top: the return address, the caller's frame pointer, the other saved
//! registers, spill slots, the graph's stack slots, and outgoing arguments. The stack pointer does not move while the
//! function runs.

use crate::{Assemble, Conventions, Machine, Register, RegisterSet, SiteKind};
use sargasso_ir::ValueClass;

/// One function's frame.
#[derive(Clone, Copy, Debug)]
pub struct FrameLayout {
    /// The size in bytes, with the return address. It is a multiple of 16.
    pub size: u32,
    /// The offset of the words that the host asked for.
    pub host_words: u32,
    /// Whether the frame pointer points to the frame's top, rather than holding a value.
    pub keeps_frame_pointer: bool,
    saved: RegisterSet,
    saved_at: u32,
    marks_steps: bool,
}

/// How far a frame has come, for an unwinder that can interrupt any instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FrameStep {
    /// The return address and the caller's frame pointer are on top of the stack.
    Pushed,
    /// The frame pointer points to them.
    Linked,
    /// The other registers are saved.
    Saved,
    /// The frame is gone.
    Popped,
    /// The function has left, and code with a whole frame follows.
    Left,
}

impl FrameLayout {
    pub(crate) fn new<M: Machine>(stack_size: u32, written: RegisterSet, conventions: &Conventions) -> Self {
        let Conventions { incoming, reserved, frame_words, marks_frame_steps: marks_steps, .. } = *conventions;
        let saved = written & incoming.preserved & (M::REGISTERS.allocatable - reserved - M::FRAME_POINTER);
        let saved_at = stack_size + 8 * frame_words;
        let size = (saved_at + 8 * saved.len() as u32 + 16).next_multiple_of(16);
        let keeps_frame_pointer = reserved.contains(M::FRAME_POINTER);
        Self { size, host_words: stack_size, keeps_frame_pointer, saved, saved_at, marks_steps }
    }

    /// The registers that the frame holds besides the frame pointer, each with the class that it is saved as and its
    /// offset from the stack pointer.
    pub fn saved_registers(&self) -> impl Iterator<Item = (Register, ValueClass, u32)> {
        let class = |register: Register| if register.is_float() { ValueClass::F64 } else { ValueClass::I64 };
        self.saved
            .iter()
            .zip((self.saved_at..).step_by(8))
            .map(move |(register, offset)| (register, class(register), offset))
    }

    /// Marks that the code has reached a step, if the host wants to know.
    #[inline]
    pub fn mark(&self, a: &mut impl Assemble, step: FrameStep) {
        if self.marks_steps {
            a.site(SiteKind::Frame(step));
        }
    }
}
