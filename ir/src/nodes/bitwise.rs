//! Operations on the bits of integers. A shift's count is a 32-bit integer, taken modulo the shifted value's width.
//!
//! Normal form: a constant operand stands last, `x ^ -1` complements, and a constant count is less than the width.

use super::arithmetic::binary_kind;
use super::{Extend, evaluate, infer_stamp, out_of_order, validate};
use crate::{Data, Fold, Graph, IntStamp, Node, NodeId};
use std::ops::{BitAnd, BitOr, BitXor};

/// Whether `x` has no bit that `y` may lack.
fn within(g: &Graph<'_>, x: NodeId, y: NodeId) -> bool {
    x == y || g.int_stamp(x).possible_ones() & !g.int_stamp(y).known_ones() == 0
}

binary_kind!(
    /// `x & y`.
    And, and, bitand
);

impl Fold for And {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let Self { x, y } = *self;
        if out_of_order(g, x, y) {
            return Some(g.add(And { x: y, y: x }));
        }
        if within(g, x, y) {
            return Some(x);
        }
        let mask = g.as_int(y)?;
        // A mask of whole low bytes is a zero extension, which also merges with loads and sign extensions.
        if let Some(from) = [8, 16, 32].into_iter().find(|&from| mask == (1 << from) - 1) {
            return Some(g.add(Extend { value: x, from, to: g.int_stamp(x).bits(), signed: false }));
        }
        // (x & a) & b = x & (a & b)
        let inner = g.get::<And>(x)?;
        let both = g.as_int(inner.y)? & mask;
        Some(g.and_constant(inner.x, both))
    }
}

binary_kind!(
    /// `x | y`.
    Or, or, bitor
);

impl Fold for Or {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let Self { x, y } = *self;
        if out_of_order(g, x, y) {
            return Some(g.add(Or { x: y, y: x }));
        }
        if within(g, y, x) {
            return Some(x);
        }
        // (v << n) | (v >>> (width - n)) rotates
        let (left, right) = g.get::<Shl>(x).zip(g.get::<Shr>(y)).or(g.get::<Shl>(y).zip(g.get::<Shr>(x)))?;
        let distance = g.as_int(left.count)? + g.as_int(right.count)?;
        (left.value == right.value && distance == i64::from(g.int_stamp(x).bits()))
            .then(|| g.add(RotateLeft { value: left.value, count: left.count }))
    }
}

binary_kind!(
    /// `x ^ y`.
    Xor, xor, bitxor
);

impl Fold for Xor {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let Self { x, y } = *self;
        if out_of_order(g, x, y) {
            return Some(g.add(Xor { x: y, y: x }));
        }
        if x == y {
            return Some(g.int_like(x, 0));
        }
        let outer = g.as_int(y)?;
        if outer == 0 {
            return Some(x);
        }
        // (x ^ a) ^ b = x ^ (a ^ b)
        let inner = g.get::<Xor>(x)?;
        let y = g.int_like(x, g.as_int(inner.y)? ^ outer);
        Some(g.add(Xor { x: inner.x, y }))
    }
}

/// A simpler count that shifts `value` by the same distance.
fn simpler_count(g: &mut Graph<'_>, value: NodeId, count: NodeId) -> Option<NodeId> {
    let mask = i64::from(g.int_stamp(value).bits()) - 1;
    match g.as_int(count) {
        Some(distance) => (distance & mask != distance).then(|| g.int(32, distance & mask)),
        None => g.get::<And>(count).filter(|and| g.as_int(and.y).is_some_and(|y| y & mask == mask)).map(|and| and.x),
    }
}

macro_rules! shift_kind {
    ($(#[$doc:meta])* $name:ident, $transfer:expr, |$run:ident, $value:ident, $by:ident| $result:expr) => {
        $(#[$doc])*
        #[derive(Node, Clone, Copy)]
        #[node(stamp, fold, validate, evaluate)]
        pub struct $name {
            /// What is shifted.
            #[input(int)]
            pub value: NodeId,
            /// How far.
            #[input(int)]
            pub count: NodeId,
        }

        infer_stamp!($name: |node, g| $transfer(g.int_stamp(node.value), g.int_stamp(node.count)));
        validate!($name: |node, g| { g.int_stamp(node.count).bits() == 32 => "its count must have 32 bits", });
        evaluate!($name: |node, $run| {
            let ($value, $by) = (node.value, $run.bits(node.count) as u32 % $run.width(node.value));
            $result
        });

        impl Fold for $name {
            fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
                let Self { value, count } = *self;
                if let Some(count) = simpler_count(g, value, count) {
                    return Some(g.add(Self { value, count }));
                }
                let outer = g.as_int(count)?;
                if outer == 0 {
                    return Some(value);
                }
                // Two shifts the same way are one, while they stay within the width.
                let inner = g.get::<Self>(value)?;
                let width = i64::from(g.int_stamp(value).bits());
                let distance = g.as_int(inner.count)?.rem_euclid(width) + outer;
                (distance < width).then(|| {
                    let count = g.int(32, distance);
                    g.add(Self { value: inner.value, count })
                })
            }
        }
    };
}

shift_kind!(
    /// `value << count`.
    Shl, IntStamp::shl, |run, value, by| run.bits(value) << by
);
shift_kind!(
    /// A right shift that brings in zeros.
    Shr, IntStamp::shr, |run, value, by| run.bits(value) >> by
);
shift_kind!(
    /// A right shift that copies the sign.
    Sar, IntStamp::sar, |run, value, by| run.int(value) >> by
);
shift_kind!(
    /// A rotation toward the high bits.
    RotateLeft, rotated, |run, value, by| run.bits(value) << by | run.bits(value).unbounded_shr(run.width(value) - by)
);

fn rotated(value: &IntStamp, count: &IntStamp) -> IntStamp {
    value.shl(count).or(&value.shr(&IntStamp::constant(32, 0).sub(count)))
}

/// What a [`Bits`] node computes.
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub enum BitsOp {
    /// The number of ones.
    Count,
    /// The number of zeros above the highest one; the width for 0.
    LeadingZeros,
    /// The number of zeros below the lowest one; the width for 0.
    TrailingZeros,
    /// The value with its bytes in reverse order.
    SwapBytes,
}

/// A function of an integer's bits. Counts are 32-bit integers.
#[derive(Node, Clone, Copy)]
#[node(stamp, evaluate)]
pub struct Bits {
    /// The operand.
    #[input(int)]
    pub value: NodeId,
    /// The function.
    pub operation: BitsOp,
}

infer_stamp!(Bits: |node, g| {
    let stamp = g.int_stamp(node.value);
    let (ones, possible, unused) = (stamp.known_ones(), stamp.possible_ones(), 64 - u32::from(stamp.bits()));
    let between = |min: u32, max: u32| IntStamp::range(32, min.min(64 - unused).into(), max.min(64 - unused).into());
    match node.operation {
        BitsOp::Count => between(ones.count_ones(), possible.count_ones()),
        BitsOp::LeadingZeros => between(possible.leading_zeros() - unused, ones.leading_zeros() - unused),
        BitsOp::TrailingZeros => between(possible.trailing_zeros(), ones.trailing_zeros()),
        BitsOp::SwapBytes if ones == possible => IntStamp::constant(stamp.bits(), (ones.swap_bytes() >> unused) as i64),
        BitsOp::SwapBytes => IntStamp::any(stamp.bits()),
    }
});
evaluate!(Bits: |node, run| {
    let (bits, width) = (run.bits(node.value), run.width(node.value));
    match node.operation {
        BitsOp::Count => bits.count_ones().into(),
        BitsOp::LeadingZeros => (bits.leading_zeros() + width - 64).into(),
        BitsOp::TrailingZeros => bits.trailing_zeros().min(width).into(),
        BitsOp::SwapBytes => bits.swap_bytes() >> (64 - width),
    }
});

impl Graph<'_> {
    /// `x & mask`.
    pub fn and_constant(&mut self, x: NodeId, mask: i64) -> NodeId {
        let y = self.int_like(x, mask);
        self.add(And { x, y })
    }

    /// `value << distance`.
    pub fn shift_left(&mut self, value: NodeId, distance: u32) -> NodeId {
        let count = self.int(32, distance.into());
        self.add(Shl { value, count })
    }

    /// `value >> distance`, with the sign copied if `signed`.
    pub fn shift_right(&mut self, value: NodeId, distance: u32, signed: bool) -> NodeId {
        let count = self.int(32, distance.into());
        if signed { self.add(Sar { value, count }) } else { self.add(Shr { value, count }) }
    }
}
