//! Frames, and the other instructions that shared code needs.

use super::{Assembler, Jump, Label, Mem, NONE, Width, fields};
use crate::registers::{ADDRESS_SCRATCH, FP, LR, SP, ZR};
use sargasso_backend::{Assemble, FrameLayout, FrameStep, Register};

/// `stp x29, x30, [sp, -16]!` and `ldp x29, x30, [sp], 16`.
const PUSH_RECORD: u32 = 0xa9bf_7bfd;
const POP_RECORD: u32 = 0xa8c1_7bfd;

impl Assemble for Assembler {
    type Jump = Jump;

    #[inline]
    fn jump(&mut self, target: Label) {
        self.aim(Jump::Always, target);
    }

    fn call_register(&mut self, target: Register) {
        self.word(0xd63f_0000 | fields(NONE, target, NONE));
    }

    fn ret(&mut self) {
        self.word(0xd65f_0000 | fields(NONE, LR, NONE));
    }

    fn undefined(&mut self) {
        self.word(0);
    }

    fn touch_stack(&mut self, depth: u32) {
        self.add_immediate(Width::X, ADDRESS_SCRATCH, SP, -i64::from(depth));
        self.store(8, ZR, Mem::at(ADDRESS_SCRATCH, 0));
    }

    fn push_frame(&mut self, frame: &FrameLayout) {
        self.word(PUSH_RECORD);
        frame.mark(self, FrameStep::Pushed);
        self.add_immediate(Width::X, FP, SP, 0);
        frame.mark(self, FrameStep::Linked);
        self.add_immediate(Width::X, SP, SP, 16 - i64::from(frame.size));
        frame.saved_registers().for_each(|(register, _, offset)| self.store(8, register, Mem::at(SP, offset as i32)));
        frame.mark(self, FrameStep::Saved);
    }

    fn pop_frame(&mut self, frame: &FrameLayout) {
        frame.saved_registers().for_each(|(register, _, offset)| self.load(8, register, Mem::at(SP, offset as i32)));
        if frame.size > 16 {
            self.add_immediate(Width::X, SP, FP, 0);
        }
        self.word(POP_RECORD);
        frame.mark(self, FrameStep::Popped);
    }
}
