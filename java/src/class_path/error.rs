//! Says in plain words why a class cannot be used.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use zip::result::ZipError;

/// Why a class cannot be used. Its names are internal ones, with slashes; its message has them with dots.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum ClassPathError {
    /// No entry has the class with this name.
    #[error("there is no class {} on the class path", shown(.0))]
    Missing(String),
    /// A file cannot be read.
    #[error("cannot read {}: {cause}", printable(&path.to_string_lossy()))]
    Unreadable {
        /// The file. One in a jar is written `library.jar!/p/A.class`.
        path: PathBuf,
        /// Why.
        cause: String,
    },
    /// A class file is corrupt, or too new.
    #[error("cannot use {}: {cause}", printable(&path.to_string_lossy()))]
    Malformed {
        /// The file, written as for [`Self::Unreadable`].
        path: PathBuf,
        /// Why.
        cause: String,
    },
    /// A class has no place in the hierarchy.
    #[error("cannot use the class {}: {cause}", shown(name))]
    Misplaced {
        /// The class.
        name: String,
        /// Why.
        cause: String,
    },
    /// A supertype of a class cannot be used.
    #[error("the class {} needs its supertype {}: {cause}", shown(name), shown(supertype))]
    Supertype {
        /// The class.
        name: String,
        /// The supertype that is at fault, which need not be a direct one.
        supertype: String,
        /// What is wrong with that.
        cause: Box<ClassPathError>,
    },
}

impl ClassPathError {
    pub(super) fn unreadable(path: &Path, cause: &(dyn Error + 'static)) -> Self {
        Self::Unreadable { path: path.to_owned(), cause: explain(cause) }
    }

    pub(super) fn misplaced(name: &str, cause: impl Into<String>) -> Self {
        Self::Misplaced { name: name.to_owned(), cause: cause.into() }
    }

    /// This error of `supertype`, as one of the class `name`.
    pub(super) fn inherited(self, name: &str, supertype: &str) -> Self {
        match self {
            // The error of a cycle has come round to the class that it is about.
            Self::Supertype { supertype, cause, .. } if supertype == name => *cause,
            Self::Supertype { supertype, cause, .. } => Self::Supertype { name: name.to_owned(), supertype, cause },
            cause if supertype == name => cause,
            cause => Self::Supertype { name: name.to_owned(), supertype: supertype.to_owned(), cause: cause.into() },
        }
    }
}

/// Text from a file, which must not break a message's line or steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// An internal name, as a message has it.
pub fn shown(name: &str) -> String {
    printable(name).replace('/', ".")
}

/// Rewords the errors of the system and of the zip reader.
fn explain(cause: &(dyn Error + 'static)) -> String {
    match (cause.downcast_ref::<io::Error>(), cause.downcast_ref::<ZipError>()) {
        (Some(error), _) | (_, Some(ZipError::Io(error))) => explain_io(error),
        (_, Some(ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED))) => "it is encrypted".into(),
        (_, Some(ZipError::CompressionMethodNotSupported(_))) => "it is compressed in a way that no jar is".into(),
        (_, Some(_)) => DAMAGED_JAR.into(),
        (None, None) => cause.to_string(),
    }
}

const DAMAGED_JAR: &str = "the jar is damaged";

/// An error that is not the system's comes from unpacking.
fn explain_io(error: &io::Error) -> String {
    match error.raw_os_error() {
        _ if error.kind() == ErrorKind::NotFound => "there is no such file".into(),
        Some(code) => error.to_string().trim_end_matches(&format!(" (os error {code})")).to_lowercase(),
        None => DAMAGED_JAR.into(),
    }
}
