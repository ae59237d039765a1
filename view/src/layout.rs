//! Places the figures and links of one part, with dugong's port of Dagre.

use crate::picture::{Figure, Link, Part};
use dugong::graphlib::{Graph, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, LabelPos, NodeLabel};
use unicode_width::UnicodeWidthStr;

/// The sizes of a node's text and of all other text, in pixels.
pub const FONT: f64 = 13.0;
pub const SMALL_FONT: f64 = 10.0;
/// The width of a character in a monospaced font, as a share of the font's size.
const ADVANCE: f64 = 0.61;
const MARGIN: f64 = 10.0;
/// A part gets as many tries as the square of its number of links goes into this.
const EFFORT: usize = 12_000;
const MAX_TRIES: usize = 24;

pub type Point = [f64; 2];

pub struct Layout {
    /// The top left corner of all that is drawn.
    pub corner: Point,
    pub size: Point,
    /// The centre and the size of each figure.
    pub figures: Vec<[Point; 2]>,
    /// The way of each link from the top down, and the centre of its label.
    pub links: Vec<(Vec<Point>, Point)>,
}

fn size_of(figure: &Figure) -> Point {
    let (font, height) = if figure.is_mention { (SMALL_FONT, 18.0) } else { (FONT, 26.0) };
    [(figure.caption().width() as f64 * font * ADVANCE + 16.0).round(), height]
}

fn edge_label(link: &Link) -> EdgeLabel {
    let columns = link.label.lines().map(str::width).max().unwrap_or(0);
    let [width, height] = [columns as f64 * ADVANCE, link.label.lines().count() as f64].map(|size| size * SMALL_FONT);
    let weight = if link.is_taut { 6.0 } else { 1.0 };
    EdgeLabel { width, height, weight, labelpos: LabelPos::R, labeloffset: 4.0, ..EdgeLabel::default() }
}

/// The library's heuristics depend much on the order of their input, so a small part is laid out in several ways.
pub fn lay_out(part: &Part) -> Layout {
    let tries = (EFFORT / part.links.len().pow(2).max(1)).clamp(1, MAX_TRIES);
    let layouts = (0..tries as u64).map(|seed| lay_out_once(part, seed));
    layouts.min_by_key(|layout| layout.untidiness(part)).expect("there is a first try")
}

fn lay_out_once(part: &Part, seed: u64) -> Layout {
    let mut graph = Graph::new(GraphOptions { multigraph: true, ..GraphOptions::default() });
    let align = [None, Some("DL"), None, Some("DR")][seed as usize % 4].map(str::to_owned);
    graph.set_graph(GraphLabel { nodesep: 16.0, edgesep: 10.0, ranksep: 34.0, align, ..GraphLabel::default() });
    let shuffled = |count: usize| {
        let mut order = Vec::from_iter(0..count);
        if seed > 0 {
            fastrand::Rng::with_seed(seed).shuffle(&mut order);
        }
        order
    };
    for index in shuffled(part.figures.len()) {
        let [width, height] = size_of(&part.figures[index]);
        graph.set_node(index.to_string(), NodeLabel { width, height, ..NodeLabel::default() });
    }
    let key = |index: usize| [part.links[index].upper, part.links[index].lower, index].map(|key| key.to_string());
    for index in shuffled(part.links.len()) {
        let [upper, lower, name] = key(index);
        graph.set_edge_named(upper, lower, Some(name), Some(edge_label(&part.links[index])));
    }
    dugong::layout(&mut graph).expect("a picture has no clusters and no limit on work");

    let centre = |x: Option<f64>, y: Option<f64>| [x, y].map(Option::unwrap_or_default);
    let figure =
        |index: usize| graph.node(&index.to_string()).map(|node| [centre(node.x, node.y), [node.width, node.height]]);
    let link = |[upper, lower, name]: [String; 3]| {
        let edge = graph.edge(&upper, &lower, Some(&name))?;
        Some((edge.points.iter().map(|point| [point.x, point.y]).collect(), centre(edge.x, edge.y)))
    };
    let (figures, links) =
        ((0..part.figures.len()).filter_map(figure), (0..part.links.len()).map(key).filter_map(link));
    Layout::new([graph.graph().width, graph.graph().height], figures.collect(), links.collect())
}

impl Layout {
    /// The library's own size leaves out the bends of edges.
    fn new([width, height]: Point, figures: Vec<[Point; 2]>, links: Vec<(Vec<Point>, Point)>) -> Self {
        let bends = || links.iter().flat_map(|(way, _)| way).map(|point| point[0]);
        let (left, right) = (bends().fold(0.0, f64::min) - MARGIN, bends().fold(width, f64::max) + MARGIN);
        Self {
            corner: [left.floor(), -MARGIN],
            size: [right - left, height + 2.0 * MARGIN].map(f64::ceil),
            figures,
            links,
        }
    }

    /// Edges that run sideways are what cross others, and what makes a picture wide.
    fn untidiness(&self, part: &Part) -> u64 {
        let sideways = |way: &[Point]| way.windows(2).map(|step| (step[1][0] - step[0][0]).abs()).sum::<f64>();
        let cost =
            |(link, (way, _)): (&Link, &(Vec<Point>, Point))| sideways(way) * if link.is_taut { 3.0 } else { 1.0 };
        (self.size[0] + part.links.iter().zip(&self.links).map(cost).sum::<f64>()) as u64
    }
}
