//! Gives explicit loops to a graph whose merges were joined freely, as by jumps between blocks.
//!
//! A cycle with several entries gets one new header, which dispatches to them by a switch. That copies no code, so the
//! graph grows at most linearly, and whatever dominated a use still does.

use super::{Graph, cell};
use crate::analysis::ControlFlow;
use crate::nodes::{Begin, End, LoopBegin, LoopEnd, LoopExit, Merge, Phi, Switch, SwitchTable};
use crate::{Node, NodeId, NodeMap, Probability, Role, Stamp, Values};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

/// The start or a merge, with the tree of blocks that only it leads to.
#[derive(Default)]
struct Region {
    head: NodeId,
    successors: SmallVec<[u32; 2]>,
    /// The regions that enter it, each with the end by which it does.
    predecessors: SmallVec<[(u32, NodeId); 2]>,
    /// The innermost strongly connected component that it has been found in so far.
    component: u32,
    is_entry: bool,
    /// The component whose search has last seen it, plus one.
    seen: u32,
}

struct Regions {
    all: Vec<Region>,
    components: u32,
}

impl Regions {
    /// Those that can be reached.
    fn find(g: &Graph<'_>, reached: &mut NodeMap<bool>) -> Self {
        let (mut all, mut numbers) = (vec![Region { head: g.start(), ..Region::default() }], NodeMap::default());
        numbers.reset(g, 0);
        let (mut region, mut pending) = (0, Vec::new());
        while region < all.len() {
            pending.push(all[region].head);
            while let Some(id) = pending.pop() {
                reached[id] = true;
                pending.extend(g.successors(id).iter().filter_map(|next| next.present()));
                let Some((merge, _)) = (g.role(id) == Role::End).then(|| g.merge_of(id)) else { continue };
                if numbers[merge] == 0 {
                    numbers[merge] = all.len() as u32;
                    all.push(Region { head: merge, ..Region::default() });
                }
                all[region].successors.push(numbers[merge]);
                all[numbers[merge] as usize].predecessors.push((region as u32, id));
            }
            region += 1;
        }
        Self { all, components: 0 }
    }

    /// The component's regions, without the edges into its entries.
    fn postorder(&mut self, component: u32, entries: &[u32]) -> Vec<u32> {
        let (mut order, mut stack) = (Vec::new(), entries.iter().map(|&entry| (entry, 0)).collect::<Vec<_>>());
        while let Some((region, tried)) = stack.pop() {
            let Some(&next) = self.all[region as usize].successors.get(tried) else {
                order.push(region);
                continue;
            };
            stack.push((region, tried + 1));
            let found = &mut self.all[next as usize];
            if found.component == component && !found.is_entry && found.seen != component + 1 {
                found.seen = component + 1;
                stack.push((next, 0));
            }
        }
        order
    }

    /// Moves `first` and all of its component that can reach it to a new one, and returns those.
    fn split_off(&mut self, first: u32) -> SmallVec<[u32; 8]> {
        self.components += 1;
        let outer = std::mem::replace(&mut self.all[first as usize].component, self.components);
        let (mut members, mut done): (SmallVec<[u32; 8]>, _) = (smallvec![first], 0);
        while let Some(&member) = members.get(done) {
            for index in 0..self.all[member as usize].predecessors.len() {
                let from = self.all[member as usize].predecessors[index].0;
                if self.all[from as usize].component == outer && !self.all[from as usize].is_entry {
                    self.all[from as usize].component = self.components;
                    members.push(from);
                }
            }
            done += 1;
        }
        members
    }

    /// Makes a loop of each cycle, outer ones first (Steensgaard's forest, by Kosaraju's algorithm).
    fn make_loops(&mut self, g: &mut Graph<'_>) {
        self.all[0].is_entry = true;
        let mut pending: Vec<(u32, SmallVec<[u32; 8]>)> = vec![(0, smallvec![0])];
        while let Some((outer, entries)) = pending.pop() {
            for first in self.postorder(outer, &entries).into_iter().rev() {
                if self.all[first as usize].component != outer || self.all[first as usize].is_entry {
                    continue;
                }
                let mut entries = self.split_off(first);
                let is_inside = |&(from, _): &(u32, NodeId)| self.all[from as usize].component == self.components;
                entries.retain(|member| !self.all[*member as usize].predecessors.iter().all(is_inside));
                let edges = || entries.iter().flat_map(|&entry| self.all[entry as usize].predecessors.iter().copied());
                let ends = |inside| edges().filter(|edge| is_inside(edge) == inside).map(|(_, end)| end).collect();
                let (forward, backward): (Values, Values) = (ends(false), ends(true));
                if !backward.is_empty() {
                    g.make_loop(&forward, &backward, entries.len() > 1);
                    entries.iter().for_each(|&entry| self.all[entry as usize].is_entry = true);
                    pending.push((self.components, entries));
                }
            }
        }
    }
}

impl Graph<'_> {
    /// A merge that ends can be pushed to later, from anywhere. [`Graph::form_loops`] must follow.
    pub fn add_open_merge(&mut self) -> NodeId {
        self.add(Merge { ends: Default::default() })
    }

    /// A phi whose values are pushed later. They must all be in `stamp`.
    pub fn add_open_phi(&mut self, merge: NodeId, stamp: Stamp) -> NodeId {
        self.add_unfolded(&Phi { merge, values: Default::default() }, stamp)
    }

    /// The control nodes that can be reached, in a graph that has no explicit loops yet, and the way to give it those.
    pub fn survey_jumps(&self) -> Jumps {
        let mut reached = NodeMap::default();
        reached.reset(self, false);
        Jumps { regions: Regions::find(self, &mut reached), reached }
    }

    /// Deletes the merges that cannot be reached, and turns every cycle into an explicit loop. It leaves `cfg`
    /// computed.
    pub fn form_loops(&mut self, Jumps { mut regions, reached }: Jumps, cfg: &mut ControlFlow) {
        let lost: Values = self.nodes().filter(|&id| self.is::<Merge>(id) && !reached[id]).collect();
        self.kill_all(&lost);
        regions.make_loops(self);
        cfg.compute(self);
        let mut exits = Vec::new();
        for block in cfg.blocks().filter(|&block| self.role(cfg[block].first) == Role::Begin).skip(1) {
            let left = cfg.loops_around(cfg.predecessors(block)[0]).take_while(|&id| Some(id) != cfg[block].in_loop);
            exits.extend(left.map(|id| (self.next(cfg[block].first), cfg[cfg[id].header].first)));
        }
        for (before, header) in exits {
            let exit = self.add(LoopExit { header });
            self.insert_before(before, exit);
        }
    }

    fn make_loop(&mut self, forward: &[NodeId], backward: &[NodeId], has_several_entries: bool) {
        if has_several_entries {
            self.gather(&[forward, backward].concat());
        }
        let header = self.merge_of(forward[0]).0;
        let entry = if forward.len() > 1 { self.gather(forward) } else { forward[0] };
        let index = self.merge_of(entry).1;
        if index > 0 {
            self.swap_inputs(header, 0, index);
            self.phis(header).into_iter().for_each(|phi| self.swap_inputs(phi, 1, 1 + index));
        }
        // These kinds have the same edges as those that they replace.
        [LoopBegin::kind(), LoopEnd::kind()].into_iter().for_each(|kind| self.tables.kinds_seen.insert(kind));
        *cell!(self.kinds[header], 0, mut) = LoopBegin::kind();
        backward.iter().for_each(|&end| *cell!(self.kinds[end], 0, mut) = LoopEnd::kind());
    }

    fn swap_inputs(&mut self, id: NodeId, first: usize, second: usize) {
        let values = (self.inputs(id)[first], self.inputs(id)[second]);
        self.set_input(id, first, values.1);
        self.set_input(id, second, values.0);
    }

    /// Leads the ends to one new merge, which goes on to where each went. Returns the last new end.
    fn gather(&mut self, ends: &[NodeId]) -> NodeId {
        let mut targets: Vec<_> = ends.iter().map(|&end| self.merge_of(end).0).collect();
        targets.sort_unstable();
        targets.dedup();
        let (mut slots, phis) = (Vec::new(), Vec::from_iter(targets.iter().map(|&target| self.phis(target))));
        let places: Vec<_> = phis.iter().map(|phis| self.share_slots(phis, &mut slots)).collect();
        let merge = self.add_open_merge();
        let carriers: Vec<_> = slots.iter().map(|&stamp| self.add_open_phi(merge, stamp)).collect();
        let selector = self.add_open_phi(merge, Stamp::I32);
        for &end in ends {
            let (target, index) = self.merge_of(end);
            let number = targets.partition_point(|&other| other < target);
            let mut values: Vec<_> = slots.iter().map(|stamp| self.zero(stamp)).collect();
            phis[number]
                .iter()
                .zip(&places[number])
                .for_each(|(&phi, &slot)| values[slot] = self.inputs(phi)[1 + index]);
            values.push(self.i32(number as i32));
            self.remove_end(target, index);
            self.push_input(merge, end);
            carriers.iter().chain([&selector]).zip(values).for_each(|(&phi, value)| self.push_input(phi, value));
        }
        let mut end = NodeId::NONE;
        for (number, from) in self.dispatch(merge, selector, targets.len()).into_iter().enumerate() {
            end = self.add(End);
            self.set_next(from, end);
            self.push_input(targets[number], end);
            phis[number].iter().zip(&places[number]).for_each(|(&phi, &slot)| self.push_input(phi, carriers[slot]));
        }
        end
    }

    /// Gives each of one merge's phis a slot of its class. Other merges use the same slots.
    fn share_slots(&self, phis: &[NodeId], slots: &mut Vec<Stamp>) -> Vec<usize> {
        let mut untaken: SmallVec<[(Stamp, usize); 5]> = SmallVec::new();
        let place = |&phi: &NodeId| {
            let stamp = self.stamp(phi).unrestricted();
            let class = untaken.iter().position(|known| known.0 == stamp).unwrap_or_else(|| {
                untaken.push((stamp, 0));
                untaken.len() - 1
            });
            let slot = (untaken[class].1..slots.len()).find(|&slot| slots[slot] == stamp).unwrap_or(slots.len());
            slots.extend((slot == slots.len()).then_some(stamp));
            untaken[class].1 = slot + 1;
            slot
        };
        phis.iter().map(place).collect()
    }

    /// The open ends of `count` ways on from the merge, one for each value of `selector`.
    fn dispatch(&mut self, merge: NodeId, selector: NodeId, count: usize) -> Vec<NodeId> {
        if count == 1 {
            return vec![merge];
        }
        let begins: Vec<_> = (0..count).map(|_| self.add(Begin)).collect();
        let cases = (1..count as u32).map(|target| (target as i32, target)).collect();
        let table = Arc::new(SwitchTable { cases, default: 0, probabilities: vec![Probability::EVEN; count] });
        let targets = self.list(&begins);
        let switch = self.add(Switch { value: selector, targets, table });
        self.set_next(merge, switch);
        begins
    }
}

/// What [`Graph::survey_jumps`] has found.
pub struct Jumps {
    regions: Regions,
    reached: NodeMap<bool>,
}

impl Jumps {
    /// Whether control can reach a control node.
    pub fn reaches(&self, id: NodeId) -> bool {
        self.reached[id]
    }
}
