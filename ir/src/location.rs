//! Sets of memory cells, and what nodes do to them.

use crate::nodes::MemoryType;
use crate::{Data, DataHeap, FieldId, Graph, Stamp, Text};

/// A set of memory cells. Different locations never overlap, except with [`Location::Any`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Location {
    /// No cell that another node of the program could write.
    None,
    /// All mutable memory.
    Any,
    /// One field of all objects.
    Field(FieldId),
    /// The elements of all arrays that store them this way.
    Elements(MemoryType),
    /// A part of raw memory that the host has numbered.
    Raw(u32),
}

impl Location {
    /// The host's pinned registers.
    pub const REGISTERS: Self = Self::Raw(u32::MAX);

    /// Whether a write to one can change the other.
    pub fn overlaps(self, other: Self) -> bool {
        self != Self::None && other != Self::None && (self == other || self == Self::Any || other == Self::Any)
    }
}

impl Data for Location {
    const BITS: u32 = 35;

    #[inline]
    fn pack(&self, heap: &mut DataHeap) -> u64 {
        match self {
            Self::None => 0,
            Self::Any => 1,
            Self::Field(field) => field.pack(heap) << 3 | 2,
            Self::Elements(element) => element.pack(heap) << 3 | 3,
            Self::Raw(number) => u64::from(*number) << 3 | 4,
        }
    }

    #[inline]
    fn unpack(bits: u64, heap: &DataHeap) -> Self {
        match bits & 7 {
            0 => Self::None,
            1 => Self::Any,
            2 => Self::Field(Data::unpack(bits >> 3, heap)),
            3 => Self::Elements(Data::unpack(bits >> 3, heap)),
            _ => Self::Raw((bits >> 3) as u32),
        }
    }
}

impl Text for Location {
    fn show(&self, g: &Graph<'_>) -> String {
        match self {
            Self::Field(field) => format!("Field({})", field.show(g)),
            other => format!("{other:?}"),
        }
    }

    fn parse(text: &str, g: &Graph<'_>) -> Result<Self, String> {
        match text.strip_suffix(')').and_then(|text| text.split_once('(')).map(|(a, b)| (a.trim(), b.trim())) {
            None if text == "None" => Ok(Self::None),
            None if text == "Any" => Ok(Self::Any),
            Some(("Field", field)) => Text::parse(field, g).map(Self::Field),
            Some(("Elements", element)) => Text::parse(element, g).map(Self::Elements),
            Some(("Raw", number)) => Text::parse(number, g).map(Self::Raw),
            _ => Err("expected `Any`, `None`, `Raw(number)`, `Field(name)` or `Elements(type)`".to_owned()),
        }
    }

    fn implied(_: &Stamp) -> Option<Self> {
        Some(Self::None)
    }
}

/// What a fixed node does to memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Effects {
    /// What it may read.
    pub reads: Location,
    /// What may hold other values after it. A node that kills something is an effect: it must not be repeated, so
    /// nothing after it can resume at a state from before it.
    pub kills: Location,
}

impl Effects {
    /// Touches no memory.
    pub const NONE: Self = Self { reads: Location::None, kills: Location::None };
    /// May read and write anything.
    pub const ANY: Self = Self { reads: Location::Any, kills: Location::Any };
}
