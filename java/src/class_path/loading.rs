//! Loads classes, and numbers them and their members.

use super::class_file::ClassFile;
use super::{ClassPath, ClassPathError, Loaded};
use crate::{BasicType, Class, Element, Field, Hints, Initialization, Method, Modifiers};
use sargasso_ir::TypeId;
use std::rc::Rc;

/// The longest chain of supertypes and element types. A JVM allows arrays 255 dimensions.
const MAX_DEPTH: usize = 400;
const OBJECT: &str = "java/lang/Object";
const HEADER_SIZE: i32 = 12;

fn malformed(name: &str, cause: impl ToString) -> ClassPathError {
    ClassPathError::Malformed { name: name.to_owned(), cause: cause.to_string() }
}

impl ClassPath {
    pub(super) fn load_at_depth(&self, name: &str, depth: usize) -> Result<TypeId, ClassPathError> {
        if let Some(known) = self.names.borrow().get(name) {
            return known.clone();
        }
        if depth > MAX_DEPTH {
            return Err(malformed(name, format!("it has a chain of more than {MAX_DEPTH} subtypes")));
        }
        self.names.borrow_mut().insert(name.into(), Err(malformed(name, "it is its own supertype")));
        let loaded = match name.strip_prefix('[') {
            Some(element) => self.define_array(name, element, depth + 1),
            None => self.define_class(name, depth + 1),
        };
        self.names.borrow_mut().insert(name.into(), loaded.clone());
        loaded
    }

    /// The class file, and whether it is the JDK's. A name never leads out of its directory.
    fn read(&self, name: &str) -> Result<(ClassFile, bool), ClassPathError> {
        let is_name = name.split('/').all(|part| !part.is_empty() && !part.contains(['.', ';', '[', '\0']));
        for source in self.sources.borrow_mut().iter_mut().filter(|_| is_name) {
            let Some(bytes) = source.read(name)? else { continue };
            let file = ClassFile::parse(&bytes).map_err(|cause| malformed(name, cause))?;
            if *file.name != *name || file.superclass.is_none() != (name == OBJECT) {
                return Err(malformed(
                    name,
                    format!(
                        "its file defines {:?}, as a subclass of {:?}",
                        file.name,
                        file.superclass.unwrap_or_default()
                    ),
                ));
            }
            return Ok((file, source.is_jdk()));
        }
        Err(ClassPathError::Missing(name.to_owned()))
    }

    fn define_class(&self, name: &str, depth: usize) -> Result<TypeId, ClassPathError> {
        let (file, is_boot) = self.read(name)?;
        let superclass = file.superclass.map(|name| self.load_at_depth(&name, depth)).transpose()?;
        let interfaces =
            file.interfaces.iter().map(|name| self.load_at_depth(name, depth)).collect::<Result<_, _>>()?;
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
        for (method, code) in file.methods {
            methods.push((
                Rc::new(Method { holder, hints: if is_boot { method.hints } else { Hints::default() }, ..method }),
                code,
            ));
        }
        let class =
            Rc::new(Class { modifiers: file.modifiers, superclass, is_boot, has_finalizer, ..plain_class(name) });
        let (fields, methods) = (first_field..fields.len() as u32, first_method..methods.len() as u32);
        Ok(self.add(Loaded { class, interfaces, constants: file.constants, fields, methods, size: ends[0] }))
    }

    /// An array of a class extends the array of that class's superclass.
    fn define_array(&self, name: &str, element: &str, depth: usize) -> Result<TypeId, ClassPathError> {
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
