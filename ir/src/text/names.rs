//! A host for text that has none.

use crate::runtime::{Functions, Objects};
use crate::{FunctionId, ObjectId, Runtime, TypeId};
use std::cell::RefCell;

/// A host that takes any name for a function, a type or an object, and knows nothing else of them.
#[derive(Default)]
pub struct NamingRuntime(RefCell<indexmap::IndexSet<String>>);

impl NamingRuntime {
    fn number(&self, name: &str) -> u32 {
        self.0.borrow_mut().insert_full(name.to_owned()).0 as u32
    }

    fn name(&self, number: u32) -> String {
        self.0.borrow().get_index(number as usize).cloned().unwrap_or_else(|| format!("unnamed{number}"))
    }
}

impl Runtime for NamingRuntime {
    fn objects(&self) -> &dyn Objects {
        self
    }

    fn functions(&self) -> &dyn Functions {
        self
    }
}

impl Objects for NamingRuntime {
    fn type_name(&self, of: TypeId) -> String {
        self.name(of.0)
    }

    fn type_named(&self, name: &str) -> Option<TypeId> {
        Some(TypeId(self.number(name)))
    }

    fn object_name(&self, object: ObjectId) -> String {
        self.name(object.0)
    }

    fn object_named(&self, name: &str) -> Option<ObjectId> {
        Some(ObjectId(self.number(name)))
    }
}

impl Functions for NamingRuntime {
    fn function_name(&self, function: FunctionId) -> String {
        self.name(function.0)
    }

    fn function_named(&self, name: &str) -> Option<FunctionId> {
        Some(FunctionId(self.number(name)))
    }
}
