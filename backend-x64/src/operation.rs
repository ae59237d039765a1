//! What a LIR instruction does on x86-64. Each variant lists its operands in the order in which they were added.
//!
//! An operation has three addresses. Where the machine has two, the emitter first copies the left operand to the
//! result, and the right one is a late use so that the copy cannot overwrite it.

use crate::assembler::{Alu, Condition, Precision, Shift, Size, Unary};
use sargasso_backend::Mode;
use sargasso_ir::ValueClass;
use sargasso_ir::nodes::{AtomicOp, BitsOp, Compression, ExactOp, FloatFunction, FloatOp, MemoryType};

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
    /// Left register, right, and the result or a temporary.
    Overflow(ExactOp, Size, Source),
}

/// A comparison, and the flags that make its condition hold.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    pub comparison: Comparison,
    pub condition: Condition,
}

impl std::ops::Not for Check {
    type Output = Self;

    fn not(self) -> Self {
        Self { condition: self.condition.negated(), ..self }
    }
}

impl Check {
    /// Whether the parity flag counts too: NaN sets the zero flag, but equals nothing.
    pub fn needs_parity(self) -> bool {
        matches!((self.comparison, self.condition), (Comparison::Floats(..), Condition::Equal | Condition::NotEqual))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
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
}
