//! The pure operations: what each takes, what it means in Rust, and which node it is.

use super::values::{canonical, float_bits, float_value};
use crate::machine::mask;
use sargasso_ir::ValueClass::{self, *};
use sargasso_ir::nodes::{self, BitsOp, ExactOp, FloatFunction, FloatOp};
use sargasso_ir::{Builder, NodeId};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Sar,
    RotateLeft,
    MulHigh {
        signed: bool,
    },
    /// A divisor of zero counts as one.
    Divide {
        signed: bool,
        remainder: bool,
    },
    Extend {
        from: u8,
        to: ValueClass,
        signed: bool,
    },
    Truncate,
    Bits(BitsOp),
    Float(FloatOp),
    Function(FloatFunction),
    FusedMultiplyAdd,
    Convert(ValueClass),
    Reinterpret,
    /// Makes all NaNs one.
    Canonical,
}

fn signed(class: ValueClass, bits: u64) -> i128 {
    if class.size() == 4 { (bits as i32).into() } else { (bits as i64).into() }
}

fn integer(class: ValueClass, bits: u64, is_signed: bool) -> i128 {
    if is_signed { signed(class, bits) } else { bits.into() }
}

impl Operator {
    /// All whose first operand can have this class.
    pub fn all(class: ValueClass) -> Vec<Self> {
        let conversions =
            [I32, I64, F32, F64].into_iter().filter(|&to| to != class && (to.is_float() || class.is_float()));
        let own = if class.is_float() { Self::on_floats() } else { Self::on_integers(class) };
        own.into_iter().chain(conversions.map(Self::Convert)).chain([Self::Reinterpret]).collect()
    }

    fn on_floats() -> Vec<Self> {
        use FloatFunction::*;
        let binary = [FloatOp::Add, FloatOp::Sub, FloatOp::Mul, FloatOp::Div].map(Self::Float);
        [&binary[..], &[Negate, Abs, Sqrt, Floor, Ceil, Nearest].map(Self::Function), &[Self::FusedMultiplyAdd]]
            .concat()
    }

    fn on_integers(class: ValueClass) -> Vec<Self> {
        use Operator::*;
        let mut all = vec![Add, Sub, Mul, And, Or, Xor, Shl, Shr, Sar, RotateLeft];
        all.extend([BitsOp::Count, BitsOp::LeadingZeros, BitsOp::TrailingZeros, BitsOp::SwapBytes].map(Bits));
        for signed in [false, true] {
            all.extend([false, true].map(|remainder| Divide { signed, remainder }));
            all.extend([(8, I32), (16, I32), (8, I64), (16, I64), (32, I64)].map(|(from, to)| Extend {
                from,
                to,
                signed,
            }));
        }
        all.extend(
            [MulHigh { signed: false }, MulHigh { signed: true }, Truncate].into_iter().filter(|_| class == I64),
        );
        all
    }

    /// The classes of the operands and of the result, given the first operand's.
    pub fn signature(self, class: ValueClass) -> (Vec<ValueClass>, ValueClass) {
        use Operator::*;
        match self {
            Add | Sub | Mul | And | Or | Xor | MulHigh { .. } | Divide { .. } | Float(_) => (vec![class; 2], class),
            Shl | Shr | Sar | RotateLeft => (vec![class, I32], class),
            FusedMultiplyAdd => (vec![class; 3], class),
            Bits(BitsOp::SwapBytes) | Function(_) | Canonical => (vec![class], class),
            Truncate | Bits(_) => (vec![class], I32),
            Extend { to, .. } | Convert(to) => (vec![class], to),
            Reinterpret => {
                (vec![class], [[F32, F64], [I32, I64]][usize::from(class.is_float())][class.size() as usize / 8])
            }
        }
    }

    pub fn evaluate(self, class: ValueClass, operands: &[u64]) -> u64 {
        let [x, y, z] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(0));
        let bits = match self {
            Self::Reinterpret | Self::Canonical => canonical(class, x),
            _ if class.is_float() => self.of_floats(class, [x, y, z].map(|bits| float_value(class, bits))),
            _ => self.of_integers(class, x, y),
        };
        bits & mask(self.signature(class).1)
    }

    fn of_integers(self, class: ValueClass, x: u64, y: u64) -> u64 {
        let width = 8 * class.size();
        let (count, unused) = (y as u32 % width, 64 - width);
        match self {
            Self::Add => x.wrapping_add(y),
            Self::Sub => x.wrapping_sub(y),
            Self::Mul => x.wrapping_mul(y),
            Self::And => x & y,
            Self::Or => x | y,
            Self::Xor => x ^ y,
            Self::Shl => x << count,
            Self::Shr => x >> count,
            Self::Sar => (signed(class, x) >> count) as u64,
            Self::RotateLeft => x << count | x.unbounded_shr(width - count),
            Self::MulHigh { signed } => {
                (integer(class, x, signed).wrapping_mul(integer(class, y, signed)) >> 64) as u64
            }
            Self::Divide { signed, remainder } => {
                let (x, y) = (integer(class, x, signed), integer(class, y.max(1), signed));
                (if remainder { x % y } else { x / y }) as u64
            }
            Self::Extend { from, signed, .. } => (integer(I64, x << (64 - from), signed) >> (64 - from)) as u64,
            Self::Truncate => x,
            Self::Bits(BitsOp::Count) => x.count_ones().into(),
            Self::Bits(BitsOp::LeadingZeros) => (x.leading_zeros() - unused).into(),
            Self::Bits(BitsOp::TrailingZeros) => x.trailing_zeros().min(width).into(),
            Self::Bits(BitsOp::SwapBytes) => x.swap_bytes() >> unused,
            Self::Convert(F32) => (signed(class, x) as f32).to_bits().into(),
            Self::Convert(_) => (signed(class, x) as f64).to_bits(),
            _ => unreachable!("{self:?} takes no integers"),
        }
    }

    /// A double has more than twice the digits of a single, so rounding twice harms only a fused operation.
    fn of_floats(self, class: ValueClass, [x, y, z]: [f64; 3]) -> u64 {
        let result = match self {
            Self::Float(FloatOp::Add) => x + y,
            Self::Float(FloatOp::Sub) => x - y,
            Self::Float(FloatOp::Mul) => x * y,
            Self::Float(FloatOp::Div) => x / y,
            Self::Function(FloatFunction::Negate) => -x,
            Self::Function(FloatFunction::Abs) => x.abs(),
            Self::Function(FloatFunction::Sqrt) => x.sqrt(),
            Self::Function(FloatFunction::Floor) => x.floor(),
            Self::Function(FloatFunction::Ceil) => x.ceil(),
            Self::Function(FloatFunction::Nearest) => x.round_ties_even(),
            Self::FusedMultiplyAdd if class == F32 => (x as f32).mul_add(y as f32, z as f32).into(),
            Self::FusedMultiplyAdd => x.mul_add(y, z),
            Self::Convert(I32) => return x as i32 as u64,
            Self::Convert(I64) => return x as i64 as u64,
            Self::Convert(to) => return float_bits(to, x),
            _ => unreachable!("{self:?} takes no floats"),
        };
        float_bits(class, result)
    }

    pub fn build(self, b: &mut Builder<'_, '_>, class: ValueClass, operands: &[NodeId]) -> NodeId {
        let [x, y, z] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(NodeId::NONE));
        let (value, count) = (x, y);
        match self {
            Self::Add => b.add(nodes::Add { x, y }),
            Self::Sub => b.add(nodes::Sub { x, y }),
            Self::Mul => b.add(nodes::Mul { x, y }),
            Self::And => b.add(nodes::And { x, y }),
            Self::Or => b.add(nodes::Or { x, y }),
            Self::Xor => b.add(nodes::Xor { x, y }),
            Self::Shl => b.add(nodes::Shl { value, count }),
            Self::Shr => b.add(nodes::Shr { value, count }),
            Self::Sar => b.add(nodes::Sar { value, count }),
            Self::RotateLeft => b.add(nodes::RotateLeft { value, count }),
            Self::MulHigh { signed } => b.add(nodes::MulHigh { x, y, signed }),
            Self::Divide { signed, remainder } => {
                let (condition, one) = (b.equals_constant(y, 0), b.int_like(y, 1));
                let y = b.add(nodes::Select { condition, if_true: one, if_false: y });
                b.append(nodes::Divide { x, y, signed, remainder })
            }
            Self::Extend { from, to, signed } => b.add(nodes::Extend { value, from, to: 8 * to.size() as u8, signed }),
            Self::Truncate => b.add(nodes::Truncate { value }),
            Self::Bits(operation) => b.add(nodes::Bits { value, operation }),
            Self::Float(operation) => b.add(nodes::FloatBinary { x, y, operation }),
            Self::Function(function) => b.add(nodes::FloatUnary { value, function }),
            Self::FusedMultiplyAdd => b.add(nodes::FusedMultiplyAdd { x, y, z }),
            Self::Convert(to) => b.add(nodes::Convert { value, to }),
            Self::Reinterpret => {
                let value = Self::Canonical.build(b, class, operands);
                b.add(nodes::Reinterpret { value })
            }
            Self::Canonical if class.is_float() => {
                let (condition, nan) =
                    (b.add(nodes::FloatEquals { x, y: x }), b.float(8 * class.size() as u8, f64::NAN));
                b.add(nodes::Select { condition, if_true: x, if_false: nan })
            }
            Self::Canonical => x,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Comparison {
    Equals,
    Less,
    Below,
    AtMost,
    Overflows(ExactOp),
}

impl Comparison {
    pub fn all(class: ValueClass) -> Vec<Self> {
        let overflows = [ExactOp::Add, ExactOp::Sub, ExactOp::Mul].map(Self::Overflows);
        match class {
            I32 | I64 => [[Self::Equals, Self::Less, Self::Below], overflows].concat(),
            F32 | F64 => vec![Self::Equals, Self::Less, Self::AtMost],
            _ => vec![Self::Equals],
        }
    }

    pub fn evaluate(self, class: ValueClass, [x, y]: [u64; 2]) -> bool {
        match self {
            Self::Equals if class.is_float() => float_value(class, x) == float_value(class, y),
            Self::Less if class.is_float() => float_value(class, x) < float_value(class, y),
            Self::AtMost => float_value(class, x) <= float_value(class, y),
            Self::Equals => x == y,
            Self::Less => signed(class, x) < signed(class, y),
            Self::Below => x < y,
            Self::Overflows(operation) => exact(operation, class, [x, y]).is_none(),
        }
    }

    pub fn build(self, b: &mut Builder<'_, '_>, class: ValueClass, [x, y]: [NodeId; 2]) -> NodeId {
        match self {
            Self::Equals if class.is_float() => b.add(nodes::FloatEquals { x, y }),
            Self::Equals if class.is_reference() => b.add(nodes::SameReference { x, y }),
            Self::Less if class.is_float() => b.add(nodes::FloatLess { x, y }),
            Self::AtMost => b.add(nodes::FloatAtMost { x, y }),
            Self::Equals => b.add(nodes::Equals { x, y }),
            Self::Less => b.add(nodes::Less { x, y }),
            Self::Below => b.add(nodes::Below { x, y }),
            Self::Overflows(operation) => b.add(nodes::Overflows { x, y, operation }),
        }
    }
}

/// The signed result, if it fits.
pub fn exact(operation: ExactOp, class: ValueClass, operands: [u64; 2]) -> Option<u64> {
    let [x, y] = operands.map(|bits| signed(class, bits));
    let result = match operation {
        ExactOp::Add => x + y,
        ExactOp::Sub => x - y,
        ExactOp::Mul => x * y,
    };
    (signed(class, result as u64) == result).then_some(result as u64 & mask(class))
}
