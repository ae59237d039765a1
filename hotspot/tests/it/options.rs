//! Reading the options.

use crate::properties;
use sargasso_hotspot::{GraphTarget, OPTIONS, Options};
use sargasso_view::Detail::{self, *};
use sargasso_view::Format;

fn parse(pairs: &[(&str, &str)]) -> Result<Options, String> {
    Options::parse(&properties(pairs)).map_err(|refusal| refusal.0)
}

#[test]
fn options_read_as_people_type_them() {
    let given = [
        ("sargasso.Statistics", ""),
        ("sargasso.Verify", " TRUE\r"),
        ("sargasso.DumpFormat", "HTML"),
        ("sargasso.DisablePhases", "a, b,"),
        ("other", "1"),
    ];
    let options = parse(&given).unwrap();
    assert_eq!((options.statistics, options.verify, options.dump_format), (true, true, Format::Html));
    assert_eq!(options.disabled_phases, ["a", "b"]);
}

#[test]
fn by_default_nothing_is_dumped_and_igv_is_on_this_machine() {
    let options = parse(&[]).unwrap();
    assert!(options.dump.is_none() && options.ignored.is_empty());
    assert_eq!((options.dump_format, options.graph_target), (Format::Bgv, GraphTarget::File));
    assert_eq!((&*options.graph_host, options.graph_port), ("127.0.0.1", 4445));
}

#[test]
fn dump_takes_graals_levels_and_patterns() {
    let details = |value| -> Option<[Detail; 2]> {
        let levels = parse(&[("sargasso.Dump", value)]).unwrap().dump?;
        Some(["parse", "peel-loops"].map(|phase| levels.detail_of(phase)))
    };
    for basic in ["", ":", ":1", ":basic", "true", "*"] {
        assert_eq!(details(basic), Some([Basic; 2]), "{basic}");
    }
    assert_eq!([":2", ":5", "3"].map(details), [Some([Changes; 2]), Some([All; 2]), Some([All; 2])]);
    assert_eq!([":0", "false", "~parse"].map(details), [None; 3]);
    assert_eq!(details("GraphBuilderPhase:3"), Some([All, Nothing]));
    assert_eq!(details("Loop"), Some([Nothing, Changes]));
    assert_eq!(details("*-loops:3, :1"), Some([Basic, All]));
    assert_eq!(details(":3,~peel"), Some([All, Nothing]));
    assert_eq!(parse(&[("graal.Dump", ":x")]).unwrap_err(), "-Dgraal.Dump takes a level such as `:2`, not `:x`.");
}

#[test]
fn graals_prefixes_serve_for_its_options_and_yield_to_ours() {
    let port = |pairs| parse(pairs).unwrap().graph_port;
    let all = [("sargasso.PrintGraphPort", "1"), ("jdk.graal.PrintGraphPort", "2"), ("graal.PrintGraphPort", "3")];
    assert_eq!([port(&all), port(&all[1..]), port(&all[2..])], [1, 2, 3]);
    let options = parse(&[("jdk.graal.PartialEscapeAnalysis", "false"), ("graal.Verify", "x")]).unwrap();
    assert_eq!(options.ignored, ["-Dgraal.Verify", "-Djdk.graal.PartialEscapeAnalysis"]);
}

#[test]
fn a_misspelt_option_gets_the_right_one_suggested() {
    for (wrong, right) in
        [("dump", "Dump"), ("DumpPth", "DumpPath"), ("MethodFiltre", "MethodFilter"), ("Stats", "Statistics")]
    {
        let refusal = parse(&[(&format!("sargasso.{wrong}"), "")]).unwrap_err();
        assert_eq!(refusal, format!("Sargasso has no option -Dsargasso.{wrong}; the closest is -Dsargasso.{right}."));
    }
    assert!(parse(&[("sargasso.Quux", "")]).unwrap_err().contains("`sargasso options` lists"));
}

#[test]
fn the_manual_names_every_option() {
    let manual = [
        include_str!("../../../docs/java.md"),
        include_str!("../../../docs/graphs.md"),
        include_str!("../../../docs/reliability.md"),
    ]
    .concat();
    for option in OPTIONS {
        assert!(manual.contains(&format!("`{}=", option.name)), "{}", option.name);
    }
}
