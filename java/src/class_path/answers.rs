//! The class path's answers to the front end.

use super::class_file::Constant;
use super::{ClassPath, Object, operands};
use crate::*;
use sargasso_ir::nodes::Literal;
use sargasso_ir::{Bailout, FieldId, FunctionId, ObjectId, TypeId};
use std::rc::Rc;

impl ClassPath {
    fn constant(&self, method: FunctionId, index: u16) -> Option<Constant> {
        self.loaded(self.method(method).holder).constants.get(usize::from(index)).cloned()
    }

    /// The class, the name and the descriptor of a member.
    fn member(&self, method: FunctionId, member: Member) -> Option<(Option<TypeId>, Box<str>, Box<str>)> {
        let index = match member {
            Member::Field(_, index) => index,
            Member::Call(_, operand) => (operand >> 16) as u16,
        };
        let Constant::Member { class, name, descriptor } = self.constant(method, index)? else { return None };
        Some((class.and_then(|class| self.find_class(&class, None)), name, descriptor))
    }

    fn object_id(&self, object: Object) -> ObjectId {
        ObjectId(self.objects.borrow_mut().insert_full(object).0 as u32)
    }

    fn object(&self, object: ObjectId) -> Object {
        self.objects.borrow()[object.0 as usize].clone()
    }
}

impl Metadata for ClassPath {
    fn class(&self, class: TypeId) -> Rc<Class> {
        self.loaded(class).class.clone()
    }

    fn method(&self, method: FunctionId) -> Rc<Method> {
        self.methods.borrow()[method.0 as usize].0.clone()
    }

    fn field(&self, field: FieldId) -> Rc<Field> {
        self.fields.borrow()[field.0 as usize].clone()
    }

    fn declared_fields(&self, class: TypeId) -> Rc<[FieldId]> {
        self.loaded(class).fields.clone().map(FieldId).collect()
    }

    fn body(&self, method: FunctionId) -> Option<Body> {
        self.methods.borrow()[method.0 as usize].1.body.clone()
    }

    fn check_operands(&self, method: FunctionId, body: &Body) -> Result<(), Bailout> {
        operands::check(body, &self.loaded(self.method(method).holder).constants)
    }

    fn lines(&self, method: FunctionId) -> Option<Rc<Lines>> {
        self.methods.borrow()[method.0 as usize].1.lines.clone()
    }

    fn find_class(&self, name: &str, _: Option<TypeId>) -> Option<TypeId> {
        self.load_at_depth(name, 0).map_err(|problem| self.problems.borrow_mut().insert(problem)).ok()
    }

    fn array_of(&self, element: Element) -> Option<TypeId> {
        self.find_class(&self.array_name(element), None)
    }

    fn is_subtype(&self, sub: TypeId, of: TypeId) -> bool {
        match (self.class(sub).element, self.class(of).element) {
            (Some(Element::Class(sub)), Some(Element::Class(of))) => self.is_subtype(sub, of),
            _ => sub == of || self.supertypes(sub).contains(&of),
        }
    }

    fn constant_at(&self, method: FunctionId, index: u16) -> Option<Literal> {
        match self.constant(method, index)? {
            Constant::Number(literal) => Some(literal),
            Constant::Text(text) => Some(Literal::Object(self.object_id(Object::Text(text)))),
            _ => Some(Literal::Object(self.mirror(self.class_at(method, index)?))),
        }
    }

    fn class_at(&self, method: FunctionId, index: u16) -> Option<TypeId> {
        if let Constant::Class(name) = self.constant(method, index)? { self.find_class(&name, None) } else { None }
    }

    fn field_at(&self, method: FunctionId, index: u16, usage: FieldUse) -> Option<FieldId> {
        let (class, name, descriptor) = self.member(method, Member::Field(usage, index))?;
        self.resolve_field(class?, &name, &descriptor)
            .filter(|&field| self.field(field).modifiers.is_static() == usage.is_static)
    }

    fn call_at(&self, caller: FunctionId, operand: u32, kind: InvokeKind) -> Option<Linkage> {
        let (named_class, name, descriptor) = self.member(caller, Member::Call(kind, operand))?;
        let method = match kind {
            InvokeKind::Dynamic => self.link_dynamic(self.method(caller).holder, &name, &descriptor)?,
            _ => self
                .resolve_method(named_class?, &name, &descriptor)
                .or_else(|| self.link_handle(named_class?, &name, &descriptor))?,
        };
        let modifiers = self.method(method).modifiers;
        let fits = modifiers.is_static() == matches!(kind, InvokeKind::Static | InvokeKind::Dynamic)
            && !(kind == InvokeKind::Special && modifiers.is_abstract());
        fits.then_some(Linkage { method, named_class, appendix: None })
    }

    fn descriptor_at(&self, method: FunctionId, member: Member) -> Option<Box<str>> {
        self.member(method, member).map(|(_, _, descriptor)| descriptor)
    }

    fn select_method(&self, receiver: TypeId, method: FunctionId, _: TypeId) -> Option<FunctionId> {
        self.select(receiver, method)
    }

    fn mirror(&self, class: TypeId) -> ObjectId {
        self.object_id(Object::Mirror(class))
    }

    fn mirrored_class(&self, object: ObjectId) -> Option<TypeId> {
        if let Object::Mirror(class) = self.object(object) { Some(class) } else { None }
    }

    fn class_of(&self, object: ObjectId) -> Option<TypeId> {
        self.find_class(
            if self.mirrored_class(object).is_some() { "java/lang/Class" } else { "java/lang/String" },
            None,
        )
    }

    fn describe(&self, object: ObjectId) -> String {
        match self.object(object) {
            Object::Mirror(class) => self.class(class).name.to_string(),
            Object::Text(text) => format!("'{text}'"),
        }
    }

    fn sole_subclass(&self, class: TypeId) -> Option<Option<TypeId>> {
        self.direct_subtypes(class).filter(|subtypes| subtypes.len() <= 1).map(|subtypes| subtypes.first().copied())
    }

    fn unique_method(&self, class: TypeId, method: FunctionId) -> Option<FunctionId> {
        let concrete =
            self.all_subtypes(class)?.into_iter().filter(|&class| !self.class(class).modifiers.is_abstract());
        let mut targets = concrete.map(|class| self.select(class, method));
        let first = targets.next()??;
        (targets.all(|target| target == Some(first)) && !self.method(first).modifiers.is_abstract()).then_some(first)
    }

    fn may_have_finalizer_below(&self, class: TypeId) -> bool {
        self.all_subtypes(class).is_none_or(|all| all.into_iter().any(|class| self.class(class).has_finalizer))
    }

    fn has_mature_profile(&self, method: FunctionId) -> bool {
        self.counts.borrow().contains_key(&method)
    }

    fn counts(&self, method: FunctionId, bci: u32) -> Option<Counts> {
        self.counts.borrow().get(&method)?.get(&bci).copied()
    }

    fn has_failed(&self, speculation: Speculation) -> bool {
        self.failures.borrow().contains(&speculation)
    }
}
