//! Lowers what Java leaves to its runtime.

use super::machine::Machine;
use super::types::class_of;
use crate::config::Config;
use crate::runtime::HotSpot;
use crate::stubs::Stub;
use sargasso_ir::bevy_ecs::system::Query;
use sargasso_ir::nodes::MemoryType::{I32, I64, U8};
use sargasso_ir::nodes::{Equals, StackSlot};
use sargasso_ir::{Builder, Graph, Location, NodeId, Probability, Stamp, Values};
use sargasso_java::{BasicType, Operation, RuntimeOperation};

/// Turns each operation into a call of a stub or of the VM.
pub fn lower_runtime_operations(operations: Query<(&NodeId, &RuntimeOperation)>, mut g: Graph) {
    for (&id, _) in &operations {
        let Some(RuntimeOperation { arguments, operation, result, .. }) = g.get(id) else { continue };
        let (config, arguments) = (HotSpot::of(&g).config(), Values::from_slice(g.items(arguments)));
        g.expand(id, |b| Some(lower(config, b, operation, &arguments, result)).filter(|_| result != Stamp::Void));
    }
}

fn lower(config: &Config, b: &mut Builder, operation: Operation, arguments: &[NodeId], result: Stamp) -> NodeId {
    let stub = match operation {
        Operation::NewNullPointer => Stub::NewNullPointer,
        Operation::NewOutOfBounds => Stub::NewOutOfBounds,
        Operation::NewClassCast => Stub::NewClassCast,
        Operation::NewArrayStore => Stub::NewArrayStore,
        Operation::NewDivisionByZero => Stub::NewDivisionByZero,
        Operation::NewNegativeSize => Stub::NewNegativeSize,
        Operation::NewMultiArray => return new_multi_array(b, arguments[0], &arguments[1..], result),
        Operation::RegisterFinalizer => return register_finalizer(config, b, arguments[0]),
        Operation::IsInitialized => return is_initialized(config, b, arguments[0]),
        Operation::FloatRemainder => {
            let target =
                if result == Stamp::F32 { config.addresses.float_remainder } else { config.addresses.double_remainder };
            return b.call_native(target, arguments, result, Location::None);
        }
    };
    b.call_vm(stub, arguments, result)
}

fn new_multi_array(b: &mut Builder, class: NodeId, lengths: &[NodeId], result: Stamp) -> NodeId {
    let (list, rank) = (b.add(StackSlot { key: 0, size: 4 * lengths.len() as u32 }), b.i32(lengths.len() as i32));
    lengths.iter().zip((0..).step_by(4)).for_each(|(&length, offset)| b.store(list, offset, I32, length));
    b.call_vm(Stub::NewMultiArray, &[class, rank, list], result)
}

fn register_finalizer(config: &Config, b: &mut Builder, object: NodeId) -> NodeId {
    let class = class_of(config, b, object);
    let flags = b.load(class, config.klass.flags, U8);
    let has_finalizer = b.has_bits(flags, config.klass.has_finalizer.into());
    b.if_then(has_finalizer, Probability::RARE, |b| _ = b.call_vm(Stub::RegisterFinalizer, &[object], Stamp::Void));
    NodeId::NONE
}

fn is_initialized(config: &Config, b: &mut Builder, class: NodeId) -> NodeId {
    let state = b.load(class, config.klass.init_state, U8);
    let is_done = b.equals_constant(state, config.klass.initialized.into());
    let by_this_thread = |b: &mut Builder| {
        let (x, y) = (b.load(class, config.klass.init_thread, I64), b.thread());
        let is_this_thread = b.add(Equals { x, y });
        b.if_else(is_this_thread, Probability::RARE.opposite(), |b| b.i32(1), |b| b.i32(0))
    };
    b.if_else(is_done, Probability::EVEN, |b| b.i32(1), by_this_thread)
}

/// The interpreter hands over a buffer: its locals, last first, then each lock's record and object, innermost first.
pub fn enter_from_interpreter(
    config: &Config,
    b: &mut Builder,
    locals: &[Option<BasicType>],
    locks: usize,
) -> Vec<NodeId> {
    let (buffer, mut values) = (b.add_parameter(Stamp::I64), Vec::new());
    for (local, basic) in locals.iter().enumerate().filter_map(|(local, basic)| Some((local, (*basic)?))) {
        values.push(b.load(buffer, 8 * (locals.len() - local - basic.slots()) as i32, basic.memory_type()));
    }
    for depth in 0..locks {
        let offset = 8 * (locals.len() + 2 * (locks - 1 - depth)) as i32;
        let (record, content) = (b.add(StackSlot::lock_record(depth as u32)), b.load(buffer, offset, I64));
        b.store(record, 0, I64, content);
        values.push(b.load_reference(buffer, offset + 8, Stamp::REFERENCE));
    }
    b.call_native(config.addresses.end_migration, &[buffer], Stamp::Void, Location::Any);
    values
}
