//! HotSpot as the optimizer's runtime for one compilation.

use crate::Address;
use crate::config::Config;
use crate::metadata::VmMetadata;
use sargasso_ir::inlining::Policy;
use sargasso_ir::runtime::{Functions, Lowering, Objects};
use sargasso_ir::{Graph, Runtime, TypeId};
use sargasso_java::Java;
use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

pub struct HotSpot {
    pub java: Java,
    pub metadata: Rc<VmMetadata>,
    /// The classes whose addresses stand in the code.
    pub embedded: RefCell<BTreeSet<TypeId>>,
}

impl HotSpot {
    pub fn new(metadata: VmMetadata, policy: &'static dyn Policy) -> Self {
        let metadata = Rc::new(metadata);
        Self { java: Java::new(metadata.clone()).with_policy(policy), metadata, embedded: RefCell::default() }
    }

    /// The runtime of a graph that this crate is compiling.
    pub fn of<'w>(g: &Graph<'w>) -> &'w Self {
        (g.runtime() as &dyn Any).downcast_ref().expect("the graph is compiled for HotSpot")
    }

    /// A class's address, for use in code. Classes never move, so the code holds it as a number, and keeps the class
    /// loaded.
    pub fn embed(&self, class: TypeId) -> Address {
        self.embedded.borrow_mut().insert(class);
        self.metadata.klass(class).address
    }

    pub fn config(&self) -> &Config {
        &self.metadata.config
    }
}

impl Runtime for HotSpot {
    fn objects(&self) -> &dyn Objects {
        &self.java
    }

    fn functions(&self) -> &dyn Functions {
        &self.java
    }

    fn lowering(&self) -> Option<&dyn Lowering> {
        Some(self)
    }

    fn polls_in_loops(&self) -> bool {
        true
    }

    fn interrupts_frames(&self) -> bool {
        true
    }
}
