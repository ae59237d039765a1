//! What the system, perf and gdb see of compiled code.

use crate::support::{is_alone, run_alone};
use sargasso::{Jit, Options};

#[test]
fn code_is_never_writable_where_it_runs() {
    let function = Jit::new().unwrap().compile::<fn()>("empty", |b| b.ret_void()).unwrap();
    let address = function.code().unwrap().instructions().as_ptr().addr();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let holds_code = |line: &&str| {
        let mut bounds = line.split(['-', ' ']).map(|bound| usize::from_str_radix(bound, 16).unwrap());
        (bounds.next().unwrap()..bounds.next().unwrap()).contains(&address)
    };
    assert!(maps.lines().find(holds_code).unwrap().contains(" r-x") && !maps.contains(" rwx"), "{maps}");
}

#[test]
fn perf_finds_each_name_in_its_map() {
    let jit = Jit::with_options(Options::default().perf_map(true)).unwrap();
    let function = jit.compile::<fn()>("two\nlines", |b| b.ret_void()).unwrap();
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert_eq!(map, format!("{:x} 20 two lines\n", function.code().unwrap().instructions().as_ptr().addr()));
}

extern "C" fn stop() -> u8 {
    unsafe { libc::raise(libc::SIGTRAP) as u8 }
}

#[test]
#[cfg_attr(target_arch = "aarch64", ignore = "gdb would debug the emulator")]
fn gdb_shows_names_in_a_backtrace() {
    if is_alone() {
        let jit = Jit::with_options(Options::default().gdb(true)).unwrap();
        drop(jit.compile::<fn()>("long_gone", |b| b.ret_void()));
        let inner =
            jit.compile::<fn() -> u8>("guest_inner", |b| b.ret(b.call_native(stop as extern "C" fn() -> _, ())));
        let outer = jit.compile::<fn() -> u8>("guest_outer", |b| b.ret(b.call(&inner.unwrap(), ())));
        return assert_eq!(unsafe { outer.unwrap().call() }.unwrap(), 0);
    }
    let commands =
        ["gdb", "-nx", "-batch", "-ex", "run", "-ex", "backtrace", "-ex", "info address long_gone", "--args"];
    let output = run_alone(&commands);
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let places = ["in guest_inner", "in guest_outer", "gdb_shows_names_in_a_backtrace (", "No symbol \"long_gone\""];
    let found = places.map(|place| text.find(place));
    assert!(found[0].is_some() && found.is_sorted(), "{text}");
}
