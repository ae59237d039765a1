//! The graphs of the stubs. An object that they never hold across a safepoint is a plain word to them.

use super::Stub;
use crate::Address as VmAddress;
use crate::config::Config;
use crate::lowering::machine::{Machine, raw};
use crate::lowering::{barriers, colors, locks, types};
use sargasso_ir::nodes::MemoryType::I64;
use sargasso_ir::nodes::{Address, MemoryType, Return, SameReference};
use sargasso_ir::{Builder, Location, NodeId, Probability, ReferenceStamp, Stamp};
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};

fn words<const N: usize>(b: &mut Builder) -> [NodeId; N] {
    std::array::from_fn(|_| b.add_parameter(Stamp::I64))
}

pub fn build(config: &Config, b: &mut Builder, stub: Stub) {
    let result = body(config, b, stub);
    let value = result.present().filter(|&value| b.stamp(value).class().is_some());
    b.append(Return { value });
}

fn body(config: &Config, b: &mut Builder, stub: Stub) -> NodeId {
    let to = &config.addresses;
    match stub {
        Stub::KeepAlive => with_words(b, |b, [object]| barriers::log_live(config, b, object)),
        Stub::BeforeStore => with_words(b, |b, [cell]| barriers::log_overwritten(config, b, cell)),
        Stub::AfterStore => with_words(b, |b, [cell]| barriers::log_card(config, b, cell)),
        Stub::TryMonitorExit => with_words(b, |b, [object, record]| locks::try_exit(config, b, object, record)),
        Stub::TryMonitorEnter => {
            let [object] = words(b);
            locks::try_enter(config, b, object)
        }
        Stub::IsSecondarySubtype => {
            let [class, wanted] = words(b);
            types::scan_secondaries(config, b, class, wanted)
        }
        Stub::Refers
        | Stub::PhantomRefers
        | Stub::LoadColored
        | Stub::LoadWeakColored
        | Stub::BeforeColoredStore
        | Stub::BeforeColoredExchange
            if let Some(routines) = &config.zgc =>
        {
            colors::build_stub(routines, b, stub)
        }
        Stub::Refers | Stub::PhantomRefers => refers(config, b),
        Stub::MarkQueueFull => forward(b, to.mark_overflow, &[Stamp::I64], Stamp::Void),
        Stub::CardQueueFull => forward(b, to.card_overflow, &[Stamp::I64], Stamp::Void),
        Stub::MonitorEnter => forward(b, to.monitor_enter, &[Stamp::I64; 2], Stamp::Void),
        Stub::MonitorExit => forward(b, to.monitor_exit, &[Stamp::I64; 2], Stamp::Void),
        Stub::IdentityHash => forward(b, to.identity_hash, &[Stamp::I64], Stamp::I32),
        Stub::RegisterFinalizer => forward(b, to.register_finalizer, &[Stamp::I64], Stamp::Void),
        Stub::NewInstance => allocate(config, b, to.new_instance, &[Stamp::I64]),
        Stub::NewArray => allocate(config, b, to.new_array, &[Stamp::I64, Stamp::I32]),
        Stub::NewMultiArray => allocate(config, b, to.new_multi_array, &[Stamp::I64, Stamp::I32, Stamp::I64]),
        _ => new_exception(config, b, stub),
    }
}

fn with_words<const N: usize>(b: &mut Builder, build: impl FnOnce(&mut Builder, [NodeId; N])) -> NodeId {
    let parameters = words(b);
    build(b, parameters);
    NodeId::NONE
}

fn call_with_thread(b: &mut Builder, target: VmAddress, arguments: &[NodeId], result: Stamp) -> NodeId {
    let arguments = [&[b.thread()], arguments].concat();
    b.call_native(target, &arguments, result, Location::Any)
}

fn forward(b: &mut Builder, target: VmAddress, parameters: &[Stamp], result: Stamp) -> NodeId {
    let arguments: Vec<_> = parameters.iter().map(|&stamp| b.add_parameter(stamp)).collect();
    call_with_thread(b, target, &arguments, result)
}

/// Takes the object that the VM has left in a field of the thread.
fn take(b: &mut Builder, offset: i32) -> NodeId {
    let (object, zero) = (b.load_from_thread(offset, I64), b.i64(0));
    b.store_to_thread(offset, I64, zero);
    object
}

fn allocate(config: &Config, b: &mut Builder, target: VmAddress, parameters: &[Stamp]) -> NodeId {
    forward(b, target, parameters, Stamp::Void);
    take(b, config.thread.result)
}

fn refers(config: &Config, b: &mut Builder) -> NodeId {
    let (cell, object) = (b.add_parameter(Stamp::I64), b.add_parameter(Stamp::REFERENCE));
    let address = b.add(Address::at(cell, 0));
    let referent = barriers::read(config, b, address, raw(MemoryType::Reference), ReferenceStamp::ANY);
    let same = b.add(SameReference { x: referent, y: object });
    b.as_boolean(same)
}

/// Has the VM throw the exception, and takes it back unless the caller was deoptimized meanwhile. The messages are the
/// interpreter's.
fn new_exception(config: &Config, b: &mut Builder, stub: Stub) -> NodeId {
    let text = |b: &mut Builder, text: &'static CStr| b.i64(text.as_ptr().expose_provenance() as i64);
    let format = |b: &mut Builder, formatter: *const (), count| {
        let numbers: Vec<_> = (0..count).map(|_| b.add_parameter(Stamp::I32)).collect();
        vec![b.call_native(formatter.expose_provenance() as VmAddress, &numbers, Stamp::I64, Location::None)]
    };
    let to = &config.addresses;
    let (target, class, details) = match stub {
        Stub::NewClassCast => (to.throw_class_cast, c"java/lang/ClassCastException", words::<2>(b).to_vec()),
        Stub::NewArrayStore => (to.throw_with_class, c"java/lang/ArrayStoreException", words::<1>(b).to_vec()),
        Stub::NewDivisionByZero => (to.throw, c"java/lang/ArithmeticException", vec![text(b, c"/ by zero")]),
        Stub::NewOutOfBounds => {
            (to.throw, c"java/lang/ArrayIndexOutOfBoundsException", format(b, describe_index as *const (), 2))
        }
        Stub::NewNegativeSize => {
            (to.throw, c"java/lang/NegativeArraySizeException", format(b, describe_size as *const (), 1))
        }
        _ => (to.throw, c"java/lang/NullPointerException", vec![b.i64(0)]),
    };
    let arguments = [vec![text(b, class)], details].concat();
    // What is pending may be another thread's exception, which the interpreter would not throw again.
    let caller_is_gone = call_with_thread(b, target, &arguments, Stamp::I32);
    let goes_on = b.equals_constant(caller_is_gone, 0);
    b.if_else(goes_on, Probability::RARE.opposite(), |b| take(b, config.thread.pending_exception), |b| b.i64(0))
}

/// Keeps a message until this thread makes its next, which is after the VM has copied it.
fn keep(message: String) -> *const c_char {
    thread_local!(static MESSAGE: RefCell<CString> = RefCell::default());
    MESSAGE.with_borrow_mut(|kept| {
        *kept = CString::new(message).unwrap_or_default();
        kept.as_ptr()
    })
}

extern "C" fn describe_index(index: i32, length: i32) -> *const c_char {
    keep(format!("Index {index} out of bounds for length {length}"))
}

extern "C" fn describe_size(size: i32) -> *const c_char {
    keep(size.to_string())
}
