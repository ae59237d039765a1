//! Arithmetic, bit operations and comparisons. The operands' type chooses among signed, unsigned and float forms.

use crate::builder::{Core, Outcome};
use crate::{FunctionBuilder, Operand, Type, Value};
use sargasso_ir::NodeId;
use sargasso_ir::nodes::*;

/// The types that an operation takes, and their name.
pub type Accepted = (fn(Type) -> bool, &'static str);

pub const INTEGERS: Accepted = (Type::is_integer, "an integer");
const FLOATS: Accepted = (Type::is_float, "a float");
const NUMBERS: Accepted = (|ty| ty.is_integer() || ty.is_float(), "a number");
const BITS: Accepted = (|ty| ty.is_integer() || ty == Type::Bool, "an integer or a bool");
const ORDERED: Accepted = (|ty| ty != Type::Reference, "a number, a bool or a pointer");
pub const ALL: Accepted = (|_| true, "a value");

/// Declares methods that hand their operands to one expression.
macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident($($operand:ident),+) -> $result:ty = |$core:ident| $body:expr;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, $($operand: impl Into<Operand>),+) -> $result {
            $(let $operand = $operand.into();)+
            self.run(stringify!($name), |$core| $body)
        }
    )*};
}

/// # Arithmetic
///
/// Both operands have one type, which is the result's. Integers wrap.
impl FunctionBuilder<'_, '_> {
    operations! {
        /// `x + y`. To a pointer it adds any integer, as a number of bytes.
        add(x, y) -> Value = |core| core.arithmetic(ExactOp::Add, x, y);
        /// `x - y`. From a pointer it subtracts a number of bytes, or another pointer, which gives an `I64`.
        sub(x, y) -> Value = |core| core.arithmetic(ExactOp::Sub, x, y);
        /// `x * y`.
        mul(x, y) -> Value = |core| core.arithmetic(ExactOp::Mul, x, y);
        /// `x / y`. Integers round toward zero, and a zero divisor makes the call fail.
        div(x, y) -> Value = |core| core.divide(x, y, false);
        /// The remainder of dividing integers, with the sign of `x`. A zero divisor makes the call fail.
        rem(x, y) -> Value = |core| core.divide(x, y, true);
        /// The high half of the exact product of two integers.
        mul_high(x, y) -> Value = |core| core.multiply_high(x, y);
        /// The wrapped sum of two integers, and whether it has wrapped.
        overflowing_add(x, y) -> (Value, Value) = |core| core.overflowing(ExactOp::Add, x, y);
        /// The wrapped difference of two integers, and whether it has wrapped.
        overflowing_sub(x, y) -> (Value, Value) = |core| core.overflowing(ExactOp::Sub, x, y);
        /// The wrapped product of two integers, and whether it has wrapped.
        overflowing_mul(x, y) -> (Value, Value) = |core| core.overflowing(ExactOp::Mul, x, y);
        /// `-x`.
        neg(x) -> Value = |core| core.change_sign(x, FloatFunction::Negate);
        /// `x` without its sign.
        abs(x) -> Value = |core| core.change_sign(x, FloatFunction::Abs);
        /// The lesser number. Of floats it is NaN if either is, and -0 is less than 0.
        min(x, y) -> Value = |core| core.extreme(x, y, false);
        /// The greater number. Of floats it is NaN if either is, and -0 is less than 0.
        max(x, y) -> Value = |core| core.extreme(x, y, true);
        /// A float's square root.
        sqrt(x) -> Value = |core| core.float_function(x, FloatFunction::Sqrt);
        /// A float rounded down.
        floor(x) -> Value = |core| core.float_function(x, FloatFunction::Floor);
        /// A float rounded up.
        ceil(x) -> Value = |core| core.float_function(x, FloatFunction::Ceil);
        /// A float rounded toward zero.
        trunc(x) -> Value = |core| core.float_function(x, FloatFunction::Truncate);
        /// A float rounded to the nearest integer, and to the even one of two.
        round_ties_even(x) -> Value = |core| core.float_function(x, FloatFunction::Nearest);
        /// The float `x` with the sign of `y`.
        copysign(x, y) -> Value = |core| core.copy_sign(x, y);
    }
}

/// # Bits
///
/// The distance of a shift or a rotation is any integer, and is taken modulo the value's width.
impl FunctionBuilder<'_, '_> {
    operations! {
        /// `x & y`, of integers or of truth values. Both are computed.
        and(x, y) -> Value = |core| core.bitwise(x, y, |b, x, y| b.add(And { x, y }));
        /// `x | y`, of integers or of truth values. Both are computed.
        or(x, y) -> Value = |core| core.bitwise(x, y, |b, x, y| b.add(Or { x, y }));
        /// `x ^ y`, of integers or of truth values.
        xor(x, y) -> Value = |core| core.bitwise(x, y, |b, x, y| b.add(Xor { x, y }));
        /// `!x`, of an integer or a truth value.
        not(x) -> Value = |core| core.complement(x);
        /// `x << distance`.
        shl(x, distance) -> Value = |core| core.shift(x, distance, false);
        /// `x >> distance`, which copies the sign of a signed integer.
        shr(x, distance) -> Value = |core| core.shift(x, distance, true);
        /// `x` rotated toward its high bits.
        rotate_left(x, distance) -> Value = |core| core.rotate(x, distance, false);
        /// `x` rotated toward its low bits.
        rotate_right(x, distance) -> Value = |core| core.rotate(x, distance, true);
        /// The number of an integer's ones, as a `U32`.
        count_ones(x) -> Value = |core| core.bit_function(x, BitsOp::Count);
        /// The number of zeros above an integer's highest one, as a `U32`.
        leading_zeros(x) -> Value = |core| core.bit_function(x, BitsOp::LeadingZeros);
        /// The number of zeros below an integer's lowest one, as a `U32`.
        trailing_zeros(x) -> Value = |core| core.bit_function(x, BitsOp::TrailingZeros);
        /// An integer with its bytes in reverse order.
        swap_bytes(x) -> Value = |core| core.bit_function(x, BitsOp::SwapBytes);
    }
}

/// # Comparisons
///
/// Each gives a `Bool`. With a NaN, only `ne` is true.
impl FunctionBuilder<'_, '_> {
    operations! {
        /// `x == y`.
        eq(x, y) -> Value = |core| core.equality(x, y, true);
        /// `x != y`.
        ne(x, y) -> Value = |core| core.equality(x, y, false);
        /// `x < y`.
        lt(x, y) -> Value = |core| core.pair(x, y, ORDERED).map(|(x, y)| core.order(x, y, false));
        /// `x <= y`.
        le(x, y) -> Value = |core| core.pair(x, y, ORDERED).map(|(x, y)| core.order(x, y, true));
        /// `x > y`.
        gt(x, y) -> Value = |core| core.pair(x, y, ORDERED).map(|(x, y)| core.order(y, x, false));
        /// `x >= y`.
        ge(x, y) -> Value = |core| core.pair(x, y, ORDERED).map(|(x, y)| core.order(y, x, true));
        /// `if_true` if the condition holds, and else `if_false`, without a branch.
        select(condition, if_true, if_false) -> Value = |core| {
            let (condition, (x, y)) = (core.condition(condition)?, core.pair(if_true, if_false, ALL)?);
            let node = core.select(condition, x.node, y.node);
            Ok(core.define(node, x.ty))
        };
    }
}

impl Core<'_, '_> {
    /// An operand of an accepted type, as a register holds it.
    #[inline]
    pub fn one(&mut self, operand: Operand, (accepts, name): Accepted) -> Outcome<Value> {
        let value = self.operand(operand, None)?;
        if !accepts(value.ty) {
            return Err(format!("expected {name}, found {}", value.ty));
        }
        Ok(Value { node: self.in_register(value), ..value })
    }

    /// Two operands of one accepted type, as registers hold them.
    pub fn pair(&mut self, x: Operand, y: Operand, (accepts, name): Accepted) -> Outcome<(Value, Value)> {
        // Of two constants, one with the type of a bare literal gives way.
        let fixed = x.fixed_type().or(y.fixed_type()).or(match (x, y) {
            (Operand::Constant(Type::I32 | Type::F64, _), Operand::Constant(ty, _)) => Some(ty),
            _ => None,
        });
        let x = self.operand(x, fixed)?;
        let y = self.operand(y, Some(x.ty))?;
        match x.ty {
            ty if ty != y.ty => Err(format!("the operands must have one type, but are {ty} and {}", y.ty)),
            ty if !accepts(ty) => Err(format!("expected {name}, found {ty}")),
            _ => Ok((Value { node: self.in_register(x), ..x }, Value { node: self.in_register(y), ..y })),
        }
    }

    pub fn select(&mut self, condition: NodeId, if_true: NodeId, if_false: NodeId) -> NodeId {
        self.b.add(Select { condition, if_true, if_false })
    }

    fn wrapping(&mut self, operation: ExactOp, x: NodeId, y: NodeId) -> NodeId {
        match operation {
            ExactOp::Add => self.b.add(Add { x, y }),
            ExactOp::Sub => self.b.add(Sub { x, y }),
            ExactOp::Mul => self.b.add(Mul { x, y }),
        }
    }

    fn arithmetic(&mut self, operation: ExactOp, x: Operand, y: Operand) -> Outcome<Value> {
        if x.fixed_type() == Some(Type::Pointer) && operation != ExactOp::Mul {
            let is_distance = operation == ExactOp::Sub && y.fixed_type() == Some(Type::Pointer);
            let (x, y) =
                (self.input(x, Type::Pointer)?, if is_distance { self.input(y, Type::Pointer) } else { self.word(y) }?);
            let node = self.wrapping(operation, x, y);
            return Ok(self.define(node, if is_distance { Type::I64 } else { Type::Pointer }));
        }
        let (Value { node: x, ty, .. }, Value { node: y, .. }) = self.pair(x, y, NUMBERS)?;
        let node = match operation {
            _ if ty.is_integer() => self.wrapping(operation, x, y),
            ExactOp::Add => self.b.add(FloatBinary { x, y, operation: FloatOp::Add }),
            ExactOp::Sub => self.b.add(FloatBinary { x, y, operation: FloatOp::Sub }),
            ExactOp::Mul => self.b.add(FloatBinary { x, y, operation: FloatOp::Mul }),
        };
        Ok(self.normalized(node, ty))
    }

    fn divide(&mut self, x: Operand, y: Operand, remainder: bool) -> Outcome<Value> {
        let (Value { node: x, ty, .. }, Value { node: y, .. }) =
            self.pair(x, y, if remainder { INTEGERS } else { NUMBERS })?;
        let node = if ty.is_float() {
            self.b.add(FloatBinary { x, y, operation: FloatOp::Div })
        } else {
            let is_zero = self.b.equals_constant(y, 0);
            self.fail_if(is_zero, Reason::Arithmetic)?;
            // What is narrow and unsigned is not negative either, and signed division by a constant folds further.
            self.b.append(Divide { x, y, signed: ty.is_signed() || ty.size() < 4, remainder })
        };
        Ok(self.normalized(node, ty))
    }

    fn high_product(&mut self, x: NodeId, y: NodeId, ty: Type) -> NodeId {
        let signed = ty.is_signed();
        if ty.size() == 8 {
            return self.b.add(MulHigh { x, y, signed });
        }
        let [x, y] = [x, y].map(|factor| self.b.widen(factor, signed));
        let product = self.b.add(Mul { x, y });
        let value = self.b.shift_right(product, ty.bits(), signed);
        self.b.add(Truncate { value })
    }

    fn multiply_high(&mut self, x: Operand, y: Operand) -> Outcome<Value> {
        let (x, y) = self.pair(x, y, INTEGERS)?;
        let node = self.high_product(x.node, y.node, x.ty);
        Ok(self.define(node, x.ty))
    }

    pub fn overflowing(&mut self, operation: ExactOp, x: Operand, y: Operand) -> Outcome<(Value, Value)> {
        let (Value { node: x, ty, .. }, Value { node: y, .. }) = self.pair(x, y, INTEGERS)?;
        let wide = self.wrapping(operation, x, y);
        let result = self.normalized(wide, ty);
        let overflows = match operation {
            _ if ty.size() < 4 => {
                let fits = self.b.add(Equals { x: result.node, y: wide });
                self.b.not(fits)
            }
            _ if ty.is_signed() => self.b.add(Overflows { x, y, operation }),
            ExactOp::Add => self.b.add(Below { x: wide, y: x }),
            ExactOp::Sub => self.b.add(Below { x, y }),
            ExactOp::Mul => {
                let high = self.high_product(x, y, ty);
                self.as_condition(self.define(high, Type::Bool))
            }
        };
        Ok((result, self.define(overflows, Type::Bool).unlikely()))
    }

    fn change_sign(&mut self, x: Operand, function: FloatFunction) -> Outcome<Value> {
        let Value { node: x, ty, .. } = self.one(x, NUMBERS)?;
        let node = match function {
            _ if ty.is_float() => self.b.add(FloatUnary { value: x, function }),
            FloatFunction::Negate => self.b.negate(x),
            _ if ty.is_signed() => {
                let (zero, opposite) = (self.b.int_like(x, 0), self.b.negate(x));
                let is_negative = self.b.add(Less { x, y: zero });
                self.select(is_negative, opposite, x)
            }
            _ => x,
        };
        Ok(self.normalized(node, ty))
    }

    fn extreme(&mut self, x: Operand, y: Operand, is_greatest: bool) -> Outcome<Value> {
        let (x, y) = self.pair(x, y, NUMBERS)?;
        let wins =
            |core: &mut Self, x, y| if is_greatest { core.order(y, x, false) } else { core.order(x, y, false) }.node;
        let mut other = y.node;
        if x.ty.is_float() {
            // Equal floats differ at most in the sign of zero, and the sum of unordered ones is NaN.
            let [a, b] = [x, y].map(|float| self.b.add(Reinterpret { value: float.node }));
            let bits = if is_greatest { self.b.add(And { x: a, y: b }) } else { self.b.add(Or { x: a, y: b }) };
            let tie = self.b.add(Reinterpret { value: bits });
            let nan = self.b.add(FloatBinary { x: x.node, y: y.node, operation: FloatOp::Add });
            let (is_tie, y_wins) = (self.b.add(FloatEquals { x: x.node, y: y.node }), wins(self, y, x));
            let neither = self.select(is_tie, tie, nan);
            other = self.select(y_wins, y.node, neither);
        }
        let x_wins = wins(self, x, y);
        let node = self.select(x_wins, x.node, other);
        Ok(self.define(node, x.ty))
    }

    fn float_function(&mut self, x: Operand, function: FloatFunction) -> Outcome<Value> {
        let x = self.one(x, FLOATS)?;
        let node = self.b.add(FloatUnary { value: x.node, function });
        Ok(self.define(node, x.ty))
    }

    fn copy_sign(&mut self, x: Operand, y: Operand) -> Outcome<Value> {
        let (x, y) = self.pair(x, y, FLOATS)?;
        let sign = 1 << (x.ty.bits() - 1);
        let [magnitude, sign] = [(x, !sign), (y, sign)].map(|(float, mask)| {
            let bits = self.b.add(Reinterpret { value: float.node });
            self.b.and_constant(bits, mask)
        });
        let value = self.b.add(Or { x: magnitude, y: sign });
        let node = self.b.add(Reinterpret { value });
        Ok(self.define(node, x.ty))
    }

    fn bitwise(
        &mut self,
        x: Operand,
        y: Operand,
        build: fn(&mut sargasso_ir::Graph<'_>, NodeId, NodeId) -> NodeId,
    ) -> Outcome<Value> {
        let (x, y) = self.pair(x, y, BITS)?;
        let node = build(&mut self.b, x.node, y.node);
        Ok(self.define(node, x.ty))
    }

    fn complement(&mut self, x: Operand) -> Outcome<Value> {
        let value = self.operand(x, None)?;
        if value.ty == Type::Bool {
            let condition = self.as_condition(value);
            let (node, probability) = (self.b.not(condition), value.probability.map(|share| share.opposite()));
            return Ok(Value { probability, ..self.define(node, Type::Bool) });
        }
        let Value { node: x, ty, .. } = self.one(value.into(), BITS)?;
        let y = self.b.int_like(x, -1);
        let node = self.b.add(Xor { x, y });
        Ok(self.normalized(node, ty))
    }

    /// A distance as a shift of this type takes it.
    fn distance(&mut self, distance: Operand, shifted: Type) -> Outcome<NodeId> {
        let Value { node: value, ty, .. } = self.one(distance, INTEGERS)?;
        let count = if ty.size() == 8 { self.b.add(Truncate { value }) } else { value };
        Ok(if shifted.size() < 4 { self.b.and_constant(count, (shifted.bits() - 1).into()) } else { count })
    }

    fn shift(&mut self, x: Operand, distance: Operand, is_right: bool) -> Outcome<Value> {
        let Value { node: value, ty, .. } = self.one(x, INTEGERS)?;
        let count = self.distance(distance, ty)?;
        let node = match (is_right, ty.is_signed()) {
            (false, _) => self.b.add(Shl { value, count }),
            (true, false) => self.b.add(Shr { value, count }),
            (true, true) => self.b.add(Sar { value, count }),
        };
        Ok(self.normalized(node, ty))
    }

    /// An integer's own bits, with zeros above.
    fn pattern(&mut self, Value { node, ty, .. }: Value) -> NodeId {
        if ty.size() < 4 { self.b.and_constant(node, (1 << ty.bits()) - 1) } else { node }
    }

    fn rotate(&mut self, x: Operand, distance: Operand, is_right: bool) -> Outcome<Value> {
        let x = self.one(x, INTEGERS)?;
        let (mut value, count) = (self.pattern(x), self.distance(distance, x.ty)?);
        // Copies of a narrow integer that fill 32 bits rotate as it does.
        if x.ty.size() < 4 {
            let copies = self.b.i32(if x.ty.size() == 1 { 0x0101_0101 } else { 0x0001_0001 });
            value = self.b.add(Mul { x: value, y: copies });
        }
        let count = if is_right { self.b.negate(count) } else { count };
        let node = self.b.add(RotateLeft { value, count });
        Ok(self.normalized(node, x.ty))
    }

    fn bit_function(&mut self, x: Operand, operation: BitsOp) -> Outcome<Value> {
        let x = self.one(x, INTEGERS)?;
        let (mut value, unused) = (self.pattern(x), 32_u32.saturating_sub(x.ty.bits()));
        if operation == BitsOp::TrailingZeros && unused > 0 {
            let stop = self.b.i32(1 << x.ty.bits());
            value = self.b.add(Or { x: value, y: stop });
        }
        let result = self.b.add(Bits { value, operation });
        let (node, ty) = match operation {
            BitsOp::SwapBytes => (self.b.shift_right(result, unused, x.ty.is_signed()), x.ty),
            BitsOp::LeadingZeros => (self.b.add_constant(result, -i64::from(unused)), Type::U32),
            BitsOp::Count | BitsOp::TrailingZeros => (result, Type::U32),
        };
        Ok(self.define(node, ty))
    }

    fn equality(&mut self, x: Operand, y: Operand, is_wanted: bool) -> Outcome<Value> {
        let (Value { node: x, ty, .. }, Value { node: y, .. }) = self.pair(x, y, ALL)?;
        let equal = match ty {
            Type::Reference => self.b.add(SameReference { x, y }),
            Type::F32 | Type::F64 => self.b.add(FloatEquals { x, y }),
            _ => self.b.add(Equals { x, y }),
        };
        let node = if is_wanted { equal } else { self.b.not(equal) };
        Ok(self.define(node, Type::Bool))
    }

    /// `x < y`, or `x <= y`.
    fn order(&mut self, Value { node: x, ty, .. }: Value, Value { node: y, .. }: Value, or_equal: bool) -> Value {
        let mut less = |x, y| if ty.is_signed() { self.b.add(Less { x, y }) } else { self.b.add(Below { x, y }) };
        let node = match (ty.is_float(), or_equal) {
            (false, false) => less(x, y),
            (false, true) => {
                let greater = less(y, x);
                self.b.not(greater)
            }
            (true, false) => self.b.add(FloatLess { x, y }),
            (true, true) => self.b.add(FloatAtMost { x, y }),
        };
        self.define(node, Type::Bool)
    }
}
