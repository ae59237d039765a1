//! Compares what a decoder finds in the code with what was asked of the assembler.

use sargasso_backend::Register;
use sargasso_backend_a64::assembler::{Assembler, Condition, Width};
use sargasso_backend_a64::registers::{v, x};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction};

pub const WIDTHS: [Width; 2] = [Width::W, Width::X];

pub fn assemble(body: impl FnOnce(&mut Assembler)) -> Vec<u8> {
    let (mut assembler, mut bytes) = (Assembler::default(), Vec::new());
    body(&mut assembler);
    assembler.finish(&mut bytes, &mut Vec::new()).unwrap();
    bytes
}

pub fn decode(bytes: &[u8]) -> impl Iterator<Item = Instruction> {
    let read = |word| InstDecoder::default().decode(&mut U8Reader::new(word));
    bytes.chunks(4).map(move |word| read(word).unwrap_or_else(|error| panic!("{word:02x?}: {error}")))
}

/// The instructions with `; ` between them. Integers are decimal, and have no `#`.
pub fn text(bytes: &[u8]) -> String {
    let all = decode(bytes).map(|instruction| instruction.to_string().replace('#', "")).collect::<Vec<_>>().join("; ");
    let mut parts = all.split("0x");
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| {
        let (digits, rest) = part.split_at(part.find(|c: char| !c.is_ascii_hexdigit()).unwrap_or(part.len()));
        format!("{text}{}{rest}", u64::from_str_radix(digits, 16).unwrap())
    })
}

/// Checks that `body` emits just these instructions.
#[track_caller]
pub fn expect(expected: impl AsRef<str>, body: impl FnOnce(&mut Assembler)) {
    assert_eq!(text(&assemble(body)), expected.as_ref().to_lowercase());
}

/// A register, and its name at a width.
pub fn named(width: Width, register: Register) -> (Register, String) {
    let letter = [["w", "x"], ["s", "d"]][usize::from(register.is_float())][width as usize];
    (register, format!("{letter}{}", register.encoding()))
}

/// Calls `body` with both widths, and different registers, so that each number is in each position.
fn for_all(make: fn(u8) -> Register, count: u8, mut body: impl FnMut(Width, [Register; 4], [String; 4])) {
    for (width, first) in WIDTHS.into_iter().flat_map(|width| (0..count).map(move |first| (width, first))) {
        let registers = [0, 7, 12, 26].map(|step| make((first + step) % count));
        body(width, registers, registers.map(|register| named(width, register).1));
    }
}

pub fn for_general(body: impl FnMut(Width, [Register; 4], [String; 4])) {
    for_all(x, 31, body);
}

pub fn for_floats(body: impl FnMut(Width, [Register; 4], [String; 4])) {
    for_all(v, 32, body);
}

pub fn conditions() -> impl Iterator<Item = (Condition, String)> {
    Condition::ALL.into_iter().map(|condition| (condition, format!("{condition:?}")))
}
