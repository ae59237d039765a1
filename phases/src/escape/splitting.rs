//! Keeps the paths into a merge apart until an object that they disagree on is dead, and peels a loop whose first round
//! lacks the object that the others have.

use super::forecast::Candidates;
use super::liveness;
use crate::copying::{Allowance, Outline, Region, duplicate_tail, flatten_merge};
use crate::loops::peeling;
use hashbrown::{HashMap, HashSet};
use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::{LoopEnd, Phi};
use sargasso_ir::{Graph, NodeId, Role, Values};
use smallvec::SmallVec;

/// An allocation that is made less often than this, for each entry into the function, is not worth more code.
const MIN_FREQUENCY: f64 = 0.05;
/// The paths must lose at least this share of their allocations.
const MIN_SAVING: f64 = 0.5;
/// The most that is copied for an allocation on every entry into the function.
const MAX_WEIGHT: f64 = 400.0;
const MAX_BLOCKS: usize = 120;

/// Objects had to be allocated at the ends of some paths into a block.
pub struct Request {
    pub block: BlockId,
    pub paths: SmallVec<[usize; 4]>,
    /// The nodes that refer to them from there on.
    pub values: Values,
    pub objects: Values,
}

pub struct Split {
    outline: Outline,
    /// The ends that get a copy. With none, the outline is a loop to peel.
    ends: Values,
}

/// Chooses what pays, with no block in two outlines. At the `exhausted` merges and loops, nothing more is to be
/// gained.
pub fn plan(
    g: &Graph,
    cfg: &ControlFlow,
    candidates: &Candidates,
    mut requests: Vec<Request>,
    allowance: &mut Allowance,
    exhausted: &mut HashSet<NodeId>,
) -> Vec<Split> {
    requests.retain(|request| !exhausted.contains(&cfg[request.block].first));
    requests.sort_by_key(|request| request.block);
    let (mut splits, mut taken) = (Vec::new(), HashSet::new());
    for request in &requests {
        let Request { block, paths, values, .. } = request;
        let saved: f64 = paths.iter().map(|&path| cfg[cfg.predecessors(*block)[path]].frequency).sum();
        let escapes = || candidates.escapes(g, cfg, values, *block) > (1.0 - MIN_SAVING) * cfg[*block].frequency;
        let is_promising = !taken.contains(block) && saved >= MIN_FREQUENCY && !escapes();
        let Some(split) = is_promising.then(|| split_for(g, cfg, request)).flatten() else { continue };
        let blocks = || split.outline.parts().iter().map(|part| part.0);
        if blocks().all(|block| !taken.contains(&block))
            && split
                .outline
                .weight(g, cfg, (MAX_WEIGHT * saved.min(1.0)) as usize)
                .is_some_and(|weight| allowance.take(weight))
        {
            taken.extend(blocks());
            exhausted.extend(split.ends.is_empty().then_some(cfg[request.block].first));
            splits.push(split);
        }
    }
    splits
}

fn split_for(g: &Graph, cfg: &ControlFlow, Request { block, paths, values, .. }: &Request) -> Option<Split> {
    let (merge, from) = (cfg[*block].first, cfg.predecessors(*block));
    let frequency = |path: usize| cfg[from[path]].frequency;
    if let Some(id) = cfg.loop_headed_by(*block) {
        return Some(Split { outline: Outline::of_loop(g, cfg, id), ends: Values::new() });
    }
    let hottest = paths.iter().copied().max_by(|&a, &b| frequency(a).total_cmp(&frequency(b)))?;
    let chosen = paths.iter().filter(|&&path| paths.len() < from.len() || path == hottest);
    let needed = extent(g, cfg, *block, values)?;
    let outline = Outline::of_tail(g, cfg, *block, MAX_BLOCKS, |block| needed.get(&block).copied().unwrap_or(0))?;
    Some(Split { outline, ends: chosen.map(|&path| g.inputs(merge)[path]).collect() })
}

/// For each block from `first` on, the number of its nodes up to the last use of `values`. There is none if those go
/// round a loop, at whose header the paths would meet again.
fn extent(g: &Graph, cfg: &ControlFlow, first: BlockId, values: &[NodeId]) -> Option<HashMap<BlockId, usize>> {
    let (mut needed, mut seen, mut pending) = (HashMap::new(), HashSet::new(), values.to_vec());
    while let Some(id) = pending.pop() {
        for user in g.users(id) {
            if !g.role(user).is_control() && !g.is::<Phi>(user) {
                pending.extend(seen.insert(user).then_some(user));
                continue;
            }
            for place in liveness::places_of_use(g, user, id) {
                let Some(block) = cfg.find_block(place).filter(|&block| cfg.dominates(first, block)) else { continue };
                let goes_round =
                    g.is::<LoopEnd>(place) && values.contains(&id) && !cfg.dominates(first, cfg.successors(block)[0]);
                (!goes_round).then_some(())?;
                note_use(cfg, &mut needed, first, block, place);
            }
        }
    }
    Some(needed)
}

fn note_use(cfg: &ControlFlow, needed: &mut HashMap<BlockId, usize>, first: BlockId, block: BlockId, place: NodeId) {
    let count = cfg.control_nodes(block).iter().position(|&id| id == place).map_or(0, |index| index + 1);
    let known = needed.insert(block, count.max(needed.get(&block).copied().unwrap_or(0)));
    for &from in cfg.predecessors(block).iter().filter(|_| known.is_none() && block != first) {
        liveness::mark_live(cfg, BlockId::NONE, from, |block| {
            needed.insert(block, usize::MAX).is_none() && block != first
        });
    }
}

pub fn apply(g: &mut Graph, cfg: &ControlFlow, splits: Vec<Split>, exhausted: &mut HashSet<NodeId>) {
    let (mut exits, mut allowance) = (Vec::new(), Allowance::of(g));
    for Split { outline, ends } in splits {
        if !allowance.take(1) {
            break;
        }
        let region = Region::close(g, cfg, &outline);
        allowance.pay_for(&region);
        if ends.is_empty() {
            peeling::peel(g, &region, 1)
        } else {
            _ = duplicate_tail(g, &region, &ends)
        }
        exits.extend(region.exits);
    }
    g.canonicalize();
    for merge in exits {
        let is_empty = g.is_alive(merge) && g.role(g.next(merge)) == Role::End;
        exhausted.extend((is_empty && flatten_merge(g, merge).is_none()).then_some(merge));
    }
    g.canonicalize();
}
