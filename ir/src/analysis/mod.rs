//! Analyses that the text form, the verifier, phases and back ends share. Each keeps its memory between graphs.

mod control_flow;
mod schedule;

pub use control_flow::{Block, BlockId, ControlFlow, LoopId, LoopInfo};
pub use schedule::Schedule;
