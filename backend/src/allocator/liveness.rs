//! Which values are live into each block, where each is used, and which registers would suit it.
//!
//! In SSA form a value is live exactly on the paths from its uses back to its definition, so the work is in proportion
//! to the answer.

use super::ValueState;
use crate::groups::Groups;
use crate::{Access, Constraint, Lir, Value};

#[derive(Default)]
pub struct Liveness {
    live_in: Groups<Value>,
    /// For each value, the instructions that would like it in a register.
    uses: Groups<u32>,
    /// For each value, the other blocks that use it.
    using_blocks: Groups<u32>,
    defining_block: Vec<u32>,
    /// The instructions that are calls, each with its block's frequency.
    calls: Vec<(u32, f32)>,
    value_marks: Vec<u32>,
    frame_marks: Vec<u32>,
    block_marks: Vec<Value>,
    pending: Vec<u32>,
}

fn refill<T: Clone>(list: &mut Vec<T>, length: usize, value: T) {
    list.clear();
    list.resize(length, value);
}

impl Liveness {
    pub fn compute(&mut self, lir: &Lir, values: &mut [ValueState]) {
        refill(&mut self.defining_block, lir.values.len(), 0);
        refill(&mut self.value_marks, lir.values.len(), u32::MAX);
        refill(&mut self.frame_marks, lir.frames.len(), u32::MAX);
        refill(&mut self.block_marks, lir.blocks.len(), Value::NONE);
        self.calls.clear();
        (0..lir.blocks.len() as u32).for_each(|block| self.collect(lir, block));
        self.uses.group(lir.values.len());
        self.using_blocks.group(lir.values.len());
        (1..lir.values.len() as u32).for_each(|value| self.propagate(lir, Value(value)));
        self.live_in.group(lir.blocks.len());
        find_hints(lir, values);
    }

    #[inline]
    pub fn live_in(&self, block: u32) -> &[Value] {
        self.live_in.get(block)
    }

    /// The first instruction from `index` on that would like the value in a register.
    #[inline]
    pub fn next_use(&self, value: Value, index: u32) -> Option<u32> {
        let uses = self.uses.get(value.0);
        uses.get(uses.partition_point(|&user| user < index)).copied()
    }

    pub fn last_use(&self, value: Value) -> Option<u32> {
        self.uses.get(value.0).last().copied()
    }

    /// The calls from `index` on, each with its frequency.
    pub fn calls_from(&self, index: u32) -> &[(u32, f32)] {
        &self.calls[self.calls.partition_point(|&(call, _)| call < index)..]
    }

    pub fn defining_block(&self, value: Value) -> u32 {
        self.defining_block[value.index()]
    }

    /// A definition comes before its uses in the order of the code, so one pass sees both.
    fn collect(&mut self, lir: &Lir, block: u32) {
        lir.parameters_of(block).iter().for_each(|&value| self.note_definition(value, block));
        for index in lir.blocks[block as usize].instructions.clone() {
            let instruction = &lir.instructions[index as usize];
            for operand in lir.operands_of(index).iter().filter(|operand| lir.is_computed(operand.value)) {
                if !operand.is_use() {
                    self.note_definition(operand.value, block);
                    continue;
                }
                self.note_use(operand.value, block);
                if !matches!(operand.constraint, Constraint::Outgoing(_)) {
                    self.uses.push(operand.value.0, index);
                }
            }
            for frame in lir.frames_of(instruction.state) {
                if std::mem::replace(&mut self.frame_marks[frame as usize], block) == block {
                    break;
                }
                lir.values_of(frame)
                    .iter()
                    .filter(|&&value| lir.is_computed(value))
                    .for_each(|&value| self.note_use(value, block));
            }
            if instruction.is_call {
                self.calls.push((index, lir.blocks[block as usize].frequency));
            }
        }
    }

    #[inline]
    fn note_definition(&mut self, value: Value, block: u32) {
        (self.defining_block[value.index()], self.value_marks[value.index()]) = (block, block);
    }

    #[inline]
    fn note_use(&mut self, value: Value, block: u32) {
        if std::mem::replace(&mut self.value_marks[value.index()], block) != block {
            self.using_blocks.push(value.0, block);
        }
    }

    #[inline]
    fn propagate(&mut self, lir: &Lir, value: Value) {
        if value.0.is_multiple_of(8) {
            sargasso_ir::budget::tick();
        }
        self.pending.extend_from_slice(self.using_blocks.get(value.0));
        self.block_marks[self.defining_block[value.index()] as usize] = value;
        while let Some(block) = self.pending.pop() {
            if std::mem::replace(&mut self.block_marks[block as usize], value) != value {
                self.live_in.push(block, value);
                lir.predecessors_of(block).iter().for_each(|&from| self.pending.push(from));
            }
        }
    }
}

/// Walks backward, so that a value takes the hint of its first use, and passes it on to the operand that it overwrites.
fn find_hints(lir: &Lir, values: &mut [ValueState]) {
    for (block, info) in lir.blocks.iter().enumerate().rev() {
        for index in info.instructions.clone().rev() {
            let operands = lir.operands_of(index);
            for (position, operand) in operands.iter().enumerate() {
                match (operand.access, operand.constraint) {
                    (Access::Use, Constraint::Fixed(register)) if !info.is_cold => {
                        values[operand.value.index()].hint = Some(register)
                    }
                    (_, Constraint::Edge) => {
                        values[operand.value.index()].phi =
                            lir.parameters_of(lir.successors_of(block as u32)[0])[position];
                    }
                    (Access::Def, Constraint::Register) if values[operands[0].value.index()].hint.is_none() => {
                        values[operands[0].value.index()].hint = values[operand.value.index()].hint;
                    }
                    _ => {}
                }
            }
        }
    }
}
