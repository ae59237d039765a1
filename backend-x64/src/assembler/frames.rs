//! Frames, and the other instructions that shared code needs.

use super::{Alu, Assembler, Jump, Label, Mem, Size};
use crate::registers::{RAX, RBP, RSP};
use sargasso_backend::{Assemble, FrameLayout, FrameStep, Register};

impl Assemble for Assembler {
    type Jump = Jump;

    #[inline]
    fn jump(&mut self, target: Label) {
        self.aim(Jump(None), target);
    }

    fn call_register(&mut self, target: Register) {
        self.call_indirect(target);
    }

    fn ret(&mut self) {
        self.byte(0xc3);
    }

    fn undefined(&mut self) {
        self.raw(&[0x0f, 0x0b]);
    }

    fn touch_stack(&mut self, depth: u32) {
        self.store(Size::Dword, Mem::at(RSP, -depth.cast_signed()), RAX);
    }

    fn push_frame(&mut self, frame: &FrameLayout) {
        self.push(RBP);
        frame.mark(self, FrameStep::Pushed);
        if frame.keeps_frame_pointer {
            self.mov(Size::Qword, RBP, RSP);
            frame.mark(self, FrameStep::Linked);
        }
        self.adjust_stack(Alu::Sub, frame);
        frame
            .saved_registers()
            .for_each(|(register, class, at)| self.store_value(class, Mem::at(RSP, at as i32), register));
        frame.mark(self, FrameStep::Saved);
    }

    fn pop_frame(&mut self, frame: &FrameLayout) {
        frame
            .saved_registers()
            .for_each(|(register, class, at)| self.load_value(class, register, Mem::at(RSP, at as i32)));
        self.adjust_stack(Alu::Add, frame);
        self.pop(RBP);
        frame.mark(self, FrameStep::Popped);
    }
}

impl Assembler {
    fn adjust_stack(&mut self, operation: Alu, frame: &FrameLayout) {
        if frame.size > 16 {
            self.alu_immediate(operation, Size::Qword, RSP, frame.size as i32 - 16);
        }
    }
}
