//! Integer arithmetic. It wraps. Stamps do the constant folding.
//!
//! Normal form: a constant operand stands last, constants are added rather than subtracted, and `0 - x` negates.

use super::{Shl, evaluate, infer_stamp, out_of_order, validate};
use crate::interpreter::{Exit, Run};
use crate::{Data, Fold, Graph, IntStamp, Node, NodeId, Stamp};

/// Declares a kind with the integer inputs `x` and `y` of one width.
macro_rules! binary_kind {
    ($(#[$doc:meta])* $name:ident, $transfer:ident, $operation:ident) => {
        $(#[$doc])*
        #[derive(Node, Clone, Copy)]
        #[node(stamp, fold, uniform, evaluate)]
        pub struct $name {
            /// The left operand.
            #[input(int)]
            pub x: NodeId,
            /// The right operand.
            #[input(int)]
            pub y: NodeId,
        }

        infer_stamp!($name: |node, g| g.int_stamp(node.x).$transfer(g.int_stamp(node.y)));
        evaluate!($name: |node, run| run.bits(node.x).$operation(run.bits(node.y)));
    };
}
pub(super) use binary_kind;

binary_kind!(
    /// `x + y`.
    Add, add, wrapping_add
);

impl Fold for Add {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let Self { x, y } = *self;
        if out_of_order(g, x, y) {
            return Some(g.add(Add { x: y, y: x }));
        }
        if let Some(outer) = g.as_int(y) {
            // x + 0 = x, and (x + a) + b = x + (a + b)
            if outer == 0 {
                return Some(x);
            }
            let inner = g.get::<Add>(x)?;
            let sum = g.as_int(inner.y)?.wrapping_add(outer);
            return Some(g.add_constant(inner.x, sum));
        }
        for (difference, other) in [(x, y), (y, x)] {
            // (a - b) + b = a, and (0 - b) + c = c - b
            match g.get::<Sub>(difference) {
                Some(inner) if inner.y == other => return Some(inner.x),
                Some(inner) if g.as_int(inner.x) == Some(0) => return Some(g.add(Sub { x: other, y: inner.y })),
                _ => {}
            }
        }
        None
    }
}

binary_kind!(
    /// `x - y`.
    Sub, sub, wrapping_sub
);

impl Fold for Sub {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let Self { x, y } = *self;
        if x == y {
            return Some(g.int_like(x, 0));
        }
        if let Some(constant) = g.as_int(y) {
            return Some(g.add_constant(x, constant.wrapping_neg()));
        }
        // (a + b) - b = a
        if let Some(sum) = g.get::<Add>(x).filter(|sum| sum.x == y || sum.y == y) {
            return Some(if sum.y == y { sum.x } else { sum.y });
        }
        // x - (x - b) = b
        g.get::<Sub>(y).filter(|inner| inner.x == x).map(|inner| inner.y)
    }
}

binary_kind!(
    /// `x * y`.
    Mul, mul, wrapping_mul
);

impl Fold for Mul {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let Self { x, y } = *self;
        if out_of_order(g, x, y) {
            return Some(g.add(Mul { x: y, y: x }));
        }
        let factor = g.as_int(y)?;
        if factor == -1 {
            return Some(g.negate(x));
        }
        // x * 2^n = x << n
        let pattern = g.int_stamp(y).known_ones();
        pattern.is_power_of_two().then(|| {
            let count = g.i32(pattern.trailing_zeros() as i32);
            g.add(Shl { value: x, count })
        })
    }
}

/// The high 64 bits of the 128-bit product of two 64-bit integers.
#[derive(Node, Clone, Copy)]
#[node(stamp, uniform, validate, evaluate)]
pub struct MulHigh {
    /// The left operand.
    #[input(int)]
    pub x: NodeId,
    /// The right operand.
    #[input(int)]
    pub y: NodeId,
    /// Whether the operands are signed.
    pub signed: bool,
}

infer_stamp!(MulHigh: |node, g| match g.as_int(node.x).zip(g.as_int(node.y)) {
    Some((x, y)) if node.signed => IntStamp::constant(64, ((i128::from(x) * i128::from(y)) >> 64) as i64),
    Some((x, y)) => IntStamp::constant(64, ((u128::from(x as u64) * u128::from(y as u64)) >> 64) as i64),
    None => IntStamp::any(64),
});
validate!(MulHigh: |node, g| { g.int_stamp(node.x).bits() == 64 => "its operands must have 64 bits", });
evaluate!(MulHigh: |node, run| {
    let wide = |id| if node.signed { i128::from(run.int(id)) } else { run.bits(id).into() };
    (wide(node.x).wrapping_mul(wide(node.y)) >> 64) as u64
});

/// An operation that can be checked for signed overflow.
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub enum ExactOp {
    /// Addition.
    Add,
    /// Subtraction.
    Sub,
    /// Multiplication.
    Mul,
}

/// Whether the signed result of `x` and `y` does not fit their width.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold, uniform, evaluate)]
pub struct Overflows {
    /// The left operand.
    #[input(int)]
    pub x: NodeId,
    /// The right operand.
    #[input(int)]
    pub y: NodeId,
    /// The operation.
    pub operation: ExactOp,
}

infer_stamp!(Overflows: |_, _| Stamp::Condition);
evaluate!(Overflows: |node, run| exact_result(run, node.operation, node.x, node.y).is_none());

fn exact_result(run: &Run<'_>, operation: ExactOp, x: NodeId, y: NodeId) -> Option<i64> {
    let result = match operation {
        ExactOp::Add => run.int(x).checked_add(run.int(y)),
        ExactOp::Sub => run.int(x).checked_sub(run.int(y)),
        ExactOp::Mul => run.int(x).checked_mul(run.int(y)),
    };
    result.filter(|&result| run.width(x) == 64 || i32::try_from(result).is_ok())
}

/// The bounds of an exact result, and those of its width.
fn exact_bounds(g: &Graph<'_>, operation: ExactOp, x: NodeId, y: NodeId) -> [(i128, i128); 2] {
    let any = IntStamp::any(g.int_stamp(x).bits());
    [g.int_stamp(x).exact_range(operation, g.int_stamp(y)), (any.min().into(), any.max().into())]
}

impl Fold for Overflows {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let [(min, max), (lowest, highest)] = exact_bounds(g, self.operation, self.x, self.y);
        let (never, always) = (min >= lowest && max <= highest, min > highest || max < lowest);
        (never || always).then(|| g.truth(always))
    }
}

/// The result of an operation that a guard has found not to overflow. The two become one machine instruction.
#[derive(Node, Clone, Copy)]
#[node(pinned, stamp, uniform, evaluate)]
pub struct Exact {
    /// The guard against [`Overflows`].
    #[input(guard)]
    pub guard: NodeId,
    /// The left operand.
    #[input(int)]
    pub x: NodeId,
    /// The right operand.
    #[input(int)]
    pub y: NodeId,
    /// The operation.
    pub operation: ExactOp,
}

infer_stamp!(Exact: |node, g| {
    let [(min, max), (lowest, highest)] = exact_bounds(g, node.operation, node.x, node.y);
    let clamp = |bound: i128| bound.clamp(lowest, highest) as i64;
    IntStamp::range(g.int_stamp(node.x).bits(), clamp(min), clamp(max))
});
evaluate!(Exact: |node, run| {
    exact_result(run, node.operation, node.x, node.y).ok_or_else(|| Exit::fault("an Exact overflows"))?
});

/// The low `from` bits of a value, extended to `to` bits. The value's own width does not matter.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold, validate, evaluate)]
pub struct Extend {
    /// The operand.
    #[input(int)]
    pub value: NodeId,
    /// 8, 16 or 32.
    pub from: u8,
    /// 32 or 64, and more than `from`.
    pub to: u8,
    /// Whether the sign is copied, rather than zeros brought in.
    pub signed: bool,
}

infer_stamp!(Extend: |node, g| {
    let low = g.int_stamp(node.value).truncate(node.from);
    if node.signed { low.sign_extend(node.to) } else { low.zero_extend(node.to) }
});
validate!(Extend: |node, _| {
    matches!((node.from, node.to), (8 | 16, 32) | (8 | 16 | 32, 64)) => "it extends 8, 16 or 32 bits to 32 or 64",
});
evaluate!(Extend: |node, run| {
    let (unused, high) = (64 - node.from, run.bits(node.value) << (64 - node.from));
    if node.signed { (high.cast_signed() >> unused).cast_unsigned() } else { high >> unused }
});

impl Fold for Extend {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let (stamp, low) = (*g.int_stamp(self.value), IntStamp::any(self.from));
        let (min, max) = if self.signed { (low.min(), low.max()) } else { (0, low.possible_ones() as i64) };
        if stamp.bits() == self.to && stamp.min() >= min && stamp.max() <= max {
            return Some(self.value);
        }
        // Extending with zeros is free on every target.
        if self.signed && stamp.min() >= 0 && stamp.max() <= max {
            return Some(g.add(Extend { signed: false, ..*self }));
        }
        // Only the low bits count, and neither of these changes them.
        let extended = g.get::<Extend>(self.value).filter(|inner| inner.from >= self.from).map(|inner| inner.value);
        let value = extended.or(g.get::<Truncate>(self.value).map(|inner| inner.value))?;
        Some(g.add(Extend { value, ..*self }))
    }
}

/// The low half of a 64-bit integer.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold, validate, evaluate)]
pub struct Truncate {
    /// The operand.
    #[input(int)]
    pub value: NodeId,
}

infer_stamp!(Truncate: |node, g| g.int_stamp(node.value).truncate(32));
validate!(Truncate: |node, g| { g.int_stamp(node.value).bits() == 64 => "its operand must have 64 bits", });
evaluate!(Truncate: |node, run| run.bits(node.value));

impl Fold for Truncate {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let inner = g.get::<Extend>(self.value)?;
        Some(match (inner.from, g.int_stamp(inner.value).bits()) {
            (32, 32) => inner.value,
            (32, _) => g.add(Truncate { value: inner.value }),
            _ => g.add(Extend { to: 32, ..inner }),
        })
    }
}

impl Graph<'_> {
    /// `x + constant`.
    pub fn add_constant(&mut self, x: NodeId, constant: i64) -> NodeId {
        let y = self.int_like(x, constant);
        self.add(Add { x, y })
    }

    /// `-x`.
    pub fn negate(&mut self, x: NodeId) -> NodeId {
        let zero = self.int_like(x, 0);
        self.add(Sub { x: zero, y: x })
    }

    /// A 32-bit integer as a 64-bit one.
    pub fn widen(&mut self, value: NodeId, signed: bool) -> NodeId {
        self.add(Extend { value, from: 32, to: 64, signed })
    }
}
