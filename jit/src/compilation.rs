//! The runtime of one compilation: the embedder's, with the JIT's functions and assumptions.

use crate::definition::{Definition, Origin};
use crate::inlining::Inlinable;
use crate::jit::Shared;
use crate::slot::Slot;
use hashbrown::HashMap;
use sargasso_frontend::{Built, Callee, Guess, SpeculationLog, check_signatures};
use sargasso_ir::inlining::Policy;
use sargasso_ir::nodes::{FrameState, SafepointCall, StubCall, Trap};
use sargasso_ir::runtime::{self, Advice, Call, Functions, Handler, Hunch, Lowering, Objects, SourcePlace};
use sargasso_ir::{Bailout, Builder, FunctionId, Graph, NodeId, Runtime, VerifyError};
use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The functions that a text can name.
pub type Scope = Rc<HashMap<Arc<str>, Arc<Slot>>>;

pub struct Compilation {
    pub jit: Arc<Shared>,
    pub slot: Arc<Slot>,
    pub built: RefCell<Built>,
    pub scope: Option<Scope>,
    log: SpeculationLog,
    /// Its own body, if callers may copy that.
    inlinable: RefCell<Option<Inlinable>>,
    /// The definition that each callee had when it was first asked about.
    definitions: RefCell<HashMap<FunctionId, Option<Arc<Definition>>>>,
}

impl Compilation {
    pub fn new(slot: &Arc<Slot>, scope: Option<Scope>, log: &SpeculationLog) -> Self {
        let (built, inlinable, definitions) = Default::default();
        Self { jit: slot.jit.clone(), slot: slot.clone(), built, scope, log: log.clone(), inlinable, definitions }
    }

    /// Keeps the graph that has just been built, if the function may be inlined.
    pub fn keep_body(&self, g: &Graph<'_>) {
        let built = self.built.borrow();
        if let Some(advice) = built.advice.filter(|_| !self.jit.options.interpret) {
            let callees = built.callees.iter().filter_map(|callee| self.own(callee)).map(|slot| Arc::downgrade(&slot));
            self.inlinable.replace(Some(Inlinable::new(g, &built, advice, callees.collect())));
            self.jit.has_inlinable.store(true, Relaxed);
        }
    }

    fn definition_of(&self, function: FunctionId) -> Option<Arc<Definition>> {
        let current =
            || self.slot_of(function).filter(|slot| !Arc::ptr_eq(slot, &self.slot))?.definition.lock().clone();
        self.definitions.borrow_mut().entry(function).or_insert_with(current).clone()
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

    pub fn take_origin(&self) -> Origin {
        let Built { callees, validity, guesses, declined, .. } = self.built.take();
        let mut callees: Vec<_> = callees.iter().filter_map(|callee| self.own(callee)).collect();
        let pointers = callees
            .iter()
            .map(|slot| if self.jit.options.interpret { slot.pointer() } else { slot.address() })
            .collect();
        // A frame's own function is kept alive by whoever has called it, or by its thread.
        callees.retain(|callee| !Arc::ptr_eq(callee, &self.slot));
        let (log, inlinable) = (self.log.clone(), self.inlinable.take());
        Origin { callees, pointers, validity, guesses, declined, log, wrong_guess: Default::default(), inlinable }
    }

    pub fn slot_of(&self, function: FunctionId) -> Option<Arc<Slot>> {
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
        self.jit.has_inlinable.load(Relaxed)
    }

    fn policy(&self) -> Option<&dyn Policy> {
        Some(&**self.jit.options.inlining_policy.as_ref()?)
    }

    fn callee(&self, g: &Graph<'_>, call: &Call, function: FunctionId) -> runtime::Callee {
        let describe = |definition: Arc<Definition>| {
            Some(definition.origin.inlinable.as_ref()?.describe(g, call, [&self.log, &definition.origin.log]))
        };
        let unknown = runtime::Callee { size: 0, compiled_size: 0, advice: Advice::NO_BODY };
        self.definition_of(function).and_then(describe).unwrap_or(unknown)
    }

    fn inline(
        &self,
        b: &mut Builder<'_, '_>,
        call: &Call,
        callee: FunctionId,
        handler: Handler<'_>,
    ) -> Result<Option<NodeId>, Bailout> {
        let definition = self.definition_of(callee);
        let body = definition.as_ref().and_then(|definition| definition.origin.inlinable.as_ref());
        let body = body.ok_or_else(|| Bailout::new("a function that has no body was to be inlined"))?;
        let renumbering = body.share_with(&mut self.built.borrow_mut());
        body.graph.decode(b, call, handler, &renumbering)
    }

    /// Only a guard with a guess moves, as only for that does the embedder expect the code to become outdated.
    fn speculate(&self, g: &Graph<'_>, state: NodeId, hunch: Hunch, instead_of: Option<Trap>) -> Option<Trap> {
        let frame = g.get::<FrameState>(state).filter(|frame| frame.function != FrameState::NO_FUNCTION)?;
        let (original, mut built) = (instead_of.filter(|trap| !trap.fails)?, self.built.borrow_mut());
        let location = built.guesses.get(original.speculation? as usize)?.location;
        let name = match hunch {
            Hunch::IndexRanges => "a loop's indexes are all in range",
            Hunch::ConditionalChecks => "a loop's conditional guards hold before it",
            _ => "a loop's guards hold before it",
        };
        let guess = Guess { name, site: u64::from(frame.function.0) << 32 | u64::from(frame.offset), location };
        let is_known = built.declined.contains(&guess);
        Some(Trap { speculation: Some((!is_known).then(|| built.speculate(guess, &self.log))??), ..original })
    }

    fn function_name(&self, function: FunctionId) -> String {
        match self.built.borrow().callees.get(function) {
            Some(callee) => callee.name().to_owned(),
            None if function == FrameState::NO_FUNCTION => FrameState::NO_NAME.to_owned(),
            None => self.jit.options.runtime.functions().function_name(function),
        }
    }

    fn function_named(&self, name: &str) -> Option<FunctionId> {
        match self.scope.as_ref().and_then(|scope| scope.get(name)) {
            Some(slot) => Some(self.built.borrow_mut().callees.insert(slot.clone())),
            None if name == FrameState::NO_NAME => Some(FrameState::NO_FUNCTION),
            None => self.jit.options.runtime.functions().function_named(name),
        }
    }

    fn source_of(&self, function: FunctionId, offset: u32) -> Option<SourcePlace> {
        let line = match function {
            FrameState::NO_FUNCTION => *self.built.borrow().lines.get(offset as usize)?,
            inlined => *self.definition_of(inlined)?.origin.inlinable.as_ref()?.lines.get(offset as usize)?,
        };
        Some(SourcePlace { file: line.location.file().to_owned(), line: line.location.line() })
    }

    fn pointer_to(&self, function: FunctionId) -> Option<u64> {
        self.slot_of(function).map(|slot| slot.pointer())
    }

    fn fingerprint_tag(&self) -> u64 {
        self.jit.tag()
    }
}
