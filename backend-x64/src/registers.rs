//! The registers, numbered as instructions encode them.

use sargasso_backend::{Register, RegisterSet};

macro_rules! general_registers {
    ($($name:ident = $number:literal),*) => {$(
        #[doc = concat!("`", stringify!($name), "`.")]
        pub const $name: Register = Register($number);
    )*};
}

general_registers!(
    RAX = 0,
    RCX = 1,
    RDX = 2,
    RBX = 3,
    RSP = 4,
    RBP = 5,
    RSI = 6,
    RDI = 7,
    R8 = 8,
    R9 = 9,
    R10 = 10,
    R11 = 11,
    R12 = 12,
    R13 = 13,
    R14 = 14,
    R15 = 15
);

/// The vector register with this number, from 0 to 15.
pub const fn xmm(number: u8) -> Register {
    Register(Register::FIRST_FLOAT + number)
}

/// The registers of floating-point arguments, in every convention.
pub const FLOAT_ARGUMENTS: &[Register] = &[xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7)];

/// Any instruction sequence may overwrite this one. Reserving a vector register leaves all general ones to values.
pub const SCRATCH: Register = xmm(15);
pub(crate) const PARKING: Register = xmm(14);

pub(crate) const ALLOCATABLE: RegisterSet = RegisterSet::spanning(&[(RAX, RBX), (RBP, R15), (xmm(0), xmm(13))]);
