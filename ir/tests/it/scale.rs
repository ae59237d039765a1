//! Huge graphs. Recursion on their size overflows the small stack, and quadratic work stands out from the other tests.

use crate::support::*;
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::Handler;
use sargasso_ir::{Builder, DetachedGraph, Label, NodeId, Probability, text};

const LONG: usize = 200_000;
/// For shapes that take several nodes a step.
const DEEP: usize = 30_000;

type Make = fn(&mut Builder<'_, '_>, [NodeId; 2]) -> NodeId;

fn on_a_small_stack(body: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(body).unwrap().join().unwrap();
}

/// Canonicalizes with a number of visits in proportion to the graph, and returns how many nodes are left.
fn canonicalize(b: &mut Builder<'_, '_>) -> usize {
    let (nodes, visits) = (b.node_count(), b.canonicalize());
    assert!(visits <= 4 * nodes, "{visits} visits for {nodes} nodes");
    assert_valid(b);
    b.node_count()
}

/// Builds, prints, copies and verifies a function of two parameters, which must then fold away once they are known.
fn exercise(make: Make) {
    on_a_small_stack(move || {
        let detached = build(|b| {
            let arguments = parameters(b);
            let result = make(b, arguments);
            finish(b, result);
            DetachedGraph::encode(b)
        });
        build(|b| {
            let arguments = parameters::<2>(b);
            let value = detached.decode(b, &call(&arguments, None), Handler::Unwind, &Default::default()).unwrap();
            b.append(Return { value });
            canonicalize(b);
            assert!(text::print(b).lines().count() > detached.node_count() / 2);
            let minus_one = b.i32(-1);
            all::<Parameter>(b).into_iter().for_each(|id| b.replace(id, minus_one));
            assert!(canonicalize(b) < 10);
        });
    });
}

#[test]
fn a_long_chain_of_values() {
    exercise(|b, [x, y]| (0..LONG).fold(x, |x, _| b.add(Mul { x, y })));
}

#[test]
fn a_long_chain_of_fixed_nodes() {
    exercise(|b, [x, y]| (0..LONG / 2).fold(x, |x, _| b.append(Divide { x, y, signed: true, remainder: true })));
}

#[test]
fn deeply_nested_branches() {
    exercise(|b, [x, y]| {
        let descend = |depth| {
            let condition = b.equals_constant(x, depth as i64);
            let [skipped, inner] = b.branch(condition, Probability::RARE);
            b.resume(inner);
            skipped
        };
        let skipped: Vec<_> = (0..DEEP).map(descend).collect();
        skipped.into_iter().rev().fold(y, |result, path| {
            let mut done = Label::default();
            b.jump(&mut done, &[result]);
            b.resume(path);
            b.jump(&mut done, &[x]);
            b.bind(done).unwrap()[0]
        })
    });
}

#[test]
fn many_exits_to_one_merge() {
    exercise(|b, [x, y]| {
        let mut done = Label::default();
        for case in 0..DEEP {
            let (condition, value) = (b.equals_constant(x, case as i64), b.add_constant(y, case as i64));
            b.jump_if(condition, Probability::RARE, &mut done, &[value]);
        }
        b.jump(&mut done, &[x]);
        b.bind(done).unwrap()[0]
    });
}

#[test]
fn values_that_are_used_far_apart() {
    exercise(|b, [x, y]| {
        let branch_on = |case| {
            let value = b.add_constant(x, case as i64);
            let condition = b.add(Less { x: y, y: value });
            let fails = b.not(condition);
            b.if_then(fails, Probability::RARE, |b| _ = finish(b, y));
            value
        };
        let values: Vec<_> = (0..DEEP).map(branch_on).collect();
        values.into_iter().fold(y, |y, x| b.append(Divide { x, y, signed: true, remainder: false }))
    });
}

#[test]
fn a_wide_switch() {
    exercise(|b, [x, y]| {
        let mut done = Label::default();
        for (path, case) in b.switch(x, dense_table(&[0.5; DEEP])).into_iter().zip(0..) {
            b.resume(path);
            let value = b.add_constant(y, case);
            b.jump(&mut done, &[value]);
        }
        b.bind(done).unwrap()[0]
    });
}

#[test]
fn deeply_nested_loops() {
    exercise(|b, [x, y]| {
        let enters = b.add(Less { x, y });
        b.if_then(enters, Probability::EVEN, |b| {
            let loops: Vec<_> = (0..DEEP / 30).map(|_| b.begin_loop(&[], |_| true)).collect();
            for (the_loop, depth) in loops.iter().rev().zip(0..) {
                let repeats = b.equals_constant(x, depth);
                b.if_then(repeats, Probability::EVEN, |b| b.continue_loop(the_loop, &[]));
                b.exit_loop(the_loop);
            }
        });
        x
    });
}

#[test]
fn deeply_nested_frame_states() {
    exercise(|b, [x, y]| {
        let state = (0..DEEP).fold(None, |outer, _| Some(frame_state(b, outer, &[x])));
        let fails = b.add(Less { x, y });
        b.if_then(fails, Probability::RARE, |b| _ = b.append(Deoptimize { state, trap: TRAP }));
        x
    });
}

#[test]
fn a_chain_whose_links_all_become_foldable_at_once() {
    let links: [Make; 2] = [|b, [x, y]| b.add(Add { x, y }), |b, [x, y]| b.add(Xor { x, y })];
    for (link, total) in links.into_iter().zip([3 * (DEEP as i64 + 1), 3]) {
        on_a_small_stack(move || {
            build(|b| {
                let ([x, y], three) = (parameters(b), b.i32(3));
                let chain = (0..=DEEP).fold(x, |x, _| link(b, [x, y]));
                let exit = finish(b, chain);
                b.replace(y, three);
                canonicalize(b);
                let total = b.int(32, total);
                assert_eq!([link(b, [x, total])], b.inputs(exit));
            });
        });
    }
}

#[test]
fn an_equation_whose_sides_cancel_term_by_term() {
    on_a_small_stack(|| {
        build(|b| {
            let [x, y] = parameters(b);
            let [left, right] = (0..DEEP).fold([x, y], |sides, _| {
                let [term] = parameters(b);
                sides.map(|x| b.add(Add { x, y: term }))
            });
            let condition = b.add(Equals { x: left, y: right });
            checkpoint(b, &[]);
            let guard = b.guard(condition, TRAP).unwrap();
            finish(b, x);
            canonicalize(b);
            let simpler = b.node::<Equals>(b.inputs(guard)[0]);
            assert!(simpler.x < left && simpler.y.index() == simpler.x.index() + 1, "both sides lose the same terms");
        });
    });
}
