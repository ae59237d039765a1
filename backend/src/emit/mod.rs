//! Encodes allocated instructions.

mod blocks;
mod calls;
mod switch;

pub use switch::SwitchRegisters;

use crate::operation::Op;
use crate::select::Selection;
use crate::{
    Allocation, Assemble, Code, Constant, Conventions, DebugId, FrameLayout, Host, Label, Lir, Location, Machine, Move,
    Origin, Register,
};
use sargasso_ir::nodes::Trap;
use sargasso_ir::{Bailout, NodeId, Position, ValueClass};

type Outcome = Result<(), Bailout>;

/// How many traps without values are looked at for one that a guard can share.
const SHARED_TRAPS: usize = 16;

/// Code that rarely runs, which is emitted after all blocks.
enum SlowPath {
    Trap {
        instruction: u32,
        trap: Trap,
    },
    /// The call of a conditional stub, whose arguments are the instruction's operands from `first_operand` on.
    Stub {
        instruction: u32,
        first_operand: usize,
        call: u32,
        back: Label,
    },
}

#[derive(Default)]
struct SlowPaths {
    all: Vec<(Label, SlowPath)>,
    /// The traps whose frame holds nothing, by that frame.
    empty_traps: Vec<((u32, Trap), Label)>,
}

pub struct Scratch<M: Machine> {
    assembler: M::Assembler,
    blocks: blocks::BlockPlan,
    slow_paths: SlowPaths,
}

impl<M: Machine> Default for Scratch<M> {
    fn default() -> Self {
        let (assembler, blocks, slow_paths) = Default::default();
        Self { assembler, blocks, slow_paths }
    }
}

/// What is to be encoded.
pub struct Job<'a, M: Machine> {
    /// The instructions.
    pub lir: &'a Lir,
    /// Where their operands are.
    pub allocation: &'a Allocation,
    /// What the processor has.
    pub features: M::Features,
    /// How the host uses registers.
    pub conventions: &'a Conventions,
    pub(crate) selection: &'a Selection<M>,
}

/// The encoding of one function, at one of its instructions. That takes its operands in the order in which its rule has
/// added them.
pub struct Emitter<'a, M: Machine> {
    /// The function.
    pub job: Job<'a, M>,
    /// The code so far.
    pub a: &'a mut M::Assembler,
    host: &'a mut dyn Host<M>,
    code: &'a mut Code,
    plan: &'a blocks::BlockPlan,
    slow_paths: &'a mut SlowPaths,
    frame: FrameLayout,
    /// The handler that passes an exception on, once a call needs it.
    unwinder: Option<Label>,
    block: u32,
    /// The block whose code comes next.
    next_block: Option<u32>,
    instruction: u32,
    /// The index in the LIR's list of the next operand.
    operand: usize,
}

impl<M: Machine> Scratch<M> {
    pub fn run(&mut self, job: Job<'_, M>, host: &mut dyn Host<M>, code: &mut Code) -> Outcome {
        let Self { assembler: a, blocks: plan, slow_paths } = self;
        a.reset();
        M::configure(a, job.features);
        code.reset(job.lir);
        slow_paths.all.clear();
        slow_paths.empty_traps.clear();
        plan.compute(&job, a);
        let frame = FrameLayout::new::<M>(job.allocation.stack_size, job.allocation.written, job.conventions);
        code.frame_size = frame.size;
        code.saved_registers.extend(frame.saved_registers().map(|(register, _, offset)| (register, offset)));
        code.saved_registers.push((M::FRAME_POINTER, frame.size - 16));

        host.enter(a, &frame)?;
        let (lir, selection) = (job.lir, job.selection);
        let (unwinder, block, next_block, instruction, operand) = Default::default();
        let mut emitter =
            Emitter { job, a, host, code, plan, slow_paths, frame, unwinder, block, next_block, instruction, operand };
        emitter.blocks()?;
        emitter.slow_paths()?;
        host.finish(a);
        let end = a.here();
        a.finish(&mut code.bytes, &mut code.sites)?;
        if lir.wants_origins {
            let node = |index: u32| lir.instructions[index as usize].node;
            code.origins.extend(a.origins().map(|(offset, index)| (offset, index.map_or(NodeId::NONE, node))));
        }
        if !selection.positions.is_empty() {
            list_positions(a.origins(), &selection.positions, &mut code.positions);
        }
        code.instructions_size = a.offset_of(end);
        Ok(())
    }
}

/// Turns the starts of instructions into the ends of runs with one position. The prologue has the function's first.
fn list_positions(
    origins: impl Iterator<Item = (u32, Option<u32>)>,
    positions: &[Position],
    runs: &mut Vec<(u32, Position)>,
) {
    let (mut start, mut position) = (0, Position::default());
    for (end, next) in origins {
        if end > start {
            runs.pop_if(|run| run.1 == position);
            runs.push((end, position));
        }
        (start, position) = (end, next.map_or(position, |index| positions[index as usize]));
    }
}

impl<M: Machine> Emitter<'_, M> {
    fn instruction(&mut self, index: u32) -> Outcome {
        self.note_origin(Some(index));
        self.job.allocation.moves_before(index).iter().for_each(|&step| M::copy(self, step));
        (self.instruction, self.operand) = (index, self.job.lir.instructions[index as usize].operands.start as usize);
        match self.job.selection.operations[index as usize] {
            Op::Machine(operation) => M::operation(self, operation)?,
            Op::Entry => self.clear_upper_halves(),
            Op::StackParameter(offset) => self.receive(Location::Stack(self.frame.size + offset)),
            Op::Nothing => {}
            Op::Copy(class) => {
                let (from, to) = (self.location(), self.location());
                M::copy(self, Move { from, to, class });
            }
            Op::ReadPinned(from) => self.receive(Location::Register(from)),
            Op::WritePinned(to) => self.send(Location::Register(to)),
            Op::FunctionPointer(function) => {
                let to = self.register();
                self.host.function_pointer(self.a, to, function)?;
            }
            Op::Jump => self.jump_to(self.successor(0)),
            Op::Branch(check) => self.branch(check),
            Op::Switch(table) => self.switch(&self.job.selection.tables[table as usize]),
            Op::Guard(fails, trap) => {
                let failure = self.trap_path(trap);
                M::jump_if(self, fails, failure);
            }
            Op::Deoptimize(trap) => self.trap(trap)?,
            Op::Poll => {
                let (temp, debug) = (self.register(), self.describe());
                self.host.poll(self.a, temp, debug)?;
            }
            Op::Invoke(function, dispatch, on_throw) => self.invoke(function, dispatch, on_throw)?,
            Op::NativeCall => {
                self.host.call_native(self.a);
                self.clear_upper_halves();
            }
            Op::Stub(call) => self.stub(call)?,
            Op::FastPath(call) => self.fast_path(call)?,
            Op::Catch => self.host.catch(self.a)?,
            Op::Unwind => self.host.unwind(self.a, &self.frame)?,
            Op::Return => self.leave(),
            Op::Unreachable => self.a.undefined(),
        }
        Ok(())
    }

    /// The moves in front of an instruction, and its slow path, count as its own.
    fn note_origin(&mut self, instruction: Option<u32>) {
        if self.job.lir.wants_origins || self.job.conventions.lists_positions {
            self.a.note_origin(instruction);
        }
    }

    /// Takes a result, and copies a value into it.
    fn receive(&mut self, from: Location) {
        let (class, to) = (self.class(), self.location());
        M::copy(self, Move { from, to, class });
    }

    /// Takes an input, and copies it.
    fn send(&mut self, to: Location) {
        let (class, from) = (self.class(), self.location());
        M::copy(self, Move { from, to, class });
    }

    /// Where the current instruction goes to trap. Traps that show the host the same are one.
    fn trap_path(&mut self, trap: Trap) -> Label {
        let (lir, instruction) = (self.job.lir, self.instruction);
        let state = lir.instructions[instruction as usize].state;
        let key = state.filter(|_| lir.state_values(state).next().is_none()).map(|frame| (frame, trap));
        let known = self.slow_paths.empty_traps.iter().rev().take(SHARED_TRAPS).find(|known| Some(known.0) == key);
        known.map(|known| known.1).unwrap_or_else(|| {
            let label = self.slow_paths.all.push_mut((self.a.label(), SlowPath::Trap { instruction, trap })).0;
            self.slow_paths.empty_traps.extend(key.map(|key| (key, label)));
            label
        })
    }

    fn slow_paths(&mut self) -> Outcome {
        for index in 0..self.slow_paths.all.len() {
            self.a.bind(self.slow_paths.all[index].0);
            let (SlowPath::Trap { instruction, .. } | SlowPath::Stub { instruction, .. }) =
                self.slow_paths.all[index].1;
            self.instruction = instruction;
            self.note_origin(Some(instruction));
            match self.slow_paths.all[index].1 {
                SlowPath::Trap { trap, .. } => self.trap(trap)?,
                SlowPath::Stub { first_operand, call, back, .. } => {
                    self.operand = first_operand;
                    self.call_stub(call)?;
                    self.a.jump(back);
                }
            }
        }
        self.note_origin(None);
        let Some(unwinder) = self.unwinder else { return Ok(()) };
        self.a.bind(unwinder);
        self.host.catch(self.a)?;
        self.host.unwind(self.a, &self.frame)
    }

    /// Records what the host sees at the current instruction.
    fn describe(&mut self) -> DebugId {
        self.code.describe(self.job.lir, self.job.allocation, self.instruction)
    }

    /// Marks the next machine instruction, an access, if it stands in for a null check.
    #[inline]
    pub fn mark_fault(&mut self) {
        if self.job.lir.instructions[self.instruction as usize].stop == crate::Stop::Trap {
            let debug = self.describe();
            self.a.site(crate::SiteKind::NullFault(debug));
        }
    }

    /// The class of the next operand.
    pub fn class(&self) -> ValueClass {
        self.job.lir.class(self.job.lir.operands[self.operand].value)
    }

    /// Takes the next operand.
    #[inline]
    pub fn location(&mut self) -> Location {
        self.operand += 1;
        self.job.allocation.locations[self.operand - 1]
    }

    /// Takes the next operand, which is in a register.
    #[inline]
    pub fn register(&mut self) -> Register {
        match self.location() {
            Location::Register(register) => register,
            other => unreachable!("an operand that needs a register is in {other:?}"),
        }
    }

    /// The constant that a location stands for. A frame address counts from the stack pointer.
    #[inline]
    pub fn constant(&self, location: Location) -> Constant {
        match location {
            Location::Constant(value) if let Origin::Constant(constant) = self.job.lir.origin(value) => {
                match constant {
                    Constant::FrameAddress(offset) => Constant::FrameAddress(self.job.lir.outgoing_size + offset),
                    other => other,
                }
            }
            _ => unreachable!("{location:?} is no constant"),
        }
    }
}
