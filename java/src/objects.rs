//! Java's types and constant objects, as the optimizer sees them.

use crate::{Assumption, BasicType, Class, Element, Field, Initialization, Java};
use sargasso_ir::nodes::{Literal, MemoryType};
use sargasso_ir::runtime::{BoxCache, FieldLayout, Objects};
use sargasso_ir::{FieldId, ObjectId, ReferenceStamp, Stamp, TypeId};

/// The JDK's packages that never write a final field twice.
const TRUSTED_PACKAGES: &[&str] = &[
    "java/lang",
    "java/lang/invoke",
    "java/lang/reflect",
    "java/lang/foreign",
    "jdk/internal/reflect",
    "jdk/internal/foreign",
    "jdk/internal/foreign/layout",
    "sun/invoke",
];

impl Class {
    /// Whether it is the JDK's class of this name.
    pub fn is(&self, name: &str) -> bool {
        self.is_boot && &*self.name == name
    }

    fn is_in_trusted_package(&self) -> bool {
        self.is_boot && self.name.rsplit_once('/').is_some_and(|(package, _)| TRUSTED_PACKAGES.contains(&package))
    }
}

impl Java {
    /// The class that an array finally holds, or the class itself; nothing for an array of primitives.
    fn innermost(&self, mut class: TypeId) -> Option<TypeId> {
        loop {
            match self.metadata.class(class).element {
                None => return Some(class),
                Some(Element::Primitive(_)) => return None,
                Some(Element::Class(element)) => class = element,
            }
        }
    }

    /// Null, and the instances of a class.
    pub fn instances_of(&self, class: TypeId) -> ReferenceStamp {
        let exact = self.innermost(class).is_none_or(|innermost| self.metadata.class(innermost).modifiers.is_final());
        ReferenceStamp { exact, ..ReferenceStamp::of(class) }
    }

    /// What a field or a result with this descriptor holds. The verifier lets any object pass for an interface.
    pub(crate) fn declared_stamp(&self, descriptor: &str, context: TypeId) -> Stamp {
        let basic = BasicType::of(descriptor).unwrap_or(BasicType::Void);
        if basic != BasicType::Reference || descriptor == "Ljava/lang/Object;" {
            return basic.stamp();
        }
        let name = descriptor.strip_prefix('L').and_then(|name| name.strip_suffix(';')).unwrap_or(descriptor);
        let is_checked = |&class: &TypeId| {
            self.innermost(class).is_none_or(|innermost| !self.metadata.class(innermost).modifiers.is_interface())
        };
        self.metadata
            .find_class(name, Some(context))
            .filter(is_checked)
            .map_or(Stamp::REFERENCE, |class| self.instances_of(class).into())
    }

    /// The one class that instances of `class` can have while no other is loaded, which the code then assumes.
    pub(crate) fn assume_only_class(&self, class: TypeId) -> Option<TypeId> {
        let mut candidate = class;
        loop {
            let info = self.metadata.class(candidate);
            let is_abstract = info.modifiers.is_abstract() || info.modifiers.is_interface();
            match self.metadata.sole_subclass(candidate).filter(|_| info.element.is_none())? {
                Some(subclass) if is_abstract => candidate = subclass,
                None if !is_abstract => break,
                _ => return None,
            }
        }
        self.assume(Assumption::Leaf(candidate));
        if candidate != class {
            self.assume(Assumption::ConcreteSubtype(class, candidate));
        }
        Some(candidate)
    }

    /// The instances of a class of the JDK's.
    pub fn instances_named(&self, name: &str) -> Option<ReferenceStamp> {
        self.metadata.find_class(name, None).map(|class| self.instances_of(class).non_null())
    }

    fn trusts_final_fields(&self, holder: &Class) -> bool {
        let is_updater =
            holder.name.starts_with("java/util/concurrent/atomic/") && holder.name.contains("FieldUpdater$");
        holder.is_hidden
            || holder.is_in_trusted_package()
            || holder.is_boot && is_updater
            || holder.superclass.is_some_and(|superclass| self.metadata.class(superclass).is("java/lang/Record"))
    }

    /// The value of a field that the object has, if it will not change.
    fn settled_value(&self, object: ObjectId, id: FieldId, field: &Field) -> Option<Literal> {
        let holder = self.metadata.class(field.holder);
        let is_final = field.modifiers.is_final() && !self.metadata.rewrites_finals(field.holder);
        if field.modifiers.is_static() {
            // `System.setOut` and its kin write final fields.
            let is_stream = holder.is("java/lang/System") && matches!(&*field.name, "in" | "out" | "err");
            if holder.initialization != Initialization::Done || is_stream || !is_final && !field.is_stable {
                return None;
            }
            return self.metadata.read_field(object, id).filter(|value| !field.is_stable || !is_default(value));
        }
        let has_field =
            || self.metadata.class_of(object).is_some_and(|class| self.metadata.is_subtype(class, field.holder));
        if !(field.is_stable || is_final && self.trusts_final_fields(&holder)) || !has_field() {
            return None;
        }
        // A constructor may not have got to the field yet. Those of the trusted packages publish nothing before then.
        let may_be_zero = is_final && !field.is_stable && holder.is_in_trusted_package();
        let is_settled = |value: &Literal| !is_default(value) || may_be_zero && *value != Literal::Null;
        let value = self.metadata.read_field(object, id).filter(is_settled)?;
        if let (true, Literal::Object(target)) =
            (holder.is("java/lang/invoke/CallSite") && &*field.name == "target", value)
        {
            self.assume(Assumption::CallSiteTarget(object, target));
        }
        Some(value)
    }

    fn note_stable(&self, value: Literal, dimensions: usize) {
        if let (Literal::Object(array), 1..) = (value, dimensions) {
            self.stable_arrays.borrow_mut().insert(array, dimensions);
        }
    }

    fn element_type(&self, array: TypeId) -> Option<BasicType> {
        Some(match self.metadata.class(array).element? {
            Element::Primitive(basic) => basic,
            Element::Class(_) => BasicType::Reference,
        })
    }
}

fn is_default(value: &Literal) -> bool {
    matches!(value, Literal::I32(0) | Literal::I64(0) | Literal::F32(0) | Literal::F64(0) | Literal::Null)
}

fn dotted(name: &str) -> String {
    name.replace('/', ".")
}

impl Objects for Java {
    fn type_name(&self, of: TypeId) -> String {
        let class = self.metadata.class(of);
        match class.element {
            Some(Element::Class(element)) => self.type_name(element) + "[]",
            Some(Element::Primitive(basic)) => format!("{basic:?}[]").to_lowercase(),
            None => dotted(&class.name),
        }
    }

    fn field_name(&self, field: FieldId) -> String {
        let field = self.metadata.field(field);
        format!("{}.{}", self.type_name(field.holder), field.name)
    }

    fn object_name(&self, object: ObjectId) -> String {
        self.metadata
            .mirrored_class(object)
            .map_or_else(|| self.metadata.describe(object), |class| self.type_name(class) + ".class")
    }

    fn is_root_type(&self, of: TypeId) -> bool {
        self.metadata.class(of).superclass.is_none()
    }

    fn is_subtype(&self, sub: TypeId, of: TypeId) -> bool {
        self.metadata.is_subtype(sub, of)
    }

    fn common_supertype(&self, first: TypeId, second: TypeId) -> Option<TypeId> {
        let mut candidates = std::iter::successors(Some(first), |&class| self.metadata.class(class).superclass);
        candidates.find(|&class| self.is_subtype(second, class)).filter(|&class| !self.is_root_type(class))
    }

    fn may_overlap(&self, first: TypeId, second: TypeId) -> bool {
        let (first, second) = (self.metadata.class(first), self.metadata.class(second));
        match (first.element, second.element) {
            (Some(Element::Class(first)), Some(Element::Class(second))) => self.may_overlap(first, second),
            (None, None) => first.modifiers.is_interface() || second.modifiers.is_interface(),
            _ => false,
        }
    }

    fn element_stamp(&self, array: TypeId) -> Option<ReferenceStamp> {
        match self.metadata.class(array).element? {
            Element::Class(element) if self.is_root_type(element) => Some(ReferenceStamp::ANY),
            Element::Class(element) => Some(self.instances_of(element)),
            Element::Primitive(_) => None,
        }
    }

    fn exception_stamp(&self) -> Option<ReferenceStamp> {
        self.instances_named("java/lang/Throwable")
    }

    fn type_object_stamp(&self) -> Option<ReferenceStamp> {
        self.instances_named("java/lang/Class")
    }

    fn field(&self, id: FieldId) -> FieldLayout {
        *self.fields.borrow_mut().entry(id).or_insert_with(|| {
            let field = self.metadata.field(id);
            let memory_type = BasicType::of(&field.descriptor).map_or(MemoryType::I32, BasicType::memory_type);
            FieldLayout {
                offset: field.offset,
                memory_type,
                stamp: self.declared_stamp(&field.descriptor, field.holder),
            }
        })
    }

    fn has_field(&self, of: TypeId, constant: Option<ObjectId>, field: FieldId) -> bool {
        let field = self.metadata.field(field);
        match field.modifiers.is_static() {
            true => constant.and_then(|object| self.metadata.mirrored_class(object)) == Some(field.holder),
            false => self.is_subtype(of, field.holder),
        }
    }

    fn has_elements(&self, of: TypeId, element: MemoryType) -> bool {
        self.element_type(of).is_some_and(|basic| basic.memory_type() == element)
    }

    /// A collector must find a `Reference`, and a debugger may ask a frame for any object.
    fn can_be_virtual(&self, of: TypeId) -> bool {
        let mut classes =
            std::iter::successors(Some(self.metadata.class(of)), |class| Some(self.metadata.class(class.superclass?)));
        !classes.any(|class| class.has_finalizer || class.is("java/lang/ref/Reference"))
            && !self.metadata.shows_locals()
            && self.metadata.can_rebuild(of)
    }

    fn box_cache(&self, of: TypeId) -> Option<BoxCache> {
        crate::intrinsics::boxes::cache(self, of)
    }

    fn object_stamp(&self, object: ObjectId) -> ReferenceStamp {
        self.metadata.class_of(object).map_or(ReferenceStamp::NON_NULL, ReferenceStamp::exactly)
    }

    fn same_object(&self, first: ObjectId, second: ObjectId) -> bool {
        self.metadata.same_object(first, second)
    }

    fn constant_field(&self, object: ObjectId, id: FieldId) -> Option<Literal> {
        let field = self.metadata.field(id);
        let value = self.settled_value(object, id, &field)?;
        if field.is_stable {
            self.note_stable(value, field.descriptor.bytes().take_while(|&byte| byte == b'[').count());
        }
        Some(value)
    }

    fn constant_element(&self, array: ObjectId, index: u32, element: MemoryType) -> Option<Literal> {
        let dimensions = *self.stable_arrays.borrow().get(&array)?;
        let basic = self.element_type(self.metadata.class_of(array)?)?;
        let value = (basic.memory_type() == element).then(|| self.metadata.read_element(array, index, basic))??;
        self.note_stable(value, dimensions - 1);
        (!is_default(&value)).then_some(value)
    }

    fn constant_length(&self, array: ObjectId) -> Option<i32> {
        self.metadata.array_length(array)
    }

    fn object_representing(&self, of: TypeId) -> Option<ObjectId> {
        Some(self.metadata.mirror(of))
    }

    fn type_represented_by(&self, object: ObjectId) -> Option<TypeId> {
        self.metadata.mirrored_class(object)
    }
}
