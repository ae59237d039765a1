//! What a handler is told when code gives up.

use crate::definition::Definition;
use crate::host::result_word;
use crate::{CallError, Caller};
use sargasso_frontend::{Guess, Primitive, Reference};
use sargasso_ir::nodes::{Reason, Trap};
use sargasso_ir::{FunctionId, Scalar};
use std::fmt;
use std::sync::Arc;

/// Compiled code has given up, and your slower tier must finish its call.
#[derive(Clone, PartialEq, Debug)]
pub struct Deoptimization {
    /// The name of the compiled function.
    pub function: Arc<str>,
    /// Why it has given up.
    pub cause: Cause,
    /// The frames of its last checkpoint, innermost first. Each but the first waits for the result of the one before.
    pub frames: Vec<Frame>,
}

/// Why code has deoptimized, or is outdated.
#[derive(Clone, PartialEq, Debug)]
pub enum Cause {
    /// This guess was wrong. It is now in the log.
    Guess(Guess),
    /// The assumption with this name was invalidated.
    Assumption(String),
    /// A guard without a guess has failed.
    Check(Reason),
}

/// One activation of your slower tier, as a checkpoint gave it.
#[derive(Clone, PartialEq, Debug)]
pub struct Frame {
    /// Your number for the function.
    pub function: u32,
    /// The place in it.
    pub offset: u32,
    /// The values in order; a dead one is `None`.
    pub values: Vec<Option<Scalar>>,
    /// The objects whose locks it holds, outermost first. Your slower tier must release them.
    pub locks: Vec<Reference>,
}

impl Frame {
    /// The last `values` are an object and a record for each of the `locks`.
    pub(crate) fn new(function: FunctionId, offset: u32, mut values: Vec<Option<Scalar>>, locks: usize) -> Self {
        let held = values.drain(values.len() - 2 * locks..).step_by(2);
        let locks = held.map(|object| Reference(object.map_or(0, Scalar::to_bits) as usize)).collect();
        Self { function: function.0, offset, values, locks }
    }

    /// The value at `index`, unless it is missing, dead or of another class.
    pub fn get<T: Primitive>(&self, index: usize) -> Option<T> {
        let value = (*self.values.get(index)?).filter(|value| value.class() == T::TYPE.class())?;
        Some(T::from_word(value.to_bits()))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Guess(guess) => write!(f, "{guess} was wrong"),
            Self::Assumption(name) => write!(f, "the assumption {name:?} was invalidated"),
            Self::Check(reason) => write!(f, "a guard has failed ({reason:?})"),
        }
    }
}

impl fmt::Display for Deoptimization {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` has deoptimized, as {}", self.function, self.cause)?;
        self.frames.iter().try_for_each(|Frame { offset, values, .. }| {
            let values: Vec<_> =
                values.iter().map(|value| value.map_or("_".to_owned(), |value| value.to_string())).collect();
            write!(f, "\n  a frame at offset {offset} holds [{}]", values.join(", "))
        })
    }
}

impl Definition {
    /// Notes the failure, and has the handler finish the call.
    pub(crate) fn deoptimize(&self, caller: &Caller<'_>, trap: Trap, frames: Vec<Frame>) -> Result<u64, CallError> {
        if trap.fails {
            return Err(CallError::of_failure(trap));
        }
        let cause = match trap.speculation.and_then(|index| self.origin.guesses.get(index as usize)) {
            Some(&guess) => {
                self.origin.log.record(guess);
                self.origin.wrong_guess.get_or_init(|| guess);
                Cause::Guess(guess)
            }
            None => self
                .origin
                .invalidation()
                .filter(|_| trap.reason == Reason::Invalidated)
                .unwrap_or(Cause::Check(trap.reason)),
        };
        let deoptimization = Deoptimization { function: self.name.clone(), cause, frames };
        match &caller.0.jit.options.on_deoptimize {
            Some(handler) => result_word(handler(caller, deoptimization)?, &self.name, &self.signature),
            None => Err(CallError::Deoptimized(Box::new(deoptimization))),
        }
    }
}
