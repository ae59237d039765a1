//! Finds the locals that hold a value, which a debugger can ask for even if the method will not read it again.

use super::Flow;
use super::liveness::{MAX_UPDATES, written_by};
use crate::BasicType;
use crate::bytecode::Instruction;
use sargasso_ir::Bailout;

/// The type of a local's value, if all paths agree on one.
type Held = Option<BasicType>;

/// One local of a method.
#[derive(Clone, Copy)]
struct Local {
    index: usize,
    /// Whether a stored reference can be a return address, which is no value.
    may_hold_address: bool,
}

impl Local {
    fn after(self, held: Held, instruction: Instruction) -> Held {
        let Instruction::Store(stored, _) = instruction else { return held };
        let written = written_by(instruction);
        if written.start == self.index {
            return Some(stored).filter(|_| stored != BasicType::Reference || !self.may_hold_address);
        }
        held.filter(|basic| written.end <= self.index || self.index + basic.slots() <= written.start)
    }
}

impl Flow {
    /// Makes each local live wherever it holds a value. The code is entered at the block `entry`.
    pub(super) fn keep_held_locals(&mut self, entry: u32) -> Result<(), Bailout> {
        let steps = self.blocks.iter().map(|it| it.instructions.len() + it.successors.len() + it.handlers.len());
        if steps.sum::<usize>() * usize::from(self.method.max_locals) > MAX_UPDATES {
            return Err(Bailout::new("the method has too many locals for its size"));
        }
        let may_hold_address = self.listing.instructions.iter().any(|(_, it)| matches!(it, Instruction::Jsr(_)));
        let mut arguments = self.held_at_start().into_iter();
        for index in 0..self.method.max_locals.into() {
            let local = Local { index, may_hold_address };
            let at_blocks = self.held_at_blocks(local, arguments.next().flatten());
            self.held_at_entry.push(at_blocks[entry as usize].flatten());
            at_blocks.into_iter().enumerate().for_each(|(block, held)| self.keep_in(block, local, held.flatten()));
        }
        Ok(())
    }

    /// What the locals of the arguments hold.
    fn held_at_start(&self) -> Vec<Held> {
        let slots = |basic: BasicType| {
            let widened = if basic.class() == BasicType::Int.class() { BasicType::Int } else { basic };
            [Some(widened), None].into_iter().take(basic.slots())
        };
        self.method.argument_types().into_iter().flat_map(slots).collect()
    }

    /// What a local holds at the start of each block that can be reached.
    fn held_at_blocks(&self, local: Local, at_start: Held) -> Vec<Option<Held>> {
        let (mut at_blocks, mut pending) = (vec![None; self.blocks.len()], vec![(0, at_start)]);
        while let Some((block, arriving)) = pending.pop() {
            let known = &mut at_blocks[block as usize];
            let mut held = arriving.filter(|_| known.is_none_or(|known| known == arriving));
            if known.replace(held) == Some(held) {
                continue;
            }
            let mut throughout = held;
            for &(_, instruction) in self.instructions_of(block) {
                throughout = throughout.filter(|_| throughout == held);
                held = local.after(held, instruction);
            }
            let block = &self.blocks[block as usize];
            pending.extend(block.successors.iter().map(|&successor| (successor, held)));
            pending.extend(block.handlers.iter().map(|handler| (handler.1, throughout)));
        }
        at_blocks
    }

    fn keep_in(&mut self, block: usize, local: Local, mut held: Held) {
        let block = &self.blocks[block];
        for (set, &(_, instruction)) in (block.first_live..).zip(&self.listing.instructions[block.instructions.clone()])
        {
            self.live[set * self.words_per_set + local.index / 64] |= u64::from(held.is_some()) << (local.index % 64);
            held = local.after(held, instruction);
        }
    }
}
