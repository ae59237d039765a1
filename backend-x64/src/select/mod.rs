//! Instruction selection: one function for each node kind, which folds addresses, immediates, loads and comparisons
//! into the instructions that use them.

mod arithmetic;
mod calls;
mod conditions;
mod memory;

use crate::assembler::{Precision, Size};
use crate::operation::{Mode, Op, Source, StubCall};
use crate::{Conventions, Features};
use sargasso_backend::{Access, Constraint, Lir, Selection, Selector};
use sargasso_ir::analysis::Schedule;
use sargasso_ir::nodes::{Address, Anchor, Begin, LoopExit, Null, Parameter, Pi, Publish, SwitchTable};
use sargasso_ir::{Bailout, Graph, KindMap, Node, NodeId, ValueClass};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// The parts of operations that are too large to stand in each.
#[derive(Default)]
pub struct Details {
    pub tables: Vec<Arc<SwitchTable>>,
    pub stub_calls: Vec<StubCall>,
}

type Rule = Box<dyn Fn(&mut Select<'_, '_, '_>, NodeId)>;

#[derive(Default)]
struct Rules(KindMap<Rule>);

impl Rules {
    fn add<K: Node>(&mut self, rule: impl Fn(&mut Select<'_, '_, '_>, NodeId, K) + 'static) {
        self.0.insert(K::kind(), Box::new(move |s, id| rule(s, id, s.g.node(id))));
    }

    /// For a kind that needs no instruction of its own.
    fn skip<K: Node>(&mut self) {
        self.0.insert(K::kind(), Box::new(|_, _| {}));
    }
}

pub struct InstructionSelector {
    rules: Rules,
    pub selection: Selection<Op>,
    pub details: Details,
}

impl Default for InstructionSelector {
    fn default() -> Self {
        let mut rules = Rules::default();
        rules.skip::<Begin>();
        rules.skip::<Anchor>();
        rules.skip::<LoopExit>();
        rules.skip::<Pi>();
        rules.skip::<Parameter>();
        // Stores are never reordered with each other on x86.
        rules.skip::<Publish>();
        arithmetic::add_rules(&mut rules);
        conditions::add_rules(&mut rules);
        memory::add_rules(&mut rules);
        calls::add_rules(&mut rules);
        Self { rules, selection: Selection::default(), details: Details::default() }
    }
}

impl InstructionSelector {
    pub fn run(
        &mut self,
        g: &Graph<'_>,
        schedule: &Schedule,
        lir: &mut Lir,
        features: Features,
        conventions: &Conventions,
    ) -> Result<(), Bailout> {
        let Self { rules, selection, details } = self;
        details.tables.clear();
        details.stub_calls.clear();
        Selector::new(g, schedule, lir, selection, conventions.pinned.first().copied()).run(Op::Jump, |selector, id| {
            match rules.0.get(g.kind(id)) {
                Some(rule) => rule(&mut Select { selector, features, conventions, details }, id),
                None => selector.fail(format!("x86-64 has no instruction for a {:?}", g.kind(id))),
            }
        })
    }
}

/// What a rule works with.
struct Select<'s, 'a, 'w> {
    selector: &'s mut Selector<'a, 'w, Op>,
    features: Features,
    conventions: &'s Conventions,
    details: &'s mut Details,
}

impl<'a, 'w> Deref for Select<'_, 'a, 'w> {
    type Target = Selector<'a, 'w, Op>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        self.selector
    }
}

impl DerefMut for Select<'_, '_, '_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.selector
    }
}

impl Select<'_, '_, '_> {
    fn size(&self, id: NodeId) -> Size {
        Size::of_bytes(self.class(id).size())
    }

    fn precision(&self, id: NodeId) -> Precision {
        if self.class(id) == ValueClass::F32 { Precision::Single } else { Precision::Double }
    }

    /// The node's value, if it is a constant that an instruction can hold.
    fn immediate(&self, id: NodeId) -> Option<i32> {
        if self.g.is::<Null>(id) { Some(0) } else { self.g.as_int(id)?.try_into().ok() }
    }

    /// Adds the operands of an address.
    fn address(&mut self, address: NodeId, access: Access) -> Mode {
        let Address { base, index, shift, displacement } = self.g.node(address);
        self.input(base, access, Constraint::Register);
        index.inspect(|&index| self.input(index, access, Constraint::Register));
        Mode { shift: index.map(|_| shift), displacement }
    }

    /// The address of a load of the node's whole width that can move into the current instruction.
    fn whole_load(&self, id: NodeId) -> Option<NodeId> {
        self.fusable_load(id).filter(|(_, stored)| stored.size() == self.class(id).size()).map(|(address, _)| address)
    }

    /// Adds an input that may be in a register or in memory.
    fn register_or_memory(&mut self, id: NodeId, access: Access) -> Source {
        if let Some(address) = self.whole_load(id) {
            return Source::Memory(self.address(address, access));
        }
        // Float constants lie after the code; no instruction can read another sort where it is.
        let value = self.value(id);
        let can_stay = self.lir.is_computed(value) || self.class(id).is_float();
        self.operand(value, access, if can_stay { Constraint::Any } else { Constraint::Register });
        Source::Value
    }

    /// Adds an input that may be an immediate too.
    fn source(&mut self, id: NodeId, access: Access) -> Source {
        self.immediate(id).map_or_else(|| self.register_or_memory(id, access), Source::Immediate)
    }

    /// Adds an input that is an immediate or in a register.
    fn register_or_immediate(&mut self, id: NodeId) -> Source {
        self.immediate(id).map(Source::Immediate).unwrap_or_else(|| {
            self.read(id);
            Source::Value
        })
    }

    /// Emits an operation whose operands are one register and the node's result.
    fn unary(&mut self, id: NodeId, value: NodeId, operation: Op) {
        self.read(value);
        self.finish(id, operation);
    }

    /// Adds the node as the result, and emits.
    fn finish(&mut self, id: NodeId, operation: Op) {
        self.define(id);
        self.emit(operation);
    }
}
