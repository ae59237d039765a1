//! Fetches other people's libraries. Only a soak does, as it needs Maven and its repository.

use crate::harness::{in_project, run};
use std::process::Command;
use tempfile::TempDir;

/// A folder with the jars that one of the POMs in `cli/tests/java` depends on.
pub fn fetch(pom: &str) -> TempDir {
    let (jars, mut maven) = (tempfile::tempdir().unwrap(), Command::new("mvn"));
    maven.args(["--batch-mode", "--quiet", "--file"]).arg(in_project(&format!("cli/tests/java/{pom}.pom")));
    maven.args(["dependency:copy-dependencies", "-Dmdep.stripVersion"]);
    run(maven.arg(format!("-DoutputDirectory={}", jars.path().display()))).success();
    jars
}
