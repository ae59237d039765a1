//! The way from Rust into compiled code, and the ways back.

use crate::activation::CallRecord;
use crate::exits;
use std::arch::naked_asm;
use std::mem::offset_of;

/// The words of an exit's record, in which each register stands at its number.
pub const REGISTER_COUNT: usize = 48;

/// Makes the call that the record describes, and leaves the results and the pinned registers in it.
///
/// # Safety
/// The record's slot holds the address of code that takes these arguments.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn enter(record: *mut CallRecord) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp", ".cfi_def_cfa_offset 16", ".cfi_offset rbp, -16",
        "mov rbp, rsp", ".cfi_def_cfa_register rbp",
        "push rbx", "push r12", "push r13", "push r14", "push r15",
        ".cfi_offset rbx, -24", ".cfi_offset r12, -32", ".cfi_offset r13, -40", ".cfi_offset r14, -48",
        ".cfi_offset r15, -56",
        "push rdi",
        "mov rbx, rdi",
        // The number of words on the stack is even, which keeps it aligned.
        "mov rcx, [rbx + {stack_words}]",
        "test rcx, rcx",
        "jz 3f",
        "mov rdx, [rbx + {stack}]",
        "2:", "push qword ptr [rdx + 8 * rcx - 8]", "dec rcx", "jnz 2b",
        "3:",
        "mov r15, [rbx + {pinned}]", "mov r14, [rbx + {pinned} + 8]",
        "mov r13, [rbx + {pinned} + 16]", "mov r12, [rbx + {pinned} + 24]",
        "mov rdi, [rbx + {integers}]", "mov rsi, [rbx + {integers} + 8]", "mov rdx, [rbx + {integers} + 16]",
        "mov rcx, [rbx + {integers} + 24]", "mov r8, [rbx + {integers} + 32]", "mov r9, [rbx + {integers} + 40]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movsd xmm\\n, [rbx + {floats} + 8 * \\n]", ".endr",
        "mov rax, [rbx + {slot}]",
        "call [rax]",
        "mov [rbx + {integers}], rax", "movsd [rbx + {floats}], xmm0",
        "mov [rbx + {pinned} + 8], r14", "mov [rbx + {pinned} + 16], r13", "mov [rbx + {pinned} + 24], r12",
        "lea rsp, [rbp - 40]",
        "pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp", ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        slot = const offset_of!(CallRecord, slot),
        integers = const offset_of!(CallRecord, integers),
        floats = const offset_of!(CallRecord, floats),
        pinned = const offset_of!(CallRecord, pinned),
        stack = const offset_of!(CallRecord, stack),
        stack_words = const offset_of!(CallRecord, stack_words),
    )
}

/// Declares code that saves every register, lets a function change any of them, the stack pointer too, and returns.
macro_rules! exits {
    ($($name:ident => $handler:path,)*) => {$(
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                "push rbp", ".cfi_def_cfa_offset 16", ".cfi_offset rbp, -16",
                "mov rbp, rsp", ".cfi_def_cfa_register rbp",
                "sub rsp, 8 * {count}",
                "mov [rsp], rax", "mov [rsp + 8], rcx", "mov [rsp + 16], rdx", "mov [rsp + 24], rbx",
                "lea rax, [rbp + 8]", "mov [rsp + 32], rax", "mov rax, [rbp]", "mov [rsp + 40], rax",
                "mov [rsp + 48], rsi", "mov [rsp + 56], rdi",
                ".irp n, 8, 9, 10, 11, 12, 13, 14, 15", "mov [rsp + 8 * \\n], r\\n", ".endr",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13", "movsd [rsp + 256 + 8 * \\n], xmm\\n", ".endr",
                "mov rdi, rsp",
                "call {handler}",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13", "movsd xmm\\n, [rsp + 256 + 8 * \\n]", ".endr",
                ".irp n, 8, 9, 10, 11, 12, 13, 14, 15", "mov r\\n, [rsp + 8 * \\n]", ".endr",
                "mov rax, [rsp]", "mov rcx, [rsp + 8]", "mov rdx, [rsp + 16]", "mov rbx, [rsp + 24]",
                "mov rsi, [rsp + 48]", "mov rdi, [rsp + 56]",
                "mov rbp, [rsp + 40]", "mov rsp, [rsp + 32]", ".cfi_def_cfa rsp, 8",
                "ret",
                ".cfi_endproc",
                count = const REGISTER_COUNT,
                handler = sym $handler,
            )
        }
    )*};
}

crate::exits::declare_with!(exits);
