//! Graph text: loading it, and what is said of a wrong one. The fuzzer reads back and damages random ones.

use crate::support::in_each_tier;
use sargasso::testing::Pipeline;
use sargasso::{Caller, Jit, Options};

/// A file of the first version, which every later one must read.
const VERSION_1: &str = include_str!("../text/version1.sir");

fn run(jit: &Jit, text: &str) -> i64 {
    let scale = jit.host::<fn(f64) -> f64>("scale", |_: &Caller, x: f64| Ok(4.0 * x)).unwrap();
    let functions = jit.load(text, &[scale.dynamic()]).unwrap();
    unsafe { functions[0].typed::<fn(i32) -> i64>().unwrap().call(5) }.unwrap()
}

#[test]
fn a_stored_file_runs() {
    in_each_tier(Options::default, |jit| assert_eq!(run(jit, VERSION_1), 1 + 1 + 2 + 6 + 24 + 10));
}

#[test]
fn a_file_as_editors_save_it_reads_the_same() {
    let odd = format!(
        "\u{feff}{}",
        VERSION_1.replace('\n', " \t\r\n").replace(", ", " ,  ").replace("    ", "\t").replace(" = ", "=")
    );
    assert_eq!(Pipeline::new([]).run(&odd).unwrap(), Pipeline::new([]).run(VERSION_1).unwrap());
}

#[test]
fn an_error_shows_its_line_its_column_and_the_source() {
    let error =
        Jit::new().unwrap().load("b0: Start\n  x = Parameter(index: 0) : i32\n  y = Add(x, z)\n  Return(y)", &[]);
    insta::assert_snapshot!(error.unwrap_err(), @r"
    line 3, column 14: `z` is no constant, and is not defined before this line
     3 |   y = Add(x, z)
       |              ^
    ");
}

#[test]
fn each_mistake_is_named() {
    for (text, expected) in [
        ("", "no function"),
        ("sargasso-ir 99\nb0: Start\nReturn", "version 99, and this build reads up to version 1"),
        ("b0: Start\nx = Plus(1, 2)\nReturn(x)", "no node kind `Plus`"),
        ("b0: Start\nx = Add(1, 2L)\nReturn(x)", "differ in class"),
        ("b0: Start\nx = Add(1, 2, 3)\nReturn(x)", "too many inputs"),
        ("b0: Start\nx = Extend(1, from: 8)\nReturn(x)", "the field `to` is missing"),
        ("b0: Start\nx = Add(1, 2", "a `)` is missing"),
        ("b0: Start\nx = Add(1, 2)", "does not end"),
        ("b0: Start\nEnd -> b7", "no block `b7`"),
        ("function f() -> i32\nb0: Start\nReturn(1.5)", "does not fit the function's header"),
        ("b0: Start\nInvoke(function: missing, frequency: 1.0)\nReturn", "does not know `missing`"),
        ("function f(i32)\nb0: Start\nInvoke(function: f, frequency: 1.0)\nReturn", "do not fit fn(i32)"),
        ("b0: Start\nDeoptimize(trap: {reason: Unreached})", "no checkpoint"),
    ] {
        let message = Jit::new().unwrap().load(text, &[]).unwrap_err().to_string();
        assert!(message.starts_with("line ") && message.contains(expected), "{message}");
    }
}

#[test]
fn the_interpreter_reports_a_broken_promise() {
    let jit = Jit::with_options(Options::default().interpret(true)).unwrap();
    let functions = jit.load("b0: Start\nx = Parameter(index: 0) : i32 [0, 9]\nReturn(x)", &[]).unwrap();
    let call = |x| unsafe { functions[0].typed::<fn(i32) -> i32>().unwrap().call(x) };
    assert_eq!(call(9).unwrap(), 9);
    assert!(call(10).unwrap_err().to_string().contains("a Parameter is 10, outside"));
}
