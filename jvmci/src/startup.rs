//! Reads the VM's configuration, once a process, and refuses a VM that Sargasso cannot serve.

use crate::jni::heap::{self, Handle, NULL};
use crate::live::{self, LiveVm};
use crate::natives::{Native, Natives};
use sargasso_hotspot::{Jit, Unsupported, VmConfiguration};
use std::ffi::CStr;
use std::fmt::Display;
use std::io::Write;
use std::rc::Rc;
use std::sync::OnceLock;

pub struct Started {
    pub jit: Jit,
    pub natives: &'static Natives,
}

static STARTED: OnceLock<Started> = OnceLock::new();

pub fn started() -> Option<&'static Started> {
    STARTED.get()
}

pub fn start() {
    STARTED.get_or_init(|| {
        // A panic is reported as the reason why its method was refused.
        std::panic::set_hook(Box::new(|_| {}));
        // SAFETY: the library is never unloaded.
        unsafe { libc::atexit(report) };
        heap::in_frame(connect).unwrap_or_else(|reason| refuse(reason))
    });
}

/// Ends the process. HotSpot has no way to hear of an error here but a crash.
pub fn refuse(reason: impl Display) -> ! {
    _ = writeln!(std::io::stderr(), "{reason}");
    // SAFETY: it does not return. The VM's own exit handlers expect a VM that has started.
    unsafe { libc::_exit(1) }
}

/// Ends the process for a failure that has been reported, with the status that Graal has for that.
pub fn exit_for_failure() -> ! {
    report();
    // SAFETY: it does not return. The VM's own exit handlers expect its threads to have stopped.
    unsafe { libc::_exit(255) }
}

extern "C" fn report() {
    if let Some(report) = started().and_then(|started| started.jit.report()) {
        _ = std::io::stderr().write_all(report.as_bytes());
    }
}

fn connect() -> Result<Started, Unsupported> {
    let mut configuration = VmConfiguration { properties: properties(), ..VmConfiguration::default() };
    configuration.check_version()?;
    call(Native::find("registerNatives", "", 'V')?)?;
    let natives: &Natives = Box::leak(Box::new(Natives::find()?));
    let [fields, constants, addresses, _, intrinsics] = heap::elements(call(natives.configuration)?)[..] else {
        return Err(Unsupported("Sargasso cannot read the configuration of this build of the JDK.".to_owned()));
    };
    let pairs = [constants, addresses].map(heap::elements).concat();
    configuration.values.extend(heap::elements(fields).into_iter().map(field));
    configuration.values.extend(heap::elements(intrinsics).into_iter().filter_map(unnamed_intrinsic));
    configuration
        .values
        .extend(pairs.chunks_exact(2).map(|pair| (heap::text(pair[0]), heap::get(pair[1], "value") as i64)));
    // SAFETY: HotSpot has called on this thread, and nothing is released meanwhile.
    let vm = Rc::new(unsafe { LiveVm::new(natives) });
    Ok(Started { jit: Jit::new(configuration, vm, crate::memory::METER)?, natives })
}

fn call(native: Native<0>) -> Result<u64, Unsupported> {
    // SAFETY: it takes no arguments.
    unsafe { native.call([]) }.map_err(|message| Unsupported(format!("Sargasso cannot start: {message}.")))
}

/// An instance field's offset. For a static field its value, or its address if it is of a type that has none.
fn field(field: Handle) -> (String, i64) {
    let value = match ["value", "address"].map(|name| heap::get(field, name)) {
        [NULL, 0] => heap::get(field, "offset"),
        [NULL, address] => address,
        [boxed, _] => heap::get(boxed, "value"),
    };
    (heap::text(heap::get(field, "name")), value as i64)
}

/// The number of an intrinsic that stands for no method of the JDK, and so has a name in brackets.
fn unnamed_intrinsic(intrinsic: Handle) -> Option<(String, i64)> {
    let name = heap::text(heap::get(intrinsic, "name"));
    name.starts_with('<').then(|| (format!("vmIntrinsics::{name}"), heap::get(intrinsic, "id") as i64))
}

/// The system properties. A JDK that is too old to have this way of reading them gives none.
fn properties() -> Vec<(String, String)> {
    let Ok(first) = Native::find("readSystemPropertiesInfo", "L", 'J') else { return Vec::new() };
    let layout = heap::array(vec![0; 12], 4);
    // SAFETY: the method fills in the offsets of a node's fields, and returns the head of a list that is never freed.
    unsafe {
        let head = first.call([layout]).unwrap_or(0);
        let [next, key, value] = heap::elements(layout)[..] else { return Vec::new() };
        let text = |field| match live::read(field, 8) {
            0 => String::new(),
            address => {
                CStr::from_ptr(std::ptr::with_exposed_provenance(address as usize)).to_string_lossy().into_owned()
            }
        };
        let nodes = std::iter::successors(Some(head), |node| (*node != 0).then(|| live::read(node + next, 8)))
            .take_while(|&node| node != 0);
        nodes.map(|node| (text(node + key), text(node + value))).collect()
    }
}
