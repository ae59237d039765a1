//! The part of instruction selection that is the same on every target.
//!
//! Nodes are visited last to first. A floating node is selected only if some instruction has asked for its value, so
//! one that was folded into all its users, as an address or an immediate, costs nothing.

mod calls;
mod rules;
mod states;

pub use rules::Rules;

use crate::operation::{Op, OpOf, StubCall};
use crate::{Access, Block, Constant, Constraint, Conventions, Instruction, Lir, Machine, Mode, Operand, Origin};
use crate::{Stop, Value};
use sargasso_ir::analysis::{BlockId, Schedule};
use sargasso_ir::nodes::*;
use sargasso_ir::{Bailout, Graph, Location, NodeId, NodeMap, Position, Role, ValueClass};
use std::sync::Arc;

#[derive(Clone, Copy, Default)]
struct NodeInfo {
    /// Its value; for a frame state, its frame's index plus one.
    value: Value,
    /// The number of writes and safepoints before it in the whole order. Blocks count as one too.
    epoch: u32,
}

/// The selected operations, one for each instruction of a [`Lir`], and the memory that selection reuses.
pub struct Selection<M: Machine> {
    pub operations: Vec<OpOf<M>>,
    /// The parts of operations that are too large to stand in each.
    pub tables: Vec<Arc<SwitchTable>>,
    pub stub_calls: Vec<StubCall<M>>,
    /// Where each instruction comes from, if the host wants to know.
    pub positions: Vec<Position>,
    nodes: NodeMap<NodeInfo>,
    /// Each block's index in the layout.
    places: Vec<u32>,
}

impl<M: Machine> Default for Selection<M> {
    fn default() -> Self {
        let (operations, tables, stub_calls, positions, nodes, places) = Default::default();
        Self { operations, tables, stub_calls, positions, nodes, places }
    }
}

/// Builds LIR for a target. An instruction is its operands, pushed in the order in which the target will read their
/// locations, and then [`Selector::emit`].
pub struct Selector<'a, 'w, M: Machine> {
    /// The graph.
    pub g: &'a Graph<'w>,
    /// The LIR so far.
    pub lir: &'a mut Lir,
    /// The instruction that is being put together.
    pub pending: Instruction,
    /// What the processor has.
    pub features: M::Features,
    conventions: &'a Conventions,
    schedule: &'a Schedule,
    selection: &'a mut Selection<M>,
    /// The node being selected.
    current: NodeId,
    failure: Option<Bailout>,
}

impl<'a, 'w, M: Machine> Selector<'a, 'w, M> {
    pub(crate) fn new(
        g: &'a Graph<'w>,
        schedule: &'a Schedule,
        lir: &'a mut Lir,
        selection: &'a mut Selection<M>,
        features: M::Features,
        conventions: &'a Conventions,
    ) -> Self {
        lir.clear();
        selection.operations.clear();
        selection.tables.clear();
        selection.stub_calls.clear();
        selection.nodes.reset(g, NodeInfo::default());
        let (pending, current, failure) = Default::default();
        Self { g, lir, pending, features, conventions, schedule, selection, current, failure }
    }

    /// Applies its rule to every node that needs code, except for the phis and the ends, which become jumps.
    pub(crate) fn run(mut self, rules: &Rules<M>) -> Result<(), Bailout> {
        self.lay_out_blocks();
        for (place, &block) in self.schedule.layout.iter().enumerate().rev() {
            let end = self.lir.instructions.len() as u32;
            for &id in self.schedule.nodes(block).iter().rev() {
                let first = self.lir.instructions.len();
                self.current = id;
                match self.g.role(id) {
                    Role::End => self.jump(id, block),
                    Role::Merge => {}
                    Role::Floating | Role::Pinned
                        if !self.is_demanded(id) || self.g.is::<Phi>(id) || self.g.is_state(id) => {}
                    _ => match rules.0.get(self.g.kind(id)) {
                        Some(rule) => rule(&mut self, id),
                        None => self.fail_for(id),
                    },
                }
                self.lir.instructions[first..].reverse();
                self.selection.operations[first..].reverse();
            }
            self.lir.blocks[place].instructions = self.lir.instructions.len() as u32..end;
        }
        self.lir.instructions.reverse();
        self.selection.operations.reverse();
        let count = self.lir.instructions.len() as u32;
        for Block { instructions, .. } in &mut self.lir.blocks {
            *instructions = count - instructions.start..count - instructions.end;
        }
        self.selection.positions.clear();
        if self.conventions.lists_positions {
            self.selection.positions.extend(self.lir.instructions.iter().map(|it| self.g.position(it.node)));
        }
        self.failure.map_or(Ok(()), Err)
    }

    fn lay_out_blocks(&mut self) {
        let Schedule { cfg, layout, cold_blocks, .. } = self.schedule;
        self.selection.places.resize(layout.len(), 0);
        layout.iter().zip(0..).for_each(|(block, place)| self.selection.places[block.index()] = place);
        let mut epoch = 0;
        for (place, &block) in layout.iter().enumerate() {
            let [predecessors, successors] = [cfg.predecessors(block), cfg.successors(block)].map(|blocks| {
                let start = self.lir.edges.len() as u32;
                self.lir.edges.extend(blocks.iter().map(|block| self.selection.places[block.index()]));
                start..self.lir.edges.len() as u32
            });
            let first_parameter = self.lir.parameters.len() as u32;
            for phi in self.phis(block) {
                let value = self.value(phi);
                self.lir.parameters.push(value);
            }
            self.lir.blocks.push(Block {
                parameters: first_parameter..self.lir.parameters.len() as u32,
                predecessors,
                successors,
                frequency: cfg[block].frequency as f32,
                is_cold: place + cold_blocks >= layout.len(),
                ..Block::default()
            });
            self.number_epochs(block, &mut epoch);
        }
        self.find_loop_ranges();
    }

    fn number_epochs(&mut self, block: BlockId, epoch: &mut u32) {
        let g = self.g;
        *epoch += 1;
        for &id in self.schedule.nodes(block) {
            self.selection.nodes[id].epoch = *epoch;
            let only_reads =
                || g.is::<Guard>(id) || g.get::<Read>(id).is_some_and(|read| read.access.order == Order::Plain);
            *epoch += u32::from(g.role(id) == Role::Fixed && !only_reads() && !g.is::<Anchor>(id));
        }
    }

    /// Finds the run of blocks that each loop has from its header on.
    fn find_loop_ranges(&mut self) {
        let Schedule { cfg, layout, .. } = self.schedule;
        let mut open: Vec<(_, usize)> = Vec::new();
        for place in 0..=layout.len() {
            let is_inside =
                |id| layout.get(place).is_some_and(|&block| cfg.loops_around(block).any(|around| around == id));
            while let Some((_, header)) = open.pop_if(|(id, _)| !is_inside(*id)) {
                for block in &mut self.lir.blocks[header..place] {
                    block.loop_blocks.get_or_insert(header as u32..place as u32);
                }
            }
            open.extend(layout.get(place).and_then(|&block| cfg.loop_headed_by(block)).map(|id| (id, place)));
        }
    }

    fn phis(&self, block: BlockId) -> impl Iterator<Item = NodeId> + use<'a, 'w, M> {
        let g = self.g;
        self.schedule.nodes(block)[1..]
            .iter()
            .copied()
            .take_while(move |&id| g.role(id) == Role::Pinned)
            .filter(move |&id| g.is::<Phi>(id))
    }

    fn jump(&mut self, end: NodeId, block: BlockId) {
        let index = self.g.merge_of(end).1;
        for phi in self.phis(self.schedule.cfg.successors(block)[0]) {
            self.input(self.g.inputs(phi)[1 + index], Access::Use, Constraint::Edge);
        }
        self.emit_shared(Op::Jump);
    }

    /// Gives up on the compilation when selection ends.
    pub fn fail(&mut self, reason: impl Into<std::borrow::Cow<'static, str>>) {
        self.failure.get_or_insert(Bailout::new(reason));
    }

    /// Gives up, as the processor cannot compute a node.
    pub fn fail_for(&mut self, id: NodeId) {
        self.fail(format!("{} has no instruction for a {:?}, and it was not lowered", M::NAME, self.g.kind(id)));
    }

    /// Whether an instruction reads the node's value. That is settled by the time that the node is selected.
    #[inline]
    pub fn is_demanded(&self, id: NodeId) -> bool {
        self.selection.nodes[id].value != Value::NONE
    }

    /// The class of the node's value.
    #[inline]
    pub fn class(&self, id: NodeId) -> ValueClass {
        match self.g.stamp(id).class() {
            Some(ValueClass::I64) if self.points_into_object(id) => ValueClass::Derived,
            class => class.unwrap_or(ValueClass::I64),
        }
    }

    fn points_into_object(&self, id: NodeId) -> bool {
        let base = self.g.get::<AddressBits>(id).map(|bits| self.g.inputs(bits.address)[0]);
        base.is_some_and(|base| self.g.stamp(base).class() == Some(ValueClass::Reference))
    }

    /// The node's value, which the node must then define.
    #[inline]
    pub fn value(&mut self, id: NodeId) -> Value {
        let id = self.g.unwrap_pis(id);
        if !self.is_demanded(id) {
            let origin = if self.g.role(id) == Role::Constant { self.origin_of_constant(id) } else { Origin::Computed };
            self.selection.nodes[id].value = self.lir.add_value(self.class(id), origin);
        }
        self.selection.nodes[id].value
    }

    fn origin_of_constant(&mut self, id: NodeId) -> Origin {
        let g = self.g;
        Origin::Constant(if g.is::<IntConstant>(id) {
            Constant::Bits(g.int_stamp(id).known_ones())
        } else if let Some(FloatConstant { encoding, .. }) = g.get(id) {
            Constant::Bits(encoding)
        } else if let Some(ObjectConstant { object }) = g.get(id) {
            Constant::Object(object)
        } else if let Some(StackSlot { size, .. }) = g.get(id) {
            Constant::FrameAddress(self.reserve_slot(size))
        } else if let Some(&thread) = self.conventions.pinned.first().filter(|_| g.is::<ThreadPointer>(id)) {
            return Origin::Pinned(thread);
        } else {
            if !g.is::<Null>(id) {
                self.fail(format!("the target cannot make a {:?}", g.kind(id)));
            }
            Constant::Bits(0)
        })
    }

    fn reserve_slot(&mut self, size: u32) -> u32 {
        let offset = self.lir.slots_size;
        self.lir.slots_size += size.next_multiple_of(8);
        if self.lir.slots_size > StackSlot::MAX_SIZE {
            self.fail("the stack slots exceed 1 MiB");
            self.lir.slots_size = 0;
        }
        offset
    }

    /// Whether the node's work can move into the instruction of the node being selected, its only user.
    #[inline]
    pub fn is_used_here_only(&self, id: NodeId) -> bool {
        self.g.use_count(id) == 1 && self.schedule.block_of(id) == self.schedule.block_of(self.current)
    }

    /// The address and type of a load that can move into the instruction of the node being selected, its only user.
    #[inline]
    pub fn fusable_load(&self, id: NodeId) -> Option<(NodeId, MemoryType)> {
        // A user of its extension may have asked for it, and two loads could disagree.
        if self.is_demanded(id) {
            return None;
        }
        if let Some(read) = self.g.get::<FloatingRead>(id) {
            return self.is_used_here_only(id).then_some((read.address, read.memory_type));
        }
        let Read { address, state: None, access, .. } = self.g.get(id)? else { return None };
        let undisturbed = self.selection.nodes[id].epoch == self.selection.nodes[self.current].epoch;
        // A read of any address may fault, and a host that recovers from that must be able to decode the instruction.
        let is_tame =
            access.order == Order::Plain && !(access.location == Location::Any && self.g.runtime().interrupts_frames());
        (is_tame && self.g.use_count(id) == 1 && undisturbed).then_some((address, access.memory_type))
    }

    /// Whether a fixed read must be made even if nothing needs its value.
    pub fn must_read(&self, id: NodeId) -> bool {
        self.is_demanded(id) || self.g.state_of(id).is_some() || self.g.effects(id).kills != Location::None
    }

    /// Adds an operand to the pending instruction.
    #[inline]
    pub fn operand(&mut self, value: Value, access: Access, constraint: Constraint) {
        self.lir.operands.push(Operand { value, access, constraint });
    }

    /// Adds an operand for a node. A register that is read may hold the narrower value that the node extends.
    #[inline]
    pub fn input(&mut self, id: NodeId, access: Access, constraint: Constraint) {
        let narrow = self.zero_extended(id).filter(|_| constraint == Constraint::Register && access != Access::Def);
        let value = self.value(narrow.unwrap_or(id));
        self.operand(value, access, constraint);
    }

    /// The 32-bit integer that the node extends with zeros. A register with that holds the node's value too.
    #[inline]
    pub fn zero_extended(&self, id: NodeId) -> Option<NodeId> {
        let Extend { value, from: 32, signed: false, .. } = self.g.get(id)? else { return None };
        (self.class(value) == ValueClass::I32).then_some(value)
    }

    /// A node with the same bits as `id` in a cell of this type, without an extension that the cell has no room for.
    #[inline]
    pub fn as_stored(&self, id: NodeId, stored: MemoryType) -> NodeId {
        let is_needless = |extension: &Extend| u32::from(extension.from) >= 8 * stored.size();
        self.g.get::<Extend>(id).filter(is_needless).map_or(id, |extension| extension.value)
    }

    /// Adds an operand that reads a node from a register, before any result is written.
    #[inline]
    pub fn read(&mut self, id: NodeId) {
        self.input(id, Access::Use, Constraint::Register);
    }

    /// Adds an operand that defines a node in some register. It prefers that of the instruction's first operand.
    #[inline]
    pub fn define(&mut self, id: NodeId) {
        self.input(id, Access::Def, Constraint::Register);
    }

    /// Adds the operands of an [`Address`].
    #[inline]
    pub fn address(&mut self, address: NodeId, access: Access) -> Mode {
        let Address { base, index, shift, displacement } = self.g.node(address);
        self.input(base, access, Constraint::Register);
        index.inspect(|&index| self.input(index, access, Constraint::Register));
        Mode { shift: index.map(|_| shift), displacement }
    }

    /// Lets the pending access stand in for a null check, if it has a state.
    #[inline]
    pub fn fault_as_null_check(&mut self, state: Option<NodeId>) {
        if state.is_some() {
            self.stop(Stop::Trap, state);
        }
    }

    /// Adds a scratch register.
    pub fn temp(&mut self, class: ValueClass) {
        let value = self.lir.add_value(class, Origin::Computed);
        self.operand(value, Access::Temp, Constraint::Register);
    }

    /// Makes room for an outgoing argument that ends at this offset.
    fn reserve_outgoing(&mut self, end: u32) {
        self.lir.outgoing_size = self.lir.outgoing_size.max(end.next_multiple_of(8));
    }

    /// Emits an operation whose operands are one register and the node's result.
    #[inline]
    pub fn unary(&mut self, id: NodeId, value: NodeId, operation: M::Op) {
        self.read(value);
        self.finish(id, operation);
    }

    /// Adds the node as the result, and emits.
    #[inline]
    pub fn finish(&mut self, id: NodeId, operation: M::Op) {
        self.define(id);
        self.emit(operation);
    }

    /// Finishes the pending instruction.
    #[inline]
    pub fn emit(&mut self, operation: M::Op) {
        self.emit_shared(Op::Machine(operation));
    }

    #[inline]
    fn emit_shared(&mut self, operation: OpOf<M>) {
        let end = self.lir.operands.len() as u32;
        let next = Instruction { operands: end..end, ..Instruction::default() };
        let mut instruction = std::mem::replace(&mut self.pending, next);
        (instruction.operands.end, instruction.node) = (end, self.current);
        self.lir.instructions.push(instruction);
        self.selection.operations.push(operation);
    }
}
