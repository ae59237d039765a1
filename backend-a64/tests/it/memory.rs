//! Loads, stores, pairs and atomic instructions.

use crate::listing::*;
use sargasso_backend::SiteKind;
use sargasso_backend_a64::assembler::*;
use sargasso_backend_a64::registers::{SP, v, x};

const SIZES: [(u32, &str, Width); 4] = [(1, "b", Width::W), (2, "h", Width::W), (4, "", Width::W), (8, "", Width::X)];

/// Each form of address that one instruction holds: the place, what it does to the mnemonic, and its text.
fn places(size: u32, [base, index]: [u8; 2]) -> Vec<(Mem, &'static str, String)> {
    let at = |offset: i32, form| (Mem::at(x(base), offset), form, format!("[x{base}, {offset}]"));
    let indexed = |shift, text: &str| {
        (Mem { index: Some((x(index), shift)), ..Mem::at(x(base), 0) }, "r", format!("[x{base}, x{index}{text}]"))
    };
    let mut all = vec![at(size as i32, "r"), at(4095 * size as i32, "r"), at(-256, "ur"), indexed(0, "")];
    if size > 1 {
        all.extend([at(255, "ur"), indexed(size.ilog2() as u8, &format!(", lsl {}", size.ilog2()))]);
    }
    all
}

#[test]
fn accesses_of_one_instruction() {
    for_general(|signed, [d, n, m, _], [extended, ..]| {
        for (size, suffix, width) in SIZES {
            for (place, form, address) in places(size, [n.encoding(), m.encoding()]) {
                for (register, name) in
                    [d, v(d.encoding())].map(|it| named(width, it)).into_iter().take(1 + usize::from(size > 2))
                {
                    expect(format!("ld{form}{suffix} {name}, {address}"), |a| a.load(size, register, place));
                    expect(format!("st{form}{suffix} {name}, {address}"), |a| a.store(size, register, place));
                }
                if 8 * size < signed.bits().into() {
                    let suffix = if size == 4 { "w" } else { suffix };
                    expect(format!("ld{form}s{suffix} {extended}, {address}"), |a| {
                        a.load_signed(size, signed, d, place)
                    });
                }
            }
        }
    });
    expect("prfm pstl1keep, [x1, 64]", |a| a.prefetch(Mem::at(x(1), 64)));
}

#[test]
fn other_addresses_are_computed_first() {
    let check = |index, displacement, text| expect(text, |a| a.load(4, x(0), Mem { base: x(1), index, displacement }));
    check(Some((x(2), 3)), 0, "add x16, x1, x2, lsl 3; ldr w0, [x16]");
    check(Some((x(2), 2)), -4, "add x16, x1, x2, lsl 2; ldur w0, [x16, -4]");
    check(None, 16384, "mov w16, 16384; ldr w0, [x1, x16]");
    check(Some((x(2), 1)), 257, "mov w16, 257; add x16, x16, x2, lsl 1; ldr w0, [x1, x16]");
    let place = Mem { base: x(1), index: Some((x(2), 3)), displacement: -8 };
    expect("add x0, x1, x2, lsl 3; sub x0, x0, 8", |a| a.lea(x(0), place));
}

#[test]
fn neighbours_become_a_pair_in_either_order() {
    for (width, make, steps) in WIDTHS.into_iter().flat_map(|width| [(width, x as fn(_) -> _, 1), (width, v, 63)]) {
        let (size, [(low, first), (high, second)]) =
            (i32::from(width.bits() / 8), [3, 20].map(|it| named(width, make(it))));
        let accesses = [(low, Mem::at(SP, size * steps)), (high, Mem::at(SP, size * (steps + 1)))];
        for order in [accesses, [accesses[1], accesses[0]]] {
            let operands = format!("{first}, {second}, [sp, {}]", size * steps);
            expect(format!("ldp {operands}"), |a| {
                order.into_iter().for_each(|(to, place)| a.load(size as u32, to, place))
            });
            expect(format!("stp {operands}"), |a| {
                order.into_iter().for_each(|(to, place)| a.store(size as u32, to, place))
            });
        }
    }
}

#[test]
fn no_pair_changes_what_the_code_does() {
    let count = |first: (u32, u8, i32), between: fn(&mut Assembler), second: (u32, u8, i32)| {
        let code = assemble(|a| {
            a.load(first.0, x(first.1), Mem::at(x(1), first.2));
            between(a);
            a.load(second.0, x(second.1), Mem::at(x(1), second.2));
        });
        code.len() / 4
    };
    assert_eq!(count((8, 2, 0), |_| (), (8, 1, 8)), 1);
    assert_eq!(count((8, 1, 0), |_| (), (8, 2, 8)), 2, "the first changes the base");
    assert_eq!(count((8, 2, 0), |_| (), (8, 2, 8)), 2, "one register");
    assert_eq!(count((4, 2, 0), |_| (), (8, 3, 8)), 2, "two sizes");
    assert_eq!(count((2, 2, 0), |_| (), (2, 3, 2)), 2, "too narrow");
    assert_eq!(count((8, 2, 512), |_| (), (8, 3, 520)), 2, "too far");
    assert_eq!(count((8, 2, 0), |a| _ = a.here(), (8, 3, 8)), 2, "a jump's target");
    assert_eq!(count((8, 2, 0), |a| a.site(SiteKind::Mark(0)), (8, 3, 8)), 2, "a site");
}

#[test]
fn atomics_and_barriers() {
    for_general(|_, [d, n, m, _], _| {
        for (size, suffix, width) in SIZES {
            let ([first, second], cell) = ([d, m].map(|register| named(width, register).1), named(Width::X, n).1);
            for ordered in [Ordered::Ldar, Ordered::Stlr, Ordered::Ldaxr] {
                expect(format!("{ordered:?}{suffix} {first}, [{cell}]"), |a| a.ordered(ordered, size, d, n));
            }
            for atomic in [Atomic::Stlxr, Atomic::Swpal, Atomic::Ldaddal, Atomic::Casal] {
                let first = if atomic == Atomic::Stlxr { &named(Width::W, d).1 } else { &first };
                expect(format!("{atomic:?}{suffix} {first}, {second}, [{cell}]"), |a| {
                    a.atomic(atomic, size, [d, m], n)
                });
            }
        }
    });
    for barrier in [Barrier::Ishld, Barrier::Ishst, Barrier::Ish] {
        expect(format!("dmb {barrier:?}"), |a| a.barrier(barrier));
    }
    expect("yield", Assembler::yield_hint);
}
