//! Watches one compilation: its times, and its graphs if they are to be dumped.

use crate::Options;
use sargasso_compiler::{Observer, Timings};
use sargasso_ir::{Graph, text};
use std::io::Write;
use std::sync::Once;
use std::time::Duration;

/// A file's name stays well within what file systems take.
const MAX_NAME_LENGTH: usize = 150;

pub struct Watcher<'a> {
    options: &'a Options,
    pub timings: Timings,
    /// The method's name and its dump so far, if it is to be dumped.
    dump: Option<(String, String)>,
}

impl<'a> Watcher<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, timings: Timings::default(), dump: None }
    }

    /// Starts a dump, if the options ask for one of this method.
    pub fn begin(&mut self, name: impl FnOnce() -> String) {
        let is_chosen = |name: &String| self.options.method_filter.as_ref().is_none_or(|filter| filter.matches(name));
        self.dump = self.options.dump.then(name).filter(is_chosen).map(|name| (name, String::new()));
    }

    /// Writes the dump in one piece, so that those of several threads do not mix. A failure never stops the program.
    pub fn finish(&mut self, id: u32) {
        static WARNING: Once = Once::new();
        let Some((name, text)) = self.dump.take() else { return };
        let Some(folder) = &self.options.dump_path else { return drop(std::io::stderr().write_all(text.as_bytes())) };
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '_' };
        let file = format!(
            "{}-{id}-{}.txt",
            std::process::id(),
            name.chars().take(MAX_NAME_LENGTH).map(plain).collect::<String>()
        );
        if let Err(error) = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(folder.join(file), text)) {
            WARNING.call_once(|| {
                _ = writeln!(std::io::stderr(), "Sargasso cannot write dumps to {}: {error}", folder.display())
            });
        }
    }
}

impl Observer for Watcher<'_> {
    fn verifies(&self, _: &str) -> bool {
        self.options.verify || cfg!(debug_assertions)
    }

    fn wants_graphs(&self) -> bool {
        self.dump.is_some()
    }

    fn graph(&mut self, phase: &'static str, g: &Graph<'_>) {
        if let Some((name, dump)) = &mut self.dump {
            dump.push_str(&format!("== {} after {phase} ==\n{}\n", name.escape_debug(), text::print(g)));
        }
    }

    fn timed(&mut self, step: &'static str, time: Duration) {
        self.timings.add(step, time);
    }
}
