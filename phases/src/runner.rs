//! Runs phases in order, and does what none of them should do itself: timing, verifying and reporting.

use bevy_ecs::system::{BoxedSystem, IntoSystem};
use sargasso_ir::analysis::{ControlFlow, Schedule};
use sargasso_ir::{Bailout, Graph, GraphSystem, GraphWorld, Runtime, VerifyError, verify};
use std::time::{Duration, Instant};

type HostTest = fn(&dyn Runtime) -> bool;

/// A named system.
pub struct Phase {
    name: &'static str,
    optional: bool,
    is_repeat: bool,
    concerns: HostTest,
    /// Missing in the mark at the end of a named suite.
    system: Option<BoxedSystem>,
}

impl Phase {
    /// A phase that later ones, or the back end, cannot do without.
    pub fn required<Marker>(name: &'static str, system: impl IntoSystem<(), (), Marker>) -> Self {
        Self {
            name,
            optional: false,
            is_repeat: false,
            concerns: |_| true,
            system: Some(Box::new(IntoSystem::into_system(system))),
        }
    }

    /// An optimization, which can be switched off.
    pub fn optional<Marker>(name: &'static str, system: impl IntoSystem<(), (), Marker>) -> Self {
        Self { optional: true, ..Self::required(name, system) }
    }

    /// Skips the phase, and the work of its queries, for a host that `concerns` rejects.
    pub fn only_if(self, concerns: HostTest) -> Self {
        Self { concerns, ..self }
    }

    /// Skips the phase unless the graph has been [reshaped](Graph::note_reshaping) since the last of its name ended.
    pub fn again(self) -> Self {
        Self { is_repeat: true, ..self }
    }

    fn runs(&self) -> bool {
        self.system.is_some()
    }
}

/// A name that fits no phase.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no {sort} named `{name}`; there are: {}", .known.join(", "))]
pub struct UnknownPhase {
    sort: &'static str,
    name: String,
    known: Vec<&'static str>,
}

/// Phases in order. Several may have one name.
#[derive(Default)]
pub struct Suite(Vec<Phase>);

impl<const N: usize> From<[Phase; N]> for Suite {
    fn from(phases: [Phase; N]) -> Self {
        Self(phases.into())
    }
}

impl FromIterator<Phase> for Suite {
    fn from_iter<T: IntoIterator<Item = Phase>>(phases: T) -> Self {
        Self(phases.into_iter().collect())
    }
}

impl Suite {
    /// These phases, then those of `other`.
    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Has an [`Observer`] hear, under this name, when the last of these phases has had its turn.
    pub fn named(mut self, name: &'static str) -> Self {
        self.0.push(Phase { system: None, ..Phase::required(name, || {}) });
        self
    }

    /// Puts `phase` before the first phase called `name`.
    ///
    /// # Errors
    /// If there is none.
    pub fn insert_before(&mut self, name: &str, phase: Phase) -> Result<(), UnknownPhase> {
        let index = self.find(name, "phase", Phase::runs)?;
        self.0.insert(index, phase);
        Ok(())
    }

    /// Puts `phase` after the first phase called `name`.
    ///
    /// # Errors
    /// If there is none.
    pub fn insert_after(&mut self, name: &str, phase: Phase) -> Result<(), UnknownPhase> {
        let index = self.find(name, "phase", Phase::runs)?;
        self.0.insert(index + 1, phase);
        Ok(())
    }

    /// The first phase called `name`, by itself.
    ///
    /// # Errors
    /// If there is none.
    pub fn into_phase(mut self, name: &str) -> Result<Phase, UnknownPhase> {
        self.find(name, "phase", Phase::runs).map(|index| self.0.swap_remove(index))
    }

    /// Takes out the optional phases called `name`.
    ///
    /// # Errors
    /// If there is none.
    pub fn disable(&mut self, name: &str) -> Result<(), UnknownPhase> {
        self.find(name, "optional phase", |phase| phase.optional)?;
        self.0.retain(|phase| !phase.optional || phase.name != name);
        Ok(())
    }

    /// Takes out the optional phases whose names `keeps` rejects.
    pub fn keep_optional(&mut self, keeps: impl Fn(&str) -> bool) {
        self.0.retain(|phase| !phase.optional || keeps(phase.name));
    }

    /// The names of all phases, each once.
    pub fn all_names(&self) -> Vec<&'static str> {
        self.names(Phase::runs)
    }

    /// The names of the optional phases, each once.
    pub fn optional_names(&self) -> Vec<&'static str> {
        self.names(|phase| phase.optional)
    }

    fn names(&self, eligible: fn(&Phase) -> bool) -> Vec<&'static str> {
        let mut names = Vec::new();
        for phase in self.0.iter().filter(|phase| eligible(phase)) {
            if !names.contains(&phase.name) {
                names.push(phase.name);
            }
        }
        names
    }

    fn find(&self, name: &str, sort: &'static str, eligible: fn(&Phase) -> bool) -> Result<usize, UnknownPhase> {
        let found = self.0.iter().position(|phase| eligible(phase) && phase.name == name);
        found.ok_or_else(|| UnknownPhase { sort, name: name.to_owned(), known: self.names(eligible) })
    }
}

/// Why a suite stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PhaseError {
    /// A phase gave up on this graph.
    #[error(transparent)]
    Bailout(#[from] Bailout),
    /// A phase left the graph broken.
    #[error("the graph is broken after {phase}: {error}")]
    Broken {
        /// The phase's name.
        phase: &'static str,
        /// What the verifier found.
        error: VerifyError,
    },
}

/// Watches the steps of a compilation.
#[allow(unused_variables)]
pub trait Observer {
    /// Whether the graph is verified after this phase.
    fn verifies(&self, phase: &str) -> bool {
        cfg!(debug_assertions)
    }

    /// Whether an optional phase is left out this time.
    fn skips(&mut self, phase: &str) -> bool {
        false
    }

    /// Whether [`Observer::graph`] and [`Observer::suite_ended`] are called.
    fn wants_graphs(&self) -> bool {
        false
    }

    /// Shows the graph after a phase.
    fn graph(&mut self, phase: &'static str, g: &Graph<'_>) {}

    /// Shows the graph at the end of a [named](Suite::named) suite.
    fn suite_ended(&mut self, suite: &'static str, g: &Graph<'_>) {}

    /// Reports how long a step took.
    fn timed(&mut self, step: &'static str, time: Duration) {}
}

/// Watches nothing.
impl Observer for () {}

/// Has the graph verified after every phase, in a release build too.
pub struct Verifying;

impl Observer for Verifying {
    fn verifies(&self, _: &str) -> bool {
        true
    }
}

/// A suite that is ready to run, any number of times, in one world.
pub struct Runner(Vec<Step>);

struct Step {
    name: &'static str,
    optional: bool,
    /// For a repeat, the index of the last step of its name before it.
    repeats: Option<usize>,
    concerns: HostTest,
    system: Option<GraphSystem>,
    /// The graph's count of reshapings when the step last had its turn.
    reshapings: u64,
}

impl Runner {
    /// Prepares the suite's systems, and the resources that they share.
    pub fn new(suite: Suite, world: &mut GraphWorld) -> Self {
        world.world_mut().init_resource::<Schedule>();
        world.world_mut().init_resource::<ControlFlow>();
        let mut steps: Vec<Step> = Vec::new();
        for Phase { name, optional, is_repeat, concerns, system } in suite.0 {
            let repeats = steps.iter().rposition(|earlier| is_repeat && earlier.name == name);
            let system = system.map(|system| world.prepare_boxed(system));
            steps.push(Step { name, optional, repeats, concerns, system, reshapings: 0 });
        }
        Self(steps)
    }

    /// Runs the phases on the world's graph.
    ///
    /// # Errors
    /// The first phase's that gives up, or that breaks the graph while the observer has it verified.
    pub fn run(&mut self, world: &mut GraphWorld, observer: &mut dyn Observer) -> Result<(), PhaseError> {
        let mut reshapings = world.reshapings();
        for index in 0..self.0.len() {
            let is_needless = self.0[index].repeats.is_some_and(|earlier| self.0[earlier].reshapings == reshapings);
            let step = &mut self.0[index];
            let Some(system) = &mut step.system else {
                if observer.wants_graphs() {
                    world.with_graph(|g| observer.suite_ended(step.name, g));
                }
                continue;
            };
            if !(is_needless || step.optional && observer.skips(step.name)) {
                let start = Instant::now();
                if (step.concerns)(world.runtime()) {
                    world.run(system)?;
                    reshapings = world.reshapings();
                }
                Self::finish(step.name, start, world, observer)?;
            }
            step.reshapings = reshapings;
        }
        Ok(())
    }

    /// Reports a step that has changed the graph since `start`, and verifies its result.
    ///
    /// # Errors
    /// If the observer has the graph verified, and it is broken.
    pub fn finish(
        phase: &'static str,
        start: Instant,
        world: &mut GraphWorld,
        observer: &mut dyn Observer,
    ) -> Result<(), PhaseError> {
        observer.timed(phase, start.elapsed());
        if observer.verifies(phase) {
            world.with_graph(|g| verify(g)).map_err(|error| PhaseError::Broken { phase, error })?;
        }
        if observer.wants_graphs() {
            world.with_graph(|g| observer.graph(phase, g));
        }
        Ok(())
    }
}
