//! The checks that the JVM makes, and exceptions.
//!
//! A check is a guard until it has failed; then the interpreter throws. Once it has, it is a branch to a real throw.

use super::{Outcome, Parser};
use crate::{BasicType, Guess, Initialization, Operation, RuntimeOperation, Speculation};
use sargasso_ir::nodes::{Deoptimize, IsNull, Reason, Resume, Trap, TypeConstant, TypeOf, TypeTest, Unwind};
use sargasso_ir::{NodeId, Probability, ReferenceStamp, Stamp, TypeId};
use smallvec::{SmallVec, smallvec};

/// The exception that a check throws, with what its message needs.
#[derive(Clone, Copy)]
pub enum Failure {
    NullPointer,
    OutOfBounds { index: NodeId, length: NodeId },
    ClassCast { object: NodeId, to: TypeId },
    ArrayStore { object: NodeId },
    DivisionByZero,
    NegativeSize { length: NodeId },
}

impl Failure {
    fn reason(self) -> Reason {
        match self {
            Self::NullPointer => Reason::NullCheck,
            Self::OutOfBounds { .. } => Reason::BoundsCheck,
            Self::ClassCast { .. } => Reason::TypeCheck,
            Self::ArrayStore { .. } => Reason::StoreCheck,
            Self::DivisionByZero => Reason::Arithmetic,
            Self::NegativeSize { .. } => Reason::Constraint,
        }
    }
}

/// For a rare case that the interpreter handles each time.
const FOR_INTERPRETER: Trap = Trap { keeps_code: true, ..Trap::new(Reason::Constraint) };

impl Parser<'_, '_, '_> {
    pub(super) fn speculate_at(&self, bci: u32, guess: Guess, reason: Reason) -> Option<Trap> {
        self.java.speculate(Speculation { method: self.flow.id, bci, guess }, reason)
    }

    /// Throws unless `condition` holds. Returns the guard, if that is what it takes.
    pub(super) fn check(&mut self, condition: NodeId, failure: Failure) -> Outcome<Option<NodeId>> {
        if self.b.as_truth(condition) == Some(true) {
            return Ok(None);
        }
        let is_call =
            matches!(self.flow.instructions_of(self.block)[self.position].1, crate::bytecode::Instruction::Invoke(..));
        let has_thrown = !is_call && self.metadata.has_thrown(self.flow.id, self.bci) == Some(true);
        let trap = (!has_thrown)
            .then(|| self.speculate_at(self.bci, Guess::Passes(failure.reason()), failure.reason()))
            .flatten();
        if let Some(trap) = trap.or(self.metadata.reports_exceptions().then_some(FOR_INTERPRETER)) {
            self.checkpoint();
            return Ok(self.b.guard(condition, trap));
        }
        let [passes, fails] = self.b.branch(condition, Probability::RARE.opposite());
        self.b.resume(fails);
        let exception = self.new_exception(failure);
        self.dispatch_exception(exception)?;
        self.b.resume(passes);
        Ok(None)
    }

    /// `value`, past a check that proves `fact` of it. The frame learns it too.
    pub(super) fn checked(
        &mut self,
        value: NodeId,
        condition: NodeId,
        failure: Failure,
        fact: ReferenceStamp,
    ) -> Outcome<NodeId> {
        let refined = match self.check(condition, failure)? {
            Some(guard) => self.b.add(sargasso_ir::nodes::Pi { value, guard, fact: fact.into() }),
            None => self.b.assume(value, fact),
        };
        self.frame.refine(value, refined);
        Ok(refined)
    }

    #[inline]
    pub(super) fn null_checked(&mut self, value: NodeId) -> Outcome<NodeId> {
        if self.b.reference_stamp(value).is_non_null() {
            return Ok(value);
        }
        let is_object = self.is_not_null(value);
        self.checked(value, is_object, Failure::NullPointer, ReferenceStamp::NON_NULL)
    }

    pub(super) fn is_not_null(&mut self, value: NodeId) -> NodeId {
        let is_null = self.b.add(IsNull { value });
        self.b.not(is_null)
    }

    fn new_exception(&mut self, failure: Failure) -> NodeId {
        let mut type_of = |object| {
            let object = self.b.assume(object, ReferenceStamp::NON_NULL);
            self.b.add(TypeOf { object })
        };
        let (operation, arguments): (_, SmallVec<[NodeId; 2]>) = match failure {
            Failure::NullPointer => (Operation::NewNullPointer, smallvec![]),
            Failure::OutOfBounds { index, length } => (Operation::NewOutOfBounds, smallvec![index, length]),
            Failure::ClassCast { object, to } => {
                (Operation::NewClassCast, smallvec![type_of(object), self.b.add(TypeConstant { of: to })])
            }
            Failure::ArrayStore { object } => (Operation::NewArrayStore, smallvec![type_of(object)]),
            Failure::DivisionByZero => (Operation::NewDivisionByZero, smallvec![]),
            Failure::NegativeSize { length } => (Operation::NewNegativeSize, smallvec![length]),
        };
        let stamp = self.b.objects().exception_stamp().unwrap_or(ReferenceStamp::NON_NULL);
        self.call_runtime(operation, &arguments, stamp.into())
    }

    /// An operation that sees exactly the current instruction's state.
    pub(super) fn call_runtime(&mut self, operation: Operation, arguments: &[NodeId], result: Stamp) -> NodeId {
        let (state, arguments) = (Some(self.state_before()), self.b.list(arguments));
        self.b.append(RuntimeOperation { state, arguments, operation, result })
    }

    /// Leaves the instruction to the interpreter, each time, unless `condition` holds.
    pub(super) fn guard_for_interpreter(&mut self, condition: NodeId) {
        if self.b.as_truth(condition) != Some(true) {
            self.checkpoint();
            self.b.guard(condition, FOR_INTERPRETER);
        }
    }

    /// The trap for an instruction that the interpreter has yet to link. One that keeps failing to is left to it.
    pub(super) fn unlinked_trap(&self) -> Trap {
        let guesses = [Guess::Passes(Reason::Unresolved), Guess::LinksAtLast];
        guesses
            .into_iter()
            .find_map(|guess| self.speculate_at(self.bci, guess, Reason::Unresolved))
            .unwrap_or(FOR_INTERPRETER)
    }

    pub(super) fn unlinked(&mut self) -> Outcome {
        self.deoptimize(self.unlinked_trap());
        Ok(())
    }

    /// Tells whether code can be compiled that needs the class initialized, and checks what is left to check.
    pub(super) fn require_initialized(&mut self, class: TypeId) -> bool {
        let initialization = self.metadata.class(class).initialization;
        if initialization == Initialization::Running {
            let word = self.b.add(TypeConstant { of: class });
            let (arguments, result) = (self.b.list(&[word]), BasicType::Boolean.stamp());
            let usable =
                self.b.append(RuntimeOperation { state: None, arguments, operation: Operation::IsInitialized, result });
            let unusable = self.b.equals_constant(usable, 0);
            let condition = self.b.not(unusable);
            self.guard_for_interpreter(condition);
        }
        initialization >= Initialization::Running
    }

    /// A JVM takes a safepoint's state at an `athrow` to mean that the exception is on its way, so this one never calls
    /// the runtime.
    pub(super) fn throw(&mut self) -> Outcome {
        let exception = self.pop(BasicType::Reference)?;
        let can_throw =
            if self.metadata.reports_exceptions() { self.b.truth(false) } else { self.is_not_null(exception) };
        self.guard_for_interpreter(can_throw);
        let exception = self.b.assume(exception, ReferenceStamp::NON_NULL);
        self.dispatch_exception(exception)
    }

    /// Ends the current path by throwing from the current instruction. The frame stays as it was, for other paths.
    pub(super) fn dispatch_exception(&mut self, exception: NodeId) -> Outcome {
        let saved = self.frame.clone();
        self.b.forget_state();
        for &(catch_type, handler) in &self.flow.blocks[self.block as usize].handlers {
            self.try_handler(exception, catch_type, handler)?;
        }
        self.frame.catch(exception)?;
        self.pass_on(exception);
        self.frame = saved;
        Ok(())
    }

    fn try_handler(&mut self, exception: NodeId, catch_type: u16, handler: u32) -> Outcome {
        self.frame.catch(exception)?;
        if catch_type == 0 || !self.b.is_reachable() {
            return self.go_to(handler);
        }
        let Some(class) = self.class_at(catch_type) else {
            self.throw_in_interpreter(self.unlinked_trap());
            return Ok(());
        };
        let test =
            TypeTest { object: exception, of: class, exact: self.java.instances_of(class).exact, accepts_null: false };
        let is_caught = self.b.add(test);
        let [caught, missed] = self.b.branch(is_caught, Probability::EVEN);
        self.b.resume(caught);
        let typed = self.b.assume(exception, test.accepted());
        self.frame.catch(typed)?;
        self.go_to(handler)?;
        self.b.resume(missed);
        Ok(())
    }

    /// Has the interpreter handle the exception that is on the stack.
    fn throw_in_interpreter(&mut self, trap: Trap) {
        let state = self.state(self.bci, Resume::Throw);
        self.b.checkpoint(state);
        self.b.append(Deoptimize { state: None, trap });
    }

    /// Throws to the caller. Any lock but the method's own is an error, which the interpreter reports.
    fn pass_on(&mut self, exception: NodeId) {
        if !self.b.is_reachable() {
            return;
        }
        if !self.flow.blocks[self.block as usize].locks.is_empty() {
            return self.throw_in_interpreter(FOR_INTERPRETER);
        }
        self.leave_loops(|_| false);
        self.unlock();
        match self.call {
            Some(call) => self.b.throw_from(call, self.handler.reborrow(), exception),
            None => _ = self.b.append(Unwind { exception }),
        }
    }
}
