//! Turns states into the frames of the LIR. A virtual object's contents count as a frame too.

use super::Selector;
use crate::{Frame, Machine, Origin, Stop, Value, VirtualLayout};
use sargasso_ir::nodes::*;
use sargasso_ir::{NodeId, NodeList, ValueClass};
use std::ops::Range;

impl<M: Machine> Selector<'_, '_, M> {
    /// Lets the host stop at the pending instruction and see `state`.
    pub fn stop(&mut self, stop: Stop, state: Option<NodeId>) {
        (self.pending.stop, self.pending.state) = (stop, state.map(|state| self.frame(state)));
    }

    /// The index of a state's innermost frame. Outer frames are shared.
    fn frame(&mut self, state: NodeId) -> u32 {
        let g = self.g;
        let first_new = self.lir.frames.len();
        for id in g.state_parts(state) {
            let known = self.is_demanded(id);
            if !known {
                self.selection.nodes[id].value = Value(self.lir.frames.len() as u32 + 1);
            }
            if let Some(inner) = self.lir.frames[first_new..].last_mut() {
                inner.outer = Some(self.selection.nodes[id].value.0 - 1);
            }
            if known {
                break;
            }
            self.push_frame(id);
        }
        self.selection.nodes[state].value.0 - 1
    }

    fn push_frame(&mut self, id: NodeId) {
        let frame = if let Some(VirtualState { object, values, fields, .. }) = self.g.get(id) {
            self.lir.objects.push(VirtualLayout { object: self.g.node(object), fields });
            let (function, object) = (FrameState::NO_FUNCTION, Some(self.lir.objects.len() as u32 - 1));
            let values = self.push_values(values);
            Frame { outer: None, values, function, offset: 0, resume: Resume::Execute, locals: 0, stack: 0, object }
        } else {
            let FrameState { values, function, offset, resume, locals, stack, .. } = self.g.node(id);
            let values = self.push_values(values);
            Frame { outer: None, values, function, offset, resume, locals, stack: stack.into(), object: None }
        };
        self.lir.frames.push(frame);
    }

    fn push_values(&mut self, values: NodeList) -> Range<u32> {
        let start = self.lir.frame_values.len() as u32;
        for &id in self.g.items(values) {
            let value = id.present().map_or(Value::NONE, |id| self.value_in_state(id));
            self.lir.frame_values.push(value);
        }
        start..self.lir.frame_values.len() as u32
    }

    fn value_in_state(&mut self, id: NodeId) -> Value {
        let g = self.g;
        if let Some(VirtualObject { number, .. }) = g.get(id) {
            return self.lir.add_value(ValueClass::I32, Origin::Virtual(number));
        }
        if g.is::<ElidedLock>(id) && !self.is_demanded(id) {
            let record = Origin::ElidedLock(self.reserve_slot(8));
            self.selection.nodes[id].value = self.lir.add_value(ValueClass::I64, record);
        }
        // A host can widen a reference itself when it deoptimizes.
        let narrow = g.get::<Decompress>(id).filter(|_| g.users(id).all(|user| g.is_state(user)));
        self.value(narrow.map_or(id, |narrow| narrow.value))
    }
}
