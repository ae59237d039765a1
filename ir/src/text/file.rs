//! Cuts a text into its functions, and says where in it something is wrong.

use super::{Names, VERSION, parser, syntax};
use crate::{Graph, ValueClass};
use hashbrown::HashSet;
use std::fmt;

/// The size of the longest text, in bytes. That is some millions of nodes.
pub const MAX_SIZE: usize = 256 << 20;
/// How many characters an error shows on each side of its place.
const CONTEXT: usize = 80;
pub(super) const MAGIC: &str = "sargasso-ir";

/// What is wrong with a text, and where.
#[derive(Clone, PartialEq, Eq)]
pub struct ParseError {
    /// What is wrong.
    pub problem: String,
    /// The line, counting from 1.
    pub line: usize,
    /// The character in the line, counting from 1.
    pub column: usize,
    excerpt: [String; 2],
}

impl ParseError {
    /// A problem at the byte `offset` of `source`.
    pub fn at(source: &str, offset: usize, problem: impl Into<String>) -> Self {
        let (before, after) = source.split_at(source.floor_char_boundary(offset));
        let before_in_line = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
        let column = before_in_line.chars().count() + 1;
        let visible = |c: char| if c.is_control() { ' ' } else { c };
        let left = before_in_line.chars().skip(column.saturating_sub(CONTEXT)).map(visible).collect();
        let right = after.lines().next().unwrap_or_default().chars().take(CONTEXT).map(visible).collect();
        let problem = problem.into().chars().take(5 * CONTEXT).map(visible).collect();
        Self { problem, line: before.matches('\n').count() + 1, column, excerpt: [left, right] }
    }

    /// A problem with a node that was built from `source`.
    pub fn of_node(source: &str, error: &crate::VerifyError) -> Self {
        Self::at(source, error.position.offset as usize, format!("{}: {}", error.kind, error.problem))
    }

    /// A problem with `part`, which is a slice of `source`.
    pub(super) fn with(source: &str, part: &str, problem: impl Into<String>) -> Self {
        Self::at(source, offset_in(source, part), problem)
    }
}

pub(super) fn offset_in(source: &str, part: &str) -> usize {
    part.as_ptr().addr().wrapping_sub(source.as_ptr().addr())
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { problem, line, column, excerpt: [left, right] } = self;
        let (margin, indent) = (line.to_string().len(), left.chars().count());
        write!(f, "line {line}, column {column}: {problem}\n {line} | {left}{right}\n {:margin$} | {:indent$}^", "", "")
    }
}

/// `unwrap` shows the same as a user would see.
impl fmt::Debug for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ParseError {}

/// One function of a [`File`]. Its nodes are read when it is built.
pub struct FunctionText<'t> {
    /// Its name.
    pub name: String,
    /// The classes of its parameters and of its result, unless it has no header.
    pub signature: Option<(Vec<ValueClass>, Option<ValueClass>)>,
    /// Whether its header says `inline function`.
    pub is_inline: bool,
    pub(super) source: &'t str,
    /// Its header, or its first line.
    pub(super) start: &'t str,
    pub(super) lines: Vec<&'t str>,
}

impl FunctionText<'_> {
    /// Builds the graph exactly as it is written, in one that has only its start node, and verifies it. The offset of
    /// each node's position is that of its line in the file.
    ///
    /// # Errors
    /// The first line that is wrong.
    pub fn build(&self, g: &mut Graph<'_>) -> Result<Names, ParseError> {
        parser::build(self, g)
    }

    /// A problem with the function as a whole.
    pub fn error(&self, problem: impl Into<String>) -> ParseError {
        ParseError::with(self.source, self.start, problem)
    }
}

/// A text of one or more functions.
pub struct File<'t> {
    /// The functions, in order. Blocks without a header make one that is called `main`.
    pub functions: Vec<FunctionText<'t>>,
}

impl<'t> File<'t> {
    /// Reads the version and the functions' headers.
    ///
    /// # Errors
    /// If one is wrong, or the text has no function or more than 256 MiB.
    pub fn parse(source: &'t str) -> Result<Self, ParseError> {
        if source.len() > MAX_SIZE {
            return Err(ParseError::at(source, 0, format!("the text is longer than {} MiB", MAX_SIZE >> 20)));
        }
        let lines = source.trim_start_matches('\u{feff}').lines().map(syntax::without_comment);
        let (mut functions, mut names) = (Vec::<FunctionText>::new(), HashSet::new());
        for line in lines.filter(|line| !line.is_empty()) {
            let wrong = |problem| ParseError::with(source, line, problem);
            if let Some(version) = after_keyword(line, MAGIC) {
                check_version(version).map_err(wrong)?;
                continue;
            }
            let inline = after_keyword(line, "inline").and_then(|rest| after_keyword(rest, "function"));
            let (header, is_inline) = (inline.or_else(|| after_keyword(line, "function")), inline.is_some());
            if header.is_some() || functions.is_empty() {
                let (name, signature) = header.map_or(Ok(("main".to_owned(), None)), parse_header).map_err(wrong)?;
                if !names.insert(name.clone()) {
                    return Err(wrong(format!("there are two functions called `{name}`")));
                }
                functions.push(FunctionText { name, signature, is_inline, source, start: line, lines: Vec::new() });
            }
            functions.last_mut().filter(|_| header.is_none()).into_iter().for_each(|last| last.lines.push(line));
        }
        if functions.is_empty() {
            return Err(ParseError::at(source, 0, "the text has no function"));
        }
        Ok(Self { functions })
    }
}

fn after_keyword<'t>(line: &'t str, keyword: &str) -> Option<&'t str> {
    let rest = line.strip_prefix(keyword).filter(|rest| rest.starts_with(char::is_whitespace))?.trim_start();
    (!rest.starts_with(['=', ':'])).then_some(rest)
}

fn check_version(text: &str) -> Result<(), String> {
    match text.parse::<u32>() {
        Ok(1..=VERSION) => Ok(()),
        Ok(newer @ 1..) => Err(format!("the text has version {newer}, and this build reads up to version {VERSION}")),
        _ => Err(format!("expected `{MAGIC} {VERSION}`")),
    }
}

type Header = (String, Option<(Vec<ValueClass>, Option<ValueClass>)>);

fn parse_header(text: &str) -> Result<Header, String> {
    let class = |word: &str| {
        let stamp = crate::Stamp::of_class_named(word);
        stamp.and_then(|stamp| stamp.class()).ok_or_else(|| format!("`{word}` is none of i32, i64, f32, f64 and ref"))
    };
    let (name, parameters, rest) = syntax::call(text)?;
    let result = match rest.strip_prefix("->") {
        None if rest.is_empty() => None,
        None => return Err("expected `function name(i32, f64) -> i64`".to_owned()),
        Some(result) => Some(class(result.trim())?),
    };
    Ok((syntax::name(name)?, Some((parameters.into_iter().map(class).collect::<Result<_, _>>()?, result))))
}
