//! The printed form of a graph.

use crate::support::program::Program;
use crate::support::*;
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::{BareRuntime, Objects};
use sargasso_ir::{Builder, GraphWorld, NodeId, ObjectId, ReferenceStamp, Runtime, Text, TypeId, text};
use std::rc::Rc;

#[test]
fn a_loop_prints_as_scheduled_blocks() {
    let printed = build(|b| {
        let [limit] = parameters(b);
        counted_loop(b, limit, |b, index| {
            let value = b.and_constant(index, 6);
            b.append(Blackhole { value });
        });
        b.append(Return { value: None });
        text::print(b)
    });
    let expected = "\
b0: Start
    v0 = Parameter(index: 0) : i32
    End -> b1
b1: LoopBegin(b0, b2)
    v1 = Phi(0, v4) : i32
    v2 = Less(v1, v0)
    If(v2, probability: 0.900) -> b2, b3
b2: Begin
    v3 = And(v1, 6) : i32 [0, 6] may 0x6
    Blackhole(v3)
    v4 = Add(v1, 1) : i32
    LoopEnd -> b1
b3: Begin
    LoopExit(b1)
    Return
";
    assert_eq!(printed, expected);
}

#[test]
fn constants_stand_inline() {
    build(|b| {
        let (object, infinite) = (b.add(ObjectConstant { object: ObjectId(4) }), b.float(32, f64::INFINITY));
        let values =
            [b.i32(-1), b.i64(2), b.float(32, 0.1), b.float(64, -0.0), NodeId::NONE, b.null(), object, infinite];
        checkpoint(b, &values);
        b.append(Unreachable);
        let expected =
            "FrameState(_, -1, 2L, 0.1f, -0.0, _, null, @object4, FloatConstant(encoding: 2139095040, bits: 32), ";
        assert!(text::print(b).contains(expected), "{}", text::print(b));
    });
}

/// The text before and after canonicalization.
fn texts(b: &mut Builder<'_, '_>, program: &Program) -> [String; 2] {
    program.build(b);
    let built = text::print(b);
    b.canonicalize();
    [built, text::print(b)]
}

#[test]
fn a_reused_world_prints_what_a_fresh_one_does() {
    for_seeds(200, |rng| {
        let (earlier, program) = (Program::random(rng), Program::random(rng));
        // It is left with work in its queue.
        build(|b| earlier.build(b));
        let fresh = GraphWorld::default().build(Rc::new(BareRuntime), |b| (texts(b, &program), b.id_limit()));
        assert_eq!(build(|b| (texts(b, &program), b.id_limit())), fresh);
    });
}

#[test]
fn unused_and_deleted_nodes_leave_no_trace() {
    for_seeds(200, |rng| {
        let program = Program::random(rng);
        let [clean, _] = build(|b| texts(b, &program));
        let littered = build(|b| {
            let constants: Vec<_> = (0..8).map(|_| b.i32(rng.i32(1000..2000))).collect();
            let deleted = frame_state(b, None, &constants);
            b.delete(deleted);
            program.build(b);
            let values: Vec<_> = b.nodes().filter(|&id| b.stamp(id).class().is_some()).collect();
            frame_state(b, None, &values);
            text::print(b)
        });
        assert_eq!(littered, clean);
    });
}

#[test]
fn the_order_in_which_values_were_made_leaves_no_trace() {
    let print = |order: [usize; 2]| {
        build(|b| {
            let ([x], mut operands) = (parameters(b), [NodeId::NONE; 2]);
            order.into_iter().for_each(|index| operands[index] = b.shift_left(x, index as u32 + 1));
            let difference = b.add(Sub { x: operands[0], y: operands[1] });
            finish(b, difference);
            text::print(b)
        })
    };
    assert_eq!(print([0, 1]), print([1, 0]));
}

/// Each name, and how it prints.
const NAMES: [(&str, &str); 7] = [
    ("shapes.Point$Inner<T>[]", "shapes.Point$Inner<T>[]"),
    ("größe_2.x", "größe_2.x"),
    ("", r#""""#),
    ("two words", r#""two words""#),
    ("a, b: c)", r#""a, b: c)""#),
    ("line\nb0:", r#""line\nb0:""#),
    (r#"say "\""#, r#""say \"\\\"""#),
];

struct OddNames;

impl Runtime for OddNames {
    fn objects(&self) -> &dyn Objects {
        self
    }
}

impl Objects for OddNames {
    fn type_name(&self, of: TypeId) -> String {
        NAMES[of.0 as usize].0.to_owned()
    }

    fn object_name(&self, object: ObjectId) -> String {
        self.type_name(TypeId(object.0))
    }
}

#[test]
fn names_that_could_pass_for_syntax_are_quoted() {
    for (number, (_, shown)) in (0..).zip(NAMES) {
        GraphWorld::default().build(Rc::new(OddNames), |b| {
            let object = b.add(ObjectConstant { object: ObjectId(number) });
            finish(b, object);
            assert_eq!(text::print(b), format!("b0: Start\n    Return(@{shown})\n"));
            let stamp = sargasso_ir::Stamp::from(ReferenceStamp::exactly(TypeId(number)));
            assert_eq!(stamp.show(b), format!("ref exactly {shown} non-null"));
        });
    }
}
