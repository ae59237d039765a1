//! Translates what reaches into the instance: calls, globals, memory and tables.

use crate::Trap;
use crate::cells::{Cell, PAGE};
use crate::control::Translator;
use crate::module::{Entity, Space, signature_of, type_of};
use sargasso::Type::*;
use sargasso::{Callable, Operand, Place, Signature, Type, Value};
use wasmparser::{FuncType, MemArg, Operator};

/// The regions that never overlap. Each global of the module's own has one after these.
const BYTES: u16 = 0;
const CELLS: u16 = 1;
const ELEMENTS: u16 = 2;
const IMPORTED_GLOBALS: u16 = 3;

impl<F: Callable> Translator<'_, '_, '_, F> {
    /// A pointer and an offset that lead to an entity's real cell.
    fn locate(&self, space: Space, index: u32) -> (Value, i64) {
        let offset = (self.module.cell(space, index) * size_of::<Cell>()) as i64;
        if self.module.is_imported(space, index) {
            (self.word(Pointer, (self.instance, offset), 0), 0)
        } else {
            (self.instance, offset)
        }
    }

    fn word(&self, ty: Type, (base, offset): (Value, i64), index: i64) -> Value {
        self.b.load(ty, Place::at(base).offset(offset + 8 * index).region(CELLS))
    }

    fn cell_address(&self, space: Space, index: u32) -> Value {
        let (base, offset) = self.locate(space, index);
        self.b.add(base, offset)
    }

    /// Returns what the operator pushes, if that is one value.
    pub fn entity(&mut self, operator: &Operator<'_>) -> Option<Value> {
        use Operator::*;
        let b = self.b;
        match *operator {
            Call { function_index } => self.call(function_index),
            CallIndirect { type_index, table_index } => self.call_indirect(type_index, table_index),
            RefFunc { function_index } => return Some(b.cast(self.cell_address(Space::Function, function_index), I64)),
            GlobalGet { global_index } => return Some(self.global(global_index)).map(|(ty, place)| b.load(ty, place)),
            GlobalSet { global_index } => {
                let (ty, place) = self.global(global_index);
                b.store(place, self.pop(ty));
            }
            TableGet { table } => return Some(b.load(I64, self.element(table, Trap::Table))),
            TableSet { table } => {
                let value = self.pop(I64);
                b.store(self.element(table, Trap::Table), value);
            }
            TableSize { table } => {
                return Some(b.cast(b.div(self.word(U64, self.locate(Space::Table, table), 1), 8), I32));
            }
            MemorySize { mem } => {
                return Some(b.cast(b.div(self.word(U64, self.locate(Space::Memory, mem), 1), PAGE), I32));
            }
            TableGrow { table } => {
                return Some(self.pop_all([U64, U32]))
                    .map(|[value, count]| self.grow(Space::Table, table, value, count, 8));
            }
            MemoryGrow { mem } => {
                return Some(self.pop(U32))
                    .map(|count| self.grow(Space::Memory, mem, b.value(0_u64), count, PAGE as u32));
            }
            TableFill { table } => self.fill(Space::Table, table),
            MemoryFill { mem } => self.fill(Space::Memory, mem),
            TableCopy { dst_table, src_table } => self.copy((Space::Table, dst_table), (Space::Table, src_table)),
            TableInit { elem_index, table } => self.copy((Space::Table, table), (Space::Element, elem_index)),
            MemoryCopy { dst_mem, src_mem } => self.copy((Space::Memory, dst_mem), (Space::Memory, src_mem)),
            MemoryInit { data_index, mem } => self.copy((Space::Memory, mem), (Space::Data, data_index)),
            ElemDrop { elem_index } => {
                b.store(Place::at(self.cell_address(Space::Element, elem_index)).offset(8), 0_u64)
            }
            DataDrop { data_index } => b.store(Place::at(self.cell_address(Space::Data, data_index)).offset(8), 0_u64),
            _ => return self.access(operator),
        }
        None
    }

    fn access(&mut self, operator: &Operator<'_>) -> Option<Value> {
        use Operator::*;
        let (memarg, stored, ty, is_load) = match *operator {
            I32Load { memarg } => (memarg, I32, I32, true),
            I64Load { memarg } => (memarg, I64, I64, true),
            F32Load { memarg } => (memarg, F32, F32, true),
            F64Load { memarg } => (memarg, F64, F64, true),
            I32Load8S { memarg } => (memarg, I8, I32, true),
            I32Load8U { memarg } => (memarg, U8, I32, true),
            I32Load16S { memarg } => (memarg, I16, I32, true),
            I32Load16U { memarg } => (memarg, U16, I32, true),
            I64Load8S { memarg } => (memarg, I8, I64, true),
            I64Load8U { memarg } => (memarg, U8, I64, true),
            I64Load16S { memarg } => (memarg, I16, I64, true),
            I64Load16U { memarg } => (memarg, U16, I64, true),
            I64Load32S { memarg } => (memarg, I32, I64, true),
            I64Load32U { memarg } => (memarg, U32, I64, true),
            I32Store { memarg } | I64Store32 { memarg } => (memarg, I32, I32, false),
            I64Store { memarg } => (memarg, I64, I64, false),
            F32Store { memarg } => (memarg, F32, F32, false),
            F64Store { memarg } => (memarg, F64, F64, false),
            I32Store8 { memarg } | I64Store8 { memarg } => (memarg, U8, U8, false),
            I32Store16 { memarg } | I64Store16 { memarg } => (memarg, U16, U16, false),
            _ => unreachable!("{operator:?} is not in WebAssembly 2.0"),
        };
        let value = (!is_load).then(|| self.pop(stored));
        let place = self.checked_place(memarg, stored.size());
        value.map_or_else(
            || Some(self.convert(self.b.load(stored, place), ty)),
            |value| {
                self.b.store(place, value);
                None
            },
        )
    }

    /// The comparisons are those that Wasmtime makes for a memory without guard pages.
    fn checked_place(&mut self, MemArg { offset, memory, .. }: MemArg, size: u32) -> Place {
        let (b, index, end, cell) =
            (self.b, self.pop(U32), offset + u64::from(size), self.locate(Space::Memory, memory));
        let least =
            if let Entity::Memory(ty) = self.module.entity(Space::Memory, memory) { ty.initial * PAGE } else { 0 };
        let wide = b.cast(index, U64);
        if b.as_constant::<u32>(index).is_none_or(|index| u64::from(index) + end > least) {
            let length = self.word(U64, cell, 1);
            let fits = match end {
                1 => b.lt(wide, length),
                _ if end <= least => b.le(wide, b.sub(length, end)),
                _ => b.le(b.add(wide, end), length),
            };
            self.require(fits, Trap::Memory);
        }
        Place::at(self.word(Pointer, cell, 0)).index(wide, 1).offset(offset as i64).region(BYTES)
    }

    fn global(&self, index: u32) -> (Type, Place) {
        let Entity::Global(ty) = self.module.entity(Space::Global, index) else { unreachable!("it is a global") };
        let own = if self.module.is_imported(Space::Global, index) { 0 } else { 1 + index % 1000 };
        let (base, offset) = self.locate(Space::Global, index);
        (type_of(ty.content_type), Place::at(base).offset(offset).region(IMPORTED_GLOBALS + own as u16))
    }

    fn element(&mut self, table: u32, trap: Trap) -> Place {
        let (b, index, cell) = (self.b, self.pop(U32), self.locate(Space::Table, table));
        self.require(b.lt(b.mul(b.cast(index, U64), 8), self.word(U64, cell, 1)), trap);
        Place::at(self.word(Pointer, cell, 0)).index(index, 8).region(ELEMENTS)
    }

    /// Calls one of the Rust functions in the instance's second cell.
    fn builtin<const N: usize>(&self, index: i64, result: Type, arguments: [Value; N]) -> Value {
        let target = self.word(Pointer, (self.instance, size_of::<Cell>() as i64), index);
        self.b.call_address(target, &Signature::new(arguments.map(Value::ty), result), arguments)
    }

    /// The size of an item, and the trap for one that is not there.
    fn items_of(&self, space: Space) -> (Value, Trap) {
        if space == Space::Table { (self.b.value(8_u32), Trap::Table) } else { (self.b.value(1_u32), Trap::Memory) }
    }

    fn copy(&mut self, to: (Space, u32), from: (Space, u32)) {
        let ([to_start, from_start, count], (size, trap)) = (self.pop_all([U32; 3]), self.items_of(to.0));
        let [to, from] = [to, from].map(|(space, index)| self.cell_address(space, index));
        self.require(self.builtin(0, Bool, [to, from, to_start, from_start, count, size]), trap);
    }

    fn fill(&mut self, space: Space, index: u32) {
        let ([start, value, count], (size, trap)) = (self.pop_all([U32, U64, U32]), self.items_of(space));
        self.require(self.builtin(1, Bool, [self.cell_address(space, index), start, value, count, size]), trap);
    }

    fn grow(&self, space: Space, index: u32, value: Value, count: Value, size: u32) -> Value {
        self.builtin(2, I32, [self.cell_address(space, index), value, count, self.b.value(size)])
    }

    fn call(&mut self, index: u32) {
        let (module, b) = (self.module, self.b);
        match index.checked_sub(module.imported[Space::Function as usize]).map(|own| &self.functions[own as usize]) {
            Some(function) => {
                self.pass(module.function_type(index), self.instance, |arguments| b.call(function, arguments))
            }
            None => self.call_cell(module.function_type(index), self.locate(Space::Function, index)),
        }
    }

    fn call_indirect(&mut self, ty: u32, table: u32) {
        let (b, (ty, number)) = (self.b, &self.module.types[ty as usize]);
        let cell = b.load(Pointer, self.element(table, Trap::UndefinedElement));
        self.require(b.ne(cell, 0), Trap::NullElement);
        self.require(b.eq(self.word(U32, (cell, 0), 2), *number), Trap::TypeMismatch);
        self.call_cell(ty, (cell, 0));
    }

    fn call_cell(&mut self, ty: &FuncType, cell: (Value, i64)) {
        let (b, [pointer, instance]) = (self.b, [0, 1].map(|word| self.word(Pointer, cell, word)));
        self.pass(ty, instance, |arguments| b.call_indirect(pointer, &signature_of(ty), arguments));
    }

    /// Takes the arguments of `call` from the stack, and leaves its results there.
    fn pass(&mut self, ty: &FuncType, instance: Value, call: impl FnOnce(Vec<Operand>) -> Value) {
        let (b, first, count) = (self.b, self.stack.len() - ty.params().len(), ty.results().len());
        let own = self.stack[first..].iter().zip(ty.params()).map(|(&value, &ty)| self.convert(value, type_of(ty)));
        let room = (count > 1).then(|| b.stack_slot(8 * count as u32));
        let result = call([instance].into_iter().chain(own).chain(room).map(Operand::from).collect());
        let further = |(index, &ty)| {
            room.filter(|_| index > 0).map_or(result, |room| b.load(type_of(ty), Place::at(room).offset(8 * index)))
        };
        self.stack.splice(first.., (0_i64..).zip(ty.results()).map(further));
    }
}
