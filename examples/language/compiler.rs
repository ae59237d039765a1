//! The faster tier: one pass over the bytecode, with a variable for each local and each place on the stack.

use super::bytecode::{Arithmetic, Op, Procedure};
use super::heap::*;
use super::interpreter::{Entry, Vm};
use sargasso::{Block, FunctionBuilder, Reference, Speculation, Value, Variable};
use std::collections::HashMap;

pub struct Compiler<'a, 'g, 'w> {
    b: &'a FunctionBuilder<'g, 'w>,
    vm: &'a Vm,
    entry: Entry,
    procedure: &'a Procedure,
    frame: Vec<Variable>,
    /// The block at each offset that something jumps to.
    blocks: HashMap<usize, Block>,
}

impl<'a, 'g, 'w> Compiler<'a, 'g, 'w> {
    pub fn new(b: &'a FunctionBuilder<'g, 'w>, vm: &'a Vm, entry @ (index, start): Entry) -> Self {
        let procedure = &vm.procedures[index];
        let size = |depth| procedure.locals.len() + depth;
        let given = if start == 0 { procedure.parameters } else { size(procedure.code[start].1) };
        let deepest = procedure.code.iter().map(|(_, depth)| depth + 1).max().unwrap_or(0);
        let initial = |slot| if slot < given { b.parameter(slot) } else { b.value(Reference::NULL) };
        let target = |&(op, _): &(Op, usize)| if let Op::Jump(to) | Op::JumpIfNil(to) = op { Some(to) } else { None };
        let blocks =
            procedure.code.iter().filter_map(target).chain([start]).map(|offset| (offset, b.block())).collect();
        Self {
            b,
            vm,
            entry,
            procedure,
            frame: (0..size(deepest)).map(|slot| b.variable(initial(slot))).collect(),
            blocks,
        }
    }

    /// Entering a running loop takes no more than this first jump. What it cannot reach is dropped.
    pub fn run(&self) {
        self.b.jump(self.blocks[&self.entry.1]);
        for (offset, &(op, depth)) in self.procedure.code.iter().enumerate() {
            if let Some(&block) = self.blocks.get(&offset) {
                self.b.jump(block);
                self.b.switch_to(block);
            }
            self.operation(op, offset, self.procedure.locals.len() + depth);
        }
    }

    /// `top` is the first free place of the frame.
    fn operation(&self, op: Op, offset: usize, top: usize) {
        let (b, frame) = (self.b, &self.frame[..]);
        let checkpoint = || b.checkpoint(self.entry.0 as u32, offset as u32, &frame[..top]);
        match op {
            Op::Integer(number) => b.set(frame[top], self.integer(b.value(number))),
            Op::Nil => b.set(frame[top], Reference::NULL),
            Op::Get(local) => b.set(frame[top], frame[local]),
            Op::Set(local) => b.set(frame[local], frame[top - 1]),
            Op::Pop => {}
            Op::Arithmetic(operator) => {
                let [x, y] = [frame[top - 2], frame[top - 1]].map(|operand| b.get(operand));
                checkpoint();
                b.set(
                    frame[top - 2],
                    match b.speculate("integers", offset as u64) {
                        Some(guess) => self.integer_arithmetic(operator, [x, y], guess),
                        None => b.call(&self.vm.arithmetic, (operator as u8, x, y)),
                    },
                );
            }
            Op::Cons => {
                let pair = b.new_object(PAIR);
                PARTS.into_iter().zip(&frame[top - 2..]).for_each(|(field, &part)| b.store_field(pair, field, part));
                b.set(frame[top - 2], pair);
            }
            Op::Part(part) => {
                // The interpreter reports the error.
                checkpoint();
                b.set(frame[top - 1], b.load_field(b.guard_type(frame[top - 1], PAIR, None), PARTS[part]));
            }
            Op::Jump(target) => b.jump(self.blocks[&target]),
            Op::JumpIfNil(target) => b.jump_if(b.is_null(frame[top - 1]), self.blocks[&target]),
            Op::Call(callee) => {
                let first = top - self.vm.procedures[callee].parameters;
                b.set(frame[first], b.call(&self.vm.functions[callee], &frame[first..top]));
            }
            Op::Return => b.ret(frame[top - 1]),
        }
    }

    fn integer(&self, number: Value) -> Value {
        let object = self.b.new_object(INTEGER);
        self.b.store_field(object, NUMBER, number);
        object
    }

    fn integer_arithmetic(&self, operator: Arithmetic, operands: [Value; 2], guess: Speculation) -> Value {
        let b = self.b;
        let [x, y] = operands.map(|operand| b.load_field(b.guard_type(operand, INTEGER, guess), NUMBER));
        match operator {
            Arithmetic::Add => self.integer(b.checked_add(x, y, guess)),
            Arithmetic::Multiply => self.integer(b.checked_mul(x, y, guess)),
            Arithmetic::Less => b.choose(b.lt(x, y), || self.integer(b.value(1_i64)), || Reference::NULL),
        }
    }
}
