//! Lowers fields and elements to addresses, reads and writes.

use super::{Nodes, each, expand_each};
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::Lowering;
use sargasso_ir::{Builder, FieldId, Graph, Location, NodeId, Role, Stamp};

/// How far back a store looks for its object's allocation.
const MAX_FRESH_DISTANCE: usize = 48;

/// Lowers all accesses to objects, and has the host add compression and barriers to those of references.
pub fn lower_accesses(
    fields: (Nodes<LoadField>, Nodes<StoreField>),
    elements: (Nodes<LoadElement>, Nodes<StoreElement>),
    mut g: Graph,
) {
    each(&mut g, &fields.0, |g, host, id, LoadField { object, field, order }| {
        let (place, stamp) = (Place::field(g, object, field, order), *g.stamp(id));
        g.expand(id, |b| Some(place.read(b, host, stamp)));
    });
    each(&mut g, &elements.0, |g, host, id, LoadElement { array, index, element }| {
        let (place, stamp) = (Place::element(g, host, array, index, element), *g.stamp(id));
        g.expand(id, |b| Some(place.read(b, host, stamp)));
    });
    each(&mut g, &fields.1, |g, host, id, StoreField { object, value, field, order }| {
        let place = Place::field(g, object, field, order).noting_freshness(g, object, id);
        g.expand(id, |b| place.write(b, host, value));
    });
    each(&mut g, &elements.1, |g, host, id, StoreElement { array, index, value, element }| {
        let place = Place::element(g, host, array, index, element).noting_freshness(g, array, id);
        g.expand(id, |b| place.write(b, host, value));
    });
}

/// Expands the accesses by address that a front end made to references.
pub fn lower_barriers(reads: Nodes<Read>, writes: Nodes<Write>, atomics: Nodes<Atomic>, mut g: Graph) {
    each(&mut g, &reads, |g, host, id, Read { address, access, stamp, .. }| {
        if access.barrier != Barrier::None {
            g.expand(id, |b| Some(Place { address, access }.read(b, host, stamp)));
        }
    });
    each(&mut g, &writes, |g, host, id, Write { address, value, access, .. }| {
        if access.barrier != Barrier::None {
            g.expand(id, |b| Place { address, access }.write(b, host, value));
        }
    });
    expand_each(&mut g, &atomics, |b, host, atomic| {
        Some(if atomic.access.barrier == Barrier::None { b.append(atomic) } else { host.exchange_reference(b, atomic) })
    });
}

struct Place {
    address: NodeId,
    access: Access,
}

impl Place {
    fn new(g: &mut Graph, address: Address, access: Access, barrier: Barrier) -> Self {
        let barrier = if access.memory_type == MemoryType::Reference { barrier } else { Barrier::None };
        Self { address: g.add(address), access: Access { barrier, ..access } }
    }

    fn field(g: &mut Graph, object: NodeId, field: FieldId, order: Order) -> Self {
        let layout = g.objects().field(field);
        let access = Access { order, ..Access::plain(layout.memory_type, Location::Field(field)) };
        Self::new(g, Address::at(object, layout.offset), access, Barrier::Field)
    }

    fn element(g: &mut Graph, host: &dyn Lowering, array: NodeId, index: NodeId, element: MemoryType) -> Self {
        let (displacement, shift) = host.array_layout(element);
        let address = Address { base: array, index: Some(index), shift, displacement };
        Self::new(g, address, Access::plain(element, Location::Elements(element)), Barrier::Element)
    }

    /// Tells the host if no collection can have happened between the object's allocation and the store.
    fn noting_freshness(mut self, g: &Graph, object: NodeId, store: NodeId) -> Self {
        let object = g.unwrap_pis(object);
        if self.access.barrier != Barrier::None && (g.is::<NewObject>(object) || g.is::<NewArray>(object)) {
            let is_safepoint = |id| g.is::<Invoke>(id) || g.state_of(id).is_some() && !g.is::<Guard>(id);
            let mut before =
                std::iter::successors(Some(store), |&id| (g.role(id) != Role::Merge).then(|| g.predecessor(id)))
                    .take(MAX_FRESH_DISTANCE);
            if before.find(|&id| id == object || is_safepoint(id)) == Some(object) {
                self.access.barrier = Barrier::Fresh;
            }
        }
        self
    }

    fn read(&self, b: &mut Builder, host: &dyn Lowering, stamp: Stamp) -> NodeId {
        let Self { address, access } = *self;
        match stamp {
            Stamp::Reference(stamp) => host.read_reference(b, address, access, stamp),
            _ => b.append(Read { address, state: None, access, stamp }),
        }
    }

    fn write(&self, b: &mut Builder, host: &dyn Lowering, mut value: NodeId) -> Option<NodeId> {
        let Self { address, access } = *self;
        if access.barrier != Barrier::None {
            host.write_reference(b, address, value, access);
            return None;
        }
        // A narrow store drops the bits that an extension would set.
        if let Some(extend) =
            b.get::<Extend>(value).filter(|extend| u32::from(extend.from) >= 8 * access.memory_type.size())
        {
            value = extend.value;
        }
        b.append(Write { address, value, state: None, access });
        None
    }
}
