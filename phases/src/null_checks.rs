//! Lets a memory access fault in place of the null check before it, where the host turns that fault into the same trap.

use bevy_ecs::system::Query;
use sargasso_ir::nodes::{Access, Address, Anchor, FloatingRead, Guard, IsNull, Pi, Read, Reason, Write};
use sargasso_ir::{Graph, Location, NodeId, Role, Runtime};

/// Merges each null check into the access that follows it, or into a read of the object's header.
pub fn fold_null_checks(guards: Query<(&NodeId, &Guard)>, mut g: Graph) {
    let limit = fault_limit(g.runtime());
    for (&id, guard) in &guards {
        let is_null_check = guard.negated && guard.trap.reason == Reason::NullCheck && !guard.trap.keeps_code;
        if let Some(IsNull { value: object }) = g.get(guard.condition).filter(|_| is_null_check) {
            let check = NullCheck { guard: id, object: g.unwrap_pis(object), limit };
            if let Some(access) = check.following_access(&g).or_else(|| check.pin_header_read(&mut g)) {
                check.merge_into(&mut g, access);
            }
        }
    }
}

/// The offset from null below which the host catches a fault.
pub fn fault_limit(host: &dyn Runtime) -> i32 {
    host.lowering().map_or(0, |lowering| lowering.null_fault_limit())
}

struct NullCheck {
    guard: NodeId,
    object: NodeId,
    limit: i32,
}

impl NullCheck {
    fn faults_on_null(&self, g: &Graph, address: NodeId) -> bool {
        let Address { base, index, displacement, .. } = g.node(address);
        g.unwrap_pis(base) == self.object && index.is_none() && (0..self.limit).contains(&displacement)
    }

    fn following_access(&self, g: &Graph) -> Option<NodeId> {
        let access = std::iter::successors(Some(g.next(self.guard)), |&id| g.role(id).has_next().then(|| g.next(id)))
            .find(|&id| !g.is::<Anchor>(id))?;
        let address = match g.get::<Write>(access) {
            Some(write) => is_computed_without_reads(g, write.value, 3).then_some(write.address)?,
            None => g.get::<Read>(access)?.address,
        };
        (self.faults_on_null(g, address) && g.state_of(access).is_none()).then_some(access)
    }

    /// Fixes a floating read of the checked object right after the guard. All its users are below the guard anyway.
    fn pin_header_read(&self, g: &mut Graph) -> Option<NodeId> {
        let pis = g.users(self.guard).filter(|&pi| g.get::<Pi>(pi).is_some_and(|pi| pi.value == self.object));
        let addresses = pis.flat_map(|pi| g.users(pi)).filter(|&id| g.is::<Address>(id) && self.faults_on_null(g, id));
        let floating = addresses.flat_map(|address| g.users(address)).filter(|&id| g.is::<FloatingRead>(id)).min()?;
        let FloatingRead { address, memory_type, stamp } = g.node(floating);
        g.set_current_position(g.position(floating));
        let read = g.add(Read { address, state: None, access: Access::plain(memory_type, Location::None), stamp });
        g.insert_before(g.next(self.guard), read);
        g.replace(floating, read);
        Some(read)
    }

    /// Moves the guard's state to the access, and what the guard anchored to just after it.
    fn merge_into(&self, g: &mut Graph, access: NodeId) {
        let address = g.add(Address { base: self.object, ..g.node(g.inputs(access)[0]) });
        let state_index = g.kind(access).shape().state_index().expect("reads and writes can have a state");
        g.set_input(access, 0, address);
        g.set_input(access, state_index, g.state_of(self.guard).unwrap_or(NodeId::NONE));
        let anchor = g.add(Anchor);
        g.insert_before(g.next(access), anchor);
        while g.next(self.guard) != access {
            g.replace(g.next(self.guard), anchor);
        }
        g.replace(self.guard, anchor);
    }
}

/// Whether a stored value can be computed before the check: it must not need what the check anchors.
fn is_computed_without_reads(g: &Graph, value: NodeId, depth: u32) -> bool {
    let inputs_are = || g.inputs(value).iter().all(|&input| is_computed_without_reads(g, input, depth - 1));
    match g.role(value) {
        Role::Floating => depth > 0 && !g.is::<Pi>(value) && inputs_are(),
        Role::Pinned => !g.is::<Anchor>(g.inputs(value)[0]),
        _ => true,
    }
}
