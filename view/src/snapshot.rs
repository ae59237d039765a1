//! A graph as plain data, which outlives its compilation.

use hashbrown::{HashMap, HashSet};
use sargasso_ir::analysis::Schedule;
use sargasso_ir::nodes::{FrameState, Switch, SwitchTable};
use sargasso_ir::runtime::SourcePlace;
use sargasso_ir::text::{self, Names};
use sargasso_ir::{Arity, EdgeShape, EdgeType, Effects, FunctionId, Graph, Kind, NodeId, Position, Role, Stamp, Text};
use std::ops::Range;
use std::sync::Arc;

/// The edge to the node that follows a fixed one.
const NEXT: EdgeShape = EdgeShape { name: "next", arity: Arity::Single, edge_type: EdgeType::Control };

/// An offset in a function, and where that function was inlined.
#[derive(PartialEq)]
pub struct Place {
    pub position: Position,
    pub function: String,
    pub source: Option<SourcePlace>,
    pub caller: Option<Arc<Place>>,
}

#[derive(PartialEq)]
pub struct Node {
    pub id: NodeId,
    pub kind: Kind,
    /// Its fields that are no edges, as graph text has them.
    pub data: Vec<(&'static str, String)>,
    /// Empty unless it has a value.
    pub stamp: String,
    pub inputs: Vec<NodeId>,
    pub successors: Vec<NodeId>,
    pub touches_memory: bool,
    pub table: Option<Arc<SwitchTable>>,
    /// The table's cases as successors with keys, in that order.
    pub arms: Vec<(u32, i32)>,
    pub place: Arc<Place>,
    /// Its line of the scheduled text. A constant has none.
    pub line: String,
}

/// One edge of a node.
#[derive(Clone, Copy)]
pub struct Edge {
    pub field: &'static EdgeShape,
    /// Its index in its field, which is 0 unless that is a list.
    pub index: usize,
    pub target: NodeId,
}

impl Node {
    pub fn is<K: sargasso_ir::Node>(&self) -> bool {
        self.kind == K::kind()
    }

    pub fn role(&self) -> Role {
        self.kind.shape().role
    }

    /// The text of a data field, which is empty if it goes without saying.
    pub fn field(&self, name: &str) -> &str {
        self.data.iter().find(|field| field.0 == name).map_or("", |field| &field.1)
    }

    pub fn input_edges(&self) -> impl Iterator<Item = Edge> {
        edges(self.kind.shape().inputs, &self.inputs)
    }

    pub fn successor_edges(&self) -> impl Iterator<Item = Edge> {
        let (next, others) = self.successors.split_at(self.role().has_next().into());
        edges(&[NEXT], next).chain(edges(self.kind.shape().successors, others))
    }
}

/// Those that are present. Only the last field can be a list.
fn edges(fields: &'static [EdgeShape], targets: &[NodeId]) -> impl Iterator<Item = Edge> {
    targets.iter().enumerate().filter(|(_, target)| **target != NodeId::NONE).map(move |(slot, &target)| {
        let field = slot.min(fields.len() - 1);
        Edge { field: &fields[field], index: slot - field, target }
    })
}

#[derive(PartialEq)]
pub struct Block {
    pub nodes: Range<usize>,
    pub successors: Vec<u32>,
}

/// A graph at one moment: the nodes that its code needs, in the order of their schedule.
pub struct Snapshot {
    pub(crate) name: String,
    header: String,
    /// The constants come last, and stand in no block.
    pub(crate) nodes: Vec<Arc<Node>>,
    pub(crate) blocks: Vec<Block>,
    indices: HashMap<NodeId, usize>,
}

impl Snapshot {
    /// The graph of the function `name` as it is now. Its control flow must be whole, as it is between phases.
    pub fn of(name: &str, g: &Graph<'_>) -> Self {
        Camera::new(name, Names::default()).take(g, None)
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The function as graph text, without the line that gives the format's version. Values and blocks go by the
    /// numbers that pictures show.
    pub fn text(&self) -> String {
        let lines = self.nodes.iter().filter(|node| !node.line.is_empty());
        lines.fold(self.header.clone(), |text, node| text + &node.line + "\n")
    }

    pub(crate) fn index_of(&self, id: NodeId) -> usize {
        self.indices[&id]
    }

    pub(crate) fn get(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.indices.get(&id).map(|&index| &self.nodes[index])
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.nodes.iter().map(Arc::as_ptr).eq(other.nodes.iter().map(Arc::as_ptr))
    }
}

impl std::ops::Index<NodeId> for Snapshot {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[self.index_of(id)]
    }
}

/// Takes the snapshots of one compilation, which share what has not changed.
pub struct Camera {
    pub name: String,
    pub names: Names,
    schedule: Schedule,
    places: HashMap<Position, Arc<Place>>,
}

impl Camera {
    pub fn new(name: &str, names: Names) -> Self {
        Self { name: name.to_owned(), names: names.or_numbers(), schedule: Schedule::default(), places: HashMap::new() }
    }

    pub fn take(&mut self, g: &Graph<'_>, last: Option<&Snapshot>) -> Snapshot {
        self.schedule.compute(g);
        let (mut ids, mut blocks) = (Vec::new(), Vec::new());
        for block in self.schedule.cfg.blocks() {
            let start = ids.len();
            ids.extend(self.schedule.nodes(block));
            let successors = self.schedule.cfg.successors(block).iter().map(|next| next.0).collect();
            blocks.push(Block { nodes: start..ids.len(), successors });
        }
        let mut seen = HashSet::new();
        let inputs = ids.iter().flat_map(|&id| g.inputs(id)).filter_map(|input| input.present());
        ids.extend(inputs.filter(|&id| g.role(id) == Role::Constant && seen.insert(id)).collect::<Vec<_>>());

        let mut lines = text::print_lines(g, &self.schedule, &self.names).into_iter();
        let shared = |node: Node| match last.and_then(|last| last.get(node.id)) {
            Some(known) if **known == node => known.clone(),
            _ => Arc::new(node),
        };
        Snapshot {
            nodes: ids.iter().map(|&id| shared(self.node(g, id, lines.next().unwrap_or_default()))).collect(),
            indices: ids.into_iter().zip(0..).collect(),
            name: printable(&self.name),
            header: text::print_header(&self.name, g, None),
            blocks,
        }
    }

    fn node(&mut self, g: &Graph<'_>, id: NodeId, line: String) -> Node {
        let table = g.get::<Switch>(id).map(|switch| switch.table);
        let mut arms: Vec<_> = table.iter().flat_map(|table| &table.cases).map(|&(key, arm)| (arm, key)).collect();
        arms.sort_unstable();
        Node {
            id,
            kind: g.kind(id),
            data: text::print_data(g, id).into_iter().map(|(name, text)| (name, printable(&text))).collect(),
            stamp: Some(g.stamp(id)).filter(|&stamp| *stamp != Stamp::Void).map_or_else(String::new, |it| it.show(g)),
            inputs: g.inputs(id).to_vec(),
            successors: g.successors(id).to_vec(),
            touches_memory: g.effects(id) != Effects::NONE,
            table,
            arms,
            place: self.place(g, g.position(id)),
            line,
        }
    }

    pub fn place(&mut self, g: &Graph<'_>, position: Position) -> Arc<Place> {
        let scope = |position: Position| g.scopes().get(position.scope as usize);
        let outward = std::iter::successors(Some(position), |&inner| scope(inner)?.caller);
        let unknown: Vec<_> = outward.take_while(|position| !self.places.contains_key(position)).collect();
        for position in unknown.into_iter().rev() {
            let function = scope(position).map_or(FrameState::NO_FUNCTION, |scope| scope.function);
            let place = Place {
                position,
                function: self.function_name(g, function),
                source: g
                    .functions()
                    .source_of(function, position.offset)
                    .map(|source| SourcePlace { file: printable(&source.file), ..source }),
                caller: scope(position).and_then(|scope| scope.caller).map(|caller| self.places[&caller].clone()),
            };
            self.places.insert(position, Arc::new(place));
        }
        self.places[&position].clone()
    }

    pub fn function_name(&self, g: &Graph<'_>, function: FunctionId) -> String {
        match function {
            FrameState::NO_FUNCTION => printable(&self.name),
            _ => printable(&g.functions().function_name(function)),
        }
    }
}

/// The text with escapes for the characters that XML, DOT, BGV or a terminal would not take as text.
pub fn printable(text: &str) -> String {
    let is_special = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.chars().fold(String::with_capacity(text.len()), |mut plain, c| {
        if is_special(c) {
            plain.extend(c.escape_default())
        } else {
            plain.push(c)
        }
        plain
    })
}
