//! Builds a function's nodes from its lines, with no folding.
//!
//! A value comes before its uses, except for a phi's. Those, the ends of merges and all successors are filled in when
//! every line has been read.

use super::file::offset_in;
use super::{Fields, FunctionText, Names, ParseError, Text, syntax};
use crate::nodes::{FloatConstant, IntConstant, Literal, Parameter, Phi, Return, Start};
use crate::row::EdgeCursor;
use crate::verifier::check_inputs;
use crate::{Arity, Graph, Kind, Node, NodeId, ObjectId, Position, Role, Stamp, Values, verify};
use hashbrown::HashMap;

/// No signature has more.
const MAX_PARAMETERS: u32 = 1 << 16;

/// What is wrong, and with which part of the text.
type Outcome<'t, T = ()> = Result<T, (&'t str, String)>;

/// The parts of a line: `label: name = Kind(inputs, fields) : stamp -> successors`.
struct Line<'t> {
    label: Option<&'t str>,
    name: Option<&'t str>,
    kind: &'t str,
    inputs: Vec<&'t str>,
    fields: Vec<&'t str>,
    /// The stamp, and whether it is a promise.
    stamp: Option<(&'t str, bool)>,
    successors: Vec<&'t str>,
}

fn is_identifier(text: &str) -> bool {
    let is_reserved = text == "_" || text == "null";
    !is_reserved && text.starts_with(|c: char| !c.is_numeric()) && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

impl<'t> Line<'t> {
    fn parse(text: &'t str) -> Outcome<'t, Self> {
        let prefix = |text: &'t str, separator| match syntax::split_once(text, separator) {
            Some((word, rest)) if is_identifier(word) && Kind::named(word).is_err() => (Some(word), rest),
            _ => (None, text),
        };
        let (label, rest) = prefix(text, ":");
        let (name, rest) = syntax::split_once(rest, "=").map_or((None, rest), |(name, rest)| (Some(name), rest));
        if let Some(name) = name.filter(|name| !is_identifier(name)) {
            return Err((name, "a name is made of letters, digits and `_`, and is not `null`".to_owned()));
        }
        let (node, successors) = syntax::split_once(rest, "->").map_or((rest, vec![]), |(a, b)| (a, syntax::items(b)));
        let (kind, mut inputs, rest) = syntax::call(node).map_err(|problem| (node, problem))?;
        let first_field = inputs.iter().position(|input| syntax::split_once(input, ":").is_some());
        let fields = inputs.split_off(first_field.unwrap_or(inputs.len()));
        let stamp = match (rest.strip_prefix(':'), rest.strip_prefix("as")) {
            _ if rest.is_empty() => None,
            (Some(stamp), _) => Some((stamp.trim(), false)),
            (_, Some(stamp)) => Some((stamp.trim(), true)),
            _ => return Err((rest, "expected `: stamp`, `as stamp`, `-> successors` or the line's end".to_owned())),
        };
        Ok(Self { label, name, kind, inputs, fields, stamp, successors })
    }
}

/// An edge to what may come later in the text.
enum Pending<'t> {
    Value(usize, &'t str),
    End(usize, &'t str),
    Successor(usize, &'t str),
    /// The merge that an end says it enters. It is only checked, after the others.
    Merge(&'t str),
}

struct Parser<'t, 'g, 'w> {
    g: &'g mut Graph<'w>,
    function: &'g FunctionText<'t>,
    values: HashMap<&'t str, NodeId>,
    /// The first and the last control node of each block.
    blocks: HashMap<&'t str, [NodeId; 2]>,
    label: Option<&'t str>,
    /// The node that the next fixed one follows.
    open: Option<NodeId>,
    pending: Vec<(NodeId, Pending<'t>)>,
}

pub(super) fn build<'t>(function: &FunctionText<'t>, g: &mut Graph<'_>) -> Result<Names, ParseError> {
    let (values, blocks, pending) = Default::default();
    let mut parser = Parser { g, function, values, blocks, label: None, open: None, pending };
    parser.run().map_err(|(part, problem)| ParseError::with(function.source, part, problem))?;
    let names = Names::new(&parser.values, &parser.blocks);
    verify(g).map_err(|error| ParseError::of_node(function.source, &error))?;
    // Nothing has been folded, so the next canonicalization must look at everything.
    g.nodes().collect::<Vec<_>>().into_iter().for_each(|id| g.requeue(id));
    Ok(names)
}

impl<'t> Parser<'t, '_, '_> {
    fn run(&mut self) -> Outcome<'t> {
        let function = self.function;
        function
            .signature
            .iter()
            .flat_map(|(parameters, _)| parameters)
            .for_each(|&class| self.g.declare_parameter(class));
        function.lines.iter().try_for_each(|line| self.line(line))?;
        let last = function.lines.last().ok_or((function.start, "the function has no blocks".to_owned()))?;
        self.check_closed(last)?;
        self.pending.sort_by_key(|(_, edge)| matches!(edge, Pending::Merge(_)));
        std::mem::take(&mut self.pending).into_iter().try_for_each(|(id, edge)| self.resolve(id, edge))
    }

    fn check_closed(&self, at: &'t str) -> Outcome<'t> {
        let problem = |label| format!("the block `{label}` does not end in a branch, an `End` or a `Return`");
        self.open.and(self.label).map_or(Ok(()), |label| Err((at, problem(label))))
    }

    fn line(&mut self, text: &'t str) -> Outcome<'t> {
        let line = Line::parse(text)?;
        let kind = Kind::named(line.kind).map_err(|problem| (line.kind, problem))?;
        let role = kind.shape().role;
        self.check_place(text, &line, kind)?;
        self.g.set_current_position(Position { scope: 0, offset: offset_in(self.function.source, line.kind) as u32 });
        let id = if kind == Start::kind() { self.g.start() } else { self.node(&line, kind)? };
        self.check_signature(id).map_err(|problem| (line.kind, problem))?;
        if let Some(name) = line.name.filter(|name| self.values.insert(name, id).is_some()) {
            return Err((name, format!("`{name}` is defined twice")));
        }
        if let Some(label) = line.label.filter(|label| self.blocks.insert(label, [id; 2]).is_some()) {
            return Err((label, format!("there are two blocks called `{label}`")));
        }
        self.label = line.label.or(self.label);
        if role.is_control() {
            self.open.into_iter().for_each(|before| self.g.set_next(before, id));
            self.open = (role.has_next() && line.successors.is_empty()).then_some(id);
            self.label.and_then(|label| self.blocks.get_mut(label)).into_iter().for_each(|block| block[1] = id);
        }
        self.note_successors(id, &line)
    }

    fn check_place(&self, text: &'t str, line: &Line<'t>, kind: Kind) -> Outcome<'t> {
        let begins_block = matches!(kind.shape().role, Role::Begin | Role::Merge);
        let problem = match line.label {
            _ if self.blocks.is_empty() != (kind == Start::kind()) => {
                "a function begins with `b0: Start`, and only once"
            }
            Some(_) if begins_block => return self.check_closed(text),
            Some(_) => "a block begins with a `Begin`, a `Merge` or a `LoopBegin`",
            None if begins_block => "this kind begins a block, and so needs a label",
            None if self.open.is_none() => "the block has ended before this line",
            None => return Ok(()),
        };
        Err((text, problem.to_owned()))
    }

    fn note_successors(&mut self, id: NodeId, line: &Line<'t>) -> Outcome<'t> {
        let is_end = self.g.role(id) == Role::End;
        let room = if is_end { 1 } else { self.g.successors(id).len() };
        if let Some(extra) = line.successors.get(room) {
            return Err((extra, format!("a {} has at most {room} successors", line.kind)));
        }
        let edge = |(index, &label)| if is_end { Pending::Merge(label) } else { Pending::Successor(index, label) };
        self.pending.extend(line.successors.iter().enumerate().map(|successor| (id, edge(successor))));
        Ok(())
    }

    fn check_signature(&mut self, id: NodeId) -> Result<(), String> {
        let (class, signature) = (self.g.stamp(id).class(), self.function.signature.as_ref());
        if let Some((Return { value }, (_, result))) = self.g.get(id).zip(signature)
            && value.map(|value| self.g.stamp(value).class()) != result.map(Some)
        {
            return Err("what is returned does not fit the function's header".to_owned());
        }
        let Some(Parameter { index, .. }) = self.g.get(id) else { return Ok(()) };
        let class = class.ok_or("a parameter needs a stamp, such as `: i64`")?;
        if signature.is_none() && index < MAX_PARAMETERS {
            (self.g.parameter_classes().len() as u32..=index).for_each(|_| self.g.declare_parameter(class));
        }
        match self.g.parameter_classes().get(index as usize) {
            Some(&declared) if declared == class => Ok(()),
            _ => Err(format!("the function has no header with such a parameter {index}")),
        }
    }

    fn node(&mut self, line: &Line<'t>, kind: Kind) -> Outcome<'t, NodeId> {
        let parse = |text| Stamp::parse(text, self.g).map_err(|problem| (text, problem));
        let written = line.stamp.map(|(text, _)| parse(text)).transpose()?;
        let (inputs, later) = self.inputs(line, kind)?;
        let id = self.create(line, kind, &inputs, written.unwrap_or_default(), !later.is_empty())?;
        self.pending.extend(later.into_iter().map(|edge| (id, edge)));
        let (Some(written), Some((text, is_promise))) = (written, line.stamp) else { return Ok(id) };
        let own = *self.g.stamp(id);
        if own.class() != written.class() || is_promise && own.intersect(&written, self.g.objects()).is_none() {
            return Err((text, format!("the node's stamp is `{}`", own.show(self.g))));
        }
        if is_promise {
            self.g.narrow_stamp(id, written);
        }
        Ok(id)
    }

    /// The inputs with a stand-in for each that is yet to come, and those.
    fn inputs(&mut self, line: &Line<'t>, kind: Kind) -> Outcome<'t, (Values, Vec<Pending<'t>>)> {
        let (mut inputs, mut later) = (Values::new(), Vec::new());
        if super::printer::implies_first_input(kind) {
            inputs.extend(self.label.map(|label| self.blocks[label][0]));
        }
        for &text in &line.inputs {
            let comes_later = kind == Phi::kind() && inputs.len() > 1 && is_identifier(text);
            if kind.shape().role == Role::Merge {
                later.push(Pending::End(inputs.len(), text));
                inputs.push(self.g.start());
            } else if comes_later && !self.values.contains_key(text) && Kind::named(text).is_err() {
                later.push(Pending::Value(inputs.len(), text));
                inputs.push(inputs[1]);
            } else {
                inputs.push(self.operand(text)?);
            }
        }
        let edges = kind.shape().inputs;
        let singles = edges.iter().filter(|edge| edge.arity != Arity::List).count();
        if singles == edges.len() && inputs.len() > singles {
            let names: Vec<_> = edges.iter().map(|edge| edge.name).collect();
            return Err((line.kind, format!("too many inputs; a {kind:?} has {singles}: {}", names.join(", "))));
        }
        inputs.resize(inputs.len().max(singles), NodeId::NONE);
        Ok((inputs, later))
    }

    fn create(
        &mut self,
        line: &Line<'t>,
        kind: Kind,
        inputs: &[NodeId],
        stamp: Stamp,
        is_incomplete: bool,
    ) -> Outcome<'t, NodeId> {
        let wrong = |problem| (line.kind, format!("{kind:?}: {problem}"));
        check_inputs(self.g, kind, inputs).map_err(wrong)?;
        let mut fields = Fields::of_items(&line.fields, stamp).map_err(wrong)?;
        let payload = (kind.0.parse_data)(self.g, &mut fields).map_err(wrong)?;
        fields.finish().map_err(wrong)?;
        let explicit = line.successors.len().saturating_sub(kind.shape().role.has_next().into());
        let singles = kind.shape().successors.iter().filter(|edge| edge.arity != Arity::List).count();
        let successors = vec![NodeId::NONE; explicit.max(singles)];
        let cursors =
            [inputs, &successors].map(|targets| EdgeCursor { targets, slot: self.g.list(targets).start, loose: true });
        (kind.0.add_as_written)(self.g, cursors, payload, is_incomplete).map_err(wrong)
    }

    fn operand(&mut self, text: &'t str) -> Outcome<'t, NodeId> {
        if let Some(&id) = self.values.get(text).or_else(|| self.blocks.get(text).map(|[first, _]| first)) {
            return Ok(id);
        }
        if let Some(name) = text.strip_prefix('@') {
            let object = ObjectId::parse(name, self.g).map_err(|problem| (text, problem))?;
            return Ok(self.g.literal(Literal::Object(object)));
        }
        match text {
            "_" => Ok(NodeId::NONE),
            "null" => Ok(self.g.null()),
            _ if text.starts_with(|c: char| c.is_ascii_digit() || c == '-') => self.number(text),
            _ => {
                let line = Line::parse(text)?;
                let kind = Kind::named(line.kind).ok().filter(|kind| kind.shape().role == Role::Constant);
                let undefined = || (text, format!("`{text}` is no constant, and is not defined before this line"));
                let kind = kind.filter(|_| line.inputs.is_empty()).ok_or_else(undefined)?;
                self.create(&line, kind, &[], Stamp::Void, false)
            }
        }
    }

    fn number(&mut self, text: &'t str) -> Outcome<'t, NodeId> {
        let integer = |value, bits| IntConstant { value, bits };
        let integer = text.parse::<i32>().ok().map(|value| integer(value.into(), 32)).or_else(|| {
            let value = text.strip_suffix('L')?.parse().ok()?;
            Some(integer(value, 64))
        });
        let single = || text.strip_suffix('f')?.parse::<f32>().ok().map(|value| (value.to_bits().into(), 32));
        let double =
            || text.parse::<f64>().ok().filter(|_| text.contains(['.', 'e'])).map(|value| (value.to_bits(), 64));
        match (integer, single().or_else(double)) {
            (Some(constant), _) => Ok(self.g.add(constant)),
            (_, Some((encoding, bits))) => Ok(self.g.add(FloatConstant { encoding, bits })),
            _ => Err((text, "expected a number such as `7` (i32), `7L` (i64), `0.5f` (f32) or `0.5` (f64)".to_owned())),
        }
    }

    fn resolve(&mut self, id: NodeId, edge: Pending<'t>) -> Outcome<'t> {
        let block =
            |label| self.blocks.get(label).copied().ok_or_else(|| (label, format!("there is no block `{label}`")));
        match edge {
            Pending::Value(index, name) => {
                let value = self.values.get(name).ok_or_else(|| (name, format!("`{name}` is not defined")))?;
                self.g.set_input(id, index, *value);
            }
            Pending::End(index, label) => self.g.set_input(id, index, block(label)?[1]),
            Pending::Successor(index, label) => {
                let [first, _] = block(label)?;
                if self.g.role(first) != Role::Begin
                    || first == self.g.start()
                    || self.g.predecessor(first) != NodeId::NONE
                {
                    return Err((label, format!("`{label}` must be a `Begin` that nothing else leads to")));
                }
                self.g.set_successor(id, index, first);
            }
            Pending::Merge(label) => {
                let [merge, _] = block(label)?;
                if !self.g.users(id).any(|user| user == merge) {
                    return Err((label, format!("`{label}` is no merge that lists this block")));
                }
            }
        }
        Ok(())
    }
}
