//! Builds a method's graph by running its bytecode on nodes instead of values, one block after the other.
//!
//! A block that nothing reaches is never parsed, so what profiles and constants prune costs no time.

mod arithmetic;
mod branches;
mod checks;
mod entry;
mod frame;
mod invokes;
mod objects;

pub use entry::{parse_callee, parse_root};
pub use frame::is_wide;

use crate::bytecode::{Instruction, malformed};
use crate::flow::{self, Flow};
use crate::{BasicType, Java, Metadata};
use frame::Frame;
use sargasso_ir::runtime::{Call, Handler};
use sargasso_ir::{Bailout, Builder, Label, Loop, NodeId, Position};

type Outcome<T = ()> = Result<T, Bailout>;

/// The jumps to a block, and the depth of the stack that they bring.
#[derive(Default)]
struct Entry {
    label: Label,
    depth: usize,
}

struct Parser<'a, 'g, 'w> {
    java: &'a Java,
    metadata: &'a dyn Metadata,
    b: &'a mut Builder<'g, 'w>,
    flow: &'a Flow,
    /// The call that is being inlined.
    call: Option<&'a Call>,
    /// Where exceptions go that the method does not catch.
    handler: Handler<'a>,
    frame: Frame,
    entries: Vec<Entry>,
    loops: Vec<Option<Loop>>,
    /// The `MonitorId` of each `monitorenter`, by offset.
    monitors: Vec<(u32, NodeId)>,
    returned: Label,
    /// The receiver of a constructor that has written a final field.
    published: Option<NodeId>,
    receiver: Option<NodeId>,
    profile: branches::MethodProfile,
    scope: u32,
    block: u32,
    /// The index in the block of the instruction being parsed.
    position: usize,
    bci: u32,
}

impl Parser<'_, '_, '_> {
    /// Parses all that can be reached from the current path and frame, which enter the first block.
    fn run(&mut self) -> Outcome {
        let flow = self.flow;
        self.jump_forward(flow.order[0])?;
        flow.order.iter().try_for_each(|&block| self.parse_block(block))
    }

    fn parse_block(&mut self, block: u32) -> Outcome {
        let Entry { label, depth } = std::mem::take(&mut self.entries[block as usize]);
        self.move_to(block, 0);
        let Some(values) = self.b.bind(label) else { return Ok(()) };
        self.frame.restore(&values, depth);
        if let Some(id) = self.flow.loop_headed_by(block) {
            self.begin_loop(id, &values, depth);
        }
        let instructions = self.flow.instructions_of(block);
        for (position, &(_, instruction)) in instructions.iter().enumerate() {
            self.move_to(block, position);
            self.frame.begin_instruction();
            self.instruction(instruction)?;
            self.check_size()?;
            if !self.b.is_reachable() {
                return Ok(());
            }
        }
        self.go_to(self.successor(0))
    }

    #[inline]
    fn move_to(&mut self, block: u32, position: usize) {
        (self.block, self.position, self.bci) = (block, position, self.flow.instructions_of(block)[position].0);
        self.b.set_current_position(Position { scope: self.scope, offset: self.bci });
    }

    fn begin_loop(&mut self, id: u32, values: &[NodeId], depth: usize) {
        let (locals, written) = (self.frame.local_count(), &self.flow.loops[id as usize].written);
        let the_loop = self.b.begin_loop(values, |slot| slot >= locals || flow::contains(written, slot));
        self.frame.restore(&the_loop.values, depth);
        self.loops[id as usize] = Some(the_loop);
        self.checkpoint();
        // A JVM takes a safepoint's state at an `athrow` to mean that the exception is already on its way.
        if matches!(self.flow.instructions_of(self.block)[0].1, Instruction::Throw) {
            let never = self.b.truth(false);
            self.guard_for_interpreter(never);
        }
    }

    fn instruction(&mut self, instruction: Instruction) -> Outcome {
        match instruction {
            Instruction::Push(literal) => {
                let value = self.b.literal(literal);
                self.push(value)
            }
            Instruction::LoadConstant { index, .. } => self.load_constant(index),
            Instruction::Load(basic, local) => self.push(self.local(basic, local)?),
            Instruction::Store(basic, local) => self.store(basic, local),
            Instruction::Increment(local, step) => {
                let value = self.local(BasicType::Int, local)?;
                self.frame.set_local(local, self.b.add_constant(value, step.into()), 1);
                Ok(())
            }
            Instruction::LoadElement(element) => self.load_element(element),
            Instruction::StoreElement(element) => self.store_element(element),
            Instruction::Shuffle(popped, pushed) => self.frame.shuffle(popped.into(), pushed),
            Instruction::Arithmetic(basic, operator) => self.arithmetic(basic, operator),
            Instruction::Negate(basic) => self.negate(basic),
            Instruction::Convert(from, to) => self.convert(from, to),
            Instruction::Compare(basic, for_nan) => self.compare(basic, for_nan),
            Instruction::Branch(operands, relation, _) => self.branch(operands, relation),
            Instruction::Goto(_) => Ok(()),
            Instruction::Jsr(_) => self.call_subroutine(),
            Instruction::Ret(local) => self.leave_subroutine(local),
            Instruction::Switch(index) => self.switch(&self.flow.listing.switches[index as usize]),
            Instruction::Return(basic) => self.leave(basic),
            Instruction::Field(usage, index) => self.access_field(usage, index),
            Instruction::Invoke(kind, operand) => self.invoke(kind, operand),
            Instruction::New(index) => self.new_object(index),
            Instruction::NewPrimitiveArray(element) => self.new_array(Some(crate::Element::Primitive(element))),
            Instruction::NewReferenceArray(index) => self.new_array(self.class_at(index).map(crate::Element::Class)),
            Instruction::NewMultiArray(index, dimensions) => self.new_multi_array(index, dimensions.into()),
            Instruction::ArrayLength => self.array_length(),
            Instruction::Throw => self.throw(),
            Instruction::CheckCast(index) => self.check_cast(index),
            Instruction::InstanceOf(index) => self.instance_of(index),
            Instruction::MonitorEnter => self.enter_monitor(),
            Instruction::MonitorExit => self.exit_monitor(),
        }
    }

    fn successor(&self, index: usize) -> u32 {
        self.flow.blocks[self.block as usize].successors[index]
    }

    /// Ends the current path by entering a block with the current frame.
    fn go_to(&mut self, target: u32) -> Outcome {
        if !self.b.is_reachable() {
            return Ok(());
        }
        let flow = self.flow;
        self.leave_loops(|id| flow.loops_around(target).any(|around| around == id));
        let Some(id) =
            flow.loop_headed_by(target).filter(|&id| flow.loops_around(self.block).any(|around| around == id))
        else {
            return self.jump_forward(target);
        };
        let values = self.values_for(target)?;
        let the_loop = self.loops[id as usize].as_ref().filter(|the_loop| the_loop.values.len() == values.len());
        self.b.continue_loop(the_loop.ok_or_else(|| malformed("the stack's depth changes in a loop"))?, &values);
        Ok(())
    }

    /// Marks the exits of the loops around the current block, up to the first that the path `stays_in`.
    fn leave_loops(&mut self, stays_in: impl Fn(u32) -> bool) {
        for id in self.flow.loops_around(self.block).take_while(|&id| !stays_in(id)) {
            self.loops[id as usize].iter().for_each(|the_loop| self.b.exit_loop(the_loop));
        }
    }

    fn jump_forward(&mut self, target: u32) -> Outcome {
        let (values, entry) = (self.values_for(target)?, &mut self.entries[target as usize]);
        if entry.label.is_used() && entry.depth != self.frame.depth() {
            return Err(malformed("paths meet with stacks of different depths"));
        }
        entry.depth = self.frame.depth();
        self.b.jump(&mut entry.label, &values);
        Ok(())
    }
}
