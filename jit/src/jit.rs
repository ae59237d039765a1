//! The entry to the library.

use crate::cycles::Cycles;
use crate::machine::{Features, MISSING_FEATURES, PINNED};
use crate::slot::Slot;
use crate::{Error, Function, HostFunction, Options, compile};
use sargasso_frontend::{FunctionBuilder, FunctionType, Signature};
use sargasso_phases::suites;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

/// What a JIT's functions share.
pub struct Shared {
    pub options: Options,
    pub features: Features,
    pub pinned_registers: u8,
    /// The names of the phases that the embedder has added.
    pub foreign_phases: Vec<&'static str>,
    /// The word that polls test.
    pub safepoint_requests: AtomicU32,
    /// Whether any function has had a body that callers may copy.
    pub has_inlinable: AtomicBool,
    pub cycles: Cycles,
    pub definitions: AtomicUsize,
    pub code_bytes: AtomicUsize,
}

impl Shared {
    /// What sets its functions' fingerprints apart from those of another JIT.
    pub fn tag(&self) -> u64 {
        std::ptr::from_ref(self).addr() as u64
    }
}

/// Compiles functions that can call each other.
///
/// Its clones are the same JIT, and any number of threads can compile with it at once. Its functions may outlive it.
#[derive(Clone)]
pub struct Jit(pub(crate) Arc<Shared>);

/// What a [`Jit`] holds at one moment.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Statistics {
    /// The definitions that are not freed yet.
    pub definitions: usize,
    /// The executable memory that they take.
    pub code_bytes: usize,
}

/// While it lasts, every thread that runs the JIT's code calls [`Options::on_safepoint`] at each of its polls.
#[must_use = "the request ends when it is dropped"]
pub struct SafepointRequest(Arc<Shared>);

impl Drop for SafepointRequest {
    fn drop(&mut self) {
        self.0.safepoint_requests.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Jit {
    /// A JIT with the default options.
    ///
    /// # Errors
    /// If the processor lacks what all compiled code needs.
    pub fn new() -> Result<Self, Error> {
        Self::with_options(Options::default())
    }

    /// A JIT with these options.
    ///
    /// # Errors
    /// As [`Jit::new`], or if an option is wrong.
    pub fn with_options(options: Options) -> Result<Self, Error> {
        let features = Features::detect().ok_or_else(|| Error::Unsupported(MISSING_FEATURES.into()))?;
        let pinned_registers = options.runtime.pinned_registers();
        if usize::from(pinned_registers) > PINNED.len() {
            return Err(Error::Unsupported(format!(
                "a runtime can pin {} registers, not {pinned_registers}",
                PINNED.len()
            )));
        }
        let mut foreign_phases = Vec::new();
        if !options.suite_edits.is_empty() {
            let own = suites::all().all_names();
            foreign_phases.extend(options.suite()?.all_names().into_iter().filter(|name| !own.contains(name)));
        }
        let (safepoint_requests, has_inlinable, cycles, definitions, code_bytes) = Default::default();
        let shared = Shared {
            options,
            features,
            pinned_registers,
            foreign_phases,
            safepoint_requests,
            has_inlinable,
            cycles,
            definitions,
            code_bytes,
        };
        Ok(Self(Arc::new(shared)))
    }

    /// Compiles the function that `body` builds: `jit.compile::<fn(i32) -> i32>("twice", |b| ...)`.
    ///
    /// # Errors
    /// The first mistake in building it, or what stopped the compiler.
    #[track_caller]
    pub fn compile<F: FunctionType>(
        &self,
        name: &str,
        body: impl FnOnce(&FunctionBuilder<'_, '_>),
    ) -> Result<Function<F>, Error> {
        let function = self.declare(name);
        function.define(body).map(|_| function)
    }

    /// Makes a closure a function that compiled code can call.
    ///
    /// # Errors
    /// If the system has no memory for code.
    pub fn host<F: FunctionType>(&self, name: &str, closure: impl HostFunction<F>) -> Result<Function<F>, Error> {
        let function = self.declare(name);
        function.define_host(closure).map(|_| function)
    }

    /// A function that code can call before it is defined, as recursion needs. Names need not differ.
    pub fn declare<F: FunctionType>(&self, name: &str) -> Function<F> {
        Function::new(Slot::new(self.0.clone(), name, Signature::of::<F>()))
    }

    /// As [`Jit::declare`], with a signature that is known only at run time.
    pub fn declare_dynamic(&self, name: &str, signature: Signature) -> Function {
        Function::new(Slot::new(self.0.clone(), name, signature))
    }

    /// Compiles all functions of a graph text, and returns them in order. They can call each other and `imports` by
    /// name.
    ///
    /// # Errors
    /// What is wrong with the text and where, or what stopped the compiler.
    pub fn load(&self, text: &str, imports: &[Function]) -> Result<Vec<Function>, Error> {
        compile::from_text(self, text, imports)
    }

    /// Asks the threads that run this JIT's code to stop at their next poll.
    pub fn request_safepoint(&self) -> SafepointRequest {
        self.0.safepoint_requests.fetch_add(1, Ordering::SeqCst);
        SafepointRequest(self.0.clone())
    }

    /// Frees at once the functions that only call each other. That otherwise happens as further handles are dropped,
    /// and with the last.
    pub fn free_cycles(&self) {
        self.0.cycles.collect();
    }

    /// How much code is alive.
    pub fn statistics(&self) -> Statistics {
        let [definitions, code_bytes] =
            [&self.0.definitions, &self.0.code_bytes].map(|count| count.load(Ordering::Relaxed));
        Statistics { definitions, code_bytes }
    }
}

impl std::fmt::Debug for Jit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Jit").field(&self.statistics()).finish()
    }
}
