//! Keeps replaced code alive while any thread may have a frame of it.
//!
//! Each thread publishes its reach: the highest number that a definition on its stack can have. Whoever replaces a
//! definition hands it to the threads that reach it. Those let go of it when they next leave compiled code and find no
//! frame of it. So nobody waits, and a thread that sleeps in a closure holds nothing that is younger than its sleep.

use crate::activation::Activation;
use crate::definition::Definition;
use hashbrown::HashSet;
use parking_lot::Mutex;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

const OUTSIDE: u64 = 0;
const RUNNING: u64 = u64::MAX;

static THREADS: Mutex<Vec<Arc<ThreadState>>> = Mutex::new(Vec::new());
static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);

/// The number of a new definition.
pub fn next_number() -> u64 {
    LAST_NUMBER.fetch_add(1, SeqCst) + 1
}

/// What the threads that may be running it hold.
struct Retired {
    definitions: Vec<Arc<Definition>>,
    /// The lowest number of a definition whose frames need these.
    oldest: u64,
    /// Whether they are the last of their functions. A frame of any definition of those can call them all.
    are_last: bool,
}

impl Retired {
    fn hand_to_threads(self) {
        let this = Arc::new(self);
        for thread in THREADS.lock().iter().filter(|thread| thread.reaches(&this)) {
            let mut held = thread.held.lock();
            thread.has_news.store(true, SeqCst);
            // A thread that has left meanwhile may have missed the news.
            held.extend(thread.reaches(&this).then(|| this.clone()));
        }
    }

    /// `running` holds the address of each definition that has a frame, and that of its gate.
    fn is_needed(&self, running: &HashSet<usize>) -> bool {
        let address =
            |own: &Arc<Definition>| if self.are_last { Arc::as_ptr(&own.gate).addr() } else { Arc::as_ptr(own).addr() };
        self.definitions.iter().any(|own| running.contains(&address(own)))
    }
}

/// Lets go of a definition that no call can reach any more.
pub fn retire_replaced(definition: Arc<Definition>) {
    Retired { oldest: definition.number, definitions: vec![definition], are_last: false }.hand_to_threads();
}

/// Keeps the last definitions of functions that nothing else owns, if a call through a pointer may be running one.
pub fn retire_functions(definitions: &[Arc<Definition>]) {
    if let Some(oldest) = definitions.iter().filter(|last| last.is_pointed_to()).map(|last| last.declared).min() {
        Retired { definitions: definitions.to_vec(), oldest, are_last: true }.hand_to_threads();
    }
}

#[derive(Default)]
pub struct ThreadState {
    reach: AtomicU64,
    held: Mutex<Vec<Arc<Retired>>>,
    has_news: AtomicBool,
    /// Whether the last look at the stack has left anything in `held`. Only the thread itself uses it.
    holds_some: AtomicBool,
}

struct Registration(Arc<ThreadState>);

impl Registration {
    fn new() -> Self {
        let state = Arc::<ThreadState>::default();
        THREADS.lock().push(state.clone());
        Self(state)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        THREADS.lock().retain(|other| !Arc::ptr_eq(other, &self.0));
    }
}

impl ThreadState {
    #[inline(always)]
    pub fn with_current<T>(body: impl FnOnce(&Self) -> T) -> T {
        thread_local!(static CURRENT: Registration = Registration::new());
        let in_destructor;
        body(match CURRENT.try_with(|current| Arc::as_ptr(&current.0)) {
            // SAFETY: a thread's locals are not dropped while it runs anything else.
            Ok(state) => unsafe { &*state },
            Err(_) => {
                in_destructor = Registration::new();
                &in_destructor.0
            }
        })
    }

    fn reaches(&self, retired: &Retired) -> bool {
        self.reach.load(SeqCst) >= retired.oldest
    }

    /// Returns the reach so far. The exchange comes before any load of a function's address.
    #[inline]
    pub fn enter_code(&self) -> u64 {
        let reach = self.reach.swap(RUNNING, SeqCst);
        crate::machine::order_later_loads();
        reach
    }

    /// Goes back to the Rust code that made a call, above the activation `outer`.
    #[inline]
    pub fn leave_code(&self, reach: u64, outer: Option<&Activation<'_>>) {
        self.reach.swap(reach, SeqCst);
        if self.has_news.load(SeqCst) || reach == OUTSIDE && self.holds_some.load(Relaxed) {
            self.release_unused(outer);
        }
    }

    /// Goes on to Rust code that compiled code calls.
    #[inline]
    pub fn enter_host(&self, activation: &Activation<'_>) {
        self.reach.store(LAST_NUMBER.load(SeqCst), Release);
        if self.has_news.load(Relaxed) {
            self.release_unused(Some(activation));
        }
    }

    #[cold]
    fn release_unused(&self, innermost: Option<&Activation<'_>>) {
        self.has_news.store(false, SeqCst);
        let mut held = std::mem::take(&mut *self.held.lock());
        // The frames below a C function cannot be walked, and so may be of any code.
        let activations = || innermost.into_iter().flat_map(Activation::all);
        if activations().all(|activation| activation.exit.get().is_some()) {
            // SAFETY: a definition lasts while it runs.
            let hosts = activations().filter_map(|activation| unsafe { activation.host.get().as_ref() });
            let all = activations().flat_map(Activation::frames).map(|frame| frame.definition).chain(hosts);
            let running = all.flat_map(|own| [ptr::from_ref(own).addr(), Arc::as_ptr(&own.gate).addr()]).collect();
            held.retain(|retired| retired.is_needed(&running));
        }
        self.holds_some.store(!held.is_empty(), Relaxed);
        self.held.lock().append(&mut held);
    }
}
