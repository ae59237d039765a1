//! Blocks, and the values of variables in them, after Braun and others, "Simple and Efficient Construction of Static
//! Single Assignment Form".
//!
//! A block is closed if all jumps to it were made before it began. Any other is open: a variable that is read there
//! gets a phi at once, whose values are found when the function is finished. Every cycle has an open block, so a search
//! backward ends.
//!
//! Every path from a closed block's dominator to it runs through blocks that were built in between. So a search leaps
//! to the dominator, and on from there, as long as the variable was not set in that time.

use crate::Variable;
use hashbrown::HashMap;
use sargasso_ir::nodes::Phi;
use sargasso_ir::{Builder, Label, NodeId, Values};
use smallvec::{SmallVec, smallvec};

pub const ENTRY: u32 = 0;
/// Stands for all places that control cannot reach.
pub const DEAD: u32 = 1;

#[derive(Default)]
struct BlockData {
    /// The control node at which it begins, if it has begun and may be reached.
    head: NodeId,
    predecessors: SmallVec<[u32; 2]>,
    /// The jumps to it before it begins.
    waiting: Option<Box<Label>>,
    is_sealed: bool,
    has_begun: bool,
    is_open: bool,
    /// The line that made it.
    line: u32,
    /// How many blocks have begun before it.
    time: u32,
    /// The last block that every path to it passes, with only closed blocks after that. Without one, it is itself.
    dominator: u32,
    /// A dominator further up, and how many levels, as in [`ControlFlow`](sargasso_ir::analysis::ControlFlow).
    leap: (u32, u32),
}

#[derive(Default)]
struct History {
    /// The last block that has used the variable, and its value there.
    latest: (u32, NodeId),
    /// The time of each block that sets it, in order, and its value at that block's end.
    writes: SmallVec<[(u32, NodeId); 2]>,
}

/// A phi of an open block, with the line whose read needs it.
struct Unfinished {
    block: u32,
    variable: Variable,
    phi: NodeId,
    line: u32,
}

/// The index of a line, and what is wrong there.
type Mistake = (u32, &'static str);

pub struct Ssa {
    pub current: u32,
    pub has_open_blocks: bool,
    blocks: Vec<BlockData>,
    clock: u32,
    variables: Vec<History>,
    /// The value of a variable where a block begins, for the merges that searches have stopped at.
    on_entry: HashMap<(u32, u32), NodeId>,
    unfinished: Vec<Unfinished>,
    search: Vec<u32>,
    /// The first line that may read a variable before it is set.
    early_read: Option<u32>,
}

impl Ssa {
    pub fn new(start: NodeId) -> Self {
        let (blocks, variables, on_entry, unfinished, search, early_read) = Default::default();
        let mut ssa = Self {
            current: ENTRY,
            has_open_blocks: false,
            blocks,
            clock: 0,
            variables,
            on_entry,
            unfinished,
            search,
            early_read,
        };
        for (block, head) in [(ENTRY, start), (DEAD, NodeId::NONE)] {
            ssa.blocks.push(BlockData { head, is_sealed: true, has_begun: true, ..BlockData::default() });
            ssa.place_in_time(block);
        }
        ssa
    }

    pub fn head(&self, block: u32) -> NodeId {
        self.blocks[block as usize].head
    }

    pub fn block_count(&self) -> u32 {
        self.blocks.len() as u32
    }

    pub fn add_block(&mut self, line: u32) -> u32 {
        self.blocks.push(BlockData { line, ..BlockData::default() });
        self.blocks.len() as u32 - 1
    }

    pub fn seal(&mut self, block: u32) {
        self.blocks[block as usize].is_sealed = true;
    }

    /// Ends the current path in a jump.
    pub fn jump(&mut self, b: &mut Builder<'_, '_>, block: u32) -> Result<(), &'static str> {
        let (from, target) = (std::mem::replace(&mut self.current, DEAD), &mut self.blocks[block as usize]);
        if target.is_sealed {
            return Err("the block was sealed before this jump to it");
        }
        target.predecessors.extend(b.is_reachable().then_some(from));
        if target.has_begun {
            let mut label = Label::default();
            b.jump(&mut label, &[]);
            b.enter_merge(label, target.head);
        } else {
            b.jump(target.waiting.get_or_insert_default(), &[]);
        }
        Ok(())
    }

    /// Builds on in a block. The current path must have ended.
    pub fn begin(&mut self, b: &mut Builder<'_, '_>, block: u32) -> Result<(), &'static str> {
        let data = &mut self.blocks[block as usize];
        if std::mem::replace(&mut data.has_begun, true) {
            return Err("the block has been built already");
        }
        let jumps = data.waiting.take().map_or_else(Label::default, |label| *label);
        if data.is_sealed {
            b.bind(jumps);
        } else {
            let merge = b.add_open_merge();
            b.enter_merge(jumps, merge);
            b.resume_after(merge);
            (data.is_open, self.has_open_blocks) = (true, true);
        }
        (data.head, self.current) = (b.last().unwrap_or_default(), if b.is_reachable() { block } else { DEAD });
        self.place_in_time(block);
        Ok(())
    }

    fn place_in_time(&mut self, block: u32) {
        let data = &self.blocks[block as usize];
        let closed = data.predecessors.split_first().filter(|_| !data.is_open);
        let dominator = closed.and_then(|(&first, others)| {
            others.iter().try_fold(first, |all, &other| self.common_dominator(all, other))
        });
        let leap = dominator.map_or((block, 0), |dominator| {
            let (middle, length) = self.blocks[dominator as usize].leap;
            let (top, next_length) = self.blocks[middle as usize].leap;
            if length == next_length { (top, 2 * length + 1) } else { (dominator, 1) }
        });
        let data = &mut self.blocks[block as usize];
        (data.time, data.dominator, data.leap) = (self.clock, dominator.unwrap_or(block), leap);
        self.clock += 1;
    }

    fn time(&self, block: u32) -> u32 {
        self.blocks[block as usize].time
    }

    /// The highest dominator of `block` that has not begun before `time`, or else the block itself.
    #[inline]
    fn climb(&self, mut block: u32, time: u32) -> u32 {
        loop {
            let BlockData { dominator, leap: (further, _), .. } = self.blocks[block as usize];
            if dominator == block || self.time(dominator) < time {
                return block;
            }
            block = if self.time(further) >= time { further } else { dominator };
        }
    }

    fn common_dominator(&self, mut first: u32, mut second: u32) -> Option<u32> {
        while first != second {
            let (later, earlier) = if self.time(first) > self.time(second) { (first, second) } else { (second, first) };
            let below = self.climb(later, self.time(earlier) + 1);
            (first, second) = (Some(self.blocks[below as usize].dominator).filter(|&above| above != below)?, earlier);
        }
        Some(first)
    }

    /// Begins a block on the current path, which has branched off at the end of the block `from`.
    pub fn fork(&mut self, b: &Builder<'_, '_>, from: u32) {
        self.current = b.last().map_or(DEAD, |head| {
            self.blocks.push(BlockData {
                head,
                predecessors: smallvec![from],
                has_begun: true,
                ..BlockData::default()
            });
            self.place_in_time(self.block_count() - 1);
            self.block_count() - 1
        });
    }

    pub fn declare(&mut self) -> u32 {
        self.variables.push(History { latest: (DEAD, NodeId::NONE), ..History::default() });
        self.variables.len() as u32 - 1
    }

    #[inline]
    pub fn write(&mut self, variable: Variable, value: NodeId) {
        if self.current == DEAD {
            return;
        }
        let (time, History { latest, writes }) =
            (self.time(self.current), &mut self.variables[variable.index as usize]);
        *latest = (self.current, value);
        // Only `choose` goes back to an earlier block.
        match writes.iter().rposition(|write| write.0 <= time) {
            Some(index) if writes[index].0 == time => writes[index].1 = value,
            before => writes.insert(before.map_or(0, |index| index + 1), (time, value)),
        }
    }

    #[inline]
    pub fn read(&mut self, b: &mut Builder<'_, '_>, variable: Variable, line: u32) -> NodeId {
        match self.variables[variable.index as usize].latest {
            _ if self.current == DEAD => b.zero(&variable.ty.class().stamp()),
            (block, value) if block == self.current => value,
            _ => {
                let value = self.find(b, variable, self.current, line);
                let history = &mut self.variables[variable.index as usize];
                history.latest = (self.current, value);
                // The next search need not pass the same writes again.
                if history.writes.last().is_some_and(|write| write.1 != value) {
                    self.write(variable, value);
                }
                value
            }
        }
    }

    /// The variable's value at the end of `block`, or else the block before it whose own first value it has.
    #[inline]
    fn trace(&self, variable: Variable, mut block: u32) -> Result<NodeId, u32> {
        let mut writes = &self.variables[variable.index as usize].writes[..];
        loop {
            let time = self.time(block);
            if writes.last().is_some_and(|write| write.0 > time) {
                writes = &writes[..writes.partition_point(|write| write.0 <= time)];
            }
            let last_write = writes.last().copied();
            block = self.climb(block, last_write.map_or(0, |write| write.0));
            let data = &self.blocks[block as usize];
            match (last_write, &data.predecessors[..]) {
                (Some((time, value)), _) if time == data.time => return Ok(value),
                (_, &[only]) if !data.is_open => block = only,
                _ => return self.on_entry.get(&(block, variable.index)).copied().ok_or(block),
            }
        }
    }

    fn find(&mut self, b: &mut Builder<'_, '_>, variable: Variable, block: u32, line: u32) -> NodeId {
        let mut value = match self.trace(variable, block) {
            Ok(value) => return value,
            Err(unknown) => {
                self.search.push(unknown);
                NodeId::NONE
            }
        };
        while let Some(&top) = self.search.last() {
            let known = self.on_entry.get(&(top, variable.index)).copied();
            if let Some(found) = known.or_else(|| self.merge_values(b, variable, top, line)) {
                self.on_entry.insert((top, variable.index), found);
                self.search.pop();
                value = found;
            }
        }
        value
    }

    /// The variable's value where `block` begins, unless blocks before it must be searched first.
    fn merge_values(&mut self, b: &mut Builder<'_, '_>, variable: Variable, block: u32, line: u32) -> Option<NodeId> {
        let (data, stamp) = (&self.blocks[block as usize], variable.ty.class().stamp());
        if data.is_open {
            let phi = b.add_open_phi(data.head, stamp);
            self.unfinished.push(Unfinished { block, variable, phi, line });
            return Some(phi);
        }
        let mut values = Values::new();
        for &from in &data.predecessors {
            self.trace(variable, from).map_or_else(|unknown| self.search.push(unknown), |value| values.push(value));
        }
        match values[..] {
            _ if values.len() < data.predecessors.len() => None,
            [] => {
                self.early_read.get_or_insert(line);
                Some(b.zero(&stamp))
            }
            [first, ..] if values.iter().all(|&value| value == first) => Some(first),
            _ => {
                let values = b.list(&values);
                Some(b.add(Phi { merge: data.head, values }))
            }
        }
    }

    /// Gives the phis of open blocks their values.
    pub fn finish(&mut self, b: &mut Builder<'_, '_>) -> Result<(), Mistake> {
        if let Some(lost) = self.blocks.iter().find(|data| !data.has_begun && !data.predecessors.is_empty()) {
            return Err((lost.line, "something jumps to this block, but it is never built"));
        }
        while let Some(Unfinished { block, variable, phi, line }) = self.unfinished.pop() {
            for index in 0..self.blocks[block as usize].predecessors.len() {
                let value = self.find(b, variable, self.blocks[block as usize].predecessors[index], line);
                b.push_input(phi, value);
            }
        }
        self.early_read.map_or(Ok(()), |line| Err((line, "a variable is not set on every path to here")))
    }
}
