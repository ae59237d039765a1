//! Lets the system's unwinder, and so backtraces, pass through compiled frames.
//!
//! Every frame keeps a frame pointer, so one description serves a whole chunk of code. The registers that a frame saves
//! need none: the trampoline below it has saved them all.

use gimli::write::{Address, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable};

unsafe extern "C" {
    fn __register_frame(section: *const u8);
    fn __deregister_frame(section: *const u8);
}

/// An `.eh_frame` section that the unwinder knows of.
pub struct UnwindTable(Vec<u8>);

impl UnwindTable {
    pub fn register(address: usize, size: usize) -> Self {
        let (mut table, mut section) = (FrameTable::default(), EhFrame(EndianVec::new(gimli::NativeEndian)));
        let frames = table.add_cie(sargasso_backend::unwind::linked_frame::<crate::machine::Native>());
        table.add_fde(frames, FrameDescriptionEntry::new(Address::Constant(address as u64), size as u32));
        table.write_eh_frame(&mut section).expect("the description is well formed");
        let mut bytes = section.0.into_vec();
        bytes.extend([0; 4]);
        // SAFETY: the section is whole and ends in a zero length. It stays in place until it is withdrawn.
        unsafe { __register_frame(bytes.as_ptr()) };
        Self(bytes)
    }
}

impl Drop for UnwindTable {
    fn drop(&mut self) {
        // SAFETY: it was registered.
        unsafe { __deregister_frame(self.0.as_ptr()) };
    }
}
