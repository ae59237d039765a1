//! What a host lends its code: pinned registers, assumptions, functions as values, and errors.

use super::{Access, Address, MemoryType, Reason, StubCall, Trap, evaluate, infer_stamp, memory_effects};
use super::{removed_when_unused, validate};
use crate::{Bailout, Builder, Effects, FunctionId, Location, Lower, Node, NodeId, Stamp};

/// The content of a register that the host has pinned. The first is the [`ThreadPointer`](super::ThreadPointer), which
/// never changes; the others keep their values into calls and out of them.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, simplify, evaluate)]
pub struct ReadPinned {
    /// Which of the host's pinned registers.
    pub index: u8,
}

infer_stamp!(ReadPinned, FunctionPointer, Fingerprint: |_, _| Stamp::I64);
removed_when_unused!(ReadPinned);
evaluate!(ReadPinned: |node, run| run.machine.pinned(node.index)?);

/// Changes a register that the host has pinned.
#[derive(Node, Clone, Copy)]
#[node(fixed, memory, validate, evaluate)]
pub struct WritePinned {
    /// The new content, a 64-bit integer.
    #[input(int)]
    pub value: NodeId,
    /// Which of the host's pinned registers, except the first.
    pub index: u8,
}

memory_effects!(WritePinned: |_| Effects { reads: Location::None, kills: Location::REGISTERS });
validate!(WritePinned: |node, g| {
    g.int_stamp(node.value).bits() == 64 => "its value must have 64 bits",
    node.index > 0 => "the first pinned register never changes",
});
evaluate!(WritePinned: |node, run| run.machine.set_pinned(node.index, run.bits(node.value))?);

/// Deoptimizes if anything that the function assumes has stopped being true.
///
/// It counts as an acquiring load of the assumptions. So once one has passed, another is needed only after something
/// that lets the thread learn of a change: a call, an ordered access, or a loop's next round.
#[derive(Node, Clone, Copy)]
#[node(fixed, deoptimizes, lower, evaluate)]
pub struct CheckAssumptions {
    /// Where to resume.
    #[input(state)]
    pub state: Option<NodeId>,
}

impl CheckAssumptions {
    const TRAP: Trap = Trap::new(Reason::Invalidated);
}

evaluate!(CheckAssumptions: |node, run| if !run.machine.assumptions_hold() {
    return Err(run.deoptimize(node.state, CheckAssumptions::TRAP));
});

impl Lower for CheckAssumptions {
    fn lower(&self, b: &mut Builder<'_, '_>) -> Option<NodeId> {
        let Some(flag) = b.runtime().invalidation_flag() else {
            b.fail(Bailout::new("the host has no assumptions"));
            return None;
        };
        let flag = b.i64(flag.cast_signed());
        let is_invalid = b.read(Address::at(flag, 0), Access::plain(MemoryType::U8, Location::None));
        let is_valid = b.equals_constant(is_invalid, 0);
        b.guard(is_valid, Self::TRAP);
        None
    }
}

/// One of the host's functions, as the target of an indirect [`Invoke`](super::Invoke).
#[derive(Node, Clone, Copy)]
#[node(stamp, lower, evaluate)]
pub struct FunctionPointer {
    /// The function.
    pub function: FunctionId,
}

evaluate!(FunctionPointer: |node, run| run.machine.function_pointer(node.function)?);

impl Lower for FunctionPointer {
    fn lower(&self, b: &mut Builder<'_, '_>) -> Option<NodeId> {
        // An address that a linker will choose is left to the back end.
        b.functions().pointer_to(self.function).map(|pointer| b.i64(pointer.cast_signed()))
    }
}

/// What the second word behind a [`FunctionPointer`] is, if the function has a certain signature and is this host's.
#[derive(Node, Clone, Copy)]
#[node(constant, stamp, lower, evaluate)]
pub struct Fingerprint {
    /// The signature's hash.
    pub signature: u64,
}

evaluate!(Fingerprint: |node, run| node.signature ^ run.machine.fingerprint_tag());

impl Lower for Fingerprint {
    fn lower(&self, b: &mut Builder<'_, '_>) -> Option<NodeId> {
        let word = self.signature ^ b.functions().fingerprint_tag();
        Some(b.i64(word.cast_signed()))
    }
}

/// Stands for a trap that [fails](Trap::fails) where the function has cleanups. It tells the host, which reports the
/// failure to whoever called it. The code then throws null.
#[derive(Node, Clone, Copy)]
#[node(fixed, lower, evaluate)]
pub struct Fail {
    /// What was found wrong.
    pub reason: Reason,
    /// The host's number for the error, if it has one.
    pub code: Option<u32>,
}

impl Fail {
    /// The stub that it calls. A host that has stubs of its own numbers them otherwise.
    pub const STUB: u32 = u32::MAX;

    /// The stub's arguments: the [`Reason`]'s number, and the code or -1.
    fn arguments(&self) -> [i64; 2] {
        [self.reason as i64, self.code.map_or(-1, i64::from)]
    }

    /// The trap that the stub's arguments stand for.
    pub fn trap(reason: u64, code: u64) -> Trap {
        Trap::failure(*Reason::ALL.get(reason as usize).unwrap_or(&Reason::Constraint), code.try_into().ok())
    }
}

evaluate!(Fail: |node, run| _ = run.machine.call_stub(Fail::STUB, &node.arguments().map(crate::Scalar::I64))?);

impl Lower for Fail {
    fn lower(&self, b: &mut Builder<'_, '_>) -> Option<NodeId> {
        let arguments = self.arguments().map(|argument| b.i64(argument));
        let arguments = b.list(&arguments);
        b.append(StubCall { condition: None, arguments, stub: Self::STUB, result: Stamp::Void });
        None
    }
}
