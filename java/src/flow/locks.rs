//! Finds the locks that each block holds. Compiled code needs them to nest, and to be the same on every path.

use super::Flow;
use crate::bytecode::Instruction;
use sargasso_ir::Bailout;

/// Each block lists the locks that it holds. Real methods hold a handful.
const MAX_LOCKS: usize = 256;

fn unbalanced() -> Bailout {
    Bailout::new("the method's monitors are not balanced")
}

impl Flow {
    /// An `entry` may lie in a handler that only the interpreter reaches, as that of a failed initialization is.
    pub(super) fn find_locks(&mut self, entry: Option<u32>) -> Result<(), Bailout> {
        let is_monitor = |&(_, instruction): &(u32, Instruction)| {
            matches!(instruction, Instruction::MonitorEnter | Instruction::MonitorExit)
        };
        if !self.listing.instructions.iter().any(is_monitor) {
            return Ok(());
        }
        let reached = self.follow_locks(false)?;
        if entry.is_some_and(|entry| !reached[entry as usize]) {
            self.follow_locks(true)?;
        }
        Ok(())
    }

    /// Returns which blocks are reached.
    fn follow_locks(&mut self, throws_anywhere: bool) -> Result<Vec<bool>, Bailout> {
        let (mut pending, mut reached) = (vec![0], vec![false; self.blocks.len()]);
        reached[0] = true;
        while let Some(index) = pending.pop() {
            let mut block = self.blocks[index as usize].clone();
            block.can_throw |= throws_anywhere;
            let mut after = block.locks.clone();
            match self.listing.instructions[block.instructions.end - 1] {
                (_, Instruction::MonitorEnter) if after.len() == MAX_LOCKS => {
                    return Err(Bailout::new("the method's monitors nest too deeply"));
                }
                (bci, Instruction::MonitorEnter) => after.push(bci),
                (_, Instruction::MonitorExit) => _ = after.pop().ok_or_else(unbalanced)?,
                (_, Instruction::Return(_)) if !after.is_empty() => return Err(unbalanced()),
                _ => {}
            }
            for (position, to) in block.edges().enumerate() {
                let held = if position < block.successors.len() { &after } else { &block.locks };
                if !std::mem::replace(&mut reached[to as usize], true) {
                    self.blocks[to as usize].locks.clone_from(held);
                    pending.push(to);
                } else if self.blocks[to as usize].locks != *held {
                    return Err(unbalanced());
                }
            }
        }
        Ok(reached)
    }
}
