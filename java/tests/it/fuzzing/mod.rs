//! Damaged class files and jars give an error or a sound graph, never a panic or a hang. A seed decides all of a case.

mod mutations;

use crate::model::{self, Class};
use crate::{JDK, Optimizer, compile, is_soak, jar, open};
use fastrand::Rng;
use mutations::Mutant;
use ristretto_jimage::Image;
use sargasso_java::{ClassPath, ClassPathError, Metadata};
use sargasso_phases::PhaseError;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{env, fs, thread};
use tempfile::TempDir;

/// A case that takes longer counts as a hang.
const PATIENCE: Duration = Duration::from_secs(60);
/// How many files a case tries.
const STEPS: u64 = 40;
const MAX_FAILURES: usize = 20;
/// How many callers of the damaged method are compiled too, so that it gets inlined.
const MAX_CALLERS: usize = 2;

/// How far a file has come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Verdict {
    FileRefused,
    MethodRefused,
    Compiled,
}

type Counts = BTreeMap<Verdict, u64>;

struct Fuzzer {
    jdk: Rc<ClassPath>,
    image: Image,
    /// The image's names of the classes in `java.base`.
    jdk_classes: Vec<String>,
    sample_folder: TempDir,
    samples: Vec<Class>,
    scratch: TempDir,
    optimizer: Optimizer,
}

impl Fuzzer {
    fn new() -> Self {
        let (jdk, sample_folder) = (open(&[]), compile(&[("Sample.java", include_str!("Sample.java"))]));
        let read = |name| Class::read(&fs::read(sample_folder.path().join(name + ".class")).unwrap());
        let samples = jdk.with_entries(&[&sample_folder]).unwrap().classes_in(0).into_iter().map(read).collect();
        let image = Image::from_file(&JDK.home().join("lib/modules")).unwrap();
        let names = image.iter().flatten().map(|resource| resource.full_name());
        let mut jdk_classes: Vec<_> =
            names.filter(|name| name.starts_with("/java.base/java/") && name.ends_with(".class")).collect();
        jdk_classes.sort_unstable();
        let (scratch, optimizer) = (tempfile::tempdir().unwrap(), Optimizer::new());
        Self { jdk, image, jdk_classes, sample_folder, samples, scratch, optimizer }
    }

    /// A class of the JDK's gets another name, or the real one would hide it.
    fn jdk_class(&self, random: &mut Rng) -> Class {
        let mut class = Class::read(self.image.get_resource(random.choice(&self.jdk_classes).unwrap()).unwrap().data());
        let name = class.link(class.this, 0);
        class.pool[usize::from(name)] = model::utf8("Subject");
        class
    }

    fn any_class(&self, random: &mut Rng) -> Class {
        match random.u8(..8) {
            0..=2 => self.jdk_class(random),
            3 => random.choice(&self.samples).unwrap().clone(),
            // `Sample` itself has most of the methods.
            _ => self.samples[0].clone(),
        }
    }

    /// Damages a method step by step. A step stays if the method still compiles, so damage adds up.
    fn run(&mut self, seed: u64, counts: &mut Counts) {
        let random = &mut Rng::with_seed(seed);
        let (class, method, mut mutant) = loop {
            let class = self.any_class(random);
            if let Some(method) = random.choice(0..class.methods.len())
                && let Some(mutant) = Mutant::new(&class, method)
            {
                break (class, method, mutant);
            }
        };
        let methods: Vec<_> = [method].into_iter().chain(callers(&class, method).take(MAX_CALLERS)).collect();
        for _ in 0..STEPS {
            let next = mutant.mutated(random);
            let verdict = match random.u8(..12) {
                0 => self.judge("case.jar", &damaged_jar(random, &class), &methods),
                _ => {
                    let verdict = self.judge("case.class", &next.bytes(random), &methods);
                    mutant = if verdict == Verdict::Compiled { next } else { mutant };
                    verdict
                }
            };
            *counts.entry(verdict).or_default() += 1;
        }
    }

    fn judge(&mut self, file: &str, bytes: &[u8], methods: &[usize]) -> Verdict {
        let entry = self.scratch.path().join(file);
        fs::write(&entry, bytes).unwrap();
        self.compile_in(entry, methods).unwrap_or_else(|error| {
            assert!(!error.to_string().contains(char::is_control), "a message is not one plain line: {error:?}");
            Verdict::FileRefused
        })
    }

    /// Compiles the methods with these indices, and tells what became of the first.
    fn compile_in(&mut self, entry: PathBuf, indices: &[usize]) -> Result<Verdict, ClassPathError> {
        let classes = Rc::new(self.jdk.with_entries(&[&entry, self.sample_folder.path()])?);
        let Some(name) = classes.classes_in(0).pop() else { return Ok(Verdict::FileRefused) };
        let class = classes.load(&name)?;
        let mut methods: Vec<_> = indices.iter().filter_map(|&index| classes.methods_of(class).nth(index)).collect();
        if name.starts_with("Sample$") {
            let users = classes.load("Sample").into_iter().flat_map(|sample| classes.methods_of(sample));
            methods.extend(users.filter(|&id| matches!(&*classes.method(id).name, "shapes" | "pairs")));
        }
        let verdict = |method| match self.optimizer.run(&classes, method, None) {
            Ok(()) => Verdict::Compiled,
            Err(PhaseError::Bailout(_)) => Verdict::MethodRefused,
            Err(broken) => panic!("{broken}"),
        };
        Ok(methods.into_iter().map(verdict).collect::<Vec<_>>().first().copied().unwrap_or(Verdict::FileRefused))
    }
}

fn damaged_jar(random: &mut Rng, class: &Class) -> Vec<u8> {
    let file = String::from_utf8_lossy(&class.pool[usize::from(class.link(class.this, 0))][3..]) + ".class";
    let mut bytes = jar(&[("META-INF/MANIFEST.MF", b"Manifest-Version: 1.0\n"), (&file, &class.bytes())]);
    // The list of files is at the end.
    let mut end = bytes.split_off(if random.bool() { 0 } else { bytes.len() - 150 });
    mutations::damage(random, &mut end);
    [bytes, end].concat()
}

/// The methods that call one with the name of `callee`.
fn callers(class: &Class, callee: usize) -> impl Iterator<Item = usize> {
    let calls = move |instruction: &model::Instruction| {
        let member = instruction.constant().filter(|_| matches!(instruction.opcode, 0xb6..=0xb9));
        member.is_some_and(|member| class.link(class.link(member, 1), 0) == class.methods[callee].name)
    };
    (0..class.methods.len()).filter(move |&at| class.code(at).is_some_and(|code| code.instructions.iter().any(calls)))
}

/// Runs cases, and returns the verdicts and the seeds that fail. It announces each seed, and stops when nobody listens.
fn run_cases(seeds: impl Iterator<Item = u64>, started: &Sender<u64>) -> (Counts, Vec<u64>) {
    let (mut fuzzer, mut counts) = (Fuzzer::new(), Counts::new());
    let fails = |&seed: &u64| {
        let has_failed = catch_unwind(AssertUnwindSafe(|| fuzzer.run(seed, &mut counts))).is_err();
        if has_failed {
            eprintln!("to repeat that: cargo xtask fuzz classes --seed {seed} --minutes 0");
            fuzzer.optimizer = Optimizer::new();
        }
        has_failed
    };
    let failures = seeds.take_while(|&seed| started.send(seed).is_ok()).filter(fails).take(MAX_FAILURES).collect();
    (counts, failures)
}

/// Asserts that no case fails. They run on a thread of their own, so that a hang can be reported.
fn fuzz(seeds: impl Iterator<Item = u64> + Send + 'static) -> Counts {
    let (sender, started) = mpsc::channel();
    let worker = thread::spawn(move || run_cases(seeds, &sender));
    let mut running = started.recv().ok();
    while let Some(seed) = running {
        let next = started.recv_timeout(PATIENCE);
        assert!(next != Err(RecvTimeoutError::Timeout), "the case with the seed {seed} hangs");
        running = next.ok();
    }
    let (counts, failures) = worker.join().unwrap();
    println!("{} files: {counts:?}", counts.values().sum::<u64>());
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
    counts
}

#[test]
fn damaged_files_give_an_error_or_a_sound_graph() {
    let cases = if is_soak() { 1500 } else { 40 };
    let counts = fuzz(0..cases);
    assert!(counts.len() == 3 && counts.values().all(|&count| count > cases * STEPS / 20), "{counts:?}");
}

#[test]
#[ignore = "`cargo xtask fuzz classes` runs it"]
fn long_run() {
    let setting = |name| env::var(name).unwrap_or_else(|_| panic!("{name} is not set"));
    let first: u64 = setting("SARGASSO_FUZZ_SEED").parse().unwrap();
    let end = Instant::now() + Duration::from_secs_f64(60.0 * setting("SARGASSO_FUZZ_MINUTES").parse::<f64>().unwrap());
    fuzz((first..=u64::MAX).take_while(move |&seed| seed == first || Instant::now() < end));
}
