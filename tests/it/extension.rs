//! Node kinds and phases of another crate's.

use crate::examples::custom_node::{SaturatingSub, find_saturation};
use crate::support::{Notes, in_each_tier};
use sargasso::ir::interpreter::{Evaluated, Run};
use sargasso::ir::nodes::*;
use sargasso::ir::*;
use sargasso::phases::{Phase, Query};
use sargasso::{FunctionBuilder, Jit, Options, Type, testing};
use std::sync::Arc;

#[test]
fn a_floating_kind_folds_is_interpreted_and_is_lowered() {
    in_each_tier(Options::default, |jit| {
        let function = jit.compile::<fn(i64, i64) -> i64>("saturate", |b| {
            let [x, y] = b.parameters().map(|value| b.input(value));
            b.ret(b.add(b.node(SaturatingSub { x, y }), b.node(SaturatingSub { x: y, y })));
        });
        let call = |x, y| unsafe { function.as_ref().unwrap().call(x, y) }.unwrap();
        assert_eq!([call(9, 4), call(4, 9), call(-1, 1)], [5, 0, -2]);
    });
    let text = testing::text_of::<fn(i32) -> i32>(|b| {
        b.ret(b.node(SaturatingSub { x: b.input(b.parameter(0)), y: b.input(0) }))
    });
    assert!(!text.contains("SaturatingSub"), "{text}");
}

#[derive(Data, Clone, Copy, PartialEq, Debug)]
enum Direction {
    #[quiet]
    Up,
    Down,
}

#[derive(Text, PartialEq, Eq, Hash, Debug)]
struct Origin {
    file: String,
    lines: Vec<u32>,
}

/// Changes a counter in memory if a condition holds.
#[derive(Node, Clone)]
#[node(fixed, memory, lower, evaluate)]
struct CountIf {
    #[input(condition)]
    condition: NodeId,
    #[input(int)]
    counter: NodeId,
    direction: Direction,
    origin: Option<Arc<Origin>>,
}

impl CountIf {
    fn step(&self) -> i64 {
        if self.direction == Direction::Up { 1 } else { -1 }
    }
}

impl Memory for CountIf {
    fn effects(&self) -> Effects {
        Effects::ANY
    }
}

impl Lower for CountIf {
    fn lower(&self, b: &mut Builder) -> Option<NodeId> {
        b.if_then(self.condition, Probability::EVEN, |b| {
            let (address, access) = (Address::at(self.counter, 0), Access::plain(MemoryType::I64, Location::Any));
            let old = b.read(address, access);
            let new = b.add_constant(old, self.step());
            b.write(address, new, access);
        });
        None
    }
}

impl Evaluate for CountIf {
    fn evaluate(&self, run: &mut Run) -> Evaluated {
        if run.holds(self.condition) {
            let old = run.machine.load(run.bits(self.counter), 8, Order::Plain)?;
            run.machine.store(run.bits(self.counter), 8, old.wrapping_add_signed(self.step()), Order::Plain)?;
        }
        Ok(().into())
    }
}

fn count_multiples(b: &FunctionBuilder) {
    b.for_range(0, 30, |index| {
        for (divisor, direction) in [(2, Direction::Up), (10, Direction::Down)] {
            let origin = (divisor == 10).then(|| Arc::new(Origin { file: "a, \"b\".x".to_owned(), lines: vec![1, 2] }));
            let condition = b.condition_input(b.eq(b.rem(index, divisor), 0));
            b.effect(CountIf { condition, counter: b.input(b.parameter(0)), direction, origin });
        }
    });
    b.ret(b.load(Type::I64, b.parameter(0)));
}

#[test]
fn a_fixed_kind_lowers_to_control_flow_and_reads_back_from_text() {
    let text = testing::text_of::<fn(*mut i64) -> i64>(count_multiples);
    assert!(text.contains(r#"direction: Down, origin: {file: "a, \"b\".x", lines: [1, 2]})"#), "{text}");
    in_each_tier(Options::default, |jit| {
        let built = jit.compile::<fn(*mut i64) -> i64>("count", count_multiples).unwrap();
        let loaded = jit.load(&text, &[]).unwrap()[0].typed::<fn(i64) -> i64>().unwrap();
        let mut counter = 100_i64;
        assert_eq!(unsafe { built.call(&raw mut counter) }.unwrap(), 112);
        assert_eq!(unsafe { loaded.call((&raw mut counter).expose_provenance() as i64) }.unwrap(), 124);
    });
}

fn phases_run(options: Options) -> Vec<String> {
    let notes = Notes::new();
    let note = notes.writer();
    let jit = Jit::with_options(options.on_phase(move |_, phase, _| note(phase.to_owned()))).unwrap();
    jit.compile::<fn()>("empty", |b| b.ret_void()).unwrap();
    notes.take()
}

#[test]
fn phases_are_inserted_and_switched_off_by_name() {
    let standard = phases_run(Options::default());
    let edited = phases_run(Options::default().disable_phase("inline").phases(|suite| {
        suite.insert_before("lower-guards", Phase::optional("before", find_saturation))?;
        suite.insert_after("lower-guards", Phase::required("after", find_saturation))
    }));
    assert!(standard.contains(&"inline".to_owned()) && !edited.contains(&"inline".to_owned()));
    assert!(edited.windows(3).any(|names| names == ["before", "lower-guards", "after"]), "{edited:?}");
}

#[test]
fn an_unrelated_edit_changes_no_other_line_of_a_snapshot() {
    let snapshot = |edit: &str| {
        let lines = ["entry: Start", "x = Parameter(index: 0) : i32", "y = Parameter(index: 1) : i32", edit];
        let rest = "less = Below(x, y)\ndifference = Sub(x, y)\nresult = Select(less, 0, difference)\nReturn(result)";
        testing::after(find_saturation, &(lines.join("\n") + "\n" + rest))
    };
    let (plain, edited) = (snapshot(""), snapshot("unrelated = Mul(x, y)\nBlackhole(unrelated)"));
    assert!(plain.contains("result = SaturatingSub(x, y)"), "{plain}");
    assert!(edited.lines().filter(|line| !line.contains("unrelated")).eq(plain.lines()), "{edited}");
}

fn widen_results(sums: Query<(&NodeId, &Add)>, mut g: Graph) {
    for (&id, _) in &sums {
        let wide = g.i64(1);
        g.set_input(id, 1, wide);
    }
}

#[test]
fn a_phase_that_breaks_the_graph_is_named_with_the_node_and_its_line() {
    let options =
        Options::default().phases(|suite| suite.insert_after("inline", Phase::optional("careless", widen_results)));
    let jit = Jit::with_options(options).unwrap();
    let (line, error) = (line!(), jit.compile::<fn(i32) -> i32>("f", |b| b.ret(b.add(b.parameter(0), 2))));
    let message = error.unwrap_err().to_string();
    assert!(
        message.contains("broken after careless: Add") && message.contains(&format!("{}:{line}:", file!())),
        "{message}"
    );
}

/// It has no way to become code.
#[derive(Node, Clone, Copy)]
#[node(fixed)]
struct Unlowered;

#[test]
fn a_kind_that_cannot_run_is_an_error() {
    in_each_tier(Options::default, |jit| {
        let error = jit.compile::<fn()>("f", |b| {
            b.effect(Unlowered);
            b.ret_void();
        });
        assert!(error.as_ref().unwrap_err().to_string().contains("Unlowered"), "{error:?}");
    });
}

/// Has a lowering with one of the mistakes that an author can make.
#[derive(Node, Clone, Copy)]
#[node(stamp, lower)]
struct Mislowered {
    #[input(int)]
    pointer: NodeId,
    reads: bool,
}

impl InferStamp for Mislowered {
    fn stamp(&self, _: &Graph) -> Stamp {
        Stamp::I32
    }
}

impl Lower for Mislowered {
    fn lower(&self, b: &mut Builder) -> Option<NodeId> {
        let access = Access::plain(MemoryType::I32, Location::Any);
        Some(if self.reads { b.read(Address::at(self.pointer, 0), access) } else { self.pointer })
    }
}

/// Calls the stub with this number, with a float.
#[derive(Node, Clone, Copy)]
#[node(fixed, lower)]
struct CallStub {
    stub: u32,
}

impl Lower for CallStub {
    fn lower(&self, b: &mut Builder) -> Option<NodeId> {
        let argument = b.float(64, 1.5);
        let arguments = b.list(&[argument]);
        b.append(StubCall { condition: None, arguments, stub: self.stub, result: Stamp::Void });
        None
    }
}

#[test]
fn a_wrong_lowering_is_an_error() {
    let jit = Jit::with_options(Options::default().stub::<fn(i64)>(1, |_: &sargasso::Caller, _: i64| Ok(()))).unwrap();
    for (reads, expected) in [(true, "must be `#[node(fixed)]`"), (false, "must give a value of its own class")] {
        let outcome = jit
            .compile::<fn(i64) -> i32>("f", |b| b.ret(b.node(Mislowered { pointer: b.input(b.parameter(0)), reads })));
        assert!(outcome.as_ref().unwrap_err().to_string().contains(expected), "{outcome:?}");
    }
    for (stub, expected) in [(1, "do not fit fn(i64)"), (2, "no stub")] {
        let outcome = jit.compile::<fn()>("f", |b| (b.effect(CallStub { stub }), b.ret_void()).1);
        assert!(outcome.as_ref().unwrap_err().to_string().contains(expected), "{outcome:?}");
    }
}
