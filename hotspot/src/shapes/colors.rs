//! The instructions of ZGC's barriers. The collector patches each immediate that has a mark.

use super::mark;
use crate::config::Codes;
use crate::stubs::Stub;
use sargasso_backend::Register;
use sargasso_backend_x64::assembler::{Alu, Assembler, Condition, Label, Shift, Size};

/// It takes an immediate of four bytes, of which only the lower two are patched.
const UNPATCHED: i32 = 0x7fff;

pub fn fast_path(codes: &Codes, a: &mut Assembler, stub: Stub, [from, to]: [Register; 2], slow: Label) {
    let shift = |a: &mut Assembler, direction| {
        if from != to {
            a.mov(Size::Qword, to, from);
        }
        mark(a, codes.before_color_shift);
        a.shift_immediate(direction, Size::Qword, to, 0);
    };
    let jump_if_any = |a: &mut Assembler, mask| {
        a.test_immediate(Size::Dword, from, UNPATCHED);
        mark(a, mask);
        a.jump_if(Condition::NotEqual, slow);
    };
    match stub {
        // The last bit that is shifted out is that of the good colour. Null leaves zero.
        Stub::LoadColored => {
            shift(a, Shift::Shr);
            a.jump_if(Condition::Above, slow);
        }
        Stub::LoadWeakColored => {
            jump_if_any(a, codes.after_unmarked_mask);
            shift(a, Shift::Shr);
        }
        Stub::BeforeColoredStore => jump_if_any(a, codes.after_store_mask),
        Stub::BeforeColoredExchange => {
            a.alu_immediate(Alu::Cmp, Size::Dword, from, UNPATCHED);
            mark(a, codes.after_good_color);
            a.jump_if(Condition::NotEqual, slow);
        }
        Stub::Color => {
            shift(a, Shift::Shl);
            a.alu_immediate(Alu::Or, Size::Qword, to, UNPATCHED);
            mark(a, codes.after_good_color);
        }
        Stub::Uncolor => shift(a, Shift::Shr),
        _ => unreachable!("{stub:?} has no fast path"),
    }
}
