//! Decodes bytecode into instructions that have one form for each meaning.

use crate::BasicType::{self, *};
use crate::{FieldUse, InvokeKind};
use sargasso_ir::Bailout;
use sargasso_ir::nodes::Literal;

/// The types in the order in which opcodes count them.
const TYPES: [BasicType; 8] = [Int, Long, Float, Double, Reference, Byte, Char, Short];

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Sar,
    Shr,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
}

/// What a conditional branch compares.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operands {
    IntWithZero,
    Ints,
    ReferenceWithNull,
    References,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Instruction {
    Push(Literal),
    LoadConstant {
        index: u16,
        is_wide: bool,
    },
    Load(BasicType, u16),
    Store(BasicType, u16),
    Increment(u16, i16),
    LoadElement(BasicType),
    StoreElement(BasicType),
    /// Pops this many slots, and pushes the listed ones of them, where 0 is the deepest.
    Shuffle(u8, &'static [u8]),
    Arithmetic(BasicType, Operator),
    Negate(BasicType),
    Convert(BasicType, BasicType),
    /// A three-way comparison, with its result for NaN.
    Compare(BasicType, i8),
    Branch(Operands, Relation, u32),
    Goto(u32),
    Jsr(u32),
    Ret(u16),
    /// The index of its table.
    Switch(u32),
    Return(BasicType),
    Field(FieldUse, u16),
    Invoke(InvokeKind, u32),
    New(u16),
    NewPrimitiveArray(BasicType),
    NewReferenceArray(u16),
    NewMultiArray(u16, u8),
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

impl Instruction {
    /// Whether compiled code may pass an exception from it to a handler. Other failures deoptimize first.
    pub fn can_throw(self) -> bool {
        use Instruction::*;
        match self {
            Arithmetic(Int | Long, Operator::Div | Operator::Rem) => true,
            Field(usage, _) => !usage.is_static,
            LoadElement(_) | StoreElement(_) | Invoke(..) | ArrayLength | Throw | CheckCast(_) | MonitorEnter => true,
            NewPrimitiveArray(_) | NewReferenceArray(_) | NewMultiArray(..) => true,
            _ => false,
        }
    }

    pub fn falls_through(self) -> bool {
        !matches!(self, Self::Goto(_) | Self::Jsr(_) | Self::Ret(_) | Self::Switch(_) | Self::Return(_) | Self::Throw)
    }
}

/// A switch's offsets: the default, and each key's in the instruction's order.
pub struct Cases {
    pub default: u32,
    pub cases: Vec<(i32, u32)>,
}

/// A method's instructions, each with its offset.
#[derive(Default)]
pub struct Listing {
    pub instructions: Vec<(u32, Instruction)>,
    pub switches: Vec<Cases>,
}

pub fn malformed(problem: &str) -> Bailout {
    Bailout::new(format!("malformed bytecode: {problem}"))
}

impl Listing {
    pub fn decode(code: &[u8]) -> Result<Self, Bailout> {
        let mut listing = Self { instructions: Vec::with_capacity(code.len() / 2 + 1), switches: Vec::new() };
        let mut reader = Reader { code, at: 0, start: 0 };
        while reader.at < code.len() {
            reader.start = reader.at as u32;
            let instruction = reader.instruction(&mut listing.switches).ok_or_else(|| malformed(reader.problem()))?;
            listing.instructions.push((reader.start, instruction));
        }
        Ok(listing)
    }

    /// The index of the instruction at an offset.
    pub fn index_of(&self, bci: u32) -> Option<usize> {
        self.instructions.binary_search_by_key(&bci, |&(offset, _)| offset).ok()
    }

    /// The offsets that an instruction can jump to.
    pub fn targets(&self, instruction: Instruction) -> impl Iterator<Item = u32> {
        let (first, cases) = match instruction {
            Instruction::Branch(_, _, target) | Instruction::Goto(target) | Instruction::Jsr(target) => {
                (Some(target), &[][..])
            }
            Instruction::Switch(index) => {
                (Some(self.switches[index as usize].default), &self.switches[index as usize].cases[..])
            }
            _ => (None, &[][..]),
        };
        first.into_iter().chain(cases.iter().map(|case| case.1))
    }
}

struct Reader<'a> {
    code: &'a [u8],
    at: usize,
    start: u32,
}

impl Reader<'_> {
    /// Why the current instruction could not be read.
    #[cold]
    fn problem(&self) -> &'static str {
        match self.code[self.start as usize] {
            _ if self.at > self.code.len() => "the last instruction is cut short",
            0xaa | 0xab => "a switch's keys are out of order",
            0xbc => "`newarray` has an unknown element type",
            0xc4 => "`wide` comes before an instruction that has no wide form",
            0xc5 => "`multianewarray` has no dimensions",
            _ => "an opcode is unknown",
        }
    }

    fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.at += N;
        self.code.get(self.at - N..self.at)?.try_into().ok()
    }

    fn u8(&mut self) -> Option<u8> {
        self.bytes().map(u8::from_be_bytes)
    }

    fn u16(&mut self) -> Option<u16> {
        self.bytes().map(u16::from_be_bytes)
    }

    fn i32(&mut self) -> Option<i32> {
        self.bytes().map(i32::from_be_bytes)
    }

    fn near(&mut self) -> Option<u32> {
        Some(self.start.wrapping_add_signed((self.u16()? as i16).into()))
    }

    fn far(&mut self) -> Option<u32> {
        Some(self.start.wrapping_add_signed(self.i32()?))
    }

    fn instruction(&mut self, switches: &mut Vec<Cases>) -> Option<Instruction> {
        use Instruction::*;
        let opcode = self.u8()?;
        let nth = |first: u8| usize::from(opcode - first);
        Some(match opcode {
            0x00 => Shuffle(0, &[]),
            0x01..=0x14 => self.constant(opcode)?,
            0x15..=0x19 => Load(TYPES[nth(0x15)], self.u8()?.into()),
            0x1a..=0x2d => Load(TYPES[nth(0x1a) / 4], nth(0x1a) as u16 % 4),
            0x2e..=0x35 => LoadElement(TYPES[nth(0x2e)]),
            0x36..=0x3a => Store(TYPES[nth(0x36)], self.u8()?.into()),
            0x3b..=0x4e => Store(TYPES[nth(0x3b) / 4], nth(0x3b) as u16 % 4),
            0x4f..=0x56 => StoreElement(TYPES[nth(0x4f)]),
            0x57..=0x5f => shuffle(opcode),
            0x60..=0x83 | 0x85..=0x98 => arithmetic(opcode),
            0x84 => Increment(self.u8()?.into(), (self.u8()? as i8).into()),
            0x99..=0xa6 | 0xc6 | 0xc7 => branch(opcode, self.near()?),
            0xa7 => Goto(self.near()?),
            0xa8 => Jsr(self.near()?),
            0xa9 => Ret(self.u8()?.into()),
            0xaa | 0xab => {
                switches.push(self.cases(opcode == 0xaa)?);
                Switch(switches.len() as u32 - 1)
            }
            0xac..=0xb0 => Return(TYPES[nth(0xac)]),
            0xb1 => Return(Void),
            0xb2..=0xb5 => Field(FieldUse { is_static: opcode < 0xb4, is_write: opcode % 2 == 1 }, self.u16()?),
            0xb6..=0xb8 => Invoke(
                [InvokeKind::Virtual, InvokeKind::Special, InvokeKind::Static][nth(0xb6)],
                u32::from(self.u16()?) << 16,
            ),
            0xb9 => Invoke(InvokeKind::Interface, self.i32()? as u32 & !0xffff),
            0xba => Invoke(InvokeKind::Dynamic, self.i32()? as u32),
            0xbb => New(self.u16()?),
            0xbc => NewPrimitiveArray(
                *[Boolean, Char, Float, Double, Byte, Short, Int, Long].get(usize::from(self.u8()?.checked_sub(4)?))?,
            ),
            0xbd => NewReferenceArray(self.u16()?),
            0xbe => ArrayLength,
            0xbf => Throw,
            0xc0 => CheckCast(self.u16()?),
            0xc1 => InstanceOf(self.u16()?),
            0xc2 => MonitorEnter,
            0xc3 => MonitorExit,
            0xc4 => self.wide()?,
            0xc5 => NewMultiArray(self.u16()?, self.u8().filter(|&dimensions| dimensions > 0)?),
            0xc8 => Goto(self.far()?),
            0xc9 => Jsr(self.far()?),
            _ => return None,
        })
    }

    fn constant(&mut self, opcode: u8) -> Option<Instruction> {
        Some(Instruction::Push(match opcode {
            0x01 => Literal::Null,
            0x02..=0x08 => Literal::I32(i32::from(opcode) - 3),
            0x09 | 0x0a => Literal::I64((opcode - 0x09).into()),
            0x0b..=0x0d => Literal::F32(f32::from(opcode - 0x0b).to_bits()),
            0x0e | 0x0f => Literal::F64(f64::from(opcode - 0x0e).to_bits()),
            0x10 => Literal::I32((self.u8()? as i8).into()),
            0x11 => Literal::I32((self.u16()? as i16).into()),
            0x12 => return Some(Instruction::LoadConstant { index: self.u8()?.into(), is_wide: false }),
            _ => return Some(Instruction::LoadConstant { index: self.u16()?, is_wide: opcode == 0x14 }),
        }))
    }

    fn wide(&mut self) -> Option<Instruction> {
        let (opcode, local) = (self.u8()?, self.u16()?);
        Some(match opcode {
            0x15..=0x19 => Instruction::Load(TYPES[usize::from(opcode - 0x15)], local),
            0x36..=0x3a => Instruction::Store(TYPES[usize::from(opcode - 0x36)], local),
            0x84 => Instruction::Increment(local, self.u16()? as i16),
            0xa9 => Instruction::Ret(local),
            _ => return None,
        })
    }

    fn cases(&mut self, is_table: bool) -> Option<Cases> {
        self.at = self.at.next_multiple_of(4);
        let default = self.far()?;
        let cases: Vec<_> = if is_table {
            let keys = Some(self.i32()?..=self.i32()?).filter(|keys| !keys.is_empty())?;
            keys.map(|key| Some((key, self.far()?))).collect::<Option<_>>()?
        } else {
            (0..self.i32()? as u32).map(|_| Some((self.i32()?, self.far()?))).collect::<Option<_>>()?
        };
        cases.is_sorted_by(|a, b| a.0 < b.0).then_some(Cases { default, cases })
    }
}

fn shuffle(opcode: u8) -> Instruction {
    const SHUFFLES: [(u8, &[u8]); 9] = [
        (1, &[]),
        (2, &[]),
        (1, &[0, 0]),
        (2, &[1, 0, 1]),
        (3, &[2, 0, 1, 2]),
        (2, &[0, 1, 0, 1]),
        (3, &[1, 2, 0, 1, 2]),
        (4, &[2, 3, 0, 1, 2, 3]),
        (2, &[1, 0]),
    ];
    let (popped, pushed) = SHUFFLES[usize::from(opcode - 0x57)];
    Instruction::Shuffle(popped, pushed)
}

fn arithmetic(opcode: u8) -> Instruction {
    use Operator::*;
    let nth = |first: u8| usize::from(opcode - first);
    match opcode {
        0x60..=0x73 => Instruction::Arithmetic(TYPES[nth(0x60) % 4], [Add, Sub, Mul, Div, Rem][nth(0x60) / 4]),
        0x74..=0x77 => Instruction::Negate(TYPES[nth(0x74)]),
        0x78..=0x83 => Instruction::Arithmetic(TYPES[nth(0x78) % 2], [Shl, Sar, Shr, And, Or, Xor][nth(0x78) / 2]),
        0x85..=0x90 => {
            // From each of the four types to the other three.
            let (from, other) = (nth(0x85) / 3, nth(0x85) % 3);
            Instruction::Convert(TYPES[from], TYPES[other + usize::from(other >= from)])
        }
        0x91..=0x93 => Instruction::Convert(Int, TYPES[5 + nth(0x91)]),
        0x94 => Instruction::Compare(Long, 0),
        _ => Instruction::Compare(TYPES[2 + nth(0x95) / 2], if opcode % 2 == 1 { -1 } else { 1 }),
    }
}

fn branch(opcode: u8, target: u32) -> Instruction {
    use Relation::*;
    let (operands, first) = match opcode {
        0x99..=0x9e => (Operands::IntWithZero, 0x99),
        0x9f..=0xa4 => (Operands::Ints, 0x9f),
        0xa5 | 0xa6 => (Operands::References, 0xa5),
        _ => (Operands::ReferenceWithNull, 0xc6),
    };
    Instruction::Branch(
        operands,
        [Equal, NotEqual, Less, GreaterOrEqual, Greater, LessOrEqual][usize::from(opcode - first)],
        target,
    )
}
