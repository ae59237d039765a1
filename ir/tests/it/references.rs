//! The folding of references, for every stamp and every object of a small host.

use crate::support::evaluator::{Exit, Run, assert_runs};
use crate::support::hierarchy::{self, Hierarchy, members};
use crate::support::meaning::{Meaning, Value};
use crate::support::{TRAP, all, build, checkpoint, finish};
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::Objects;
use sargasso_ir::{Builder, FieldId, GraphWorld, NodeId, ObjectId, ReferenceStamp, Runtime, Stamp, TypeId};
use std::rc::Rc;

/// A reference with this stamp. One that can be only one object is that constant.
fn operand(b: &mut Builder<'_, '_>, stamp: ReferenceStamp) -> NodeId {
    let parameter = b.add_parameter(stamp.into());
    let only = stamp.exact_type().filter(|_| stamp.is_non_null());
    only.map_or(parameter, |of| b.add(ObjectConstant { object: ObjectId(of.0) }))
}

/// Checks that the node which `make` gives for operands of these stamps has its meaning for all their members.
fn check<K: Meaning>(world: &mut GraphWorld, stamps: [ReferenceStamp; 2], make: impl Fn(NodeId, NodeId) -> K) {
    world.build(Rc::new(Hierarchy), |b| {
        let [x, y] = stamps.map(|stamp| operand(b, stamp));
        let (node, mut result) = (make(x, y), b.add(make(x, y)));
        if *b.stamp(result) == Stamp::Condition {
            result = b.as_boolean(result);
        }
        finish(b, result);
        let case = |arguments: [Value; 2]| {
            let value = match node.meaning(&|id| arguments[usize::from(id != x)]) {
                Value::Condition(holds) => Value::I32(holds.into()),
                value => value,
            };
            (arguments, Run { observed: vec![], exit: Exit::Return(Some(value)) })
        };
        let pairs = members(&stamps[0]).into_iter().flat_map(|x| members(&stamps[1]).into_iter().map(move |y| [x, y]));
        assert_runs(b, pairs.map(|pair| case(pair.map(Value::Reference))));
    });
}

#[test]
fn comparisons_fold_soundly() {
    let mut world = GraphWorld::default();
    for left in hierarchy::stamps() {
        check(&mut world, [left, ReferenceStamp::NULL], |value, _| IsNull { value });
        for right in hierarchy::stamps() {
            check(&mut world, [left, right], |x, y| SameReference { x, y });
        }
    }
}

#[test]
fn type_tests_fold_soundly() {
    let mut world = GraphWorld::default();
    for stamp in hierarchy::stamps() {
        check(&mut world, [stamp.non_null(), ReferenceStamp::NULL], |object, _| TypeOf { object });
        for of in hierarchy::types() {
            for (exact, accepts_null) in [(false, false), (false, true), (true, false), (true, true)] {
                check(&mut world, [stamp, ReferenceStamp::NULL], |object, _| TypeTest {
                    object,
                    of,
                    exact,
                    accepts_null,
                });
            }
        }
    }
}

#[test]
fn a_guarded_reference_is_not_checked_again() {
    build(|b| {
        let mut value = b.add_parameter(Stamp::REFERENCE);
        checkpoint(b, &[]);
        for _ in 0..2 {
            let is_null = b.add(IsNull { value });
            let exists = b.not(is_null);
            value = b.guarded(value, exists, TRAP, ReferenceStamp::NON_NULL);
        }
        assert_eq!((all::<Guard>(b).len(), all::<Pi>(b)), (1, vec![value]));
    });
}

/// Object 0 is an array of type 9 with three elements of type 1. Objects from 10 up stand for the types from 0 up.
struct Constants;

impl Runtime for Constants {
    fn objects(&self) -> &dyn Objects {
        self
    }
}

impl Objects for Constants {
    fn constant_field(&self, _: ObjectId, field: FieldId) -> Option<Literal> {
        (field.0 == 8).then_some(Literal::I64(42))
    }

    fn constant_element(&self, _: ObjectId, index: u32, _: MemoryType) -> Option<Literal> {
        (index < 3).then_some(Literal::Object(ObjectId(index + 1)))
    }

    fn constant_length(&self, _: ObjectId) -> Option<i32> {
        Some(3)
    }

    fn element_stamp(&self, _: TypeId) -> Option<ReferenceStamp> {
        Some(ReferenceStamp::of(TypeId(1)))
    }

    fn object_representing(&self, of: TypeId) -> Option<ObjectId> {
        Some(ObjectId(of.0 + 10))
    }

    fn type_represented_by(&self, object: ObjectId) -> Option<TypeId> {
        object.0.checked_sub(10).map(TypeId)
    }
}

#[test]
fn loads_fold_only_where_the_host_knows_the_value() {
    GraphWorld::default().build(Rc::new(Constants), |b| {
        let object = b.add(ObjectConstant { object: ObjectId(0) });
        let fields = [8, 16].map(|offset| b.append(LoadField { object, field: FieldId(offset), order: Order::Plain }));
        assert_eq!(fields.map(|field| b.as_int(field)), [Some(42), None]);
        let indices = [-1, 2, 3].map(|index| b.i32(index));
        let elements =
            indices.map(|index| b.append(LoadElement { array: object, index, element: MemoryType::Reference }));
        assert_eq!(elements.map(|element| b.as_object(element)), [None, Some(ObjectId(3)), None]);
        assert_eq!(b.add(ArrayLength { array: object }), b.i32(3));
    });
}

#[test]
fn a_new_array_has_a_known_length_and_element_type() {
    GraphWorld::default().build(Rc::new(Constants), |b| {
        let [length, value, unknown] =
            [ArrayLength::STAMP, Stamp::REFERENCE, Stamp::REFERENCE].map(|s| b.add_parameter(s));
        let array = b.append(NewArray { length, state: None, of: TypeId(9) });
        assert_eq!(b.add(ArrayLength { array }), length);
        let is_element = b.add(TypeTest { object: value, of: TypeId(1), exact: false, accepts_null: true });
        assert_eq!(b.add(StoreTest { array, value }), is_element);

        let loaded = b.append(LoadElement { array: unknown, index: length, element: MemoryType::Reference });
        let tests = [loaded, b.null(), value].map(|value| b.add(StoreTest { array: unknown, value }));
        assert_eq!(tests.map(|test| b.as_truth(test)), [Some(true), Some(true), None]);
    });
}

#[test]
fn the_objects_of_types_compare_as_their_words_do() {
    GraphWorld::default().build(Rc::new(Constants), |b| {
        let object = b.add_parameter(ReferenceStamp::NON_NULL.into());
        let words = [b.add(TypeOf { object }), b.add(TypeConstant { of: TypeId(2) })];
        let [x, y] = words.map(|type_word| b.add(TypeObject { type_word }));
        assert_eq!(b.as_object(y), Some(ObjectId(12)));
        assert_eq!(b.add(SameReference { x, y }), b.add(Equals { x: words[0], y: words[1] }));
        let other = b.add(TypeConstant { of: TypeId(3) });
        assert_eq!(b.add(Equals { x: words[1], y: other }), b.truth(false));
    });
}

#[test]
fn compression_undoes_decompression() {
    build(|b| {
        let (narrow, compression) =
            (b.add_parameter(MemoryType::Narrow.stamp()), Compression { shift: 3, based: false });
        let whole = b.add(Decompress { value: narrow, compression });
        assert_eq!(b.add(Compress { value: whole, compression }), narrow);
    });
}
