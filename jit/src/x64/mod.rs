//! All that is particular to x86-64.

mod shapes;
mod transitions;

pub use sargasso_backend_x64::{Backend, Features};
pub use shapes::{Shapes, THUNK_SIZE, stub_number_at, thunk};
pub use transitions::{REGISTER_COUNT, enter, undefined_entry};

use gimli::write::{CallFrameInstruction, CommonInformationEntry};
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use sargasso_backend::{CallingConvention, Register};
use sargasso_backend_x64::SystemV;
use sargasso_backend_x64::registers::*;

pub const CONVENTION: CallingConvention = SystemV::CONVENTION;
pub const PINNED: [Register; 4] = [R15, R14, R13, R12];
/// At an exit, it points to the return address.
pub const STACK_POINTER: Register = RSP;
/// It holds the exception on the way to a handler, and the definition or the slot on the way into an exit.
pub const CARRIER: Register = RAX;
pub const ELF_MACHINE: object::elf::Machine = object::elf::EM_X86_64;

/// How to unwind any compiled frame from one of its calls.
pub fn frame_description() -> CommonInformationEntry {
    use gimli::X86_64;
    let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 1, address_size: 8 };
    let mut entry = CommonInformationEntry::new(encoding, 1, -8, X86_64::RA);
    entry.add_instruction(CallFrameInstruction::Cfa(X86_64::RBP, 16));
    entry.add_instruction(CallFrameInstruction::Offset(X86_64::RA, -8));
    entry.add_instruction(CallFrameInstruction::Offset(X86_64::RBP, -16));
    entry
}

/// One instruction a line, each after its offset.
pub fn disassemble(instructions: &[u8]) -> String {
    let (mut formatter, mut text) = (IntelFormatter::new(), String::new());
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    for instruction in Decoder::new(64, instructions, DecoderOptions::NONE) {
        text += &format!("{:>#6x}  ", instruction.ip());
        formatter.format(&instruction, &mut text);
        text.push('\n');
    }
    text
}
