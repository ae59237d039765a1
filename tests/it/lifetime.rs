//! When code is freed, and that it never is too early.

use crate::support::{Notes, alone};
use sargasso::{Caller, Function, Jit};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

fn constant(jit: &Jit, value: i32) -> Function<fn() -> i32> {
    jit.compile("constant", |b| b.ret(value)).unwrap()
}

#[test]
fn a_function_lasts_while_a_handle_or_a_caller_does() {
    let jit = Jit::new().unwrap();
    let (callee, unrelated) = (constant(&jit, 7), constant(&jit, 0));
    let caller = jit.compile::<fn() -> i32>("caller", |b| b.ret(b.call(&callee, ()))).unwrap();
    drop((callee, unrelated));
    assert_eq!((unsafe { caller.call() }.unwrap(), jit.statistics().definitions), (7, 2));
    drop(caller);
    assert_eq!((jit.statistics().definitions, jit.statistics().code_bytes), (0, 0));
}

#[test]
fn functions_that_call_each_other_are_freed() {
    let jit = Jit::new().unwrap();
    let kept = constant(&jit, 1);
    for _ in 0..1000 {
        let ring = [(); 3].map(|()| jit.declare::<fn() -> i32>("ring"));
        (0..3).for_each(|index| _ = ring[index].define(|b| b.ret(b.call(&ring[(index + 1) % 3], ()))).unwrap());
    }
    assert!(jit.statistics().definitions < 100, "{jit:?}");
    jit.free_cycles();
    assert_eq!((jit.statistics().definitions, unsafe { kept.call() }.unwrap()), (1, 1));
}

#[test]
fn a_long_chain_of_callers_is_freed_without_recursion() {
    let jit = Jit::new().unwrap();
    let link = |callee, _| jit.compile::<fn() -> i32>("link", |b| b.ret(b.call(&callee, ()))).unwrap();
    drop((0..20_000).fold(constant(&jit, 0), link));
    assert_eq!(jit.statistics().definitions, 0);
}

#[test]
fn a_running_call_finishes_in_its_old_code_which_is_then_freed() {
    let (jit, barrier) = (Jit::new().unwrap(), Arc::new(Barrier::new(2)));
    let meeting = barrier.clone();
    let wait = jit.host::<fn()>("wait", move |_: &Caller| Ok(_ = [meeting.wait(), meeting.wait()])).unwrap();
    let function = jit.compile::<fn() -> i32>("redefined", |b| {
        b.call(&wait, ());
        b.ret(1);
    });
    let function = function.unwrap();
    std::thread::scope(|scope| {
        let running = scope.spawn(|| unsafe { function.call() }.unwrap());
        barrier.wait();
        (2..300).for_each(|value| _ = function.define(|b| b.ret(value)).unwrap());
        assert_eq!((unsafe { function.call() }.unwrap(), jit.statistics().definitions), (299, 3));
        barrier.wait();
        assert_eq!(running.join().unwrap(), 1);
    });
    assert_eq!(jit.statistics().definitions, 2);
}

#[test]
fn a_closure_can_replace_itself_while_it_runs() {
    let (jit, notes) = (Jit::new().unwrap(), Notes::new());
    let function = jit.declare::<fn() -> i32>("lazy");
    let (own, owned, note) = (function.clone(), vec![5; 100], notes.writer());
    let compile_on_first_call = move |_: &Caller| {
        own.define(|b| b.ret(42))?;
        note(owned.iter().sum::<i32>());
        Ok(unsafe { own.call() }?)
    };
    function.define_host(compile_on_first_call).unwrap();
    assert_eq!([(); 2].map(|()| unsafe { function.call() }.unwrap()), [42; 2]);
    assert_eq!((notes.take(), jit.statistics().definitions), (vec![500], 1));
}

#[test]
fn threads_call_what_another_keeps_redefining() {
    let (jit, is_done) = (Jit::new().unwrap(), AtomicBool::new(false));
    let callee = constant(&jit, 0);
    let caller = jit.compile::<fn() -> i32>("caller", |b| b.ret(b.call(&callee, ()))).unwrap();
    let watch = || {
        let mut last = 0;
        while !is_done.load(SeqCst) {
            let value = unsafe { caller.call() }.unwrap();
            assert!((last..5000).contains(&value));
            last = value;
        }
    };
    std::thread::scope(|scope| {
        let watchers = [(); 3].map(|()| scope.spawn(watch));
        (1..5000).for_each(|value| _ = callee.define(|b| b.ret(value)).unwrap());
        is_done.store(true, SeqCst);
        watchers.into_iter().for_each(|watcher| watcher.join().unwrap());
    });
    assert_eq!(jit.statistics().definitions, 2);
}

fn resident_bytes() -> usize {
    4096 * std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse::<usize>().unwrap()
}

#[test]
#[cfg_attr(target_arch = "aarch64", ignore = "it would measure the emulator's own translations")]
fn a_hundred_thousand_functions_on_eight_threads_take_flat_memory() {
    alone(|| {
        let (jit, barrier, samples) = (Jit::new().unwrap(), Barrier::new(8), Notes::new());
        let offset = jit.host::<fn() -> i64>("offset", |_: &Caller| Ok(1)).unwrap();
        let work = || {
            for index in 0..12_500_i64 {
                let function = jit.compile::<fn(i64) -> i64>("short-lived", |b| {
                    b.ret(b.add(b.mul(b.parameter(0), index), b.call(&offset, ())));
                });
                assert_eq!(unsafe { function.unwrap().call(3) }.unwrap(), 3 * index + 1);
                if [1000, 12_499].contains(&index) && barrier.wait().is_leader() {
                    samples.writer()(resident_bytes());
                }
            }
        };
        std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(work)));
        let [early, late] = samples.take()[..] else { panic!("there are two samples") };
        assert!(late < early + (2 << 20), "from {early} to {late} bytes");
        assert_eq!(jit.statistics().definitions, 1);
    });
}

#[test]
fn both_sides_of_a_fork_keep_their_code() {
    alone(|| {
        let jit = Jit::new().unwrap();
        let shared = Vec::from_iter((0..500).map(|value| constant(&jit, value)));
        let is_intact = |functions: &[Function<fn() -> i32>]| {
            (0..).zip(functions).all(|(value, f)| unsafe { f.call() }.unwrap() == value)
        };
        let child = unsafe { libc::fork() };
        let own = constant(&jit, child);
        if child == 0 {
            drop(shared);
            unsafe { libc::_exit(own.call().unwrap()) };
        }
        let mut status = -1;
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert!(status == 0 && is_intact(&shared) && unsafe { own.call() }.unwrap() == child);
    });
}

#[test]
fn a_function_called_by_its_pointer_outlives_its_last_handle() {
    type Constant = Function<fn() -> i64>;
    static ONLY_HANDLE: std::sync::Mutex<Option<Constant>> = std::sync::Mutex::new(None);
    let (jit, signature) = (Jit::new().unwrap(), sargasso::Signature::of::<fn() -> i64>());
    let own = jit.clone();
    let release = jit.host::<fn()>("release", move |_: &Caller| {
        *ONLY_HANDLE.lock().unwrap() = None;
        // This would take the place of code that was freed too early.
        own.compile::<fn() -> i64>("other", |b| b.ret(0))?;
        Ok(())
    });
    let once = jit.compile::<fn() -> i64>("once", |b| {
        (0..3).for_each(|_| _ = b.call(release.as_ref().unwrap(), ()));
        b.ret(7);
    });
    let pointer = ONLY_HANDLE.lock().unwrap().insert(once.unwrap()).pointer();
    let dispatch = jit.compile::<fn() -> i64>("dispatch", |b| b.ret(b.call_indirect(pointer, &signature, ())));
    assert_eq!(unsafe { dispatch.unwrap().call() }.unwrap(), 7);
}

#[test]
fn a_thread_can_compile_while_it_ends() {
    struct AtExit(Jit, std::sync::mpsc::Sender<i64>);
    impl Drop for AtExit {
        fn drop(&mut self) {
            let function = self.0.compile::<fn() -> i64>("late", |b| b.ret(b.variable(3_i64))).unwrap();
            self.1.send(unsafe { function.call() }.unwrap()).unwrap();
        }
    }
    thread_local!(static LAST: std::cell::Cell<Option<AtExit>> = const { std::cell::Cell::new(None) });
    let (jit, (sender, results)) = (Jit::new().unwrap(), std::sync::mpsc::channel());
    std::thread::spawn(move || {
        LAST.set(Some(AtExit(jit.clone(), sender.clone())));
        drop(AtExit(jit, sender));
    });
    assert_eq!(Vec::from_iter(results), [3, 3]);
}
