//! The standard node kinds. None of them is particular to a source language.

mod arithmetic;
mod bitwise;
mod branch;
mod call;
mod condition;
mod constant;
mod control;
mod division;
mod escape;
mod float;
mod host;
mod memory;
mod object;
mod state;
mod typing;

pub use arithmetic::*;
pub use bitwise::*;
pub use branch::*;
pub use call::*;
pub use condition::*;
pub use constant::*;
pub use control::*;
pub use division::*;
pub use escape::*;
pub use float::*;
pub use host::*;
pub use memory::*;
pub use object::*;
pub use state::*;
pub use typing::*;

use crate::{Graph, NodeId};

/// Implements `InferStamp` with one expression.
macro_rules! infer_stamp {
    ($($kind:ty),+: |$node:pat_param, $g:pat_param| $stamp:expr) => {$(
        impl $crate::InferStamp for $kind {
            #[inline]
            fn stamp(&self, $g: &$crate::Graph<'_>) -> $crate::Stamp {
                let $node = self;
                $stamp.into()
            }
        }
    )+};
}
use infer_stamp;

/// Implements `Evaluate` with one expression.
macro_rules! evaluate {
    ($($kind:ty),+: |$node:pat_param, $run:pat_param| $outcome:expr) => {$(
        impl $crate::Evaluate for $kind {
            #[allow(unreachable_code, clippy::diverging_sub_expression)]
            fn evaluate(&self, $run: &mut $crate::interpreter::Run<'_>) -> $crate::interpreter::Evaluated {
                let $node = self;
                let outcome = $outcome;
                Ok($crate::interpreter::Outcome::from(outcome))
            }
        }
    )+};
}
use evaluate;

/// Implements `Validate` with conditions, each with what is wrong unless it holds.
macro_rules! validate {
    ($kind:ty: |$node:pat_param, $g:pat_param| { $($holds:expr => $problem:literal,)+ }) => {
        impl $crate::Validate for $kind {
            fn validate(&self, $g: &$crate::Graph<'_>) -> Result<(), String> {
                let $node = self;
                $(bool::then_some($holds, ()).ok_or($problem)?;)+
                Ok(())
            }
        }
    };
}
use validate;

/// Implements `Memory` with one expression.
macro_rules! memory_effects {
    ($($kind:ty),+: |$node:pat_param| $effects:expr) => {$(
        impl $crate::Memory for $kind {
            #[inline]
            fn effects(&self) -> $crate::Effects {
                let $node = self;
                $effects
            }
        }
    )+};
}
use memory_effects;

/// Implements `Virtualize` with one expression.
macro_rules! virtualize {
    ($kind:ty: |$node:pat_param, $g:ident, $heap:ident| $outcome:expr) => {
        impl $crate::Virtualize for $kind {
            fn virtualize(
                &self,
                $g: &mut $crate::Graph<'_>,
                $heap: &mut dyn $crate::VirtualHeap,
            ) -> Option<$crate::Virtualized> {
                let $node = *self;
                $outcome
            }
        }
    };
}
use virtualize;

/// Implements `Simplify` for a fixed kind whose nodes are there for their value alone.
macro_rules! removed_when_unused {
    ($($kind:ty),+) => {$(
        impl $crate::Simplify for $kind {
            fn simplify(&self, id: $crate::NodeId, g: &mut $crate::Graph<'_>) {
                if g.use_count(id) == 0 && !g.is_effect(id) {
                    g.remove(id);
                }
            }
        }
    )+};
}
use removed_when_unused;

/// Whether the operands of a commutative operation must swap for its normal form: a constant last, else the older
/// first.
#[inline]
fn out_of_order(g: &Graph<'_>, x: NodeId, y: NodeId) -> bool {
    let rank = |id| (g.role(id) == crate::Role::Constant, id);
    rank(x) > rank(y)
}
