//! Serves the VM's requests: decides how often and how hard each is tried, and who hears of it.

use crate::attempt::{self, Attempt, Effort, Installed, Setback};
use crate::config::Config;
use crate::dumps::{Dumps, tell};
use crate::failures::{Diagnosis, Failures};
use crate::metadata::VmMetadata;
use crate::options::FailureAction;
use crate::replay::{Recording, Setting};
use crate::statistics::Statistics;
use crate::stubs::Stubs;
use crate::watcher::Watcher;
use crate::{Address, Options, Recorder, Unsupported, Vm, VmConfiguration};
use sargasso_compiler::CompileError;
use sargasso_ir::Budget;
use sargasso_java::{MethodFilter, MethodName};
use sargasso_view::Dump;
use serde::{Deserialize, Serialize};
use std::cell::LazyCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// How often a method is compiled for one request, if classes keep changing under it.
const MAX_POSTPONEMENTS: usize = 3;

/// A request to compile a method.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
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
    Installed(Installed),
    /// The VM should ask again.
    Postponed,
    /// The method stays with C1, for this reason.
    Refused(String),
    /// The compiler has failed, and the user wants the process to end then.
    Fatal,
}

/// How the process's allocator tells what the calling thread holds, in bytes.
#[derive(Clone, Copy)]
pub struct MemoryMeter {
    /// What it holds now.
    pub in_use: fn() -> usize,
    /// The most that it has held since this was last called.
    pub take_peak: fn() -> usize,
}

/// The compiler of one VM. All of its compiler threads share it.
pub struct Jit {
    config: Arc<Config>,
    options: Options,
    meter: MemoryMeter,
    /// What each recording starts with, if the options can lead to one.
    setting: Option<Setting>,
    dumps: Dumps,
    failures: Failures,
    stubs: OnceLock<Result<Stubs, CompileError>>,
    statistics: Mutex<Statistics>,
}

/// One request while it is served.
struct Service<'a> {
    jit: &'a Jit,
    vm: &'a Rc<dyn Vm>,
    attempt: Attempt<'a>,
    watcher: Watcher<'a>,
    /// It takes questions to the VM, and most requests need none.
    name: &'a dyn Fn() -> MethodName,
}

impl Jit {
    /// Reads the VM's configuration and the options.
    ///
    /// # Errors
    /// If Sargasso would compile wrongly for this VM, or an option is wrong.
    pub fn new(configuration: VmConfiguration, vm: Rc<dyn Vm>, meter: MemoryMeter) -> Result<Self, Unsupported> {
        let recorder = Recorder::new(vm);
        let (config, options) = (Config::new(&configuration, &recorder)?, Options::parse(&configuration.properties)?);
        if !options.disabled_phases.is_empty() {
            attempt::suite(&options)
                .map_err(|error| Unsupported(format!("-Dsargasso.DisablePhases is wrong: {error}.")))?;
        }
        if let Some(levels) = &options.dump {
            let phases = [
                &["parse", "high", "mid", "low"],
                &*attempt::suite(&options).map(|it| it.all_names()).unwrap_or_default(),
            ]
            .concat();
            for pattern in levels.unknown_among(&phases) {
                tell(&format!("Sargasso has no phase to dump for `{pattern}`; it has: {}", phases.join(", ")));
            }
        }
        if !options.ignored.is_empty() {
            tell(&format!("Sargasso ignores these options of Graal's: {}", options.ignored.join(", ")));
        }
        if options.show_configuration {
            tell(&format!("Sargasso {} is the top-tier compiler", env!("CARGO_PKG_VERSION")));
        }
        let records = options.record_for_replay.is_some() || options.failure_action >= FailureAction::Diagnose;
        let setting = records.then(|| Setting::new(configuration, &options, recorder.exchanges()));
        let (dumps, (failures, stubs, statistics)) = (Dumps::new(&options), Default::default());
        Ok(Self { config: Arc::new(config), options, meter, setting, dumps, failures, stubs, statistics })
    }

    /// The statistics so far, if the user has asked for them.
    pub fn report(&self) -> Option<String> {
        self.options.statistics.then(|| self.statistics().to_string())
    }

    fn statistics(&self) -> MutexGuard<'_, Statistics> {
        self.statistics.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Frees the memory that the calling thread keeps for its next compilation.
    pub fn release_memory(&self) {
        attempt::drop_tools();
        self.statistics().note_release((self.meter.in_use)());
    }

    /// Compiles a method and installs it. Whatever goes wrong, a panic included, costs only this method.
    pub fn compile(&self, vm: &Rc<dyn Vm>, task: Task) -> Outcome {
        let panicked = |payload| Outcome::Refused(CompileError::of_panic(payload).to_string());
        catch_unwind(AssertUnwindSafe(|| self.serve(vm, task))).unwrap_or_else(panicked)
    }

    fn serve(&self, vm: &Rc<dyn Vm>, task: Task) -> Outcome {
        let name = LazyCell::new(|| {
            let metadata = VmMetadata::new(vm.clone(), self.config.clone(), task);
            MethodName::of(&metadata, metadata.root())
        });
        let (Self { config, options, .. }, name) = (self, &|| name.clone());
        let mut watcher = Watcher::new(options);
        let (result, effort) = match self.stubs.get_or_init(|| Stubs::install(config, &**vm)) {
            Ok(stubs) => {
                let budget = Budget { memory_in_use: self.meter.in_use, ..options.budget };
                let attempt = Attempt { config, options, stubs, task, effort: options.effort, budget };
                let mut service = Service { jit: self, vm, attempt, watcher, name };
                let result = service.compile();
                watcher = service.watcher;
                (result, service.attempt.effort)
            }
            Err(error) => (Err(error.clone().into()), options.effort),
        };
        if options.statistics {
            let peak = (self.meter.take_peak)();
            self.statistics().note(&result, effort > options.effort, &watcher.timings, peak, name);
        }
        match result {
            Ok(installed) => Outcome::Installed(installed),
            Err(Setback::ForNow) => Outcome::Postponed,
            Err(setback) if setback.is_failure() && options.failure_action == FailureAction::ExitVM => Outcome::Fatal,
            Err(setback) => Outcome::Refused(setback.to_string()),
        }
    }
}

impl Service<'_> {
    fn compile(&mut self) -> Result<Installed, Setback> {
        let mut postponements = 0;
        loop {
            match (self.try_once(), self.attempt.effort) {
                (Err(Setback::ForNow), _) if postponements + 1 < MAX_POSTPONEMENTS => postponements += 1,
                (Err(Setback::ForGood(CompileError::OverBudget(_))), Effort::Full) => {
                    self.attempt.effort = Effort::LessInlining
                }
                (Err(Setback::ForGood(CompileError::OverBudget(_))), Effort::LessInlining) => {
                    self.attempt.effort = Effort::Economy
                }
                (Err(setback), _) if setback.is_failure() => return self.fail(setback),
                (result, _) => return result,
            }
        }
    }

    fn is_chosen_by(&self, filter: Option<&MethodFilter>) -> bool {
        filter.is_some_and(|filter| filter.matches(&(self.name)()))
    }

    /// One try, with the trace, the dump and the recording that the options ask for.
    fn try_once(&mut self) -> Result<Installed, Setback> {
        let (Jit { options, dumps, .. }, id) = (self.jit, self.attempt.task.id);
        let is_watched = (dumps.is_wanted() || options.trace_inlining)
            && (options.method_filter.is_none() || self.is_chosen_by(options.method_filter.as_ref()));
        let name = is_watched.then(|| (self.name)().without_parameters());
        self.watcher.traced = name.clone().filter(|_| options.trace_inlining);
        let mut dump = name.filter(|_| dumps.is_wanted()).map(|name| dumps.begin(&name));
        let is_recorded = self.is_chosen_by(options.record_for_replay.as_ref());
        let result = if is_recorded || options.check_replay {
            let (result, recorder) = self.record(dump.as_mut());
            if is_recorded {
                dumps.save_recording(&self.recording(&recorder, &result), id);
            }
            if options.check_replay { self.check_replay(&recorder, dump.as_ref(), result) } else { result }
        } else {
            self.attempt.run(self.vm.clone(), &mut self.watcher, dump.as_mut())
        };
        dump.into_iter().for_each(|dump| dumps.deliver(&dump, id));
        result
    }

    fn record(&mut self, dump: Option<&mut Dump>) -> (Result<Installed, Setback>, Rc<Recorder>) {
        let recorder = Rc::new(Recorder::new(self.vm.clone()));
        (self.attempt.run(recorder.clone(), &mut self.watcher, dump), recorder)
    }

    fn recording(&self, recorder: &Recorder, result: &Result<Installed, Setback>) -> Recording {
        let setting = self.jit.setting.clone().expect("the options ask for recordings");
        Recording::new(setting, (self.name)().without_parameters(), &self.attempt, recorder.exchanges(), result)
    }

    fn check_replay(
        &self,
        recorder: &Recorder,
        dump: Option<&Dump>,
        result: Result<Installed, Setback>,
    ) -> Result<Installed, Setback> {
        // A budget does not run out at the same place twice.
        if matches!(result, Err(Setback::ForGood(CompileError::OverBudget(_)))) {
            return result;
        }
        let (replay, attempt) = (Rc::new(recorder.replay()), Attempt { budget: Budget::default(), ..self.attempt });
        // A dump has questions of its own.
        let (mut watcher, mut dump) =
            (Watcher::new(attempt.options), dump.map(|dump| self.jit.dumps.begin(dump.name())));
        let repeats = attempt.run(replay.clone(), &mut watcher, dump.as_mut()) == result;
        if repeats && replay.was_followed() {
            result
        } else {
            Err(Setback::Fault("the compilation does not repeat from its recording".to_owned()))
        }
    }

    /// Does what the options ask for on a failure. Compiling again to diagnose it may succeed.
    fn fail(&mut self, setback: Setback) -> Result<Installed, Setback> {
        let Jit { options, failures, dumps, .. } = self.jit;
        let action = failures.next_action(options);
        if action == FailureAction::Silent {
            return Err(setback);
        }
        let name = (self.name)();
        tell(&format!("Sargasso has failed to compile {}: {setback}", name.to_string().escape_debug()));
        if action == FailureAction::Print {
            return Err(setback);
        }
        let mut dump = Dump::new(&name.without_parameters());
        let (result, recorder) = self.record(Some(&mut dump));
        let diagnosis = Diagnosis { first: &setback, dump: &dump, recording: &self.recording(&recorder, &result) };
        dumps.save_diagnosis(&diagnosis, self.attempt.task.id);
        result.ok().filter(|_| action != FailureAction::ExitVM).ok_or(setback)
    }
}
