//! What a LIR instruction does on AArch64. Each variant lists its operands in the order in which they were added.

use crate::assembler::{Arithmetic, Barrier, Binary, Choice, Condition, FloatBinary, FloatUnary, Logic, Shift, Width};
use sargasso_backend::Mode;
use sargasso_ir::ValueClass;
use sargasso_ir::nodes::{AtomicOp, BitsOp, ExactOp, MemoryType};

/// A second operand. All but an immediate take one register.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Source {
    Immediate(i64),
    Shifted(Shift, u8),
    Extended { from: u8, signed: bool, shift: u8 },
}

impl Source {
    pub const PLAIN: Self = Self::Shifted(Shift::Lsl, 0);
}

/// An input that is no operand if it is zero, which has a register of its own.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Input {
    Register,
    Zero,
}

/// Sets the flags.
#[derive(Clone, Copy, Debug)]
pub enum Comparison {
    /// Left, right.
    Compare(Width, Source),
    /// Left, right.
    Test(Width, Source),
    /// Left, right.
    Floats(Width, Input),
    /// Left, right, and with `true` the result.
    Overflow(ExactOp, Width, Source, bool),
    /// No operands. It finds two things equal.
    Nothing,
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

#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// Left, right, result.
    Arithmetic(Arithmetic, Width, Input, Source),
    /// Left, right, result.
    Logic(Logic, Width, Input, Source),
    /// Left, right, result.
    Binary(Binary, Width),
    /// Value, count, result.
    RotateLeft(Width),
    /// Value, result.
    Shift(Shift, Width, u8),
    /// Value, result. It extends the bits from `first` to `last`.
    Field {
        signed: bool,
        width: Width,
        first: u8,
        last: u8,
    },
    /// Factor, factor, addend, result.
    MultiplyAdd {
        subtracts: bool,
        width: Width,
        addend: Input,
    },
    /// Factor, factor, result.
    MultiplyLong {
        signed: bool,
    },
    /// Dividend, divisor, result.
    Remainder(Binary, Width),
    /// Value, result.
    Bits(BitsOp, ValueClass),

    /// Left, right, result.
    FloatBinary(FloatBinary, Width),
    /// Value, result.
    FloatUnary(FloatUnary, Width),
    /// Factor, factor, addend, result.
    FusedMultiplyAdd(Width),
    /// Value, result. One class is a float's, and the other an integer's.
    Convert {
        from: ValueClass,
        to: ValueClass,
    },

    /// Address, result. A signed value is extended to the width.
    Load {
        size: u32,
        signed: Option<Width>,
        mode: Mode,
    },
    /// Address, result.
    LoadAcquire(MemoryType, Mode),
    /// Address, value.
    Store {
        size: u32,
        releases: bool,
        mode: Mode,
        value: Input,
    },
    /// Address, value, for a compare-and-exchange the expected value, temporary, result.
    Atomic(AtomicOp, MemoryType, Mode),
    Barrier(Barrier),
    Yield,
    /// Address.
    Prefetch(Mode),
    /// Address, result.
    Lea(Mode),
    /// Start, end, temporary.
    ZeroMemory,

    /// The check's, value if true, value if false, result.
    Select(Check, Choice, ValueClass, [Input; 2]),
}
