//! `sargasso graph`: its inputs, its formats and its errors.

use crate::bgv;
use crate::harness::{JDK, Program, Run, in_project, run, sargasso};
use std::fs;
use std::process::Command;
use tempfile::TempDir;

const SOURCE: &str = "package p;
public class Foo {
    static int add(int x, int y) { return x + y; }
    static long add(long x, long y) { return x + y; }
    static int twice(int x) { return Bar.sum(x, x); }
    native void outside();
    static class Inner { int one() { return 1; } }
}
class Bar { static int sum(int x, int y) { return x - -y; } }
";

/// A folder with `p/Foo.java`, its `classes` and `foo.jar`.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("p/Foo.java", SOURCE);
        for (tool, arguments) in [("javac", "-d classes p/Foo.java"), ("jar", "cf foo.jar -C classes p")] {
            run(Command::new(JDK.tool(tool)).current_dir(&project.0).args(arguments.split(' '))).success();
        }
        project
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn graph(&self, arguments: &str) -> Run {
        run(sargasso().current_dir(&self.0).arg("graph").args(arguments.split(' ')))
    }

    #[track_caller]
    fn error(&self, arguments: &str) -> String {
        let run = self.graph(arguments);
        assert!(run.status.code() == Some(1) && run.out.is_empty(), "{run}");
        run.errors
    }
}

#[test]
fn every_sort_of_input_gives_the_same_graph() {
    let project = Project::new();
    project.write("saved/Foo.java", format!("\u{feff}{}", SOURCE.replace('\n', "\r\n")));
    let expected = "sargasso-ir 1\n\nfunction p.Foo.add(i32, i32) -> i32\nb0: Start\n    v2 = Parameter(index: 0) : i32\n    \
        v3 = Parameter(index: 1) : i32\n    v4 = Add(v2, v3) : i32\n    Return(v4)\n";
    project.write("add.sir", expected);
    project.write("WEB-INF/classes/p/Foo.class", project.read("classes/p/Foo.class"));
    run(Command::new(JDK.tool("jar")).current_dir(&project.0).args(["cf", "foo.war", "WEB-INF"])).success();
    for input in ["p/Foo.java", "saved/Foo.java", "classes", "classes/p/Foo.class", "foo.jar", "foo.war"] {
        let run = project.graph(&format!("{input} Foo.add(int,int)")).success();
        assert_eq!((&*run.out, &*run.errors), (expected, ""));
    }
    assert_eq!(project.graph("add.sir").success().out, expected);
}

#[test]
fn the_class_path_and_the_jdk_supply_further_classes() {
    let project = Project::new();
    project.write("alone/Foo.class", project.read("classes/p/Foo.class"));
    let lacking = project.graph("alone/Foo.class twice").success();
    assert!(
        lacking.out.contains("Deoptimize") && lacking.errors.contains("warning: there is no class p.Bar"),
        "{lacking}"
    );
    for class_path in ["p:foo.jar", "./*"] {
        let whole = project.graph(&format!("alone/Foo.class twice --class-path {class_path}")).success();
        assert!(whole.out.contains("Sub(") && whole.errors.is_empty(), "{whole}");
    }
    assert!(project.graph("foo.jar twice --inlining intrinsics").success().out.contains("Invoke"));
    for arguments in ["foo.jar java.lang.Integer.signum", "Integer.signum"] {
        assert!(project.graph(arguments).success().out.contains("function java.lang.Integer.signum(i32)"));
    }
}

#[test]
fn a_source_file_needs_only_its_own_tree_and_its_one_method_no_name() {
    let project = Project::new();
    project.write("tree/q/User.java", "package q; class User { int call() { return Beside.one() + Outside.two(); } }");
    project.write("tree/q/Beside.java", "package q; class Beside { static int one() { return 1; } }");
    project.write("q/Outside.java", "package q; class Outside { static int two() { return 2; } }");
    assert!(project.error("tree/q/User.java").contains("cannot find symbol"));
    project.write("tree/q/Outside.java", project.read("q/Outside.java"));
    assert!(project.graph("tree/q/User.java").success().out.contains("Return(3)"));
}

#[test]
fn what_only_a_jvm_can_link_stays_a_call() {
    let project = Project::new();
    let body = "Runnable r = () -> {}; r.run(); return (int) h.invokeExact(\"n\" + n) * n;";
    project.write(
        "Dynamic.java",
        format!("class Dynamic {{ int run(java.lang.invoke.MethodHandle h, int n) throws Throwable {{ {body} }} }}"),
    );
    let run = project.graph("Dynamic.java run --after low").success();
    let expected = ["invokedynamic$run", "invokedynamic$makeConcatWithConstants", "MethodHandle.invokeExact", "Mul("];
    assert!(expected.iter().all(|part| run.out.contains(part)), "{run}");
}

#[test]
fn a_missing_or_ambiguous_method_lists_the_candidates() {
    let project = Project::new();
    assert_eq!(
        project.error("foo.jar Foo.add"),
        "sargasso: `Foo.add` is ambiguous; name one of these, in quotes:\n  p.Foo.add(int, int)\n  p.Foo.add(long, long)\n"
    );
    assert!(
        project
            .error("foo.jar Foo.twic")
            .starts_with("sargasso: there is no method `Foo.twic`; there are:\n  p.Foo.twice(int)\n")
    );
    assert!(project.error("foo.jar Fo.one").contains("the input has:\n  p.Foo$Inner.one()\n"));
    assert!(project.error("foo.jar").contains("name one of these methods:\n  p.Bar.<init>()\n  p.Bar.sum(int, int)\n"));
    assert!(project.error("foo.jar outside").contains("p.Foo.outside() is abstract or native"));
    assert!(project.graph("classes/p/Bar.class").success().out.contains("function p.Bar.sum"));
    assert!(project.graph("foo.jar Foo.Inner.one").success().out.contains("Return(1)"));
    assert!(
        project
            .error("foo.jar p.Bar")
            .starts_with("sargasso: `p.Bar` is a class; name one of its methods:\n  p.Bar.<init>()")
    );
    assert!(project.graph("HashMap.toString").success().out.contains("function java.util.AbstractMap.toString"));
    project.write("two.sir", "function f()\nb0: Start\n Return\nfunction g()\nb0: Start\n Return\n");
    assert_eq!(project.error("two.sir h"), "sargasso: two.sir: there is no function `h`; there are:\n  f\n  g\n");
}

#[test]
fn a_bad_input_gets_a_message_with_the_cause() {
    let project = Project::new();
    let (class, jar) = (project.read("classes/p/Foo.class"), project.read("foo.jar"));
    let mut newer = class.clone();
    newer[7] += 2;
    let cases: [(&str, &[u8], &str); 6] = [
        ("Cut.class", &class[..class.len() / 2], "cut short"),
        ("New.class", &newer, "Java 27"),
        ("Text.class", b"class Text {}", "class file"),
        ("cut.jar", &jar[..jar.len() / 2], "cut short or damaged"),
        ("Wrong.java", b"class Wrong { int f() { return; } }", "Wrong.java:1: error"),
        ("wrong.sir", b"b0: Start\n  Retrun\n", "line 2, column 3"),
    ];
    for (name, bytes, cause) in cases {
        project.write(name, bytes);
        let message = project.error(name);
        assert!(message.contains(name) && message.replace(name, "").contains(&cause.replace(name, "")), "{message}");
    }
    assert_eq!(project.error("Absent.java add"), "sargasso: there is no file Absent.java\n");
    assert!(
        project
            .error("foo.jar twice --after inlining")
            .contains("no graph after `inlining`; there is one after: parse, ")
    );
    assert_eq!(project.error("foo.jar twice -o ./foo.jar"), "sargasso: the output would overwrite foo.jar\n");
    assert_eq!(project.read("foo.jar"), jar);
}

#[test]
fn the_outputs_extension_chooses_the_format() {
    let project = Project::new();
    for (file, start) in
        [("a.txt", "sargasso-ir"), ("a.dot", "digraph"), ("a.svg", "<svg"), ("a.html", "<!DOCTYPE"), ("a.bgv", "BIGV")]
    {
        assert_eq!(project.graph(&format!("foo.jar twice -o {file}")).success().out, "");
        assert!(project.read(file).starts_with(start.as_bytes()), "{file}");
    }
    assert!(project.graph("foo.jar twice --format dot").success().out.starts_with("digraph"));
}

fn gallery(method: &str, arguments: &[&str]) -> Vec<u8> {
    let (classes, file) = (Program::at("snapshots/java/Gallery").classes, tempfile::NamedTempFile::new().unwrap());
    let run =
        run(sargasso().arg("graph").arg(classes).arg(method).args(arguments).arg("-o").arg(file.path())).success();
    assert_eq!(run.errors, "", "{method}");
    fs::read(file).unwrap()
}

#[test]
fn after_chooses_a_phase_a_run_of_it_or_a_suite() {
    let has = |after, kind| String::from_utf8(gallery("copyField", &["--after", after])).unwrap().contains(kind);
    assert_eq!(["parse", "canonicalize", "high"].map(|after| has(after, "LoadField")), [true; 3]);
    assert_eq!(["lower-accesses", "mid", "canonicalize:2"].map(|after| has(after, "Read(")), [true; 3]);
}

#[test]
fn bgv_has_the_classes_edges_and_properties_that_seafoam_looks_for() {
    let parsed =
        |method| bgv::read(&gallery(method, &["--format=bgv", "--after=parse", "--inlining=intrinsics"])).remove(0);
    let graph = parsed("whileLoop");
    let (header, end) = (graph.only("LoopBeginNode"), graph.only("LoopEndNode"));
    assert!(graph.properties["scope"].as_str().unwrap().contains("GraalCompiler") && graph.only("StartNode").id == 0);
    assert_eq!(header.edges["ends"], [graph.only("EndNode").id]);
    for edge in [
        &end.edges["loopBegin"],
        &graph.only("LoopExitNode").edges["loopBegin"],
        &graph.only("ValuePhiNode").edges["merge"],
    ] {
        assert_eq!(*edge, [header.id]);
    }
    assert_eq!(
        graph.only("ValuePhiNode").edges["values"],
        [graph.only("ParameterNode").id, graph.only("calc.AddNode").id]
    );
    assert_eq!(graph.only("java.StoreFieldNode").properties["field"][1], "first");
    let graph = parsed("intSwitch");
    let switch = graph.only("extended.IntegerSwitchNode");
    assert_eq!((&switch.properties["keys"], switch.edges["successors"].len()), (&serde_json::json!([0, 1]), 3));
    assert_eq!(parsed("callInTry").only("InvokeWithExceptionNode").properties["targetMethod"], "Gallery.failsOnSeven");
    assert_eq!(parsed("knownBits").only("calc.AndNode").properties["stamp"], "i32 [0 - 4660] may 0x1234");
}

#[test]
fn each_method_of_the_gallery_gets_through_the_model_to_machine_code() {
    let source = fs::read_to_string(in_project("snapshots/java/Gallery.java")).unwrap();
    let declarations = source.lines().filter_map(|line| line.strip_prefix("    static ")?.split_once('('));
    let methods: Vec<_> = declarations
        .filter(|(start, _)| !start.contains(['=', '{']))
        .filter_map(|(start, _)| start.rsplit(' ').next())
        .collect();
    assert!(methods.len() > 40, "{methods:?}");
    for method in methods {
        let graphs = bgv::read(&gallery(&format!("Gallery.{method}"), &["--format=bgv"]));
        assert_eq!(graphs.last().unwrap().title, "After low tier");
    }
}

#[test]
fn completions_know_the_commands_and_their_values() {
    for shell in ["bash", "zsh", "fish"] {
        let script = run(sargasso().args(["completions", shell])).success().out;
        assert!(["graph", "class-path", "bgv"].iter().all(|word| script.contains(word)), "{script}");
    }
}
