//! The command: how it finds a JDK, what it hands over, and where it puts the library.

use crate::harness::{Program, in_project, run, sargasso, stock_java};
use rustix::process::{Pid, Signal, kill_process};
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

fn echo(arguments: &[&str]) -> Child {
    let mut command = sargasso();
    command.args(["java", "-cp"]).arg(Program::named("Echo").classes).arg("Echo").args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn arguments_streams_and_the_exit_status_pass_unchanged() {
    let mut child = echo(&["--", "--help", "", "two words", "$HOME", "'\""]);
    child.stdin.take().unwrap().write_all(b"input\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        "[--]\n[--help]\n[]\n[two words]\n[$HOME]\n['\"]\nready\ninput\nhook\n"
    );
    assert_eq!((&output.stderr[..], output.status.code()), (&b"input\n"[..], Some(42)));
}

#[test]
fn a_signal_reaches_the_program() {
    let mut child = echo(&[]);
    let (_open_input, mut out, mut text) =
        (child.stdin.take(), BufReader::new(child.stdout.take().unwrap()), String::new());
    out.read_line(&mut text).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    out.read_to_string(&mut text).unwrap();
    assert_eq!((&*text, child.wait().unwrap().code()), ("ready\nhook\n", Some(128 + 15)));
}

#[test]
fn help_after_java_is_javas() {
    assert_eq!(run(sargasso().args(["java", "--help"])).success().out, run(stock_java().arg("--help")).out);
    assert!(run(sargasso().arg("--help")).success().out.contains("flags"));
}

#[test]
fn the_example_runs_from_its_source() {
    let run = run(sargasso().args(["java", "-Dsargasso.Statistics=true"]).arg(in_project("examples/Anagrams.java")))
        .success();
    assert!(
        run.out.matches("38403 groups, the largest has 22 words").count() == 8 && run.count("installed") > 0,
        "{run}"
    );
}

/// A folder that looks like a JDK, whose `java` prints the folder's name.
fn fake_jdk(parent: &Path, name: &str, release: &str) -> PathBuf {
    let home = parent.join(name);
    fs::create_dir_all(home.join("bin")).unwrap();
    fs::write(home.join("release"), release).unwrap();
    // A script written by this process could still be open in a child that another test is starting.
    let script = "printf '#!/bin/sh\\necho %s\\n' \"$1\" > \"$2\" && chmod +x \"$2\"";
    run(Command::new("sh").args(["-c", script, "sh", name]).arg(home.join("bin/java"))).success();
    home
}

#[test]
fn the_jdk_is_java_home_then_the_path_then_a_usual_place() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let named = fake_jdk(root, "named", "JAVA_VERSION=\"25\"\r\n");
    let old = fake_jdk(root, "old", "JAVA_VERSION=\"17.0.25\"\n");
    let other_vm = fake_jdk(root, "other", "JAVA_VERSION=\"25.0.1\"\nJVM_VARIANT=\"Openj9\"\n");
    let linked = fake_jdk(root, "linked", "IMPLEMENTOR=\"Anyone\"\nJAVA_VERSION=\"25.0.3\"\n");
    fake_jdk(&root.join("[home]/.jdks"), "usual", "JAVA_VERSION=\"25.0.3\"\n");
    symlink(linked.join("bin/java"), root.join("java")).unwrap();
    let chosen = |home: &Path, path: &[&Path]| {
        run(sargasso()
            .arg("java")
            .env("JAVA_HOME", home)
            .env("PATH", std::env::join_paths(path).unwrap())
            .env("HOME", root.join("[home]")))
        .success()
        .out
    };
    assert_eq!(chosen(&named, &[root]), "named\n");
    assert_eq!(chosen(&old, &[&old.join("bin"), &other_vm.join("bin"), root]), "linked\n");
    assert_eq!(chosen(&root.join("missing"), &[&old.join("bin")]), "usual\n");
}

#[test]
fn the_flags_work_in_java_tool_options_whatever_the_path() {
    let folder = tempfile::tempdir().unwrap();
    let flags =
        run(sargasso().arg("flags").env("XDG_CACHE_HOME", folder.path().join("it's a \"cache\""))).success().out;
    let run = Program::named("Hot").run_with(
        stock_java().env("JAVA_TOOL_OPTIONS", flags),
        &["-Xbatch", "-Dsargasso.Statistics=true"],
        &[],
    );
    assert!(run.success().count("installed") > 0);
}

/// The library that the command names with this cache and this folder for temporary files.
fn library(cache: &Path, temporary: &Path) -> PathBuf {
    let flags = run(sargasso().arg("flags").env("XDG_CACHE_HOME", cache).env("TMPDIR", temporary)).success().out;
    Path::new(flags.split(' ').find_map(|flag| flag.strip_prefix("-XX:JVMCILibPath=")).unwrap())
        .join("libjvmcicompiler.so")
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn the_library_is_unpacked_privately_by_racing_commands_and_mended_if_damaged() {
    let cache = tempfile::tempdir().unwrap();
    let unpack = || library(cache.path(), cache.path());
    let files = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(unpack)).map(|thread| thread.join().unwrap()));
    let (file, folder) = (&files[0], files[0].parent().unwrap());
    let bytes = fs::read(file).unwrap();
    assert!(
        files.iter().all(|other| other == file)
            && file.starts_with(cache.path().canonicalize().unwrap().join("sargasso"))
    );
    assert_eq!(folder.file_name().unwrap(), &blake3::hash(&bytes).to_hex()[..32]);
    assert_eq!((mode(folder), mode(file), fs::read_dir(folder).unwrap().count()), (0o700, 0o600, 1));

    fs::write(file, &bytes[..1000]).unwrap();
    assert!(fs::read(unpack()).unwrap() == bytes);
}

#[test]
fn a_folder_that_others_can_write_to_is_never_used() {
    let (cache, temporary) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let folder = library(cache.path(), temporary.path()).parent().unwrap().to_owned();
    for open in [&folder, folder.parent().unwrap(), cache.path()] {
        fs::set_permissions(open, Permissions::from_mode(0o777)).unwrap();
        assert!(library(cache.path(), temporary.path()).starts_with(temporary.path().canonicalize().unwrap()));
        let run = run(sargasso().arg("flags").env("XDG_CACHE_HOME", cache.path()).env("TMPDIR", "/dev/null"));
        assert!(
            run.status.code() == Some(1) && run.out.is_empty() && run.errors.contains("other users can write to"),
            "{run}"
        );
        fs::set_permissions(open, Permissions::from_mode(0o700)).unwrap();
    }
}
