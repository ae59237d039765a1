//! The `sargasso` command.

mod graph;
mod library;
mod options;
mod replay;
mod text;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};
use sargasso_jdk::Jdk;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// An optimizing compiler for Rust programs to embed, and for a stock JDK 25 to load as its top-tier JIT.
#[derive(Parser)]
#[command(name = "sargasso", version)]
struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Runs JDK 25's `java` with Sargasso. All further arguments are `java`'s
    #[command(override_usage = "sargasso java [JAVA ARGUMENTS]...")]
    Java,
    /// Prints the flags that make JDK 25 load Sargasso, for JAVA_TOOL_OPTIONS
    Flags,
    /// Lists the options that `sargasso java` takes as system properties
    Options,
    /// Shows the graph of a Java method or of graph text: as text, as a picture, in the phase viewer, or for IGV
    Graph(graph::Graph),
    /// Repeats one of a JVM's compilations from its recording, with no JVM
    Replay(replay::Replay),
    /// Runs phases on a file of graph text, and prints the result
    Opt(text::Opt),
    /// Compiles a file of graph text, calls one of its functions, and prints the result
    Run(text::Run),
    /// Compiles a file of graph text into an ELF object
    Compile(text::Compile),
    /// Prints the script that completes this command in a shell
    #[command(after_help = "For bash, add this to ~/.bashrc:\n  source <(sargasso completions bash)")]
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let mut own: Vec<_> = std::env::args_os().collect();
    // Even `--` and `--help` are java's.
    let for_java = if own.get(1).is_some_and(|action| action == "java") { own.split_off(2) } else { Vec::new() };
    let outcome = match Arguments::parse_from(own).action {
        Action::Java => become_java(&for_java),
        Action::Flags => print_flags(),
        Action::Options => options::print(),
        Action::Graph(graph) => graph.execute(),
        Action::Completions { shell } => print_completions(shell),
        Action::Replay(replay) => replay.execute(),
        Action::Opt(opt) => opt.execute(),
        Action::Run(run) => run.execute(),
        Action::Compile(compile) => compile.execute(),
    };
    // Whoever closes the pipe has read enough.
    let is_closed =
        |error: &anyhow::Error| error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe);
    let Some(error) = outcome.err().filter(|error| !is_closed(error)) else { return ExitCode::SUCCESS };
    _ = writeln!(io::stderr(), "sargasso: {error:#}");
    ExitCode::FAILURE
}

/// `EnableJVMCIProduct` lets a later `-XX:-UseJVMCICompiler` go back to C2. So would `EnableJVMCI`, but with that the
/// VM loads a module that it does not need, and takes twice as long to start.
fn flags() -> Result<Vec<String>> {
    let switches =
        ["UnlockExperimentalVMOptions", "EnableJVMCIProduct", "UseJVMCICompiler"].map(|name| format!("-XX:+{name}"));
    Ok(switches.into_iter().chain([format!("-XX:JVMCILibPath={}", library::unpack()?)]).collect())
}

/// The process turns into `java`, which so gets its streams, its signals and the say on its exit status.
fn become_java(arguments: &[OsString]) -> Result<()> {
    let java = Jdk::find()?.tool("java");
    Err(Command::new(&java).args(flags()?).args(arguments).exec())
        .with_context(|| format!("cannot run {}", java.display()))
}

fn print_flags() -> Result<()> {
    // The VM reads quotes in its variables much as a shell does.
    let quote = |flag: String| match flag.contains(|c: char| c.is_whitespace() || c == '\'' || c == '"') {
        true => format!("'{}'", flag.replace('\'', r#"'"'"'"#)),
        false => flag,
    };
    let quoted: Vec<_> = flags()?.into_iter().map(quote).collect();
    // JDK 25 implies these two. They make an older JDK load the library at start-up too, which then says what is wrong.
    Ok(writeln!(io::stdout(), "{} -XX:+UseJVMCINativeLibrary -XX:+EagerJVMCI", quoted.join(" "))?)
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "sargasso", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
