//! Reads a node kind's declaration, and points at what is wrong with it.

use quote::format_ident;
use syn::{Attribute, Data, DeriveInput, Error, Field, Fields, Ident, Meta, Result, Token, Type};

/// The options that say how a node stands in the control flow. A kind without one floats.
const ROLES: &[&str] = &["constant", "pinned", "fixed", "begin", "merge", "split", "end", "sink"];
const OPTIONS: &[&str] = &[
    "stamp",
    "fold",
    "simplify",
    "memory",
    "lower",
    "virtualize",
    "validate",
    "evaluate",
    "deoptimizes",
    "distinct",
    "uniform",
];
const EDGE_TYPES: &[&str] =
    &["value", "int", "float", "reference", "address", "condition", "state", "guard", "association"];
/// The most edges of one sort outside a list. The IR's buffer for a node's edges has this size.
const MAX_SINGLE_EDGES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Arity {
    Single,
    Optional,
    List,
}

pub struct Edge {
    pub name: Ident,
    pub arity: Arity,
    /// The variant of `EdgeType`.
    pub edge_type: Ident,
}

pub struct Kind {
    pub name: Ident,
    /// The variant of `Role`.
    pub role: Ident,
    pub options: Vec<Ident>,
    pub inputs: Vec<Edge>,
    pub successors: Vec<Edge>,
    pub data: Vec<(Ident, Type)>,
}

impl Kind {
    pub fn option(&self, name: &str) -> Option<&Ident> {
        self.options.iter().find(|option| *option == name)
    }
}

pub fn kind(item: &DeriveInput) -> Result<Kind> {
    let fields = match &item.data {
        Data::Struct(body) if !matches!(body.fields, Fields::Unnamed(_)) => &body.fields,
        _ => return Err(Error::new_spanned(&item.ident, "a node kind is a struct with named fields")),
    };
    if !item.generics.params.is_empty() {
        return Err(Error::new_spanned(&item.generics, "a node kind cannot be generic"));
    }
    reject_marks(&item.attrs, &["input", "successor"], "this attribute belongs on a field")?;
    let (role, options) = role_and_options(&item.attrs)?;
    let mut kind = Kind { name: item.ident.clone(), role, options, inputs: vec![], successors: vec![], data: vec![] };
    for field in fields {
        add_field(&mut kind, field)?;
    }
    check_role(&kind)?;
    check_edge_counts(&kind)?;
    check_state(&kind)?;
    Ok(kind)
}

/// The compiler accepts a derive's attributes anywhere in the item, where they would be ignored.
pub fn reject_marks(attributes: &[Attribute], names: &[&str], message: &str) -> Result<()> {
    let misplaced = attributes.iter().find(|mark| names.iter().any(|name| mark.path().is_ident(name)));
    misplaced.map_or(Ok(()), |mark| Err(Error::new_spanned(mark, message)))
}

fn role_and_options(attributes: &[Attribute]) -> Result<(Ident, Vec<Ident>)> {
    let (mut role, mut options) = (None, Vec::new());
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("node")) {
        attribute.parse_nested_meta(|meta| {
            let word = meta.path.require_ident()?;
            if options.contains(word) {
                return Err(meta.error(format!("`{word}` is given twice")));
            } else if OPTIONS.iter().any(|option| word == option) {
                options.push(word.clone());
            } else if !ROLES.iter().any(|role| word == role) {
                let known = [ROLES, OPTIONS].concat().join(", ");
                return Err(meta.error(format!("unknown node option `{word}`; expected one of: {known}")));
            } else if role.replace(variant(word)).is_some() {
                return Err(meta.error("a node kind has one role in the control flow"));
            }
            let stands_alone = meta.input.is_empty() || meta.input.peek(Token![,]);
            if stands_alone { Ok(()) } else { Err(meta.error(format!("`{word}` takes no value"))) }
        })?;
    }
    Ok((role.unwrap_or_else(|| format_ident!("Floating")), options))
}

fn add_field(kind: &mut Kind, field: &Field) -> Result<()> {
    let name = field.ident.clone().expect("the fields are named");
    reject_marks(&field.attrs, &["node"], "this attribute belongs on the struct")?;
    let mut marks =
        field.attrs.iter().filter(|mark| mark.path().is_ident("input") || mark.path().is_ident("successor"));
    let Some(mark) = marks.next() else {
        if arity(&field.ty).is_some() {
            return Err(Error::new_spanned(name, "mark this edge with `#[input]` or `#[successor]`"));
        }
        kind.data.push((name, field.ty.clone()));
        return Ok(());
    };
    if let Some(second) = marks.next() {
        return Err(Error::new_spanned(second, "an edge is either an input or a successor"));
    }
    let arity = arity(&field.ty)
        .ok_or_else(|| Error::new_spanned(&field.ty, "an edge is a `NodeId`, an `Option<NodeId>` or a `NodeList`"))?;
    let (edges, edge_type) = if mark.path().is_ident("input") {
        (&mut kind.inputs, edge_type(mark)?)
    } else {
        mark.meta.require_path_only().map_err(|_| Error::new_spanned(mark, "`#[successor]` takes no type"))?;
        (&mut kind.successors, format_ident!("Control"))
    };
    if let Some(list) = edges.last().filter(|edge| edge.arity == Arity::List) {
        return Err(Error::new_spanned(name, format!("the list `{}` must be the last edge of its sort", list.name)));
    }
    edges.push(Edge { name, arity, edge_type });
    Ok(())
}

fn edge_type(mark: &Attribute) -> Result<Ident> {
    if matches!(mark.meta, Meta::Path(_)) {
        return Ok(format_ident!("Value"));
    }
    let word: Ident =
        mark.parse_args().map_err(|_| Error::new_spanned(mark, "an input takes one type, as in `#[input(int)]`"))?;
    if EDGE_TYPES.iter().any(|known| word == known) {
        return Ok(variant(&word));
    }
    Err(Error::new_spanned(&word, format!("unknown input type `{word}`; expected one of: {}", EDGE_TYPES.join(", "))))
}

fn arity(field_type: &Type) -> Option<Arity> {
    let Type::Path(path) = field_type else { return None };
    let segment = path.path.segments.last()?;
    match (segment.ident.to_string().as_str(), &segment.arguments) {
        ("NodeId", _) => Some(Arity::Single),
        ("NodeList", _) => Some(Arity::List),
        ("Option", syn::PathArguments::AngleBracketed(inner)) => match inner.args.first()? {
            syn::GenericArgument::Type(inner) if arity(inner) == Some(Arity::Single) => Some(Arity::Optional),
            _ => None,
        },
        _ => None,
    }
}

fn check_role(kind: &Kind) -> Result<()> {
    if let Some(edge) = kind.successors.first().filter(|_| kind.role != "Fixed" && kind.role != "Split") {
        return Err(Error::new_spanned(&edge.name, "only a `#[node(fixed)]` or `#[node(split)]` kind has successors"));
    }
    if kind.role == "Split" && kind.successors.is_empty() {
        return Err(Error::new_spanned(&kind.role, "a split needs `#[successor]` fields"));
    }
    if kind.role == "Pinned" && kind.inputs.first().is_none_or(|edge| edge.arity != Arity::Single) {
        let culprit = kind.inputs.first().map_or(&kind.role, |edge| &edge.name);
        return Err(Error::new_spanned(culprit, "a pinned node needs a `NodeId` as its first input, to stand at"));
    }
    if let Some(edge) = kind.inputs.first().filter(|_| kind.role == "Constant") {
        return Err(Error::new_spanned(&edge.name, "a constant has no inputs"));
    }
    Ok(())
}

fn check_edge_counts(kind: &Kind) -> Result<()> {
    let implicit_next = usize::from(kind.role == "Fixed");
    let limits = [("inputs", &kind.inputs, 0), ("successors", &kind.successors, implicit_next)];
    for (sort, edges, implicit) in limits {
        let limit = MAX_SINGLE_EDGES - implicit;
        if let Some(edge) = edges.get(limit).filter(|edge| edge.arity != Arity::List) {
            return Err(Error::new_spanned(&edge.name, format!("more than {limit} {sort} need a `NodeList`")));
        }
    }
    Ok(())
}

/// A node deoptimizes to its first state, which is empty until states are assigned.
fn check_state(kind: &Kind) -> Result<()> {
    let Some(option) = kind.option("deoptimizes") else { return Ok(()) };
    match kind.inputs.iter().find(|edge| edge.edge_type == "State") {
        Some(edge) if edge.arity == Arity::Optional => Ok(()),
        Some(edge) => {
            Err(Error::new_spanned(&edge.name, "the first state of a node that deoptimizes is an `Option<NodeId>`"))
        }
        None => {
            Err(Error::new_spanned(option, "a node that deoptimizes needs `#[input(state)] state: Option<NodeId>`"))
        }
    }
}

fn variant(word: &Ident) -> Ident {
    let text = word.to_string();
    format_ident!("{}{}", text[..1].to_uppercase(), &text[1..], span = word.span())
}
