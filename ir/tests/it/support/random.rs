//! Random numbers and stamps that favour the edges.

use fastrand::Rng;
use sargasso_ir::IntStamp;

/// Sign-extends the low `bits` of `value`.
pub fn wrap(value: i64, bits: u8) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn int(rng: &mut Rng, bits: u8) -> i64 {
    let power = 1i64 << rng.u8(..bits);
    let value = match rng.u8(..8) {
        0 | 1 => rng.i64(-2..=3),
        2 => rng.i64(-70..=70),
        3 => (1i64 << (pick(rng, &[7, 8, 15, 16, 31, 32, 63]) % bits)).wrapping_add(rng.i64(-1..=1)),
        4 => power.wrapping_add(rng.i64(-1..=1)),
        5 => power.wrapping_neg(),
        6 => rng.i64(..) >> rng.u8(..64),
        _ => rng.i64(..),
    };
    wrap(value, bits)
}

pub fn float(rng: &mut Rng) -> f64 {
    let edges = [0.0, 0.5, 1.0, 2.5, 0.1, 2f64.powi(31), 2f64.powi(63), 1e-45, 1e39, f64::MAX, f64::INFINITY, f64::NAN];
    let magnitude = if rng.bool() { pick(rng, &edges) } else { int(rng, 64) as f64 / 8.0 };
    if rng.bool() { magnitude } else { -magnitude }
}

/// A stamp that has all of `values`: their range, their common bits, both, or some more.
pub fn stamp_around(rng: &mut Rng, bits: u8, values: &[i64]) -> IntStamp {
    let tight = values.iter().map(|&value| IntStamp::constant(bits, value)).reduce(|all, one| all.union(&one)).unwrap();
    match rng.u8(..6) {
        0 => IntStamp::range(bits, *values.iter().min().unwrap(), *values.iter().max().unwrap()),
        1 => tight.bits_only(),
        2 => tight.union(&IntStamp::constant(bits, int(rng, bits))),
        _ => tight,
    }
}

/// Values that are equal, close together, alike in most bits, or unrelated.
pub fn related_ints<const N: usize>(rng: &mut Rng, bits: u8) -> [i64; N] {
    let (first, varying, style) = (int(rng, bits), int(rng, bits), rng.u8(..6));
    let mut next = || match style {
        0 => first,
        1 => first.wrapping_add(rng.i64(0..4)),
        2 => first ^ (rng.i64(..) & varying),
        3 => rng.i64(..) & varying,
        _ => int(rng, bits),
    };
    [(); N].map(|()| wrap(next(), bits))
}

/// A stamp, and some of its values.
pub fn inhabited_stamp(rng: &mut Rng, bits: u8) -> (IntStamp, Vec<i64>) {
    let mut values = related_ints::<3>(rng, bits).to_vec();
    let stamp = stamp_around(rng, bits, &values);
    let filled = wrap((stamp.known_ones() | rng.u64(..) & stamp.possible_ones()) as i64, bits);
    let candidates = [stamp.min(), stamp.max(), rng.i64(stamp.min()..=stamp.max()), filled, 0, -1];
    values.extend(candidates.into_iter().filter(|&value| stamp.contains(value)));
    (stamp, values)
}
