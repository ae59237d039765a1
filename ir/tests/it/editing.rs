//! Edits of single nodes and of the control flow.

use crate::support::random::pick;
use crate::support::*;
use fastrand::Rng;
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::BareRuntime;
use sargasso_ir::{
    Bailout, FunctionId, Graph, GraphWorld, Label, Node, NodeId, NodeList, Position, Probability, Stamp, text,
};
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Node, Clone, Copy)]
#[node(distinct)]
struct Bag {
    #[input(association)]
    first: Option<NodeId>,
    #[input(association)]
    rest: NodeList,
}

/// The inputs that each bag should have.
type Model = BTreeMap<NodeId, Vec<NodeId>>;

fn random_edit(g: &mut Graph<'_>, model: &mut Model, rng: &mut Rng) {
    let living: Vec<_> = model.keys().copied().collect();
    let [id, other] = [(); 2].map(|()| rng.choice(&living).copied().unwrap_or(NodeId::NONE));
    let target = pick(rng, &[other, other, other, NodeId::NONE]);
    let redirect = |model: &mut Model| model.values_mut().flatten().filter(|to| **to == id).for_each(|to| *to = other);
    match (rng.u8(..9), model.get_mut(&id)) {
        (0, Some(inputs)) => {
            let index = rng.usize(..inputs.len());
            g.set_input(id, index, target);
            inputs[index] = target;
        }
        (1 | 2, Some(inputs)) => {
            g.push_input(id, target);
            inputs.push(target);
        }
        (3, Some(inputs)) if inputs.len() > 1 => {
            let index = rng.usize(1..inputs.len());
            g.swap_remove_input(id, index);
            inputs.swap_remove(index);
        }
        (4, Some(inputs)) => {
            g.update(id, |bag: &mut Bag| bag.first = target.present());
            inputs[0] = target;
        }
        (5, Some(_)) => {
            g.replace_uses(id, other);
            redirect(model);
        }
        (6, Some(_)) if id != other => {
            g.replace(id, other);
            redirect(model);
            model.remove(&id);
        }
        (7, Some(inputs)) => {
            let inputs = inputs.clone();
            model.insert(g.add(g.node::<Bag>(id)), inputs);
        }
        _ => {
            let items = vec![other; rng.usize(..4)];
            let rest = g.list(&items);
            model.insert(g.add(Bag { first: target.present(), rest }), [vec![target], items].concat());
        }
    }
}

fn assert_matches(g: &Graph<'_>, model: &Model) {
    assert!(all::<Bag>(g).iter().eq(model.keys()));
    assert_eq!(g.node_count(), model.len() + 1);
    for (&id, inputs) in model {
        let edges = model.iter().flat_map(|(&user, inputs)| inputs.iter().map(move |&input| (user, input)));
        let expected: Vec<_> = edges.filter(|&(_, input)| input == id).map(|(user, _)| user).collect();
        let mut users: Vec<_> = g.users(id).collect();
        users.sort();
        assert_eq!((g.inputs(id), g.use_count(id), users), (&inputs[..], expected.len(), expected));
    }
}

#[test]
fn usages_stay_exact_under_random_edits() {
    // A new world has rows both in its table and waiting to join it.
    for_seeds(100, |rng| {
        let (mut world, mut model) = (GraphWorld::default(), Model::new());
        for _ in 0..4 {
            world.with_graph(|g| {
                for _ in 0..30 {
                    random_edit(g, &mut model, rng);
                    assert_matches(g, &model);
                }
            });
        }
    });
}

#[test]
fn a_replaced_node_leads_to_its_last_replacement() {
    build(|b| {
        let [first, second, third, deleted] = parameters(b);
        b.replace(first, second);
        b.replace(second, third);
        b.delete(deleted);
        assert_eq!([first, second, third, deleted].map(|id| b.current(id)), [third, third, third, NodeId::NONE]);
    });
}

#[test]
fn nodes_that_become_equal_merge_with_all_that_follows() {
    build(|b| {
        let [x, y, z] = parameters(b);
        let sinks = [y, z].map(|y| {
            let product = b.add(Mul { x, y });
            let value = b.add(Xor { x: product, y: x });
            b.append(Blackhole { value })
        });
        b.replace(z, y);
        b.canonicalize();
        assert_eq!(b.inputs(sinks[0]), b.inputs(sinks[1]));
        assert_eq!((all::<Mul>(b).len(), all::<Xor>(b).len()), (1, 1));
    });
}

#[test]
fn a_changed_node_is_found_by_its_new_form_only() {
    build(|b| {
        let [x, y, z] = parameters(b);
        let high = b.add(MulHigh { x, y, signed: true });
        finish(b, high);
        b.update(high, |node: &mut MulHigh| (node.y, node.signed) = (z, false));
        assert_ne!(b.add(MulHigh { x, y, signed: true }), high);
        b.canonicalize();
        assert_eq!(b.add(MulHigh { x, y: z, signed: false }), high);
    });
}

#[test]
fn a_decided_branch_dies_with_its_values_and_its_merge() {
    build(|b| {
        let [x, y] = parameters(b);
        let condition = less_than(b, x, 10);
        let divide = |b: &mut sargasso_ir::Builder<'_, '_>| {
            let quotient = b.append(Divide { x, y, signed: true, remainder: false });
            b.add_constant(quotient, 1)
        };
        let result = b.if_else(condition, Probability::EVEN, divide, |_| y);
        finish(b, result);
        let no = b.truth(false);
        b.replace(condition, no);
        b.canonicalize();
        assert_eq!(text::print(b), "b0: Start\n    v0 = Parameter(index: 1) : i32\n    Return(v0)\n");
        assert_eq!(all::<Add>(b), []);
    });
}

#[test]
fn a_loop_dies_when_it_cannot_be_entered_or_repeated() {
    for decided_is_entry in [true, false] {
        build(|b| {
            let [x, limit] = parameters(b);
            let enters = less_than(b, x, 0);
            b.if_then(enters, Probability::EVEN, |b| {
                counted_loop(b, limit, |b, value| _ = b.append(Blackhole { value }))
            });
            b.append(Return { value: None });
            let (condition, no) = (all::<Less>(b)[usize::from(!decided_is_entry)], b.truth(false));
            b.replace(condition, no);
            b.canonicalize();
            assert_valid(b);
            assert_eq!(text::print(b), "b0: Start\n    Return\n");
        });
    }
}

#[test]
fn a_guard_that_comes_to_fail_ends_its_path() {
    build(|b| {
        let [x] = parameters(b);
        checkpoint(b, &[]);
        let condition = less_than(b, x, 0);
        b.guard(condition, TRAP);
        finish(b, x);
        let one = b.i32(1);
        b.replace(x, one);
        b.canonicalize();
        assert_valid(b);
        assert_eq!([all::<Guard>(b), all::<Return>(b), all::<Deoptimize>(b)].map(|nodes| nodes.len()), [0, 0, 1]);
    });
}

#[test]
fn an_empty_diamond_becomes_a_select() {
    build(|b| {
        let [x, y] = parameters(b);
        let condition = b.add(Less { x, y });
        let least = b.if_else(condition, Probability::EVEN, |_| x, |_| y);
        let exit = finish(b, least);
        b.canonicalize();
        let select = b.add(Select { condition, if_true: x, if_false: y });
        assert_eq!((b.next(b.start()), b.inputs(exit)), (exit, &[select][..]));
    });
}

#[test]
fn paths_with_a_known_flag_skip_its_test() {
    build(|b| {
        let (mut done, [no, yes]) = (Label::default(), [0, 1].map(|value| b.i32(value)));
        let operands = parameters::<2>(b);
        for x in operands {
            let is_negative = less_than(b, x, 0);
            b.jump_if(is_negative, Probability::EVEN, &mut done, &[no]);
        }
        b.jump(&mut done, &[yes]);
        let flag = b.bind(done).unwrap()[0];
        let passed = b.equals_constant(flag, 1);
        b.if_then(passed, Probability::EVEN, |b| {
            let proved = b.assume(operands[1], Stamp::i32_range(0, i32::MAX));
            finish(b, proved);
        });
        finish(b, no);
        b.canonicalize();
        assert_valid(b);
        assert_eq!((all::<If>(b).len(), all::<Phi>(b)), (2, vec![]));
    });
}

#[test]
fn nodes_remember_the_position_and_the_calls_that_they_were_built_in() {
    build(|b| {
        b.enter_scope(FunctionId(7));
        b.enter_scope(FunctionId(8));
        let position = Position { offset: 12, ..b.current_position() };
        b.set_current_position(position);
        let [x] = parameters(b);
        assert_eq!(b.position(x), position);
        assert_eq!(b.call_stack(position).collect::<Vec<_>>(), [FunctionId(8), FunctionId(7)]);
    });
}

#[test]
fn a_failure_ends_one_compilation_only() {
    let mut world = GraphWorld::default();
    let mut phase =
        world.prepare(|mut g: Graph| ["first", "second"].into_iter().for_each(|why| g.fail(Bailout::new(why))));
    assert_eq!(world.run(&mut phase), Err(Bailout::new("first")));
    world.with_graph(|g| g.fail(Bailout::new("never taken")));
    assert!(!world.build(Rc::new(BareRuntime), |b| b.has_failed()));
}
