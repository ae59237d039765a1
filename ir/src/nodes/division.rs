//! Integer division, and its replacement by multiplication when the divisor is known.

use super::{Add, Mul, MulHigh, Sub, Truncate, evaluate, infer_stamp, removed_when_unused};
use crate::interpreter::Exit;
use crate::{Fold, Graph, IntStamp, Node, NodeId};

/// A quotient rounded toward zero, or its remainder. The least value divided by -1 wraps.
///
/// The divisor must not be zero. The node is fixed so that it stays below that check, and off paths that do not need
/// it.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, fold, simplify, uniform, evaluate)]
pub struct Divide {
    /// The dividend.
    #[input(int)]
    pub x: NodeId,
    /// The divisor.
    #[input(int)]
    pub y: NodeId,
    /// Whether both are signed.
    pub signed: bool,
    /// Whether the result is the remainder.
    pub remainder: bool,
}

removed_when_unused!(Divide);

infer_stamp!(Divide: |node, g| {
    let (x, y) = (g.int_stamp(node.x), g.int_stamp(node.y));
    match () {
        () if x.min() >= 0 && (node.remainder || y.min() >= 0) => IntStamp::range(x.bits(), 0, x.max()),
        () if node.signed && node.remainder => IntStamp::range(x.bits(), x.min().min(0), x.max().max(0)),
        () => IntStamp::any(x.bits()),
    }
});
evaluate!(Divide: |node, run| {
    let wide = |id| if node.signed { i128::from(run.int(id)) } else { run.bits(id).into() };
    let divide = if node.remainder { i128::checked_rem } else { i128::checked_div };
    divide(wide(node.x), wide(node.y)).ok_or_else(|| Exit::fault("a Divide has the divisor 0"))? as u64
});

impl Fold for Divide {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let Self { x, y, signed, remainder } = *self;
        let divisor = g.as_int(y).filter(|&divisor| divisor != 0)?;
        let pattern = g.int_stamp(y).known_ones();
        if pattern.is_power_of_two() && (!signed || divisor > 0 && g.int_stamp(x).min() >= 0) {
            let (mask, distance) = ((pattern - 1) as i64, pattern.trailing_zeros());
            return Some(if remainder { g.and_constant(x, mask) } else { g.shift_right(x, distance, false) });
        }
        let quotient =
            if signed { signed_quotient(g, x, divisor.unsigned_abs()) } else { unsigned_quotient(g, x, pattern) };
        let quotient = if signed && divisor < 0 { g.negate(quotient) } else { quotient };
        if !remainder {
            return Some(quotient);
        }
        let product = g.add(Mul { x: quotient, y });
        let result = g.add(Sub { x, y: product });
        let (stamp, limit) = (*g.int_stamp(x), (divisor.unsigned_abs() - 1) as i64);
        if signed || divisor > 0 {
            let least = if signed && stamp.min() < 0 { -limit } else { 0 };
            g.narrow_stamp(result, IntStamp::range(stamp.bits(), least, limit).into());
        }
        Some(result)
    }
}

/// `x / divisor`, after Granlund and Montgomery's "Division by Invariant Integers using Multiplication".
fn signed_quotient(g: &mut Graph<'_>, x: NodeId, divisor: u64) -> NodeId {
    if divisor == 1 {
        return x;
    }
    let width = u32::from(g.int_stamp(x).bits());
    let log = divisor.next_power_of_two().trailing_zeros();
    let sign = g.shift_right(x, width - 1, true);
    if divisor.is_power_of_two() {
        // Adding `divisor - 1` to a negative dividend makes the shift round toward zero.
        let bias = g.shift_right(sign, width - log, false);
        let biased = g.add(Add { x, y: bias });
        return g.shift_right(biased, log, true);
    }
    // The multiplier lies between 2^(width - 1) and 2^width.
    let multiplier = g.i64(((1u128 << (width + log - 1)) / u128::from(divisor) + 1) as i64);
    let floor = if width == 32 {
        let wide = g.widen(x, true);
        let product = g.add(Mul { x: wide, y: multiplier });
        let value = g.shift_right(product, width + log - 1, true);
        g.add(Truncate { value })
    } else {
        // Read as signed, the multiplier is 2^64 too small, which adding `x` makes up for.
        let high = g.add(MulHigh { x, y: multiplier, signed: true });
        let corrected = g.add(Add { x: high, y: x });
        g.shift_right(corrected, log - 1, true)
    };
    g.add(Sub { x: floor, y: sign })
}

/// The same without signs, for a divisor that is no power of two.
fn unsigned_quotient(g: &mut Graph<'_>, x: NodeId, divisor: u64) -> NodeId {
    let (stamp, log, divisor) = (*g.int_stamp(x), divisor.ilog2(), u128::from(divisor));
    let largest = if stamp.min() < 0 { u64::MAX >> (64 - stamp.bits()) } else { stamp.max() as u64 };
    let distance = u32::from(stamp.bits()) + log;
    let multiplier = (1_u128 << distance).div_ceil(divisor);
    // Rounding the multiplier up must never carry into the quotient. If it could, the multiplier needs more bits.
    let is_exact = (multiplier * divisor - (1 << distance)) * u128::from(largest) < 1 << distance;
    let high = |g: &mut Graph<'_>, x, multiplier: u128| {
        let y = g.i64(multiplier as i64);
        g.add(MulHigh { x, y, signed: false })
    };
    if stamp.bits() == 32 {
        let (x, y) = (g.widen(x, false), g.i64(multiplier as i64));
        let value = if is_exact {
            let product = g.add(Mul { x, y });
            g.shift_right(product, distance, false)
        } else {
            high(g, x, (1_u128 << 64).div_ceil(divisor))
        };
        return g.add(Truncate { value });
    }
    let scaled = if is_exact {
        high(g, x, multiplier)
    } else {
        // The multiplier's 65th bit adds `x`. Taking the mean keeps that sum within 64 bits.
        let low = high(g, x, (((2 << log) - divisor) << 64) / divisor + 1);
        let difference = g.add(Sub { x, y: low });
        let half = g.shift_right(difference, 1, false);
        g.add(Add { x: low, y: half })
    };
    g.shift_right(scaled, log, false)
}
