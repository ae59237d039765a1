//! A file or a class that cannot be used gets a message with its name and the cause.

use crate::model::{Class, raw_code, utf8, words};
use crate::{JDK, Optimizer, compile, jar, method, open, run_tool};
use sargasso_java::{ClassPath, ClassPathError};
use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::rc::Rc;
use tempfile::TempDir;

struct Folder(TempDir, Rc<ClassPath>);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), open(&[]))
    }

    fn write(&self, file: &str, bytes: &[u8]) {
        fs::write(self.0.path().join(file), bytes).unwrap();
    }

    /// What comes of loading the class `A` from an entry in the folder.
    fn load(&self, entry: &str) -> String {
        let loaded = self.1.with_entries(&[self.0.path().join(entry)]).and_then(|classes| classes.load("A"));
        let prefix = format!("{}/", self.0.path().display());
        loaded.map_or_else(|error| error.to_string().replace(&prefix, ""), |_| "loaded".into())
    }

    fn load_from(&self, file: &str, bytes: &[u8]) -> String {
        self.write(file, bytes);
        self.load(file)
    }
}

/// The bytes of an edited class.
fn class(name: &str, edit: impl FnOnce(&mut Class)) -> Vec<u8> {
    let mut class = Class::named(name);
    edit(&mut class);
    class.bytes()
}

fn subclass(name: &str, superclass: &str) -> Vec<u8> {
    class(name, |class| class.superclass = class.add_class(superclass))
}

/// The class `A` with some of its bytes replaced.
fn patched(at: usize, new: &[u8]) -> Vec<u8> {
    let mut bytes = Class::named("A").bytes();
    bytes[at..][..new.len()].copy_from_slice(new);
    bytes
}

#[test]
fn a_bad_class_file_is_named_with_the_cause() {
    let (folder, sound) = (Folder::new(), Class::named("A").bytes());
    let too_new = "it was compiled for Java 27 (class file version 71), and Java 25 is the newest that is supported";
    let cases: [(&[u8], &str); _] = [
        (b"", "it is empty"),
        (b"class A {}", "it is not a class file"),
        (&sound[..5], "it is cut short: it ends in its header"),
        (&sound[..20], "it is cut short: it ends in its constant pool"),
        (&sound[..sound.len() - 3], "it is cut short: it ends in its methods"),
        (&patched(7, &[71]), too_new),
        // A newer release may have constants of new kinds.
        (&patched(7, &[71, 0, 5, 99]), too_new),
        (&patched(7, &[3]), "it is damaged: no Java release has the class file version 3"),
        (&patched(10, &[99]), "it is damaged: a constant is of an unknown kind"),
        (&patched(13, &[0xff]), "it is damaged: a name or a string is not valid text"),
        (&class("A", |class| class.this = 99), "it is damaged: it refers to a constant that does not exist"),
        (&class("A", |class| class.this = 1), "it is damaged: it refers to a constant of the wrong kind"),
        (&class("A", |class| class.superclass = 0), "it is damaged: A has no superclass"),
        (&class("A", |class| class.flags = 0x410), "it is damaged: A is both abstract and final"),
        (&subclass("A", "[I"), "it is damaged: \"[I\" is not the name of a class"),
        (
            &class("A", |class| class.add_static_method("f\n", "(V)V", Vec::new())),
            "it is damaged: the method f\u{fffd} has the impossible type \"(V)V\"",
        ),
        (&Class::named("module-info").bytes(), "it describes a module, and holds no class"),
    ];
    for (bytes, cause) in cases {
        assert_eq!(folder.load_from("A.class", bytes), format!("cannot use A.class: {cause}"));
        assert_eq!(folder.load(""), format!("cannot use A.class: {cause}"));
    }
    let crowded = class("A", |class| class.add_static_method("f", &format!("({})V", "J".repeat(128)), Vec::new()));
    assert!(folder.load_from("A.class", &crowded).contains("the method f has the impossible type"));
    folder.write("A.class", &Class::named("p/B").bytes());
    assert_eq!(folder.load(""), "cannot use A.class: it holds the class p.B, not A");
}

#[test]
fn preview_features_are_accepted() {
    assert_eq!(Folder::new().load_from("A.class", &patched(4, &[0xff, 0xff])), "loaded");
}

#[test]
fn a_bad_jar_is_named_with_the_cause() {
    let (folder, class) = (Folder::new(), Class::named("A").bytes());
    let sound = jar(&[("A.class", &class)]);
    let mut damaged = sound.clone();
    damaged[50] ^= 1;
    let cases: [(&[u8], &str); _] = [
        (b"", "cannot read a.jar: it is empty"),
        (b"some text", "cannot read a.jar: it is not a jar, a class file or a directory"),
        (&class, "cannot read a.jar: it looks like a class file, but its name does not end in .class"),
        (&sound[..60], "cannot read a.jar: it is cut short or damaged: its list of files cannot be found"),
        (&damaged, "cannot read a.jar!/A.class: the jar is damaged"),
        (&jar(&[("A.class", b"")]), "cannot use a.jar!/A.class: it is empty"),
        (&jar(&[("A.class", &vec![0; 65 << 20])]), "cannot read a.jar!/A.class: it is larger than 64 MiB"),
        (&jar(&[]), "there is no class A on the class path"),
    ];
    for (bytes, message) in cases {
        assert_eq!(folder.load_from("a.jar", bytes), message);
    }
    assert_eq!(folder.load("none.jar"), "cannot read none.jar: there is no such file");
}

#[test]
fn a_folder_that_is_no_jdk_is_named() {
    let error = ClassPath::open(&JDK.home().join("bin"), &[""; 0]).err().unwrap();
    assert!(error.to_string().ends_with("bin/lib/modules: there is no such file"), "{error}");
}

#[test]
fn executable_jars_and_jmods_are_read() {
    let script = [b"#!/bin/sh\nexec java -jar \"$0\"\n", &*jar(&[("A.class", &Class::named("A").bytes())])].concat();
    assert_eq!(Folder::new().load_from("tool", &script), "loaded");

    let folder = compile(&[("module-info.java", "module m {}"), ("A.java", "package p; class A {}")]);
    let target = tempfile::tempdir().unwrap();
    run_tool("jmod", target.path(), &["create", "--class-path", folder.path().to_str().unwrap(), "m.jmod"]);
    let classes = open(&[&target.path().join("m.jmod")]);
    assert_eq!(classes.classes_in(0), ["p/A"]);
    assert!(classes.load("p.A").is_ok());
}

#[test]
fn a_bad_supertype_is_named_with_the_class_that_needs_it() {
    let folder = Folder::new();
    let problem = |b: &[u8]| {
        folder.write("B.class", b);
        folder.load_from("A.class", &subclass("A", "B"))
    };
    assert_eq!(
        problem(&subclass("B", "p/C")),
        "the class A needs its supertype p.C: there is no class p.C on the class path"
    );
    assert_eq!(problem(b""), "the class A needs its supertype B: cannot use B.class: it is empty");
    assert_eq!(problem(&subclass("B", "A")), "cannot use the class A: it is its own supertype");
    assert_eq!(problem(&class("B", |b| b.flags = 0x10)), "cannot use the class A: it extends B, which is final");
    assert_eq!(
        problem(&class("B", |b| b.flags = 0x600)),
        "cannot use the class A: it extends B, which is an interface"
    );
    assert_eq!(
        folder.load_from("A.class", &class("A", |a| a.interfaces = vec![a.superclass])),
        "cannot use the class A: it implements java.lang.Object, which is not an interface"
    );
}

#[test]
fn pipes_and_loops_of_links_do_not_hang() {
    let folder = Folder::new();
    let path = |file| folder.0.path().join(file);
    assert!(Command::new("mkfifo").args(["A.class", "a.jar"].map(path)).status().unwrap().success());
    assert_eq!(folder.load(""), "cannot read A.class: it is not a regular file");
    assert_eq!(folder.load("A.class"), "cannot read A.class: it is not a regular file");
    assert_eq!(folder.load("a.jar"), "cannot read a.jar: it is not a regular file");

    symlink(".", path("again")).unwrap();
    symlink("B.class", path("B.class")).unwrap();
    assert_eq!(open(&[folder.0.path()]).classes_in(0), ["A"]);
    assert_eq!(folder.load("B.class"), "cannot read B.class: too many levels of symbolic links");
}

#[test]
fn classes_that_a_method_needs_and_cannot_have_are_listed() {
    let source = "class A { Object make(int n) { return n < 0 ? new B() : n > 0 ? new C() : new C[1]; } }
                  class B {} class C {} class Unused {}";
    let folder = compile(&[("A.java", source)]);
    let path = |file| folder.path().join(file);
    fs::remove_file(path("C.class")).unwrap();
    ["B.class", "Unused.class"].into_iter().for_each(|file| fs::write(path(file), "").unwrap());
    let classes = open(&[folder.path()]);
    Optimizer::new().run(&classes, method(&classes, "A", "make"), None).unwrap();
    let empty = ClassPathError::Malformed { path: path("B.class"), cause: "it is empty".into() };
    assert_eq!(classes.problems(), [empty, ClassPathError::Missing("C".into())]);
}

#[test]
fn deeply_nested_annotations_are_not_read() {
    let bytes = class("A", |class| {
        class.add_static_method("f", "()V", raw_code(0, 0, &[0xb1], &[]));
        let nested = [words(&[1, 1, 1, 1]), [b'[', 0, 1].repeat(500_000)].concat();
        let name = class.add(utf8("RuntimeVisibleAnnotations"));
        class.methods[0].attributes.push((name, nested));
    });
    assert_eq!(Folder::new().load_from("A.class", &bytes), "loaded");
}

#[test]
fn a_long_text_is_not_copied_without_end() {
    let bytes = class("A", |class| {
        let reference = class.add_reference(&"x".repeat(65_000), &"y".repeat(65_000), "I");
        class.pool.resize(65_000, class.pool[usize::from(reference)].clone());
    });
    let message = "cannot use A.class: its names and strings add up to more than 64 MiB";
    assert_eq!(Folder::new().load_from("A.class", &bytes), message);
}
