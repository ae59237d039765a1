//! Each mistake in building a function is an error that names the line, and leaves the JIT usable.

use sargasso::ir::nodes::{Add, Truncate};
use sargasso::{Assumption, Error, FunctionBuilder, Jit, Options, Signature, Type, TypeId, Value};

/// The mistake must be on the line of the call, or `below` lines further down.
#[track_caller]
fn check(below: u32, expected: &str, body: impl FnOnce(&FunctionBuilder<'_, '_>, [Value; 2])) {
    let jit = Jit::new().unwrap();
    let function = jit.compile::<fn(i32, f64) -> i32>("subject", |b| b.ret(5)).unwrap();
    let message = function.define(|b| body(b, b.parameters())).unwrap_err().to_string();
    let place = format!("{}:{}:", file!(), std::panic::Location::caller().line() + below);
    assert!(
        message.starts_with("in `subject`: ") && message.contains(&place) && message.contains(expected),
        "{message}"
    );
    assert_eq!(unsafe { function.call(0, 0.0) }.unwrap(), 5);
}

#[test]
fn types() {
    check(0, "but are i32 and f64", |b, [x, y]| b.ret(b.add(x, y)));
    check(0, "expected i32, found f64", |b, [_, y]| b.ret(y));
    check(0, "expected an integer, found f64", |b, [_, y]| _ = b.shl(y, 1));
    check(0, "expected bool, found i32", |b, [x, _]| b.if_then(x, || {}));
    check(0, "expected i32, found f64", |b, [x, y]| b.set(b.variable(x), y));
    check(0, "300 does not fit u8", |b, _| _ = b.add(b.value(1_u8), 300));
    check(0, "expected a pointer or a reference", |b, [x, _]| _ = b.load(Type::I32, x));
    check(0, "no cast from f64 to pointer", |b, [_, y]| _ = b.cast(y, Type::Pointer));
    check(0, "must return i32", |b, _| b.ret_void());
    check(0, "no parameter 2", |b, _| _ = b.parameter(2));
    check(0, "lays out objects", |b, _| _ = b.new_object(TypeId(0)));
    check(0, "pins 0 registers", |b, _| _ = b.pinned(0));
}

#[test]
fn calls() {
    let signature = Signature::of::<fn(i32)>();
    let address = std::ptr::null::<u8>();
    check(0, "cannot take 0 arguments", |b, _| _ = b.call_address(address, &signature, ()));
    check(0, "argument 0: expected i32", |b, [_, y]| _ = b.call_address(address, &signature, [y]));
    check(0, "a call without a result", |b, [x, _]| b.ret(b.call_address(address, &signature, [x])));
    let foreign = Jit::new().unwrap().declare::<fn() -> i32>("foreign");
    let error = Jit::new().unwrap().compile::<fn() -> i32>("own", |b| b.ret(b.call(&foreign, ()))).unwrap_err();
    assert_eq!(error.to_string(), "in `own`: `foreign` belongs to another JIT");
}

#[test]
fn unfinished_control_flow() {
    check(0, "must go on after this", |b, [x, _]| _ = b.add(x, 1));
    check(0, "never built", |b, _| b.jump(b.block()));
    check(0, "must first end", |b, _| b.switch_to(b.block()));
    check(0, "no loop around it", |b, _| b.break_loop());
    check(0, "given twice", |b, [x, _]| b.switch(x, &[1, 1], |_| {}));
    check(3, "not set on every path", |b, [x, _]| {
        let variable = b.declare(Type::I32);
        b.if_then(b.lt(x, 0), || b.set(variable, 1));
        b.ret(variable);
    });
    check(3, "not computed on every path", |b, [x, _]| {
        let mut inner = x;
        b.if_then(b.lt(x, 0), || inner = b.div(100, x));
        b.ret(inner);
    });
}

#[test]
fn a_value_of_another_function() {
    let mut stolen = Value::default();
    let first = Jit::new().unwrap().compile::<fn(i32)>("first", |b| {
        stolen = b.parameter(0);
        b.ret_void();
    });
    first.unwrap();
    check(0, "belongs to another function", |b, _| b.ret(stolen));
}

#[test]
fn speculation_without_a_checkpoint() {
    check(0, "`checkpoint` must come", |b, [x, _]| b.guard(b.lt(x, 0), None));
    check(3, "`checkpoint` must come", |b, [x, _]| {
        b.checkpoint(0, 0, [x]);
        b.store(b.stack_slot(4), x);
        b.assume(&Assumption::new("late"));
    });
}

#[test]
fn nodes_with_wrong_inputs() {
    check(0, "must be of type Int", |b, [x, y]| _ = b.node(Add { x: b.input(x), y: b.input(y) }));
    check(0, "must have 64 bits", |b, [x, _]| _ = b.node(Truncate { value: b.input(x) }));
}

#[test]
fn handles_check_their_signatures() {
    let jit = Jit::new().unwrap();
    let function = jit.declare_dynamic("late", Signature::new([Type::U8], Type::F32));
    let error = function.typed::<fn(i8) -> f32>().unwrap_err();
    assert_eq!(error.to_string(), "`late` is fn(u8) -> f32, not fn(i8) -> f32");
    let error = unsafe { function.call_dynamic(None, &[1.0.into()]) }.unwrap_err();
    assert_eq!(error.to_string(), "`late` is fn(u8) -> f32, and so cannot take [F64(1.0)]");
    let error = unsafe { function.typed::<fn(u8) -> f32>().unwrap().call(1) }.unwrap_err();
    assert_eq!(error.to_string(), "`late` is not defined");
}

#[test]
fn an_unknown_phase_lists_the_known_ones() {
    let error = Jit::with_options(Options::default().disable_phase("schedule")).unwrap_err();
    assert!(matches!(error, Error::Phase(_)) && error.to_string().contains("eliminate-loads"), "{error}");
}

#[test]
fn a_panic_while_building_costs_one_compilation() {
    let jit = Jit::new().unwrap();
    let error = jit.compile::<fn()>("panics", |_| panic!("my own bug")).unwrap_err();
    assert!(error.to_string().contains("my own bug"), "{error}");
    assert_eq!(unsafe { jit.compile::<fn() -> u8>("next", |b| b.ret(3)).unwrap().call() }.unwrap(), 3);
}

#[test]
fn a_cleanup_cannot_be_left() {
    let (nothing, expected) = (Signature::of::<fn()>(), "a cleanup must run to its end");
    let call = |b: &FunctionBuilder<'_, '_>| _ = b.call_indirect(std::ptr::null::<u8>(), &nothing, ());
    check(0, expected, |b, [x, _]| b.with_cleanup(|| call(b), || b.ret(x)));
    check(0, expected, |b, _| b.forever(|| b.with_cleanup(|| call(b), || b.break_loop())));
    check(0, expected, |b, _| b.with_cleanup(|| call(b), || (b.checkpoint(0, 0, ()), b.deoptimize(None)).1));
}

#[test]
fn a_place_has_one_index() {
    let place = |x| sargasso::Place::at(std::ptr::null::<u8>()).index(x, 4).index(x, 1);
    check(0, "a place has one index", |b, [x, _]| b.ret(b.load(Type::I32, place(x))));
}
