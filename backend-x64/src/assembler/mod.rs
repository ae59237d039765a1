//! The encoder. Jumps are short wherever their target is near, so offsets are known only when the code is finished.

mod encoding;
mod float;
mod frames;
mod integer;
mod jumps;

pub use encoding::{Mem, Operand, Size};
pub use float::{FloatInstruction, Precision};
pub use integer::{Alu, BitScan, Shift, Unary};
pub use jumps::Jump;
pub use sargasso_backend::{Assemble, Label};

use sargasso_backend::Layout;
use std::ops::{Deref, DerefMut};

/// A test of the flags, numbered as instructions encode it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum Condition {
    Overflow,
    NoOverflow,
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Sign,
    NoSign,
    Parity,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
}

impl Condition {
    /// All conditions, in the order of their encodings.
    #[rustfmt::skip]
    pub const ALL: [Self; 16] = [
        Self::Overflow, Self::NoOverflow, Self::Below, Self::AboveOrEqual, Self::Equal, Self::NotEqual,
        Self::BelowOrEqual, Self::Above, Self::Sign, Self::NoSign, Self::Parity, Self::NoParity,
        Self::Less, Self::GreaterOrEqual, Self::LessOrEqual, Self::Greater,
    ];

    /// The opposite test.
    pub const fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// The same test for a comparison whose operands have swapped.
    pub const fn mirrored(self) -> Self {
        match self {
            Self::Below => Self::Above,
            Self::Above => Self::Below,
            Self::BelowOrEqual => Self::AboveOrEqual,
            Self::AboveOrEqual => Self::BelowOrEqual,
            Self::Less => Self::Greater,
            Self::Greater => Self::Less,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

/// Encodes instructions into a [`Layout`], which it dereferences to.
#[derive(Default)]
pub struct Assembler {
    /// Whether floating-point instructions take their AVX form.
    pub avx: bool,
    layout: Layout<Jump>,
}

impl Deref for Assembler {
    type Target = Layout<Jump>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.layout
    }
}

impl DerefMut for Assembler {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.layout
    }
}
