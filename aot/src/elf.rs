//! Puts code, symbols, relocations and unwind tables into an object.

use crate::linking::{Linkable, Reference};
use gimli::write::{Address, CieId, EhFrame, EndianVec, FrameTable, RelocateWriter, Relocation};
use object::write::{self, Object, SectionId, StandardSection, Symbol, SymbolId, SymbolSection};
use object::{RelocationEncoding, RelocationFlags, RelocationKind, SectionKind, SymbolFlags, SymbolKind, SymbolScope};
use sargasso_backend::{Code, SiteKind, unwind};

struct Function {
    symbol: SymbolId,
    fingerprint: u64,
    /// The two words that a pointer to it points to, once some code needs them.
    gate: Option<SymbolId>,
}

pub struct Elf {
    object: Object<'static>,
    text: SectionId,
    functions: Vec<Function>,
    frames: FrameTable,
    at_entry: CieId,
}

fn generic(kind: RelocationKind, size: u8) -> RelocationFlags {
    RelocationFlags::Generic { kind, encoding: RelocationEncoding::Generic, size }
}

impl Elf {
    pub fn new<M: Linkable>() -> Self {
        let mut object = Object::new(object::BinaryFormat::Elf, M::ARCHITECTURE, object::Endianness::Little);
        // Without it, a linker makes the stack executable.
        object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
        let (mut frames, mut entry) = (FrameTable::default(), unwind::entry::<M>());
        entry.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
        let (text, at_entry) = (object.section_id(StandardSection::Text), frames.add_cie(entry));
        Self { object, text, functions: Vec::new(), frames, at_entry }
    }

    fn add_symbol(&mut self, name: String, kind: SymbolKind, scope: SymbolScope) -> SymbolId {
        let (name, section, flags) = (name.into_bytes(), SymbolSection::Undefined, SymbolFlags::None);
        self.object.add_symbol(Symbol { name, value: 0, size: 0, kind, scope, weak: false, section, flags })
    }

    /// Functions are numbered in this order.
    pub fn declare(&mut self, name: &str, fingerprint: u64) {
        let symbol = self.add_symbol(name.to_owned(), SymbolKind::Text, SymbolScope::Dynamic);
        self.functions.push(Function { symbol, fingerprint, gate: None });
    }

    pub fn is_defined(&self, function: usize) -> bool {
        !self.object.symbol(self.functions[function].symbol).is_undefined()
    }

    /// `references` gives each mark's reference, with the number of its function.
    pub fn define<M: Linkable>(
        &mut self,
        function: usize,
        code: &Code,
        references: impl Fn(u32) -> (Reference, usize),
    ) {
        let start = self.object.add_symbol_data(self.functions[function].symbol, self.text, &code.bytes, 32);
        self.object.symbol_mut(self.functions[function].symbol).size = code.instructions_size.into();
        for site in &code.sites {
            let SiteKind::Mark(index) = site.kind else { continue };
            let (Reference { is_pointer, form: (r_type, distance, addend), .. }, callee) = references(index);
            let symbol = if is_pointer { self.gate_of(callee) } else { self.functions[callee].symbol };
            let offset = (start + u64::from(site.offset)).wrapping_add_signed(distance);
            self.relocate(
                self.text,
                write::Relocation { offset, symbol, addend, flags: RelocationFlags::Elf { r_type } },
            );
        }
        let address = Address::Symbol { symbol: 0, addend: start.cast_signed() };
        self.frames.add_fde(self.at_entry, unwind::function::<M>(code, address));
    }

    fn relocate(&mut self, section: SectionId, relocation: write::Relocation) {
        self.object.add_relocation(section, relocation).expect("ELF has the relocation");
    }

    fn gate_of(&mut self, function: usize) -> SymbolId {
        let Function { symbol, fingerprint, gate } = self.functions[function];
        if let Some(gate) = gate {
            return gate;
        }
        let gate = self.add_symbol(format!(".Lgate{function}"), SymbolKind::Data, SymbolScope::Compilation);
        let section = self.object.section_id(StandardSection::ReadOnlyDataWithRel);
        let offset = self.object.add_symbol_data(gate, section, &(u128::from(fingerprint) << 64).to_le_bytes(), 8);
        self.relocate(
            section,
            write::Relocation { offset, symbol, addend: 0, flags: generic(RelocationKind::Absolute, 64) },
        );
        *self.functions[function].gate.insert(gate)
    }

    pub fn finish(mut self) -> Vec<u8> {
        let mut table = EhFrame(Relocating { bytes: EndianVec::new(gimli::LittleEndian), relocations: Vec::new() });
        self.frames.write_eh_frame(&mut table).expect("the descriptions are well formed");
        let section = self.object.add_section(Vec::new(), b".eh_frame".into(), SectionKind::ReadOnlyData);
        self.object.append_section_data(section, table.0.bytes.slice(), 8);
        let (symbol, flags) = (self.object.section_symbol(self.text), generic(RelocationKind::Relative, 32));
        for &Relocation { offset, addend, .. } in &table.0.relocations {
            self.relocate(section, write::Relocation { offset: offset as u64, symbol, addend, flags });
        }
        self.object.write().expect("the object is well formed")
    }
}

/// A section whose addresses are all in the code.
struct Relocating {
    bytes: EndianVec<gimli::LittleEndian>,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for Relocating {
    type Writer = EndianVec<gimli::LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}
