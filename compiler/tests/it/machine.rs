//! Runs machine code.

use memmap2::{Mmap, MmapMut};
use sargasso_ir::ValueClass;
use std::arch::asm;

const STACK_WORDS: usize = 8;
/// Fills whatever the calling convention leaves undefined.
pub const GARBAGE: u64 = 0xdead_beef_dead_beef;
/// What `r12` holds during a call, and so the heap's base for a host that reserves it.
pub const R12_CONTENT: u64 = 0x1200_0000_0000;

/// The bits of a register that hold a value of this class.
pub fn mask(class: ValueClass) -> u64 {
    u64::MAX >> (64 - 8 * class.size())
}

/// Code that is mapped to be run.
pub struct Executable(Mmap);

impl Executable {
    pub fn new(bytes: &[u8]) -> Self {
        let mut memory = MmapMut::map_anon(bytes.len()).expect("there is memory");
        memory.copy_from_slice(bytes);
        Self(memory.make_exec().expect("memory can be made executable"))
    }

    pub fn address(&self) -> u64 {
        self.0.as_ptr() as u64
    }

    /// Calls the code as a C function, and checks that it keeps the registers that it must.
    ///
    /// # Safety
    /// The code takes these arguments, and touches only memory that is its to touch.
    #[allow(unsafe_code)]
    pub unsafe fn call(&self, arguments: &[(ValueClass, u64)], result: ValueClass) -> u64 {
        let Placed { integers, floats, stack } = Placed::new(arguments);
        let before = [stack.as_ptr() as u64, self.address(), R12_CONTENT, 13, 14, 15];
        let mut kept = before;
        let (integer, float): (u64, u64);
        // SAFETY: the caller vouches for the code. An even number of pushes keeps the stack aligned, and `rbx` and
        // `rbp`, which cannot be operands, are put back.
        unsafe {
            asm!(
                "push rbx", "push rbp", "mov rbx, r10", "mov rbp, r11",
                ".rept {words}", "push qword ptr [r10 + 8 * {words} - 8]", "sub r10, 8", ".endr",
                "call r11",
                "add rsp, 8 * {words}", "mov r10, rbx", "mov r11, rbp", "pop rbp", "pop rbx",
                words = const STACK_WORDS,
                inout("r10") kept[0], inout("r11") kept[1], inout("r12") kept[2],
                inout("r13") kept[3], inout("r14") kept[4], inout("r15") kept[5],
                in("rdi") integers[0], in("rsi") integers[1], in("rdx") integers[2],
                in("rcx") integers[3], in("r8") integers[4], in("r9") integers[5],
                inout("xmm0") floats[0] => float, in("xmm1") floats[1], in("xmm2") floats[2], in("xmm3") floats[3],
                in("xmm4") floats[4], in("xmm5") floats[5], in("xmm6") floats[6], in("xmm7") floats[7],
                inout("rax") GARBAGE => integer,
                clobber_abi("sysv64"),
            );
        }
        assert_eq!(kept, before, "the code changed a register that belongs to its caller");
        mask(result) & if result.is_float() { float } else { integer }
    }
}

/// Arguments in the places that System V gives them.
struct Placed {
    integers: [u64; 6],
    floats: [u64; 8],
    stack: [u64; STACK_WORDS],
}

impl Placed {
    fn new(arguments: &[(ValueClass, u64)]) -> Self {
        let mut placed = Self { integers: [GARBAGE; _], floats: [GARBAGE; _], stack: [GARBAGE; _] };
        let (mut integers, mut floats) = (placed.integers.iter_mut(), placed.floats.iter_mut());
        let mut stack = placed.stack.iter_mut();
        for &(class, bits) in arguments {
            let register = if class.is_float() { floats.next() } else { integers.next() };
            *register.or_else(|| stack.next()).expect("there are few arguments") = bits | GARBAGE & !mask(class);
        }
        placed
    }
}
