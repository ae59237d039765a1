//! IEEE 754 arithmetic, rounding to nearest. Nothing folds to a NaN, whose payload is the hardware's to choose.

use super::{FloatConstant, evaluate, infer_stamp, validate};
use crate::interpreter::Outcome;
use crate::{Data, FloatStamp, Fold, Graph, Node, NodeId, Stamp, ValueClass};

/// The operation of a [`FloatBinary`].
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub enum FloatOp {
    /// `x + y`.
    Add,
    /// `x - y`.
    Sub,
    /// `x * y`.
    Mul,
    /// `x / y`.
    Div,
}

impl FloatOp {
    /// Double precision has more than twice the digits of single, so rounding twice gives the right single result.
    fn apply(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Add => x + y,
            Self::Sub => x - y,
            Self::Mul => x * y,
            Self::Div => x / y,
        }
    }
}

/// Arithmetic on two floats of one width.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold, uniform, evaluate)]
pub struct FloatBinary {
    /// The left operand.
    #[input(float)]
    pub x: NodeId,
    /// The right operand.
    #[input(float)]
    pub y: NodeId,
    /// The operation.
    pub operation: FloatOp,
}

infer_stamp!(FloatBinary, FusedMultiplyAdd: |node, g| g.stamp(node.x).unrestricted());
evaluate!(FloatBinary: |node, run| node.operation.apply(run.float(node.x), run.float(node.y)));

impl Fold for FloatBinary {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let (x, y) = (g.get::<FloatConstant>(self.x)?, g.get::<FloatConstant>(self.y)?.value());
        let result = self.operation.apply(x.value(), y);
        (!result.is_nan()).then(|| g.float(x.bits, result))
    }
}

/// `x * y + z`, rounded once. Only for targets that have the instruction.
#[derive(Node, Clone, Copy)]
#[node(stamp, uniform, evaluate)]
pub struct FusedMultiplyAdd {
    /// A factor.
    #[input(float)]
    pub x: NodeId,
    /// The other factor.
    #[input(float)]
    pub y: NodeId,
    /// The addend.
    #[input(float)]
    pub z: NodeId,
}

evaluate!(FusedMultiplyAdd: |node, run| match [node.x, node.y, node.z].map(|id| run.float(id)) {
    [x, y, z] if run.width(node.x) == 32 => Outcome::from((x as f32).mul_add(y as f32, z as f32)),
    [x, y, z] => x.mul_add(y, z).into(),
});

/// The operation of a [`FloatUnary`].
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub enum FloatFunction {
    /// Flips the sign.
    Negate,
    /// Clears the sign.
    Abs,
    /// The square root.
    Sqrt,
    /// Rounds down to an integer.
    Floor,
    /// Rounds up to an integer.
    Ceil,
    /// Rounds to the nearest integer, and to the even one of two.
    Nearest,
    /// Rounds toward zero.
    Truncate,
}

impl FloatFunction {
    fn apply(self, value: f64) -> f64 {
        match self {
            Self::Negate => -value,
            Self::Abs => value.abs(),
            Self::Sqrt => value.sqrt(),
            Self::Floor => value.floor(),
            Self::Ceil => value.ceil(),
            Self::Nearest => value.round_ties_even(),
            Self::Truncate => value.trunc(),
        }
    }
}

/// A function of one float.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold, evaluate)]
pub struct FloatUnary {
    /// The operand.
    #[input(float)]
    pub value: NodeId,
    /// The function.
    pub function: FloatFunction,
}

infer_stamp!(FloatUnary: |node, g| match node.function {
    FloatFunction::Sqrt => g.stamp(node.value).unrestricted(),
    _ => *g.stamp(node.value),
});
// These two keep a NaN's payload.
evaluate!(FloatUnary: |node, run| match (node.function, 1 << (run.width(node.value) - 1)) {
    (FloatFunction::Negate, sign) => Outcome::Bits(run.bits(node.value) ^ sign),
    (FloatFunction::Abs, sign) => Outcome::Bits(run.bits(node.value) & !sign),
    (function, _) => function.apply(run.float(node.value)).into(),
});

impl Fold for FloatUnary {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let constant = g.get::<FloatConstant>(self.value)?;
        let result = self.function.apply(constant.value());
        (!result.is_nan()).then(|| g.float(constant.bits, result))
    }
}

/// A number in another class, to or from a float. Integers are signed. A conversion to one rounds toward zero and
/// saturates, and NaN gives 0, as with Rust's `as`.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold, validate, evaluate)]
pub struct Convert {
    /// The operand.
    #[input]
    pub value: NodeId,
    /// `I32`, `I64`, `F32` or `F64`.
    pub to: ValueClass,
}

infer_stamp!(Convert: |node, g| {
    let maybe_nan = matches!(g.stamp(node.value), Stamp::Float(FloatStamp { maybe_nan: true, .. }));
    match node.to {
        ValueClass::I32 => Stamp::I32,
        ValueClass::I64 => Stamp::I64,
        float => Stamp::Float(FloatStamp { bits: 8 * float.size() as u8, maybe_nan }),
    }
});
validate!(Convert: |node, g| {
    matches!(
        (g.stamp(node.value).class(), node.to),
        (Some(ValueClass::I32 | ValueClass::I64 | ValueClass::F64), ValueClass::F32)
            | (Some(ValueClass::I32 | ValueClass::I64 | ValueClass::F32), ValueClass::F64)
            | (Some(ValueClass::F32 | ValueClass::F64), ValueClass::I32 | ValueClass::I64)
    ) => "it converts a number to another class, and one of the two is a float",
});
evaluate!(Convert: |node, run| match (run.class(node.value).is_float(), node.to) {
    (false, ValueClass::F32) => Outcome::from(run.int(node.value) as f32),
    (false, _) => (run.int(node.value) as f64).into(),
    (true, ValueClass::I32) => i64::from(run.float(node.value) as i32).into(),
    (true, ValueClass::I64) => (run.float(node.value) as i64).into(),
    (true, _) => run.float(node.value).into(),
});

impl Fold for Convert {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        if let Some(value) = g.as_int(self.value) {
            return Some(if self.to == ValueClass::F32 {
                g.float(32, (value as f32).into())
            } else {
                g.float(64, value as f64)
            });
        }
        let value = g.get::<FloatConstant>(self.value)?.value();
        match self.to {
            ValueClass::I32 => Some(g.i32(value as i32)),
            ValueClass::I64 => Some(g.i64(value as i64)),
            float => (!value.is_nan()).then(|| g.float(8 * float.size() as u8, value)),
        }
    }
}

/// The float with an integer's bits, or the integer with a float's.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold, validate, evaluate)]
pub struct Reinterpret {
    /// The operand.
    #[input]
    pub value: NodeId,
}

infer_stamp!(Reinterpret: |node, g| match g.stamp(node.value).class() {
    Some(ValueClass::I32) => Stamp::F32,
    Some(ValueClass::I64) => Stamp::F64,
    Some(ValueClass::F32) => Stamp::I32,
    _ => Stamp::I64,
});
validate!(Reinterpret: |node, g| {
    matches!(g.stamp(node.value), Stamp::Int(_) | Stamp::Float(_)) => "its operand must be a number",
});
evaluate!(Reinterpret: |node, run| run.bits(node.value));

impl Fold for Reinterpret {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        if let Some(float) = g.get::<FloatConstant>(self.value) {
            return Some(g.int(float.bits, float.encoding as i64));
        }
        if g.as_int(self.value).is_some() {
            let stamp = *g.int_stamp(self.value);
            return Some(g.add(FloatConstant { encoding: stamp.known_ones(), bits: stamp.bits() }));
        }
        g.get::<Reinterpret>(self.value).map(|inner| inner.value)
    }
}
