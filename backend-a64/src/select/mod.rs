//! Instruction selection: one function for each node kind, which folds immediates, shifts, extensions and products into
//! the instructions that use them.

mod arithmetic;
mod conditions;
mod memory;

pub use conditions::{check, check_overflow};

use crate::A64;
use crate::assembler::{Shift, Width, is_arithmetic_immediate, is_logical_immediate};
use crate::operation::{Input, Source};
use easy_ext::ext;
use sargasso_backend::Selector;
use sargasso_ir::nodes::*;
use sargasso_ir::{Node, NodeId};

type Rules = sargasso_backend::Rules<A64>;
type Select<'a, 'w> = Selector<'a, 'w, A64>;

pub fn add_rules(rules: &mut Rules) {
    arithmetic::add_rules(rules);
    conditions::add_rules(rules);
    memory::add_rules(rules);
}

/// A second operand, and the node in its register.
type Form = (Source, NodeId);

#[ext(Inputs)]
impl Select<'_, '_> {
    fn width(&self, id: NodeId) -> Width {
        Width::of(self.class(id))
    }

    /// The node's value, if it is a known integer or null.
    fn immediate(&self, id: NodeId) -> Option<i64> {
        if self.g.is::<Null>(id) { Some(0) } else { self.g.as_int(id) }
    }

    /// The node's fields, if it is a `K` whose work can move into the current instruction.
    fn foldable<K: Node>(&self, id: NodeId) -> Option<K> {
        self.g.get(id).filter(|_| self.is_used_here_only(id))
    }

    /// Adds an input, unless all its bits are zero.
    fn register_or_zero(&mut self, id: NodeId) -> Input {
        if self.immediate(id) == Some(0) || self.g.get::<FloatConstant>(id).is_some_and(|float| float.encoding == 0) {
            return Input::Zero;
        }
        self.read(id);
        Input::Register
    }

    /// The value and the shift, if the node shifts by a constant.
    fn constant_shift(&self, id: NodeId) -> Option<(NodeId, Shift, u8)> {
        let (g, top) = (self.g, self.width(id).bits() - 1);
        let shift = match () {
            () if g.is::<Shl>(id) => Shift::Lsl,
            () if g.is::<Shr>(id) => Shift::Lsr,
            () if g.is::<Sar>(id) => Shift::Asr,
            () => g.is::<RotateLeft>(id).then_some(Shift::Ror)?,
        };
        let count = g.as_int(g.inputs(id)[1])? as u8;
        Some((g.inputs(id)[0], shift, if shift == Shift::Ror { count.wrapping_neg() } else { count } & top))
    }

    /// The form in which a logical instruction takes the node.
    fn logical_form(&self, id: NodeId) -> Form {
        match self.immediate(id).filter(|&mask| is_logical_immediate(self.width(id), mask.cast_unsigned())) {
            Some(mask) => (Source::Immediate(mask), id),
            None => self.shifted_form(id),
        }
    }

    fn shifted_form(&self, id: NodeId) -> Form {
        let shift = self.constant_shift(id).filter(|_| self.is_used_here_only(id));
        shift.map_or((Source::PLAIN, id), |(value, shift, by)| (Source::Shifted(shift, by), value))
    }

    /// The form in which a sum or a comparison takes the node.
    fn arithmetic_form(&self, id: NodeId) -> Form {
        if let Some(value) = self.immediate(id).filter(|&value| is_arithmetic_immediate(value)) {
            return (Source::Immediate(value), id);
        }
        match self.shifted_form(id) {
            (Source::Shifted(Shift::Ror, _), _) => (Source::PLAIN, id),
            (Source::Shifted(Shift::Lsl, shift @ ..=4), shifted)
                if let Some(Extend { value, from, signed, .. }) = self.foldable(shifted) =>
            {
                (Source::Extended { from, signed, shift }, value)
            }
            form => form,
        }
    }

    /// Adds a second operand.
    fn second(&mut self, (source, id): Form) -> Source {
        if !matches!(source, Source::Immediate(_)) {
            self.read(id);
        }
        source
    }
}

/// The left operand of a commutative operation, and the form of the right one, so that most is folded.
fn best_order(form: impl Fn(NodeId) -> Form, x: NodeId, y: NodeId) -> (NodeId, Form) {
    match form(y) {
        (Source::PLAIN, _) if form(x).0 != Source::PLAIN => (y, form(x)),
        right => (x, right),
    }
}
