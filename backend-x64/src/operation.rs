//! What a LIR instruction does on x86-64. Each variant lists its operands in the order in which they were added.
//!
//! An operation has three addresses. Where the machine has two, the emitter first copies the left operand to the
//! result, and the right one is a late use so that the copy cannot overwrite it.

use crate::assembler::{Alu, Condition, Precision, Shift, Size, Unary};
use sargasso_backend::Register;
use sargasso_ir::nodes::{AtomicOp, BitsOp, Compression, Dispatch, ExactOp, FloatFunction, FloatOp, MemoryType, Trap};
use sargasso_ir::{FunctionId, ValueClass};

/// An address. Its operands are the base and, if there is a shift, the index.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub shift: Option<u8>,
    pub displacement: i32,
}

/// An input that need not be in a register.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// One operand.
    Value,
    /// No operand.
    Immediate(i32),
    /// The operands of an address.
    Memory(Mode),
}

/// Sets the flags.
#[derive(Clone, Copy, Debug)]
pub enum Comparison {
    /// Left, right. At most one is in memory.
    Compare(Size, Source, Source),
    /// Left, and a right one that is a register or an immediate.
    Test(Size, Source, Source),
    /// Left register, right.
    Floats(Precision, Source),
    /// Left register, right, temporary.
    Overflow(ExactOp, Size, Source),
}

/// A comparison, and the flags that make its condition hold.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    pub comparison: Comparison,
    pub condition: Condition,
}

impl Check {
    pub fn negated(self) -> Self {
        Self { condition: self.condition.negated(), ..self }
    }

    /// Whether the parity flag counts too: NaN sets the zero flag, but equals nothing.
    pub fn needs_parity(self) -> bool {
        matches!((self.comparison, self.condition), (Comparison::Floats(..), Condition::Equal | Condition::NotEqual))
    }
}

/// The most arguments that a stub takes.
pub const MAX_STUB_ARGUMENTS: usize = 4;

/// A call that keeps all registers.
#[derive(Clone, Copy, Debug)]
pub struct StubCall {
    pub stub: u32,
    /// When it is made, if not always.
    pub check: Option<Check>,
    /// An argument in [`Source::Memory`] is the address itself.
    pub arguments: [Option<Source>; MAX_STUB_ARGUMENTS],
    pub has_result: bool,
}

/// What becomes of a call's exceptions.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum OnThrow {
    Deoptimize,
    Unwind,
    /// They go to the block's second successor.
    Catch,
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// The parameters that arrive in registers.
    Entry,
    /// Result. It loads the stack argument at this offset.
    StackParameter(u32),
    /// Any operands. It emits nothing.
    Nothing,
    /// Value, result; the same bits in another class.
    Copy(ValueClass),
    /// Result.
    ReadPinned(Register),
    /// Value.
    WritePinned(Register),
    /// Left, right, result.
    Alu(Alu, Size, Source),
    /// Left, right, result.
    Multiply(Size, Source),
    /// Address, result.
    Lea(Size, Mode),
    /// Value, result.
    Unary(Unary, Size),
    /// Value, count, result. A count is an immediate, or in any register with BMI2, or else in `rcx`.
    Shift(Shift, Size, Source),
    /// `rax`, divisor, `rax` or `rdx`.
    Divide {
        size: Size,
        signed: bool,
        may_overflow: bool,
    },
    /// `rax`, right, `rdx`.
    MultiplyHigh {
        signed: bool,
    },
    /// Value, result.
    Extend {
        from: Size,
        to: Size,
        signed: bool,
        source: Source,
    },
    /// Value, result.
    Bits(BitsOp, Size),
    /// Left, right, result.
    FloatBinary(FloatOp, Precision, Source),
    /// Value, result.
    FloatUnary(FloatFunction, Precision),
    /// Addend, factor, factor, result.
    FusedMultiplyAdd(Precision),
    /// Value, result.
    Convert {
        from: ValueClass,
        to: ValueClass,
    },
    /// Address, result.
    Load(MemoryType, Mode),
    /// Address, value.
    Store(MemoryType, Mode, Source),
    /// Address, value. It reads, changes and writes the cell, not atomically.
    Modify(Alu, Size, Mode, Source),
    /// Value, address, result; for a compare-and-exchange, the expected value comes before the result, both in `rax`.
    Atomic(AtomicOp, MemoryType, Mode),
    /// Orders earlier stores before later loads, the one order that x86 does not keep by itself.
    Fence,
    Pause,
    /// Address.
    Prefetch(Mode),
    /// Start, end, temporary.
    ZeroMemory,
    /// Value, result.
    Compress {
        compression: Compression,
        non_null: bool,
    },
    /// Value, result.
    Decompress {
        compression: Compression,
        non_null: bool,
    },
    /// Value if false, value if true, the check's, result.
    Select(Check, ValueClass),
    /// The check's, result; 1 or 0.
    Set(Check),
    /// The target's arguments.
    Jump,
    /// The check's.
    Branch(Check),
    /// Value, two temporaries. The number is the index of its table.
    Switch(u32),
    /// The check's. It traps if the check holds.
    Guard(Check, Trap),
    /// Left, right, result. It traps on overflow, if it has a trap.
    Exact(ExactOp, Size, Source, Option<Trap>),
    Deoptimize(Trap),
    /// Temporary.
    Poll,
    /// Arguments, result.
    Invoke(FunctionId, Dispatch, OnThrow),
    /// `rax`, arguments, result.
    NativeCall,
    /// The check's, arguments, result. The number is the index of the call.
    Stub(u32),
    /// `rax`.
    Catch,
    /// `rax`.
    Unwind,
    /// The result, if there is one.
    Return,
    Unreachable,
}
