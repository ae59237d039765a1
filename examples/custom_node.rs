//! A node kind of one's own, a phase that finds places for it, and the phase's snapshot test.
//!
//! `cargo run --example custom_node`
#![allow(unsafe_code)]

use sargasso::ir::interpreter::{Evaluated, Run};
use sargasso::ir::nodes::{Below, Select, Sub};
use sargasso::ir::{Builder, Evaluate, Fold, Graph, InferStamp, IntStamp, Lower, Node, NodeId, Stamp};
use sargasso::phases::{Phase, Query};
use sargasso::{Jit, Options};

/// `x - y` of unsigned integers, or 0 if `y` is greater.
#[derive(Node, Clone, Copy)]
#[node(uniform, stamp, fold, evaluate, lower)]
pub struct SaturatingSub {
    /// What is subtracted from.
    #[input(int)]
    pub x: NodeId,
    /// What is subtracted.
    #[input(int)]
    pub y: NodeId,
}

/// The result is at most `x`, which the plain nodes do not show.
impl InferStamp for SaturatingSub {
    fn stamp(&self, g: &Graph) -> Stamp {
        let x = g.int_stamp(self.x);
        if x.min() >= 0 { IntStamp::range(x.bits(), 0, x.max()).into() } else { IntStamp::any(x.bits()).into() }
    }
}

impl Fold for SaturatingSub {
    fn fold(&self, g: &mut Graph) -> Option<NodeId> {
        if self.x == self.y {
            return Some(g.int_like(self.x, 0));
        }
        (g.as_int(self.y) == Some(0)).then_some(self.x)
    }
}

impl Evaluate for SaturatingSub {
    fn evaluate(&self, run: &mut Run) -> Evaluated {
        Ok(run.bits(self.x).saturating_sub(run.bits(self.y)).into())
    }
}

impl Lower for SaturatingSub {
    fn lower(&self, b: &mut Builder) -> Option<NodeId> {
        let Self { x, y } = *self;
        let (condition, if_true, if_false) = (b.add(Below { x, y }), b.int_like(x, 0), b.add(Sub { x, y }));
        Some(b.add(Select { condition, if_true, if_false }))
    }
}

/// Turns `x < y ? 0 : x - y` into one node.
pub fn find_saturation(selects: Query<(&NodeId, &Select)>, mut g: Graph) {
    for (&id, select) in &selects {
        if let (Some(Below { x, y }), Some(difference)) = (g.get(select.condition), g.get::<Sub>(select.if_false))
            && (difference.x, difference.y, g.as_int(select.if_true)) == (x, y, Some(0))
        {
            let saturating = g.add(SaturatingSub { x, y });
            g.replace(id, saturating);
        }
    }
    g.canonicalize();
}

/// Compiles a range check that only the new node's stamp can remove.
///
/// # Errors
/// If compiling or calling fails.
pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let phase = || Phase::optional("find-saturation", find_saturation);
    let jit = Jit::with_options(Options::default().phases(move |suite| suite.insert_after("canonicalize", phase())))?;
    let fits_a_byte = jit.compile::<fn(u8, u32) -> bool>("fits_a_byte", |b| {
        let (x, y) = (b.cast(b.parameter(0), sargasso::Type::U32), b.parameter(1));
        b.ret(b.lt(b.select(b.lt(x, y), 0, b.sub(x, y)), 256));
    })?;
    println!("{}", fits_a_byte.code().ok_or("it has no code")?.disassemble());

    let distance = jit.compile::<fn(u32, u32) -> u32>("distance", |b| {
        let [x, y] = b.parameters().map(|value| b.input(value));
        let both = b.or(b.node(SaturatingSub { x, y }), b.node(SaturatingSub { x: y, y: x }));
        b.ret(b.cast(both, sargasso::Type::U32));
    })?;
    // SAFETY: both only compute.
    assert_eq!(unsafe { (fits_a_byte.call(3, 9)?, distance.call(3, 9)?, distance.call(9, 4)?) }, (true, 6, 5));
    Ok(())
}

#[test]
fn the_phase_finds_a_saturating_subtraction_and_no_other() {
    let text = "
        entry: Start
            x = Parameter(index: 0) : i32 [0, 255]
            y = Parameter(index: 1) : i32
            less = Below(x, y)
            difference = Sub(x, y)
            saturated = Select(less, 0, difference)
            other = Select(less, 1, difference)
            both = Xor(saturated, other)
            Return(both)
    ";
    insta::assert_snapshot!(sargasso::testing::after(find_saturation, text), @r"
    entry: Start
        x = Parameter(index: 0) : i32 [0, 255]
        y = Parameter(index: 1) : i32
        difference = Sub(x, y) : i32
        less = Below(x, y)
        other = Select(less, 1, difference) : i32
        saturated = SaturatingSub(x, y) : i32 [0, 255]
        both = Xor(other, saturated) : i32
        Return(both)
    ");
}
