//! Inputs and successors of each arity and type.

use crate::build;
use sargasso_ir::nodes::{Address, Begin, FrameState, Resume, Return};
use sargasso_ir::{Arity, Builder, EdgeShape, EdgeType, FunctionId, Node, NodeId, NodeList, Role, Stamp, text, verify};

/// Its data stands between its edges.
#[derive(Node, Clone, Copy)]
struct Gather {
    #[input]
    single: NodeId,
    tag: u8,
    #[input]
    optional: Option<NodeId>,
    #[input]
    list: NodeList,
}

#[derive(Node, Clone, Copy)]
#[node(split)]
struct Fork {
    #[successor]
    single: NodeId,
    #[input(int)]
    selector: NodeId,
    #[successor]
    optional: Option<NodeId>,
    #[successor]
    list: NodeList,
}

#[derive(Node, Clone, Copy)]
#[node(fixed)]
struct Attempt {
    #[successor]
    failed: Option<NodeId>,
}

/// It has as many single inputs as a kind can, and a list.
#[derive(Node, Clone, Copy)]
#[node(fixed)]
struct Typed {
    #[input(value)]
    value: NodeId,
    #[input(int)]
    int: NodeId,
    #[input(float)]
    float: NodeId,
    #[input(reference)]
    reference: NodeId,
    #[input(address)]
    address: NodeId,
    #[input(condition)]
    condition: NodeId,
    #[input(state)]
    state: NodeId,
    #[input(guard)]
    guard: NodeId,
    #[input(association)]
    association: NodeList,
}

fn gather(b: &mut Builder<'_, '_>, single: NodeId, optional: Option<NodeId>, items: &[NodeId]) -> NodeId {
    let list = b.list(items);
    b.add(Gather { single, tag: 7, optional, list })
}

fn returning_begin(b: &mut Builder<'_, '_>, value: i32) -> NodeId {
    let value = Some(b.i32(value));
    let (begin, exit) = (b.add(Begin), b.add(Return { value }));
    b.set_next(begin, exit);
    begin
}

#[test]
fn the_shape_describes_the_fields() {
    let described = |edges: &[EdgeShape]| edges.iter().map(|e| (e.name, e.arity, e.edge_type)).collect::<Vec<_>>();
    assert_eq!((Fork::SHAPE.name, Fork::SHAPE.role, Gather::SHAPE.role), ("Fork", Role::Split, Role::Floating));
    assert_eq!(described(Fork::SHAPE.inputs), [("selector", Arity::Single, EdgeType::Int)]);
    let arities = [("single", Arity::Single), ("optional", Arity::Optional), ("list", Arity::List)];
    assert_eq!(described(Fork::SHAPE.successors), arities.map(|(name, arity)| (name, arity, EdgeType::Control)));
    assert_eq!(described(Gather::SHAPE.inputs), arities.map(|(name, arity)| (name, arity, EdgeType::Value)));
}

#[test]
fn inputs_round_trip() {
    build(|b| {
        let [x, y, z] = [1, 2, 3].map(|value| b.i32(value));
        for (optional, items) in [(None, &[][..]), (Some(y), &[]), (None, &[z]), (Some(y), &[z, x, z])] {
            let id = gather(b, x, optional, items);
            let node = b.node::<Gather>(id);
            assert_eq!((node.single, node.tag, node.optional, b.items(node.list)), (x, 7, optional, items));
            assert_eq!(b.inputs(id), [&[x, optional.unwrap_or(NodeId::NONE)], items].concat());
        }
        assert_eq!([x, y, z].map(|id| b.use_count(id)), [5, 2, 3]);
    });
}

#[test]
fn every_input_counts_in_value_numbering() {
    build(|b| {
        let [x, y] = [1, 2].map(|value| b.i32(value));
        let cases = [(x, None, &[][..]), (y, None, &[]), (x, Some(x), &[]), (x, None, &[x]), (x, None, &[x, y])];
        let [first, again] =
            [(); 2].map(|()| cases.map(|(single, optional, items)| gather(b, single, optional, items)));
        assert_eq!(first, again);
        assert!(first.is_sorted_by(|earlier, later| earlier < later));
    });
}

#[test]
fn a_replaced_input_stands_for_its_replacement() {
    build(|b| {
        let [old, new] = [1, 2].map(|value| b.i32(value));
        let expected = gather(b, new, Some(new), &[new]);
        b.replace(old, new);
        assert_eq!(gather(b, old, Some(old), &[new]), expected);
        assert_eq!(gather(b, new, Some(new), &[old]), expected);
    });
}

#[test]
fn successors_round_trip_and_print() {
    build(|b| {
        let selector = b.add_parameter(Stamp::I32);
        let [single, second, third] = [1, 2, 3].map(|value| returning_begin(b, value));
        let (start, list) = (b.start(), b.list(&[second, third]));
        let id = b.add(Fork { single, selector, optional: None, list });
        b.set_next(start, id);

        let node = b.node::<Fork>(id);
        assert_eq!((node.single, node.selector, node.optional), (single, selector, None));
        assert_eq!(b.items(node.list), [second, third]);
        assert_eq!([single, second, third].map(|begin| b.predecessor(begin)), [id; 3]);
        assert_eq!(verify(b), Ok(()));
        assert!(text::print(b).contains("Fork(v0) -> b1, b2, b3\nb1: Begin\n    Return(1)\n"));
    });
}

#[test]
fn a_fixed_kind_has_its_next_node_before_its_successors() {
    build(|b| {
        let [next, failed] = [1, 2].map(|value| returning_begin(b, value));
        let id = b.append(Attempt { failed: Some(failed) });
        b.set_next(id, next);
        assert_eq!((b.successors(id), b.node::<Attempt>(id).failed), (&[next, failed][..], Some(failed)));
        assert_eq!(verify(b), Ok(()));
    });
}

#[test]
fn the_verifier_holds_each_input_to_its_type() {
    build(|b| {
        let (int, float, reference, condition) = (b.i64(1), b.float(64, 1.0), b.null(), b.truth(true));
        let (address, values, association) = (b.add(Address::at(int, 0)), b.list(&[]), b.list(&[condition]));
        let (function, resume, guard) = (FunctionId(0), Resume::Execute, b.start());
        let state = b.add(FrameState { outer: None, values, function, offset: 0, resume, locals: 0, stack: 0 });
        let id = b.append(Typed { value: int, int, float, reference, address, condition, state, guard, association });
        b.append(Return { value: None });
        assert_eq!(verify(b), Ok(()));

        for (index, wrong) in [condition, float, int, int, reference, int, address, state].into_iter().enumerate() {
            let (right, name) = (b.inputs(id)[index], Typed::SHAPE.inputs[index].name);
            b.set_input(id, index, wrong);
            let problem = verify(b).unwrap_err().problem.to_lowercase();
            assert!(problem.starts_with(&format!("its input `{name}` must be of type {name},")), "{problem}");
            b.set_input(id, index, right);
        }
    });
}
