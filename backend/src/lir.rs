//! The low-level representation: machine instructions on virtual values in SSA form.
//!
//! It holds what the allocator needs. What each instruction does is the target's business, in a list of its own.

use crate::{Register, RegisterSet};
use sargasso_ir::nodes::{Resume, VirtualObject};
use sargasso_ir::{FieldId, FunctionId, NodeId, ObjectId, ValueClass};
use std::ops::Range;
use std::sync::Arc;

/// A virtual register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub struct Value(pub u32);

impl Value {
    /// Stands for a dead slot of a frame.
    pub const NONE: Self = Self(0);

    /// The number, for dense side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A value that is made afresh wherever it is needed, and so is never spilled.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constant {
    /// These bits, zero-extended from the value's width.
    Bits(u64),
    /// A reference that the host fills in.
    Object(ObjectId),
    /// The address that is this far into the frame's stack slots.
    FrameAddress(u32),
}

/// Where a value comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Origin {
    /// One instruction or block parameter defines it.
    Computed,
    /// It is a constant.
    Constant(Constant),
    /// It is always in a register that the host has reserved.
    Pinned(Register),
    /// It is the virtual object with this number, which only frames hold.
    Virtual(u32),
    /// It is the record of a lock that was not taken, this far into the frame's stack slots.
    ElidedLock(u32),
}

/// What an instruction does with an operand.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Access {
    /// It reads it before it writes any result, so a result may take its register.
    Use,
    /// It may read it to the end.
    LateUse,
    /// It needs a register of its own while it runs.
    Temp,
    /// It defines it.
    Def,
}

/// Where an operand must be.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constraint {
    /// In some register.
    Register,
    /// In this register.
    Fixed(Register),
    /// Wherever it is: in a register, on the stack, or a constant.
    Any,
    /// In the outgoing argument at this offset.
    Outgoing(u32),
    /// Where the parameter of the block that the instruction jumps to is.
    Edge,
}

/// One value that an instruction reads or writes.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// The value.
    pub value: Value,
    /// What the instruction does with it.
    pub access: Access,
    /// Where it must be.
    pub constraint: Constraint,
}

impl Operand {
    /// Whether the instruction reads it.
    #[inline]
    pub fn is_use(&self) -> bool {
        matches!(self.access, Access::Use | Access::LateUse)
    }
}

/// Where a value is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub enum Location {
    /// Nowhere: it is dead.
    #[default]
    None,
    /// In a register.
    Register(Register),
    /// This many bytes above the stack pointer.
    Stack(u32),
    /// It is this constant value.
    Constant(Value),
}

/// Whether the host can look at the frame during an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Stop {
    /// It cannot.
    #[default]
    Never,
    /// Only if the code never goes on, so that just the state's values matter.
    Trap,
    /// It can move objects, and the code goes on.
    Safepoint,
}

/// A machine instruction, or a short fixed sequence of them. The flags never live from one to the next.
#[derive(Clone, Debug, Default)]
pub struct Instruction {
    /// Its range of [`Lir::operands`].
    pub operands: Range<u32>,
    /// The registers that it overwrites after it has read its operands.
    pub clobbers: RegisterSet,
    /// The index in [`Lir::frames`] of its innermost frame.
    pub state: Option<u32>,
    /// Whether the host can look at the frame.
    pub stop: Stop,
    /// Whether it is a call, which few registers survive.
    pub is_call: bool,
    /// The node that it was selected for.
    pub node: NodeId,
}

/// The state of one activation; see [`FrameState`](sargasso_ir::nodes::FrameState).
#[derive(Clone, Debug)]
pub struct Frame {
    /// The index of the caller's frame.
    pub outer: Option<u32>,
    /// Its range of [`Lir::frame_values`]: the locals, the stack, and each lock's object and record.
    pub values: Range<u32>,
    /// The function.
    pub function: FunctionId,
    /// The place in it.
    pub offset: u32,
    /// How it goes on from there.
    pub resume: Resume,
    /// The number of locals.
    pub locals: u32,
    /// The depth of the operand stack.
    pub stack: u32,
    /// If it is no activation but a virtual object's contents, its index in [`Lir::objects`].
    pub object: Option<u32>,
}

/// What the values of a virtual object are; see [`VirtualState`](sargasso_ir::nodes::VirtualState).
#[derive(Clone, Debug)]
pub struct VirtualLayout {
    /// The object.
    pub object: VirtualObject,
    /// The field of each value, unless they are an array's first elements.
    pub fields: Arc<Vec<FieldId>>,
}

/// A basic block. An edge either leaves a block with one successor or enters a block with one predecessor, so there is
/// always a place for its moves.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Its range of [`Lir::instructions`], which is never empty.
    pub instructions: Range<u32>,
    /// Its range of [`Lir::parameters`].
    pub parameters: Range<u32>,
    /// Its range of [`Lir::edges`] that lead to it.
    pub predecessors: Range<u32>,
    /// Its range of [`Lir::edges`] that lead from it.
    pub successors: Range<u32>,
    /// How often it runs for each entry into the function.
    pub frequency: f32,
    /// The blocks of its innermost loop, from the header on, as far as they stand together and it is among them.
    pub loop_blocks: Option<Range<u32>>,
    /// Whether it rarely runs.
    pub is_cold: bool,
}

/// A function's instructions. Blocks are in the order of the code, and each comes after its dominator.
#[derive(Default)]
pub struct Lir {
    /// The blocks.
    pub blocks: Vec<Block>,
    /// The instructions of all blocks.
    pub instructions: Vec<Instruction>,
    /// The operands of all instructions.
    pub operands: Vec<Operand>,
    /// The parameters of all blocks.
    pub parameters: Vec<Value>,
    /// The predecessors and successors of all blocks.
    pub edges: Vec<u32>,
    /// The frames of all states.
    pub frames: Vec<Frame>,
    /// The layouts of the frames that are virtual objects.
    pub objects: Vec<VirtualLayout>,
    /// The values of all frames.
    pub frame_values: Vec<Value>,
    /// The class and origin of each value.
    pub values: Vec<(ValueClass, Origin)>,
    /// The bytes at the bottom of the frame that hold outgoing arguments.
    pub outgoing_size: u32,
    /// The bytes above those that hold the graph's stack slots.
    pub slots_size: u32,
    /// Whether the code is to list its [`origins`](crate::Code::origins).
    pub wants_origins: bool,
}

#[inline(always)]
pub(crate) fn slice<'a, T>(items: &'a [T], range: &Range<u32>) -> &'a [T] {
    &items[range.start as usize..range.end as usize]
}

impl Lir {
    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.instructions.clear();
        self.operands.clear();
        self.parameters.clear();
        self.edges.clear();
        self.frames.clear();
        self.objects.clear();
        self.frame_values.clear();
        self.values.clear();
        self.values.push((ValueClass::I32, Origin::Constant(Constant::Bits(0))));
        (self.outgoing_size, self.slots_size) = (0, 0);
    }

    /// A new value.
    #[inline]
    pub fn add_value(&mut self, class: ValueClass, origin: Origin) -> Value {
        self.values.push((class, origin));
        Value(self.values.len() as u32 - 1)
    }

    /// The value's class.
    #[inline(always)]
    pub fn class(&self, value: Value) -> ValueClass {
        self.values[value.index()].0
    }

    /// Where the value comes from.
    #[inline(always)]
    pub fn origin(&self, value: Value) -> Origin {
        self.values[value.index()].1
    }

    /// Whether the allocator must keep the value somewhere.
    #[inline(always)]
    pub fn is_computed(&self, value: Value) -> bool {
        matches!(self.values[value.index()].1, Origin::Computed)
    }

    /// The operands of the instruction at `index`.
    #[inline(always)]
    pub fn operands_of(&self, index: u32) -> &[Operand] {
        slice(&self.operands, &self.instructions[index as usize].operands)
    }

    /// The parameters of the block at `index`.
    #[inline]
    pub fn parameters_of(&self, index: u32) -> &[Value] {
        slice(&self.parameters, &self.blocks[index as usize].parameters)
    }

    /// The predecessors of the block at `index`.
    #[inline]
    pub fn predecessors_of(&self, index: u32) -> &[u32] {
        slice(&self.edges, &self.blocks[index as usize].predecessors)
    }

    /// The successors of the block at `index`.
    #[inline]
    pub fn successors_of(&self, index: u32) -> &[u32] {
        slice(&self.edges, &self.blocks[index as usize].successors)
    }

    /// The indices of a state's frames, innermost first.
    #[inline]
    pub fn frames_of(&self, state: Option<u32>) -> impl Iterator<Item = u32> {
        std::iter::successors(state, |&frame| self.frames[frame as usize].outer)
    }

    /// The values of the frame at `index`.
    #[inline]
    pub fn values_of(&self, index: u32) -> &[Value] {
        slice(&self.frame_values, &self.frames[index as usize].values)
    }

    /// The values of all of a state's frames, innermost first.
    #[inline]
    pub fn state_values(&self, state: Option<u32>) -> impl Iterator<Item = Value> {
        self.frames_of(state).flat_map(|frame| self.values_of(frame)).copied()
    }
}
