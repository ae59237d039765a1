//! Replaces a load by the value that its cell is known to hold. It walks the blocks in order, with a short list of
//! known cells for each.

use bevy_ecs::system::Local;
use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::*;
use sargasso_ir::{Graph, Location, NodeId};
use smallvec::SmallVec;
use std::ops::Range;

/// More known cells than this would cost more to carry than they save, and their values could not stay in registers.
const MAX_KNOWN: usize = 24;

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    object: NodeId,
    /// [`NodeId::NONE`] for a field.
    index: NodeId,
    location: Location,
    /// For an access by address, how it reads the cell. `object` is then the address.
    raw: Option<MemoryType>,
}

impl Cell {
    fn new(g: &Graph, object: NodeId, index: NodeId, location: Location) -> Self {
        Self { object: g.unwrap_pis(object), index, location, raw: None }
    }

    /// The cell of a plain access by address, unless that is the host's own or has a barrier.
    fn raw(address: NodeId, Access { memory_type, location, order, barrier }: Access) -> Option<Self> {
        let is_plain = order == Order::Plain && barrier == Barrier::None && location != Location::None;
        is_plain.then_some(Self { object: address, index: NodeId::NONE, location, raw: Some(memory_type) })
    }

    /// Whether both are at known distances from one place that keep them apart.
    fn lies_beside(&self, other: &Self, g: &Graph) -> Option<bool> {
        let sizes = [self.raw?, other.raw?].map(|stored| i64::from(stored.size()));
        let [own, other] = [self, other].map(|cell| g.node::<Address>(cell.object));
        let distance = i64::from(other.displacement) - i64::from(own.displacement);
        let is_level = (own.base, own.index, own.shift) == (other.base, other.index, other.shift);
        Some(is_level && (distance >= sizes[0] || -distance >= sizes[1]))
    }

    fn may_be(&self, other: &Self, g: &Graph) -> bool {
        let is_new = |object| g.is::<NewObject>(object) || g.is::<NewArray>(object);
        let other_object = || self.object != other.object && is_new(self.object) && is_new(other.object);
        let other_index = || g.as_int(self.index).zip(g.as_int(other.index)).is_some_and(|(a, b)| a != b);
        self.location.overlaps(other.location)
            && !other_object()
            && !other_index()
            && self.lies_beside(other, g) != Some(true)
    }
}

type Known = Vec<(Cell, NodeId)>;

#[derive(Default)]
pub struct Scratch {
    cfg: ControlFlow,
    /// What each loop overwrites.
    kills: Vec<SmallVec<[Location; 4]>>,
    known: Known,
    /// What is known at the end of each block.
    saved: Known,
    saved_ranges: Vec<Range<usize>>,
}

/// Removes plain loads of cells that were loaded or stored before, with nothing in between to change
/// them.
pub fn eliminate_loads(mut g: Graph, mut scratch: Local<Scratch>) {
    scratch.cfg.compute(&g);
    scratch.find_loop_kills(&g);
    scratch.saved.clear();
    scratch.saved_ranges.clear();
    for block in scratch.cfg.blocks() {
        scratch.enter(block);
        let Scratch { cfg, known, saved, saved_ranges, .. } = &mut *scratch;
        cfg.control_nodes(block).iter().for_each(|&id| visit(&mut g, id, known));
        saved_ranges.push(saved.len()..saved.len() + known.len());
        saved.append(known);
    }
    g.canonicalize();
}

impl Scratch {
    fn find_loop_kills(&mut self, g: &Graph) {
        let Self { cfg, kills, .. } = self;
        kills.clear();
        kills.resize_with(cfg.loops().len(), SmallVec::new);
        for block in cfg.blocks().filter(|&block| cfg[block].in_loop.is_some()) {
            for location in cfg
                .control_nodes(block)
                .iter()
                .copied()
                .map(|id| g.effects(id).kills)
                .filter(|&kills| kills != Location::None)
            {
                for around in cfg.loops_around(block) {
                    let killed = &mut kills[around.0 as usize];
                    if killed.contains(&location) || killed.contains(&Location::Any) {
                        break;
                    }
                    killed.push(if killed.len() < MAX_KNOWN { location } else { Location::Any });
                }
            }
        }
    }

    /// Starts with what holds on every way into the block.
    fn enter(&mut self, block: BlockId) {
        let Self { cfg, kills, known, saved, saved_ranges } = self;
        let at_end = |from: &BlockId| &saved[saved_ranges[from.index()].clone()];
        let Some((first, others)) = cfg.predecessors(block).split_first() else { return };
        known.extend(at_end(first));
        match cfg.loop_headed_by(block) {
            Some(id) => {
                known.retain(|(cell, _)| !kills[id.0 as usize].iter().any(|killed| killed.overlaps(cell.location)))
            }
            None => others.iter().for_each(|other| known.retain(|entry| at_end(other).contains(entry))),
        }
    }
}

fn visit(g: &mut Graph, id: NodeId, known: &mut Known) {
    if let Some(LoadField { object, field, order: Order::Plain }) = g.get(id) {
        load(g, id, Cell::new(g, object, NodeId::NONE, Location::Field(field)), known);
    } else if let Some(LoadElement { array, index, element }) = g.get(id) {
        load(g, id, Cell::new(g, array, index, Location::Elements(element)), known);
    } else if let Some(StoreField { object, value, field, order: Order::Plain }) = g.get(id) {
        let value = g.objects().field(field).memory_type.stored_value(g, value);
        store(g, Cell::new(g, object, NodeId::NONE, Location::Field(field)), value, known);
    } else if let Some(StoreElement { array, index, value, element }) = g.get(id) {
        let value = element.stored_value(g, value);
        store(g, Cell::new(g, array, index, Location::Elements(element)), value, known);
    } else if let Some(cell) = g.get::<Read>(id).and_then(|read| Cell::raw(read.address, read.access)) {
        load(g, id, cell, known);
    } else if let Some(Write { address, value, access, .. }) = g.get(id)
        && let Some(cell) =
            Cell::raw(address, access).filter(|_| g.stamp(value).class() == access.memory_type.stamp().class())
    {
        let value = access.memory_type.stored_value(g, value);
        store(g, cell, value, known);
    } else if !known.is_empty() {
        let killed = g.effects(id).kills;
        if killed != Location::None {
            known.retain(|(cell, _)| !killed.overlaps(cell.location));
        }
    }
}

fn load(g: &mut Graph, id: NodeId, cell: Cell, known: &mut Known) {
    match known.iter().find(|(other, _)| *other == cell) {
        Some(&(_, value)) => g.replace(id, value),
        None => remember(cell, id, known),
    }
}

fn store(g: &Graph, cell: Cell, value: NodeId, known: &mut Known) {
    known.retain(|(other, _)| !cell.may_be(other, g));
    remember(cell, value, known);
}

fn remember(cell: Cell, value: NodeId, known: &mut Known) {
    if known.len() == MAX_KNOWN {
        known.remove(0);
    }
    known.push((cell, value));
}
