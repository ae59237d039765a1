//! For a host that cannot rebuild virtual objects, has the code allocate and lock them before it deoptimizes. The host
//! then sees only real objects, made by its own lowerings.

use super::heap::{Contents, Heap, Status};
use super::materialize;
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, Graph, NodeId, Probability, Values};
use std::rc::Rc;

/// Gives each trap whose state has virtual objects or elided locks a path of its own that makes those real.
pub fn rebuild_objects(mut g: Graph) {
    if !g.may_have::<VirtualState>() && !g.may_have::<MonitorId>() {
        return;
    }
    for id in Vec::from_iter(g.nodes().filter(|&id| g.is::<Guard>(id) || g.is::<Deoptimize>(id))) {
        let is_incomplete = |&state: &NodeId| g.is::<VirtualState>(state) || !missing_locks(&g, state).is_empty();
        let Some(state) = g.is_alive(id).then(|| g.state_of(id)).flatten().filter(is_incomplete) else { continue };
        if let Some(Guard { condition, negated, trap, .. }) = g.get(id) {
            g.expand(id, |b| {
                let fails = if negated { condition } else { b.not(condition) };
                b.if_then(fails, Probability::new(0.0), |b| deoptimize(b, state, trap));
                None
            });
        } else if let Some(Deoptimize { trap, .. }) = g.get(id) {
            g.build_before(id, |b| deoptimize(b, state, trap));
        }
    }
    // Such a host never resumes at an allocation or a safepoint.
    for id in Vec::from_iter(g.nodes().filter(|&id| g.kind(id).shape().deoptimizes)) {
        if let Some(index) = g.kind(id).shape().state_index().filter(|&index| g.is::<VirtualState>(g.inputs(id)[index]))
        {
            let nowhere = g.empty_state();
            g.set_input(id, index, nowhere);
        }
    }
    g.canonicalize();
}

/// The object and the monitor of each lock that the state has and the code has not taken, outermost first.
fn missing_locks(g: &Graph, state: NodeId) -> Vec<[NodeId; 2]> {
    let held = g.frames(state).flat_map(|frame| g.node::<FrameState>(frame).held(g).iter().rev());
    let is_missing = |&[object, monitor]: &[NodeId; 2]| {
        g.is::<VirtualObject>(object) || g.get::<MonitorId>(monitor).is_some_and(|id| id.locking == Locking::Elided)
    };
    let mut missing: Vec<_> = held.copied().filter(is_missing).collect();
    missing.reverse();
    missing
}

fn deoptimize(b: &mut Builder, state: NodeId, trap: Trap) {
    let (mut heap, nowhere) = (heap_of(b, state), b.empty_state());
    let objects: Values = heap.objects().iter().map(|entry| entry.0).collect();
    for id in objects.iter().flat_map(|&object| materialize::allocate(b, &mut heap, object)).collect::<Vec<_>>() {
        b.kind(id).shape().state_index().into_iter().for_each(|index| b.set_input(id, index, nowhere));
        b.append_node(id);
    }
    for [object, monitor] in missing_locks(b, state) {
        b.append(MonitorEnter { object: heap.resolve(object), monitor, state: nowhere });
    }
    let mut rebuilt = NodeId::NONE;
    for frame in Values::from_iter(b.frames(state)).into_iter().rev() {
        let values = Values::from_slice(&b.inputs(frame)[1..]);
        let inputs: Values = [rebuilt].into_iter().chain(values.into_iter().map(|value| heap.resolve(value))).collect();
        rebuilt = b.add_like(frame, &inputs);
    }
    b.append(Deoptimize { state: Some(rebuilt), trap });
}

fn heap_of(g: &Graph, state: NodeId) -> Heap {
    let mut heap = Heap::default();
    for VirtualState { object, values, fields, element, .. } in g.state_parts(state).filter_map(|part| g.get(part)) {
        let keys = (0..values.len()).map(|index| fields.get(index).map_or(index as u32, |field| field.0));
        let cells = keys.zip(g.items(values).iter().copied()).collect();
        heap.set(object, Status::Virtual(Rc::new(Contents { cells, element, ..Contents::default() })));
    }
    heap
}
