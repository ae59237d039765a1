//! The fuzzer's quick set. With `SARGASSO_SOAK` set, it is fifty times as large.

use sargasso::ir::nodes::{Add, Sub};
use sargasso::ir::{Graph, NodeId};
use sargasso::phases::{Phase, Query};
use sargasso::testing::Pipeline;
use sargasso_fuzz::Fuzzer;

fn seeds(first: u64, count: u64) -> std::ops::Range<u64> {
    first..first + count * if std::env::var_os("SARGASSO_SOAK").is_some() { 50 } else { 1 }
}

fn needs_no_layout(seed: u64) -> bool {
    !Fuzzer::text(seed).contains("NewObject")
}

#[test]
fn every_way_of_running_a_program_agrees_with_rust() {
    let fuzzer = Fuzzer::default();
    seeds(0, 1500).try_for_each(|seed| fuzzer.check(seed)).unwrap();
}

fn subtract_backward(differences: Query<(&NodeId, &Sub)>, mut g: Graph) {
    for (&id, &Sub { x, y }) in &differences {
        let wrong = g.add(Add { x, y });
        g.replace(id, wrong);
    }
}

#[test]
fn a_wrong_phase_is_found_and_its_program_shrunk() {
    let fuzzer = Fuzzer::new(|options| {
        options.phases(|suite| suite.insert_after("canonicalize", Phase::optional("wrong", subtract_backward)))
    });
    let failure = (0..200).find_map(|seed| fuzzer.check(seed).err()).expect("the fault is found");
    assert!(failure.problem.starts_with("optimized") && failure.text.contains("Sub("), "{failure:?}");
    assert!(failure.text.lines().count() < 40 && Fuzzer::text(failure.seed).lines().count() > 40, "{failure:?}");
    Pipeline::new([]).run(&failure.text).unwrap();
}

#[test]
fn the_text_of_a_program_reads_back_as_itself() {
    let mut reader = Pipeline::new([]);
    for seed in seeds(1_000_000, 300).filter(|&seed| needs_no_layout(seed)) {
        let first = reader.run(&Fuzzer::text(seed)).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let lines = |text: &str| text.lines().count();
        assert_eq!(lines(&first), lines(&Fuzzer::text(seed)), "seed {seed}");
        assert_eq!(reader.run(&first).unwrap(), first, "seed {seed}");
    }
}

/// Whatever the reader accepts, the phases can take.
#[test]
fn damaged_text_gives_an_error_and_no_panic() {
    let (mut pipeline, mut accepted) = (Pipeline::new(sargasso::phases::suites::all()), 0);
    for seed in seeds(2_000_000, 100).filter(|&seed| needs_no_layout(seed)) {
        let (text, mut rng) = (Fuzzer::text(seed), fastrand::Rng::with_seed(seed));
        let words: Vec<_> = text.split_inclusive([' ', '\n', '(', ',', ')']).collect();
        for _ in 0..40 {
            let (mut damaged, [at, other]) = (words.clone(), [(); 2].map(|()| rng.usize(..words.len())));
            let similar =
                words[other..].iter().find(|word| word.get(..1) == words[at].get(..1)).unwrap_or(&words[other]);
            damaged[at] = [similar, similar, similar, words[other], "", "-1", "_,", "é\""][rng.usize(..8)];
            match pipeline.run(&damaged.concat()) {
                Ok(_) => accepted += 1,
                Err(error) => {
                    assert!(!error.to_string().contains("broken after"), "seed {seed}: {error}\n{}", damaged.concat())
                }
            }
        }
    }
    assert!(accepted > 100);
}
