//! One body of a function, with all that must last as long as it can run.

use crate::gdb::GdbEntry;
use crate::host::Closure;
use crate::inlining::Inlinable;
use crate::memory::CodeMemory;
use crate::slot::{Gate, Slot};
use crate::{Cause, Error, machine, perf, retirement, shapes};
use parking_lot::RwLock;
use sargasso_backend::{DebugId, SiteKind};
use sargasso_frontend::{Guess, SpeculationLog, Validity};
use sargasso_ir::interpreter::Program;
use sargasso_ir::nodes::Trap;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

/// The end of each piece of code that can leave through an exit, and its definition's address, by its start.
static WALKABLE: RwLock<BTreeMap<usize, (usize, usize)>> = RwLock::new(BTreeMap::new());

pub struct Compiled {
    /// Without its bytes.
    pub code: sargasso_backend::Code,
    pub traps: Vec<Trap>,
    pub has_exits: bool,
}

impl Compiled {
    pub fn sites_at(&self, offset: u32) -> impl Iterator<Item = SiteKind> {
        let first = self.code.sites.partition_point(|site| site.offset < offset);
        self.code.sites[first..].iter().take_while(move |site| site.offset == offset).map(|site| site.kind)
    }

    /// What is known of the frame while it waits for the call that returns to `offset`.
    pub fn debug_at(&self, offset: u32) -> Option<DebugId> {
        self.sites_at(offset).find_map(|site| match site {
            SiteKind::Invoke { debug, .. } => Some(debug),
            SiteKind::Call { debug, .. } => debug,
            _ => None,
        })
    }
}

pub enum Body {
    Compiled(Compiled),
    Host(Closure),
    Interpreted(Program),
}

/// What a graph has come to rely on.
#[derive(Default)]
pub struct Origin {
    /// The functions that it names, but for its own.
    pub callees: Vec<Arc<Slot>>,
    /// The address of the gate of each function that it names.
    pub pointers: Vec<u64>,
    pub validity: Option<Arc<Validity>>,
    pub guesses: Vec<Guess>,
    pub declined: Vec<Guess>,
    pub log: SpeculationLog,
    pub wrong_guess: OnceLock<Guess>,
    pub inlinable: Option<Inlinable>,
}

impl Origin {
    pub fn invalidation(&self) -> Option<Cause> {
        Some(Cause::Assumption(self.validity.as_ref()?.cause()?.to_owned()))
    }
}

pub struct Definition {
    pub gate: Arc<Gate>,
    pub body: Body,
    pub origin: Origin,
    /// It is higher than that of every older definition.
    pub number: u64,
    /// It is dropped before the memory.
    _gdb_entry: Option<GdbEntry>,
    memory: CodeMemory,
}

impl Definition {
    /// `code` is empty unless the body is compiled.
    pub fn new(slot: &Slot, body: Body, origin: Origin, code: &[u8]) -> Result<Arc<Self>, Error> {
        let (size, jit) = (if code.is_empty() { shapes::THUNK_SIZE } else { code.len() }, &slot.jit);
        let memory = CodeMemory::allocate(size).map_err(|error| Error::System("map executable memory", error))?;
        let (start, size) = (memory.address(), memory.bytes().len());
        if jit.options.perf_map {
            perf::announce(start, size, &slot.name).map_err(|error| Error::System("write the map for perf", error))?;
        }
        let _gdb_entry = jit.options.gdb.then(|| GdbEntry::register(start, size, &slot.name));
        jit.definitions.fetch_add(1, Relaxed);
        jit.code_bytes.fetch_add(size, Relaxed);
        let (gate, number) = (slot.gate.clone(), retirement::next_number());
        let this = Arc::new(Self { gate, body, origin, number, _gdb_entry, memory });
        let address = Arc::as_ptr(&this).expose_provenance();
        let thunk = code.is_empty().then(|| shapes::thunk(address));
        this.memory.write(thunk.as_deref().unwrap_or(code));
        machine::publish_code(this.memory.bytes())
            .map_err(|error| Error::System("synchronize the processors", error))?;
        if this.is_walkable() {
            WALKABLE.write().insert(start, (start + size, address));
        }
        Ok(this)
    }

    fn is_walkable(&self) -> bool {
        matches!(self.body, Body::Compiled(Compiled { has_exits: true, .. }))
    }

    pub fn address(&self) -> usize {
        self.memory.address()
    }

    /// The compiled code that a call returns to, and the offset in it.
    ///
    /// # Safety
    /// That code stays alive for `'a`.
    pub unsafe fn returned_to<'a>(address: usize) -> Option<(&'a Self, &'a Compiled, u32)> {
        let (start, (end, this)) = WALKABLE.read().range(..address).next_back().map(|(&start, &rest)| (start, rest))?;
        // SAFETY: the caller vouches for it.
        let this: &Self = (address <= end).then(|| unsafe { &*std::ptr::with_exposed_provenance(this) })?;
        let Body::Compiled(compiled) = &this.body else { return None };
        Some((this, compiled, (address - start) as u32))
    }
}

impl std::ops::Deref for Definition {
    type Target = Gate;

    fn deref(&self) -> &Gate {
        &self.gate
    }
}

impl Drop for Definition {
    fn drop(&mut self) {
        if self.is_walkable() {
            WALKABLE.write().remove(&self.address());
        }
        self.jit.definitions.fetch_sub(1, Relaxed);
        self.jit.code_bytes.fetch_sub(self.memory.bytes().len(), Relaxed);
        // A long chain of callees must not be dropped by recursion.
        let mut callees = std::mem::take(&mut self.origin.callees);
        while let Some(callee) = callees.pop() {
            let last = Arc::into_inner(callee).and_then(|mut slot| slot.give_up()).and_then(Arc::into_inner);
            callees.extend(last.into_iter().flat_map(|mut definition| std::mem::take(&mut definition.origin.callees)));
        }
    }
}

/// One definition of a function. It stays alive with this handle, even when the function is defined anew.
#[derive(Clone)]
pub struct Code(pub(crate) Arc<Definition>);

impl Code {
    fn compiled(&self) -> Option<&Compiled> {
        if let Body::Compiled(compiled) = &self.0.body { Some(compiled) } else { None }
    }

    /// The machine instructions. A closure and an interpreted function have none.
    pub fn instructions(&self) -> &[u8] {
        &self.0.memory.bytes()[..self.compiled().map_or(0, |compiled| compiled.code.instructions_size as usize)]
    }

    /// The instructions as text, one a line, each after its offset.
    pub fn disassemble(&self) -> String {
        let lines = <machine::Native as sargasso_backend::Machine>::disassemble(self.instructions());
        lines.iter().map(|(offset, text)| format!("{offset:>#6x}  {text}\n")).collect()
    }

    /// The code as a plain C function, which costs less to call and can be handed to C. There is one if the code needs
    /// nothing of the JIT: no pinned registers, no calls but native ones, no guards, no polls and nothing that can
    /// fail.
    pub fn entry_point(&self) -> Option<*const u8> {
        let stands_alone =
            self.compiled().is_some_and(|compiled| !compiled.has_exits) && self.0.jit.pinned_registers == 0;
        stands_alone.then(|| self.0.memory.bytes().as_ptr())
    }

    /// Why the function should be compiled again, if it should. The code stays right meanwhile, but may deoptimize on
    /// every call.
    pub fn outdated_by(&self) -> Option<Cause> {
        self.0.origin.invalidation().or_else(|| self.0.origin.wrong_guess.get().copied().map(Cause::Guess))
    }

    /// The guesses that were not made in this code, because they had failed.
    pub fn declined_guesses(&self) -> &[Guess] {
        &self.0.origin.declined
    }
}

impl std::fmt::Debug for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the code of `{}` at {:#x}", self.0.name, self.0.address())
    }
}
