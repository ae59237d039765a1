//! Virtual threads, foreign calls, and memory that another thread frees.

use crate::harness::{Program, is_soak, stock_java};

#[test]
fn a_hundred_thousand_virtual_threads_park_with_locks_and_scoped_values() {
    let layouts: &[&[&str]] =
        &[&[], &["-XX:+UseZGC"], &["-XX:+UseSerialGC"], &["-XX:+UseParallelGC", "-XX:+UseCompactObjectHeaders"]];
    for flags in &layouts[..if is_soak() { layouts.len() } else { 1 }] {
        let methods = ["VirtualThreads.live", "VirtualThreads.await", "VirtualThreads.count"];
        Program::named("VirtualThreads")
            .run_compiling(&methods, flags, &["100000"])
            .expect("4999950000 4999950000, 0 wrong\n");
    }
}

#[test]
fn calls_to_c_and_back_give_the_results_of_the_stock_compilers() {
    let (program, flags) = (Program::named("ForeignCalls"), ["--enable-native-access=ALL-UNNAMED"]);
    let expected = program.run_with(&mut stock_java(), &flags, &[]).success().out;
    let methods = ["ForeignCalls.callDown", "ForeignCalls.sort", "ForeignCalls.compare"];
    program.run_compiling(&methods, &flags, &[]).expect(&expected);
}

#[test]
fn a_loop_over_a_shared_arena_throws_when_another_thread_closes_it() {
    let methods = ["ClosedArena.plain", "ClosedArena.allocating", "ClosedArena.copying"];
    Program::named("ClosedArena")
        .run_compiling(&methods, &[], &[if is_soak() { "2000" } else { "60" }])
        .expect("plain throws\nallocating throws\ncopying throws\n");
}
