//! Which graphs a dump keeps, and how they are found.

use crate::record;
use sargasso_view::{Detail, Dump};

const FOLDS: &str =
    "b0: Start\n x = Parameter(index: 0) : i32\n same = Add(x, 0)\n twice = Add(same, x)\n Return(twice)";

#[test]
fn the_detail_decides_which_graphs_are_kept() {
    let kept = |detail| -> Vec<_> {
        let dump = record(Dump::new("f").with_detail(move |_| detail), FOLDS);
        dump.steps().iter().filter(|step| step.graph.is_some()).map(|step| step.name).collect()
    };
    assert_eq!(kept(Detail::Nothing), [""; 0]);
    assert_eq!(kept(Detail::Basic), ["parse", "high"]);
    assert_eq!(kept(Detail::Changes), ["parse", "canonicalize", "high"]);
    assert_eq!(kept(Detail::All)[..4], ["parse", "canonicalize", "inline", "eliminate-loads"]);
}

#[test]
fn a_value_keeps_its_name_from_phase_to_phase() {
    let dump = record(Dump::new("f"), FOLDS);
    let [before, after] = ["parse", "inline:2"].map(|step| dump.after(step).unwrap().text());
    assert!(before.contains("v4 = Add(v2, 0)") && before.contains("v5 = Add(v4, v2)"), "{before}");
    assert!(!after.contains("v4") && after.contains("v2 = Parameter"), "{after}");
    let unknown = dump.after("inline:3").err().unwrap().to_string();
    assert!(
        unknown.contains("there is one after: parse, canonicalize, inline, eliminate-loads, inline:2, "),
        "{unknown}"
    );
}
