//! Instructions on general registers.

use crate::listing::*;
use sargasso_backend_a64::assembler::*;
use sargasso_backend_a64::registers::{SP, x};
use std::collections::HashSet;
use yaxpeax_arm::armv8::a64::{Opcode, Operand, SizeCode};

const SUMS: [Arithmetic; 4] = [Arithmetic::Add, Arithmetic::Adds, Arithmetic::Sub, Arithmetic::Subs];
const SHIFTS: [Shift; 4] = [Shift::Lsl, Shift::Lsr, Shift::Asr, Shift::Ror];

#[test]
fn sums() {
    for_general(|width, [d, n, m, _], [to, left, right, _]| {
        for (index, sum) in SUMS.into_iter().enumerate() {
            let check = |name, second, text: &str| {
                expect(format!("{name:?} {to}, {left}, {text}"), |a| a.arithmetic(sum, width, d, n, second));
            };
            check(sum, m.into(), &right);
            check(sum, Second::Immediate(4095), "4095");
            check(sum, Second::Immediate(0xabc000), "2748, lsl 12");
            check(SUMS[index ^ 2], Second::Immediate(-77), "77");
            for (shift, by) in SHIFTS.into_iter().zip([1, 17, width.bits() - 1]) {
                check(sum, Second::Shifted(m, shift, by), &format!("{right}, {shift:?} {by}"));
            }
            for (from, signed, name) in
                [(8, false, "uxtb"), (16, true, "sxth"), (32, false, "uxtw"), (32, true, "sxtw")]
            {
                // The decoder shows this extension by the narrow register alone.
                let name = name.replace("uxtw", "lsl");
                let text = format!("{}, {name} 3", named(Width::W, m).1);
                check(sum, Second::Extended { register: m, from, signed, shift: 3 }, &text);
            }
        }
        expect(format!("cmp {left}, {right}"), |a| a.compare(width, n, m));
    });
    let fits = [0, 4095, -4095, 4096, 0xfff000, 4097, 0x1000000, i64::MIN].map(is_arithmetic_immediate);
    assert_eq!(fits, [true, true, true, true, true, false, false, false]);
}

#[test]
fn sums_with_any_constant() {
    let check = |value, text| expect(text, |a| a.add_immediate(Width::X, SP, x(3), value));
    check(0, "mov sp, x3");
    check(-0x1010, "sub sp, x3, 1, lsl 12; sub sp, sp, 16");
    check(0x200_0000, "mov w16, 33554432; add sp, x3, x16");
    expect("", |a| a.add_immediate(Width::X, SP, SP, 0));
}

#[test]
fn logic_and_shifts() {
    use Logic::*;
    for_general(|width, [d, n, m, _], [to, left, right, _]| {
        for (logic, shift) in [And, Bic, Orr, Orn, Eor, Eon, Ands].into_iter().flat_map(|it| SHIFTS.map(|by| (it, by)))
        {
            let second = Second::Shifted(m, shift, 5);
            expect(format!("{logic:?} {to}, {left}, {right}, {shift:?} 5"), |a| a.logic(logic, width, d, n, second));
        }
        for logic in [And, Orr, Eor, Ands] {
            expect(format!("{logic:?} {to}, {left}, 240"), |a| a.logic(logic, width, d, n, Second::Immediate(240)));
        }
        for (shift, by) in SHIFTS.into_iter().flat_map(|shift| (1..width.bits()).map(move |by| (shift, by))) {
            expect(format!("{shift:?} {to}, {left}, {by}"), |a| a.shift_immediate(shift, width, d, n, by));
        }
        expect(format!("mov {to}, {left}"), |a| a.mov(width, d, n));
        expect(format!("ubfx {to}, {left}, 3, 7"), |a| a.bitfield(false, width, d, n, [3, 9]));
        expect(format!("sbfx {to}, {left}, 3, 7"), |a| a.bitfield(true, width, d, n, [3, 9]));
    });
}

#[test]
fn operations_on_registers() {
    use Binary::*;
    for_general(|width, [d, n, m, k], [to, left, right, third]| {
        for binary in [Udiv, Sdiv, Lsl, Lsr, Asr, Ror, Smulh, Umulh].into_iter().take(6 + 2 * width as usize) {
            expect(format!("{binary:?} {to}, {left}, {right}"), |a| a.binary(binary, width, d, n, m));
        }
        for unary in [Unary::Rbit, Unary::Rev, Unary::Clz] {
            expect(format!("{unary:?} {to}, {left}"), |a| a.unary(unary, width, d, n));
        }
        for (second, [fused, long]) in [(false, ["madd", "umull"]), (true, ["msub", "smull"])] {
            expect(format!("{fused} {to}, {left}, {right}, {third}"), |a| a.multiply_add(second, width, d, [n, m, k]));
            let [d_, n_, m_] = [d, n, m].map(|register| register.encoding());
            expect(format!("{long} x{d_}, w{n_}, w{m_}"), |a| a.multiply_long(second, d, n, m));
        }
        for choice in [Choice::Csel, Choice::Csinc, Choice::Csinv, Choice::Csneg] {
            for (condition, name) in conditions() {
                expect(format!("{choice:?} {to}, {left}, {right}, {name}"), |a| {
                    a.select(choice, width, d, [n, m], condition)
                });
            }
        }
    });
}

/// Every mask that the architecture defines: a rotated run of ones, repeated.
fn masks(width: Width) -> HashSet<u64> {
    let (bits, mut all) = (u32::from(width.bits()), HashSet::new());
    for size in [2, 4, 8, 16, 32, 64].into_iter().filter(|&size| size <= bits) {
        for (ones, start) in (1..size).flat_map(|ones| (0..size).map(move |start| (ones, start))) {
            all.insert((0..bits).filter(|bit| (bit + start) % size < ones).map(|bit| 1 << bit).sum());
        }
    }
    all
}

/// What a sequence of moves leaves in its register.
fn evaluate(bytes: &[u8]) -> u64 {
    decode(bytes).fold(0xdead_dead_dead_dead, |old, instruction| {
        let new = match (instruction.opcode, instruction.operands) {
            (Opcode::MOVZ, [_, Operand::ImmShift(bits, by), ..]) => u64::from(bits) << by,
            (Opcode::MOVN, [_, Operand::ImmShift(bits, by), ..]) => !(u64::from(bits) << by),
            (Opcode::MOVK, [_, Operand::ImmShift(bits, by), ..]) => old & !(0xffff << by) | u64::from(bits) << by,
            (Opcode::ORR, [_, Operand::Register(_, 31), Operand::Imm64(mask), _]) => mask,
            (Opcode::ORR, [_, Operand::Register(_, 31), Operand::Immediate(mask), _]) => mask.into(),
            _ => panic!("{instruction:?} is no move"),
        };
        let is_narrow = matches!(
            instruction.operands[0],
            Operand::Register(SizeCode::W, _) | Operand::RegisterOrSP(SizeCode::W, _)
        );
        if is_narrow { new & 0xffff_ffff } else { new }
    })
}

#[test]
fn every_mask_and_nothing_near_it_is_an_immediate() {
    for (width, count) in [(Width::W, 1302), (Width::X, 5334)] {
        let all = masks(width);
        assert_eq!(all.len(), count);
        for &mask in &all {
            let code = assemble(|a| a.mov_immediate(width, x(5), mask));
            assert_eq!((code.len(), evaluate(&code)), (4, mask));
            for near in (0..width.bits()).map(|bit| mask ^ 1 << bit) {
                assert_eq!(is_logical_immediate(width, near), all.contains(&near), "{near:#x}");
            }
        }
    }
}

#[test]
fn any_constant_takes_an_instruction_for_each_part_that_stands_out() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..5000 {
        let parts = [(); 4].map(|()| [0, 0xffff, rng.u16(..)][rng.usize(..3)]);
        let value = parts.iter().fold(0, |value, &part| value << 16 | u64::from(part));
        let [narrow, wide] = WIDTHS.map(|width| assemble(|a| a.mov_immediate(width, x(9), value)));
        assert_eq!([evaluate(&narrow), evaluate(&wide)], [value & 0xffff_ffff, value]);
        let differing = |filler| parts.iter().filter(|&&part| part != filler).count();
        assert!(wide.len() / 4 <= differing(0).min(differing(0xffff)).max(1), "{value:#x}");
    }
}
