//! Reuses a read that was made just before. The phase that eliminates loads would find it too, but only after all that
//! depends on it has been built twice.

use sargasso_ir::nodes::{Access, Barrier, Order, Read};
use sargasso_ir::{Builder, Location, NodeId, Role};

/// How many control nodes back it looks for the place of the last read.
const MAX_DISTANCE: usize = 8;

#[derive(Clone, Copy)]
struct Entry {
    address: NodeId,
    access: Access,
    value: NodeId,
}

#[derive(Default)]
pub struct RecentReads {
    /// The one that was wanted last comes first.
    entries: [Option<Entry>; 4],
    /// The control node after which they hold.
    place: NodeId,
}

impl RecentReads {
    /// Appends a read, unless its value is at hand.
    pub fn read(&mut self, b: &mut Builder<'_, '_>, address: NodeId, access: Access) -> NodeId {
        let read = Read { address, state: None, access, stamp: access.memory_type.stamp() };
        let is_plain = access.order == Order::Plain && access.barrier == Barrier::None;
        let Some(last) = b.last().filter(|_| is_plain) else { return b.append(read) };
        self.catch_up(b, last);
        let found =
            self.entries.iter().position(|entry| entry.is_some_and(|it| it.address == address && it.access == access));
        let index = found.or_else(|| self.entries.iter().position(Option::is_none)).unwrap_or(self.entries.len() - 1);
        let value = found.and(self.entries[index]).map_or_else(|| b.append(read), |entry| entry.value);
        self.entries.copy_within(..index, 1);
        (self.entries[0], self.place) = (Some(Entry { address, access, value }), b.last().unwrap_or_default());
        value
    }

    /// Forgets what may have been overwritten on the way to `id`, and everything if that way is not the only one.
    fn catch_up(&mut self, b: &Builder<'_, '_>, mut id: NodeId) {
        for _ in 0..MAX_DISTANCE {
            if id == self.place {
                return;
            }
            let (kills, before) = (b.effects(id).kills, b.predecessor(id));
            if before == NodeId::NONE || b.role(id) == Role::Merge {
                break;
            }
            if kills != Location::None {
                self.entries.iter_mut().for_each(|entry| _ = entry.take_if(|it| kills.overlaps(it.access.location)));
            }
            id = before;
        }
        self.entries = Default::default();
    }
}
