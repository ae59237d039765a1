//! A graph outside any world, for callees and templates that are built once and used many times.

use crate::analysis::{BlockId, Schedule};
use crate::graph::Payload;
use crate::nodes::{
    Checkpoint, Deoptimize, Fail, FrameState, FunctionPointer, Guard, If, Invoke, LoopBegin, LoopEnd, Parameter, Phi,
    Return, StackSlot, Switch, Trap, Unwind,
};
use crate::row::{EdgeCursor, RowReader};
use crate::runtime::{Call, Handler};
use crate::{Bailout, Builder, DataHeap, Graph, Kind, Label, Loop, Node, NodeId, NodeMap, Role, Values};
use crate::{FunctionId, Probability};
use std::ops::Range;

/// What a graph's own numbers become in the graph that it is inlined into. The default keeps them.
#[derive(Default)]
pub struct Renumbering {
    /// Functions that it calls or points to, in order, each with its new id.
    pub functions: Vec<(FunctionId, FunctionId)>,
    /// What is added to the number of each speculation.
    pub speculations: u32,
}

impl Renumbering {
    fn function(&self, old: FunctionId) -> FunctionId {
        self.functions.binary_search_by_key(&old, |pair| pair.0).map_or(old, |index| self.functions[index].1)
    }

    fn trap(&self, trap: Trap) -> Trap {
        let added = if trap.fails { 0 } else { self.speculations };
        Trap { speculation: trap.speculation.map(|number| number + added), ..trap }
    }
}

pub(crate) struct Record {
    pub kind: Kind,
    payload: Payload,
    /// Where its inputs end; they start where those of the record before end.
    inputs_end: u32,
    offset: u32,
}

pub(crate) struct DetachedBlock {
    pub records: Range<u32>,
    pub successors: Range<u32>,
    /// For a block that enters a merge, the value of each of its phis.
    pub phi_values: Range<u32>,
}

/// A compact, scheduled copy of a graph. It can be shared between threads.
///
/// Decoding goes through a [`Builder`], so nodes fold as they arrive and a branch that the arguments decide is never
/// made. The ids of types, fields and objects are copied as they are.
pub struct DetachedGraph {
    /// First a placeholder for absent inputs, then the constants, then the blocks' nodes.
    pub(crate) records: Vec<Record>,
    /// The inputs of all records, as indices of records.
    pub(crate) inputs: Vec<NodeId>,
    /// The blocks' successors and phi values.
    lists: Vec<u32>,
    pub(crate) blocks: Vec<DetachedBlock>,
    heap: DataHeap,
}

impl DetachedGraph {
    /// Copies a graph that has not been lowered.
    pub fn encode(g: &Graph<'_>) -> Self {
        let mut schedule = Schedule::default();
        schedule.compute(g);
        Self::encode_scheduled(g, &schedule, &Self::records_of(g, &schedule))
    }

    /// The node of each record.
    pub(crate) fn records_of(g: &Graph<'_>, schedule: &Schedule) -> Vec<NodeId> {
        let scheduled = schedule.cfg.blocks().flat_map(|block| schedule.nodes(block)).copied();
        let constants = g.nodes().filter(|&id| g.role(id) == Role::Constant && g.use_count(id) > 0);
        [NodeId::NONE].into_iter().chain(constants).chain(scheduled).collect()
    }

    pub(crate) fn encode_scheduled(g: &Graph<'_>, schedule: &Schedule, nodes: &[NodeId]) -> Self {
        let cfg = &schedule.cfg;
        let mut index = NodeMap::default();
        index.reset(g, 0);
        nodes.iter().zip(0..).for_each(|(&id, place)| index[id] = place);

        let mut this = Self { records: vec![], inputs: vec![], lists: vec![], blocks: vec![], heap: g.heap().clone() };
        for &id in nodes {
            if g.role(id) != Role::Merge && !g.is::<Phi>(id) {
                this.inputs.extend(g.inputs(id).iter().map(|&input| NodeId(index[input])));
            }
            let (inputs_end, offset) = (this.inputs.len() as u32, g.position(id).offset);
            this.records.push(Record { kind: g.kind(id), payload: g.payload(id), inputs_end, offset });
        }
        for block in cfg.blocks() {
            let (first, last) = (cfg[block].first, cfg[block].last);
            let successors = this.push_list(cfg.successors(block).iter().map(|next| next.0));
            let entered = (g.role(last) == Role::End).then(|| (cfg.successors(block)[0], g.merge_of(last).1));
            let phi_values = this.push_list(entered.into_iter().flat_map(|(merge, end): (BlockId, usize)| {
                let phis = schedule.nodes(merge).iter().filter(|&&id| g.is::<Phi>(id));
                phis.map(move |&phi| g.inputs(phi)[1 + end]).map(|value| index[value])
            }));
            this.blocks.push(DetachedBlock { records: index[first]..index[last] + 1, successors, phi_values });
        }
        this
    }

    fn push_list(&mut self, items: impl Iterator<Item = u32>) -> Range<u32> {
        let start = self.lists.len() as u32;
        self.lists.extend(items);
        start..self.lists.len() as u32
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.records.len() - 1
    }

    /// Its size as a [`Callee`](crate::runtime::Callee): two for each node that takes code.
    pub fn size(&self) -> u32 {
        let takes_code = |Record { kind, .. }: &&Record| {
            let is_mark = [FrameState::kind(), Checkpoint::kind(), crate::nodes::Pi::kind()].contains(kind);
            matches!(kind.shape().role, Role::Floating | Role::Fixed | Role::Split) && !is_mark
        };
        2 * self.records[1..].iter().filter(takes_code).count() as u32
    }

    /// Builds the graph in place of `call`, as [`Functions::inline`](crate::runtime::Functions::inline) must, and
    /// returns its result.
    ///
    /// # Errors
    /// If the call has too few arguments, or the graph has a kind of split that the builder does not know.
    pub fn decode(
        &self,
        b: &mut Builder<'_, '_>,
        call: &Call,
        handler: Handler<'_>,
        renumbering: &Renumbering,
    ) -> Result<Option<NodeId>, Bailout> {
        let position = b.current_position();
        if b.scopes().is_empty() {
            b.enter_scope(FrameState::NO_FUNCTION);
            b.set_current_position(position);
        }
        b.enter_scope(call.function);
        let mut decoder = Decoder {
            source: self,
            renumbering,
            first_slot: None,
            call,
            handler,
            values: vec![NodeId::NONE; self.records.len()],
            entries: self.blocks.iter().map(|_| Label::default()).collect(),
            loops: self.blocks.iter().map(|_| None).collect(),
            returned: Label::default(),
        };
        b.jump(&mut decoder.entries[0], &[]);
        (1..self.blocks[0].records.start).for_each(|constant| decoder.copy(b, constant as usize));
        (0..self.blocks.len()).try_for_each(|block| decoder.block(b, block))?;
        b.set_current_position(position);
        Ok(b.bind(decoder.returned).and_then(|values| values.first().copied()))
    }

    /// Reads a record's fields. Its inputs are indices of records, and its successors are missing.
    pub(crate) fn reader(&self, record: usize) -> RowReader<'_> {
        let (slot, end) = (self.records[record - 1].inputs_end, self.records[record].inputs_end);
        RowReader {
            inputs: EdgeCursor { targets: &self.inputs[slot as usize..end as usize], slot, loose: true },
            successors: EdgeCursor { targets: &[NodeId::NONE; crate::row::MAX_SINGLE_EDGES], slot: 0, loose: true },
            payload: self.records[record].payload.into(),
            heap: &self.heap,
        }
    }

    pub(crate) fn list(&self, range: &Range<u32>) -> &[u32] {
        &self.lists[range.start as usize..range.end as usize]
    }
}

struct Decoder<'a, 'h> {
    source: &'a DetachedGraph,
    renumbering: &'a Renumbering,
    /// What is added to the keys of stack slots, to keep them apart from the caller's.
    first_slot: Option<u32>,
    call: &'a Call,
    handler: Handler<'h>,
    /// What each record has become.
    values: Vec<NodeId>,
    entries: Vec<Label>,
    loops: Vec<Option<Loop>>,
    returned: Label,
}

impl Decoder<'_, '_> {
    fn block(&mut self, b: &mut Builder<'_, '_>, index: usize) -> Result<(), Bailout> {
        let block = &self.source.blocks[index];
        let Some(mut incoming) = b.bind(std::mem::take(&mut self.entries[index])) else { return Ok(()) };
        let first = block.records.start as usize;
        if self.source.records[first].kind == LoopBegin::kind() {
            let the_loop = b.begin_loop(&incoming, |_| true);
            (self.values[first], incoming) = (the_loop.header, the_loop.values.clone());
            self.loops[index] = Some(the_loop);
        } else if self.source.records[first].kind.shape().role == Role::Begin && !incoming.is_empty() {
            self.values[first] = incoming.remove(0);
        } else {
            self.values[first] = b.anchor();
        }
        self.values[first + 1..][..incoming.len()].copy_from_slice(&incoming);
        for record in first + 1 + incoming.len()..block.records.end as usize {
            let position = crate::Position { offset: self.source.records[record].offset, ..b.current_position() };
            b.set_current_position(position);
            if b.is_reachable() {
                self.node(b, record, block)?;
            }
        }
        Ok(())
    }

    fn node(&mut self, b: &mut Builder<'_, '_>, record: usize, block: &DetachedBlock) -> Result<(), Bailout> {
        let (kind, successors) = (self.source.records[record].kind, self.source.list(&block.successors));
        if let Some(Parameter { index, .. }) = self.read(b, record) {
            let missing = || Bailout::new("a call has fewer arguments than its callee has parameters");
            self.values[record] = *self.call.arguments.get(index as usize).ok_or_else(missing)?;
        } else if let Some(state) = self.read::<FrameState>(b, record) {
            let is_empty = state.function == FrameState::NO_FUNCTION && state.values.is_empty();
            let outer = state.outer.or(self.call.state.filter(|_| !is_empty));
            self.values[record] = b.add(FrameState { outer, ..state });
        } else if let Some(Checkpoint { state }) = self.read(b, record) {
            b.checkpoint(state);
        } else if let Some(Guard { condition, state, negated, trap }) = self.read(b, record) {
            let condition = if negated { b.not(condition) } else { condition };
            self.values[record] = self.guard(b, condition, state, trap).unwrap_or_else(|| b.anchor());
        } else if let Some(Deoptimize { state, trap }) = self.read(b, record) {
            let never = b.truth(false);
            self.guard(b, never, state, trap);
        } else if let Some(FunctionPointer { function }) = self.read(b, record) {
            self.values[record] = b.add(FunctionPointer { function: self.renumbering.function(function) });
        } else if let Some(invoke) = self.read(b, record) {
            self.invoke(b, record, invoke, successors.get(..2).filter(|_| record + 1 == block.records.end as usize));
        } else if let Some(Return { value }) = self.read(b, record) {
            b.jump(&mut self.returned, value.as_slice());
        } else if let Some(Unwind { exception }) = self.read(b, record) {
            b.throw_from(self.call, self.handler.reborrow(), exception);
        } else if let Some(If { condition, probability, .. }) = self.read(b, record) {
            let paths = b.branch(condition, probability);
            self.enter(b, &paths, successors);
        } else if let Some(Switch { value, table, .. }) = self.read(b, record) {
            let paths = b.switch(value, table);
            self.enter(b, &paths, successors);
        } else if kind.shape().role == Role::End {
            let values: Values =
                self.source.list(&block.phi_values).iter().map(|&value| self.values[value as usize]).collect();
            match &self.loops[successors[0] as usize] {
                Some(the_loop) if kind == LoopEnd::kind() => b.continue_loop(the_loop, &values),
                _ => b.jump(&mut self.entries[successors[0] as usize], &values),
            }
        } else if kind.shape().successors.is_empty() {
            self.copy(b, record);
        } else {
            return Err(Bailout::new(format!("a {kind:?} cannot be inlined")));
        }
        Ok(())
    }

    /// A trap that fails must run the caller's cleanups.
    fn guard(&mut self, b: &mut Builder<'_, '_>, holds: NodeId, state: Option<NodeId>, trap: Trap) -> Option<NodeId> {
        let (true, Handler::Catch(cleanups)) = (trap.fails, self.handler.reborrow()) else {
            return b.guard_with_state(holds, state, self.renumbering.trap(trap));
        };
        let (fails, held_by_host) = (b.not(holds), b.null());
        b.if_then(fails, Probability::RARE, |b| {
            b.append(Fail { reason: trap.reason, code: trap.speculation });
            b.jump(cleanups, &[held_by_host]);
        });
        None
    }

    fn enter(&mut self, b: &mut Builder<'_, '_>, paths: &[Option<crate::Path>], successors: &[u32]) {
        for (&path, &successor) in paths.iter().zip(successors) {
            b.resume(path);
            b.jump(&mut self.entries[successor as usize], &[]);
        }
    }

    /// `edges` are the blocks after a call that has a handler of its own.
    fn invoke(&mut self, b: &mut Builder<'_, '_>, record: usize, invoke: Invoke, edges: Option<&[u32]>) {
        let Invoke { function, dispatch, state, result, .. } = invoke;
        let (arguments, frequency) = (b.items(invoke.arguments).into(), invoke.frequency * self.call.frequency);
        let handler = match edges {
            Some(edges) => Handler::Catch(&mut self.entries[edges[1] as usize]),
            None if invoke.deoptimizes_on_throw => Handler::Deoptimize,
            None => self.handler.reborrow(),
        };
        let function = self.renumbering.function(function);
        let call = Call { function, dispatch, arguments, state, result, frequency, has_handler: edges.is_some() };
        let value = b.invoke(&call, handler, invoke.settled);
        self.values[record] = value.unwrap_or(NodeId::NONE);
        if let Some(edges) = edges {
            b.jump(&mut self.entries[edges[0] as usize], &[]);
        }
    }

    fn copy(&mut self, b: &mut Builder<'_, '_>, record: usize) {
        self.values[record] = match self.read::<StackSlot>(b, record) {
            Some(slot) => {
                let last_key = || b.nodes().filter_map(|id| b.get::<StackSlot>(id)).map(|own| own.key).max();
                let first = *self.first_slot.get_or_insert_with(|| last_key().map_or(0, |last| last.wrapping_add(1)));
                b.add(StackSlot { key: slot.key.wrapping_add(first), ..slot })
            }
            None => self.with_reader(b, record, self.source.records[record].kind.0.rebuild),
        };
    }

    fn read<K: Node>(&self, b: &mut Builder<'_, '_>, record: usize) -> Option<K> {
        (self.source.records[record].kind == K::kind()).then(|| self.with_reader(b, record, |_, row| K::read(row)))
    }

    fn with_reader<T>(
        &self,
        b: &mut Builder<'_, '_>,
        record: usize,
        body: impl FnOnce(&mut Builder<'_, '_>, &mut RowReader<'_>) -> T,
    ) -> T {
        let row = self.source.reader(record);
        let inputs: Values = row.inputs.targets.iter().map(|input| self.values[input.index()]).collect();
        let edges = self.source.records[record].kind.shape().inputs;
        let slot =
            if edges.last().is_some_and(|edge| edge.arity == crate::Arity::List) { b.list(&inputs).start } else { 0 };
        body(b, &mut RowReader { inputs: EdgeCursor { targets: &inputs, slot, loose: true }, ..row })
    }
}
