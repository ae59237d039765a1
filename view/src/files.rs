//! Files that are named after functions.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// A file's name stays well within what file systems take.
const MAX_NAME_LENGTH: usize = 150;

/// Writes a new file into `folder`, which is made if it is missing, and returns its path. The file's name is `name` as
/// far as that is plain, with a number if that is needed to overwrite nothing.
///
/// # Errors
/// If it cannot be written. No part of it is left then.
pub fn save_new(folder: &Path, name: &str, extension: &str, bytes: &[u8]) -> io::Result<PathBuf> {
    let plain =
        |(index, c): (usize, char)| if c.is_ascii_alphanumeric() || index > 0 && ".-".contains(c) { c } else { '_' };
    let stem: String = name.chars().take(MAX_NAME_LENGTH).enumerate().map(plain).collect();
    fs::create_dir_all(folder)?;
    let (mut path, mut count) = (folder.join(format!("{stem}.{extension}")), 1);
    loop {
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => count += 1,
            created => return created?.write_all(bytes).inspect_err(|_| _ = fs::remove_file(&path)).map(|()| path),
        }
        path = folder.join(format!("{stem}-{count}.{extension}"));
    }
}
