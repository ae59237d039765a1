//! What Rust code sees of the compiled code that has called it.

use crate::CallError;
use crate::activation::{Activation, Failure};
use crate::host::Arguments;
use sargasso_frontend::Reference;
use sargasso_ir::ValueClass;
use sargasso_ir::nodes::Fail;
use std::ptr;
use std::sync::atomic::Ordering;

/// The compiled frames of this thread, while they wait for your closure.
pub struct Caller<'a>(pub(crate) &'a Activation<'a>);

impl Caller<'_> {
    /// The content of a pinned register. The first suits a pointer to your VM.
    ///
    /// # Panics
    /// If `index` is 4 or more.
    #[inline]
    pub fn pinned<T>(&self, index: usize) -> *mut T {
        ptr::with_exposed_provenance_mut(self.0.pinned_cell(index).get() as usize)
    }

    /// Changes a pinned register, for the compiled code too.
    ///
    /// # Panics
    /// Unless `index` is 1, 2 or 3.
    pub fn set_pinned<T>(&self, index: usize, pointer: *mut T) {
        assert!(index > 0, "the first pinned register never changes");
        self.0.pinned_cell(index).set(pointer.expose_provenance() as u64);
    }

    /// Shows your collector every reference but null that this thread's compiled frames will use again, and lets it
    /// change them. The arguments of your closures, and the values of deoptimized frames, are yours to keep.
    ///
    /// # Panics
    /// If a frame is at no safepoint: in a native call, or in a `StubCall`.
    pub fn visit_roots(&self, mut visit: impl FnMut(&mut Reference)) {
        for root in self.roots() {
            // SAFETY: the root is in a waiting frame, and nothing else refers to it meanwhile.
            unsafe {
                let mut reference = root.read();
                visit(&mut reference);
                root.write(reference);
            }
        }
    }

    /// The places that [`Caller::visit_roots`] visits, for a collector on another thread. They are good until your
    /// closure returns.
    ///
    /// # Panics
    /// As [`Caller::visit_roots`].
    pub fn roots(&self) -> Vec<*mut Reference> {
        let mut roots = Vec::new();
        for activation in self.0.all() {
            assert!(activation.exit.get().is_some(), "roots cannot be found while compiled code is in a native call");
            // SAFETY: the interpreter withdraws its list before it returns.
            roots.extend(unsafe { &*activation.interpreted.get() });
            for frame in activation.frames().skip(activation.is_abandoned.get().into()) {
                let debug = frame.compiled.debug_at(frame.offset).expect("roots cannot be found in a `StubCall`");
                let cells = frame.compiled.code.references(debug).iter().filter_map(|&place| frame.cell(place));
                roots.extend(cells.map(|cell| cell.as_ptr().cast::<Reference>()));
            }
        }
        // SAFETY: as in `visit_roots`.
        roots.retain(|root| unsafe { root.read() } != Reference::NULL);
        roots
    }

    /// The names of the functions that have a frame on this thread, innermost first, closures among them.
    pub fn backtrace(&self) -> Vec<String> {
        let of_activation = |activation: &'_ Activation<'_>| {
            // SAFETY: a definition lasts while it runs.
            let host = unsafe { activation.host.get().as_ref() }.filter(|_| activation.exit.get().is_some());
            let definitions = host.into_iter().chain(activation.frames().map(|frame| frame.definition));
            definitions.map(|definition| definition.name.to_string()).collect::<Vec<_>>()
        };
        self.0.all().flat_map(of_activation).collect()
    }

    pub(crate) fn stop_if_asked(&self) {
        let is_asked = self.0.jit.safepoint_requests.load(Ordering::Acquire) > 0;
        self.0.jit.options.on_safepoint.iter().filter(|_| is_asked).for_each(|handler| handler(self));
    }

    pub(crate) fn call_stub(&self, number: u32, mut arguments: Arguments<'_>) -> Result<u64, CallError> {
        if let Some(stub) = self.0.jit.options.stub_numbered(number).map_err(CallError::Interpreter)? {
            return (stub.closure)(self, arguments);
        }
        let trap = Fail::trap(arguments.next(ValueClass::I64), arguments.next(ValueClass::I64));
        self.0.hold(Failure::Error(CallError::of_failure(trap)));
        Ok(0)
    }
}
