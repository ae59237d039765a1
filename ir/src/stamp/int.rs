//! What is known of an integer: a signed range and known bits.
//!
//! Every transfer function is exact on constants, which is how integer operations are constant-folded.

use std::fmt;

/// A non-empty set of integers of one width, from 1 to 64 bits. Values are held sign-extended.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct IntStamp {
    bits: u8,
    min: i64,
    max: i64,
    /// The bits that every value has.
    ones: u64,
    /// The bits that some value may have.
    possible: u64,
}

const fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

/// Sign-extends the low `bits` of `value`.
const fn wrap(value: i64, bits: u8) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

impl IntStamp {
    /// All integers of this width.
    pub const fn any(bits: u8) -> Self {
        Self { bits, min: i64::MIN >> (64 - bits), max: i64::MAX >> (64 - bits), ones: 0, possible: mask(bits) }
    }

    /// The integers of this width from 0 up.
    pub const fn non_negative(bits: u8) -> Self {
        Self { min: 0, possible: mask(bits) >> 1, ..Self::any(bits) }
    }

    /// Only `value`, cut to this width.
    pub const fn constant(bits: u8, value: i64) -> Self {
        let (value, pattern) = (wrap(value, bits), value as u64 & mask(bits));
        Self { bits, min: value, max: value, ones: pattern, possible: pattern }
    }

    /// The integers from `min` to `max`. It is an error for the range to be empty.
    pub fn range(bits: u8, min: i64, max: i64) -> Self {
        Self::new(bits, min, max, 0, u64::MAX).expect("the range is not empty")
    }

    /// The integers from `min` to `max`, or all if an end lies outside the width.
    fn unwrapped(bits: u8, min: i128, max: i128, ones: u64, possible: u64) -> Self {
        let any = Self::any(bits);
        let fits = min >= any.min.into() && max <= any.max.into();
        let (min, max) = if fits { (min as i64, max as i64) } else { (any.min, any.max) };
        Self::new(bits, min, max, ones, possible).unwrap_or(any)
    }

    fn with_bits(bits: u8, ones: u64, possible: u64) -> Self {
        Self::unwrapped(bits, i128::MIN, i128::MAX, ones, possible)
    }

    /// The integers from `min` to `max` that have all of `ones` and no bit outside `possible`, if there are any. The
    /// range and the bits tighten each other.
    pub fn new(bits: u8, min: i64, max: i64, ones: u64, possible: u64) -> Option<Self> {
        let (all, sign) = (mask(bits), 1 << (bits - 1));
        let (ones, possible) = (ones & all, possible & all);
        let min = min.max(wrap((ones | possible & sign) as i64, bits));
        let max = max.min(wrap((possible & !sign | ones & sign) as i64, bits));
        let varying = u64::MAX.checked_shr(((min ^ max) as u64 & all).leading_zeros()).unwrap_or(0);
        let (ones, possible) = (ones | min as u64 & !varying & all, possible & (min as u64 | varying));
        if min > max || ones & !possible != 0 {
            return None;
        }
        if ones == possible {
            return (min..=max).contains(&wrap(ones as i64, bits)).then(|| Self::constant(bits, ones as i64));
        }
        Some(Self { bits, min, max, ones, possible })
    }

    /// The width.
    pub const fn bits(&self) -> u8 {
        self.bits
    }

    /// A lower bound.
    pub const fn min(&self) -> i64 {
        self.min
    }

    /// An upper bound.
    pub const fn max(&self) -> i64 {
        self.max
    }

    /// The bits that every value has.
    pub const fn known_ones(&self) -> u64 {
        self.ones
    }

    /// The bits that some value may have.
    pub const fn possible_ones(&self) -> u64 {
        self.possible
    }

    /// The value, if there is only one.
    pub const fn as_constant(&self) -> Option<i64> {
        if self.min == self.max { Some(self.min) } else { None }
    }

    /// Whether the value may be `value`.
    pub const fn contains(&self, value: i64) -> bool {
        let pattern = value as u64 & mask(self.bits);
        self.min <= value && value <= self.max && pattern & self.ones == self.ones && pattern & !self.possible == 0
    }

    /// Bounds on the value read as unsigned.
    pub const fn unsigned_range(&self) -> (u64, u64) {
        if (self.min < 0) == (self.max < 0) {
            (self.min as u64 & mask(self.bits), self.max as u64 & mask(self.bits))
        } else {
            (self.ones, self.possible)
        }
    }

    /// The values of either set.
    pub fn union(&self, other: &Self) -> Self {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        Self::unwrapped(self.bits, min.into(), max.into(), self.ones & other.ones, self.possible | other.possible)
    }

    /// The values of both sets, if there are any.
    pub fn intersect(&self, other: &Self) -> Option<Self> {
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        Self::new(self.bits, min, max, self.ones | other.ones, self.possible & other.possible)
    }

    /// Only the known bits. A chain of such stamps is short, unlike one of ranges.
    pub fn bits_only(&self) -> Self {
        Self::with_bits(self.bits, self.ones, self.possible)
    }

    /// The exact bounds of `self + other`, `self - other` or `self * other`, before they wrap.
    pub fn exact_range(&self, operation: crate::nodes::ExactOp, other: &Self) -> (i128, i128) {
        let [a, b, c, d] = [self.min, self.max, other.min, other.max].map(i128::from);
        match operation {
            crate::nodes::ExactOp::Add => (a + c, b + d),
            crate::nodes::ExactOp::Sub => (a - d, b - c),
            crate::nodes::ExactOp::Mul => {
                [a * d, b * c, b * d].into_iter().fold((a * c, a * c), |(min, max), end| (min.min(end), max.max(end)))
            }
        }
    }

    /// The known bits of `self + other + carry`: a bit is known where the least and the greatest sum carry alike.
    fn sum_bits(&self, other: &Self, carry: u64) -> (u64, u64) {
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let greatest = self.possible.wrapping_add(other.possible).wrapping_add(carry);
        let unknown = (self.ones ^ self.possible) | (other.ones ^ other.possible) | (least ^ greatest);
        (least & !unknown, least | unknown)
    }

    /// The stamp of a wrapping sum.
    pub fn add(&self, other: &Self) -> Self {
        let ((min, max), (ones, possible)) =
            (self.exact_range(crate::nodes::ExactOp::Add, other), self.sum_bits(other, 0));
        Self::unwrapped(self.bits, min, max, ones, possible)
    }

    /// The stamp of a wrapping difference.
    pub fn sub(&self, other: &Self) -> Self {
        let (min, max) = self.exact_range(crate::nodes::ExactOp::Sub, other);
        let (ones, possible) = self.sum_bits(&other.not(), 1);
        Self::unwrapped(self.bits, min, max, ones, possible)
    }

    /// The stamp of a wrapping product.
    pub fn mul(&self, other: &Self) -> Self {
        if let (Some(x), Some(y)) = (self.as_constant(), other.as_constant()) {
            return Self::constant(self.bits, x.wrapping_mul(y));
        }
        let (min, max) = self.exact_range(crate::nodes::ExactOp::Mul, other);
        let zeros = self.possible.trailing_zeros() + other.possible.trailing_zeros();
        Self::unwrapped(self.bits, min, max, 0, u64::MAX.checked_shl(zeros).unwrap_or(0))
    }

    /// The stamp of the complement.
    pub fn not(&self) -> Self {
        let all = mask(self.bits);
        Self { bits: self.bits, min: !self.max, max: !self.min, ones: !self.possible & all, possible: !self.ones & all }
    }

    /// The stamp of a bitwise and.
    pub fn and(&self, other: &Self) -> Self {
        let any = Self::any(self.bits);
        let limit = |stamp: &Self| if stamp.min >= 0 { stamp.max } else { any.max };
        let max = limit(self).min(limit(other));
        Self::unwrapped(self.bits, any.min.into(), max.into(), self.ones & other.ones, self.possible & other.possible)
    }

    /// The stamp of a bitwise or.
    pub fn or(&self, other: &Self) -> Self {
        Self::with_bits(self.bits, self.ones | other.ones, self.possible | other.possible)
    }

    /// The stamp of a bitwise exclusive or.
    pub fn xor(&self, other: &Self) -> Self {
        if other.as_constant() == Some(-1) {
            return self.not();
        }
        let unknown = (self.ones ^ self.possible) | (other.ones ^ other.possible);
        Self::with_bits(self.bits, (self.ones ^ other.ones) & !unknown, (self.ones ^ other.ones) | unknown)
    }

    /// The distance that a shift of this value by `count` has, if that is known.
    pub fn shift_distance(&self, count: &Self) -> Option<u32> {
        count.as_constant().map(|count| count as u32 % u32::from(self.bits))
    }

    /// The stamp of a left shift.
    pub fn shl(&self, count: &Self) -> Self {
        match self.shift_distance(count) {
            Some(by) => {
                let (min, max) = (i128::from(self.min) << by, i128::from(self.max) << by);
                Self::unwrapped(self.bits, min, max, self.ones << by, self.possible << by)
            }
            None => Self::with_bits(self.bits, 0, u64::MAX.checked_shl(self.possible.trailing_zeros()).unwrap_or(0)),
        }
    }

    /// The stamp of a right shift that copies the sign.
    pub fn sar(&self, count: &Self) -> Self {
        let Some(by) = self.shift_distance(count) else {
            return Self::range(self.bits, self.min.min(0), self.max.max(-1));
        };
        let shifted = |pattern: u64| (wrap(pattern as i64, self.bits) >> by) as u64;
        let (min, max) = (self.min >> by, self.max >> by);
        Self::unwrapped(self.bits, min.into(), max.into(), shifted(self.ones), shifted(self.possible))
    }

    /// The stamp of a right shift that brings in zeros.
    pub fn shr(&self, count: &Self) -> Self {
        match self.shift_distance(count) {
            _ if self.min >= 0 => self.sar(count),
            Some(0) => *self,
            Some(by) => Self::with_bits(self.bits, self.ones >> by, self.possible >> by),
            None => Self::any(self.bits),
        }
    }

    /// The stamp of the low `bits` bits.
    pub fn truncate(&self, bits: u8) -> Self {
        Self::unwrapped(bits, self.min.into(), self.max.into(), self.ones, self.possible)
    }

    /// The stamp of the same signed value at a greater width.
    pub fn sign_extend(&self, bits: u8) -> Self {
        let extended = |pattern: u64| wrap(pattern as i64, self.bits) as u64;
        Self::unwrapped(bits, self.min.into(), self.max.into(), extended(self.ones), extended(self.possible))
    }

    /// The stamp of the same unsigned value at a greater width.
    pub fn zero_extend(&self, bits: u8) -> Self {
        let (min, max) = self.unsigned_range();
        Self::unwrapped(bits, min.into(), max.into(), self.ones, self.possible)
    }

    /// Whether the two values are equal, if that is known.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        if self.min == self.max && self == other {
            return Some(true);
        }
        let apart = self.max < other.min || other.max < self.min;
        (apart || self.ones & !other.possible != 0 || other.ones & !self.possible != 0).then_some(false)
    }

    /// Whether this value is less than the other as signed numbers, if that is known.
    pub fn less(&self, other: &Self) -> Option<bool> {
        if self.max < other.min { Some(true) } else { (self.min >= other.max).then_some(false) }
    }

    /// Whether this value is less than the other as unsigned numbers, if that is known.
    pub fn below(&self, other: &Self) -> Option<bool> {
        let ((min, max), (other_min, other_max)) = (self.unsigned_range(), other.unsigned_range());
        if max < other_min { Some(true) } else { (min >= other_max).then_some(false) }
    }
}

impl fmt::Display for IntStamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{}", self.bits)?;
        let any = Self::any(self.bits);
        if (self.min, self.max) != (any.min, any.max) {
            write!(f, " [{}, {}]", self.min, self.max)?;
        }
        let implied = Self::range(self.bits, self.min, self.max);
        if self.ones != implied.ones {
            write!(f, " must {:#x}", self.ones)?;
        }
        if self.possible != implied.possible {
            write!(f, " may {:#x}", self.possible)?;
        }
        Ok(())
    }
}
