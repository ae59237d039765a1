//! Damages class files. Most changes keep the file's structure, and many its types, so that they get past the reader
//! and far into the parser and the phases.

use crate::model::*;
use fastrand::Rng;
use std::ops::{Range, RangeInclusive};

/// Opcodes that can stand for each other.
const FAMILIES: &[RangeInclusive<u8>] = &[
    0x01..=0x0f,
    0x15..=0x19,
    0x1a..=0x1d,
    0x1e..=0x29,
    0x2a..=0x2d,
    0x2e..=0x35,
    0x36..=0x3a,
    0x3b..=0x3e,
    0x3f..=0x4a,
    0x4b..=0x4e,
    0x4f..=0x56,
    0x57..=0x5f,
    0x60..=0x83,
    0x85..=0x98,
    0x99..=0x9e,
    0x9f..=0xa8,
    0xac..=0xb1,
    0xb2..=0xb5,
    0xb6..=0xb8,
    0xc0..=0xc1,
    0xc2..=0xc3,
    0xc6..=0xc7,
];

const TYPES: &[&str] = &[
    "Z",
    "B",
    "C",
    "S",
    "I",
    "J",
    "F",
    "D",
    "V",
    "[I",
    "[[J",
    "[Z",
    "[V",
    "[",
    "L;",
    "L[I;",
    "Lé;",
    "LSubject;",
    "Ljava/lang/Object;",
    "Ljava/lang/String;",
    "[Ljava/lang/Object;",
    "Ljava/lang/Runnable;",
];

const NAMES: &[&str] = &[
    "Subject",
    "Sample",
    "Sample$Shape",
    "Sample$Base",
    "Sample$Square",
    "java/lang/Object",
    "java/lang/String",
    "java/lang/Class",
    "java/lang/Integer",
    "java/lang/Throwable",
    "java/lang/Runnable",
    "java/lang/Record",
    "java/lang/ref/Reference",
    "[I",
    "[[D",
    "[LSample;",
    "[",
    "",
    "../x",
    "a\nb",
    "<init>",
    "<clinit>",
    "finalize",
    "Code",
];

/// Texts at the edges of a class file's encoding: zero, surrogates alone and in a pair, and forms too long or short.
const ODD_TEXTS: &[&[u8]] = &[
    b"\xc0\x80",
    b"\xed\xa0\x80",
    b"\xed\xb0\x80",
    b"\xed\xaf\xbf\xed\xbf\xbf",
    b"\xc1\x81",
    b"\xe0\x80\x80",
    b"\xed\xa0",
];

/// A class in which one method, and what that relies on, is being damaged.
#[derive(Clone)]
pub struct Mutant {
    class: Class,
    method: usize,
    /// Where among the method's attributes `code` belongs.
    position: usize,
    code: Code,
}

impl Mutant {
    /// Starts with a sound class, if the method has code.
    pub fn new(class: &Class, method: usize) -> Option<Self> {
        Some(Self { method, position: class.code_position(method)?, code: class.code(method)?, class: class.clone() })
    }

    /// A copy with a few edits more.
    pub fn mutated(&self, random: &mut Rng) -> Self {
        let (mut next, edits) = (self.clone(), pick(random, &[1, 1, 1, 2, 3]));
        let mut editor = Editor { random, class: &mut next.class, code: &mut next.code };
        (0..edits).for_each(|_| editor.edit(self.method));
        next
    }

    /// Its class file, which now and then has some bytes damaged too.
    pub fn bytes(&self, random: &mut Rng) -> Vec<u8> {
        let (mut class, mut attribute) = (self.class.clone(), self.code.bytes());
        if random.u8(..16) == 0 {
            damage(random, &mut attribute);
        }
        class.methods[self.method].attributes[self.position].1 = attribute;
        let mut bytes = class.bytes();
        if random.u8(..20) == 0 {
            damage(random, &mut bytes);
        }
        bytes
    }
}

/// Changes bytes with no regard for what they mean.
pub fn damage(random: &mut Rng, bytes: &mut Vec<u8>) {
    let at = random.usize(..bytes.len());
    let span = at..bytes.len().min(at + random.usize(1..=4));
    match random.u8(..8) {
        0 => bytes.truncate(at),
        1 => _ = bytes.drain(span),
        2 => bytes.insert(at, random.u8(..)),
        3 => bytes[span].fill(pick(random, &[0, 0x7f, 0x80, 0xff])),
        4 | 5 => bytes[at] ^= 1 << random.u8(..8),
        _ => random.fill(&mut bytes[span]),
    }
}

fn pick<T: Clone>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())].clone()
}

/// A number near `old`, or one at an edge.
fn nudge(random: &mut Rng, old: u16) -> u16 {
    pick(random, &[0, 1, old.wrapping_sub(1), old.wrapping_add(1), old.wrapping_add(2), 64, 256, u16::MAX])
}

fn descriptor(random: &mut Rng) -> String {
    let (parameters, result): (String, _) =
        ((0..random.u8(..4)).map(|_| pick(random, TYPES)).collect(), pick(random, TYPES));
    if random.bool() { format!("({parameters}){result}") } else { result.into() }
}

struct Editor<'a> {
    random: &'a mut Rng,
    class: &'a mut Class,
    code: &'a mut Code,
}

impl Editor<'_> {
    fn edit(&mut self, method: usize) {
        let at = self.place();
        match self.random.u8(..27) {
            0..=2 => self.change_opcode(at),
            3..=6 => self.change_operand(),
            7 | 8 => self.redirect(),
            9 => self.remove(at),
            10 | 11 => self.copy_code(at),
            12 => self.insert_any(at),
            13 | 14 => self.insert_jump(at),
            15 => self.insert_subroutine(at),
            16 => self.insert_lock(),
            17 | 24..=26 => self.confuse_classes(at),
            18 | 19 => self.change_handlers(),
            20 => self.change_limits(),
            21 => self.change_constant(),
            22 => self.change_member(method),
            _ => self.change_declaration(),
        }
    }

    fn place(&mut self) -> usize {
        self.random.usize(..self.code.instructions.len())
    }

    fn span(&mut self) -> Range<usize> {
        let start = self.place();
        start..self.code.instructions.len().min(start + self.random.usize(1..12))
    }

    fn local(&mut self) -> u8 {
        self.random.u16(..=self.code.max_locals) as u8
    }

    fn constant_with(&mut self, tag: Option<u8>) -> u16 {
        let fitting = self.class.pool.iter().zip(0..).filter(|(constant, _)| constant.first().copied() == tag);
        self.random.choice(fitting.map(|(_, index)| index).collect::<Vec<_>>()).unwrap_or(0)
    }

    /// Mostly another constant of the same kind.
    fn constant_like(&mut self, old: u16) -> u16 {
        match (self.random.u8(..8), self.class.pool.get(usize::from(old)).and_then(|old| old.first().copied())) {
            (0, _) => nudge(self.random, old),
            (1 | 2, Some(CLASS)) => self.class.add_class(pick(self.random, NAMES)),
            (_, tag) => self.constant_with(tag),
        }
    }

    fn any_class(&mut self) -> u16 {
        self.constant_like(self.class.this)
    }

    /// Makes room on the stack too, or most insertions would only overflow it.
    fn insert(&mut self, at: usize, new: Vec<Instruction>) {
        let count = new.len();
        self.code.instructions.splice(at..at, new);
        self.code.places().filter(|place| **place > at).for_each(|place| *place += count);
        self.code.max_stack = self.code.max_stack.saturating_add(4);
    }

    fn remove(&mut self, at: usize) {
        let count = pick(self.random, &[1, 1, 2, 3, 5]).min(self.code.instructions.len() - 1 - at);
        self.code.instructions.drain(at..at + count);
        self.code.places().filter(|place| **place > at).for_each(|place| *place = place.saturating_sub(count).max(at));
    }

    fn change_opcode(&mut self, at: usize) {
        let opcode = &mut self.code.instructions[at].opcode;
        if let Some(family) = FAMILIES.iter().find(|family| family.contains(opcode)) {
            *opcode = self.random.u8(family.clone());
        }
    }

    fn change_operand(&mut self) {
        let with_operands =
            (0..self.code.instructions.len()).filter(|&at| !self.code.instructions[at].operands.is_empty());
        let Some(at) = self.random.choice(with_operands.collect::<Vec<_>>()) else { return };
        let mut instruction = self.code.instructions[at].clone();
        let byte = self.random.usize(..instruction.operands.len());
        match (instruction.constant().filter(|_| byte < 2), instruction.opcode) {
            (Some(old), _) => instruction.operands[..2].copy_from_slice(&self.constant_like(old).to_be_bytes()),
            (_, 0x15..=0x19 | 0x36..=0x3a | 0x84 | 0xa9) if self.random.bool() => {
                // A wide `iinc` has two bytes for its step too.
                let widened = instruction.operands.iter().flat_map(|&operand| [0, operand]);
                instruction =
                    Instruction::new(WIDE, &[instruction.opcode].into_iter().chain(widened).collect::<Vec<_>>());
            }
            _ => instruction.operands[byte] = nudge(self.random, instruction.operands[byte].into()) as u8,
        }
        self.code.instructions[at] = instruction;
    }

    /// Most places that are jumped to have an empty stack.
    fn target(&mut self) -> usize {
        let known: Vec<_> = self.code.places().map(|place| *place).chain([0]).collect();
        if self.random.bool() { pick(self.random, &known) } else { self.place() }
    }

    fn redirect(&mut self) {
        let target = self.target();
        if let Some(place) = self.random.choice(self.code.places().collect::<Vec<_>>()) {
            *place = target;
        }
    }

    fn copy_code(&mut self, at: usize) {
        let span = self.span();
        self.insert(at, self.code.instructions[span].to_vec());
    }

    fn insert_any(&mut self, at: usize) {
        let opcode = self.random.u8(..=0xcb);
        let operands = (0..operand_size(opcode)).map(|_| self.random.u8(..2) * self.random.u8(..12)).collect();
        let targets = (jump_size(opcode) > 0).then(|| self.target()).into_iter().collect();
        self.insert(at, vec![Instruction { opcode, operands, targets }]);
    }

    fn insert_jump(&mut self, at: usize) {
        let (local, target, other) = (self.local(), self.target(), self.target());
        let (load_int, load_object) = (Instruction::new(0x15, &[local]), Instruction::new(0x19, &[local]));
        let switch =
            Instruction { opcode: LOOKUPSWITCH, operands: words(&[0, 1, 0, 5]), targets: vec![at + 1, target, other] };
        let choices = [
            vec![load_int.clone(), Instruction::jump(0x99, target)],
            vec![load_object.clone(), Instruction::jump(0xc6, target)],
            vec![load_object, Instruction::new(0xbf, &[])],
            vec![load_int, switch],
            vec![Instruction::jump(0xc8, target)],
        ];
        let chosen = pick(self.random, &choices);
        self.insert(at, chosen);
    }

    /// Appends a subroutine with a copy of some code, and calls it from two places.
    fn insert_subroutine(&mut self, at: usize) {
        let (span, local, start) = (self.span(), self.code.max_locals as u8, self.code.instructions.len());
        let body = if self.random.bool() { self.code.instructions[span].to_vec() } else { Vec::new() };
        self.code.max_locals = self.code.max_locals.saturating_add(1);
        self.insert(
            start,
            [vec![Instruction::new(0x3a, &[local])], body, vec![Instruction::new(0xa9, &[local])]].concat(),
        );
        self.insert(at, vec![Instruction::jump(0xa8, start)]);
        let other = self.place();
        self.insert(other, vec![Instruction::jump(0xc9, start + 1)]);
    }

    fn insert_lock(&mut self) {
        let (span, local) = (self.span(), self.local());
        for (at, opcode) in [(span.end - 1, 0xc3), (span.start, 0xc2)] {
            self.insert(at, vec![Instruction::new(0x19, &[local]), Instruction::new(opcode, &[])]);
        }
    }

    /// Code that leaves the stack as deep as it was, but may put an object of another class on it.
    fn confuse_classes(&mut self, at: usize) {
        let ([high, low], local) = (self.any_class().to_be_bytes(), self.local());
        let (plain, pop) = (|opcode| Instruction::new(opcode, &[]), Instruction::new(0x57, &[]));
        let choices = [
            vec![pop.clone(), plain(0x01)],
            vec![pop.clone(), Instruction::new(0xbb, &[high, low])],
            vec![pop.clone(), Instruction::new(0x13, &[high, low])],
            vec![pop.clone(), Instruction::new(0x19, &[local])],
            vec![pop.clone(), plain(0x05), Instruction::new(0xbc, &[self.random.u8(4..12)])],
            vec![pop, plain(0x05), Instruction::new(0xbd, &[high, low])],
            vec![plain(0x59), Instruction::new(0x3a, &[local])],
            vec![Instruction::new(0xc0, &[high, low])],
        ];
        // Just after a reference has been loaded.
        let is_load = |instruction: &Instruction| matches!(instruction.opcode, 0x19 | 0x2a..=0x2d);
        let at = self.code.instructions[at..].iter().position(is_load).map_or(at, |load| at + load + 1);
        let chosen = pick(self.random, &choices);
        self.insert(at, chosen);
    }

    fn change_handlers(&mut self) {
        let (span, catch_type) = (self.span(), if self.random.bool() { 0 } else { self.any_class() });
        let (index, end) = (self.random.usize(..=self.code.handlers.len()), self.code.instructions.len());
        match self.random.u8(..5) {
            0 if index < self.code.handlers.len() => _ = self.code.handlers.remove(index),
            1 if index < self.code.handlers.len() => self.code.handlers[index].1 = catch_type,
            2 => {
                let handler = self.target();
                self.code.handlers.insert(index, ([span.start, span.end, handler], catch_type));
            }
            _ => {
                let resume = Instruction::jump(0xa7, self.target());
                self.insert(end, vec![Instruction::new(0x57, &[]), resume]);
                self.code.handlers.insert(index, ([span.start, span.end, end], catch_type));
            }
        }
    }

    fn change_limits(&mut self) {
        let limit = if self.random.bool() { &mut self.code.max_stack } else { &mut self.code.max_locals };
        *limit = nudge(self.random, *limit);
    }

    fn change_constant(&mut self) {
        let index = self.random.usize(..self.class.pool.len());
        let mut constant = self.class.pool[index].clone();
        match constant[..] {
            [] => {}
            [UTF8, _, _, b'(' | b'L' | b'[', ..] => constant = utf8(descriptor(self.random)),
            [UTF8, ..] if self.random.bool() => {
                constant = utf8([pick(self.random, ODD_TEXTS), pick(self.random, ODD_TEXTS)].concat());
            }
            [UTF8, ..] => constant = utf8(pick(self.random, NAMES)),
            _ if self.random.bool() => constant[0] = self.random.u8(..22),
            [.., high, low] => {
                let (new, length) = (self.constant_like(u16::from_be_bytes([high, low])), constant.len());
                constant[length - 2..].copy_from_slice(&new.to_be_bytes());
            }
            [_] => {}
        }
        self.class.pool[index] = constant;
    }

    fn change_member(&mut self, method: usize) {
        let (name, descriptor) = (utf8(pick(self.random, NAMES)), utf8(descriptor(self.random)));
        let [name, descriptor] = [name, descriptor].map(|text| self.class.add(text));
        let Class { fields, methods, .. } = &mut *self.class;
        let member = match self.random.u8(..3) {
            0 => self.random.choice(fields),
            1 => self.random.choice(methods),
            _ => methods.get_mut(method),
        };
        match (member, self.random.u8(..5)) {
            (Some(member), 0) => member.name = name,
            (Some(member), 1) => member.descriptor = descriptor,
            (Some(member), _) => member.flags ^= 1 << self.random.u8(..12),
            (None, _) => {}
        }
    }

    fn change_declaration(&mut self) {
        let class = self.any_class();
        match self.random.u8(..6) {
            0 | 1 => self.class.superclass = class,
            2 => self.class.interfaces.push(class),
            3 => self.class.interfaces.clear(),
            _ => self.class.flags ^= pick(self.random, &[0x10, 0x200, 0x400, 0x600, 0x8000]),
        }
    }
}
