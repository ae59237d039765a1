//! The constants that fit inside an instruction.

use super::Width;

/// The fields of a sum's immediate: twelve bits, which may be shifted by twelve.
pub(super) fn arithmetic(value: u64) -> Option<u32> {
    match value {
        0..0x1000 => Some((value as u32) << 10),
        _ => (value & !0xff_f000 == 0).then_some(1 << 22 | (value as u32) >> 12 << 10),
    }
}

/// Whether one instruction can add or subtract this.
pub fn is_arithmetic_immediate(value: i64) -> bool {
    arithmetic(value.unsigned_abs()).is_some()
}

/// The fields of a mask: a run of ones, rotated within an element of 2 to 64 bits that fills the register.
pub(super) fn logical(width: Width, value: u64) -> Option<u32> {
    let value = if width == Width::W { (value & 0xffff_ffff) * 0x1_0000_0001 } else { value };
    if value == 0 || value == u64::MAX {
        return None;
    }
    // This rotation puts the start of a run at bit 0, and so zeros at the top.
    let rotation = (value & value.wrapping_add(1)).trailing_zeros() % 64;
    let normal = value.rotate_right(rotation);
    let (ones, size) = (normal.trailing_ones(), normal.trailing_ones() + normal.leading_zeros());
    let (immr, imms) = (rotation.wrapping_neg() & (size - 1), ((2 * size).wrapping_neg() | (ones - 1)) & 63);
    (value.rotate_right(size) == value).then_some(size >> 6 << 22 | immr << 16 | imms << 10)
}

/// Whether a logical instruction can hold this mask.
pub fn is_logical_immediate(width: Width, value: u64) -> bool {
    logical(width, value).is_some()
}

/// The eight bits of a float with three of exponent and four of fraction.
pub(super) fn float(width: Width, encoding: u64) -> Option<u32> {
    let (unused, repeated) = if width == Width::W { (19, 5) } else { (48, 8) };
    let (sign, exponent) = (encoding >> (width.bits() - 1), encoding >> (unused + 6) & ((2 << repeated) - 1));
    let fits = encoding.trailing_zeros() >= unused && (exponent == 1 << repeated || exponent == (1 << repeated) - 1);
    fits.then_some((sign << 7 | encoding >> unused & 0x7f) as u32)
}
