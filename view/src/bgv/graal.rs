//! Our nodes under the names of Graal's classes, edges and properties, by which IGV and Seafoam colour and hide them.

use super::stream::{InputType, Pooled, Port, Properties, Property};
use crate::snapshot::{Node, Place};
use crate::style::{self, Sort};
use sargasso_ir::nodes::*;
use sargasso_ir::{Arity, EdgeShape, EdgeType, Kind, Node as _, NodeId, Role};

/// Seafoam knows more classes under this older name of Graal's package than under today's.
const PACKAGE: &str = "org.graalvm.compiler.nodes";

/// Graal's names for the kinds that it has too, where they are not the same as ours.
fn counterpart(kind: Kind) -> Option<&'static str> {
    let names = [
        (Phi::kind(), "ValuePhiNode"),
        (Guard::kind(), "FixedGuardNode"),
        (FrameState::kind(), "FrameState"),
        (VirtualState::kind(), "VirtualObjectState"),
        (Pi::kind(), "PiNode"),
        (Parameter::kind(), "ParameterNode"),
        (Switch::kind(), "extended.IntegerSwitchNode"),
        (Read::kind(), "memory.ReadNode"),
        (Write::kind(), "memory.WriteNode"),
        (LoadField::kind(), "java.LoadFieldNode"),
        (StoreField::kind(), "java.StoreFieldNode"),
        (LoadElement::kind(), "java.LoadIndexedNode"),
        (StoreElement::kind(), "java.StoreIndexedNode"),
        (ArrayLength::kind(), "java.ArrayLengthNode"),
        (NewObject::kind(), "java.NewInstanceNode"),
        (NewArray::kind(), "java.NewArrayNode"),
        (MonitorEnter::kind(), "java.MonitorEnterNode"),
        (MonitorExit::kind(), "java.MonitorExitNode"),
        (TypeTest::kind(), "java.InstanceOfNode"),
        (Select::kind(), "calc.ConditionalNode"),
        (Start::kind(), "StartNode"),
        (Begin::kind(), "BeginNode"),
        (End::kind(), "EndNode"),
        (Merge::kind(), "MergeNode"),
        (If::kind(), "IfNode"),
        (LoopBegin::kind(), "LoopBeginNode"),
        (LoopEnd::kind(), "LoopEndNode"),
        (LoopExit::kind(), "LoopExitNode"),
        (Return::kind(), "ReturnNode"),
        (Unwind::kind(), "UnwindNode"),
        (Deoptimize::kind(), "DeoptimizeNode"),
    ];
    names.into_iter().find(|name| name.0 == kind).map(|name| name.1)
}

/// A kind that Graal lacks gets a class that cannot be mistaken for one of Graal's.
pub fn class_name(node: &Node) -> String {
    let name = node.kind.shape().name;
    match counterpart(node.kind) {
        Some(class) => format!("{PACKAGE}.{class}"),
        None if style::constant(node).is_some() => format!("{PACKAGE}.ConstantNode"),
        None if node.is::<Invoke>() && style::has_handler(node) => format!("{PACKAGE}.InvokeWithExceptionNode"),
        None if node.is::<Invoke>() => format!("{PACKAGE}.InvokeNode"),
        None if Sort::of(node) == Sort::Arithmetic => format!("{PACKAGE}.calc.{name}Node"),
        None => format!("sargasso.nodes.{name}Node"),
    }
}

/// A node's port, and the nodes at it.
pub type Plug = (Port, Vec<NodeId>);

fn plugs(fields: &[EdgeShape], targets: &[NodeId], name_of: impl Fn(&EdgeShape) -> &'static str) -> Vec<Plug> {
    let plug = |(slot, field): (usize, &EdgeShape)| {
        let is_list = field.arity == Arity::List;
        let input_type = match field.edge_type {
            EdgeType::Control => None,
            EdgeType::Condition => Some(InputType::Condition),
            EdgeType::State => Some(InputType::State),
            EdgeType::Guard => Some(InputType::Guard),
            EdgeType::Association if !is_list || field.name == "ends" => Some(InputType::Association),
            _ => Some(InputType::Value),
        };
        (
            Port { name: name_of(field), is_list, input_type },
            targets[slot..if is_list { targets.len() } else { slot + 1 }].to_vec(),
        )
    };
    fields.iter().enumerate().map(plug).collect()
}

/// In Graal a loop's ends name their header, which lists only its entry, and parameters have no input.
pub fn inputs(node: &Node, header_of_end: Option<NodeId>) -> Vec<Plug> {
    const HEADER: EdgeShape = EdgeShape { name: "loopBegin", arity: Arity::Single, edge_type: EdgeType::Association };
    let name_of = |field: &EdgeShape| match field.edge_type {
        EdgeType::State if node.is::<FrameState>() => "outerFrameState",
        EdgeType::State => "stateAfter",
        _ if node.is::<LoopExit>() => HEADER.name,
        _ if node.is::<Pi>() && field.name == "value" => "object",
        _ => field.name,
    };
    match header_of_end {
        Some(header) => plugs(&[HEADER], &[header], name_of),
        None if node.is::<Parameter>() => Vec::new(),
        None if node.is::<LoopBegin>() => plugs(node.kind.shape().inputs, &node.inputs[..1], name_of),
        None => plugs(node.kind.shape().inputs, &node.inputs, name_of),
    }
}

/// Seafoam tells control by the names of edges, so the successors of any other kind become a list.
pub fn successors(node: &Node) -> Vec<Plug> {
    let field = |name, arity| EdgeShape { name, arity, edge_type: EdgeType::Control };
    let mut fields = Vec::from_iter(node.role().has_next().then(|| field("next", Arity::Single)));
    match node.kind.shape().successors {
        [] => {}
        _ if node.is::<If>() => {
            fields.extend(["trueSuccessor", "falseSuccessor"].map(|name| field(name, Arity::Single)))
        }
        _ if node.is::<Invoke>() => fields.push(field("exceptionEdge", Arity::Single)),
        _ => fields.push(field("successors", Arity::List)),
    }
    plugs(&fields, &switch_targets(node).unwrap_or_else(|| node.successors.clone()), |field| field.name)
}

/// The successor of each key, and then the default.
fn switch_targets(node: &Node) -> Option<Vec<NodeId>> {
    let table = node.table.as_ref()?;
    Some(
        table
            .cases
            .iter()
            .map(|case| case.1)
            .chain([table.default])
            .map(|index| node.successors[index as usize])
            .collect(),
    )
}

pub fn properties(node: &Node) -> Properties {
    // Seafoam shows the ranges that are written as Graal's are.
    let stamp = if node.stamp.starts_with('i') && node.role() != Role::Constant {
        node.stamp.replace(", ", " - ")
    } else {
        node.stamp.clone()
    };
    let mut properties = vec![
        ("label", Property::text(style::label(node))),
        ("stamp", Property::text(if stamp.is_empty() { "void".to_owned() } else { stamp })),
        ("category", Property::text(category(node))),
        ("nodeSourcePosition", Property::Pooled(position(&node.place))),
    ];
    properties.extend(expected_properties(node));
    for (name, text) in &node.data {
        // IGV keeps these two for itself.
        if !["id", "name"].contains(name) && properties.iter().all(|known| known.0 != *name) {
            properties.push((name, Property::text(text)));
        }
    }
    properties
}

/// IGV's colours go by this.
fn category(node: &Node) -> &'static str {
    match node.role() {
        _ if node.is::<FrameState>() || node.is::<VirtualState>() => "state",
        _ if node.is::<Phi>() => "phi",
        Role::Floating | Role::Constant | Role::Pinned => "floating",
        Role::Fixed => "fixed",
        Role::Begin => "begin",
        Role::Merge => "merge",
        Role::Split => "controlSplit",
        Role::End => "end",
        Role::Sink => "controlSink",
    }
}

/// What Seafoam's labels are made of.
fn expected_properties(node: &Node) -> Properties {
    let (field, reason) = (|name| node.field(name).to_owned(), || ("reason", Property::text(style::reason(node))));
    let short = |prefix| style::label(node).trim_start_matches(prefix).trim_end_matches(" !").to_owned();
    match () {
        () if let Some(value) = style::constant(node) => vec![("rawvalue", Property::text(value))],
        () if let Some(table) = &node.table => {
            vec![("keys", Property::Ints(table.cases.iter().map(|case| case.0).collect()))]
        }
        () if node.is::<Guard>() => vec![reason(), ("negated", Property::Flag(style::is_negated(node)))],
        () if node.is::<Deoptimize>() => vec![reason()],
        () if node.is::<Invoke>() => vec![("targetMethod", Property::text(short("Call ")))],
        () if node.is::<TypeTest>() => vec![("checkedStamp", Property::text(field("of")))],
        () if node.is::<LoadField>() || node.is::<StoreField>() => {
            vec![("field", Property::Pooled(Pooled::Field(field("field"))))]
        }
        () if node.is::<FrameState>() => {
            let source = node.place.source.iter().flat_map(|source| {
                [("sourceFile", Property::text(&source.file)), ("sourceLine", Property::Int(source.line as i32))]
            });
            source.chain([("code", Property::Pooled(Pooled::Method(field("function"))))]).collect()
        }
        () if node.is::<If>() || node.kind.shape().successors.is_empty() => Vec::new(),
        () => vec![("keys", Property::Ints((0..node.successors.len() as i32).collect()))],
    }
}

fn position(place: &Place) -> Pooled {
    Pooled::Position {
        method: place.function.clone(),
        offset: place.position.offset,
        source: place.source.as_ref().map(|source| (source.file.clone(), source.line)),
        caller: place.caller.as_deref().map(|caller| Box::new(position(caller))),
    }
}
