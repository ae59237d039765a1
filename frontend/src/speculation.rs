//! Guards, the frames that they resume in, and the log that keeps a failed guess from being made again.

use crate::arithmetic::INTEGERS;
use crate::builder::{Core, Outcome};
use crate::value::OperandList;
use crate::{Assumption, Callees, FunctionBuilder, Operand, Operands, Value};
use indexmap::IndexMap;
use sargasso_ir::nodes::*;
use sargasso_ir::{FunctionId, NodeId, TypeId, Values};
use std::panic::Location;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Something that compiled code takes for granted. Its name and its site identify it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Guess {
    /// What is guessed.
    pub name: &'static str,
    /// Your number for the place in the source program.
    pub site: u64,
    /// Where your compiler made the guess.
    pub location: &'static Location<'static>,
}

impl std::fmt::Display for Guess {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the guess \"{}\" at site {} (made at {})", self.name, self.site, self.location)
    }
}

type Failures = IndexMap<(&'static str, u64), Guess>;

/// The guesses that have failed. Each function has a log, and several can share one: its clones are the same log.
#[derive(Clone, Default, Debug)]
pub struct SpeculationLog(Arc<Mutex<Failures>>);

impl SpeculationLog {
    fn lock(&self) -> MutexGuard<'_, Failures> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that a guess has failed.
    pub fn record(&self, guess: Guess) {
        self.lock().entry((guess.name, guess.site)).or_insert(guess);
    }

    /// Whether a guess of this name and site has failed.
    pub fn has_failed(&self, guess: &Guess) -> bool {
        self.lock().contains_key(&(guess.name, guess.site))
    }

    /// The guesses that have failed, in that order.
    pub fn failures(&self) -> Vec<Guess> {
        self.lock().values().copied().collect()
    }
}

/// Leave to guard a guess in the function being built.
#[derive(Clone, Copy, Debug)]
pub struct Speculation {
    index: u32,
    owner: u32,
}

/// # Speculation
///
/// Code that deoptimizes hands the frames of its last checkpoint to your handler, which finishes the call. So no store
/// and no call may come between the two.
///
/// A guard takes a [`Speculation`], whose failure is logged and outdates the code, or `None` for a rare case that
/// compiling again would not change.
impl FunctionBuilder<'_, '_> {
    /// Asks to make a guess. If it has failed before, the answer is `None`, and you build the general case.
    #[track_caller]
    pub fn speculate(&self, name: &'static str, site: u64) -> Option<Speculation> {
        let guess = Guess { name, site, location: Location::caller() };
        let core = &mut *self.0.borrow_mut();
        core.built.speculate(guess, core.log).map(|index| Speculation { index, owner: core.owner })
    }

    /// Says how your slower tier can go on from here: in the function with your number `function`, which is below 2^31,
    /// at `offset`, with `values`. It costs no code.
    #[track_caller]
    pub fn checkpoint(&self, function: u32, offset: u32, values: impl Operands) {
        self.run("checkpoint", |core| {
            let state = core.frame(function, offset, Resume::Execute, values.into_operands())?;
            core.b.checkpoint(state);
            Ok(())
        });
    }

    /// Has `body` build a callee in place of its call. The checkpoints in it lie inside the caller's frame, which is
    /// given as for [`FunctionBuilder::checkpoint`] and waits for the callee's result.
    #[track_caller]
    pub fn inlined<T>(&self, function: u32, offset: u32, values: impl Operands, body: impl FnOnce() -> T) -> T {
        let outer = self.run("inlined", |core| {
            let caller = core.frame(function, offset, Resume::AfterCall, values.into_operands())?;
            Ok((
                core.outer_state.replace((caller, core.ssa.current)),
                std::mem::replace(&mut core.outer_locks, core.locks.len()),
            ))
        });
        let result = body();
        let core = &mut *self.0.borrow_mut();
        (core.outer_state, core.outer_locks) = outer;
        result
    }

    /// Deoptimizes unless the condition holds.
    #[track_caller]
    pub fn guard(&self, condition: impl Into<Operand>, speculation: impl Into<Option<Speculation>>) {
        self.run("guard", |core| {
            let (condition, trap) =
                (core.condition(condition.into())?, core.trap(Reason::Constraint, speculation.into())?);
            Ok(core.b.guard(condition, trap))
        });
    }

    /// Deoptimizes unless a reference is to an object of exactly this type. Returns it, known to be that.
    #[track_caller]
    pub fn guard_type(
        &self,
        reference: impl Into<Operand>,
        of: TypeId,
        speculation: impl Into<Option<Speculation>>,
    ) -> Value {
        self.run("guard_type", |core| {
            let (object, trap) = (core.object(reference.into())?, core.trap(Reason::TypeProfile, speculation.into())?);
            let test = TypeTest { object, of, exact: true, accepts_null: false };
            let passes = core.b.add(test);
            let node = core.b.guarded(object, passes, trap, test.accepted());
            Ok(core.define(node, crate::Type::Reference))
        })
    }

    /// Ends the current block by deoptimizing, as on a path that has never run.
    #[track_caller]
    pub fn deoptimize(&self, speculation: impl Into<Option<Speculation>>) {
        self.run("deoptimize", |core| {
            let trap = core.trap(Reason::Unreached, speculation.into())?;
            core.end(Deoptimize { state: None, trap })
        });
    }

    /// `x + y` of integers. It deoptimizes if that overflows.
    #[track_caller]
    pub fn checked_add(
        &self,
        x: impl Into<Operand>,
        y: impl Into<Operand>,
        speculation: impl Into<Option<Speculation>>,
    ) -> Value {
        self.run("checked_add", |core| core.checked(ExactOp::Add, x.into(), y.into(), speculation.into()))
    }

    /// `x - y` of integers. It deoptimizes if that overflows.
    #[track_caller]
    pub fn checked_sub(
        &self,
        x: impl Into<Operand>,
        y: impl Into<Operand>,
        speculation: impl Into<Option<Speculation>>,
    ) -> Value {
        self.run("checked_sub", |core| core.checked(ExactOp::Sub, x.into(), y.into(), speculation.into()))
    }

    /// `x * y` of integers. It deoptimizes if that overflows.
    #[track_caller]
    pub fn checked_mul(
        &self,
        x: impl Into<Operand>,
        y: impl Into<Operand>,
        speculation: impl Into<Option<Speculation>>,
    ) -> Value {
        self.run("checked_mul", |core| core.checked(ExactOp::Mul, x.into(), y.into(), speculation.into()))
    }

    /// Deoptimizes if the assumption has been invalidated. Put it wherever your slower tier would read what is assumed.
    /// It costs nothing if no call, ordered access or loop header lies between it and the one before.
    #[track_caller]
    pub fn assume(&self, assumption: &Assumption) {
        self.run("assume", |core| {
            core.check_state()?;
            core.built.assume(assumption);
            Ok(core.b.append(CheckAssumptions { state: None }))
        });
    }
}

impl Core<'_, '_> {
    pub fn frame(&mut self, function: u32, offset: u32, resume: Resume, operands: OperandList) -> Outcome<NodeId> {
        if function >= Callees::FIRST {
            return Err(format!("the function's number {function} is not below 2^31"));
        }
        let mut values = Values::new();
        for operand in operands {
            let value = (!matches!(operand, Operand::Dead)).then(|| self.operand(operand, None)).transpose()?;
            values.push(value.map_or(NodeId::NONE, |value| self.in_register(value)));
        }
        self.outer_state.into_iter().for_each(|(_, block)| self.note_use(block));
        let (outer, locals) = (self.outer_state.map(|(state, _)| state), values.len() as u32);
        values.extend(self.lock_values(self.outer_locks));
        let values = self.b.list(&values);
        Ok(self.b.add(FrameState { outer, values, function: FunctionId(function), offset, resume, locals, stack: 0 }))
    }

    pub fn check_state(&self) -> Outcome {
        self.check_not_leaving_cleanup(|_| false)?;
        if self.b.is_reachable() && self.b.state().is_none() {
            return Err(
                "it can deoptimize, so a `checkpoint` must come after the last store, call, loop header or join"
                    .to_owned(),
            );
        }
        Ok(())
    }

    fn trap(&self, reason: Reason, speculation: Option<Speculation>) -> Outcome<Trap> {
        self.check_state()?;
        speculation.map_or(Ok(()), |speculation| self.check_owner(speculation.owner, "speculation"))?;
        Ok(Trap {
            keeps_code: speculation.is_none(),
            speculation: speculation.map(|known| known.index),
            ..Trap::new(reason)
        })
    }

    fn checked(
        &mut self,
        operation: ExactOp,
        x: Operand,
        y: Operand,
        speculation: Option<Speculation>,
    ) -> Outcome<Value> {
        let (trap, (x, y)) = (self.trap(Reason::Arithmetic, speculation)?, self.pair(x, y, INTEGERS)?);
        let (wrapped, overflows) = self.overflowing(operation, x.into(), y.into())?;
        let fits = self.b.not(overflows.node);
        Ok(match self.b.guard(fits, trap).filter(|_| self.b.is::<Overflows>(overflows.node)) {
            Some(guard) => Value { node: self.b.add(Exact { guard, x: x.node, y: y.node, operation }), ..wrapped },
            None => wrapped,
        })
    }
}
