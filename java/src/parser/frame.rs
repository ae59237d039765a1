//! The locals, operand stack and locks of the activation being parsed, and the states made from them.
//!
//! A `long` or a `double` takes two slots, of which the second is [`NodeId::NONE`].

use super::{Outcome, Parser};
use crate::BasicType;
use crate::bytecode::malformed;
use crate::flow::contains;
use sargasso_ir::nodes::{FrameState, Parameter, Resume};
use sargasso_ir::{Bailout, Graph, NodeId, Role, ValueClass, Values};
use smallvec::SmallVec;

/// The most values that a compilation copies out of frames. Each state and each jump takes all of its frame's, so a
/// method of a few kilobytes could take gigabytes.
const MAX_COPIED_VALUES: usize = 1 << 24;

pub fn is_wide(g: &Graph<'_>, value: NodeId) -> bool {
    matches!(g.stamp(value).class(), Some(ValueClass::I64 | ValueClass::F64))
}

#[derive(Clone)]
pub struct Frame {
    /// The locals, then room for the whole stack. Popping leaves a slot as it is, so the operands of the current
    /// instruction are still there for its state.
    slots: Values,
    locals: usize,
    top: usize,
    /// Where the top was when the current instruction began.
    top_before: usize,
    /// For each lock, outermost first, its object and its `MonitorId`.
    pub locks: SmallVec<[NodeId; 4]>,
}

impl Frame {
    pub fn new(locals: usize, stack: usize) -> Self {
        Self {
            slots: Values::from_elem(NodeId::NONE, locals + stack),
            locals,
            top: locals,
            top_before: locals,
            locks: SmallVec::new(),
        }
    }

    pub fn local_count(&self) -> usize {
        self.locals
    }

    pub fn depth(&self) -> usize {
        self.top - self.locals
    }

    #[inline]
    pub fn begin_instruction(&mut self) {
        self.top_before = self.top;
    }

    pub fn set_local(&mut self, local: u16, value: NodeId, slots: usize) {
        self.slots[usize::from(local)..][..slots].fill(NodeId::NONE);
        self.slots[usize::from(local)] = value;
    }

    #[inline]
    fn push_slot(&mut self, value: NodeId) -> Outcome {
        *self.slots.get_mut(self.top).ok_or_else(|| malformed("the stack overflows"))? = value;
        self.top += 1;
        Ok(())
    }

    #[inline]
    fn pop_slots(&mut self, count: usize) -> Outcome<&[NodeId]> {
        if self.depth() < count {
            return Err(malformed("the stack underflows"));
        }
        self.top -= count;
        Ok(&self.slots[self.top..][..count])
    }

    pub fn shuffle(&mut self, popped: usize, pushed: &[u8]) -> Outcome {
        let values = SmallVec::<[NodeId; 4]>::from_slice(self.pop_slots(popped)?);
        pushed.iter().try_for_each(|&index| self.push_slot(values[usize::from(index)]))
    }

    /// Leaves only an exception on the stack.
    pub fn catch(&mut self, exception: NodeId) -> Outcome {
        self.top = self.locals;
        self.push_slot(exception)
    }

    /// Puts a value of which more is known in the place of `old`.
    pub fn refine(&mut self, old: NodeId, new: NodeId) {
        self.slots[..self.top.max(self.top_before)]
            .iter_mut()
            .filter(|slot| **slot == old)
            .for_each(|slot| *slot = new);
    }

    /// The locals that are `live`, the stack up to `top`, and the locks.
    fn values_up_to(&self, top: usize, live: &[u64]) -> Values {
        let mut values = Values::from_slice(&self.slots[..top]);
        (0..self.locals).filter(|&local| !contains(live, local)).for_each(|local| values[local] = NodeId::NONE);
        values.extend_from_slice(&self.locks);
        values
    }

    /// Takes on what [`Parser::values_for`] gave for a stack of this depth.
    pub fn restore(&mut self, values: &[NodeId], depth: usize) {
        (self.top, self.top_before) = (self.locals + depth, self.locals + depth);
        self.slots[..self.top].copy_from_slice(&values[..self.top]);
        self.locks = SmallVec::from_slice(&values[self.top..]);
    }
}

impl Parser<'_, '_, '_> {
    #[inline]
    pub(super) fn push(&mut self, value: NodeId) -> Outcome {
        self.frame.push_slot(value)?;
        if is_wide(self.b, value) { self.frame.push_slot(NodeId::NONE) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn pop(&mut self, basic: BasicType) -> Outcome<NodeId> {
        let value = self.frame.pop_slots(basic.slots())?[0];
        self.of_type(basic, value)
    }

    #[inline]
    pub(super) fn local(&self, basic: BasicType, local: u16) -> Outcome<NodeId> {
        self.of_type(basic, self.frame.slots[usize::from(local)])
    }

    #[inline]
    fn of_type(&self, basic: BasicType, value: NodeId) -> Outcome<NodeId> {
        if self.b.stamp(value).class() == basic.class() {
            Ok(value)
        } else {
            Err(malformed("an operand has the wrong type"))
        }
    }

    /// `astore` also takes a return address, which is an integer here.
    pub(super) fn store(&mut self, basic: BasicType, local: u16) -> Outcome {
        let value = if basic == BasicType::Reference { self.frame.pop_slots(1)?[0] } else { self.pop(basic)? };
        self.frame.set_local(local, value, basic.slots());
        Ok(())
    }

    /// The values that a jump brings to a block.
    pub(super) fn values_for(&self, target: u32) -> Outcome<Values> {
        self.check_size()?;
        Ok(self.copy_values(self.frame.top, self.flow.live_before(target, 0)))
    }

    fn copy_values(&self, top: usize, live: &[u64]) -> Values {
        self.java.copied_values.update(|copied| copied + top + self.frame.locks.len());
        self.frame.values_up_to(top, live)
    }

    #[inline]
    pub(super) fn check_size(&self) -> Outcome {
        if self.java.copied_values.get() > MAX_COPIED_VALUES {
            return Err(Bailout::new("the method's frames are too large for its size"));
        }
        Ok(())
    }

    /// A state with the stack as it is now.
    pub(super) fn state(&mut self, bci: u32, resume: Resume) -> NodeId {
        self.state_up_to(self.frame.top, bci, resume)
    }

    /// The state from which the current instruction starts.
    pub(super) fn state_before(&mut self) -> NodeId {
        self.state_up_to(self.frame.top_before, self.bci, Resume::Execute)
    }

    fn state_up_to(&mut self, top: usize, offset: u32, resume: Resume) -> NodeId {
        let values = self.copy_values(top, self.flow.live_before(self.block, self.position));
        let values = self.b.list(&values);
        let (locals, stack) = (self.frame.locals as u32, (top - self.frame.locals) as u16);
        let outer = self.call.and_then(|call| call.state);
        self.b.add(FrameState { outer, values, function: self.flow.id, offset, resume, locals, stack })
    }

    /// Lets an object be allocated as late as this instruction, through which it may escape.
    pub(super) fn checkpoint_for_escape(&mut self, value: NodeId) {
        let value = self.b.unwrap_pis(value);
        let is_older = self.b.role(value) == Role::Constant || self.b.is::<Parameter>(value);
        if self.b.stamp(value).class() == Some(ValueClass::Reference) && !is_older {
            self.checkpoint();
        }
    }

    /// Makes sure that what follows has a state to resume at. It comes before the instruction's pushes and effects.
    #[inline]
    pub(super) fn checkpoint(&mut self) {
        if self.b.state().is_none() && self.b.is_reachable() {
            let state = self.state_before();
            self.b.checkpoint(state);
        }
    }
}
