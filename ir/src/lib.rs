//! Sargasso's intermediate representation: a sea-of-nodes graph whose nodes are ECS entities.
//!
//! - A node kind is a struct that derives [`Node`]. The standard kinds in [`nodes`] use the same mechanism as yours.
//! - A [`Graph`] is the system parameter through which phases read and edit nodes; a [`GraphWorld`] owns it.
//! - A [`Builder`] appends control flow. Nodes fold and are value-numbered as they are built.
//! - A [`Runtime`] answers what differs between hosts: types, layouts, callees and lowerings.
//! - [`text::print`] gives scheduled text, which [`text::File`] reads back, and [`verify`] checks a graph's invariants.
//! - The [`interpreter`] runs a graph as it is.

extern crate self as sargasso_ir;

pub mod analysis;
pub mod budget;
mod builder;
mod data;
mod detached;
mod graph;
mod id;
pub mod inlining;
pub mod interpreter;
mod kind;
mod location;
pub mod nodes;
mod row;
pub mod runtime;
mod stamp;
pub mod text;
mod verifier;
mod virtualize;

pub use bevy_ecs;
pub use budget::{Budget, OverBudget};
pub use builder::{Builder, Label, Loop, Path, Values};
pub use data::{Data, DataHeap, Probability};
pub use detached::{DetachedGraph, Renumbering};
pub use graph::{Graph, GraphSystem, GraphWorld, Jumps, Position, Scope, Stage};
pub use id::{FieldId, FunctionId, NodeId, NodeList, NodeMap, ObjectId, TypeId};
pub use interpreter::{Evaluate, Scalar};
pub use kind::{
    Arity, EdgeShape, EdgeType, Fold, InferStamp, Kind, KindMap, Lower, Memory, Node, Role, Shape, Simplify, Validate,
};
pub use location::{Effects, Location};
pub use runtime::Runtime;
pub use sargasso_nodes_derive::{Data, Node, Text};
pub use stamp::{FloatStamp, IntStamp, Nullness, ReferenceStamp, Stamp, ValueClass};
pub use text::Text;
pub use verifier::{VerifyError, verify};
pub use virtualize::{Allocation, Cell, VirtualHeap, Virtualize, Virtualized};

/// Why a graph cannot be compiled. It costs that one compilation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Bailout(pub std::borrow::Cow<'static, str>);

impl Bailout {
    /// A bailout for this reason. Hosts count them by reason, so it should not name the function.
    pub fn new(reason: impl Into<std::borrow::Cow<'static, str>>) -> Self {
        Self(reason.into())
    }
}

/// What the derive macros' output calls.
#[doc(hidden)]
pub mod derived {
    pub use crate::data::{Packer, take};
    pub use crate::kind::{KindInfo, register};
    pub use crate::row::{Edge, RowReader, RowWriter};
    pub use inventory::submit;
}
