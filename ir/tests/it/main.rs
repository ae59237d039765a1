//! Tests of the IR through its public interface. `SARGASSO_SOAK=1` runs the random ones a hundred times as long.

mod control_flow;
mod detached;
mod editing;
mod folding;
mod int_stamps;
mod lattice;
mod programs;
mod references;
mod scale;
mod schedule;
mod support;
mod text;
mod verifier;
