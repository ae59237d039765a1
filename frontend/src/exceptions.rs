//! Exceptions and cleanups.
//!
//! What unwinds is a reference. Null stands for an error or a panic that the host holds: it runs cleanups, but no code
//! can catch it.

use crate::builder::{Core, Outcome};
use crate::{Block, FunctionBuilder, Operand, Type, Value};
use sargasso_ir::nodes::{Deoptimize, Fail, IsNull, Reason, Trap, Unwind};
use sargasso_ir::{NodeId, Probability};

/// # Exceptions
impl FunctionBuilder<'_, '_> {
    /// Throws an object to the nearest [`FunctionBuilder::try_catch`], in this function or a caller. Without one, or if
    /// it is null, the call from Rust fails.
    #[track_caller]
    pub fn throw(&self, exception: impl Into<Operand>) {
        self.run("throw", |core| {
            let value = core.input(exception.into(), Type::Reference)?;
            let is_null = core.b.add(IsNull { value });
            core.fail_if(is_null, Reason::NullCheck)?;
            core.throw(value)
        });
    }

    /// Marks a place that control should never reach. If it does, the call fails.
    #[track_caller]
    pub fn unreachable(&self) {
        self.run("unreachable", |core| core.fail(Reason::Unreached, None));
    }

    /// Ends the current block by making the call fail with your number for an error. No code can catch that.
    #[track_caller]
    pub fn trap(&self, code: u32) {
        self.run("trap", |core| core.fail(Reason::Constraint, Some(code)));
    }

    /// As [`FunctionBuilder::trap`], unless the condition holds. It costs one comparison and one jump, needs no
    /// checkpoint, and compiles much faster than a branch, so it suits bounds checks.
    #[track_caller]
    pub fn trap_unless(&self, condition: impl Into<Operand>, code: u32) {
        self.run("trap_unless", |core| {
            let holds = core.condition(condition.into())?;
            core.require(holds, Reason::Constraint, Some(code))
        });
    }

    /// Runs `body`, and `handler` with any object that it throws. Variables are as they were at the throw.
    #[track_caller]
    pub fn try_catch(&self, body: impl FnOnce(), handler: impl FnOnce(Value)) {
        let (exception, done) = self.protect("try_catch", body);
        self.if_then(self.is_null(exception).unlikely(), || self.run("try_catch", |core| core.throw(exception.node)));
        handler(exception);
        self.run("try_catch", |core| core.join(done));
    }

    /// Runs `body`. If an exception, an error or a panic leaves it, runs `cleanup` and lets that go on. No other way
    /// out of `body` runs `cleanup`; when code deoptimizes, your handler takes over what the frame owned.
    ///
    /// `cleanup` cannot return, jump out or deoptimize. What it throws replaces an exception, but no error or panic.
    #[track_caller]
    pub fn with_cleanup(&self, body: impl FnOnce(), cleanup: impl FnOnce()) {
        let (exception, done) = self.protect("with_cleanup", body);
        let (passed_on, outer) = (self.variable(exception), self.0.borrow().cleanup_start);
        self.run("with_cleanup", |core| Ok(core.cleanup_start.replace(core.ssa.block_count())));
        let (second, cleaned) = self.protect("with_cleanup", cleanup);
        self.set(passed_on, self.select(self.is_null(exception), exception, second));
        self.run("with_cleanup", |core| {
            core.join(cleaned)?;
            core.cleanup_start = outer;
            let exception = core.input(passed_on.into(), Type::Reference)?;
            core.throw(exception)?;
            core.begin_sealed(done)
        });
    }

    /// Builds `body`, and builds on where it has thrown. Returns the exception, and the block where it ends otherwise.
    #[track_caller]
    fn protect(&self, name: &'static str, body: impl FnOnce()) -> (Value, Block) {
        let (thrown, exception) = self.run(name, |core| {
            let handler = (core.add_block(), core.declare(Type::Reference));
            core.handlers.push(handler);
            Ok(handler)
        });
        body();
        self.run(name, |core| {
            let done = core.add_block();
            core.handlers.pop();
            core.jump(done)?;
            core.begin_sealed(thrown)?;
            Ok((core.operand(exception.into(), None)?, done))
        })
    }
}

impl Core<'_, '_> {
    /// Ends the current path by going to the innermost handler.
    pub fn throw(&mut self, exception: NodeId) -> Outcome {
        let Some(&(handler, variable)) = self.handlers.last() else { return self.leave(Unwind { exception }) };
        self.ssa.write(variable, exception);
        self.jump(handler)
    }

    /// An error that has been held must not be forgotten.
    pub fn check_not_leaving_cleanup(&self, stays_inside: impl FnOnce(u32) -> bool) -> Outcome {
        if self.cleanup_start.is_none_or(stays_inside) {
            Ok(())
        } else {
            Err("a cleanup must run to its end".to_owned())
        }
    }

    fn empty_state(&mut self) -> Option<NodeId> {
        Some(*self.empty_state.get_or_insert_with(|| self.b.empty_state()))
    }

    fn fail(&mut self, reason: Reason, code: Option<u32>) -> Outcome {
        if !self.is_protected() {
            let state = self.empty_state();
            return self.end(Deoptimize { state, trap: Trap::failure(reason, code) });
        }
        self.b.append(Fail { reason, code });
        let held_by_host = self.b.null();
        self.throw(held_by_host)
    }

    pub fn fail_if(&mut self, condition: NodeId, reason: Reason) -> Outcome {
        let holds = self.b.not(condition);
        self.require(holds, reason, None)
    }

    fn require(&mut self, condition: NodeId, reason: Reason, code: Option<u32>) -> Outcome {
        match self.b.as_truth(condition) {
            Some(true) => {}
            Some(false) => self.fail(reason, code)?,
            None if !self.is_protected() => {
                let state = self.empty_state();
                self.b.guard_with_state(condition, state, Trap::failure(reason, code));
            }
            None => {
                let ([passes, fails], from) =
                    (self.b.branch(condition, Probability::RARE.opposite()), self.ssa.current);
                self.follow(fails, from);
                self.fail(reason, code)?;
                self.follow(passes, from);
            }
        }
        Ok(())
    }
}
