//! Reads what the interpreter and C1's code have counted.
//!
//! A `MethodData` is copied once, as other threads go on counting. It holds a record for each branch, call and type
//! test in the order of the bytecode: a header, then cells of eight bytes. After those come records for other
//! instructions that have thrown or trapped.

use super::VmMetadata;
use crate::config::{Config, ProfileLayout};
use crate::{Address, Question};
use sargasso_ir::FunctionId;
use sargasso_java::{Counts, TypeProfile};

const CELL: usize = 8;

pub struct Profile {
    address: Address,
    bytes: Vec<u8>,
    /// The offset in the bytecode and in `bytes` of each record, in order.
    records: Vec<(u16, u32)>,
    pub is_mature: bool,
}

#[derive(Clone, Copy)]
struct Record<'a> {
    bytes: &'a [u8],
    offset: usize,
    layout: &'a ProfileLayout,
}

impl Record<'_> {
    fn tag(&self) -> usize {
        self.bytes[self.offset + self.layout.tag].into()
    }

    fn has_flag(&self, flag: usize) -> bool {
        self.bytes[self.offset + self.layout.flags] >> flag & 1 != 0
    }

    fn bci(&self) -> u16 {
        u16::from_le_bytes([0, 1].map(|byte| self.bytes[self.offset + self.layout.bci + byte]))
    }

    fn cell_offset(&self, index: usize) -> usize {
        self.offset + self.layout.cells + CELL * index
    }

    fn cell(&self, index: usize) -> u64 {
        self.bytes[self.cell_offset(index)..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
    }

    /// A failed type test counts down, which wraps.
    fn count(&self, index: usize) -> u64 {
        (self.cell(index) as i64).max(0).unsigned_abs().min(u32::MAX.into())
    }

    fn has_receivers(&self) -> bool {
        [self.layout.cast_tag, self.layout.call_tag, self.layout.typed_call_tag].contains(&self.tag())
    }

    /// The rows that have a class: the offset of its address, and its count.
    fn receivers(&self, rows: usize) -> impl Iterator<Item = (usize, u64)> {
        let ProfileLayout { receiver, receiver_count, row, .. } = *self.layout;
        let filled = (0..rows).map(move |index| index * row).filter(move |&cells| self.cell(receiver + cells) != 0);
        filled.map(move |cells| (self.cell_offset(receiver + cells), self.count(receiver_count + cells)))
    }

    /// The number of its cells, if that does not depend on flags that are rarely set.
    fn cell_count(&self, rows: usize) -> Option<usize> {
        let (tag, at) = (self.tag(), self.layout);
        Some(match () {
            () if tag == at.bit_tag => 0,
            () if tag == at.counter_tag || tag == at.trap_tag => 1,
            () if tag == at.jump_tag => at.not_taken,
            () if tag == at.branch_tag => at.not_taken + 1,
            () if tag == at.cast_tag || tag == at.call_tag => at.receiver + at.row * rows,
            () if tag == at.switch_tag => at.first_case + self.cell(0) as u32 as usize,
            () => return None,
        })
    }
}

impl Profile {
    fn record<'a>(&'a self, config: &'a Config, bci: u32) -> Option<Record<'a>> {
        let index = self.records.binary_search_by_key(&bci, |&(bci, _)| bci.into()).ok()?;
        Some(Record { bytes: &self.bytes, offset: self.records[index].1 as usize, layout: &config.profile })
    }

    pub fn counts(&self, config: &Config, bci: u32) -> Option<Counts> {
        let (record, at) = (self.record(config, bci)?, &config.profile);
        let (executed, taken) = match record.tag() {
            tag if tag == at.branch_tag => (record.count(0) + record.count(at.not_taken), record.count(0)),
            tag if tag == at.jump_tag => (record.count(0), record.count(0)),
            tag if tag == at.counter_tag || tag == at.typed_counter_tag => (record.count(0), 0),
            tag if tag == at.switch_tag => (self.switch_counts(config, bci)?.iter().sum(), 0),
            _ if record.has_receivers() => {
                (record.count(0) + record.receivers(config.flags.receiver_rows).map(|row| row.1).sum::<u64>(), 0)
            }
            _ => return None,
        };
        Some(Counts { executed, taken, null_seen: record.has_flag(at.null_seen) })
    }

    pub fn switch_counts(&self, config: &Config, bci: u32) -> Option<Vec<u64>> {
        let (record, at) =
            (self.record(config, bci).filter(|record| record.tag() == config.profile.switch_tag)?, &config.profile);
        Some((at.first_case..record.cell_count(0)?).step_by(at.case).map(|cell| record.count(cell)).collect())
    }

    pub fn has_thrown(&self, config: &Config, bci: u32) -> bool {
        self.record(config, bci).is_some_and(|record| record.has_flag(config.profile.exception_seen))
    }
}

impl VmMetadata {
    pub(super) fn with_profile<T>(&self, method: FunctionId, body: impl FnOnce(&Profile) -> Option<T>) -> Option<T> {
        let method = self.vm_method(method);
        body(method.profile.get_or_init(|| self.read_profile(method.data)).as_ref()?)
    }

    fn read_profile(&self, address: Address) -> Option<Profile> {
        let (at, rows) = (&self.config.profile, self.config.flags.receiver_rows);
        let read = |offset: usize| self.vm.read(address, offset as i32, 4) as usize;
        let (size, ordinary_end) = (address != 0).then(|| (read(at.size), at.records + read(at.records_size)))?;
        let bytes = self.vm.ask(&Question::ReadBytes { address, length: size as u32 }).bytes()?;
        let (mut records, mut offset) = (Vec::new(), at.records);
        while offset + at.cells <= size {
            let record = Record { bytes: &bytes, offset, layout: at };
            let ask_size = || {
                self.vm
                    .ask(&Question::ProfileRecordSize { data: address, position: (offset - at.records) as u32 })
                    .word()
            };
            let Some(length) = record
                .cell_count(rows)
                .map(|cells| at.cells + CELL * cells)
                .or_else(|| Some((offset < ordinary_end).then(ask_size)?? as usize))
            else {
                break;
            };
            records.extend((record.tag() != at.trap_tag).then(|| (record.bci(), offset as u32)));
            offset += length;
        }
        records.sort_by_key(|&(bci, _)| bci);
        records.dedup_by_key(|&mut (bci, _)| bci);
        Some(Profile { address, bytes, records, is_mature: self.vm.ask(&Question::IsMature(address)).is_true() })
    }

    pub(super) fn profiled_types(&self, profile: &Profile, bci: u32) -> Option<TypeProfile> {
        let (record, rows) =
            (profile.record(&self.config, bci).filter(Record::has_receivers)?, self.config.flags.receiver_rows);
        let is_cast = record.tag() == self.config.profile.cast_tag;
        // A type test does not count the objects that find no free row.
        let others = if is_cast { u64::from(record.receivers(rows).count() == rows) } else { record.count(0) };
        let mut found = TypeProfile { others, ..TypeProfile::default() };
        for (offset, count) in record.receivers(rows) {
            match self.class_from(&Question::ProfiledClass { data: profile.address, offset: offset as u32 }) {
                // Threads that race for a free row can enter one class twice.
                Some(class) if let Some(row) = found.types.iter_mut().find(|row| row.0 == class) => row.1 += count,
                Some(class) => found.types.push((class, count.max(1))),
                None => found.others += count,
            }
        }
        found.types.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        Some(found)
    }

    /// How often the method's code, ordinary or for on-stack replacement, has trapped for a reason.
    pub(super) fn trap_count(&self, method: FunctionId, reason: u8) -> u32 {
        let (data, at) = (self.vm_method(method).data, &self.config.profile);
        let count =
            |index: usize| if data == 0 { 0 } else { self.vm.read(data, (at.trap_counts + index) as i32, 1) as u32 };
        count(reason.into()) + count(usize::from(reason) + at.osr_traps)
    }
}
