//! Random programs must do the same after each way of simplifying them.

use crate::support::evaluator::assert_runs;
use crate::support::program::{Program, VARIABLES, arguments};
use crate::support::{all, build, call, finish, for_seeds, parameters};
use fastrand::Rng;
use sargasso_ir::nodes::{Invoke, Unwind};
use sargasso_ir::runtime::Handler;
use sargasso_ir::{Builder, DetachedGraph, Graph, ObjectId, Probability, nodes};

/// The arguments that are constants.
type Known = [Option<i32>; VARIABLES];

/// Checks the graph as it is, and again in its normal form.
fn check(g: &mut Graph<'_>, program: &Program, known: Known, rng: &mut Rng) {
    let case = |_| {
        let random = arguments(rng);
        program.case(std::array::from_fn(|index| known[index].unwrap_or(random[index])))
    };
    let cases: Vec<_> = (0..4).map(case).collect();
    assert_runs(g, cases.clone());
    g.canonicalize();
    assert_runs(g, cases);
}

#[test]
fn building_and_canonicalizing_keep_the_meaning() {
    for_seeds(1000, |rng| {
        let program = Program::random(rng);
        build(|b| {
            program.build(b);
            check(b, &program, Known::default(), rng);
        });
    });
}

#[test]
fn branches_die_as_parameters_become_constants() {
    for_seeds(1000, |rng| {
        let (program, mut known) = (Program::random(rng), Known::default());
        build(|b| {
            let parameters = program.build(b);
            for (index, value) in arguments(rng).into_iter().enumerate() {
                if b.is_alive(parameters[index]) {
                    let constant = b.i32(value);
                    b.replace(parameters[index], constant);
                }
                known[index] = Some(value);
                check(b, &program, known, rng);
            }
        });
    });
}

#[test]
fn canonicalization_visits_each_node_a_few_times() {
    for_seeds(300, |rng| {
        build(|b| {
            Program::random(rng).build(b);
            let nodes: Vec<_> = b.nodes().collect();
            nodes.iter().for_each(|&id| b.requeue(id));
            let visits = b.canonicalize();
            assert!(visits <= 5 * nodes.len(), "{visits} visits for {} nodes", nodes.len());
        });
    });
}

#[test]
fn a_detached_program_decodes_to_the_same_meaning() {
    for_seeds(1000, |rng| {
        let program = Program::random(rng);
        let detached = build(|b| {
            program.build(b);
            if rng.bool() {
                b.canonicalize();
            }
            DetachedGraph::encode(b)
        });
        let known = arguments(rng).map(|value| rng.bool().then_some(value));
        build(|b| {
            let parameters = parameters::<VARIABLES>(b).into_iter().zip(known);
            let arguments: Vec<_> = parameters.map(|(id, known)| known.map_or(id, |value| b.i32(value))).collect();
            if let Some(result) =
                detached.decode(b, &call(&arguments, None), Handler::Unwind, &Default::default()).unwrap()
            {
                finish(b, result);
            }
            check(b, &program, known, rng);
        });
    });
}

/// The graph of [`callee`](crate::support::program::callee).
fn build_callee(b: &mut Builder<'_, '_>) {
    let [argument] = parameters(b);
    let (low_bits, exception) = (b.and_constant(argument, 3), b.add(nodes::ObjectConstant { object: ObjectId(0) }));
    let throws = b.equals_constant(low_bits, 0);
    b.if_then(throws, Probability::RARE, |b| _ = b.append(Unwind { exception }));
    let result = b.add_constant(argument, 5);
    finish(b, result);
}

#[test]
fn inlining_keeps_the_meaning() {
    let callee = build(|b| {
        build_callee(b);
        DetachedGraph::encode(b)
    });
    for_seeds(1000, |rng| {
        let program = Program::random(rng);
        build(|b| {
            program.build(b);
            while let Some(id) = rng.choice(all::<Invoke>(b)) {
                let call = b.call_of(id);
                b.expand_invoke(id, |b, handler| callee.decode(b, &call, handler, &Default::default()).unwrap());
                if rng.bool() {
                    b.canonicalize();
                }
            }
            check(b, &program, Known::default(), rng);
        });
    });
}
