//! Walks the compiled frames of an activation, from the exit that they have left through.

use crate::activation::Activation;
use crate::definition::{Compiled, Definition};
use crate::machine::{REGISTER_COUNT, STACK_POINTER};
use sargasso_backend::{Register, StateValue};
use sargasso_ir::Scalar;
use std::cell::Cell;
use std::ptr;

/// What an exit has saved, and will load again.
#[repr(C)]
pub struct Registers([Cell<u64>; REGISTER_COUNT]);

impl std::ops::Index<Register> for Registers {
    type Output = Cell<u64>;

    #[inline]
    fn index(&self, register: Register) -> &Cell<u64> {
        &self.0[usize::from(register.0)]
    }
}

/// A word of the stack.
fn word_at<'a>(address: u64) -> &'a Cell<u64> {
    // SAFETY: all callers pass an address in a frame of this thread that is waiting for them.
    unsafe { &*ptr::with_exposed_provenance(address as usize) }
}

impl Registers {
    /// Where the exit returns to.
    #[inline]
    pub fn return_address(&self) -> &Cell<u64> {
        word_at(self[STACK_POINTER].get())
    }

    /// The first argument on the stack.
    #[inline]
    pub fn stack_arguments(&self) -> *mut u64 {
        ptr::with_exposed_provenance_mut(self[STACK_POINTER].get() as usize + 8)
    }

    /// The frame that the exit returns to, if that is compiled.
    pub fn top_frame(&self) -> Option<Frame<'_>> {
        Frame::returned_to(self[STACK_POINTER].get(), self.0.each_ref())
    }

    /// Removes that frame, so that the exit returns to its caller.
    pub fn remove_top_frame(&self) {
        let Some(frame) = self.top_frame() else { return };
        frame.saved_registers().for_each(|(register, saved)| self[register].set(saved.get()));
        self[STACK_POINTER].set(frame.top());
    }
}

/// One frame of compiled code, while it waits for a call.
pub struct Frame<'a> {
    pub definition: &'a Definition,
    pub compiled: &'a Compiled,
    /// Where in the code the call returns to.
    pub offset: u32,
    stack_pointer: u64,
    /// Where each of the frame's registers is now.
    registers: [&'a Cell<u64>; REGISTER_COUNT],
}

impl<'a> Frame<'a> {
    fn returned_to(return_slot: u64, registers: [&'a Cell<u64>; REGISTER_COUNT]) -> Option<Self> {
        // SAFETY: code stays alive while it has a frame.
        let (definition, compiled, offset) = unsafe { Definition::returned_to(word_at(return_slot).get() as usize) }?;
        Some(Self { definition, compiled, offset, stack_pointer: return_slot + 8, registers })
    }

    /// The address of the frame's return address.
    fn top(&self) -> u64 {
        self.stack_pointer + u64::from(self.compiled.code.frame_size) - 8
    }

    fn saved_registers(&self) -> impl Iterator<Item = (Register, &'a Cell<u64>)> {
        let saved = self.compiled.code.saved_registers.iter();
        saved.map(|&(register, offset)| (register, word_at(self.stack_pointer + u64::from(offset))))
    }

    fn caller(&self) -> Option<Self> {
        let mut registers = self.registers;
        self.saved_registers().for_each(|(register, saved)| registers[usize::from(register.0)] = saved);
        Self::returned_to(self.top(), registers)
    }

    /// The word that holds a value, unless it is a constant.
    pub fn cell(&self, value: StateValue) -> Option<&'a Cell<u64>> {
        match value {
            StateValue::Register(register, _) => Some(self.registers[usize::from(register.0)]),
            StateValue::Stack(offset, _) => Some(word_at(self.stack_pointer + u64::from(offset))),
            _ => None,
        }
    }

    pub fn scalar(&self, value: StateValue) -> Option<Scalar> {
        match value {
            StateValue::Register(_, class) | StateValue::Stack(_, class) => {
                Some(Scalar::from_bits(class, self.cell(value)?.get()))
            }
            StateValue::Bits(bits, class) => Some(Scalar::from_bits(class, bits)),
            StateValue::FrameAddress(offset) => {
                Some(Scalar::I64((self.stack_pointer + u64::from(offset)).cast_signed()))
            }
            StateValue::Dead | StateValue::Object(_) | StateValue::Virtual(_) | StateValue::ElidedLock(_) => None,
        }
    }
}

impl Activation<'_> {
    /// The frames, innermost first. There are none while the code is running, or is in a C function.
    pub fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        std::iter::successors(self.registers().and_then(Registers::top_frame), Frame::caller)
    }
}
