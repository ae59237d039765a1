//! The entry, the calls and the exit of a stub.

use super::{call_leaf, call_vm, conventions, in_thread, jump_to, mark, trap_request};
use crate::config::Config;
use crate::stubs::{Sort, Stubs};
use sargasso_backend::{Assemble, Conventions, FrameLayout, Host};
use sargasso_backend::{CallingConvention, DebugId, RegisterSet};
use sargasso_backend_x64::X64;
use sargasso_backend_x64::assembler::{Alu, Assembler, Condition, Mem, Size};
use sargasso_backend_x64::registers::{RAX, RSP};
use sargasso_ir::Bailout;
use sargasso_ir::nodes::{Reason, Trap};

pub struct StubShapes<'a> {
    pub config: &'a Config,
    /// Those that are installed so far.
    pub stubs: &'a Stubs,
    pub sort: Sort,
}

impl Host<X64> for StubShapes<'_> {
    /// The VM must find all of the caller's registers in the stub's frame, and a virtual thread that waits for a lock
    /// comes back with none of them. So a call of the VM counts as overwriting all.
    fn conventions(&self) -> Conventions {
        let mut conventions = Conventions { incoming: CallingConvention::STUB, ..conventions(self.config) };
        if self.sort != Sort::Leaf {
            conventions.native.preserved = RegisterSet::EMPTY;
        }
        conventions
    }

    fn enter(&mut self, a: &mut Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        a.push_frame(frame);
        mark(a, self.config.codes.frame_complete);
        Ok(())
    }

    /// With its frame gone, a jump to the VM's trap looks like a trap at the caller's call.
    fn leave(&mut self, a: &mut Assembler, frame: &FrameLayout) {
        a.pop_frame(frame);
        if !matches!(self.sort, Sort::Fallible | Sort::Allocating) {
            return a.ret();
        }
        let (failed, at) = (a.label(), &self.config.thread);
        a.alu_immediate(Alu::Cmp, Size::Qword, in_thread(at.pending_exception), 0);
        a.jump_if(Condition::NotEqual, failed);
        if self.sort == Sort::Allocating {
            a.alu_immediate(Alu::Cmp, Size::Qword, Mem::at(RSP, 8), 0);
            a.jump_if(Condition::Equal, failed);
        }
        a.ret();
        a.bind(failed);
        let request = trap_request(self.config, Trap { keeps_code: true, ..Trap::new(Reason::Constraint) });
        a.store_immediate(Size::Dword, in_thread(at.pending_deoptimization), !i32::from(request));
        a.store_immediate(Size::Qword, in_thread(at.failed_speculation), 0);
        jump_to(a, None, self.config.addresses.uncommon_trap);
    }

    fn call_native(&mut self, a: &mut Assembler) {
        if self.sort == Sort::Leaf { a.call_indirect(RAX) } else { call_vm(self.config, a) }
    }

    fn call_stub(&mut self, a: &mut Assembler, stub: u32, _: Option<DebugId>) -> Result<(), Bailout> {
        call_leaf(a, self.stubs.address(stub));
        Ok(())
    }
}
