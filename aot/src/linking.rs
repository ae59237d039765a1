//! The calls and the addresses that a linker fills in, on each processor.

use object::elf::{self, RelocationType};
use sargasso_backend::{Assemble, Conventions, DebugId, Host, Label, Machine, Register, SiteKind};
use sargasso_backend_a64::{A64, assembler as a64, registers::SCRATCH};
use sargasso_backend_x64::{X64, assembler as x64};
use sargasso_ir::nodes::{Dispatch, Trap};
use sargasso_ir::{Bailout, FunctionId};

/// A place in the code that names a function.
#[derive(Clone, Copy)]
pub struct Reference {
    pub function: FunctionId,
    /// Whether it names the two words that a function pointer points to, rather than the code.
    pub is_pointer: bool,
    pub form: Form,
}

/// A relocation, its distance from its site, and its addend.
pub type Form = (RelocationType, i64, i64);

pub trait Linkable: Machine {
    const ARCHITECTURE: object::Architecture;

    /// Each of these has `mark` put a site where the linker is needed.
    fn call(a: &mut Self::Assembler, mark: impl FnMut(&mut Self::Assembler, Form));
    fn address(a: &mut Self::Assembler, to: Register, mark: impl FnMut(&mut Self::Assembler, Form));
    /// Calls the code whose address the carrier points to.
    fn call_pointer(a: &mut Self::Assembler);
}

impl Linkable for X64 {
    const ARCHITECTURE: object::Architecture = object::Architecture::X86_64;

    fn call(a: &mut x64::Assembler, mut mark: impl FnMut(&mut x64::Assembler, Form)) {
        a.call_patchable();
        mark(a, (elf::R_X86_64_PLT32, -4, -4));
    }

    fn address(a: &mut x64::Assembler, to: Register, mut mark: impl FnMut(&mut x64::Assembler, Form)) {
        let anywhere = a.here();
        a.lea(x64::Size::Qword, to, x64::Mem::Label(anywhere));
        mark(a, (elf::R_X86_64_PC32, -4, -4));
    }

    fn call_pointer(a: &mut x64::Assembler) {
        a.call_indirect(x64::Mem::at(Self::CARRIER, 0));
    }
}

impl Linkable for A64 {
    const ARCHITECTURE: object::Architecture = object::Architecture::Aarch64;

    fn call(a: &mut a64::Assembler, mut mark: impl FnMut(&mut a64::Assembler, Form)) {
        mark(a, (elf::R_AARCH64_CALL26, 0, 0));
        a.call_patchable();
    }

    fn address(a: &mut a64::Assembler, to: Register, mut mark: impl FnMut(&mut a64::Assembler, Form)) {
        mark(a, (elf::R_AARCH64_ADR_PREL_PG_HI21, 0, 0));
        a.page_patchable(to);
        mark(a, (elf::R_AARCH64_ADD_ABS_LO12_NC, 0, 0));
        a.arithmetic(a64::Arithmetic::Add, a64::Width::X, to, to, a64::Second::Immediate(0));
    }

    fn call_pointer(a: &mut a64::Assembler) {
        a.load(8, SCRATCH, a64::Mem::at(Self::CARRIER, 0));
        a.call_register(SCRATCH);
    }
}

/// The host of one function. The number of each mark is an index into its references.
#[derive(Default)]
pub struct Linker(pub Vec<Reference>);

impl Linker {
    fn mark(&mut self, a: &mut impl Assemble, reference: Reference) {
        a.site(SiteKind::Mark(self.0.len() as u32));
        self.0.push(reference);
    }
}

impl<M: Linkable> Host<M> for Linker {
    fn conventions(&self) -> Conventions {
        Conventions { calls_throw: false, marks_frame_steps: true, ..Conventions::of_c::<M>() }
    }

    fn function_pointer(&mut self, a: &mut M::Assembler, to: Register, function: FunctionId) -> Result<(), Bailout> {
        M::address(a, to, |a, form| self.mark(a, Reference { function, is_pointer: true, form }));
        Ok(())
    }

    fn invoke(
        &mut self,
        a: &mut M::Assembler,
        function: FunctionId,
        dispatch: Dispatch,
        _: DebugId,
    ) -> Result<Label, Bailout> {
        match dispatch {
            Dispatch::Indirect => M::call_pointer(a),
            _ => M::call(a, |a, form| self.mark(a, Reference { function, is_pointer: false, form })),
        }
        Ok(a.here())
    }

    fn trap(&mut self, a: &mut M::Assembler, trap: Trap, _: DebugId) -> Result<(), Bailout> {
        a.undefined();
        if trap.fails { Ok(()) } else { Err(Bailout::new("deoptimizing needs the JIT's runtime")) }
    }
}
