//! The places that hold class files.

use super::class_file::ClassFile;
use super::{ClassPathError, Outcome};
use hashbrown::HashMap;
use ristretto_jimage::Image;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use walkdir::WalkDir;
use zip::ZipArchive;
use zip::result::ZipError;

/// The largest class file that is read. Real ones stay below a few megabytes.
const MAX_CLASS_FILE: u64 = 64 << 20;
/// Where a jmod, which is otherwise a jar, has its classes.
const JMOD_FOLDER: &str = "classes/";
/// Where a web archive and a Spring Boot jar have the application's own.
const APPLICATION_FOLDERS: [&str; 2] = ["WEB-INF/classes/", "BOOT-INF/classes/"];

/// A JDK's `lib/modules`.
pub struct JdkImage {
    path: PathBuf,
    image: Image,
    /// The module of each package.
    modules: HashMap<String, String>,
}

impl JdkImage {
    pub fn open(home: &Path) -> Result<Self, ClassPathError> {
        let path = home.join("lib/modules");
        let open = || {
            open_file(&path)?;
            let (image, mut modules) = (Image::from_file(&path)?, HashMap::new());
            for resource in image.iter() {
                let resource = resource?;
                if resource.extension() == "class" {
                    modules.entry_ref(resource.parent()).or_insert_with(|| resource.module().to_owned());
                }
            }
            Ok(Self { path: path.clone(), image, modules })
        };
        reading(&path, open())
    }

    fn read(&self, file: &str) -> Option<Vec<u8>> {
        let module = self.modules.get(file.rsplit_once('/')?.0)?;
        Some(self.image.get_resource(&format!("/{module}/{file}")).ok()?.data().to_vec())
    }
}

enum Store {
    Directory,
    /// A jar or a jmod, and the folder in it that holds the classes.
    Archive(ZipArchive<File>, &'static str),
    /// One class file. If it lies in its package's folders, their `root` serves for other classes.
    Class {
        name: Box<str>,
        root: Option<PathBuf>,
    },
    Jdk(Rc<JdkImage>),
}

pub struct Source {
    path: PathBuf,
    store: Store,
}

impl Source {
    /// A directory, a class file, a jar or a jmod.
    pub fn open(path: &Path) -> Result<Self, ClassPathError> {
        let store = if path.is_dir() {
            Store::Directory
        } else if path.extension().is_some_and(|extension| extension == "class") {
            let name = parse(path, &reading(path, read_file(path))?, false)?.name;
            Store::Class { root: package_root(path, &name), name }
        } else {
            reading(path, open_archive(path))?
        };
        Ok(Self { path: path.to_owned(), store })
    }

    pub fn of_jdk(jdk: Rc<JdkImage>) -> Self {
        Self { path: jdk.path.clone(), store: Store::Jdk(jdk) }
    }

    pub fn is_jdk(&self) -> bool {
        matches!(self.store, Store::Jdk(_))
    }

    /// The class with this internal name, if it is here.
    pub fn read(&mut self, name: &str) -> Result<Option<ClassFile>, ClassPathError> {
        let Some((path, bytes)) = self.find(name) else { return Ok(None) };
        let file = parse(&path, &reading(&path, bytes)?, self.is_jdk())?;
        if *file.name != *name {
            let [found, wanted] = [&file.name, name].map(super::error::shown);
            return Err(ClassPathError::Malformed { path, cause: format!("it holds the class {found}, not {wanted}") });
        }
        Ok(Some(file))
    }

    /// Where a class is, and its bytes.
    fn find(&mut self, name: &str) -> Option<(PathBuf, Outcome<Vec<u8>>)> {
        let file = format!("{name}.class");
        let inside = |file: &str| PathBuf::from(format!("{}!/{file}", self.path.display()));
        let path = match &mut self.store {
            Store::Directory => self.path.join(file),
            Store::Class { name: own, .. } if **own == *name => self.path.clone(),
            Store::Class { root, .. } => root.as_ref()?.join(file),
            Store::Archive(archive, folder) => {
                let file = format!("{folder}{file}");
                return match archive.by_name(&file) {
                    Err(ZipError::FileNotFound) => None,
                    opened => Some((inside(&file), opened.map_err(Into::into).and_then(read_limited))),
                };
            }
            Store::Jdk(jdk) => return jdk.read(&file).map(|bytes| (inside(&file), Ok(bytes))),
        };
        let is_absent = path.metadata().is_err_and(|error| {
            matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename)
        });
        (!is_absent).then(|| (path.clone(), read_file(&path)))
    }

    /// The internal names of the classes that the entry itself holds, in order.
    pub fn own_classes(&self) -> Vec<String> {
        match &self.store {
            Store::Directory => classes_under(&self.path, WalkDir::new(&self.path)),
            Store::Archive(archive, folder) => {
                classes_among(archive.file_names().flatten().filter_map(|file| Some(file.strip_prefix(folder)?.into())))
            }
            Store::Class { name, .. } => vec![name.to_string()],
            Store::Jdk(jdk) => classes_among(jdk.image.iter().flatten().map(|resource| resource.name())),
        }
    }

    /// Those, and the neighbours of a class file. Its root may be a home folder, so that is not searched as a whole.
    pub fn class_names(&self) -> Vec<String> {
        let mut names = self.own_classes();
        if let Store::Class { name, root: Some(root) } = &self.store {
            let walk = match name.split_once('/') {
                Some((outermost_package, _)) => WalkDir::new(root.join(outermost_package)),
                None => WalkDir::new(root).max_depth(1),
            };
            names.extend(classes_under(root, walk).into_iter().filter(|neighbour| **neighbour != **name));
        }
        names
    }
}

/// The folder that holds the folders of the class's package, if the file lies in those.
fn package_root(file: &Path, name: &str) -> Option<PathBuf> {
    let folder = std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?;
    let mut packages = name.rsplit('/').skip(1);
    packages.try_fold(&*folder, |folder, package| folder.parent().filter(|_| folder.ends_with(package))).map(Into::into)
}

/// The walk skips a link that leads back to a folder above it.
fn classes_under(root: &Path, walk: WalkDir) -> Vec<String> {
    let entries = walk.follow_links(true).into_iter().flatten();
    classes_among(entries.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned())))
}

fn classes_among(files: impl Iterator<Item = String>) -> Vec<String> {
    let is_class = |name: &String| !name.starts_with("META-INF/") && !name.ends_with("module-info");
    let mut names: Vec<_> =
        files.filter_map(|file| Some(file.strip_suffix(".class")?.into())).filter(is_class).collect();
    names.sort_unstable();
    names
}

fn open_archive(path: &Path) -> Outcome<Store> {
    let (mut file, mut start) = (open_file(path)?, Vec::new());
    file.by_ref().take(4).read_to_end(&mut start)?;
    let archive = ZipArchive::new(file).map_err(|_| match start[..] {
        [] => "it is empty",
        [b'P', b'K', ..] | [b'J', b'M', 1, 0] => "it is cut short or damaged: its list of files cannot be found",
        [0xca, 0xfe, 0xba, 0xbe] => "it looks like a class file, but its name does not end in .class",
        _ => "it is not a jar, a class file or a directory",
    })?;
    let has_classes =
        |folder: &&str| archive.file_names().flatten().any(|file| file.starts_with(folder) && file.ends_with(".class"));
    let folder = if start.starts_with(b"JM") {
        JMOD_FOLDER
    } else {
        APPLICATION_FOLDERS.into_iter().find(has_classes).unwrap_or("")
    };
    Ok(Store::Archive(archive, folder))
}

/// Opening a pipe would wait for a writer, and a device may never end.
fn open_file(path: &Path) -> Outcome<File> {
    if !path.metadata()?.is_file() {
        return Err("it is not a regular file".into());
    }
    Ok(File::open(path)?)
}

fn read_file(path: &Path) -> Outcome<Vec<u8>> {
    read_limited(open_file(path)?)
}

fn read_limited(file: impl Read) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    if file.take(MAX_CLASS_FILE + 1).read_to_end(&mut bytes)? as u64 > MAX_CLASS_FILE {
        return Err(format!("it is larger than {} MiB", MAX_CLASS_FILE >> 20).into());
    }
    Ok(bytes)
}

fn reading<T>(path: &Path, outcome: Outcome<T>) -> Result<T, ClassPathError> {
    outcome.map_err(|cause| ClassPathError::unreadable(path, &*cause))
}

fn parse(path: &Path, bytes: &[u8], is_jdk: bool) -> Result<ClassFile, ClassPathError> {
    ClassFile::parse(bytes, is_jdk).map_err(|cause| ClassPathError::Malformed { path: path.to_owned(), cause })
}
