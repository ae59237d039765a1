//! Tells profilers where the instructions between safepoints come from.
//!
//! A sample counts for the first place at or after its address that has frames. So a position stands at the end of its
//! instructions, which is also where a thread is found after it has waited for one of them.

use super::MethodWriter;
use sargasso_backend::{Site, SiteKind};
use sargasso_ir::Position;
use sargasso_java::Metadata;
use smallvec::SmallVec;

const CALL_SIZE: u32 = 5;

/// The offset under which the VM files a site's frames, if it has any.
fn described_offset(&Site { offset, kind }: &Site) -> Option<u32> {
    match kind {
        SiteKind::Invoke { .. } | SiteKind::Call { debug: Some(_), .. } => Some(offset + CALL_SIZE),
        SiteKind::Poll(_) | SiteKind::NullFault(_) => Some(offset),
        _ => None,
    }
}

impl MethodWriter<'_> {
    /// The code's positions. An offset has only one set of frames, so one that meets a site moves in front of it.
    pub(super) fn positions(&self) -> Vec<(u32, Position)> {
        let code = self.stream.code;
        if code.positions.is_empty() {
            return Vec::new();
        }
        let taken: Vec<_> = code.sites.iter().filter_map(described_offset).collect();
        let is_free = |offset: &u32| taken.binary_search(offset).is_err();
        let place = |&(end, position): &(u32, Position)| Some(([end, end - 1].into_iter().find(is_free)?, position));
        let mut positions: Vec<_> = code.positions.iter().filter(|run| self.exists(run.1)).filter_map(place).collect();
        positions.dedup_by_key(|&mut (offset, _)| offset);
        positions
    }

    /// A value can outlive the callee that first computed it, if that was only on trial.
    fn exists(&self, Position { scope, offset }: Position) -> bool {
        let summary = self.host.java.summary();
        summary.methods.get(scope as usize).is_some_and(|it| offset < self.host.metadata.method(it.function).code_size)
    }

    pub(super) fn position(&mut self, (offset, position): (u32, Position)) {
        let (codes, summary) = (self.stream.codes, self.host.java.summary());
        let scope = |position: &Position| summary.methods[position.scope as usize];
        let frames: SmallVec<[_; 8]> = std::iter::successors(Some(position), |inner| scope(inner).caller).collect();
        self.stream.u32(offset).u8(codes.site_position).u8(codes.has_frames).u16(frames.len());
        for frame in frames.iter().rev() {
            self.stream.u64(self.host.metadata.vm_method(scope(frame).function).address).u32(frame.offset);
        }
    }
}
