//! Metadata from class files, with no JVM.

mod answers;
mod class_file;
mod hierarchy;
mod loading;
mod sources;

use crate::{Class, Counts, Field, Method, Speculation};
use class_file::{Constant, MethodCode};
use hashbrown::HashMap;
use sargasso_ir::{FunctionId, TypeId};
use sources::Source;
use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Why a class cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClassPathError {
    /// No entry has the class with this name.
    #[error("there is no class {0:?} on the class path")]
    Missing(String),
    /// A file cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// Why.
        cause: String,
    },
    /// A class file is corrupt, or too new.
    #[error("cannot use the class {name:?}: {cause}")]
    Malformed {
        /// The class.
        name: String,
        /// Why.
        cause: String,
    },
}

/// A class with its members, which are ranges of ids.
struct Loaded {
    class: Rc<Class>,
    interfaces: Vec<TypeId>,
    constants: Vec<Constant>,
    fields: Range<u32>,
    methods: Range<u32>,
    /// The bytes of an instance.
    size: i32,
}

/// The only objects of a world without a heap.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Object {
    Mirror(TypeId),
    Text(Box<str>),
}

/// The [`Metadata`](crate::Metadata) of directories, jars and a JDK's own classes.
///
/// Every class counts as initialized, and the classes on the path as the only subclasses of each other. Access is not
/// checked. `invokedynamic`, method handles and classes that cannot be loaded count as not yet linked.
pub struct ClassPath {
    sources: RefCell<Vec<Source>>,
    names: RefCell<HashMap<Box<str>, Result<TypeId, ClassPathError>>>,
    classes: RefCell<Vec<Rc<Loaded>>>,
    fields: RefCell<Vec<Rc<Field>>>,
    methods: RefCell<Vec<(Rc<Method>, MethodCode)>>,
    objects: RefCell<indexmap::IndexSet<Object>>,
    /// The direct subtypes of each class that are not the JDK's.
    subtypes: OnceCell<HashMap<TypeId, Vec<TypeId>>>,
    counts: RefCell<HashMap<FunctionId, HashMap<u32, Counts>>>,
    failures: RefCell<Vec<Speculation>>,
}

impl ClassPath {
    /// The classes of the JDK in the folder `jdk`, and then those of each directory or jar.
    ///
    /// # Errors
    /// If one cannot be opened.
    pub fn open(jdk: &Path, entries: &[impl AsRef<Path>]) -> Result<Self, ClassPathError> {
        let sources = [Source::of_jdk(jdk)].into_iter().chain(entries.iter().map(|entry| Source::open(entry.as_ref())));
        let (names, classes, fields, methods, objects, subtypes, counts, failures) = Default::default();
        Ok(Self {
            sources: RefCell::new(sources.collect::<Result<_, _>>()?),
            names,
            classes,
            fields,
            methods,
            objects,
            subtypes,
            counts,
            failures,
        })
    }

    /// The class with this name, written with dots or with slashes.
    ///
    /// # Errors
    /// If it or a supertype is missing or corrupt.
    pub fn load(&self, name: &str) -> Result<TypeId, ClassPathError> {
        self.load_at_depth(&name.replace('.', "/"), 0)
    }

    /// The internal names of the JDK's classes, or else of all others.
    pub fn class_names(&self, of_jdk: bool) -> Vec<String> {
        self.sources.borrow().iter().filter(|source| source.is_jdk() == of_jdk).flat_map(Source::class_names).collect()
    }

    /// The methods that a class declares.
    pub fn methods_of(&self, class: TypeId) -> impl Iterator<Item = FunctionId> + use<> {
        self.loaded(class).methods.clone().map(FunctionId)
    }

    /// Makes up a profile: an instruction has these counts, and its method has run often.
    pub fn set_counts(&self, method: FunctionId, bci: u32, counts: Counts) {
        self.counts.borrow_mut().entry(method).or_default().insert(bci, counts);
    }

    /// Makes up a past in which a speculation has failed.
    pub fn set_failed(&self, speculation: Speculation) {
        self.failures.borrow_mut().push(speculation);
    }

    fn loaded(&self, class: TypeId) -> Rc<Loaded> {
        self.classes.borrow()[class.0 as usize].clone()
    }
}
