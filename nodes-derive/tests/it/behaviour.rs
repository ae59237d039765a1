//! The options of `#[node(...)]`, and kinds as components.

use crate::build;
use sargasso_ir::bevy_ecs::query::{Has, With};
use sargasso_ir::bevy_ecs::system::Query;
use sargasso_ir::nodes::{Add, Blackhole, Return};
use sargasso_ir::runtime::BareRuntime;
use sargasso_ir::{
    Builder, Effects, Fold, Graph, GraphWorld, InferStamp, IntStamp, Location, Lower, Memory, Node, NodeId, Simplify,
    Stamp, text, verify,
};
use std::rc::Rc;
use std::sync::mpsc;

#[derive(Node, Clone, Copy)]
#[node(stamp, fold)]
struct Clamp {
    #[input(int)]
    value: NodeId,
    limit: i64,
}

impl InferStamp for Clamp {
    fn stamp(&self, g: &Graph<'_>) -> Stamp {
        let value = g.int_stamp(self.value);
        IntStamp::range(value.bits(), value.min().min(self.limit), value.max().min(self.limit)).into()
    }
}

impl Fold for Clamp {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        (g.int_stamp(self.value).max() <= self.limit).then_some(self.value)
    }
}

#[derive(Node, Clone, Copy)]
#[node(fixed, simplify, memory)]
#[node(lower)]
struct Log {
    #[input(int)]
    value: NodeId,
}

impl Simplify for Log {
    fn simplify(&self, id: NodeId, g: &mut Graph<'_>) {
        if g.as_int(self.value) == Some(0) {
            g.remove(id);
        }
    }
}

impl Memory for Log {
    fn effects(&self) -> Effects {
        Effects { reads: Location::None, kills: Location::Raw(3) }
    }
}

impl Lower for Log {
    fn lower(&self, b: &mut Builder<'_, '_>) -> Option<NodeId> {
        b.append(Blackhole { value: self.value });
        None
    }
}

#[derive(Node, Clone, Copy)]
#[node(distinct)]
struct Token;

#[test]
fn options_set_the_flags_of_the_shape() {
    #[derive(Node, Clone)]
    #[node(fixed, deoptimizes, uniform)]
    struct Check {
        #[input(state)]
        state: Option<NodeId>,
    }
    let shapes = [Clamp::SHAPE, Check::SHAPE, Token::SHAPE, Log::SHAPE];
    let flags = shapes.map(|s| [s.deoptimizes, s.uniform, s.distinct, s.simplifies, s.lowers].map(u8::from));
    assert_eq!(flags, [[0, 0, 0, 0, 0], [1, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 1, 1]]);
}

#[test]
fn a_node_that_folds_is_never_made() {
    build(|b| {
        let value = b.add_parameter(Stamp::i32_range(5, 9));
        let nodes = b.node_count();
        assert_eq!((b.add(Clamp { value, limit: 9 }), b.node_count()), (value, nodes));
        assert_eq!(b.add(Clamp { value, limit: 2 }), b.i32(2), "its stamp allows one value");
    });
}

#[test]
fn a_node_prints_with_its_stamp_and_folds_when_its_input_changes() {
    build(|b| {
        let [value, small] = [Stamp::i32_range(0, 99), Stamp::i32_range(0, 3)].map(|stamp| b.add_parameter(stamp));
        let clamp = b.add(Clamp { value, limit: 7 });
        let exit = b.append(Return { value: Some(clamp) });
        assert!(text::print(b).ends_with("v1 = Clamp(v0, limit: 7) : i32 [0, 7]\n    Return(v1)\n"));
        b.replace(value, small);
        b.canonicalize();
        assert_eq!(b.inputs(exit), [small]);
    });
}

#[test]
fn distinct_and_fixed_nodes_are_not_value_numbered() {
    build(|b| {
        let value = b.i32(1);
        assert_ne!(b.add(Token), b.add(Token));
        assert_ne!(b.append(Log { value }), b.append(Log { value }));
    });
}

#[test]
fn a_fixed_kind_has_effects_simplifies_and_lowers() {
    build(|b| {
        let [_, kept] = [0, 1].map(|value| {
            let value = b.i32(value);
            b.append(Log { value })
        });
        b.append(Return { value: None });
        assert_eq!(b.effects(kept).kills, Location::Raw(3));
        b.canonicalize();
        b.lower(kept);
        assert_eq!(verify(b), Ok(()));
        assert_eq!(text::print(b), "b0: Start\n    Blackhole(1)\n    Return\n");
    });
}

/// Builds a clamp for each limit, among nodes of another kind.
fn build_clamps(world: &mut GraphWorld, limits: &[i64]) -> Vec<(NodeId, i64)> {
    world.build(Rc::new(BareRuntime), |b| {
        let x = b.add_parameter(Stamp::I32);
        let mut value = x;
        let clamp = |&limit: &i64| {
            value = b.add(Add { x, y: value });
            (b.add(Clamp { value, limit }), limit)
        };
        limits.iter().map(clamp).collect()
    })
}

#[test]
fn a_query_sees_the_living_nodes_of_its_kind_in_creation_order() {
    let (mut world, (sender, seen)) = (GraphWorld::default(), mpsc::channel::<Vec<_>>());
    let mut phase = world.prepare(move |clamps: Query<(&NodeId, &Clamp)>| {
        sender.send(clamps.iter().map(|(&id, clamp)| (id, clamp.limit)).collect()).unwrap();
    });
    for limits in [&[4, 9, 1, 6][..], &[3], &[8, 7, 6, 5, 4, 3]] {
        let mut clamps = build_clamps(&mut world, limits);
        world.run(&mut phase).unwrap();
        assert_eq!(seen.try_recv().unwrap(), clamps);
        world.with_graph(|g| g.delete(clamps.remove(0).0));
        world.run(&mut phase).unwrap();
        assert_eq!(seen.try_recv().unwrap(), clamps);
    }
}

#[test]
fn a_filter_sees_a_kind_too() {
    let (mut world, (sender, seen)) = (GraphWorld::default(), mpsc::channel());
    let mut phase = world.prepare(move |clamps: Query<&NodeId, With<Clamp>>, all: Query<Has<Add>>| {
        sender.send([clamps.iter().count(), all.iter().filter(|&is_sum| is_sum).count()]).unwrap();
    });
    build_clamps(&mut world, &[1, 2, 3]);
    world.run(&mut phase).unwrap();
    assert_eq!(seen.try_recv(), Ok([3, 3]));
}

#[test]
fn a_query_shows_the_start_of_its_phase_and_the_graph_shows_edits_at_once() {
    let mut world = GraphWorld::default();
    let mut phase = world.prepare(|clamps: Query<(&NodeId, &Clamp)>, mut g: Graph| {
        for (&id, clamp) in &clamps {
            let tighter = g.add(Clamp { limit: clamp.limit - 1, ..*clamp });
            g.replace(id, tighter);
        }
    });
    build_clamps(&mut world, &[10, 20]);
    for expected in [[9, 19], [8, 18]] {
        world.run(&mut phase).unwrap();
        let limits: Vec<_> = world.with_graph(|g| g.nodes().filter_map(|id| Some(g.get::<Clamp>(id)?.limit)).collect());
        assert_eq!(limits, expected);
    }
}
