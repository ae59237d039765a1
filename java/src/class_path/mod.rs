//! Metadata from class files, with no JVM.

mod answers;
mod class_file;
mod dynamic;
mod error;
mod hierarchy;
mod loading;
mod operands;
mod sources;

pub use error::ClassPathError;

use crate::{Class, Counts, Field, Method, Speculation};
use class_file::{Constant, MethodCode};
use hashbrown::HashMap;
use indexmap::IndexSet;
use sargasso_ir::{FunctionId, TypeId};
use sources::{JdkImage, Source};
use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

/// What reading gives, before the error is reworded and has its file.
type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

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

/// A holder, a name and a descriptor.
type MethodKey = (TypeId, Box<str>, Box<str>);

/// The only objects of a world without a heap.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Object {
    Mirror(TypeId),
    Text(Box<str>),
}

/// The [`Metadata`](crate::Metadata) of directories, jars, class files and a JDK's own classes.
///
/// Every class counts as initialized, and the classes on the path as the only subclasses of each other. Access is not
/// checked. `invokedynamic` and calls of handles go to methods of which nothing is known. Classes that cannot be
/// loaded, and constants that only a JVM can make, count as not yet linked.
pub struct ClassPath {
    jdk: Rc<JdkImage>,
    /// The JDK, and then the entries.
    sources: RefCell<Vec<Source>>,
    names: RefCell<HashMap<Box<str>, Result<TypeId, ClassPathError>>>,
    classes: RefCell<Vec<Rc<Loaded>>>,
    fields: RefCell<Vec<Rc<Field>>>,
    methods: RefCell<Vec<(Rc<Method>, MethodCode)>>,
    /// The methods that stand in for dynamic calls.
    natives: RefCell<HashMap<MethodKey, FunctionId>>,
    objects: RefCell<IndexSet<Object>>,
    problems: RefCell<IndexSet<ClassPathError>>,
    /// The direct subtypes of each class that are not the JDK's.
    subtypes: OnceCell<HashMap<TypeId, Vec<TypeId>>>,
    counts: RefCell<HashMap<FunctionId, HashMap<u32, Counts>>>,
    failures: RefCell<Vec<Speculation>>,
}

impl ClassPath {
    /// The classes of the JDK in the folder `jdk`, and then those of each entry: a directory, a jar, a jmod, or a file
    /// whose name ends in `.class`.
    ///
    /// A class file goes by the name inside it. If it lies in its package's folders, their root is searched too.
    ///
    /// # Errors
    /// If one cannot be opened.
    pub fn open(jdk: &Path, entries: &[impl AsRef<Path>]) -> Result<Self, ClassPathError> {
        Self::new(Rc::new(JdkImage::open(jdk)?), entries)
    }

    /// A new class path with the same JDK and other entries. That is far quicker than [`ClassPath::open`].
    ///
    /// # Errors
    /// If an entry cannot be opened.
    pub fn with_entries(&self, entries: &[impl AsRef<Path>]) -> Result<Self, ClassPathError> {
        Self::new(self.jdk.clone(), entries)
    }

    fn new(jdk: Rc<JdkImage>, entries: &[impl AsRef<Path>]) -> Result<Self, ClassPathError> {
        let entries = entries.iter().map(|entry| Source::open(entry.as_ref()));
        let sources = [Ok(Source::of_jdk(jdk.clone()))].into_iter().chain(entries).collect::<Result<_, _>>()?;
        let sources = RefCell::new(sources);
        let (names, classes, fields, methods, natives, objects, problems, subtypes, counts, failures) =
            Default::default();
        Ok(Self {
            jdk,
            sources,
            names,
            classes,
            fields,
            methods,
            natives,
            objects,
            problems,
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

    /// The internal names of the classes in the entry with this index. For a class file, that is its one class.
    pub fn classes_in(&self, entry: usize) -> Vec<String> {
        self.sources.borrow()[1..].get(entry).map(Source::own_classes).unwrap_or_default()
    }

    /// Why classes that compilations have asked for count as not linked, each cause once, in the order they arose.
    pub fn problems(&self) -> Vec<ClassPathError> {
        self.problems.borrow().iter().cloned().collect()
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
