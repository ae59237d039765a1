//! Decides what a picture of a graph shows, and cuts a large one into parts that can be laid out apart.

use crate::Snapshot;
use crate::snapshot::{Edge, Node};
use crate::style::{self, Sort, Stroke};
use hashbrown::{HashMap, HashSet};
use sargasso_ir::nodes::*;
use sargasso_ir::{EdgeType, NodeId, Role};

/// A graph with more visible nodes than this is drawn in parts, as a layout's time grows much faster than its size.
const MAX_WHOLE: usize = 100;
/// The least and the most nodes of a part.
const PART: std::ops::Range<usize> = 25..60;
/// An arm of a switch counts as so many nodes of its part, as arms stand side by side.
const ARM_WEIGHT: usize = 5;
/// In a graph of more visible nodes than this, a value is named again if it stands far above its user.
const MAX_WITH_LONG_EDGES: usize = 40;
const MAX_SPAN: usize = 16;
/// Of the edges on one side of a node, so many are laid out. A mention counts the rest.
const MAX_LINKS: usize = 24;

/// What a picture shows besides control and data. By default that is nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Show {
    /// Frame states and checkpoints, and the values that only they hold.
    pub states: bool,
    /// Pis, and the anchors that only they need.
    pub pis: bool,
    /// The nodes that only begin or end a block.
    pub ends: bool,
}

impl Show {
    /// Every node.
    pub const ALL: Self = Self { states: true, pis: true, ends: true };
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Figure {
    pub number: u32,
    pub label: String,
    pub sort: Sort,
    /// It stands for a constant, a parameter or a far node, at one of its edges.
    pub is_mention: bool,
}

/// An edge between two figures, from the one that stands higher.
#[derive(PartialEq, Eq, Hash)]
pub struct Link {
    pub upper: usize,
    pub lower: usize,
    pub points_up: bool,
    pub stroke: Stroke,
    /// Whether it is to be short and straight rather than others.
    pub is_taut: bool,
    /// Its name, and on a second line what is known of its value.
    pub label: String,
}

#[derive(Default, PartialEq, Eq, Hash)]
pub struct Part {
    pub figures: Vec<Figure>,
    pub links: Vec<Link>,
}

/// An edge between two visible nodes, in the direction in which control or a value goes.
struct Arrow {
    from: NodeId,
    to: NodeId,
    stroke: Stroke,
    label: String,
}

pub struct Picture<'a> {
    graph: &'a Snapshot,
    show: Show,
    visible: HashSet<NodeId>,
    /// The control node that each comes from, unless it is a merge, and by which edge.
    predecessors: HashMap<NodeId, (&'a Node, Edge)>,
}

/// Constants and parameters stand beside each use, which spares the longest edges.
fn is_leaf(node: &Node) -> bool {
    node.role() == Role::Constant || node.is::<Parameter>()
}

impl<'a> Picture<'a> {
    pub fn new(graph: &'a Snapshot, show: Show) -> Self {
        let entered = |node: &'a Node| node.successor_edges().map(move |edge| (edge.target, (node, edge)));
        let predecessors = graph.nodes.iter().flat_map(|node| entered(node)).collect();
        let mut picture = Self { graph, show, visible: HashSet::new(), predecessors };
        let is_root = |node: &Node| node.role().is_control() && !picture.is_passed_over(node);
        let mut pending: Vec<_> = graph.nodes.iter().filter(|node| is_root(node)).map(|node| node.id).collect();
        while let Some(id) = pending.pop() {
            if picture.visible.insert(id) && graph[id].role() != Role::Merge {
                pending.extend(picture.inputs(&graph[id]).map(|edge| edge.target));
            }
        }
        picture
    }

    /// Whether control is drawn straight through the node, unless another needs it as an input.
    fn is_passed_over(&self, node: &Node) -> bool {
        !self.show.ends && (node.is::<Begin>() || node.is::<End>())
            || !self.show.states && node.is::<Checkpoint>()
            || !self.show.pis && node.is::<Anchor>()
    }

    /// The inputs that are drawn, each led past the pis that are not.
    fn inputs(&self, node: &'a Node) -> impl Iterator<Item = Edge> + use<'a> {
        let (graph, show) = (self.graph, self.show);
        let is_drawn = move |edge: &Edge| !is_leaf(node) && (show.states || edge.field.edge_type != EdgeType::State);
        node.input_edges().filter(is_drawn).map(move |mut edge| {
            while !show.pis && graph[edge.target].is::<Pi>() {
                edge.target = graph[edge.target].inputs[0];
            }
            edge
        })
    }

    /// The last visible node on the way to a control node, and the name of the edge by which it is left.
    fn source_of(&self, mut id: NodeId) -> Option<(NodeId, String)> {
        loop {
            let &(node, edge) = self.predecessors.get(&id)?;
            if self.visible.contains(&node.id) {
                return Some((node.id, style::successor_name(node, edge)));
            }
            id = node.id;
        }
    }

    /// The same for the way from one of a merge's ends.
    fn source_at(&self, end: NodeId) -> (NodeId, String) {
        self.source_of(end).filter(|_| !self.visible.contains(&end)).unwrap_or((end, String::new()))
    }

    fn arrows_into(&self, node: &'a Node) -> impl Iterator<Item = Arrow> {
        let control =
            self.source_of(node.id).map(|(from, label)| Arrow { from, to: node.id, stroke: Stroke::Control, label });
        let ends = node.inputs.iter().filter(|_| node.role() == Role::Merge).map(|&end| {
            let ((from, label), is_back) = (self.source_at(end), self.graph[end].is::<LoopEnd>());
            Arrow { from, to: node.id, stroke: if is_back { Stroke::BackEdge } else { Stroke::Control }, label }
        });
        let inputs = self.inputs(node).filter(|_| node.role() != Role::Merge).map(|edge| self.input_arrow(node, edge));
        control.into_iter().chain(ends).chain(inputs)
    }

    fn input_arrow(&self, node: &Node, edge: Edge) -> Arrow {
        let stroke = Stroke::of_input(node, edge);
        let label = if node.is::<Phi>() && stroke == Stroke::Data {
            let (from, way) = self.source_at(self.graph[node.inputs[0]].inputs[edge.index]);
            if way.is_empty() { format!("from {}", from.number()) } else { format!("from {}: {way}", from.number()) }
        } else {
            style::input_name(node, edge)
        };
        Arrow { from: edge.target, to: node.id, stroke, label }
    }

    fn nodes(&self) -> Vec<&'a Node> {
        self.graph
            .nodes
            .iter()
            .map(|node| &**node)
            .filter(|node| self.visible.contains(&node.id) && !is_leaf(node))
            .collect()
    }

    /// The picture in one piece, however large.
    pub fn whole(&self) -> Part {
        self.draw(&[&self.nodes()], usize::MAX).remove(0)
    }

    /// The picture in parts, from the top down.
    pub fn parts(&self) -> Vec<Part> {
        let nodes = self.nodes();
        let (mut size, max_span) = (0, if nodes.len() <= MAX_WITH_LONG_EDGES { usize::MAX } else { MAX_SPAN });
        // The cuts depend on the nodes around them alone, so most parts stay the same from one phase to the next.
        let ends_part = |node: &&Node| {
            let is_chosen = node.role().is_control() && node.id.number().wrapping_mul(0x9e37_79b9) >> 29 == 0;
            let is_arm = self.source_of(node.id).is_some_and(|(from, _)| self.graph[from].successors.len() > 2);
            size += if is_arm { ARM_WEIGHT } else { 1 };
            if size >= PART.end || size > PART.start && is_chosen {
                size = 0;
            }
            size == 0 && nodes.len() > MAX_WHOLE
        };
        self.draw(&nodes.split_inclusive(ends_part).collect::<Vec<_>>(), max_span)
            .into_iter()
            .map(Part::thinned)
            .collect()
    }

    fn draw(&self, groups: &[&[&'a Node]], max_span: usize) -> Vec<Part> {
        let (mut parts, mut places) = (Vec::new(), HashMap::new());
        for (part, nodes) in groups.iter().enumerate() {
            places.extend(nodes.iter().enumerate().map(|(figure, node)| (node.id, (part, figure))));
            parts.push(Part { figures: nodes.iter().map(|node| figure(node, false)).collect(), links: Vec::new() });
        }
        let mut noted = HashSet::new();
        for mut arrow in groups.iter().copied().flatten().flat_map(|node| self.arrows_into(node)) {
            let (part, user) = places[&arrow.to];
            let is_control = matches!(arrow.stroke, Stroke::Control | Stroke::BackEdge);
            // A stamp stands on the first of its node's edges only.
            if arrow.stroke == Stroke::Data && noted.insert((part, arrow.from)) {
                arrow.label.extend(style::stamp_note(&self.graph[arrow.from]).map(|note| format!("\n{note}")));
            }
            match places.get(&arrow.from).copied() {
                Some((own, source)) if own == part && (is_control || user.abs_diff(source) <= max_span) => {
                    parts[part].link([source.min(user), source.max(user)], source > user, &arrow);
                }
                elsewhere => {
                    let mention = parts[part].mention(&self.graph[arrow.from]);
                    parts[part].link([mention, user], false, &arrow);
                    let is_crowded = self.graph[arrow.to].inputs.len() > MAX_LINKS;
                    if let Some((own, source)) = elsewhere.filter(|_| is_control || is_crowded) {
                        let mention = parts[own].mention(&self.graph[arrow.to]);
                        parts[own].link([source, mention], false, &arrow);
                    }
                }
            }
        }
        parts
    }
}

fn figure(node: &Node, is_mention: bool) -> Figure {
    Figure { number: node.id.number(), label: style::label(node), sort: Sort::of(node), is_mention }
}

impl Figure {
    /// A constant or a parameter is known by its label alone.
    pub fn caption(&self) -> String {
        if self.sort == Sort::Input { self.label.clone() } else { format!("{} {}", self.number, self.label) }
    }
}

impl Part {
    /// Without the links that a node has too many of, nor their mentions.
    fn thinned(self) -> Self {
        let (mut counts, mut left_out) =
            (vec![[0; 2]; self.figures.len()], indexmap::IndexMap::<_, (usize, Stroke)>::new());
        let (mut part, mut places) = (Self::default(), HashMap::new());
        let Self { figures, links } = self;
        let mut place =
            |part: &mut Self, figure: usize| *places.entry(figure).or_insert_with(|| part.add(figures[figure].clone()));
        (0..figures.len())
            .filter(|&figure| !figures[figure].is_mention)
            .for_each(|figure| _ = place(&mut part, figure));
        for link in links {
            let sides = [(link.upper, 0), (link.lower, 1)];
            if let Some(side) = sides.into_iter().find(|&(figure, side)| counts[figure][side] == MAX_LINKS) {
                left_out.entry(side).or_insert((0, link.stroke)).0 += 1;
                continue;
            }
            sides.into_iter().for_each(|(figure, side)| counts[figure][side] += 1);
            let [upper, lower] = [link.upper, link.lower].map(|figure| place(&mut part, figure));
            part.links.push(Link { upper, lower, ..link });
        }
        for ((figure, side), (count, stroke)) in left_out {
            let (label, own) = (format!("and {count} more"), place(&mut part, figure));
            let more = part.add(Figure { label, sort: Sort::Input, is_mention: true, ..figures[figure] });
            let [upper, lower] = if side == 0 { [own, more] } else { [more, own] };
            part.links.push(Link { upper, lower, points_up: false, stroke, is_taut: true, label: String::new() });
        }
        part
    }

    fn add(&mut self, figure: Figure) -> usize {
        self.figures.push(figure);
        self.figures.len() - 1
    }

    fn mention(&mut self, node: &Node) -> usize {
        self.add(figure(node, true))
    }

    fn link(&mut self, [upper, lower]: [usize; 2], points_up: bool, arrow: &Arrow) {
        // A phi stays at its merge.
        let is_taut = arrow.stroke == Stroke::Control
            || self.figures[upper].is_mention
            || arrow.stroke == Stroke::Information && self.figures[lower].sort == Sort::Arithmetic;
        self.links.push(Link { upper, lower, points_up, is_taut, stroke: arrow.stroke, label: arrow.label.clone() });
    }
}
