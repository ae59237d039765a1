//! Cuts a method into blocks, with a copy of each subroutine for every chain of `jsr`s that reaches it.

use super::{Block, MAX_INSTRUCTIONS};
use crate::ExceptionRange;
use crate::bytecode::{Instruction, Listing, malformed};
use hashbrown::HashMap;
use sargasso_ir::Bailout;

/// The most jump targets and handlers, where a handler counts for each instruction that it covers.
const MAX_EDGES: usize = 1 << 20;

/// One activation of a subroutine.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Activation {
    /// The index of the instruction after the `jsr`.
    returns_to: usize,
    subroutine: u32,
    caller: Context,
}

/// 0 for the method itself, or one more than the index of an [`Activation`].
type Context = usize;

struct Finder<'a> {
    listing: &'a Listing,
    handlers: &'a [ExceptionRange],
    starts_block: Vec<bool>,
    blocks: Vec<Block>,
    contexts: Vec<Context>,
    activations: Vec<Activation>,
    known_contexts: HashMap<Activation, Context>,
    /// For each instruction, the block of the method itself that starts there.
    own_blocks: Vec<Option<u32>>,
    subroutine_blocks: HashMap<(usize, Context), u32>,
}

/// The blocks that can be reached. The first is the method's start; one starts at `entry`.
pub fn find(listing: &Listing, handlers: &[ExceptionRange], entry: Option<u32>) -> Result<Vec<Block>, Bailout> {
    let count = listing.instructions.len();
    let (blocks, contexts, activations, known_contexts, subroutine_blocks) = Default::default();
    let starts_block = block_starts(listing, handlers, entry)?;
    let mut finder = Finder {
        listing,
        handlers,
        starts_block,
        blocks,
        contexts,
        activations,
        known_contexts,
        own_blocks: vec![None; count],
        subroutine_blocks,
    };
    finder.block_at(0, 0)?;
    finder.link_all()?;
    Ok(finder.blocks)
}

fn index_of(listing: &Listing, bci: u32) -> Result<usize, Bailout> {
    listing.index_of(bci).ok_or_else(|| malformed("an offset is not that of an instruction"))
}

/// Within a block the handlers and the locks held stay the same.
fn block_starts(listing: &Listing, handlers: &[ExceptionRange], entry: Option<u32>) -> Result<Vec<bool>, Bailout> {
    let mut starts = vec![false; listing.instructions.len() + 1];
    for (index, &(_, instruction)) in listing.instructions.iter().enumerate() {
        let changes_locks = matches!(instruction, Instruction::MonitorEnter | Instruction::MonitorExit);
        starts[index + 1] |= changes_locks || !instruction.falls_through();
        for target in listing.targets(instruction) {
            (starts[index + 1], starts[index_of(listing, target)?]) = (true, true);
        }
    }
    for bci in handlers.iter().flat_map(|range| [range.start.into(), range.handler.into()]).chain(entry) {
        starts[index_of(listing, bci)?] = true;
    }
    handlers.iter().filter_map(|range| listing.index_of(range.end.into())).for_each(|index| starts[index] = true);
    starts[listing.instructions.len()] = true;
    Ok(starts)
}

impl Finder<'_> {
    fn block_at(&mut self, first: usize, context: Context) -> Result<u32, Bailout> {
        let next = self.blocks.len() as u32;
        let block = match self.own_blocks.get_mut(first).ok_or_else(|| malformed("control runs past the end"))? {
            own if context == 0 => *own.get_or_insert(next),
            _ => *self.subroutine_blocks.entry((first, context)).or_insert(next),
        };
        if block == next {
            let length = 1 + self.starts_block[first + 1..].iter().take_while(|&&starts| !starts).count();
            self.blocks.push(Block { instructions: first..first + length, ..Block::default() });
            self.contexts.push(context);
        }
        Ok(block)
    }

    /// Links each block, and those that this finds.
    fn link_all(&mut self) -> Result<(), Bailout> {
        let (mut linked, mut size, mut edges) = (0, 0, 0);
        while linked < self.blocks.len() {
            self.link(linked)?;
            let Block { instructions, successors, handlers, .. } = &self.blocks[linked];
            size += instructions.len();
            edges += successors.len() + instructions.len() * handlers.len();
            if size > MAX_INSTRUCTIONS {
                return Err(Bailout::new("the method's subroutines are too large to copy"));
            }
            if edges > MAX_EDGES {
                return Err(Bailout::new("the method has too many jumps and handlers"));
            }
            linked += 1;
        }
        Ok(())
    }

    fn link(&mut self, block: usize) -> Result<(), Bailout> {
        let (listing, range, context) = (self.listing, self.blocks[block].instructions.clone(), self.contexts[block]);
        let instructions = &listing.instructions[range.clone()];
        let (bci, last) = instructions[instructions.len() - 1];
        let (follows, inside) = match last {
            Instruction::Jsr(subroutine) => {
                (None, self.enter(Activation { returns_to: range.end, subroutine, caller: context }))
            }
            Instruction::Ret(_) => {
                let active = self
                    .activations
                    .get(context.wrapping_sub(1))
                    .ok_or_else(|| malformed("a `ret` is in no subroutine"))?;
                (Some(active.returns_to), active.caller)
            }
            _ => (last.falls_through().then_some(range.end), context),
        };
        for first in follows.map(Ok).into_iter().chain(listing.targets(last).map(|target| index_of(listing, target))) {
            let successor = self.block_at(first?, inside)?;
            self.blocks[block].successors.push(successor);
        }
        for range in self.handlers.iter().filter(|range| (range.start.into()..range.end.into()).contains(&bci)) {
            let handler = self.block_at(index_of(listing, range.handler.into())?, context)?;
            self.blocks[block].handlers.push((range.catch_type, handler));
            if range.catch_type == 0 {
                break;
            }
        }
        self.blocks[block].can_throw = instructions.iter().any(|(_, instruction)| instruction.can_throw());
        Ok(())
    }

    /// Subroutines do not recurse, so one that seems to be active still was left by a jump or an exception.
    fn enter(&mut self, mut activation: Activation) -> Context {
        let active = |context: Context| self.activations.get(context.wrapping_sub(1));
        let chain = std::iter::successors(active(activation.caller), |inner| active(inner.caller));
        if let Some(abandoned) = chain.filter(|other| other.subroutine == activation.subroutine).last() {
            activation.caller = abandoned.caller;
        }
        *self.known_contexts.entry(activation).or_insert_with(|| {
            self.activations.push(activation);
            self.activations.len()
        })
    }
}
