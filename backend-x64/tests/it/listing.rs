//! Compares what a decoder finds in the code with what was asked of the assembler.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};
use sargasso_backend::{Site, SiteKind};
use sargasso_backend_x64::assembler::{Assembler, Label};

/// An operand, whichever way it is encoded.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Argument {
    Register(Register),
    Memory {
        bytes: usize,
        base: Register,
        index: Option<(Register, u32)>,
        displacement: i64,
    },
    /// This many bytes at a label.
    Labelled(usize, Label),
    /// The bits that the instruction works with, after any sign extension.
    Immediate(u64),
    /// A branch's distance from its own end.
    Distance(i64),
}

#[derive(Clone, PartialEq, Debug)]
pub struct Line {
    pub locked: bool,
    pub mnemonic: Mnemonic,
    pub arguments: Vec<Argument>,
}

pub fn line(mnemonic: Mnemonic, arguments: &[Argument]) -> Line {
    Line { locked: false, mnemonic, arguments: arguments.to_vec() }
}

/// An assembler, with the instructions that each call of it should give.
pub struct Listing {
    assembler: Assembler,
    expected: Vec<Vec<Line>>,
    /// Bound before and after all instructions.
    pub labels: [Label; 2],
}

impl Listing {
    /// The assembler, for a call that must emit just this instruction.
    pub fn expect(&mut self, mnemonic: Mnemonic, arguments: &[Argument]) -> &mut Assembler {
        self.expect_all(vec![line(mnemonic, arguments)])
    }

    /// The assembler, for calls that must emit just these instructions.
    pub fn expect_all(&mut self, lines: Vec<Line>) -> &mut Assembler {
        self.expected.push(lines);
        self.assembler.site(SiteKind::Mark(0));
        &mut self.assembler
    }
}

/// Has `body` fill a listing, and checks that each call's bytes decode to its instructions, with none left over.
pub fn round_trip(avx: bool, body: impl FnOnce(&mut Listing)) {
    let mut assembler = Assembler::default();
    assembler.avx = avx;
    let labels = [assembler.here(), assembler.label()];
    let mut listing = Listing { assembler, expected: Vec::new(), labels };
    body(&mut listing);
    listing.assembler.bind(labels[1]);
    let Assembled { bytes, sites } = Assembled::from(&mut listing.assembler);
    assert!(!sites.is_empty() && sites.len() == listing.expected.len());

    let bound = [(0, labels[0]), (bytes.len() as u64, labels[1])];
    let ends = sites.iter().skip(1).map(|site| site.offset as usize).chain([bytes.len()]);
    for ((site, end), expected) in sites.iter().zip(ends).zip(&listing.expected) {
        let emitted = &bytes[site.offset as usize..end];
        let decoded = decode(emitted, site.offset.into()).map(|instruction| read_line(&instruction, bound));
        assert_eq!(&decoded.collect::<Vec<_>>(), expected, "in {emitted:02x?}");
    }
}

/// Bytes that do not make a whole instruction decode to an invalid one.
fn decode(bytes: &[u8], offset: u64) -> impl Iterator<Item = Instruction> {
    Decoder::with_ip(64, bytes, offset, DecoderOptions::NONE).into_iter()
}

fn read_line(instruction: &Instruction, bound: [(u64, Label); 2]) -> Line {
    let arguments = (0..instruction.op_count()).map(|operand| match instruction.op_kind(operand) {
        OpKind::Register => Argument::Register(instruction.op_register(operand)),
        OpKind::Memory => read_memory(instruction, bound),
        OpKind::NearBranch64 => Argument::Distance(instruction.near_branch64() as i64 - instruction.next_ip() as i64),
        OpKind::Immediate8to16 => Argument::Immediate((instruction.immediate(operand) as u16).into()),
        OpKind::Immediate8to32 => Argument::Immediate((instruction.immediate(operand) as u32).into()),
        _ => Argument::Immediate(instruction.immediate(operand)),
    });
    Line { locked: instruction.has_lock_prefix(), mnemonic: instruction.mnemonic(), arguments: arguments.collect() }
}

fn read_memory(instruction: &Instruction, bound: [(u64, Label); 2]) -> Argument {
    let (bytes, displacement) = (instruction.memory_size().size(), instruction.memory_displacement64());
    let (base, index) = (instruction.memory_base(), instruction.memory_index());
    match bound.iter().find(|&&(offset, _)| base == Register::RIP && offset == displacement) {
        Some(&(_, label)) => Argument::Labelled(bytes, label),
        None => Argument::Memory {
            bytes,
            base,
            index: (index != Register::None).then(|| (index, instruction.memory_index_scale())),
            displacement: displacement as i64,
        },
    }
}

/// Finished code.
#[derive(PartialEq, Debug)]
pub struct Assembled {
    pub bytes: Vec<u8>,
    pub sites: Vec<Site>,
}

impl From<&mut Assembler> for Assembled {
    fn from(assembler: &mut Assembler) -> Self {
        let (mut bytes, mut sites) = Default::default();
        assembler.finish(&mut bytes, &mut sites).unwrap();
        Self { bytes, sites }
    }
}

impl Assembled {
    pub fn instructions(&self) -> impl Iterator<Item = Instruction> {
        decode(&self.bytes, 0)
    }

    pub fn instruction_at(&self, offset: u32) -> Instruction {
        decode(&self.bytes[offset as usize..], offset.into()).next().expect("the offset is in the code")
    }

    /// The offset of the site that has this mark.
    pub fn marked(&self, mark: u32) -> u32 {
        self.sites.iter().find(|site| site.kind == SiteKind::Mark(mark)).expect("the mark was made").offset
    }
}

pub fn assemble(body: impl FnOnce(&mut Assembler)) -> Assembled {
    let mut assembler = Assembler::default();
    body(&mut assembler);
    Assembled::from(&mut assembler)
}
