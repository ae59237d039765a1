//! Registers and calling conventions.

use sargasso_ir::ValueClass;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// A machine register. Integer registers are 0 to 31, floating-point and vector ones 32 to 63.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Register(pub u8);

impl Register {
    /// The first floating-point register.
    pub const FIRST_FLOAT: u8 = 32;

    /// Whether it is a floating-point and vector register.
    pub const fn is_float(self) -> bool {
        self.0 >= Self::FIRST_FLOAT
    }

    /// Its number among the registers of its sort.
    pub const fn encoding(self) -> u8 {
        self.0 % Self::FIRST_FLOAT
    }
}

/// A set of registers.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct RegisterSet(u64);

impl RegisterSet {
    /// No register.
    pub const EMPTY: Self = Self(0);
    /// Every register.
    pub const ALL: Self = Self(u64::MAX);

    /// These registers.
    pub const fn of(registers: &[Register]) -> Self {
        let (mut bits, mut index) = (0, 0);
        while index < registers.len() {
            bits |= 1 << registers[index].0;
            index += 1;
        }
        Self(bits)
    }

    /// The registers from the first to the last of each pair.
    pub const fn spanning(spans: &[(Register, Register)]) -> Self {
        let [(first, last), rest @ ..] = spans else { return Self::EMPTY };
        Self(u64::MAX << first.0 & u64::MAX >> (63 - last.0) | Self::spanning(rest).0)
    }

    /// The registers that can hold this class.
    #[inline]
    pub const fn for_class(class: ValueClass) -> Self {
        Self(if class.is_float() { u64::MAX << Register::FIRST_FLOAT } else { u64::MAX >> Register::FIRST_FLOAT })
    }

    /// Whether the register is in the set.
    #[inline]
    pub const fn contains(self, register: Register) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    /// Whether there is no register in the set.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The number of registers.
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Puts the register in or takes it out.
    #[inline]
    pub fn set(&mut self, register: Register, member: bool) {
        self.0 = self.0 & !(1 << register.0) | u64::from(member) << register.0;
    }

    /// The register with the lowest number.
    #[inline]
    pub fn first(self) -> Option<Register> {
        (self.0 != 0).then(|| Register(self.0.trailing_zeros() as u8))
    }

    /// The registers, by number.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }
}

impl From<Register> for RegisterSet {
    #[inline]
    fn from(register: Register) -> Self {
        Self(1 << register.0)
    }
}

impl<T: Into<Self>> BitOr<T> for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Self>> BitOrAssign<T> for RegisterSet {
    #[inline]
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl<T: Into<Self>> Sub<T> for RegisterSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

/// The registers that an allocator has.
#[derive(Clone, Copy, Debug)]
pub struct RegisterFile {
    /// Those that hold values.
    pub allocatable: RegisterSet,
    /// One outside that set, where a value of any class waits while a cycle of moves is broken.
    pub parking: Register,
}

/// Where an argument is passed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ArgumentPlace {
    /// In a register.
    Register(Register),
    /// On the stack, this many bytes above the caller's stack pointer.
    Stack(u32),
}

/// How one function calls another.
#[derive(Clone, Copy, Debug)]
pub struct CallingConvention {
    /// The registers of integer and reference arguments, in order.
    pub integers: &'static [Register],
    /// The registers of floating-point arguments, in order.
    pub floats: &'static [Register],
    /// The registers of an integer and of a floating-point result. Without them it takes the first stack argument's
    /// place.
    pub results: Option<[Register; 2]>,
    /// The registers that the callee leaves as they were.
    pub preserved: RegisterSet,
}

impl CallingConvention {
    /// For shared slow paths: everything is on the stack and every register survives, so a call constrains nothing.
    pub const STUB: Self = Self { integers: &[], floats: &[], results: None, preserved: RegisterSet::ALL };

    /// The places of arguments of these classes. Each takes at least a word of the stack.
    pub fn places(&self, classes: impl Iterator<Item = ValueClass>) -> impl Iterator<Item = ArgumentPlace> {
        let (mut integers, mut floats, mut stack) = (self.integers.iter(), self.floats.iter(), 0);
        classes.map(move |class| match if class.is_float() { floats.next() } else { integers.next() } {
            Some(&register) => ArgumentPlace::Register(register),
            None => {
                let offset = stack;
                stack += class.size().max(8);
                ArgumentPlace::Stack(offset)
            }
        })
    }

    /// The place of a result of this class.
    pub fn result(&self, class: ValueClass) -> ArgumentPlace {
        self.results
            .map_or(ArgumentPlace::Stack(0), |results| ArgumentPlace::Register(results[usize::from(class.is_float())]))
    }
}
