//! Every mistake in `tests/ui` must give the error in the `.stderr` file beside it. `SARGASSO_BLESS=1` rewrites those.
//!
//! The cases are checked against the IR crate that this test is linked with, as a scratch project would build bevy_ecs
//! again. Only each error's place and headline are kept, since the notes change from one compiler to the next.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// The last build of the IR crate before this test's.
fn ir_library() -> PathBuf {
    let test = env::current_exe().unwrap();
    let built = |path: &PathBuf| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let is_ir = |name: &str| name.starts_with("libsargasso_ir-") && name.ends_with(".rlib");
    files_in(test.parent().unwrap())
        .filter(|path| is_ir(&path.file_name().unwrap().to_string_lossy()) && built(path) <= built(&test))
        .max_by_key(built)
        .expect("the IR crate is built beside this test")
}

/// The compiler's errors, one a line.
fn check(case: &Path, library: &Path) -> String {
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=short", "--cap-lints=allow"])
        .args(["--out-dir", env!("CARGO_TARGET_TMPDIR")])
        .arg(format!("--extern=sargasso_ir={}", library.display()))
        .arg(format!("-Ldependency={}", library.parent().unwrap().display()))
        .arg(case)
        .output()
        .expect("the compiler runs");
    assert!(!output.status.success(), "{} compiles", case.display());
    String::from_utf8(output.stderr).unwrap()
}

/// An error beneath the line that it points at, if that is in the case.
fn locate(error: &str, case: &Path, source: &str) -> Option<String> {
    let mut parts = error.strip_prefix(case.to_str()?)?.splitn(5, ':').skip(1);
    let [line, column] = [parts.next()?, parts.next()?].map(|number| number.parse::<usize>().unwrap());
    let message = parts.nth(1)?.replace(" evaluation panicked:", "");
    // In a type or evaluation error, the compiler's label follows the headline.
    let headline = if error.contains("error[") { message.split(": ").next()? } else { &message };
    Some(format!("{}\n{:>column$}{headline}\n", source.lines().nth(line - 1)?, "^"))
}

fn report(case: &Path, library: &Path) -> String {
    let (source, errors) = (fs::read_to_string(case).unwrap(), check(case, library));
    let mut entries = Vec::new();
    for error in errors.lines().filter(|line| line.contains("error") && !line.starts_with("error: aborting")) {
        let entry = locate(error, case, &source).unwrap_or_else(|| panic!("an error points outside its case: {error}"));
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }
    entries.join("\n")
}

#[test]
fn mistakes_are_reported_where_they_are_made() {
    let library = ir_library();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ui");
    let cases: Vec<_> = files_in(&folder).filter(|path| path.extension().is_some_and(|end| end == "rs")).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let (found, expectation) = (report(&case, &library), case.with_extension("stderr"));
        if env::var_os("SARGASSO_BLESS").is_some() {
            fs::write(&expectation, &found).unwrap();
        }
        let expected = fs::read_to_string(&expectation).unwrap_or_default();
        assert!(found == expected, "{} gives\n\n{found}\ninstead of\n\n{expected}", case.display());
    }
}
