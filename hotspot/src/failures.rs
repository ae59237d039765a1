//! What is done when the compiler fails, and what it leaves for those who mend it.

use crate::Options;
use crate::attempt::Setback;
use crate::options::FailureAction;
use crate::replay::Recording;
use sargasso_view::Dump;
use std::io::{self, Cursor, Write};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// The name of the recording in an archive.
pub const REPLAY_ENTRY: &str = "compilation.replay";

/// Counts a VM's failures.
#[derive(Default)]
pub struct Failures(AtomicU32);

impl Failures {
    /// Each action is taken only so often, and then the next quieter, so that one fault cannot fill a disk or a log.
    pub fn next_action(&self, options: &Options) -> FailureAction {
        let steps = self.0.fetch_add(1, Relaxed).checked_div(options.problems_per_action).unwrap_or(0);
        match (options.failure_action, steps) {
            (FailureAction::Diagnose, 1) => FailureAction::Print,
            (FailureAction::Diagnose | FailureAction::Print, 1..) => FailureAction::Silent,
            (action, _) => action,
        }
    }
}

/// A failure, and the compilation that was made to look into it.
pub struct Diagnosis<'a> {
    pub first: &'a Setback,
    pub dump: &'a Dump,
    pub recording: &'a Recording,
}

impl Diagnosis<'_> {
    pub fn archive(&self) -> io::Result<Vec<u8>> {
        let error = format!(
            "Sargasso {} has failed to compile {}: {}\nThe second time: {}\n\n`sargasso replay` repeats that from this archive.\n",
            env!("CARGO_PKG_VERSION"),
            self.dump.name().escape_debug(),
            self.first,
            self.recording.outcome(),
        );
        let entries = [
            ("error.txt", Ok(error.into_bytes())),
            ("graphs.txt", Ok(self.dump.text().into_bytes())),
            ("graphs.bgv", self.dump.bgv()),
            (REPLAY_ENTRY, Ok(self.recording.to_bytes())),
        ];
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        // A graph that BGV cannot hold is still there as text.
        for (name, bytes) in entries.into_iter().filter_map(|(name, bytes)| Some((name, bytes.ok()?))) {
            archive.start_file(name, SimpleFileOptions::default())?;
            archive.write_all(&bytes)?;
        }
        Ok(archive.finish()?.into_inner())
    }
}
