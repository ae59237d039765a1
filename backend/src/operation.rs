//! What the LIR instructions do that every processor has. Each variant lists its operands in the order in which they
//! were added.

use crate::{Machine, Register};
use sargasso_ir::nodes::{Dispatch, Trap};
use sargasso_ir::{FunctionId, ValueClass};

/// An address. Its operands are the base and, if there is a shift, the index.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    /// The index's shift, from 0 to 3.
    pub shift: Option<u8>,
    /// The constant offset.
    pub displacement: i32,
}

/// The most arguments that a stub takes.
pub const MAX_STUB_ARGUMENTS: usize = 4;

/// A call that keeps all registers.
pub struct StubCall<M: Machine> {
    pub stub: u32,
    /// When it is made, if not always.
    pub check: Option<M::Check>,
    /// An argument with a mode is that address itself.
    pub arguments: smallvec::SmallVec<[Option<Mode>; MAX_STUB_ARGUMENTS]>,
    pub has_result: bool,
}

/// What becomes of a call's exceptions.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum OnThrow {
    Deoptimize,
    Unwind,
    /// They go to the block's second successor.
    Catch,
}

#[derive(Clone, Copy)]
pub enum Op<Own, Check> {
    /// One of the processor's own.
    Machine(Own),
    /// The parameters that arrive in registers.
    Entry,
    /// Result. It loads the stack argument at this offset.
    StackParameter(u32),
    /// Any operands. It emits nothing.
    Nothing,
    /// Value, result; the same bits in another class.
    Copy(ValueClass),
    /// Result.
    ReadPinned(Register),
    /// Value.
    WritePinned(Register),
    /// Result.
    FunctionPointer(FunctionId),
    /// The target's arguments.
    Jump,
    /// The check's.
    Branch(Check),
    /// Value, two temporaries. The number is the index of its table.
    Switch(u32),
    /// The check's. It traps if the check holds.
    Guard(Check, Trap),
    Deoptimize(Trap),
    /// Temporary.
    Poll,
    /// For an indirect call the carrier, arguments, result.
    Invoke(FunctionId, Dispatch, OnThrow),
    /// The carrier, arguments, result.
    NativeCall,
    /// The check's, arguments, result. The number is the index of the call.
    Stub(u32),
    /// Value, the stub's arguments, result. The number is the index of the call.
    FastPath(u32),
    /// The carrier.
    Catch,
    /// The carrier.
    Unwind,
    /// The result, if there is one.
    Return,
    Unreachable,
}

pub type OpOf<M> = Op<<M as Machine>::Op, <M as Machine>::Check>;
