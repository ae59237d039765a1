//! Runs phases on graph text, for snapshot tests.
//!
//! The result is text again, in which every value and block keeps the name that you gave it. So an edit in one place
//! of a test changes no other line of its snapshot.
//!
//! ```
//! let after = sargasso::testing::after_named("canonicalize", "
//!     entry: Start
//!         x = Parameter(index: 0) : i32
//!         same = Add(x, 0)
//!         Return(same)
//! ");
//! assert_eq!(after, "entry: Start\n    x = Parameter(index: 0) : i32\n    Return(x)\n");
//! ```

use crate::phases::{IntoSystem, Phase, PhaseError, Suite, suites};
use crate::{BuildError, FunctionBuilder, FunctionType, Signature, SpeculationLog};
use sargasso_ir::text::{self, File, FunctionText, Names, NamingRuntime, ParseError};
use sargasso_ir::{GraphWorld, Runtime};
use sargasso_phases::{Runner, Verifying};
use std::panic::Location;
use std::rc::Rc;

/// The text after one phase of yours.
///
/// # Panics
/// If the text is wrong, or the phase gives up or breaks the graph.
#[track_caller]
pub fn after<Marker>(phase: impl IntoSystem<(), (), Marker>, text: &str) -> String {
    expect(Pipeline::new([Phase::required(std::any::type_name_of_val(&phase), phase)]).run(text))
}

/// The text after a standard phase, or after one of the suites `high`, `mid`, `low` and `all`.
///
/// # Panics
/// As [`after`], or if nothing has that name.
#[track_caller]
pub fn after_named(name: &str, text: &str) -> String {
    expect(Pipeline::new(expect(suites::named(name))).run(text))
}

/// The text of the function that `body` builds, before any phase.
///
/// # Panics
/// If the builder is used wrongly.
#[track_caller]
pub fn text_of<F: FunctionType>(body: impl FnOnce(&FunctionBuilder<'_, '_>)) -> String {
    expect(Pipeline::new([]).build(&Signature::of::<F>(), body))
}

#[track_caller]
fn expect<T>(result: Result<T, impl std::fmt::Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// Why a [`Pipeline`] has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is wrong.
    #[error(transparent)]
    Parse(#[from] ParseError),
    /// The builder was used wrongly.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// A phase has given up, or has broken the graph.
    #[error("in `{0}`: {1}")]
    Phase(String, PhaseError),
}

/// Any phases, with any runtime. It verifies the graph after each phase.
pub struct Pipeline {
    world: GraphWorld,
    runner: Runner,
    runtime: Rc<dyn Runtime>,
    /// The same, unless it is yours.
    naming: Option<Rc<NamingRuntime>>,
}

impl Pipeline {
    /// These phases, with a runtime that takes any name for a type or a function, and knows nothing of them. It
    /// inlines the functions that a text marks `inline`.
    pub fn new(phases: impl Into<Suite>) -> Self {
        let mut world = GraphWorld::default();
        let naming = Rc::new(NamingRuntime::default());
        Self { runner: Runner::new(phases.into(), &mut world), world, runtime: naming.clone(), naming: Some(naming) }
    }

    /// The same phases with your runtime.
    #[must_use]
    pub fn runtime(self, runtime: impl Runtime) -> Self {
        Self { runtime: Rc::new(runtime), naming: None, ..self }
    }

    /// Runs the phases on each function of a text. Blocks without a header come back without one.
    ///
    /// # Errors
    /// If the text is wrong, or a phase fails.
    pub fn run(&mut self, text: &str) -> Result<String, Error> {
        let File { functions } = File::parse(text)?;
        self.naming.iter().try_for_each(|naming| naming.add_bodies(&functions, &mut self.world))?;
        let mut printed =
            functions.iter().map(|function| self.run_function(function)).collect::<Result<Vec<_>, _>>()?;
        let is_bare = matches!(functions[..], [FunctionText { signature: None, .. }]);
        Ok(if is_bare { printed.remove(0) } else { text::print_file(printed) })
    }

    fn run_function(&mut self, function: &FunctionText<'_>) -> Result<String, Error> {
        let names = self.world.build(self.runtime.clone(), |g| function.build(g))?;
        self.run_phases(&function.name)?;
        Ok(self.world.with_graph(|g| match &function.signature {
            Some((_, result)) => {
                let mark = if function.is_inline { "inline " } else { "" };
                mark.to_owned() + &text::print_function(&function.name, g, &names, *result)
            }
            None => text::print_named(g, &names),
        }))
    }

    /// Runs the phases on the function that `body` builds, which is called `main`.
    ///
    /// # Errors
    /// If the builder is used wrongly, or a phase fails.
    #[track_caller]
    pub fn build(
        &mut self,
        signature: &Signature,
        body: impl FnOnce(&FunctionBuilder<'_, '_>),
    ) -> Result<String, Error> {
        let (log, caller) = (SpeculationLog::default(), Location::caller());
        self.world.build(self.runtime.clone(), |g| sargasso_frontend::build(g, signature, &log, caller, body))?;
        self.run_phases("main")?;
        let result = signature.result.map(crate::Type::class);
        Ok(text::print_file([self.world.with_graph(|g| text::print_function("main", g, &Names::default(), result))]))
    }

    fn run_phases(&mut self, function: &str) -> Result<(), Error> {
        self.runner.run(&mut self.world, &mut Verifying).map_err(|error| Error::Phase(function.to_owned(), error))
    }
}
