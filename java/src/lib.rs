//! The front end for JVM bytecode.
//!
//! [`Java`] parses methods into graphs, and is the [`Runtime`](sargasso_ir::Runtime) that answers for Java's types and
//! calls while they are optimized. All that it knows of classes comes through [`Metadata`], from a live VM or from a
//! [`ClassPath`].

mod bytecode;
mod calls;
#[cfg(feature = "class-path")]
mod class_path;
mod compilation;
mod descriptor;
mod filter;
mod flow;
pub mod intrinsics;
mod metadata;
mod objects;
mod operation;
mod parser;

#[cfg(feature = "class-path")]
pub use class_path::{ClassPath, ClassPathError};
pub use compilation::{Assumption, Guess, Java, Speculation, Summary};
pub use descriptor::{BasicType, Signature};
pub use filter::{MethodFilter, MethodName};
pub use metadata::*;
pub use operation::{Operation, RuntimeOperation};
