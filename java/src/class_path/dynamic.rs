//! Stands in for the calls that only a running JVM can link. Each goes to a native method of its own descriptor.

use super::ClassPath;
use super::class_file::MethodCode;
use crate::{Hints, Metadata, Method, Modifiers, Signature};
use sargasso_ir::{FunctionId, TypeId};
use std::rc::Rc;

const STATIC_NATIVE: Modifiers = Modifiers(0x108);
/// The flags of a signature polymorphic method that programs can call: public, final, varargs and native.
const POLYMORPHIC: Modifiers = Modifiers(0x191);

impl ClassPath {
    /// The target of an `invokedynamic` in the class `caller`.
    pub(super) fn link_dynamic(&self, caller: TypeId, name: &str, descriptor: &str) -> Option<FunctionId> {
        self.add_native(caller, &format!("invokedynamic${name}"), descriptor, STATIC_NATIVE)
    }

    /// The target of a call of a method handle or a variable handle, which takes any descriptor.
    pub(super) fn link_handle(&self, class: TypeId, name: &str, descriptor: &str) -> Option<FunctionId> {
        let is_polymorphic = |method: Rc<Method>| &*method.name == name && method.modifiers == POLYMORPHIC;
        let is_handle =
            self.class(class).is_boot && self.methods_of(class).map(|id| self.method(id)).any(is_polymorphic);
        is_handle.then(|| self.add_native(class, name, descriptor, POLYMORPHIC))?
    }

    fn add_native(&self, holder: TypeId, name: &str, descriptor: &str, modifiers: Modifiers) -> Option<FunctionId> {
        Signature::parse(descriptor)?;
        let (name, descriptor, hints) = (name.into(), descriptor.into(), Hints::default());
        let method = Method { holder, name, descriptor, modifiers, code_size: 0, max_locals: 0, max_stack: 0, hints };
        let mut natives = self.natives.borrow_mut();
        Some(*natives.entry((holder, method.name.clone(), method.descriptor.clone())).or_insert_with(|| {
            let mut methods = self.methods.borrow_mut();
            methods.push((Rc::new(method), MethodCode { body: None, lines: None }));
            FunctionId(methods.len() as u32 - 1)
        }))
    }
}
