//! Draws pictures as SVG.

use crate::layout::{Effort, FONT, Point, SMALL_FONT, lay_out};
use crate::picture::{Figure, Link, Part, Picture};
use crate::style::{INK, Sort, Stroke};
use crate::{Show, Snapshot};
use html_escape::encode_text;

/// A picture with more parts is laid out quickly.
const FEW_PARTS: usize = 3;

/// A part that has been laid out.
pub struct Drawing {
    pub size: Point,
    pub elements: String,
}

impl Snapshot {
    /// The picture as SVG. A large graph is drawn in parts, one below the other, where a small oval stands for a node
    /// that is far away.
    pub fn svg(&self, show: Show) -> String {
        let parts = Picture::new(self, show).parts();
        let effort = if parts.len() <= FEW_PARTS { Effort::Thorough } else { Effort::Quick };
        let drawings: Vec<_> = parts.iter().map(|part| Drawing::of(part, effort)).collect();
        let (mut height, mut body) = (0.0, String::new());
        let width = drawings.iter().map(|drawing| drawing.size[0]).fold(0.0, f64::max);
        for Drawing { size, elements } in drawings {
            body += &format!("<g transform=\"translate({:.0} {height})\">\n{elements}</g>\n", (width - size[0]) / 2.0);
            height += size[1];
        }
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"graph\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\">\n<title>{}</title>\n{}\
             <rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n{body}</svg>\n",
            encode_text(&self.name),
            definitions()
        )
    }
}

/// The style sheet and the arrowheads that drawings need.
pub fn definitions() -> String {
    let mut style = format!(
        ".graph text{{font:{FONT}px 'DejaVu Sans Mono',Menlo,Consolas,monospace;text-anchor:middle}}\n\
         .graph .mention text,.graph .link text{{font-size:{SMALL_FONT}px}}\n\
         .graph .link text{{stroke:#ffffff;stroke-width:3;stroke-linejoin:round;paint-order:stroke}}\n\
         .graph .node rect{{stroke:{INK};stroke-width:.8}}\n.graph .info path{{stroke-dasharray:4 3}}\n"
    );
    for (name, fill, ink) in Sort::ALL.map(Sort::look) {
        style += &format!(".{name}{{fill:{fill};background:{fill};color:{ink}}} .{name} text{{fill:{ink}}}\n");
    }
    let mut markers = String::new();
    for (name, colour, width) in Stroke::ALL.map(Stroke::look) {
        style += &format!(
            ".{name} path{{fill:none;stroke:{colour};stroke-width:{width};marker-end:url(#{name})}} .{name} text{{fill:{colour}}}\n"
        );
        let size = arrowhead(width);
        markers += &format!(
            "<marker id=\"{name}\" viewBox=\"0 0 10 10\" refX=\"2\" refY=\"5\" markerWidth=\"{size}\" \
             markerHeight=\"{size}\" markerUnits=\"userSpaceOnUse\" orient=\"auto\"><polygon points=\"0,0 10,5 0,10\" \
             fill=\"{colour}\"/></marker>\n"
        );
    }
    format!("<defs><style>\n{style}</style>\n{markers}</defs>\n")
}

/// The length of the arrowhead on a line of this width.
fn arrowhead(width: f32) -> f64 {
    (5.0 + 1.6 * f64::from(width)).round()
}

impl Drawing {
    pub fn of(part: &Part, effort: Effort) -> Self {
        let layout = lay_out(part, effort);
        let links = part.links.iter().zip(layout.links).map(|(link, (way, label))| draw_link(part, link, way, label));
        let figures = part.figures.iter().zip(layout.figures).map(|(figure, place)| draw_figure(figure, place));
        let ([x, y], elements) = (layout.corner.map(|it| 0.0 - it), links.chain(figures).collect::<String>());
        Self { size: layout.size, elements: format!("<g transform=\"translate({x} {y})\">\n{elements}</g>\n") }
    }
}

fn draw_figure(figure: &Figure, [[x, y], [width, height]]: [Point; 2]) -> String {
    let radius = if figure.is_mention || figure.sort == Sort::Arithmetic { height / 2.0 } else { 2.0 };
    let (mention, font) = if figure.is_mention { (" mention", SMALL_FONT) } else { ("", FONT) };
    format!(
        "<g class=\"node {}{mention}\" data-node=\"{}\"><rect x=\"{:.0}\" y=\"{:.0}\" width=\"{width}\" \
         height=\"{height}\" rx=\"{radius}\"/>{}</g>\n",
        figure.sort.look().0,
        figure.number,
        x - width / 2.0,
        y - height / 2.0,
        draw_text(&figure.caption(), [x, y], font)
    )
}

/// Lines of text, centred on a point.
fn draw_text(text: &str, [x, y]: Point, font: f64) -> String {
    let top = y - font * (text.lines().count() as f64 / 2.0 - 0.85);
    let line = |(index, line)| {
        format!("<text x=\"{x:.0}\" y=\"{:.0}\">{}</text>", top + 1.1 * font * index as f64, encode_text(line))
    };
    text.lines().enumerate().map(line).collect()
}

fn draw_link(part: &Part, link: &Link, mut way: Vec<Point>, label: Point) -> String {
    if link.points_up {
        way.reverse();
    }
    let (name, _, width) = link.stroke.look();
    // The line stops inside its arrowhead, whose tip touches the node.
    if let [.., before, end] = &mut way[..] {
        let share = (0.8 * arrowhead(width) / (end[0] - before[0]).hypot(end[1] - before[1])).min(0.9);
        *end = between(*end, *before, share);
    }
    let text = draw_text(&link.label, label, SMALL_FONT);
    let [upper, lower] = [link.upper, link.lower].map(|figure| part.figures[figure].number);
    format!("<g class=\"link {name}\" data-ends=\"{upper} {lower}\"><path d=\"{}\"/>{text}</g>\n", curve(way))
}

fn between(from: Point, to: Point, share: f64) -> Point {
    [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * share)
}

/// A path through the first and the last point, which rounds off the corners at the others.
fn curve(way: Vec<Point>) -> String {
    let show = |[x, y]: Point| format!("{x:.0} {y:.0}");
    let corner = |points: &[Point]| {
        let is_straight = (points[0][0] - points[1][0]).abs() + (points[1][0] - points[2][0]).abs() < 0.5;
        let [start, end] = [points[0], points[2]].map(|neighbour| show(between(points[1], neighbour, 0.5)));
        (!is_straight).then(|| format!("L{start}Q{} {end}", show(points[1])))
    };
    let ends = [way.first(), way.last()].map(|point| show(point.copied().unwrap_or_default()));
    format!("M{}{}L{}", ends[0], way.windows(3).filter_map(corner).collect::<String>(), ends[1])
}
