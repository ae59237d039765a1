//! Calls of C functions, of closures and of other compiled functions.

use crate::support::in_each_tier;
use sargasso::ir::Runtime;
use sargasso::{Caller, Jit, Options, Scalar, Signature, Type};

#[allow(clippy::too_many_arguments)]
extern "C" fn weigh(a: i8, b: f32, c: u16, d: f64, e: i32, f: u64, g: f64, h: i64, i: u8, j: i16) -> f64 {
    let all = [a.into(), b.into(), c.into(), d, e.into(), f as f64, g, h as f64, i.into(), j.into()];
    all.into_iter().fold(0.0, |sum, digit| 10.0 * sum + digit)
}

type Weigh = fn(i8, f32, u16, f64, i32, u64, f64, i64, u8, i16) -> f64;

#[test]
fn a_c_function_with_ten_arguments_more_than_2_gb_away() {
    crate::support::alone(|| {
        // An emulator would put the code right beside the program.
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        assert_ne!(
            unsafe { libc::mmap(std::ptr::null_mut(), 3 << 30, libc::PROT_NONE, flags, -1, 0) },
            libc::MAP_FAILED
        );
        let function = Jit::new().unwrap().compile::<Weigh>("far", |b| {
            b.ret(b.call_native(weigh as extern "C" fn(_, _, _, _, _, _, _, _, _, _) -> _, b.parameters::<10>()));
        });
        let function = function.unwrap();
        let distance = function.code().unwrap().instructions().as_ptr().addr().abs_diff((weigh as *const ()).addr());
        assert!(distance > 2 << 30, "{distance:#x}");
        assert_eq!(unsafe { function.call(-1, 2.0, 3, 4.0, 5, 6, 7.0, 8, 9, -1) }.unwrap(), -765_432_111.0);
    });
}

#[test]
fn a_closure_with_arguments_on_the_stack() {
    in_each_tier(Options::default, |jit| {
        let closure = |_: &Caller, a: i8, b: f32, c: u16, d: f64, e: i32, f: u64, g: f64, h: i64, i: u8, j: i16| {
            Ok(weigh(a, b, c, d, e, f, g, h, i, j))
        };
        let host = jit.host::<Weigh>("weigh", closure).unwrap();
        let function = jit.compile::<Weigh>("caller", |b| b.ret(b.neg(b.call(&host, b.parameters::<10>())))).unwrap();
        assert_eq!(unsafe { function.call(1, 2.0, 3, 4.0, 5, 6, 7.0, 8, 9, 0) }.unwrap(), -1_234_567_890.0);
    });
}

#[test]
fn recursion_direct_and_mutual() {
    in_each_tier(Options::default, |jit| {
        let fibonacci = jit.declare::<fn(u32) -> u32>("fibonacci");
        let defined = fibonacci.define(|b| {
            let n = b.parameter(0);
            b.if_then(b.lt(n, 2), || b.ret(n));
            b.ret(b.add(b.call(&fibonacci, [b.sub(n, 1)]), b.call(&fibonacci, [b.sub(n, 2)])));
        });
        defined.unwrap();
        assert_eq!(unsafe { fibonacci.call(15) }.unwrap(), 610);

        let [even, odd] = ["even", "odd"].map(|name| jit.declare::<fn(u32) -> bool>(name));
        for (own, other, at_zero) in [(&even, &odd, true), (&odd, &even, false)] {
            own.define(|b| {
                b.ret(b.choose(b.eq(b.parameter(0), 0), || at_zero, || b.call(other, [b.sub(b.parameter(0), 1)])))
            })
            .unwrap();
        }
        assert_eq!(unsafe { (even.call(31).unwrap(), odd.call(31).unwrap()) }, (false, true));
    });
}

#[test]
fn an_indirect_call_checks_the_signature() {
    in_each_tier(Options::default, |jit| {
        let twice = jit.compile::<fn(i32) -> i32>("twice", |b| b.ret(b.mul(b.parameter(0), 2))).unwrap();
        let negate = jit.host::<fn(i32) -> i32>("negate", |_: &Caller, x: i32| Ok(-x)).unwrap();
        let other = jit.compile::<fn(f32) -> i32>("other", |b| b.ret(0)).unwrap();
        let apply = jit.compile::<fn(*const u8) -> i32>("apply", |b| {
            b.ret(b.call_indirect(b.parameter(0), &Signature::new([Type::I32], Type::I32), [21]));
        });
        let apply = |pointer| unsafe { apply.as_ref().unwrap().call(pointer) }.map_err(|error| error.to_string());
        assert_eq!([apply(twice.pointer()), apply(negate.pointer())], [Ok(42), Ok(-21)]);
        assert_eq!(apply(other.pointer()).unwrap_err(), "an indirect call has a callee of another signature or JIT");
    });
}

struct TwoRegisters;

impl Runtime for TwoRegisters {
    fn pinned_registers(&self) -> u8 {
        2
    }
}

#[test]
fn pinned_registers_pass_through_calls_both_ways() {
    in_each_tier(
        || Options::default().runtime(TwoRegisters),
        |jit| {
            let step = jit.compile::<fn()>("step", |b| {
                b.set_pinned(1, b.add(b.pinned(1), b.load(Type::I64, b.pinned(0))));
                b.ret_void();
            });
            let step = step.unwrap();
            let inner = step.clone();
            let through_rust = jit.host::<fn()>("through_rust", move |caller: &Caller| {
                caller.set_pinned(1, caller.pinned::<u8>(1).wrapping_add(100));
                Ok(unsafe { inner.call() }?)
            });
            let outer = jit.compile::<fn() -> *mut u8>("outer", |b| {
                b.call(&step, ());
                b.call(through_rust.as_ref().unwrap(), ());
                b.ret(b.pinned(1));
            });
            let (mut stride, null) = (7_i64, std::ptr::null_mut::<()>());
            let mut pinned = [(&raw mut stride).cast(), null.wrapping_byte_add(1000), null, null];
            assert_eq!(unsafe { outer.unwrap().call_pinned(&mut pinned) }.unwrap().addr(), 1114);
            assert_eq!(pinned[1].addr(), 1114);
        },
    );
}

#[test]
fn a_pointer_into_another_jit_is_refused() {
    let foreign = Jit::new().unwrap().compile::<fn() -> i64>("foreign", |b| b.ret(1)).unwrap();
    in_each_tier(Options::default, |jit| {
        let signature = Signature::of::<fn() -> i64>();
        let own = jit.compile::<fn() -> i64>("own", |b| b.ret(b.call_indirect(foreign.pointer(), &signature, ())));
        assert!(unsafe { own.unwrap().call() }.unwrap_err().to_string().contains("another signature or JIT"));
    });
}

#[test]
fn a_dynamic_call_cuts_narrow_values_to_their_type() {
    in_each_tier(Options::default, |jit| {
        let widen = jit.compile::<fn(u8) -> i32>("widen", |b| b.ret(b.cast(b.parameter(0), Type::I32))).unwrap();
        assert_eq!(unsafe { widen.call_dynamic(None, &[Scalar::I32(456)]) }.unwrap(), Some(Scalar::I32(200)));
        let host = jit.declare::<fn() -> i8>("host");
        host.define_host_dynamic(|_, _| Ok(Some(Scalar::I32(200)))).unwrap();
        assert_eq!(unsafe { host.call_dynamic(None, &[]) }.unwrap(), Some(Scalar::I32(-56)));
    });
}

#[test]
fn a_trap_ends_the_call_with_its_number() {
    in_each_tier(Options::default, |jit| {
        let inner = jit.compile::<fn(i32) -> i32>("inner", |b| {
            let x = b.parameter(0);
            b.trap_unless(b.ne(x, 1), 11);
            b.if_then(b.eq(x, 2), || b.trap(12));
            b.ret(x);
        });
        let outer = jit.compile::<fn(i32) -> i32>("outer", |b| b.ret(b.call(&inner.unwrap(), [b.parameter(0)])));
        let outcomes = [0, 1, 2].map(|x| unsafe { outer.as_ref().unwrap().call(x) });
        assert!(
            matches!(outcomes, [Ok(0), Err(sargasso::CallError::Trap(11)), Err(sargasso::CallError::Trap(12))]),
            "{outcomes:?}"
        );
    });
}
