//! The entries, calls, traps and polls of compiled functions. All reach their targets at any distance.

use super::transitions::{host_exit, poll_exit, stub_exit, throw_exit, trap_exit};
use super::{CARRIER, PINNED};
use crate::compilation::Compilation;
use sargasso_backend::{DebugId, Register, RegisterSet, SiteKind};
use sargasso_backend_x64::assembler::{Alu, Assembler, Condition, Label, Mem, Size};
use sargasso_backend_x64::{Conventions, FrameLayout, Host, SystemV};
use sargasso_ir::nodes::{Dispatch, Trap};
use sargasso_ir::runtime::Functions;
use sargasso_ir::{Bailout, FunctionId, Runtime};

pub const THUNK_SIZE: usize = 48;
/// A no-op whose next four bytes are any number.
const NUMBERED_NOP: [u8; 3] = [0x0f, 0x1f, 0x80];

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

fn place_of(a: &mut Assembler, exit: unsafe extern "C" fn()) -> Mem {
    a.constant(exit as usize as u128)
}

/// The code of a function that Rust implements.
pub fn thunk(definition: usize) -> Vec<u8> {
    let (mut a, mut bytes) = (Assembler::default(), Vec::new());
    a.mov_absolute(CARRIER, definition as u64);
    let exit = place_of(&mut a, host_exit);
    a.jump_indirect(exit);
    a.finish(&mut bytes, &mut Vec::new());
    bytes
}

/// The number of the stub whose call returns to `address`.
///
/// # Safety
/// There is such a call.
pub unsafe fn stub_number_at(address: usize) -> u32 {
    // SAFETY: `Shapes::call_stub` has put it there.
    unsafe { std::ptr::with_exposed_provenance::<u32>(address + NUMBERED_NOP.len()).read_unaligned() }
}

impl<'a> Shapes<'a> {
    pub fn new(compilation: &'a Compilation) -> Self {
        Self { compilation, traps: Vec::new(), has_exits: false, polls: Vec::new() }
    }

    fn call_exit(&mut self, a: &mut Assembler, exit: unsafe extern "C" fn(), debug: Option<DebugId>) {
        self.has_exits = true;
        let place = place_of(a, exit);
        a.call_indirect(place);
        a.site(SiteKind::Call { target: exit as usize as u64, debug });
    }
}

impl Host for Shapes<'_> {
    fn conventions(&self) -> Conventions {
        let (plain, pinned) = (SystemV.conventions(), &PINNED[..self.compilation.pinned_registers().into()]);
        Conventions { reserved: plain.reserved | RegisterSet::of(pinned), pinned, ..plain }
    }

    fn enter(&mut self, a: &mut Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        SystemV.enter(a, frame)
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
            let slot = self.compilation.pointer_to(function);
            a.mov_immediate(CARRIER, slot.ok_or_else(|| Bailout::new("a call names no function of this JIT"))?);
        }
        a.call_indirect(Mem::at(CARRIER, 0));
        a.site(SiteKind::Invoke { function, debug });
        Ok(a.here())
    }

    fn call_stub(&mut self, a: &mut Assembler, stub: u32, debug: Option<DebugId>) -> Result<(), Bailout> {
        self.compilation.jit.options.stub_numbered(stub).map_err(Bailout::new)?;
        self.call_exit(a, stub_exit, debug);
        a.raw(&NUMBERED_NOP);
        a.raw(&stub.to_le_bytes());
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
        a.mov_immediate(temp, self.compilation.jit.safepoint_requests.as_ptr().expose_provenance() as u64);
        a.alu_immediate(Alu::Cmp, Size::Dword, Mem::at(temp, 0), 0);
        a.jump_if(Condition::NotEqual, slow);
        self.polls.push(([slow, a.here()], debug));
        Ok(())
    }

    fn catch(&mut self, _: &mut Assembler) -> Result<(), Bailout> {
        Ok(())
    }

    /// With its frame gone, the jump looks like a call from the caller.
    fn unwind(&mut self, a: &mut Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        self.has_exits = true;
        frame.pop(a);
        let exit = place_of(a, throw_exit);
        a.jump_indirect(exit);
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
