//! What can go wrong in compiling a function, and in calling one.

use crate::Deoptimization;
use sargasso_compiler::CompileError;
use sargasso_frontend::{BuildError, Reference, Signature, SourceLine};
use sargasso_ir::nodes::{Reason, Trap};
use sargasso_ir::text::ParseError;
use sargasso_phases::UnknownPhase;
use std::fmt;

/// Why something was not compiled. The [`Jit`](crate::Jit) stays usable, and the function stays as it was.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The builder was used wrongly.
    #[error("in `{function}`: {error}")]
    Build {
        /// The function's name.
        function: String,
        /// The mistake, with your line.
        error: BuildError,
    },
    /// Graph text is wrong.
    #[error(transparent)]
    Parse(#[from] ParseError),
    /// The compiler gave up, or found that an extension had broken the graph.
    #[error("in `{function}`: {error}{}", .line.map(|line| format!(", from {line}")).unwrap_or_default())]
    Compile {
        /// The function's name.
        function: String,
        /// What stopped it.
        error: Box<CompileError>,
        /// The builder's call that the node at fault comes from.
        line: Option<SourceLine>,
    },
    /// A function has another signature than a handle's type.
    #[error("`{function}` is {actual}, not {wanted}")]
    Signature {
        /// The function's name.
        function: String,
        /// Its signature.
        actual: Signature,
        /// That of the handle.
        wanted: Signature,
    },
    /// An option names a phase that there is not.
    #[error(transparent)]
    Phase(#[from] UnknownPhase),
    /// The options or the processor do not allow it.
    #[error("{0}")]
    Unsupported(String),
    /// The system refused.
    #[error("cannot {0}: {1}")]
    System(&'static str, #[source] std::io::Error),
}

/// Any error of a closure that compiled code calls. A [`CallError`] in it passes on as itself.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// Why a call has no result. All cleanups on the way have run.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// This object was thrown. A closure returns it to throw to compiled code.
    #[error("the object at {:#x} was thrown", .0.0)]
    Thrown(Reference),
    /// A closure has returned this error.
    #[error(transparent)]
    Host(HostError),
    /// A check that the builder makes by itself has failed.
    #[error("{}", describe(*.0))]
    Failed(Reason),
    /// The code has reached a `trap` with this number.
    #[error("the code has trapped with the number {0}")]
    Trap(u32),
    /// The code has deoptimized, and there is no handler.
    #[error("{0}")]
    Deoptimized(Box<Deoptimization>),
    /// The function with this name was declared, but never defined.
    #[error("`{0}` is not defined")]
    Undefined(String),
    /// Arguments or a result do not fit a signature.
    #[error("{0}")]
    Signature(String),
    /// Interpreted code has done what compiled code must not, such as breaking the promise of a stamp.
    #[error("{0}")]
    Interpreter(String),
}

fn describe(reason: Reason) -> String {
    match reason {
        Reason::Arithmetic => "an integer was divided by zero".to_owned(),
        Reason::TypeCheck => "an indirect call has a callee of another signature or JIT".to_owned(),
        Reason::NullCheck => "null was thrown".to_owned(),
        Reason::Unreached => "control has reached a place that was marked as unreachable".to_owned(),
        other => format!("a check has failed: {other:?}"),
    }
}

impl CallError {
    pub(crate) fn of_failure(trap: Trap) -> Self {
        trap.speculation.map_or(Self::Failed(trap.reason), Self::Trap)
    }
}

impl From<HostError> for CallError {
    fn from(error: HostError) -> Self {
        error.downcast().map_or_else(Self::Host, |own| *own)
    }
}

/// `unwrap`, and a `main` that returns the error, show the message.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
