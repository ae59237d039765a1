//! Lightweight locking. An uncontended lock is two bits in the object's header and an entry on the thread's lock stack.
//!
//! That case is inline. Recursion, and a monitor that nobody waits for, are in light stubs; the rest enters the VM.

use super::machine::{Machine, raw};
use crate::config::Config;
use crate::stubs::Stub;
use sargasso_ir::nodes::MemoryType::{I32, I64};
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, Label, NodeId, Probability, Stamp};

const SELDOM: Probability = Probability::new(0.005);

/// The thread's lock stack. Its top is an offset from the thread, and a sentinel lies below its bottom.
struct LockStack<'a> {
    config: &'a Config,
    top: NodeId,
}

impl<'a> LockStack<'a> {
    fn load(config: &'a Config, b: &mut Builder) -> Self {
        Self { config, top: b.load_from_thread(config.thread.lock_stack + config.thread.lock_stack_top, I32) }
    }

    fn is_full(&self, b: &mut Builder) -> NodeId {
        let last = b.i32(self.config.thread.lock_stack_end - 1);
        b.add(Less { x: last, y: self.top })
    }

    fn entry(&self, b: &mut Builder, depth: i32) -> Address {
        Address { index: Some(self.top), ..Address::at(b.thread(), -8 * depth) }
    }

    /// Whether the entry at `depth`, where the top one is 1, is this object's address.
    fn holds(&self, b: &mut Builder, depth: i32, object: NodeId) -> NodeId {
        let address = self.entry(b, depth);
        let entry = b.read(address, raw(I64));
        b.add(Equals { x: entry, y: object })
    }

    fn move_top(&self, b: &mut Builder, entries: i64) {
        let top = b.add_constant(self.top, 8 * entries);
        b.store_to_thread(self.config.thread.lock_stack + self.config.thread.lock_stack_top, I32, top);
    }

    fn push(&self, b: &mut Builder, object: NodeId, stored: MemoryType) {
        let address = self.entry(b, 0);
        b.write(address, object, raw(stored));
        self.move_top(b, 1);
    }
}

/// Flips the header's "unlocked" bit if its lock bits are `expected`, and else jumps to `failed`.
fn flip_lock_bit(config: &Config, b: &mut Builder, object: NodeId, expected: i32, failed: &mut Label) {
    let mark = b.load(object, 0, I64);
    let bits = b.and_constant(mark, config.object.lock_mask.into());
    let is_other = b.differs(bits, expected.into());
    b.jump_if(is_other, SELDOM, failed, &[]);
    let unlocked = b.i64(config.object.unlocked.into());
    let flipped = b.add(Xor { x: mark, y: unlocked });
    let found = b.compare_exchange(object, 0, mark, flipped);
    let has_changed = b.unequal(found, mark);
    b.jump_if(has_changed, SELDOM, failed, &[]);
}

pub fn enter(config: &Config, b: &mut Builder, object: NodeId, record: NodeId) {
    let (mut slow, mut done) = (Label::default(), Label::default());
    // With a table of monitors, the VM trusts the record to be a monitor or zero.
    if config.flags.monitor_table {
        b.store_constant(record, 0, I64, 0);
    } else if !config.flags.locks_inline {
        // Legacy locking takes a zero, such as an earlier region may have left, for a recursion with nothing to
        // release.
        b.store_constant(record, 0, I64, config.object.lock_mask.into());
    }
    if config.flags.locks_inline {
        let stack = LockStack::load(config, b);
        let is_full = stack.is_full(b);
        b.jump_if(is_full, SELDOM, &mut slow, &[]);
        flip_lock_bit(config, b, object, config.object.unlocked, &mut slow);
        stack.push(b, object, MemoryType::Reference);
        b.jump(&mut done, &[]);
        b.bind(slow);
        let entered = b.call_stub(Stub::TryMonitorEnter, &[object], Stamp::I32);
        let has_entered = b.differs(entered, 0);
        b.jump_if(has_entered, Probability::EVEN, &mut done, &[]);
    }
    b.call_vm(Stub::MonitorEnter, &[object, record], Stamp::Void);
    b.jump(&mut done, &[]);
    b.bind(done);
}

pub fn exit(config: &Config, b: &mut Builder, object: NodeId, record: NodeId) {
    if !config.flags.locks_inline {
        b.call_stub(Stub::MonitorExit, &[object, record], Stamp::Void);
        return;
    }
    let (mut slow, mut done) = (Label::default(), Label::default());
    let (stack, word) = (LockStack::load(config, b), b.pointer(Address::at(object, 0)));
    let is_on_top = stack.holds(b, 1, word);
    let is_inflated = b.not(is_on_top);
    b.jump_if(is_inflated, SELDOM, &mut slow, &[]);
    let is_recursive = stack.holds(b, 2, word);
    b.jump_if(is_recursive, SELDOM, &mut slow, &[]);
    flip_lock_bit(config, b, object, 0, &mut slow);
    stack.move_top(b, -1);
    b.jump(&mut done, &[]);
    b.bind(slow);
    b.call_stub(Stub::TryMonitorExit, &[object, record], Stamp::Void);
    b.jump(&mut done, &[]);
    b.bind(done);
}

/// The address of the object's monitor. It jumps to `none` if the header does not give one.
fn monitor_of(config: &Config, b: &mut Builder, object: NodeId, none: &mut Label, values: &[NodeId]) -> NodeId {
    let mark = b.load(object, 0, I64);
    let bits = b.and_constant(mark, config.object.lock_mask.into());
    let is_absent =
        if config.flags.monitor_table { b.truth(true) } else { b.differs(bits, config.object.inflated.into()) };
    b.jump_if(is_absent, Probability::UNLIKELY, none, values);
    b.add_constant(mark, (-config.object.inflated).into())
}

/// The body of [`Stub::TryMonitorEnter`], which gives 1 if the thread now holds the lock.
pub fn try_enter(config: &Config, b: &mut Builder, object: NodeId) -> NodeId {
    let (mut done, no, yes) = (Label::default(), b.i32(0), b.i32(1));
    let (stack, mark) = (LockStack::load(config, b), b.load(object, 0, I64));
    let is_inflated = b.has_bits(mark, config.object.inflated.into());
    let is_light = b.not(is_inflated);
    b.if_then(is_light, Probability::EVEN, |b| {
        let (is_full, is_held) = (stack.is_full(b), stack.holds(b, 1, object));
        let is_not_held = b.not(is_held);
        [is_full, is_not_held]
            .into_iter()
            .for_each(|hopeless| b.jump_if(hopeless, Probability::UNLIKELY, &mut done, &[no]));
        stack.push(b, object, I64);
        b.jump(&mut done, &[yes]);
    });
    let monitor = monitor_of(config, b, object, &mut done, &[no]);
    let (nobody, this_thread) = (b.i64(0), b.load_from_thread(config.thread.owner_id, I64));
    let owner = b.compare_exchange(monitor, config.object.owner, nobody, this_thread);
    let (was_free, is_another) = (b.equals_constant(owner, 0), b.unequal(owner, this_thread));
    b.jump_if(was_free, Probability::EVEN, &mut done, &[yes]);
    b.jump_if(is_another, Probability::EVEN, &mut done, &[no]);
    count_recursion(config, b, monitor, 1);
    b.jump(&mut done, &[yes]);
    b.bind(done).map_or(no, |values| values[0])
}

fn count_recursion(config: &Config, b: &mut Builder, monitor: NodeId, step: i64) {
    let recursions = b.load(monitor, config.object.recursions, I64);
    let changed = b.add_constant(recursions, step);
    b.store(monitor, config.object.recursions, I64, changed);
}

/// The body of [`Stub::TryMonitorExit`], which calls the VM if it must.
pub fn try_exit(config: &Config, b: &mut Builder, object: NodeId, record: NodeId) {
    let (mut in_vm, mut done) = (Label::default(), Label::default());
    let stack = LockStack::load(config, b);
    let is_on_top = stack.holds(b, 1, object);
    b.if_then(is_on_top, Probability::EVEN, |b| {
        let is_recursive = stack.holds(b, 2, object);
        let was_inflated_meanwhile = b.not(is_recursive);
        b.jump_if(was_inflated_meanwhile, Probability::UNLIKELY, &mut in_vm, &[]);
        stack.move_top(b, -1);
        b.jump(&mut done, &[]);
    });
    let monitor = monitor_of(config, b, object, &mut in_vm, &[]);
    release_monitor(config, b, monitor, &mut done);
    b.jump(&mut in_vm, &[]);
    b.bind(in_vm);
    b.call_stub(Stub::MonitorExit, &[object, record], Stamp::Void);
    b.jump(&mut done, &[]);
    b.bind(done);
}

/// Jumps to `done` unless a waiting thread must be woken, which the VM then does for the monitor left in the thread.
fn release_monitor(config: &Config, b: &mut Builder, monitor: NodeId, done: &mut Label) {
    let at = &config.object;
    let recursions = b.load(monitor, at.recursions, I64);
    let is_recursive = b.differs(recursions, 0);
    b.if_then(is_recursive, Probability::UNLIKELY, |b| {
        count_recursion(config, b, monitor, -1);
        b.jump(done, &[]);
    });
    b.store_constant(monitor, at.owner, I64, 0);
    // A thread that is about to wait must see the free monitor, or this one must see it waiting.
    b.append(Fence { order: Order::Volatile });
    let waiting = b.load(monitor, at.waiting, I64);
    let nobody_waits = b.equals_constant(waiting, 0);
    b.jump_if(nobody_waits, Probability::EVEN, done, &[]);
    let successor = b.load(monitor, at.successor, I64);
    let one_is_awake = b.differs(successor, 0);
    b.jump_if(one_is_awake, Probability::EVEN, done, &[]);
    b.store_to_thread(config.thread.unlocked_monitor, I64, monitor);
}
