//! The layout of a stack frame. From the top: the return address, the caller's `rbp`, the other saved registers, spill
//! slots, the graph's stack slots, and outgoing arguments. The stack pointer does not move while the function runs.

use crate::assembler::{Alu, Assembler, Mem, Size};
use crate::registers::{RBP, RSP};
use sargasso_backend::{Register, RegisterSet};
use sargasso_ir::ValueClass;

/// One function's frame.
#[derive(Clone, Copy, Debug)]
pub struct FrameLayout {
    /// The size in bytes, with the return address. It is a multiple of 16.
    pub size: u32,
    /// The offset of the words that the host asked for.
    pub host_words: u32,
    saved: RegisterSet,
    saved_at: u32,
    keeps_frame_pointer: bool,
}

impl FrameLayout {
    pub(crate) fn new(stack_size: u32, host_words: u32, saved: RegisterSet, keeps_frame_pointer: bool) -> Self {
        let (saved, saved_at) = (saved - RBP, stack_size + 8 * host_words);
        let size = (saved_at + 8 * saved.len() as u32 + 16).next_multiple_of(16);
        Self { size, host_words: stack_size, saved, saved_at, keeps_frame_pointer }
    }

    /// The registers that the frame holds, each with its offset from the stack pointer.
    pub fn saved_registers(&self) -> impl Iterator<Item = (Register, u32)> {
        self.saved.iter().zip((self.saved_at..).step_by(8)).chain([(RBP, self.size - 16)])
    }

    /// The function's stack argument at this offset.
    pub fn argument(&self, offset: u32) -> Mem {
        Mem::at(RSP, (self.size + offset) as i32)
    }

    /// Makes the frame.
    pub fn push(&self, a: &mut Assembler) {
        a.push(RBP);
        if self.keeps_frame_pointer {
            a.mov(Size::Qword, RBP, RSP);
        }
        self.adjust_stack(a, Alu::Sub);
        self.others().for_each(|(register, class, slot)| a.store_value(class, slot, register));
    }

    /// Removes the frame, which leaves the return address on top.
    pub fn pop(&self, a: &mut Assembler) {
        self.others().for_each(|(register, class, slot)| a.load_value(class, register, slot));
        self.adjust_stack(a, Alu::Add);
        a.pop(RBP);
    }

    fn others(&self) -> impl Iterator<Item = (Register, ValueClass, Mem)> {
        self.saved_registers().filter(|&(register, _)| register != RBP).map(|(register, offset)| {
            (register, if register.is_float() { ValueClass::F64 } else { ValueClass::I64 }, Mem::at(RSP, offset as i32))
        })
    }

    fn adjust_stack(&self, a: &mut Assembler, operation: Alu) {
        if self.size > 16 {
            a.alu_immediate(operation, Size::Qword, RSP, self.size as i32 - 16);
        }
    }
}
