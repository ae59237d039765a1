//! Intrinsics of `Math` and of the classes of numbers.

use super::{Intrinsic, Site};
use sargasso_ir::NodeId;
use sargasso_ir::nodes::*;

fn unary(build: impl Fn(&mut Site, NodeId) -> NodeId + 'static) -> Intrinsic {
    Intrinsic::value(move |site| build(site, site.arguments[0]))
}

fn binary(build: impl Fn(&mut Site, NodeId, NodeId) -> NodeId + 'static) -> Intrinsic {
    Intrinsic::value(move |site| build(site, site.arguments[0], site.arguments[1]))
}

fn float_function(function: FloatFunction) -> Intrinsic {
    unary(move |site, value| site.b.add(FloatUnary { value, function }))
}

fn exact(site: &mut Site, operation: ExactOp, x: NodeId, y: NodeId) -> NodeId {
    let overflows = site.b.add(Overflows { x, y, operation });
    let fits = site.b.not(overflows);
    match (site.guard(fits), operation) {
        (Some(guard), _) => site.b.add(Exact { guard, x, y, operation }),
        (None, ExactOp::Add) => site.b.add(Add { x, y }),
        (None, ExactOp::Sub) => site.b.add(Sub { x, y }),
        (None, ExactOp::Mul) => site.b.add(Mul { x, y }),
    }
}

fn exact_with(operation: ExactOp, constant: i64) -> Intrinsic {
    let build = move |site: &mut Site, x| {
        let y = site.b.int_like(x, constant);
        exact(site, operation, x, y)
    };
    unary(build).speculating()
}

/// `x < y ? if_less : otherwise`, whose stamp is tighter than that of its two arms.
fn extreme(site: &mut Site, x: NodeId, y: NodeId, is_minimum: bool) -> NodeId {
    let (condition, (if_true, if_false)) = (site.b.add(Less { x, y }), if is_minimum { (x, y) } else { (y, x) });
    let chosen = site.b.add(Select { condition, if_true, if_false });
    let (x, y, pick) = (*site.b.int_stamp(x), *site.b.int_stamp(y), if is_minimum { i64::min } else { i64::max });
    if site.b.is::<Select>(chosen) {
        site.b.narrow_stamp(
            chosen,
            sargasso_ir::IntStamp::range(x.bits(), pick(x.min(), y.min()), pick(x.max(), y.max())).into(),
        );
    }
    chosen
}

fn absolute(site: &mut Site, value: NodeId) -> NodeId {
    let (zero, negated) = (site.b.int_like(value, 0), site.b.negate(value));
    let condition = site.b.add(Less { x: value, y: zero });
    site.b.add(Select { condition, if_true: negated, if_false: value })
}

pub fn of_math(name: &str, descriptor: &str) -> Option<Intrinsic> {
    let is_integer = matches!(descriptor, "(I)I" | "(J)J" | "(II)I" | "(JJ)J");
    let exactly = |operation| binary(move |site, x, y| exact(site, operation, x, y)).speculating();
    Some(match name {
        "sqrt" => float_function(FloatFunction::Sqrt),
        "floor" => float_function(FloatFunction::Floor),
        "ceil" => float_function(FloatFunction::Ceil),
        "rint" => float_function(FloatFunction::Nearest),
        "abs" if !is_integer => float_function(FloatFunction::Abs),
        _ if !is_integer => return None,
        "abs" => unary(absolute),
        "min" => binary(|site, x, y| extreme(site, x, y, true)),
        "max" => binary(|site, x, y| extreme(site, x, y, false)),
        "addExact" => exactly(ExactOp::Add),
        "subtractExact" => exactly(ExactOp::Sub),
        "multiplyExact" => exactly(ExactOp::Mul),
        "incrementExact" => exact_with(ExactOp::Add, 1),
        "decrementExact" => exact_with(ExactOp::Sub, 1),
        "negateExact" => exact_with(ExactOp::Mul, -1),
        "multiplyHigh" => binary(|site, x, y| site.b.add(MulHigh { x, y, signed: true })),
        "unsignedMultiplyHigh" => binary(|site, x, y| site.b.add(MulHigh { x, y, signed: false })),
        _ => return None,
    })
}

fn bits(operation: BitsOp) -> Intrinsic {
    unary(move |site, value| site.b.add(Bits { value, operation }))
}

fn divide_unsigned(remainder: bool) -> Intrinsic {
    let build = move |site: &mut Site, x, y| {
        let is_zero = site.b.equals_constant(y, 0);
        let is_divisor = site.b.not(is_zero);
        site.guard(is_divisor);
        site.b.append(Divide { x, y, signed: false, remainder })
    };
    binary(build).speculating()
}

pub fn of_number(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "bitCount" => bits(BitsOp::Count),
        "numberOfLeadingZeros" => bits(BitsOp::LeadingZeros),
        "numberOfTrailingZeros" => bits(BitsOp::TrailingZeros),
        "reverseBytes" => bits(BitsOp::SwapBytes),
        "rotateLeft" => binary(|site, value, count| site.b.add(RotateLeft { value, count })),
        "rotateRight" => binary(|site, value, count| {
            let count = site.b.negate(count);
            site.b.add(RotateLeft { value, count })
        }),
        "divideUnsigned" => divide_unsigned(false),
        "remainderUnsigned" => divide_unsigned(true),
        "floatToRawIntBits" | "intBitsToFloat" | "doubleToRawLongBits" | "longBitsToDouble" => {
            unary(|site, value| site.b.add(Reinterpret { value }))
        }
        _ => return None,
    })
}
