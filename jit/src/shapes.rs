//! The entries, calls, traps and polls of compiled functions. All reach their targets at any distance.

use crate::compilation::Compilation;
use crate::machine::{self, Assembler, CARRIER, Native, PINNED};
use crate::machine::{host_exit, poll_exit, stub_exit, throw_exit, trap_exit};
use sargasso_backend::{Assemble, Conventions, DebugId, FrameLayout, Host, Label, Register, RegisterSet, SiteKind};
use sargasso_ir::nodes::{Dispatch, Trap};
use sargasso_ir::{Bailout, FunctionId, Runtime};

pub const THUNK_SIZE: usize = 48;

/// Code that saves every register, and calls Rust.
pub type Exit = unsafe extern "C" fn();

/// Each site stands at its call's return address.
pub struct Shapes<'a> {
    compilation: &'a Compilation,
    /// What the number of each mark stands for.
    pub traps: Vec<Trap>,
    /// Whether the code can leave through an exit.
    pub has_exits: bool,
    /// The slow path of each poll, and where it goes back to.
    polls: Vec<([Label; 2], DebugId)>,
}

/// The code of a function that Rust implements.
pub fn thunk(definition: usize) -> Vec<u8> {
    let (mut a, mut bytes) = (Assembler::default(), Vec::new());
    machine::load_word(&mut a, CARRIER, definition as u64);
    machine::jump_to_exit(&mut a, host_exit);
    a.finish(&mut bytes, &mut Vec::new()).expect("a thunk is short");
    bytes
}

impl<'a> Shapes<'a> {
    pub fn new(compilation: &'a Compilation) -> Self {
        Self { compilation, traps: Vec::new(), has_exits: false, polls: Vec::new() }
    }

    fn call_exit(&mut self, a: &mut Assembler, exit: Exit, debug: Option<DebugId>) {
        self.has_exits = true;
        machine::call_exit(a, exit);
        a.site(SiteKind::Call { target: exit as usize as u64, debug });
    }
}

impl Host<Native> for Shapes<'_> {
    fn conventions(&self) -> Conventions {
        let (plain, pinned) = (Conventions::of_c::<Native>(), &PINNED[..self.compilation.pinned_registers().into()]);
        Conventions { reserved: plain.reserved | RegisterSet::of(pinned), pinned, ..plain }
    }

    fn invoke(
        &mut self,
        a: &mut Assembler,
        function: FunctionId,
        dispatch: Dispatch,
        debug: DebugId,
    ) -> Result<Label, Bailout> {
        self.has_exits = true;
        if dispatch != Dispatch::Indirect {
            let slot = self.compilation.slot_of(function).map(|slot| slot.address());
            machine::load_word(a, CARRIER, slot.ok_or_else(|| Bailout::new("a call names no function of this JIT"))?);
        }
        machine::call_slot(a);
        a.site(SiteKind::Invoke { function, debug });
        Ok(a.here())
    }

    fn call_stub(&mut self, a: &mut Assembler, stub: u32, debug: Option<DebugId>) -> Result<(), Bailout> {
        self.compilation.jit.options.stub_numbered(stub).map_err(Bailout::new)?;
        self.call_exit(a, stub_exit, debug);
        machine::number_stub(a, stub);
        Ok(())
    }

    fn trap(&mut self, a: &mut Assembler, trap: Trap, debug: DebugId) -> Result<(), Bailout> {
        self.call_exit(a, trap_exit, Some(debug));
        a.site(SiteKind::Mark(self.traps.len() as u32));
        self.traps.push(trap);
        Ok(())
    }

    fn poll(&mut self, a: &mut Assembler, temp: Register, debug: DebugId) -> Result<(), Bailout> {
        let slow = a.label();
        machine::load_word(a, temp, self.compilation.jit.safepoint_requests.as_ptr().expose_provenance() as u64);
        machine::jump_if_set(a, temp, slow);
        self.polls.push(([slow, a.here()], debug));
        Ok(())
    }

    fn catch(&mut self, _: &mut Assembler) -> Result<(), Bailout> {
        Ok(())
    }

    /// With its frame gone, the jump looks like a call from the caller.
    fn unwind(&mut self, a: &mut Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        self.has_exits = true;
        a.pop_frame(frame);
        machine::jump_to_exit(a, throw_exit);
        Ok(())
    }

    fn finish(&mut self, a: &mut Assembler) {
        for ([slow, back], debug) in std::mem::take(&mut self.polls) {
            a.bind(slow);
            self.call_exit(a, poll_exit, Some(debug));
            a.jump(back);
        }
    }
}
