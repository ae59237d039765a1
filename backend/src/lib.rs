//! What all targets share, from a scheduled graph to machine code.
//!
//! A [`Selector`] gives [`Lir`] in SSA form. The [`Allocator`] assigns registers and stack slots, [`check`] proves the
//! result right, and an [`Emitter`] encodes it into [`Code`]. A [`Machine`] supplies a processor's instructions, and a
//! [`Host`] the shapes of calls, frames and traps.

mod allocator;
mod checker;
mod code;
mod convention;
mod emit;
mod frame;
mod groups;
mod host;
mod layout;
mod lir;
mod machine;
mod operation;
mod select;
pub mod unwind;

pub use allocator::{Allocation, Allocator, Move};
pub use checker::{CheckError, check};
pub use code::{Code, DebugId, DebugInfo, Site, SiteKind, StateValue};
pub use convention::{ArgumentPlace, CallingConvention, Register, RegisterFile, RegisterSet};
pub use emit::{Emitter, Job, SwitchRegisters};
pub use frame::{FrameLayout, FrameStep};
pub use host::{CFunction, Conventions, Host};
pub use layout::{Label, Layout, Reach};
pub use lir::{
    Access, Block, Constant, Constraint, Frame, Instruction, Lir, Location, Operand, Origin, Stop, Value, VirtualLayout,
};
pub use machine::{Assemble, Backend, Hosted, Machine};
pub use operation::Mode;
pub use select::{Rules, Selector};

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

    /// Each instruction's offset and text.
    fn disassemble(&self, instructions: &[u8]) -> Vec<(u32, String)>;
}
