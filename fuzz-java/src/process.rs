//! Runs a command with a time limit.

use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use wait_timeout::ChildExt;

/// No run comes near this, unless it hangs.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// A command that has ended.
pub struct Run {
    /// The command as a shell takes it.
    pub command: String,
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    pub out: String,
    pub errors: String,
}

impl Run {
    /// Runs the command in a folder, and leaves what it prints there in `NAME.out` and `NAME.err`.
    pub fn of(command: &mut Command, folder: &Path, name: &str) -> Result<Self> {
        let [out, errors] = ["out", "err"].map(|extension| folder.join(name).with_extension(extension));
        ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"].iter().for_each(|name| _ = command.env_remove(name));
        command.current_dir(folder).stdin(Stdio::null()).stdout(File::create(&out)?).stderr(File::create(&errors)?);
        let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let status = child.wait_timeout(TIME_LIMIT)?;
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let command = words.map(|word| quoted(&word.to_string_lossy())).collect::<Vec<_>>().join(" ");
        Ok(Self { command, status, out: read(out)?, errors: read(errors)? })
    }

    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// A figure of Sargasso's statistics.
    pub fn count(&self, name: &str) -> Option<u64> {
        let figure = self.errors.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(": "))?;
        figure.split(' ').next()?.parse().ok()
    }
}

/// The word as a shell takes it.
pub fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "+-=:,./_".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
