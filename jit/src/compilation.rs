//! The runtime of one compilation: the embedder's, with the JIT's functions and assumptions.

use crate::definition::Origin;
use crate::jit::Shared;
use crate::slot::Slot;
use hashbrown::HashMap;
use sargasso_frontend::{Built, Callee, SpeculationLog, check_signatures};
use sargasso_ir::nodes::{FrameState, SafepointCall, StubCall};
use sargasso_ir::runtime::{Functions, Lowering, Objects};
use sargasso_ir::{FunctionId, Graph, NodeId, Runtime, VerifyError};
use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

const NO_NAME: &str = "_";

/// The functions that a text can name.
pub type Scope = Rc<HashMap<Arc<str>, Arc<Slot>>>;

pub struct Compilation {
    pub jit: Arc<Shared>,
    pub slot: Arc<Slot>,
    pub built: RefCell<Built>,
    pub scope: Option<Scope>,
}

impl Compilation {
    pub fn new(slot: &Arc<Slot>, scope: Option<Scope>) -> Self {
        Self { jit: slot.jit.clone(), slot: slot.clone(), built: RefCell::default(), scope }
    }

    /// Whether the graph may have nodes that neither the builder nor a standard phase has made.
    pub fn is_extended(&self) -> bool {
        self.built.borrow().has_foreign_nodes || !self.jit.foreign_phases.is_empty() || self.lowering().is_some()
    }

    fn own(&self, callee: &Arc<dyn Callee>) -> Option<Arc<Slot>> {
        let slot = (callee.clone() as Arc<dyn Any + Send + Sync>).downcast::<Slot>().ok()?;
        Arc::ptr_eq(&slot.jit, &self.jit).then_some(slot)
    }

    /// The name of a callee that belongs to another JIT.
    pub fn foreign_callee(&self) -> Option<String> {
        self.built
            .borrow()
            .callees
            .iter()
            .find(|callee| self.own(callee).is_none())
            .map(|callee| callee.name().to_owned())
    }

    pub fn take_origin(&self, log: &SpeculationLog) -> Origin {
        let Built { callees, validity, guesses, declined, .. } = self.built.take();
        let mut callees: Vec<_> = callees.iter().filter_map(|callee| self.own(callee)).collect();
        let pointers = callees
            .iter()
            .map(|slot| if self.jit.options.interpret { slot.pointer() } else { slot.address() })
            .collect();
        // A frame's own function is kept alive by whoever has called it, or by its thread.
        callees.retain(|callee| !Arc::ptr_eq(callee, &self.slot));
        Origin { callees, pointers, validity, guesses, declined, log: log.clone(), wrong_guess: Default::default() }
    }

    pub fn callee(&self, function: FunctionId) -> Option<Arc<Slot>> {
        self.own(self.built.borrow().callees.get(function)?)
    }

    /// Checks what the verifier cannot know: that calls and returns fit their signatures.
    pub fn check_signatures(&self, g: &Graph<'_>) -> Result<(), VerifyError> {
        check_signatures(g, &self.slot.signature, &self.built.borrow().callees)?;
        g.nodes().try_for_each(|id| self.check_stub_call(g, id).map_err(|problem| VerifyError::new(g, id, problem)))
    }

    fn check_stub_call(&self, g: &Graph<'_>, id: NodeId) -> Result<(), String> {
        let (stub, arguments) = match (g.get(id), g.get(id)) {
            (Some(StubCall { stub, arguments, .. }), _) | (_, Some(SafepointCall { stub, arguments, .. })) => {
                (stub, arguments)
            }
            _ => return Ok(()),
        };
        self.jit
            .options
            .stub_numbered(stub)?
            .map_or(Ok(()), |stub| stub.signature.check_call(g, g.items(arguments), g.stamp(id)))
    }
}

impl Runtime for Compilation {
    fn objects(&self) -> &dyn Objects {
        self.jit.options.runtime.objects()
    }

    fn functions(&self) -> &dyn Functions {
        self
    }

    fn lowering(&self) -> Option<&dyn Lowering> {
        self.jit.options.runtime.lowering()
    }

    fn polls_in_loops(&self) -> bool {
        self.jit.options.runtime.polls_in_loops()
    }

    fn pinned_registers(&self) -> u8 {
        self.jit.pinned_registers
    }

    fn invalidation_flag(&self) -> Option<u64> {
        self.built.borrow().validity.as_ref().map(|validity| validity.flag())
    }
}

impl Functions for Compilation {
    fn can_inline(&self) -> bool {
        false
    }

    fn function_name(&self, function: FunctionId) -> String {
        match self.built.borrow().callees.get(function) {
            Some(callee) => callee.name().to_owned(),
            None if function == FrameState::NO_FUNCTION => NO_NAME.to_owned(),
            None => self.jit.options.runtime.functions().function_name(function),
        }
    }

    fn function_named(&self, name: &str) -> Option<FunctionId> {
        match self.scope.as_ref().and_then(|scope| scope.get(name)) {
            Some(slot) => Some(self.built.borrow_mut().callees.insert(slot.clone())),
            None if name == NO_NAME => Some(FrameState::NO_FUNCTION),
            None => self.jit.options.runtime.functions().function_named(name),
        }
    }

    fn pointer_to(&self, function: FunctionId) -> Option<u64> {
        self.callee(function).map(|slot| slot.pointer())
    }

    fn fingerprint_tag(&self) -> u64 {
        self.jit.tag()
    }
}
