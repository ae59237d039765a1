//! The instruction sequences that a host dictates.

use crate::{Assemble, CallingConvention, DebugId, FrameLayout, FrameStep, Label, Machine, Register, RegisterSet};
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
    /// The registers that hold no values. If the frame pointer is among them, it is kept as one.
    pub reserved: RegisterSet,
    /// The reserved registers that hold the host's values. The first points to the current thread's data.
    pub pinned: &'static [Register],
    /// The reserved register that holds the base of compressed references.
    pub heap_base: Option<Register>,
    /// The number of words that the host wants in every frame.
    pub frame_words: u32,
    /// Whether the host's functions can throw.
    pub calls_throw: bool,
    /// Whether the code gets a site at each [`FrameStep`].
    pub marks_frame_steps: bool,
    /// Whether the code lists its [`positions`](crate::Code::positions).
    pub lists_positions: bool,
}

impl Conventions {
    /// Those of C functions that keep a frame pointer.
    pub fn of_c<M: Machine>() -> Self {
        let ([incoming, invoke, native], reserved) = ([M::C_CONVENTION; 3], M::FRAME_POINTER.into());
        let (pinned, heap_base, frame_words, marks_frame_steps, lists_positions) = Default::default();
        Self {
            incoming,
            invoke,
            native,
            reserved,
            pinned,
            heap_base,
            frame_words,
            calls_throw: true,
            marks_frame_steps,
            lists_positions,
        }
    }
}

/// The smallest page of any platform.
const PAGE: usize = 4096;

fn lacks<T>(feature: &str) -> Result<T, Bailout> {
    Err(Bailout::new(format!("the host has no {feature}")))
}

/// The shapes of one function's entry, exits, calls and traps. The defaults suit a host that lacks the feature.
///
/// # Errors
/// Each method fails for a feature that the host lacks.
#[allow(unused_variables)]
pub trait Host<M: Machine> {
    /// How the host uses registers.
    fn conventions(&self) -> Conventions {
        Conventions::of_c::<M>()
    }

    /// Emits the entry. It ends with the frame made and the arguments in their places. By default a large frame touches
    /// each of its pages first, so that it cannot step over the guard page.
    fn enter(&mut self, a: &mut M::Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        // A call that pushes nothing may have left the end of its own frame untouched.
        let top = (!M::CALL_PUSHES && frame.size as usize >= PAGE).then_some(8);
        top.into_iter().chain((0..=frame.size).step_by(PAGE).skip(1)).for_each(|depth| a.touch_stack(depth));
        a.push_frame(frame);
        Ok(())
    }

    /// Emits a return. The result is in its place.
    fn leave(&mut self, a: &mut M::Assembler, frame: &FrameLayout) {
        a.pop_frame(frame);
        a.ret();
        frame.mark(a, FrameStep::Left);
    }

    /// Emits the making of a function's pointer, for a host that had none while the graph was lowered.
    fn function_pointer(&mut self, a: &mut M::Assembler, to: Register, function: FunctionId) -> Result<(), Bailout> {
        lacks("pointer to that function")
    }

    /// Emits a call of one of the host's functions, whose arguments are in their places. An indirect one has its
    /// pointer in the carrier. Returns its return address.
    fn invoke(
        &mut self,
        a: &mut M::Assembler,
        function: FunctionId,
        dispatch: Dispatch,
        debug: DebugId,
    ) -> Result<Label, Bailout> {
        lacks("functions to invoke")
    }

    /// Emits a call of the C function whose address is in the carrier.
    fn call_native(&mut self, a: &mut M::Assembler) {
        a.call_register(M::CARRIER);
    }

    /// Emits a call of a shared slow path.
    fn call_stub(&mut self, a: &mut M::Assembler, stub: u32, debug: Option<DebugId>) -> Result<(), Bailout> {
        lacks("stubs")
    }

    /// Emits a [`FastPath`](sargasso_ir::nodes::FastPath) from its value's register to its result's, which may be the
    /// same. Without a result it changes no register. If it has a stub, it may jump to `slow` to have that called.
    fn fast_path(
        &mut self,
        a: &mut M::Assembler,
        stub: u32,
        registers: [Register; 2],
        slow: Label,
    ) -> Result<(), Bailout> {
        lacks("fast paths of its own")
    }

    /// Emits a deoptimization.
    fn trap(&mut self, a: &mut M::Assembler, trap: Trap, debug: DebugId) -> Result<(), Bailout> {
        lacks("deoptimization")
    }

    /// Emits a safepoint, which may overwrite `temp`.
    fn poll(&mut self, a: &mut M::Assembler, temp: Register, debug: DebugId) -> Result<(), Bailout> {
        lacks("safepoints")
    }

    /// Emits the start of an exception handler, which leaves the exception in the carrier.
    fn catch(&mut self, a: &mut M::Assembler) -> Result<(), Bailout> {
        lacks("exceptions")
    }

    /// Emits the throw of the exception in the carrier to the caller.
    fn unwind(&mut self, a: &mut M::Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        lacks("exceptions")
    }

    /// Emits what follows the function's own code.
    fn finish(&mut self, a: &mut M::Assembler) {}
}

/// The host of C functions that need nothing of a runtime.
pub struct CFunction;

impl<M: Machine> Host<M> for CFunction {}
