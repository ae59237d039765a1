//! Choosing methods by name, as Graal's `MethodFilter` does.

use crate::{BasicType, Metadata};
use sargasso_ir::FunctionId;
use wildmatch::WildMatch;

/// A method as Java's source names it. It shows as `java.util.Map$Entry.setValue(java.lang.Object)`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct MethodName {
    /// Its class, with the package.
    pub class: String,
    /// Its own name.
    pub method: String,
    /// The types of its parameters.
    pub parameters: Vec<String>,
}

impl MethodName {
    /// The name of a method.
    pub fn of(metadata: &dyn Metadata, method: FunctionId) -> Self {
        let method = metadata.method(method);
        let parameter = |descriptor: &str| {
            let element = descriptor.trim_start_matches('[');
            let name = match BasicType::of(element) {
                Some(BasicType::Reference) | None => element[1..].trim_end_matches(';').replace('/', "."),
                Some(basic) => format!("{basic:?}").to_lowercase(),
            };
            name + &"[]".repeat(descriptor.len() - element.len())
        };
        Self {
            class: metadata.class(method.holder).name.replace('/', "."),
            method: method.name.to_string(),
            parameters: method.signature().parameters().map(parameter).collect(),
        }
    }

    /// `package.Class.method`.
    pub fn without_parameters(&self) -> String {
        format!("{}.{}", self.class, self.method)
    }
}

impl std::fmt::Display for MethodName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}({})", self.without_parameters(), self.parameters.join(", "))
    }
}

/// A choice of methods: patterns such as `add`, `Foo.add`, `java.util.*.put*` or `Foo.add(int;String)`, with commas
/// between them. One that starts with `~` excludes.
#[derive(Clone, Debug)]
pub struct MethodFilter(Vec<Pattern>);

#[derive(Clone, Debug)]
struct Pattern {
    excludes: bool,
    class: TypePattern,
    method: WildMatch,
    parameters: Option<Vec<TypePattern>>,
}

/// It fits a whole name, or one without its package, or also without outer classes. An empty one fits all.
#[derive(Clone, Debug)]
struct TypePattern {
    glob: WildMatch,
    /// Whether it has a dot, which may also stand in front of a nested class.
    is_qualified: bool,
}

impl TypePattern {
    fn new(text: &str) -> Self {
        let text = text.replace("...", "[] ").replace('/', ".");
        // A parameter may come with its name, as in the source.
        let text = text.split_whitespace().find(|word| *word != "final").unwrap_or("*");
        Self { glob: WildMatch::new(text), is_qualified: text.contains('.') }
    }

    fn matches(&self, name: &str) -> bool {
        let simple = name.rsplit('.').next().unwrap_or(name);
        if self.is_qualified {
            let as_in_source = |name: &str| name.contains('$') && self.glob.matches(&name.replace('$', "."));
            return self.glob.matches(name) || as_in_source(name) || as_in_source(simple);
        }
        self.glob.matches(simple) || simple.match_indices('$').any(|(at, _)| self.glob.matches(&simple[at + 1..]))
    }
}

impl Pattern {
    fn new(text: &str) -> Self {
        let wanted = text.trim_start_matches('~');
        let (name, list) = wanted.split_once('(').map_or((wanted, None), |(name, rest)| (name, rest.split(')').next()));
        let (class, method) = ["::", "#", "."].iter().find_map(|mark| name.rsplit_once(mark)).unwrap_or(("", name));
        let types = |list: &str| {
            without_type_arguments(list)
                .split([';', ','])
                .filter(|_| !list.trim().is_empty())
                .map(TypePattern::new)
                .collect()
        };
        Self {
            excludes: wanted != text,
            class: TypePattern::new(class),
            method: WildMatch::new(Some(method.trim()).filter(|method| !method.is_empty()).unwrap_or("*")),
            parameters: list.map(types),
        }
    }

    fn matches(&self, name: &MethodName) -> bool {
        let fit = |types: &Vec<TypePattern>| {
            types.len() == name.parameters.len()
                && types.iter().zip(&name.parameters).all(|(own, name)| own.matches(name))
        };
        self.method.matches(&name.method) && self.class.matches(&name.class) && self.parameters.as_ref().is_none_or(fit)
    }
}

fn without_type_arguments(list: &str) -> String {
    let mut depth = 0;
    let is_outside = |c: &char| {
        depth += i32::from(*c == '<') - i32::from(*c == '>');
        depth == 0 && *c != '>'
    };
    list.chars().filter(is_outside).collect()
}

impl MethodFilter {
    /// Reads a list of patterns.
    pub fn new(text: &str) -> Self {
        let mut is_in_list = false;
        let ends_pattern = move |c: char| {
            is_in_list = c == '(' || is_in_list && c != ')';
            c == ',' && !is_in_list
        };
        Self(text.split(ends_pattern).map(str::trim).filter(|text| !text.is_empty()).map(Pattern::new).collect())
    }

    /// Whether it chooses the method.
    pub fn matches(&self, name: &MethodName) -> bool {
        let any = |excludes| self.0.iter().any(|pattern| pattern.excludes == excludes && pattern.matches(name));
        (self.0.iter().all(|pattern| pattern.excludes) || any(false)) && !any(true)
    }

    /// Whether it may choose a method of the class with this name, which has dots.
    pub fn may_match_in(&self, class: &str) -> bool {
        self.0.iter().all(|pattern| pattern.excludes)
            || self.0.iter().any(|pattern| !pattern.excludes && pattern.class.matches(class))
    }
}
