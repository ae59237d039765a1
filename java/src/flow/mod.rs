//! A method's control flow, before any node is built: its blocks, its loops, which locals are live and which locks
//! held.
//!
//! A subroutine is copied for each `jsr` that reaches it, and a loop with several entries is made reducible by copying
//! too. So one instruction can stand in several blocks.

mod blocks;
mod depths;
mod held;
mod liveness;
mod locks;
mod loops;

use crate::bytecode::{Instruction, Listing};
use crate::{BasicType, Metadata, Method};
use sargasso_ir::{Bailout, FunctionId};
use smallvec::SmallVec;
use std::ops::Range;
use std::rc::Rc;

/// Copying blocks may make a method this many instructions long; real ones stay far below.
const MAX_INSTRUCTIONS: usize = 200_000;

#[derive(Clone, Default)]
pub struct Block {
    /// Its range of the listing.
    pub instructions: Range<usize>,
    /// The block that it falls through to, if it does, and then those of its jump's targets.
    pub successors: SmallVec<[u32; 2]>,
    /// The handlers that cover it, in order, each with its catch type.
    pub handlers: SmallVec<[(u16, u32); 2]>,
    can_throw: bool,
    /// The index of its first instruction's live locals.
    first_live: usize,
    /// The offsets of the `monitorenter`s whose locks are held at its start, outermost first.
    pub locks: SmallVec<[u32; 2]>,
    /// The innermost loop that it is in.
    pub in_loop: Option<u32>,
}

impl Block {
    /// The blocks that compiled code can go to from it.
    fn edges(&self) -> impl DoubleEndedIterator<Item = u32> {
        let handlers = if self.can_throw { &self.handlers[..] } else { &[] };
        self.successors.iter().copied().chain(handlers.iter().map(|handler| handler.1))
    }
}

pub struct Loop {
    pub header: u32,
    pub parent: Option<u32>,
    /// The locals that it writes, as a bit set.
    pub written: Vec<u64>,
}

pub struct Flow {
    pub id: FunctionId,
    pub method: Rc<Method>,
    pub listing: Listing,
    pub blocks: Vec<Block>,
    /// The blocks that can be reached, from the entry on, each after its forward predecessors.
    pub order: Vec<u32>,
    pub loops: Vec<Loop>,
    /// For each instruction of each block, the bit set of the locals that are live before it.
    live: Vec<u64>,
    /// For a debugger, the type of each local that holds a value where the code is entered.
    held_at_entry: Vec<Option<BasicType>>,
    words_per_set: usize,
}

#[inline]
pub fn contains(set: &[u64], local: usize) -> bool {
    set[local / 64] >> (local % 64) & 1 != 0
}

impl Flow {
    /// Analyzes a method for entry at its start, or at the offset `entry`.
    pub fn of(metadata: &dyn Metadata, id: FunctionId, entry: Option<u32>) -> Result<Self, Bailout> {
        let body = metadata.body(id).ok_or_else(|| Bailout::new("the method has no bytecode"))?;
        metadata.check_operands(id, &body)?;
        let (method, listing) = (metadata.method(id), Listing::decode(&body.code)?);
        let blocks = blocks::find(&listing, &body.handlers, entry)?;
        let words_per_set = usize::from(method.max_locals).div_ceil(64);
        let (order, loops, live, held_at_entry) = Default::default();
        let mut flow = Self { id, method, listing, blocks, order, loops, live, held_at_entry, words_per_set };
        flow.find_live_locals()?;
        let entry = entry.map(|bci| flow.entry_at(metadata, bci)).transpose()?;
        if metadata.shows_locals() {
            flow.keep_held_locals(entry.unwrap_or(0))?;
        }
        flow.find_locks(entry)?;
        flow.find_loops(entry.unwrap_or(0))?;
        Ok(flow)
    }

    /// The block at which an interpreter's frame is taken over. It hands over its locals, but not its stack.
    fn entry_at(&self, metadata: &dyn Metadata, bci: u32) -> Result<u32, Bailout> {
        let mut found = (0..self.blocks.len() as u32).filter(|&block| self.start_of(block) == bci);
        match (found.next(), found.next()) {
            (Some(block), None) if self.depth_at(metadata, block) == Some(0) => Ok(block),
            (_, None) => Err(Bailout::new("the stack is not empty at the entry of the running loop")),
            _ => Err(Bailout::new("the entry is in a subroutine with several callers")),
        }
    }

    /// The offset of a block's first instruction.
    pub fn start_of(&self, block: u32) -> u32 {
        self.listing.instructions[self.blocks[block as usize].instructions.start].0
    }

    pub fn instructions_of(&self, block: u32) -> &[(u32, Instruction)] {
        &self.listing.instructions[self.blocks[block as usize].instructions.clone()]
    }

    pub fn instruction_at(&self, bci: u32) -> Option<Instruction> {
        Some(self.listing.instructions[self.listing.index_of(bci)?].1)
    }

    /// The bit set of the locals that are live before a block's instruction, counting from its first.
    #[inline]
    pub fn live_before(&self, block: u32, position: usize) -> &[u64] {
        &self.live[(self.blocks[block as usize].first_live + position) * self.words_per_set..][..self.words_per_set]
    }

    /// The loops that a block is in, innermost first.
    pub fn loops_around(&self, block: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(self.blocks[block as usize].in_loop, |&id| self.loops[id as usize].parent)
    }

    pub fn loop_headed_by(&self, block: u32) -> Option<u32> {
        self.blocks[block as usize].in_loop.filter(|&id| self.loops[id as usize].header == block)
    }
}
