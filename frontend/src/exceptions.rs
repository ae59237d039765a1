//! Exceptions and cleanups.
//!
//! What unwinds is a reference. Null stands for an error or a panic that the host holds: it runs cleanups, but no code
//! can catch it.

use crate::builder::{Core, Outcome};
use crate::{Block, FunctionBuilder, Operand, Type, Value};
use sargasso_ir::nodes::{Fail, IsNull, Reason, Unwind};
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
        self.run("unreachable", |core| core.fail(Reason::Unreached));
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
    #[track_caller]
    pub fn with_cleanup(&self, body: impl FnOnce(), cleanup: impl FnOnce()) {
        let (exception, done) = self.protect("with_cleanup", body);
        cleanup();
        self.run("with_cleanup", |core| {
            let exception = core.input(exception.into(), Type::Reference)?;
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
        let Some(&(handler, variable)) = self.handlers.last() else { return self.end(Unwind { exception }) };
        self.ssa.write(variable, exception);
        self.jump(handler)
    }

    fn fail(&mut self, reason: Reason) -> Outcome {
        self.b.append(Fail { reason });
        let held_by_host = self.b.null();
        self.throw(held_by_host)
    }

    pub fn fail_if(&mut self, condition: NodeId, reason: Reason) -> Outcome {
        if self.b.as_truth(condition) == Some(false) {
            return Ok(());
        }
        let ([fails, passes], from) = (self.b.branch(condition, Probability::RARE), self.ssa.current);
        self.follow(fails, from);
        self.fail(reason)?;
        self.follow(passes, from);
        Ok(())
    }
}
