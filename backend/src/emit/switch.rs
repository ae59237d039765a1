//! Encodes a switch as a binary search over its ranges of values, with a jump table wherever they are dense.

use super::Emitter;
use crate::{Assemble, Label, Machine, Register};
use sargasso_ir::nodes::SwitchTable;

/// Fewer ranges than this are quicker to compare than to look up.
const MIN_TABLE_RANGES: usize = 6;
/// A table has at most this many entries for each range.
const MAX_ENTRIES_PER_RANGE: i64 = 10;
/// This many ranges are tested one after the other.
const MAX_CHAIN: usize = 3;
/// A value that comes this often is tested before all others.
const DOMINANT_SHARE: f32 = 0.4;

/// Consecutive values that lead to one place.
#[derive(Clone, Copy)]
struct Range {
    first: i32,
    last: i32,
    target: Label,
    /// How often it is taken, if its target has no other range.
    share: f32,
}

/// The operands of a switch.
#[derive(Clone, Copy)]
pub struct SwitchRegisters {
    /// The 32-bit value.
    pub value: Register,
    /// What its code may overwrite.
    pub temps: [Register; 2],
}

struct Switch {
    registers: SwitchRegisters,
    default: Label,
}

impl<M: Machine> Emitter<'_, M> {
    pub(super) fn switch(&mut self, table: &SwitchTable) {
        let registers = SwitchRegisters { value: self.register(), temps: [self.register(), self.register()] };
        let switch = Switch { registers, default: self.label_of(self.successor(table.default)) };
        let ranges = self.ranges(table);
        if ranges.len() > MAX_CHAIN {
            ranges
                .iter()
                .filter(|range| range.share >= DOMINANT_SHARE)
                .for_each(|range| self.test_range(&switch, range));
        }
        if self.search(&switch, &ranges) {
            self.jump_to(self.successor(table.default));
        }
    }

    fn ranges(&self, table: &SwitchTable) -> Vec<Range> {
        let mut cases_of = vec![0; table.probabilities.len()];
        table.cases.iter().for_each(|&(_, successor)| cases_of[successor as usize] += 1);
        let runs = table
            .cases
            .chunk_by(|a, b| a.1 == b.1 && a.0.checked_add(1) == Some(b.0))
            .filter(|run| run[0].1 != table.default);
        let range = |run: &[(i32, u32)]| {
            let (first, successor) = run[0];
            let share =
                table.probabilities[successor as usize].get() * run.len() as f32 / cases_of[successor as usize] as f32;
            Range { first, last: run[run.len() - 1].0, target: self.label_of(self.successor(successor)), share }
        };
        runs.map(range).collect()
    }

    /// Tells whether the code runs on, for a value that is in none of the ranges.
    fn search(&mut self, switch: &Switch, ranges: &[Range]) -> bool {
        if ranges.len() <= MAX_CHAIN {
            let mut likeliest_first = ranges.to_vec();
            likeliest_first.sort_by(|a, b| b.share.total_cmp(&a.share));
            likeliest_first.iter().for_each(|range| self.test_range(switch, range));
            return true;
        }
        let entries = i64::from(ranges[ranges.len() - 1].last) - i64::from(ranges[0].first) + 1;
        if ranges.len() >= MIN_TABLE_RANGES && entries <= MAX_ENTRIES_PER_RANGE * ranges.len() as i64 {
            self.jump_table(switch, ranges);
            return false;
        }
        let ((low, high), upper_half) = (ranges.split_at(ranges.len() / 2), self.a.label());
        M::jump_if_within(self.a, switch.registers, high[0].first..=i32::MAX, upper_half);
        if self.search(switch, low) {
            self.a.jump(switch.default);
        }
        self.a.bind(upper_half);
        self.search(switch, high)
    }

    fn test_range(&mut self, switch: &Switch, range: &Range) {
        M::jump_if_within(self.a, switch.registers, range.first..=range.last, range.target);
    }

    fn jump_table(&mut self, switch: &Switch, ranges: &[Range]) {
        let table = self.a.label();
        M::jump_through(
            self.a,
            switch.registers,
            ranges[0].first..=ranges[ranges.len() - 1].last,
            table,
            switch.default,
        );
        let mut next = i64::from(ranges[0].first);
        let mut targets = Vec::new();
        for range in ranges {
            targets.extend((next..range.first.into()).map(|_| switch.default));
            targets.extend((range.first..=range.last).map(|_| range.target));
            next = i64::from(range.last) + 1;
        }
        self.a.jump_table(table, targets);
    }
}
