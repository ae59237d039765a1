//! What each loop overwrites.

use sargasso_ir::analysis::{ControlFlow, LoopId};
use sargasso_ir::{Graph, Location};
use smallvec::SmallVec;

/// A loop that writes more locations than this counts as writing all.
const MAX_LOCATIONS: usize = 24;

#[derive(Default)]
pub struct LoopKills(Vec<SmallVec<[Location; 4]>>);

impl LoopKills {
    pub fn compute(&mut self, g: &Graph, cfg: &ControlFlow) {
        self.0.clear();
        self.0.resize_with(cfg.loops().len(), SmallVec::new);
        for block in cfg.blocks().filter(|&block| cfg[block].in_loop.is_some()) {
            let locations = cfg.control_nodes(block).iter().map(|&id| g.effects(id).kills);
            for location in locations.filter(|&kills| kills != Location::None) {
                for around in cfg.loops_around(block) {
                    let killed = &mut self.0[around.0 as usize];
                    if killed.contains(&location) || killed.contains(&Location::Any) {
                        break;
                    }
                    killed.push(if killed.len() < MAX_LOCATIONS { location } else { Location::Any });
                }
            }
        }
    }

    pub fn kills(&self, id: LoopId, location: Location) -> bool {
        self.0[id.0 as usize].iter().any(|killed| killed.overlaps(location))
    }
}
