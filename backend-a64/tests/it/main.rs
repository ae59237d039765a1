//! Reads what the assembler emits back through an independent disassembler.

mod float;
mod integer;
mod jumps;
mod listing;
mod memory;
