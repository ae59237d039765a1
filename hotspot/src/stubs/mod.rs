//! The slow paths that all compiled methods share. They are installed once, before the first method.
//!
//! Most are graphs, which this compiler compiles with a convention that keeps every register. So a call of one costs
//! the hot path around it nothing.

mod bodies;
mod trampolines;

use crate::config::Config;
use crate::flags::Collector;
use crate::install;
use crate::shapes::StubShapes;
use crate::{Address, Vm};
use sargasso_backend::Backend;
use sargasso_backend_x64::X64;
use sargasso_compiler::{CompileError, Compiler, Request};
use sargasso_ir::runtime::BareRuntime;
use std::collections::BTreeMap;
use std::rc::Rc;

macro_rules! stubs {
    ($($(#[$doc:meta])* $name:ident: $sort:ident,)*) => {
        /// A stub. One that calls another comes after it.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Stub {
            $($(#[$doc])* $name,)*
        }

        const STUBS: &[(Stub, Sort)] = &[$((Stub::$name, Sort::$sort)),*];
    };
}

stubs! {
    /// Deoptimizes its caller, for the reason and the speculation that follow the call.
    Trap: Assembled,
    /// Goes to the handler of the exception in `rax` at the return address in `rdx`.
    FindHandler: Assembled,
    /// Throws the exception in `rax` to the return address on top of the stack.
    Unwind: Assembled,
    MarkQueueFull: ForG1,
    CardQueueFull: ForG1,
    /// Logs an object for G1's marking.
    KeepAlive: ForG1,
    /// Logs what a cell holds for G1's marking.
    BeforeStore: ForG1,
    /// Logs a cell's card if it now refers to another of G1's regions.
    AfterStore: ForG1,
    IsSecondarySubtype: Leaf,
    /// Compares a cell with an object, and so never holds what a weak reference refers to.
    Refers: Leaf,
    /// The same for a phantom reference.
    PhantomRefers: Leaf,
    MonitorExit: Vm,
    MonitorEnter: Vm,
    TryMonitorEnter: Leaf,
    TryMonitorExit: Leaf,
    IdentityHash: Fallible,
    RegisterFinalizer: Fallible,
    NewInstance: Allocating,
    NewArray: Allocating,
    NewMultiArray: Allocating,
    NewNullPointer: Fallible,
    NewOutOfBounds: Fallible,
    NewClassCast: Fallible,
    NewArrayStore: Fallible,
    NewDivisionByZero: Fallible,
    NewNegativeSize: Fallible,
    /// Gives the object in a cell, and mends the cell's colour.
    LoadColored: ForZgc,
    /// The same for a weak reference, which may have been cleared meanwhile.
    LoadWeakColored: ForZgc,
    /// Logs a cell and what it holds.
    BeforeColoredStore: ForZgc,
    /// The same, and gives the cell the good colour.
    BeforeColoredExchange: ForZgc,
    /// From a reference to the word that stands for it in the heap.
    Color: Inline,
    /// The way back, from a word whose colour is good.
    Uncolor: Inline,
}

/// What a stub's frame and its exits must be like.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Sort {
    /// It is written in assembly.
    Assembled,
    /// The VM never looks at its frame.
    Leaf,
    /// The same, and only G1 needs it.
    ForG1,
    /// The same for ZGC.
    ForZgc,
    /// It is only a fast path, and has no code of its own.
    Inline,
    /// It calls the VM as the thread's last Java frame.
    Vm,
    /// The same, and its caller deoptimizes if the VM has thrown.
    Fallible,
    /// The same, and also if it has no result.
    Allocating,
}

/// The addresses of the installed stubs.
#[derive(Default)]
pub struct Stubs(Vec<Address>);

impl Stub {
    pub fn numbered(number: u32) -> Self {
        STUBS[number as usize].0
    }
}

impl Stubs {
    pub fn install(config: &Config, vm: &dyn Vm) -> Result<Self, CompileError> {
        let (mut stubs, mut compiler, mut backend) = (Self::default(), Compiler::default(), Backend::<X64>::default());
        for &(stub, sort) in STUBS {
            let sort = match sort {
                Sort::ForG1 if config.flags.collector == Collector::G1 => Sort::Leaf,
                Sort::ForZgc if config.flags.collector == Collector::Z => Sort::Leaf,
                Sort::ForG1 | Sort::ForZgc | Sort::Inline => {
                    stubs.0.push(0);
                    continue;
                }
                other => other,
            };
            let assembled;
            let code = if sort == Sort::Assembled {
                assembled = trampolines::assemble(config, stub);
                &assembled
            } else {
                let mut shapes = StubShapes { config, stubs: &stubs, sort };
                let target = &mut backend.target(config.flags.features, &mut shapes);
                compiler.compile(
                    Request {
                        runtime: Rc::new(BareRuntime),
                        target,
                        observer: &mut (),
                        dump: None,
                        budget: Default::default(),
                        checks_allocation: true,
                    },
                    |b| {
                        bodies::build(config, b, stub);
                        Ok(())
                    },
                )?
            };
            let address = install::stub(config, vm, &format!("Sargasso {stub:?}"), code)?;
            stubs.0.push(address);
        }
        Ok(stubs)
    }

    pub fn by_name(&self) -> BTreeMap<String, Address> {
        STUBS.iter().map(|(stub, _)| format!("{stub:?}")).zip(self.0.iter().copied()).collect()
    }

    /// Those of a recording, which may be from a build with other stubs.
    pub fn named(addresses: &BTreeMap<String, Address>) -> Self {
        Self(STUBS.iter().map(|(stub, _)| addresses.get(&format!("{stub:?}")).copied().unwrap_or(0)).collect())
    }

    pub fn address(&self, stub: u32) -> Address {
        self.0[stub as usize]
    }
}
