//! The way from Rust into compiled code, and the ways back.

use crate::activation::CallRecord;
use crate::exits;
use std::arch::naked_asm;
use std::mem::offset_of;

/// The words of an exit's record, in which each register stands at its number.
pub const REGISTER_COUNT: usize = 64;

/// Makes the call that the record describes, and leaves the results and the pinned registers in it.
///
/// # Safety
/// The record's slot holds the address of code that takes these arguments.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn enter(record: *mut CallRecord) {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -160]!", ".cfi_def_cfa_offset 160", ".cfi_offset x29, -160", ".cfi_offset x30, -152",
        "mov x29, sp", ".cfi_def_cfa_register x29",
        "stp x19, x20, [sp, 16]", "stp x21, x22, [sp, 32]", "stp x23, x24, [sp, 48]", "stp x25, x26, [sp, 64]",
        "stp x27, x28, [sp, 80]", "stp d8, d9, [sp, 96]", "stp d10, d11, [sp, 112]", "stp d12, d13, [sp, 128]",
        "stp d14, d15, [sp, 144]",
        ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28", ".cfi_offset x\\n, 8 * (\\n - 17) - 160", ".endr",
        ".irp n, 8, 9, 10, 11, 12, 13, 14, 15", ".cfi_offset d\\n, 8 * (\\n + 4) - 160", ".endr",
        "mov x19, x0",
        // The number of words on the stack is even, which keeps it aligned.
        "ldr x10, [x19, {stack_words}]",
        "cbz x10, 3f",
        "ldr x11, [x19, {stack}]", "add x11, x11, x10, lsl 3",
        "2:", "ldp x12, x13, [x11, -16]!", "stp x12, x13, [sp, -16]!", "subs x10, x10, 2", "b.ne 2b",
        "3:",
        "ldp x28, x27, [x19, {pinned}]", "ldp x26, x25, [x19, {pinned} + 16]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "ldr x\\n, [x19, {integers} + 8 * \\n]", "ldr d\\n, [x19, {floats} + 8 * \\n]",
        ".endr",
        "ldr x9, [x19, {slot}]", "ldr x17, [x9]",
        "blr x17",
        "str x0, [x19, {integers}]", "str d0, [x19, {floats}]",
        "str x27, [x19, {pinned} + 8]", "stp x26, x25, [x19, {pinned} + 16]",
        "mov sp, x29",
        "ldp x19, x20, [sp, 16]", "ldp x21, x22, [sp, 32]", "ldp x23, x24, [sp, 48]", "ldp x25, x26, [sp, 64]",
        "ldp x27, x28, [sp, 80]", "ldp d8, d9, [sp, 96]", "ldp d10, d11, [sp, 112]", "ldp d12, d13, [sp, 128]",
        "ldp d14, d15, [sp, 144]",
        "ldp x29, x30, [sp], 160", ".cfi_def_cfa sp, 0", ".cfi_restore x29", ".cfi_restore x30",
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

/// Stores or loads every register that can hold a value.
macro_rules! each_register {
    ($access:literal) => {
        concat!(
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28\n",
            $access,
            " x\\n, [sp, 8 * \\n]\n.endr\n",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, ",
            "27, 28, 29\n",
            $access,
            " d\\n, [sp, 256 + 8 * \\n]\n.endr",
        )
    };
}

/// Declares code that saves every register, lets a function change any of them, the stack pointer too, and returns.
macro_rules! exits {
    ($($name:ident => $handler:path,)*) => {$(
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                "stp x29, x30, [sp, -16]!", ".cfi_def_cfa_offset 16", ".cfi_offset x29, -16", ".cfi_offset x30, -8",
                "mov x29, sp", ".cfi_def_cfa_register x29",
                "sub sp, sp, 8 * {count}",
                each_register!("str"),
                "ldr x16, [x29]", "str x16, [sp, 8 * 29]", "add x16, x29, 8", "str x16, [sp, 8 * 31]",
                "mov x0, sp",
                "bl {handler}",
                each_register!("ldr"),
                "ldr x16, [sp, 8 * 31]", "ldr x30, [x16]", "ldr x29, [sp, 8 * 29]",
                "add sp, x16, 8", ".cfi_def_cfa sp, 0", ".cfi_restore x29", ".cfi_restore x30",
                "ret",
                ".cfi_endproc",
                count = const REGISTER_COUNT,
                handler = sym $handler,
            )
        }
    )*};
}

crate::exits::declare_with!(exits);
