//! Interprets a graph on this process's own memory, among compiled functions.

use crate::activation::{self, Outgoing};
use crate::compilation::Compilation;
use crate::definition::Definition;
use crate::host::Arguments;
use crate::{CallError, Caller, Frame};
use sargasso_compiler::{CompileError, Observer};
use sargasso_frontend::{Callees, Reference};
use sargasso_ir::interpreter::{Activation, Exit, FrameValues, Machine, Program};
use sargasso_ir::nodes::Order;
use sargasso_ir::{Bailout, FunctionId, Graph, GraphWorld, Runtime, Scalar, ValueClass};
use sargasso_phases::Runner;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};
use std::time::Instant;

/// The graph as it was built, or if that cannot be interpreted or needs polls, as the required phases leave it.
pub fn prepare(
    compilation: &Rc<Compilation>,
    observer: &mut dyn Observer,
    build: &mut dyn FnMut(&mut Graph<'_>) -> Result<(), Bailout>,
) -> Result<Program, CompileError> {
    let prepare = || {
        let mut world = GraphWorld::default();
        world.build(compilation.clone(), |b| build(b))?;
        world.take_failure()?;
        Runner::finish("parse", Instant::now(), &mut world, observer)?;
        let needs_phases = compilation.polls_in_loops() || compilation.lowering().is_some();
        if let (Ok(program), false) = (world.with_graph(|g| Program::new(g)), needs_phases) {
            return Ok(program);
        }
        let mut suite = compilation.jit.options.suite().expect("the phases were checked");
        suite.optional_names().into_iter().for_each(|name| _ = suite.disable(name));
        Runner::new(suite, &mut world).run(&mut world, observer)?;
        Ok(world.with_graph(|g| Program::new(g))?)
    };
    catch_unwind(AssertUnwindSafe(|| compilation.jit.options.budget.enforce(prepare)))
        .unwrap_or_else(|payload| Err(CompileError::of_panic(payload)))
}

/// Withdraws the interpreter's roots, also in a panic.
struct Roots<'a>(&'a Caller<'a>);

impl Drop for Roots<'_> {
    fn drop(&mut self) {
        self.0.0.interpreted.set(&[]);
    }
}

pub fn run(
    definition: &Definition,
    program: &Program,
    caller: &Caller<'_>,
    arguments: Arguments<'_>,
) -> Result<u64, CallError> {
    let (activation, arguments) = (Activation::new(program), arguments.scalars(&definition.signature));
    let roots: Vec<_> = activation.references().map(|cell| cell.as_ptr().cast::<Reference>()).collect();
    let mut machine = Process { definition, caller, stack_slots: Vec::new(), error: None };
    let exit = {
        let _roots = Roots(caller);
        caller.0.interpreted.set(&raw const roots[..]);
        activation.run(&arguments, &mut machine)
    };
    match exit {
        Exit::Return(value) => Ok(value.map_or(0, Scalar::to_bits)),
        Exit::Throw(exception) => Err(CallError::Thrown(Reference(exception as usize))),
        Exit::Deoptimize(trap, frames) => {
            let frame = |FrameValues { function, offset, values, locks }| Frame::new(function, offset, values, locks);
            definition.deoptimize(caller, trap, frames.into_iter().map(frame).collect())
        }
        Exit::Fault(problem) => {
            Err(machine.error.unwrap_or_else(|| CallError::Interpreter(format!("in `{}`: {problem}", definition.name))))
        }
    }
}

/// Whoever has called the function vouches for its addresses and its C functions.
struct Process<'a> {
    definition: &'a Definition,
    caller: &'a Caller<'a>,
    stack_slots: Vec<Vec<u64>>,
    /// The error of a stub, which ends the run.
    error: Option<CallError>,
}

/// Evaluates `$body` with the cell of `$size` bytes at `$address` as an atomic integer.
macro_rules! with_atomic {
    ($address:expr, $size:expr, |$cell:ident| $body:expr) => {
        with_atomic!($address, $size, $cell, $body, 1 AtomicU8, 2 AtomicU16, 4 AtomicU32, _ AtomicU64)
    };
    ($address:expr, $size:expr, $cell:ident, $body:expr, $($bytes:tt $atomic:ident),*) => {
        match $size {
            $($bytes => {
                // SAFETY: see `Process`.
                let $cell = unsafe { $atomic::from_ptr(ptr::with_exposed_provenance_mut($address as usize)) };
                #[allow(clippy::useless_conversion)]
                u64::from($body)
            })*
        }
    };
}

impl Machine for Process<'_> {
    fn load(&mut self, address: u64, size: u32, order: Order) -> Result<u64, Exit> {
        if order != Order::Plain {
            return Ok(with_atomic!(address, size, |cell| cell.load(SeqCst)));
        }
        let mut bytes = [0; 8];
        // SAFETY: see `Process`.
        unsafe { bytes.as_mut_ptr().copy_from(ptr::with_exposed_provenance(address as usize), size as usize) };
        Ok(u64::from_le_bytes(bytes))
    }

    fn store(&mut self, address: u64, size: u32, bits: u64, order: Order) -> Result<(), Exit> {
        if order != Order::Plain {
            with_atomic!(address, size, |cell| cell.swap(bits as _, SeqCst));
            return Ok(());
        }
        let bytes = bits.to_le_bytes();
        // SAFETY: see `Process`.
        unsafe { bytes.as_ptr().copy_to(ptr::with_exposed_provenance_mut(address as usize), size as usize) };
        Ok(())
    }

    fn compare_exchange(&mut self, address: u64, size: u32, expected: u64, bits: u64) -> Result<u64, Exit> {
        Ok(with_atomic!(address, size, |cell| cell
            .compare_exchange(expected as _, bits as _, SeqCst, SeqCst)
            .unwrap_or_else(|found| found)))
    }

    fn stack_slot(&mut self, size: u32) -> Result<u64, Exit> {
        Ok(self.stack_slots.push_mut(vec![0; size.div_ceil(8).max(1) as usize]).as_mut_ptr().expose_provenance() as u64)
    }

    fn call_native(&mut self, target: u64, arguments: &[Scalar], result: Option<ValueClass>) -> Result<u64, Exit> {
        // As in compiled code, the callee cannot see the frames or the registers.
        let exit = self.caller.0.exit.take();
        // SAFETY: see `Process`.
        let word = unsafe { Outgoing::of(arguments).send((&raw const target).cast(), result) };
        self.caller.0.exit.set(exit);
        Ok(word)
    }

    fn function_pointer(&mut self, function: FunctionId) -> Result<u64, Exit> {
        let pointer = self.definition.origin.pointers.get(function.0.wrapping_sub(Callees::FIRST) as usize);
        pointer.copied().ok_or_else(|| Exit::fault("a call names no function of this JIT"))
    }

    fn fingerprint_tag(&self) -> u64 {
        self.definition.jit.tag()
    }

    fn invoke(&mut self, pointer: u64, arguments: &[Scalar], result: Option<ValueClass>) -> Result<u64, Exit> {
        // SAFETY: the pointer is that of a gate, and the call was checked against its signature.
        let outcome = unsafe {
            activation::call(
                &*ptr::with_exposed_provenance(pointer as usize),
                &mut Outgoing::of(arguments),
                result,
                None,
            )
        };
        outcome.map_err(|failure| Exit::Throw(self.caller.0.exception_for(*failure)))
    }

    fn call_stub(&mut self, stub: u32, arguments: &[Scalar]) -> Result<u64, Exit> {
        let words: [u64; 4] =
            std::array::from_fn(|index| arguments.get(index).map_or(0, |argument| argument.to_bits()));
        // SAFETY: no stub takes more arguments.
        self.caller.call_stub(stub, unsafe { Arguments::of_words(words.as_ptr()) }).map_err(|error| {
            self.error = Some(error);
            Exit::fault("a stub has failed")
        })
    }

    fn poll(&mut self) -> Result<(), Exit> {
        self.caller.stop_if_asked();
        Ok(())
    }

    fn assumptions_hold(&mut self) -> bool {
        self.definition.origin.validity.as_ref().is_none_or(|validity| validity.cause().is_none())
    }

    fn pinned(&mut self, index: u8) -> Result<u64, Exit> {
        self.check_pinned(index).map(|index| self.caller.0.pinned_cell(index).get())
    }

    fn set_pinned(&mut self, index: u8, bits: u64) -> Result<(), Exit> {
        self.check_pinned(index).map(|index| self.caller.0.pinned_cell(index).set(bits))
    }
}

impl Process<'_> {
    fn check_pinned(&self, index: u8) -> Result<usize, Exit> {
        let is_pinned = index < self.caller.0.jit.pinned_registers;
        is_pinned.then_some(index.into()).ok_or_else(|| Exit::Fault(format!("the runtime pins no register {index}")))
    }
}
