//! Control flow: plain blocks with jumps, and the structured forms that are made of them.

use crate::arithmetic::{ALL, INTEGERS};
use crate::builder::{Core, Outcome};
use crate::ssa::DEAD;
use crate::{Block, FunctionBuilder, Operand, Type, Value, Variable};
use hashbrown::HashMap;
use sargasso_ir::nodes::{Return, SwitchTable, Truncate};
use sargasso_ir::{NodeId, Path, Probability};
use std::sync::Arc;

/// How often a loop goes on if nothing says otherwise.
const REPEATS: Probability = Probability::new(0.9);

/// # Control flow
impl FunctionBuilder<'_, '_> {
    /// Returns a value.
    #[track_caller]
    pub fn ret(&self, value: impl Into<Operand>) {
        self.run("ret", |core| {
            let value = core.input(value.into(), core.result.ok_or("the function has no result")?)?;
            core.leave(Return { value: Some(value) })
        });
    }

    /// Returns from a function that has no result.
    #[track_caller]
    pub fn ret_void(&self) {
        self.run("ret_void", |core| match core.result {
            Some(ty) => Err(format!("the function must return {ty}")),
            None => core.leave(Return { value: None }),
        });
    }

    /// Runs `then` if the condition holds.
    #[track_caller]
    pub fn if_then(&self, condition: impl Into<Operand>, then: impl FnOnce()) {
        self.if_else(condition, then, || {});
    }

    /// Runs `then` if the condition holds, and else `otherwise`.
    #[track_caller]
    pub fn if_else(&self, condition: impl Into<Operand>, then: impl FnOnce(), otherwise: impl FnOnce()) {
        let (other, from, done) = self.run("if_else", |core| core.begin_if(condition.into()));
        then();
        self.run("if_else", |core| core.jump(done).map(|()| core.follow(other, from)));
        otherwise();
        self.run("if_else", |core| core.join(done));
    }

    /// The value that `then` builds if the condition holds, and else that of `otherwise`. Only that one is computed.
    #[track_caller]
    pub fn choose<T: Into<Operand>, U: Into<Operand>>(
        &self,
        condition: impl Into<Operand>,
        then: impl FnOnce() -> T,
        otherwise: impl FnOnce() -> U,
    ) -> Value {
        let (other, from, done) = self.run("choose", |core| core.begin_if(condition.into()));
        let first = then().into();
        // The first side stays open until the type is known, which a constant takes from the other.
        let (first, path, block) = self.run("choose", |core| {
            let first = if first.fixed_type().is_some() { core.operand(first, None)?.into() } else { first };
            let open = (Some(first), core.b.suspend(), core.ssa.current);
            core.follow(other, from);
            Ok(open)
        });
        let second = otherwise().into();
        self.run("choose", |core| {
            let first = first.unwrap_or(Operand::Dead);
            let ty = first
                .fixed_type()
                .or(second.fixed_type())
                .map_or_else(|| core.pair(first, second, ALL).map(|both| both.0.ty), Ok)?;
            let result = core.declare(ty);
            core.assign(result, second)?;
            core.jump(done)?;
            core.b.resume(path);
            core.ssa.current = block;
            core.assign(result, first)?;
            core.join(done)?;
            core.operand(result.into(), None)
        })
    }

    /// Runs `body` again and again, until it leaves with [`FunctionBuilder::break_loop`], a jump or a return.
    #[track_caller]
    pub fn forever(&self, body: impl FnOnce()) {
        let exits = self.run("forever", Core::begin_loop);
        body();
        self.run("forever", Core::end_round);
        self.run("forever", |core| core.end_loop(exits));
    }

    /// Runs `body` while the value that `condition` builds is true.
    #[track_caller]
    pub fn while_loop<T: Into<Operand>>(&self, condition: impl FnOnce() -> T, body: impl FnOnce()) {
        let exits = self.run("while_loop", Core::begin_loop);
        let condition = condition().into();
        self.run("while_loop", |core| core.leave_unless(condition, exits.1));
        body();
        self.run("while_loop", Core::end_round);
        self.run("while_loop", |core| core.end_loop(exits));
    }

    /// Runs `body` with each integer from `start` up to just before `end`.
    #[track_caller]
    pub fn for_range(&self, start: impl Into<Operand>, end: impl Into<Operand>, body: impl FnOnce(Value)) {
        let (counter, end, exits): (Variable, Value, _) = self.run("for_range", |core| {
            let (start, end) = core.pair(start.into(), end.into(), INTEGERS)?;
            let counter = core.declare(start.ty);
            core.assign(counter, start.into())?;
            Ok((counter, end, core.begin_loop()?))
        });
        let goes_on = self.lt(counter, end);
        self.run("for_range", |core| core.leave_unless(goes_on.into(), exits.1));
        let current = self.get(counter);
        body(current);
        self.run("for_range", Core::end_round);
        self.set(counter, self.add(counter, 1));
        self.run("for_range", |core| core.end_loop(exits));
    }

    /// Leaves the innermost `forever`, `while_loop` or `for_range`.
    #[track_caller]
    pub fn break_loop(&self) {
        self.run("break_loop", |core| core.jump(core.innermost_loop()?[1]));
    }

    /// Goes on with the next round of the innermost `forever`, `while_loop` or `for_range`.
    #[track_caller]
    pub fn continue_loop(&self) {
        self.run("continue_loop", |core| core.jump(core.innermost_loop()?[0]));
    }

    /// Runs the case whose key equals an integer. `case` builds each, with `Some` index into `keys` or `None` for all
    /// other values. No case falls into the next.
    #[track_caller]
    pub fn switch(&self, value: impl Into<Operand>, keys: &[i64], mut case: impl FnMut(Option<usize>)) {
        let (cases, [default, done]) = self.run("switch", |core| {
            let (cases, others) =
                (Vec::from_iter(keys.iter().map(|&key| (key, core.add_block()))), [(); 2].map(|()| core.add_block()));
            core.jump_table(value.into(), &cases, others[0]).map(|()| (cases, others))
        });
        let indexed = cases.iter().enumerate().map(|(index, &(_, block))| (Some(index), block));
        for (index, block) in indexed.chain([(None, default)]) {
            self.run("switch", |core| core.begin_sealed(block));
            case(index);
            self.run("switch", |core| core.jump(done));
        }
        self.run("switch", |core| core.begin_sealed(done));
    }

    /// A new block. Jumps between blocks can form any shape, such as a loop with several entries.
    #[track_caller]
    pub fn block(&self) -> Block {
        self.run("block", |core| Ok(core.add_block()))
    }

    /// Builds on in a block. The current one must have ended, and each is built once.
    #[track_caller]
    pub fn switch_to(&self, block: Block) {
        self.run("switch_to", |core| core.begin(block));
    }

    /// Promises that no more jumps to a block will be built. That is never needed, but before
    /// [`FunctionBuilder::switch_to`] it saves compile time, and lets a checkpoint reach into the block.
    #[track_caller]
    pub fn seal(&self, block: Block) {
        self.run("seal", |core| core.check_owner(block.owner, "block").map(|()| core.ssa.seal(block.index)));
    }

    /// Ends the current block by going to another.
    #[track_caller]
    pub fn jump(&self, target: Block) {
        self.run("jump", |core| core.jump(target));
    }

    /// Goes to `target` if the condition holds, and builds on where it does not.
    #[track_caller]
    pub fn jump_if(&self, condition: impl Into<Operand>, target: Block) {
        self.run("jump_if", |core| {
            let paths = core.split(condition.into(), Probability::EVEN)?;
            core.jump_or_follow(paths, target)
        });
    }

    /// Ends the current block by going to `then` if the condition holds, and else to `otherwise`.
    #[track_caller]
    pub fn branch(&self, condition: impl Into<Operand>, then: Block, otherwise: Block) {
        self.run("branch", |core| {
            let paths = core.split(condition.into(), Probability::EVEN)?;
            core.jump_along(paths.into_iter().zip([then, otherwise]))
        });
    }

    /// Ends the current block by going to the block whose key equals an integer, or else to `default`. The key of a
    /// `U64` is its bits.
    #[track_caller]
    pub fn jump_table(&self, value: impl Into<Operand>, cases: &[(i64, Block)], default: Block) {
        self.run("jump_table", |core| core.jump_table(value.into(), cases, default));
    }

    /// Whether control can reach the current place, as far as the builder knows.
    pub fn is_reachable(&self) -> bool {
        self.0.borrow().b.is_reachable()
    }
}

impl Core<'_, '_> {
    /// Ends the current path in a sink.
    pub fn end(&mut self, sink: impl sargasso_ir::Node) -> Outcome {
        self.check_not_leaving_cleanup(|_| false)?;
        self.b.put(sink);
        self.ssa.current = DEAD;
        Ok(())
    }

    /// Ends the current path by returning or throwing to the caller.
    pub fn leave(&mut self, sink: impl sargasso_ir::Node) -> Outcome {
        self.unlock_for(None);
        self.end(sink)
    }

    pub fn add_block(&mut self) -> Block {
        Block { index: self.ssa.add_block(self.line()), owner: self.owner }
    }

    pub fn jump(&mut self, target: Block) -> Outcome {
        self.check_owner(target.owner, "block")?;
        self.check_not_leaving_cleanup(|start| target.index >= start)?;
        self.unlock_for(Some(target.index));
        Ok(self.ssa.jump(&mut self.b, target.index)?)
    }

    fn begin(&mut self, block: Block) -> Outcome {
        self.check_owner(block.owner, "block")?;
        if self.b.is_reachable() {
            return Err("the block before must first end with a jump or a `ret`".to_owned());
        }
        Ok(self.ssa.begin(&mut self.b, block.index)?)
    }

    pub fn begin_sealed(&mut self, block: Block) -> Outcome {
        self.ssa.seal(block.index);
        self.begin(block)
    }

    /// Makes the last jump to a block, and builds on there.
    pub fn join(&mut self, block: Block) -> Outcome {
        self.jump(block)?;
        self.begin_sealed(block)
    }

    /// Ends the current path in a branch. Returns the paths on which the condition holds and fails.
    pub fn split(&mut self, condition: Operand, by_default: Probability) -> Outcome<[Option<Path>; 2]> {
        let value = self.typed(condition, Type::Bool)?;
        let condition = self.as_condition(value);
        Ok(self.b.branch(condition, value.probability.unwrap_or(by_default)))
    }

    /// Builds on where the condition holds. Returns the other path, the block that both leave, and one to join in.
    fn begin_if(&mut self, condition: Operand) -> Outcome<(Option<Path>, u32, Block)> {
        let ([taken, other], from) = (self.split(condition, Probability::EVEN)?, self.ssa.current);
        self.follow(taken, from);
        Ok((other, from, self.add_block()))
    }

    /// Builds on along a path that has left the block `from`.
    pub fn follow(&mut self, path: Option<Path>, from: u32) {
        self.b.resume(path);
        self.ssa.fork(&self.b, from);
    }

    /// Leads each of the paths that leave the current block to its target.
    fn jump_along(&mut self, edges: impl IntoIterator<Item = (Option<Path>, Block)>) -> Outcome {
        let from = self.ssa.current;
        edges.into_iter().try_for_each(|(path, target)| {
            self.b.resume(path);
            self.ssa.current = from;
            self.jump(target)
        })
    }

    /// Leads the first path to `target`, and builds on along the second.
    fn jump_or_follow(&mut self, [leaves, stays]: [Option<Path>; 2], target: Block) -> Outcome {
        let from = self.ssa.current;
        self.jump_along([(leaves, target)])?;
        self.follow(stays, from);
        Ok(())
    }

    /// Returns the loop's header and the block after it.
    fn begin_loop(&mut self) -> Outcome<(Block, Block)> {
        let [header, next, done] = [(); 3].map(|()| self.add_block());
        self.loops.push([next, done]);
        self.jump(header)?;
        self.begin(header)?;
        Ok((header, done))
    }

    fn innermost_loop(&self) -> Outcome<[Block; 2]> {
        Ok(*self.loops.last().ok_or("there is no loop around it")?)
    }

    fn leave_unless(&mut self, condition: Operand, done: Block) -> Outcome {
        let [stays, leaves] = self.split(condition, REPEATS)?;
        self.jump_or_follow([leaves, stays], done)
    }

    fn end_round(&mut self) -> Outcome {
        self.join(self.innermost_loop()?[0])
    }

    fn end_loop(&mut self, (header, done): (Block, Block)) -> Outcome {
        self.loops.pop();
        self.jump(header)?;
        self.begin_sealed(done)
    }

    fn jump_table(&mut self, value: Operand, cases: &[(i64, Block)], default: Block) -> Outcome {
        let value = self.one(value, INTEGERS)?;
        let mut cases = cases.to_vec();
        cases.sort_unstable_by_key(|&(key, _)| key);
        if let Some(pair) = cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(format!("the key {} is given twice", pair[0].0));
        }
        if value.ty.size() == 8 {
            return self.wide_table(value.node, &cases, default);
        }
        let (min, max) = value.ty.range();
        match cases.iter().find(|&&(key, _)| !(min..=max).contains(&key.into())) {
            Some((key, _)) => Err(format!("the key {key} does not fit {}", value.ty)),
            None => self.narrow_table(value.node, &cases, default),
        }
    }

    /// Switches on the high half, and then on the low one.
    fn wide_table(&mut self, value: NodeId, sorted: &[(i64, Block)], default: Block) -> Outcome {
        let groups: Vec<_> = sorted.chunk_by(|a, b| a.0 >> 32 == b.0 >> 32).collect();
        let by_high: Vec<_> = groups.iter().map(|group| (group[0].0 >> 32, self.add_block())).collect();
        let shifted = self.b.shift_right(value, 32, true);
        let [high, low] = [shifted, value].map(|value| self.b.add(Truncate { value }));
        self.narrow_table(high, &by_high, default)?;
        groups.into_iter().zip(by_high).try_for_each(|(group, (_, block))| {
            self.begin_sealed(block)?;
            self.narrow_table(low, group, default)
        })
    }

    /// The keys count by their low 32 bits.
    fn narrow_table(&mut self, value: NodeId, cases: &[(i64, Block)], default: Block) -> Outcome {
        let (mut targets, mut numbers) = (vec![default], HashMap::<Block, u32>::from([(default, 0)]));
        let mut number = |block| {
            *numbers.entry(block).or_insert_with(|| {
                targets.push(block);
                targets.len() as u32 - 1
            })
        };
        let mut cases: Vec<_> = cases.iter().map(|&(key, block)| (key as i32, number(block))).collect();
        cases.sort_unstable();
        let probabilities = vec![Probability::new(1.0 / targets.len() as f32); targets.len()];
        let paths = self.b.switch(value, Arc::new(SwitchTable { cases, default: 0, probabilities }));
        self.jump_along(paths.into_iter().zip(targets))
    }
}
