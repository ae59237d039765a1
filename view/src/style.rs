//! What nodes and edges are called and how they look, in the manner that Graal's users know from Seafoam.

use crate::snapshot::{Edge, Node};
use sargasso_ir::nodes::*;
use sargasso_ir::{Arity, EdgeType, Kind, Node as _, Role};

/// The most characters of a label. The node's line of text has the rest.
const MAX_LABEL: usize = 56;

/// What a node is for, which gives it its colour.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sort {
    Control,
    Guard,
    Call,
    Memory,
    Arithmetic,
    Input,
    Virtual,
    Information,
}

impl Sort {
    pub const ALL: [Self; 8] = {
        use Sort::*;
        [Control, Guard, Call, Memory, Arithmetic, Input, Virtual, Information]
    };

    pub fn of(node: &Node) -> Self {
        let shape = node.kind.shape();
        let calls = [Invoke::kind(), NativeCall::kind(), StubCall::kind(), SafepointCall::kind()];
        let allocates_or_locks =
            [NewObject::kind(), NewArray::kind(), NewBox::kind(), MonitorEnter::kind(), MonitorExit::kind()];
        match node.role() {
            _ if calls.contains(&node.kind) || allocates_or_locks.contains(&node.kind) => Self::Call,
            _ if node.is::<VirtualObject>() || node.is::<VirtualState>() => Self::Virtual,
            _ if node.is::<FrameState>() || node.is::<Checkpoint>() || node.is::<Pi>() || node.is::<MonitorId>() => {
                Self::Information
            }
            _ if node.is::<Parameter>() => Self::Input,
            Role::Constant => Self::Input,
            Role::Floating | Role::Pinned => Self::Arithmetic,
            Role::Fixed if node.touches_memory => Self::Memory,
            Role::Fixed if shape.deoptimizes => Self::Guard,
            _ => Self::Control,
        }
    }

    /// Its name in style sheets, its colour, and that of its text.
    pub fn look(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Control => ("control", "#f2a3ab", INK),
            Self::Guard => ("guard", "#ffa51f", INK),
            Self::Call => ("call", RED, "#ffffff"),
            Self::Memory => ("memory", "#cdb0e0", INK),
            Self::Arithmetic => ("arithmetic", "#7fd3bd", INK),
            Self::Input => ("input", "#def1ea", INK),
            Self::Virtual => ("virtual", SLATE, "#ffffff"),
            Self::Information => ("information", "#f3f3f3", INK),
        }
    }
}

pub const INK: &str = "#1b1b1f";
const RED: &str = "#d3294a";
const GREEN: &str = "#12896f";
const SLATE: &str = "#46505b";

/// What an edge carries.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stroke {
    Control,
    BackEdge,
    Data,
    Information,
}

impl Stroke {
    pub const ALL: [Self; 4] = [Self::Control, Self::BackEdge, Self::Data, Self::Information];

    pub fn of_input(user: &Node, edge: Edge) -> Self {
        match edge.field.edge_type {
            EdgeType::Association if user.role() == Role::Merge => Self::Control,
            EdgeType::Association if edge.field.arity == Arity::List && !user.is::<FrameState>() => Self::Data,
            EdgeType::State | EdgeType::Guard | EdgeType::Association => Self::Information,
            _ => Self::Data,
        }
    }

    /// Its name in style sheets, its colour and its width.
    pub fn look(self) -> (&'static str, &'static str, f32) {
        match self {
            Self::Control => ("flow", RED, 2.5),
            Self::BackEdge => ("back", RED, 5.0),
            Self::Data => ("data", GREEN, 1.0),
            Self::Information => ("info", SLATE, 1.0),
        }
    }
}

/// The label of a kind whose data does not matter.
fn symbol(kind: Kind) -> Option<&'static str> {
    let symbols = [
        (Add::kind(), "+"),
        (Sub::kind(), "-"),
        (Mul::kind(), "*"),
        (And::kind(), "&"),
        (Or::kind(), "|"),
        (Xor::kind(), "^"),
        (Shl::kind(), "<<"),
        (Shr::kind(), ">>>"),
        (Sar::kind(), ">>"),
        (Equals::kind(), "=="),
        (Less::kind(), "<"),
        (Below::kind(), "|<|"),
        (FloatEquals::kind(), "=="),
        (FloatLess::kind(), "<"),
        (FloatAtMost::kind(), "<="),
        (Phi::kind(), "ϕ"),
        (Pi::kind(), "π"),
        (Null::kind(), "C(null)"),
        (If::kind(), "If"),
        (Switch::kind(), "Switch"),
        (LoopBegin::kind(), "LoopBegin"),
        (VirtualState::kind(), "VirtualState"),
    ];
    symbols.into_iter().find(|symbol| symbol.0 == kind).map(|symbol| symbol.1)
}

/// What a picture calls the node. Any kind without a rule of its own shows its name and its data.
pub fn label(node: &Node) -> String {
    let (kind, field) = (node.kind, |name| node.field(name));
    let label = match () {
        () if let Some(symbol) = symbol(kind) => symbol.to_owned(),
        () if let Some(value) = constant(node) => format!("C({value})"),
        () if node.is::<Parameter>() => format!("P({})", field("index")),
        () if node.is::<Invoke>() => call_label(node),
        () if node.is::<Guard>() => {
            format!("Guard{}, else {}", if is_negated(node) { " not" } else { "" }, reason(node))
        }
        () if node.is::<Deoptimize>() => format!("Deoptimize {}", reason(node)),
        () if node.is::<FrameState>() => format!("FrameState {} @{}", field("function"), field("offset")),
        () if node.is::<Divide>() => format!(
            "{}{}",
            if field("remainder").is_empty() { "/" } else { "%" },
            if field("signed").is_empty() { " unsigned" } else { "" }
        ),
        () if node.is::<Address>() => format!("Address {}", address(node)),
        () if let Some(location) = inner_field(field("access"), "location") => format!("{kind:?} {location}"),
        () => {
            let datum = |(name, text): &(&str, String)| match &**text {
                "true" => format!(" {name}"),
                _ if node.data.len() == 1 || text.starts_with(char::is_alphabetic) => format!(" {text}"),
                _ => format!(" {name}={text}"),
            };
            format!("{kind:?}{}", node.data.iter().map(datum).collect::<String>())
        }
    };
    let label = without_packages(&label);
    match label.char_indices().nth(MAX_LABEL) {
        Some((end, _)) => format!("{}…", &label[..end]),
        None => label,
    }
}

/// The value of a constant that is a number, a truth or an object.
pub fn constant(node: &Node) -> Option<String> {
    if node.is::<FloatConstant>() {
        let bits: u64 = node.field("encoding").parse().ok()?;
        return Some(if node.field("bits") == "32" {
            format!("{:?}f", f32::from_bits(bits as u32))
        } else {
            format!("{:?}", f64::from_bits(bits))
        });
    }
    let value = match () {
        () if node.is::<IntConstant>() => node.field("value"),
        () if node.is::<ObjectConstant>() => node.field("object").trim_matches('"'),
        () if node.is::<Truth>() => Some(node.field("value")).filter(|value| !value.is_empty()).unwrap_or("false"),
        () if node.is::<Null>() => "null",
        () => return None,
    };
    Some(value.to_owned())
}

fn call_label(node: &Node) -> String {
    let dispatch =
        Some(node.field("dispatch")).filter(|it| !it.is_empty()).map(|it| format!(" ({})", it.to_lowercase()));
    format!(
        "Call {}{}{}",
        node.field("function"),
        dispatch.unwrap_or_default(),
        if has_handler(node) { " !" } else { "" }
    )
}

fn address(node: &Node) -> String {
    let scale = node.field("shift").parse::<u32>().ok().filter(|_| node.input_edges().count() > 1);
    format!("{}+{}", scale.map(|shift| format!("*{} ", 1 << shift)).unwrap_or_default(), node.field("displacement"))
        .replace("+-", "-")
}

pub fn has_handler(call: &Node) -> bool {
    call.successor_edges().count() > 1
}

pub fn is_negated(guard: &Node) -> bool {
    !guard.field("negated").is_empty()
}

/// Why a node deoptimizes.
pub fn reason(node: &Node) -> &str {
    inner_field(node.field("trap"), "reason").unwrap_or_default()
}

/// A field in the text of a struct.
fn inner_field<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    text.strip_prefix('{')?
        .strip_suffix('}')?
        .split(", ")
        .find_map(|field| field.strip_prefix(name)?.strip_prefix(": "))
}

/// `java.util.HashMap.get` becomes `HashMap.get`. What stands in quotes stays as it is.
fn without_packages(text: &str) -> String {
    let shorten = |word: &'_ str| -> String {
        let is_package = |part: &&str| part.starts_with(char::is_lowercase) && part.ends_with('.');
        let rest = &word[word.split_inclusive('.').take_while(is_package).map(str::len).sum()..];
        if rest.starts_with(char::is_uppercase) { rest } else { word }.to_owned()
    };
    let (plain, quoted) = text.split_at(text.find(['"', '\'']).unwrap_or(text.len()));
    plain.split_inclusive([' ', '(']).map(shorten).chain([quoted.to_owned()]).collect()
}

/// What the edges from a node say of its value: its stamp, where that says more than its class and its label.
pub fn stamp_note(node: &Node) -> Option<String> {
    let (class, rest) = node.stamp.split_once(' ').filter(|_| node.role() != Role::Constant)?;
    let rest = if class.starts_with('i') {
        rest.split_inclusive(']').next().filter(|range| range.starts_with('['))?
    } else {
        rest
    };
    let (min, max) = if class == "i32" { (i32::MIN.into(), i32::MAX.into()) } else { (i64::MIN, i64::MAX) };
    let rest = rest.replace(&format!("[{min},"), "[min,").replace(&format!(" {max}]"), " max]");
    Some(without_packages(&rest).chars().take(MAX_LABEL).collect())
}

/// The name of an input edge, which is empty where it goes without saying.
pub fn input_name(user: &Node, edge: Edge) -> String {
    match edge.field {
        field if field.edge_type == EdgeType::Condition => "?".to_owned(),
        _ if user.role() == Role::Merge
            || edge.target == user.inputs[0] && user.is::<Phi>()
            || user.is::<LoopExit>() =>
        {
            String::new()
        }
        field if field.name == "arguments" => format!("arg[{}]", edge.index),
        field if field.arity == Arity::List => format!("{}[{}]", field.name, edge.index),
        field => field.name.to_owned(),
    }
}

/// The name of a successor edge, which is empty for the next node.
pub fn successor_name(node: &Node, edge: Edge) -> String {
    match (edge.field.name, &node.table) {
        (_, Some(table)) => {
            let first = node.arms.partition_point(|arm| (arm.0 as usize) < edge.index);
            let keys =
                node.arms[first..].iter().take_while(|arm| arm.0 as usize == edge.index).map(|arm| arm.1.to_string());
            let mut names: Vec<_> = (table.default as usize == edge.index)
                .then(|| "default".to_owned())
                .into_iter()
                .chain(keys)
                .take(5)
                .collect();
            names.get_mut(4).into_iter().for_each(|more| *more = "…".to_owned());
            names.join(", ")
        }
        ("next", _) => String::new(),
        ("if_true", _) => "T".to_owned(),
        ("if_false", _) => "F".to_owned(),
        ("exception", _) => "unwind".to_owned(),
        (name, _) if edge.field.arity == Arity::List => format!("{name}[{}]", edge.index),
        (name, _) => name.to_owned(),
    }
}
