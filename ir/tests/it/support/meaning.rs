//! What each kind of value computes, in plain Rust and without regard to stamps.

use super::hierarchy::{self, Hierarchy, Reference};
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::Objects;
use sargasso_ir::{Graph, Node, NodeId, Stamp, TypeId, ValueClass};

/// Floats are held as their encodings, so that equality tells the zeros apart.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Value {
    I32(i32),
    I64(i64),
    F32(u32),
    F64(u64),
    Condition(bool),
    Reference(Reference),
}

use Value::{Condition, F32, F64, I32, I64};

/// A NaN's payload is the hardware's to choose, so all results that are NaN count as one.
impl From<f32> for Value {
    fn from(value: f32) -> Self {
        F32(if value.is_nan() { f32::NAN } else { value }.to_bits())
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        F64(if value.is_nan() { f64::NAN } else { value }.to_bits())
    }
}

impl Value {
    pub fn of_width(bits: u8, value: i64) -> Self {
        if bits == 32 { I32(value as i32) } else { I64(value) }
    }

    pub fn signed(self) -> i64 {
        match self {
            I32(value) => value.into(),
            I64(value) => value,
            _ => panic!("{self:?} is not an integer"),
        }
    }

    pub fn unsigned(self) -> u64 {
        if let I32(value) = self { value.cast_unsigned().into() } else { self.signed().cast_unsigned() }
    }

    pub fn float(self) -> f64 {
        match self {
            F32(encoding) => f32::from_bits(encoding).into(),
            F64(encoding) => f64::from_bits(encoding),
            _ => panic!("{self:?} is not a float"),
        }
    }

    pub fn holds(self) -> bool {
        let Condition(holds) = self else { panic!("{self:?} is not a condition") };
        holds
    }

    fn reference(self) -> Reference {
        let Self::Reference(reference) = self else { panic!("{self:?} is not a reference") };
        reference
    }

    pub fn is_in(self, stamp: &Stamp) -> bool {
        match (self, stamp) {
            (I32(_), Stamp::Int(range)) => range.bits() == 32 && range.contains(self.signed()),
            (I64(_), Stamp::Int(range)) => range.bits() == 64 && range.contains(self.signed()),
            (F32(_), Stamp::Float(set)) => set.bits == 32 && (set.maybe_nan || !self.float().is_nan()),
            (F64(_), Stamp::Float(set)) => set.bits == 64 && (set.maybe_nan || !self.float().is_nan()),
            (Self::Reference(reference), Stamp::Reference(set)) => hierarchy::members(set).contains(&reference),
            _ => matches!((self, stamp), (Condition(_), Stamp::Condition)),
        }
    }
}

pub trait Meaning: Node {
    /// The node's value, where `v` gives those of its inputs.
    fn meaning(&self, v: &dyn Fn(NodeId) -> Value) -> Value;
}

/// Evaluates `$result` with the operands as `i32`s or as `i64`s.
macro_rules! on_ints {
    ($($name:ident = $operand:expr),+ => $result:expr) => {
        match ($($operand,)+) {
            ($(I32($name),)+) => I32($result),
            ($(I64($name),)+) => I64($result),
            operands => panic!("{operands:?} are not integers of one width"),
        }
    };
}

/// Evaluates `$result` with the operands as `f32`s or as `f64`s.
macro_rules! on_floats {
    ($($name:ident = $operand:expr),+ => $result:expr) => {
        match ($($operand,)+) {
            ($(F32($name),)+) => { $(let $name = f32::from_bits($name);)+ Value::from($result) }
            ($(F64($name),)+) => { $(let $name = f64::from_bits($name);)+ Value::from($result) }
            operands => panic!("{operands:?} are not floats of one width"),
        }
    };
}

macro_rules! meanings {
    ($($kind:ident: |$node:pat_param, $v:pat_param| $value:expr;)*) => {
        $(impl Meaning for $kind {
            fn meaning(&self, $v: &dyn Fn(NodeId) -> Value) -> Value {
                let $node = *self;
                $value
            }
        })*

        /// The value of a node of any kind that has a [`Meaning`].
        pub fn meaning_of(g: &Graph<'_>, id: NodeId, v: &dyn Fn(NodeId) -> Value) -> Option<Value> {
            None$(.or_else(|| g.get::<$kind>(id).map(|node| node.meaning(v))))*
        }
    };
}

meanings! {
    IntConstant: |n, _| Value::of_width(n.bits, n.value);
    FloatConstant: |n, _| if n.bits == 32 { F32(n.encoding as u32) } else { F64(n.encoding) };
    Truth: |n, _| Condition(n.value);
    Null: |_, _| Value::Reference(None);
    ObjectConstant: |n, _| Value::Reference(Some(TypeId(n.object.0)));
    TypeConstant: |n, _| I64(n.of.0.into());
    Pi: |n, v| v(n.value);
    Select: |n, v| if v(n.condition).holds() { v(n.if_true) } else { v(n.if_false) };

    Add: |n, v| on_ints!(x = v(n.x), y = v(n.y) => x.wrapping_add(y));
    Sub: |n, v| on_ints!(x = v(n.x), y = v(n.y) => x.wrapping_sub(y));
    Mul: |n, v| on_ints!(x = v(n.x), y = v(n.y) => x.wrapping_mul(y));
    And: |n, v| on_ints!(x = v(n.x), y = v(n.y) => x & y);
    Or: |n, v| on_ints!(x = v(n.x), y = v(n.y) => x | y);
    Xor: |n, v| on_ints!(x = v(n.x), y = v(n.y) => x ^ y);
    Shl: |n, v| on_ints!(x = v(n.value) => x.wrapping_shl(v(n.count).signed() as u32));
    Sar: |n, v| on_ints!(x = v(n.value) => x.wrapping_shr(v(n.count).signed() as u32));
    Shr: |n, v| on_ints!(x = v(n.value) => x.cast_unsigned().wrapping_shr(v(n.count).signed() as u32).cast_signed());
    RotateLeft: |n, v| on_ints!(x = v(n.value) => x.rotate_left(v(n.count).signed() as u32));
    Bits: |n, v| bits(n.operation, v(n.value));
    Extend: |n, v| extend(n, v(n.value).signed());
    Truncate: |n, v| I32(v(n.value).signed() as i32);
    MulHigh: |n, v| multiply_high(n.signed, v(n.x), v(n.y));
    Divide: |n, v| divide(n, v(n.x), v(n.y));
    Overflows: |n, v| Condition(exact(n.operation, v(n.x), v(n.y)).is_none());
    Exact: |n, v| exact(n.operation, v(n.x), v(n.y)).expect("a guard has ruled out overflow");
    Address: |n, v| address(n, v(n.base), n.index.map(v));
    AddressBits: |n, v| v(n.address);

    FloatBinary: |n, v| float_binary(n.operation, v(n.x), v(n.y));
    FloatUnary: |n, v| float_unary(n.function, v(n.value));
    FusedMultiplyAdd: |n, v| on_floats!(x = v(n.x), y = v(n.y), z = v(n.z) => x.mul_add(y, z));
    Convert: |n, v| convert(v(n.value), n.to);
    Reinterpret: |n, v| reinterpret(v(n.value));

    Not: |n, v| Condition(!v(n.condition).holds());
    Equals: |n, v| Condition(v(n.x).signed() == v(n.y).signed());
    Less: |n, v| Condition(v(n.x).signed() < v(n.y).signed());
    Below: |n, v| Condition(v(n.x).unsigned() < v(n.y).unsigned());
    FloatEquals: |n, v| Condition(v(n.x).float() == v(n.y).float());
    FloatLess: |n, v| Condition(v(n.x).float() < v(n.y).float());
    FloatAtMost: |n, v| Condition(v(n.x).float() <= v(n.y).float());

    IsNull: |n, v| Condition(v(n.value).reference().is_none());
    SameReference: |n, v| Condition(v(n.x).reference() == v(n.y).reference());
    TypeOf: |n, v| I64(v(n.object).reference().expect("the object is not null").0.into());
    TypeTest: |n, v| Condition(v(n.object).reference().map_or(n.accepts_null, |own| {
        if n.exact { own == n.of } else { Hierarchy.is_subtype(own, n.of) }
    }));
}

fn bits(operation: BitsOp, value: Value) -> Value {
    let count = |count: Value| I32(count.signed() as i32);
    match operation {
        BitsOp::Count => count(on_ints!(x = value => x.count_ones() as _)),
        BitsOp::LeadingZeros => count(on_ints!(x = value => x.leading_zeros() as _)),
        BitsOp::TrailingZeros => count(on_ints!(x = value => x.trailing_zeros() as _)),
        BitsOp::SwapBytes => on_ints!(x = value => x.swap_bytes()),
    }
}

fn extend(Extend { from, to, signed, .. }: Extend, value: i64) -> Value {
    Value::of_width(to, if signed { super::random::wrap(value, from) } else { value & ((1 << from) - 1) })
}

fn multiply_high(signed: bool, x: Value, y: Value) -> Value {
    let widen = |value: Value| if signed { i128::from(value.signed()) } else { value.unsigned().into() };
    I64((widen(x).wrapping_mul(widen(y)) >> 64) as i64)
}

fn divide(Divide { signed, remainder, .. }: Divide, x: Value, y: Value) -> Value {
    on_ints!(x = x, y = y => match (signed, remainder) {
        (true, false) => x.wrapping_div(y),
        (true, true) => x.wrapping_rem(y),
        (false, false) => (x.cast_unsigned() / y.cast_unsigned()).cast_signed(),
        (false, true) => (x.cast_unsigned() % y.cast_unsigned()).cast_signed(),
    })
}

fn exact(operation: ExactOp, x: Value, y: Value) -> Option<Value> {
    Some(on_ints!(x = x, y = y => match operation {
        ExactOp::Add => x.checked_add(y)?,
        ExactOp::Sub => x.checked_sub(y)?,
        ExactOp::Mul => x.checked_mul(y)?,
    }))
}

fn address(Address { shift, displacement, .. }: Address, base: Value, index: Option<Value>) -> Value {
    I64(base
        .signed()
        .wrapping_add_unsigned(index.map_or(0, Value::unsigned) << shift)
        .wrapping_add(displacement.into()))
}

fn float_binary(operation: FloatOp, x: Value, y: Value) -> Value {
    on_floats!(x = x, y = y => match operation {
        FloatOp::Add => x + y,
        FloatOp::Sub => x - y,
        FloatOp::Mul => x * y,
        FloatOp::Div => x / y,
    })
}

fn float_unary(function: FloatFunction, value: Value) -> Value {
    on_floats!(x = value => match function {
        FloatFunction::Negate => -x,
        FloatFunction::Abs => x.abs(),
        FloatFunction::Sqrt => x.sqrt(),
        FloatFunction::Floor => x.floor(),
        FloatFunction::Ceil => x.ceil(),
        FloatFunction::Nearest => x.round_ties_even(),
        FloatFunction::Truncate => x.trunc(),
    })
}

fn convert(value: Value, to: ValueClass) -> Value {
    match (value, to) {
        (I32(_) | I64(_), ValueClass::F32) => (value.signed() as f32).into(),
        (I32(_) | I64(_), _) => (value.signed() as f64).into(),
        (_, ValueClass::I32) => I32(value.float() as i32),
        (_, ValueClass::I64) => I64(value.float() as i64),
        (_, ValueClass::F32) => (value.float() as f32).into(),
        _ => value.float().into(),
    }
}

fn reinterpret(value: Value) -> Value {
    match value {
        I32(bits) => F32(bits.cast_unsigned()),
        I64(bits) => F64(bits.cast_unsigned()),
        F32(bits) => I32(bits.cast_signed()),
        F64(bits) => I64(bits.cast_signed()),
        _ => panic!("{value:?} is not a number"),
    }
}
