//! The x86-64 back end: instruction selection and a hand-written encoder.
//!
//! It needs SSE4.1 and POPCNT, and uses the [`Features`] beyond those. A [`Host`] gives calls, frames and traps their
//! shapes; [`SystemV`] is the platform's own.
//!
//! A 32-bit value in a register always has zeros above it, so it can index memory as it is.

pub mod assembler;
mod emit;
mod features;
mod frame;
mod host;
mod operation;
pub mod registers;
mod select;

pub use features::Features;
pub use frame::FrameLayout;
pub use host::{Conventions, Host, SystemV};

use sargasso_backend::{Allocation, Code, Lir, RegisterFile, Target};
use sargasso_ir::analysis::Schedule;
use sargasso_ir::{Bailout, Graph};

/// The memory that the back end reuses from one function to the next.
#[derive(Default)]
pub struct Backend {
    selector: select::InstructionSelector,
    emitter: emit::Scratch,
}

impl Backend {
    /// The target for one compilation.
    pub fn target<'a>(&'a mut self, features: Features, host: &'a mut dyn Host) -> X64<'a> {
        let conventions = host.conventions();
        let allocatable = registers::ALLOCATABLE - conventions.reserved;
        X64 {
            backend: self,
            features,
            host,
            conventions,
            registers: RegisterFile { allocatable, parking: registers::PARKING },
        }
    }
}

/// x86-64 for one host.
pub struct X64<'a> {
    backend: &'a mut Backend,
    features: Features,
    host: &'a mut dyn Host,
    conventions: Conventions,
    registers: RegisterFile,
}

impl Target for X64<'_> {
    fn registers(&self) -> &RegisterFile {
        &self.registers
    }

    fn select(&mut self, g: &Graph<'_>, schedule: &Schedule, lir: &mut Lir) -> Result<(), Bailout> {
        self.backend.selector.run(g, schedule, lir, self.features, &self.conventions)
    }

    fn emit(&mut self, lir: &Lir, allocation: &Allocation, code: &mut Code) -> Result<(), Bailout> {
        let Backend { selector, emitter } = &mut *self.backend;
        emitter.run(
            emit::Job { lir, allocation, selected: selector, features: self.features, conventions: &self.conventions },
            self.host,
            code,
        )
    }
}
