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
        if !signed {
            return None;
        }
        let positive = signed_quotient(g, x, divisor.unsigned_abs());
        let quotient = if divisor < 0 { g.negate(positive) } else { positive };
        if !remainder {
            return Some(quotient);
        }
        let product = g.add(Mul { x: quotient, y });
        let result = g.add(Sub { x, y: product });
        let (stamp, limit) = (*g.int_stamp(x), (divisor.unsigned_abs() - 1) as i64);
        g.narrow_stamp(result, IntStamp::range(stamp.bits(), if stamp.min() < 0 { -limit } else { 0 }, limit).into());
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
