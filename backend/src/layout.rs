//! Labels, jumps and padding, and the final layout that gives each its size.

use crate::{Site, SiteKind};
use sargasso_ir::Bailout;

/// An instruction that names a label. It has a short form, and a long one that reaches any place.
pub trait Reach: Copy {
    /// The most bytes that a function can have.
    const MAX_CODE_SIZE: u32;

    /// The size of a form.
    fn size(self, long: bool) -> u32;
    /// Whether the short form reaches a label this far from its own start.
    fn reaches(self, distance: i32) -> bool;
    /// Appends a form whose label is this far from its own start.
    fn write(self, long: bool, distance: i32, bytes: &mut Vec<u8>);
    /// Appends no-ops of this length in all.
    fn pad(length: usize, bytes: &mut Vec<u8>);
}

/// A place in the code.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Label(u32);

/// A place as the number of fixed bytes and of pieces before it.
#[derive(Clone, Copy)]
struct Point {
    bytes: u32,
    pieces: u32,
}

const UNBOUND: Point = Point { bytes: u32::MAX, pieces: 0 };

#[derive(Clone, Copy)]
enum Form<J> {
    Jump {
        target: Label,
        jump: J,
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
struct Piece<J> {
    at: u32,
    form: Form<J>,
    /// The size of this piece and all before it.
    total: u32,
}

/// Four bytes that will hold the distance from `base` to `target`.
struct Patch {
    at: Point,
    target: Label,
    base: Base,
}

enum Base {
    /// The end of the instruction, which has this many bytes after the four.
    End(u8),
    Label(Label),
}

/// Growing one jump can push another out of range. After this many rounds, all that are left grow at once.
const MAX_ROUNDS: usize = 12;
/// How many of the latest constants a new one is compared with.
const SHARED_CONSTANTS: usize = 32;

/// Collects instructions, labels and sites. Offsets are known only when it is finished. Reusing one keeps its memory.
pub struct Layout<J> {
    /// Everything but the pieces whose size depends on where they land.
    bytes: Vec<u8>,
    pieces: Vec<Piece<J>>,
    labels: Vec<Point>,
    patches: Vec<Patch>,
    sites: Vec<(Point, SiteKind)>,
    origins: Vec<(Point, Option<u32>)>,
    /// The constants that instructions read, each with its label.
    constants: Vec<(u128, Label)>,
    tables: Vec<(Label, Vec<Label>)>,
    /// The number of bytes before the last label, site or piece.
    marked: usize,
}

impl<J> Default for Layout<J> {
    fn default() -> Self {
        let (bytes, pieces, labels, patches, sites, origins, constants, tables, marked) = Default::default();
        Self { bytes, pieces, labels, patches, sites, origins, constants, tables, marked }
    }
}

impl<J: Reach> Layout<J> {
    /// Starts afresh.
    pub fn reset(&mut self) {
        self.marked = 0;
        self.bytes.clear();
        self.pieces.clear();
        self.labels.clear();
        self.patches.clear();
        self.sites.clear();
        self.origins.clear();
        self.constants.clear();
        self.tables.clear();
    }

    #[inline]
    fn point(&mut self) -> Point {
        self.marked = self.bytes.len();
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
        let point = self.point();
        self.sites.push((point, kind));
    }

    /// Notes which LIR instruction's code follows. Unlike a label, it keeps nothing from merging, so the code stays the
    /// same.
    pub fn note_origin(&mut self, instruction: Option<u32>) {
        self.origins.push((Point { bytes: self.bytes.len() as u32, pieces: self.pieces.len() as u32 }, instruction));
    }

    /// The noted origins, at their offsets in the finished code.
    pub fn origins(&self) -> impl Iterator<Item = (u32, Option<u32>)> {
        self.origins.iter().map(|&(point, instruction)| (self.offset(point), instruction))
    }

    /// Sends the exceptions of the call that returns to `returns` to `handler`.
    pub fn handle_exceptions(&mut self, returns: Label, handler: Label) {
        self.sites.push((self.labels[returns.0 as usize], SiteKind::Handler(handler.0)));
    }

    /// Emits an instruction that names a label, in the shortest form that reaches it.
    #[inline]
    pub fn aim(&mut self, jump: J, target: Label) {
        self.piece(Form::Jump { target, jump, long: false });
    }

    /// Pads with no-ops until the offset `ahead` bytes further on is a multiple of `alignment`, at most 32.
    pub fn align(&mut self, alignment: u8, ahead: u8) {
        self.piece(Form::Pad { alignment, ahead });
    }

    /// No-ops of this length in all.
    pub fn nop(&mut self, length: usize) {
        J::pad(length, &mut self.bytes);
    }

    #[inline]
    fn piece(&mut self, form: Form<J>) {
        let at = self.point().bytes;
        self.pieces.push(Piece { at, form, total: 0 });
    }

    /// Emits bytes as they are.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Emits one byte.
    #[inline(always)]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    /// The bytes since the last label, site or jump. They always run with what comes next, and so can merge with it.
    #[inline]
    pub fn open_bytes(&mut self) -> &mut [u8] {
        &mut self.bytes[self.marked..]
    }

    /// Emits four bytes for the distance to `target` from the end of their instruction, which has `after` more.
    pub fn distance_to(&mut self, target: Label, after: u8) {
        self.patch(target, Base::End(after));
    }

    /// Binds `table`, after the code, to the four-byte distances from there to each of `targets`.
    pub fn jump_table(&mut self, table: Label, targets: Vec<Label>) {
        self.tables.push((table, targets));
    }

    fn patch(&mut self, target: Label, base: Base) {
        let at = self.point();
        self.patches.push(Patch { at, target, base });
        self.raw(&[0; 4]);
    }

    /// Sixteen aligned bytes after the code that hold `bits`.
    pub fn constant(&mut self, bits: u128) -> Label {
        let known = self
            .constants
            .iter()
            .rev()
            .take(SHARED_CONSTANTS)
            .find(|constant| constant.0 == bits)
            .map(|constant| constant.1);
        known.unwrap_or_else(|| {
            let label = self.label();
            self.constants.push((bits, label));
            label
        })
    }

    /// Lays the code out and appends it to `bytes`, which is empty, and its sites, by offset, to `sites`.
    ///
    /// # Errors
    /// If the code is too long for its jumps.
    pub fn finish(&mut self, bytes: &mut Vec<u8>, sites: &mut Vec<Site>) -> Result<(), Bailout> {
        self.append_data();
        self.choose_sizes();
        if self.bytes.len() + self.pieces.last().map_or(0, |last| last.total as usize) > J::MAX_CODE_SIZE as usize {
            return Err(Bailout::new(format!("the code is longer than {} MiB", J::MAX_CODE_SIZE >> 20)));
        }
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
        Ok(())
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
                    Form::Jump { jump, long, .. } => jump.size(long),
                    Form::Pad { alignment, ahead } => {
                        (piece.at + total + u32::from(ahead)).wrapping_neg() % u32::from(alignment)
                    }
                };
                piece.total = total;
            }
            let mut grew = false;
            for index in 0..self.pieces.len() {
                let Piece { at, form: Form::Jump { target, jump, long: false }, total } = self.pieces[index] else {
                    continue;
                };
                if round == MAX_ROUNDS
                    || !jump.reaches(self.offset_of(target).wrapping_sub(at + total - jump.size(false)) as i32)
                {
                    (self.pieces[index].form, grew) = (Form::Jump { target, jump, long: true }, true);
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
            match piece.form {
                Form::Jump { target, jump, long } => {
                    jump.write(long, self.offset_of(target) as i32 - bytes.len() as i32, bytes)
                }
                Form::Pad { .. } => J::pad((piece.at + piece.total) as usize - bytes.len(), bytes),
            }
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
    }
}
