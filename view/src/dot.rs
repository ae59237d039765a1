//! Pictures for Graphviz to lay out.

use crate::picture::{Figure, Link, Picture};
use crate::style::{Sort, Stroke};
use crate::{Show, Snapshot};

impl Snapshot {
    /// The picture in Graphviz's language.
    pub fn dot(&self, show: Show) -> String {
        let part = Picture::new(self, show).whole();
        let figures: String = part.figures.iter().enumerate().map(figure).collect();
        let links: String = part.links.iter().map(link).collect();
        format!(
            "digraph {} {{\n  graph [nodesep=0.3, ranksep=0.3];\n  node [fontname=Helvetica, fontsize=12, height=0.3, \
             style=filled];\n  edge [fontname=Helvetica, fontsize=10, arrowsize=0.7];\n{figures}{links}}}\n",
            quoted(&self.name)
        )
    }
}

fn figure((index, figure): (usize, &Figure)) -> String {
    let ((_, fill, ink), label) = (figure.sort.look(), quoted(&figure.caption()));
    let shape = match figure.sort {
        _ if figure.is_mention => "oval, fontsize=10",
        Sort::Arithmetic => "box, style=\"filled,rounded\"",
        _ => "box",
    };
    format!("  n{index} [label={label}, shape={shape}, fillcolor=\"{fill}\", fontcolor=\"{ink}\"];\n")
}

fn link(Link { upper, lower, points_up, is_taut, stroke, label }: &Link) -> String {
    let ((_, colour, width), label) = (stroke.look(), quoted(label));
    let extras =
        [(*is_taut, ", weight=4"), (*stroke == Stroke::Information, ", style=dashed"), (*points_up, ", dir=back")];
    let extras: String = extras.iter().filter(|extra| extra.0).map(|extra| extra.1).collect();
    format!(
        "  n{upper} -> n{lower} [label={label}, color=\"{colour}\", fontcolor=\"{colour}\", penwidth={width}{extras}];\n"
    )
}

/// Graphviz reads escapes and HTML's entities in a label.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n"))
}
