//! The stubs that change their own return address, which a graph cannot say.

use super::Stub;
use crate::config::Config;
use crate::shapes::{THREAD, call_vm, in_thread, jump_to, mark};
use sargasso_backend::Code;
use sargasso_backend_x64::assembler::{Assemble, Assembler, Mem, Size, Unary};
use sargasso_backend_x64::registers::*;
use sargasso_ir::ValueClass;

pub fn assemble(config: &Config, stub: Stub) -> Code {
    let (mut a, mut code) = (Assembler::default(), Code::default());
    a.avx = config.flags.features.avx;
    match stub {
        Stub::Trap => trap(config, &mut a),
        Stub::FindHandler => find_handler(config, &mut a),
        _ => unwind(config, &mut a),
    }
    a.finish(&mut code.bytes, &mut code.sites).expect("a trampoline is short");
    code.frame_size = 16;
    code
}

/// The five bytes after the call are the reason with the action, and the speculation. Every register but the scratch
/// one reaches the VM as it was.
fn trap(config: &Config, a: &mut Assembler) {
    a.push(RAX);
    a.mov(Size::Qword, RAX, Mem::at(RSP, 8));
    a.load_value(ValueClass::I32, SCRATCH, Mem::at(RAX, 1));
    a.store_value(ValueClass::I64, in_thread(config.thread.failed_speculation), SCRATCH);
    a.extend(Size::Dword, RAX, Size::Byte, Mem::at(RAX, 0), false);
    a.unary(Unary::Not, Size::Dword, RAX);
    a.store(Size::Dword, in_thread(config.thread.pending_deoptimization), RAX);
    a.pop(RAX);
    jump_to(a, None, config.addresses.uncommon_trap);
}

/// While the VM searches, the stub appears to have been called from where the exception arrived.
fn find_handler(config: &Config, a: &mut Assembler) {
    let return_address = Mem::at(RSP, 8);
    a.push(RBP);
    mark(a, config.codes.frame_complete);
    a.store(Size::Qword, in_thread(config.thread.exception), RAX);
    a.store(Size::Qword, in_thread(config.thread.exception_pc), RDX);
    a.store(Size::Qword, return_address, RDX);
    a.mov(Size::Qword, RDI, THREAD);
    a.mov_absolute(RAX, config.addresses.find_handler);
    call_vm(config, a);
    a.store(Size::Qword, return_address, RAX);
    a.pop(RBP);
    a.ret();
}

fn unwind(config: &Config, a: &mut Assembler) {
    a.mov(Size::Qword, RDI, THREAD);
    a.mov(Size::Qword, RSI, Mem::at(RSP, 0));
    // This aligns the stack too.
    a.push(RAX);
    a.mov_absolute(RAX, config.addresses.find_caller_handler);
    a.call_indirect(RAX);
    a.mov(Size::Qword, R10, RAX);
    a.pop(RAX);
    a.pop(RDX);
    a.jump_indirect(R10);
}
