//! The runtime of one compilation: the embedder's, with the JIT's functions and assumptions.

use crate::definition::Origin;
use crate::jit::Shared;
use crate::slot::Slot;
use hashbrown::HashMap;
use sargasso_frontend::{Built, Callee, SpeculationLog, Type};
use sargasso_ir::nodes::{Dispatch, FrameState, FunctionPointer, Invoke, Return};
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
        let pointers = callees.iter().map(|slot| Arc::as_ptr(slot).expose_provenance() as u64).collect();
        // A frame's own function is alive through whoever has called it.
        callees.retain(|callee| !Arc::ptr_eq(callee, &self.slot));
        Origin { callees, pointers, validity, guesses, declined, log: log.clone(), wrong_guess: Default::default() }
    }

    /// Checks what the verifier cannot know: that calls and returns fit their signatures.
    pub fn check_signatures(&self, g: &Graph<'_>) -> Result<(), VerifyError> {
        g.nodes().try_for_each(|id| self.check_signature(g, id).map_err(|problem| VerifyError::new(g, id, problem)))
    }

    fn check_signature(&self, g: &Graph<'_>, id: NodeId) -> Result<(), String> {
        let (built, class) = (self.built.borrow(), |&id: &NodeId| g.stamp(id).class());
        let callee = |function| {
            built
                .callees
                .get(function)
                .ok_or_else(|| format!("`{}` is no function that it can call", self.function_name(function)))
        };
        if let Some(Return { value }) = g.get(id) {
            let fits = value.as_ref().and_then(class) == self.slot.signature.result.map(Type::class);
            return if fits { Ok(()) } else { Err(format!("it does not fit {}", self.slot.signature)) };
        }
        if let Some(FunctionPointer { function }) = g.get(id) {
            return callee(function).map(drop);
        }
        match g.get::<Invoke>(id) {
            Some(
                Invoke { deoptimizes_on_throw: true, .. }
                | Invoke { dispatch: Dispatch::Virtual | Dispatch::Interface, .. },
            ) => Err("a call here is direct or indirect, and does not deoptimize".to_owned()),
            Some(Invoke { dispatch: Dispatch::Direct, function, arguments, result, .. }) => {
                let signature = callee(function)?.signature();
                let takes =
                    g.items(arguments).iter().map(class).eq(signature.parameters.iter().map(|ty| Some(ty.class())));
                let gives = result.class() == signature.result.map(Type::class);
                if takes && gives { Ok(()) } else { Err(format!("its arguments or its stamp do not fit {signature}")) }
            }
            _ => Ok(()),
        }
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
        self.built.borrow().callees.get(function).map(|callee| Arc::as_ptr(callee).expose_provenance() as u64)
    }
}
