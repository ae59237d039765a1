//! Every mistake in `tests/ui` must give the error in the `.stderr` file beside it. `TRYBUILD=overwrite` rewrites
//! those.

#[test]
fn mistakes_are_reported_where_they_are_made() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "the expected errors are in the words of rustc 1.95")]
fn so_are_those_that_only_the_compiler_can_find() {
    trybuild::TestCases::new().compile_fail("tests/ui/rustc/*.rs");
}
