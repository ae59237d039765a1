//! All that is particular to x86-64.

mod transitions;

pub use sargasso_backend_x64::assembler::Assembler;
pub use sargasso_backend_x64::{Features, X64 as Native};
pub use transitions::*;

use crate::shapes::Exit;
use sargasso_backend::{Label, Register};
use sargasso_backend_x64::assembler::{Alu, Condition, Mem, Size};
use sargasso_backend_x64::registers::*;

pub use crate::convention::*;

pub const MISSING_FEATURES: &str = "the processor lacks SSE4.1 or POPCNT";
pub const PINNED: [Register; 4] = [R15, R14, R13, R12];
/// At an exit, it points to the return address.
pub const STACK_POINTER: Register = RSP;
pub const ELF_MACHINE: object::elf::Machine = object::elf::EM_X86_64;
/// A no-op whose next four bytes are any number.
const NUMBERED_NOP: [u8; 3] = [0x0f, 0x1f, 0x80];

pub fn load_word(a: &mut Assembler, to: Register, word: u64) {
    a.mov_immediate(to, word);
}

pub fn call_exit(a: &mut Assembler, exit: Exit) {
    let place = a.constant(exit as usize as u128);
    a.call_indirect(place);
}

pub fn jump_to_exit(a: &mut Assembler, exit: Exit) {
    let place = a.constant(exit as usize as u128);
    a.jump_indirect(place);
}

/// Calls the code whose address the carrier points to.
pub fn call_slot(a: &mut Assembler) {
    a.call_indirect(Mem::at(CARRIER, 0));
}

/// Jumps unless the 32 bits that `pointer` points to are zero.
pub fn jump_if_set(a: &mut Assembler, pointer: Register, target: Label) {
    a.alu_immediate(Alu::Cmp, Size::Dword, Mem::at(pointer, 0), 0);
    a.jump_if(Condition::NotEqual, target);
}

/// Puts a stub's number after its call.
pub fn number_stub(a: &mut Assembler, stub: u32) {
    a.raw(&NUMBERED_NOP);
    a.raw(&stub.to_le_bytes());
}

/// The number in the bytes that a stub's call returns to.
pub fn stub_number(bytes: [u8; 8]) -> u32 {
    (u64::from_le_bytes(bytes) >> (8 * NUMBERED_NOP.len())) as u32
}

/// Instructions are fetched coherently with stores.
pub fn publish_code(_: &[u8]) -> std::io::Result<()> {
    Ok(())
}

/// An atomic exchange keeps later plain loads after it.
#[inline]
pub fn order_later_loads() {}
