//! Labels, jumps and padding, and the final layout that gives each its size.

use super::{Assembler, Condition, Mem};
use sargasso_backend::{Site, SiteKind};

/// A place in the code.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Label(u32);

/// A place as the number of fixed bytes and of pieces before it.
#[derive(Clone, Copy)]
pub(super) struct Point {
    bytes: u32,
    pieces: u32,
}

const UNBOUND: Point = Point { bytes: u32::MAX, pieces: 0 };

#[derive(Clone, Copy)]
enum Form {
    Jump {
        target: Label,
        condition: Option<Condition>,
        long: bool,
    },
    /// Pads until the offset plus `ahead` is a multiple of `alignment`.
    Pad {
        alignment: u8,
        ahead: u8,
    },
}

/// Something whose size depends on where it lands.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    at: u32,
    form: Form,
    /// The size of this piece and all before it.
    total: u32,
}

/// Four bytes that will hold the distance from `base` to `target`.
pub(super) struct Patch {
    at: Point,
    target: Label,
    base: Base,
}

pub(super) enum Base {
    /// The end of the instruction, which has this many bytes after the four.
    End(u8),
    Label(Label),
}

/// Growing one jump can push another out of range. After this many rounds, all that are left grow at once.
const MAX_ROUNDS: usize = 12;
/// How many of the latest constants a new one is compared with.
const SHARED_CONSTANTS: usize = 32;

/// The recommended no-ops, by length.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

fn push_nops(bytes: &mut Vec<u8>, mut length: usize) {
    while length > 0 {
        bytes.extend_from_slice(NOPS[length.min(NOPS.len()) - 1]);
        length = length.saturating_sub(NOPS.len());
    }
}

impl Assembler {
    /// Starts afresh.
    pub fn reset(&mut self, avx: bool) {
        self.avx = avx;
        self.bytes.clear();
        self.pieces.clear();
        self.labels.clear();
        self.patches.clear();
        self.sites.clear();
        self.constants.clear();
        self.tables.clear();
    }

    #[inline]
    fn point(&self) -> Point {
        Point { bytes: self.bytes.len() as u32, pieces: self.pieces.len() as u32 }
    }

    /// A label that is yet to be bound.
    #[inline]
    pub fn label(&mut self) -> Label {
        self.labels.push(UNBOUND);
        Label(self.labels.len() as u32 - 1)
    }

    /// Binds a label to the next instruction.
    #[inline]
    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.point();
    }

    /// A label that is bound to the next instruction.
    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    /// Marks the next instruction for the host.
    #[inline]
    pub fn site(&mut self, kind: SiteKind) {
        self.sites.push((self.point(), kind));
    }

    /// Sends the exceptions of the call that returns to `returns` to `handler`.
    pub fn handle_exceptions(&mut self, returns: Label, handler: Label) {
        self.sites.push((self.labels[returns.0 as usize], SiteKind::Handler(handler.0)));
    }

    /// `jmp target`.
    pub fn jump(&mut self, target: Label) {
        self.piece(Form::Jump { target, condition: None, long: false });
    }

    /// `jcc target`.
    pub fn jump_if(&mut self, condition: Condition, target: Label) {
        self.piece(Form::Jump { target, condition: Some(condition), long: false });
    }

    /// Pads with no-ops until the offset `ahead` bytes further on is a multiple of `alignment`, at most 32.
    pub fn align(&mut self, alignment: u8, ahead: u8) {
        self.piece(Form::Pad { alignment, ahead });
    }

    /// No-ops of this length in all; up to eight bytes are one instruction.
    pub fn nop(&mut self, length: usize) {
        push_nops(&mut self.bytes, length);
    }

    #[inline]
    fn piece(&mut self, form: Form) {
        self.pieces.push(Piece { at: self.bytes.len() as u32, form, total: 0 });
    }

    /// Emits bytes as they are.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Binds `table`, after the code, to the four-byte distances from there to each of `targets`.
    pub fn jump_table(&mut self, table: Label, targets: Vec<Label>) {
        self.tables.push((table, targets));
    }

    pub(super) fn patch(&mut self, target: Label, base: Base) {
        self.patches.push(Patch { at: self.point(), target, base });
        self.raw(&[0; 4]);
    }

    /// Sixteen aligned bytes after the code that hold `bits`.
    pub fn constant(&mut self, bits: u128) -> Mem {
        let known = self
            .constants
            .iter()
            .rev()
            .take(SHARED_CONSTANTS)
            .find(|constant| constant.0 == bits)
            .map(|constant| constant.1);
        Mem::Label(known.unwrap_or_else(|| {
            let label = self.label();
            self.constants.push((bits, label));
            label
        }))
    }

    /// Lays the code out and appends it to `bytes`, which is empty, and its sites, by offset, to `sites`.
    pub fn finish(&mut self, bytes: &mut Vec<u8>, sites: &mut Vec<Site>) {
        self.append_data();
        self.choose_sizes();
        self.write(bytes);
        for Patch { at, target, base } in &self.patches {
            let at = self.offset(*at);
            let base = match *base {
                Base::End(after) => at + 4 + u32::from(after),
                Base::Label(label) => self.offset_of(label),
            };
            bytes[at as usize..][..4].copy_from_slice(&self.offset_of(*target).wrapping_sub(base).to_le_bytes());
        }
        sites.extend(self.sites.iter().map(|&(point, kind)| {
            let kind = if let SiteKind::Handler(label) = kind {
                SiteKind::Handler(self.offset_of(Label(label)))
            } else {
                kind
            };
            Site { offset: self.offset(point), kind }
        }));
        sites.sort_by_key(|site| site.offset);
    }

    fn append_data(&mut self) {
        if !self.constants.is_empty() || !self.tables.is_empty() {
            self.align(16, 0);
        }
        for index in 0..self.constants.len() {
            let (bits, label) = self.constants[index];
            self.bind(label);
            self.raw(&bits.to_le_bytes());
        }
        while let Some((table, targets)) = self.tables.pop() {
            self.bind(table);
            targets.into_iter().for_each(|target| self.patch(target, Base::Label(table)));
        }
    }

    #[inline]
    fn offset(&self, point: Point) -> u32 {
        point.bytes + point.pieces.checked_sub(1).map_or(0, |last| self.pieces[last as usize].total)
    }

    /// Where a label is in the finished code.
    #[inline]
    pub fn offset_of(&self, label: Label) -> u32 {
        let point = self.labels[label.0 as usize];
        assert!(point.bytes != UNBOUND.bytes, "a label was used but never bound");
        self.offset(point)
    }

    /// Starts with every jump short, and grows those that do not reach until all do.
    fn choose_sizes(&mut self) {
        for round in 0.. {
            let mut total = 0;
            for piece in &mut self.pieces {
                total += match piece.form {
                    Form::Jump { long: false, .. } => 2,
                    Form::Jump { condition, .. } => 5 + u32::from(condition.is_some()),
                    Form::Pad { alignment, ahead } => {
                        (piece.at + total + u32::from(ahead)).wrapping_neg() % u32::from(alignment)
                    }
                };
                piece.total = total;
            }
            let mut grew = false;
            for index in 0..self.pieces.len() {
                let Piece { at, form: Form::Jump { target, condition, long: false }, total } = self.pieces[index]
                else {
                    continue;
                };
                if round == MAX_ROUNDS || i8::try_from(self.offset_of(target).wrapping_sub(at + total) as i32).is_err()
                {
                    (self.pieces[index].form, grew) = (Form::Jump { target, condition, long: true }, true);
                }
            }
            if !grew {
                return;
            }
        }
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        let mut copied = 0;
        for piece in &self.pieces {
            bytes.extend_from_slice(&self.bytes[copied..piece.at as usize]);
            copied = piece.at as usize;
            let end = piece.at + piece.total;
            let Form::Jump { target, condition, long } = piece.form else {
                push_nops(bytes, end as usize - bytes.len());
                continue;
            };
            match (condition, long) {
                (None, _) => bytes.push(if long { 0xe9 } else { 0xeb }),
                (Some(condition), false) => bytes.push(0x70 | condition as u8),
                (Some(condition), true) => bytes.extend([0x0f, 0x80 | condition as u8]),
            }
            bytes
                .extend_from_slice(&self.offset_of(target).wrapping_sub(end).to_le_bytes()[..if long { 4 } else { 1 }]);
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
    }
}
