//! What the tests share.

use sargasso::{Jit, Options};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};

/// Runs `test` with a JIT that interprets, one that does not optimize, and one that does.
pub fn in_each_tier(options: impl Fn() -> Options, test: impl Fn(&Jit)) {
    for (name, options) in
        [("interpreted", options().interpret(true)), ("unoptimized", options().unoptimized()), ("optimized", options())]
    {
        println!("{name}");
        test(&Jit::with_options(options.verify(true)).unwrap());
    }
}

/// A list that closures add to.
pub struct Notes<T>(Arc<Mutex<Vec<T>>>);

impl<T> Notes<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// The function that adds to it.
    pub fn writer(&self) -> impl Fn(T) + Clone + use<T> {
        let notes = self.0.clone();
        move |note| notes.lock().unwrap().push(note)
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

const CHILD: &str = "SARGASSO_TEST_CHILD";

/// Whether this process was started by [`run_alone`].
pub fn is_alone() -> bool {
    std::env::var_os(CHILD).is_some()
}

/// Runs the current test again in a process of its own, under the command `wrapper` if that is not empty.
pub fn run_alone(wrapper: &[&str]) -> Output {
    let (binary, thread) = (std::env::current_exe().unwrap(), std::thread::current());
    let emulator =
        std::env::var("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER").ok().filter(|_| cfg!(target_arch = "aarch64"));
    let own = [binary.to_str().unwrap(), "--exact", thread.name().unwrap(), "--nocapture"];
    let words = [wrapper, emulator.as_deref().as_slice(), &own].concat();
    let output = Command::new(words[0]).args(&words[1..]).env(CHILD, "1").output();
    output.unwrap_or_else(|error| panic!("this test needs `{}`: {error}", words[0]))
}

/// Runs `test` where no other disturbs it.
pub fn alone(test: impl FnOnce()) {
    if is_alone() {
        return test();
    }
    let Output { status, stdout, stderr } = run_alone(&[]);
    let output = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    assert!(status.success() && output.contains("1 passed"), "{output}");
}
