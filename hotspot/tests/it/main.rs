//! Tests of what needs no JVM. The `cli` package tests the rest in a real one.

mod options;

use sargasso_hotspot::{Answer, Jit, MemoryMeter, Question, Recorder, Vm, VmConfiguration};
use std::rc::Rc;

fn properties(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// Answers a read with its address.
struct Mirror;

impl Vm for Mirror {
    fn ask(&self, question: &Question) -> Answer {
        if let Question::Read { address, .. } = *question { Answer::Word(address) } else { Answer::Nothing }
    }
}

#[test]
fn another_jdk_is_refused_by_its_version_or_by_what_it_lacks() {
    let refusal = |pairs| {
        Jit::new(
            VmConfiguration { properties: properties(pairs), ..VmConfiguration::default() },
            Rc::new(Mirror),
            MemoryMeter { in_use: || 0, take_peak: || 0 },
        )
        .err()
        .unwrap()
        .0
    };
    assert_eq!(refusal(&[("java.vm.specification.version", "26")]), "Sargasso needs JDK 25, but this is JDK 26.");
    assert_eq!(refusal(&[]), "Sargasso needs JDK 25, but this is an older JDK.");
    assert!(refusal(&[("java.vm.specification.version", "25")]).starts_with("Sargasso needs `markWord::hash_shift`"));
}

#[test]
fn a_replay_answers_only_the_recorded_questions_in_their_order() {
    let (recorder, read) = (Recorder::new(Rc::new(Mirror)), |address| Question::Read { address, size: 8 });
    [8, 16].into_iter().for_each(|address| _ = recorder.ask(&read(address)));
    let replay = |addresses: &[u64]| {
        let replay = recorder.replay();
        (addresses.iter().map(|&address| replay.ask(&read(address))).collect::<Vec<_>>(), replay.was_followed())
    };
    assert_eq!(replay(&[8, 16]), (vec![Answer::Word(8), Answer::Word(16)], true));
    assert_eq!(replay(&[8]), (vec![Answer::Word(8)], false));
    assert_eq!(replay(&[16, 16]), (vec![Answer::Nothing, Answer::Word(16)], false));
}
