//! One entry from Rust into compiled code.

use crate::CallError;
use crate::definition::Definition;
use crate::frames::Registers;
use crate::jit::Shared;
use crate::machine::{self, CONVENTION, PINNED};
use crate::retirement::ThreadState;
use crate::slot::Gate;
use sargasso_frontend::Reference;
use sargasso_ir::ValueClass;
use smallvec::SmallVec;
use std::any::Any;
use std::cell::Cell;
use std::ptr::{self, NonNull};

/// The contents of the pinned registers. Those beyond the runtime's count still reach your closures.
pub type Pinned = [*mut (); 4];

const INTEGERS: usize = CONVENTION.integers.len();
const FLOATS: usize = CONVENTION.floats.len();

/// What the trampoline reads. The first of `integers` and of `floats` take the results.
#[repr(C)]
pub struct CallRecord {
    pub slot: *const (),
    pub integers: [u64; INTEGERS],
    pub floats: [u64; FLOATS],
    pub pinned: [u64; PINNED.len()],
    pub stack: *const u64,
    pub stack_words: usize,
}

/// Arguments on their way to the places that the convention gives them.
pub struct Outgoing {
    record: CallRecord,
    integers: usize,
    floats: usize,
    stack: SmallVec<[u64; 10]>,
}

impl Outgoing {
    #[inline(always)]
    pub fn new() -> Self {
        let (slot, stack) = (ptr::null(), ptr::null());
        let record = CallRecord { slot, integers: [0; _], floats: [0; _], pinned: [0; _], stack, stack_words: 0 };
        Self { record, integers: 0, floats: 0, stack: SmallVec::new() }
    }

    pub fn of(arguments: &[sargasso_ir::Scalar]) -> Self {
        let mut outgoing = Self::new();
        arguments.iter().for_each(|argument| outgoing.push(argument.class(), argument.to_bits()));
        outgoing
    }

    #[inline(always)]
    pub fn push(&mut self, class: ValueClass, word: u64) {
        let (registers, used) = match class.is_float() {
            true => (&mut self.record.floats[..], &mut self.floats),
            false => (&mut self.record.integers[..], &mut self.integers),
        };
        match registers.get_mut(*used) {
            Some(register) => (*register, *used) = (word, *used + 1),
            None => self.stack.push(word),
        }
    }

    /// Calls the code whose address is at `slot`.
    ///
    /// # Safety
    /// It takes these arguments.
    #[inline(always)]
    pub unsafe fn send(&mut self, slot: *const (), result: Option<ValueClass>) -> u64 {
        if self.stack.len() % 2 == 1 {
            self.stack.push(0);
        }
        let record = &mut self.record;
        (record.slot, record.stack, record.stack_words) = (slot, self.stack.as_ptr(), self.stack.len());
        // SAFETY: the caller vouches for the code.
        unsafe { machine::enter(record) };
        if result.is_some_and(ValueClass::is_float) { record.floats[0] } else { record.integers[0] }
    }
}

/// Why compiled code is unwinding.
pub enum Failure {
    Error(CallError),
    Panic(Box<dyn Any + Send>),
}

impl Failure {
    #[cold]
    pub fn raise(self) -> CallError {
        match self {
            Self::Error(error) => error,
            Self::Panic(payload) => std::panic::resume_unwind(payload),
        }
    }
}

/// The compiled frames between one call from Rust and the next, and what lies on top of them.
pub struct Activation<'a> {
    pub outer: Option<&'a Activation<'a>>,
    pub jit: &'a Shared,
    pub thread: &'a ThreadState,
    /// The pinned registers that the runtime does not pin, and all of them as they came in.
    pub pinned: [Cell<u64>; PINNED.len()],
    /// The registers, while the code has left through an exit.
    pub exit: Cell<Option<NonNull<Registers>>>,
    /// The definition that Rust is running there, if it is one.
    pub host: Cell<*const Definition>,
    /// The references that the interpreter holds there.
    pub interpreted: Cell<*const [*mut Reference]>,
    /// Whether the top frame has deoptimized, and so holds nothing any more.
    pub is_abandoned: Cell<bool>,
    failure: Cell<Option<Box<Failure>>>,
}

thread_local!(static INNERMOST: Cell<*const Activation<'static>> = const { Cell::new(ptr::null()) });

/// Leaves an activation, also if a C function unwinds through it.
struct Entered<'a> {
    activation: &'a Activation<'a>,
    reach: u64,
}

impl Drop for Entered<'_> {
    #[inline]
    fn drop(&mut self) {
        let outer = self.activation.outer;
        INNERMOST.set(outer.map_or(ptr::null(), ptr::from_ref).cast());
        self.activation.thread.leave_code(self.reach, outer);
    }
}

impl<'a> Activation<'a> {
    /// The thread's innermost. It lasts as long as the Rust code that compiled code has called.
    #[inline]
    pub fn innermost() -> Option<&'a Self> {
        // SAFETY: an activation takes itself off the list before it ends.
        unsafe { INNERMOST.get().cast::<Self>().as_ref() }
    }

    /// This one and those further out.
    pub fn all(&'a self) -> impl Iterator<Item = &'a Self> {
        std::iter::successors(Some(self), |activation| activation.outer)
    }

    #[inline]
    pub fn registers(&self) -> Option<&Registers> {
        // SAFETY: an exit withdraws its record before it returns.
        self.exit.get().map(|registers| unsafe { registers.as_ref() })
    }

    /// Where a pinned register's content is now.
    #[inline]
    pub fn pinned_cell(&self, index: usize) -> &Cell<u64> {
        match self.registers().filter(|_| index < self.jit.pinned_registers.into()) {
            Some(registers) => &registers[PINNED[index]],
            None => &self.pinned[index],
        }
    }

    /// Keeps a failure for the caller in Rust. Of several, a panic counts before an error, and else the first.
    #[cold]
    pub fn hold(&self, failure: Failure) {
        let kept = self
            .failure
            .take()
            .filter(|old| matches!(**old, Failure::Panic(_)) || matches!(failure, Failure::Error(_)));
        self.failure.set(kept.or_else(|| Some(Box::new(failure))));
    }

    /// The exception that stands for a failure in compiled code.
    #[cold]
    pub fn exception_for(&self, failure: Failure) -> u64 {
        match failure {
            Failure::Error(CallError::Thrown(Reference(object @ 1..))) => return object as u64,
            other => self.hold(other),
        }
        0
    }
}

/// Calls a function. Without `pinned`, it shares the registers of the compiled code that has called the caller.
///
/// # Safety
/// The arguments fit its signature, and its code is safe to run with them.
#[inline(always)]
pub unsafe fn call(
    gate: &Gate,
    outgoing: &mut Outgoing,
    result: Option<ValueClass>,
    pinned: Option<&mut Pinned>,
) -> Result<u64, Box<Failure>> {
    ThreadState::with_current(|thread| {
        let outer = Activation::innermost();
        // A C function may have used the registers, so there is nothing to share across one.
        let sharer = outer.filter(|outer| outer.exit.get().is_some());
        outgoing.record.pinned = match (&pinned, sharer) {
            (Some(given), _) => given.map(|pointer| pointer.expose_provenance() as u64),
            (None, Some(outer)) => std::array::from_fn(|index| outer.pinned_cell(index).get()),
            (None, None) => [0; _],
        };
        let activation = Activation {
            outer,
            jit: &gate.jit,
            thread,
            pinned: outgoing.record.pinned.map(Cell::new),
            exit: Cell::new(None),
            host: Cell::new(ptr::null()),
            interpreted: Cell::new(&[]),
            is_abandoned: Cell::new(false),
            failure: Cell::new(None),
        };
        let entered = Entered { reach: thread.enter_code(), activation: &activation };
        INNERMOST.set(ptr::from_ref(&activation).cast());
        // SAFETY: a gate begins with the address of its code, for which the caller vouches.
        let word = unsafe { outgoing.send(ptr::from_ref(gate).cast(), result) };
        drop(entered);
        if pinned.is_some() || sharer.is_some() {
            hand_back(&activation, &outgoing.record, pinned);
        }
        activation.failure.take().map_or(Ok(word), Err)
    })
}

/// Returns the pinned registers to where they came from.
fn hand_back(activation: &Activation<'_>, record: &CallRecord, mut given: Option<&mut Pinned>) {
    for index in 1..PINNED.len() {
        let is_register = index < activation.jit.pinned_registers.into();
        let word = if is_register { record.pinned[index] } else { activation.pinned[index].get() };
        match &mut given {
            Some(given) => given[index] = ptr::with_exposed_provenance_mut(word as usize),
            None => activation.outer.into_iter().for_each(|outer| outer.pinned_cell(index).set(word)),
        }
    }
}
