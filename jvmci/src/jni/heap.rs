//! The pretend VM's objects. They are only messages between HotSpot and the compiler, so each thread has a stack of
//! them.

use smallvec::SmallVec;
use std::cell::RefCell;

/// A `jobject`: one more than the object's place on its thread's stack, or a constant below.
pub type Handle = u64;

pub const NULL: Handle = 0;
/// The `HotSpotJVMCIRuntime`, which also serves as the compiler.
pub const RUNTIME: Handle = u64::MAX;
/// The `JavaConstant` of the null reference.
pub const NULL_CONSTANT: Handle = u64::MAX - 1;
/// The `JavaConstant` of no value.
pub const ILLEGAL_CONSTANT: Handle = u64::MAX - 2;

/// An instance, an array or a string.
#[derive(Default)]
pub struct Object {
    /// Its class's name without the package. Empty for an array.
    pub class: &'static str,
    /// A field that was never set is zero.
    fields: SmallVec<[(&'static str, u64); 3]>,
    /// An array's elements, or a string's modified UTF-8.
    pub bytes: Vec<u8>,
    /// The size of an element.
    pub width: usize,
}

#[derive(Default)]
struct Heap {
    objects: Vec<Object>,
    /// The height of the stack where each local frame began.
    frames: Vec<usize>,
    exception: Option<String>,
}

thread_local!(static HEAP: RefCell<Heap> = RefCell::default());

fn add(object: Object) -> Handle {
    HEAP.with_borrow_mut(|heap| {
        heap.objects.push(object);
        heap.objects.len() as Handle
    })
}

pub fn instance(class: &'static str, fields: &[(&'static str, u64)]) -> Handle {
    add(Object { class, fields: SmallVec::from_slice(fields), ..Object::default() })
}

pub fn array(bytes: Vec<u8>, width: usize) -> Handle {
    add(Object { bytes, width, ..Object::default() })
}

pub fn raw_string(bytes: &[u8]) -> Handle {
    add(Object { class: "String", bytes: bytes.to_vec(), width: 1, ..Object::default() })
}

pub fn string(text: &str) -> Handle {
    raw_string(&cesu8::to_java_cesu8(text))
}

/// Works on an object. Null and the constants have no class, no fields and no elements.
pub fn with<T>(handle: Handle, body: impl FnOnce(&mut Object) -> T) -> T {
    HEAP.with_borrow_mut(|heap| match heap.objects.get_mut(handle.wrapping_sub(1) as usize) {
        Some(object) => body(object),
        None => body(&mut Object::default()),
    })
}

pub fn class(handle: Handle) -> &'static str {
    with(handle, |object| object.class)
}

pub fn get(handle: Handle, field: &str) -> u64 {
    with(handle, |object| object.fields.iter().rfind(|(name, _)| *name == field).map_or(0, |&(_, value)| value))
}

pub fn set(handle: Handle, field: &'static str, value: u64) {
    with(handle, |object| object.fields.push((field, value)));
}

/// Empties an array of bytes.
pub fn take_bytes(handle: Handle) -> Vec<u8> {
    with(handle, |object| std::mem::take(&mut object.bytes))
}

/// The elements of an array, without their signs.
pub fn elements(handle: Handle) -> Vec<u64> {
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
    with(handle, |object| object.bytes.chunks_exact(object.width.max(1)).map(number).collect())
}

/// The text of modified UTF-8. Bytes that are no text, such as half of a surrogate pair, are escaped, so names stay
/// apart.
pub fn decode(bytes: &[u8]) -> String {
    cesu8::from_java_cesu8(bytes).map_or_else(|_| bytes.escape_ascii().to_string(), String::from)
}

pub fn text(handle: Handle) -> String {
    with(handle, |object| decode(&object.bytes))
}

pub fn push_frame() {
    HEAP.with_borrow_mut(|heap| heap.frames.push(heap.objects.len()));
}

/// Frees the objects of the innermost frame, unless one of them must outlive it.
pub fn pop_frame(keeps_objects: bool) {
    HEAP.with_borrow_mut(|heap| {
        if let Some(height) = heap.frames.pop().filter(|_| !keeps_objects) {
            heap.objects.truncate(height);
        }
    });
}

/// Runs `body`, and frees the objects that were made meanwhile.
pub fn in_frame<T>(body: impl FnOnce() -> T) -> T {
    push_frame();
    let result = body();
    pop_frame(false);
    result
}

pub fn throw(message: String) {
    HEAP.with_borrow_mut(|heap| heap.exception = Some(message));
}

pub fn has_exception() -> bool {
    HEAP.with_borrow(|heap| heap.exception.is_some())
}

pub fn take_exception() -> Option<String> {
    HEAP.with_borrow_mut(|heap| heap.exception.take())
}
