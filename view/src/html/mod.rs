//! Writes the phase viewer: the page in `viewer/`, with a dump as JSON inside it.

mod data;

use crate::snapshot::printable;
use crate::{Dump, Show, UnknownStep, svg};

impl Dump {
    /// The phase viewer, as one page that needs no network. It opens at the end of the high suite.
    pub fn html(&self) -> String {
        self.page(self.usual_step(), false)
    }

    /// The same page. It opens at the graph that [`Dump::after`] finds, if one is named, and with all nodes in its
    /// picture if `show` asks for any.
    ///
    /// # Errors
    /// If there is no such graph.
    pub fn html_with(&self, after: Option<&str>, show: Show) -> Result<String, UnknownStep> {
        let step = after.map_or(Ok(self.usual_step()), |name| self.find(name).map(|(index, _)| index))?;
        Ok(self.page(step, show != Show::default()))
    }

    fn usual_step(&self) -> usize {
        let last = || self.graphs().next_back().map_or(0, |(index, ..)| index);
        self.find("high").map_or_else(|_| last(), |(index, _)| index)
    }

    fn page(&self, first_step: usize, shows_all: bool) -> String {
        format!(
            include_str!("viewer/page.html"),
            title = html_escape::encode_text(&printable(self.name())),
            style = include_str!("viewer/style.css"),
            definitions = svg::definitions(),
            // No text of the user's can end the script's element, or start a comment in it.
            data = miniserde::json::to_string(&data::describe(self, first_step, shows_all)).replace('<', "\\u003c"),
            script = concat!(
                include_str!("viewer/model.js"),
                include_str!("viewer/picture.js"),
                include_str!("viewer/panes.js"),
                include_str!("viewer/main.js")
            ),
        )
    }
}
