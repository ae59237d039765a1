//! Calls and exceptions.

use super::{evaluate, infer_stamp, memory_effects, validate};
use crate::interpreter::{Evaluated, Exit, Outcome, Run};
use crate::{Data, Effects, Evaluate, FunctionId, Location, Node, NodeId, NodeList, ReferenceStamp, Stamp};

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
    /// The last argument is no argument, but a [`FunctionPointer`](super::FunctionPointer). The call names no function.
    Indirect,
}

/// A call of one of the host's functions. It is a safepoint, and may be inlined.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, memory, validate, evaluate)]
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

infer_stamp!(Invoke, NativeCall, StubCall, SafepointCall, FastPath: |node, _| node.result);
memory_effects!(Invoke: |_| Effects::ANY);
validate!(Invoke: |node, g| {
    node.dispatch != Dispatch::Indirect || g.items(node.arguments).last().is_some_and(|&target| is_word(g, target))
        => "its last argument must be a pointer",
    node.dispatch == Dispatch::Direct || !node.arguments.is_empty() => "it needs a receiver",
    node.result != Stamp::Condition => "its result must be a value or void",
});

fn is_word(g: &crate::Graph<'_>, id: NodeId) -> bool {
    g.stamp(id).class() == Some(crate::ValueClass::I64)
}

impl Evaluate for Invoke {
    fn evaluate(&self, run: &mut Run<'_>) -> Evaluated {
        let mut arguments = run.scalars(self.arguments);
        let pointer = match self.dispatch {
            Dispatch::Direct => run.machine.function_pointer(self.function)?,
            Dispatch::Indirect => arguments.pop().map_or(0, crate::Scalar::to_bits),
            Dispatch::Virtual | Dispatch::Interface => return Err(Exit::fault("a call dispatches on its receiver")),
        };
        match run.machine.invoke(pointer, &arguments, self.result.class()) {
            Err(Exit::Throw(exception)) if run.is_at_split => {
                run.exception = exception;
                Ok(Outcome::Successor(1))
            }
            result => result.map(Outcome::Bits),
        }
    }
}

/// Begins the path that a call takes when it throws. Its value is the exception.
#[derive(Node, Clone, Copy)]
#[node(begin, stamp, evaluate)]
pub struct ExceptionObject;

infer_stamp!(ExceptionObject: |_, g| g.objects().exception_stamp().unwrap_or(ReferenceStamp::ANY));
evaluate!(ExceptionObject: |_, run| run.exception);

/// Throws an exception to the function's caller.
#[derive(Node, Clone, Copy)]
#[node(sink, evaluate)]
pub struct Unwind {
    /// The exception. Null stands for an error that the host holds.
    #[input(reference)]
    pub exception: NodeId,
}

evaluate!(Unwind: |node, run| Err::<(), _>(Exit::Throw(run.bits(node.exception)))?);

/// A call with the platform's C convention. The callee neither throws nor reaches a safepoint.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, memory, validate, evaluate)]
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
validate!(NativeCall: |node, g| {
    is_word(g, node.target) => "its target must have 64 bits",
    node.result != Stamp::Condition => "its result must be a value or void",
});
evaluate!(NativeCall: |node, run| {
    run.machine.call_native(run.bits(node.target), &run.scalars(node.arguments), node.result.class())?
});

/// A call of one of the host's shared slow paths, which keeps every register. It writes nothing that the program can
/// see, and reaches no safepoint. With a condition it needs no blocks of its own, which keeps barriers small.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, evaluate)]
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

evaluate!(StubCall: |node, run| match node.condition {
    Some(condition) if !run.holds(condition) => 0,
    _ => run.machine.call_stub(node.stub, &run.scalars(node.arguments))?,
});

/// Like a [`StubCall`], but a safepoint: the stub may collect garbage, run other code or deoptimize its caller.
#[derive(Node, Clone, Copy)]
#[node(fixed, deoptimizes, stamp, memory, evaluate)]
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
evaluate!(SafepointCall: |node, run| run.machine.call_stub(node.stub, &run.scalars(node.arguments))?);

/// Keeps a value computed and alive up to here, without any code.
#[derive(Node, Clone, Copy)]
#[node(fixed, evaluate)]
pub struct Blackhole {
    /// The value.
    #[input]
    pub value: NodeId,
}

evaluate!(Blackhole: |_, _| ());

/// A few instructions that the host emits itself, as it patches them later. They may call a stub, as a [`StubCall`]
/// does, which then gives the result.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp)]
pub struct FastPath {
    /// What the instructions get in a register.
    #[input]
    pub value: NodeId,
    /// The stub's arguments. Without any there is no stub.
    #[input(association)]
    pub arguments: NodeList,
    /// The host's number for the instructions, and for their stub.
    pub stub: u32,
    /// The result's stamp.
    pub result: Stamp,
}
