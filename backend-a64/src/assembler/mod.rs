//! The encoder. A jump that cannot reach its label becomes two instructions, so offsets are known only when the code is
//! finished. Operands are in ARM's order: the destination first.

mod float;
mod frames;
mod immediates;
mod integer;
mod jumps;
mod memory;

pub use float::{FloatBinary, FloatUnary};
pub use immediates::{is_arithmetic_immediate, is_logical_immediate};
pub use integer::{Arithmetic, Binary, Choice, Logic, Second, Shift, Unary};
pub use jumps::Jump;
pub use memory::{Atomic, Barrier, Mem, Ordered};
pub use sargasso_backend::{Assemble, Label};

use sargasso_backend::{Layout, Register};
use sargasso_ir::ValueClass;
use std::ops::{Deref, DerefMut};

/// The width of an integer or a float.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Width {
    /// 32 bits. Writing a register clears the rest of it.
    W,
    /// 64 bits.
    X,
}

impl Width {
    /// That of a class.
    pub const fn of(class: ValueClass) -> Self {
        if class.size() == 4 { Self::W } else { Self::X }
    }

    /// The number of bits.
    pub const fn bits(self) -> u8 {
        32 << self as u8
    }

    /// The bit that tells it in an integer instruction.
    const fn sf(self) -> u32 {
        (self as u32) << 31
    }
}

/// A test of the flags, numbered as instructions encode it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum Condition {
    Eq,
    Ne,
    Hs,
    Lo,
    Mi,
    Pl,
    Vs,
    Vc,
    Hi,
    Ls,
    Ge,
    Lt,
    Gt,
    Le,
}

impl Condition {
    /// All conditions, in the order of their encodings.
    pub const ALL: [Self; 14] = {
        use Condition::*;
        [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le]
    };

    /// The opposite test, for NaN too.
    pub const fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

/// Encodes instructions into a [`Layout`], which it dereferences to.
#[derive(Default)]
pub struct Assembler(Layout<Jump>);

impl Deref for Assembler {
    type Target = Layout<Jump>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Assembler {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The three register fields that most instructions have, from the lowest.
#[inline(always)]
fn fields(d: Register, n: Register, m: Register) -> u32 {
    u32::from(d.encoding()) | u32::from(n.encoding()) << 5 | u32::from(m.encoding()) << 16
}

/// Leaves a register field zero.
const NONE: Register = Register(0);

impl Assembler {
    /// Emits one instruction as it is.
    #[inline(always)]
    pub fn word(&mut self, word: u32) {
        self.raw(&word.to_le_bytes());
    }
}
