//! Finding, reading and linking classes.

use crate::{compile, method, open, run_tool};
use sargasso_java::{ClassPathError, Metadata};
use std::fs;

#[test]
fn classes_come_from_the_jdk_then_from_each_entry_in_order() {
    let first = compile(&[("A.java", "package p; class A { int first() { return 1; } }")]);
    let second = compile(&[(
        "A.java",
        "package p; class A { int second() { return 2; } } class B extends java.sql.Date { B() { super(0); } }",
    )]);
    run_tool("jar", second.path(), &["cf", "library.jar", "p"]);
    let classes = open(&[first.path(), &second.path().join("library.jar")]);
    assert_eq!(classes.body(method(&classes, "p.A", "first")).unwrap().code, [0x04, 0xac]);
    let [own, inherited] = ["p/B", "java.util.Date"].map(|name| classes.load(name).unwrap());
    assert!(classes.is_subtype(own, inherited) && classes.class(inherited).is_boot && !classes.class(own).is_boot);
    assert_eq!(classes.class_names(false), ["p/A", "p/A", "p/B"]);
}

#[test]
fn a_method_has_its_source_lines() {
    let folder = compile(&[("A.java", "class A {\n int twice(int x) {\n x *= 2;\n return x; } }")]);
    let classes = open(&[folder.path()]);
    let lines = classes.lines(method(&classes, "A", "twice")).unwrap();
    assert_eq!((&*lines.file, &lines.starts[..]), ("A.java", &[(0, 3), (4, 4)][..]));
}

#[test]
fn arrays_are_covariant() {
    let classes = open(&[]);
    let is_subtype = |sub, of| classes.is_subtype(classes.load(sub).unwrap(), classes.load(of).unwrap());
    assert!(
        is_subtype("[[Ljava/lang/String;", "[[Ljava/lang/CharSequence;") && is_subtype("[[I", "[Ljava/lang/Cloneable;")
    );
    assert!(is_subtype("[I", "java/io/Serializable") && is_subtype("[Ljava/lang/Runnable;", "[Ljava/lang/Object;"));
    assert!(
        !is_subtype("[I", "[Ljava/lang/Object;")
            && !is_subtype("[I", "[J")
            && !is_subtype("[Ljava/lang/Object;", "[Ljava/lang/String;")
    );
}

#[test]
fn a_receiver_runs_the_method_that_the_jvm_would_select() {
    let folder = compile(&[
        ("Base.java", "package p; public class Base { void hidden() {} public void open() {} }"),
        ("Wider.java", "package p; public class Wider extends Base { public void hidden() {} }"),
        (
            "Others.java",
            "package q; class Apart extends p.Base { void hidden() {} public void open() {} }
             class Through extends p.Wider { public void hidden() {} }
             interface Top { default void run() {} } interface Middle extends Top { default void run() {} }
             class Both implements Top, Middle {}",
        ),
    ]);
    let classes = open(&[folder.path()]);
    let selected = |receiver, class, name| {
        let receiver = classes.load(receiver).unwrap();
        classes
            .class(
                classes
                    .method(classes.select_method(receiver, method(&classes, class, name), receiver).unwrap())
                    .holder,
            )
            .name
            .to_string()
    };
    assert_eq!(selected("q.Apart", "p.Base", "open"), "q/Apart");
    assert_eq!(selected("q.Apart", "p.Base", "hidden"), "p/Base");
    assert_eq!(selected("q.Through", "p.Base", "hidden"), "q/Through");
    assert_eq!(selected("q.Both", "q.Top", "run"), "q/Middle");
    assert_eq!(classes.unique_method(classes.load("p.Base").unwrap(), method(&classes, "p.Base", "open")), None);
    assert_eq!(
        classes.unique_method(classes.load("p.Wider").unwrap(), method(&classes, "p.Base", "open")),
        Some(method(&classes, "p.Base", "open"))
    );
}

#[test]
fn a_class_file_goes_by_its_own_name_and_finds_its_neighbours() {
    let folder = compile(&[("A.java", "package p.q; class A extends B { class Inner {} } class B {}")]);
    let classes = open(&[&folder.path().join("p/q/../q/A.class")]);
    assert_eq!(classes.classes_in(0), ["p/q/A"]);
    assert_eq!(classes.class_names(false), ["p/q/A", "p/q/A$Inner", "p/q/B"]);
    assert!(classes.load("p.q.A").is_ok() && classes.load("p.q.A$Inner").is_ok());

    let moved = folder.path().join("Other.class");
    fs::copy(folder.path().join("p/q/B.class"), &moved).unwrap();
    let classes = open(&[&moved]);
    assert_eq!(classes.class_names(false), ["p/q/B"]);
    assert!(classes.load("p.q.B").is_ok() && classes.classes_in(1).is_empty());
    assert_eq!(classes.load("p.q.A"), Err(ClassPathError::Missing("p/q/A".into())));
}

#[test]
fn the_folders_beside_a_class_without_a_package_are_not_listed() {
    let folder = compile(&[("A.java", "class A {} class B {}"), ("C.java", "package p; class C {}")]);
    let classes = open(&[&folder.path().join("B.class")]);
    assert_eq!(classes.class_names(false), ["B", "A"]);
    assert!(classes.load("p.C").is_ok());
}

#[test]
fn a_name_does_not_lead_out_of_its_directory() {
    let folder = compile(&[("A.java", "class A {}")]);
    fs::create_dir(folder.path().join("inner")).unwrap();
    let (classes, absolute) = (open(&[&folder.path().join("inner")]), folder.path().join("A"));
    for name in ["../A", absolute.to_str().unwrap()] {
        assert!(
            matches!(classes.load(name), Err(ClassPathError::Missing(_))) && classes.find_class(name, None).is_none()
        );
    }
}
