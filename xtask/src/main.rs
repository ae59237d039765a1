//! `cargo xtask`: the project's own commands. Each that needs JDK 25 finds or installs one.

use anyhow::{Context, Result};
use clap::Parser;
use sargasso_jdk::{Jdk, VERSION};
use std::path::Path;
use xshell::{Shell, cmd};

/// Builds, tests and measures Sargasso.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Builds the `sargasso` command, and runs a Java program with it
    Demo,
    /// Runs all tests
    Test(Passed),
    /// Runs all tests with their full matrices and many more random cases
    Soak(Passed),
    /// Runs a million random programs through the interpreter and the compiler
    #[command(disable_help_flag = true)]
    Fuzz(Passed),
    /// Runs a benchmark: `ir`, `java` or `storage`
    #[command(disable_help_flag = true)]
    Bench(Passed),
    /// Checks the format, and runs clippy on all code
    Lint,
}

#[derive(clap::Args)]
struct Passed {
    /// Arguments to pass on
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

fn main() -> Result<()> {
    let (task, sh, cargo) = (Task::parse(), Shell::new()?, std::env::var("CARGO").unwrap_or("cargo".into()));
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask is in no workspace")?);
    let needs_jdk = match &task {
        Task::Bench(Passed { arguments }) => arguments.first().is_some_and(|name| name == "java"),
        other => !matches!(other, Task::Lint | Task::Fuzz(_)),
    };
    if needs_jdk {
        sh.set_var("JAVA_HOME", provide_jdk(&sh)?.home());
    }
    match task {
        Task::Demo => {
            cmd!(
                sh,
                "{cargo} run --release --package sargasso-cli -- java -Dsargasso.Statistics=true examples/Anagrams.java"
            )
            .run()?;
        }
        Task::Test(Passed { arguments }) => cmd!(sh, "{cargo} test --workspace {arguments...}").run()?,
        Task::Soak(Passed { arguments }) => {
            cmd!(sh, "{cargo} test --workspace {arguments...}").env("SARGASSO_SOAK", "1").run()?
        }
        Task::Fuzz(Passed { arguments }) => {
            cmd!(sh, "{cargo} run --release --package sargasso-fuzz -- {arguments...}").run()?
        }
        Task::Bench(Passed { arguments }) => {
            if needs_jdk {
                sh.set_var("SARGASSO_FLAGS", cmd!(sh, "{cargo} run --release --package sargasso-cli -- flags").read()?);
            }
            cmd!(
                sh,
                "{cargo} run --release --manifest-path bench/Cargo.toml --target-dir target/bench -- {arguments...}"
            )
            .run()?;
        }
        Task::Lint => {
            for manifest in ["Cargo.toml", "bench/Cargo.toml"] {
                cmd!(sh, "{cargo} fmt --manifest-path {manifest} --all --check").run()?;
                cmd!(sh, "{cargo} clippy --manifest-path {manifest} --target-dir target --workspace --all-targets -- -D warnings").run()?;
            }
        }
    }
    Ok(())
}

/// The machine's JDK, or else conda-forge's in `target`.
fn provide_jdk(sh: &Shell) -> Result<Jdk> {
    if let Ok(jdk) = Jdk::find() {
        return Ok(jdk);
    }
    let prefix = sh.current_dir().join("target/jdk");
    let installed = || Jdk::at(prefix.join("lib/jvm"));
    if installed().is_none() {
        let installer = ["micromamba", "mamba", "conda"].into_iter().find_map(|name| which::which(name).ok());
        let installer = installer.with_context(|| format!("install JDK {VERSION}, and set JAVA_HOME to it"))?;
        cmd!(
            sh,
            "{installer} create --yes --prefix {prefix} --override-channels --channel conda-forge openjdk={VERSION}"
        )
        .run()?;
    }
    let jdk = installed().with_context(|| format!("{} holds no JDK {VERSION}", prefix.display()))?;
    eprintln!("To use this JDK outside `cargo xtask`: export JAVA_HOME='{}'", jdk.home().display());
    Ok(jdk)
}
