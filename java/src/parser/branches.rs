//! Parses branches, switches and subroutines. A path that the profile has never seen becomes a guard.

use super::{Outcome, Parser};
use crate::bytecode::{Cases, Instruction, Operands, Relation};
use crate::{BasicType, Counts, Guess};
use hashbrown::HashMap;
use sargasso_ir::nodes::{Deoptimize, IsNull, Reason, SameReference, SwitchTable, Trap, TypeTest};
use sargasso_ir::{NodeId, Probability, ReferenceStamp};
use std::cell::OnceCell;
use std::sync::Arc;

/// What is worked out once from a method's profile, when it is first needed.
#[derive(Default)]
pub struct MethodProfile {
    entries: OnceCell<u64>,
}

/// What a condition proves of a reference.
#[derive(Clone, Copy)]
pub struct Proof {
    pub value: NodeId,
    pub fact: ReferenceStamp,
    /// The outcome that proves it.
    pub when: bool,
}

impl<'a> Parser<'a, '_, '_> {
    /// The instruction after the current one, if that is in the same block.
    pub(super) fn next_instruction(&self) -> Option<&'a (u32, Instruction)> {
        self.flow.instructions_of(self.block).get(self.position + 1)
    }

    /// How often the current instruction runs for each entry into the method being compiled.
    pub(super) fn frequency(&self) -> f32 {
        let entries = *self.profile.entries.get_or_init(|| self.count_entries());
        let own = self
            .metadata
            .counts(self.flow.id, self.bci)
            .filter(|_| entries > 0)
            .map_or(0.5, |counts| counts.executed as f32 / entries as f32);
        own * self.call.map_or(1.0, |call| call.frequency)
    }

    /// The count of the first instruction that has one, less the jumps back to it.
    fn count_entries(&self) -> u64 {
        let (flow, instructions) = (self.flow, &self.flow.listing.instructions);
        let is_counted = |&&(_, instruction): &&(u32, Instruction)| {
            matches!(instruction, Instruction::Invoke(..)) || flow.listing.targets(instruction).next().is_some()
        };
        let Some(&(first, _)) = instructions.iter().find(is_counted) else { return 0 };
        let counts = |bci| self.metadata.counts(flow.id, bci).unwrap_or_default();
        let goes_back = |&&(bci, instruction): &&(u32, Instruction)| {
            bci >= first && flow.listing.targets(instruction).any(|target| target <= first)
        };
        let repeats: u64 = if flow.loops.is_empty() {
            0
        } else {
            instructions.iter().filter(goes_back).map(|&(bci, _)| counts(bci).taken).sum()
        };
        let executed = counts(first).executed;
        executed.saturating_sub(repeats).max(executed.min(1))
    }

    pub(super) fn branch(&mut self, operands: Operands, relation: Relation) -> Outcome {
        let condition = match operands {
            Operands::IntWithZero | Operands::Ints => {
                let y = if operands == Operands::Ints { self.pop(BasicType::Int)? } else { self.b.i32(0) };
                let x = self.pop(BasicType::Int)?;
                self.relate_ints(relation, x, y)
            }
            Operands::References => {
                let (y, x) = (self.pop(BasicType::Reference)?, self.pop(BasicType::Reference)?);
                let same = self.b.add(SameReference { x, y });
                if relation == Relation::Equal { same } else { self.b.not(same) }
            }
            Operands::ReferenceWithNull => {
                let value = self.pop(BasicType::Reference)?;
                let (is_null, jumps_on_null) = (self.b.add(IsNull { value }), relation == Relation::Equal);
                let condition = if jumps_on_null { is_null } else { self.b.not(is_null) };
                let proof = Proof { value, fact: ReferenceStamp::NON_NULL, when: !jumps_on_null };
                return self.branch_proving(condition, self.bci, Some(proof));
            }
        };
        self.branch_on(condition, self.bci)
    }

    /// Ends the block with the branch at `bci`, which jumps if `condition` holds.
    pub(super) fn branch_on(&mut self, condition: NodeId, bci: u32) -> Outcome {
        // An inlined predicate may have left a type test.
        let (test, when) = self.b.without_not(condition);
        let proof = self.b.get::<TypeTest>(test).map(|test| Proof { value: test.object, fact: test.accepted(), when });
        self.branch_proving(condition, bci, proof)
    }

    pub(super) fn branch_proving(&mut self, condition: NodeId, bci: u32, proof: Option<Proof>) -> Outcome {
        if let Some(jumps) = self.b.as_truth(condition) {
            return self.go_to(self.successor(jumps.into()));
        }
        let Counts { executed, taken, .. } = self.metadata.counts(self.flow.id, bci).unwrap_or_default();
        let always = (executed > 0 && (taken == 0 || taken == executed)).then_some(taken > 0);
        if let Some(jumps) = always
            && let Some(trap) = self.speculate_unreached(bci)
        {
            return self.prune(condition, jumps, trap, proof);
        }
        let probability = Probability::new((taken as f32 + 0.5) / (executed as f32 + 1.0));
        let [jumping, falling] = self.b.branch(condition, probability);
        for (jumps, path) in [(false, falling), (true, jumping)] {
            self.b.resume(path);
            match proof.filter(|proof| proof.when == jumps) {
                Some(Proof { value, fact, .. }) => {
                    let refined = self.b.assume(value, fact);
                    self.frame.refine(value, refined);
                    self.go_to(self.successor(jumps.into()))?;
                    self.frame.refine(refined, value);
                }
                None => self.go_to(self.successor(jumps.into()))?,
            }
        }
        Ok(())
    }

    fn speculate_unreached(&self, bci: u32) -> Option<Trap> {
        self.metadata
            .has_mature_profile(self.flow.id)
            .then(|| self.speculate_at(bci, Guess::Passes(Reason::Unreached), Reason::Unreached))?
    }

    /// Builds only the side of the branch that has been seen.
    fn prune(&mut self, condition: NodeId, jumps: bool, mut trap: Trap, proof: Option<Proof>) -> Outcome {
        let holds = if jumps { condition } else { self.b.not(condition) };
        self.checkpoint();
        match proof.filter(|proof| proof.when == jumps) {
            Some(Proof { value, fact, .. }) => {
                // As a null check, it can merge into the next access.
                if fact == ReferenceStamp::NON_NULL {
                    trap.reason = Reason::NullCheck;
                }
                let refined = self.b.guarded(value, holds, trap, fact);
                self.frame.refine(value, refined);
            }
            None => _ = self.b.guard(holds, trap),
        }
        self.go_to(self.successor(jumps.into()))
    }

    pub(super) fn switch(&mut self, switch: &Cases) -> Outcome {
        let value = self.pop(BasicType::Int)?;
        let blocks = &self.flow.blocks[self.block as usize].successors;
        let counts = self.metadata.switch_counts(self.flow.id, self.bci).filter(|counts| counts.len() == blocks.len());
        let count = |index: usize| counts.as_ref().map_or(0, |counts| counts[index]);
        let mut block_counts = HashMap::<u32, u64>::new();
        blocks.iter().enumerate().for_each(|(index, &block)| *block_counts.entry(block).or_default() += count(index));
        let total: u64 = block_counts.values().sum();
        let has_unseen = total > 0 && block_counts.values().any(|&count| count == 0) && self.b.as_int(value).is_none();
        let trap = has_unseen.then(|| self.speculate_unreached(self.bci)).flatten();

        // Each distinct target is a successor, in order of appearance. All that are pruned are one.
        let (mut targets, mut indices) = (Vec::new(), HashMap::new());
        let mut successor_of = |block: u32| {
            let target = (trap.is_none() || block_counts[&block] > 0).then_some(block);
            *indices.entry(target).or_insert_with(|| {
                targets.push(target);
                targets.len() as u32 - 1
            })
        };
        let cases =
            switch.cases.iter().zip(&blocks[1..]).map(|(&(key, _), &block)| (key, successor_of(block))).collect();
        let default = successor_of(blocks[0]);
        let share = |target: &Option<u32>| {
            target
                .map_or(0.0, |block| (block_counts[&block] as f32 + 0.5) / (total as f32 + 0.5 * targets.len() as f32))
        };
        let probabilities = targets.iter().map(share).map(Probability::new).collect();
        let paths = self.b.switch(value, Arc::new(SwitchTable { cases, default, probabilities }));
        for (target, path) in targets.into_iter().zip(paths) {
            self.b.resume(path);
            match (target, trap) {
                (Some(block), _) => self.go_to(block)?,
                (None, trap) => self.deoptimize(trap.unwrap_or(Trap::new(Reason::Unreached))),
            }
        }
        Ok(())
    }

    pub(super) fn deoptimize(&mut self, trap: Trap) {
        self.checkpoint();
        self.b.append(Deoptimize { state: None, trap });
    }

    /// A return address is the offset to return to, as in HotSpot's interpreter.
    pub(super) fn call_subroutine(&mut self) -> Outcome {
        let next = self.flow.listing.instructions.get(self.flow.blocks[self.block as usize].instructions.end);
        let address = self.b.i32(next.map_or(self.flow.method.code_size, |next| next.0) as i32);
        self.push(address)
    }

    /// This copy of the subroutine returns to one place. A `ret` that skips a caller is left to the interpreter.
    pub(super) fn leave_subroutine(&mut self, local: u16) -> Outcome {
        let address = self.local(BasicType::Int, local)?;
        let expected = self.flow.start_of(self.successor(0));
        let as_expected = self.b.equals_constant(address, expected.into());
        self.guard_for_interpreter(as_expected);
        Ok(())
    }
}
