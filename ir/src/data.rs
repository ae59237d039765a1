//! The data fields of nodes. They pack into one 128-bit payload, so that any two nodes compare and hash alike.

use crate::{Graph, IntStamp, Text};
use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use std::any::Any;
use std::fmt::Debug;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

/// A type that can be a data field of a node kind.
///
/// Integers, floats, `bool`, `Option` and [`Stamp`](crate::Stamp) are data, and `#[derive(Data)]` covers small enums
/// and structs; `#[quiet]` on a variant leaves it out of printed graphs. Anything larger implements [`Text`] and goes
/// in an `Arc`, which takes 32 bits.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be node data",
    label = "derive `Data` for this type, or put it in an `Arc`"
)]
pub trait Data: Text + Clone {
    /// The width of the packed form, at most 64.
    const BITS: u32;

    /// The packed form. Equal values give equal bits within one graph.
    fn pack(&self, heap: &mut DataHeap) -> u64;

    /// The value that [`Data::pack`] turned into `bits`.
    fn unpack(bits: u64, heap: &DataHeap) -> Self;
}

/// The data of one graph that does not fit a payload. Equal values are stored once.
#[derive(Clone, Default)]
pub struct DataHeap {
    shared: Vec<(u64, Arc<dyn Any + Send + Sync>)>,
    shared_index: HashTable<u32>,
    hasher: DefaultHashBuilder,
    ranges: Vec<IntStamp>,
    range_index: HashMap<IntStamp, u32>,
}

impl DataHeap {
    pub(crate) fn clear(&mut self) {
        self.shared.clear();
        self.shared_index.clear();
        self.ranges.clear();
        self.range_index.clear();
    }

    pub(crate) fn intern_range(&mut self, range: IntStamp) -> u32 {
        *self.range_index.entry(range).or_insert_with(|| {
            self.ranges.push(range);
            self.ranges.len() as u32 - 1
        })
    }

    pub(crate) fn range(&self, index: u32) -> IntStamp {
        self.ranges[index as usize]
    }
}

impl<T: Text + Eq + Hash + Send + Sync + 'static> Data for Arc<T> {
    const BITS: u32 = 32;

    fn pack(&self, heap: &mut DataHeap) -> u64 {
        let DataHeap { shared, shared_index, hasher, .. } = heap;
        let hash = hasher.hash_one(self);
        if let Some(&index) = shared_index.find(hash, |&index| shared[index as usize].1.downcast_ref() == Some(&**self))
        {
            return index.into();
        }
        let index = shared.len() as u32;
        shared.push((hash, self.clone()));
        shared_index.insert_unique(hash, index, |&index| shared[index as usize].0);
        index.into()
    }

    fn unpack(bits: u64, heap: &DataHeap) -> Self {
        heap.shared[bits as usize].1.clone().downcast().expect("data is unpacked as the type that packed it")
    }
}

macro_rules! plain_data {
    ($($type:ty: $bits:expr, |$value:ident| $pack:expr, |$raw:ident| $unpack:expr;)*) => {$(
        impl Data for $type {
            const BITS: u32 = $bits;

            #[inline]
            fn pack(&self, _: &mut DataHeap) -> u64 {
                let $value = *self;
                $pack
            }

            #[inline]
            fn unpack($raw: u64, _: &DataHeap) -> Self {
                $unpack
            }
        }
    )*};
}

plain_data! {
    u8: 8, |value| value.into(), |bits| bits as u8;
    u16: 16, |value| value.into(), |bits| bits as u16;
    u32: 32, |value| value.into(), |bits| bits as u32;
    u64: 64, |value| value, |bits| bits;
    i8: 8, |value| (value as u8).into(), |bits| bits as i8;
    i16: 16, |value| (value as u16).into(), |bits| bits as i16;
    i32: 32, |value| (value as u32).into(), |bits| bits as i32;
    i64: 64, |value| value as u64, |bits| bits as i64;
    f32: 32, |value| value.to_bits().into(), |bits| f32::from_bits(bits as u32);
    f64: 64, |value| value.to_bits(), |bits| f64::from_bits(bits);
    Probability: 32, |value| value.0.into(), |bits| Probability(bits as u32);
}

impl Data for bool {
    const BITS: u32 = 1;

    #[inline]
    fn pack(&self, _: &mut DataHeap) -> u64 {
        (*self).into()
    }

    #[inline]
    fn unpack(bits: u64, _: &DataHeap) -> Self {
        bits != 0
    }
}

impl<T: Data> Data for Option<T> {
    const BITS: u32 = T::BITS + 1;

    #[inline]
    fn pack(&self, heap: &mut DataHeap) -> u64 {
        const { assert!(T::BITS < 64, "optional node data has at most 63 bits") };
        self.as_ref().map_or(0, |value| value.pack(heap) << 1 | 1)
    }

    #[inline]
    fn unpack(bits: u64, heap: &DataHeap) -> Self {
        (bits & 1 != 0).then(|| T::unpack(bits >> 1, heap))
    }
}

/// How likely a branch is to be taken. It is never quite 0 or 1, so that loop frequencies stay finite.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Probability(u32);

impl Probability {
    /// For a branch of which nothing is known.
    pub const EVEN: Self = Self::new(0.5);
    /// For the less usual side of a branch that is still worth keeping in line.
    pub const UNLIKELY: Self = Self::new(0.1);
    /// For a slow path, which is laid out apart from the hot code.
    pub const RARE: Self = Self::new(0.001);

    /// The probability nearest to `value`.
    pub const fn new(value: f32) -> Self {
        Self(value.max(1e-6).min(1.0 - 1e-6).to_bits())
    }

    /// The probability as a number between 0 and 1.
    pub const fn get(self) -> f32 {
        f32::from_bits(self.0)
    }

    /// The probability of the other side of the branch.
    pub const fn opposite(self) -> Self {
        Self::new(1.0 - self.get())
    }
}

impl Debug for Probability {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.3}", self.get())
    }
}

impl Text for Probability {
    fn show(&self, _: &Graph<'_>) -> String {
        format!("{self:?}")
    }

    fn parse(text: &str, _: &Graph<'_>) -> Result<Self, String> {
        let value = text.parse().ok().filter(|value| (0.0..=1.0).contains(value));
        value.map(Self::new).ok_or_else(|| "expected a number from 0 to 1".to_owned())
    }
}

/// Packs fields one after the other, from the low bits up.
#[derive(Default)]
pub struct Packer {
    bits: u128,
    used: u32,
}

impl Packer {
    /// Appends a field.
    #[inline(always)]
    pub fn push<T: Data>(&mut self, value: &T, heap: &mut DataHeap) {
        self.bits |= u128::from(value.pack(heap)) << self.used;
        self.used += T::BITS;
    }

    /// The fields so far.
    #[inline(always)]
    pub fn bits(&self) -> u128 {
        self.bits
    }
}

/// Takes the next field from what a [`Packer`] made.
#[inline(always)]
pub fn take<T: Data>(bits: &mut u128, heap: &DataHeap) -> T {
    let field = *bits as u64 & (u64::MAX >> (64 - T::BITS));
    *bits >>= T::BITS;
    T::unpack(field, heap)
}
