//! The registers, numbered as instructions encode them.

use sargasso_backend::{Register, RegisterSet};

/// The general register with this number, from 0 to 30.
pub const fn x(number: u8) -> Register {
    Register(number)
}

/// The vector register with this number, from 0 to 31.
pub const fn v(number: u8) -> Register {
    Register(Register::FIRST_FLOAT + number)
}

/// The frame pointer.
pub const FP: Register = x(29);
/// The link register, which a call leaves its return address in.
pub const LR: Register = x(30);
/// The stack pointer, as the base of an address and in a sum with an immediate or an extended register.
pub const SP: Register = Register(31);
/// Zero, everywhere else.
pub const ZR: Register = Register(31);

/// The assembler overwrites it for an address or a sum that one instruction cannot hold.
pub const ADDRESS_SCRATCH: Register = x(16);
/// Any instruction sequence may overwrite it.
pub const SCRATCH: Register = x(17);
/// As [`SCRATCH`], for floats.
pub const FLOAT_SCRATCH: Register = v(31);
pub(crate) const PARKING: Register = v(30);

/// `x18` is left to the platform.
pub(crate) const ALLOCATABLE: RegisterSet = RegisterSet::spanning(&[(x(0), x(15)), (x(19), x(28)), (v(0), v(29))]);
