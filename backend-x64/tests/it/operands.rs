//! The operands to try, and the names that the decoder has for them.

use crate::listing::{Argument, Listing};
use iced_x86::Register as Named;
use sargasso_backend::Register;
use sargasso_backend_x64::assembler::{Mem, Operand, Size};
use sargasso_backend_x64::registers::*;

pub const SIZES: [Size; 4] = [Size::Byte, Size::Word, Size::Dword, Size::Qword];
pub const FROM_WORD: [Size; 3] = [Size::Word, Size::Dword, Size::Qword];
pub const FROM_DWORD: [Size; 2] = [Size::Dword, Size::Qword];

pub type Bank = [Register; 16];
/// In the decoder's order.
pub const GENERAL: Bank = [RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15];
#[rustfmt::skip]
pub const VECTOR: Bank = [
    xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7),
    xmm(8), xmm(9), xmm(10), xmm(11), xmm(12), xmm(13), xmm(14), xmm(15),
];

/// Either side of each change of encoding. 64 is what a 512-bit instruction would scale to 1.
const DISPLACEMENTS: [i32; 9] = [0, 1, 64, 127, 128, -128, -129, i32::MAX, i32::MIN];

/// Either side of each change of encoding, as far as it fits `size`, signed or not.
pub fn immediates(size: Size) -> impl Iterator<Item = i32> + Clone {
    let all = [0, 1, -1, 127, 128, -128, -129, 255, 256, 0x7fff, 0x8000, -0x8000, 0xffff, i32::MAX, i32::MIN];
    let limit = 1i128 << size.bits();
    all.into_iter().filter(move |&value| (-limit / 2..limit).contains(&value.into()))
}

/// Every pair of an item of `first` and one of `second`.
pub fn product<A: Clone, B>(
    first: impl IntoIterator<Item = A>,
    second: impl IntoIterator<Item = B> + Clone,
) -> impl Iterator<Item = (A, B)> {
    first.into_iter().flat_map(move |a| second.clone().into_iter().map(move |b| (a.clone(), b)))
}

impl Listing {
    /// Every base with every index, scale and displacement.
    pub fn all_places(&self) -> Vec<Mem> {
        let indices = product(GENERAL, 0..4).filter(|&(index, _)| index != RSP).map(Some).chain([None]);
        let places = product(product(indices, GENERAL), DISPLACEMENTS)
            .map(|((index, base), displacement)| Mem::Indexed { base, index, displacement });
        places.chain(self.labels.map(Mem::Label)).collect()
    }

    /// The bases and indices that are encoded in ways of their own, with each length of displacement.
    pub fn places(&self) -> Vec<Mem> {
        let plain = product([RAX, RSP, RBP, R12, R13, R15], [0, -128, 128]).map(|(base, at)| Mem::at(base, at));
        let indexed = [(RSP, R12, 0, 0), (R13, RBP, 1, 0), (R12, R13, 2, 127), (RBP, RAX, 3, -129)]
            .map(|(base, index, shift, at)| Mem::indexed(base, index, shift, at));
        plain.chain(indexed).chain(self.labels.map(Mem::Label)).collect()
    }

    /// Every register of the bank, and the places.
    pub fn operands(&self, bank: Bank) -> Vec<Operand> {
        bank.map(Operand::from).into_iter().chain(self.places().into_iter().map(Operand::from)).collect()
    }
}

fn number(bank: Bank, register: Register) -> u32 {
    bank.iter().position(|&member| member == register).expect("the register is in the bank") as u32
}

fn general(size: Size, register: Register) -> Named {
    match (size, number(GENERAL, register)) {
        (Size::Byte, low @ 0..4) => Named::AL + low,
        (Size::Byte, high) => Named::SPL + (high - 4),
        (Size::Word, number) => Named::AX + number,
        (Size::Dword, number) => Named::EAX + number,
        (Size::Qword, number) => Named::RAX + number,
    }
}

pub fn memory(bytes: usize, place: Mem) -> Argument {
    match place {
        Mem::Label(label) => Argument::Labelled(bytes, label),
        Mem::Indexed { base, index, displacement } => Argument::Memory {
            bytes,
            base: general(Size::Qword, base),
            index: index.map(|(index, shift)| (general(Size::Qword, index), 1 << shift)),
            displacement: displacement.into(),
        },
    }
}

/// A general register, or an integer in memory.
pub fn int(size: Size, operand: impl Into<Operand>) -> Argument {
    match operand.into() {
        Operand::Register(register) => Argument::Register(general(size, register)),
        Operand::Memory(place) => memory(usize::from(size.bits() / 8), place),
    }
}

/// The narrowest vector register that has this many bytes, or that many in memory.
pub fn vector(bytes: usize, operand: impl Into<Operand>) -> Argument {
    let first = match bytes {
        64 => Named::ZMM0,
        32 => Named::YMM0,
        _ => Named::XMM0,
    };
    match operand.into() {
        Operand::Register(register) => Argument::Register(first + number(VECTOR, register)),
        Operand::Memory(place) => memory(bytes, place),
    }
}

pub fn immediate(size: Size, value: i32) -> Argument {
    Argument::Immediate(i64::from(value) as u64 & u64::MAX >> (64 - size.bits()))
}
