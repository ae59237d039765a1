//! The programs: trees whose nodes all look alike, which makes them easy to shrink.

use crate::operators::{Binary, Checked, Unary};
use sargasso::{Signature, Type};

/// The types of variables. A frame's function number is the index of its result's type.
pub const TYPES: [Type; 11] = {
    use Type::*;
    [I32, I64, U32, U64, U8, I8, U16, I16, F64, F32, Bool]
};
pub const REGION_SIZE: usize = 64;
/// The regions of the caller's memory. The one after them is a stack slot.
pub const REGIONS: usize = 3;
/// How many rounds the unbounded loops of one call share.
pub const FUEL: i32 = 24;

/// The first function is called from outside. Each calls only those after it.
#[derive(Clone)]
pub struct Program(pub Vec<Function>);

#[derive(Clone)]
pub struct Function {
    /// They all begin as zero, except the parameters, which come first.
    pub variables: Vec<Type>,
    pub parameters: usize,
    pub result: Type,
    pub body: Node,
    /// Whether it has variables for objects, which all begin with new ones, but for the first: that is an argument.
    pub has_objects: bool,
    pub is_inlinable: bool,
}

impl Function {
    /// Memory, an object to throw and an object for its first variable come before its own parameters.
    pub fn signature(&self) -> Signature {
        let own = self.variables[..self.parameters].iter().copied();
        Signature::new([Type::Pointer, Type::Reference, Type::Reference].into_iter().chain(own), self.result)
    }

    pub fn number(&self) -> u32 {
        TYPES.iter().take_while(|&&ty| ty != self.result).count() as u32
    }
}

/// An expression, or without a type a statement.
#[derive(Clone)]
pub struct Node {
    pub op: Op,
    pub ty: Option<Type>,
    pub children: Vec<Node>,
}

impl Node {
    pub fn expression(op: Op, ty: Type, children: impl Into<Vec<Self>>) -> Self {
        Self { op, ty: Some(ty), children: children.into() }
    }

    pub fn statement(op: Op, children: impl Into<Vec<Self>>) -> Self {
        Self { op, ty: None, children: children.into() }
    }

    pub fn ty(&self) -> Type {
        self.ty.expect("it is an expression")
    }
}

/// `region + (index & 3) * size + offset`, where the index is the node's first child.
#[derive(Clone, Copy)]
pub struct Cell {
    pub region: usize,
    pub offset: usize,
    /// Whether the compiler is told the region.
    pub is_named: bool,
}

/// The variables of a frame, as bits, and its offset.
#[derive(Clone, Copy)]
pub struct State {
    pub live: u64,
    pub offset: u32,
}

#[derive(Clone, Copy)]
pub enum Callee {
    /// A closure with any signature, which may throw.
    Host,
    /// [`crate::world::native`].
    Native,
    Direct(usize),
    Indirect(usize),
}

/// Children are evaluated in order, unless something else is said.
#[derive(Clone)]
pub enum Op {
    Constant(u64),
    Get(usize),
    Unary(Unary),
    Binary(Binary),
    /// It deoptimizes on overflow.
    Checked(Checked),
    Select,
    /// Only the chosen child is evaluated.
    Choose,
    Load(Cell),
    Swap(Cell),
    AtomicAdd(Cell),
    CompareExchange(Cell),
    Call(Callee),
    /// What is done to the variables that hold objects.
    Object(ObjectOp),

    Set(usize),
    Store(Cell),
    Sequence,
    /// A condition, how likely it is said to be, and two statements.
    If(f32),
    /// A start, an end and a body, which finds the counter in this variable. With `true`, each round takes fuel.
    For(usize, bool),
    While,
    Break,
    Continue,
    /// A value, a statement for each key, and one for all other values.
    Switch(Vec<i64>),
    /// Pairs of a statement and a condition, which chooses between the block's two targets. A target past the last
    /// block leaves, and each block takes fuel.
    Blocks(Vec<[usize; 2]>),
    /// Its children have no effect on memory, and so can deoptimize.
    Checkpoint(State),
    Inlined(State),
    Guard,
    Return,
    Throw,
    /// A body and its handler.
    TryCatch,
    /// A body and its cleanup.
    Cleanup,
}

/// Each number is that of a variable for objects or arrays, unless it is said to be a field's.
#[derive(Clone, Copy)]
pub enum ObjectOp {
    /// With a field, or for an array with the child as an index.
    Get(usize, usize),
    /// The same. The last child is the value.
    Set(usize, usize),
    AreSame(usize, usize),
    New(usize),
    /// To the first from the second.
    Copy(usize, usize),
    /// The first's link is set to the second.
    Link(usize, usize),
    /// The first is set to the second's link, unless that is null.
    Follow(usize, usize),
    Escape(usize),
    /// Its child runs with the object's lock.
    Lock(usize),
}
