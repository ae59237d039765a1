//! The table of JNI functions. HotSpot calls them with arguments that JNI's specification allows.

use super::Member;
use super::arguments::{VaList, narrow};
use super::heap::{self, Handle, NULL};
use crate::upcalls;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::{Mutex, PoisonError};

/// One more than the last slot in JDK 25.
const SLOTS: usize = 237;

/// A `JNIEnv`. All threads share it, as their state is thread-local.
#[repr(C)]
pub struct Env(&'static Table);

#[repr(transparent)]
struct Table([*const (); SLOTS]);

// SAFETY: the pointers are those of functions.
unsafe impl Sync for Table {}

pub static ENV: Env = Env(&TABLE);

/// The signature and the address of each native method that HotSpot has registered.
static NATIVES: Mutex<BTreeMap<&str, (&str, usize)>> = Mutex::new(BTreeMap::new());

/// The signature and the address of one of HotSpot's native methods.
pub fn registered(name: &str) -> Option<(&'static str, usize)> {
    NATIVES.lock().unwrap_or_else(PoisonError::into_inner).get(name).copied()
}

/// A C string that is valid for the length of a call.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Text<'a>(Option<&'a c_char>);

impl<'a> Text<'a> {
    fn bytes(self) -> &'a [u8] {
        // SAFETY: only HotSpot makes a `Text`, of a terminated string.
        self.0.map_or(&[], |first| unsafe { CStr::from_ptr(first) }.to_bytes())
    }

    fn leak(self) -> &'static str {
        heap::decode(self.bytes()).leak()
    }
}

#[repr(C)]
struct NativeMethod<'a> {
    name: Text<'a>,
    signature: Text<'a>,
    address: usize,
}

macro_rules! table {
    ($($function:ident: $($slot:literal)*,)*) => {{
        let mut slots = [missing as *const (); SLOTS];
        $($(slots[$slot] = $function as *const ();)*)*
        Table(slots)
    }};
}

// A function serves all of its slots: a caller reads only as many bits of a result as its type has.
static TABLE: Table = table! {
    find_class: 6,
    throw_new: 14,
    exception_occurred: 15,
    exception_clear: 16 17,
    push_local_frame: 19,
    pop_local_frame: 20,
    same_reference: 21 25,
    ignore: 22 23,
    new_object: 29,
    new_box: 30,
    is_instance_of: 32,
    member: 33 94 113 144,
    call: 35 38 62 115 142,
    call_nonvirtual: 65 68 92,
    get_field: 95 96 98 100 101,
    set_field: 104 110,
    set_int_field: 109,
    get_static_field: 145,
    length: 164 168 171,
    new_string: 167,
    new_wide_array: 172 180,
    get_element: 173,
    set_element: 174,
    new_byte_array: 175 176,
    new_int_array: 179,
    get_region: 200 203 204,
    set_region: 207 208 211 212,
    register_natives: 215,
    get_string_region: 221,
    exception_check: 228,
};

extern "C" fn missing() {
    crate::startup::refuse("Sargasso lacks a JNI function that this build of the JDK calls.");
}

extern "C" fn ignore() {}

/// Each new Java VM asks for some classes again.
extern "C" fn find_class(_: &Env, name: Text<'_>) -> &'static Member {
    static CLASSES: Mutex<BTreeMap<Vec<u8>, &Member>> = Mutex::new(BTreeMap::new());
    CLASSES.lock().unwrap_or_else(PoisonError::into_inner).entry(name.bytes().to_vec()).or_insert_with(|| {
        let class = name.leak().trim_end_matches(';').rsplit('/').next().unwrap_or_default();
        Box::leak(Box::new(Member { class, name: "", signature: "" }))
    })
}

extern "C" fn member(_: &Env, class: &Member, name: Text<'_>, signature: Text<'_>) -> &'static Member {
    Box::leak(Box::new(Member { class: class.class, name: name.leak(), signature: signature.leak() }))
}

/// HotSpot asks for global references only to the classes and the runtime, which never die.
extern "C" fn same_reference(_: &Env, object: Handle) -> Handle {
    object
}

extern "C" fn throw_new(_: &Env, class: &Member, message: Text<'_>) -> i32 {
    heap::throw(format!("{}: {}", class.class, heap::decode(message.bytes())));
    0
}

extern "C" fn exception_check() -> bool {
    heap::has_exception()
}

extern "C" fn exception_occurred() -> Handle {
    if heap::has_exception() { heap::instance("Throwable", &[]) } else { NULL }
}

extern "C" fn exception_clear() {
    heap::take_exception();
}

extern "C" fn push_local_frame() -> i32 {
    heap::push_frame();
    0
}

extern "C" fn pop_local_frame(_: &Env, result: Handle) -> Handle {
    heap::pop_frame(result != NULL);
    result
}

unsafe extern "C" fn new_object(_: &Env, _: &Member, constructor: &Member, arguments: &mut VaList) -> Handle {
    // SAFETY: the arguments are the constructor's.
    upcalls::construct(constructor.class, &unsafe { arguments.read(constructor.signature) })
}

/// Only boxes are made from an array of arguments.
extern "C" fn new_box(_: &Env, _: &Member, constructor: &Member, value: &u64) -> Handle {
    heap::instance(constructor.class, &[("value", narrow(constructor.signature.as_bytes()[1].into(), *value))])
}

extern "C" fn is_instance_of(_: &Env, object: Handle, class: &Member) -> bool {
    object == NULL
        || std::iter::successors(Some(heap::class(object)), |class| upcalls::superclass(class))
            .any(|own| own == class.class)
}

unsafe extern "C" fn call(_: &Env, _: Handle, method: &Member, arguments: &mut VaList) -> u64 {
    // SAFETY: the arguments are the method's.
    upcalls::call(method, &unsafe { arguments.read(method.signature) })
}

unsafe extern "C" fn call_nonvirtual(
    env: &Env,
    this: Handle,
    _: &Member,
    method: &Member,
    arguments: &mut VaList,
) -> u64 {
    // SAFETY: as for `call`.
    unsafe { call(env, this, method, arguments) }
}

extern "C" fn get_field(_: &Env, object: Handle, field: &Member) -> u64 {
    heap::get(object, field.name)
}

extern "C" fn set_field(_: &Env, object: Handle, field: &Member, value: u64) {
    heap::set(object, field.name, value);
}

extern "C" fn set_int_field(_: &Env, object: Handle, field: &Member, value: i32) {
    heap::set(object, field.name, value as u64);
}

extern "C" fn get_static_field(_: &Env, _: &Member, field: &Member) -> Handle {
    upcalls::static_field(field)
}

/// A string's length is in bytes however it is asked for. HotSpot only passes it back to copy the whole string.
extern "C" fn length(_: &Env, object: Handle) -> i32 {
    heap::with(object, |object| object.bytes.len() / object.width.max(1)) as i32
}

extern "C" fn new_string(_: &Env, text: Text<'_>) -> Handle {
    heap::raw_string(text.bytes())
}

unsafe extern "C" fn get_string_region(env: &Env, string: Handle, start: i32, length: i32, to: *mut u8) {
    // SAFETY: the buffer has room for the text and its terminator.
    unsafe {
        get_region(env, string, start, length, to);
        to.add(length as usize).write(0);
    }
}

extern "C" fn new_byte_array(_: &Env, length: i32) -> Handle {
    heap::array(vec![0; length as usize], 1)
}

extern "C" fn new_int_array(_: &Env, length: i32) -> Handle {
    heap::array(vec![0; 4 * length as usize], 4)
}

extern "C" fn new_wide_array(_: &Env, length: i32) -> Handle {
    heap::array(vec![0; 8 * length as usize], 8)
}

fn with_region<T>(array: Handle, start: i32, length: i32, body: impl FnOnce(&mut [u8]) -> T) -> T {
    heap::with(array, |array| body(&mut array.bytes[start as usize * array.width..][..length as usize * array.width]))
}

extern "C" fn get_element(_: &Env, array: Handle, index: i32) -> Handle {
    with_region(array, index, 1, |bytes| bytes.first_chunk().map_or(NULL, |&bytes| Handle::from_le_bytes(bytes)))
}

extern "C" fn set_element(_: &Env, array: Handle, index: i32, element: Handle) {
    with_region(array, index, 1, |bytes| bytes.copy_from_slice(&element.to_le_bytes()));
}

unsafe extern "C" fn get_region(_: &Env, array: Handle, start: i32, length: i32, to: *mut u8) {
    // SAFETY: the buffer has room for the region.
    with_region(array, start, length, |bytes| unsafe { to.copy_from(bytes.as_ptr(), bytes.len()) });
}

unsafe extern "C" fn set_region(_: &Env, array: Handle, start: i32, length: i32, from: *const u8) {
    // SAFETY: the buffer holds the region.
    with_region(array, start, length, |bytes| unsafe { from.copy_to(bytes.as_mut_ptr(), bytes.len()) });
}

unsafe extern "C" fn register_natives(_: &Env, _: Handle, methods: *const NativeMethod<'_>, count: i32) -> i32 {
    let mut natives = NATIVES.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: there are `count` methods.
    for method in unsafe { std::slice::from_raw_parts(methods, count as usize) } {
        // Each new Java VM gets the first few again.
        if !natives.contains_key(&*heap::decode(method.name.bytes())) {
            natives.insert(method.name.leak(), (method.signature.leak(), method.address));
        }
    }
    0
}
