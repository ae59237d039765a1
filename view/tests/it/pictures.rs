//! What pictures show, as SVG and as DOT.

use crate::record;
use sargasso_ir::{Node, NodeId};
use sargasso_view::{Dump, Show};
use std::collections::HashMap;
use std::process::Command;

const LOOP: &str = "
b0: Start
    array = Parameter(index: 0) : ref
    count = Parameter(index: 1) : i32
    state = FrameState(_, array, function: f, offset: 0, locals: 1, stack: 0)
    Checkpoint(state)
    is_null = IsNull(array)
    guard = Guard(is_null, negated: true, trap: {reason: NullCheck})
    checked = Pi(array, guard) : ref non-null
    End -> b1
b1: LoopBegin(b0, b2)
    n = Phi(count, next) : i32
    low = And(n, 12)
    length = ArrayLength(checked)
    goes_on = Less(low, length)
    If(goes_on, probability: 0.5) -> b2, b3
b2: Begin
    next = Add(n, -1)
    LoopEnd -> b1
b3: Begin
    LoopExit(b1)
    Return(n)
";

/// A picture's nodes without their numbers, and its edges as `UPPER -STYLE NAME- LOWER`.
struct Seen {
    nodes: Vec<String>,
    edges: Vec<String>,
}

fn parsed(text: &str) -> Dump {
    record(Dump::new("f"), text)
}

fn see(text: &str, show: Show) -> Seen {
    let svg = parsed(text).after("parse").unwrap().svg(show);
    let document = roxmltree::Document::parse(&svg).unwrap();
    let words = |group: roxmltree::Node| Vec::from_iter(group.children().filter_map(|it| it.text())).join(" ");
    let label = |group| words(group).trim_start_matches(|c: char| c.is_ascii_digit()).trim().to_owned();
    let nodes = || document.descendants().filter_map(|it| Some((it.attribute("data-node")?, label(it))));
    let labels: HashMap<_, _> = nodes().collect();
    let edge = |group: roxmltree::Node| {
        let ((upper, lower), style) = (group.attribute("data-ends")?.split_once(' ')?, group.attribute("class")?);
        let middle = format!("{} {}", style.strip_prefix("link ")?, words(group));
        Some(format!("{} -{}- {}", labels[upper], middle.trim(), labels[lower]))
    };
    Seen { nodes: nodes().map(|node| node.1).collect(), edges: document.descendants().filter_map(edge).collect() }
}

impl Seen {
    #[track_caller]
    fn assert_has(&self, edges: &[&str]) {
        edges
            .iter()
            .for_each(|edge| assert!(self.edges.iter().any(|own| own == edge), "no {edge} in {:#?}", self.edges));
    }

    fn has(&self, label: &str) -> bool {
        self.nodes.iter().any(|own| own.starts_with(label))
    }
}

#[test]
fn a_picture_has_graals_labels_and_sorts_of_edges() {
    see(LOOP, Show::default()).assert_has(&[
        "Start -flow- Guard not, else NullCheck",
        "Guard not, else NullCheck -flow- LoopBegin",
        "If -flow T- LoopEnd",
        "LoopBegin -back- LoopEnd",
        "LoopBegin -info- ϕ",
        "LoopBegin -info- LoopExit",
        "C(12) -data y- &",
        "& -data x [0, 12]- <",
        "< -data ?- If",
        "P(0) -data array- ArrayLength",
    ]);
}

#[test]
fn states_pis_and_ends_show_only_when_asked_for() {
    let shown = |show| ["FrameState", "π", "Begin"].map(|label| see(LOOP, show).has(label));
    assert_eq!(shown(Show::default()), [false; 3]);
    assert_eq!(shown(Show { states: true, ..Show::default() }), [true, false, false]);
    assert_eq!(shown(Show { pis: true, ..Show::default() }), [false, true, false]);
    assert_eq!(shown(Show { ends: true, ..Show::default() }), [false, false, true]);
    see(LOOP, Show::ALL).assert_has(&[
        "FrameState f @0 -info state- Checkpoint",
        "Guard not, else NullCheck -info guard- π",
        "π -data array non-null- ArrayLength",
        "If -flow T- Begin",
        "End -flow- LoopBegin",
    ]);
}

/// Takes one of two ways, by a coin with a bias.
#[derive(Node, Clone, Copy)]
#[node(split)]
struct Toss {
    #[input(int)]
    seed: NodeId,
    #[successor]
    heads: NodeId,
    #[successor]
    tails: NodeId,
    bias: u8,
}

#[test]
fn a_kind_of_another_crates_shows_its_name_its_data_and_its_edges() {
    let text = "b0: Start\n Toss(7, bias: 3) -> b1, b2\nb1: Begin\n Return\nb2: Begin\n Unreachable";
    see(text, Show::default()).assert_has(&[
        "C(7) -data seed- Toss 3",
        "Toss 3 -flow heads- Return",
        "Toss 3 -flow tails- Unreachable",
    ]);
}

/// So many diamonds in a row, which all use one value.
fn diamonds(count: usize) -> String {
    let diamond = |n| {
        format!(
            "t{n} = Less(square, {n})\n If(t{n}, probability: 0.5) -> y{n}, n{n}\ny{n}: Begin\n Blackhole({n})\n End -> m{n}\n\
             n{n}: Begin\n End -> m{n}\nm{n}: Merge(y{n}, n{n})\n"
        )
    };
    format!(
        "b0: Start\n x = Parameter(index: 0) : i32\n square = Mul(x, x)\n{} Return",
        (0..count).map(diamond).collect::<String>()
    )
}

#[test]
fn a_large_graph_is_drawn_in_parts_that_lose_no_edge() {
    let seen = see(&diamonds(300), Show::default());
    let count = |edge| seen.edges.iter().filter(|own| *own == edge).count();
    assert_eq!(["* -data x- <", "< -data ?- If"].map(count), [300; 2]);
    // An edge of control between two parts stands in both.
    assert!(["If -flow T- Blackhole", "If -flow F- Merge"].map(count).iter().all(|count| (300..330).contains(count)));
    assert!(seen.nodes.iter().filter(|label| *label == "*").count() > 200);
}

#[test]
fn a_node_with_very_many_edges_counts_those_that_are_not_drawn() {
    let (values, names): (String, String) =
        (0..90).map(|n| (format!(" v{n} = Mul(x, {})\n", 1001 + 2 * n), format!(", v{n}"))).unzip();
    let text = format!(
        "b0: Start\n x = Parameter(index: 0) : i64\n{} NativeCall(x{names}, kills: Any)\n Return",
        values.replace(")\n", "L)\n")
    );
    let seen = see(&text, Show::default());
    assert!(seen.has("and 68 more"), "{:?}", seen.nodes);
    assert!(seen.nodes.iter().filter(|label| *label == "*").count() >= 90);
    assert_eq!(parsed(&text).after("parse").unwrap().dot(Show::default()).matches("arg[").count(), 90);
}

fn through_graphviz(dot: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, dot).unwrap();
    let output = Command::new("dot").arg("-Tsvg").arg(file.path()).output().expect("Graphviz's `dot` is installed");
    assert!(output.status.success(), "{}\n{dot}", String::from_utf8_lossy(&output.stderr));
    let (svg, options) = (
        String::from_utf8(output.stdout).unwrap(),
        roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() },
    );
    let document = roxmltree::Document::parse_with_options(&svg, options).unwrap();
    document
        .descendants()
        .filter(|it| it.has_tag_name("text"))
        .filter_map(|it| it.text())
        .map(|it| it.to_owned() + "\n")
        .collect()
}

#[test]
fn graphviz_draws_the_same_labels() {
    let texts = through_graphviz(&parsed(LOOP).after("parse").unwrap().dot(Show::ALL));
    assert!(see(LOOP, Show::ALL).nodes.iter().all(|label| texts.contains(&format!("{label}\n"))), "{texts}");
}

#[test]
fn names_stay_text() {
    let name = "\"]; a -> b <b>&lt;\\N\0\u{ffff}";
    let text = format!("b0: Start\n Blackhole(@{name:?})\n Return");
    let label = see(&text, Show::default()).nodes.into_iter().find(|label| label.starts_with("C(")).unwrap();
    assert!(label.contains("]; a -> b <b>&lt;"), "{label}");
    let dump = record(Dump::new(name), &text);
    let graph = dump.after("parse").unwrap();
    assert!(through_graphviz(&graph.dot(Show::default())).contains(&label));
    roxmltree::Document::parse(&graph.svg(Show::default())).unwrap();
}
