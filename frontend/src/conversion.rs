//! Conversions between types.

use crate::arithmetic::INTEGERS;
use crate::builder::{Core, Outcome};
use crate::{FunctionBuilder, Operand, Type, Value};
use sargasso_ir::nodes::*;
use sargasso_ir::{NodeId, ValueClass};

/// # Conversions
impl FunctionBuilder<'_, '_> {
    /// `value as to`, with Rust's meaning: an integer wraps, and a float that becomes one saturates. Pointers convert
    /// to and from integers, and a `Bool` to an integer.
    #[track_caller]
    pub fn cast(&self, value: impl Into<Operand>, to: Type) -> Value {
        self.run("cast", |core| core.cast(value.into(), to))
    }

    /// The float with the bits of an integer of its size, or the reverse.
    #[track_caller]
    pub fn bitcast(&self, value: impl Into<Operand>, to: Type) -> Value {
        self.run("bitcast", |core| {
            let Value { node: value, ty: from, .. } = core.operand(value.into(), None)?;
            if from.size() != to.size() || !(from.is_float() && to.is_integer() || from.is_integer() && to.is_float()) {
                return Err(format!("{from} and {to} are not a float and an integer of one size"));
            }
            let node = core.b.add(Reinterpret { value });
            Ok(core.define(node, to))
        })
    }
}

impl Core<'_, '_> {
    /// Any integer, extended to 64 bits.
    pub fn word(&mut self, operand: Operand) -> Outcome<NodeId> {
        let value = self.one(operand, INTEGERS)?;
        Ok(self.resize(value.node, value.ty, Type::I64).node)
    }

    fn cast(&mut self, operand: Operand, to: Type) -> Outcome<Value> {
        let value = self.operand(operand, None)?;
        let (node, from) = (self.in_register(value), value.ty);
        let is_word = |ty: Type| ty.is_integer() || ty == Type::Pointer;
        let node = match () {
            () if from == to => node,
            () if is_word(from) && is_word(to) || from == Type::Bool && to.is_integer() => {
                return Ok(self.resize(node, from, to));
            }
            () if from.is_float() && to.is_float() => self.convert(node, to.class()),
            () if from.is_integer() && to.is_float() => self.integer_to_float(node, from, to),
            () if from.is_float() && to.is_integer() => self.float_to_integer(node, from, to),
            () => return Err(format!("there is no cast from {from} to {to}")),
        };
        Ok(self.define(node, to))
    }

    pub fn resize(&mut self, value: NodeId, from: Type, to: Type) -> Value {
        let node = match (from.size() == 8, to.size() == 8) {
            (false, true) => self.b.widen(value, from.is_signed()),
            (true, false) => self.b.add(Truncate { value }),
            _ => value,
        };
        self.normalized(node, to)
    }

    fn convert(&mut self, value: NodeId, to: ValueClass) -> NodeId {
        self.b.add(Convert { value, to })
    }

    fn integer_to_float(&mut self, value: NodeId, from: Type, to: Type) -> NodeId {
        let value = if from == Type::U32 { self.b.widen(value, false) } else { value };
        let direct = self.convert(value, to.class());
        if from != Type::U64 {
            return direct;
        }
        // Halving makes it fit a signed integer. The lost bit is kept low down, where it decides the rounding.
        let (halved, lost, zero) = (self.b.shift_right(value, 1, false), self.b.and_constant(value, 1), self.b.i64(0));
        let sticky = self.b.add(Or { x: halved, y: lost });
        let half = self.convert(sticky, to.class());
        let doubled = self.b.add(FloatBinary { x: half, y: half, operation: FloatOp::Add });
        let is_large = self.b.add(Less { x: value, y: zero });
        self.select(is_large, doubled, direct)
    }

    fn float_to_integer(&mut self, value: NodeId, from: Type, to: Type) -> NodeId {
        if matches!(to, Type::I32 | Type::I64) {
            return self.convert(value, to.class());
        }
        let wide = self.convert(value, ValueClass::I64);
        let [min, max] = [to.range().0, to.range().1.min(i64::MAX.into())].map(|bound| self.b.i64(bound as i64));
        let (is_low, is_high) = (self.b.add(Less { x: wide, y: min }), self.b.add(Less { x: max, y: wide }));
        let raised = self.select(is_low, min, wide);
        let clamped = self.select(is_high, max, raised);
        if to != Type::U64 {
            return self.b.add(Truncate { value: clamped });
        }
        let (half_range, top_bit) = (self.b.float(from.bits() as u8, 2_f64.powi(63)), self.b.i64(i64::MIN));
        let excess = self.b.add(FloatBinary { x: value, y: half_range, operation: FloatOp::Sub });
        let excess = self.convert(excess, ValueClass::I64);
        let large = self.b.add(Xor { x: excess, y: top_bit });
        let is_large = self.b.add(FloatAtMost { x: half_range, y: value });
        self.select(is_large, large, clamped)
    }
}
