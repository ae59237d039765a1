//! Encodes loads, stores and atomic operations.

use super::{Emitter, Operands};
use crate::assembler::{Arithmetic, Assemble, Atomic, Condition, Jump, Mem, Ordered, Second, Width};
use crate::operation::Input;
use crate::registers::{ADDRESS_SCRATCH, SCRATCH, ZR};
use easy_ext::ext;
use sargasso_backend::{Mode, Register};
use sargasso_ir::ValueClass;
use sargasso_ir::nodes::{AtomicOp, MemoryType};

fn class_of(size: u32) -> ValueClass {
    if size == 8 { ValueClass::I64 } else { ValueClass::I32 }
}

#[ext(Memory)]
pub impl Emitter<'_> {
    fn load(&mut self, size: u32, signed: Option<Width>, mode: Mode) {
        match (self.memory(mode), self.register(), signed) {
            (from, to, Some(width)) => self.a.load_signed(size, width, to, from),
            (from, to, None) => self.a.load(size, to, from),
        }
    }

    /// Takes an address, and returns a register that holds it: its base, or [`SCRATCH`].
    fn cell(&mut self, mode: Mode) -> Register {
        let place = self.memory(mode);
        if place == Mem::at(place.base, 0) {
            return place.base;
        }
        self.a.lea(SCRATCH, place);
        SCRATCH
    }

    fn extend_sign(&mut self, stored: MemoryType, value: Register) {
        if stored.is_signed() {
            self.a.bitfield(true, Width::W, value, value, [0, 8 * stored.size() as u8 - 1]);
        }
    }

    fn load_acquire(&mut self, stored: MemoryType, mode: Mode) {
        let (cell, to) = (self.cell(mode), self.register());
        let general = if to.is_float() { ADDRESS_SCRATCH } else { to };
        self.a.ordered(Ordered::Ldar, stored.size(), general, cell);
        self.a.move_value(class_of(stored.size()), to, general);
        self.extend_sign(stored, to);
    }

    fn store(&mut self, size: u32, releases: bool, mode: Mode, value: Input) {
        if !releases {
            let (to, from) = (self.memory(mode), self.input(value));
            return self.a.store(size, from, to);
        }
        let (cell, from) = (self.cell(mode), self.input(value));
        let general = if from.is_float() { ADDRESS_SCRATCH } else { from };
        self.a.move_value(class_of(size), general, from);
        self.a.ordered(Ordered::Stlr, size, general, cell);
    }

    fn atomic(&mut self, operation: AtomicOp, stored: MemoryType, mode: Mode) {
        let (cell, value, size) = (self.cell(mode), self.register(), stored.size());
        let (expected, [temp, to]) =
            ((operation == AtomicOp::CompareExchange).then(|| self.register()), self.registers());
        match expected {
            _ if !self.job.features.lse => self.exclusive_loop(operation, size, cell, [value, temp, to], expected),
            Some(expected) => {
                self.a.mov(Width::of(class_of(size)), to, expected);
                self.a.atomic(Atomic::Casal, size, [to, value], cell);
            }
            None if operation == AtomicOp::Add => self.a.atomic(Atomic::Ldaddal, size, [value, to], cell),
            None => self.a.atomic(Atomic::Swpal, size, [value, to], cell),
        }
        self.extend_sign(stored, to);
    }

    fn exclusive_loop(
        &mut self,
        operation: AtomicOp,
        size: u32,
        cell: Register,
        registers: [Register; 3],
        expected: Option<Register>,
    ) {
        let ([mut value, temp, to], width) = (registers, Width::of(class_of(size)));
        let (again, done, has_failed) = (self.a.here(), self.a.label(), ADDRESS_SCRATCH);
        self.a.ordered(Ordered::Ldaxr, size, to, cell);
        if let Some(register) = expected {
            self.a.compare(width, to, Second::Extended { register, from: 8 * size as u8, signed: false, shift: 0 });
            self.a.jump_if(Condition::Ne, done);
        } else if operation == AtomicOp::Add {
            self.a.arithmetic(Arithmetic::Add, width, temp, to, std::mem::replace(&mut value, temp));
        }
        self.a.atomic(Atomic::Stlxr, size, [has_failed, value], cell);
        self.a.aim(Jump::IfZero(Width::W, has_failed, true), again);
        self.a.bind(done);
    }

    /// Clears an odd word first, and then pairs.
    fn zero_memory(&mut self) {
        let ([start, end, cursor], a) = (self.registers(), &mut *self.a);
        let test = a.label();
        a.mov(Width::X, cursor, start);
        a.arithmetic(Arithmetic::Sub, Width::X, SCRATCH, end, start);
        a.aim(Jump::IfClear(SCRATCH, 3, false), test);
        a.store(8, ZR, Mem::at(start, 0));
        a.add_immediate(Width::X, cursor, cursor, 8);
        a.jump(test);
        let again = a.here();
        [0, 8].into_iter().for_each(|offset| a.store(8, ZR, Mem::at(cursor, offset)));
        a.add_immediate(Width::X, cursor, cursor, 16);
        a.bind(test);
        a.compare(Width::X, cursor, end);
        a.jump_if(Condition::Lo, again);
    }
}
