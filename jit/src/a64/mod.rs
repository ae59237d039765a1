//! All that is particular to AArch64.

mod transitions;

pub use crate::convention::*;
pub use sargasso_backend_a64::assembler::Assembler;
pub use sargasso_backend_a64::{A64 as Native, Features};
pub use transitions::*;

use crate::shapes::Exit;
use rustix::thread::{MembarrierCommand, membarrier};
use sargasso_backend::{Assemble, Label, Register};
use sargasso_backend_a64::assembler::{Jump, Mem, Width};
use sargasso_backend_a64::registers::*;
use std::sync::atomic::{Ordering, fence};

pub const MISSING_FEATURES: &str = "the processor is no AArch64";
pub const PINNED: [Register; 4] = [x(28), x(27), x(26), x(25)];
/// At an exit, it points to where the return address has been pushed.
pub const STACK_POINTER: Register = SP;
pub const ELF_MACHINE: object::elf::Machine = object::elf::EM_AARCH64;
/// `movk wzr, 0`, which does nothing with any sixteen bits.
const NUMBERED_NOP: u32 = 0x7280_001f;

pub fn load_word(a: &mut Assembler, to: Register, word: u64) {
    a.mov_immediate(Width::X, to, word);
}

pub fn call_exit(a: &mut Assembler, exit: Exit) {
    a.load_constant(SCRATCH, exit as usize as u64);
    a.call_register(SCRATCH);
}

pub fn jump_to_exit(a: &mut Assembler, exit: Exit) {
    a.load_constant(SCRATCH, exit as usize as u64);
    a.jump_register(SCRATCH);
}

/// Calls the code whose address the carrier points to.
pub fn call_slot(a: &mut Assembler) {
    a.load(8, SCRATCH, Mem::at(CARRIER, 0));
    a.call_register(SCRATCH);
}

/// Jumps unless the 32 bits that `pointer` points to are zero.
pub fn jump_if_set(a: &mut Assembler, pointer: Register, target: Label) {
    a.load(4, pointer, Mem::at(pointer, 0));
    a.aim(Jump::IfZero(Width::W, pointer, true), target);
}

/// Puts a stub's number after its call.
pub fn number_stub(a: &mut Assembler, stub: u32) {
    [stub & 0xffff, stub >> 16].into_iter().for_each(|half| a.word(NUMBERED_NOP | half << 5));
}

/// The number in the bytes that a stub's call returns to.
pub fn stub_number(bytes: [u8; 8]) -> u32 {
    let both = u64::from_le_bytes(bytes);
    u32::from((both >> 5) as u16) | u32::from((both >> 37) as u16) << 16
}

/// Cleans the data cache and invalidates the instruction cache, and then has every thread discard what it has fetched.
pub fn publish_code(code: &[u8]) -> std::io::Result<()> {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    // SAFETY: the bytes are mapped.
    unsafe { __clear_cache(code.as_ptr_range().start, code.as_ptr_range().end) };
    // Registering again costs next to nothing, and the child of a `fork` needs it.
    membarrier(MembarrierCommand::RegisterPrivateExpeditedSyncCore)?;
    Ok(membarrier(MembarrierCommand::PrivateExpeditedSyncCore)?)
}

/// Keeps the plain loads of compiled code after an atomic exchange.
#[inline]
pub fn order_later_loads() {
    fence(Ordering::SeqCst);
}
