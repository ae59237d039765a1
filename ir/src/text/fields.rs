//! The text of a node's data.

use super::syntax;
use crate::{Graph, Stamp};
use std::sync::Arc;

/// A value that graph text can hold. Derive it for a struct or an enum that stands in an `Arc`; `#[derive(Data)]`
/// includes it.
#[diagnostic::on_unimplemented(message = "`{Self}` has no form as graph text", label = "derive `Text` for this type")]
pub trait Text: Sized {
    /// The value on one line. Commas stand only inside brackets or quotes.
    fn show(&self, g: &Graph<'_>) -> String;

    /// The value that [`Text::show`] gave `text` for.
    ///
    /// # Errors
    /// What was expected instead.
    fn parse(text: &str, g: &Graph<'_>) -> Result<Self, String>;

    /// The value that goes without saying in a node with this stamp, if there is one.
    fn implied(_stamp: &Stamp) -> Option<Self> {
        None
    }
}

/// The named fields of a node or a struct, as they are shown or parsed.
pub struct Fields<'t> {
    entries: Vec<(&'t str, std::borrow::Cow<'t, str>)>,
    /// The stamp of the node that they belong to.
    stamp: Stamp,
}

impl<'t> Fields<'t> {
    /// None yet.
    pub fn new(stamp: Stamp) -> Self {
        Self { entries: Vec::new(), stamp }
    }

    /// Those in `{name: value, ...}`.
    ///
    /// # Errors
    /// If the text has another form.
    pub fn of_struct(text: &'t str) -> Result<Self, String> {
        Self::of_items(&syntax::enclosed(text, ['{', '}'])?, Stamp::Void)
    }

    pub(super) fn of_items(items: &[&'t str], stamp: Stamp) -> Result<Self, String> {
        let entry = |item: &&'t str| match syntax::split_once(item, ":") {
            Some((name, value)) => Ok((name, value.into())),
            None => Err(format!("expected `name: value` in place of `{item}`")),
        };
        Ok(Self { entries: items.iter().map(entry).collect::<Result<_, _>>()?, stamp })
    }

    /// Adds a field, unless its value goes without saying.
    pub fn show<T: Text>(&mut self, name: &'static str, value: &T, g: &Graph<'_>) {
        let text = value.show(g);
        if T::implied(&self.stamp).is_none_or(|implied| implied.show(g) != text) {
            self.entries.push((name, text.into()));
        }
    }

    /// Each field as `name: value`.
    pub fn texts(&self) -> Vec<String> {
        self.entries.iter().map(|(name, text)| format!("{name}: {text}")).collect()
    }

    pub(super) fn into_entries(self) -> Vec<(&'t str, String)> {
        self.entries.into_iter().map(|(name, text)| (name, text.into_owned())).collect()
    }

    /// Takes a field out.
    ///
    /// # Errors
    /// If it is missing or wrong.
    pub fn parse<T: Text>(&mut self, name: &str, g: &Graph<'_>) -> Result<T, String> {
        let Some(index) = self.entries.iter().position(|entry| entry.0 == name) else {
            return T::implied(&self.stamp).ok_or_else(|| format!("the field `{name}` is missing"));
        };
        let (_, text) = self.entries.remove(index);
        T::parse(&text, g).map_err(|problem| format!("in the field `{name}`: {problem}"))
    }

    /// Checks that all were taken.
    ///
    /// # Errors
    /// The first that was not.
    pub fn finish(self) -> Result<(), String> {
        self.entries.first().map_or(Ok(()), |(name, _)| Err(format!("the field `{name}` is unknown, or given twice")))
    }
}

/// A host's name for something, in quotes unless it is a plain word, so that it cannot be mistaken for syntax.
pub(crate) fn quoted(name: &str) -> String {
    let (stem, is_plain) = (name.trim_end_matches("[]"), |c: char| c.is_alphanumeric() || "_.$<>".contains(c));
    let is_word = !stem.is_empty() && stem.chars().all(is_plain) && !matches!(name, "null" | "exactly" | "none");
    if is_word { name.to_owned() } else { format!("{name:?}") }
}

macro_rules! integer_text {
    ($($type:ty),*) => {$(
        impl Text for $type {
            fn show(&self, _: &Graph<'_>) -> String {
                self.to_string()
            }

            fn parse(text: &str, _: &Graph<'_>) -> Result<Self, String> {
                text.parse().map_err(|_| format!("expected an integer from {} to {}", Self::MIN, Self::MAX))
            }
        }
    )*};
}

integer_text!(u8, u16, u32, u64, usize, i8, i16, i32, i64);

macro_rules! float_text {
    ($($type:ty: $bits:ty),*) => {$(
        impl Text for $type {
            fn show(&self, _: &Graph<'_>) -> String {
                if self.is_nan() { format!("NaN.{:x}", self.to_bits()) } else { format!("{self:?}") }
            }

            fn parse(text: &str, _: &Graph<'_>) -> Result<Self, String> {
                let nan = || <$bits>::from_str_radix(text.strip_prefix("NaN.")?, 16).ok().map(Self::from_bits);
                text.parse().ok().or_else(nan).ok_or_else(|| "expected a number".to_owned())
            }
        }
    )*};
}

float_text!(f32: u32, f64: u64);

impl Text for bool {
    fn show(&self, _: &Graph<'_>) -> String {
        self.to_string()
    }

    fn parse(text: &str, _: &Graph<'_>) -> Result<Self, String> {
        text.parse().map_err(|_| "expected `true` or `false`".to_owned())
    }

    fn implied(_: &Stamp) -> Option<Self> {
        Some(false)
    }
}

impl Text for String {
    fn show(&self, _: &Graph<'_>) -> String {
        quoted(self)
    }

    fn parse(text: &str, _: &Graph<'_>) -> Result<Self, String> {
        syntax::name(text)
    }
}

impl<T: Text> Text for Option<T> {
    fn show(&self, g: &Graph<'_>) -> String {
        self.as_ref().map_or_else(|| "none".to_owned(), |value| value.show(g))
    }

    fn parse(text: &str, g: &Graph<'_>) -> Result<Self, String> {
        (text != "none").then(|| T::parse(text, g)).transpose()
    }

    fn implied(_: &Stamp) -> Option<Self> {
        Some(None)
    }
}

impl<T: Text> Text for Arc<T> {
    fn show(&self, g: &Graph<'_>) -> String {
        T::show(self, g)
    }

    fn parse(text: &str, g: &Graph<'_>) -> Result<Self, String> {
        T::parse(text, g).map(Self::new)
    }
}

impl<T: Text> Text for Vec<T> {
    fn show(&self, g: &Graph<'_>) -> String {
        format!("[{}]", self.iter().map(|item| item.show(g)).collect::<Vec<_>>().join(", "))
    }

    fn parse(text: &str, g: &Graph<'_>) -> Result<Self, String> {
        syntax::enclosed(text, ['[', ']'])?.into_iter().map(|item| T::parse(item, g)).collect()
    }
}

impl<T: Text + Clone, const N: usize> Text for [T; N] {
    fn show(&self, g: &Graph<'_>) -> String {
        self.to_vec().show(g)
    }

    fn parse(text: &str, g: &Graph<'_>) -> Result<Self, String> {
        Vec::parse(text, g)?.try_into().map_err(|_| format!("expected {N} items"))
    }
}

impl<A: Text, B: Text> Text for (A, B) {
    fn show(&self, g: &Graph<'_>) -> String {
        format!("({}, {})", self.0.show(g), self.1.show(g))
    }

    fn parse(text: &str, g: &Graph<'_>) -> Result<Self, String> {
        let [first, second] = syntax::enclosed(text, ['(', ')'])?[..] else { return Err("expected a pair".to_owned()) };
        Ok((A::parse(first, g)?, B::parse(second, g)?))
    }
}
