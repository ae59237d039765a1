//! The instruction sequences that a host dictates.

use crate::FrameLayout;
use crate::assembler::{Assembler, Label, Mem, Size};
use crate::registers::*;
use sargasso_backend::{CallingConvention, DebugId, Register, RegisterSet};
use sargasso_ir::nodes::{Dispatch, Trap};
use sargasso_ir::{Bailout, FunctionId};

/// How a host uses registers.
#[derive(Clone, Copy, Debug)]
pub struct Conventions {
    /// How the function being compiled is called.
    pub incoming: CallingConvention,
    /// How it calls the host's functions.
    pub invoke: CallingConvention,
    /// How it calls C functions.
    pub native: CallingConvention,
    /// The registers that hold no values. If `rbp` is among them, it is kept as the frame pointer.
    pub reserved: RegisterSet,
    /// The reserved registers that hold the host's values. The first points to the current thread's data.
    pub pinned: &'static [Register],
    /// The reserved register that holds the base of compressed references.
    pub heap_base: Option<Register>,
    /// The number of words that the host wants in every frame.
    pub frame_words: u32,
}

fn lacks<T>(feature: &str) -> Result<T, Bailout> {
    Err(Bailout::new(format!("the host has no {feature}")))
}

/// The shapes of one function's entry, exits, calls and traps. The defaults suit a host that lacks the feature.
///
/// # Errors
/// Each method fails for a feature that the host lacks.
#[allow(unused_variables)]
pub trait Host {
    /// How the host uses registers.
    fn conventions(&self) -> Conventions;

    /// Emits the entry. It ends with the frame made and the arguments in their places.
    fn enter(&mut self, a: &mut Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        frame.push(a);
        Ok(())
    }

    /// Emits a return. The result is in its place.
    fn leave(&mut self, a: &mut Assembler, frame: &FrameLayout) {
        frame.pop(a);
        a.ret();
    }

    /// Emits a call of one of the host's functions, whose arguments are in their places. An indirect one has its
    /// pointer in `rax`. Returns its return address.
    fn invoke(
        &mut self,
        a: &mut Assembler,
        function: FunctionId,
        dispatch: Dispatch,
        debug: DebugId,
    ) -> Result<Label, Bailout> {
        lacks("functions to invoke")
    }

    /// Emits a call of the C function whose address is in `rax`.
    fn call_native(&mut self, a: &mut Assembler) {
        a.call_indirect(RAX);
    }

    /// Emits a call of a shared slow path.
    fn call_stub(&mut self, a: &mut Assembler, stub: u32, debug: Option<DebugId>) -> Result<(), Bailout> {
        lacks("stubs")
    }

    /// Emits a deoptimization.
    fn trap(&mut self, a: &mut Assembler, trap: Trap, debug: DebugId) -> Result<(), Bailout> {
        lacks("deoptimization")
    }

    /// Emits a safepoint, which may overwrite `temp`.
    fn poll(&mut self, a: &mut Assembler, temp: Register, debug: DebugId) -> Result<(), Bailout> {
        lacks("safepoints")
    }

    /// Emits the start of an exception handler, which leaves the exception in `rax`.
    fn catch(&mut self, a: &mut Assembler) -> Result<(), Bailout> {
        lacks("exceptions")
    }

    /// Emits the throw of the exception in `rax` to the caller.
    fn unwind(&mut self, a: &mut Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        lacks("exceptions")
    }

    /// Emits what follows the function's own code.
    fn finish(&mut self, a: &mut Assembler) {}
}

/// The platform's C convention, for functions that need nothing of a runtime.
pub struct SystemV;

impl SystemV {
    /// How C functions are called.
    pub const CONVENTION: CallingConvention = CallingConvention {
        integers: &[RDI, RSI, RDX, RCX, R8, R9],
        floats: FLOAT_ARGUMENTS,
        results: Some([RAX, xmm(0)]),
        preserved: RegisterSet::of(&[RBX, RBP, R12, R13, R14, R15]),
    };
    const PAGE: usize = 4096;
}

impl Host for SystemV {
    fn conventions(&self) -> Conventions {
        let [incoming, invoke, native] = [Self::CONVENTION; 3];
        Conventions { incoming, invoke, native, reserved: RBP.into(), pinned: &[], heap_base: None, frame_words: 0 }
    }

    /// A large frame touches each of its pages first, so that it cannot step over the guard page.
    fn enter(&mut self, a: &mut Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        for depth in (0..=frame.size as i32).step_by(Self::PAGE).skip(1) {
            a.store(Size::Dword, Mem::at(RSP, -depth), RAX);
        }
        frame.push(a);
        Ok(())
    }
}
