//! Panics, errors and exceptions pass through compiled frames.

use crate::support::{Notes, in_each_tier};
use sargasso::*;
use std::backtrace::Backtrace;
use std::panic::{AssertUnwindSafe, catch_unwind};

struct Destructor<F: Fn(i32)>(F, i32);

impl<F: Fn(i32)> Drop for Destructor<F> {
    fn drop(&mut self) {
        self.0(self.1);
    }
}

/// Rust, two compiled frames, Rust, two compiled frames, then `innermost`. Each notes its number as it is unwound.
fn sandwich(jit: &Jit, notes: &Notes<i32>, innermost: impl HostFunction<fn() -> i32>) -> Function<fn() -> i32> {
    let write = notes.writer();
    let note = jit.host::<fn(i32)>("note", move |_: &Caller, number: i32| Ok(_ = [write(number)])).unwrap();
    let compiled = |callee: Function<fn() -> i32>, number: i32| {
        let function = jit.compile::<fn() -> i32>(&format!("frame{number}"), |b| {
            b.with_cleanup(|| b.ret(b.add(b.call(&callee, ()), 1)), || _ = b.call(&note, [number]));
        });
        function.unwrap()
    };
    let (inner, write) = (compiled(compiled(jit.host("innermost", innermost).unwrap(), 1), 2), notes.writer());
    let between = jit.host::<fn() -> i32>("between", move |_: &Caller| {
        let _owned = Destructor(&write, 3);
        Ok(unsafe { inner.call() }?)
    });
    compiled(compiled(between.unwrap(), 4), 5)
}

#[test]
fn a_panic_runs_each_destructor_once_and_goes_on_in_rust() {
    in_each_tier(Options::default, |jit| {
        let notes = Notes::new();
        let function = sandwich(jit, &notes, |_: &Caller| std::panic::panic_any(17_u8));
        let payload = catch_unwind(AssertUnwindSafe(|| unsafe { function.call() })).unwrap_err();
        assert_eq!((payload.downcast_ref(), notes.take()), (Some(&17_u8), vec![1, 2, 3, 4, 5]));
        assert_eq!(unsafe { sandwich(jit, &notes, |_: &Caller| Ok(0)).call() }.unwrap(), 4);
        assert_eq!(notes.take(), [3]);
    });
}

#[test]
fn an_error_runs_each_destructor_once_and_keeps_its_type() {
    in_each_tier(Options::default, |jit| {
        let notes = Notes::new();
        let function = sandwich(jit, &notes, |_: &Caller| Ok("x".parse::<i32>()?));
        let Err(CallError::Host(error)) = (unsafe { function.call() }) else { panic!("the call fails") };
        assert!(error.is::<std::num::ParseIntError>());
        assert_eq!(notes.take(), [1, 2, 3, 4, 5]);
    });
}

#[test]
fn code_catches_what_is_thrown_but_no_error() {
    in_each_tier(Options::default, |jit| {
        let host = jit.host::<fn(i32)>("host", |_: &Caller, choice: i32| match choice {
            0 => Ok(()),
            1 => Err(CallError::Thrown(Reference(0x80)).into()),
            _ => Err("no exception".into()),
        });
        let function = jit.compile::<fn(i32) -> Reference>("catches", |b| {
            b.try_catch(|| _ = b.call(host.as_ref().unwrap(), b.parameters::<1>()), |exception| b.ret(exception));
            b.ret(Reference::NULL);
        });
        let call = |choice| unsafe { function.as_ref().unwrap().call(choice) }.map_err(|error| error.to_string());
        assert_eq!([0, 1, 2].map(call), [Ok(Reference::NULL), Ok(Reference(0x80)), Err("no exception".to_owned())]);
    });
}

#[inline(never)]
fn below_the_compiled_frames(function: &Function<fn() -> i32>) -> i32 {
    std::hint::black_box(unsafe { function.call() }.unwrap())
}

#[test]
fn backtraces_pass_through_compiled_frames() {
    let (traces, jit) = (Notes::new(), Jit::new().unwrap());
    let write = traces.writer();
    let function = sandwich(&jit, &Notes::new(), move |caller: &Caller| {
        write((Backtrace::force_capture().to_string(), caller.backtrace()));
        Ok(0)
    });
    below_the_compiled_frames(&function);
    let [(system, names)] = &traces.take()[..] else { panic!("it is called once") };
    assert!(system.contains("below_the_compiled_frames"), "{system}");
    assert_eq!(names, &["innermost", "frame1", "frame2", "between", "frame4", "frame5"]);
}

#[test]
fn a_panic_in_the_deoptimization_handler_comes_out_of_the_call() {
    in_each_tier(
        || Options::default().on_deoptimize(|_, _| std::panic::panic_any(5_u8)),
        |jit| {
            let function = jit.compile::<fn()>("gives_up", |b| {
                b.checkpoint(0, 0, ());
                b.deoptimize(None);
            });
            let payload = catch_unwind(AssertUnwindSafe(|| unsafe { function.unwrap().call() })).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&5_u8));
        },
    );
}
