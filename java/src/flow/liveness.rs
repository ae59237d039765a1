//! Finds the locals that an instruction, or one after it, will read. A state leaves the others out.

use super::{Flow, contains};
use crate::BasicType;
use crate::bytecode::{Instruction, malformed};
use sargasso_ir::Bailout;

/// The most words that a method's live sets may take.
const MAX_WORDS: usize = 1 << 24;
/// The most words that may be recomputed. A round may get past only one backward jump, and there can be thousands.
pub const MAX_UPDATES: usize = 4 * MAX_WORDS;

/// The local that an instruction reads, and as what.
fn read_by(instruction: Instruction) -> Option<(usize, BasicType)> {
    match instruction {
        Instruction::Load(basic, local) => Some((local.into(), basic)),
        Instruction::Increment(local, _) | Instruction::Ret(local) => Some((local.into(), BasicType::Int)),
        _ => None,
    }
}

/// The locals that an instruction writes.
pub fn written_by(instruction: Instruction) -> std::ops::Range<usize> {
    match instruction {
        Instruction::Store(basic, local) => local.into()..usize::from(local) + basic.slots(),
        Instruction::Increment(local, _) => local.into()..usize::from(local) + 1,
        _ => 0..0,
    }
}

impl Flow {
    pub(super) fn find_live_locals(&mut self) -> Result<(), Bailout> {
        let end_of = |instruction| {
            read_by(instruction).map_or(0, |(local, basic)| local + basic.slots()).max(written_by(instruction).end)
        };
        if self.listing.instructions.iter().any(|&(_, instruction)| end_of(instruction) > self.method.max_locals.into())
        {
            return Err(malformed("a local is out of range"));
        }
        let mut sets = 0;
        for block in &mut self.blocks {
            (block.first_live, sets) = (sets, sets + block.instructions.len());
        }
        if sets * self.words_per_set > MAX_WORDS {
            return Err(Bailout::new("the method has too many locals for its size"));
        }
        self.live = vec![0; sets * self.words_per_set];
        let mut by_offset: Vec<u32> = (0..self.blocks.len() as u32).collect();
        by_offset.sort_unstable_by_key(|&block| std::cmp::Reverse(self.start_of(block)));
        let goes_back = |block: u32| self.all_edges(block).any(|to| self.start_of(to) <= self.start_of(block));
        let needs_rounds = by_offset.iter().any(|&block| goes_back(block));
        let mut updates = 0;
        // The locals do not depend on each other, so each word of the sets settles by itself.
        for word in 0..self.words_per_set {
            while by_offset.iter().fold(false, |changed, &block| self.update(block, word) | changed) && needs_rounds {
                updates += sets;
                if updates > MAX_UPDATES {
                    return Err(Bailout::new("the method has too long a chain of backward jumps"));
                }
            }
        }
        Ok(())
    }

    /// Unlike compiled code, the interpreter that it deoptimizes to can throw anywhere.
    fn all_edges(&self, block: u32) -> impl Iterator<Item = u32> {
        let block = &self.blocks[block as usize];
        block.successors.iter().copied().chain(block.handlers.iter().map(|handler| handler.1))
    }

    /// Recomputes one word of a block's sets, and tells whether its first has changed.
    fn update(&mut self, index: u32, word: usize) -> bool {
        let block = &self.blocks[index as usize];
        let at_start = |block: u32| self.live_before(block, 0)[word];
        let (before, in_handlers) =
            (at_start(index), block.handlers.iter().fold(0, |all, handler| all | at_start(handler.1)));
        let mut live = block.successors.iter().fold(0, |all, &successor| all | at_start(successor));
        let bit = |local: usize| u64::from(local / 64 == word) << (local % 64);
        for (position, &(_, instruction)) in
            self.listing.instructions[block.instructions.clone()].iter().enumerate().rev()
        {
            written_by(instruction).for_each(|local| live &= !bit(local));
            live |= in_handlers | read_by(instruction).map_or(0, |(local, _)| bit(local));
            self.live[(block.first_live + position) * self.words_per_set + word] = live;
        }
        live != before
    }

    /// The type of a local at the start of the block that is entered, if it is live there. Verified code reads it as
    /// one type on all paths.
    pub fn type_of_local(&self, block: u32, local: usize) -> Option<BasicType> {
        if let Some(&Some(basic)) = self.held_at_entry.get(local) {
            return Some(basic);
        }
        let (mut pending, mut seen) = (vec![block], vec![false; self.blocks.len()]);
        while let Some(block) = pending.pop() {
            if std::mem::replace(&mut seen[block as usize], true) || !contains(self.live_before(block, 0), local) {
                continue;
            }
            let mut instructions = self.instructions_of(block).iter().map(|&(_, instruction)| instruction);
            let touches = |&instruction: &Instruction| {
                read_by(instruction).is_some_and(|read| read.0 == local) || written_by(instruction).contains(&local)
            };
            match instructions.find(touches).map(read_by) {
                Some(Some((_, basic))) => return Some(basic),
                Some(None) => pending.extend(self.blocks[block as usize].handlers.iter().map(|handler| handler.1)),
                None => pending.extend(self.all_edges(block)),
            }
        }
        None
    }
}
