//! Writes dumps in Graal's binary format, for IGV and Seafoam.

mod graal;
mod stream;

use crate::snapshot::{Node, printable};
use crate::{Dump, Snapshot, Step};
use hashbrown::HashSet;
use sargasso_ir::NodeId;
use sargasso_ir::nodes::{LoopBegin, LoopEnd};
use std::io;
use stream::{BEGIN_GRAPH, BEGIN_GROUP, CLOSE_GROUP, NodeClass, Pooled, Property, Stream};

/// Seafoam styles a graph as Graal's only if one of its properties holds the last word.
const SCOPE: &str = "Sargasso, in the manner of GraalCompiler";

impl Dump {
    /// All graphs as BGV 7.0, which is both a file's contents and what IGV takes from a socket.
    ///
    /// # Errors
    /// If a node has more than 32,767 edges in one list, which the format cannot hold.
    pub fn bgv(&self) -> io::Result<Vec<u8>> {
        group(&printable(self.name()), self.graphs().map(|(_, step, graph)| (title(step), Some(step), graph)))
    }
}

impl Snapshot {
    /// The graph as a BGV file of its own, under a title.
    ///
    /// # Errors
    /// As [`Dump::bgv`].
    pub fn bgv(&self, title: &str) -> io::Result<Vec<u8>> {
        group(&self.name, [(printable(title), None, self)].into_iter())
    }
}

fn title(step: &Step) -> String {
    match step.time {
        _ if step.name == "parse" => "After parsing".to_owned(),
        None => format!("After {} tier", step.name),
        Some(_) => format!("After phase {}", step.name),
    }
}

fn group<'a>(
    name: &str,
    graphs: impl Iterator<Item = (String, Option<&'a Step>, &'a Snapshot)>,
) -> io::Result<Vec<u8>> {
    let mut stream = Stream::new();
    stream.byte(BEGIN_GROUP);
    // Its name, its short name, its method and the offset of its entry.
    stream.text(name);
    stream.text(name);
    stream.pooled(&Pooled::Method(name.to_owned()));
    stream.int(-1);
    stream.properties(&vec![("graphType", Property::text("StructuredGraph"))]);
    for ((title, step, graph), number) in graphs.zip(0..) {
        stream.byte(BEGIN_GRAPH);
        stream.int(number);
        // The title is a format, here with no arguments.
        stream.string(&title.replace('%', "%%"));
        stream.int(0);
        let time =
            step.and_then(|step| step.time).map(|time| ("milliseconds", Property::Double(time.as_secs_f64() * 1e3)));
        stream.properties(
            &[("graphType", Property::text("StructuredGraph")), ("scope", Property::text(SCOPE))]
                .into_iter()
                .chain(time)
                .collect(),
        );
        write_graph(&mut stream, graph)?;
    }
    stream.byte(CLOSE_GROUP);
    Ok(stream.bytes)
}

fn number(id: NodeId) -> i32 {
    id.present().map_or(-1, |id| id.number() as i32)
}

fn write_graph(stream: &mut Stream, graph: &Snapshot) -> io::Result<()> {
    let nodes = || graph.nodes.iter().map(|node| &**node);
    let entered: HashSet<_> = nodes().flat_map(|node| node.successor_edges()).map(|edge| edge.target).collect();
    stream.int(graph.nodes.len() as i32);
    for node in nodes().filter(|node| !node.is::<LoopEnd>()) {
        write_node(stream, node, entered.contains(&node.id), None)?;
        // Seafoam matches a phi's values with the loop's ends in the order of the file.
        for &end in node.inputs.iter().filter(|&&end| node.is::<LoopBegin>() && graph[end].is::<LoopEnd>()) {
            write_node(stream, &graph[end], true, Some(node.id))?;
        }
    }
    stream.int(graph.blocks.len() as i32);
    let constants = &graph.nodes[graph.blocks.last().map_or(0, |last| last.nodes.end)..];
    for (block, index) in graph.blocks.iter().zip(0..) {
        let nodes = graph.nodes[block.nodes.clone()].iter().chain(constants.iter().filter(|_| index == 0));
        stream.int(index);
        stream.ints(&Vec::from_iter(nodes.map(|node| number(node.id))));
        stream.ints(&Vec::from_iter(block.successors.iter().map(|&next| next as i32)));
    }
    Ok(())
}

fn write_node(stream: &mut Stream, node: &Node, has_predecessor: bool, header: Option<NodeId>) -> io::Result<()> {
    let (inputs, successors) = (graal::inputs(node, header), graal::successors(node));
    let ports = |plugs: &[graal::Plug]| plugs.iter().map(|(port, _)| port.clone()).collect();
    stream.int(number(node.id));
    let class = NodeClass { name: graal::class_name(node), inputs: ports(&inputs), successors: ports(&successors) };
    stream.pooled(&Pooled::NodeClass(class));
    stream.byte(has_predecessor.into());
    stream.properties(&graal::properties(node));
    for (port, targets) in inputs.into_iter().chain(successors) {
        let numbers: Vec<_> = targets.into_iter().map(number).collect();
        if port.is_list { stream.list(&numbers)? } else { stream.int(numbers[0]) }
    }
    Ok(())
}
