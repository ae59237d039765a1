//! Encodes the allocator's moves.

use super::{Emitter, Operands, stack};
use crate::assembler::{Alu, Mem, Size};
use crate::registers::{RAX, SCRATCH};
use easy_ext::ext;
use sargasso_backend::{Constant, Location, Mode, Move, Register, SiteKind};
use sargasso_ir::ValueClass;

#[ext(Moves)]
pub impl Emitter<'_> {
    fn copy(&mut self, step: Move) {
        let Move { from, to, class } = step;
        match (from, to) {
            (Location::Register(from), Location::Register(to)) => self.a.move_value(class, to, from),
            (Location::Stack(from), Location::Register(to)) => self.a.load_value(class, to, stack(from)),
            (Location::Constant(_), Location::Register(to)) => self.load_constant(class, to, self.constant(from)),
            (_, Location::Stack(to)) => self.copy_to_memory(class, stack(to), from),
            _ => unreachable!("nothing moves from {from:?} to {to:?}"),
        }
    }

    fn copy_to_memory(&mut self, class: ValueClass, to: Mem, from: Location) {
        match from {
            Location::Register(from) => self.a.store_value(class, to, from),
            Location::Stack(from) => {
                self.a.load_value(class, SCRATCH, stack(from));
                self.a.store_value(class, to, SCRATCH);
            }
            _ => match self.constant(from) {
                Constant::Bits(bits)
                    if class.size() == 4 || class.size() == 8 && i32::try_from(bits as i64).is_ok() =>
                {
                    self.a.store_immediate(Size::of_bytes(class.size()), to, bits as i32);
                }
                constant => self.store_through_rax(to, |this| this.load_constant(class, RAX, constant)),
            },
        }
    }

    /// Stores the word that `compute` leaves in `rax`, and puts back what that held.
    fn store_through_rax(&mut self, to: Mem, compute: impl FnOnce(&mut Self)) {
        self.a.move_value(ValueClass::I64, SCRATCH, RAX);
        compute(self);
        self.a.store(Size::Qword, to, RAX);
        self.a.move_value(ValueClass::I64, RAX, SCRATCH);
    }

    fn store_address(&mut self, mode: Mode, offset: u32) {
        let place = self.memory(mode);
        self.store_through_rax(stack(offset), |this| this.a.lea(Size::Qword, RAX, place));
    }

    fn load_constant(&mut self, class: ValueClass, to: Register, constant: Constant) {
        match constant {
            Constant::Bits(0) if to.is_float() => self.a.zero_vector(to),
            Constant::Bits(0) => self.a.alu(Alu::Xor, Size::Dword, to, to),
            Constant::Bits(bits) if to.is_float() => {
                let place = self.a.constant(bits.into());
                self.a.load_value(class, to, place);
            }
            Constant::Bits(bits) => self.a.mov_immediate(to, bits),
            Constant::Object(object) => {
                self.a.site(SiteKind::Object(object));
                self.a.mov_absolute(to, 0);
            }
            Constant::FrameAddress(offset) => self.a.lea(Size::Qword, to, stack(offset)),
        }
    }
}
