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

infer_stamp!(ReadPinned, FunctionPointer: |_, _| Stamp::I64);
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
        let flag = b.runtime().invalidation_flag();
        let flag = host_address(b, flag, "assumptions");
        let is_invalid = b.read(Address::at(flag, 0), Access::plain(MemoryType::U8, Location::None));
        let is_valid = b.equals_constant(is_invalid, 0);
        b.guard(is_valid, Self::TRAP);
        None
    }
}

fn host_address(b: &mut Builder<'_, '_>, address: Option<u64>, feature: &str) -> NodeId {
    if address.is_none() {
        b.fail(Bailout::new(format!("the host has no {feature}")));
    }
    b.i64(address.unwrap_or(0).cast_signed())
}

/// One of the host's functions, as the target of an indirect [`Invoke`](super::Invoke).
#[derive(Node, Clone, Copy)]
#[node(constant, stamp, lower, evaluate)]
pub struct FunctionPointer {
    /// The function.
    pub function: FunctionId,
}

evaluate!(FunctionPointer: |node, run| run.machine.function_pointer(node.function)?);

impl Lower for FunctionPointer {
    fn lower(&self, b: &mut Builder<'_, '_>) -> Option<NodeId> {
        let pointer = b.functions().pointer_to(self.function);
        Some(host_address(b, pointer, "pointer to that function"))
    }
}

/// Tells the host that a check has failed for which there is no slower tier. The code then throws null, which runs its
/// cleanups, and the host reports the failure to whoever called it.
#[derive(Node, Clone, Copy)]
#[node(fixed, lower, evaluate)]
pub struct Fail {
    /// What was found wrong.
    pub reason: Reason,
}

impl Fail {
    /// The stub that it calls, with the [`Reason`]'s number. A host that has stubs of its own numbers them otherwise.
    pub const STUB: u32 = u32::MAX;
}

evaluate!(Fail: |node, run| _ = run.machine.call_stub(Fail::STUB, &[crate::Scalar::I32(node.reason as i32)])?);

impl Lower for Fail {
    fn lower(&self, b: &mut Builder<'_, '_>) -> Option<NodeId> {
        let reason = b.i32(self.reason as i32);
        let arguments = b.list(&[reason]);
        b.append(StubCall { condition: None, arguments, stub: Self::STUB, result: Stamp::Void });
        None
    }
}
