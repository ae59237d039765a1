//! The values at which operations tend to go wrong.

use crate::machine::mask;
use fastrand::Rng;
use sargasso_ir::ValueClass::{self, *};

#[rustfmt::skip]
const INTEGERS: [i64; 30] = [
    0, 1, -1, 2, 3, 5, 7, -7, 8, 9, 31, 32, 63, 64, 127, 128, -128, -129, 255, 0x8000, 0xffff,
    0x7fff_ffff, 0x8000_0000, -0x8000_0000, -0x8000_0001, 0xffff_ffff, 1 << 32, (1 << 53) + 1, i64::MAX, i64::MIN,
];

#[rustfmt::skip]
const FLOATS: [f64; 24] = [
    0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, 1e-40, 5e-324, 3e38, f64::MAX,
    2_147_483_647.0, 2_147_483_648.0, -2_147_483_648.0, -2_147_483_904.0,
    i64::MAX as f64, i64::MIN as f64, -1e19, f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
];

/// The bits of the float of this class that is nearest to `value`.
pub fn float_bits(class: ValueClass, value: f64) -> u64 {
    if class == F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

/// The number that a float's bits stand for. Widening is exact.
pub fn float_value(class: ValueClass, bits: u64) -> f64 {
    if class == F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// The same bits, unless they are a NaN's: all of those become one.
pub fn canonical(class: ValueClass, bits: u64) -> u64 {
    match class {
        F32 if float_value(class, bits).is_nan() => f32::NAN.to_bits().into(),
        F64 if float_value(class, bits).is_nan() => f64::NAN.to_bits(),
        _ => bits,
    }
}

pub fn edge_values(class: ValueClass) -> Vec<u64> {
    let mut values: Vec<_> = if class.is_float() {
        FLOATS.map(|value| float_bits(class, value)).into()
    } else {
        INTEGERS.map(|value| value as u64 & mask(class)).into()
    };
    values.sort_unstable();
    values.dedup();
    values
}

pub fn random_value(rng: &mut Rng, class: ValueClass) -> u64 {
    match rng.u8(..4) {
        0 => canonical(class, rng.u64(..) & mask(class)),
        1 if class.is_float() => float_bits(class, rng.f64() * 200.0 - 100.0),
        1 => rng.u64(..20),
        _ if class.is_float() => float_bits(class, FLOATS[rng.usize(..FLOATS.len())]),
        _ => INTEGERS[rng.usize(..INTEGERS.len())] as u64 & mask(class),
    }
}
