//! The pretend Java VM: as much of JNI as HotSpot uses.

pub mod arguments;
mod functions;
pub mod heap;

pub use functions::{ENV, Env, registered};

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicI64, Ordering};

const JNI_OK: i32 = 0;

/// What a `jclass`, a `jfieldID` or a `jmethodID` points to. HotSpot keeps them for the life of the process.
pub struct Member {
    /// The class's name without its package.
    pub class: &'static str,
    /// Empty for the class itself.
    pub name: &'static str,
    pub signature: &'static str,
}

type Attach = extern "C" fn(&JavaVm, &mut MaybeUninit<&'static Env>) -> i32;

/// The invocation interface. The VM has no state of its own, so every thread is always attached.
#[repr(C)]
struct Invocation {
    /// Truffle takes the first for an isolate of Graal's, unless it is zero.
    reserved: [usize; 3],
    destroy: extern "C" fn() -> i32,
    attach: Attach,
    detach: extern "C" fn() -> i32,
    get_env: Attach,
    attach_as_daemon: Attach,
}

#[repr(C)]
pub struct JavaVm(&'static Invocation);

static JAVA_VM: JavaVm = JavaVm(&Invocation {
    reserved: [0; 3],
    destroy,
    attach,
    detach: succeed,
    get_env: attach,
    attach_as_daemon: attach,
});

/// HotSpot calls it on a compiler thread whose queue has been empty for `JVMCICompilerIdleDelay`.
extern "C" fn destroy() -> i32 {
    crate::memory::release();
    JNI_OK
}

extern "C" fn succeed() -> i32 {
    JNI_OK
}

extern "C" fn attach(_: &JavaVm, env: &mut MaybeUninit<&'static Env>) -> i32 {
    env.write(&ENV);
    JNI_OK
}

#[repr(C)]
struct JavaVmOption {
    name: *const c_char,
    extra: *mut c_void,
}

#[repr(C)]
pub struct InitArguments {
    version: i32,
    count: i32,
    options: *const JavaVmOption,
}

/// The library's entry. HotSpot calls it again whenever a compiler thread wakes after being idle.
///
/// # Safety
/// The pointers are as JNI specifies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn JNI_CreateJavaVM(
    vm: *mut &'static JavaVm,
    env: *mut &'static Env,
    arguments: &InitArguments,
) -> i32 {
    static NEXT_ID: AtomicI64 = AtomicI64::new(1);
    // SAFETY: the caller passes places for both results, and `count` named options. `_javavm_id` points to a `jlong`.
    unsafe {
        vm.write(&JAVA_VM);
        env.write(&ENV);
        let options = std::slice::from_raw_parts(arguments.options, arguments.count as usize);
        if let Some(id) = options.iter().find(|option| CStr::from_ptr(option.name) == c"_javavm_id") {
            id.extra.cast::<i64>().write(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        }
    }
    JNI_OK
}
