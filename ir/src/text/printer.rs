//! Prints a graph in the order of its schedule.
//!
//! Blocks come in reverse postorder and values are numbered as they appear, so the text depends on the graph's shape
//! and not on its history. Constants stand inline. A block's first node shares the line of its label and goes by that
//! name.

use super::file::MAGIC;
use super::{Fields, Text, VERSION, quoted};
use crate::analysis::{BlockId, Schedule};
use crate::nodes::{FloatConstant, IntConstant, Null, ObjectConstant, Parameter, Phi, Return};
use crate::{Arity, Graph, Kind, Node, NodeId, NodeMap, Role, Stamp, ValueClass};
use hashbrown::{HashMap, HashSet};

/// The names that a text gave its values and blocks. Printing with them keeps each name with its node, or with what
/// has replaced that.
#[derive(Default)]
pub struct Names {
    values: Vec<(NodeId, String)>,
    blocks: Vec<(NodeId, String)>,
    uses_numbers: bool,
}

impl Names {
    pub(super) fn new(values: &HashMap<&str, NodeId>, blocks: &HashMap<&str, [NodeId; 2]>) -> Self {
        let mut values: Vec<_> = values.iter().map(|(&name, &id)| (id, name.to_owned())).collect();
        values.sort_unstable();
        let blocks = blocks.iter().map(|(&name, &[first, _])| (first, name.to_owned())).collect();
        Self { values, blocks, uses_numbers: false }
    }

    /// Has every other value go by its node's [number](NodeId::number), and every other block by its first node's. So
    /// a name stays the same from phase to phase.
    #[must_use]
    pub fn or_numbers(self) -> Self {
        Self { uses_numbers: true, ..self }
    }
}

/// The blocks of a graph whose control flow is whole.
pub fn print(g: &Graph<'_>) -> String {
    print_named(g, &Names::default())
}

/// The function's header and its blocks.
pub fn print_function(name: &str, g: &Graph<'_>, names: &Names, result: Option<ValueClass>) -> String {
    print_header(name, g, result) + &print_named(g, names)
}

/// The function's header, as a line. Without `result`, its returns say what that is.
pub fn print_header(name: &str, g: &Graph<'_>, result: Option<ValueClass>) -> String {
    let returned = || g.nodes().find_map(|id| g.get::<Return>(id)?.value).and_then(|value| g.stamp(value).class());
    let show = |class: &ValueClass| class.stamp().show(g);
    let parameters: Vec<_> = g.parameter_classes().iter().map(show).collect();
    let result = result.or_else(returned).map(|class| format!(" -> {}", show(&class))).unwrap_or_default();
    format!("function {}({}){result}\n", quoted(name), parameters.join(", "))
}

/// The format's version, and then the texts of functions.
pub fn print_file(functions: impl IntoIterator<Item = String>) -> String {
    functions.into_iter().fold(format!("{MAGIC} {VERSION}\n"), |file, function| file + "\n" + &function)
}

/// Whether the kind's first input is always its block's first node.
pub(super) fn implies_first_input(kind: Kind) -> bool {
    kind == Phi::kind() || kind == Parameter::kind()
}

/// As [`print`](fn@print), with the names that a text gave.
pub fn print_named(g: &Graph<'_>, given: &Names) -> String {
    let mut schedule = Schedule::default();
    schedule.compute(g);
    print_lines(g, &schedule, given).into_iter().map(|line| line + "\n").collect()
}

/// The line of each scheduled node, block by block, with no line breaks.
pub fn print_lines(g: &Graph<'_>, schedule: &Schedule, given: &Names) -> Vec<String> {
    let mut printer = Printer { g, schedule, values: NodeMap::default(), labels: Vec::new() };
    printer.choose_names(given);
    schedule.cfg.blocks().flat_map(|block| printer.block(block)).collect()
}

/// The names and texts of a node's data fields, without those that go without saying.
pub fn print_data(g: &Graph<'_>, id: NodeId) -> Vec<(&'static str, String)> {
    data(g, id, *g.stamp(id)).into_entries()
}

fn data(g: &Graph<'_>, id: NodeId, shown_stamp: Stamp) -> Fields<'static> {
    let mut fields = Fields::new(shown_stamp);
    (g.kind(id).0.show_data)(g, id, &mut fields);
    fields
}

struct Printer<'a, 'w> {
    g: &'a Graph<'w>,
    schedule: &'a Schedule,
    values: NodeMap<Option<String>>,
    labels: Vec<String>,
}

impl Printer<'_, '_> {
    fn choose_names(&mut self, given: &Names) {
        let (g, schedule) = (self.g, self.schedule);
        let taken: HashSet<&str> = given.values.iter().chain(&given.blocks).map(|(_, name)| name.as_str()).collect();
        let fresh = |own: &'static str, beside_given: &'static str| {
            let (prefix, taken, mut numbers) = (if taken.is_empty() { own } else { beside_given }, &taken, 0..);
            move |id: NodeId| {
                let mut candidates = (0..).map(|tries| match given.uses_numbers {
                    true => format!("{prefix}{}{}", id.number(), "_".repeat(tries)),
                    false => format!("{prefix}{}", numbers.next().unwrap_or(0)),
                });
                candidates.find(|name| !taken.contains(name.as_str()))
            }
        };
        let (mut fresh_label, mut fresh_value) = (fresh("b", "block"), fresh("v", "new"));
        let labels: HashMap<NodeId, String> = given.blocks.iter().cloned().collect();
        let label = |block: BlockId| {
            let first = schedule.cfg[block].first;
            labels.get(&first).cloned().or_else(|| fresh_label(first))
        };
        self.labels = schedule.cfg.blocks().filter_map(label).collect();

        // A node's own name comes before one that it has inherited.
        let (own, inherited): (Vec<_>, Vec<_>) = given.values.iter().partition(|(id, _)| g.is_alive(*id));
        let names: HashMap<_, _> =
            own.into_iter().chain(inherited).rev().map(|(id, name)| (g.current(*id), name)).collect();
        let is_scheduled = |user| schedule.block_of(user) != BlockId::NONE;
        let goes_by_block =
            |id| matches!(g.role(id), Role::Begin | Role::Merge | Role::End) && g.stamp(id).class().is_none();
        self.values.reset(g, None);
        let nodes = schedule.cfg.blocks().flat_map(|block| schedule.nodes(block)).copied();
        for id in nodes.filter(|&id| !goes_by_block(id) && g.users(id).any(is_scheduled)) {
            self.values[id] = names.get(&id).map(|&name| name.clone()).or_else(|| fresh_value(id));
        }
    }

    fn block(&self, block: BlockId) -> impl Iterator<Item = String> {
        let (nodes, successors) = (self.schedule.nodes(block), self.schedule.cfg.successors(block));
        nodes.iter().enumerate().map(move |(index, &id)| {
            let start = if index == 0 { format!("{}: ", self.labels[block.index()]) } else { "    ".to_owned() };
            if index + 1 < nodes.len() || successors.is_empty() {
                return start + &self.line(id);
            }
            let labels: Vec<_> = successors.iter().map(|next| &*self.labels[next.index()]).collect();
            format!("{start}{} -> {}", self.line(id), labels.join(", "))
        })
    }

    /// A stamp follows `as` where it says more than a reader can infer.
    fn line(&self, id: NodeId) -> String {
        let (g, stamp) = (self.g, *self.g.stamp(id));
        let name = self.values[id].as_ref().map(|name| format!("{name} = ")).unwrap_or_default();
        if stamp.class().is_none() {
            return name + &self.expression(id, Stamp::Void);
        }
        let is_inferred = (g.kind(id).0.infer_stamp)(g, id).implies(&stamp, g.objects());
        format!("{name}{} {} {}", self.expression(id, stamp), if is_inferred { ":" } else { "as" }, stamp.show(g))
    }

    /// The kind with its inputs, then its data. Absent inputs at the end go without saying, unless they are in a list.
    fn expression(&self, id: NodeId, shown_stamp: Stamp) -> String {
        let (g, kind, inputs) = (self.g, self.g.kind(id), self.g.inputs(id));
        let matters =
            |&index: &usize| inputs[index] != NodeId::NONE || kind.shape().input_at(index).arity == Arity::List;
        let end = (0..inputs.len()).rfind(matters).map_or(0, |last| last + 1);
        let shown = &inputs[usize::from(implies_first_input(kind))..end];
        let fields = data(g, id, shown_stamp);
        let parts: Vec<_> = shown.iter().map(|&input| self.operand(input)).chain(fields.texts()).collect();
        if parts.is_empty() { format!("{kind:?}") } else { format!("{kind:?}({})", parts.join(", ")) }
    }

    fn operand(&self, id: NodeId) -> String {
        let g = self.g;
        if let Some(IntConstant { value, bits }) = g.get(id) {
            format!("{value}{}", if bits == 64 { "L" } else { "" })
        } else if let Some(constant) = g.get::<FloatConstant>(id).filter(|constant| constant.value().is_finite()) {
            if constant.bits == 32 {
                format!("{:?}f", constant.value() as f32)
            } else {
                format!("{:?}", constant.value())
            }
        } else if let Some(ObjectConstant { object }) = g.get(id) {
            format!("@{}", object.show(g))
        } else if let Some(Null { narrow: false }) = g.get(id) {
            "null".to_owned()
        } else if id == NodeId::NONE {
            "_".to_owned()
        } else if g.role(id) == Role::Constant {
            self.expression(id, Stamp::Void)
        } else {
            self.values[id].clone().unwrap_or_else(|| self.labels[self.schedule.block_of(id).index()].clone())
        }
    }
}
