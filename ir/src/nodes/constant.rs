//! Constants, and a function's parameters.

use super::{evaluate, infer_stamp, validate};
use crate::{FloatStamp, Graph, IntStamp, Node, NodeId, Nullness, ObjectId, ReferenceStamp, Stamp, ValueClass};

/// An integer.
#[derive(Node, Clone, Copy)]
#[node(constant, stamp, validate, evaluate)]
pub struct IntConstant {
    /// The value, sign-extended.
    pub value: i64,
    /// The width.
    pub bits: u8,
}

infer_stamp!(IntConstant: |node, _| IntStamp::constant(node.bits, node.value));
validate!(IntConstant: |node, _| {
    node.bits == 64 || node.bits == 32 && i32::try_from(node.value).is_ok() => "its value must fit 32 or 64 bits",
});
evaluate!(IntConstant: |node, _| node.value);

/// A floating-point number.
#[derive(Node, Clone, Copy)]
#[node(constant, stamp, validate, evaluate)]
pub struct FloatConstant {
    /// The IEEE 754 encoding, which keeps a NaN's payload.
    pub encoding: u64,
    /// 32 or 64.
    pub bits: u8,
}

impl FloatConstant {
    /// The number. Widening a single-precision one is exact.
    pub fn value(&self) -> f64 {
        if self.bits == 32 { f32::from_bits(self.encoding as u32).into() } else { f64::from_bits(self.encoding) }
    }
}

infer_stamp!(FloatConstant: |node, _| Stamp::Float(FloatStamp { bits: node.bits, maybe_nan: node.value().is_nan() }));
validate!(FloatConstant: |node, _| {
    node.bits == 64 || node.bits == 32 && node.encoding >> 32 == 0 => "its encoding must fit 32 or 64 bits",
});
evaluate!(FloatConstant: |node, _| node.encoding);

/// The null reference.
#[derive(Node, Clone, Copy)]
#[node(constant, stamp, evaluate)]
pub struct Null {
    /// Whether it is in compressed form.
    pub narrow: bool,
}

infer_stamp!(Null: |node, _| ReferenceStamp { narrow: node.narrow, ..ReferenceStamp::NULL });
evaluate!(Null: |_, _| 0_u64);

/// A reference to an object that is known while compiling.
#[derive(Node, Clone, Copy)]
#[node(constant, stamp)]
pub struct ObjectConstant {
    /// The object.
    pub object: ObjectId,
}

infer_stamp!(ObjectConstant: |node, g| g.objects().object_stamp(node.object));

/// A condition whose outcome is known.
#[derive(Node, Clone, Copy)]
#[node(constant, stamp, evaluate)]
pub struct Truth {
    /// The outcome.
    pub value: bool,
}

infer_stamp!(Truth: |_, _| Stamp::Condition);
evaluate!(Truth: |node, _| node.value);

/// An argument of the function being compiled.
#[derive(Node, Clone, Copy)]
#[node(pinned, stamp, evaluate)]
pub struct Parameter {
    /// The start node.
    #[input(guard)]
    pub start: NodeId,
    /// Its place among the arguments.
    pub index: u32,
    /// What callers guarantee.
    pub stamp: Stamp,
}

infer_stamp!(Parameter: |node, _| node.stamp);
evaluate!(Parameter: |node, run| run.argument(node.index, &node.stamp)?);

/// A constant outside any graph, as a host reports it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Literal {
    /// A 32-bit integer.
    I32(i32),
    /// A 64-bit integer.
    I64(i64),
    /// The encoding of a single-precision float.
    F32(u32),
    /// The encoding of a double-precision float.
    F64(u64),
    /// The null reference.
    Null,
    /// A heap object.
    Object(ObjectId),
}

impl Graph<'_> {
    /// The integer `value`, cut to `bits` bits.
    pub fn int(&mut self, bits: u8, value: i64) -> NodeId {
        self.add(IntConstant { value: IntStamp::constant(bits, value).min(), bits })
    }

    /// A 32-bit integer.
    pub fn i32(&mut self, value: i32) -> NodeId {
        self.int(32, value.into())
    }

    /// A 64-bit integer.
    pub fn i64(&mut self, value: i64) -> NodeId {
        self.int(64, value)
    }

    /// The integer `value` at the width of `model`.
    pub fn int_like(&mut self, model: NodeId, value: i64) -> NodeId {
        self.int(self.int_stamp(model).bits(), value)
    }

    /// The float of this width that is nearest to `value`.
    pub fn float(&mut self, bits: u8, value: f64) -> NodeId {
        let encoding = if bits == 32 { (value as f32).to_bits().into() } else { value.to_bits() };
        self.add(FloatConstant { encoding, bits })
    }

    /// The null reference.
    pub fn null(&mut self) -> NodeId {
        self.add(Null { narrow: false })
    }

    /// A condition that always or never holds.
    pub fn truth(&mut self, value: bool) -> NodeId {
        self.add(Truth { value })
    }

    /// The node of a literal.
    pub fn literal(&mut self, literal: Literal) -> NodeId {
        match literal {
            Literal::I32(value) => self.i32(value),
            Literal::I64(value) => self.i64(value),
            Literal::F32(encoding) => self.add(FloatConstant { encoding: encoding.into(), bits: 32 }),
            Literal::F64(encoding) => self.add(FloatConstant { encoding, bits: 64 }),
            Literal::Null => self.null(),
            Literal::Object(object) => self.add(ObjectConstant { object }),
        }
    }

    /// The zero or null of the stamp's class, or [`NodeId::NONE`] if it has none.
    pub fn zero(&mut self, stamp: &Stamp) -> NodeId {
        match stamp {
            Stamp::Int(stamp) => self.int(stamp.bits(), 0),
            Stamp::Float(stamp) => self.float(stamp.bits, 0.0),
            Stamp::Reference(_) => self.add(Null { narrow: stamp.class() == Some(ValueClass::Narrow) }),
            Stamp::Void | Stamp::Condition => NodeId::NONE,
        }
    }

    /// The node's value, if it is a known integer.
    #[inline(always)]
    pub fn as_int(&self, id: NodeId) -> Option<i64> {
        match self.stamp(id) {
            Stamp::Int(stamp) => stamp.as_constant(),
            _ => None,
        }
    }

    /// The node's outcome, if it is a known condition.
    #[inline]
    pub fn as_truth(&self, id: NodeId) -> Option<bool> {
        self.get::<Truth>(id).map(|truth| truth.value)
    }

    /// The object that the node refers to, if it is known.
    #[inline]
    pub fn as_object(&self, id: NodeId) -> Option<ObjectId> {
        self.get::<ObjectConstant>(self.unwrap_pis(id)).map(|constant| constant.object)
    }

    /// The constant for a stamp that allows one value only.
    #[inline(always)]
    pub(crate) fn constant_for(&mut self, stamp: &Stamp) -> Option<NodeId> {
        match stamp {
            Stamp::Int(range) => range.as_constant().map(|value| self.int(range.bits(), value)),
            Stamp::Reference(reference) if reference.nullness == Nullness::Always => Some(self.zero(stamp)),
            _ => None,
        }
    }
}
