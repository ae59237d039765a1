//! Writes the phase viewer: the page in `viewer/`, with a dump as JSON inside it.

mod data;

use crate::snapshot::printable;
use crate::{Dump, UnknownStep, svg};

impl Dump {
    /// The phase viewer, as one page that needs no network. It opens at the end of the high suite.
    pub fn html(&self) -> String {
        let last = || self.graphs().next_back().map_or(0, |(index, ..)| index);
        self.page(self.find("high").map_or_else(|_| last(), |(index, _)| index))
    }

    /// The same page, which opens at the graph that [`Dump::after`] finds.
    ///
    /// # Errors
    /// If there is none.
    pub fn html_after(&self, name: &str) -> Result<String, UnknownStep> {
        Ok(self.page(self.find(name)?.0))
    }

    fn page(&self, first_step: usize) -> String {
        format!(
            include_str!("viewer/page.html"),
            title = html_escape::encode_text(&printable(self.name())),
            style = include_str!("viewer/style.css"),
            definitions = svg::definitions(),
            // No text of the user's can end the script's element, or start a comment in it.
            data = miniserde::json::to_string(&data::describe(self, first_step)).replace('<', "\\u003c"),
            script = concat!(
                include_str!("viewer/model.js"),
                include_str!("viewer/picture.js"),
                include_str!("viewer/panes.js"),
                include_str!("viewer/main.js")
            ),
        )
    }
}
