//! Finds the tools that tests and benchmarks need, and installs those that are missing.

use anyhow::{Context, Result, ensure};
use sargasso_jdk::{Jdk, VERSION};
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

/// A command, and the Debian packages that supply it.
type Tool = (&'static str, &'static [&'static str]);

const CROSS_LINKER: Tool = ("aarch64-linux-gnu-gcc", &["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"]);
const EMULATOR: Tool = ("qemu-aarch64", &["qemu-user"]);
pub const BROWSER: Tool = ("chromium", &["chromium", "fonts-dejavu-core"]);
pub const FOR_TESTS: &[Tool] = &[("gdb", &["gdb"]), ("dot", &["graphviz"]), BROWSER, CROSS_LINKER, EMULATOR];

/// A Rust target, and Debian's package of its standard library.
pub struct RustTarget {
    name: &'static str,
    package: &'static str,
}

const AARCH64: RustTarget = RustTarget { name: "aarch64-unknown-linux-gnu", package: "libstd-rust-web-dev:arm64" };
pub const WASM: RustTarget = RustTarget { name: "wasm32-unknown-unknown", package: "libstd-rust-web-dev-wasm32" };

fn install(sh: &Shell, packages: &[&str]) -> Result<()> {
    let is_root = cmd!(sh, "id -u").quiet().read()? == "0";
    ensure!(which::which("apt-get").is_ok(), "install what Debian calls {}", packages.join(", "));
    let run = |words: &[&str]| {
        let words = [&["sudo"][usize::from(is_root)..], words].concat();
        // Standard output is for a benchmark's figures.
        let status = std::process::Command::new(words[0]).args(&words[1..]).stdout(std::io::stderr()).status()?;
        ensure!(status.success(), "`{}` has failed", words.join(" "));
        Ok(())
    };
    for (_, architecture) in packages.iter().filter_map(|package| package.split_once(':')) {
        run(&["dpkg", "--add-architecture", architecture])?;
    }
    run(&["apt-get", "update", "-qq"])?;
    run(&[&["apt-get", "install", "-qq", "--yes", "--no-install-recommends"], packages].concat())
}

pub fn provide_commands(sh: &Shell, tools: &[Tool]) -> Result<()> {
    let missing = tools.iter().filter(|(command, _)| which::which(command).is_err());
    let packages: Vec<_> = missing.flat_map(|(_, packages)| packages.iter().copied()).collect();
    if packages.is_empty() { Ok(()) } else { install(sh, &packages) }
}

/// A compiler that has the target's standard library: the usual one if rustup can add that, or else Debian's.
pub fn provide_rustc(sh: &Shell, RustTarget { name, package }: RustTarget) -> Result<PathBuf> {
    let (usual, debian) = (Path::new("rustc"), Path::new("/usr/bin/rustc"));
    let has_target = |rustc: &Path| {
        let folder = cmd!(sh, "{rustc} --print target-libdir --target {name}").quiet().ignore_stderr().read();
        folder.is_ok_and(|folder| Path::new(&folder).exists())
    };
    if !has_target(usual) && !has_target(debian) && cmd!(sh, "rustup target add {name}").run().is_err() {
        install(sh, &["rustc-web", package])?;
    }
    let rustc = [usual, debian].into_iter().find(|rustc| has_target(rustc));
    Ok(rustc.with_context(|| format!("no Rust compiler has the target {name}"))?.to_owned())
}

/// Has Cargo build for AArch64, and run what it builds under the emulator. Returns the target.
pub fn prepare_aarch64(sh: &Shell) -> Result<&'static str> {
    provide_commands(sh, &[CROSS_LINKER, EMULATOR])?;
    sh.set_var("RUSTC", provide_rustc(sh, AARCH64)?);
    sh.set_var("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", CROSS_LINKER.0);
    sh.set_var("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", EMULATOR.0);
    sh.set_var("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu");
    // That loader would prefer the C library of Debian's arm64 packages, and hangs with any but its own.
    sh.set_var("QEMU_SET_ENV", "LD_LIBRARY_PATH=/usr/aarch64-linux-gnu/lib");
    Ok(AARCH64.name)
}

/// The machine's JDK, or else conda-forge's in `target`.
pub fn provide_jdk(sh: &Shell) -> Result<Jdk> {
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
