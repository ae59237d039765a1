//! The rules fire. Equal nodes are one node, so each identity is an equality of ids.

use crate::support::{build, less_than, parameters};
use sargasso_ir::nodes::*;
use sargasso_ir::{Graph, NodeId, Stamp, ValueClass};

/// Builds nested operations: `Add(x, Sub(y, (3)))`, where a number in parentheses is a 32-bit constant.
macro_rules! term {
    ($g:ident, $kind:ident($($name:ident)? $(($($inner:tt)*))?, $($other:ident)? $(($($rest:tt)*))?)) => {{
        let operands = [term!($g, $($name)? $(($($inner)*))?), term!($g, $($other)? $(($($rest)*))?)];
        $kind::of($g, operands)
    }};
    ($g:ident, ($value:expr)) => { $g.i32($value) };
    ($g:ident, $id:ident) => { $id };
}

macro_rules! assert_folds {
    ($g:ident: $($kind:ident $operands:tt => $($name:ident)? $(($($inner:tt)*))?;)*) => {$(
        let (found, expected) = (term!($g, $kind $operands), term!($g, $($name)? $(($($inner)*))?));
        assert_eq!(found, expected, "{}{} is a {:?}", stringify!($kind), stringify!($operands), $g.kind(found));
    )*};
}

trait Binary {
    fn of(g: &mut Graph<'_>, operands: [NodeId; 2]) -> NodeId;
}

macro_rules! binary {
    ($($kind:ident)* : $first:ident, $second:ident) => {$(
        impl Binary for $kind {
            fn of(g: &mut Graph<'_>, [$first, $second]: [NodeId; 2]) -> NodeId {
                g.add(Self { $first, $second })
            }
        }
    )*};
}

binary!(Add Sub Mul And Or Xor Equals Less Below: x, y);
binary!(Shl Shr Sar RotateLeft: value, count);

#[test]
fn arithmetic_reaches_its_normal_form() {
    build(|g| {
        let [x, y] = parameters(g);
        assert_folds! { g:
            Add((2), (3)) => (5);
            Add(y, x) => Add(x, y);
            Add((0), x) => x;
            Add(Add(x, (2)), (3)) => Add(x, (5));
            Add(Sub(x, y), y) => x;
            Add(Sub((0), x), y) => Sub(y, x);
            Sub(x, x) => (0);
            Sub(x, (2)) => Add(x, (-2));
            Sub(Add(x, y), x) => y;
            Sub(x, Sub(x, y)) => y;
            Mul(x, (0)) => (0);
            Mul((1), x) => x;
            Mul(x, (-1)) => Sub((0), x);
            Mul(x, (8)) => Shl(x, (3));
        }
    });
}

#[test]
fn bit_operations_reach_their_normal_form() {
    build(|g| {
        let [x, y] = parameters(g);
        let low_byte = g.add(Extend { value: x, from: 8, to: 32, signed: false });
        assert_folds! { g:
            And((-1), x) => x;
            And(x, (255)) => low_byte;
            And(And(x, (6)), (12)) => And(x, (4));
            Or(x, x) => x;
            Or(Shr(x, (27)), Shl(x, (5))) => RotateLeft(x, (5));
            Xor(x, x) => (0);
            Xor(Xor(x, (-1)), (-1)) => x;
            Shl(x, (32)) => x;
            Shl(x, And(y, (31))) => Shl(x, y);
            Sar(Sar(x, (2)), (3)) => Sar(x, (5));
            Shr(low_byte, (8)) => (0);
        }
    });
}

#[test]
fn comparisons_reach_their_normal_form() {
    build(|g| {
        let ([x, y], yes, no) = (parameters(g), g.truth(true), g.truth(false));
        let (wide_x, wide_y, negative) = (g.widen(x, true), g.widen(y, true), less_than(g, x, 0));
        let (flag, not_negative) = (g.as_boolean(negative), g.not(negative));
        assert_eq!(g.not(not_negative), negative);
        assert_folds! { g:
            Equals(x, x) => yes;
            Equals(Or(x, (1)), (2)) => no;
            Equals(Sub(x, y), (0)) => Equals(y, x);
            Equals(Add(x, (3)), Add(y, (3))) => Equals(x, y);
            Equals(flag, (1)) => negative;
            Equals(flag, (0)) => not_negative;
            Less(wide_x, wide_y) => Less(x, y);
            Below(And(x, (7)), (8)) => yes;
        }
    });
}

#[test]
fn an_address_absorbs_the_arithmetic_of_its_index() {
    build(|g| {
        let (base, x) = (g.add_parameter(Stamp::I64), g.add_parameter(Stamp::i32_range(0, 1000)));
        let scaled = term!(g, Shl(Add(x, (3)), (2)));
        let index = Some(g.widen(scaled, true));
        let folded = g.add(Address { base, index, shift: 1, displacement: 16 });
        let Address { index, shift, displacement, .. } = g.node(folded);
        assert_eq!((index, shift, displacement), (Some(x), 3, 40));
    });
}

#[test]
fn an_integer_is_rounded_once_on_its_way_to_a_single() {
    build(|g| {
        // As a double it would lose its last bit, and then lie halfway between two singles.
        let value = g.i64((1 << 60) + (1 << 36) + 1);
        assert_eq!(g.add(Convert { value, to: ValueClass::F32 }), g.float(32, 2f64.powi(60) + 2f64.powi(37)));
    });
}

#[test]
fn float_constants_fold_unless_the_result_is_nan() {
    build(|g| {
        let [zero, one] = [0.0, 1.0].map(|value| g.float(32, value));
        let [infinite, undefined] = [one, zero].map(|x| g.add(FloatBinary { x, y: zero, operation: FloatOp::Div }));
        assert_eq!(infinite, g.float(32, f64::INFINITY));
        assert!(g.is::<FloatBinary>(undefined));
    });
}
