//! What a node sees while it is evaluated, and what it can answer.

use super::{Activation, Machine, Scalar};
use crate::nodes::{Address, FrameState, Trap};
use crate::{FunctionId, Node, NodeId, NodeList, Nullness, Stamp, ValueClass};
use smallvec::SmallVec;

/// What a node has done. A number is cut or rounded to the class of the node's stamp.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Outcome {
    /// It has no value.
    Nothing,
    /// Its value has these low bits.
    Bits(u64),
    /// Its value is the float nearest to this.
    Float(f64),
    /// Control goes on at its successor with this index.
    Successor(usize),
}

macro_rules! outcomes {
    ($($type:ty: |$value:pat_param| $outcome:expr;)*) => {$(
        impl From<$type> for Outcome {
            fn from($value: $type) -> Self {
                $outcome
            }
        }
    )*};
}

outcomes! {
    (): |()| Self::Nothing;
    bool: |holds| Self::Bits(holds.into());
    u32: |bits| Self::Bits(bits.into());
    u64: |bits| Self::Bits(bits);
    i64: |value| Self::Bits(value.cast_unsigned());
    f32: |value| Self::Bits(value.to_bits().into());
    f64: |value| Self::Float(value);
}

/// The result of evaluating one node.
pub type Evaluated = Result<Outcome, Exit>;

/// One activation of the source program, as it is handed over when code deoptimizes.
#[derive(Clone, PartialEq, Debug)]
pub struct FrameValues {
    /// The function.
    pub function: FunctionId,
    /// The place in it.
    pub offset: u32,
    /// Its values in order; a dead one is `None`.
    pub values: Vec<Option<Scalar>>,
    /// How many locks it holds. They are the last of the values, two for each.
    pub locks: usize,
}

/// How a run ends.
#[derive(Clone, PartialEq, Debug)]
pub enum Exit {
    /// The function returns.
    Return(Option<Scalar>),
    /// It throws the exception at this address.
    Throw(u64),
    /// It deoptimizes into these frames, innermost first.
    Deoptimize(Trap, Vec<FrameValues>),
    /// It has done what it must not, such as dividing by zero, or what the machine cannot.
    Fault(String),
}

impl Exit {
    /// An [`Exit::Fault`].
    pub fn fault(problem: impl Into<String>) -> Self {
        Self::Fault(problem.into())
    }
}

/// A running program, as the node that is being evaluated sees it.
pub struct Run<'r> {
    /// Memory and calls.
    pub machine: &'r mut dyn Machine,
    activation: &'r Activation<'r>,
    arguments: &'r [Scalar],
    pub(crate) last_checkpoint: Option<NodeId>,
    pub(crate) exception: u64,
    /// Whether the node ends its block.
    pub(crate) is_at_split: bool,
}

impl<'r> Run<'r> {
    pub(super) fn new(activation: &'r Activation<'r>, arguments: &'r [Scalar], machine: &'r mut dyn Machine) -> Self {
        Self { machine, activation, arguments, last_checkpoint: None, exception: 0, is_at_split: false }
    }

    /// An input's bits, with zeros above: an unsigned integer, an address or a float's encoding.
    pub fn bits(&self, input: NodeId) -> u64 {
        let graph = &self.activation.program.graph;
        // An address is computed at each use, as its object may have moved.
        if graph.records[input.index()].kind == Address::kind() {
            let Address { base, index, shift, displacement } = Address::read(&mut graph.reader(input.index()));
            let offset = index.map_or(0, |index| self.bits(index) << shift);
            return self.bits(base).wrapping_add(offset).wrapping_add_signed(displacement.into());
        }
        self.activation.values[input.index()].get()
    }

    /// An input as a signed integer.
    pub fn int(&self, input: NodeId) -> i64 {
        let unused = 64 - self.width(input);
        (self.bits(input) << unused).cast_signed() >> unused
    }

    /// An input as a float.
    pub fn float(&self, input: NodeId) -> f64 {
        let bits = self.bits(input);
        if self.width(input) == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// Whether an input, a condition, holds.
    pub fn holds(&self, input: NodeId) -> bool {
        self.bits(input) != 0
    }

    /// An input's class. An address counts as a 64-bit integer.
    pub fn class(&self, input: NodeId) -> ValueClass {
        self.activation.program.stamps[input.index()].class().unwrap_or(ValueClass::I64)
    }

    /// An input's width in bits.
    pub fn width(&self, input: NodeId) -> u32 {
        8 * self.class(input).size()
    }

    /// An input with its class.
    pub fn scalar(&self, input: NodeId) -> Scalar {
        Scalar::from_bits(self.class(input), self.bits(input))
    }

    /// The items of a list input.
    pub fn items(&self, list: NodeList) -> &'r [NodeId] {
        &self.activation.program.graph.inputs[list.start as usize..][..list.len()]
    }

    /// The values of a list input.
    pub fn scalars(&self, list: NodeList) -> SmallVec<[Scalar; 8]> {
        self.items(list).iter().map(|&item| self.scalar(item)).collect()
    }

    /// The exit to `state`, or without one to the last checkpoint.
    pub fn deoptimize(&self, state: Option<NodeId>, trap: Trap) -> Exit {
        let graph = &self.activation.program.graph;
        let read = |id: NodeId| FrameState::read(&mut graph.reader(id.index()));
        let states = std::iter::successors(state.or(self.last_checkpoint).map(read), |inner| inner.outer.map(read));
        let frame = |state @ FrameState { function, offset, values, .. }| FrameValues {
            function,
            offset,
            locks: state.locks(),
            values: self.items(values).iter().map(|value| value.present().map(|value| self.scalar(value))).collect(),
        };
        Exit::Deoptimize(trap, states.map(frame).collect())
    }

    pub(crate) fn argument(&self, index: u32, stamp: &Stamp) -> Result<u64, Exit> {
        let argument = self.arguments.get(index as usize).filter(|argument| Some(argument.class()) == stamp.class());
        argument.map(|argument| argument.to_bits()).ok_or_else(|| Exit::fault("the arguments do not fit the function"))
    }

    /// Evaluates a record, and returns the index of the successor that it has chosen.
    pub(super) fn step(&mut self, record: u32) -> Result<usize, Exit> {
        let (graph, id) = (&self.activation.program.graph, NodeId(record));
        match (graph.records[id.index()].kind.0.evaluate)(&mut graph.reader(id.index()), self)? {
            Outcome::Nothing => {}
            Outcome::Bits(bits) => self.define(record, bits)?,
            Outcome::Float(value) if self.width(id) == 32 => self.define(record, (value as f32).to_bits().into())?,
            Outcome::Float(value) => self.define(record, value.to_bits())?,
            Outcome::Successor(index) => return Ok(index),
        }
        Ok(0)
    }

    pub(super) fn define(&self, record: u32, bits: u64) -> Result<(), Exit> {
        let (program, id) = (self.activation.program, NodeId(record));
        self.activation.values[id.index()].set(bits & u64::MAX >> (64 - self.width(id)));
        let stamp = &program.stamps[id.index()];
        let fits = match stamp {
            Stamp::Int(range) => range.contains(self.int(id)),
            Stamp::Float(set) => set.maybe_nan || !self.float(id).is_nan(),
            Stamp::Reference(set) => {
                set.nullness != if self.bits(id) == 0 { Nullness::Never } else { Nullness::Always }
            }
            Stamp::Void | Stamp::Condition => true,
        };
        let kind = program.graph.records[id.index()].kind;
        if fits { Ok(()) } else { Err(Exit::Fault(format!("a {kind:?} is {}, outside {stamp:?}", self.scalar(id)))) }
    }
}
