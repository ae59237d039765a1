//! Unpacks the library that the command carries. Every JVM will run what it finds there, so nobody else may write to
//! it.

use anyhow::{Context, Result, anyhow, ensure};
use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libjvmcicompiler.so"));

const GROUP_WRITES: u32 = 0o020;
const OTHERS_WRITE: u32 = 0o002;
const STICKY: u32 = 0o1000;

/// Returns the library's folder: in the user's cache, or among the temporary files if that is missing or not private.
pub fn unpack() -> Result<String> {
    let user = rustix::process::geteuid().as_raw();
    let cache = dirs::cache_dir().context("there is no home folder");
    cache.and_then(|cache| unpack_in(&cache.join("sargasso"), user)).or_else(|first| {
        unpack_in(&std::env::temp_dir().join(format!("sargasso-{user}")), user).map_err(|second| {
            anyhow!("cannot unpack the compiler: {first:#}; {second:#}; set XDG_CACHE_HOME to a private folder")
        })
    })
}

fn unpack_in(parent: &Path, user: u32) -> Result<String> {
    let (wanted, failure) = (parent.join(env!("LIBRARY_HASH")), || format!("cannot write to {}", parent.display()));
    DirBuilder::new().recursive(true).mode(0o700).create(&wanted).with_context(failure)?;
    let folder = wanted.canonicalize().with_context(failure)?;
    folder.ancestors().try_for_each(|step| check_private(step, user, step != folder))?;
    // The VM takes a colon to separate folders.
    let name = folder
        .to_str()
        .filter(|name| !name.contains(':'))
        .with_context(|| format!("the JVM cannot read the path {}", folder.display()))?;
    let file = folder.join("libjvmcicompiler.so");
    if check_private(&file, user, false).is_err() || fs::read(&file).ok().as_deref() != Some(LIBRARY) {
        replace(&file, &folder).with_context(failure)?;
    }
    Ok(name.to_owned())
}

/// A JVM that starts meanwhile sees the whole file or none, and one that is running keeps the old.
fn replace(file: &Path, folder: &Path) -> Result<()> {
    let mut fresh = tempfile::NamedTempFile::new_in(folder)?;
    fresh.write_all(LIBRARY)?;
    fresh.persist(file)?;
    Ok(())
}

/// Checks that only the user and root can change a file, or what is in a folder. A folder further up may be sticky,
/// like `/tmp`, or open to the user's own group.
fn check_private(path: &Path, user: u32, is_further_up: bool) -> Result<()> {
    let metadata = path.symlink_metadata()?;
    let forbidden = match () {
        () if is_further_up && metadata.mode() & STICKY != 0 => 0,
        () if is_further_up && metadata.gid() == user && rustix::process::getegid().as_raw() == user => OTHERS_WRITE,
        () => GROUP_WRITES | OTHERS_WRITE,
    };
    ensure!(
        [0, user].contains(&metadata.uid()) && metadata.mode() & forbidden == 0,
        "other users can write to {}",
        path.display()
    );
    Ok(())
}
