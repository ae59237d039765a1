//! The types of values and of functions.

use sargasso_ir::nodes::MemoryType;
use sargasso_ir::{Scalar, ValueClass};
use std::fmt;

/// The type of a value. As in Rust, it says whether an integer is signed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Type {
    /// True or false. In memory it is a byte.
    Bool,
    /// `i8`.
    I8,
    /// `i16`.
    I16,
    /// `i32`.
    #[default]
    I32,
    /// `i64`.
    I64,
    /// `u8`.
    U8,
    /// `u16`.
    U16,
    /// `u32`.
    U32,
    /// `u64`.
    U64,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// An address that no collector changes.
    Pointer,
    /// A reference to an object, or null. Your collector can find it and change it at every safepoint.
    Reference,
}

impl Type {
    /// The size in bytes.
    #[inline]
    pub const fn size(self) -> u32 {
        self.memory_type().size()
    }

    /// Whether it is one of the eight integer types.
    #[inline]
    pub const fn is_integer(self) -> bool {
        self.is_signed() || matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether it is a signed integer type.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether it is `F32` or `F64`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// What holds it in the graph. All that is narrower than 32 bits is extended to that.
    #[inline]
    pub const fn class(self) -> ValueClass {
        match self {
            Self::I64 | Self::U64 | Self::Pointer => ValueClass::I64,
            Self::F32 => ValueClass::F32,
            Self::F64 => ValueClass::F64,
            Self::Reference => ValueClass::Reference,
            _ => ValueClass::I32,
        }
    }

    /// The type that stands for a class where nothing more is known.
    pub const fn of_class(class: ValueClass) -> Option<Self> {
        Some(match class {
            ValueClass::I32 => Self::I32,
            ValueClass::I64 => Self::I64,
            ValueClass::F32 => Self::F32,
            ValueClass::F64 => Self::F64,
            ValueClass::Reference => Self::Reference,
            _ => return None,
        })
    }

    /// The value of this type in a word's low bits.
    pub fn scalar(self, word: u64) -> Scalar {
        let unused = if self == Self::Bool { 63 } else { 64 - self.bits() };
        let high = word << unused;
        Scalar::from_bits(
            self.class(),
            if self.is_signed() { (high.cast_signed() >> unused).cast_unsigned() } else { high >> unused },
        )
    }

    #[inline]
    pub(crate) const fn bits(self) -> u32 {
        8 * self.size()
    }

    #[inline]
    pub(crate) const fn memory_type(self) -> MemoryType {
        match self {
            Self::I8 => MemoryType::I8,
            Self::Bool | Self::U8 => MemoryType::U8,
            Self::I16 => MemoryType::I16,
            Self::U16 => MemoryType::U16,
            Self::I32 | Self::U32 => MemoryType::I32,
            Self::I64 | Self::U64 | Self::Pointer => MemoryType::I64,
            Self::F32 => MemoryType::F32,
            Self::F64 => MemoryType::F64,
            Self::Reference => MemoryType::Reference,
        }
    }

    pub(crate) const fn of_memory(stored: MemoryType) -> Self {
        match stored {
            MemoryType::I8 => Self::I8,
            MemoryType::U8 => Self::U8,
            MemoryType::I16 => Self::I16,
            MemoryType::U16 => Self::U16,
            MemoryType::I32 => Self::I32,
            MemoryType::I64 => Self::I64,
            MemoryType::F32 => Self::F32,
            MemoryType::F64 => Self::F64,
            MemoryType::Reference | MemoryType::Reference32 | MemoryType::Narrow => Self::Reference,
        }
    }

    /// The least and the greatest value of an integer or a pointer.
    pub(crate) const fn range(self) -> (i128, i128) {
        if self.is_signed() {
            (-1 << (self.bits() - 1), (1 << (self.bits() - 1)) - 1)
        } else {
            (0, (1 << self.bits()) - 1)
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The types of a function's parameters and of its result.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Signature {
    /// The parameters.
    pub parameters: Vec<Type>,
    /// The result, if there is one.
    pub result: Option<Type>,
}

impl Signature {
    /// A signature. `result` is a [`Type`] or `None`.
    pub fn new(parameters: impl IntoIterator<Item = Type>, result: impl Into<Option<Type>>) -> Self {
        Self { parameters: parameters.into_iter().collect(), result: result.into() }
    }

    /// The signature of a type such as `fn(i32) -> f64`.
    pub fn of<F: crate::FunctionType>() -> Self {
        Self::new(F::PARAMETERS.iter().copied(), <F::Result as crate::ReturnType>::TYPE)
    }

    /// The hash by which an indirect call checks its callee. Stored graph text holds it, so it never changes.
    pub fn fingerprint(&self) -> u64 {
        let codes = self.parameters.iter().map(|&ty| ty as u64 + 1).chain([self.result.map_or(0, |ty| ty as u64 + 1)]);
        codes.fold(1, |hash, code| (hash ^ code).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(31))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "fn({})", self.parameters.iter().map(Type::to_string).collect::<Vec<_>>().join(", "))?;
        self.result.map_or(Ok(()), |result| write!(f, " -> {result}"))
    }
}
