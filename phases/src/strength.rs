//! Replaces multiplications by shifts and sums. It runs late, as other phases understand a multiplication better.

use sargasso_ir::nodes::{Add, Mul, Sub};
use sargasso_ir::{Graph, NodeId};

/// Rewrites the products with a constant that is next to a power of two.
pub fn reduce_strength(mut g: Graph) {
    if g.may_have::<Mul>() {
        Vec::from_iter(g.nodes().filter(|&id| g.is::<Mul>(id))).into_iter().for_each(|id| _ = reduce(&mut g, id));
    }
}

fn reduce(g: &mut Graph, id: NodeId) -> Option<()> {
    let Mul { x, y } = g.get(id)?;
    let (factor, stamp) = (u64::try_from(g.as_int(y)?).ok().filter(|&factor| factor > 2)?, *g.stamp(id));
    let power = [factor - 1, factor + 1].into_iter().find(|near| near.is_power_of_two())?;
    g.set_current_position(g.position(id));
    // x * (2^n ± 1) = (x << n) ± x
    let shifted = g.shift_left(x, power.ilog2());
    let product = if power < factor { g.add(Add { x: shifted, y: x }) } else { g.add(Sub { x: shifted, y: x }) };
    g.narrow_stamp(product, stamp);
    g.replace(id, product);
    Some(())
}
