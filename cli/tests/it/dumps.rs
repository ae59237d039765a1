//! What a JVM dumps, and where.

use crate::bgv;
use crate::harness::{Program, Run, dumps_in, sargasso};
use crate::options::{HOT_OUTPUT, hot};
use std::fs;
use std::io::Read;
use std::net::TcpListener;
use std::path::PathBuf;

/// Runs the hot program with a new folder for its dumps, and returns their names and contents.
fn dumped(flags: &[&str]) -> (Run, Vec<(String, Vec<u8>)>) {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("new");
    let run = hot(&[&[&*format!("-Dsargasso.DumpPath={}", folder.display())], flags].concat()).expect(HOT_OUTPUT);
    let read = |file: PathBuf| {
        (file.file_name().unwrap().to_str().unwrap().split_once('-').unwrap().1.to_owned(), fs::read(file).unwrap())
    };
    (run, if folder.exists() { dumps_in(&folder).into_iter().map(read).collect() } else { Vec::new() })
}

fn names(dumps: &[(String, Vec<u8>)]) -> Vec<&str> {
    let mut names: Vec<_> = dumps.iter().map(|(name, _)| &**name).collect();
    names.sort_unstable();
    names
}

fn titles(level: &str) -> Vec<String> {
    let (_, dumps) = dumped(&[level, "-Dsargasso.MethodFilter=Hot.mix"]);
    assert_eq!(names(&dumps), ["Hot.mix.bgv"]);
    bgv::read(&dumps[0].1).into_iter().map(|graph| graph.title).collect()
}

#[test]
fn each_level_has_more_graphs() {
    assert_eq!(titles("-Dsargasso.Dump"), ["After parsing", "After high tier", "After mid tier", "After low tier"]);
    assert_eq!(titles("-Djdk.graal.Dump=peel:3"), ["After phase peel-loops"]);
    let has = |titles: &[String], phase: &str| titles.contains(&format!("After phase {phase}"));
    let (changes, all) = (titles("-Dsargasso.Dump=:2"), titles("-Dsargasso.Dump=:3"));
    assert!(has(&changes, "reduce-strength") && !has(&changes, "peel-loops"), "{changes:?}");
    assert!(has(&all, "peel-loops") && all.len() > 30, "{all:?}");
}

#[test]
fn nodes_carry_their_source_lines_through_inlining() {
    let (_, dumps) = dumped(&["-Dsargasso.Dump", "-Dsargasso.MethodFilter=mix(int;int)"]);
    let graph = &bgv::read(&dumps[0].1)[0];
    let source = fs::read_to_string(crate::harness::in_project("cli/tests/java/Hot.java")).unwrap();
    let line_of = |text| format!("Hot.java:{}", 1 + source.lines().position(|line| line.contains(text)).unwrap());
    let mut positions = graph.nodes.iter().map(|node| &node.properties["nodeSourcePosition"]);
    let inlined = positions.find(|position| position["method"] == "Hot.twice").unwrap();
    assert_eq!([&inlined["lines"][0], &inlined["caller"]["lines"][0]], [&line_of("int twice("), &line_of("int mix(")]);
}

#[test]
fn each_format_has_a_file_for_each_compilation() {
    let (_, pages) = dumped(&["-Dsargasso.Dump", "-Dsargasso.DumpFormat=html"]);
    assert_eq!(names(&pages), ["Hot.mix.html", "Hot.twice.html"]);
    assert!(String::from_utf8_lossy(&pages[0].1).contains(r#""name":"peel-loops""#));
    let (_, texts) = dumped(&["-Dsargasso.Dump", "-Dsargasso.DumpFormat=text", "-Dsargasso.MethodFilter=~mix"]);
    let text = String::from_utf8_lossy(&texts[0].1);
    assert!(text.starts_with("== Hot.twice after parse ==\nfunction Hot.twice(i32) -> i32\n"), "{text}");
    assert!(
        names(&texts) == ["Hot.twice.txt"] && text.contains("as machine code ==") && text.contains("ret"),
        "{text}"
    );
    assert!(dumped(&["-Dsargasso.Dump", "-Dgraal.PrintGraph=Disable"]).1.is_empty());
}

#[test]
fn a_graal_users_habitual_line_works() {
    let folder = tempfile::tempdir().unwrap();
    let flags = ["-XX:+EnableJVMCI", "-XX:-TieredCompilation", "-XX:CompileOnly=Hot.mix", "-Xcomp", "-Dgraal.Dump=:5"];
    let run = Program::named("Hot").run_with(sargasso().current_dir(&folder).arg("java"), &flags, &[]).success();
    let named = run.errors.strip_prefix("Sargasso writes dumps to ").unwrap_or_else(|| panic!("{run}")).trim_end();
    assert!(run.out.ends_with(HOT_OUTPUT) && named.starts_with("graal_dumps/"), "{run}");
    let graphs = bgv::read(&fs::read(&dumps_in(&folder.path().join(named))[0]).unwrap());
    assert!(graphs[0].group == "Hot.mix" && graphs.len() > 30);
}

#[test]
fn graphs_stream_to_a_listener() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = format!("-Dsargasso.PrintGraphPort={}", listener.local_addr().unwrap().port());
    // The dumps are small, so they wait in the kernel until the JVM has ended.
    let (run, files) = dumped(&["-Dsargasso.Dump", "-Dsargasso.PrintGraph=Network", &port]);
    listener.set_nonblocking(true).unwrap();
    let group = |mut stream: std::net::TcpStream| {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        bgv::read(&bytes).remove(0).group
    };
    let mut groups: Vec<_> = listener.incoming().map_while(Result::ok).map(group).collect();
    groups.sort();
    assert!(
        groups == ["Hot.mix", "Hot.twice"] && files.is_empty() && run.errors.starts_with("Sargasso statistics"),
        "{run}"
    );
}

#[test]
fn without_a_listener_there_is_one_warning_and_files() {
    // This port is the test's own for as long as the connection lasts, and nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connection = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let port = connection.local_addr().unwrap().port();
    let (run, files) =
        dumped(&["-Dgraal.Dump", "-Dgraal.PrintGraph=Network", &format!("-Dgraal.PrintGraphPort={port}")]);
    assert_eq!(run.errors.matches(&format!("cannot send graphs to 127.0.0.1:{port}")).count(), 1, "{run}");
    assert_eq!(names(&files), ["Hot.mix.bgv", "Hot.twice.bgv"]);
}

#[test]
fn a_folder_that_cannot_be_written_is_one_warning() {
    let run = hot(&["-Dsargasso.Dump=true", "-Dsargasso.DumpPath=/dev/null/dumps"]).expect(HOT_OUTPUT);
    assert_eq!(run.errors.matches("Sargasso cannot write dumps to /dev/null/dumps").count(), 1, "{run}");
}

/// A limit on the size of files stands in for a full disk.
#[test]
fn a_dump_that_does_not_fit_is_one_warning_and_leaves_no_part() {
    let (folder, program) = (tempfile::tempdir().unwrap(), Program::named("Hot"));
    let flags = crate::harness::run(sargasso().arg("flags")).success().out;
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "ulimit -f 4 && exec \"$@\"", "sh"])
        .arg(crate::harness::JDK.tool("java"))
        .env("JDK_JAVA_OPTIONS", flags);
    let path = format!("-Dsargasso.DumpPath={}", folder.path().display());
    let flags = [crate::options::ONLY_TWO, &["-XX:-UsePerfData", "-Dsargasso.Dump=:3", &path]].concat();
    let run = program.run_with(&mut limited, &flags, &[]).success();
    assert!(run.out == HOT_OUTPUT && run.errors.matches("Sargasso cannot write dumps").count() == 1, "{run}");
    assert_eq!(dumps_in(folder.path()), [""; 0].map(PathBuf::from));
}

#[test]
fn dumping_leaves_the_code_as_it_is() {
    let sizes = |flags: &[&str]| dumped(flags).0.errors.lines().find(|line| line.contains("code")).unwrap().to_owned();
    assert_eq!(sizes(&[]), sizes(&["-Dsargasso.Dump=:3", "-Dsargasso.CheckReplay=true"]));
}
