//! The dumps of a JIT's compilations.

use crate::examples::custom_node::SaturatingSub;
use sargasso::view::{Dump, Format, Show};
use sargasso::{FunctionBuilder, Jit, Options, Place, Type};
use std::sync::mpsc;

fn dumping() -> (Jit, mpsc::Receiver<Dump>) {
    let (sender, dumps) = mpsc::channel();
    (Jit::with_options(Options::default().on_dump(move |dump| sender.send(dump).unwrap())).unwrap(), dumps)
}

#[test]
fn a_dump_has_a_kind_of_another_crates_until_that_is_lowered() {
    let (jit, dumps) = dumping();
    let build = |b: &FunctionBuilder| {
        let [x, y] = b.parameters().map(|value| b.input(value));
        b.ret(b.node(SaturatingSub { x, y }));
    };
    let line = line!() - 2;
    jit.compile::<fn(i64, i64) -> i64>("saturate", build).unwrap();
    let mut dump = dumps.recv().unwrap();
    let has_kind = |step| dump.after(step).unwrap().svg(Show::default()).contains(" SaturatingSub</text>");
    assert_eq!(["parse", "high", "lower-custom"].map(has_kind), [true, true, false]);
    assert!(String::from_utf8_lossy(&dump.bgv().unwrap()).contains("SaturatingSubNode"));
    assert!(dump.steps().last().is_some_and(|step| step.name == "emit" && step.time.is_some()));
    dump.add_source(file!(), include_str!("dumps.rs"));
    assert!(dump.html().contains(&format!(r#""line":"tests/it/dumps.rs:{line}","text":"b.ret(b.node(Sat"#)));
}

#[test]
fn an_inlined_function_keeps_its_own_lines() {
    let (jit, dumps) = dumping();
    let (square, line) = (
        jit.compile::<fn(i32) -> i32>("square", |b| {
            b.inline_always();
            b.ret(b.mul(b.parameter(0), b.parameter(0)));
        }),
        line!() - 2,
    );
    let square = square.unwrap();
    jit.compile::<fn(i32) -> i32>("caller", |b| b.ret(b.call(&square, [b.parameter(0)]))).unwrap();
    let page = dumps.try_iter().last().unwrap().html();
    let place = page.split(r#"{"name":"square","#).skip(1).find(|place| place.contains(&format!("dumps.rs:{line}\"")));
    assert!(place.is_some() && page.contains(r#""callee":"square","isInlined":true"#));
}

/// Neighbouring accesses become pairs on AArch64, which noting their origins must not prevent.
#[test]
fn dumping_leaves_the_code_as_it_is() {
    let code = |jit: Jit| {
        let copy = jit.compile::<fn(*mut i64)>("swap", |b| {
            let places = [0, 8].map(|offset| Place::at(b.parameter(0)).offset(offset));
            let [first, second] = places.map(|place| b.load(Type::I64, place));
            b.store(places[0], second);
            b.store(places[1], first);
            b.ret_void();
        });
        copy.unwrap().code().unwrap().disassemble()
    };
    let (jit, dumps) = dumping();
    let plain = code(Jit::new().unwrap());
    assert_eq!(code(jit), plain);
    let text = dumps.recv().unwrap().text();
    assert!(plain.lines().all(|line| text.contains(line)), "{text}");
}

#[test]
fn saving_stays_in_its_folder_and_overwrites_nothing() {
    let ((jit, dumps), folder) = (dumping(), tempfile::tempdir().unwrap());
    jit.compile::<fn()>(&format!("../{}", "é".repeat(300)), |b| b.ret_void()).unwrap();
    let dump = dumps.recv().unwrap();
    let files = [(); 2].map(|()| dump.save(folder.path(), "", Format::Text).unwrap());
    assert!(files[0] != files[1] && files.iter().all(|file| file.parent() == Some(folder.path())));
    assert_eq!(std::fs::read_to_string(&files[1]).unwrap(), dump.text());
}
