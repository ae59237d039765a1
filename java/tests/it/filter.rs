//! Choosing methods by name.

use crate::{method, open};
use sargasso_java::{MethodFilter, MethodName};

#[test]
fn a_method_is_named_as_in_its_source() {
    let classes = open(&[]);
    let name = |class, name| MethodName::of(&*classes, method(&classes, class, name)).to_string();
    assert_eq!(name("java.util.HashMap$Node", "setValue"), "java.util.HashMap$Node.setValue(java.lang.Object)");
    assert_eq!(name("java.lang.StringLatin1", "charAt"), "java.lang.StringLatin1.charAt(byte[], int)");
}

#[test]
fn a_filter_takes_graals_patterns() {
    let parameters = ["int", "java.lang.String[]"].map(str::to_owned).into();
    let name = MethodName { class: "java.util.HashMap$Node".into(), method: "put".into(), parameters };
    let fitting = [
        "put",
        "Node.put",
        "HashMap$Node::p*",
        "HashMap.Node.put",
        "java.util.*.put",
        " get , put ",
        "~get",
        "Node.",
        "put(int;String[])",
        "put(;)",
        "put(final int count, String<A, B>... names)",
        "get(int, int), put(int, java.lang.String...)",
    ];
    let others = ["HashMap.put", "java.lang.*.put", "*,~Node.*", "pu", "ode.put", "put()", "put(int)", "put(long;)"];
    for (filters, matches) in [(&fitting[..], true), (&others, false)] {
        for filter in filters {
            assert_eq!(MethodFilter::new(filter).matches(&name), matches, "{filter}");
        }
    }
}
