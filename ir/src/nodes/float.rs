//! IEEE 754 arithmetic, rounding to nearest. Nothing folds to a NaN, whose payload is the hardware's to choose.

use super::{FloatConstant, infer_stamp};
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

/// Arithmetic on two floats of one width.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold, uniform)]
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

impl Fold for FloatBinary {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let (x, y) = (g.get::<FloatConstant>(self.x)?, g.get::<FloatConstant>(self.y)?.value());
        // Double precision has more than twice the digits of single, so rounding twice gives the right single result.
        let result = match self.operation {
            FloatOp::Add => x.value() + y,
            FloatOp::Sub => x.value() - y,
            FloatOp::Mul => x.value() * y,
            FloatOp::Div => x.value() / y,
        };
        (!result.is_nan()).then(|| g.float(x.bits, result))
    }
}

/// `x * y + z`, rounded once. Only for targets that have the instruction.
#[derive(Node, Clone, Copy)]
#[node(stamp, uniform)]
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
}

/// A function of one float.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold)]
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

impl Fold for FloatUnary {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let constant = g.get::<FloatConstant>(self.value)?;
        let function = match self.function {
            FloatFunction::Negate => std::ops::Neg::neg,
            FloatFunction::Abs => f64::abs,
            FloatFunction::Sqrt => f64::sqrt,
            FloatFunction::Floor => f64::floor,
            FloatFunction::Ceil => f64::ceil,
            FloatFunction::Nearest => f64::round_ties_even,
        };
        let result = function(constant.value());
        (!result.is_nan()).then(|| g.float(constant.bits, result))
    }
}

/// A number in another class, to or from a float. Integers are signed. A conversion to one rounds toward zero and
/// saturates, and NaN gives 0, as with Rust's `as`.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold)]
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
#[node(stamp, fold)]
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
