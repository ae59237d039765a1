//! Finds a JDK 25 on this machine.

use std::env;
use std::path::{Path, PathBuf};

/// The one feature release whose compiler interface Sargasso speaks.
pub const VERSION: &str = "25";

/// Where packages and archives put a JDK.
const SYSTEM_PLACES: &[&str] =
    &["/usr/lib/jvm/*", "/usr/lib64/jvm/*", "/usr/java/*", "/usr/local/*", "/opt/*", "/opt/java/*"];
/// Where version managers, IDEs and build tools do, in the home folder.
const USER_PLACES: &[&str] = &[
    ".sdkman/candidates/java/*",
    ".asdf/installs/java/*",
    ".local/share/mise/installs/java/*",
    ".jdks/*",
    ".gradle/jdks/*",
];

/// There is no JDK to work with.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("there is no JDK {VERSION} in JAVA_HOME, on PATH or in the usual places; install one, or set JAVA_HOME to it")]
pub struct NotFound;

/// An installed JDK 25 with the HotSpot VM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Jdk {
    home: PathBuf,
}

impl Jdk {
    /// The JDK in `JAVA_HOME` if it is one, else the first on `PATH`, else one in the usual places.
    ///
    /// # Errors
    /// If there is none.
    pub fn find() -> Result<Self, NotFound> {
        let (named, path) =
            (env::var_os("JAVA_HOME").filter(|home| !home.is_empty()), env::var_os("PATH").unwrap_or_default());
        let on_path = env::split_paths(&path)
            .filter_map(|folder| Some(folder.join("java").canonicalize().ok()?.ancestors().nth(2)?.into()));
        let home = env::home_dir().map(|home| glob::Pattern::escape(&home.to_string_lossy()));
        let own = home.iter().flat_map(|home| USER_PLACES.iter().map(move |place| format!("{home}/{place}")));
        let patterns = own.chain(SYSTEM_PLACES.iter().map(|&place| place.to_owned()));
        let installed = patterns.flat_map(|pattern| glob::glob(&pattern).into_iter().flatten().flatten());
        named.map(PathBuf::from).into_iter().chain(on_path).chain(installed).find_map(Self::at).ok_or(NotFound)
    }

    /// The JDK in this folder, if its `release` file says that it is one.
    pub fn at(home: impl Into<PathBuf>) -> Option<Self> {
        let jdk = Self { home: home.into() };
        let release = std::fs::read_to_string(jdk.home.join("release")).ok()?;
        let version = release.lines().find_map(|line| line.trim().strip_prefix("JAVA_VERSION="))?;
        let feature = version.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?;
        // OpenJ9 takes HotSpot's flags, and ignores them.
        (feature == VERSION && !release.to_lowercase().contains("openj9") && jdk.tool("java").is_file()).then_some(jdk)
    }

    /// Its folder.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The path of one of its commands, such as `javac`.
    pub fn tool(&self, name: &str) -> PathBuf {
        self.home.join("bin").join(name)
    }
}
