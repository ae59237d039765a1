//! Objects for each target, linked with a C program and run.

use sargasso::aot::{ObjectFile, Target};
use sargasso::{Assumption, FunctionBuilder, Order, Place, Signature, Type};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

pub fn succeed(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("this test needs {:?}: {error}", command.get_program()));
    assert!(output.status.success() && output.stderr.is_empty(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Links the object as a shared library or straight into the program, and runs that.
fn link_and_run(target: Target, object: ObjectFile, main: &str, is_shared: bool) -> Output {
    let (folder, is_arm) = (tempfile::tempdir().unwrap(), target == Target::AArch64);
    let in_folder = |program| {
        let mut command = Command::new(program);
        command.current_dir(&folder).env("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu");
        command.env("QEMU_SET_ENV", "LD_LIBRARY_PATH=/usr/aarch64-linux-gnu/lib");
        command
    };
    let link =
        |arguments: &[&str]| succeed(in_folder(if is_arm { "aarch64-linux-gnu-gcc" } else { "gcc" }).args(arguments));
    std::fs::write(folder.path().join("code.o"), object.finish()).unwrap();
    std::fs::write(folder.path().join("main.c"), format!("#include <stdio.h>\n#include <unwind.h>\n{main}")).unwrap();
    is_shared.then(|| link(&["-shared", "code.o", "-o", "code.so"]));
    link(&["-O2", "-rdynamic", "main.c", if is_shared { "./code.so" } else { "code.o" }, "-o", "main"]);
    in_folder(if is_arm { "qemu-aarch64" } else { "env" }).arg("./main").output().unwrap()
}

#[track_caller]
fn check(main: &str, expected: &str, build: impl Fn(&mut ObjectFile)) {
    for (target, is_shared) in [Target::X86_64, Target::AArch64].into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut object = ObjectFile::new(target);
        build(&mut object);
        let output = link_and_run(target, object, main, is_shared);
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{target:?}: {output:?}");
    }
}

pub fn define(object: &mut ObjectFile, name: &str, signature: Signature, body: impl FnOnce(&FunctionBuilder<'_, '_>)) {
    let symbol = object.declare(name, signature).unwrap();
    object.define(&symbol, body).unwrap();
}

#[test]
fn c_calls_functions_of_graph_text() {
    let main = r#"long gcd(long, long); double half(double);
        int main() { printf("%ld %.1f", gcd(84, 36), half(5)); }"#;
    check(main, "12 2.5", |object| object.load(include_str!("../../examples/gcd.sir")).unwrap());
}

#[test]
fn arguments_pass_in_registers_and_on_the_stack_both_ways() {
    let parameters = "signed char a, float b, unsigned short c, double d, _Bool e, long f, unsigned char g, short h, \
        int i, long j, signed char k, unsigned l";
    let main = format!(
        r#"short forward({parameters});
        short show({parameters}) {{ printf("%d %.1f %d %.1f %d %ld %d %d %d %ld %d %u", a, b, c, d, e, f, g, h, i, j, k, l); return -3; }}
        int main() {{ printf(" %d", forward(-1, 0.5, 65535, 2.5, 1, -9, 255, -300, 7, 8, -128, 4000000000)); }}"#
    );
    check(&main, "-1 0.5 65535 2.5 1 -9 255 -300 7 8 -128 4000000000 -3", |object| {
        use Type::*;
        let signature = Signature::new([I8, F32, U16, F64, Bool, I64, U8, I16, I32, I64, I8, U32], I16);
        let show = object.declare("show", signature.clone()).unwrap();
        define(object, "forward", signature, |b| b.ret(b.call(&show, b.parameters::<12>())));
    });
}

#[test]
fn recursion_pointers_tables_constants_atomics_and_large_frames() {
    let main = r#"long fibonacci(long); double pick(int, long *);
        int main() { long count = 0; for (int i = 0; i < 8; i++) printf("%.1f ", pick(i, &count)); printf("%ld", count); }"#;
    check(main, "0.1 1.1 1.1 2.1 3.1 5.1 8.1 55.1 8", |object| {
        let signature = Signature::of::<fn(i64) -> i64>();
        let fibonacci = object.declare("fibonacci", signature.clone()).unwrap();
        define(object, "fibonacci", signature.clone(), |b| {
            let n = b.parameter(0);
            b.if_then(b.lt(n, 2), || b.ret(n));
            let by_pointer = b.call_indirect(b.function_pointer(&fibonacci), &signature, [b.sub(n, 1)]);
            b.ret(b.add(by_pointer, b.call(&fibonacci, [b.sub(n, 2)])));
        });
        define(object, "pick", Signature::of::<fn(i32, *mut i64) -> f64>(), |b| {
            let far = Place::at(b.stack_slot(100_000)).offset(99_992).order(Order::Opaque);
            b.atomic_add(b.parameter(1), 1_i64);
            b.switch(b.parameter(0), &[0, 1, 2, 3, 4, 5, 6], |case| {
                b.store(far, b.call(&fibonacci, [case.unwrap_or(10)]))
            });
            b.ret(b.add(b.cast(b.load(Type::I64, far), Type::F64), 0.1));
        });
    });
}

#[test]
fn the_unwinder_walks_through_compiled_frames() {
    let main = r#"void descend(int); int frames;
        static _Unwind_Reason_Code count(struct _Unwind_Context *context, void *unused) { frames++; return _URC_NO_REASON; }
        void bottom(void) { frames = 0; _Unwind_Backtrace(count, 0); __asm__ volatile(""); }
        int main() { descend(0); int shallow = frames; descend(5); printf("%d", frames - shallow); }"#;
    check(main, "5", |object| {
        let bottom = object.declare("bottom", Signature::of::<fn()>()).unwrap();
        let descend = object.declare("descend", Signature::of::<fn(i32)>()).unwrap();
        define(object, "descend", Signature::of::<fn(i32)>(), |b| {
            let depth = b.parameter(0);
            b.if_else(b.eq(depth, 0), || _ = b.call(&bottom, ()), || _ = b.call(&descend, [b.sub(depth, 1)]));
            b.ret_void();
        });
    });
}

#[test]
fn a_division_by_zero_stops_the_program() {
    for target in [Target::X86_64, Target::AArch64] {
        let mut object = ObjectFile::new(target);
        define(&mut object, "inverse", Signature::of::<fn(i32) -> i32>(), |b| b.ret(b.div(1, b.parameter(0))));
        let output = link_and_run(target, object, "int inverse(int); int main() { return inverse(0); }", false);
        assert_eq!(output.status.signal(), Some(libc::SIGILL));
    }
}

#[test]
fn what_needs_the_jit_is_named_with_its_line() {
    let mut object = ObjectFile::new(Target::HOST);
    let symbol = object.declare("subject", Signature::of::<fn(bool)>()).unwrap();
    let mut check = |line: u32, expected: &str, body: &dyn Fn(&FunctionBuilder<'_, '_>)| {
        let message =
            object.define(&symbol, |b| (b.checkpoint(0, 0, ()), body(b), b.ret_void()).2).unwrap_err().to_string();
        assert!(message.contains(&format!("{}:{line}:", file!())) && message.contains(expected), "{message}");
    };
    check(line!(), "deoptimizing needs the JIT", &|b| b.guard(b.parameter(0), None));
    check(line!(), "an assumption needs the JIT", &|b| b.assume(&Assumption::new("it")));
    check(line!(), "a safepoint needs the JIT", &|b| b.safepoint());
    check(line!(), "an address in this process", &|b| _ = b.call_address(8 as *const u8, &Signature::of::<fn()>(), ()));
    object.define(&symbol, |b| b.ret_void()).unwrap();
    assert_eq!(
        object.define(&symbol, |b| b.ret_void()).unwrap_err().to_string(),
        "the symbol \"subject\" is defined twice"
    );
    assert!(
        object
            .declare("subject", Signature::of::<fn()>())
            .is_err_and(|error| error.to_string().contains("is fn(bool)"))
    );
}
