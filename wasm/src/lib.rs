//! Compiles and runs WebAssembly 2.0 without SIMD, through Sargasso's public API alone. It exists so that the compiler
//! can be tested and measured on programs of others. Do not run hostile code with it.
//!
//! Memory can move, and every access is checked by a comparison.

mod cells;
mod control;
mod entities;
mod module;
mod numeric;
mod store;

pub use module::{Module, compile_object};
pub use store::{Extern, Instance, Store};

/// Why WebAssembly has trapped, in the specification's words. The index is the trap's number.
const TRAPS: [&str; 10] = [
    "unreachable",
    "out of bounds memory access",
    "out of bounds table access",
    "undefined element",
    "uninitialized element",
    "indirect call type mismatch",
    "integer divide by zero",
    "integer overflow",
    "invalid conversion to integer",
    "call stack exhausted",
];

#[derive(Clone, Copy)]
enum Trap {
    Unreachable,
    Memory,
    Table,
    UndefinedElement,
    NullElement,
    TypeMismatch,
    DivisionByZero,
    Overflow,
    NotANumber,
    StackExhausted,
}
