//! The builder's variables, control flow and memory. The fuzzer covers its operators.

use crate::support::in_each_tier;
use sargasso::{CallError, Jit, Options, Order, Place, Type};
use std::sync::atomic::{AtomicU32, Ordering};

#[test]
fn a_loop_with_mutable_variables() {
    in_each_tier(Options::default, |jit| {
        let steps = jit.compile::<fn(u64) -> u32>("collatz", |b| {
            let (n, count) = (b.variable(b.parameter(0)), b.variable(0_u32));
            b.while_loop(
                || b.ne(n, 1),
                || {
                    b.if_else(b.eq(b.and(n, 1), 0), || b.set(n, b.div(n, 2)), || b.set(n, b.add(b.mul(n, 3), 1)));
                    b.set(count, b.add(count, 1));
                },
            );
            b.ret(count);
        });
        assert_eq!([1, 6, 27].map(|n| unsafe { steps.as_ref().unwrap().call(n) }.unwrap()), [0, 8, 111]);
    });
}

#[test]
fn a_loop_with_two_entries() {
    in_each_tier(Options::default, |jit| {
        let function = jit.compile::<fn(bool, i32) -> i64>("irreducible", |b| {
            let (left, digits) = (b.variable(b.parameter(1)), b.variable(0_i64));
            let [one, two, done] = [(); 3].map(|()| b.block());
            b.branch(b.parameter(0), one, two);
            for (block, digit, next) in [(one, 1, two), (two, 2, one)] {
                b.switch_to(block);
                b.set(digits, b.add(b.mul(digits, 10), digit));
                b.set(left, b.sub(left, 1));
                b.branch(b.gt(left, 0), next, done);
            }
            b.switch_to(done);
            b.ret(digits);
        });
        let function = function.unwrap();
        assert_eq!(unsafe { (function.call(true, 5).unwrap(), function.call(false, 4).unwrap()) }, (12121, 2121));
    });
}

#[test]
fn a_switch_on_wide_keys() {
    in_each_tier(Options::default, |jit| {
        let keys = [i64::MIN, -1, 0, 1, 2, 3, 4, 1 << 32, (1 << 32) + 1];
        let function = jit.compile::<fn(i64) -> i32>("switch", |b| {
            b.switch(b.parameter(0), &keys, |case| b.ret(case.map_or(-1, |index| index as i32)));
        });
        let find = |key| unsafe { function.as_ref().unwrap().call(key) }.unwrap();
        assert_eq!(keys.map(find), [0, 1, 2, 3, 4, 5, 6, 7, 8]);
        assert_eq!([5, -2, (1 << 32) + 2, 0xffff_ffff, 1 << 33].map(find), [-1; 5]);
    });
}

#[test]
fn a_stack_slot_is_memory_that_a_callee_can_fill() {
    extern "C" fn fill(words: *mut u32) {
        (0..2000).for_each(|index| unsafe { words.add(index).write(index as u32 * 3) });
    }
    in_each_tier(Options::default, |jit| {
        let function = jit.compile::<fn(u16) -> u32>("slot", |b| {
            let slot = b.stack_slot(8000);
            b.call_native(fill as extern "C" fn(_), [slot]);
            b.ret(b.load(Type::U32, Place::at(slot).index(b.parameter(0), 4)));
        });
        assert_eq!(unsafe { function.unwrap().call(1999) }.unwrap(), 5997);
    });
}

#[test]
fn a_store_to_one_region_leaves_the_others_known() {
    let loads = |region: u16| {
        let jit = Jit::new().unwrap();
        let function = jit.compile::<fn(*mut i32, *mut i32) -> i32>("regions", |b| {
            let [first, second] = [Place::at(b.parameter(0)).region(1), Place::at(b.parameter(1)).region(region)];
            b.store(first, 7);
            b.store(second, 8);
            b.ret(b.load(Type::I32, first));
        });
        let (function, mut cells) = (function.unwrap(), [0, 0]);
        let start = cells.as_mut_ptr();
        let result = unsafe { function.call(start, start.add(usize::from(region != 1))) }.unwrap();
        let listing = function.code().unwrap().disassemble();
        (result, listing.lines().filter(|line| line.contains('[') && !line.contains("[sp")).count())
    };
    assert_eq!([loads(1), loads(2)], [(8, 3), (7, 2)]);
}

#[test]
fn atomic_operations_lose_no_update() {
    in_each_tier(Options::default, |jit| {
        let function = jit.compile::<fn(*mut u32)>("count", |b| {
            let cell = |index: i64| Place::at(b.parameter(0)).offset(4 * index);
            b.for_range(0, 20_000, |_| {
                b.atomic_add(cell(0), 1_u32);
                b.atomic_update(Type::U32, cell(1), |old| b.add(old, 2));
                b.while_loop(|| b.ne(b.atomic_swap(cell(2), 1_u32), 0), || {});
                b.store(cell(3), b.add(b.load(Type::U32, cell(3)), 3));
                b.store(cell(2).order(Order::Release), 0_u32);
            });
            b.ret_void();
        });
        let (function, cells) = (function.unwrap(), [0; 4].map(AtomicU32::new));
        let count = || unsafe { function.call(cells.as_ptr().cast_mut().cast()) }.unwrap();
        std::thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(count)));
        assert_eq!(cells.map(|cell| cell.load(Ordering::Relaxed)), [40_000, 80_000, 0, 120_000]);
    });
}

#[test]
fn a_division_by_zero_is_an_error_of_the_call() {
    in_each_tier(Options::default, |jit| {
        let divide =
            jit.compile::<fn(i32, i32) -> i32>("divide", |b| b.ret(b.div(b.parameter(0), b.parameter(1)))).unwrap();
        assert_eq!(unsafe { divide.call(i32::MIN, -1) }.unwrap(), i32::MIN);
        let error = unsafe { divide.call(1, 0) }.unwrap_err();
        assert!(matches!(error, CallError::Failed(_)) && error.to_string() == "an integer was divided by zero");
    });
}

#[test]
fn code_that_needs_nothing_is_a_plain_c_function() {
    let jit = Jit::new().unwrap();
    let hypot = jit.compile::<fn(f64, f64) -> f64>("hypot", |b| {
        let [x, y] = b.parameters();
        b.ret(b.sqrt(b.add(b.mul(x, x), b.mul(y, y))));
    });
    let code = hypot.unwrap().code().unwrap();
    let plain: extern "C" fn(f64, f64) -> f64 = unsafe { std::mem::transmute(code.entry_point().unwrap()) };
    assert_eq!(plain(3.0, 4.0), 5.0);
    assert!(code.disassemble().contains("sqrt"));
    let failing = jit.compile::<fn()>("failing", |b| b.unreachable()).unwrap();
    assert_eq!(failing.code().unwrap().entry_point(), None);
}

#[test]
fn a_float_is_updated_atomically_even_from_nan() {
    in_each_tier(Options::default, |jit| {
        let double = jit.compile::<fn(*mut f64) -> f64>("double", |b| {
            b.ret(b.atomic_update(Type::F64, b.parameter(0), |old| b.add(old, old)))
        });
        let mut cells = [1.5, f64::NAN];
        let old = cells.each_mut().map(|cell| unsafe { double.as_ref().unwrap().call(cell) }.unwrap());
        assert!(old[0] == 1.5 && cells[0] == 3.0 && old[1].is_nan() && cells[1].is_nan());
    });
}

#[test]
fn pointers_have_a_difference_and_a_constant_takes_the_type_of_the_other_choice() {
    in_each_tier(Options::default, |jit| {
        let distance = jit.compile::<fn(*const u8, *const u8) -> i64>("distance", |b| {
            let difference = b.sub(b.parameter(0), b.parameter(1));
            b.ret(b.choose(b.lt(difference, 0), || 0, || difference));
        });
        let call = |x: usize, y: usize| unsafe { distance.as_ref().unwrap().call(x as _, y as _) }.unwrap();
        assert_eq!([call(40, 8), call(8, 40)], [32, 0]);
    });
}

#[test]
fn unsigned_division_by_a_constant_needs_no_division() {
    let jit = Jit::new().unwrap();
    let large = (5..64).flat_map(|bit| [(1_u64 << bit) - 1, (1 << bit) + 1, (1 << bit) / 7 * 11]);
    for (ty, divisor) in (3..40).chain(large).chain([u64::MAX]).flat_map(|it| [(Type::U32, it), (Type::U64, it)]) {
        let all = u64::MAX >> (64 - 8 * ty.size());
        for mask in [all, all >> 1].into_iter().filter(|_| divisor <= all) {
            let function = jit.compile::<fn(u64, *mut u64) -> u64>("divide", |b| {
                let x = b.and(b.cast(b.parameter(0), ty), mask);
                b.store(b.parameter(1), b.cast(b.rem(x, divisor), Type::U64));
                b.ret(b.cast(b.div(x, divisor), Type::U64));
            });
            let (function, last_multiple) = (function.unwrap(), mask - mask % divisor);
            assert!(!function.code().unwrap().disassemble().contains("div"));
            for x in [0, divisor - 1, divisor, last_multiple.wrapping_sub(1), last_multiple, mask].map(|x| x & mask) {
                let mut remainder = 0;
                let quotient = unsafe { function.call(x, &mut remainder) }.unwrap();
                assert_eq!((quotient, remainder), (x / divisor, x % divisor), "{x} / {divisor} as {ty}");
            }
        }
    }
}
