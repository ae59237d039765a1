//! Stamps as text: `i32 [0, 255] may 0xf0`, `f64 non-nan`, `ref exactly Point non-null`.

use crate::text::{Text, words};
use crate::{FloatStamp, Graph, IntStamp, Nullness, ReferenceStamp, Stamp, TypeId, ValueClass};

impl Stamp {
    /// All values of the class with this name.
    pub(crate) fn of_class_named(name: &str) -> Option<Self> {
        Some(match name {
            "i32" => Self::I32,
            "i64" => Self::I64,
            "f32" => Self::F32,
            "f64" => Self::F64,
            "ref" => Self::REFERENCE,
            "narrow" => ValueClass::Narrow.stamp(),
            _ => return None,
        })
    }
}

impl Text for Stamp {
    fn show(&self, g: &Graph<'_>) -> String {
        match self {
            Self::Void => "void".to_owned(),
            Self::Condition => "condition".to_owned(),
            Self::Int(stamp) => stamp.to_string(),
            Self::Float(stamp) => format!("f{}{}", stamp.bits, if stamp.maybe_nan { "" } else { " non-nan" }),
            Self::Reference(stamp) => {
                let mut words = vec![if stamp.narrow { "narrow" } else { "ref" }.to_owned()];
                words.extend(stamp.exact.then(|| "exactly".to_owned()));
                words.extend(stamp.bound.map(|bound| bound.show(g)));
                words.extend(stamp.is_non_null().then(|| "non-null".to_owned()));
                words.extend((stamp.nullness == Nullness::Always).then(|| "null".to_owned()));
                words.join(" ")
            }
        }
    }

    fn parse(text: &str, g: &Graph<'_>) -> Result<Self, String> {
        let words: Vec<_> = words(text).collect();
        let (class, details) = words.split_first().ok_or("a stamp is missing")?;
        match (Self::of_class_named(class), details) {
            (None, []) if *class == "void" => Ok(Self::Void),
            (None, []) if *class == "condition" => Ok(Self::Condition),
            (Some(all), []) => Ok(all),
            (Some(Self::Int(all)), _) => parse_integers(all.bits(), details, g).map(Self::Int),
            (Some(Self::Float(all)), ["non-nan"]) => Ok(Self::Float(FloatStamp { maybe_nan: false, ..all })),
            (Some(Self::Reference(all)), _) => parse_references(all, details, g).map(Self::Reference),
            _ => Err("expected a stamp such as `i32`, `i64 [0, 9]`, `f32`, `f64 non-nan` or `ref non-null`".to_owned()),
        }
    }

    /// A node's line ends with its stamp anyway.
    fn implied(stamp: &Stamp) -> Option<Self> {
        Some(*stamp)
    }
}

fn parse_integers(bits: u8, mut details: &[&str], g: &Graph<'_>) -> Result<IntStamp, String> {
    let any = IntStamp::any(bits);
    let ([mut min, mut max], mut ones, mut possible) = ([any.min(), any.max()], 0, u64::MAX);
    let mask = |text: &str| {
        let digits = text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        digits.ok_or("expected a mask such as `0xff`")
    };
    while let [first, rest @ ..] = details {
        details = rest;
        match (*first, rest) {
            ("must", [bits, rest @ ..]) => (ones, details) = (mask(bits)?, rest),
            ("may", [bits, rest @ ..]) => (possible, details) = (mask(bits)?, rest),
            _ => [min, max] = Text::parse(first, g)?,
        }
    }
    let fits = any.min() <= min && max <= any.max();
    IntStamp::new(bits, min, max, ones, possible).filter(|_| fits).ok_or_else(|| format!("no i{bits} is like that"))
}

fn parse_references(all: ReferenceStamp, details: &[&str], g: &Graph<'_>) -> Result<ReferenceStamp, String> {
    let (nullness, typing) = match details {
        [typing @ .., "non-null"] => (Nullness::Never, typing),
        [typing @ .., "null"] => (Nullness::Always, typing),
        typing => (Nullness::Maybe, typing),
    };
    let (exact, bound) = match typing {
        [] => (false, None),
        [name] => (false, Some(TypeId::parse(name, g)?)),
        ["exactly", name] => (true, Some(TypeId::parse(name, g)?)),
        _ => return Err("expected `ref`, then a type or `exactly` and a type, then `non-null` or `null`".to_owned()),
    };
    Ok(ReferenceStamp { bound, exact, nullness, ..all })
}
