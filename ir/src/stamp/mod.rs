//! Stamps: what is known of a node's value.

mod int;
mod reference;
mod text;

pub use int::IntStamp;
pub use reference::{Nullness, ReferenceStamp};

use crate::runtime::Objects;
use crate::{Data, DataHeap, Graph, NodeId, Text};
use bevy_ecs::component::Component;

/// What a register or a stack slot holds: which registers serve, how wide a move is, and whether a collector cares.
#[derive(Data, Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ValueClass {
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer, or a pointer that no collector moves.
    I64,
    /// A single-precision float.
    F32,
    /// A double-precision float.
    F64,
    /// A 128-bit vector.
    V128,
    /// A 256-bit vector.
    V256,
    /// A 512-bit vector.
    V512,
    /// A reference to a heap object.
    Reference,
    /// A compressed reference.
    Narrow,
    /// A pointer into a heap object. It must not live across a safepoint.
    Derived,
}

impl ValueClass {
    /// The size in bytes.
    pub const fn size(self) -> u32 {
        match self {
            Self::I32 | Self::F32 | Self::Narrow => 4,
            Self::I64 | Self::F64 | Self::Reference | Self::Derived => 8,
            Self::V128 => 16,
            Self::V256 => 32,
            Self::V512 => 64,
        }
    }

    /// All values of the class. There are no stamps of vectors.
    pub fn stamp(self) -> Stamp {
        match self {
            Self::I32 => Stamp::I32,
            Self::I64 | Self::Derived => Stamp::I64,
            Self::F32 => Stamp::F32,
            Self::F64 => Stamp::F64,
            Self::Reference => Stamp::REFERENCE,
            Self::Narrow => ReferenceStamp { narrow: true, ..ReferenceStamp::ANY }.into(),
            Self::V128 | Self::V256 | Self::V512 => Stamp::Void,
        }
    }

    /// Whether the floating-point and vector registers hold it.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::V128 | Self::V256 | Self::V512)
    }

    /// Whether a reference map must list it.
    pub const fn is_reference(self) -> bool {
        matches!(self, Self::Reference | Self::Narrow)
    }
}

/// A set of floating-point numbers.
#[derive(Data, Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FloatStamp {
    /// 32 or 64.
    pub bits: u8,
    /// Whether the value may be NaN.
    pub maybe_nan: bool,
}

/// What is known of a node's value, wherever the node's inputs are available.
#[derive(Component, Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Stamp {
    /// The node has no value.
    #[default]
    Void,
    /// True or false, for branches, guards and selects. No register holds it.
    Condition,
    /// An integer.
    Int(IntStamp),
    /// A floating-point number.
    Float(FloatStamp),
    /// A reference to a heap object.
    Reference(ReferenceStamp),
}

impl Stamp {
    /// Any 32-bit integer.
    pub const I32: Self = Self::Int(IntStamp::any(32));
    /// Any 64-bit integer.
    pub const I64: Self = Self::Int(IntStamp::any(64));
    /// Any single-precision float.
    pub const F32: Self = Self::Float(FloatStamp { bits: 32, maybe_nan: true });
    /// Any double-precision float.
    pub const F64: Self = Self::Float(FloatStamp { bits: 64, maybe_nan: true });
    /// Any reference.
    pub const REFERENCE: Self = Self::Reference(ReferenceStamp::ANY);

    /// The 32-bit integers from `min` to `max`.
    pub fn i32_range(min: i32, max: i32) -> Self {
        Self::Int(IntStamp::range(32, min.into(), max.into()))
    }

    /// The class of the value, if a register can hold it.
    #[inline]
    pub fn class(&self) -> Option<ValueClass> {
        match self {
            Self::Void | Self::Condition => None,
            Self::Int(stamp) => Some(if stamp.bits() <= 32 { ValueClass::I32 } else { ValueClass::I64 }),
            Self::Float(stamp) => Some(if stamp.bits == 32 { ValueClass::F32 } else { ValueClass::F64 }),
            Self::Reference(stamp) => Some(if stamp.narrow { ValueClass::Narrow } else { ValueClass::Reference }),
        }
    }

    /// All values of the same class.
    pub fn unrestricted(&self) -> Self {
        match *self {
            Self::Int(stamp) => Self::Int(IntStamp::any(stamp.bits())),
            Self::Float(stamp) => Self::Float(FloatStamp { maybe_nan: true, ..stamp }),
            Self::Reference(stamp) => Self::Reference(ReferenceStamp { narrow: stamp.narrow, ..ReferenceStamp::ANY }),
            other => other,
        }
    }

    /// The values of either stamp. Stamps of different classes have no value in common, which gives [`Stamp::Void`].
    pub fn union(&self, other: &Self, objects: &dyn Objects) -> Self {
        match (self, other) {
            _ if self == other => *self,
            _ if self.class() != other.class() => Self::Void,
            (Self::Int(own), Self::Int(other)) => Self::Int(own.union(other)),
            (Self::Reference(own), Self::Reference(other)) => Self::Reference(own.union(other, objects)),
            _ => self.unrestricted(),
        }
    }

    /// The values of both stamps, if there are any.
    pub fn intersect(&self, other: &Self, objects: &dyn Objects) -> Option<Self> {
        match (self, other) {
            _ if self.class() != other.class() => None,
            (Self::Int(own), Self::Int(other)) => own.intersect(other).map(Self::Int),
            (Self::Reference(own), Self::Reference(other)) => own.intersect(other, objects).map(Self::Reference),
            (Self::Float(_), Self::Float(FloatStamp { maybe_nan: false, .. })) => Some(*other),
            _ => Some(*self),
        }
    }

    /// Whether every value of this stamp is in `other`.
    pub fn implies(&self, other: &Self, objects: &dyn Objects) -> bool {
        match (self, other) {
            _ if self.class() != other.class() => false,
            (Self::Reference(own), Self::Reference(other)) => own.implies(other, objects),
            (Self::Int(own), Self::Int(other)) => {
                let in_range = own.min() >= other.min() && own.max() <= other.max();
                in_range
                    && other.known_ones() & !own.known_ones() == 0
                    && own.possible_ones() & !other.possible_ones() == 0
            }
            _ => self.intersect(other, objects) == Some(*self),
        }
    }
}

impl From<IntStamp> for Stamp {
    fn from(stamp: IntStamp) -> Self {
        Self::Int(stamp)
    }
}

impl From<ReferenceStamp> for Stamp {
    fn from(stamp: ReferenceStamp) -> Self {
        Self::Reference(stamp)
    }
}

impl Data for Stamp {
    const BITS: u32 = 3 + ReferenceStamp::BITS;

    #[inline]
    fn pack(&self, heap: &mut DataHeap) -> u64 {
        match self {
            Self::Void => 0,
            Self::Condition => 1,
            Self::Int(stamp) if *stamp == IntStamp::any(stamp.bits()) => u64::from(stamp.bits()) << 3 | 2,
            Self::Int(stamp) => u64::from(heap.intern_range(*stamp)) << 3 | 3,
            Self::Float(stamp) => stamp.pack(heap) << 3 | 4,
            Self::Reference(stamp) => stamp.pack(heap) << 3 | 5,
        }
    }

    #[inline]
    fn unpack(bits: u64, heap: &DataHeap) -> Self {
        match (bits & 7, bits >> 3) {
            (0, _) => Self::Void,
            (1, _) => Self::Condition,
            (2, width) => Self::Int(IntStamp::any(width as u8)),
            (3, index) => Self::Int(heap.range(index as u32)),
            (4, stamp) => Self::Float(Data::unpack(stamp, heap)),
            (_, stamp) => Self::Reference(Data::unpack(stamp, heap)),
        }
    }
}

impl Graph<'_> {
    /// The stamp of an integer node.
    #[inline(always)]
    #[track_caller]
    pub fn int_stamp(&self, id: NodeId) -> &IntStamp {
        match self.stamp(id) {
            Stamp::Int(stamp) => stamp,
            _ => self.ill_typed(id, "an integer"),
        }
    }

    /// The stamp of a floating-point node.
    #[inline]
    #[track_caller]
    pub fn float_stamp(&self, id: NodeId) -> FloatStamp {
        match self.stamp(id) {
            Stamp::Float(stamp) => *stamp,
            _ => self.ill_typed(id, "a float"),
        }
    }

    /// The stamp of a reference node.
    #[inline(always)]
    #[track_caller]
    pub fn reference_stamp(&self, id: NodeId) -> ReferenceStamp {
        match self.stamp(id) {
            Stamp::Reference(stamp) => *stamp,
            _ => self.ill_typed(id, "a reference"),
        }
    }

    #[cold]
    #[track_caller]
    fn ill_typed(&self, id: NodeId, expected: &str) -> ! {
        panic!("{:?} {id:?} is {}, not {expected}", self.kind(id), self.stamp(id).show(self))
    }
}
