//! Reads classes and their hierarchy.

use super::VmMetadata;
use crate::{Address, Question};
use sargasso_ir::{FieldId, ObjectId, TypeId};
use sargasso_java::{BasicType, Class, Element, Field, Initialization, Metadata, Modifiers};
use std::cell::OnceCell;
use std::rc::Rc;

/// `FieldInfo::FieldFlags::_ff_injected`, as a mask.
const INJECTED: u64 = 1 << 1;

/// A class with what only HotSpot knows of it.
pub struct Klass {
    pub address: Address,
    pub class: Rc<Class>,
    /// An instance's size with a flag in its lowest bit, or for an array a negative word of packed fields.
    pub layout: i32,
    /// Where a subtype keeps its pointer to this class, unless that is among its secondary supertypes.
    pub primary_offset: Option<i32>,
    loader_data: Address,
    pub(super) mirror: OnceCell<ObjectId>,
}

impl VmMetadata {
    #[inline]
    pub fn klass(&self, class: TypeId) -> Rc<Klass> {
        self.caches.classes.get(class.0)
    }

    /// A field of a class's `Klass`.
    pub fn read_klass(&self, class: TypeId, offset: i32, size: u8) -> u64 {
        self.vm.read(self.klass(class).address, offset, size)
    }

    pub(super) fn class_from(&self, question: &Question) -> Option<TypeId> {
        self.vm.ask(question).word().map(|address| self.class_with_address(address))
    }

    /// Reading a class reads its superclasses first, the furthest first, so that a deep hierarchy needs no deep stack.
    pub(super) fn class_with_address(&self, address: Address) -> TypeId {
        if let Some(&number) = self.caches.classes.numbers.borrow().get(&address) {
            return TypeId(number);
        }
        let is_new = |address: &Address| *address != 0 && !self.caches.classes.numbers.borrow().contains_key(address);
        let chain = std::iter::successors(Some(address), |&class| {
            Some(self.vm.read(class, self.config.klass.superclass, 8)).filter(is_new)
        });
        let chain: smallvec::SmallVec<[Address; 8]> = chain.collect();
        TypeId(chain.iter().rev().fold(0, |_, &class| self.caches.classes.intern(class, || self.read_class(class))))
    }

    fn read_class(&self, address: Address) -> Klass {
        let at = &self.config.klass;
        let read = |offset, size| self.vm.read(address, offset, size);
        let linked =
            |offset| Some(read(offset, 8)).filter(|&class| class != 0).map(|class| self.class_with_address(class));
        let (name, layout, flags) =
            (self.vm.symbol(read(at.name, 8)), read(at.layout, 4) as i32, read(at.flags, 1) as i32);
        let element = match name.strip_prefix('[').and_then(BasicType::of).filter(|_| layout < 0) {
            Some(BasicType::Reference) => linked(at.element).map(Element::Class),
            primitive => primitive.map(Element::Primitive),
        };
        let initialization = match if layout < 0 { at.initialized } else { read(at.init_state, 1) as i32 } {
            state if state == at.initialized => Initialization::Done,
            state if state == at.initializing => Initialization::Running,
            state if state == at.linked => Initialization::Linked,
            _ => Initialization::Loaded,
        };
        let loader_data = read(at.loader_data, 8);
        let class = Class {
            name,
            modifiers: Modifiers(if layout < 0 { 0 } else { read(at.access_flags, 2) as u16 }),
            superclass: linked(at.superclass),
            element,
            initialization,
            is_boot: loader_data == self.boot.1,
            is_hidden: flags & at.is_hidden != 0,
            has_finalizer: flags & at.has_finalizer != 0,
        };
        let primary_offset = Some(read(at.check_offset, 4) as i32).filter(|&offset| offset != at.secondary_cache);
        Klass { address, class: Rc::new(class), layout, primary_offset, loader_data, mirror: OnceCell::new() }
    }

    /// Linking a class marks each final field that a method other than an initializer writes.
    pub(super) fn has_rewritten_finals(&self, class: TypeId) -> bool {
        const IS_REWRITTEN: u8 = 1 << 2;
        let statuses = self.read_klass(class, self.config.klass.size - 8, 8);
        let (address, length) = (statuses + self.config.method.tag_items as u64, self.vm.read(statuses, 0, 4) as u32);
        let bytes = self.vm.ask(&Question::ReadBytes { address, length }).bytes();
        bytes.is_none_or(|bytes| bytes.iter().any(|status| status & IS_REWRITTEN != 0))
    }

    /// Only the boot and platform loaders define classes under `java/`, so any loader that has yet to ask would get the
    /// boot loader's.
    pub(super) fn find_loaded(&self, name: &str, context: Option<TypeId>) -> Option<TypeId> {
        let is_shared = name.starts_with("java/") || name.len() == 2 && name.starts_with('[');
        let in_boot = || self.find_in(name, self.boot);
        let Some(context) = context.map(|class| self.klass(class)) else { return in_boot() };
        is_shared.then(in_boot).flatten().or_else(|| self.find_in(name, (context.address, context.loader_data)))
    }

    fn find_in(&self, name: &str, (accessor, loader_data): (Address, Address)) -> Option<TypeId> {
        if let Some(&known) = self.caches.named.borrow().get(&loader_data).and_then(|names| names.get(name)) {
            return known;
        }
        let descriptor = if name.starts_with('[') { name.to_owned() } else { ["L", name, ";"].concat() };
        let found = self.class_from(&Question::FindClass { descriptor, accessor });
        self.caches.named.borrow_mut().entry(loader_data).or_default().insert(name.into(), found);
        found
    }

    pub(super) fn check_subtype(&self, sub: &Klass, of: &Klass) -> bool {
        match of.primary_offset {
            Some(offset) => self.vm.read(sub.address, offset, 8) == of.address,
            None => self.vm.ask(&Question::IsSubtype { sub: sub.address, of: of.address }).is_true(),
        }
    }

    pub(super) fn find_sole_subclass(&self, class: TypeId) -> Option<Option<TypeId>> {
        let (address, at, modifiers) = (self.klass(class).address, &self.config.klass, self.class(class).modifiers);
        if modifiers.is_interface() {
            return Some(self.class_from(&Question::Implementor(address)))
                .filter(|&implementor| implementor != Some(class));
        }
        if self.vm.read(address, at.subclass, 8) == 0 {
            return Some(None);
        }
        // Only an abstract class's one subclass is of any use, which spares reading the others'.
        let first = modifiers
            .is_abstract()
            .then(|| self.class_from(&Question::LinkedClass { class: address, offset: at.subclass }))??;
        (self.read_klass(first, at.sibling, 8) == 0).then_some(Some(first))
    }

    /// The offset of the field with this name that a class declares. The empty name finds the last that the VM
    /// injected.
    pub(super) fn offset_of(&self, class: TypeId, name: &str) -> Option<i32> {
        let fields = self.declared_fields(class);
        fields.iter().map(|&field| self.field(field)).rfind(|field| &*field.name == name).map(|field| field.offset)
    }

    /// A field that the VM has injected is named in a table of the VM's own, and gets no name or descriptor here.
    pub(super) fn read_declared_fields(&self, holder: TypeId) -> Rc<[FieldId]> {
        let (klass, pool) = (self.klass(holder), self.read_klass(holder, self.config.klass.pool, 8));
        let intern = |&[name, descriptor, offset, modifiers, flags]: &[u64; 5]| {
            let (modifiers, offset) = (Modifiers(modifiers as u16), offset as i32);
            FieldId(self.caches.fields.intern((holder, offset, modifiers.is_static()), || {
                let text = |index| if flags & INJECTED == 0 { self.pool_symbol(pool, index as u16) } else { "".into() };
                let is_stable = flags >> self.config.method.stable_bit & 1 != 0;
                Field { holder, name: text(name), descriptor: text(descriptor), modifiers, offset, is_stable }
            }))
        };
        self.vm.ask(&Question::DeclaredFields(klass.address)).words().as_chunks().0.iter().map(intern).collect()
    }

    /// An instance's fields in the order in which the VM fills a virtual object: as declared, a superclass's first.
    pub fn instance_fields(&self, class: TypeId) -> Rc<[FieldId]> {
        self.caches.instance_fields.get(class, || {
            let classes = Vec::from_iter(std::iter::successors(Some(class), |&class| self.class(class).superclass));
            let declared = classes.into_iter().rev().flat_map(|class| self.declared_fields(class).to_vec());
            declared.filter(|&field| !self.field(field).modifiers.is_static()).collect()
        })
    }
}
