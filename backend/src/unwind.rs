//! Describes frames that keep a frame pointer to the system's unwinder.

use crate::{Code, FrameStep, Machine, SiteKind};
use gimli::Register;
use gimli::write::CallFrameInstruction::{self, Cfa, Offset, RememberState, Restore, RestoreState};
use gimli::write::{Address, CommonInformationEntry, FrameDescriptionEntry};

fn frame_pointer<M: Machine>() -> Register {
    Register(M::dwarf_number(M::FRAME_POINTER))
}

fn common<M: Machine>(rules: impl IntoIterator<Item = CallFrameInstruction>) -> CommonInformationEntry {
    let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 1, address_size: 8 };
    let mut entry = CommonInformationEntry::new(encoding, 1, -8, Register(M::DWARF_STACK_AND_RETURN[1]));
    rules.into_iter().for_each(|rule| entry.add_instruction(rule));
    entry
}

fn without_frame<M: Machine>() -> CallFrameInstruction {
    Cfa(Register(M::DWARF_STACK_AND_RETURN[0]), if M::CALL_PUSHES { 8 } else { 0 })
}

/// How to unwind any whole frame, without the registers that it has saved.
pub fn linked_frame<M: Machine>() -> CommonInformationEntry {
    let returns = Register(M::DWARF_STACK_AND_RETURN[1]);
    common::<M>([Cfa(frame_pointer::<M>(), 16), Offset(returns, -8), Offset(frame_pointer::<M>(), -16)])
}

/// How to unwind from a function's first instruction.
pub fn entry<M: Machine>() -> CommonInformationEntry {
    let pushed = M::CALL_PUSHES.then_some(Offset(Register(M::DWARF_STACK_AND_RETURN[1]), -8));
    common::<M>([without_frame::<M>()].into_iter().chain(pushed))
}

/// What changes from [`entry`] on, in code whose host has had the steps of its frame marked.
pub fn function<M: Machine>(code: &Code, address: Address) -> FrameDescriptionEntry {
    let mut entry = FrameDescriptionEntry::new(address, code.instructions_size);
    let ([stack, returns], frame) = (M::DWARF_STACK_AND_RETURN.map(Register), frame_pointer::<M>());
    let saved = || code.saved_registers.iter().map(|&(register, at)| (Register(M::dwarf_number(register)), at));
    for site in &code.sites {
        let rules: Vec<_> = match site.kind {
            SiteKind::Frame(FrameStep::Pushed) => vec![Cfa(stack, 16), Offset(returns, -8), Offset(frame, -16)],
            SiteKind::Frame(FrameStep::Linked) => vec![Cfa(frame, 16)],
            SiteKind::Frame(FrameStep::Saved) => {
                saved().map(|(register, at)| Offset(register, at as i32 - code.frame_size as i32)).collect()
            }
            SiteKind::Frame(FrameStep::Popped) => {
                let restored = saved().map(|(register, _)| Restore(register));
                [RememberState, without_frame::<M>(), Restore(returns)].into_iter().chain(restored).collect()
            }
            SiteKind::Frame(FrameStep::Left) => vec![RestoreState],
            _ => continue,
        };
        rules.into_iter().for_each(|rule| entry.add_instruction(site.offset, rule));
    }
    entry
}
