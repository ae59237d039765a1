//! What happens when compiled code leaves for Rust. Each function has the registers, and returns to where they say.
//!
//! An exception goes one frame at a time. Every call has a handler, if only one that throws again.

use crate::activation::{Activation, Failure};
use crate::definition::{Body, Definition};
use crate::frames::Registers;
use crate::host::Arguments;
use crate::machine::{CARRIER, CONVENTION, stub_number};
use crate::slot::Gate;
use crate::{CallError, Caller, Frame, interpret};
use sargasso_backend::{ArgumentPlace, SiteKind};
use sargasso_frontend::{Reference, Type};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

/// Has a processor's macro declare each exit, with the function that it calls.
macro_rules! declare_with {
    ($exits:ident) => {
        $exits! {
            host_exit => exits::call_host,
            undefined_entry => exits::call_undefined,
            stub_exit => exits::call_stub,
            poll_exit => exits::poll,
            trap_exit => exits::trap,
            throw_exit => exits::throw,
        }
    };
}
pub(crate) use declare_with;

fn current<'a>() -> &'a Activation<'a> {
    Activation::innermost().expect("compiled code runs in an activation")
}

/// Runs Rust code on top of the compiled frames. Its error or its panic becomes an exception.
#[inline(always)]
fn in_host<T>(
    registers: &Registers,
    host: *const Definition,
    body: impl FnOnce(&Caller<'_>) -> Result<T, CallError>,
) -> Result<T, u64> {
    let activation = current();
    activation.exit.set(Some(registers.into()));
    activation.host.set(host);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        activation.thread.enter_host(activation);
        body(&Caller(activation))
    }));
    activation.exit.set(None);
    activation.thread.enter_code();
    match outcome {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => Err(activation.exception_for(Failure::Error(error))),
        Err(payload) => Err(activation.exception_for(Failure::Panic(payload))),
    }
}

/// Ends the call that the exit returns from.
#[inline(always)]
fn complete(registers: &Registers, result: Option<Type>, outcome: Result<u64, u64>) {
    match (outcome, CONVENTION.result(result.unwrap_or_default().class())) {
        (Ok(word), ArgumentPlace::Register(register)) => registers[register].set(word),
        (Ok(_), ArgumentPlace::Stack(_)) => unreachable!("results are in registers"),
        (Err(exception), _) => throw_to_caller(registers, exception),
    }
}

#[cold]
fn throw_to_caller(registers: &Registers, exception: u64) {
    let Some(frame) = registers.top_frame() else {
        return current().hold(Failure::Error(CallError::Thrown(Reference(exception as usize))));
    };
    let handler = |site| if let SiteKind::Handler(offset) = site { Some(offset) } else { None };
    let handler = frame.compiled.sites_at(frame.offset).find_map(handler).expect("every call has a handler");
    registers.return_address().set(frame.definition.address() as u64 + u64::from(handler));
    registers[CARRIER].set(exception);
}

/// A stub and a poll have no handler, so the exception starts in the caller.
#[cold]
fn throw_past_frame(registers: &Registers, exception: u64) {
    registers.remove_top_frame();
    throw_to_caller(registers, exception);
}

pub extern "C" fn throw(registers: &Registers) {
    throw_to_caller(registers, registers[CARRIER].get());
}

pub extern "C" fn call_host(registers: &Registers) {
    // SAFETY: a thunk passes its own definition, which lasts while the thread reaches it.
    let definition: &Definition = unsafe { &*ptr::with_exposed_provenance(registers[CARRIER].get() as usize) };
    let outcome = in_host(registers, definition, |caller| match &definition.body {
        Body::Host(closure) => closure(caller, Arguments::of_call(registers)),
        Body::Interpreted(program) => interpret::run(definition, program, caller, Arguments::of_call(registers)),
        Body::Compiled(_) => unreachable!("compiled code has no thunk"),
    });
    complete(registers, definition.signature.result, outcome);
}

pub extern "C" fn call_undefined(registers: &Registers) {
    // SAFETY: every call passes the gate that it goes through.
    let gate: &Gate = unsafe { &*ptr::with_exposed_provenance(registers[CARRIER].get() as usize) };
    throw_to_caller(registers, current().exception_for(Failure::Error(CallError::Undefined(gate.name.to_string()))));
}

pub extern "C" fn call_stub(registers: &Registers) {
    // SAFETY: only a stub's call leads here. It has made room for the arguments, and for the result in their place.
    unsafe {
        let (number, words) = (
            stub_number(*ptr::with_exposed_provenance(registers.return_address().get() as usize)),
            registers.stack_arguments(),
        );
        match in_host(registers, ptr::null(), |caller| caller.call_stub(number, Arguments::of_words(words))) {
            Ok(result) => words.write(result),
            Err(exception) => throw_past_frame(registers, exception),
        }
    }
}

pub extern "C" fn poll(registers: &Registers) {
    let stop = |caller: &Caller<'_>| {
        caller.stop_if_asked();
        Ok(())
    };
    if let Err(exception) = in_host(registers, ptr::null(), stop) {
        throw_past_frame(registers, exception);
    }
}

/// The frame stays while the handler runs, so pointers to its stack slots stay good.
pub extern "C" fn trap(registers: &Registers) {
    let frame = registers.top_frame().expect("only compiled code traps");
    let (compiled, definition) = (frame.compiled, frame.definition);
    let mark = |site| if let SiteKind::Mark(index) = site { Some(compiled.traps[index as usize]) } else { None };
    let (trap, debug) = compiled
        .sites_at(frame.offset)
        .find_map(mark)
        .zip(compiled.debug_at(frame.offset))
        .expect("a trap has its sites");
    let frames = compiled.code.frames(debug).map(|(state, values)| {
        let locks = (values.len() - (state.locals + state.stack) as usize) / 2;
        Frame::new(state.function, state.offset, values.iter().map(|&value| frame.scalar(value)).collect(), locks)
    });
    current().is_abandoned.set(true);
    let outcome = in_host(registers, ptr::null(), |caller| definition.deoptimize(caller, trap, frames.collect()));
    current().is_abandoned.set(false);
    registers.remove_top_frame();
    complete(registers, definition.signature.result, outcome);
}
