//! What a processor's back end supplies, and the target that is made of that and a host.

use crate::emit::{self, Job};
use crate::select::{self, Selection};
use crate::{
    Allocation, CallingConvention, Code, Conventions, Emitter, FrameLayout, Host, Label, Layout, Lir, Mode, Move,
    Reach, Register, RegisterFile, Rules, Selector, SwitchRegisters, Target,
};
use sargasso_ir::analysis::Schedule;
use sargasso_ir::nodes::Exact;
use sargasso_ir::{Bailout, Graph, NodeId};
use std::ops::{DerefMut, Not, RangeInclusive};

/// The instructions that shared code and hosts need of every processor's assembler.
pub trait Assemble: Default + DerefMut<Target = Layout<Self::Jump>> {
    /// Its instructions whose size depends on how far their label is.
    type Jump: Reach;

    /// Goes to `target`.
    fn jump(&mut self, target: Label);
    /// Calls the code whose address is in a register.
    fn call_register(&mut self, target: Register);
    /// Returns. The frame is gone.
    fn ret(&mut self);
    /// Stops the program with a signal.
    fn undefined(&mut self);
    /// Writes to the stack this far below its pointer, before the frame is made.
    fn touch_stack(&mut self, depth: u32);
    /// Makes the frame.
    fn push_frame(&mut self, frame: &FrameLayout);
    /// Removes the frame, which leaves all as it was at the entry.
    fn pop_frame(&mut self, frame: &FrameLayout);
}

/// A processor. Calls, blocks, guards and switches are selected and emitted by shared code, from these parts.
///
/// A 32-bit value in a register always has zeros above it, so it can index memory as it is.
pub trait Machine: Sized + 'static {
    /// Its name, for errors.
    const NAME: &'static str;
    /// The registers that can hold values.
    const REGISTERS: RegisterFile;
    /// The register of a native or an indirect call's target, and of an exception. No argument is passed in it.
    const CARRIER: Register;
    /// The register that points to the caller's frame pointer and the return address, if the host reserves it.
    const FRAME_POINTER: Register;
    /// Whether a call leaves its return address on the stack, rather than in a register.
    const CALL_PUSHES: bool;
    /// How DWARF numbers the stack pointer and the return address.
    const DWARF_STACK_AND_RETURN: [u16; 2];
    /// How C functions are called on Linux.
    const C_CONVENTION: CallingConvention;

    /// The optional parts of its instruction set.
    type Features: Copy;
    /// Its encoder.
    type Assembler: Assemble;
    /// What one of its own instructions does.
    type Op: Copy;
    /// A comparison, and the outcome that makes a condition hold.
    type Check: Copy + Not<Output = Self::Check>;

    /// How DWARF numbers a register.
    fn dwarf_number(register: Register) -> u16;

    /// Each instruction's offset and text.
    fn disassemble(instructions: &[u8]) -> Vec<(u32, String)>;

    /// Adds the rules for arithmetic, selects and memory.
    fn add_rules(rules: &mut Rules<Self>);
    /// Adds the operands of a condition's comparison, which is made anew in front of each use.
    fn check(s: &mut Selector<'_, '_, Self>, condition: NodeId) -> Self::Check;
    /// Adds the operands of a check that computes the node `id`, and holds if that overflows.
    fn check_overflow(s: &mut Selector<'_, '_, Self>, id: NodeId, exact: Exact) -> Self::Check;

    /// Prepares the assembler for a function.
    fn configure(_: &mut Self::Assembler, _: Self::Features) {}
    /// Encodes an operation, and takes its operands.
    ///
    /// # Errors
    /// If it needs what the host lacks.
    fn operation(e: &mut Emitter<'_, Self>, operation: Self::Op) -> Result<(), Bailout>;
    /// Takes a check's operands, and jumps if it holds.
    fn jump_if(e: &mut Emitter<'_, Self>, check: Self::Check, target: Label);
    /// Encodes a move. It may overwrite the flags, which never live between instructions.
    fn copy(e: &mut Emitter<'_, Self>, step: Move);
    /// Takes an address's operands, and stores it this far above the stack pointer.
    fn store_address(e: &mut Emitter<'_, Self>, mode: Mode, offset: u32);
    /// Clears all but the low 32 bits.
    fn clear_upper_half(a: &mut Self::Assembler, register: Register);
    /// Jumps if a switch's value is in a range.
    fn jump_if_within(a: &mut Self::Assembler, switch: SwitchRegisters, range: RangeInclusive<i32>, target: Label);
    /// Jumps through the [`Layout::jump_table`] for a range, or to `default` if a switch's value is outside it.
    fn jump_through(
        a: &mut Self::Assembler,
        switch: SwitchRegisters,
        range: RangeInclusive<i32>,
        table: Label,
        default: Label,
    );
}

/// The memory that a back end reuses from one function to the next.
pub struct Backend<M: Machine> {
    rules: Rules<M>,
    selection: Selection<M>,
    emitter: emit::Scratch<M>,
}

impl<M: Machine> Default for Backend<M> {
    fn default() -> Self {
        Self { rules: Rules::all(), selection: Selection::default(), emitter: emit::Scratch::default() }
    }
}

impl<M: Machine> Backend<M> {
    /// The target for one compilation.
    pub fn target<'a>(&'a mut self, features: M::Features, host: &'a mut dyn Host<M>) -> Hosted<'a, M> {
        let conventions = host.conventions();
        let registers = RegisterFile { allocatable: M::REGISTERS.allocatable - conventions.reserved, ..M::REGISTERS };
        Hosted { backend: self, features, host, conventions, registers }
    }
}

/// A processor with one host.
pub struct Hosted<'a, M: Machine> {
    backend: &'a mut Backend<M>,
    features: M::Features,
    host: &'a mut dyn Host<M>,
    conventions: Conventions,
    registers: RegisterFile,
}

impl<M: Machine> Target for Hosted<'_, M> {
    fn registers(&self) -> &RegisterFile {
        &self.registers
    }

    fn select(&mut self, g: &Graph<'_>, schedule: &Schedule, lir: &mut Lir) -> Result<(), Bailout> {
        let Backend { rules, selection, .. } = &mut *self.backend;
        select::Selector::new(g, schedule, lir, selection, self.features, &self.conventions).run(rules)
    }

    fn emit(&mut self, lir: &Lir, allocation: &Allocation, code: &mut Code) -> Result<(), Bailout> {
        let (Backend { selection, emitter, .. }, features) = (&mut *self.backend, self.features);
        emitter.run(Job { lir, allocation, selection, features, conventions: &self.conventions }, self.host, code)
    }

    fn disassemble(&self, instructions: &[u8]) -> Vec<(u32, String)> {
        M::disassemble(instructions)
    }
}
