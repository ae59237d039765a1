//! The entries, calls, traps and exits of a compiled method.

use super::{THREAD, call_leaf, conventions, in_thread, jump_to, mark, trap_request};
use crate::config::Config;
use crate::runtime::HotSpot;
use crate::stubs::{Stub, Stubs};
use sargasso_backend::{Assemble, Conventions, FrameLayout, Host};
use sargasso_backend::{DebugId, Register, RegisterSet, SiteKind};
use sargasso_backend_x64::X64;
use sargasso_backend_x64::assembler::{Alu, Assembler, Condition, Label, Mem, Shift, Size};
use sargasso_backend_x64::registers::*;
use sargasso_ir::nodes::{Dispatch, Trap};
use sargasso_ir::{Bailout, FunctionId};
use sargasso_java::{Initialization, Metadata};

/// The installer takes a stack offset as two signed bytes.
const MAX_FRAME_SIZE: u32 = 32_000;
/// The words of an interpreter's frame beside its locals and its stack, with room for a few locks.
const INTERPRETER_FRAME_WORDS: u32 = 24;
/// The no-op after a call of Java, where HotSpot keeps a pointer to the call's reference map.
const POST_CALL_NOP: usize = 8;
const RECEIVER: Register = RSI;

pub struct MethodShapes<'a> {
    host: &'a HotSpot,
    config: &'a Config,
    stubs: &'a Stubs,
    is_osr: bool,
    /// The registers that the code must do without.
    withheld: RegisterSet,
    /// The offset of the word where the VM keeps a deoptimized frame's return address.
    pub rescue_slot: u32,
    /// The speculations that traps refer to.
    pub speculations: Vec<u8>,
    /// The slow path of the entry barrier, and where it goes back to.
    barrier: Option<[Label; 2]>,
    /// The slow path of each return's poll, and the poll.
    return_polls: Vec<[Label; 2]>,
    reserved_stack_exit: Option<Label>,
}

impl<'a> MethodShapes<'a> {
    pub fn new(host: &'a HotSpot, stubs: &'a Stubs, is_osr: bool, withheld: RegisterSet) -> Self {
        let (speculations, return_polls) = Default::default();
        Self {
            host,
            config: host.config(),
            stubs,
            is_osr,
            withheld,
            rescue_slot: 0,
            speculations,
            barrier: None,
            return_polls,
            reserved_stack_exit: None,
        }
    }

    fn load_narrow_class(&self, a: &mut Assembler, to: Register) {
        if !self.config.flags.compact_headers {
            return a.mov(Size::Dword, to, Mem::at(RECEIVER, self.config.object.class));
        }
        a.mov(Size::Dword, to, Mem::at(RECEIVER, 4));
        a.shift_immediate(Shift::Shr, Size::Dword, to, self.config.object.class_shift as u8 - 32);
    }

    /// An inline cache enters here, with its data in `rax`. The padding goes first, so that none of it runs.
    fn check_inline_cache(&self, a: &mut Assembler) {
        a.align(16, if self.config.flags.compact_headers { 18 } else { 14 });
        mark(a, self.config.codes.unverified_entry);
        self.load_narrow_class(a, R10);
        a.alu(Alu::Cmp, Size::Dword, R10, Mem::at(RAX, self.config.klass.speculated));
        jump_to(a, Some(Condition::NotEqual), self.config.addresses.cache_miss);
        a.align(8, 0);
    }

    /// Calls are linked to a static method while its class is being initialized. Other threads must still wait.
    fn check_initialization(&self, a: &mut Assembler, class: u64) {
        let (at, usable) = (&self.config.klass, a.label());
        a.mov_absolute(R10, class);
        a.alu_immediate(Alu::Cmp, Size::Byte, Mem::at(R10, at.init_state), at.initialized);
        a.jump_if(Condition::Equal, usable);
        a.alu(Alu::Cmp, Size::Qword, THREAD, Mem::at(R10, at.init_thread));
        jump_to(a, Some(Condition::NotEqual), self.config.addresses.wrong_method);
        a.bind(usable);
    }

    /// Touches the stack as far down as this frame, or those that it deoptimizes into, may need it to be there.
    fn probe_stack(&self, a: &mut Assembler, frame: &FrameLayout) {
        let words = |method| {
            let method = self.host.metadata.method(method);
            u32::from(method.max_locals) + u32::from(method.max_stack) + INTERPRETER_FRAME_WORDS
        };
        let needed = frame.size.max(8 * self.host.java.summary().deepest_stack(words)) as i32;
        let page = self.config.object.page_size;
        (0..=needed / page).for_each(|pages| {
            a.store(Size::Dword, Mem::at(RSP, -(self.config.flags.shadow_pages + pages) * page), RAX)
        });
    }

    /// Lets a collector look at the code before it runs again.
    fn entry_barrier(&mut self, a: &mut Assembler) {
        let slow = a.label();
        a.align(4, 0);
        mark(a, self.config.codes.frame_complete);
        mark(a, self.config.codes.entry_barrier);
        a.compare_patchable(in_thread(self.config.thread.disarmed), 0);
        a.jump_if(Condition::NotEqual, slow);
        self.barrier = Some([slow, a.here()]);
    }

    fn stub(&self, stub: Stub) -> u64 {
        self.stubs.address(stub as u32)
    }

    /// A deoptimized frame returns here. The VM wants this address on the stack.
    fn deoptimization_entry(&self, a: &mut Assembler, code: u8) {
        mark(a, code);
        a.call_patchable();
        a.alu_immediate(Alu::Sub, Size::Qword, Mem::at(RSP, 0), 5);
        jump_to(a, None, self.config.addresses.unpack);
    }

    /// Guards the reserved pages again, and throws the `StackOverflowError` that was put off.
    fn leave_reserved_stack(&self, a: &mut Assembler) {
        a.push(RAX);
        a.mov(Size::Qword, RDI, THREAD);
        a.mov_absolute(RAX, self.config.addresses.enable_reserved_zone);
        a.call_indirect(RAX);
        a.pop(RAX);
        jump_to(a, None, self.config.addresses.delayed_overflow);
    }
}

impl Host<X64> for MethodShapes<'_> {
    fn conventions(&self) -> Conventions {
        let usual = conventions(self.config);
        let lists_positions = self.host.metadata.wants_positions();
        Conventions { frame_words: 1, reserved: usual.reserved | self.withheld, lists_positions, ..usual }
    }

    fn enter(&mut self, a: &mut Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        if frame.size > MAX_FRAME_SIZE {
            return Err(Bailout::new("the frame is too large"));
        }
        let (metadata, codes) = (&self.host.metadata, &self.config.codes);
        let method = metadata.method(metadata.root());
        if !self.is_osr && !method.modifiers.is_static() {
            self.check_inline_cache(a);
        }
        mark(a, if self.is_osr { codes.osr_entry } else { codes.verified_entry });
        if !self.is_osr
            && method.modifiers.is_static()
            && metadata.class(method.holder).initialization != Initialization::Done
        {
            self.check_initialization(a, metadata.klass(method.holder).address);
        }
        self.probe_stack(a, frame);
        a.push_frame(frame);
        self.entry_barrier(a);
        self.rescue_slot = frame.host_words;
        let reserves_stack = self
            .host
            .java
            .summary()
            .methods
            .iter()
            .any(|inlined| metadata.method(inlined.function).hints.reserves_stack);
        self.reserved_stack_exit = (reserves_stack && self.config.flags.reserves_stack).then(|| a.label());
        Ok(())
    }

    fn leave(&mut self, a: &mut Assembler, frame: &FrameLayout) {
        let at = &self.config.thread;
        a.pop_frame(frame);
        if let Some(exit) = self.reserved_stack_exit {
            a.alu(Alu::Cmp, Size::Qword, RSP, in_thread(at.reserved_activation));
            a.jump_if(Condition::AboveOrEqual, exit);
        }
        let (slow, poll) = (a.label(), a.here());
        mark(a, self.config.codes.return_poll);
        a.alu(Alu::Cmp, Size::Qword, RSP, in_thread(at.poll_data + at.polling_word));
        a.jump_if(Condition::Above, slow);
        a.ret();
        self.return_polls.push([slow, poll]);
    }

    /// HotSpot patches a call while other threads run it, so its target is aligned.
    ///
    /// A virtual call goes through an inline cache even where it always misses. HotSpot finds the calls of invalidated
    /// code by their relocations, so a parked virtual thread would return into that code from a call through a table.
    fn invoke(
        &mut self,
        a: &mut Assembler,
        function: FunctionId,
        dispatch: Dispatch,
        debug: DebugId,
    ) -> Result<Label, Bailout> {
        let (target, codes) = (self.host.metadata.vm_method(function), &self.config.codes);
        if dispatch == Dispatch::Direct {
            a.align(4, 1);
            mark(a, if target.method.modifiers.is_static() { codes.invoke_static } else { codes.invoke_special });
        } else {
            a.align(4, 11);
            mark(a, if dispatch == Dispatch::Virtual { codes.invoke_virtual } else { codes.invoke_interface });
            a.mov_absolute(RAX, self.config.addresses.empty_cache);
        }
        a.site(SiteKind::Invoke { function, debug });
        a.call_patchable();
        let returns = a.here();
        a.nop(POST_CALL_NOP);
        Ok(returns)
    }

    fn call_stub(&mut self, a: &mut Assembler, stub: u32, debug: Option<DebugId>) -> Result<(), Bailout> {
        a.site(SiteKind::Call { target: self.stubs.address(stub), debug });
        a.call_patchable();
        // The return address is the call's own: the next instruction may have a state too.
        a.nop(debug.is_some().into());
        Ok(())
    }

    fn fast_path(
        &mut self,
        a: &mut Assembler,
        stub: u32,
        registers: [Register; 2],
        slow: Label,
    ) -> Result<(), Bailout> {
        super::colors::fast_path(&self.config.codes, a, Stub::numbered(stub), registers, slow);
        Ok(())
    }

    fn trap(&mut self, a: &mut Assembler, trap: Trap, debug: DebugId) -> Result<(), Bailout> {
        let speculation = trap.speculation.map_or(0, |index| {
            let (offset, bytes) = (
                self.speculations.len(),
                self.host.metadata.encode(self.host.java.summary().speculations[index as usize]),
            );
            self.speculations.extend(bytes);
            (offset << self.config.codes.speculation_length_bits | bytes.len()) as u32
        });
        a.site(SiteKind::Call { target: self.stub(Stub::Trap), debug: Some(debug) });
        a.call_patchable();
        a.raw(&[trap_request(self.config, trap)]);
        a.raw(&speculation.to_le_bytes());
        Ok(())
    }

    fn poll(&mut self, a: &mut Assembler, temp: Register, debug: DebugId) -> Result<(), Bailout> {
        a.mov(Size::Qword, temp, in_thread(self.config.thread.poll_data + self.config.thread.polling_page));
        mark(a, self.config.codes.poll);
        a.site(SiteKind::Poll(debug));
        a.test(Size::Dword, Mem::at(temp, 0), RAX);
        Ok(())
    }

    fn catch(&mut self, a: &mut Assembler) -> Result<(), Bailout> {
        let at = &self.config.thread;
        a.mov(Size::Qword, RAX, in_thread(at.exception));
        [at.exception, at.exception_pc]
            .into_iter()
            .for_each(|field| a.store_immediate(Size::Qword, in_thread(field), 0));
        Ok(())
    }

    fn unwind(&mut self, a: &mut Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        a.pop_frame(frame);
        jump_to(a, None, self.stub(Stub::Unwind));
        Ok(())
    }

    fn finish(&mut self, a: &mut Assembler) {
        let (to, codes) = (&self.config.addresses, &self.config.codes);
        if let Some([slow, back]) = self.barrier {
            a.bind(slow);
            call_leaf(a, to.entry_barrier);
            a.jump(back);
        }
        for &[slow, poll] in &self.return_polls {
            a.bind(slow);
            a.lea(Size::Qword, R10, Mem::Label(poll));
            a.store(Size::Qword, in_thread(self.config.thread.saved_exception_pc), R10);
            jump_to(a, None, to.return_poll);
        }
        if let Some(exit) = self.reserved_stack_exit {
            a.bind(exit);
            self.leave_reserved_stack(a);
        }
        mark(a, codes.exception_entry);
        call_leaf(a, self.stub(Stub::FindHandler));
        a.undefined();
        self.deoptimization_entry(a, codes.deopt_entry);
        self.deoptimization_entry(a, codes.handle_deopt_entry);
    }
}
