//! Finding, reading and linking classes.

use crate::{JDK, compile, method, open, run_tool};
use sargasso_java::{ClassPath, ClassPathError, Metadata};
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
fn a_bad_entry_is_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("broken.jar"), "PK no more").unwrap();
    for file in ["broken.jar", "missing.jar"].map(|name| folder.path().join(name)) {
        assert!(
            matches!(ClassPath::open(JDK.home(), &[&file]), Err(ClassPathError::Unreadable { path, .. }) if path == file)
        );
    }
    assert!(
        matches!(ClassPath::open(folder.path(), &[""; 0]), Err(ClassPathError::Unreadable { path, .. }) if path.ends_with("lib/modules"))
    );
}

#[test]
fn a_bad_class_gets_an_error_with_the_cause() {
    let folder = compile(&[("A.java", "class A extends B {} class B {} class C {}")]);
    let [a, b] = ["A.class", "B.class"].map(|file| fs::read(folder.path().join(file)).unwrap());
    let problem = |bytes: &[u8]| {
        fs::write(folder.path().join("B.class"), bytes).unwrap();
        open(&[folder.path()]).load("A").unwrap_err().to_string()
    };
    let mut newer = b.clone();
    newer[7] += 1;
    assert_eq!(problem(&newer), "cannot use the class \"B\": its version 70 is newer than JDK 25's 69");
    assert!(
        problem(&b[..b.len() / 2]).starts_with("cannot use the class \"B\": unexpected end"),
        "{}",
        problem(&b[..b.len() / 2])
    );
    assert!(problem(&a).contains("its file defines \"A\""));
    // The same class with the two names swapped extends its own subclass.
    let swap = |(index, &byte): (usize, &u8)| {
        if index > 2 && a[index - 3..index] == [1, 0, 1] && b"AB".contains(&byte) { byte ^ 3 } else { byte }
    };
    assert!(problem(&a.iter().enumerate().map(swap).collect::<Vec<_>>()).ends_with("it is its own supertype"));
    assert_eq!(open(&[folder.path()]).load("D"), Err(ClassPathError::Missing("D".into())));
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
