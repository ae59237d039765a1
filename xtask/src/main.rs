//! `cargo xtask`: the project's own commands. Each that needs JDK 25 finds or installs one.

mod tools;

use anyhow::{Context, Result};
use clap::Parser;
use std::path::Path;
use xshell::{Shell, cmd};

/// Builds, tests and measures Sargasso.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Builds the `sargasso` command, and runs a Java program with it
    Demo,
    /// Runs all tests
    Test {
        /// Runs the library's tests, the fuzzer's and WebAssembly's for AArch64, under qemu-user
        #[arg(long)]
        aarch64: bool,
        #[command(flatten)]
        passed: Passed,
    },
    /// Runs all tests with their full matrices and many more random cases
    Soak(Passed),
    /// Runs a million random programs through the interpreter and the compiler; with `java` random Java programs, and
    /// with `classes` damaged class files
    #[command(disable_help_flag = true)]
    Fuzz(Passed),
    /// Draws the pictures of `docs/gallery.md` anew
    Gallery,
    /// Runs a benchmark: `ir`, `wasm`, `java`, `footprint`, `storage` or `view`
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

impl Passed {
    fn starts_with(&self, word: &str) -> bool {
        self.arguments.first().is_some_and(|first| first == word)
    }
}

/// Reads and compiles damaged class files and jars.
#[derive(Parser)]
#[command(bin_name = "cargo xtask fuzz classes")]
struct FuzzClasses {
    /// The first case's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Starts no further case after this time
    #[arg(long, default_value_t = 5.0)]
    minutes: f64,
}

fn main() -> Result<()> {
    let (task, sh, cargo) = (Task::parse(), Shell::new()?, std::env::var("CARGO").unwrap_or("cargo".into()));
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask is in no workspace")?);
    let needs_jdk = match &task {
        Task::Bench(passed) => passed.starts_with("java") || passed.starts_with("footprint"),
        Task::Fuzz(passed) => passed.starts_with("java") || passed.starts_with("classes"),
        other => !matches!(other, Task::Lint | Task::Test { aarch64: true, .. }),
    };
    if needs_jdk {
        sh.set_var("JAVA_HOME", tools::provide_jdk(&sh)?.home());
    }
    match task {
        Task::Demo => {
            cmd!(
                sh,
                "{cargo} run --release --package sargasso-cli -- java -Dsargasso.Statistics=true examples/Anagrams.java"
            )
            .run()?;
        }
        Task::Test { aarch64: false, passed: Passed { arguments } } => {
            tools::provide_commands(&sh, tools::FOR_TESTS)?;
            cmd!(sh, "{cargo} test --workspace {arguments...}").run()?;
        }
        Task::Test { aarch64: true, passed: Passed { arguments } } => {
            let (target, packages) = (tools::prepare_aarch64(&sh)?, ["sargasso", "sargasso-fuzz", "sargasso-wasm"]);
            let packages = packages.map(|name| format!("--package={name}"));
            cmd!(sh, "{cargo} test --target {target} --tests {packages...} {arguments...}").run()?;
        }
        Task::Soak(Passed { arguments }) => {
            tools::provide_commands(&sh, tools::FOR_TESTS)?;
            cmd!(sh, "{cargo} test --workspace {arguments...}").env("SARGASSO_SOAK", "1").run()?
        }
        Task::Fuzz(passed) if passed.starts_with("classes") => fuzz_classes(&sh, &cargo, &passed.arguments)?,
        Task::Fuzz(Passed { arguments }) if needs_jdk => fuzz_java(&sh, &cargo, &arguments[1..])?,
        Task::Fuzz(Passed { arguments }) => {
            cmd!(sh, "{cargo} run --release --package sargasso-fuzz -- {arguments...}").run()?
        }
        Task::Bench(Passed { arguments }) => {
            let is_wasm = arguments.first().is_some_and(|name| name == "wasm");
            let names_module = |word: &String| word.ends_with(".wasm") || Path::new(word).is_file();
            if is_wasm && !arguments.iter().any(|word| names_module(word) || word == "--help") {
                sh.set_var("SARGASSO_WASM_RUSTC", tools::provide_rustc(&sh, tools::WASM)?);
            }
            if arguments.first().is_some_and(|name| name == "view") {
                tools::provide_commands(&sh, &[tools::BROWSER])?;
            }
            if needs_jdk {
                sh.set_var("SARGASSO_FLAGS", cmd!(sh, "{cargo} run --release --package sargasso-cli -- flags").read()?);
            }
            // The user's paths start from the user's folder.
            let root = sh.current_dir();
            sh.change_dir(std::env::current_dir()?);
            let places = [
                "--manifest-path".into(),
                root.join("bench/Cargo.toml"),
                "--target-dir".into(),
                root.join("target/bench"),
            ];
            cmd!(sh, "{cargo} run --release {places...} -- {arguments...}").run()?;
        }
        Task::Gallery => draw_gallery(&sh, &cargo)?,
        Task::Lint => {
            for manifest in ["Cargo.toml", "bench/Cargo.toml", "bench/wasm/Cargo.toml"] {
                cmd!(sh, "{cargo} fmt --manifest-path {manifest} --all --check").run()?;
                cmd!(sh, "{cargo} clippy --manifest-path {manifest} --target-dir target --workspace --all-targets -- -D warnings").run()?;
            }
        }
    }
    Ok(())
}

/// The fuzzer is a test, as that profile checks for overflow and verifies each graph.
fn fuzz_classes(sh: &Shell, cargo: &str, arguments: &[String]) -> Result<()> {
    let FuzzClasses { seed, minutes } = FuzzClasses::parse_from(arguments);
    cmd!(sh, "{cargo} test --package sargasso-java --test it -- --ignored --nocapture fuzzing::long_run")
        .envs([("SARGASSO_FUZZ_SEED", seed.to_string()), ("SARGASSO_FUZZ_MINUTES", minutes.to_string())])
        .run()?;
    Ok(())
}

fn fuzz_java(sh: &Shell, cargo: &str, arguments: &[String]) -> Result<()> {
    let target = sh.current_dir().join(sh.var_os("CARGO_TARGET_DIR").unwrap_or("target".into()));
    cmd!(sh, "{cargo} build --release --target-dir {target} --package sargasso-cli").run()?;
    let (sargasso, folder) = (target.join("release/sargasso"), target.join("fuzz-java"));
    cmd!(sh, "{cargo} run --package sargasso-fuzz-java -- --sargasso {sargasso} --folder {folder} {arguments...}")
        .run()?;
    Ok(())
}

/// The snapshot tests draw every graph, and those that the page shows are kept.
fn draw_gallery(sh: &Shell, cargo: &str) -> Result<()> {
    let (drawn, page) = (sh.create_temp_dir()?, sh.read_file("docs/gallery.md")?);
    cmd!(sh, "{cargo} test --package sargasso-snapshots").env("SARGASSO_PICTURES", drawn.path()).run()?;
    let names = page.split("](gallery/").skip(1).filter_map(|link| link.split(')').next());
    let pictures = names.map(|name| Ok((name, sh.read_file(drawn.path().join(name))?))).collect::<Result<Vec<_>>>()?;
    sh.remove_path("docs/gallery")?;
    pictures
        .into_iter()
        .try_for_each(|(name, picture)| Ok(sh.write_file(Path::new("docs/gallery").join(name), picture)?))
}
