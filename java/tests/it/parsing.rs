//! Real bytecode gives sound graphs.

use crate::{Optimizer, compile, is_soak, method, open};
use sargasso_java::Metadata;

#[test]
fn the_jdks_own_methods_are_parsed_and_optimized() {
    let (classes, mut optimizer, mut count) = (open(&[]), Optimizer::new(), 0);
    for name in classes.class_names(true).iter().step_by(if is_soak() { 1 } else { 41 }) {
        for id in classes.methods_of(classes.load(name).unwrap()).filter(|&id| classes.method(id).code_size > 0) {
            optimizer
                .run(&classes, id, None)
                .unwrap_or_else(|error| panic!("{name}.{}: {error}", classes.method(id).name));
            count += 1;
        }
    }
    assert!(count > 4000, "{count}");
}

const SAMPLE: &str = "class A {
    long total; static int[] table;
    int sum(int n, long step, Object lock) {
        int sum = 0;
        for (int i = 0; i < n; i++) {
            try { synchronized (lock) { total += step * table[i]; } } catch (RuntimeException e) { sum += other(i, 2.0); }
            switch (i) { case 1: sum++; case 2: sum /= n; break; case 70: continue; default: sum ^= lock instanceof A a ? (int) a.total : 1; }
        }
        return sum;
    }
    static int other(int x, double y) { return x < y ? new int[x][2].length : (int) Math.abs(y); }
}";

#[test]
fn a_running_loop_can_be_entered_where_the_stack_is_empty() {
    let folder = compile(&[("A.java", SAMPLE)]);
    let (classes, mut optimizer) = (open(&[folder.path()]), Optimizer::new());
    let mut enter =
        |bci| optimizer.run(&classes, method(&classes, "A", "sum"), Some(bci)).map_err(|error| error.to_string());
    // The loop's test is `iload 6; iload_1; if_icmpge`.
    assert_eq!(enter(6), Ok(()));
    assert_eq!(enter(8), Err("the stack is not empty at the entry of the running loop".into()));
    assert_eq!(enter(7), Err("malformed bytecode: an offset is not that of an instruction".into()));
}
