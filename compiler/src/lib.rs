//! The one driver from a graph to machine code. Every host compiles through it.

mod dumping;
mod statistics;

pub use sargasso_phases::Observer;
pub use statistics::Timings;

use dumping::Dumping;
use sargasso_backend::{Allocator, CheckError, Code, Lir, Target, check};
use sargasso_ir::analysis::Schedule;
use sargasso_ir::{Bailout, Budget, Builder, GraphWorld, OverBudget, Runtime};
use sargasso_phases::{PhaseError, Runner, Suite};
use sargasso_view::Dump;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::Instant;

/// Why a function was not compiled. The compiler stays usable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CompileError {
    /// The function has a shape that cannot be compiled.
    #[error(transparent)]
    Bailout(#[from] Bailout),
    /// The verifier found a phase's result broken.
    #[error(transparent)]
    Broken(PhaseError),
    /// The checker found the register allocation wrong.
    #[error(transparent)]
    Misallocated(#[from] CheckError),
    /// It has taken more than it may.
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
    /// The compiler, the front end or an extension panicked, with this message.
    #[error("a panic has ended the compilation: {0}")]
    Panicked(String),
}

impl CompileError {
    /// What a compilation has unwound with.
    pub fn of_panic(payload: Box<dyn std::any::Any + Send>) -> Self {
        payload.downcast_ref().map_or_else(|| Self::Panicked(panic_message(&*payload)), |&over| Self::OverBudget(over))
    }
}

impl From<PhaseError> for CompileError {
    fn from(error: PhaseError) -> Self {
        match error {
            PhaseError::Bailout(bailout) => Self::Bailout(bailout),
            broken => Self::Broken(broken),
        }
    }
}

/// What one compilation needs besides its graph.
pub struct Request<'a> {
    /// The host's answers.
    pub runtime: Rc<dyn Runtime>,
    /// The processor and the host's shapes on it.
    pub target: &'a mut dyn Target,
    /// Who sees the graphs and the times.
    pub observer: &'a mut dyn Observer,
    /// What keeps the graphs, the times and the code for people to look at, if anything does.
    pub dump: Option<&'a mut Dump>,
    /// The most that it may take. Keeping a dump counts too.
    pub budget: Budget,
    /// Whether to prove the register allocation right.
    pub checks_allocation: bool,
}

/// A request whose observer also feeds its dump.
struct Job<'a, 'o> {
    runtime: Rc<dyn Runtime>,
    target: &'a mut dyn Target,
    observer: &'a mut Dumping<'o>,
    checks_allocation: bool,
}

/// What is reused from one compilation to the next.
struct Workspace {
    world: GraphWorld,
    runner: Runner,
    lir: Lir,
    allocator: Allocator,
}

/// A compiler for one thread. Keep it: its memory and its prepared phases are what make a compilation cheap.
pub struct Compiler {
    suite: Box<dyn Fn() -> Suite>,
    /// Missing before the first compilation and after a panic.
    workspace: Option<Workspace>,
    code: Code,
}

impl Default for Compiler {
    fn default() -> Self {
        Self::new(sargasso_phases::suites::all)
    }
}

impl Compiler {
    /// A compiler that runs the phases that `suite` lists, which end with a schedule.
    pub fn new(suite: impl Fn() -> Suite + 'static) -> Self {
        Self { suite: Box::new(suite), workspace: None, code: Code::default() }
    }

    /// Compiles the graph that `front_end` builds. The result depends on nothing but that and the request.
    ///
    /// # Errors
    /// Whatever stopped this compilation, a panic included.
    pub fn compile(
        &mut self,
        Request { runtime, target, observer, dump, budget, checks_allocation }: Request<'_>,
        front_end: impl FnOnce(&mut Builder<'_, '_>) -> Result<(), Bailout>,
    ) -> Result<&Code, CompileError> {
        let mut observer = Dumping { observer, dump };
        let job = Job { runtime, target, observer: &mut observer, checks_allocation };
        let outcome = budget.enforce(|| self.run(job, front_end));
        observer.finish(outcome.as_ref().map(|()| &self.code), target);
        outcome.map(|()| &self.code)
    }

    fn run(
        &mut self,
        job: Job<'_, '_>,
        front_end: impl FnOnce(&mut Builder<'_, '_>) -> Result<(), Bailout>,
    ) -> Result<(), CompileError> {
        let (kept, code, suite) = (self.workspace.take(), &mut self.code, &self.suite);
        // A panic drops the workspace, so nothing that it left half changed is seen again.
        let (workspace, outcome) = catch_unwind(AssertUnwindSafe(|| {
            let mut workspace = kept.unwrap_or_else(|| Workspace::new(suite()));
            let outcome = workspace.compile(job, front_end, code);
            workspace.world.clear();
            (workspace, outcome)
        }))
        .map_err(CompileError::of_panic)?;
        self.workspace = Some(workspace);
        outcome
    }
}

/// The text that a panic carries.
pub fn panic_message(payload: &(dyn std::any::Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    text.unwrap_or("no message").to_owned()
}

impl Workspace {
    fn new(suite: Suite) -> Self {
        let mut world = GraphWorld::default();
        Self { runner: Runner::new(suite, &mut world), world, lir: Lir::default(), allocator: Allocator::default() }
    }

    fn compile(
        &mut self,
        Job { runtime, target, observer, checks_allocation }: Job<'_, '_>,
        front_end: impl FnOnce(&mut Builder<'_, '_>) -> Result<(), Bailout>,
        code: &mut Code,
    ) -> Result<(), CompileError> {
        let Self { world, runner, lir, allocator } = self;
        let start = Instant::now();
        world.build(runtime, front_end)?;
        world.take_failure()?;
        Runner::finish("parse", start, world, observer)?;
        runner.run(world, observer)?;

        timed(observer, "select", || {
            let schedule = std::mem::take(&mut *world.world_mut().resource_mut::<Schedule>());
            let selected = world.with_graph(|g| target.select(g, &schedule, lir));
            *world.world_mut().resource_mut::<Schedule>() = schedule;
            selected
        })?;
        let allocation = timed(observer, "allocate", || allocator.allocate(lir, target.registers()));
        if checks_allocation {
            timed(observer, "check-allocation", || check(lir, allocation))?;
        }
        world.with_graph(|g| g.check_budget());
        lir.wants_origins = observer.dump.is_some();
        Ok(timed(observer, "emit", || target.emit(lir, allocation, code))?)
    }
}

fn timed<T>(observer: &mut dyn Observer, step: &'static str, body: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = body();
    observer.timed(step, start.elapsed());
    result
}
