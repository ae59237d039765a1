//! Functions of a hundred thousand nodes, on a small stack.

use sargasso::{FunctionBuilder, Jit, Variable};

const STEPS: i64 = 25_000;

fn check(step: impl Fn(&FunctionBuilder, Variable, i64) + Sync, expected: impl Fn(i64, i64) -> i64) {
    let compile = || {
        Jit::new().unwrap().compile::<fn(i64) -> i64>("huge", |b| {
            let x = b.variable(b.parameter(0));
            (0..STEPS).for_each(|index| step(b, x, index));
            b.ret(x);
        })
    };
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let function =
        std::thread::scope(|scope| small_stack.spawn_scoped(scope, compile).unwrap().join().unwrap()).unwrap();
    assert_eq!(unsafe { function.call(12_345) }.unwrap(), (0..STEPS).fold(12_345, expected));
}

#[test]
fn straight() {
    check(
        |b, x, index| b.set(x, b.xor(b.mul(x, 3), b.add(x, index))),
        |x, index| x.wrapping_mul(3) ^ x.wrapping_add(index),
    );
}

#[test]
fn branchy() {
    check(
        |b, x, index| b.if_else(b.lt(x, index), || b.set(x, b.mul(x, 7)), || b.set(x, b.div(x, 3))),
        |x, index| if x < index { x.wrapping_mul(7) } else { x / 3 },
    );
}

#[test]
fn loopy() {
    check(|b, x, _| b.for_range(0, b.and(x, 3), |round| b.set(x, b.add(x, round))), |x, _| x + (0..x & 3).sum::<i64>());
}

#[test]
fn one_switch() {
    let keys = Vec::from_iter((0..STEPS).map(|key| key * 3));
    let function = Jit::new().unwrap().compile::<fn(i32) -> i32>("switch", |b| {
        let x = b.variable(b.parameter(0));
        b.switch(x, &keys, |case| b.set(x, b.mul(b.xor(x, 1), case.map_or(-1, |case| case as i32))));
        b.ret(x);
    });
    assert_eq!([3000, 3001].map(|x| unsafe { function.as_ref().unwrap().call(x) }.unwrap()), [3_001_000, -3000]);
}

/// Builds `steps` steps that each change one of 200 variables, and returns the bytes of code for each step.
fn bytes_for_each_step(build: impl Fn(&FunctionBuilder, usize, &mut dyn FnMut() -> Variable)) -> usize {
    const STEPS: usize = 1000;
    let function =
        Jit::with_options(sargasso::Options::default().verify(true)).unwrap().compile::<fn(i64) -> i64>("wide", |b| {
            let variables = Vec::from_iter((0..200).map(|index| b.variable(b.mul(b.parameter(0), index + 2))));
            let mut picks = (0..).map(|count| variables[count * 77 % 200]);
            build(b, STEPS, &mut || picks.next().unwrap());
            b.ret(variables.iter().fold(b.parameter(0), |all, &variable| b.xor(all, variable)));
        });
    function.unwrap().code().unwrap().instructions().len() / STEPS
}

#[test]
fn spilled_variables_stay_in_their_slots_through_merges() {
    let skipping = bytes_for_each_step(|b, steps, pick| {
        let blocks = Vec::from_iter((0..steps + 2).map(|_| b.block()));
        for &[next, after] in blocks.array_windows() {
            let (x, y) = (pick(), pick());
            b.set(x, b.add(x, y));
            b.branch(b.lt(x, 0), after, next);
            b.seal(next);
            b.switch_to(next);
        }
        b.jump(blocks[steps + 1]);
        b.switch_to(blocks[steps + 1]);
    });
    let calling = bytes_for_each_step(|b, steps, pick| {
        let signature = sargasso::Signature::of::<fn(i64) -> i64>();
        let call = |_| b.set(pick(), b.call_indirect(std::ptr::null::<u8>(), &signature, [pick()]));
        b.try_catch(|| (0..steps).for_each(call), |_| {});
    });
    assert!(skipping < 400 && calling < 400, "{skipping} and {calling} bytes");
}
