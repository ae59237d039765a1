//! A small dynamic language whose interpreter hands hot code to Sargasso. The code guesses that numbers are integers,
//! deoptimizes when one is not, and is compiled again without that guess. A copying collector moves all values.
//!
//! `cargo run --release --example language`
#![allow(unsafe_code)]

mod bytecode;
mod compiler;
mod heap;
mod interpreter;

use interpreter::Vm;
use sargasso::HostError;
use std::time::Instant;

/// `power` overflows into a float long after it has been compiled.
const SOURCE: &str = "
    (def range (n) (while (< 0 n) (set list (cons n list)) (set n (+ n -1))) list)
    (def sum (list) (set total 0) (while list (set total (+ total (head list))) (set list (tail list))) total)
    (def power (x n) (if (< n 1) 1 (* x (power x (+ n -1)))))
    (def main ()
        (set round 0)
        (set total 0)
        (while (< round 3000)
            (set total (+ total (+ (sum (range 200)) (power 2 10))))
            (set round (+ round 1)))
        (while (< round 3500)
            (set large (power 2 70))
            (set round (+ round 1)))
        (cons total (cons large nil)))
";

/// Runs the program without and with compiling.
///
/// # Errors
/// If the program fails.
pub fn main() -> Result<(), HostError> {
    for threshold in [u32::MAX, 100] {
        let (vm, start) = (Vm::new(bytecode::parse(SOURCE)?, threshold)?, Instant::now());
        let (result, log) = (vm.run("main")?, vm.log.take());
        log.iter().for_each(|line| println!("  {line}"));
        println!("{result} after {:?} and {} collections", start.elapsed(), vm.heap.collections.get());
        assert_eq!(result, format!("(63372000 ({:?} nil))", 2_f64.powi(70)));
        assert_eq!(log.iter().any(|line| line.contains("without the guess")), threshold == 100);
    }
    Ok(())
}
