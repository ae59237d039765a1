//! The floor: a graph in plain vectors, with value numbering and lists of usages, but no stamps, positions or queue.

use hashbrown::HashTable;
use std::ops::Range;

pub struct Row {
    pub kind: u32,
    pub payload: u64,
    inputs: Range<u32>,
    first_usage: u32,
}

#[derive(Default)]
pub struct Arena {
    pub rows: Vec<Row>,
    targets: Vec<u32>,
    /// Beside each target, the edge's user and the target's next usage.
    usages: Vec<(u32, u32)>,
    numbering: HashTable<(u64, u32)>,
}

impl Arena {
    /// Starts a graph that has one node.
    pub fn reset(&mut self) {
        self.rows.clear();
        self.targets.clear();
        self.usages.clear();
        self.numbering.clear();
        self.add_distinct(0, 0, &[]);
    }

    pub fn inputs(&self, id: u32) -> &[u32] {
        let Range { start, end } = self.rows[id as usize].inputs;
        &self.targets[start as usize..end as usize]
    }

    pub fn add_distinct(&mut self, kind: u32, payload: u64, inputs: &[u32]) -> u32 {
        let (id, start) = (self.rows.len() as u32, self.targets.len() as u32);
        for (&input, slot) in inputs.iter().zip(start..) {
            self.targets.push(input);
            self.usages.push((id, std::mem::replace(&mut self.rows[input as usize].first_usage, slot)));
        }
        self.rows.push(Row { kind, payload, inputs: start..self.targets.len() as u32, first_usage: u32::MAX });
        id
    }

    pub fn add(&mut self, kind: u32, payload: u64, inputs: &[u32]) -> u32 {
        let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
        let hash = inputs.iter().fold(mix(kind.into(), payload), |hash, &input| mix(hash, input.into()));
        let is_equal = |id: u32, row: &Row| (row.kind, row.payload) == (kind, payload) && self.inputs(id) == inputs;
        let found = self.numbering.find(hash, |&(other, id)| other == hash && is_equal(id, &self.rows[id as usize]));
        if let Some(&(_, equal)) = found {
            return equal;
        }
        let id = self.add_distinct(kind, payload, inputs);
        self.numbering.insert_unique(hash, (hash, id), |&(hash, _)| hash);
        id
    }
}
