//! Compiles Java programs and runs them.

use sargasso_jdk::Jdk;
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Duration;
use wait_timeout::ChildExt;

pub const INTERNALS: &str = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED";
const ANNOTATIONS: &str = "--add-exports=java.base/jdk.internal.vm.annotation=ALL-UNNAMED";

pub static JDK: LazyLock<Jdk> = LazyLock::new(|| Jdk::find().unwrap_or_else(|error| panic!("{error}")));

/// Whether `cargo xtask soak` asks for the full matrices.
pub fn is_soak() -> bool {
    std::env::var_os("SARGASSO_SOAK").is_some()
}

/// No run comes near this, unless it hangs.
fn time_limit() -> Duration {
    Duration::from_secs(if is_soak() { 3 * 3600 } else { 900 })
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The command, with a cache of the tests' own and none of the variables that add flags.
pub fn sargasso() -> Command {
    let mut command = clean(Command::new(env!("CARGO_BIN_EXE_sargasso")));
    command.env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
    command
}

/// The JDK's `java` without Sargasso.
pub fn stock_java() -> Command {
    clean(Command::new(JDK.tool("java")))
}

fn clean(mut command: Command) -> Command {
    ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"].iter().for_each(|name| _ = command.env_remove(name));
    command.current_dir(env!("CARGO_TARGET_TMPDIR"));
    command
}

/// A Java program. Its source is a file, or a folder of them.
pub struct Program {
    pub classes: PathBuf,
    main: String,
}

impl Program {
    /// The program in a source file, by its path in the project without `.java`.
    pub fn at(path: &str) -> Self {
        Self::of(&[in_project(&format!("{path}.java"))], path.rsplit('/').next().unwrap())
    }

    /// One of these tests' own programs.
    pub fn named(name: &str) -> Self {
        Self::at(&format!("cli/tests/java/{name}"))
    }

    pub fn of(sources: &[PathBuf], main: &str) -> Self {
        Self::compiled_with(&[], sources, main)
    }

    /// Compiles the sources with further options for `javac`, once a run.
    pub fn compiled_with(options: &[&str], sources: &[PathBuf], main: &str) -> Self {
        static COMPILED: LazyLock<Mutex<HashMap<String, Arc<OnceLock<()>>>>> = LazyLock::new(Mutex::default);
        let classes = Path::new(env!("CARGO_TARGET_TMPDIR")).join("classes").join(main);
        let once = COMPILED.lock().unwrap().entry(main.to_owned()).or_default().clone();
        once.get_or_init(|| {
            _ = fs::remove_dir_all(&classes);
            run(clean(Command::new(JDK.tool("javac")))
                .args(["-J-XX:TieredStopAtLevel=1", INTERNALS, ANNOTATIONS, "-d"])
                .arg(&classes)
                .args(options)
                .args(sources))
            .success();
        });
        Self { classes, main: main.to_owned() }
    }

    /// Runs it under Sargasso, with statistics.
    pub fn run(&self, flags: &[&str], arguments: &[&str]) -> Run {
        self.run_with(sargasso().args(["java", "-Dsargasso.Statistics=true"]), flags, arguments)
    }

    /// The same, and the dumps of some methods as text, in the order of their compilations.
    pub fn dump(&self, methods: &str, flags: &[&str], arguments: &[&str]) -> (Run, String) {
        let folder = tempfile::tempdir().unwrap();
        let (path, filter) =
            (format!("-Dsargasso.DumpPath={}", folder.path().display()), format!("-Dsargasso.MethodFilter={methods}"));
        let run =
            self.run(&[&["-Dsargasso.Dump", "-Dsargasso.DumpFormat=text", &path, &filter], flags].concat(), arguments);
        (run, dumps_in(folder.path()).iter().map(|file| fs::read_to_string(file).unwrap()).collect())
    }

    pub fn run_with(&self, java: &mut Command, flags: &[&str], arguments: &[&str]) -> Run {
        run(java.args(flags).arg("-cp").arg(&self.classes).arg(&self.main).args(arguments))
    }

    /// What the interpreter prints.
    pub fn interpreted(&self, flags: &[&str]) -> String {
        self.run_with(stock_java().arg("-Xint"), flags, &[]).success().out
    }
}

/// The files that a JVM has dumped, in the order of their compilations.
pub fn dumps_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    files.sort_by_key(|file| file.file_name()?.to_str()?.split('-').next()?.parse::<u32>().ok());
    files
}

/// A command that has ended.
pub struct Run {
    command: String,
    pub status: ExitStatus,
    pub out: String,
    pub errors: String,
}

pub fn run(command: &mut Command) -> Run {
    let files = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
    let [out, errors] = files.each_ref().map(|file| File::create(file).unwrap());
    let mut child = command.stdin(Stdio::null()).stdout(out).stderr(errors).spawn().unwrap();
    if child.wait_timeout(time_limit()).unwrap().is_none() {
        child.kill().unwrap();
    }
    let (status, [out, errors]) = (child.wait().unwrap(), files.map(|file| fs::read_to_string(file).unwrap()));
    Run { command: format!("{command:?}"), status, out, errors }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}\n{}\n{:.20000}\n{:.20000}", self.command, self.status, self.out, self.errors)
    }
}

impl Run {
    #[track_caller]
    pub fn success(self) -> Self {
        assert!(self.status.success(), "{self}");
        self
    }

    /// A figure of the statistics.
    #[track_caller]
    pub fn count(&self, name: &str) -> u64 {
        let line = self.errors.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(": "));
        line.and_then(|line| line.split(' ').next()?.parse().ok())
            .unwrap_or_else(|| panic!("no count of {name}: {self}"))
    }

    /// Asserts that the output is right, that Sargasso's code was installed and that no method was refused.
    #[track_caller]
    pub fn expect(self, out: &str) -> Self {
        assert!(self.status.success() && self.out == out, "expected:\n{out}\ngot: {self}");
        assert!(self.count("installed") > 0 && self.count("refused") == 0, "{self}");
        self
    }
}
