//! Addresses, immediates, loads and comparisons become part of the instructions that use them.

use crate::harness::{Harness, disassemble, raw};

use iced_x86::{Instruction, Mnemonic as M, OpKind, Register};
use sargasso_backend::{CallingConvention, Conventions, Host};
use sargasso_backend_x64::{Features, X64};
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, NodeId, Probability, Stamp};

/// The instructions between the prologue and the last epilogue of a function of three 64-bit integers.
fn body_with(features: Features, body: impl FnOnce(&mut Builder<'_, '_>, [NodeId; 3]) -> NodeId) -> Vec<Instruction> {
    let code = Harness { features, ..Harness::default() }.compile(|b| {
        let parameters = [Stamp::I64; 3].map(|stamp| b.add_parameter(stamp));
        body(b, parameters)
    });
    let all = disassemble(&code);
    let end = all.iter().rposition(|instruction| instruction.mnemonic() == M::Pop).expect("it returns");
    all[2..end].to_vec()
}

fn body_of(body: impl FnOnce(&mut Builder<'_, '_>, [NodeId; 3]) -> NodeId) -> Vec<Instruction> {
    body_with(Features::default(), body)
}

fn names(instructions: &[Instruction]) -> Vec<M> {
    instructions.iter().map(Instruction::mnemonic).collect()
}

fn address(instruction: &Instruction) -> (Register, Register, u32, i64) {
    let displacement = instruction.memory_displacement64() as i64;
    (instruction.memory_base(), instruction.memory_index(), instruction.memory_index_scale(), displacement)
}

fn read(b: &mut Builder<'_, '_>, base: NodeId, stored: MemoryType) -> NodeId {
    b.read(Address::at(base, 8), raw(stored))
}

/// Clears a word if the condition holds.
fn branch_on(b: &mut Builder<'_, '_>, condition: NodeId, base: NodeId) -> NodeId {
    let zero = b.i64(0);
    b.if_then(condition, Probability::new(0.6), |b| b.write(Address::at(base, 0), zero, raw(MemoryType::I64)));
    NodeId::NONE
}

#[test]
fn an_index_its_scale_and_its_offset_are_one_address() {
    let code = body_of(|b, [base, x, _]| {
        let next = b.add_constant(x, 3);
        let index = Some(b.shift_left(next, 2));
        b.read(Address { base, index, shift: 1, displacement: 100 }, raw(MemoryType::I64))
    });
    assert_eq!((names(&code), address(&code[0])), (vec![M::Mov], (Register::RDI, Register::RSI, 8, 124)));
}

#[test]
fn small_products_and_sums_are_one_lea() {
    let sum = body_of(|b, [x, index, _]| {
        let y = b.shift_left(index, 2);
        b.add(Add { x, y })
    });
    assert_eq!((names(&sum), address(&sum[0])), (vec![M::Lea], (Register::RDI, Register::RSI, 4, 0)));
    let product = body_of(|b, [x, ..]| {
        let y = b.i64(9);
        b.add(Mul { x, y })
    });
    assert_eq!((names(&product), address(&product[0])), (vec![M::Lea], (Register::RDI, Register::RDI, 8, 0)));
}

#[test]
fn a_constant_is_an_immediate_just_if_it_fits() {
    for (constant, expected) in
        [(i32::MAX.into(), &[M::Mov][..]), (i32::MIN.into(), &[M::Mov]), (1 << 31, &[M::Mov; 2])]
    {
        let code = body_of(|b, [base, ..]| {
            let value = b.i64(constant);
            b.write(Address::at(base, 0), value, raw(MemoryType::I64));
            NodeId::NONE
        });
        assert_eq!((&names(&code)[..], code[0].immediate(1) as i64), (expected, constant));
    }
    let product = body_of(|b, [x, ..]| {
        let y = b.i64(1000);
        b.add(Mul { x, y })
    });
    assert_eq!((names(&product), product[0].immediate(2)), (vec![M::Imul], 1000));
}

#[test]
fn a_load_is_an_operand_of_its_only_user() {
    let extension = body_of(|b, [base, ..]| {
        let value = read(b, base, MemoryType::I32);
        b.widen(value, true)
    });
    assert_eq!((names(&extension), extension[0].op1_kind()), (vec![M::Movsxd], OpKind::Memory));
    let difference = body_of(|b, [base, x, _]| {
        let y = read(b, base, MemoryType::I64);
        b.add(Sub { x, y })
    });
    assert_eq!((names(&difference), difference[1].op1_kind()), (vec![M::Mov, M::Sub], OpKind::Memory));
}

#[test]
fn a_load_does_not_move_past_a_store() {
    let code = body_of(|b, [base, x, other]| {
        let y = read(b, base, MemoryType::I64);
        b.write(Address::at(other, 0), x, raw(MemoryType::I64));
        b.add(Sub { x, y })
    });
    assert_eq!((code[0].mnemonic(), code[0].op1_kind(), code[1].op0_kind()), (M::Mov, OpKind::Memory, OpKind::Memory));
}

#[test]
fn a_cell_is_changed_in_place() {
    let code = body_of(|b, [base, y, _]| {
        let x = read(b, base, MemoryType::I64);
        let value = b.add(Xor { x, y });
        b.write(Address::at(base, 8), value, raw(MemoryType::I64));
        NodeId::NONE
    });
    assert_eq!((names(&code), code[0].op0_kind()), (vec![M::Xor], OpKind::Memory));
}

#[test]
fn a_branch_follows_its_comparison() {
    let with_memory = body_of(|b, [base, ..]| {
        let (x, y) = (read(b, base, MemoryType::I32), b.i32(42));
        let condition = b.add(Less { x, y });
        branch_on(b, condition, base)
    });
    assert_eq!(names(&with_memory), [M::Cmp, M::Jge, M::Mov]);
    assert_eq!((with_memory[0].op0_kind(), with_memory[0].immediate(1)), (OpKind::Memory, 42));
    let of_bits = body_of(|b, [base, x, _]| {
        let bits = b.and_constant(x, 6);
        let condition = b.equals_constant(bits, 0);
        branch_on(b, condition, base)
    });
    assert_eq!((names(&of_bits), of_bits[0].op0_register()), (vec![M::Test, M::Jne, M::Mov], Register::SIL));
}

#[test]
fn a_select_has_no_branch() {
    let minimum = body_of(|b, [x, y, _]| {
        let condition = b.add(Less { x, y });
        b.add(Select { condition, if_true: x, if_false: y })
    });
    assert_eq!(names(&minimum), [M::Cmp, M::Mov, M::Cmovl]);
    let flag = body_of(|b, [x, y, _]| {
        let condition = b.add(Below { x, y });
        b.as_boolean(condition)
    });
    assert_eq!(names(&flag), [M::Cmp, M::Setb, M::Movzx]);
}

#[test]
fn a_shift_with_bmi2_needs_no_move() {
    let code = body_with(Features { bmi2: true, ..Features::default() }, |b, [value, base, _]| {
        let count = read(b, base, MemoryType::I32);
        b.add(Sar { value, count })
    });
    assert_eq!(names(&code), [M::Mov, M::Sarx]);
}

#[test]
fn only_a_volatile_store_or_a_full_fence_takes_a_locked_instruction() {
    for order in [Order::Release, Order::Volatile] {
        let code = body_of(|b, [base, x, _]| {
            b.write(Address::at(base, 0), x, Access { order, ..raw(MemoryType::I64) });
            b.append(Fence { order });
            NodeId::NONE
        });
        let locks = Vec::from_iter(code.iter().map(Instruction::has_lock_prefix));
        assert_eq!(locks, if order == Order::Volatile { &[false, true, true][..] } else { &[false] });
    }
}

#[test]
fn atomic_operations_are_locked() {
    for (operation, name) in [(AtomicOp::Add, M::Xadd), (AtomicOp::CompareExchange, M::Cmpxchg)] {
        let code = body_of(|b, [base, value, other]| {
            let (address, expected) = (b.add(Address::at(base, 0)), (name == M::Cmpxchg).then_some(other));
            b.append(Atomic { address, value, expected, operation, access: raw(MemoryType::I64) })
        });
        assert!(code.iter().any(|instruction| instruction.mnemonic() == name && instruction.has_lock_prefix()));
    }
}

#[test]
fn only_a_dense_switch_has_a_table() {
    for (stride, has_table) in [(1, true), (1000, false)] {
        let code = body_of(|b, [base, x, _]| {
            let cases = (0..12).map(|arm| (stride * arm as i32, arm)).collect();
            let table = SwitchTable { cases, default: 12, probabilities: vec![Probability::UNLIKELY; 13] };
            let value = b.add(Truncate { value: x });
            for (path, arm) in b.switch(value, table.into()).into_iter().zip(0..) {
                b.resume(path);
                b.write(Address::at(base, arm), x, raw(MemoryType::I8));
                b.append(Return { value: None });
            }
            NodeId::NONE
        });
        assert_eq!(code.iter().any(Instruction::is_jmp_near_indirect), has_table);
    }
}

#[test]
fn a_zero_extension_is_free_in_a_register_but_whole_on_the_stack() {
    struct Stub;
    impl Host<X64> for Stub {
        fn conventions(&self) -> Conventions {
            Conventions { incoming: CallingConvention::STUB, ..Conventions::of_c::<X64>() }
        }
    }
    let widened = |b: &mut Builder<'_, '_>, base| {
        let value = read(b, base, MemoryType::I32);
        let sum = b.add_constant(value, 1);
        b.widen(sum, false)
    };
    let comparison = body_of(|b, [base, x, _]| {
        let y = widened(b, base);
        let condition = b.add(Below { x, y });
        branch_on(b, condition, base)
    });
    assert_eq!(names(&comparison)[..3], [M::Mov, M::Add, M::Cmp]);
    let stub = Harness::default().try_compile(&mut Stub, |b| {
        let base = b.add_parameter(Stamp::I64);
        widened(b, base)
    });
    let store = disassemble(&stub.unwrap()).into_iter().rfind(|instruction| instruction.op0_kind() == OpKind::Memory);
    assert_eq!(store.unwrap().memory_size().size(), 8);
}
