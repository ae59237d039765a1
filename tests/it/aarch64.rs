//! Which instructions AArch64 gets. An emulator cannot show a missing barrier, so the orders are checked here.

use crate::ahead_of_time::{define, succeed};
use sargasso::aot::{ObjectFile, Target};
use sargasso::{FunctionBuilder, Order, Place, Signature, Type, Value};
use std::process::Command;

/// Checks the mnemonics of a function of a pointer and two `i64`, less those of its frame.
#[track_caller]
fn check(expected: &str, body: impl FnOnce(&FunctionBuilder<'_, '_>, [Value; 3]) -> Value) {
    let (mut object, file) = (ObjectFile::new(Target::AArch64), tempfile::NamedTempFile::new().unwrap());
    define(&mut object, "f", Signature::of::<fn(*mut u8, i64, i64) -> i64>(), |b| b.ret(body(b, b.parameters())));
    std::fs::write(&file, object.finish()).unwrap();
    let listing = succeed(Command::new("aarch64-linux-gnu-objdump").arg("-d").arg(file.path()));
    let instructions = listing.lines().filter(|line| !line.contains("x29")).filter_map(|line| line.split('\t').nth(2));
    let mnemonics: Vec<_> = instructions.filter(|&name| !["ret", "mov", "nop"].contains(&name)).collect();
    assert_eq!(mnemonics.join(" "), expected, "{listing}");
}

#[test]
fn operands_are_folded() {
    check("add", |b, [_, x, y]| b.add(x, b.shl(y, 3)));
    check("eor", |b, [_, x, y]| b.xor(b.shr(y, 7), x));
    check("and", |b, [_, x, _]| b.and(x, 0x00ff_00ff_00ff_00ff_i64));
    check("bic", |b, [_, x, y]| b.and(x, b.not(y)));
    check("madd", |b, [_, x, y]| b.add(b.mul(x, y), x));
    check("msub", |b, [_, x, y]| b.sub(y, b.mul(x, y)));
    check("cmp csel", |b, [_, x, y]| b.select(b.lt(x, y), x, y));
}

#[test]
fn addresses_and_pairs() {
    check("ldr", |b, [p, x, _]| b.load(Type::I64, Place::at(p).index(x, 8)));
    check("ldrsw", |b, [p, ..]| b.cast(b.load(Type::I32, Place::at(p).offset(12)), Type::I64));
    check("ldp sub", |b, [p, ..]| b.sub(b.load(Type::I64, p), b.load(Type::I64, Place::at(p).offset(8))));
    check("stp", |b, [p, x, y]| (b.store(p, x), b.store(Place::at(p).offset(8), y), x).2);
}

#[test]
fn branches_test_registers_and_bits() {
    let unless = |b: &FunctionBuilder<'_, '_>, condition: Value, [p, x, _]: [Value; 3]| {
        b.if_then(condition.with_probability(0.9), || b.store(p, x));
        x
    };
    check("cbz str", |b, values| unless(b, b.ne(values[1], 0), values));
    check("tbz str", |b, values| unless(b, b.ne(b.and(values[1], 64), 0), values));
    check("tbz str", |b, values| unless(b, b.lt(values[1], 0), values));
    check("cmp b.ge str", |b, values| unless(b, b.lt(values[1], 100), values));
}

#[test]
fn orders_have_their_instructions() {
    for order in [Order::Acquire, Order::Volatile] {
        check("ldar", |b, [p, ..]| b.load(Type::I64, Place::at(p).order(order)));
    }
    for order in [Order::Release, Order::Volatile] {
        check("stlr", |b, [p, x, _]| (b.store(Place::at(p).order(order), x), x).1);
    }
    check("dmb", |b, [_, x, _]| (b.fence(Order::Volatile), x).1);
    check("ldaxr add stlxr cbnz", |b, [p, x, _]| b.atomic_add(p, x));
    check("ldaxr cmp b.ne stlxr cbnz", |b, [p, x, y]| b.compare_exchange(p, x, y));
}
