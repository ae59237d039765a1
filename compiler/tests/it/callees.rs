//! C functions for compiled code to call. Each takes all the liberties that the convention allows.

use crate::machine::{GARBAGE, mask};
use crate::program::canonical;
use sargasso_ir::ValueClass::{self, *};
use std::arch::asm;

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Few,
    /// It has arguments of both sorts on the stack.
    Many,
}

impl Callee {
    pub fn parameters(self) -> &'static [ValueClass] {
        match self {
            Self::Few => &[I32, F64, I64],
            Self::Many => &[I64, F32, I32, F64, I64, F64, I32, F32, I64, F64, I32, F32, I32, F64, I64, F32, F32, F64],
        }
    }

    pub fn address(self) -> i64 {
        match self {
            Self::Few => few as *const () as i64,
            Self::Many => many as *const () as i64,
        }
    }

    /// What it returns, in both result registers.
    pub fn apply(self, arguments: &[u64]) -> u64 {
        let words = self.parameters().iter().zip(arguments).map(|(&class, bits)| canonical(class, bits & mask(class)));
        words.fold(1, scramble)
    }

    fn run(self, arguments: &[u64]) -> Results {
        let bits = self.apply(arguments);
        let misalignment = overwrite_registers();
        Results(bits ^ misalignment, f64::from_bits(bits ^ misalignment))
    }
}

pub fn scramble(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)
}

/// Returned in `rax` and `xmm0`, so that one function serves for results of every class.
#[repr(C)]
struct Results(u64, f64);

extern "sysv64" fn few(a: u64, b: f64, c: u64) -> Results {
    Callee::Few.run(&[a, b.to_bits(), c])
}

#[rustfmt::skip]
extern "sysv64" fn many(
    a: u64, b: f64, c: u64, d: f64, e: u64, f: f64, g: u64, h: f64, i: u64,
    j: f64, k: u64, l: f64, m: u64, n: f64, o: u64, p: f64, q: f64, r: f64,
) -> Results {
    let [b, d, f, h, j, l, n, p, q, r] = [b, d, f, h, j, l, n, p, q, r].map(f64::to_bits);
    Callee::Many.run(&[a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r])
}

/// Overwrites every register that a C function may, and returns how far the stack is from being aligned.
#[allow(unsafe_code)]
fn overwrite_registers() -> u64 {
    let stack_pointer: u64;
    // SAFETY: it writes only registers that it declares as clobbered.
    unsafe {
        asm!(
            ".irp name, rcx, rdx, rsi, rdi, r8, r9, r10, r11", "mov \\name, rax", ".endr",
            ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", "movq xmm\\number, rax", ".endr",
            "mov rax, rsp",
            inout("rax") GARBAGE => stack_pointer,
            clobber_abi("sysv64"),
        );
    }
    stack_pointer % 16
}
