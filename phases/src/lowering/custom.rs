//! Lowers the kinds that know how to lower themselves.

use sargasso_ir::{Bailout, Graph};

/// How often a lowering may produce further kinds to lower, before that counts as a cycle.
const MAX_ROUNDS: usize = 16;

/// Replaces every node whose kind implements `Lower`, and those that this brings in.
pub fn lower_custom(mut g: Graph) {
    let mut first = 1;
    for _ in 0..MAX_ROUNDS {
        let nodes: Vec<_> = g.nodes_since(first).filter(|&id| g.kind(id).shape().lowers).collect();
        if nodes.is_empty() {
            return;
        }
        first = g.id_limit();
        for id in nodes {
            if g.is_alive(id) {
                g.lower(id);
            }
            if g.has_failed() {
                return;
            }
        }
        g.canonicalize();
    }
    g.fail(Bailout::new("lowering node kinds keeps producing more to lower"));
}
