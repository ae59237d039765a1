//! Guards, deoptimization, the log, assumptions and entries into running loops.

use crate::support::{Notes, in_each_tier};
use sargasso::*;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

/// Notes each deoptimization, and returns -1.
fn noting(notes: &Notes<Deoptimization>) -> Options {
    let note = notes.writer();
    Options::default().on_deoptimize(move |_, deoptimization| {
        note(deoptimization);
        Ok(Some(Scalar::I64(-1)))
    })
}

#[test]
fn an_overflow_two_inlined_calls_deep_gives_every_frame() {
    let notes = Notes::new();
    in_each_tier(
        || noting(&notes),
        |jit| {
            let function = jit.compile::<fn(i64, f64, Reference) -> i64>("outer", |b| {
                let [x, y, object] = b.parameters();
                let slot = b.stack_slot(8);
                let product = b.inlined(1, 10, (x, None, object, 7), || {
                    b.inlined(2, 20, (b.mul(y, 2.0), b.lt(x, 0), 0.5_f32), || {
                        b.checkpoint(3, 30, (b.add(x, 1), b.cast(x, Type::I8), slot));
                        b.checked_mul(x, x, None)
                    })
                });
                b.ret(b.add(product, 1));
            });
            let call = |x| unsafe { function.as_ref().unwrap().call(x, 1.5, Reference(0x40)) }.unwrap();
            assert_eq!((call(9), notes.take().len()), (82, 0));
            assert_eq!(call(-(1 << 40) - 2), -1);
            let [Deoptimization { function, cause, frames }] = &notes.take()[..] else { panic!("it deoptimizes once") };
            assert_eq!((&**function, cause), ("outer", &Cause::Check(ir::nodes::Reason::Arithmetic)));
            assert_eq!(
                Vec::from_iter(frames.iter().map(|frame| (frame.function, frame.offset))),
                [(3, 30), (2, 20), (1, 10)]
            );
            assert_eq!((frames[0].get(0), frames[0].get(1)), (Some(-(1_i64 << 40) - 1), Some(-2_i8)));
            assert!(frames[0].get::<*mut u8>(2).is_some_and(|slot| !slot.is_null()));
            assert_eq!(frames[1].values, [Scalar::F64(3.0), Scalar::I32(1), Scalar::F32(0.5)].map(Some));
            assert_eq!(
                frames[2].values,
                [Some(Scalar::I64(-(1 << 40) - 2)), None, Some(Scalar::Reference(0x40)), Some(7.into())]
            );
        },
    );
}

#[test]
fn the_caller_of_code_that_deoptimizes_goes_on_with_its_registers() {
    let notes = Notes::new();
    in_each_tier(
        || noting(&notes),
        |jit| {
            let many =
                |b: &FunctionBuilder| Vec::from_iter((2..20).map(|divisor| b.div(divisor * 1000_i64, b.parameter(0))));
            let callee = jit.compile::<fn(i64) -> i64>("callee", |b| {
                b.checkpoint(0, 0, many(b));
                b.deoptimize(None);
            });
            let caller = jit.compile::<fn(i64) -> i64>("caller", |b| {
                let (values, result) = (many(b), b.call(callee.as_ref().unwrap(), [1]));
                b.ret(values.into_iter().fold(result, |sum, value| b.add(sum, value)));
            });
            assert_eq!(unsafe { caller.unwrap().call(1000) }.unwrap(), (2..20).sum::<i64>() - 1);
            assert_eq!(notes.take()[0].frames[0].values, Vec::from_iter((2..20).map(|n| Some(Scalar::I64(n * 1000)))));
        },
    );
}

#[test]
fn a_failed_guess_is_not_made_again_and_the_code_says_why() {
    let notes = Notes::new();
    in_each_tier(
        || noting(&notes),
        |jit| {
            let square = |b: &FunctionBuilder| {
                let x = b.parameter(0);
                b.checkpoint(0, 0, [x]);
                b.speculate("positive", 3).into_iter().for_each(|guess| b.guard(b.gt(x, 0), guess));
                b.ret(b.speculate("no overflow", 4).map_or_else(|| b.mul(x, x), |guess| b.checked_mul(x, x, guess)));
            };
            let function = jit.declare::<fn(i64) -> i64>("square");
            let first = function.define(square).unwrap();
            assert_eq!((unsafe { function.call(5) }.unwrap(), first.outdated_by()), (25, None));
            assert_eq!([(); 3].map(|()| unsafe { function.call(1 << 32) }.unwrap()), [-1; 3]);
            let cause = first.outdated_by().unwrap();
            assert!(notes.take().iter().all(|deoptimization| deoptimization.cause == cause));
            let explanation = format!("the guess \"no overflow\" at site 4 (made at {}:", file!());
            assert!(cause.to_string().starts_with(&explanation), "{cause}");

            let second = function.define(square).unwrap();
            assert_eq!(Vec::from_iter(second.declined_guesses().iter().map(|guess| guess.name)), ["no overflow"]);
            assert_eq!(second.declined_guesses(), function.speculation_log().failures());
            assert_eq!((unsafe { function.call(1 << 32) }.unwrap(), notes.take().len()), (0, 0));
        },
    );
}

#[test]
fn without_a_handler_the_frames_are_the_error_of_the_call() {
    let function = Jit::new().unwrap().compile::<fn(i32)>("gives_up", |b| {
        b.checkpoint(0, 6, (b.parameter(0), None));
        b.deoptimize(None);
    });
    let error = unsafe { function.unwrap().call(3) }.unwrap_err();
    assert_eq!(
        error.to_string(),
        "`gives_up` has deoptimized, as a guard has failed (Unreached)\n  a frame at offset 6 holds [3, _]"
    );
}

#[test]
fn an_assumption_that_another_thread_ends_during_a_call_gives_no_stale_result() {
    let global = Arc::new(AtomicI64::new(0));
    let options = || {
        let global = global.clone();
        Options::default().on_deoptimize(move |_, Deoptimization { cause, frames, .. }| {
            assert_eq!((cause, frames[0].offset), (Cause::Assumption("the global is 1".into()), 2));
            Ok(Some(Scalar::I64(10 * frames[0].get::<i64>(0).unwrap() + global.load(SeqCst))))
        })
    };
    in_each_tier(options, |jit| {
        global.store(1, SeqCst);
        let (assumption, barrier) = (Assumption::new("the global is 1"), Arc::new(Barrier::new(2)));
        let meeting = barrier.clone();
        let wait = jit.host::<fn()>("wait", move |_: &Caller| Ok(_ = [meeting.wait(), meeting.wait()])).unwrap();
        let function = jit.compile::<fn() -> i64>("read_twice", |b| {
            b.checkpoint(0, 1, ());
            b.assume(&assumption);
            b.call(&wait, ());
            b.checkpoint(0, 2, [1_i64]);
            b.assume(&assumption);
            b.ret(11);
        });
        let function = function.unwrap();
        std::thread::scope(|scope| {
            let running = scope.spawn(|| unsafe { function.call() }.unwrap());
            barrier.wait();
            assumption.invalidate();
            global.store(2, SeqCst);
            barrier.wait();
            assert_eq!(running.join().unwrap(), 12);
        });
        assert_eq!(function.code().unwrap().outdated_by(), Some(Cause::Assumption("the global is 1".into())));
    });
}

#[test]
fn an_invalidation_ends_a_loop_that_calls_nothing() {
    let notes = Notes::new();
    in_each_tier(
        || noting(&notes),
        |jit| {
            let (assumption, rounds) = (Assumption::new("go on"), AtomicI64::new(0));
            let function = jit.compile::<fn(*mut i64) -> i64>("spin", |b| {
                let count = b.variable(0_i64);
                b.forever(|| {
                    b.checkpoint(0, 0, [count]);
                    b.assume(&assumption);
                    b.set(count, b.add(count, 1));
                    b.store(Place::at(b.parameter(0)).order(Order::Opaque), count);
                });
            });
            std::thread::scope(|scope| {
                let running = scope.spawn(|| unsafe { function.unwrap().call(rounds.as_ptr()) }.unwrap());
                while rounds.load(SeqCst) < 1000 {
                    std::thread::yield_now();
                }
                assumption.invalidate();
                assert_eq!(running.join().unwrap(), -1);
            });
            assert_eq!(notes.take()[0].frames[0].get(0), Some(rounds.into_inner()));
        },
    );
}

#[test]
fn code_that_assumes_what_is_already_invalid_deoptimizes_at_once() {
    let (notes, assumption) = (Notes::new(), Assumption::new("gone"));
    assumption.invalidate();
    let function = Jit::with_options(noting(&notes)).unwrap().compile::<fn() -> i64>("late", |b| {
        b.checkpoint(0, 0, ());
        b.assume(&assumption);
        b.ret(1);
    });
    assert_eq!((unsafe { function.unwrap().call() }.unwrap(), assumption.is_valid()), (-1, false));
}

/// The interpreter stops in the middle of the inner loop, and compiled code enters there with its frame.
#[test]
fn entering_a_running_inner_loop() {
    let interpret = |stop_after: usize| {
        let rounds = (0..30_i64).flat_map(|row| (0..row).map(move |column| (row, column)));
        let total: i64 = rounds.clone().take(stop_after).map(|(row, column)| row * column).sum();
        (rounds.clone().nth(stop_after), total)
    };
    in_each_tier(Options::default, |jit| {
        let entry = jit.compile::<fn(i64, i64, i64) -> i64>("loops@inner", |b| {
            let [row, column, total] = b.parameters().map(|value| b.variable(value));
            let [outer, inner, body, next, done] = [(); 5].map(|()| b.block());
            b.jump(inner);
            b.switch_to(outer);
            b.set(column, 0);
            b.branch(b.lt(row, 30), inner, done);
            b.switch_to(inner);
            b.branch(b.lt(column, row), body, next);
            b.switch_to(body);
            b.set(total, b.add(total, b.mul(row, column)));
            b.set(column, b.add(column, 1));
            b.jump(inner);
            b.switch_to(next);
            b.set(row, b.add(row, 1));
            b.jump(outer);
            b.switch_to(done);
            b.ret(total);
        });
        let (Some((row, column)), total) = interpret(100) else { panic!("the loops run longer") };
        assert_eq!(unsafe { entry.unwrap().call(row, column, total) }.unwrap(), interpret(usize::MAX).1);
    });
}
