//! Decides which blocks need code and in what order, and emits the jumps between them.

use super::{Emitter, Job, Outcome};
use crate::operation::Op;
use crate::{Assemble, Label, Machine};

/// A hot loop starts at a multiple of this, so that it spans few fetch blocks.
const LOOP_ALIGNMENT: u8 = 16;
/// The frequency from which a loop is worth its padding.
const ALIGNED_FREQUENCY: f32 = 4.0;

#[derive(Default)]
pub struct BlockPlan {
    /// For each block, the label of its code, or of the code that it only jumps to.
    labels: Vec<Label>,
    /// For each block, itself or the block that it only jumps to.
    targets: Vec<u32>,
    /// The blocks that need code, each with whether it is aligned.
    order: Vec<(u32, bool)>,
}

impl BlockPlan {
    pub fn compute<M: Machine>(&mut self, job: &Job<'_, M>, a: &mut M::Assembler) {
        let count = job.lir.blocks.len() as u32;
        self.targets.clear();
        self.targets.extend(0..count);
        for block in (1..count).rev().filter(|&block| only_jumps(job, block)) {
            let target = self.final_target(job.lir.successors_of(block)[0]);
            self.targets[block as usize] = target;
        }
        (0..count).for_each(|block| self.targets[block as usize] = self.final_target(block));
        self.labels.clear();
        self.labels.extend((0..count).map(|_| a.label()));
        self.order.clear();
        self.order
            .extend((0..count).filter(|&block| self.targets[block as usize] == block).map(|block| (block, false)));
        (0..self.order.len()).rev().for_each(|place| self.shape_loop(job, place));
    }

    fn final_target(&self, mut block: u32) -> u32 {
        while self.targets[block as usize] != block {
            block = self.targets[block as usize];
        }
        block
    }

    /// If a loop starts at `place`, aligns its top. A test at its top moves to its bottom, which saves a jump each time
    /// round.
    fn shape_loop<M: Machine>(&mut self, job: &Job<'_, M>, place: usize) {
        let (lir, header) = (job.lir, self.order[place].0);
        let Some(blocks) = lir.blocks[header as usize].loop_blocks.clone().filter(|blocks| blocks.start == header)
        else {
            return;
        };
        let length = self.order[place..].iter().take_while(|(block, _)| blocks.contains(block)).count();
        let last = self.order[place + length - 1].0;
        let jumps_back = matches!(*lir.successors_of(last), [target] if self.targets[target as usize] == header);
        let tests_at_top = matches!(*lir.successors_of(header), [a, b] if blocks.contains(&a) != blocks.contains(&b));
        if jumps_back && tests_at_top && place > 0 {
            self.order[place..place + length].rotate_left(1);
        }
        let info = &lir.blocks[header as usize];
        self.order[place].1 |= !info.is_cold && info.frequency >= ALIGNED_FREQUENCY;
    }
}

fn only_jumps<M: Machine>(job: &Job<'_, M>, block: u32) -> bool {
    let instructions = &job.lir.blocks[block as usize].instructions;
    let is_header = job.lir.predecessors_of(block).iter().any(|&from| from >= block);
    matches!(job.selection.operations[instructions.start as usize], Op::Jump)
        && job.allocation.moves_before(instructions.start).is_empty()
        && !is_header
}

impl<M: Machine> Emitter<'_, M> {
    pub(super) fn blocks(&mut self) -> Outcome {
        let plan = self.plan;
        for (place, &(block, aligned)) in plan.order.iter().enumerate() {
            if aligned {
                self.a.align(LOOP_ALIGNMENT, 0);
            }
            self.a.bind(plan.labels[block as usize]);
            (self.block, self.next_block) = (block, plan.order.get(place + 1).map(|next| next.0));
            self.job.lir.blocks[block as usize].instructions.clone().try_for_each(|index| self.instruction(index))?;
        }
        Ok(())
    }

    /// The block whose code runs when the current one takes its successor at `index`.
    pub(super) fn successor(&self, index: u32) -> u32 {
        self.plan.targets[self.job.lir.successors_of(self.block)[index as usize] as usize]
    }

    pub(super) fn label_of(&self, block: u32) -> Label {
        self.plan.labels[block as usize]
    }

    pub(super) fn branch(&mut self, check: M::Check) {
        let (if_true, if_false) = (self.successor(0), self.successor(1));
        let frequency =
            |index: usize| self.job.lir.blocks[self.job.lir.successors_of(self.block)[index] as usize].frequency;
        let negate =
            self.next_block == Some(if_true) || self.next_block != Some(if_false) && frequency(1) > frequency(0);
        let (check, taken, other) = if negate { (!check, if_false, if_true) } else { (check, if_true, if_false) };
        let target = self.label_of(taken);
        M::jump_if(self, check, target);
        self.jump_to(other);
    }

    pub(super) fn jump_to(&mut self, block: u32) {
        if self.next_block != Some(block) {
            self.a.jump(self.plan.labels[block as usize]);
        }
    }
}
