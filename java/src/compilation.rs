//! One compilation's view of the Java world, and what the compilation has come to rely on.

use crate::flow::Flow;
use crate::intrinsics::Intrinsics;
use crate::{Metadata, parser};
use hashbrown::HashMap;
use sargasso_ir::nodes::{Reason, Trap};
use sargasso_ir::runtime::{FieldLayout, Functions, Hunch, Objects};
use sargasso_ir::{Bailout, Builder, FieldId, FunctionId, ObjectId, Runtime, Scope, TypeId};
use sargasso_phases::inlining::{Exploring, Policy};
use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

/// A fact about the classes loaded so far. The host discards the code when it stops being true.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Assumption {
    /// The class has no subclass.
    Leaf(TypeId),
    /// The abstract class or interface has this one concrete subtype.
    ConcreteSubtype(TypeId, TypeId),
    /// No subclass of the class has another implementation of this method.
    UniqueMethod(TypeId, FunctionId),
    /// Neither the class nor a subclass has a finalizer.
    NoFinalizer(TypeId),
    /// The `CallSite` has this target.
    CallSiteTarget(ObjectId, ObjectId),
}

/// What the compiler guesses of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Guess {
    /// The check with this reason passes.
    Passes(Reason),
    /// Its operand is not null, though that would be no error.
    NotNull,
    /// The array that it stores into has exactly its declared type.
    ExactArray,
    /// The intrinsic that it calls takes its fast path.
    FastPath,
    /// It can be linked, though that has failed once.
    LinksAtLast,
    /// What an optimization has guessed there.
    Hunch(Hunch),
}

impl Guess {
    /// A number that no other guess has.
    pub fn code(self) -> u8 {
        match self {
            Self::NotNull => 0,
            Self::ExactArray => 1,
            Self::FastPath => 2,
            Self::LinksAtLast => 3,
            Self::Passes(reason) => 4 + reason as u8,
            Self::Hunch(hunch) => 4 + Reason::ALL.len() as u8 + hunch as u8,
        }
    }
}

/// A guess at one instruction. Once it has failed, it is not made again.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Speculation {
    /// The method.
    pub method: FunctionId,
    /// The instruction's offset.
    pub bci: u32,
    /// The guess.
    pub guess: Guess,
}

/// What a host must know of a compilation when it installs the code.
#[derive(Default, Debug)]
pub struct Summary {
    /// What the code assumes.
    pub assumptions: Vec<Assumption>,
    /// What each number in a [`Trap`] stands for.
    pub speculations: Vec<Speculation>,
    /// The method being compiled, then one entry for each call that was inlined.
    pub methods: Vec<Scope>,
    /// Whether the code accesses memory through `Unsafe`.
    pub uses_unsafe: bool,
}

impl Summary {
    /// The greatest sum of `size` over a chain of methods that were inlined into each other.
    pub fn deepest_stack(&self, size: impl Fn(FunctionId) -> u32) -> u32 {
        let mut totals = Vec::with_capacity(self.methods.len());
        for Scope { function, caller } in &self.methods {
            totals.push(size(*function) + caller.map_or(0, |caller| totals[caller.scope as usize]));
        }
        totals.into_iter().max().unwrap_or(0)
    }
}

/// Java, for one compilation.
pub struct Java {
    pub(crate) metadata: Rc<dyn Metadata>,
    pub(crate) policy: &'static dyn Policy,
    pub(crate) summary: RefCell<Summary>,
    flows: RefCell<HashMap<FunctionId, Result<Rc<Flow>, Bailout>>>,
    pub(crate) intrinsics: RefCell<HashMap<FunctionId, Intrinsics>>,
    pub(crate) fields: RefCell<HashMap<FieldId, FieldLayout>>,
    /// For each array that is known to be stable, through how many dimensions.
    pub(crate) stable_arrays: RefCell<HashMap<ObjectId, usize>>,
    /// How many values the parser has copied from frames into states and jumps.
    pub(crate) copied_values: Cell<usize>,
}

impl Java {
    /// Starts a compilation.
    pub fn new(metadata: Rc<dyn Metadata>) -> Self {
        let (summary, flows, intrinsics, fields, stable_arrays, copied_values) = Default::default();
        Self { metadata, policy: &Exploring, summary, flows, intrinsics, fields, stable_arrays, copied_values }
    }

    /// Sets what decides which calls are inlined, by the parser and by phases.
    pub fn with_policy(self, policy: &'static dyn Policy) -> Self {
        Self { policy, ..self }
    }

    /// Builds the graph of `method`. With `entry`, it starts at that offset and takes over an interpreter's frame.
    ///
    /// # Errors
    /// If the method has no bytecode, or bytecode that cannot be compiled.
    pub fn parse(&self, b: &mut Builder<'_, '_>, method: FunctionId, entry: Option<u32>) -> Result<(), Bailout> {
        parser::parse_root(self, b, method, entry)
    }

    /// What the compilation has come to rely on so far.
    pub fn summary(&self) -> Ref<'_, Summary> {
        self.summary.borrow()
    }

    /// The source of all that it knows.
    pub fn metadata(&self) -> &dyn Metadata {
        &*self.metadata
    }

    pub(crate) fn assume(&self, assumption: Assumption) {
        let assumptions = &mut self.summary.borrow_mut().assumptions;
        if !assumptions.contains(&assumption) {
            assumptions.push(assumption);
        }
    }

    /// The trap for a guess, unless that has failed before.
    pub(crate) fn speculate(&self, speculation: Speculation, reason: Reason) -> Option<Trap> {
        (!self.metadata.has_failed(speculation)).then(|| {
            let speculations = &mut self.summary.borrow_mut().speculations;
            speculations.push(speculation);
            Trap { speculation: Some(speculations.len() as u32 - 1), ..Trap::new(reason) }
        })
    }

    /// The blocks of a method, from its ordinary entry.
    pub(crate) fn flow(&self, method: FunctionId) -> Result<Rc<Flow>, Bailout> {
        self.flows
            .borrow_mut()
            .entry(method)
            .or_insert_with(|| Flow::of(self.metadata(), method, None).map(Rc::new))
            .clone()
    }
}

impl Runtime for Java {
    fn objects(&self) -> &dyn Objects {
        self
    }

    fn functions(&self) -> &dyn Functions {
        self
    }

    fn polls_in_loops(&self) -> bool {
        true
    }

    fn interrupts_frames(&self) -> bool {
        true
    }
}
