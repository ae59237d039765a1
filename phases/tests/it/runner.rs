//! Suites, and phases of one's own.

use crate::run;
use sargasso_ir::bevy_ecs::system::Query;
use sargasso_ir::nodes::{Add, Mul, Return};
use sargasso_ir::{Bailout, Builder, Graph, GraphWorld, InferStamp, Lower, Node, NodeId, Stamp};
use sargasso_phases::{Observer, Phase, PhaseError, Runner, Suite, suites};
use std::rc::Rc;
use std::time::Duration;

#[derive(Node, Clone, Copy)]
#[node(stamp, lower)]
struct Square {
    #[input(int)]
    value: NodeId,
}

impl InferStamp for Square {
    fn stamp(&self, g: &Graph) -> Stamp {
        g.stamp(self.value).unrestricted()
    }
}

impl Lower for Square {
    fn lower(&self, b: &mut Builder) -> Option<NodeId> {
        Some(b.add(Mul { x: self.value, y: self.value }))
    }
}

fn fourth_power(b: &mut Builder) {
    let value = b.add_parameter(Stamp::I32);
    let value = b.add(Square { value });
    let value = Some(b.add(Square { value }));
    b.append(Return { value });
}

#[test]
fn a_kind_of_ones_own_is_lowered() {
    let text = run(suites::all(), fourth_power).unwrap();
    assert!(
        text.contains("v1 = Mul(v0, v0)") && text.contains("v2 = Mul(v1, v1)") && !text.contains("Square"),
        "{text}"
    );
}

#[test]
fn a_phase_of_ones_own_queries_its_kind() {
    fn double_instead(squares: Query<(&NodeId, &Square)>, mut g: Graph) {
        for (&id, square) in &squares {
            let sum = g.add(Add { x: square.value, y: square.value });
            g.replace(id, sum);
        }
    }
    let mut suite = suites::all();
    suite.insert_before("lower-custom", Phase::optional("double", double_instead)).unwrap();
    let text = run(suite, fourth_power).unwrap();
    assert!(text.contains("v2 = Add(v1, v1)") && !text.contains("Mul"), "{text}");
}

#[test]
fn only_optional_phases_can_be_switched_off() {
    let mut suite = suites::all();
    suite.disable("inline").unwrap();
    assert!(!suite.optional_names().contains(&"inline"));
    let error = suite.disable("schedule").unwrap_err().to_string();
    assert!(error.starts_with("there is no optional phase named `schedule`; there are: eliminate-loads, "), "{error}");
}

#[test]
fn the_phase_that_breaks_the_graph_or_gives_up_is_named() {
    let vandal =
        |squares: Query<(&NodeId, &Square)>, mut g: Graph| squares.iter().take(1).for_each(|(&id, _)| g.delete(id));
    assert!(matches!(
        run([Phase::required("vandal", vandal)].into(), fourth_power),
        Err(PhaseError::Broken { phase: "vandal", .. })
    ));
    let quitter = Phase::required("quitter", |mut g: Graph| g.fail(Bailout::new("too hard")));
    assert_eq!(run([quitter].into(), fourth_power), Err(Bailout::new("too hard").into()));
}

#[test]
fn an_observer_sees_each_phase_in_order() {
    struct Log(Vec<String>);
    impl Observer for Log {
        fn wants_graphs(&self) -> bool {
            true
        }

        fn graph(&mut self, phase: &'static str, g: &Graph<'_>) {
            self.0.push(format!("{phase} leaves {} nodes", g.node_count()));
        }

        fn timed(&mut self, step: &'static str, _: Duration) {
            self.0.push(format!("{step} is timed"));
        }
    }
    let suite = Suite::from([Phase::required("idle", || {}), Phase::required("grow", |mut g: Graph| _ = g.i32(7))]);
    let (mut world, mut log) = (GraphWorld::default(), Log(Vec::new()));
    let mut runner = Runner::new(suite, &mut world);
    world.build(Rc::new(sargasso_ir::runtime::BareRuntime), fourth_power);
    runner.run(&mut world, &mut log).unwrap();
    assert_eq!(log.0, ["idle is timed", "idle leaves 5 nodes", "grow is timed", "grow leaves 6 nodes"]);
}
