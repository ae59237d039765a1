//! The one helper behind every snapshot: it parses a method of `java/` with no JVM, optimizes it, and compares both
//! graphs with what is stored. `INSTA_UPDATE=always cargo test -p sargasso-snapshots` stores them anew.
//!
//! If `SARGASSO_PICTURES` names a folder, each test also draws its graphs there.

use sargasso_ir::{FunctionId, Graph, GraphWorld, Kind, Node, inlining, text};
use sargasso_java::{ClassPath, Java, Metadata};
use sargasso_jdk::Jdk;
use sargasso_phases::inlining::{Exploring, IntrinsicsOnly};
use sargasso_phases::{Runner, Verifying, suites};
use sargasso_view::{Show, Snapshot};
use std::path::Path;
use std::process::Command;
use std::rc::Rc;
use std::sync::OnceLock;
use std::time::Instant;

/// A graph at one point of its compilation.
pub struct Stage {
    /// Its text.
    pub text: String,
    /// What has been decided of its calls.
    pub inlining: String,
    kinds: Vec<Kind>,
    snapshot: Snapshot,
}

impl Stage {
    fn of(name: &str, g: &Graph<'_>) -> Self {
        let (kinds, snapshot) = (g.nodes().map(|id| g.kind(id)).collect(), Snapshot::of(name, g));
        Self { text: text::print(g), inlining: inlining::tree(g), kinds, snapshot }
    }

    /// The number of its nodes of one kind.
    pub fn count<K: Node>(&self) -> usize {
        self.kinds.iter().filter(|&&kind| kind == K::kind()).count()
    }
}

/// A method's graphs.
pub struct Stages {
    /// After parsing.
    pub parsed: Stage,
    /// After the high suite.
    pub optimized: Stage,
}

impl Stages {
    fn draw(&self, name: &str, folder: &Path) {
        let states = Show { states: true, ..Show::default() };
        let pictures = [
            ("", &self.optimized, Show::default()),
            ("-parsed", &self.parsed, Show::default()),
            ("-states", &self.optimized, states),
            ("-all", &self.optimized, Show::ALL),
        ];
        for (suffix, stage, show) in pictures {
            std::fs::write(folder.join(format!("{name}{suffix}.svg")), stage.snapshot.svg(show)).unwrap();
        }
    }
}

/// A method that is about to be compiled.
pub struct Case {
    /// Its classes, to which a test may add a profile.
    pub classes: Rc<ClassPath>,
    /// The method.
    pub method: FunctionId,
    inlines: bool,
}

impl Case {
    /// The method `Class.name`, or `name` in the class `Gallery`. Nothing is inlined but intrinsics.
    pub fn new(name: &str) -> Self {
        let (class, name) = name.split_once('.').unwrap_or(("Gallery", name));
        let jdk = Jdk::find().unwrap_or_else(|error| panic!("{error}"));
        let classes = Rc::new(ClassPath::open(jdk.home(), &[compiled_sources(&jdk)]).unwrap());
        let method = classes.methods_of(classes.load(class).unwrap()).find(|&id| &*classes.method(id).name == name);
        Self { method: method.unwrap_or_else(|| panic!("{class} has no method {name}")), classes, inlines: false }
    }

    /// Switches inlining on.
    pub fn inlining(self) -> Self {
        Self { inlines: true, ..self }
    }

    /// Compiles the method, and compares its graphs with the snapshot `name`.
    pub fn check(&self, name: &str) -> Stages {
        let (java, mut world) = (
            Rc::new(Java::new(self.classes.clone()).with_policy(if self.inlines {
                &Exploring
            } else {
                &IntrinsicsOnly
            })),
            GraphWorld::default(),
        );
        let mut runner = Runner::new(suites::high(), &mut world);
        world.build(java.clone(), |b| java.parse(b, self.method, None)).unwrap();
        Runner::finish("parse", Instant::now(), &mut world, &mut Verifying).unwrap();
        let parsed = world.with_graph(|g| Stage::of(name, g));
        runner.run(&mut world, &mut Verifying).unwrap();
        let optimized = world.with_graph(|g| Stage::of(name, g));
        let both = format!("== parsed ==\n{}\n== optimized ==\n{}", parsed.text, optimized.text);
        insta::with_settings!({ snapshot_path => "../gallery", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, both);
        });
        let stages = Stages { parsed, optimized };
        std::env::var_os("SARGASSO_PICTURES").inspect(|folder| stages.draw(name, folder.as_ref()));
        stages
    }
}

/// Checks a method against the snapshot of its own name.
pub fn check(method: &str) -> Stages {
    Case::new(method).check(method)
}

/// The folder of the classes, which are made once a run.
fn compiled_sources(jdk: &Jdk) -> &'static Path {
    static FOLDER: OnceLock<std::path::PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = std::env::current_exe().unwrap().with_extension("classes");
        let run = |command: &mut Command| {
            assert!(command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/java")).status().unwrap().success())
        };
        _ = std::fs::remove_dir_all(&folder);
        run(Command::new(jdk.tool("javac"))
            .args(["--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED", "Gallery.java", "-d"])
            .arg(&folder));
        run(Command::new(jdk.tool("java")).arg("Generate.java").arg(&folder));
        folder
    })
}
