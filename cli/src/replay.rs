//! `sargasso replay`: repeats a JVM's compilation without the JVM.

use anyhow::{Context, Result, bail};
use clap::{Args, ValueHint};
use sargasso_hotspot::{MAX_REPLAY_SIZE, Recording};
use std::io::{self, Read, Write};
use std::path::PathBuf;

#[derive(Args)]
#[command(
    after_help = "It succeeds if the compilation comes out as it was recorded: with the same code, or the same failure."
)]
pub struct Replay {
    /// The archive that CompilationFailureAction=Diagnose has left, or a file from RecordForReplay
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// An option as the JVM takes it, such as -Dsargasso.Dump or -Dsargasso.DisablePhases=inline
    #[arg(short = 'D', value_name = "sargasso.OPTION=VALUE")]
    options: Vec<String>,
}

impl Replay {
    pub fn execute(&self) -> Result<()> {
        let read = || -> Result<_> {
            let mut bytes = Vec::new();
            std::fs::File::open(&self.file)?.take(MAX_REPLAY_SIZE + 1).read_to_end(&mut bytes)?;
            Ok(Recording::read(&bytes)?)
        };
        let recording = read().with_context(|| format!("cannot replay {}", self.file.display()))?;
        let repetition = recording.repeat(&self.options.iter().map(|option| property(option)).collect::<Vec<_>>())?;
        let outcome = repetition.outcome.map_or_else(|reason| reason, |code| format!("{} bytes of code", code.len()));
        let report = format!("{}: {}", recording.method().escape_debug(), outcome.escape_debug());
        if !repetition.is_same {
            bail!("{report}; that differs from the recording, which has {}", recording.outcome().escape_debug());
        }
        Ok(writeln!(io::stdout(), "{report}, as recorded")?)
    }
}

/// An option's prefix can be left out here.
fn property(option: &str) -> (String, String) {
    let (key, value) = option.split_once('=').unwrap_or((option, ""));
    (if key.contains('.') { key.to_owned() } else { format!("sargasso.{key}") }, value.to_owned())
}
