//! Orders the blocks and finds the loops. Where a loop can be entered past its header, the blocks from that side entry
//! round to the header are copied, until every loop has one entry.

use super::liveness::written_by;
use super::{Flow, Loop, MAX_INSTRUCTIONS};
use sargasso_ir::Bailout;

/// Each round of copying searches the whole method again. Real methods need one or two.
const MAX_ROUNDS: usize = 500;
/// A jump marks each loop that it leaves, so the graph grows with the square of the depth.
const MAX_NESTING: usize = 256;

/// A depth-first search of the blocks.
struct Search {
    /// For each block, the range of preorder numbers of itself and its descendants; empty if it is not reached.
    spans: Vec<(u32, u32)>,
    reverse_postorder: Vec<u32>,
    /// The edges to an ancestor, as the ancestor and the source.
    back_edges: Vec<(u32, u32)>,
}

impl Search {
    fn run(flow: &Flow, entry: u32) -> Self {
        const OPEN: u32 = u32::MAX;
        let mut search =
            Self { spans: vec![(0, 0); flow.blocks.len()], reverse_postorder: Vec::new(), back_edges: Vec::new() };
        let (mut stack, mut count) = (vec![(entry, flow.blocks[entry as usize].edges().rev())], 1);
        search.spans[entry as usize] = (0, OPEN);
        while let Some((block, edges)) = stack.last_mut() {
            match edges.next() {
                Some(to) if search.spans[to as usize].1 == 0 => {
                    (search.spans[to as usize], count) = ((count, OPEN), count + 1);
                    stack.push((to, flow.blocks[to as usize].edges().rev()));
                }
                Some(to) if search.spans[to as usize].1 == OPEN => search.back_edges.push((to, *block)),
                Some(_) => {}
                None => {
                    search.spans[*block as usize].1 = count;
                    search.reverse_postorder.push(*block);
                    stack.pop();
                }
            }
        }
        search.reverse_postorder.reverse();
        search.back_edges.sort_unstable_by_key(|&(header, _)| search.spans[header as usize].0);
        search
    }

    fn descends_from(&self, block: u32, ancestor: u32) -> bool {
        let (first, end) = self.spans[ancestor as usize];
        (first..end).contains(&self.spans[block as usize].0)
    }
}

/// The blocks of one loop, without its header, and the blocks outside that jump to them.
#[derive(Default)]
struct Body {
    blocks: Vec<u32>,
    side_entries: Vec<u32>,
}

impl Flow {
    pub(super) fn find_loops(&mut self, entry: u32) -> Result<(), Bailout> {
        for _ in 0..MAX_ROUNDS {
            let search = Search::run(self, entry);
            let Some(body) = self.mark_loops(&search)? else {
                self.order = search.reverse_postorder;
                self.find_written_locals();
                return Ok(());
            };
            self.copy_for_side_entries(&body);
            if self.blocks.iter().map(|block| block.instructions.len()).sum::<usize>() > MAX_INSTRUCTIONS {
                break;
            }
        }
        Err(Bailout::new("the method's irreducible loops are too large to copy"))
    }

    /// Records the loops, outer ones first, up to the first that has side entries, which it returns.
    fn mark_loops(&mut self, search: &Search) -> Result<Option<Body>, Bailout> {
        self.loops.clear();
        self.blocks.iter_mut().for_each(|block| block.in_loop = None);
        if search.back_edges.is_empty() {
            return Ok(None);
        }
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for &block in &search.reverse_postorder {
            self.blocks[block as usize].edges().for_each(|to| predecessors[to as usize].push(block));
        }
        for (edges, id) in search.back_edges.chunk_by(|a, b| a.0 == b.0).zip(0..) {
            let (header, mut body) = (edges[0].0, Body::default());
            let parent = self.blocks[header as usize].in_loop.replace(id);
            self.loops.push(Loop { header, parent, written: vec![0; self.words_per_set] });
            if self.loops_around(header).count() > MAX_NESTING {
                return Err(Bailout::new("the method's loops nest too deeply"));
            }
            let mut pending: Vec<u32> = edges.iter().map(|edge| edge.1).collect();
            while let Some(block) = pending.pop() {
                if !search.descends_from(block, header) {
                    body.side_entries.push(block);
                } else if self.blocks[block as usize].in_loop.replace(id) != Some(id) {
                    body.blocks.push(block);
                    pending.extend(&predecessors[block as usize]);
                }
            }
            if !body.side_entries.is_empty() {
                return Ok(Some(body));
            }
        }
        Ok(None)
    }

    fn copy_for_side_entries(&mut self, body: &Body) {
        let mut copy_of: Vec<u32> = (0..(self.blocks.len() + body.blocks.len()) as u32).collect();
        let first_copy = self.blocks.len() as u32;
        for &block in &body.blocks {
            copy_of[block as usize] = self.blocks.len() as u32;
            self.blocks.push(self.blocks[block as usize].clone());
        }
        for block in (first_copy..self.blocks.len() as u32).chain(body.side_entries.iter().copied()) {
            let block = &mut self.blocks[block as usize];
            block
                .successors
                .iter_mut()
                .chain(block.handlers.iter_mut().map(|handler| &mut handler.1))
                .for_each(|to| *to = copy_of[*to as usize]);
        }
    }

    fn find_written_locals(&mut self) {
        for &block in &self.order {
            let Some(id) = self.blocks[block as usize].in_loop else { continue };
            for index in self.blocks[block as usize].instructions.clone() {
                written_by(self.listing.instructions[index].1)
                    .for_each(|local| self.loops[id as usize].written[local / 64] |= 1 << (local % 64));
            }
        }
        for id in (0..self.loops.len()).rev() {
            let (outer, inner) = self.loops.split_at_mut(id);
            if let Some(parent) = inner[0].parent {
                outer[parent as usize]
                    .written
                    .iter_mut()
                    .zip(&inner[0].written)
                    .for_each(|(all, written)| *all |= written);
            }
        }
    }
}
