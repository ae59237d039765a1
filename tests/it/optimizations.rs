//! Each optimization as graph text shows it. The text also runs, with and without the phases.

use crate::support::{Notes, in_each_tier};
use sargasso::{FunctionBuilder, Jit, Options, Place, Scalar, Type, testing};

/// The high suite's result without `phase`, and with it.
fn without_and_with(phase: &str, text: &str) -> [String; 2] {
    let mut without = sargasso::phases::suites::high();
    without.disable(phase).unwrap();
    [testing::Pipeline::new(without).run(text).unwrap(), testing::after_named("high", text)]
}

/// How many nodes of a kind are left without the phase, and with it.
fn counts(phase: &str, kind: &str, text: &str) -> [usize; 2] {
    without_and_with(phase, text).map(|after| after.matches(&format!(" {kind}(")).count())
}

fn assert_computes(text: &str, expected: impl Fn(i32, i32) -> i32) {
    in_each_tier(Options::default, |jit| {
        let function = jit.load(text, &[]).unwrap()[0].typed::<fn(i32, i32) -> i32>().unwrap();
        for (x, y) in [-9, 0, 1, 2, 3, 7, 8, 100].into_iter().flat_map(|x| [-5, 0, 1, 6].map(|y| (x, y))) {
            assert_eq!(unsafe { function.call(x, y) }.unwrap(), expected(x, y), "({x}, {y})");
        }
    });
}

fn text(body: impl FnOnce(&FunctionBuilder)) -> String {
    testing::text_of::<fn(i32, i32) -> i32>(body)
}

/// Folds the numbers from zero up to `limit` into a sum.
fn sum_below(b: &FunctionBuilder, limit: sargasso::Value, step: impl FnOnce([sargasso::Value; 2]) -> sargasso::Value) {
    let sum = b.variable(0);
    b.for_range(0, limit, |index| b.set(sum, step([b.get(sum), index])));
    b.ret(sum);
}

#[test]
fn a_function_that_is_marked_is_inlined_and_folds() {
    let text = "
        function main(i32, i32) -> i32
        entry: Start
            x = Parameter(index: 0) : i32
            product = Invoke(_, x, 1, function: times, frequency: 1.0) : i32
            Return(product)

        inline function times(i32, i32) -> i32
        entry: Start
            x = Parameter(index: 0) : i32
            y = Parameter(index: 1) : i32
            product = Mul(x, y)
            Return(product)
    ";
    assert_eq!(counts("inline", "Invoke", text), [1, 0]);
    assert!(testing::after_named("high", text).contains("Return(x)"));
    assert_computes(text, |x, _| x);
}

#[test]
fn an_object_moves_to_the_branch_where_it_escapes() {
    let after = testing::after_named(
        "analyze-escapes",
        "
        entry: Start
            size = Parameter(index: 0) : i64
            state = FrameState(_, size, function: lookup, offset: 0, locals: 1, stack: 0)
            Checkpoint(state)
            key = NewObject(of: Key)
            StoreField(key, size, field: field0)
            is_new = Less(size, 0L)
            If(is_new, probability: 0.010) -> miss, hit
        miss: Begin
            Blackhole(key)
            Return(0L)
        hit: Begin
            stored = LoadField(key, field: field0)
            Return(stored)
        ",
    );
    insta::assert_snapshot!(after);
}

/// An allocation may move the object that the first integer points into.
#[test]
fn nothing_is_allocated_while_a_raw_pointer_is_live() {
    let after = testing::after_named(
        "analyze-escapes",
        "
        entry: Start
            source = Parameter(index: 0) : ref non-null
            count = Parameter(index: 1) : i32
            state = FrameState(function: copy, offset: 0, locals: 0, stack: 0)
            Checkpoint(state)
            target = NewObject(of: Buffer)
            is_empty = Equals(count, 0)
            If(is_empty, probability: 0.900) -> done, copy
        done: Begin
            Return
        copy: Begin
            source_start = Address(source, shift: 0, displacement: 16)
            from = AddressBits(source_start)
            target_start = Address(target, shift: 0, displacement: 16)
            to = AddressBits(target_start)
            StubCall(_, from, to, stub: 1)
            Return
        ",
    );
    let places = ["copy:", "NewObject", "from =", "to ="].map(|line| after.find(line).unwrap());
    assert!(places.is_sorted(), "{after}");
}

#[test]
fn a_merge_is_duplicated_where_that_folds_what_follows() {
    let text = text(|b| {
        let ([x, y], slot) = (b.parameters(), b.stack_slot(4));
        let rarely = || {
            b.store(Place::at(slot).order(sargasso::ir::nodes::Order::Opaque), y);
            x
        };
        let divisor = b.choose(b.lt(x, 1), || 4, rarely);
        b.ret(b.choose(b.eq(divisor, 4), || b.add(y, 1), || b.div(y, divisor)));
    });
    let [without, with] = without_and_with("duplicate-merges", &text);
    assert!(without.contains("Phi(v0, 4)") && !with.contains("Phi(v0, 4)"), "{without}\n{with}");
    assert_computes(&text, |x, y| if x < 1 || x == 4 { y + 1 } else { y / x });
}

#[test]
fn a_short_loop_is_unrolled_fully() {
    let text =
        text(|b| sum_below(b, b.constant(Type::I32, 4), |[sum, index]| b.add(sum, b.mul(index, b.parameter(0)))));
    assert_eq!(counts("unroll-fully", "LoopBegin", &text), [1, 0]);
    assert_computes(&text, |x, _| 6 * x);
}

#[test]
fn a_long_loop_is_unrolled_partly_and_another_does_the_rest() {
    let text = text(|b| sum_below(b, b.parameter(0), |[sum, index]| b.add(sum, b.xor(index, b.parameter(1)))));
    assert_eq!(counts("unroll-partly", "LoopBegin", &text), [1, 2]);
    assert_computes(&text, |x, y| (0..x).map(|index| index ^ y).sum());
}

#[test]
fn a_branch_on_an_invariant_leaves_the_loop() {
    let text = text(|b| {
        let [count, divisor] = b.parameters();
        sum_below(b, count, |[sum, index]| {
            b.choose(b.gt(divisor, 0), || b.add(sum, b.div(index, divisor)), || b.sub(sum, index))
        });
    });
    let [without, with] = counts("unswitch-loops", "LoopBegin", &text);
    assert!(with > without, "{without} and {with}");
    assert_computes(&text, |x, y| (0..x).map(|index| if y > 0 { index / y } else { -index }).sum());
}

#[test]
fn a_loop_is_peeled_so_that_a_check_runs_once() {
    let text = text(|b| {
        let [count, step] = b.parameters();
        sum_below(b, count, |[sum, index]| {
            b.checkpoint(0, 0, [index]);
            b.guard(b.ne(step, 77), None);
            b.add(sum, step)
        });
    });
    let checks_in_loop = |after: String| after.split_once("LoopBegin").unwrap().1.contains("Guard(");
    assert_eq!(without_and_with("peel-loops", &text).map(checks_in_loop), [true, false]);
    assert_computes(&text, |x, y| x.max(0) * y);
}

#[test]
fn a_division_by_a_constant_is_a_multiplication() {
    let text = text(|b| b.ret(b.add(b.div(b.parameter(0), 7), b.rem(b.parameter(1), 4))));
    let after = testing::after_named("all", &text);
    assert!(!after.contains("Div") && !after.contains("Rem"), "{after}");
    assert_computes(&text, |x, y| x / 7 + y % 4);
}

#[test]
fn a_range_check_leaves_its_loop_until_that_guess_fails() {
    let frames = Notes::new();
    let note = frames.writer();
    let options = Options::default().on_deoptimize(move |_, deoptimization| {
        note(deoptimization.frames[0].get::<i32>(0));
        Ok(Some(Scalar::I32(-1)))
    });
    let build = |b: &FunctionBuilder| {
        let [count, length] = b.parameters();
        b.checkpoint(0, 0, [0]);
        let length = b.and(length, 0xffff);
        sum_below(b, count, |[sum, index]| {
            b.checkpoint(0, 1, [index]);
            b.guard(b.lt(b.cast(index, Type::U32), b.cast(length, Type::U32)), b.speculate("in range", 1));
            b.add(sum, index)
        });
    };
    let function = Jit::with_options(options).unwrap().declare::<fn(i32, i32) -> i32>("sum");
    let call = |count| (unsafe { function.call(count, 10) }.unwrap(), frames.take());
    let first = function.define(build).unwrap();
    assert_eq!([call(10), call(11)], [(45, vec![]), (-1, vec![Some(0)])]);
    assert!(first.outdated_by().unwrap().to_string().contains("a loop's indexes are all in range"));
    function.define(build).unwrap();
    assert_eq!([call(10), call(11)], [(45, vec![]), (-1, vec![Some(10)])]);
}

#[test]
fn an_object_that_is_allocated_below_a_fence_is_published_by_one() {
    let publishes = |fence: &str| {
        let text = format!(
            "b0: Start\n x = Parameter(index: 0) : i64\n s = FrameState(function: f, offset: 0, locals: 0, stack: 0)\n Checkpoint(s)
             o = NewObject(of: Point)\n StoreField(o, x, field: field8)\n {fence}\n c = Less(x, 0L)\n If(c, probability: 0.5) -> b1, b2
             b1: Begin\n Blackhole(o)\n Return\n b2: Begin\n Return"
        );
        let after = sargasso::testing::after_named("analyze-escapes", &text);
        assert!(after.find("If(") < after.find("NewObject"), "{after}");
        after.contains("Publish(")
    };
    assert_eq!(["", "Fence(order: Release)"].map(publishes), [false, true]);
}
