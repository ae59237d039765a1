//! What an embedder tells a JIT once.

use crate::host::Closure;
use crate::{Caller, Deoptimization, HostError, HostFunction};
use hashbrown::HashMap;
use sargasso_frontend::{FunctionType, Signature};
use sargasso_ir::inlining::Policy;
use sargasso_ir::nodes::Fail;
use sargasso_ir::runtime::BareRuntime;
use sargasso_ir::{Budget, Graph, Runtime, Scalar};
use sargasso_phases::{Suite, UnknownPhase, suites};
use sargasso_view::Dump;
use std::sync::Arc;

type Deoptimizer = dyn Fn(&Caller<'_>, Deoptimization) -> Result<Option<Scalar>, HostError> + Send + Sync;
type SafepointHandler = dyn Fn(&Caller<'_>) + Send + Sync;
type PhaseWatcher = dyn Fn(&str, &str, &Graph<'_>) + Send + Sync;
type DumpReader = dyn Fn(Dump) + Send + Sync;
type SuiteEdit = dyn Fn(&mut Suite) -> Result<(), UnknownPhase> + Send + Sync;

pub struct Stub {
    pub signature: Signature,
    pub closure: Closure,
}

/// How a [`Jit`](crate::Jit) compiles, and what its code can call on.
#[must_use]
pub struct Options {
    pub(crate) runtime: Arc<dyn Runtime + Send + Sync>,
    pub(crate) on_deoptimize: Option<Box<Deoptimizer>>,
    pub(crate) on_safepoint: Option<Box<SafepointHandler>>,
    pub(crate) on_phase: Option<Box<PhaseWatcher>>,
    pub(crate) on_dump: Option<Box<DumpReader>>,
    pub(crate) suite_edits: Vec<Box<SuiteEdit>>,
    pub(crate) inlining_policy: Option<Box<dyn Policy + Send + Sync>>,
    pub(crate) budget: Budget,
    pub(crate) verify: bool,
    pub(crate) interpret: bool,
    pub(crate) perf_map: bool,
    pub(crate) gdb: bool,
    stubs: HashMap<u16, Stub>,
}

impl Default for Options {
    fn default() -> Self {
        let (on_deoptimize, on_safepoint, on_phase, on_dump, suite_edits, inlining_policy, stubs) = Default::default();
        let ([verify, interpret, perf_map, gdb], runtime) = ([false; 4], Arc::new(BareRuntime));
        Self {
            runtime,
            on_deoptimize,
            on_safepoint,
            on_phase,
            on_dump,
            suite_edits,
            inlining_policy,
            budget: Budget::default(),
            verify,
            interpret,
            perf_map,
            gdb,
            stubs,
        }
    }
}

impl Options {
    /// Your objects' layout, allocation and barriers, your pinned registers, and whether loops poll.
    pub fn runtime(self, runtime: impl Runtime + Send + Sync) -> Self {
        Self { runtime: Arc::new(runtime), ..self }
    }

    /// What finishes a call whose code has deoptimized. It returns that call's result.
    pub fn on_deoptimize(
        self,
        handler: impl Fn(&Caller<'_>, Deoptimization) -> Result<Option<Scalar>, HostError> + Send + Sync + 'static,
    ) -> Self {
        Self { on_deoptimize: Some(Box::new(handler)), ..self }
    }

    /// What a thread runs at each poll while a [`SafepointRequest`](crate::SafepointRequest) lasts.
    pub fn on_safepoint(self, handler: impl Fn(&Caller<'_>) + Send + Sync + 'static) -> Self {
        Self { on_safepoint: Some(Box::new(handler)), ..self }
    }

    /// The slow path that your lowerings call as a `StubCall` or a `SafepointCall` with this number. It takes up to
    /// four arguments, and keeps every register, so it costs the fast path nothing.
    ///
    /// A stub has no handler: if it fails, unwinding starts in the caller of the function that has called it.
    pub fn stub<F: FunctionType>(mut self, number: u16, closure: impl HostFunction<F>) -> Self {
        const { assert!(F::PARAMETERS.len() <= 4, "a stub takes at most four arguments") };
        self.stubs.insert(number, Stub { signature: Signature::of::<F>(), closure: closure.erase() });
        self
    }

    /// Changes the list of phases. It is called once for each thread that compiles.
    pub fn phases(mut self, edit: impl Fn(&mut Suite) -> Result<(), UnknownPhase> + Send + Sync + 'static) -> Self {
        self.suite_edits.push(Box::new(edit));
        self
    }

    /// What decides which of the functions that allow it are inlined, in place of the default policy.
    pub fn inlining_policy(self, policy: impl Policy + Send + Sync + 'static) -> Self {
        Self { inlining_policy: Some(Box::new(policy)), ..self }
    }

    /// Switches an optional phase off.
    pub fn disable_phase(self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.phases(move |suite| suite.disable(&name))
    }

    /// Switches all optional phases off that are listed so far.
    pub fn unoptimized(self) -> Self {
        self.phases(|suite| suite.optional_names().into_iter().try_for_each(|name| suite.disable(name)))
    }

    /// Compiles in the least time that gives fair code: it switches the optional phases off that are listed so far,
    /// inlining among them, but for two cheap ones.
    pub fn economy(self) -> Self {
        self.phases(|suite| {
            suite.keep_optional(suites::is_economical);
            Ok(())
        })
    }

    /// The most that one compilation may take. One that passes it ends with
    /// [`CompileError::OverBudget`](crate::CompileError::OverBudget). It unwinds to get there, through your builder's
    /// closure too, so a program with `panic = "abort"` cannot have a budget.
    pub fn budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// Shows you each graph after each phase, with the names of the function and of the phase. The first is `parse`.
    pub fn on_phase(self, watcher: impl Fn(&str, &str, &Graph<'_>) + Send + Sync + 'static) -> Self {
        Self { on_phase: Some(Box::new(watcher)), ..self }
    }

    /// Hands you the [`Dump`] of each compilation, whether that has succeeded or not: its graphs, times and machine
    /// code, to write as pictures, as a page or for IGV. Keeping those takes many times as long as compiling.
    pub fn on_dump(self, reader: impl Fn(Dump) + Send + Sync + 'static) -> Self {
        Self { on_dump: Some(Box::new(reader)), ..self }
    }

    /// Verifies the graph after every phase, and proves the register allocation right, which takes several times as
    /// long. What your own nodes, phases and lowerings make is verified in any case.
    pub fn verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// Interprets graphs instead of compiling them, and checks each value against its stamp. Use it to tell a fault in
    /// your graph from one in the compiler.
    pub fn interpret(self, interpret: bool) -> Self {
        Self { interpret, ..self }
    }

    /// Lists each function in `/tmp/perf-PID.map`, where `perf report` finds its name.
    pub fn perf_map(self, perf_map: bool) -> Self {
        Self { perf_map, ..self }
    }

    /// Tells gdb each function's name, for backtraces and breakpoints.
    pub fn gdb(self, gdb: bool) -> Self {
        Self { gdb, ..self }
    }

    pub(crate) fn suite(&self) -> Result<Suite, UnknownPhase> {
        let mut suite = suites::all();
        self.suite_edits.iter().try_for_each(|edit| edit(&mut suite)).map(|()| suite)
    }

    /// The embedder's stub, or nothing for that of a [`Fail`].
    pub(crate) fn stub_numbered(&self, number: u32) -> Result<Option<&Stub>, String> {
        let own = || self.stubs.get(&u16::try_from(number).ok()?);
        (number != Fail::STUB).then(|| own().ok_or_else(|| format!("the options have no stub {number}"))).transpose()
    }
}
