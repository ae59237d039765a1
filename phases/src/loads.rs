//! Replaces a load by the value that its cell is known to hold, and removes stores that nothing sees.
//! It walks the blocks in order, with a short list of known cells for each.

use crate::loops::kills::LoopKills;
use bevy_ecs::system::{Local, ResMut};
use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::*;
use sargasso_ir::{Graph, Location, NodeId, Role, Values};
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

    /// The cell of a plain load or store, and what a load gives after the store.
    fn accessed_by(g: &mut Graph, id: NodeId) -> Option<(Self, Option<NodeId>)> {
        let (cell, stored) = if let Some(LoadField { object, field, order: Order::Plain }) = g.get(id) {
            (Self::new(g, object, NodeId::NONE, Location::Field(field)), None)
        } else if let Some(LoadElement { array, index, element }) = g.get(id) {
            (Self::new(g, array, index, Location::Elements(element)), None)
        } else if let Some(StoreField { object, value, field, order: Order::Plain }) = g.get(id) {
            (
                Self::new(g, object, NodeId::NONE, Location::Field(field)),
                Some((value, g.objects().field(field).memory_type)),
            )
        } else if let Some(StoreElement { array, index, value, element }) = g.get(id) {
            (Self::new(g, array, index, Location::Elements(element)), Some((value, element)))
        } else if let Some(Read { address, access, .. }) = g.get(id) {
            (Self::raw(address, access)?, None)
        } else {
            let Write { address, value, access, .. } = g.get(id)?;
            let fills_cell = g.stamp(value).class() == access.memory_type.stamp().class();
            (Self::raw(address, access).filter(|_| fills_cell)?, Some((value, access.memory_type)))
        };
        Some((cell, stored.map(|(value, memory_type)| memory_type.stored_value(g, value))))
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
    kills: LoopKills,
    known: Known,
    /// The stores of the current block that nothing has seen yet.
    unseen: Known,
    /// What is known at the end of each block.
    saved: Known,
    saved_ranges: Vec<Range<usize>>,
}

/// Removes plain loads of cells that were loaded or stored before, with nothing in between to change them, and plain
/// stores that are overwritten at once.
pub fn eliminate_loads(mut g: Graph, mut cfg: ResMut<ControlFlow>, mut scratch: Local<Scratch>) {
    cfg.refresh(&g);
    scratch.kills.compute(&g, &cfg);
    scratch.saved.clear();
    scratch.saved_ranges.clear();
    for block in cfg.blocks() {
        sargasso_ir::budget::tick();
        scratch.enter(&g, &cfg, block);
        cfg.control_nodes(block).iter().for_each(|&id| scratch.visit(&mut g, &cfg, id));
        let Scratch { known, saved, saved_ranges, unseen, .. } = &mut *scratch;
        saved_ranges.push(saved.len()..saved.len() + known.len());
        saved.append(known);
        unseen.clear();
    }
    g.canonicalize();
}

impl Scratch {
    fn at_end(&self, block: BlockId) -> &[(Cell, NodeId)] {
        &self.saved[self.saved_ranges[block.index()].clone()]
    }

    /// Starts with what holds on every way into the block. A field whose values differ is known as the merge itself,
    /// and gets a phi if it is loaded.
    fn enter(&mut self, g: &Graph, cfg: &ControlFlow, block: BlockId) {
        let Some((&first, others)) = cfg.predecessors(block).split_first() else { return };
        let mut known = std::mem::take(&mut self.known);
        known.extend(self.at_end(first));
        match cfg.loop_headed_by(block) {
            Some(id) => known.retain(|(cell, _)| !self.kills.kills(id, cell.location)),
            None => others.iter().for_each(|&other| {
                known.retain_mut(|(cell, value)| {
                    let Some(&(_, theirs)) = self.at_end(other).iter().find(|entry| entry.0 == *cell) else {
                        return false;
                    };
                    let is_plain = |id| g.role(id) != Role::Merge;
                    let can_join =
                        cell.raw.is_none() && is_plain(theirs) && (is_plain(*value) || *value == cfg[block].first);
                    if theirs != *value && can_join {
                        *value = cfg[block].first;
                    }
                    theirs == *value || can_join
                })
            }),
        }
        self.known = known;
    }

    fn visit(&mut self, g: &mut Graph, cfg: &ControlFlow, id: NodeId) {
        match Cell::accessed_by(g, id) {
            Some((cell, Some(value))) => self.store(g, id, cell, value),
            Some((cell, None)) => self.load(g, cfg, id, cell),
            None if g.is::<Anchor>(id) => {}
            None => {
                self.unseen.clear();
                let killed = if self.known.is_empty() { Location::None } else { g.effects(id).kills };
                if killed != Location::None {
                    self.known.retain(|(cell, _)| !killed.overlaps(cell.location));
                }
            }
        }
    }

    fn load(&mut self, g: &mut Graph, cfg: &ControlFlow, id: NodeId, cell: Cell) {
        let Some(index) = self.known.iter().position(|entry| entry.0 == cell) else {
            self.unseen.retain(|(other, _)| !other.location.overlaps(cell.location));
            return remember(cell, id, &mut self.known);
        };
        let merge = self.known[index].1;
        if g.role(merge) == Role::Merge {
            let on_path = |&from: &BlockId| self.at_end(from).iter().find(|entry| entry.0 == cell).map(|entry| entry.1);
            let values: Values = cfg.predecessors(cfg.block_of(merge)).iter().filter_map(on_path).collect();
            let values = g.list(&values);
            g.set_current_position(g.position(id));
            self.known[index].1 = g.add(Phi { merge, values });
        }
        g.forward(id, self.known[index].1);
    }

    /// A store by address may fault, or be seen by a signal handler, so each of those stays.
    fn store(&mut self, g: &mut Graph, id: NodeId, cell: Cell, value: NodeId) {
        if let Some(index) = self.unseen.iter().position(|entry| entry.0 == cell) {
            g.remove(self.unseen.swap_remove(index).1);
        }
        self.known.retain(|(other, _)| !cell.may_be(other, g));
        remember(cell, value, &mut self.known);
        if cell.raw.is_none() { remember(cell, id, &mut self.unseen) } else { self.unseen.clear() }
    }
}

fn remember(cell: Cell, value: NodeId, known: &mut Known) {
    if known.len() == MAX_KNOWN {
        known.remove(0);
    }
    known.push((cell, value));
}
