//! Encodes calls, returns and traps, in the shapes that the host gives them.

use super::{Emitter, Outcome, SlowPath, stack};
use crate::assembler::Size;
use crate::operation::{OnThrow, Source};
use crate::registers::RAX;
use sargasso_backend::{Access, ArgumentPlace, Location, Stop};
use sargasso_ir::nodes::{Dispatch, Trap};
use sargasso_ir::{FunctionId, ValueClass};

impl Emitter<'_> {
    /// Other code may leave anything above the 32-bit values that the current instruction receives from it.
    pub(super) fn clear_upper_halves(&mut self) {
        let (lir, index) = (self.job.lir, self.instruction);
        for (operand, location) in lir.operands_of(index).iter().zip(self.job.allocation.operands(lir, index)) {
            if let (Access::Def, ValueClass::I32 | ValueClass::Narrow, &Location::Register(register)) =
                (operand.access, lir.class(operand.value), location)
            {
                self.a.mov(Size::Dword, register, register);
            }
        }
    }

    pub(super) fn leave(&mut self) {
        if !self.job.lir.operands_of(self.instruction).is_empty() {
            let (class, result) = (self.class(), self.register());
            if let ArgumentPlace::Stack(offset) = self.job.conventions.incoming.result(class) {
                self.a.store_value(class, self.frame.argument(offset), result);
            }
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
            OnThrow::Unwind => {
                let unwinder = *self.unwinder.get_or_insert_with(|| self.a.label());
                self.a.handle_exceptions(returns, unwinder);
            }
            OnThrow::Catch => {
                self.a.handle_exceptions(returns, self.label_of(self.successor(1)));
                self.jump_to(self.successor(0));
            }
        }
        Ok(())
    }

    pub(super) fn stub(&mut self, call: u32) -> Outcome {
        let Some(check) = self.job.selected.details.stub_calls[call as usize].check else {
            return self.call_stub(call);
        };
        self.set_flags(check.comparison);
        let back = self.a.label();
        let slow = self.slow_path(SlowPath::Stub {
            instruction: self.instruction,
            first_operand: self.operands_read,
            call,
            back,
        });
        self.jump_if(check, slow);
        self.a.bind(back);
        Ok(())
    }

    pub(super) fn call_stub(&mut self, call: u32) -> Outcome {
        let call = self.job.selected.details.stub_calls[call as usize];
        for (source, offset) in call.arguments.into_iter().flatten().zip((0..).step_by(8)) {
            if let Source::Memory(mode) = source {
                let place = self.memory(mode);
                self.store_through_rax(stack(offset), |this| this.a.lea(Size::Qword, RAX, place));
            } else {
                let (class, from) = (self.class(), self.location());
                self.copy_to_memory(class, stack(offset), from);
            }
        }
        let debug =
            (self.job.lir.instructions[self.instruction as usize].stop == Stop::Safepoint).then(|| self.describe());
        self.host.call_stub(self.a, call.stub, debug)?;
        if call.has_result {
            let (class, to) = (self.class(), self.register());
            self.a.load_value(class, to, stack(0));
        }
        Ok(())
    }
}
