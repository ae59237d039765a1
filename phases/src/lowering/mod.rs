//! Turns objects into memory. These phases find the nodes and do what is the same for every host; the host's
//! [`Lowering`] builds the rest.

pub mod accesses;
pub mod boxes;
pub mod custom;
pub mod objects;
pub mod types;

use bevy_ecs::system::Query;
use sargasso_ir::runtime::Lowering;
use sargasso_ir::{Bailout, Builder, Graph, Node, NodeId};

/// The nodes of one kind.
type Nodes<'w, 's, K> = Query<'w, 's, (&'static NodeId, &'static K)>;

/// Calls `lower` for each of the nodes that is still there, with its present fields.
fn each<'w, K: Node>(
    g: &mut Graph<'w>,
    nodes: &Nodes<K>,
    mut lower: impl FnMut(&mut Graph<'w>, &dyn Lowering, NodeId, K),
) {
    for (&id, _) in nodes {
        let Some(node) = g.get::<K>(id) else { continue };
        let Some(host) = g.runtime().lowering() else {
            return g.fail(Bailout::new(format!("a {} needs a runtime that lays out objects", K::SHAPE.name)));
        };
        g.set_current_position(g.position(id));
        lower(g, host, id, node);
    }
}

/// Replaces each of the fixed nodes by what `build` makes of it.
fn expand_each<K: Node>(
    g: &mut Graph,
    nodes: &Nodes<K>,
    mut build: impl FnMut(&mut Builder, &dyn Lowering, K) -> Option<NodeId>,
) {
    each(g, nodes, |g, host, id, node| g.expand(id, |b| build(b, host, node)));
}
