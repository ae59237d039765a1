//! Reads the heap objects that code has as constants.

use super::VmMetadata;
use crate::{Address, Answer, Question};
use sargasso_ir::nodes::Literal;
use sargasso_ir::{ObjectId, TypeId};
use sargasso_java::{BasicType, Metadata};
use std::cell::OnceCell;

pub(super) struct Object {
    handle: Address,
    class: OnceCell<Option<TypeId>>,
    /// For a `Class` object, the class that it stands for.
    mirrored: OnceCell<Option<TypeId>>,
}

impl VmMetadata {
    pub fn handle(&self, object: ObjectId) -> Address {
        self.caches.objects.get(object.0).handle
    }

    pub(super) fn object_with_handle(&self, handle: Address) -> ObjectId {
        ObjectId(self.caches.objects.intern(handle, || Object {
            handle,
            class: OnceCell::new(),
            mirrored: OnceCell::new(),
        }))
    }

    pub(super) fn mirror_of(&self, class: TypeId) -> ObjectId {
        let klass = self.klass(class);
        *klass.mirror.get_or_init(|| {
            let mirror = self.object_with_handle(
                self.vm.ask(&Question::Mirror(klass.address)).object().expect("every class has a mirror"),
            );
            self.caches.objects.get(mirror.0).mirrored.get_or_init(|| Some(class));
            mirror
        })
    }

    pub(super) fn object_class(&self, object: ObjectId) -> Option<TypeId> {
        let object = self.caches.objects.get(object.0);
        *object.class.get_or_init(|| match object.mirrored.get() {
            Some(Some(_)) => self.find_class("java/lang/Class", None),
            _ => self.class_from(&Question::ClassOf { object: object.handle, class_offset: self.config.object.class }),
        })
    }

    pub(super) fn class_behind(&self, object: ObjectId) -> Option<TypeId> {
        let object = self.caches.objects.get(object.0);
        *object.mirrored.get_or_init(|| self.class_from(&Question::MirroredClass(object.handle)))
    }

    pub(super) fn literal(&self, answer: Answer) -> Option<Literal> {
        Some(match answer {
            Answer::Object(handle) => Literal::Object(self.object_with_handle(handle)),
            Answer::Null => Literal::Null,
            Answer::Primitive('J', bits) => Literal::I64(bits as i64),
            Answer::Primitive('D', bits) => Literal::F64(bits),
            Answer::Primitive('F', bits) => Literal::F32(bits as u32),
            Answer::Primitive(_, bits) => Literal::I32(bits as i32),
            _ => return None,
        })
    }

    pub(super) fn value_at(&self, object: ObjectId, offset: i64, basic: BasicType) -> Option<Literal> {
        let letter = if basic == BasicType::Reference { 'A' } else { basic.letter() };
        self.caches.values.get((object, offset), || {
            self.literal(self.vm.ask(&Question::ReadField { object: self.handle(object), offset, letter }))
        })
    }

    /// The offset of what a `Reference` refers to.
    pub fn referent_offset(&self) -> Option<i32> {
        self.offset_of(self.find_class("java/lang/ref/Reference", None)?, "referent")
    }

    /// The object in a field that one of the JDK's classes declares, if `object` is of that class.
    pub(super) fn follow(&self, object: ObjectId, class: &str, field: &'static str) -> Option<ObjectId> {
        let class = self
            .find_class(class, None)
            .filter(|&class| self.class_of(object).is_some_and(|own| self.is_subtype(own, class)))?;
        match self.value_at(object, self.offset_of(class, field)?.into(), BasicType::Reference)? {
            Literal::Object(value) => Some(value),
            _ => None,
        }
    }
}
