//! A small structured language that can be generated at random, evaluated directly, and built as a graph.
//!
//! A value is its bits, zero-extended. A NaN's payload is the hardware's to choose, so no program depends on one.

mod build;
mod check;
mod evaluate;
mod generate;
mod operator;
mod values;

pub use check::check;
pub use generate::generate;
pub use operator::{Comparison, Operator};
pub use values::{canonical, edge_values, random_value};

use crate::callees::Callee;
use sargasso_ir::ValueClass;
use sargasso_ir::nodes::{AtomicOp, ExactOp, MemoryType, Order, SwitchTable};
use std::sync::Arc;

/// The size of each [`Region`] in bytes.
pub const REGION_SIZE: usize = 512;
/// The number of the one stub. No state has it as its offset.
const STUB: u32 = 0;

fn class_of(stored: MemoryType) -> ValueClass {
    stored.stamp().class().expect("a load gives a value")
}

/// The memory type that holds all of a value.
pub fn whole(class: ValueClass) -> MemoryType {
    match class {
        ValueClass::I32 => MemoryType::I32,
        ValueClass::I64 => MemoryType::I64,
        ValueClass::F32 => MemoryType::F32,
        ValueClass::F64 => MemoryType::F64,
        ValueClass::Narrow => MemoryType::Narrow,
        _ => MemoryType::Reference,
    }
}

/// An index into [`Program::variables`].
pub type Variable = usize;
pub type Block = Vec<Statement>;

/// A function of a pointer to its memory and of its first variables. Its other variables start as zero.
#[derive(Clone, Debug)]
pub struct Program {
    pub variables: Vec<ValueClass>,
    pub parameters: usize,
    /// How far the pointer is below the memory, which every displacement makes up for.
    pub bias: i32,
    /// It ends with a [`Statement::Return`].
    pub body: Block,
    pub result: ValueClass,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Region {
    /// The caller's memory.
    Heap,
    /// The caller's memory that nothing writes, which follows the heap.
    Frozen,
    /// A stack slot, which starts as zeros.
    Frame,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub region: Region,
    pub index: Option<Box<Expression>>,
    pub shift: u8,
    pub displacement: i32,
}

#[derive(Clone, Debug)]
pub enum Expression {
    Constant(ValueClass, u64),
    Variable(Variable),
    /// The class is that of the first operand.
    Apply(Operator, ValueClass, Vec<Expression>),
    Select(Box<Condition>, Box<[Expression; 2]>),
    Load(Place, MemoryType, Order),
    /// The operand, and for a compare-and-exchange the expected value.
    Atomic(AtomicOp, Place, MemoryType, Vec<Expression>),
    Call(Callee, ValueClass, Vec<Expression>),
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub comparison: Comparison,
    pub class: ValueClass,
    pub operands: [Expression; 2],
    pub negated: bool,
}

/// The variables that the host is to see, in frames from the innermost on. The frames' offsets count up.
#[derive(Clone, Debug)]
pub struct State {
    pub offset: u32,
    pub frames: Vec<Vec<Variable>>,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Assign(Variable, Expression),
    /// Each variable takes the value of the next.
    Rotate(Vec<Variable>),
    Store(Place, MemoryType, Order, Expression),
    /// `cell = cell operator operand`, or with the cell on the right.
    Modify {
        cell: Place,
        stored: MemoryType,
        operator: Operator,
        operand: Expression,
        cell_first: bool,
    },
    /// Zeroes the heap's words from the first index to just before the second.
    Zero([Expression; 2]),
    /// Nodes that change no value, but constrain the code.
    Hints(Place, Order, Expression),
    If(Condition, f32, [Block; 2]),
    Switch(Expression, Arc<SwitchTable>, Vec<Block>),
    /// The body runs once before the first test, unless the test is at the top.
    Loop {
        count: Expression,
        tests_at_top: bool,
        repeats: f32,
        body: Block,
    },
    /// Leaves the loop with this many others inside it.
    Break(usize),
    Continue(usize),
    Return(Expression),
    Managed(Managed),
}

/// What needs the [`managed`](crate::managed) host.
#[derive(Clone, Debug)]
pub enum Managed {
    /// Traps, which returns zero, unless the condition holds.
    Guard(Condition, State),
    /// Assigns the result, or traps if that overflows.
    Exact(Variable, ExactOp, [Expression; 2], State),
    Safepoint(State),
    /// The handler gets the exception in its variable.
    Invoke {
        result: Variable,
        argument: Expression,
        state: State,
        handler: Option<(Variable, Block)>,
    },
    /// Shows a place on the heap and three values to the host, if the condition holds.
    Stub(Option<Condition>, Place, [Expression; 3]),
    /// Shows four values to the host at a safepoint, and assigns their hash.
    SafepointStub(Variable, [Expression; 4], State),
}
