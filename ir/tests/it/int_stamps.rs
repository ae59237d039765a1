//! Each transfer function holds every result that its operands' values can give, and is exact on constants. That is
//! shown for all stamps of four bits, and for random ones of other widths.

use crate::support::for_seeds;
use crate::support::random::{inhabited_stamp, pick, wrap};
use fastrand::Rng;
use sargasso_ir::IntStamp;
use sargasso_ir::nodes::ExactOp;
use std::collections::HashSet;

fn width(rng: &mut Rng) -> u8 {
    pick(rng, &[1, 4, 8, 16, 32, 32, 64, 64])
}

fn unsigned(value: i64, bits: u8) -> u64 {
    value as u64 & u64::MAX >> (64 - bits)
}

/// A stamp, and some or all of its values.
type Inhabited = (IntStamp, Vec<i64>);

/// Every stamp of four bits, with all its values.
fn small_stamps() -> Vec<Inhabited> {
    let ranges = (-8..8).flat_map(|min| (min..8).map(move |max| (min, max)));
    let masks = || (0..16).flat_map(|ones| (0..16).map(move |possible| (ones, possible)));
    let with_masks =
        |(min, max)| masks().filter_map(move |(ones, possible)| IntStamp::new(4, min, max, ones, possible));
    let stamps: HashSet<_> = ranges.flat_map(with_masks).collect();
    assert!(stamps.len() > 500);
    stamps.into_iter().map(|stamp| (stamp, (-8..8).filter(|&value| stamp.contains(value)).collect())).collect()
}

/// Gives `check` two stamps. The second has `other_bits`, or the first's width.
fn for_stamps(other_bits: Option<u8>, check: impl Fn(&Inhabited, &Inhabited)) {
    let lefts = small_stamps();
    let widened = |(stamp, values): &Inhabited| (stamp.sign_extend(other_bits.unwrap_or(4)), values.clone());
    let rights: Vec<_> = lefts.iter().map(widened).collect();
    lefts.iter().for_each(|left| rights.iter().for_each(|right| check(left, right)));
    for_seeds(4000, |rng| {
        let bits = width(rng);
        let [(left, xs), (right, ys)] = [bits, other_bits.unwrap_or(bits)].map(|bits| inhabited_stamp(rng, bits));
        check(&(left, xs.to_vec()), &(right, ys.to_vec()));
        check(&(IntStamp::constant(bits, xs[0]), vec![xs[0]]), &(IntStamp::constant(right.bits(), ys[0]), vec![ys[0]]));
    });
}

fn pairs<'a>(xs: &'a [i64], ys: &'a [i64]) -> impl Iterator<Item = (i64, i64)> + 'a {
    xs.iter().flat_map(move |&x| ys.iter().map(move |&y| (x, y)))
}

fn check_binary(
    other_bits: Option<u8>,
    transfer: fn(&IntStamp, &IntStamp) -> IntStamp,
    exact: fn(i64, i64, u8) -> i64,
) {
    for_stamps(other_bits, |(left, xs), (right, ys)| {
        let (bits, stamp) = (left.bits(), transfer(left, right));
        for (x, y) in pairs(xs, ys) {
            let result = wrap(exact(x, y, bits), bits);
            assert!(
                stamp.bits() == bits && stamp.contains(result),
                "{x} of {left}, {y} of {right}: {result} of {stamp}"
            );
        }
        assert!(
            left.as_constant().and(right.as_constant()).is_none() || stamp.as_constant().is_some(),
            "{left}, {right}"
        );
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
    let check = |operand: IntStamp, values: &[i64], other_bits| {
        let (from, to) = (operand.bits(), result_bits(operand.bits(), other_bits));
        for &x in values {
            let (stamp, result) = (transfer(&operand, to), wrap(exact(x, from), to));
            assert!(stamp.bits() == to && stamp.contains(result), "{x} of {operand}: {result} of {stamp}");
            assert_eq!(transfer(&IntStamp::constant(from, x), to), IntStamp::constant(to, result));
        }
    };
    small_stamps().iter().for_each(|(stamp, values)| (1..=8).for_each(|bits| check(*stamp, values, bits)));
    for_seeds(4000, |rng| {
        let bits = width(rng);
        let (stamp, values) = inhabited_stamp(rng, bits);
        check(stamp, &values, width(rng));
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
    for_stamps(None, |(left, xs), (right, ys)| {
        let (bits, decided) = (left.bits(), [left.equals(right), left.less(right), left.below(right)]);
        for (x, y) in pairs(xs, ys) {
            let outcomes = [x == y, x < y, unsigned(x, bits) < unsigned(y, bits)];
            assert!((0..3).all(|which| decided[which] != Some(!outcomes[which])), "{x} of {left}, {y} of {right}");
        }
        assert!(left.as_constant().and(right.as_constant()).is_none() || !decided.contains(&None), "{left}, {right}");
    });
}

#[test]
fn unsigned_and_exact_bounds_hold_every_result() {
    for_stamps(None, |(left, xs), (right, ys)| {
        let (min, max) = left.unsigned_range();
        assert!(xs.iter().all(|&x| (min..=max).contains(&unsigned(x, left.bits()))), "{left}");
        let bounds = [ExactOp::Add, ExactOp::Sub, ExactOp::Mul].map(|operation| left.exact_range(operation, right));
        for (x, y) in pairs(xs, ys).map(|(x, y)| (i128::from(x), i128::from(y))) {
            let holds = |((min, max), result): ((i128, i128), i128)| (min..=max).contains(&result);
            assert!(bounds.into_iter().zip([x + y, x - y, x * y]).all(holds), "{x} of {left}, {y} of {right}");
        }
    });
}

#[test]
fn unions_and_intersections_hold_their_values() {
    for_stamps(None, |(left, xs), (right, ys)| {
        let (either, both) = (left.union(right), left.intersect(right));
        assert!(xs.iter().chain(ys).all(|&value| either.contains(value)), "{left}, {right}");
        let mut common = xs.iter().filter(|&&value| right.contains(value));
        assert!(common.all(|&value| both.is_some_and(|both| both.contains(value))), "{left}, {right}");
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
