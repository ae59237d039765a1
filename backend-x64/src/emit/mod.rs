//! Encodes allocated instructions.

mod arithmetic;
mod blocks;
mod calls;
mod conditions;
mod memory;
mod moves;
mod switch;

use crate::assembler::{Assembler, Label, Mem, Operand, Size};
use crate::operation::{Mode, Op, Source};
use crate::registers::{ALLOCATABLE, RBP, RSP};
use crate::select::InstructionSelector;
use crate::{Conventions, Features, FrameLayout, Host};
use sargasso_backend::{Allocation, Code, Constant, DebugId, Lir, Location, Origin, Register};
use sargasso_ir::Bailout;
use sargasso_ir::nodes::Trap;

type Outcome = Result<(), Bailout>;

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
pub struct Scratch {
    assembler: Assembler,
    blocks: blocks::BlockPlan,
    slow_paths: Vec<(Label, SlowPath)>,
}

pub struct Job<'a> {
    pub lir: &'a Lir,
    pub allocation: &'a Allocation,
    pub selected: &'a InstructionSelector,
    pub features: Features,
    pub conventions: &'a Conventions,
}

struct Emitter<'a> {
    job: Job<'a>,
    a: &'a mut Assembler,
    host: &'a mut dyn Host,
    code: &'a mut Code,
    plan: &'a blocks::BlockPlan,
    slow_paths: &'a mut Vec<(Label, SlowPath)>,
    frame: FrameLayout,
    /// The handler that passes an exception on, once a call needs it.
    unwinder: Option<Label>,
    block: u32,
    /// The block whose code comes next.
    next_block: Option<u32>,
    instruction: u32,
    /// How many of the instruction's operands have been read.
    operands_read: usize,
}

/// An input as an instruction takes it.
#[derive(Clone, Copy)]
enum Input {
    Operand(Operand),
    Immediate(i32),
}

impl Scratch {
    pub fn run(&mut self, job: Job<'_>, host: &mut dyn Host, code: &mut Code) -> Outcome {
        let Self { assembler: a, blocks: plan, slow_paths } = self;
        let conventions = job.conventions;
        a.reset(job.features.avx);
        code.reset(job.lir);
        slow_paths.clear();
        plan.compute(&job, a);
        let saved = job.allocation.written & conventions.incoming.preserved & (ALLOCATABLE - conventions.reserved);
        let frame = FrameLayout::new(
            job.allocation.stack_size,
            conventions.frame_words,
            saved,
            conventions.reserved.contains(RBP),
        );
        code.frame_size = frame.size;
        code.saved_registers.extend(frame.saved_registers());
        host.enter(a, &frame)?;
        let mut emitter = Emitter {
            job,
            a,
            host,
            code,
            plan,
            slow_paths,
            frame,
            unwinder: None,
            block: 0,
            next_block: None,
            instruction: 0,
            operands_read: 0,
        };
        emitter.blocks()?;
        emitter.slow_paths()?;
        host.finish(a);
        let end = a.here();
        a.finish(&mut code.bytes, &mut code.sites);
        code.instructions_size = a.offset_of(end);
        Ok(())
    }
}

impl Emitter<'_> {
    fn instruction(&mut self, index: u32) -> Outcome {
        self.job.allocation.moves_before(index).iter().for_each(|step| self.copy(step));
        (self.instruction, self.operands_read) = (index, 0);
        match self.job.selected.selection.operations[index as usize] {
            Op::Entry => self.clear_upper_halves(),
            Op::StackParameter(offset) => {
                let (class, to) = (self.class(), self.register());
                self.a.load_value(class, to, self.frame.argument(offset));
            }
            Op::Nothing => {}
            Op::Copy(class) => {
                let (from, to) = (self.register(), self.register());
                self.a.move_value(class, to, from);
            }
            Op::ReadPinned(from) => {
                let to = self.register();
                self.copy_register(Size::Qword, to, from);
            }
            Op::WritePinned(to) => {
                let from = self.register();
                self.copy_register(Size::Qword, to, from);
            }
            Op::Alu(operation, size, source) => self.alu(operation, size, source),
            Op::Multiply(size, source) => self.multiply(size, source),
            Op::Lea(size, mode) => self.lea(size, mode),
            Op::Unary(operation, size) => self.unary(operation, size),
            Op::Shift(operation, size, count) => self.shift(operation, size, count),
            Op::Divide { size, signed, may_overflow } => self.divide(size, signed, may_overflow),
            Op::MultiplyHigh { signed } => self.multiply_high(signed),
            Op::Extend { from, to, signed, source } => self.extend(from, to, signed, source),
            Op::Bits(operation, size) => self.bits(operation, size),
            Op::FloatBinary(operation, precision, source) => self.float_binary(operation, precision, source),
            Op::FloatUnary(function, precision) => self.float_unary(function, precision),
            Op::FusedMultiplyAdd(precision) => self.fused_multiply_add(precision),
            Op::Convert { from, to } => self.convert(from, to),
            Op::Load(stored, mode) => self.load(stored, mode),
            Op::Store(stored, mode, source) => self.store(stored, mode, source),
            Op::Modify(operation, size, mode, source) => self.modify(operation, size, mode, source),
            Op::Atomic(operation, stored, mode) => self.atomic(operation, stored, mode),
            Op::Fence => self.fence(),
            Op::Pause => self.a.pause(),
            Op::Prefetch(mode) => {
                let place = self.memory(mode);
                self.a.prefetch(place);
            }
            Op::ZeroMemory => self.zero_memory(),
            Op::Compress { compression, non_null } => self.compress(compression, non_null)?,
            Op::Decompress { compression, non_null } => self.decompress(compression, non_null)?,
            Op::Select(check, class) => self.select(check, class),
            Op::Set(check) => self.set(check),
            Op::Jump => self.jump_to(self.successor(0)),
            Op::Branch(check) => self.branch(check),
            Op::Switch(table) => self.switch(&self.job.selected.details.tables[table as usize]),
            Op::Guard(check, trap) => self.guard(check, trap),
            Op::Exact(operation, size, source, trap) => self.exact(operation, size, source, trap),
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
            Op::Catch => self.host.catch(self.a)?,
            Op::Unwind => self.host.unwind(self.a, &self.frame)?,
            Op::Return => self.leave(),
            Op::Unreachable => self.a.undefined(),
        }
        Ok(())
    }

    fn slow_path(&mut self, path: SlowPath) -> Label {
        let label = self.a.label();
        self.slow_paths.push((label, path));
        label
    }

    fn slow_paths(&mut self) -> Outcome {
        for index in 0..self.slow_paths.len() {
            self.a.bind(self.slow_paths[index].0);
            match self.slow_paths[index].1 {
                SlowPath::Trap { instruction, trap } => {
                    self.instruction = instruction;
                    self.trap(trap)?;
                }
                SlowPath::Stub { instruction, first_operand, call, back } => {
                    (self.instruction, self.operands_read) = (instruction, first_operand);
                    self.call_stub(call)?;
                    self.a.jump(back);
                }
            }
        }
        let Some(unwinder) = self.unwinder else { return Ok(()) };
        self.a.bind(unwinder);
        self.host.catch(self.a)?;
        self.host.unwind(self.a, &self.frame)
    }

    /// Records what the host sees at the current instruction.
    fn describe(&mut self) -> DebugId {
        self.code.describe(self.job.lir, self.job.allocation, self.instruction)
    }

    /// The class of the next operand.
    fn class(&self) -> sargasso_ir::ValueClass {
        self.job.lir.class(self.job.lir.operands_of(self.instruction)[self.operands_read].value)
    }

    /// Takes the next operand.
    #[inline]
    fn location(&mut self) -> Location {
        self.operands_read += 1;
        self.job.allocation.operands(self.job.lir, self.instruction)[self.operands_read - 1]
    }

    #[inline]
    fn register(&mut self) -> Register {
        match self.location() {
            Location::Register(register) => register,
            other => unreachable!("an operand that needs a register is in {other:?}"),
        }
    }

    #[inline]
    fn memory(&mut self, mode: Mode) -> Mem {
        Mem::Indexed {
            base: self.register(),
            index: mode.shift.map(|shift| (self.register(), shift)),
            displacement: mode.displacement,
        }
    }

    #[inline]
    fn input(&mut self, source: Source) -> Input {
        Input::Operand(match source {
            Source::Immediate(value) => return Input::Immediate(value),
            Source::Memory(mode) => self.memory(mode).into(),
            Source::Value => match self.location() {
                Location::Register(register) => register.into(),
                Location::Stack(offset) => stack(offset).into(),
                Location::Constant(value) => match self.job.lir.origin(value) {
                    Origin::Constant(Constant::Bits(bits)) => self.a.constant(bits.into()).into(),
                    other => unreachable!("no instruction reads {other:?} from memory"),
                },
                Location::None => unreachable!("an operand has a location"),
            },
        })
    }

    /// Takes an input that is no immediate.
    fn operand(&mut self, source: Source) -> Operand {
        match self.input(source) {
            Input::Operand(operand) => operand,
            Input::Immediate(_) => unreachable!("the instruction takes no immediate"),
        }
    }
}

fn stack(offset: u32) -> Mem {
    Mem::at(RSP, offset as i32)
}
