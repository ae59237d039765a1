//! One try at a method, from its bytecode to installed code.

use crate::config::Config;
use crate::install::{self, Rejection};
use crate::lowering::{colors, lower_runtime_operations};
use crate::metadata::VmMetadata;
use crate::options::Crash;
use crate::runtime::HotSpot;
use crate::shapes::MethodShapes;
use crate::stubs::Stubs;
use crate::watcher::Watcher;
use crate::{Options, Task, Vm, stress};
use sargasso_backend::Backend;
use sargasso_backend_x64::X64;
use sargasso_compiler::{CompileError, Compiler, Observer, Request};
use sargasso_ir::{Bailout, Budget, Graph, Runtime};
use sargasso_java::{Metadata, MethodName};
use sargasso_phases::{Phase, Suite, UnknownPhase, suites};
use sargasso_view::Dump;
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

/// How much is spent on a method. One that is over its budget gets the next.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub enum Effort {
    /// All that the options allow.
    #[default]
    Full,
    /// Only the smallest callees are inlined.
    LessInlining,
    /// The same, and only the economy suite runs.
    Economy,
}

/// Code that is in use.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Installed {
    /// The bytes of bytecode in the method itself.
    pub own_bytecodes: u32,
    /// The bytes of bytecode that were inlined.
    pub inlined_bytecodes: u32,
    /// The size of the code.
    pub code_bytes: u32,
}

/// Why a try has left no code.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Setback {
    /// The classes have changed, or the code cache is full.
    #[error("the code could not be installed yet")]
    ForNow,
    /// The method cannot be compiled, or the compiler has failed.
    #[error(transparent)]
    ForGood(#[from] CompileError),
    /// The compiler has done something wrong that only shows afterwards.
    #[error("{0}")]
    Fault(String),
}

impl Setback {
    /// Whether the compiler is at fault, rather than the method or the moment.
    pub fn is_failure(&self) -> bool {
        !matches!(self, Self::ForNow | Self::ForGood(CompileError::Bailout(_)))
    }
}

thread_local!(static TOOLS: RefCell<Option<(Compiler, Backend<X64>)>> = const { RefCell::new(None) });

/// Drops what this thread reuses from one compilation to the next.
pub fn drop_tools() {
    TOOLS.take();
}

pub fn suite(options: &Options) -> Result<Suite, UnknownPhase> {
    let uses_zgc = |host: &dyn Runtime| {
        (host as &dyn Any).downcast_ref::<HotSpot>().is_some_and(|host| host.config().zgc.is_some())
    };
    let mut suite = suites::all();
    suite.insert_before("lower-custom", Phase::required("lower-runtime-operations", lower_runtime_operations))?;
    suite.insert_before("lower-type-tests", Phase::required("pin-mirrors", colors::pin_mirrors).only_if(uses_zgc))?;
    if options.stress.guards {
        let seed = options.stress_seed;
        let fail_guards = move |mut g: Graph| stress::fail_guards(&mut g, seed);
        suite.insert_after("lower-guards", Phase::required("fail-guards", fail_guards))?;
    }
    let disabled: std::collections::BTreeSet<_> = options.disabled_phases.iter().collect();
    disabled.into_iter().try_for_each(|name| suite.disable(name))?;
    Ok(suite)
}

/// All that a compilation is a function of, apart from the VM's answers.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub config: &'a Arc<Config>,
    pub options: &'a Options,
    pub stubs: &'a Stubs,
    pub task: Task,
    pub effort: Effort,
    pub budget: Budget,
}

impl Attempt<'_> {
    fn host(&self, vm: Rc<dyn Vm>) -> HotSpot {
        let policy = self.options.policy(self.config.flags.inlines, self.effort);
        HotSpot::new(VmMetadata::new(vm, self.config.clone(), self.task), policy)
    }

    /// Compiles the method and installs it. Whatever goes wrong, a panic included, is a setback.
    pub fn run(&self, vm: Rc<dyn Vm>, watcher: &mut Watcher, dump: Option<&mut Dump>) -> Result<Installed, Setback> {
        watcher.begin(self.task.id, self.effort);
        // A panic outside the compiler proper drops the tools too.
        let run = AssertUnwindSafe(|| {
            let mut tools = TOOLS.take().unwrap_or_else(|| {
                let options = self.options.clone();
                (Compiler::new(move || suite(&options).expect("the options were checked")), Backend::default())
            });
            let result = self.compile(&Rc::new(self.host(vm.clone())), &*vm, &mut tools, watcher, dump);
            // What a compilation over its budget has grown would count against the next.
            TOOLS.set(Some(tools).filter(|_| !matches!(result, Err(Setback::ForGood(CompileError::OverBudget(_))))));
            result
        });
        catch_unwind(run).unwrap_or_else(|payload| Err(CompileError::of_panic(payload).into()))
    }

    fn compile(
        &self,
        host: &Rc<HotSpot>,
        vm: &dyn Vm,
        (compiler, backend): &mut (Compiler, Backend<X64>),
        watcher: &mut Watcher,
        dump: Option<&mut Dump>,
    ) -> Result<Installed, Setback> {
        let Self { options, task, budget, .. } = *self;
        let mut shapes = MethodShapes::new(host, self.stubs, task.entry.is_some(), options.stress.withheld_registers());
        let target = &mut backend.target(self.config.flags.features, &mut shapes);
        let checks_allocation = options.check_allocation || cfg!(debug_assertions);
        let request = Request { runtime: host.clone(), target, observer: watcher, dump, budget, checks_allocation };
        let code = compiler.compile(request, |b| {
            self.crash_if_asked(host)?;
            host.java.parse(b, host.metadata.root(), task.entry)
        })?;
        let start = Instant::now();
        let installed = install::method(host, vm, &task, code, shapes);
        watcher.timed("install", start.elapsed());
        installed?;
        let code_bytes = code.bytes.len() as u32;
        if task.entry.is_none() {
            host.metadata.note_compiled_size(host.metadata.root(), code_bytes);
        }
        let summary = host.java.summary();
        let mut sizes = summary.methods.iter().map(|inlined| host.metadata.method(inlined.function).code_size);
        Ok(Installed { own_bytecodes: sizes.next().unwrap_or(0), inlined_bytecodes: sizes.sum(), code_bytes })
    }

    fn crash_if_asked(&self, host: &HotSpot) -> Result<(), Bailout> {
        const MESSAGE: &str = "-Dsargasso.CrashAt asks for it";
        match &self.options.crash_at {
            Some((filter, crash)) if filter.matches(&MethodName::of(&*host.metadata, host.metadata.root())) => {
                assert!(*crash == Crash::Bailout, "{MESSAGE}");
                Err(Bailout::new(MESSAGE))
            }
            _ => Ok(()),
        }
    }
}

impl From<Rejection> for Setback {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::ForNow => Self::ForNow,
            Rejection::ForGood(reason) => Self::ForGood(reason.into()),
            Rejection::Malformed(message) => Self::Fault(format!("the installer rejects the code: {message}")),
        }
    }
}
