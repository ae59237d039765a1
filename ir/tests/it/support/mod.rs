//! What the tests share: seeded cases, small hosts, an evaluator and random programs.

pub mod evaluator;
pub mod hierarchy;
pub mod meaning;
pub mod program;
pub mod random;
pub mod translation;

use fastrand::Rng;
use sargasso_ir::nodes::{Dispatch, FrameState, Less, Reason, Resume, Return, SwitchTable, Trap};
use sargasso_ir::runtime::{BareRuntime, Call};
use sargasso_ir::{Builder, FunctionId, Graph, GraphWorld, Node, NodeId, Probability, Stamp};
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;

pub const TRAP: Trap = Trap::new(Reason::Constraint);

/// Runs `case` with the seeds below `count`, and names the one that fails.
pub fn for_seeds(count: u64, mut case: impl FnMut(&mut Rng)) {
    let factor = if std::env::var_os("SARGASSO_SOAK").is_some() { 100 } else { 1 };
    for seed in 0..count * factor {
        let outcome = catch_unwind(AssertUnwindSafe(|| case(&mut Rng::with_seed(seed))));
        assert!(outcome.is_ok(), "seed {seed} fails");
    }
}

/// Builds a graph in the thread's world.
pub fn build<T>(body: impl FnOnce(&mut Builder<'_, '_>) -> T) -> T {
    thread_local!(static WORLD: RefCell<GraphWorld> = RefCell::default());
    WORLD.with_borrow_mut(|world| world.build(Rc::new(BareRuntime), body))
}

pub fn parameters<const N: usize>(g: &mut Graph<'_>) -> [NodeId; N] {
    [(); N].map(|()| g.add_parameter(Stamp::I32))
}

/// `x < limit`.
pub fn less_than(g: &mut Graph<'_>, x: NodeId, limit: i32) -> NodeId {
    let y = g.i32(limit);
    g.add(Less { x, y })
}

pub fn finish(b: &mut Builder<'_, '_>, value: NodeId) -> NodeId {
    b.append(Return { value: Some(value) })
}

pub fn frame_state(g: &mut Graph<'_>, outer: Option<NodeId>, locals: &[NodeId]) -> NodeId {
    let (values, locals) = (g.list(locals), locals.len() as u32);
    g.add(FrameState { outer, values, function: FunctionId(0), offset: 0, resume: Resume::Execute, locals, stack: 0 })
}

pub fn checkpoint(b: &mut Builder<'_, '_>, locals: &[NodeId]) {
    let state = frame_state(b, None, locals);
    b.checkpoint(state);
}

pub fn call(arguments: &[NodeId], state: Option<NodeId>) -> Call {
    let (function, dispatch) = (FunctionId(1), Dispatch::Direct);
    Call {
        function,
        dispatch,
        arguments: arguments.into(),
        state,
        result: Stamp::I32,
        frequency: 1.0,
        has_handler: false,
    }
}

/// A table that leads each value from 0 up to the successor of that number, and all others to the last.
pub fn dense_table(shares: &[f32]) -> Arc<SwitchTable> {
    let default = shares.len() as u32 - 1;
    let cases = (0..default).map(|case| (case as i32, case)).collect();
    Arc::new(SwitchTable { cases, default, probabilities: shares.iter().copied().map(Probability::new).collect() })
}

/// Builds `for index in 0..limit { body }`, where nine tests in ten go on.
pub fn counted_loop(b: &mut Builder<'_, '_>, limit: NodeId, body: impl FnOnce(&mut Builder<'_, '_>, NodeId)) {
    let zero = b.i32(0);
    let the_loop = b.begin_loop(&[zero], |_| true);
    let index = the_loop.values[0];
    let goes_on = b.add(Less { x: index, y: limit });
    let [inside, outside] = b.branch(goes_on, Probability::new(0.9));
    b.resume(inside);
    body(b, index);
    let next = b.add_constant(index, 1);
    b.continue_loop(&the_loop, &[next]);
    b.resume(outside);
    b.exit_loop(&the_loop);
}

pub fn all<K: Node>(g: &Graph<'_>) -> Vec<NodeId> {
    g.nodes().filter(|&id| g.is::<K>(id)).collect()
}

#[track_caller]
pub fn assert_valid(g: &Graph<'_>) {
    assert_eq!(sargasso_ir::verify(g), Ok(()));
}
