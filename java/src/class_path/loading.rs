//! Loads classes, and numbers them and their members.

use super::class_file::{ClassFile, OBJECT, is_class_name};
use super::error::shown;
use super::{ClassPath, ClassPathError, Loaded};
use crate::{BasicType, Class, Element, Field, Initialization, Method, Modifiers};
use sargasso_ir::TypeId;
use std::rc::Rc;

/// The most dimensions that a JVM allows an array.
const MAX_DIMENSIONS: usize = 255;
/// The longest chain of supertypes and element types.
const MAX_DEPTH: usize = 400;
const HEADER_SIZE: i32 = 12;

impl ClassPath {
    pub(super) fn load_at_depth(&self, name: &str, depth: usize) -> Result<TypeId, ClassPathError> {
        if let Some(known) = self.names.borrow().get(name) {
            return known.clone();
        }
        if depth > MAX_DEPTH {
            return Err(ClassPathError::misplaced(name, format!("it has a chain of more than {MAX_DEPTH} subtypes")));
        }
        self.names.borrow_mut().insert(name.into(), Err(ClassPathError::misplaced(name, "it is its own supertype")));
        let loaded = match name.strip_prefix('[') {
            Some(element) => self.define_array(name, element, depth + 1),
            None => self.define_class(name, depth + 1),
        };
        self.names.borrow_mut().insert(name.into(), loaded.clone());
        loaded
    }

    /// The class file, and whether it is the JDK's. A name never leads out of its directory.
    fn read(&self, name: &str) -> Result<(ClassFile, bool), ClassPathError> {
        for source in self.sources.borrow_mut().iter_mut().filter(|_| is_class_name(name)) {
            if let Some(file) = source.read(name)? {
                return Ok((file, source.is_jdk()));
            }
        }
        Err(ClassPathError::Missing(name.to_owned()))
    }

    /// Loads what the class `name` extends, or else implements.
    fn supertype(&self, name: &str, supertype: &str, extends: bool, depth: usize) -> Result<TypeId, ClassPathError> {
        let id = self.load_at_depth(supertype, depth).map_err(|error| error.inherited(name, supertype))?;
        let modifiers = self.loaded(id).class.modifiers;
        let (verb, fault) = match (extends, modifiers.is_interface()) {
            (true, true) => ("extends", "an interface"),
            (true, false) if modifiers.is_final() => ("extends", "final"),
            (false, false) => ("implements", "not an interface"),
            _ => return Ok(id),
        };
        Err(ClassPathError::misplaced(name, format!("it {verb} {}, which is {fault}", shown(supertype))))
    }

    fn define_class(&self, name: &str, depth: usize) -> Result<TypeId, ClassPathError> {
        let (file, is_boot) = self.read(name)?;
        let superclass =
            file.superclass.map(|superclass| self.supertype(name, &superclass, true, depth)).transpose()?;
        let interfaces = file.interfaces.iter().map(|interface| self.supertype(name, interface, false, depth));
        let interfaces = interfaces.collect::<Result<_, _>>()?;
        let inherited = superclass.map(|superclass| self.loaded(superclass));
        let finalizes =
            |method: &Method| &*method.name == "finalize" && &*method.descriptor == "()V" && method.code_size > 1;
        let has_finalizer = inherited.as_ref().is_some_and(|loaded| loaded.class.has_finalizer)
            || file.methods.iter().any(|(method, _)| finalizes(method));

        let holder = TypeId(self.classes.borrow().len() as u32);
        let (mut fields, mut methods) = (self.fields.borrow_mut(), self.methods.borrow_mut());
        let (first_field, first_method) = (fields.len() as u32, methods.len() as u32);
        // The ends of the instance's fields, and of the static ones.
        let mut ends = [inherited.map_or(HEADER_SIZE, |loaded| loaded.size), HEADER_SIZE];
        for field in file.fields {
            let size = BasicType::of(&field.descriptor).map_or(8, |basic| basic.memory_type().size());
            let end = &mut ends[usize::from(field.modifiers.is_static())];
            let offset = end.unsigned_abs().next_multiple_of(size) as i32;
            *end = offset + size as i32;
            fields.push(Rc::new(Field { holder, offset, ..field }));
        }
        methods.extend(file.methods.into_iter().map(|(method, code)| (Rc::new(Method { holder, ..method }), code)));
        let class =
            Rc::new(Class { modifiers: file.modifiers, superclass, is_boot, has_finalizer, ..plain_class(name) });
        let (fields, methods) = (first_field..fields.len() as u32, first_method..methods.len() as u32);
        Ok(self.add(Loaded { class, interfaces, constants: file.constants, fields, methods, size: ends[0] }))
    }

    /// An array of a class extends the array of that class's superclass.
    fn define_array(&self, name: &str, element: &str, depth: usize) -> Result<TypeId, ClassPathError> {
        if name.bytes().take_while(|&byte| byte == b'[').count() > MAX_DIMENSIONS {
            return Err(ClassPathError::misplaced(name, format!("it has more than {MAX_DIMENSIONS} dimensions")));
        }
        let load = |name: &str| self.load_at_depth(name, depth);
        let element = match (BasicType::of(element), element.strip_prefix('L').and_then(|name| name.strip_suffix(';')))
        {
            (_, Some(class)) if !class.starts_with('[') => Element::Class(load(class)?),
            _ if element.starts_with('[') => Element::Class(load(element)?),
            (Some(basic), _) if element.len() == 1 && basic.class().is_some() && basic != BasicType::Reference => {
                Element::Primitive(basic)
            }
            _ => return Err(ClassPathError::Missing(name.to_owned())),
        };
        let wider = if let Element::Class(class) = element { self.loaded(class).class.superclass } else { None };
        let superclass = load(&wider.map_or(OBJECT.to_owned(), |class| self.array_name(Element::Class(class))))?;
        let interfaces = vec![load("java/lang/Cloneable")?, load("java/io/Serializable")?];
        let class = Rc::new(Class { superclass: Some(superclass), element: Some(element), ..plain_class(name) });
        Ok(self.add(Loaded {
            class,
            interfaces,
            constants: Vec::new(),
            fields: 0..0,
            methods: 0..0,
            size: HEADER_SIZE,
        }))
    }

    pub(super) fn array_name(&self, element: Element) -> String {
        match element {
            Element::Primitive(basic) => format!("[{}", basic.letter()),
            Element::Class(class) => match &self.loaded(class).class {
                array if array.element.is_some() => format!("[{}", array.name),
                class => format!("[L{};", class.name),
            },
        }
    }

    fn add(&self, loaded: Loaded) -> TypeId {
        let mut classes = self.classes.borrow_mut();
        classes.push(Rc::new(loaded));
        TypeId(classes.len() as u32 - 1)
    }
}

fn plain_class(name: &str) -> Class {
    Class {
        name: name.into(),
        modifiers: Modifiers::default(),
        superclass: None,
        element: None,
        initialization: Initialization::Done,
        is_boot: false,
        is_hidden: false,
        has_finalizer: false,
    }
}
