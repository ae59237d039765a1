//! Instructions on vector registers, with and without AVX.

use crate::listing::{Argument, Line, Listing, line, round_trip};
use crate::operands::*;
use iced_x86::Mnemonic::{self, *};
use sargasso_backend::Register;
use sargasso_backend_x64::assembler::{FloatInstruction, Operand, Precision, Size};
use sargasso_backend_x64::registers::*;
use sargasso_ir::ValueClass;

/// An instruction's names without and with AVX.
type Names = [Mnemonic; 2];

/// Each instruction with its names for single and for double precision.
const BINARY: [(FloatInstruction, [Names; 2]); 8] = [
    (FloatInstruction::Sqrt, [[Sqrtss, Vsqrtss], [Sqrtsd, Vsqrtsd]]),
    (FloatInstruction::And, [[Andps, Vandps]; 2]),
    (FloatInstruction::Xor, [[Xorps, Vxorps]; 2]),
    (FloatInstruction::Add, [[Addss, Vaddss], [Addsd, Vaddsd]]),
    (FloatInstruction::Mul, [[Mulss, Vmulss], [Mulsd, Vmulsd]]),
    (FloatInstruction::ChangePrecision, [[Cvtss2sd, Vcvtss2sd], [Cvtsd2ss, Vcvtsd2ss]]),
    (FloatInstruction::Sub, [[Subss, Vsubss], [Subsd, Vsubsd]]),
    (FloatInstruction::Div, [[Divss, Vdivss], [Divsd, Vdivsd]]),
];

const SCALARS: [(ValueClass, Size); 7] = [
    (ValueClass::I32, Size::Dword),
    (ValueClass::F32, Size::Dword),
    (ValueClass::Narrow, Size::Dword),
    (ValueClass::I64, Size::Qword),
    (ValueClass::F64, Size::Qword),
    (ValueClass::Reference, Size::Qword),
    (ValueClass::Derived, Size::Qword),
];

/// One of the four ways in which a scalar instruction is encoded.
#[derive(Clone, Copy)]
struct Form {
    avx: bool,
    precision: Precision,
    bytes: usize,
}

impl Form {
    fn name(self, names: [Names; 2]) -> Mnemonic {
        names[usize::from(self.precision == Precision::Double)][usize::from(self.avx)]
    }

    /// `to = left name rest`, which takes a copy first where an instruction has only two addresses.
    fn three_addresses(self, name: Mnemonic, to: Register, left: Register, rest: &[Argument]) -> Vec<Line> {
        let registers = [vector(16, to), vector(16, left)];
        let operation = line(name, &[&registers[..1 + usize::from(self.avx)], rest].concat());
        if self.avx || to == left { vec![operation] } else { vec![line(Movaps, &registers), operation] }
    }
}

fn in_every_form(body: impl Fn(&mut Listing, Form)) {
    for (avx, (precision, bytes)) in product([false, true], [(Precision::Single, 4), (Precision::Double, 8)]) {
        round_trip(avx, |l| body(l, Form { avx, precision, bytes }));
    }
}

#[test]
fn every_addressing_mode() {
    let encodings = [
        (false, ValueClass::F64, Movsd),
        (true, ValueClass::F64, Vmovsd),
        (true, ValueClass::V256, Vmovups),
        (true, ValueClass::V512, Vmovups),
    ];
    for (avx, class, name) in encodings {
        round_trip(avx, |l| {
            let bytes = class.size() as usize;
            for (from, to) in product(l.all_places(), [xmm(1), xmm(14)]) {
                l.expect(name, &[vector(bytes, to), vector(bytes, from)]).load_value(class, to, from);
            }
        });
    }
}

#[test]
fn arithmetic() {
    in_every_form(|l, form| {
        for ((operation, names), (to, right)) in
            product(BINARY, product(VECTOR, l.operands(VECTOR)).collect::<Vec<_>>())
        {
            let on_bits = matches!(operation, FloatInstruction::And | FloatInstruction::Xor);
            let argument = [vector(if on_bits { 16 } else { form.bytes }, right)];
            let lefts = [to, xmm(15 - to.encoding()), xmm(7)];
            for left in lefts.into_iter().filter(|&left| form.avx || left == to || right != Operand::Register(to)) {
                l.expect_all(form.three_addresses(form.name(names), to, left, &argument)).float(
                    operation,
                    form.precision,
                    to,
                    left,
                    right,
                );
            }
        }
    });
}

#[test]
fn zeroing() {
    in_every_form(|l, form| {
        for to in VECTOR {
            l.expect_all(form.three_addresses(form.name([[Xorps, Vxorps]; 2]), to, to, &[vector(16, to)]))
                .zero_vector(to);
        }
    });
}

#[test]
fn rounding() {
    in_every_form(|l, form| {
        let name = form.name([[Roundss, Vroundss], [Roundsd, Vroundsd]]);
        for ((to, from), mode) in product(product(VECTOR, VECTOR), 0..4) {
            let rest = [vector(16, from), Argument::Immediate(8 + u64::from(mode))];
            l.expect_all(form.three_addresses(name, to, from, &rest)).round(form.precision, to, from, mode);
        }
    });
}

#[test]
fn fused_multiply_add() {
    in_every_form(|l, form| {
        let name = form.name([[Vfmadd231ss; 2], [Vfmadd231sd; 2]]);
        for ((sum, x), y) in product(product(VECTOR, VECTOR), l.operands(VECTOR)) {
            l.expect(name, &[sum.into(), x.into(), y].map(|operand| vector(form.bytes, operand))).fused_multiply_add(
                form.precision,
                sum,
                x,
                y,
            );
        }
    });
}

#[test]
fn comparisons() {
    in_every_form(|l, form| {
        let name = form.name([[Ucomiss, Vucomiss], [Ucomisd, Vucomisd]]);
        for (left, right) in product(VECTOR, l.operands(VECTOR)) {
            l.expect(name, &[vector(16, left), vector(form.bytes, right)]).compare_floats(form.precision, left, right);
        }
    });
}

#[test]
fn conversions() {
    in_every_form(|l, form| {
        let name = form.name([[Cvtsi2ss, Vcvtsi2ss], [Cvtsi2sd, Vcvtsi2sd]]);
        for ((size, to), from) in product(product(FROM_DWORD, VECTOR), l.operands(GENERAL)) {
            l.expect_all(form.three_addresses(name, to, to, &[int(size, from)])).int_to_float(
                form.precision,
                to,
                size,
                from,
            );
        }
        let name = form.name([[Cvttss2si, Vcvttss2si], [Cvttsd2si, Vcvttsd2si]]);
        for ((size, to), from) in product(product(FROM_DWORD, GENERAL), l.operands(VECTOR)) {
            l.expect(name, &[int(size, to), vector(form.bytes, from)]).float_to_int(size, to, form.precision, from);
        }
    });
}

#[test]
fn scalars_move_between_any_registers() {
    for (avx, (class, size)) in product([false, true], SCALARS) {
        let argument =
            |register: Register| if register.is_float() { vector(16, register) } else { int(size, register) };
        let registers = [GENERAL, VECTOR].concat();
        round_trip(avx, |l| {
            for (to, from) in product(registers.clone(), registers) {
                let names = match (to.is_float(), from.is_float(), size) {
                    (false, false, _) => [Mov, Mov],
                    (true, true, _) => [Movaps, Vmovaps],
                    (_, _, Size::Dword) => [Movd, Vmovd],
                    _ => [Movq, Vmovq],
                };
                let copy = (to != from).then(|| line(names[usize::from(avx)], &[argument(to), argument(from)]));
                l.expect_all(Vec::from_iter(copy)).move_value(class, to, from);
            }
        });
    }
}

#[test]
fn scalars_are_loaded_and_stored_with_any_register() {
    for (avx, (class, size)) in product([false, true], SCALARS) {
        let names = if size == Size::Dword { [Movss, Vmovss] } else { [Movsd, Vmovsd] };
        let general = GENERAL.map(|register| (register, Mov, int(size, register)));
        let vectors = VECTOR.map(|register| (register, names[usize::from(avx)], vector(16, register)));
        round_trip(avx, |l| {
            for ((register, name, argument), place) in product([general, vectors].concat(), l.places()) {
                l.expect(name, &[argument, int(size, place)]).load_value(class, register, place);
                l.expect(name, &[int(size, place), argument]).store_value(class, place, register);
            }
        });
    }
}

#[test]
fn vectors_move_whole() {
    for (avx, class) in
        [(false, ValueClass::V128), (true, ValueClass::V128), (true, ValueClass::V256), (true, ValueClass::V512)]
    {
        let (bytes, [aligned, unaligned]) =
            (class.size() as usize, if avx { [Vmovaps, Vmovups] } else { [Movaps, Movups] });
        round_trip(avx, |l| {
            for (to, from) in product(VECTOR, VECTOR).filter(|(to, from)| to != from) {
                l.expect(aligned, &[vector(bytes, to), vector(bytes, from)]).move_value(class, to, from);
            }
            for (register, place) in product(VECTOR, l.places()) {
                l.expect(unaligned, &[vector(bytes, register), memory(bytes, place)])
                    .load_value(class, register, place);
                l.expect(unaligned, &[memory(bytes, place), vector(bytes, register)])
                    .store_value(class, place, register);
            }
        });
    }
}
