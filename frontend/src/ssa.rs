//! Blocks, and the values of variables in them, after Braun and others, "Simple and Efficient Construction of Static
//! Single Assignment Form".
//!
//! A block is closed if all jumps to it were made before it began. Any other is open: a variable that is read there
//! gets a phi at once, whose values are found when the function is finished. Every cycle has an open block, so a search
//! backward ends.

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
    /// For each variable, the last block that has used it, and its value there.
    latest: Vec<(u32, NodeId)>,
    /// The value of a variable at the end of an earlier block.
    earlier: HashMap<(u32, u32), NodeId>,
    unfinished: Vec<Unfinished>,
    search: Vec<u32>,
    /// The first line that may read a variable before it is set.
    early_read: Option<u32>,
}

impl Ssa {
    pub fn new(start: NodeId) -> Self {
        let begun = |head| BlockData { head, is_sealed: true, has_begun: true, ..BlockData::default() };
        let (latest, earlier, unfinished, search) = Default::default();
        let blocks = vec![begun(start), begun(NodeId::NONE)];
        Self { current: ENTRY, has_open_blocks: false, blocks, latest, earlier, unfinished, search, early_read: None }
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
            b.resume_at_merge(merge);
            (data.is_open, self.has_open_blocks) = (true, true);
        }
        (data.head, self.current) = (b.last().unwrap_or_default(), if b.is_reachable() { block } else { DEAD });
        Ok(())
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
            self.blocks.len() as u32 - 1
        });
    }

    pub fn declare(&mut self) -> u32 {
        self.latest.push((DEAD, NodeId::NONE));
        self.latest.len() as u32 - 1
    }

    #[inline]
    pub fn write(&mut self, variable: Variable, value: NodeId) {
        let (block, old) = std::mem::replace(&mut self.latest[variable.index as usize], (self.current, value));
        if block != self.current && block != DEAD {
            self.earlier.insert((block, variable.index), old);
        }
    }

    #[inline]
    pub fn read(&mut self, b: &mut Builder<'_, '_>, variable: Variable, line: u32) -> NodeId {
        match self.latest[variable.index as usize] {
            _ if self.current == DEAD => b.zero(&variable.ty.class().stamp()),
            (block, value) if block == self.current => value,
            _ => {
                let value = self.find(b, variable, self.current, line);
                self.write(variable, value);
                value
            }
        }
    }

    #[inline]
    fn known(&self, variable: Variable, block: u32) -> Option<NodeId> {
        match self.latest[variable.index as usize] {
            (latest, value) if latest == block => Some(value),
            _ => self.earlier.get(&(block, variable.index)).copied(),
        }
    }

    /// The variable's value at the end of `block`, or else the first block before it where that takes some work.
    #[inline]
    fn trace(&self, variable: Variable, mut block: u32) -> Result<NodeId, u32> {
        for _ in 0..4 {
            let data = &self.blocks[block as usize];
            match (self.known(variable, block), &data.predecessors[..]) {
                (Some(value), _) => return Ok(value),
                (None, &[only]) if !data.is_open => block = only,
                (None, _) => return Err(block),
            }
        }
        self.known(variable, block).ok_or(block)
    }

    fn find(&mut self, b: &mut Builder<'_, '_>, variable: Variable, block: u32, line: u32) -> NodeId {
        loop {
            match self.trace(variable, block) {
                Ok(value) => return value,
                Err(unknown) => self.search.push(unknown),
            }
            while let Some(&top) = self.search.last() {
                let value = self.known(variable, top).or_else(|| self.on_entry(b, variable, top, line));
                if let Some(value) = value {
                    self.earlier.insert((top, variable.index), value);
                    self.search.pop();
                }
            }
        }
    }

    /// The variable's value where `block` begins, unless blocks before it must be searched first.
    fn on_entry(&mut self, b: &mut Builder<'_, '_>, variable: Variable, block: u32, line: u32) -> Option<NodeId> {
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
