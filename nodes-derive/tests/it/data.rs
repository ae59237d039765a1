//! Data fields of each sort.

use crate::build;
use sargasso_ir::nodes::{MemoryType, Return};
use sargasso_ir::{
    Data, FieldId, FunctionId, IntStamp, Location, Node, ObjectId, Probability, ReferenceStamp, Stamp, TypeId, text,
};
use std::fmt::Debug;
use std::sync::Arc;

/// It is not `Copy`, and its discriminants are not its positions.
#[derive(Data, Clone, PartialEq, Debug)]
enum Rounding {
    #[quiet]
    Nearest = 10,
    Down = 5,
    Up = 700,
}

#[derive(Data, Clone, PartialEq, Debug)]
struct Mode {
    rounding: Rounding,
    digits: Option<i8>,
    traps: bool,
}

/// Checks that the nodes, which differ, come back as they were and are each made once.
fn round_trip<K: Node + Debug>(nodes: &[K]) {
    build(|b| {
        let [first, again] = [(); 2].map(|()| nodes.iter().map(|node| b.add(node.clone())).collect::<Vec<_>>());
        assert_eq!(first, again);
        assert!(first.is_sorted_by(|earlier, later| earlier < later), "{nodes:?} became {first:?}");
        let stored: Vec<K> = first.iter().map(|&id| b.node(id)).collect();
        assert_eq!(format!("{stored:?}"), format!("{nodes:?}"));
    });
}

/// Declares a test for each type, with the field between two others that stray bits would change.
macro_rules! round_trips {
    ($($test:ident: $type:ty = $values:expr;)*) => {$(
        #[test]
        fn $test() {
            #[derive(Node, Clone, Debug)]
            struct Holder {
                before: u32,
                data: $type,
                after: u32,
            }
            let values: Vec<$type> = $values.into();
            let framed = |bits| values.iter().map(move |data| Holder { before: bits, data: data.clone(), after: bits });
            round_trip(&framed(0).chain(framed(u32::MAX)).collect::<Vec<_>>());
        }
    )*};
}

round_trips! {
    booleans_round_trip: bool = [false, true];
    u8_round_trips: u8 = [0, 1, u8::MAX];
    u16_round_trips: u16 = [0, 1, u16::MAX];
    u32_round_trips: u32 = [0, 1, u32::MAX];
    u64_round_trips: u64 = [0, 1, u64::MAX];
    i8_round_trips: i8 = [0, -1, i8::MIN, i8::MAX];
    i16_round_trips: i16 = [0, -1, i16::MIN, i16::MAX];
    i32_round_trips: i32 = [0, -1, i32::MIN, i32::MAX];
    i64_round_trips: i64 = [0, -1, i64::MIN, i64::MAX];
    f32_round_trips: f32 = [0.0, -0.0, 1.5, f32::NAN, f32::NEG_INFINITY];
    f64_round_trips: f64 = [0.0, -0.0, 1.5, f64::NAN, f64::NEG_INFINITY];
    options_round_trip: Option<Option<i32>> = [None, Some(None), Some(Some(0)), Some(Some(-1))];
    probabilities_round_trip: Probability = [Probability::EVEN, Probability::RARE];
    host_ids_round_trip: ObjectId = [ObjectId(0), ObjectId(u32::MAX)];
    enums_round_trip: Rounding = [Rounding::Nearest, Rounding::Down, Rounding::Up];
    structs_round_trip: Mode = [
        Mode { rounding: Rounding::Nearest, digits: None, traps: false },
        Mode { rounding: Rounding::Up, digits: Some(-1), traps: false },
        Mode { rounding: Rounding::Up, digits: Some(-1), traps: true },
    ];
    heap_data_round_trips: Arc<Vec<u64>> = [vec![], vec![1], vec![1; 100]].map(Arc::new);
    locations_round_trip: Location = [
        Location::None,
        Location::Any,
        Location::Field(FieldId(u32::MAX)),
        Location::Elements(MemoryType::Narrow),
        Location::Raw(u32::MAX),
    ];
    stamps_round_trip: Stamp = [
        Stamp::Void,
        Stamp::Condition,
        Stamp::I64,
        Stamp::F32,
        Stamp::i32_range(-3, 9),
        IntStamp::range(64, -3, 9).into(),
        ReferenceStamp::NULL.into(),
        ReferenceStamp { narrow: true, ..ReferenceStamp::exactly(TypeId(u32::MAX)) }.into(),
    ];
}

#[test]
fn heap_data_is_compared_by_type_and_content() {
    #[derive(Node, Clone)]
    struct Pair {
        unsigned: Arc<u8>,
        signed: Arc<i8>,
    }
    build(|b| {
        let [first, second] = [(); 2].map(|()| b.add(Pair { unsigned: Arc::new(1), signed: Arc::new(1) }));
        let pair = b.node::<Pair>(first);
        assert_eq!((second, *pair.unsigned, *pair.signed), (first, 1, 1));
    });
}

#[test]
fn field_types_can_come_from_modules_of_any_name() {
    mod ir {
        pub type Width = u8;
    }
    mod component {
        #[derive(sargasso_ir::Data, Clone, Debug)]
        pub struct Lanes {
            pub width: ir::Width,
        }

        mod ir {
            pub type Width = u16;
        }
    }
    #[derive(Node, Clone, Debug)]
    struct Shuffle {
        width: ir::Width,
        lanes: component::Lanes,
    }
    round_trip(&[Shuffle { width: 1, lanes: component::Lanes { width: 300 } }]);
}

#[test]
fn data_prints_by_name_unless_it_is_quiet() {
    #[derive(Node, Clone)]
    #[node(fixed)]
    struct Configure {
        mode: Mode,
        r#type: Option<FunctionId>,
        label: Arc<String>,
    }
    let printed = build(|b| {
        let (mode, label) =
            (Mode { rounding: Rounding::Nearest, digits: None, traps: false }, Arc::new("a".to_owned()));
        b.append(Configure { mode, r#type: None, label: label.clone() });
        let mode = Mode { rounding: Rounding::Up, digits: Some(-2), traps: true };
        b.append(Configure { mode, r#type: Some(FunctionId(3)), label });
        b.append(Return { value: None });
        text::print(b)
    });
    let expected = r#"b0: Start
    Configure(mode: {}, label: a)
    Configure(mode: {rounding: Up, digits: -2, traps: true}, type: function3, label: a)
    Return
"#;
    assert_eq!(printed, expected);
}
