//! Runs a graph without compiling it, at any stage of its compilation.
//!
//! Each kind says what its nodes do through [`Evaluate`]. A [`Machine`] supplies memory and calls. Every value is
//! checked against its node's stamp, so a wrong promise or a wrong transfer function shows at once.

mod machine;
mod run;

pub use machine::{Machine, Scalar};
pub use run::{Evaluated, Exit, FrameValues, Outcome, Run};

use crate::analysis::Schedule;
use crate::nodes::Phi;
use crate::{Bailout, DetachedGraph, Graph, Node, NodeId, Role, Stamp};
use smallvec::SmallVec;
use std::cell::Cell;

/// A kind that the interpreter can run.
#[diagnostic::on_unimplemented(message = "`#[node(evaluate)]` needs `impl Evaluate for {Self}`")]
pub trait Evaluate {
    /// Does what the node does. `run` has the values of its inputs.
    ///
    /// # Errors
    /// Why the function does not go on to the next node.
    fn evaluate(&self, run: &mut Run<'_>) -> Evaluated;
}

/// A graph that is ready to be interpreted. It can be shared between threads.
pub struct Program {
    graph: DetachedGraph,
    /// The stamp of each record.
    stamps: Vec<Stamp>,
}

impl Program {
    /// Copies a graph.
    ///
    /// # Errors
    /// If it has a kind that does not implement [`Evaluate`].
    pub fn new(g: &Graph<'_>) -> Result<Self, Bailout> {
        let mut schedule = Schedule::default();
        schedule.compute(g);
        let nodes = DetachedGraph::records_of(g, &schedule);
        match nodes[1..].iter().map(|&id| g.kind(id)).find(|kind| !kind.shape().evaluates) {
            Some(kind) => Err(Bailout::new(format!("a {kind:?} cannot be interpreted"))),
            None => Ok(Self {
                graph: DetachedGraph::encode_scheduled(g, &schedule, &nodes),
                stamps: nodes.iter().map(|&id| *g.stamp(id)).collect(),
            }),
        }
    }
}

/// The values of one run of a [`Program`].
pub struct Activation<'p> {
    program: &'p Program,
    values: Vec<Cell<u64>>,
}

impl<'p> Activation<'p> {
    /// Prepares a run.
    pub fn new(program: &'p Program) -> Self {
        Self { program, values: vec![Cell::new(0); program.stamps.len()] }
    }

    /// The cells that hold references, which a collector must update whenever the machine is called. They include null
    /// and references that will not be used again.
    pub fn references(&self) -> impl Iterator<Item = &Cell<u64>> {
        let cells = self.values.iter().zip(&self.program.stamps);
        cells.filter(|(_, stamp)| matches!(stamp, Stamp::Reference(_))).map(|(cell, _)| cell)
    }

    /// Runs the program to its end.
    pub fn run(&self, arguments: &[Scalar], machine: &mut dyn Machine) -> Exit {
        let mut run = Run::new(self, arguments, machine);
        let Err(exit) = self.run_blocks(&mut run);
        exit
    }

    fn run_blocks(&self, run: &mut Run<'_>) -> Result<std::convert::Infallible, Exit> {
        let graph = &self.program.graph;
        (1..graph.blocks[0].records.start).try_for_each(|constant| run.step(constant).map(drop))?;
        let mut block = &graph.blocks[0];
        loop {
            let mut successor = 0;
            for record in block.records.clone().filter(|&record| graph.records[record as usize].kind != Phi::kind()) {
                run.is_at_split = record + 1 == block.records.end;
                successor = run.step(record)?;
            }
            let next = graph.list(&block.successors).get(successor);
            let next =
                &graph.blocks[*next.ok_or_else(|| Exit::fault("a node chose a successor that it lacks"))? as usize];
            if graph.records[next.records.start as usize].kind.shape().role == Role::Merge {
                // The phis all read their values before any of them changes.
                let incoming: SmallVec<[u64; 8]> =
                    graph.list(&block.phi_values).iter().map(|&value| run.bits(NodeId(value))).collect();
                incoming.into_iter().zip(next.records.start + 1..).try_for_each(|(bits, phi)| run.define(phi, bits))?;
            }
            block = next;
        }
    }
}
