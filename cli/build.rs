//! Builds `libjvmcicompiler.so` for the command to carry. Cargo cannot depend on a `cdylib`, so this runs Cargo again,
//! and is run again itself whenever one of the library's sources changes.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let library = out.join("libjvmcicompiler.so");
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    // Clippy makes no command that could run.
    let bytes = if env::var_os("CLIPPY_ARGS").is_some() { Vec::new() } else { fs::read(build(&out)?)? };
    fs::write(library, &bytes)?;
    println!("cargo::rustc-env=LIBRARY_HASH={}", &blake3::hash(&bytes).to_hex()[..32]);
    Ok(())
}

fn build(out: &Path) -> Result<PathBuf> {
    let (target, profile) = (env::var("TARGET")?, env::var("PROFILE")?);
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("the package is in no workspace")?;
    // One folder serves all of this package's `OUT_DIR`s in `target/PROFILE/build`. The outer Cargo has locked
    // `target`.
    let folder = out.ancestors().nth(2).context("OUT_DIR is in no build folder")?.join("sargasso-library");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .current_dir(workspace)
        .args(["build", "--package", "sargasso-jvmci", "--target", &target, "--target-dir"])
        .arg(&folder);
    cargo.args((profile == "release").then_some("--release")).env("CARGO_BUILD_BUILD_DIR", &folder);
    ensure!(cargo.status()?.success(), "the library does not build");

    let built = folder.join(target).join(profile);
    let rule = fs::read_to_string(built.join("libjvmcicompiler.d"))?.replace("\\ ", "\0");
    let sources = rule.split_whitespace().skip(1).map(|source| PathBuf::from(source.replace('\0', " ")));
    let manifests =
        fs::read_dir(workspace)?.flatten().map(|member| member.path().join("Cargo.toml")).filter(|path| path.exists());
    for path in sources.chain(manifests).chain(["Cargo.toml", "Cargo.lock"].map(|name| workspace.join(name))) {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    Ok(built.join("libjvmcicompiler.so"))
}
