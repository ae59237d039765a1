//! Very large functions compile on a small stack, and run.

use crate::harness::{Harness, load_words, raw, repeat, store_words};
use crate::machine::Executable;
use sargasso_ir::ValueClass::I64;
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, Label, NodeId, Probability, Stamp};

/// Too little for one frame of a recursion for each of many thousands of items.
const STACK_SIZE: usize = 256 * 1024;

/// Compiles a function of a pointer and a number, and calls it with `memory` and `number`.
#[allow(unsafe_code)]
fn run(
    memory: &mut [u64],
    number: u64,
    body: impl FnOnce(&mut Builder<'_, '_>, NodeId, NodeId) -> NodeId + Send,
) -> u64 {
    let compile = || {
        Harness::default().compile(|b| {
            let [pointer, number] = [Stamp::I64; 2].map(|stamp| b.add_parameter(stamp));
            body(b, pointer, number)
        })
    };
    let code = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, compile);
        thread.expect("a thread starts").join().expect("the function compiles")
    });
    // SAFETY: each function in this module keeps to the memory that its test passes.
    unsafe { Executable::new(&code.bytes).call(&[(I64, memory.as_mut_ptr() as u64), (I64, number)], I64) }
}

/// Adds to the word at `pointer`, which no phase can do without a branch.
fn tally(b: &mut Builder<'_, '_>, pointer: NodeId, amount: i64) {
    let old = load_words(b, pointer, 1)[0];
    let new = b.add_constant(old, amount);
    store_words(b, pointer, &[new]);
}

fn has_bits(b: &mut Builder<'_, '_>, value: NodeId, mask: i64) -> NodeId {
    let bits = b.and_constant(value, mask);
    let has_none = b.equals_constant(bits, 0);
    b.not(has_none)
}

#[test]
fn ten_thousand_diamonds_in_a_row() {
    let mut memory = [0];
    run(&mut memory, 0x104, |b, pointer, number| {
        for step in 1..=10_000 {
            let condition = has_bits(b, number, step);
            b.if_then(condition, [Probability::EVEN, Probability::RARE][step as usize % 2], |b| {
                tally(b, pointer, step)
            });
        }
        number
    });
    assert_eq!(memory, [(1..=10_000).filter(|step| step & 0x104 != 0).sum()]);
}

#[test]
fn twenty_thousand_nested_branches_into_one_merge() {
    let result = run(&mut [], 3777, |b, _, number| {
        let mut done = Label::default();
        for step in 0..20_000 {
            let (condition, value) = (b.equals_constant(number, step), b.i64(3 * step));
            b.jump_if(condition, Probability::UNLIKELY, &mut done, &[value]);
        }
        b.jump(&mut done, &[number]);
        b.bind(done).expect("it is reached")[0]
    });
    assert_eq!(result, 3 * 3777);
}

#[test]
fn thousands_of_loops_in_a_row() {
    let result = run(&mut [], 4, |b, _, rounds| {
        (0..4000).fold(rounds, |first, _| repeat(b, rounds, first, |b, x, y| b.add(Add { x, y })))
    });
    assert_eq!(result, 4 + 4000 * (1 + 2 + 3));
}

#[test]
fn a_switch_with_ten_thousand_arms() {
    let key = |arm: u32| (arm + arm / 5000 * arm * 100) as i32;
    for arm in [1234, 9876] {
        let result = run(&mut [], key(arm) as u64, |b, _, number| {
            let cases = (0..10_000).map(|arm| (key(arm), arm)).collect();
            let table = SwitchTable { cases, default: 10_000, probabilities: vec![Probability::RARE; 10_001] };
            let (value, mut done) = (b.add(Truncate { value: number }), Label::default());
            for (path, arm) in b.switch(value, table.into()).into_iter().zip(0..) {
                b.resume(path);
                let value = b.i64(arm);
                b.jump(&mut done, &[value]);
            }
            b.bind(done).expect("it is reached")[0]
        });
        assert_eq!(result, arm.into());
    }
}

#[test]
fn an_expression_fifty_thousand_deep() {
    let result = run(&mut [], 12345, |b, _, number| {
        (0..25_000).fold(number, |x, _| {
            let x = b.add(Mul { x, y: number });
            b.add_constant(x, 1)
        })
    });
    assert_eq!(result, (0..25_000).fold(12345u64, |x, _| x.wrapping_mul(12345).wrapping_add(1)));
}

#[test]
fn thousands_of_values_rotate_through_a_loop() {
    const VALUES: usize = 2000;
    let mut memory = Vec::from_iter(0..VALUES as u64);
    run(&mut memory, 3, |b, pointer, rounds| {
        let values = [load_words(b, pointer, VALUES as i32), vec![rounds]].concat();
        let the_loop = b.begin_loop(&values, |_| true);
        let mut next = the_loop.values.to_vec();
        next[..VALUES].rotate_left(1);
        next[VALUES] = b.add_constant(next[VALUES], -1);
        let goes_on = has_bits(b, next[VALUES], -1);
        b.if_then(goes_on, Probability::new(0.9), |b| b.continue_loop(&the_loop, &next));
        b.exit_loop(&the_loop);
        store_words(b, pointer, &next[..VALUES]);
        rounds
    });
    assert!(memory.into_iter().eq((3..VALUES as u64).chain(0..3)));
}

#[test]
fn a_large_frame_is_touched_a_page_at_a_time() {
    let code = Harness::default().compile(|b| {
        let slot = b.add(StackSlot { key: 0, size: 3 * 4096 });
        b.read(Address::at(slot, 0), raw(MemoryType::I64))
    });
    let prologue = crate::harness::disassemble(&code).into_iter().take_while(|it| !it.is_stack_instruction());
    assert_eq!(Vec::from_iter(prologue.map(|probe| probe.memory_displacement64() as i64)), [-4096, -8192, -12288]);
}
