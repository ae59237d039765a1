//! Instructions on vector registers.

use crate::listing::*;
use sargasso_backend_a64::assembler::*;
use sargasso_backend_a64::registers::{v, x};
use sargasso_ir::ValueClass;

const CLASSES: [ValueClass; 2] = [ValueClass::F32, ValueClass::F64];

#[test]
fn arithmetic_and_comparisons() {
    use {FloatBinary::*, FloatUnary::*};
    for_floats(|width, [d, n, m, k], [to, left, right, third]| {
        for binary in [Fmul, Fdiv, Fadd, Fsub] {
            expect(format!("{binary:?} {to}, {left}, {right}"), |a| a.float_binary(binary, width, d, n, m));
        }
        for unary in [Fmov, Fabs, Fneg, Fsqrt, Frintn, Frintp, Frintm, Frintz] {
            expect(format!("{unary:?} {to}, {left}"), |a| a.float_unary(unary, width, d, n));
        }
        for (condition, name) in conditions() {
            expect(format!("fcsel {to}, {left}, {right}, {name}"), |a| a.select_float(width, d, [n, m], condition));
        }
        expect(format!("fmadd {to}, {left}, {right}, {third}"), |a| a.fused_multiply_add(width, d, [n, m, k]));
        expect(format!("fcmp {left}, {right}"), |a| a.compare_floats(width, n, Some(m)));
        expect(format!("fcmp {left}, 0.0"), |a| a.compare_floats(width, n, None));
    });
}

#[test]
fn conversions_and_moves() {
    for_floats(|width, [d, n, ..], [to, from, ..]| {
        let (class, other) = (CLASSES[width as usize], named(WIDTHS[1 - width as usize], d).1);
        expect(format!("fcvt {other}, {from}"), |a| a.float_unary(FloatUnary::Fcvt, width, d, n));
        for integer in WIDTHS {
            let (general, name) = named(integer, x(n.encoding() % 31));
            expect(format!("scvtf {to}, {name}"), |a| a.int_to_float(width, d, integer, general));
            expect(format!("fcvtzs {name}, {to}"), |a| a.float_to_int(integer, general, width, d));
        }
        let (general, name) = named(width, x(n.encoding() % 31));
        expect(format!("fmov {to}, {name}"), |a| a.move_value(class, d, general));
        expect(format!("fmov {name}, {to}"), |a| a.move_value(class, general, d));
        expect(format!("fmov {to}, {from}"), |a| a.move_value(class, d, n));
    });
    let counting = "fmov d31, x2; cnt v31.8b, v31.8b; addv b31, v31.8b; fmov w1, s31";
    expect(counting, |a| a.count_ones(ValueClass::I64, x(1), x(2)));
}

#[test]
fn constants() {
    for (sixteenths, exponent, sign) in (16..32).flat_map(|n| (-3..=4).flat_map(move |e| [(n, e, 1.0), (n, e, -1.0)])) {
        let value = sign * f64::from(sixteenths) / 16.0 * 2_f64.powi(exponent);
        expect(format!("fmov d3, {value:?}"), |a| a.float_immediate(ValueClass::F64, v(3), value.to_bits()));
        let narrow = (value as f32).to_bits().into();
        expect(format!("fmov s3, {value:?}"), |a| a.float_immediate(ValueClass::F32, v(3), narrow));
    }
    let double = |value: f64| assemble(|a| a.float_immediate(ValueClass::F64, v(3), value.to_bits()));
    assert_eq!(text(&double(0.0)), "movi d3, 0");
    assert_eq!(text(&double(-0.0)), format!("mov x17, {}; fmov d3, x17", 1_u64 << 63));
    assert_eq!(text(&double(32.0)), format!("mov x17, {}; fmov d3, x17", 32_f64.to_bits()));
    let pooled = double(0.1);
    assert_eq!((text(&pooled[..4]).as_str(), &pooled[16..24]), ("ldr d3, $+16", &0.1_f64.to_le_bytes()[..]));
}
