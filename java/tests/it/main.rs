//! Tests of the front end on class files, with no JVM running.

mod bad_code;
mod bad_files;
mod class_path;
mod filter;
mod fuzzing;
mod model;
mod parsing;

use sargasso_ir::{FunctionId, GraphWorld};
use sargasso_java::{ClassPath, Java, Metadata};
use sargasso_jdk::Jdk;
use sargasso_phases::{PhaseError, Runner, suites};
use std::io::{Cursor, Write};
use std::path::Path;
use std::process::Command;
use std::rc::Rc;
use std::sync::LazyLock;

static JDK: LazyLock<Jdk> = LazyLock::new(|| Jdk::find().unwrap_or_else(|error| panic!("{error}")));

fn is_soak() -> bool {
    std::env::var_os("SARGASSO_SOAK").is_some()
}

fn open(entries: &[&Path]) -> Rc<ClassPath> {
    Rc::new(ClassPath::open(JDK.home(), entries).unwrap())
}

fn run_tool(name: &str, folder: &Path, arguments: &[&str]) {
    assert!(Command::new(JDK.tool(name)).current_dir(folder).args(arguments).status().unwrap().success());
}

/// A folder with the classes of these sources, each given with its file's name.
fn compile(sources: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    sources.iter().for_each(|(file, text)| std::fs::write(folder.path().join(file), text).unwrap());
    run_tool(
        "javac",
        folder.path(),
        &["-d", "."].into_iter().chain(sources.iter().map(|source| source.0)).collect::<Vec<_>>(),
    );
    folder
}

/// The bytes of a jar with these files.
fn jar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut jar = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        jar.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        jar.write_all(bytes).unwrap();
    }
    jar.finish().unwrap().into_inner()
}

fn method(classes: &ClassPath, class: &str, name: &str) -> FunctionId {
    classes.methods_of(classes.load(class).unwrap()).find(|&id| &*classes.method(id).name == name).unwrap()
}

/// Parses methods and runs the high suite on them, with the verifier after each step.
struct Optimizer(GraphWorld, Runner);

impl Optimizer {
    fn new() -> Self {
        let mut world = GraphWorld::default();
        let runner = Runner::new(suites::high(), &mut world);
        Self(world, runner)
    }

    fn run(&mut self, classes: &Rc<ClassPath>, method: FunctionId, entry: Option<u32>) -> Result<(), PhaseError> {
        let (Self(world, runner), java) = (self, Rc::new(Java::new(classes.clone())));
        world.build(java.clone(), |b| java.parse(b, method, entry))?;
        world.take_failure()?;
        Runner::finish("parse", std::time::Instant::now(), world, &mut ())?;
        runner.run(world, &mut ())
    }
}
