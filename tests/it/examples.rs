//! Each example checks its own results.

#[path = "../../examples/custom_node.rs"]
pub mod custom_node;
#[path = "../../examples/language/main.rs"]
mod language;
#[path = "../../examples/query_filter.rs"]
mod query_filter;

#[test]
fn custom_node() {
    custom_node::main().unwrap();
}

#[test]
fn language() {
    language::main().unwrap();
}

#[test]
fn query_filter() {
    query_filter::main().unwrap();
}

#[test]
fn the_readme_begins_with_a_whole_program_of_at_most_30_lines() {
    let (_, rest) = include_str!("../../README.md").split_once("```rust\n").unwrap();
    let (program, _) = rest.split_once("```").unwrap();
    assert!(program.contains("fn main()") && program.lines().count() <= 30, "{program}");
}
