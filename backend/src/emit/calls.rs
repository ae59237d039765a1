//! Encodes calls, returns and traps, in the shapes that the host gives them.

use super::{Emitter, Outcome, SlowPath};
use crate::operation::OnThrow;
use crate::{Access, ArgumentPlace, Label, Location, Machine, Stop};
use sargasso_ir::nodes::{Dispatch, Trap};
use sargasso_ir::{FunctionId, ValueClass};

impl<M: Machine> Emitter<'_, M> {
    /// Other code may leave anything above the 32-bit values that the current instruction receives from it.
    pub(super) fn clear_upper_halves(&mut self) {
        let (lir, index) = (self.job.lir, self.instruction);
        for (operand, location) in lir.operands_of(index).iter().zip(self.job.allocation.operands(lir, index)) {
            if let (Access::Def, ValueClass::I32 | ValueClass::Narrow, &Location::Register(register)) =
                (operand.access, lir.class(operand.value), location)
            {
                M::clear_upper_half(self.a, register);
            }
        }
    }

    pub(super) fn leave(&mut self) {
        if !self.job.lir.operands_of(self.instruction).is_empty()
            && let ArgumentPlace::Stack(offset) = self.job.conventions.incoming.result(self.class())
        {
            self.send(Location::Stack(self.frame.size + offset));
        }
        self.host.leave(self.a, &self.frame);
    }

    pub(super) fn trap(&mut self, trap: Trap) -> Outcome {
        let debug = self.describe();
        self.host.trap(self.a, trap, debug)
    }

    pub(super) fn invoke(&mut self, function: FunctionId, dispatch: Dispatch, on_throw: OnThrow) -> Outcome {
        let debug = self.describe();
        let returns = self.host.invoke(self.a, function, dispatch, debug)?;
        self.clear_upper_halves();
        match on_throw {
            OnThrow::Deoptimize => {}
            OnThrow::Unwind if !self.job.conventions.calls_throw => {}
            OnThrow::Unwind => {
                let unwinder = *self.unwinder.get_or_insert_with(|| self.a.label());
                self.a.handle_exceptions(returns, unwinder);
            }
            OnThrow::Catch => {
                let handler = self.label_of(self.successor(1));
                self.a.handle_exceptions(returns, handler);
                self.jump_to(self.successor(0));
            }
        }
        Ok(())
    }

    pub(super) fn stub(&mut self, call: u32) -> Outcome {
        let Some(check) = self.job.selection.stub_calls[call as usize].check else { return self.call_stub(call) };
        let slow = self.a.label();
        M::jump_if(self, check, slow);
        self.call_stub_later(call, slow);
        Ok(())
    }

    pub(super) fn fast_path(&mut self, call: u32) -> Outcome {
        let (from, slow, stub) = (self.register(), self.a.label(), &self.job.selection.stub_calls[call as usize]);
        let to = match self.job.allocation.operands(self.job.lir, self.instruction).last() {
            Some(&Location::Register(result)) if stub.has_result => result,
            _ => from,
        };
        self.host.fast_path(self.a, stub.stub, [from, to], slow)?;
        if !stub.arguments.is_empty() {
            self.call_stub_later(call, slow);
        }
        Ok(())
    }

    /// Has the code at `slow` call a stub with the operands that are left, and come back here.
    fn call_stub_later(&mut self, call: u32, slow: Label) {
        let path =
            SlowPath::Stub { instruction: self.instruction, first_operand: self.operand, call, back: self.a.here() };
        self.slow_paths.all.push((slow, path));
    }

    pub(super) fn call_stub(&mut self, call: u32) -> Outcome {
        let call = &self.job.selection.stub_calls[call as usize];
        for (&argument, offset) in call.arguments.iter().zip((0..).step_by(8)) {
            match argument {
                Some(mode) => M::store_address(self, mode, offset),
                None => self.send(Location::Stack(offset)),
            }
        }
        let is_safepoint = self.job.lir.instructions[self.instruction as usize].stop == Stop::Safepoint;
        let debug = is_safepoint.then(|| self.describe());
        self.host.call_stub(self.a, call.stub, debug)?;
        if call.has_result {
            self.receive(Location::Stack(0));
        }
        Ok(())
    }
}
