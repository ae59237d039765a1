//! What keeps classes, methods and objects alive while a thread compiles.

use crate::jni::heap;
use crate::natives::Natives;
use hashbrown::HashSet;
use sargasso_hotspot::Address;
use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Default)]
struct Held {
    metadata: Vec<Address>,
    objects: Vec<Address>,
    classes: HashSet<Address>,
}

thread_local!(static HELD: RefCell<Held> = RefCell::default());

/// Takes over the handle of a method or a constant pool.
pub fn hold_metadata(handle: Address) {
    HELD.with_borrow_mut(|held| held.metadata.push(handle));
}

/// Takes over the handle of an object.
pub fn hold_object(handle: Address) {
    HELD.with_borrow_mut(|held| held.objects.push(handle));
}

/// A class comes without a handle. One to its mirror keeps it loaded.
///
/// # Safety
/// HotSpot is in the middle of handing the class over, and so keeps it loaded.
pub unsafe fn hold_class(natives: &Natives, class: Address) {
    if HELD.with_borrow_mut(|held| held.classes.insert(class)) {
        // SAFETY: the class is loaded. Making the mirror's wrapper calls `hold_object`.
        heap::in_frame(|| _ = unsafe { natives.mirror.call([heap::NULL, class]) });
    }
}

/// Lets go of all that this thread holds.
pub fn release(natives: &Natives) {
    HELD.with_borrow_mut(|held| {
        held.classes.clear();
        for handle in held.metadata.drain(..) {
            // SAFETY: the handle is ours until its first word is zero.
            unsafe { AtomicU64::from_ptr(std::ptr::with_exposed_provenance_mut(handle as usize)) }
                .store(0, Ordering::Release);
        }
        // SAFETY: each handle is ours, and is cleared once. Neither method calls back.
        unsafe {
            held.objects.drain(..).for_each(|handle| _ = natives.clear_handle.call([handle]));
            _ = natives.release_handles.call([]);
        }
    });
}
