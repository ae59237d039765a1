//! The allocator keeps moves and spills off the paths that run often.

use crate::callees::Callee;
use crate::harness::{Harness, disassemble, load_words, raw, repeat, store_words};
use iced_x86::{Instruction, Mnemonic, OpKind, Register};
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, Location, NodeId, Probability, Stamp};
use std::collections::BTreeSet;

fn instructions(body: impl FnOnce(&mut Builder<'_, '_>, [NodeId; 2]) -> NodeId) -> Vec<Instruction> {
    disassemble(&Harness::default().compile(|b| {
        let parameters = [Stamp::I64; 2].map(|stamp| b.add_parameter(stamp));
        body(b, parameters)
    }))
}

/// From the target of the first backward branch to that branch.
fn hot_loop(code: &[Instruction]) -> &[Instruction] {
    let end = code.iter().position(|it| (1..it.ip()).contains(&it.near_branch_target())).expect("there is a loop");
    &code[code.partition_point(|it| it.ip() < code[end].near_branch_target())..=end]
}

fn count(code: &[Instruction], test: fn(&Instruction) -> bool) -> usize {
    code.iter().filter(|instruction| test(instruction)).count()
}

fn uses_stack(instruction: &Instruction) -> bool {
    instruction.memory_base() == Register::RSP
}

fn is_copy(instruction: &Instruction) -> bool {
    let is_move = matches!(instruction.mnemonic(), Mnemonic::Mov | Mnemonic::Movaps);
    is_move
        && instruction.op_kinds().all(|kind| kind == OpKind::Register)
        && instruction.op1_register() != Register::RSP
}

fn is_call(instruction: &Instruction) -> bool {
    instruction.mnemonic() == Mnemonic::Call
}

fn call(b: &mut Builder<'_, '_>, arguments: &[NodeId]) -> NodeId {
    let (target, arguments) = (b.i64(Callee::Few.address()), b.list(arguments));
    b.append(NativeCall { target, arguments, result: Stamp::I64, kills: Location::Any })
}

/// Uses each of `terms` once.
fn mix(b: &mut Builder<'_, '_>, first: NodeId, terms: &[NodeId]) -> NodeId {
    terms.iter().fold(first, |x, &y| b.add(Sub { x, y }))
}

#[test]
fn values_that_wait_for_the_end_of_a_loop_are_spilled_outside_it() {
    let code = instructions(|b, [base, rounds]| {
        let waiting = load_words(b, base, 30);
        let result = repeat(b, rounds, rounds, |b, counter, sum| {
            let words = load_words(b, base, 4);
            store_words(b, counter, &words);
            mix(b, sum, &waiting[..5])
        });
        store_words(b, base, &waiting);
        result
    });
    assert!(count(&code, uses_stack) >= 2 * (30 - 14));
    assert_eq!(count(hot_loop(&code), uses_stack), 0);
}

/// A loop with more live values than a call preserves, and a call on some share of its rounds.
fn loop_with_a_call(share: Probability) -> Vec<Instruction> {
    instructions(|b, [base, rounds]| {
        let (terms, float) = (load_words(b, base, 7), b.read(Address::at(base, 64), raw(MemoryType::F64)));
        repeat(b, rounds, rounds, |b, counter, sum| {
            let is_time = b.equals_constant(sum, 0);
            b.if_then(is_time, share, |b| _ = call(b, &[counter]));
            b.write(Address::at(base, 0), float, raw(MemoryType::F64));
            mix(b, sum, &terms)
        })
    })
}

#[test]
fn a_cold_call_leaves_a_loop_without_spills() {
    let (cold, hot) = (loop_with_a_call(Probability::RARE), loop_with_a_call(Probability::new(0.9)));
    assert_eq!(count(&cold, is_call), 1);
    assert_eq!([is_call, uses_stack, is_copy].map(|test| count(hot_loop(&cold), test)), [0; 3]);
    assert!(count(hot_loop(&hot), uses_stack) > 0);
}

#[test]
fn a_cold_call_spills_on_its_own_path() {
    let code = instructions(|b, [base, flag]| {
        let floats = Vec::from_iter((0..8).map(|word| b.read(Address::at(base, 8 * word), raw(MemoryType::F64))));
        let is_time = b.equals_constant(flag, 0);
        b.if_then(is_time, Probability::RARE, |b| _ = call(b, &[]));
        floats.into_iter().for_each(|value| _ = b.append(Blackhole { value }));
        NodeId::NONE
    });
    let (hot, cold) = code.split_at(code.iter().position(|it| it.mnemonic() == Mnemonic::Ret).expect("it returns"));
    let moves_a_float =
        |instruction: &Instruction| uses_stack(instruction) && instruction.mnemonic() == Mnemonic::Movsd;
    assert_eq!((count(hot, moves_a_float), count(cold, moves_a_float)), (0, 16));
}

#[test]
fn a_value_that_every_round_evicts_is_stored_once() {
    let code = instructions(|b, [base, rounds]| {
        let float = b.read(Address::at(base, 0), raw(MemoryType::F64));
        repeat(b, rounds, rounds, |b, _, _| call(b, &[float]))
    });
    let stores_a_float = |it: &Instruction| it.mnemonic() == Mnemonic::Movsd && it.op0_kind() == OpKind::Memory;
    assert_eq!((count(&code, stores_a_float), count(hot_loop(&code), stores_a_float)), (1, 0));
}

#[test]
fn constants_are_made_again_rather_than_spilled() {
    let code = instructions(|b, _| {
        let constants = [b.i64(1 << 40), b.float(64, 0.1)];
        call(b, &constants);
        call(b, &constants)
    });
    assert_eq!((count(&code, is_call), count(&code, uses_stack), count(&code, is_copy)), (2, 0, 0));
}

#[test]
fn values_are_computed_where_a_call_or_a_return_wants_them() {
    let arguments = instructions(|b, [base, _]| {
        let mut words = load_words(b, base, 6);
        words.reverse();
        call(b, &words)
    });
    let result = instructions(|b, [base, term]| {
        let word = b.read(Address::at(base, 0), raw(MemoryType::I64));
        mix(b, word, &[term, base, term])
    });
    assert_eq!((count(&arguments, is_copy), count(&result, is_copy)), (0, 0));
}

#[test]
fn a_loops_values_stay_in_their_registers() {
    let code = instructions(|b, [base, rounds]| {
        let first = b.read(Address::at(base, 0), raw(MemoryType::F64));
        repeat(b, rounds, first, |b, _, x| {
            let y = b.read(Address::at(base, 8), raw(MemoryType::F64));
            b.add(FloatBinary { x, y, operation: FloatOp::Add })
        })
    });
    let names = BTreeSet::from_iter(hot_loop(&code).iter().map(Instruction::mnemonic));
    assert_eq!(names, [Mnemonic::Add, Mnemonic::Addsd, Mnemonic::Cmp, Mnemonic::Jl, Mnemonic::Lea].into());
    assert_eq!(hot_loop(&code)[0].ip() % 16, 0);
}

#[test]
fn values_that_are_never_live_together_share_their_slots() {
    let frame_size = |batches| {
        let code = Harness::default().compile(|b| {
            let base = b.add_parameter(Stamp::I64);
            for _ in 0..batches {
                let words = load_words(b, base, 40);
                store_words(b, base, &words);
            }
            NodeId::NONE
        });
        code.frame_size
    };
    assert!(frame_size(1) > 8 * 26 && frame_size(10) == frame_size(1));
}
