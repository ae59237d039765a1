//! The places that hold class files.

use super::ClassPathError;
use hashbrown::HashMap;
use ristretto_jimage::Image;
use std::error::Error;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use zip::ZipArchive;
use zip::result::ZipError;

/// The largest class file that is read. Real ones stay below a few megabytes.
const MAX_CLASS_FILE: u64 = 64 << 20;

type Outcome<T> = Result<T, Box<dyn Error>>;

enum Store {
    Directory,
    Jar(ZipArchive<File>),
    /// A JDK's `lib/modules`, and the module of each package.
    Image(Image, HashMap<String, String>),
}

pub struct Source {
    path: PathBuf,
    store: Store,
}

impl Source {
    /// A directory or a jar.
    pub fn open(path: &Path) -> Result<Self, ClassPathError> {
        Self::new(path, || {
            Ok(if path.is_dir() { Store::Directory } else { Store::Jar(ZipArchive::new(File::open(path)?)?) })
        })
    }

    /// The classes of the JDK in this folder.
    pub fn of_jdk(home: &Path) -> Result<Self, ClassPathError> {
        let path = home.join("lib/modules");
        Self::new(&path, || {
            let (image, mut modules) = (Image::from_file(&path)?, HashMap::new());
            for resource in image.iter() {
                let resource = resource?;
                if resource.extension() == "class" {
                    modules.entry_ref(resource.parent()).or_insert_with(|| resource.module().to_owned());
                }
            }
            Ok(Store::Image(image, modules))
        })
    }

    fn new(path: &Path, open: impl FnOnce() -> Outcome<Store>) -> Result<Self, ClassPathError> {
        Ok(Self { path: path.to_owned(), store: open().map_err(|cause| unreadable(path, &*cause))? })
    }

    pub fn is_jdk(&self) -> bool {
        matches!(self.store, Store::Image(..))
    }

    /// The file of the class with this internal name, if it is here.
    pub fn read(&mut self, name: &str) -> Result<Option<Vec<u8>>, ClassPathError> {
        let file = format!("{name}.class");
        let found = match &mut self.store {
            Store::Directory => match File::open(self.path.join(&file)) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                    return Ok(None);
                }
                opened => read_limited(opened),
            },
            Store::Jar(jar) => match jar.by_name(&file) {
                Err(ZipError::FileNotFound) => return Ok(None),
                opened => read_limited(opened),
            },
            Store::Image(image, modules) => {
                let module = name.rsplit_once('/').and_then(|(package, _)| modules.get(package));
                return Ok(module
                    .and_then(|module| Some(image.get_resource(&format!("/{module}/{file}")).ok()?.data().to_vec())));
            }
        };
        found.map(Some).map_err(|cause| unreadable(&self.path.join(file), &*cause))
    }

    /// The internal names of the classes here, in order.
    pub fn class_names(&self) -> Vec<String> {
        let files: Vec<String> = match &self.store {
            Store::Directory => {
                let entries = walkdir::WalkDir::new(&self.path).follow_links(true).into_iter().flatten();
                entries
                    .filter_map(|entry| Some(entry.path().strip_prefix(&self.path).ok()?.to_str()?.to_owned()))
                    .collect()
            }
            Store::Jar(jar) => jar.file_names().flatten().map(String::from).collect(),
            Store::Image(image, _) => image.iter().flatten().map(|resource| resource.name()).collect(),
        };
        let is_class = |name: &&str| !name.starts_with("META-INF/") && !name.ends_with("module-info");
        let mut names: Vec<_> =
            files.iter().filter_map(|file| file.strip_suffix(".class")).filter(is_class).map(String::from).collect();
        names.sort_unstable();
        names
    }
}

fn read_limited(opened: Result<impl Read, impl Error + 'static>) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    if opened?.take(MAX_CLASS_FILE + 1).read_to_end(&mut bytes)? as u64 > MAX_CLASS_FILE {
        return Err(format!("it is larger than {} MiB", MAX_CLASS_FILE >> 20).into());
    }
    Ok(bytes)
}

fn unreadable(path: &Path, cause: &dyn Error) -> ClassPathError {
    ClassPathError::Unreadable { path: path.to_owned(), cause: cause.to_string() }
}
