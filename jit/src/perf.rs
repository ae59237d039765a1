//! Tells `perf` the names of functions.

use parking_lot::Mutex;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

/// Appends a line to the process's map, at the one path where `perf` looks.
pub fn announce(address: usize, size: usize, name: &str) -> io::Result<()> {
    /// The file, and the process that it belongs to, which a `fork` changes.
    static MAP: Mutex<Option<(u32, File)>> = Mutex::new(None);
    let (mut map, process) = (MAP.lock(), std::process::id());
    let file = map.take().filter(|(owner, _)| *owner == process).map_or_else(|| open(process), |(_, file)| Ok(file))?;
    let name: String = name.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    map.insert((process, file)).1.write_all(format!("{address:x} {size:x} {name}\n").as_bytes())
}

/// Anybody can write to that folder, so the file must be no link and no other user's.
fn open(process: u32) -> io::Result<File> {
    let mut options = File::options();
    options.append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let file = options.open(format!("/tmp/perf-{process}.map"))?;
    // SAFETY: it only asks.
    let is_own = file.metadata()?.uid() == unsafe { libc::geteuid() };
    if is_own { Ok(file) } else { Err(io::Error::other("it belongs to another user")) }
}
