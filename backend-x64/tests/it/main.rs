//! Reads what the assembler emits back through an independent disassembler.

mod features;
mod float;
mod integer;
mod layout;
mod listing;
mod operands;
