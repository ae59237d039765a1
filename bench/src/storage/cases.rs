//! The operations that are timed. One that builds a graph includes starting it.

use super::arena::Arena;
use sargasso::ir::bevy_ecs::system::Query;
use sargasso::ir::nodes::{Add, Dispatch, FrameState, Mul, Phi, Resume, Return, Xor};
use sargasso::ir::runtime::{BareRuntime, Call, Handler};
use sargasso::ir::{Builder, DetachedGraph, FunctionId, Graph, GraphWorld, Node, NodeId, Stamp};
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;

/// Does an operation once for each node of one graph.
pub type Pass = Box<dyn FnMut()>;

/// An operation, ready to be set up for a number of nodes.
pub struct Case {
    pub name: &'static str,
    pub graph: fn(usize) -> Pass,
    pub arena: Option<fn(usize) -> Pass>,
}

pub const CASES: [Case; 12] = [
    Case {
        name: "Add, value-numbered",
        graph: |size| building(size, |g, [x, y], _| g.add(Plain { x, y })),
        arena: Some(|size| arena_building::<2>(size, |arena, inputs, _| arena.add(1, 0, &inputs))),
    },
    Case { name: "Add, with stamps and folding rules", graph: |size| building(size, arithmetic), arena: None },
    Case {
        name: "Add, inline payload",
        graph: |size| building(size, |g, [x, y], step| g.add(Inline { x, y, payload: step as u64 })),
        arena: Some(|size| arena_building::<2>(size, |arena, inputs, step| arena.add(1, step as u64, &inputs))),
    },
    Case {
        name: "Add, new 32-byte heap payload",
        graph: |size| building(size, |g, [x, y], step| g.add(Boxed { x, y, payload: Arc::new([step; 4]) })),
        arena: None,
    },
    Case {
        name: "Add, frame state of 8 values",
        graph: |size| building(size, frame_state),
        arena: Some(|size| {
            arena_building::<8>(size, |arena, inputs, step| arena.add_distinct(1, step as u64, &inputs))
        }),
    },
    Case { name: "Add a phi and grow it to 8 values", graph: |size| building(size, grown_phi), arena: None },
    Case { name: "Update a payload", graph: updating, arena: Some(arena_updating) },
    Case { name: "Read inputs", graph: reading, arena: Some(arena_reading) },
    Case { name: "Query a tenth of the nodes", graph: querying, arena: Some(arena_querying) },
    Case { name: "Encode", graph: encoding, arena: None },
    Case { name: "Decode", graph: |size| decoding(size, |g| g.add_parameter(Stamp::I32)), arena: None },
    Case { name: "Decode, all folding", graph: |size| decoding(size, |g| g.i32(12_345)), arena: None },
];

macro_rules! binary_kinds {
    ($($name:ident { $($data:tt)* })*) => {$(
        #[derive(Node, Clone)]
        struct $name {
            #[input]
            x: NodeId,
            #[input]
            y: NodeId,
            $($data)*
        }
    )*};
}

binary_kinds!(Plain {} Inline { payload: u64 } Boxed { payload: Arc<[usize; 4]> });

/// For each node, the places of its inputs: the node before, so that all differ and are needed, then recent ones.
fn plan<const N: usize>(size: usize) -> Vec<[usize; N]> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut input = |step: usize, index| if index == 0 { step } else { step.saturating_sub(rng.usize(1..32)) };
    (0..size).map(|step| std::array::from_fn(|index| input(step, index))).collect()
}

/// Makes the planned nodes after `first`, and returns the last.
fn follow<Id: Copy, const N: usize>(
    plan: &[[usize; N]],
    ids: &mut Vec<Id>,
    first: Id,
    mut add: impl FnMut([Id; N], usize) -> Id,
) -> Id {
    ids.clear();
    ids.push(first);
    plan.iter().enumerate().for_each(|(step, places)| ids.push(add(places.map(|place| ids[place]), step)));
    ids[plan.len()]
}

fn building<const N: usize>(size: usize, add: impl Fn(&mut Graph<'_>, [NodeId; N], usize) -> NodeId + 'static) -> Pass {
    let (mut world, runtime, plan, mut ids) = (GraphWorld::default(), Rc::new(BareRuntime), plan(size), Vec::new());
    Box::new(move || {
        world.build(runtime.clone(), |b| {
            let first = b.add_parameter(Stamp::I32);
            follow(&plan, &mut ids, first, |inputs, step| add(b, inputs, step));
        });
    })
}

fn arena_building<const N: usize>(size: usize, add: impl Fn(&mut Arena, [u32; N], usize) -> u32 + 'static) -> Pass {
    let (mut arena, plan, mut ids) = (Arena::default(), plan(size), Vec::new());
    Box::new(move || {
        arena.reset();
        follow(&plan, &mut ids, 0, |inputs, step| add(&mut arena, inputs, step));
    })
}

fn arithmetic(g: &mut Graph<'_>, [y, x]: [NodeId; 2], step: usize) -> NodeId {
    match step % 3 {
        0 => g.add(Mul { x, y }),
        1 => g.add(Add { x, y }),
        _ => g.add(Xor { x, y }),
    }
}

fn frame_state(g: &mut Graph<'_>, values: [NodeId; 8], step: usize) -> NodeId {
    let (values, function, resume) = (g.list(&values), FunctionId(0), Resume::Execute);
    g.add(FrameState { outer: None, values, function, offset: step as u32, resume, locals: 8, stack: 0 })
}

fn grown_phi(g: &mut Graph<'_>, inputs: [NodeId; 8], _: usize) -> NodeId {
    let values = g.list(&inputs[..1]);
    let phi = g.add(Phi { merge: g.start(), values });
    inputs[1..].iter().for_each(|&value| g.push_input(phi, value));
    phi
}

/// A function of one parameter whose result needs all its nodes.
fn function(b: &mut Builder<'_, '_>, size: usize, add: fn(&mut Graph<'_>, [NodeId; 2], usize) -> NodeId) {
    let first = b.add_parameter(Stamp::I32);
    let value = Some(follow(&plan(size), &mut Vec::new(), first, |inputs, step| add(b, inputs, step)));
    b.append(Return { value });
}

/// A graph in which one node in `PERIOD` has a payload.
fn mixed_world<const PERIOD: usize>(size: usize) -> GraphWorld {
    let mut world = GraphWorld::default();
    world.build(Rc::new(BareRuntime), |b| {
        function(b, size, |g, [x, y], step| match step % PERIOD {
            0 => g.add(Inline { x, y, payload: 0 }),
            _ => g.add(Plain { x, y }),
        });
    });
    world
}

/// The nodes that stand for those with a payload have kind 0.
fn mixed_arena(size: usize) -> Arena {
    let mut arena = Arena::default();
    arena.reset();
    follow::<_, 2>(&plan(size), &mut Vec::new(), 0, |inputs, step| arena.add(step as u32 % 10, 0, &inputs));
    arena
}

fn updating(size: usize) -> Pass {
    let mut world = mixed_world::<1>(size);
    let ids: Vec<_> = world.with_graph(|g| g.nodes().filter(|&id| g.is::<Inline>(id)).collect());
    Box::new(move || {
        world.with_graph(|g| ids.iter().for_each(|&id| g.update(id, |node: &mut Inline| node.payload += 1)))
    })
}

fn arena_updating(size: usize) -> Pass {
    let (mut arena, ids) = (mixed_arena(size), (1..=size).collect::<Vec<_>>());
    Box::new(move || ids.iter().for_each(|&id| arena.rows[id].payload += 1))
}

fn reading(size: usize) -> Pass {
    let mut world = mixed_world::<10>(size);
    let sum = |g: &mut Graph<'_>| g.nodes().flat_map(|id| g.inputs(id)).map(|input| input.index()).sum::<usize>();
    Box::new(move || _ = black_box(world.with_graph(sum)))
}

fn arena_reading(size: usize) -> Pass {
    let arena = mixed_arena(size);
    Box::new(move || {
        _ = black_box((0..=size as u32).flat_map(|id| arena.inputs(id)).map(|&id| id as usize).sum::<usize>())
    })
}

fn querying(size: usize) -> Pass {
    let mut world = mixed_world::<10>(size);
    let mut phase =
        world.prepare(|nodes: Query<&Inline>| _ = black_box(nodes.iter().map(|node| node.payload).sum::<u64>()));
    Box::new(move || world.run(&mut phase).expect("the phase cannot fail"))
}

fn arena_querying(size: usize) -> Pass {
    let arena = mixed_arena(size);
    Box::new(move || _ = black_box(arena.rows.iter().filter(|row| row.kind == 0).map(|row| row.payload).sum::<u64>()))
}

pub fn build_function(world: &mut GraphWorld, size: usize) {
    world.build(Rc::new(BareRuntime), |b| function(b, size, arithmetic));
}

pub fn encode(world: &mut GraphWorld) -> DetachedGraph {
    world.with_graph(|g| DetachedGraph::encode(g))
}

fn encoding(size: usize) -> Pass {
    let mut world = GraphWorld::default();
    build_function(&mut world, size);
    Box::new(move || _ = black_box(encode(&mut world)))
}

fn decoding(size: usize, argument: fn(&mut Graph<'_>) -> NodeId) -> Pass {
    let (mut world, runtime) = (GraphWorld::default(), Rc::new(BareRuntime));
    build_function(&mut world, size);
    let (detached, function, dispatch) = (encode(&mut world), FunctionId(0), Dispatch::Direct);
    assert!(detached.node_count() >= size, "the function has folded before it was encoded");
    Box::new(move || {
        world.build(runtime.clone(), |b| {
            let arguments = [argument(b)].into_iter().collect();
            let call = Call {
                function,
                dispatch,
                arguments,
                state: None,
                result: Stamp::I32,
                frequency: 1.0,
                has_handler: false,
            };
            detached.decode(b, &call, Handler::Unwind, &Default::default()).expect("the function can be inlined");
        });
    })
}
