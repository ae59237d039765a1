//! Each operator twice, side by side: as a call of the builder, and as what Rust computes.

use sargasso::{FunctionBuilder, Primitive, Type, Value};

/// Evaluates `$body` with `$T` as the Rust type of an integer.
macro_rules! integer {
    ($ty:expr, $T:ident => $body:expr) => {
        integer!($ty, $T, $body, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64)
    };
    ($ty:expr, $T:ident, $body:expr, $($name:ident $rust:ty),*) => {
        match $ty {
            $(Type::$name => {
                type $T = $rust;
                $body
            })*
            other => unreachable!("{other} does not fit the operator"),
        }
    };
}

macro_rules! float {
    ($ty:expr, $T:ident => $body:expr) => {
        integer!($ty, $T, $body, F32 f32, F64 f64)
    };
}

macro_rules! number {
    ($ty:expr, $T:ident => $body:expr) => {
        if $ty.is_float() { float!($ty, $T => $body) } else { integer!($ty, $T => $body) }
    };
}

/// The word of the value in the low bits. All NaNs become one, as their bits are the processor's to choose.
pub fn normal(ty: Type, word: u64) -> u64 {
    match ty {
        Type::Bool => word & 1,
        Type::F32 | Type::F64 => {
            float!(ty, T => Some(T::from_word(word)).filter(|x| !x.is_nan()).unwrap_or(T::NAN).to_word())
        }
        _ => integer!(ty, T => T::from_word(word).to_word()),
    }
}

pub fn constant(b: &FunctionBuilder<'_, '_>, ty: Type, word: u64) -> Value {
    if ty == Type::Bool { b.value(word != 0) } else { number!(ty, T => b.value(T::from_word(word))) }
}

/// The value as [`normal`] leaves it.
pub fn with_one_nan(b: &FunctionBuilder<'_, '_>, x: Value) -> Value {
    if x.ty().is_float() { b.select(b.eq(x, x), x, constant(b, x.ty(), normal(x.ty(), u64::MAX))) } else { x }
}

#[derive(Clone, Copy)]
pub enum Unary {
    Neg,
    Abs,
    Not,
    SwapBytes,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Round,
    Cast,
    Bitcast,
}

impl Unary {
    pub fn build(self, b: &FunctionBuilder<'_, '_>, x: Value, to: Type) -> Value {
        match self {
            Self::Neg => b.neg(x),
            Self::Abs => b.abs(x),
            Self::Not => b.not(x),
            Self::SwapBytes => b.swap_bytes(x),
            Self::CountOnes => b.count_ones(x),
            Self::LeadingZeros => b.leading_zeros(x),
            Self::TrailingZeros => b.trailing_zeros(x),
            Self::Sqrt => b.sqrt(x),
            Self::Floor => b.floor(x),
            Self::Ceil => b.ceil(x),
            Self::Trunc => b.trunc(x),
            Self::Round => b.round_ties_even(x),
            Self::Cast => b.cast(x, to),
            Self::Bitcast => b.bitcast(with_one_nan(b, x), to),
        }
    }

    #[allow(clippy::unnecessary_cast)]
    pub fn apply(self, ty: Type, x: u64, to: Type) -> u64 {
        match self {
            Self::Neg if ty.is_float() => float!(ty, T => (-T::from_word(x)).to_word()),
            Self::Abs if ty.is_float() => float!(ty, T => T::from_word(x).abs().to_word()),
            Self::Neg => x.wrapping_neg(),
            Self::Abs => integer!(ty, T => T::from_word(x).abs_diff(0).to_word()),
            Self::Not => !x,
            Self::SwapBytes => integer!(ty, T => T::from_word(x).swap_bytes().to_word()),
            Self::CountOnes => integer!(ty, T => T::from_word(x).count_ones().into()),
            Self::LeadingZeros => integer!(ty, T => T::from_word(x).leading_zeros().into()),
            Self::TrailingZeros => integer!(ty, T => T::from_word(x).trailing_zeros().into()),
            Self::Sqrt => float!(ty, T => T::from_word(x).sqrt().to_word()),
            Self::Floor => float!(ty, T => T::from_word(x).floor().to_word()),
            Self::Ceil => float!(ty, T => T::from_word(x).ceil().to_word()),
            Self::Trunc => float!(ty, T => T::from_word(x).trunc().to_word()),
            Self::Round => float!(ty, T => T::from_word(x).round_ties_even().to_word()),
            Self::Cast if ty != Type::Bool => number!(ty, T => number!(to, U => (T::from_word(x) as U).to_word())),
            Self::Cast | Self::Bitcast => x,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Checked {
    Add,
    Sub,
    Mul,
}

impl Checked {
    pub fn build(self, b: &FunctionBuilder<'_, '_>, x: Value, y: Value) -> Value {
        match self {
            Self::Add => b.checked_add(x, y, None),
            Self::Sub => b.checked_sub(x, y, None),
            Self::Mul => b.checked_mul(x, y, None),
        }
    }

    pub fn apply(self, ty: Type, x: u64, y: u64) -> Option<u64> {
        integer!(ty, T => {
            let exact = [T::checked_add, T::checked_sub, T::checked_mul][self as usize];
            exact(T::from_word(x), T::from_word(y)).map(T::to_word)
        })
    }
}

#[derive(Clone, Copy)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    Rem,
    MulHigh,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    RotateLeft,
    RotateRight,
    Copysign,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Overflows(Checked),
}

impl Binary {
    pub fn build(self, b: &FunctionBuilder<'_, '_>, x: Value, y: Value) -> Value {
        match self {
            Self::Add => b.add(x, y),
            Self::Sub => b.sub(x, y),
            Self::Mul => b.mul(x, y),
            Self::Div => b.div(x, y),
            Self::Min => b.min(x, y),
            Self::Max => b.max(x, y),
            Self::Rem => b.rem(x, y),
            Self::MulHigh => b.mul_high(x, y),
            Self::And => b.and(x, y),
            Self::Or => b.or(x, y),
            Self::Xor => b.xor(x, y),
            Self::Shl => b.shl(x, y),
            Self::Shr => b.shr(x, y),
            Self::RotateLeft => b.rotate_left(x, y),
            Self::RotateRight => b.rotate_right(x, y),
            Self::Copysign => b.copysign(x, with_one_nan(b, y)),
            Self::Eq => b.eq(x, y),
            Self::Ne => b.ne(x, y),
            Self::Lt => b.lt(x, y),
            Self::Le => b.le(x, y),
            Self::Gt => b.gt(x, y),
            Self::Ge => b.ge(x, y),
            Self::Overflows(Checked::Add) => b.overflowing_add(x, y).1,
            Self::Overflows(Checked::Sub) => b.overflowing_sub(x, y).1,
            Self::Overflows(Checked::Mul) => b.overflowing_mul(x, y).1,
        }
    }

    /// `ty` is that of `x`. There is no result if an integer is divided by zero.
    pub fn apply(self, ty: Type, x: u64, y: u64) -> Option<u64> {
        let ty = if ty == Type::Bool { Type::U8 } else { ty };
        let order = || number!(ty, T => T::from_word(x).partial_cmp(&T::from_word(y)));
        let holds = match self {
            Self::Eq => order().is_some_and(|order| order.is_eq()),
            Self::Ne => order().is_none_or(|order| order.is_ne()),
            Self::Lt => order().is_some_and(|order| order.is_lt()),
            Self::Le => order().is_some_and(|order| order.is_le()),
            Self::Gt => order().is_some_and(|order| order.is_gt()),
            Self::Ge => order().is_some_and(|order| order.is_ge()),
            Self::Overflows(operation) => operation.apply(ty, x, y).is_none(),
            _ if ty.is_float() => return Some(self.apply_to_floats(ty, x, y)),
            _ => return self.apply_to_integers(ty, x, y),
        };
        Some(holds.into())
    }

    fn apply_to_floats(self, ty: Type, x: u64, y: u64) -> u64 {
        float!(ty, T => {
            let (x, y) = (T::from_word(x), T::from_word(y));
            T::to_word(match self {
                Self::Add => x + y,
                Self::Sub => x - y,
                Self::Mul => x * y,
                Self::Div => x / y,
                Self::Copysign => x.copysign(y),
                _ if x.is_nan() || y.is_nan() => T::NAN,
                Self::Min => std::cmp::min_by(x, y, T::total_cmp),
                _ => std::cmp::max_by(x, y, T::total_cmp),
            })
        })
    }

    fn apply_to_integers(self, ty: Type, x: u64, y: u64) -> Option<u64> {
        integer!(ty, T => {
            let (distance, x, y) = (y as u32, T::from_word(x), T::from_word(y));
            Some(T::to_word(match self {
                Self::Add => x.wrapping_add(y),
                Self::Sub => x.wrapping_sub(y),
                Self::Mul => x.wrapping_mul(y),
                Self::Div => (y != 0).then(|| x.wrapping_div(y))?,
                Self::Rem => (y != 0).then(|| x.wrapping_rem(y))?,
                Self::Min => x.min(y),
                Self::Max => x.max(y),
                Self::MulHigh => (i128::from(x).wrapping_mul(y.into()) >> T::BITS) as T,
                Self::And => x & y,
                Self::Or => x | y,
                Self::Xor => x ^ y,
                Self::Shl => x.wrapping_shl(distance),
                Self::Shr => x.wrapping_shr(distance),
                Self::RotateLeft => x.rotate_left(distance),
                _ => x.rotate_right(distance),
            }))
        })
    }
}
