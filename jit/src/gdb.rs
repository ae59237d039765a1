//! Tells gdb the names of functions, through its JIT interface: a list of object files in memory, and a function on
//! which it keeps a breakpoint.

use object::elf;
use object::write::elf::{FileHeader, SectionHeader, Sym, Writer};
use parking_lot::Mutex;
use std::ptr::{self, NonNull};

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

// They are weak, as another JIT in the same program may define them too.
std::arch::global_asm!(
    ".pushsection .text.__jit_debug_register_code, \"ax\", %progbits",
    ".weak __jit_debug_register_code",
    ".type __jit_debug_register_code, %function",
    ".balign 4",
    "__jit_debug_register_code:",
    "ret",
    ".popsection",
    ".pushsection .data.__jit_debug_descriptor, \"aw\", %progbits",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor, %object",
    ".balign 8",
    "__jit_debug_descriptor:",
    ".4byte 1, 0",
    ".8byte 0, 0",
    ".size __jit_debug_descriptor, 24",
    ".popsection",
);

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    fn __jit_debug_register_code();
}

static LIST: Mutex<()> = Mutex::new(());

/// A function that gdb knows of.
pub struct GdbEntry {
    entry: NonNull<Entry>,
    _object: Vec<u8>,
}

// SAFETY: the entry is touched only under the lock.
unsafe impl Send for GdbEntry {}
// SAFETY: as above.
unsafe impl Sync for GdbEntry {}

impl GdbEntry {
    pub fn register(address: usize, size: usize, name: &str) -> Self {
        let object =
            object_file(address as u64, size as u64, &name.replace('\0', " ")).expect("the object is well formed");
        let _list = LIST.lock();
        // SAFETY: the lock is held, and every entry on the list is alive.
        unsafe {
            let next = __jit_debug_descriptor.first;
            let entry = Entry { next, previous: ptr::null_mut(), object: object.as_ptr(), size: object.len() as u64 };
            let entry = NonNull::from(Box::leak(Box::new(entry)));
            next.as_mut().into_iter().for_each(|next| next.previous = entry.as_ptr());
            __jit_debug_descriptor.first = entry.as_ptr();
            notify(REGISTER, entry);
            Self { entry, _object: object }
        }
    }
}

impl Drop for GdbEntry {
    fn drop(&mut self) {
        let _list = LIST.lock();
        // SAFETY: as in `register`, which has leaked the entry.
        unsafe {
            let Entry { next, previous, .. } = *self.entry.as_ref();
            next.as_mut().into_iter().for_each(|next| next.previous = previous);
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => __jit_debug_descriptor.first = next,
            }
            notify(UNREGISTER, self.entry);
            drop(Box::from_raw(self.entry.as_ptr()));
        }
    }
}

/// # Safety
/// The lock is held.
unsafe fn notify(action: u32, entry: NonNull<Entry>) {
    // SAFETY: the caller holds the lock, and the function only returns.
    unsafe {
        (__jit_debug_descriptor.action, __jit_debug_descriptor.relevant) = (action, entry.as_ptr());
        __jit_debug_register_code();
    }
}

/// An object with one function, in a section that has an address and no content.
fn object_file(address: u64, size: u64, name: &str) -> object::write::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(object::Endianness::Little, true, &mut bytes);
    writer.reserve_file_header();
    let (section_name, section) = (writer.add_section_name(b".text"), writer.reserve_section_index());
    let name = writer.add_string(name.as_bytes());
    writer.reserve_symbol_index(Some(section));
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab()?;
    writer.reserve_shstrtab()?;
    writer.reserve_section_headers();

    let (os_abi, e_type, e_machine) = (elf::ELFOSABI_NONE, elf::ET_REL, crate::machine::ELF_MACHINE);
    let header = FileHeader { os_abi, abi_version: 0, e_type, e_machine, e_entry: 0, e_flags: Default::default() };
    writer.write_file_header(&header)?;
    writer.write_null_symbol();
    writer.write_symbol(&Sym {
        section: Some(section.0),
        st_name: writer.string_offset(Some(name)),
        st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
        st_other: Default::default(),
        st_shndx: Default::default(),
        st_value: 0,
        st_size: size,
    });
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    writer.write_section_header(&SectionHeader {
        sh_name: writer.section_name_offset(Some(section_name)),
        sh_type: elf::SHT_NOBITS,
        sh_flags: elf::SHF_ALLOC | elf::SHF_EXECINSTR,
        sh_addr: address,
        sh_size: size,
        sh_addralign: 1,
        ..SectionHeader::default()
    });
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(bytes)
}
