//! Builds a function's graph from typed values, mutable variables and blocks, and checks every step.
//!
//! The graph is built directly, so nodes fold as they arrive. Phis are made when a variable is read, and loops are
//! found when the function is finished. Embedders reach all this through the `sargasso` crate, whose tests cover it.

mod arithmetic;
mod assumption;
mod builder;
mod calls;
mod control;
mod conversion;
mod exceptions;
mod extension;
mod locks;
mod memory;
mod objects;
mod primitive;
mod reads;
mod signatures;
mod speculation;
mod ssa;
mod types;
mod value;

pub use assumption::{Assumption, Validity};
pub use builder::{BuildError, Built, FunctionBuilder, SourceLine, build};
pub use calls::{Callable, Callee, Callees};
pub use memory::Place;
pub use primitive::{FunctionType, NativeFunction, Primitive, Reference, ReturnType};
pub use signatures::check_signatures;
pub use speculation::{Guess, Speculation, SpeculationLog};
pub use types::{Signature, Type};
pub use value::{Block, Operand, Operands, Value, Variable};
