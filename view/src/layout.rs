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
/// A mention that is further than this to the side of its node is moved there, if there is room.
const FAR: f64 = 160.0;
const NODE_GAP: f64 = 16.0;
const MAX_TRIES: usize = 24;

pub type Point = [f64; 2];

/// A part gets as many tries as the square of its number of links goes into this.
#[derive(Clone, Copy)]
pub enum Effort {
    Quick = 12_000,
    Thorough = 300_000,
}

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
pub fn lay_out(part: &Part, effort: Effort) -> Layout {
    let tries = (effort as usize / part.links.len().pow(2).max(1)).clamp(1, MAX_TRIES);
    let layouts = (0..tries as u64).map(|seed| lay_out_once(part, seed));
    layouts.min_by_key(|layout| layout.untidiness(part)).expect("there is a first try")
}

fn lay_out_once(part: &Part, seed: u64) -> Layout {
    let mut graph = Graph::new(GraphOptions { multigraph: true, ..GraphOptions::default() });
    let align = [None, Some("DL"), None, Some("DR")][seed as usize % 4].map(str::to_owned);
    graph.set_graph(GraphLabel { nodesep: NODE_GAP, edgesep: 10.0, ranksep: 34.0, align, ..GraphLabel::default() });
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
    let (corner, size) = Default::default();
    let mut layout = Layout { corner, size, figures: figures.collect(), links: links.collect() };
    part.links.iter().enumerate().for_each(|(index, link)| layout.bring_near(part, index, link));
    layout.measure(part, graph.graph().height);
    layout
}

impl Layout {
    /// The library orders each row for few crossings alone, and so can leave a mention at the other side of the
    /// picture.
    fn bring_near(&mut self, part: &Part, index: usize, link: &Link) {
        let [mention, node] =
            if part.figures[link.upper].is_mention { [link.upper, link.lower] } else { [link.lower, link.upper] };
        let [[[x, y], [width, height]], [[node_x, node_y], [node_width, node_height]]] =
            [mention, node].map(|it| self.figures[it]);
        let is_free = |x: &f64| {
            let overlaps = |[centre, size]: &[Point; 2]| {
                (centre[1] - y).abs() < height && (centre[0] - x).abs() < (size[0] + width + NODE_GAP) / 2.0
            };
            !self.figures.iter().any(overlaps)
        };
        let mut places =
            (2..16).map(|step| node_x + f64::from(step / 2 * if step % 2 == 0 { 1 } else { -1 }) * 1.5 * NODE_GAP);
        let is_far = part.figures[mention].is_mention && (x - node_x).abs() > FAR + (width + node_width) / 2.0;
        let Some(x) = places.find(is_free).filter(|_| is_far) else { return };
        let down = (node_y - y).signum();
        let mut way = vec![
            [x, y + down * height / 2.0],
            [node_x + (x - node_x).clamp(-node_width / 3.0, node_width / 3.0), node_y - down * node_height / 2.0],
        ];
        let label = [(way[0][0] + way[1][0]) / 2.0, (way[0][1] + way[1][1]) / 2.0];
        way.sort_by(|a, b| a[1].total_cmp(&b[1]));
        (self.figures[mention][0][0], self.links[index]) = (x, (way, label));
    }

    /// The library's own width leaves out the bends of edges.
    fn measure(&mut self, part: &Part, height: f64) {
        let figures = self.figures.iter().map(|[centre, size]| (centre[0], size[0]));
        let bends = self.links.iter().flat_map(|(way, _)| way).map(|point| (point[0], 0.0));
        let labels = part.links.iter().zip(&self.links).filter(|(link, _)| !link.label.is_empty());
        let spans = figures.chain(bends).chain(labels.map(|(link, (_, centre))| (centre[0], edge_label(link).width)));
        let widen =
            |[left, right]: Point, (x, width): (f64, f64)| [left.min(x - width / 2.0), right.max(x + width / 2.0)];
        let [left, right] = spans.fold([f64::MAX, f64::MIN], widen);
        (self.corner, self.size) =
            ([(left - MARGIN).floor(), -MARGIN], [right - left, height].map(|it| (it + 2.0 * MARGIN).ceil()));
    }

    /// Edges that run sideways are what cross others, and what makes a picture wide.
    fn untidiness(&self, part: &Part) -> u64 {
        let sideways = |way: &[Point]| way.windows(2).map(|step| (step[1][0] - step[0][0]).abs()).sum::<f64>();
        let cost =
            |(link, (way, _)): (&Link, &(Vec<Point>, Point))| sideways(way) * if link.is_taut { 3.0 } else { 1.0 };
        (self.size[0] + part.links.iter().zip(&self.links).map(cost).sum::<f64>()) as u64
    }
}
