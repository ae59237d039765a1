//! Speculation: guards, and the states at which a slower tier resumes when one fails.
//!
//! A [`Checkpoint`] gives the state from which execution can be repeated. It holds until the next effect, so a front
//! end needs one only between an effect and the next node that deoptimizes. Such a node has no state of its own at
//! first, and so can move or vanish freely; the mid suite hands each the last checkpoint's.

use super::{LoopBegin, Not, evaluate, infer_stamp, validate};
use crate::{Data, Fold, FunctionId, Graph, Node, NodeId, NodeList, Simplify, Stamp};

/// How a frame goes on from its offset.
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub enum Resume {
    /// It executes the operation there.
    #[quiet]
    Execute,
    /// It is waiting for the call there, whose arguments it has given up.
    AfterCall,
    /// It handles the exception on top of its stack, as if the operation there had thrown it.
    Throw,
}

/// The state of one activation in the source program.
#[derive(Node, Clone, Copy)]
#[node(distinct, validate, evaluate)]
pub struct FrameState {
    /// The state of the caller that this activation was inlined into.
    #[input(state)]
    pub outer: Option<NodeId>,
    /// The locals, then the operand stack, then for each lock held its object and its
    /// [`MonitorId`](super::MonitorId). A dead slot is [`NodeId::NONE`].
    #[input(association)]
    pub values: NodeList,
    /// The function.
    pub function: FunctionId,
    /// The place in it, in the front end's own units.
    pub offset: u32,
    /// How it goes on from there.
    pub resume: Resume,
    /// The number of locals.
    pub locals: u32,
    /// The depth of the operand stack.
    pub stack: u16,
}

validate!(FrameState: |node, g| {
    node.values.len().checked_sub(node.locals as usize + usize::from(node.stack)).is_some_and(|rest| rest % 2 == 0)
        => "its values must be its locals, its stack, and two for each lock",
    g.items(node.values).iter().all(|&id| id == NodeId::NONE || g.stamp(id).class().is_some() || g.is::<super::MonitorId>(id))
        => "it can hold only values and monitors",
});
evaluate!(FrameState: |_, _| ());

impl FrameState {
    /// The function of the state that a safepoint has where the host never resumes at one.
    pub const NO_FUNCTION: FunctionId = FunctionId(u32::MAX);
    /// What graph text calls it.
    pub const NO_NAME: &str = "_";

    /// The number of locks that this activation holds.
    pub fn locks(&self) -> usize {
        (self.values.len() - self.locals as usize - usize::from(self.stack)) / 2
    }

    /// The object and the monitor of each of those, outermost first.
    pub fn held<'g>(&self, g: &'g Graph<'_>) -> &'g [[NodeId; 2]] {
        g.items(self.values)[self.values.len() - 2 * self.locks()..].as_chunks().0
    }
}

/// Execution can be repeated from `state` until the next effect.
#[derive(Node, Clone, Copy)]
#[node(fixed, simplify, evaluate)]
pub struct Checkpoint {
    /// The state.
    #[input(state)]
    pub state: NodeId,
}

evaluate!(Checkpoint: |node, run| run.last_checkpoint = Some(node.state));

impl Simplify for Checkpoint {
    fn simplify(&self, id: NodeId, g: &mut Graph<'_>) {
        // A loop's safepoint takes the first one, and the next may be fit for traps only.
        if g.is::<Checkpoint>(g.next(id)) && !g.is::<LoopBegin>(g.predecessor(id)) {
            g.remove(id);
        }
    }
}

/// What was found wrong when code deoptimizes.
#[derive(Data, Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Reason {
    /// A reference was null.
    NullCheck,
    /// An index was out of range.
    BoundsCheck,
    /// An object did not have the type that the program demands.
    TypeCheck,
    /// An array could not hold the object.
    StoreCheck,
    /// A divisor was zero, or a result overflowed.
    Arithmetic,
    /// A path was taken that the profile had never seen.
    Unreached,
    /// An object had a type that the profile had never seen.
    TypeProfile,
    /// Something was not yet loaded or linked.
    Unresolved,
    /// An exception arrived where no code was compiled for it.
    Exception,
    /// Any other rare case that the slower tier handles.
    Constraint,
    /// Something that the code assumes has stopped being true.
    Invalidated,
}

impl Reason {
    /// All reasons, each at its number.
    pub const ALL: [Self; 11] = {
        use Reason::*;
        [
            NullCheck,
            BoundsCheck,
            TypeCheck,
            StoreCheck,
            Arithmetic,
            Unreached,
            TypeProfile,
            Unresolved,
            Exception,
            Constraint,
            Invalidated,
        ]
    };
}

/// Why code deoptimizes, and what is to become of it.
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub struct Trap {
    /// What was found wrong.
    pub reason: Reason,
    /// Whether the code stays in use, as compiling it again would change nothing.
    pub keeps_code: bool,
    /// Whether the call fails, as there is no slower tier. The state then holds nothing, and the trap must keep its
    /// place among the effects.
    pub fails: bool,
    /// The host's number for the guess that failed, which it will not make again; or for the error, if the call fails.
    pub speculation: Option<u32>,
}

impl Trap {
    /// A trap that discards the code, and names no speculation.
    pub const fn new(reason: Reason) -> Self {
        Self { reason, keeps_code: false, fails: false, speculation: None }
    }

    /// A trap that makes the call fail, with the host's number for the error if it has one.
    pub const fn failure(reason: Reason, code: Option<u32>) -> Self {
        Self { reason, keeps_code: false, fails: true, speculation: code }
    }
}

/// Deoptimizes unless a condition holds. What the condition proves is anchored here.
#[derive(Node, Clone, Copy)]
#[node(fixed, deoptimizes, simplify, evaluate)]
pub struct Guard {
    /// The condition.
    #[input(condition)]
    pub condition: NodeId,
    /// Where to resume.
    #[input(state)]
    pub state: Option<NodeId>,
    /// Whether it is the opposite that must hold.
    pub negated: bool,
    /// What a failure means.
    pub trap: Trap,
}

evaluate!(Guard: |node, run| if run.holds(node.condition) == node.negated {
    return Err(run.deoptimize(node.state, node.trap));
});

impl Simplify for Guard {
    fn simplify(&self, id: NodeId, g: &mut Graph<'_>) {
        if let Some(Not { condition }) = g.get(self.condition) {
            return g.update(id, |guard| *guard = Guard { condition, negated: !self.negated, ..*self });
        }
        match g.as_truth(self.condition) {
            Some(holds) if holds != self.negated => g.remove(id),
            Some(_) => {
                let deoptimize = g.add(Deoptimize { state: self.state, trap: self.trap });
                g.set_next(g.predecessor(id), deoptimize);
                g.kill_control(id);
            }
            None => {}
        }
    }
}

/// Leaves compiled code for the slower tier.
#[derive(Node, Clone, Copy)]
#[node(sink, deoptimizes, evaluate)]
pub struct Deoptimize {
    /// Where to resume.
    #[input(state)]
    pub state: Option<NodeId>,
    /// Why.
    pub trap: Trap,
}

evaluate!(Deoptimize: |node, run| Err::<(), _>(run.deoptimize(node.state, node.trap))?);

/// Lets the host stop the thread, move objects and deoptimize the frame.
#[derive(Node, Clone, Copy)]
#[node(fixed, deoptimizes, evaluate)]
pub struct Safepoint {
    /// Where to resume.
    #[input(state)]
    pub state: Option<NodeId>,
}

evaluate!(Safepoint: |_, run| run.machine.poll()?);

/// The same value, with what a test has proved of it. It stays below that test, and costs no code.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold, validate, evaluate)]
pub struct Pi {
    /// The value.
    #[input]
    pub value: NodeId,
    /// The guard or begin that proves the fact.
    #[input(guard)]
    pub guard: NodeId,
    /// The fact.
    pub fact: Stamp,
}

infer_stamp!(Pi: |node, g| node.fact.intersect(g.stamp(node.value), g.objects()).unwrap_or(node.fact));
validate!(Pi: |node, g| { node.fact.class() == g.stamp(node.value).class() => "its fact must have its value's class", });
evaluate!(Pi: |node, run| run.bits(node.value));

impl Fold for Pi {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        g.stamp(self.value).implies(&self.fact, g.objects()).then_some(self.value)
    }
}

impl Graph<'_> {
    /// The value beneath any [`Pi`]s.
    #[inline]
    pub fn unwrap_pis(&self, mut id: NodeId) -> NodeId {
        while self.is::<Pi>(id) {
            id = self.inputs(id)[0];
        }
        id
    }

    /// The state of a safepoint at which the host never resumes.
    pub fn empty_state(&mut self) -> NodeId {
        let (function, values, resume) = (FrameState::NO_FUNCTION, NodeList::default(), Resume::Execute);
        self.add(FrameState { outer: None, values, function, offset: 0, resume, locals: 0, stack: 0 })
    }

    /// Whether the graph has a state that a slower tier could resume at.
    pub fn has_frames(&self) -> bool {
        let is_resumed = |id| self.get::<FrameState>(id).is_some_and(|frame| frame.function != FrameState::NO_FUNCTION);
        self.nodes().any(|id| is_resumed(id) && self.use_count(id) > 0)
    }

    /// A state and the states of its callers, innermost first.
    #[inline]
    pub fn frames(&self, state: NodeId) -> impl Iterator<Item = NodeId> {
        self.state_parts(state).filter(|&part| self.is::<FrameState>(part))
    }
}
