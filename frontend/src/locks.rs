//! Regions that hold an object's lock.

use crate::builder::Core;
use crate::{FunctionBuilder, Operand};
use sargasso_ir::nodes::{FrameState, MonitorEnter, MonitorExit, MonitorId, Resume};
use sargasso_ir::{NodeId, Values};

/// A lock that is held where the builder stands.
#[derive(Clone, Copy)]
pub(crate) struct HeldLock {
    object: NodeId,
    monitor: NodeId,
    /// The blocks from this one on belong to its region.
    first_block: u32,
}

/// # Locks
impl FunctionBuilder<'_, '_> {
    /// Runs `body` with an object's reentrant lock, which the runtime's lowering takes. The object is not null.
    ///
    /// Every way out releases the lock, but for deoptimizing: your handler finds it in the frame, and must release it.
    /// The blocks that `body` makes are the region, so it must make all that it builds in, and no others.
    #[track_caller]
    pub fn synchronized<T>(&self, object: impl Into<Operand>, body: impl FnOnce() -> T) -> T {
        let depth = self.0.borrow().locks.len();
        self.run("synchronized", |core| {
            let (object, monitor) = (core.object(object.into())?, core.b.add(MonitorId::default()));
            core.locks.push(HeldLock { object, monitor, first_block: core.ssa.block_count() });
            let state = core.state_of_locks().expect("a lock is held");
            Ok(core.b.append(MonitorEnter { object, monitor, state }))
        });
        let result = body();
        self.run("synchronized", |core| {
            let HeldLock { object, monitor, .. } = core.locks[depth];
            Ok(core.b.append(MonitorExit { object, monitor }))
        });
        self.0.borrow_mut().locks.truncate(depth);
        result
    }
}

impl Core<'_, '_> {
    /// The object and the monitor of each lock but the first `skipped`, as a frame lists them.
    pub fn lock_values(&self, skipped: usize) -> impl Iterator<Item = NodeId> {
        self.locks[skipped..].iter().flat_map(|lock| [lock.object, lock.monitor])
    }

    /// A state that nothing resumes at, and that tells the phases which locks are held, if any is.
    pub fn state_of_locks(&mut self) -> Option<NodeId> {
        let values = Some(Values::from_iter(self.lock_values(0))).filter(|values| !values.is_empty())?;
        let (function, values, resume) = (FrameState::NO_FUNCTION, self.b.list(&values), Resume::Execute);
        Some(self.b.add(FrameState { outer: None, values, function, offset: 0, resume, locals: 0, stack: 0 }))
    }

    /// Releases the locks whose regions a jump to this block leaves, or without one all.
    #[inline]
    pub fn unlock_for(&mut self, block: Option<u32>) {
        for &HeldLock { object, monitor, .. } in
            self.locks.iter().rev().take_while(|lock| block < Some(lock.first_block))
        {
            self.b.append(MonitorExit { object, monitor });
        }
    }

    /// Whether something is to be done here when an exception or an error passes.
    #[inline]
    pub fn is_protected(&self) -> bool {
        !self.handlers.is_empty() || !self.locks.is_empty()
    }
}
