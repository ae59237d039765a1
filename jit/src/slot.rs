//! A function's identity, which outlasts its definitions.

use crate::definition::Definition;
use crate::jit::Shared;
use crate::{Code, machine, retirement};
use parking_lot::Mutex;
use sargasso_frontend::{Callee, Signature, SpeculationLog};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A function pointer is its address. Compiled code reads the first two words.
#[repr(C)]
pub struct Slot {
    entry: AtomicUsize,
    fingerprint: u64,
    pub name: Arc<str>,
    pub signature: Arc<Signature>,
    pub log: SpeculationLog,
    pub jit: Arc<Shared>,
    pub definition: Mutex<Option<Arc<Definition>>>,
}

impl Slot {
    pub fn new(jit: Arc<Shared>, name: &str, signature: Signature) -> Self {
        Self {
            entry: AtomicUsize::new(machine::undefined_entry as *const () as usize),
            fingerprint: signature.fingerprint(),
            name: name.into(),
            signature: Arc::new(signature),
            log: SpeculationLog::default(),
            jit,
            definition: Mutex::new(None),
        }
    }

    /// Makes all calls from now on run `definition`.
    pub fn install(&self, definition: Arc<Definition>) -> Code {
        let replaced = {
            let mut current = self.definition.lock();
            self.entry.store(definition.address(), Ordering::SeqCst);
            current.replace(definition.clone())
        };
        if let Some(replaced) = replaced {
            retirement::retire(replaced);
            self.jit.cycles.note_change();
        }
        Code(definition)
    }
}

impl Callee for Slot {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }
}
