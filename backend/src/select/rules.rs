//! The table with one function for each node kind, and the rules that no processor changes.

use super::{Selector, calls};
use crate::operation::Op;
use crate::{Access, Constraint, Machine, Register, Stop};
use sargasso_ir::nodes::*;
use sargasso_ir::{KindMap, Node, NodeId, ValueClass};

type Rule<M> = Box<dyn Fn(&mut Selector<'_, '_, M>, NodeId)>;

/// How each kind is selected.
pub struct Rules<M: Machine>(pub(super) KindMap<Rule<M>>);

impl<M: Machine> Rules<M> {
    /// Sets a kind's rule.
    pub fn add<K: Node>(&mut self, rule: impl Fn(&mut Selector<'_, '_, M>, NodeId, K) + 'static) {
        self.0.insert(K::kind(), Box::new(move |s, id| rule(s, id, s.g.node(id))));
    }

    /// For a kind that needs no instruction of its own.
    pub fn skip<K: Node>(&mut self) {
        self.0.insert(K::kind(), Box::new(|_, _| {}));
    }

    pub(crate) fn all() -> Self {
        let mut rules = Self(KindMap::default());
        rules.skip::<Begin>();
        rules.skip::<Anchor>();
        rules.skip::<LoopExit>();
        rules.skip::<Pi>();
        rules.skip::<Parameter>();
        rules.add_branches();
        rules.add_copies();
        calls::add_rules(&mut rules);
        M::add_rules(&mut rules);
        rules
    }

    fn add_branches(&mut self) {
        self.add(|s, _, If { condition, .. }| {
            let check = M::check(s, condition);
            s.emit_shared(Op::Branch(check));
        });
        self.add(|s, _, Switch { value, table, .. }| {
            s.read(value);
            s.temp(ValueClass::I64);
            s.temp(ValueClass::I64);
            s.selection.tables.push(table);
            s.emit_shared(Op::Switch(s.selection.tables.len() as u32 - 1));
        });
        self.add(guard);
    }

    fn add_copies(&mut self) {
        self.add(|s, id, Reinterpret { value }| s.copy(id, value, s.class(id)));
        self.add(|s, id, WordToReference { word, .. }| s.copy(id, word, ValueClass::I64));
        self.add(|s, id, ReadPinned { index }| {
            let register = pinned(s, index);
            s.define(id);
            s.emit_shared(Op::ReadPinned(register));
        });
        self.add(|s, _, WritePinned { value, index }| {
            let register = pinned(s, index);
            s.read(value);
            s.emit_shared(Op::WritePinned(register));
        });
        self.add(|s, id, FunctionPointer { function }| {
            s.define(id);
            s.emit_shared(Op::FunctionPointer(function));
        });
        self.add(|s, _, Blackhole { value }| {
            s.input(value, Access::Use, Constraint::Any);
            s.emit_shared(Op::Nothing);
        });
    }
}

fn pinned<M: Machine>(s: &mut Selector<M>, index: u8) -> Register {
    s.conventions.pinned.get(usize::from(index)).copied().unwrap_or_else(|| {
        s.fail(format!("the host pins no register {index}"));
        M::CARRIER
    })
}

fn guard<M: Machine>(s: &mut Selector<M>, id: NodeId, Guard { condition, state, negated, trap }: Guard) {
    s.stop(Stop::Trap, state);
    let g = s.g;
    let mut results = g.users(id).filter_map(|user| Some((user, g.get::<Exact>(user)?)));
    let fails = match results.find(|(user, exact)| s.is_demanded(*user) && s.is_computed_by_guard(exact)) {
        Some((result, exact)) => M::check_overflow(s, result, exact),
        None if negated => M::check(s, condition),
        None => !M::check(s, condition),
    };
    s.emit_shared(Op::Guard(fails, trap));
}

impl<M: Machine> Selector<'_, '_, M> {
    /// Whether the guard's one instruction computes the exact result too.
    pub fn is_computed_by_guard(&self, exact: &Exact) -> bool {
        let test = self
            .g
            .get::<Guard>(exact.guard)
            .filter(|guard| guard.negated)
            .and_then(|guard| self.g.get::<Overflows>(guard.condition));
        test.is_some_and(|test| (test.x, test.y, test.operation) == (exact.x, exact.y, exact.operation))
    }

    /// Makes the node a copy of the low bits of `value` that a class has.
    pub fn copy(&mut self, id: NodeId, value: NodeId, class: ValueClass) {
        self.read(value);
        self.define(id);
        self.emit_shared(Op::Copy(class));
    }
}
