//! What an interpreted program runs on.

use super::Exit;
use crate::nodes::Order;
use crate::{FunctionId, ValueClass};
use std::fmt;

/// A value as a register holds it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Scalar {
    /// A 32-bit integer, or a narrower one or a truth value that was extended to that.
    I32(i32),
    /// A 64-bit integer or a pointer.
    I64(i64),
    /// A single-precision float.
    F32(f32),
    /// A double-precision float.
    F64(f64),
    /// The address of a heap object, or 0 for null.
    Reference(u64),
}

impl Scalar {
    /// The value of this class in the low bits of a word.
    #[inline]
    pub fn from_bits(class: ValueClass, bits: u64) -> Self {
        match class {
            ValueClass::I32 | ValueClass::Narrow => Self::I32(bits as i32),
            ValueClass::F32 => Self::F32(f32::from_bits(bits as u32)),
            ValueClass::F64 => Self::F64(f64::from_bits(bits)),
            ValueClass::Reference => Self::Reference(bits),
            _ => Self::I64(bits as i64),
        }
    }

    /// The value's bits, with zeros above.
    #[inline]
    pub fn to_bits(self) -> u64 {
        match self {
            Self::I32(value) => value.cast_unsigned().into(),
            Self::I64(value) => value.cast_unsigned(),
            Self::F32(value) => value.to_bits().into(),
            Self::F64(value) => value.to_bits(),
            Self::Reference(address) => address,
        }
    }

    /// The value's class.
    #[inline]
    pub fn class(self) -> ValueClass {
        match self {
            Self::I32(_) => ValueClass::I32,
            Self::I64(_) => ValueClass::I64,
            Self::F32(_) => ValueClass::F32,
            Self::F64(_) => ValueClass::F64,
            Self::Reference(_) => ValueClass::Reference,
        }
    }
}

macro_rules! scalars {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}

scalars!(i32 => I32, i64 => I64, f32 => F32, f64 => F64);

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::I32(value) => write!(f, "{value}"),
            Self::I64(value) => write!(f, "{value}"),
            Self::F32(value) => write!(f, "{value:?}"),
            Self::F64(value) => write!(f, "{value:?}"),
            Self::Reference(0) => f.write_str("null"),
            Self::Reference(address) => write!(f, "{address:#x}"),
        }
    }
}

fn lacks<T>(feature: &str) -> Result<T, Exit> {
    Err(Exit::fault(format!("the machine has no {feature}")))
}

/// Memory and calls for an interpreted program. Values are bits in the low part of a word. The defaults suit a program
/// that only computes.
///
/// # Errors
/// A method ends the run with its error. That of a call may be [`Exit::Throw`], which the program can catch.
#[allow(unused_variables)]
pub trait Machine {
    /// Reads `size` bytes.
    fn load(&mut self, address: u64, size: u32, order: Order) -> Result<u64, Exit> {
        lacks("memory")
    }

    /// Writes `size` bytes.
    fn store(&mut self, address: u64, size: u32, bits: u64, order: Order) -> Result<(), Exit> {
        lacks("memory")
    }

    /// Atomically writes `size` bytes if they are as `expected`, and returns what they were.
    fn compare_exchange(&mut self, address: u64, size: u32, expected: u64, bits: u64) -> Result<u64, Exit> {
        lacks("memory")
    }

    /// The address of a [`StackSlot`](crate::nodes::StackSlot), which is good for this run.
    fn stack_slot(&mut self, size: u32) -> Result<u64, Exit> {
        lacks("memory")
    }

    /// Calls a C function.
    fn call_native(&mut self, target: u64, arguments: &[Scalar], result: Option<ValueClass>) -> Result<u64, Exit> {
        lacks("native calls")
    }

    /// What an indirect call of one of the host's functions takes as its target.
    fn function_pointer(&mut self, function: FunctionId) -> Result<u64, Exit> {
        lacks("functions")
    }

    /// As [`Functions::fingerprint_tag`](crate::runtime::Functions::fingerprint_tag).
    fn fingerprint_tag(&self) -> u64 {
        0
    }

    /// Calls one of the host's functions, by what [`Machine::function_pointer`] gave for it.
    fn invoke(&mut self, pointer: u64, arguments: &[Scalar], result: Option<ValueClass>) -> Result<u64, Exit> {
        lacks("functions")
    }

    /// Calls a shared slow path.
    fn call_stub(&mut self, stub: u32, arguments: &[Scalar]) -> Result<u64, Exit> {
        lacks("stubs")
    }

    /// Lets the host stop the thread.
    fn poll(&mut self) -> Result<(), Exit> {
        Ok(())
    }

    /// Whether all that the function assumes still holds.
    fn assumptions_hold(&mut self) -> bool {
        true
    }

    /// The content of a pinned register. The first is the thread pointer.
    fn pinned(&mut self, index: u8) -> Result<u64, Exit> {
        lacks("pinned registers")
    }

    /// Changes a pinned register.
    fn set_pinned(&mut self, index: u8, bits: u64) -> Result<(), Exit> {
        lacks("pinned registers")
    }
}

/// For a program that only computes.
impl Machine for () {}
