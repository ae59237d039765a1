//! Graphs as text, which parses back.
//!
//! ```text
//! sargasso-ir 1
//!
//! function magnitude(i32) -> i32
//! b0: Start
//!     x = Parameter(index: 0) : i32
//!     negative = Less(x, 0)
//!     If(negative, probability: 0.100) -> b1, b2
//! b1: Begin
//!     opposite = Sub(0, x)
//!     Return(opposite)
//! b2: Begin
//!     Return(x)
//! ```
//!
//! A line is one node: its kind, its inputs in order, its data by name, its stamp and its successors. `docs/text.md`
//! has the whole format.

mod fields;
mod file;
mod names;
mod parser;
mod printer;
mod syntax;

pub(crate) use fields::quoted;
pub use fields::{Fields, Text};
pub use file::{File, FunctionText, MAX_SIZE, ParseError};
pub use names::NamingRuntime;
pub use printer::{Names, print, print_data, print_file, print_function, print_header, print_lines, print_named};
pub(crate) use syntax::{name, words};

/// The version of the format that this build writes. It reads all up to this one.
pub const VERSION: u32 = 1;
