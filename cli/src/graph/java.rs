//! Finds a method among the user's classes or the JDK's, and compiles it.

use super::model::Model;
use super::{Graph, candidates, warn};
use anyhow::{Context, Result, bail, ensure};
use sargasso::ir::FunctionId;
use sargasso::phases::inlining::POLICIES;
use sargasso::view::Dump;
use sargasso_java::{ClassPath, ClassPathError, Java, Metadata, MethodFilter, MethodName};
use sargasso_jdk::Jdk;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::{env, fs};

/// The access flag of a method that only forwards to one with the same name.
const BRIDGE: u16 = 0x40;

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

/// Whether the input is no graph text. What is no file may be a method of the JDK.
pub fn takes(input: &Path) -> bool {
    let is_java = input.is_dir() || has_extension(input, &["java", "class", "jar", "war", "zip", "jmod"]);
    is_java || !input.exists() && input.as_os_str() != "-"
}

pub fn compile(command: &Graph) -> Result<Dump> {
    let input = command.input.as_path();
    let is_missing = !input.exists();
    let missing = || format!("there is no file {}", input.display());
    ensure!(
        !is_missing || command.method.is_none() && !has_extension(input, &["java", "class", "jar", "sir"]),
        missing()
    );
    let (jdk, folder, mut entries) = (Jdk::find()?, tempfile::tempdir()?, class_path(&command.class_path)?);
    let source = has_extension(input, &["java"]).then(|| javac(&jdk, input, &entries, folder.path())).transpose()?;
    entries.insert(0, if source.is_some() || is_missing { folder.path().join("classes") } else { input.to_owned() });
    fs::create_dir_all(folder.path().join("classes"))?;

    let classes = Rc::new(ClassPath::open(jdk.home(), &entries)?);
    let method = match command.method.as_deref() {
        None if is_missing => {
            find(&classes, &input.to_string_lossy()).with_context(|| missing() + ", and as a method")?
        }
        None => only_method(&classes, input)?,
        Some(wanted) => find(&classes, wanted)?,
    };
    let (name, known_problems) = (MethodName::of(&*classes, method), classes.problems());
    let policy = POLICIES.iter().find(|policy| policy.0 == command.inlining).context("there is no such policy")?.1;
    let java = Rc::new(Java::new(classes.clone()).with_policy(policy));
    let mut dump = Dump::new(&name.without_parameters());
    if let Some((text, file)) = source.zip(source_file(&classes, &java, input)) {
        dump.add_source(&file, &text);
    }
    let dump = Model { language: java.clone(), pinned_registers: 0 }.compile(dump, |b| java.parse(b, method, None));
    for problem in classes.problems().iter().filter(|problem| !known_problems.contains(problem)) {
        warn(&format!("{problem}, so the graph deoptimizes where it is needed"));
    }
    Ok(dump)
}

fn class_path(given: &[String]) -> Result<Vec<PathBuf>> {
    let mut entries = Vec::new();
    for entry in given.iter().filter(|entry| !entry.is_empty()) {
        match entry.strip_suffix('*').filter(|folder| folder.is_empty() || folder.ends_with('/')) {
            Some(folder) => {
                let files =
                    fs::read_dir(Path::new(".").join(folder)).with_context(|| format!("cannot read {folder}"))?;
                let mut jars: Vec<_> =
                    files.flatten().map(|it| it.path()).filter(|it| has_extension(it, &["jar"])).collect();
                jars.sort();
                entries.extend(jars);
            }
            None => entries.push(entry.into()),
        }
    }
    Ok(entries)
}

/// Compiles a source file, and those beside it that it needs, into `folder/classes`. Returns its text.
fn javac(jdk: &Jdk, file: &Path, class_path: &[PathBuf], folder: &Path) -> Result<String> {
    let (bytes, path) =
        (fs::read(file).with_context(|| format!("cannot read {}", file.display()))?, file.canonicalize()?);
    // Javac would stumble over a byte-order mark, or over a comment in another encoding.
    let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
    let copy = Path::new(".").join(file.file_name().unwrap_or_default());
    fs::write(folder.join(&copy), &text)?;
    let entries = class_path.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
    let roots = source_root(&path, &text).filter(|root| !root.to_string_lossy().contains(':'));
    let output = Command::new(jdk.tool("javac"))
        .current_dir(folder)
        .args(["-J-XX:TieredStopAtLevel=1", "-proc:none", "-nowarn", "-encoding", "UTF-8", "-d", "classes"])
        .args(["--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED", "-sourcepath"])
        .args([env::join_paths(roots)?, "-classpath".into(), env::join_paths(entries)?, copy.into()])
        .output()
        .context("cannot run javac")?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} does not compile:\n{}", file.display(), messages.trim_end());
    Ok(text)
}

/// The folder that holds those of the file's package, if the file lies in them.
fn source_root<'a>(file: &'a Path, text: &str) -> Option<&'a Path> {
    let package = text.lines().find_map(|line| line.trim().strip_prefix("package ")?.split(';').next());
    let folders = PathBuf::from_iter(package.into_iter().flat_map(|name| name.split('.')).map(str::trim));
    file.parent().filter(|parent| parent.ends_with(&folders))?.ancestors().nth(folders.components().count())
}

/// What the positions of the input's methods call its file, which is with the folders of its package.
fn source_file(classes: &ClassPath, java: &Java, input: &Path) -> Option<String> {
    let methods = classes
        .classes_in(0)
        .into_iter()
        .flat_map(|class| classes.load(&class))
        .flat_map(|class| classes.methods_of(class));
    let mut files =
        methods.filter_map(|method| sargasso::ir::runtime::Functions::source_of(java, method, 0)).map(|it| it.file);
    files.find(|file| Path::new(file).file_name() == input.file_name())
}

/// The methods of some classes, and why the first class that cannot be used cannot.
struct Methods {
    all: Vec<(FunctionId, MethodName)>,
    problem: Option<ClassPathError>,
}

impl Methods {
    fn of(classes: &ClassPath, mut names: Vec<String>) -> Self {
        let mut methods = Self { all: Vec::new(), problem: None };
        names.sort_unstable();
        names.dedup();
        for loaded in names.iter().map(|name| classes.load(name)) {
            let ids = loaded
                .map_err(|problem| _ = methods.problem.get_or_insert(problem))
                .into_iter()
                .flat_map(|class| classes.methods_of(class));
            let ids = ids.filter(|&id| classes.method(id).modifiers.0 & BRIDGE == 0);
            methods.all.extend(ids.map(|id| (id, MethodName::of(classes, id))));
        }
        methods
    }

    fn with_code(&self, classes: &ClassPath) -> Vec<&(FunctionId, MethodName)> {
        self.all.iter().filter(|(id, _)| classes.method(*id).code_size > 0).collect()
    }
}

fn names<'a>(methods: impl IntoIterator<Item = &'a (FunctionId, MethodName)>) -> Vec<String> {
    methods.into_iter().map(|(_, name)| name.to_string()).collect()
}

/// The input's one method, apart from constructors.
fn only_method(classes: &ClassPath, input: &Path) -> Result<FunctionId> {
    let mut methods = Methods::of(classes, classes.classes_in(0));
    if has_extension(input, &["java"]) {
        methods.all.retain(|(id, _)| {
            classes.lines(*id).is_some_and(|lines| input.file_name() == Some((*lines.file).as_ref()))
        });
    }
    let all = methods.with_code(classes);
    match (&Vec::from_iter(all.iter().filter(|(_, name)| !name.method.starts_with('<')))[..], &methods.problem) {
        ([only], None) => Ok(only.0),
        (_, Some(problem)) if all.is_empty() => bail!("{problem}"),
        _ if all.is_empty() => bail!("{} has no class with a method that has bytecode", input.display()),
        _ => Err(candidates("name one of these methods", names(all))),
    }
}

/// The methods of the classes that a filter may mean: in the input, or else further afield. There the JDK's public
/// packages come last but one.
fn nearest(classes: &ClassPath, filter: &MethodFilter, looks_further: bool) -> Option<Methods> {
    let public = || classes.class_names(true).into_iter().filter(|name| name.starts_with("java/")).collect();
    let places: [&dyn Fn() -> Vec<String>; 4] =
        [&|| classes.classes_in(0), &|| classes.class_names(false), &public, &|| classes.class_names(true)];
    let fitting = |place: &&dyn Fn() -> Vec<String>| {
        Vec::from_iter(place().into_iter().filter(|class| filter.may_match_in(&class.replace('/', "."))))
    };
    places[..if looks_further { 4 } else { 1 }]
        .iter()
        .map(fitting)
        .find(|found| !found.is_empty())
        .map(|found| Methods::of(classes, found))
}

fn find(classes: &ClassPath, wanted: &str) -> Result<FunctionId> {
    let (filter, has_class) = (MethodFilter::new(wanted), !MethodFilter::new(wanted).may_match_in("\0"));
    if let Some(methods) = nearest(classes, &filter, has_class) {
        return choose(classes, &methods, &filter, wanted);
    }
    if let Some(methods) = nearest(classes, &MethodFilter::new(&format!("{wanted}.*")), true) {
        return Err(candidates(
            &format!("`{}` is a class; name one of its methods", wanted.escape_debug()),
            names(methods.with_code(classes)),
        ));
    }
    let problem = format!("there is no class for `{}`", wanted.escape_debug());
    let own = Methods::of(classes, classes.classes_in(0));
    ensure!(!own.all.is_empty(), problem);
    Err(candidates(&format!("{problem}; the input has"), by_likeness(own.with_code(classes), wanted)))
}

fn choose(classes: &ClassPath, methods: &Methods, filter: &MethodFilter, wanted: &str) -> Result<FunctionId> {
    let mut matches: Vec<_> = methods.all.iter().filter(|(_, name)| filter.matches(name)).collect();
    // A whole name may also fit a nested class, or one in a package.
    let is_exact = |(_, name): &&(FunctionId, MethodName)| wanted.starts_with(&name.without_parameters());
    if matches.iter().any(is_exact) {
        matches.retain(is_exact);
    }
    let inherited = matches.is_empty().then(|| inherited(classes, methods, filter)).flatten();
    matches.extend(&inherited);
    let wanted = wanted.escape_debug().to_string();
    match (&matches[..], &methods.problem) {
        ([(id, name)], _) if classes.method(*id).code_size == 0 => {
            bail!("{name} is abstract or native, and so has no graph")
        }
        ([(id, _)], _) => Ok(*id),
        ([], Some(problem)) => bail!("{problem}"),
        ([], None) => Err(candidates(
            &format!("there is no method `{wanted}`; there are"),
            by_likeness(methods.with_code(classes), &wanted),
        )),
        _ => Err(candidates(&format!("`{wanted}` is ambiguous; name one of these, in quotes"), names(matches))),
    }
}

/// The method that the one class inherits under that name, if it has just one.
fn inherited(classes: &ClassPath, own: &Methods, filter: &MethodFilter) -> Option<(FunctionId, MethodName)> {
    let (first, MethodName { class, .. }) =
        own.all.first().filter(|first| own.all.iter().all(|it| it.1.class == first.1.class))?;
    let mut superclasses =
        std::iter::successors(Some(classes.method(*first).holder), |&it| classes.class(it).superclass);
    let fits = |&id: &FunctionId| filter.matches(&MethodName { class: class.clone(), ..MethodName::of(classes, id) });
    let found = superclasses
        .find_map(|it| Some(Vec::from_iter(classes.methods_of(it).filter(fits))).filter(|found| !found.is_empty()))?;
    (found.len() == 1).then(|| (found[0], MethodName::of(classes, found[0])))
}

/// Those whose names are most like the wanted one come first.
fn by_likeness(mut methods: Vec<&(FunctionId, MethodName)>, wanted: &str) -> Vec<String> {
    let wanted = wanted.split('(').next().and_then(|name| name.rsplit(['.', ':', '#']).next()).unwrap_or(wanted);
    methods.sort_by_cached_key(|(_, name)| strsim::osa_distance(&name.method, wanted));
    names(methods)
}
