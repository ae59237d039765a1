//! Facts that compiled code relies on until some thread says otherwise.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

/// Something that is true until it is invalidated, once and for good. Its clones are the same assumption.
#[derive(Clone, Debug)]
pub struct Assumption(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    name: String,
    is_valid: AtomicBool,
    dependents: Mutex<Vec<Weak<Validity>>>,
}

impl Assumption {
    /// A valid assumption. The name explains a deoptimization.
    pub fn new(name: impl Into<String>) -> Self {
        Self(Arc::new(Shared { name: name.into(), is_valid: true.into(), dependents: Mutex::default() }))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether it still holds.
    pub fn is_valid(&self) -> bool {
        self.0.is_valid.load(Ordering::Acquire)
    }

    /// Ends it, on any thread and without waiting for others. Code that relies on it deoptimizes where it next assumes
    /// anything, even if it is running.
    pub fn invalidate(&self) {
        let mut dependents = self.dependents();
        dependents.drain(..).filter_map(|code| code.upgrade()).for_each(|code| code.end(self));
        self.0.is_valid.store(false, Ordering::SeqCst);
    }

    fn dependents(&self) -> MutexGuard<'_, Vec<Weak<Validity>>> {
        self.0.dependents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add_dependent(&self, code: &Arc<Validity>) {
        let mut dependents = self.dependents();
        if !self.is_valid() {
            return code.end(self);
        }
        // Forgetting freed code when the list would grow takes constant time for each entry.
        if dependents.len() == dependents.capacity() {
            dependents.retain(|code| code.strong_count() > 0);
            let living = dependents.len();
            dependents.reserve(living);
        }
        if dependents.last().is_none_or(|last| last.as_ptr() != Arc::as_ptr(code)) {
            dependents.push(Arc::downgrade(code));
        }
    }
}

/// Whether all assumptions of one piece of code still hold.
#[derive(Default, Debug)]
pub struct Validity {
    has_ended: AtomicBool,
    cause: OnceLock<String>,
}

impl Validity {
    fn end(&self, cause: &Assumption) {
        self.cause.get_or_init(|| cause.name().to_owned());
        self.has_ended.store(true, Ordering::SeqCst);
    }

    /// The address of the byte that the code tests.
    pub fn flag(&self) -> u64 {
        self.has_ended.as_ptr().expose_provenance() as u64
    }

    /// The name of the first assumption that was invalidated, if one was.
    pub fn cause(&self) -> Option<&str> {
        self.cause.get().map(String::as_str)
    }
}
