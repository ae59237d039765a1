//! A function's identity, which outlasts its definitions.

use crate::definition::Definition;
use crate::jit::Shared;
use crate::{Code, machine, retirement};
use parking_lot::Mutex;
use sargasso_frontend::{Callee, Signature, SpeculationLog};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// What every call of a function goes through. It lasts as long as any of the function's definitions.
///
/// A function pointer is its address. Compiled code reads the first two words.
#[repr(C)]
pub struct Gate {
    entry: AtomicUsize,
    fingerprint: u64,
    pub name: Arc<str>,
    pub signature: Arc<Signature>,
    pub jit: Arc<Shared>,
    /// It is lower than the number of each of its definitions.
    pub declared: u64,
    /// Whether there may be a call of it that nothing keeps it alive for.
    is_pointed_to: AtomicBool,
}

impl Gate {
    /// The address for a caller that owns the function.
    pub fn address(&self) -> u64 {
        std::ptr::from_ref(self).expose_provenance() as u64
    }

    /// The address for a caller that does not.
    pub fn pointer(&self) -> u64 {
        self.is_pointed_to.store(true, Ordering::Relaxed);
        self.address()
    }

    pub fn is_pointed_to(&self) -> bool {
        self.is_pointed_to.load(Ordering::Relaxed)
    }
}

/// The owner of a function's current definition.
pub struct Slot {
    pub gate: Arc<Gate>,
    pub log: SpeculationLog,
    pub definition: Mutex<Option<Arc<Definition>>>,
}

impl Deref for Slot {
    type Target = Gate;

    #[inline]
    fn deref(&self) -> &Gate {
        &self.gate
    }
}

impl Slot {
    pub fn new(jit: Arc<Shared>, name: &str, signature: Signature) -> Self {
        let gate = Gate {
            entry: AtomicUsize::new(machine::undefined_entry as *const () as usize),
            fingerprint: signature.fingerprint() ^ jit.tag(),
            name: name.into(),
            signature: Arc::new(signature),
            jit,
            declared: retirement::next_number(),
            is_pointed_to: false.into(),
        };
        Self { gate: Arc::new(gate), log: SpeculationLog::default(), definition: Mutex::new(None) }
    }

    /// Makes all calls from now on run `definition`.
    pub fn install(&self, definition: Arc<Definition>) -> Code {
        let replaced = {
            let mut current = self.definition.lock();
            self.entry.store(definition.address(), Ordering::SeqCst);
            current.replace(definition.clone())
        };
        if let Some(replaced) = replaced {
            retirement::retire_replaced(replaced);
            self.jit.cycles.note_change();
        }
        Code(definition)
    }

    /// Takes the last definition out of a function that nothing owns any more.
    pub fn give_up(&mut self) -> Option<Arc<Definition>> {
        self.definition.get_mut().take().inspect(|last| retirement::retire_functions(std::slice::from_ref(last)))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.give_up();
    }
}

impl Callee for Slot {
    fn name(&self) -> &str {
        &self.gate.name
    }

    fn signature(&self) -> &Signature {
        &self.gate.signature
    }
}
