//! Searches the class hierarchy, as sections 5.4.3 and 5.4.6 of the JVM's specification have it.

use super::ClassPath;
use crate::Metadata;
use hashbrown::HashMap;
use indexmap::IndexSet;
use sargasso_ir::{FieldId, FunctionId, TypeId};

/// The flags `public` and `protected`.
const OPEN_TO_OTHER_PACKAGES: u16 = 0x1 | 0x4;

/// `start` and all that `next` leads to from there, each once.
fn closure(start: TypeId, next: impl Fn(TypeId) -> Vec<TypeId>) -> IndexSet<TypeId> {
    let (mut found, mut pending) = (IndexSet::new(), vec![start]);
    while let Some(class) = pending.pop() {
        if found.insert(class) {
            pending.extend(next(class).into_iter().rev());
        }
    }
    found
}

impl ClassPath {
    fn direct_supertypes(&self, class: TypeId) -> Vec<TypeId> {
        let loaded = self.loaded(class);
        loaded.interfaces.iter().copied().chain(loaded.class.superclass).collect()
    }

    /// The class and its supertypes, each class followed by its interfaces.
    pub(super) fn supertypes(&self, class: TypeId) -> IndexSet<TypeId> {
        closure(class, |class| self.direct_supertypes(class))
    }

    fn superclasses(&self, class: TypeId) -> impl Iterator<Item = TypeId> {
        std::iter::successors(Some(class), |&class| self.loaded(class).class.superclass)
    }

    /// The classes that directly extend or implement a class. For one of the JDK's they are not known.
    pub(super) fn direct_subtypes(&self, class: TypeId) -> Option<&[TypeId]> {
        let index = || {
            let mut index = HashMap::<_, Vec<_>>::new();
            let classes: IndexSet<_> = self.class_names(false).iter().filter_map(|name| self.load(name).ok()).collect();
            for subtype in classes {
                self.direct_supertypes(subtype)
                    .into_iter()
                    .for_each(|supertype| index.entry(supertype).or_default().push(subtype));
            }
            index
        };
        (!self.class(class).is_boot)
            .then(|| self.subtypes.get_or_init(index).get(&class).map_or(&[][..], Vec::as_slice))
    }

    /// The class and its subtypes, if they are known.
    pub(super) fn all_subtypes(&self, class: TypeId) -> Option<IndexSet<TypeId>> {
        self.direct_subtypes(class)
            .map(|_| closure(class, |class| self.direct_subtypes(class).unwrap_or_default().to_vec()))
    }

    pub(super) fn resolve_field(&self, class: TypeId, name: &str, descriptor: &str) -> Option<FieldId> {
        let mut fields =
            self.supertypes(class).into_iter().flat_map(|class| self.loaded(class).fields.clone()).map(FieldId);
        fields.find(|&id| (&*self.field(id).name, &*self.field(id).descriptor) == (name, descriptor))
    }

    fn declared_method(&self, class: TypeId, name: &str, descriptor: &str) -> Option<FunctionId> {
        self.methods_of(class).find(|&id| (&*self.method(id).name, &*self.method(id).descriptor) == (name, descriptor))
    }

    pub(super) fn resolve_method(&self, class: TypeId, name: &str, descriptor: &str) -> Option<FunctionId> {
        self.superclasses(class).find_map(|class| self.declared_method(class, name, descriptor)).or_else(|| {
            let inherited = self.most_specific(class, name, descriptor);
            self.sole_default(&inherited).or(inherited.first().copied())
        })
    }

    /// The instance methods of the class's interfaces that no subinterface among them declares again.
    fn most_specific(&self, class: TypeId, name: &str, descriptor: &str) -> Vec<FunctionId> {
        let interfaces = self.supertypes(class).into_iter().filter(|&class| self.class(class).modifiers.is_interface());
        let all: Vec<_> = interfaces
            .filter_map(|class| self.declared_method(class, name, descriptor))
            .filter(|&id| self.is_inherited(id))
            .collect();
        let hides = |sub: FunctionId, of: FunctionId| {
            sub != of && self.is_subtype(self.method(sub).holder, self.method(of).holder)
        };
        all.iter().copied().filter(|&method| !all.iter().any(|&other| hides(other, method))).collect()
    }

    fn sole_default(&self, methods: &[FunctionId]) -> Option<FunctionId> {
        let mut defaults = methods.iter().copied().filter(|&id| !self.method(id).modifiers.is_abstract());
        defaults.next().filter(|_| defaults.next().is_none())
    }

    fn is_inherited(&self, method: FunctionId) -> bool {
        !self.method(method).modifiers.is_private() && !self.method(method).modifiers.is_static()
    }

    /// The method that a receiver of this class runs. It walks down, as overriding can pass from package to package.
    pub(super) fn select(&self, receiver: TypeId, resolved: FunctionId) -> Option<FunctionId> {
        let method = self.method(resolved);
        let package =
            |id| self.class(self.method(id).holder).name.rsplit_once('/').map(|(package, _)| package.to_owned());
        let overrides =
            |sub, of| self.method(of).modifiers.0 & OPEN_TO_OTHER_PACKAGES != 0 || package(sub) == package(of);
        let declared = self
            .superclasses(receiver)
            .filter_map(|class| self.declared_method(class, &method.name, &method.descriptor));
        let mut below: Vec<_> = declared.take_while(|&id| id != resolved).filter(|&id| self.is_inherited(id)).collect();
        let mut chain = vec![resolved];
        while let Some(candidate) = below.pop().filter(|_| self.is_inherited(resolved)) {
            chain.extend(chain.iter().any(|&earlier| overrides(candidate, earlier)).then_some(candidate));
        }
        let selected = chain
            .pop()
            .filter(|&id| !self.is_inherited(id) || !self.class(self.method(id).holder).modifiers.is_interface());
        selected.or_else(|| self.sole_default(&self.most_specific(receiver, &method.name, &method.descriptor)))
    }
}
