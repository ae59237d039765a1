//! Bytecode that is malformed, or out of all proportion, gets a bailout with the cause.

use crate::model::{Class, raw_code, words};
use crate::{Optimizer, method, open};
use sargasso_java::ClassPath;
use std::rc::Rc;

/// Compiles the static method `A.f(int, Object)`, which returns nothing.
struct Compiler {
    jdk: Rc<ClassPath>,
    optimizer: Optimizer,
    /// `A` without that method.
    class: Class,
}

impl Compiler {
    fn new() -> Self {
        Self { jdk: open(&[]), optimizer: Optimizer::new(), class: Class::named("A") }
    }

    /// What comes of this `Code` attribute.
    fn compile(&mut self, code: Vec<u8>) -> String {
        let (folder, mut class) = (tempfile::tempdir().unwrap(), self.class.clone());
        class.add_static_method("f", "(ILjava/lang/Object;)V", code);
        std::fs::write(folder.path().join("A.class"), class.bytes()).unwrap();
        let classes = Rc::new(self.jdk.with_entries(&[folder.path()]).unwrap());
        let outcome = self.optimizer.run(&classes, method(&classes, "A", "f"), None);
        outcome.map_or_else(|error| error.to_string(), |()| "compiled".into())
    }

    /// An instruction that names a member.
    fn using(&mut self, opcode: u8, class: &str, name: &str, descriptor: &str) -> Vec<u8> {
        [vec![opcode], words(&[self.class.add_reference(class, name, descriptor)])].concat()
    }
}

#[test]
fn a_malformed_instruction_is_explained() {
    let mut compiler = Compiler::new();
    let miscounted = [compiler.using(0xb9, "java/lang/Runnable", "run", "()V"), vec![2, 0]].concat();
    // The pool's first constant is a text, and its second a class.
    let cases: [(&[u8], &str); _] = [
        (&[], "control runs past the end"),
        (&[0xfe], "an opcode is unknown"),
        (&[0x11, 0], "the last instruction is cut short"),
        (&[0xaa, 0, 0, 0, 0, 0, 0, 0, 0x80, 0, 0, 0, 0x7f, 0, 0, 0], "the last instruction is cut short"),
        (&[0xaa, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 1], "a switch's keys are out of order"),
        (&[0xbc, 3], "`newarray` has an unknown element type"),
        (&[0xc4, 0, 0, 0], "`wide` comes before an instruction that has no wide form"),
        (&[0xc5, 0, 2, 0], "`multianewarray` has no dimensions"),
        (&[0xc5, 0, 2, 1], "`multianewarray` makes more dimensions than its type has"),
        (&[0xa7, 0, 1], "an offset is not that of an instruction"),
        (&[0x12, 200], "an instruction names a constant that does not exist"),
        (&[0x14, 0, 2], "`ldc` names a constant that it cannot load"),
        (&[0xbb, 0, 1], "an instruction that needs a class names something else"),
        (&[0xb2, 0, 2], "an instruction that needs a field names something else"),
        (&[0xb8, 0, 2], "a call names something other than a method"),
        (&miscounted, "`invokeinterface` miscounts its arguments"),
        (&compiler.using(0xb8, "A", "<clinit>", "()V"), "an initializer is called like an ordinary method"),
        (&[0x1c, 0xb1], "a local is out of range"),
        (&[0x57, 0xb1], "the stack underflows"),
        (&[0x2a, 0xb1], "an operand has the wrong type"),
        (&[0x1a, 0xac], "a return has the wrong type"),
    ];
    for (code, cause) in cases {
        assert_eq!(compiler.compile(raw_code(2, 2, code, &[])), format!("malformed bytecode: {cause}"));
    }
}

#[test]
fn a_malformed_handler_is_explained() {
    let mut compiler = Compiler::new();
    let mut problem = |handler| compiler.compile(raw_code(1, 2, &[0x2b, 0xbf, 0xb1], &[handler]));
    assert_eq!(problem([0, 3, 2, 0]), "compiled");
    assert_eq!(problem([2, 1, 2, 0]), "malformed bytecode: an exception handler covers no range of instructions");
    assert_eq!(problem([0, 2, 2, 1]), "malformed bytecode: an exception handler catches what is not a class");
}

#[test]
fn the_fault_of_a_callee_is_not_put_down_to_its_caller() {
    let mut compiler = Compiler::new();
    let [inner, outer] = ["inner", "outer"].map(|name| [compiler.using(0xb8, "A", name, "()V"), vec![0xb1]].concat());
    compiler.class.add_static_method("inner", "()V", raw_code(0, 0, &[0x57, 0xb1], &[]));
    compiler.class.add_static_method("outer", "()V", raw_code(0, 0, &inner, &[]));
    assert_eq!(
        compiler.compile(raw_code(0, 2, &outer, &[])),
        "in an inlined method: malformed bytecode: the stack underflows"
    );
}

fn ending(code: Vec<u8>) -> Vec<u8> {
    [code, vec![0xb1]].concat()
}

#[test]
fn a_method_that_would_take_gigabytes_is_refused() {
    let mut compiler = Compiler::new();
    let call = compiler.using(0xb8, "java/lang/Thread", "yield0", "()V");
    let deep_stack = ending([[0x1a].repeat(30_000), call.repeat(10_000)].concat());
    let (calls, many_blocks) = (ending(call.repeat(15_000)), ending([0xa7, 0, 3].repeat(20_000)));
    let handlers = |end| vec![[0, end, end, 2]; 60_000];
    let cases = [
        (raw_code(1, 65_000, &calls, &[]), "the method's frames are too large for its size"),
        (raw_code(30_000, 2, &deep_stack, &[]), "the method's frames are too large for its size"),
        (raw_code(1, 2, &many_blocks, &handlers(60_000)), "the method has too many jumps and handlers"),
        (raw_code(1, 2, &calls, &handlers(45_000)), "the method has too many jumps and handlers"),
        (raw_code(1, 2, &ending([0x2b, 0xc2].repeat(30_000)), &[]), "the method's monitors nest too deeply"),
    ];
    for (code, reason) in cases {
        assert_eq!(compiler.compile(code), reason);
    }
}

/// Each subroutine calls the next twice.
#[test]
fn subroutines_are_not_copied_without_end() {
    let level = [0x4b, 0xa8, 0, 8, 0xa8, 0, 5, 0xa9, 0];
    let code = [&[0xa8, 0, 4, 0xb1][..], &level.repeat(40), &[0x4b, 0xa9, 0]].concat();
    assert_eq!(Compiler::new().compile(raw_code(1, 2, &code, &[])), "the method's subroutines are too large to copy");
}

#[test]
fn the_deepest_stack_fits_in_a_state() {
    let mut compiler = Compiler::new();
    let call = compiler.using(0xb8, "java/lang/Thread", "yield0", "()V");
    let mut with_depth = |longs, ints| {
        compiler.compile(raw_code(
            u16::MAX,
            2,
            &ending([vec![0x09; longs], vec![0x03; ints], call.clone()].concat()),
            &[],
        ))
    };
    assert_eq!(with_depth(32_767, 1), "compiled");
    assert_eq!(with_depth(32_767, 2), "malformed bytecode: the stack overflows");
}

#[test]
fn thousands_of_backward_jumps_are_refused() {
    let mut compiler = Compiler::new();
    let jump = |opcode, distance: i16| [vec![opcode], words(&[distance as u16])].concat();
    // Each `goto` leads to the one before, and the first to a use of a local.
    let chain = [jump(0xa7, 30_005), vec![0x1a, 0xb1], jump(0xa7, -2), jump(0xa7, -3).repeat(10_000)].concat();
    assert_eq!(compiler.compile(raw_code(1, 2, &chain, &[])), "the method has too long a chain of backward jumps");
    let loop_ends = (0..4000).flat_map(|depth| [vec![0x1a], jump(0x9a, -4 - 7 * depth)].concat());
    let nest = ending([0x84, 0, 1].repeat(4000).into_iter().chain(loop_ends).collect());
    assert_eq!(compiler.compile(raw_code(1, 2, &nest, &[])), "the method's loops nest too deeply");
}
