//! A random program: many independent tests in one source file.

use crate::generator::test_class;
use fastrand::Rng;

/// The name of every program's main class.
pub const MAIN_CLASS: &str = "FuzzTests";

/// A Java program that prints one line for each of its tests: the name and a checksum.
#[derive(Clone, Debug)]
pub struct Program {
    seed: u64,
    tests: Vec<Test>,
}

#[derive(Clone, Debug)]
struct Test {
    name: String,
    class: String,
    /// The statement of `main` that runs it.
    run: String,
}

impl Program {
    /// The program of this seed.
    pub fn generate(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let tests = (0..rng.u32(30..=50)).map(|index| {
            let (name, arguments, receivers) = (format!("Test{index}"), rng.u32(..), rng.u32(1..=5));
            let run = format!("run(\"{name}\", new {name}(), {arguments}L, {receivers});\n");
            Test { class: test_class(&name, rng.u64(..)), name, run }
        });
        Self { seed, tests: tests.collect() }
    }

    /// The names of its tests, in the order in which they run.
    pub fn test_names(&self) -> Vec<&str> {
        self.tests.iter().map(|test| test.name.as_str()).collect()
    }

    /// The program with only these tests. Each prints what it prints in the whole.
    pub fn only(&self, names: &[&str]) -> Self {
        Self { seed: self.seed, tests: self.tests.iter().filter(|it| names.contains(&&*it.name)).cloned().collect() }
    }

    /// Its source, for a file named after [`MAIN_CLASS`].
    pub fn source(&self) -> String {
        let classes: String = self.tests.iter().map(|test| format!("{}\n", test.class)).collect();
        let runs: String = self.tests.iter().map(|test| test.run.as_str()).collect();
        let main = format!("public static void main(String[] args) {{\n{runs}}}\n");
        let tests = indent(&format!("public class {MAIN_CLASS} extends Fuzz {{\n{classes}{main}}}\n"));
        format!("// Seed {}\n{tests}\n{}", self.seed, include_str!("Fuzz.java"))
    }
}

fn indent(text: &str) -> String {
    let mut depth = 0;
    let indented = text.lines().map(|line| {
        depth -= usize::from(line.starts_with('}'));
        let margin = "    ".repeat(depth);
        depth += usize::from(line.ends_with('{'));
        format!("{margin}{line}").trim_end().to_owned() + "\n"
    });
    indented.collect()
}
