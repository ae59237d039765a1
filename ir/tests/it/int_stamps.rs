//! Each transfer function holds every result that its operands' values can give, and is exact on constants.

use crate::support::for_seeds;
use crate::support::random::{inhabited_stamp, pick, wrap};
use fastrand::Rng;
use sargasso_ir::IntStamp;
use sargasso_ir::nodes::ExactOp;

fn width(rng: &mut Rng) -> u8 {
    pick(rng, &[1, 4, 8, 16, 32, 32, 64, 64])
}

fn unsigned(value: i64, bits: u8) -> u64 {
    value as u64 & u64::MAX >> (64 - bits)
}

/// Gives `check` two stamps, with each pair of their known values. The second has `other_bits`, or the first's width.
fn for_pairs(other_bits: Option<u8>, check: impl Fn([IntStamp; 2], [i64; 2])) {
    for_seeds(4000, |rng| {
        let bits = width(rng);
        let ((left, xs), (right, ys)) = (inhabited_stamp(rng, bits), inhabited_stamp(rng, other_bits.unwrap_or(bits)));
        xs.iter().for_each(|&x| ys.iter().for_each(|&y| check([left, right], [x, y])));
    });
}

fn check_binary(
    other_bits: Option<u8>,
    transfer: fn(&IntStamp, &IntStamp) -> IntStamp,
    exact: fn(i64, i64, u8) -> i64,
) {
    for_pairs(other_bits, |[left, right], [x, y]| {
        let (bits, stamp) = (left.bits(), transfer(&left, &right));
        let result = wrap(exact(x, y, bits), bits);
        assert!(stamp.bits() == bits && stamp.contains(result), "{x} of {left}, {y} of {right}: {result} of {stamp}");
        let folded = transfer(&IntStamp::constant(bits, x), &IntStamp::constant(right.bits(), y));
        assert_eq!(folded, IntStamp::constant(bits, result), "{x} and {y}");
    });
}

macro_rules! binary_transfers {
    ($($transfer:ident($other_bits:expr): $exact:expr;)*) => {
        mod holds_every_result {
            use super::*;
            $(#[test]
            fn $transfer() {
                check_binary($other_bits, IntStamp::$transfer, $exact);
            })*
        }
    };
}

binary_transfers! {
    add(None): |x, y, _| x.wrapping_add(y);
    sub(None): |x, y, _| x.wrapping_sub(y);
    mul(None): |x, y, _| x.wrapping_mul(y);
    and(None): |x, y, _| x & y;
    or(None): |x, y, _| x | y;
    xor(None): |x, y, _| x ^ y;
    shl(Some(32)): |x, count, bits| x << count.rem_euclid(bits.into());
    sar(Some(32)): |x, count, bits| x >> count.rem_euclid(bits.into());
    shr(Some(32)): |x, count, bits| (unsigned(x, bits) >> count.rem_euclid(bits.into())) as i64;
}

/// `transfer` and `exact` take the width of the result, which `result_bits` makes of the operand's and another.
fn check_unary(result_bits: fn(u8, u8) -> u8, transfer: fn(&IntStamp, u8) -> IntStamp, exact: fn(i64, u8) -> i64) {
    for_seeds(4000, |rng| {
        let from = width(rng);
        let ((operand, values), to) = (inhabited_stamp(rng, from), result_bits(from, width(rng)));
        for x in values {
            let (stamp, result) = (transfer(&operand, to), wrap(exact(x, from), to));
            assert!(stamp.bits() == to && stamp.contains(result), "{x} of {operand}: {result} of {stamp}");
            assert_eq!(transfer(&IntStamp::constant(from, x), to), IntStamp::constant(to, result));
        }
    });
}

#[test]
fn complements_and_changes_of_width_hold_every_result() {
    check_unary(|own, _| own, |stamp, _| stamp.not(), |x, _| !x);
    check_unary(|own, _| own, |stamp, _| stamp.bits_only(), |x, _| x);
    check_unary(u8::min, IntStamp::truncate, |x, _| x);
    check_unary(u8::max, IntStamp::sign_extend, |x, _| x);
    check_unary(u8::max, IntStamp::zero_extend, |x, from| unsigned(x, from) as i64);
}

#[test]
fn a_decided_comparison_holds_for_every_pair() {
    for_pairs(None, |[left, right], [x, y]| {
        let bits = left.bits();
        let decide = |left: IntStamp, right| [left.equals(&right), left.less(&right), left.below(&right)];
        let outcomes = [x == y, x < y, unsigned(x, bits) < unsigned(y, bits)];
        for (decided, outcome) in decide(left, right).into_iter().zip(outcomes) {
            assert_ne!(decided, Some(!outcome), "{x} of {left}, {y} of {right}");
        }
        assert_eq!(decide(IntStamp::constant(bits, x), IntStamp::constant(bits, y)), outcomes.map(Some));
    });
}

#[test]
fn unsigned_and_exact_bounds_hold_every_result() {
    for_pairs(None, |[left, right], [x, y]| {
        let (min, max) = left.unsigned_range();
        assert!((min..=max).contains(&unsigned(x, left.bits())), "{x} of {left}");
        let (x, y) = (i128::from(x), i128::from(y));
        for (operation, result) in [(ExactOp::Add, x + y), (ExactOp::Sub, x - y), (ExactOp::Mul, x * y)] {
            let (min, max) = left.exact_range(operation, &right);
            assert!((min..=max).contains(&result), "{operation:?}: {x} of {left}, {y} of {right}");
        }
    });
}

#[test]
fn ranges_and_known_bits_tighten_each_other() {
    let (any, constant) = (IntStamp::any(32), |value| IntStamp::constant(32, value));
    assert_eq!(any.and(&constant(0xf0)).to_string(), "i32 [0, 240] may 0xf0");
    assert_eq!(any.shl(&constant(2)).add(&constant(1)).known_ones(), 1);
    assert_eq!(IntStamp::range(32, 16, 19).shr(&constant(2)), constant(4));
    assert_eq!(IntStamp::range(32, 1, 3).mul(&IntStamp::range(32, -2, 5)).to_string(), "i32 [-6, 15]");
}
