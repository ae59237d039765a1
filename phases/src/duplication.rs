//! Copies the few nodes between a merge and a branch for the paths on which that branch is decided.

use crate::copying::{Allowance, Outline, Rebuilder, Region, duplicate_tail, flatten_merge};
use crate::guards;
use bevy_ecs::system::ResMut;
use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::{If, Merge, Phi};
use sargasso_ir::{Graph, NodeId, Values};

const MAX_WEIGHT: usize = 10;

/// Leads each path into a merge that decides the branch after it straight to its side of that branch.
pub fn duplicate_merges(mut g: Graph, mut cfg: ResMut<ControlFlow>) {
    cfg.refresh(&g);
    let (mut allowance, mut exits) = (Allowance::of(&g), Vec::new());
    for block in cfg.blocks() {
        let Some(decided) = decided_ends(&mut g, &cfg, block) else { continue };
        let whole = |at| if at == block { usize::MAX } else { 0 };
        let outline = Outline::of_tail(&g, &cfg, block, 3, whole).expect("a branch has two successors");
        if outline.weight(&g, &cfg, MAX_WEIGHT).is_some_and(|weight| allowance.take(2 * weight)) {
            if exits.is_empty() {
                guards::assign_states(&mut g, &cfg);
            }
            let region = Region::close(&mut g, &cfg, &outline);
            allowance.pay_for(&region);
            thread(&mut g, &region, cfg[block].last, decided);
            exits.extend(region.exits);
        }
    }
    g.canonicalize();
    exits.into_iter().for_each(|merge| _ = flatten_merge(&mut g, merge));
    g.canonicalize();
}

/// The ends on whose paths the block's condition fails, and those on which it holds, if there is any.
fn decided_ends(g: &mut Graph, cfg: &ControlFlow, block: BlockId) -> Option<[Values; 2]> {
    let merge = Some(cfg[block].first).filter(|&first| g.is::<Merge>(first))?;
    let condition = g.get::<If>(cfg[block].last)?.condition;
    let mut decided = [Values::new(), Values::new()];
    for (index, &from) in cfg.predecessors(block).iter().enumerate() {
        let outcome = by_earlier_branch(g, cfg, block, from, condition).or_else(|| by_phis(g, merge, index, condition));
        outcome.into_iter().for_each(|holds| decided[usize::from(holds)].push(g.inputs(merge)[index]));
    }
    decided.iter().any(|ends| !ends.is_empty()).then_some(decided)
}

fn by_earlier_branch(g: &Graph, cfg: &ControlFlow, block: BlockId, from: BlockId, condition: NodeId) -> Option<bool> {
    let split = cfg[block].dominator;
    g.get::<If>(cfg[split].last).filter(|earlier| earlier.condition == condition)?;
    Some(cfg.successors(split).iter().position(|&side| cfg.dominates(side, from))? == 0)
}

fn by_phis(g: &mut Graph, merge: NodeId, index: usize, condition: NodeId) -> Option<bool> {
    let mut on_path = Rebuilder::default();
    for operand in g.inputs(condition).iter().map(|&operand| g.unwrap_pis(operand)) {
        let value = g.get::<Phi>(operand).filter(|phi| phi.merge == merge).map(|phi| g.items(phi.values)[index]);
        on_path
            .replacements
            .extend(value.filter(|&value| g.stamp(value) != g.stamp(operand)).map(|value| (operand, value)));
    }
    let is_plain = |&operand: &NodeId| {
        on_path.replacements.contains_key(&g.unwrap_pis(operand)) || g.role(operand) != sargasso_ir::Role::Floating
    };
    if on_path.replacements.is_empty() || !g.inputs(condition).iter().all(is_plain) {
        return None;
    }
    let condition = on_path.value(g, condition);
    g.as_truth(condition)
}

fn thread(g: &mut Graph, region: &Region, branch: NodeId, decided: [Values; 2]) {
    for (outcome, ends) in [false, true].into_iter().zip(decided).filter(|(_, ends)| !ends.is_empty()) {
        if ends.len() < g.inputs(region.head).len() {
            duplicate_tail(g, region, &ends).decide(g, branch, outcome);
        } else {
            let truth = g.truth(outcome);
            g.set_input(branch, 0, truth);
        }
    }
}
