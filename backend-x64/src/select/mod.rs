//! Instruction selection: one function for each node kind, which folds addresses, immediates, loads and comparisons
//! into the instructions that use them.

mod arithmetic;
mod conditions;
mod memory;

pub use conditions::{check, check_overflow};

use crate::X64;
use crate::assembler::{Precision, Size};
use crate::operation::Source;
use easy_ext::ext;
use sargasso_backend::{Access, Constraint, Selector};
use sargasso_ir::nodes::Null;
use sargasso_ir::{NodeId, ValueClass};

type Rules = sargasso_backend::Rules<X64>;
type Select<'a, 'w> = Selector<'a, 'w, X64>;

pub fn add_rules(rules: &mut Rules) {
    arithmetic::add_rules(rules);
    conditions::add_rules(rules);
    memory::add_rules(rules);
}

#[ext(Inputs)]
impl Select<'_, '_> {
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
        let can_stay = self.zero_extended(id).is_none() && {
            let value = self.value(id);
            self.lir.is_computed(value) || self.class(id).is_float()
        };
        self.input(id, access, if can_stay { Constraint::Any } else { Constraint::Register });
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
}
