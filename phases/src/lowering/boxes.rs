//! Lowers a box to a look into the host's cache, or else an allocation.

use super::{Nodes, expand_each};
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::BoxCache;
use sargasso_ir::{Builder, Graph, Label, NodeId, Probability, ReferenceStamp};

/// Builds each box in terms of other objects.
pub fn lower_boxes(boxes: Nodes<NewBox>, mut g: Graph) {
    expand_each(&mut g, &boxes, |b, _, NewBox { value, state, of, field }| {
        let mut done = Label::default();
        if let Some(cache) = b.objects().box_cache(of) {
            take_from_cache(b, cache, value, ReferenceStamp::exactly(of), &mut done);
        }
        let object = b.append(NewObject { state, of });
        b.append(StoreField { object, value, field, order: Order::Plain });
        b.append(Publish { object });
        b.jump(&mut done, &[object]);
        b.bind(done).map(|values| values[0])
    });
}

fn take_from_cache(
    b: &mut Builder,
    BoxCache { array, min, max }: BoxCache,
    value: NodeId,
    stamp: ReferenceStamp,
    done: &mut Label,
) {
    let (offset, count) =
        (b.add_constant(value, -i64::from(min)), b.int_like(value, i64::from(max) - i64::from(min) + 1));
    let is_cached = b.add(Below { x: offset, y: count });
    b.if_then(is_cached, Probability::EVEN, |b| {
        let index = if b.int_stamp(offset).bits() == 64 { b.add(Truncate { value: offset }) } else { offset };
        let array = b.literal(Literal::Object(array));
        let cached = b.append(LoadElement { array, index, element: MemoryType::Reference });
        let cached = b.assume(cached, stamp);
        b.jump(done, &[cached]);
    });
}
