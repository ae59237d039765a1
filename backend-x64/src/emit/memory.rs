//! Encodes loads, stores, atomic operations and the compression of references.

use super::{Arithmetic, Emitter, Input, Operands, Outcome};
use crate::assembler::{Alu, Condition, Mem, Operand, Shift, Size};
use crate::operation::Source;
use crate::registers::{RSP, SCRATCH};
use easy_ext::ext;
use sargasso_backend::{Assemble, Mode, Register};
use sargasso_ir::nodes::{AtomicOp, Compression, MemoryType};
use sargasso_ir::{Bailout, ValueClass};

/// The class that has a stored value's size.
fn class_of(stored: MemoryType) -> ValueClass {
    if stored.size() == 4 { ValueClass::I32 } else { ValueClass::I64 }
}

#[ext(Memory)]
pub impl Emitter<'_> {
    /// Takes an address for an access that is the instruction's first.
    fn accessed(&mut self, mode: Mode) -> Mem {
        self.mark_fault();
        self.memory(mode)
    }

    fn load(&mut self, stored: MemoryType, mode: Mode) {
        let (from, to) = (self.accessed(mode), self.register());
        match stored.size() {
            size @ (1 | 2) => self.a.extend(Size::Dword, to, Size::of_bytes(size), from, stored.is_signed()),
            _ => self.a.load_value(class_of(stored), to, from),
        }
    }

    fn store(&mut self, stored: MemoryType, mode: Mode, source: Source) {
        let (to, size) = (self.accessed(mode), Size::of_bytes(stored.size()));
        match self.input(source) {
            Input::Immediate(value) => self.a.store_immediate(size, to, value),
            Input::Operand(Operand::Register(from)) if from.is_float() => {
                self.a.store_value(class_of(stored), to, from)
            }
            Input::Operand(Operand::Register(from)) => self.a.store(size, to, from),
            Input::Operand(Operand::Memory(_)) => unreachable!("a stored value is in a register"),
        }
    }

    fn modify(&mut self, operation: Alu, size: Size, mode: Mode, source: Source) {
        match (self.accessed(mode), self.input(source)) {
            (cell, Input::Immediate(value)) => self.a.alu_immediate(operation, size, cell, value),
            (cell, Input::Operand(Operand::Register(value))) => self.a.alu_to_memory(operation, size, cell, value),
            (_, Input::Operand(Operand::Memory(_))) => unreachable!("the other operand is in a register"),
        }
    }

    fn atomic(&mut self, operation: AtomicOp, stored: MemoryType, mode: Mode) {
        let (value, cell, to, size) =
            (self.register(), self.memory(mode), self.register(), Size::of_bytes(stored.size()));
        if operation != AtomicOp::CompareExchange {
            self.copy_register(size.max(Size::Dword), to, value);
        }
        if operation != AtomicOp::Exchange {
            self.a.lock();
        }
        match operation {
            AtomicOp::Exchange => self.a.xchg(size, cell, to),
            AtomicOp::Add => self.a.xadd(size, cell, to),
            AtomicOp::CompareExchange => self.a.cmpxchg(size, cell, value),
        }
        // These leave the register's upper part as it was; a comparison that succeeds does so at 32 bits too.
        if size < Size::Dword || size == Size::Dword && operation == AtomicOp::CompareExchange {
            self.a.extend(Size::Dword, to, size, to, stored.is_signed());
        }
    }

    /// A locked instruction is a full fence, and quicker than `mfence`. Below the frame, it waits for no spill.
    fn fence(&mut self) {
        self.a.lock();
        self.a.alu_immediate(Alu::Add, Size::Dword, Mem::at(RSP, -64), 0);
    }

    /// Clears 32 bytes at a time, and then single words.
    fn zero_memory(&mut self) {
        let [start, end, cursor] = [(); 3].map(|()| self.register());
        self.a.zero_vector(SCRATCH);
        self.a.mov(Size::Qword, cursor, start);
        for (class, stores) in [(ValueClass::V128, 2), (ValueClass::F64, 1)] {
            let (step, test) = (class.size() as i32 * stores, self.a.label());
            self.a.jump(test);
            let again = self.a.here();
            (1..=stores)
                .for_each(|back| self.a.store_value(class, Mem::at(cursor, -back * class.size() as i32), SCRATCH));
            self.a.bind(test);
            self.a.alu_immediate(Alu::Add, Size::Qword, cursor, step);
            self.a.alu(Alu::Cmp, Size::Qword, cursor, end);
            self.a.jump_if(Condition::BelowOrEqual, again);
            if stores > 1 {
                self.a.alu_immediate(Alu::Sub, Size::Qword, cursor, step);
            }
        }
    }

    fn heap_base(&self) -> Result<Register, Bailout> {
        self.job.conventions.heap_base.ok_or_else(|| Bailout::new("the host has no register for the heap's base"))
    }

    fn compress(&mut self, Compression { shift, based }: Compression, non_null: bool) -> Outcome {
        let (value, to) = (self.register(), self.register());
        self.copy_register(Size::Qword, to, value);
        if based {
            let base = self.heap_base()?;
            if !non_null {
                self.a.test(Size::Qword, to, to);
                self.a.cmov(Condition::Equal, Size::Qword, to, base);
            }
            self.a.alu(Alu::Sub, Size::Qword, to, base);
        }
        if shift > 0 {
            self.a.shift_immediate(Shift::Shr, Size::Qword, to, shift);
        }
        Ok(())
    }

    fn decompress(&mut self, Compression { shift, based }: Compression, non_null: bool) -> Outcome {
        let (value, to, base) = (self.register(), self.register(), self.heap_base()?);
        if shift <= 3 && (non_null || !based) {
            self.a.lea(Size::Qword, to, Mem::indexed(base, value, shift, 0));
            return Ok(());
        }
        let done = self.a.label();
        self.copy_register(Size::Dword, to, value);
        self.a.test(Size::Dword, to, to);
        self.a.jump_if(Condition::Equal, done);
        self.a.shift_immediate(Shift::Shl, Size::Qword, to, shift);
        self.a.alu(Alu::Add, Size::Qword, to, base);
        self.a.bind(done);
        Ok(())
    }
}
