//! Jumps, which are short wherever their target is near, and padding.

use super::{Assembler, Condition, Label, Mem};
use sargasso_backend::Reach;

/// A jump, with its condition if it has one.
#[derive(Clone, Copy)]
pub struct Jump(pub(super) Option<Condition>);

/// The recommended no-ops, by length.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

impl Reach for Jump {
    const MAX_CODE_SIZE: u32 = 1 << 30;

    #[inline]
    fn size(self, long: bool) -> u32 {
        if long { 5 + u32::from(self.0.is_some()) } else { 2 }
    }

    #[inline]
    fn reaches(self, distance: i32) -> bool {
        i8::try_from(distance - 2).is_ok()
    }

    #[inline]
    fn write(self, long: bool, distance: i32, bytes: &mut Vec<u8>) {
        let from_end = (distance - self.size(long) as i32).to_le_bytes();
        match (self.0, long) {
            (None, false) => return bytes.extend([0xeb, from_end[0]]),
            (Some(condition), false) => return bytes.extend([0x70 | condition as u8, from_end[0]]),
            (None, true) => bytes.push(0xe9),
            (Some(condition), true) => bytes.extend([0x0f, 0x80 | condition as u8]),
        }
        bytes.extend(from_end);
    }

    /// Up to eight bytes are one instruction.
    fn pad(mut length: usize, bytes: &mut Vec<u8>) {
        while length > 0 {
            bytes.extend_from_slice(NOPS[length.min(NOPS.len()) - 1]);
            length = length.saturating_sub(NOPS.len());
        }
    }
}

impl Assembler {
    /// `jcc target`.
    #[inline]
    pub fn jump_if(&mut self, condition: Condition, target: Label) {
        self.aim(Jump(Some(condition)), target);
    }

    /// Sixteen aligned bytes after the code that hold `bits`.
    pub fn constant(&mut self, bits: u128) -> Mem {
        Mem::Label(self.layout.constant(bits))
    }
}
