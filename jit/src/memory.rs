//! Executable memory.
//!
//! A chunk is mapped twice: to be written, and to be run. Code is packed into it one piece after the other. No address
//! is used twice while the chunk lasts, so no processor can hold stale instructions. A page goes back to the system
//! when the last code on it is freed, and the chunk with its last page.
//!
//! Chunks are System V segments, as `perf` looks up names only for those and for anonymous memory, which cannot be
//! mapped twice under an emulator.

use crate::unwind::UnwindTable;
use parking_lot::Mutex;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

const CHUNK_SIZE: usize = 16 << 20;
const ALIGNMENT: usize = 32;

// SAFETY: it only asks.
static PAGE_SIZE: LazyLock<usize> = LazyLock::new(|| unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize);

/// Both sides of a `fork` share the chunks that are older than it. So neither adds to those, or gives their pages back.
fn forks() -> u32 {
    static FORKS: AtomicU32 = AtomicU32::new(0);
    static WATCHING: std::sync::Once = std::sync::Once::new();
    extern "C" fn count() {
        FORKS.fetch_add(1, Ordering::SeqCst);
    }
    // SAFETY: the handler only counts.
    WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(Some(count), None, None) });
    FORKS.load(Ordering::SeqCst)
}

/// One mapping of a segment.
struct View(usize);

impl View {
    fn attach(segment: libc::c_int, flags: libc::c_int) -> io::Result<Self> {
        // SAFETY: the system chooses the address.
        let address = unsafe { libc::shmat(segment, std::ptr::null(), flags) }.expose_provenance();
        if address == usize::MAX { Err(io::Error::last_os_error()) } else { Ok(Self(address)) }
    }

    fn at(&self, offset: usize) -> *mut libc::c_void {
        std::ptr::with_exposed_provenance_mut(self.0 + offset)
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: no code in the chunk is alive any more.
        unsafe { libc::shmdt(self.at(0)) };
    }
}

struct Chunk {
    /// It is dropped before the views.
    _unwind_table: UnwindTable,
    writable: View,
    executable: View,
    /// For each page, the number of pieces on it.
    pieces: Box<[AtomicU32]>,
    forks: u32,
}

impl Chunk {
    fn new(size: usize) -> io::Result<Self> {
        let forks = forks();
        // SAFETY: the segment is new and private. Once it is marked for removal, it lasts only as long as its views.
        let (writable, executable) = unsafe {
            let segment = libc::shmget(libc::IPC_PRIVATE, size, libc::IPC_CREAT | libc::SHM_NORESERVE | 0o700);
            if segment < 0 {
                return Err(io::Error::last_os_error());
            }
            let views = (View::attach(segment, 0), View::attach(segment, libc::SHM_RDONLY | libc::SHM_EXEC));
            libc::shmctl(segment, libc::IPC_RMID, std::ptr::null_mut());
            (views.0?, views.1?)
        };
        // SAFETY: the view is this chunk's own. QEMU ignores `SHM_EXEC`, but not this.
        if unsafe { libc::mprotect(executable.at(0), size, libc::PROT_READ | libc::PROT_EXEC) } != 0 {
            return Err(io::Error::last_os_error());
        }
        let pieces = (0..size / *PAGE_SIZE).map(|_| AtomicU32::new(0)).collect();
        Ok(Self { _unwind_table: UnwindTable::register(executable.0, size), writable, executable, pieces, forks })
    }

    fn size(&self) -> usize {
        self.pieces.len() * *PAGE_SIZE
    }
}

/// A piece of executable memory.
pub struct CodeMemory {
    chunk: Arc<Chunk>,
    bytes: Range<usize>,
}

impl CodeMemory {
    /// Room for `size` bytes.
    pub fn allocate(size: usize) -> io::Result<Self> {
        /// The first free byte. As a piece, it keeps its page from being given back.
        static NEXT: Mutex<Option<CodeMemory>> = Mutex::new(None);
        let (size, mut next) = (size.max(1).next_multiple_of(ALIGNMENT), NEXT.lock());
        let has_room = |free: &&Self| free.chunk.forks == forks() && free.bytes.start + size < free.chunk.size();
        let (chunk, start) = match next.as_ref().filter(has_room) {
            Some(free) => (free.chunk.clone(), free.bytes.start),
            None => (Arc::new(Chunk::new((size + 1).next_multiple_of(CHUNK_SIZE))?), 0),
        };
        let piece = Self::new(chunk.clone(), start..start + size);
        *next = Some(Self::new(chunk, start + size..start + size + 1));
        Ok(piece)
    }

    fn new(chunk: Arc<Chunk>, bytes: Range<usize>) -> Self {
        let piece = Self { chunk, bytes };
        piece.pages().for_each(|page| _ = piece.chunk.pieces[page].fetch_add(1, Ordering::Relaxed));
        piece
    }

    fn pages(&self) -> Range<usize> {
        self.bytes.start / *PAGE_SIZE..self.bytes.end.div_ceil(*PAGE_SIZE)
    }

    /// Fills it, before anything can run it.
    pub fn write(&self, code: &[u8]) {
        assert!(code.len() <= self.bytes.len(), "the code fits its memory");
        // SAFETY: these bytes of the writable view belong to this piece alone.
        unsafe { self.chunk.writable.at(self.bytes.start).cast::<u8>().copy_from(code.as_ptr(), code.len()) };
    }

    /// Where it runs.
    pub fn address(&self) -> usize {
        self.chunk.executable.0 + self.bytes.start
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the view lasts as long as the chunk, and a piece is written only before it is shared.
        unsafe { std::slice::from_raw_parts(self.chunk.executable.at(self.bytes.start).cast(), self.bytes.len()) }
    }
}

impl Drop for CodeMemory {
    fn drop(&mut self) {
        // Only the first and the last page can be shared, so those that become free are one run.
        let freed = self.pages().filter(|&page| self.chunk.pieces[page].fetch_sub(1, Ordering::AcqRel) == 1);
        let freed = freed.map(|page| page..page + 1).reduce(|run, next| run.start..next.end);
        if let Some(pages) = freed.filter(|_| self.chunk.forks == forks()) {
            let start = self.chunk.writable.at(pages.start * *PAGE_SIZE);
            // SAFETY: no piece is on these pages, and none will be.
            unsafe { libc::madvise(start, pages.len() * *PAGE_SIZE, libc::MADV_REMOVE) };
        }
    }
}
