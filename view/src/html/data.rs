//! A dump in the form that the viewer reads.
//!
//! Nodes, graphs, places and drawings are listed once however many phases share them, and named by their index. Edges
//! name nodes by their number. Drawings are compressed, and the page unpacks only those that come into sight.

use crate::dump::Call;
use crate::layout::Effort;
use crate::picture::{Part, Picture};
use crate::snapshot::{Edge, Node, Place};
use crate::style::{self, Sort};
use crate::svg::Drawing;
use crate::{Dump, Show, Snapshot, Step};
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::{IndexMap, IndexSet};
use miniserde::Serialize;
use sargasso_ir::{NodeId, Position};
use std::ptr::from_ref;

/// Compression beyond this level saves little.
const COMPRESSION: u8 = 3;
/// The most bytes that are quoted of a line of source.
const MAX_QUOTE: usize = 200;

#[derive(Serialize)]
pub struct DumpData<'a> {
    failure: Option<&'a str>,
    note: Option<&'a str>,
    #[serde(rename = "firstStep")]
    first_step: usize,
    #[serde(rename = "showsAll")]
    shows_all: bool,
    steps: Vec<StepData>,
    graphs: Vec<GraphData>,
    nodes: Vec<NodeData<'a>>,
    calls: Vec<CallData<'a>>,
    code: Vec<InstructionData<'a>>,
    places: Vec<PlaceData<'a>>,
    parts: Vec<PartData>,
}

#[derive(Serialize)]
struct StepData {
    name: &'static str,
    seconds: Option<f64>,
    graph: Option<usize>,
    replaced: Vec<(u32, u32)>,
}

#[derive(Serialize)]
struct GraphData {
    nodes: Vec<usize>,
    /// The parts of the usual picture, and of that with all nodes.
    pictures: [Vec<usize>; 2],
}

#[derive(Serialize)]
struct NodeData<'a> {
    number: u32,
    kind: &'static str,
    label: String,
    sort: &'static str,
    #[serde(rename = "isControl")]
    is_control: bool,
    line: &'a str,
    place: usize,
    inputs: Vec<(u32, String)>,
    successors: Vec<(u32, String)>,
}

#[derive(Serialize)]
struct CallData<'a> {
    depth: usize,
    callee: &'a str,
    #[serde(rename = "isInlined")]
    is_inlined: bool,
    reason: &'static str,
    place: usize,
}

#[derive(Serialize)]
struct InstructionData<'a> {
    offset: u32,
    text: &'a str,
    number: Option<u32>,
}

#[derive(Serialize)]
struct PlaceData<'a> {
    name: &'a str,
    offset: u32,
    /// `FILE:LINE`, and what stands there.
    line: Option<String>,
    text: Option<&'a str>,
    caller: Option<usize>,
}

#[derive(Serialize)]
struct PartData {
    width: f64,
    height: f64,
    drawn: Vec<u32>,
    packed: String,
}

#[derive(Default)]
struct Tables<'a> {
    graphs: IndexMap<*const Snapshot, &'a Snapshot>,
    nodes: IndexMap<*const Node, &'a Node>,
    places: IndexMap<Position, &'a Place>,
    parts: IndexSet<Part>,
}

pub fn describe(dump: &Dump, first_step: usize, shows_all: bool) -> DumpData<'_> {
    // Each list fills the tables of those that follow it.
    let mut tables = Tables::default();
    DumpData {
        failure: dump.failure(),
        note: dump.note.as_deref(),
        first_step,
        shows_all,
        steps: dump.steps.iter().map(|step| tables.step(step)).collect(),
        graphs: tables.graphs.clone().into_values().map(|graph| tables.graph(graph)).collect(),
        nodes: tables.nodes.clone().into_values().map(|node| tables.node(node)).collect(),
        calls: dump.calls.iter().map(|call| tables.call(call)).collect(),
        code: dump
            .code
            .iter()
            .map(|it| InstructionData {
                offset: it.offset,
                text: &it.text,
                number: it.node.present().map(NodeId::number),
            })
            .collect(),
        places: tables.describe_places(dump),
        parts: tables.parts.iter().map(describe_part).collect(),
    }
}

impl<'a> Tables<'a> {
    fn step(&mut self, step: &'a Step) -> StepData {
        StepData {
            name: step.name,
            seconds: step.time.map(|time| time.as_secs_f64()),
            graph: step.graph.as_deref().map(|graph| self.graphs.insert_full(from_ref(graph), graph).0),
            replaced: step.replaced.iter().map(|(old, new)| (old.number(), new.number())).collect(),
        }
    }

    fn graph(&mut self, graph: &'a Snapshot) -> GraphData {
        let picture =
            |show| Picture::new(graph, show).parts().into_iter().map(|part| self.parts.insert_full(part).0).collect();
        GraphData {
            pictures: [Show::default(), Show::ALL].map(picture),
            nodes: graph.nodes.iter().map(|node| self.nodes.insert_full(from_ref(node), node).0).collect(),
        }
    }

    fn node(&mut self, node: &'a Node) -> NodeData<'a> {
        let named = |edge: Edge, name: String| {
            (edge.target.number(), if name.is_empty() { edge.field.name.to_owned() } else { name })
        };
        NodeData {
            number: node.id.number(),
            kind: node.kind.shape().name,
            label: style::label(node),
            sort: Sort::of(node).look().0,
            is_control: node.role().is_control(),
            line: &node.line,
            place: self.place(&node.place),
            inputs: node.input_edges().map(|edge| named(edge, style::input_name(node, edge))).collect(),
            successors: node.successor_edges().map(|edge| named(edge, style::successor_name(node, edge))).collect(),
        }
    }

    fn call(&mut self, call: &'a Call) -> CallData<'a> {
        let Call { depth, ref callee, is_inlined, reason, ref place } = *call;
        CallData { depth, callee, is_inlined, reason, place: self.place(place) }
    }

    fn place(&mut self, place: &'a Place) -> usize {
        for place in std::iter::successors(Some(place), |inner| inner.caller.as_deref()) {
            if self.places.insert(place.position, place).is_some() {
                break;
            }
        }
        self.index_of(place)
    }

    fn index_of(&self, place: &Place) -> usize {
        self.places.get_index_of(&place.position).expect("a place is listed with its callers")
    }

    /// Of a source file, only the lines that nodes come from get into the page.
    fn describe_places(&self, dump: &'a Dump) -> Vec<PlaceData<'a>> {
        let files: IndexMap<_, Vec<_>> =
            dump.sources.iter().map(|(file, text)| (file, text.lines().collect())).collect();
        let describe = |place: &&'a Place| {
            let source = place.source.as_ref();
            let text = source.and_then(|source| files.get(&source.file)?.get((source.line as usize).checked_sub(1)?));
            PlaceData {
                name: &place.function,
                offset: place.position.offset,
                line: source.map(|source| format!("{}:{}", source.file, source.line)),
                text: text.map(|text| &text.trim()[..text.trim().floor_char_boundary(MAX_QUOTE)]),
                caller: place.caller.as_ref().map(|caller| self.index_of(caller)),
            }
        };
        self.places.values().map(describe).collect()
    }
}

fn describe_part(part: &Part) -> PartData {
    let Drawing { size: [width, height], elements } = Drawing::of(part, Effort::Quick);
    let packed = BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(elements.as_bytes(), COMPRESSION));
    let drawn = part.figures.iter().filter(|it| !it.is_mention || it.sort == Sort::Input).map(|it| it.number).collect();
    PartData { width, height, drawn, packed }
}
