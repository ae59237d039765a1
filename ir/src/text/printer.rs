//! A graph as scheduled text.
//!
//! Blocks come in reverse postorder and values are numbered as they appear, so the text depends on the graph's shape
//! and not on its history. Constants stand inline. A block's first node shares the line of its label and goes by that
//! name.

use crate::analysis::{BlockId, Schedule};
use crate::nodes::{FloatConstant, IntConstant, Null, ObjectConstant};
use crate::{Data, Graph, NodeId, NodeMap, Role};

/// The text of a graph whose control flow is whole.
pub fn print(g: &Graph<'_>) -> String {
    let mut schedule = Schedule::default();
    schedule.compute(g);
    let mut printer = Printer { g, schedule: &schedule, numbers: NodeMap::default() };
    printer.number_values();
    schedule.cfg.blocks().map(|block| printer.block(block)).collect()
}

/// A host's name for something, in quotes unless it is a plain word, so that it cannot be mistaken for syntax.
pub(crate) fn quoted(name: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_.$/<>[]".contains(c);
    if !name.is_empty() && name.chars().all(is_plain) { name.to_owned() } else { format!("{name:?}") }
}

struct Printer<'a, 'w> {
    g: &'a Graph<'w>,
    schedule: &'a Schedule,
    numbers: NodeMap<Option<u32>>,
}

impl Printer<'_, '_> {
    fn number_values(&mut self) {
        let (g, schedule) = (self.g, self.schedule);
        self.numbers.reset(g, None);
        let is_scheduled = |user| schedule.block_of(user) != BlockId::NONE;
        let goes_by_block =
            |id| matches!(g.role(id), Role::Begin | Role::Merge | Role::End) && g.stamp(id).class().is_none();
        let nodes = schedule.cfg.blocks().flat_map(|block| schedule.nodes(block)).copied();
        let named = nodes.filter(|&id| !goes_by_block(id) && g.users(id).any(is_scheduled));
        named.zip(0..).for_each(|(id, number)| self.numbers[id] = Some(number));
    }

    fn block(&self, block: BlockId) -> String {
        let lines: Vec<_> = self.schedule.nodes(block).iter().map(|&id| self.line(id)).collect();
        let successors: Vec<_> =
            self.schedule.cfg.successors(block).iter().map(|next| format!("b{}", next.0)).collect();
        let arrow = if successors.is_empty() { "" } else { " -> " };
        format!("b{}: {}{arrow}{}\n", block.0, lines.join("\n    "), successors.join(", "))
    }

    fn line(&self, id: NodeId) -> String {
        let g = self.g;
        let name = self.numbers[id].map(|number| format!("v{number} = ")).unwrap_or_default();
        let stamp = g.stamp(id).class().map(|_| format!(" : {}", g.stamp(id).show(g))).unwrap_or_default();
        format!("{name}{}{stamp}", self.expression(id))
    }

    /// The kind with its inputs, then its data. Absent inputs at the end, and the begin that a node is pinned to, go
    /// without saying.
    fn expression(&self, id: NodeId) -> String {
        let g = self.g;
        let inputs = g.inputs(id);
        let implied = g.role(id) == Role::Pinned && matches!(g.role(inputs[0]), Role::Begin | Role::Merge);
        let end = inputs.iter().rposition(|&input| input != NodeId::NONE).map_or(0, |last| last + 1);
        let mut parts: Vec<_> = inputs[usize::from(implied)..end].iter().map(|&input| self.operand(input)).collect();
        let mut data = Vec::new();
        (g.kind(id).0.show_data)(g, id, &mut data);
        parts.extend(data.into_iter().map(|(name, text)| format!("{name}: {text}")));
        let kind = g.kind(id).shape().name;
        if parts.is_empty() { kind.to_owned() } else { format!("{kind}({})", parts.join(", ")) }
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
            self.expression(id)
        } else {
            self.numbers[id].map_or_else(|| format!("b{}", self.schedule.block_of(id).0), |number| format!("v{number}"))
        }
    }
}
