//! Java's basic types, and the descriptors that spell types and signatures.

use sargasso_ir::nodes::MemoryType;
use sargasso_ir::{Stamp, ValueClass};

/// A type as the JVM stores it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[allow(missing_docs)]
pub enum BasicType {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
    Void,
}

impl BasicType {
    /// The basic type of a field descriptor, or of `V`.
    pub fn of(descriptor: &str) -> Option<Self> {
        Some(match descriptor.as_bytes().first()? {
            b'Z' => Self::Boolean,
            b'B' => Self::Byte,
            b'C' => Self::Char,
            b'S' => Self::Short,
            b'I' => Self::Int,
            b'J' => Self::Long,
            b'F' => Self::Float,
            b'D' => Self::Double,
            b'L' | b'[' => Self::Reference,
            b'V' => Self::Void,
            _ => return None,
        })
    }

    /// The basic type of a field descriptor, if all of it is well formed.
    pub fn of_field(descriptor: &str) -> Option<Self> {
        Self::of(descriptor).filter(|_| first_length(descriptor) == Some(descriptor.len()))
    }

    /// The letter that starts its descriptor.
    pub const fn letter(self) -> char {
        b"ZBCSIJFDLV"[self as usize] as char
    }

    /// The number of locals or stack slots that a value takes.
    pub const fn slots(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Long | Self::Double => 2,
            _ => 1,
        }
    }

    /// The class of its values on the operand stack.
    pub const fn class(self) -> Option<ValueClass> {
        match self {
            Self::Void => None,
            Self::Long => Some(ValueClass::I64),
            Self::Float => Some(ValueClass::F32),
            Self::Double => Some(ValueClass::F64),
            Self::Reference => Some(ValueClass::Reference),
            _ => Some(ValueClass::I32),
        }
    }

    /// How a field or an element stores it. Bytes and booleans share their instructions, and so their memory type.
    pub const fn memory_type(self) -> MemoryType {
        match self {
            Self::Boolean | Self::Byte | Self::Void => MemoryType::I8,
            Self::Char => MemoryType::U16,
            Self::Short => MemoryType::I16,
            Self::Int => MemoryType::I32,
            Self::Long => MemoryType::I64,
            Self::Float => MemoryType::F32,
            Self::Double => MemoryType::F64,
            Self::Reference => MemoryType::Reference,
        }
    }

    /// The values that a field can hold or a method return.
    pub fn stamp(self) -> Stamp {
        match self {
            Self::Void => Stamp::Void,
            Self::Boolean => Stamp::i32_range(0, 1),
            _ => self.memory_type().stamp(),
        }
    }
}

/// A method descriptor, taken apart.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    parameters: &'a str,
    /// The result's descriptor.
    pub result: &'a str,
}

impl<'a> Signature<'a> {
    /// Splits a descriptor such as `(I[J)V`, if it is one.
    pub fn parse(descriptor: &'a str) -> Option<Self> {
        let all = descriptor.strip_prefix('(')?;
        let mut rest = all;
        while !rest.starts_with(')') {
            rest = &rest[first_length(rest)?..];
        }
        let result = &rest[1..];
        (result == "V" || BasicType::of_field(result).is_some())
            .then(|| Self { parameters: &all[..all.len() - rest.len()], result })
    }

    /// The number of locals that the parameters take, without a receiver.
    pub fn parameter_slots(&self) -> usize {
        self.parameters().filter_map(BasicType::of).map(BasicType::slots).sum()
    }

    /// The parameters' descriptors.
    pub fn parameters(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let mut rest = self.parameters;
        std::iter::from_fn(move || {
            let first;
            (first, rest) = rest.split_at(first_length(rest)?);
            Some(first)
        })
    }
}

/// The length of the field descriptor that `text` starts with.
fn first_length(text: &str) -> Option<usize> {
    let element = text.trim_start_matches('[');
    let length = match BasicType::of(element)? {
        BasicType::Void => return None,
        BasicType::Reference => element.find(';')? + 1,
        _ => 1,
    };
    Some(text.len() - element.len() + length)
}
