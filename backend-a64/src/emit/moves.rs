//! Encodes the allocator's moves.

use super::{Emitter, Operands};
use crate::assembler::{Mem, Width};
use crate::registers::{SCRATCH, SP, ZR};
use easy_ext::ext;
use sargasso_backend::{Constant, Location, Mode, Move, Register, SiteKind};
use sargasso_ir::ValueClass;

fn stack(offset: u32) -> Mem {
    Mem::at(SP, offset as i32)
}

#[ext(Moves)]
pub impl Emitter<'_> {
    fn copy(&mut self, step: Move) {
        let Move { from, to, class } = step;
        match to {
            Location::Register(to) => self.fetch(class, to, from),
            Location::Stack(to) => {
                let from = match from {
                    Location::Register(from) => from,
                    Location::Constant(_) if self.constant(from) == Constant::Bits(0) => ZR,
                    _ => {
                        self.fetch(class, SCRATCH, from);
                        SCRATCH
                    }
                };
                self.a.store(class.size(), from, stack(to));
            }
            _ => unreachable!("nothing moves to {to:?}"),
        }
    }

    fn fetch(&mut self, class: ValueClass, to: Register, from: Location) {
        match from {
            Location::Register(from) => self.a.move_value(class, to, from),
            Location::Stack(from) => self.a.load(class.size(), to, stack(from)),
            _ => match self.constant(from) {
                Constant::Bits(bits) if to.is_float() => self.a.float_immediate(class, to, bits),
                Constant::Bits(bits) => self.a.mov_immediate(Width::of(class), to, bits),
                Constant::FrameAddress(offset) => self.a.lea(to, stack(offset)),
                // The host fills in all four parts.
                Constant::Object(object) => {
                    self.a.site(SiteKind::Object(object));
                    self.a.mov_immediate(Width::X, to, 0x0001_0002_0003_0004);
                }
            },
        }
    }

    fn store_address(&mut self, mode: Mode, offset: u32) {
        let place = self.memory(mode);
        self.a.lea(SCRATCH, place);
        self.a.store(8, SCRATCH, stack(offset));
    }
}
