//! Finds what only the JIT can run.

use sargasso_ir::nodes::*;
use sargasso_ir::{Graph, NodeId, VerifyError};

pub fn check_stands_alone(g: &Graph<'_>) -> Result<(), VerifyError> {
    let Some((id, need)) = g.nodes().find_map(|id| Some((id, need_of(g, id)?))) else { return Ok(()) };
    Err(VerifyError::new(g, id, format!("{need} needs the JIT's runtime, and so cannot be compiled ahead of time")))
}

fn need_of(g: &Graph<'_>, id: NodeId) -> Option<&'static str> {
    let trap = g.get::<Guard>(id).map(|guard| guard.trap).or(g.get::<Deoptimize>(id).map(|exit| exit.trap));
    Some(match () {
        () if trap.is_some_and(|trap| !trap.fails) => "deoptimizing",
        () if g.is::<CheckAssumptions>(id) => "an assumption",
        () if g.is::<Safepoint>(id) => "a safepoint",
        () if g.is::<Unwind>(id) || g.is::<ExceptionObject>(id) || g.is::<Fail>(id) => "an exception or a cleanup",
        () if g.is::<StubCall>(id) || g.is::<SafepointCall>(id) => "a stub",
        () if g.is::<ThreadPointer>(id) || g.is::<ReadPinned>(id) || g.is::<WritePinned>(id) => "a pinned register",
        () => g
            .as_int(g.get::<NativeCall>(id)?.target)
            .map(|_| "a call of an address in this process, not of a symbol,")?,
    })
}
