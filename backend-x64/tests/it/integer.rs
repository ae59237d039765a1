//! Instructions on general registers.

use crate::listing::{Argument, Line, assemble, line, round_trip};
use crate::operands::*;
use iced_x86::Mnemonic::{self, *};
use sargasso_backend_x64::assembler::{Alu, Assemble, Assembler, BitScan, Condition, Mem, Shift, Size, Unary};
use sargasso_backend_x64::registers::*;

const ALU: [(Alu, Mnemonic); 6] =
    [(Alu::Add, Add), (Alu::Or, Or), (Alu::And, And), (Alu::Sub, Sub), (Alu::Xor, Xor), (Alu::Cmp, Cmp)];
const SHIFTS: [(Shift, Mnemonic); 4] = [(Shift::Rol, Rol), (Shift::Shl, Shl), (Shift::Shr, Shr), (Shift::Sar, Sar)];

/// Each condition with its jump, its move and its set.
pub const CONDITIONS: [(Condition, [Mnemonic; 3]); 16] = [
    (Condition::Overflow, [Jo, Cmovo, Seto]),
    (Condition::NoOverflow, [Jno, Cmovno, Setno]),
    (Condition::Below, [Jb, Cmovb, Setb]),
    (Condition::AboveOrEqual, [Jae, Cmovae, Setae]),
    (Condition::Equal, [Je, Cmove, Sete]),
    (Condition::NotEqual, [Jne, Cmovne, Setne]),
    (Condition::BelowOrEqual, [Jbe, Cmovbe, Setbe]),
    (Condition::Above, [Ja, Cmova, Seta]),
    (Condition::Sign, [Js, Cmovs, Sets]),
    (Condition::NoSign, [Jns, Cmovns, Setns]),
    (Condition::Parity, [Jp, Cmovp, Setp]),
    (Condition::NoParity, [Jnp, Cmovnp, Setnp]),
    (Condition::Less, [Jl, Cmovl, Setl]),
    (Condition::GreaterOrEqual, [Jge, Cmovge, Setge]),
    (Condition::LessOrEqual, [Jle, Cmovle, Setle]),
    (Condition::Greater, [Jg, Cmovg, Setg]),
];

#[test]
fn every_addressing_mode() {
    round_trip(false, |l| {
        for (place, register) in product(l.all_places(), [RSI, R9]) {
            l.expect(Mov, &[int(Size::Byte, register), int(Size::Byte, place)]).mov(Size::Byte, register, place);
            l.expect(Mov, &[int(Size::Qword, place), int(Size::Qword, register)]).store(Size::Qword, place, register);
            l.expect(Shlx, &[int(Size::Dword, register), int(Size::Dword, place), int(Size::Dword, RBX)])
                .shift_by_register(Shift::Shl, Size::Dword, register, place, RBX);
        }
    });
}

#[test]
fn moves() {
    round_trip(false, |l| {
        for (size, register) in product(SIZES, GENERAL) {
            for from in l.operands(GENERAL) {
                l.expect(Mov, &[int(size, register), int(size, from)]).mov(size, register, from);
            }
            for to in l.places() {
                l.expect(Mov, &[int(size, to), int(size, register)]).store(size, to, register);
            }
        }
    });
}

#[test]
fn moves_of_immediates() {
    let zero_extended = [0, 1, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff].map(|value| (Size::Dword, value));
    let whole = [1 << 32, -1, -0x8000_0000, -0x8000_0001, i64::MAX, i64::MIN].map(|value| (Size::Qword, value as u64));
    round_trip(false, |l| {
        for ((size, value), to) in product(zero_extended.into_iter().chain(whole), GENERAL) {
            l.expect(Mov, &[int(size, to), Argument::Immediate(value)]).mov_immediate(to, value);
            l.expect(Mov, &[int(Size::Qword, to), Argument::Immediate(value)]).mov_absolute(to, value);
        }
        for (size, to) in product(SIZES, l.places()) {
            for value in immediates(size) {
                l.expect(Mov, &[int(size, to), immediate(size, value)]).store_immediate(size, to, value);
            }
        }
    });
}

/// Writing four bytes clears the rest, so no extension with zeros needs a 64-bit form.
#[test]
fn extensions() {
    round_trip(false, |l| {
        let widenings = product(FROM_DWORD, SIZES).filter(|(wide, narrow)| wide > narrow);
        for (((wide, narrow), to), from) in product(product(widenings, GENERAL), l.operands(GENERAL)) {
            let [signed, unsigned] = if narrow == Size::Dword { [Movsxd, Mov] } else { [Movsx, Movzx] };
            l.expect(signed, &[int(wide, to), int(narrow, from)]).extend(wide, to, narrow, from, true);
            l.expect(unsigned, &[int(Size::Dword, to), int(narrow, from)]).extend(wide, to, narrow, from, false);
        }
    });
}

#[test]
fn addresses_without_an_access() {
    round_trip(false, |l| {
        for place in l.places() {
            l.expect(Prefetchnta, &[memory(1, place)]).prefetch(place);
            for (size, to) in product(FROM_WORD, GENERAL) {
                l.expect(Lea, &[int(size, to), memory(0, place)]).lea(size, to, place);
            }
        }
    });
}

#[test]
fn arithmetic() {
    round_trip(false, |l| {
        for (((operation, name), size), register) in product(product(ALU, SIZES), GENERAL) {
            for right in l.operands(GENERAL) {
                l.expect(name, &[int(size, register), int(size, right)]).alu(operation, size, register, right);
            }
            for left in l.places() {
                l.expect(name, &[int(size, left), int(size, register)]).alu_to_memory(operation, size, left, register);
            }
        }
    });
}

#[test]
fn arithmetic_with_immediates() {
    round_trip(false, |l| {
        for (((operation, name), size), left) in product(product(ALU, SIZES), l.operands(GENERAL)) {
            for value in immediates(size) {
                l.expect(name, &[int(size, left), immediate(size, value)]).alu_immediate(operation, size, left, value);
            }
        }
        for (left, value) in product(l.places(), immediates(Size::Dword)) {
            l.expect(Cmp, &[int(Size::Dword, left), immediate(Size::Dword, value)]).compare_patchable(left, value);
        }
    });
}

#[test]
fn tests_of_bits() {
    round_trip(false, |l| {
        for (size, left) in product(SIZES, l.operands(GENERAL)) {
            for right in GENERAL {
                l.expect(Test, &[int(size, left), int(size, right)]).test(size, left, right);
            }
            for mask in immediates(size) {
                l.expect(Test, &[int(size, left), immediate(size, mask)]).test_immediate(size, left, mask);
            }
        }
    });
}

#[test]
fn multiplications() {
    round_trip(false, |l| {
        for ((size, to), from) in product(product(FROM_WORD, GENERAL), l.operands(GENERAL)) {
            l.expect(Imul, &[int(size, to), int(size, from)]).imul(size, to, from);
            for factor in immediates(size) {
                l.expect(Imul, &[int(size, to), int(size, from), immediate(size, factor)])
                    .imul_immediate(size, to, from, factor);
            }
        }
    });
}

#[test]
fn instructions_with_one_operand() {
    let operations = [Unary::Not, Unary::Neg, Unary::Mul, Unary::Imul, Unary::Div, Unary::Idiv];
    round_trip(false, |l| {
        let named = operations.into_iter().zip([Not, Neg, Mul, Imul, Div, Idiv]);
        for (((operation, name), size), operand) in product(product(named, SIZES), l.operands(GENERAL)) {
            l.expect(name, &[int(size, operand)]).unary(operation, size, operand);
        }
        for (size, value) in product(FROM_DWORD, GENERAL) {
            l.expect(Bswap, &[int(size, value)]).bswap(size, value);
        }
    });
}

#[test]
fn shifts() {
    round_trip(false, |l| {
        for (((operation, name), size), value) in product(product(SHIFTS, SIZES), GENERAL) {
            l.expect(name, &[int(size, value), int(Size::Byte, RCX)]).shift_by_cl(operation, size, value);
            for distance in [0, 1, size.bits() - 1] {
                l.expect(name, &[int(size, value), Argument::Immediate(distance.into())])
                    .shift_immediate(operation, size, value, distance);
            }
        }
    });
}

#[test]
fn shifts_by_any_register() {
    round_trip(false, |l| {
        for ((operation, name), size) in
            product([(Shift::Shl, Shlx), (Shift::Shr, Shrx), (Shift::Sar, Sarx)], FROM_DWORD)
        {
            for ((to, count), value) in product(product(GENERAL, GENERAL), l.operands(GENERAL)) {
                l.expect(name, &[int(size, to), int(size, value), int(size, count)])
                    .shift_by_register(operation, size, to, value, count);
            }
        }
    });
}

#[test]
fn bit_scans() {
    let scans = [BitScan::Popcnt, BitScan::Tzcnt, BitScan::Lzcnt, BitScan::Bsf, BitScan::Bsr];
    round_trip(false, |l| {
        for ((scan, name), size) in product(scans.into_iter().zip([Popcnt, Tzcnt, Lzcnt, Bsf, Bsr]), FROM_DWORD) {
            for (to, from) in product(GENERAL, l.operands(GENERAL)) {
                l.expect(name, &[int(size, to), int(size, from)]).bit_scan(scan, size, to, from);
            }
        }
    });
}

#[test]
fn conditional_instructions() {
    round_trip(false, |l| {
        for ((condition, [_, moves, sets]), to) in product(CONDITIONS, GENERAL) {
            l.expect(sets, &[int(Size::Byte, to)]).set(condition, to);
            for (size, from) in product(FROM_WORD, l.operands(GENERAL)) {
                l.expect(moves, &[int(size, to), int(size, from)]).cmov(condition, size, to, from);
            }
        }
    });
}

#[test]
fn a_negated_condition_is_the_decoders_opposite() {
    let jump = |condition| assemble(|a| a.jump_patchable(Some(condition))).instruction_at(0);
    for condition in Condition::ALL {
        let mut opposite = jump(condition);
        opposite.negate_condition_code();
        assert_eq!(jump(condition.negated()).mnemonic(), opposite.mnemonic());
    }
}

#[test]
fn a_mirrored_condition_holds_of_the_swapped_operands() {
    let holds = |condition, x: i8, y: i8| match condition {
        Condition::Equal => Some(x == y),
        Condition::NotEqual => Some(x != y),
        Condition::Below => Some((x as u8) < y as u8),
        Condition::BelowOrEqual => Some(x as u8 <= y as u8),
        Condition::Above => Some(x as u8 > y as u8),
        Condition::AboveOrEqual => Some(x as u8 >= y as u8),
        Condition::Less => Some(x < y),
        Condition::LessOrEqual => Some(x <= y),
        Condition::Greater => Some(x > y),
        Condition::GreaterOrEqual => Some(x >= y),
        _ => None,
    };
    for ((x, y), condition) in product(product(-1..=1, -1..=1), Condition::ALL) {
        assert_eq!(holds(condition.mirrored(), y, x), holds(condition, x, y), "{condition:?} of {x} and {y}");
    }
}

#[test]
fn atomic_instructions() {
    round_trip(false, |l| {
        for ((size, value), cell) in product(product(SIZES, GENERAL), l.places()) {
            let arguments = [int(size, cell), int(size, value)];
            l.expect(Xchg, &arguments).xchg(size, cell, value);
            let a = l.expect_all([Xadd, Cmpxchg].map(|name| Line { locked: true, ..line(name, &arguments) }).into());
            a.lock();
            a.xadd(size, cell, value);
            a.lock();
            a.cmpxchg(size, cell, value);
        }
    });
}

#[test]
fn stack_and_control() {
    round_trip(false, |l| {
        for register in GENERAL {
            let whole = [int(Size::Qword, register)];
            l.expect(Push, &whole).push(register);
            l.expect(Pop, &whole).pop(register);
            l.expect(Call, &whole).call_indirect(register);
            l.expect(Jmp, &whole).jump_indirect(register);
        }
        for (condition, [jumps, ..]) in CONDITIONS {
            l.expect(jumps, &[Argument::Distance(0)]).jump_patchable(Some(condition));
        }
        l.expect(Jmp, &[Argument::Distance(0)]).jump_patchable(None);
        l.expect(Call, &[Argument::Distance(0)]).call_patchable();
    });
}

#[test]
fn instructions_without_operands() {
    round_trip(false, |l| {
        l.expect(Cdq, &[]).sign_into_rdx(Size::Dword);
        l.expect(Cqo, &[]).sign_into_rdx(Size::Qword);
        l.expect(Ret, &[]).ret();
        l.expect(Pause, &[]).pause();
        l.expect(Ud2, &[]).undefined();
        l.expect(Cpuid, &[]).raw(&[0x0f, 0xa2]);
    });
}

fn length(body: impl FnOnce(&mut Assembler)) -> usize {
    assemble(body).bytes.len()
}

#[test]
fn small_numbers_take_short_encodings() {
    let loads = [0, 127, -128, 128, -129].map(|at| length(|a| a.mov(Size::Dword, RAX, Mem::at(RBX, at))));
    assert_eq!(loads, [2, 3, 3, 6, 6]);
    let sums = [127, -128, 128, -129].map(|value| length(|a| a.alu_immediate(Alu::Add, Size::Dword, RBX, value)));
    assert_eq!(sums, [3, 3, 6, 6]);
    let products = [127, -128, 128, -129].map(|value| length(|a| a.imul_immediate(Size::Dword, RAX, RBX, value)));
    assert_eq!(products, [3, 3, 6, 6]);
    let moves = [0xffff_ffff, u64::MAX, 1 << 32].map(|value| length(|a| a.mov_immediate(RAX, value)));
    assert_eq!(moves, [5, 7, 10]);
    assert_eq!([RBX, RSP].map(|to| length(|a| a.set(Condition::Equal, to))), [3, 4]);
}

#[test]
fn patchable_instructions_have_room_for_any_value() {
    assert_eq!(length(|a| a.mov_absolute(RAX, 0)), 10);
    assert_eq!(length(|a| a.compare_patchable(Mem::at(RAX, 0), 0)), 6);
    assert_eq!(length(Assembler::call_patchable), 5);
    assert_eq!([None, Some(Condition::Less)].map(|condition| length(|a| a.jump_patchable(condition))), [5, 6]);
}

#[cfg(debug_assertions)]
#[test]
fn a_size_that_an_instruction_lacks_is_refused() {
    use sargasso_backend_x64::assembler::Precision;
    let misuses: [fn(&mut Assembler); 11] = [
        |a| a.lea(Size::Byte, RAX, Mem::at(RAX, 0)),
        |a| a.imul(Size::Byte, RAX, RAX),
        |a| a.imul_immediate(Size::Byte, RAX, RAX, 3),
        |a| a.cmov(Condition::Less, Size::Byte, RAX, RAX),
        |a| a.extend(Size::Word, RAX, Size::Byte, RAX, false),
        |a| a.sign_into_rdx(Size::Word),
        |a| a.shift_by_register(Shift::Shl, Size::Word, RAX, RAX, RAX),
        |a| a.bit_scan(BitScan::Popcnt, Size::Word, RAX, RAX),
        |a| a.bswap(Size::Word, RAX),
        |a| a.int_to_float(Precision::Single, xmm(0), Size::Word, RAX),
        |a| a.float_to_int(Size::Word, RAX, Precision::Single, xmm(0)),
    ];
    assert_eq!(misuses.map(|misuse| std::panic::catch_unwind(|| assemble(misuse)).is_err()), [true; 11]);
}
