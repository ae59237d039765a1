//! Jumps near and far, calls and frames.

use crate::listing::*;
use sargasso_backend_a64::assembler::*;
use sargasso_backend_a64::registers::{v, x};

/// The instructions for a jump over `gap` bytes, forwards and backwards.
fn over(gap: usize, jump: Jump) -> [String; 2] {
    let forwards = assemble(|a| {
        let target = a.label();
        a.aim(jump, target);
        a.nop(gap);
        a.bind(target);
    });
    let backwards = assemble(|a| {
        let target = a.here();
        a.nop(gap);
        a.aim(jump, target);
    });
    [text(&forwards[..forwards.len() - gap]), text(&backwards[gap..])]
}

#[test]
fn near_jumps() {
    let check = |jump, name: String| {
        assert_eq!(over(40, jump), ["+44", "-40"].map(|to| format!("{name} ${to}").to_lowercase()))
    };
    check(Jump::Always, "b".to_owned());
    conditions().for_each(|(condition, name)| check(Jump::If(condition), format!("b.{name}")));
    for_general(|width, [register, other, ..], [name, ..]| {
        let bit = other.encoding() + 33 * width as u8;
        for (negated, suffix) in [(false, "z"), (true, "nz")] {
            check(Jump::IfZero(width, register, negated), format!("cb{suffix} {name},"));
            check(Jump::IfClear(register, bit, negated), format!("tb{suffix} {name}, {bit},"));
        }
    });
    check(Jump::Address(x(7)), "adr x7,".to_owned());
    check(Jump::Load(x(7)), "ldr x7,".to_owned());
}

#[test]
fn a_jump_grows_exactly_where_its_reach_ends() {
    for (jump, reach, name, opposite) in [
        (Jump::IfClear(x(1), 40, false), 1 << 15, "tbz x1, 40,", "tbnz x1, 40,"),
        (Jump::IfZero(Width::W, x(1), true), 1 << 20, "cbnz w1,", "cbz w1,"),
        (Jump::If(Condition::Lt), 1 << 20, "b.lt", "b.ge"),
    ] {
        assert_eq!(over(reach - 8, jump)[0], format!("{name} $+{}", reach - 4));
        assert_eq!(over(reach - 4, jump)[0], format!("{opposite} $+8; b $+{reach}"));
        assert_eq!(over(reach, jump)[1], format!("{name} $-{reach}"));
        assert_eq!(over(reach + 4, jump)[1], format!("{opposite} $+8; b $-{}", reach + 8));
    }
}

#[test]
fn far_data_is_reached_through_the_scratch_registers() {
    let distance = "mov x17, 16; movk x17, 32, lsl 16";
    assert_eq!(over(1 << 21, Jump::Address(x(2)))[0], format!("adr x2, $+0; {distance}; add x2, x2, x17"));
    assert_eq!(over(1 << 21, Jump::Load(v(2)))[0], format!("adr x16, $+0; {distance}; ldr d2, [x16, x17]"));
}

#[test]
fn calls_and_the_rest() {
    expect("blr x9", |a| a.call_register(x(9)));
    expect("br x30", |a| a.jump_register(x(30)));
    expect("bl $+0", Assembler::call_patchable);
    expect("adrp x4, $+0", |a| a.page_patchable(x(4)));
    expect("ret", Assembler::ret);
    expect("udf 0", Assembler::undefined);
    expect("nop; nop", |a| a.nop(8));
    expect("sub x16, sp, 2, lsl 12; str xzr, [x16]", |a| a.touch_stack(8192));
}
