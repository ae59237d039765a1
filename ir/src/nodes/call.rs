//! Calls and exceptions.

use super::{infer_stamp, memory_effects};
use crate::{Data, Effects, FunctionId, Location, Node, NodeId, NodeList, ReferenceStamp, Stamp};

/// How a call finds its code.
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub enum Dispatch {
    /// It is the named function.
    #[quiet]
    Direct,
    /// By the first argument's type, which is known to inherit the named function.
    Virtual,
    /// By the first argument's type, which may be any.
    Interface,
}

/// A call of one of the host's functions. It is a safepoint, and may be inlined.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, memory)]
pub struct Invoke {
    /// The caller's state while the call runs.
    #[input(state)]
    pub state: Option<NodeId>,
    /// The arguments; a receiver comes first.
    #[input]
    pub arguments: NodeList,
    /// The [`ExceptionObject`] that follows if the call throws. With one, the next node is a begin.
    #[successor]
    pub exception: Option<NodeId>,
    /// The call's target.
    pub function: FunctionId,
    /// How the target is found.
    pub dispatch: Dispatch,
    /// The result's stamp.
    pub result: Stamp,
    /// Whether an exception without a successor deoptimizes the caller, rather than passing through it.
    pub deoptimizes_on_throw: bool,
    /// How often the call runs for each entry into the function being compiled.
    pub frequency: f32,
    /// Whether the call is the slow path of what was inlined. It is then inlined only if it is dynamic, and a stamp
    /// comes to give its target.
    pub settled: bool,
}

infer_stamp!(Invoke, NativeCall, StubCall, SafepointCall: |node, _| node.result);
memory_effects!(Invoke: |_| Effects::ANY);

/// Begins the path that a call takes when it throws. Its value is the exception.
#[derive(Node, Clone, Copy)]
#[node(begin, stamp)]
pub struct ExceptionObject;

infer_stamp!(ExceptionObject: |_, g| g.objects().exception_stamp().unwrap_or(ReferenceStamp::NON_NULL));

/// Throws an exception to the function's caller.
#[derive(Node, Clone, Copy)]
#[node(sink)]
pub struct Unwind {
    /// The exception, which is not null.
    #[input(reference)]
    pub exception: NodeId,
}

/// A call with the platform's C convention. The callee neither throws nor reaches a safepoint.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, memory)]
pub struct NativeCall {
    /// The address of the code.
    #[input(int)]
    pub target: NodeId,
    /// The arguments.
    #[input]
    pub arguments: NodeList,
    /// The result's stamp.
    pub result: Stamp,
    /// What the callee writes.
    pub kills: Location,
}

memory_effects!(NativeCall: |node| Effects { reads: Location::Any, kills: node.kills });

/// A call of one of the host's shared slow paths, which keeps every register. It writes nothing that the program can
/// see, and reaches no safepoint. With a condition it needs no blocks of its own, which keeps barriers small.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp)]
pub struct StubCall {
    /// The rare case in which the call is made; without one it always is. A call with a result has none.
    #[input(condition)]
    pub condition: Option<NodeId>,
    /// The arguments. An [`Address`](super::Address) stands for its pointer.
    #[input(association)]
    pub arguments: NodeList,
    /// The host's number for the stub.
    pub stub: u32,
    /// The result's stamp.
    pub result: Stamp,
}

/// Like a [`StubCall`], but a safepoint: the stub may collect garbage, run other code or deoptimize its caller.
#[derive(Node, Clone, Copy)]
#[node(fixed, deoptimizes, stamp, memory)]
pub struct SafepointCall {
    /// Where to resume.
    #[input(state)]
    pub state: Option<NodeId>,
    /// The arguments.
    #[input]
    pub arguments: NodeList,
    /// The host's number for the stub.
    pub stub: u32,
    /// The result's stamp.
    pub result: Stamp,
    /// What the stub writes.
    pub kills: Location,
}

memory_effects!(SafepointCall: |node| Effects { reads: Location::Any, kills: node.kills });

/// Keeps a value computed and alive up to here, without any code.
#[derive(Node, Clone, Copy)]
#[node(fixed)]
pub struct Blackhole {
    /// The value.
    #[input]
    pub value: NodeId,
}
