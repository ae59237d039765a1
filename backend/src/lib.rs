//! What all targets share, from a scheduled graph to machine code.
//!
//! A target selects instructions through a [`Selector`], which gives [`Lir`] in SSA form. The [`Allocator`] assigns
//! registers and stack slots, [`check`] proves the result right, and the target encodes it into [`Code`].

mod allocator;
mod checker;
mod code;
mod convention;
mod groups;
mod lir;
mod selector;

pub use allocator::{Allocation, Allocator, Move};
pub use checker::{CheckError, check};
pub use code::{Code, DebugId, DebugInfo, Site, SiteKind, StateValue};
pub use convention::{ArgumentPlace, CallingConvention, Register, RegisterFile, RegisterSet};
pub use lir::{Access, Block, Constant, Constraint, Frame, Instruction, Lir, Location, Operand, Origin, Stop, Value};
pub use selector::{Selection, Selector};

use sargasso_ir::analysis::Schedule;
use sargasso_ir::{Bailout, Graph};

/// A processor, with the shapes that one host gives calls, frames and traps on it.
pub trait Target {
    /// The registers that the allocator may use.
    fn registers(&self) -> &RegisterFile;

    /// Selects instructions. It keeps their operations for [`Target::emit`].
    ///
    /// # Errors
    /// If the graph has a kind that the target does not know.
    fn select(&mut self, g: &Graph<'_>, schedule: &Schedule, lir: &mut Lir) -> Result<(), Bailout>;

    /// Encodes the selected instructions.
    ///
    /// # Errors
    /// If the code needs something that the host lacks.
    fn emit(&mut self, lir: &Lir, allocation: &Allocation, code: &mut Code) -> Result<(), Bailout>;
}
