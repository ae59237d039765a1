//! The instruction sequences that HotSpot dictates on x86-64.

mod colors;
mod method;
mod stub;

pub use method::MethodShapes;
pub use stub::StubShapes;

use crate::Address;
use crate::config::Config;
use crate::flags::References;
use sargasso_backend::Conventions;
use sargasso_backend::{CallingConvention, Register, RegisterSet, SiteKind};
use sargasso_backend_x64::X64;
use sargasso_backend_x64::assembler::{Assembler, Condition, Mem, Size};
use sargasso_backend_x64::registers::*;
use sargasso_ir::nodes::{Reason, Trap};

pub const THREAD: Register = R15;
const HEAP_BASE: Register = R12;

/// The mark of a stub's call into the VM, through `rax`. It is this crate's own; HotSpot's marks are small.
pub const VM_CALL: u32 = u32::MAX;

const JAVA: CallingConvention = CallingConvention {
    integers: &[RSI, RDX, RCX, R8, R9, RDI],
    floats: FLOAT_ARGUMENTS,
    results: Some([RAX, xmm(0)]),
    preserved: RegisterSet::of(&[RBP]),
};

fn conventions(config: &Config) -> Conventions {
    let heap_base = (config.flags.references != References::Whole).then_some(HEAP_BASE);
    let mut reserved = RegisterSet::from(THREAD);
    reserved.set(HEAP_BASE, heap_base.is_some());
    reserved.set(RBP, config.flags.keeps_frame_pointer);
    Conventions { incoming: JAVA, invoke: JAVA, reserved, pinned: &[THREAD], heap_base, ..Conventions::of_c::<X64>() }
}

pub fn in_thread(offset: i32) -> Mem {
    Mem::at(THREAD, offset)
}

pub fn mark(a: &mut Assembler, code: u8) {
    a.site(SiteKind::Mark(code.into()));
}

/// Jumps to something in the code cache, which is always within reach.
pub fn jump_to(a: &mut Assembler, condition: Option<Condition>, target: Address) {
    a.site(SiteKind::Call { target, debug: None });
    a.jump_patchable(condition);
}

fn call_leaf(a: &mut Assembler, target: Address) {
    a.site(SiteKind::Call { target, debug: None });
    a.call_patchable();
}

/// Calls the function in `rax` with the current frame as the thread's last Java frame.
pub fn call_vm(config: &Config, a: &mut Assembler) {
    let at = &config.thread;
    a.store(Size::Qword, in_thread(at.anchor + at.last_sp), RSP);
    // The installer knows a call's end only if it is a `mov` and a `call`, whose target it fills in.
    a.mov(Size::Qword, R11, RAX);
    a.site(SiteKind::Mark(VM_CALL));
    a.mov_absolute(RAX, 0);
    a.call_indirect(R11);
    for field in [at.last_sp, at.last_fp, at.last_pc] {
        a.store_immediate(Size::Qword, in_thread(at.anchor + field), 0);
    }
}

/// The reason and the action of a trap, as the VM packs them.
fn trap_request(config: &Config, trap: Trap) -> u8 {
    let codes = &config.codes;
    let reason = match trap.reason {
        Reason::NullCheck => codes.null_check,
        Reason::BoundsCheck => codes.range_check,
        Reason::TypeCheck => codes.class_check,
        Reason::StoreCheck => codes.array_check,
        Reason::Arithmetic => codes.division,
        Reason::Unreached => codes.unreached,
        Reason::TypeProfile => codes.type_profile,
        Reason::Unresolved => codes.unresolved,
        Reason::Exception => codes.no_handler,
        Reason::Constraint | Reason::Invalidated => codes.constraint,
    };
    reason << codes.reason_shift | if trap.keeps_code { codes.keep_code } else { codes.reinterpret }
}
