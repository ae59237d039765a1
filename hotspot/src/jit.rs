//! Serves the VM's requests, from a method's address to installed code.

use crate::config::Config;
use crate::dumps::{Dumps, tell};
use crate::install::{self, Rejection};
use crate::lowering::lower_runtime_operations;
use crate::metadata::VmMetadata;
use crate::runtime::HotSpot;
use crate::shapes::MethodShapes;
use crate::statistics::Statistics;
use crate::stubs::Stubs;
use crate::watcher::Watcher;
use crate::{Address, Options, Recorder, Unsupported, Vm, VmConfiguration, stress};
use sargasso_backend::Backend;
use sargasso_backend_x64::X64;
use sargasso_compiler::{CompileError, Compiler, Observer, Request, panic_message};
use sargasso_ir::runtime::Functions;
use sargasso_ir::{Bailout, Graph};
use sargasso_java::{Metadata, MethodName};
use sargasso_phases::{Phase, Suite, UnknownPhase, suites};
use sargasso_view::Dump;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

/// How often a method is compiled for one request, if classes keep changing under it.
const MAX_ATTEMPTS: usize = 3;

/// A request to compile a method.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    /// The `Method`.
    pub method: Address,
    /// For on-stack replacement, the offset of the loop to enter.
    pub entry: Option<u32>,
    /// The VM's state for this compilation.
    pub state: Address,
    /// The compilation's number.
    pub id: u32,
}

/// What has become of a request.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Outcome {
    /// Its code is in use.
    Installed {
        /// The bytes of bytecode in the method itself.
        own_bytecodes: u32,
        /// The bytes of bytecode that were inlined.
        inlined_bytecodes: u32,
        /// The size of the code.
        code_bytes: u32,
    },
    /// The VM should ask again.
    Postponed,
    /// The method stays with C1, for this reason.
    Refused(String),
}

/// The compiler of one VM. All of its compiler threads share it.
pub struct Jit {
    config: Arc<Config>,
    options: Options,
    dumps: Option<Dumps>,
    stubs: OnceLock<Result<Stubs, CompileError>>,
    statistics: Mutex<Statistics>,
}

fn suite(options: &Options) -> Result<Suite, UnknownPhase> {
    let mut suite = suites::all();
    suite.insert_before("lower-custom", Phase::required("lower-runtime-operations", lower_runtime_operations))?;
    if options.stress.guards {
        let seed = options.stress_seed;
        let fail_guards = move |mut g: Graph| stress::fail_guards(&mut g, seed);
        suite.insert_after("lower-guards", Phase::required("fail-guards", fail_guards))?;
    }
    let disabled: std::collections::BTreeSet<_> = options.disabled_phases.iter().collect();
    disabled.into_iter().try_for_each(|name| suite.disable(name))?;
    Ok(suite)
}

impl Jit {
    /// Reads the VM's configuration and the options.
    ///
    /// # Errors
    /// If Sargasso would compile wrongly for this VM, or an option is wrong.
    pub fn new(configuration: &VmConfiguration, vm: &dyn Vm) -> Result<Self, Unsupported> {
        let (config, options) = (Config::new(configuration, vm)?, Options::parse(&configuration.properties)?);
        if !options.disabled_phases.is_empty() {
            suite(&options).map_err(|error| Unsupported(format!("-Dsargasso.DisablePhases is wrong: {error}.")))?;
        }
        if !options.ignored.is_empty() {
            tell(&format!("Sargasso ignores these options of Graal's: {}", options.ignored.join(", ")));
        }
        Ok(Self {
            config: Arc::new(config),
            dumps: Dumps::new(&options),
            options,
            stubs: OnceLock::new(),
            statistics: Mutex::default(),
        })
    }

    /// The statistics so far, if the user has asked for them.
    pub fn report(&self) -> Option<String> {
        self.options.statistics.then(|| self.statistics().to_string())
    }

    fn statistics(&self) -> MutexGuard<'_, Statistics> {
        self.statistics.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Compiles a method and installs it. Whatever goes wrong, a panic included, costs only this method.
    pub fn compile(&self, vm: &Rc<dyn Vm>, task: Task) -> Outcome {
        let mut watcher = Watcher::new(&self.options);
        let attempts = || {
            (0..MAX_ATTEMPTS)
                .map(|_| self.checked_attempt(vm, task, &mut watcher))
                .find(|outcome| *outcome != Outcome::Postponed)
        };
        let panicked =
            |payload: Box<_>| Some(Outcome::Refused(CompileError::Panicked(panic_message(&*payload)).to_string()));
        let outcome = catch_unwind(AssertUnwindSafe(attempts)).unwrap_or_else(panicked).unwrap_or(Outcome::Postponed);
        if self.options.statistics {
            self.count(&outcome, &watcher, || name_of(&self.host(vm.clone(), task)));
        }
        outcome
    }

    fn count(&self, outcome: &Outcome, watcher: &Watcher, name: impl FnOnce() -> String) {
        let name = matches!(outcome, Outcome::Refused(_)).then(name);
        let mut statistics = self.statistics();
        statistics.requests += 1;
        watcher.timings.steps().for_each(|(step, time)| statistics.timings.add(step, time));
        match *outcome {
            Outcome::Installed { own_bytecodes, inlined_bytecodes, code_bytes } => {
                statistics.installed += 1;
                statistics.bytecodes[0] += u64::from(own_bytecodes);
                statistics.bytecodes[1] += u64::from(inlined_bytecodes);
                statistics.code_bytes += u64::from(code_bytes);
            }
            Outcome::Postponed => statistics.postponed += 1,
            Outcome::Refused(ref reason) => statistics.note_refusal(reason, name.unwrap_or_default()),
        }
    }

    fn host(&self, vm: Rc<dyn Vm>, task: Task) -> HotSpot {
        HotSpot::new(VmMetadata::new(vm, self.config.clone(), task), self.options.policy(self.config.flags.inlines))
    }

    fn checked_attempt(&self, vm: &Rc<dyn Vm>, task: Task, watcher: &mut Watcher) -> Outcome {
        let stubs = match self.stubs.get_or_init(|| Stubs::install(&self.config, &**vm)) {
            Ok(stubs) => stubs,
            Err(error) => return Outcome::Refused(error.to_string()),
        };
        if !self.options.check_replay {
            return self.delivering(task, self.attempt(vm.clone(), stubs, task, watcher));
        }
        let recorder = Rc::new(Recorder::new(vm.clone()));
        let outcome = self.delivering(task, self.attempt(recorder.clone(), stubs, task, watcher));
        let replay = Rc::new(recorder.replay());
        let repeats = self.attempt(replay.clone(), stubs, task, &mut Watcher::new(&self.options)).0 == outcome
            && replay.was_followed();
        if repeats {
            outcome
        } else {
            Outcome::Refused("the compilation does not repeat from its recording".to_owned())
        }
    }

    /// The code is installed by now, so not even a panic in writing its dump changes the outcome.
    fn delivering(&self, task: Task, (outcome, dump): (Outcome, Option<Dump>)) -> Outcome {
        if let Some((dumps, dump)) = self.dumps.as_ref().zip(dump)
            && let Err(payload) = catch_unwind(AssertUnwindSafe(|| dumps.deliver(&dump, task.id)))
        {
            tell(&format!("Sargasso cannot dump {}: {}", dump.name().escape_debug(), panic_message(&*payload)));
        }
        outcome
    }

    fn attempt(&self, vm: Rc<dyn Vm>, stubs: &Stubs, task: Task, watcher: &mut Watcher) -> (Outcome, Option<Dump>) {
        thread_local!(static TOOLS: RefCell<Option<(Compiler, Backend<X64>)>> = const { RefCell::new(None) });
        let host = Rc::new(self.host(vm.clone(), task));
        let mut dump = watcher.begin(task.id, self.dumps.as_ref(), || method_name(&host));
        // A panic outside the compiler proper drops the tools too.
        let mut tools = TOOLS.take().unwrap_or_else(|| {
            let options = self.options.clone();
            (Compiler::new(move || suite(&options).expect("the options were checked at start-up")), Backend::default())
        });
        let result = self.compile_and_install(&host, &*vm, stubs, task, &mut tools, (watcher, dump.as_mut()));
        TOOLS.set(Some(tools));
        let outcome = match result {
            Ok(code_bytes) => {
                let sizes: Vec<_> = host
                    .java
                    .summary()
                    .methods
                    .iter()
                    .map(|inlined| host.metadata.method(inlined.function).code_size)
                    .collect();
                Outcome::Installed { own_bytecodes: sizes[0], inlined_bytecodes: sizes[1..].iter().sum(), code_bytes }
            }
            Err(Rejection::ForNow) => Outcome::Postponed,
            Err(Rejection::ForGood(reason)) => Outcome::Refused(reason.to_string()),
        };
        (outcome, dump)
    }

    /// Returns the size of the code.
    fn compile_and_install(
        &self,
        host: &Rc<HotSpot>,
        vm: &dyn Vm,
        stubs: &Stubs,
        task: Task,
        (compiler, backend): &mut (Compiler, Backend<X64>),
        (watcher, dump): (&mut Watcher, Option<&mut Dump>),
    ) -> Result<u32, Rejection> {
        let mut shapes = MethodShapes::new(host, stubs, task.entry.is_some(), self.options.stress.withheld_registers());
        let target = &mut backend.target(self.config.flags.features, &mut shapes);
        let request = Request {
            runtime: host.clone(),
            target,
            observer: watcher,
            dump,
            checks_allocation: self.options.check_allocation || cfg!(debug_assertions),
        };
        let compiled = compiler.compile(request, |b| {
            assert!(
                !self.options.crash_at.as_ref().is_some_and(|filter| filter.matches(&method_name(host))),
                "-Dsargasso.CrashAt asks for it"
            );
            host.java.parse(b, host.metadata.root(), task.entry)
        });
        let code = compiled.map_err(|error| Rejection::ForGood(Bailout::new(error.to_string())))?;
        let start = Instant::now();
        let installed = install::method(host, vm, &task, code, shapes);
        watcher.timed("install", start.elapsed());
        installed?;
        if task.entry.is_none() {
            host.metadata.note_compiled_size(host.metadata.root(), code.bytes.len() as u32);
        }
        Ok(code.bytes.len() as u32)
    }
}

fn name_of(host: &HotSpot) -> String {
    host.java.function_name(host.metadata.root())
}

fn method_name(host: &HotSpot) -> MethodName {
    MethodName::of(&*host.metadata, host.metadata.root())
}
