//! Blocks, dominators, loops and frequencies.

use crate::support::program::Program;
use crate::support::*;
use sargasso_ir::analysis::{BlockId, ControlFlow};
use sargasso_ir::nodes::{Blackhole, LoopBegin, Unreachable};
use sargasso_ir::runtime::Handler;
use sargasso_ir::{Builder, Graph, Label, NodeId, Probability};
use std::collections::BTreeSet;

/// Gives `check` the control flow of random programs, computed in one reused analysis.
fn for_programs(check: impl Fn(&Graph<'_>, &ControlFlow)) {
    let mut cfg = ControlFlow::default();
    for_seeds(200, |rng| {
        build(|b| {
            Program::random(rng).build(b);
            b.canonicalize();
            cfg.compute(b);
            cfg.estimate_frequencies(b);
            check(b, &cfg);
        });
    });
}

/// The blocks that `edges` lead to from `roots` without passing `barrier`.
fn reach<'a>(roots: &[BlockId], barrier: BlockId, edges: impl Fn(BlockId) -> &'a [BlockId]) -> BTreeSet<BlockId> {
    let (mut reached, mut pending) = (BTreeSet::new(), roots.to_vec());
    while let Some(block) = pending.pop() {
        if block != barrier && reached.insert(block) {
            pending.extend(edges(block));
        }
    }
    reached
}

#[test]
fn blocks_cover_the_control_nodes_and_only_loops_lead_back() {
    for_programs(|g, cfg| {
        let mut listed: Vec<_> = cfg.blocks().flat_map(|block| cfg.control_nodes(block).iter().copied()).collect();
        listed.sort();
        assert_eq!(listed, g.nodes().filter(|&id| g.role(id).is_control()).collect::<Vec<_>>());
        for block in cfg.blocks() {
            assert!(cfg.control_nodes(block).iter().copied().all(|id| cfg.block_of(id) == block));
            assert!(cfg.predecessors(block).iter().all(|&from| cfg.successors(from).contains(&block)));
            for &next in cfg.successors(block) {
                assert!(cfg.predecessors(next).contains(&block));
                assert!(block < next || g.is::<LoopBegin>(cfg[next].first));
            }
        }
    });
}

#[test]
fn a_block_dominates_what_cannot_be_reached_without_it() {
    for_programs(|_, cfg| {
        for block in cfg.blocks() {
            let around = reach(&[BlockId(0)], block, |block| cfg.successors(block));
            assert!(cfg.blocks().all(|other| cfg.dominates(block, other) != around.contains(&other)));
            let dominated = cfg.blocks().len() - around.len();
            let following = cfg.dominator_order().iter().skip_while(|&&other| other != block).take(dominated);
            assert_eq!(following.filter(|other| !around.contains(other)).count(), dominated);
        }
    });
}

#[test]
fn immediate_and_common_dominators_are_the_nearest() {
    for_programs(|_, cfg| {
        for block in cfg.blocks().skip(1) {
            let above: Vec<_> = cfg.blocks().rev().filter(|&other| cfg.dominates(other, block)).collect();
            assert_eq!(cfg[block].dominator, above[1]);
            for other in cfg.blocks() {
                let nearest = above.iter().copied().find(|&above| cfg.dominates(above, other));
                assert_eq!(Some(cfg.common_dominator(block, other)), nearest);
            }
        }
    });
}

#[test]
fn a_loop_holds_the_blocks_that_lead_back_to_its_header() {
    for_programs(|g, cfg| {
        assert_eq!(cfg.loops().len(), all::<LoopBegin>(g).len());
        for id in cfg.loops() {
            let header = cfg[id].header;
            let mut expected = reach(&cfg.predecessors(header)[1..], header, |block| cfg.predecessors(block));
            expected.insert(header);
            let found = cfg.blocks().filter(|&block| cfg.loops_around(block).any(|around| around == id));
            assert_eq!(found.collect::<BTreeSet<_>>(), expected);
            assert_eq!(cfg.loop_headed_by(header), Some(id));
            assert!(cfg[id].parent.is_none_or(|parent| parent.0 < id.0));
        }
    });
}

#[test]
fn a_function_is_left_as_often_as_it_is_entered() {
    for_programs(|_, cfg| {
        let exits = cfg.blocks().filter(|&block| cfg.successors(block).is_empty());
        let total: f64 = exits.map(|block| cfg[block].frequency).sum();
        assert!((total - 1.0).abs() < 1e-3, "it is left {total} times");
    });
}

fn mark(b: &mut Builder<'_, '_>) {
    let value = b.i32(0);
    b.append(Blackhole { value });
}

/// `make` builds a function of one parameter, and marks the blocks whose frequencies are expected.
#[track_caller]
fn assert_frequencies(expected: &[f64], make: impl FnOnce(&mut Builder<'_, '_>, NodeId)) {
    let found: Vec<_> = build(|b| {
        let ([x], mut cfg) = (parameters(b), ControlFlow::default());
        make(b, x);
        b.append(Unreachable);
        cfg.compute(b);
        cfg.estimate_frequencies(b);
        all::<Blackhole>(b).into_iter().map(|id| cfg[cfg.block_of(id)].frequency).collect()
    });
    let close = found.iter().zip(expected).all(|(found, expected)| (found / expected - 1.0).abs() < 1e-4);
    assert!(close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

#[test]
fn a_branch_divides_its_frequency() {
    assert_frequencies(&[0.25, 1.0], |b, x| {
        let negative = less_than(b, x, 0);
        let not_negative = b.not(negative);
        b.if_then(not_negative, Probability::new(0.25), mark);
        mark(b);
    });
}

#[test]
fn the_shares_of_a_switch_need_not_add_up() {
    assert_frequencies(&[0.25, 0.25, 0.5], |b, x| {
        for path in b.switch(x, dense_table(&[0.1, 0.1, 0.2])) {
            b.resume(path);
            mark(b);
            b.append(Unreachable);
        }
    });
}

#[test]
fn a_handler_rarely_runs() {
    assert_frequencies(&[Probability::RARE.get().into()], |b, _| {
        let mut thrown = Label::default();
        b.invoke(&call(&[], None), Handler::Catch(&mut thrown), false);
        b.append(Unreachable);
        b.bind(thrown);
        mark(b);
    });
}

#[test]
fn nested_loops_multiply_their_frequencies() {
    assert_frequencies(&[81.0, 9.0, 1.0], |b, limit| {
        counted_loop(b, limit, |b, _| {
            counted_loop(b, limit, |b, _| mark(b));
            mark(b);
        });
        mark(b);
    });
}

#[test]
fn an_endless_loop_has_a_finite_frequency() {
    assert_frequencies(&[10_000.0], |b, _| {
        let the_loop = b.begin_loop(&[], |_| true);
        mark(b);
        b.continue_loop(&the_loop, &[]);
    });
}
