//! An optimizing JIT compiler to embed in a virtual machine or a query engine.
//!
//! ```
//! let jit = sargasso::Jit::new()?;
//! let twice = jit.compile::<fn(i32) -> i32>("twice", |b| b.ret(b.mul(b.parameter(0), 2)))?;
//! // SAFETY: the function only computes.
//! assert_eq!(unsafe { twice.call(21) }?, 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Start with [`Jit`] and [`FunctionBuilder`]. The modules are for extending the compiler.

pub mod guides;
pub mod testing;

pub use sargasso_frontend::{
    Assumption, Block, BuildError, Callable, FunctionBuilder, FunctionType, Guess, NativeFunction, Operand, Operands,
    Place, Primitive, Reference, ReturnType, Signature, SourceLine, Speculation, SpeculationLog, Type, Value, Variable,
};
pub use sargasso_ir::nodes::Order;
pub use sargasso_ir::{Budget, FieldId, OverBudget, Scalar, TypeId};
pub use sargasso_jit::*;

/// Compiling ahead of time, into an ELF object.
pub mod aot {
    pub use sargasso_aot::*;
}

/// The graph: node kinds, stamps, the text form, and the traits through which a runtime describes its objects.
pub mod ir {
    pub use sargasso_ir::*;
    pub use sargasso_nodes_derive::{FacadeData as Data, FacadeNode as Node, FacadeText as Text};
}

/// Phases, and the lists that order them. A phase is a function that takes the [`Graph`](crate::ir::Graph), a
/// [`Query`](phases::Query) for each kind that it looks for, and a [`Local`](phases::Local) for memory that it reuses.
pub mod phases {
    pub use sargasso_ir::bevy_ecs::system::{IntoSystem, Local, Query};
    pub use sargasso_phases::{Phase, PhaseError, Suite, UnknownPhase, inlining, suites};
}

/// What the compiler did, for people: pictures, a page with every phase, and dumps for IGV and Seafoam.
pub mod view {
    pub use sargasso_view::*;
}
