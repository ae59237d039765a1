//! Accesses to memory by address. Fields and elements lower to these.

use super::{Add, Extend, Shl, evaluate, infer_stamp, memory_effects, removed_when_unused, validate};
use crate::interpreter::{Exit, Run};
use crate::{Data, Effects, Fold, Graph, Location, Node, NodeId, ReferenceStamp, Simplify, Stamp, ValueClass};

/// How a value is stored.
#[derive(Data, Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum MemoryType {
    /// A byte that loads sign-extended to 32 bits.
    I8,
    /// A byte that loads zero-extended.
    U8,
    /// Two bytes that load sign-extended to 32 bits.
    I16,
    /// Two bytes that load zero-extended.
    U16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// A single-precision float.
    F32,
    /// A double-precision float.
    F64,
    /// A reference in a whole word; before lowering, in whatever form the host stores references.
    Reference,
    /// A whole reference that fits four bytes, as in a heap below 4 GiB.
    Reference32,
    /// A compressed reference.
    Narrow,
}

impl MemoryType {
    /// The size in bytes.
    pub const fn size(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::F32 | Self::Reference32 | Self::Narrow => 4,
            Self::I64 | Self::F64 | Self::Reference => 8,
        }
    }

    /// Whether a load extends a sign.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16)
    }

    /// All values that a load can give.
    pub fn stamp(self) -> Stamp {
        match self {
            Self::I8 => Stamp::i32_range(i8::MIN.into(), i8::MAX.into()),
            Self::U8 => Stamp::i32_range(0, u8::MAX.into()),
            Self::I16 => Stamp::i32_range(i16::MIN.into(), i16::MAX.into()),
            Self::U16 => Stamp::i32_range(0, u16::MAX.into()),
            Self::I32 => Stamp::I32,
            Self::I64 => Stamp::I64,
            Self::F32 => Stamp::F32,
            Self::F64 => Stamp::F64,
            Self::Reference | Self::Reference32 => Stamp::REFERENCE,
            Self::Narrow => ValueClass::Narrow.stamp(),
        }
    }

    /// Whether a value of this stamp can be stored this way, which may drop its high bits.
    fn takes(self, stamp: &Stamp) -> bool {
        let is_float = matches!(self, Self::F32 | Self::F64);
        let fits = |class: ValueClass| if is_float { class.size() == self.size() } else { class.size() >= self.size() };
        stamp.class().is_some_and(|class| class.is_float() == is_float && fits(class))
    }

    /// The value that a load makes of a cell's bits.
    fn extend(self, bits: u64) -> u64 {
        match self {
            Self::I8 => bits as i8 as u64,
            Self::I16 => bits as i16 as u64,
            _ => bits & u64::MAX >> (64 - 8 * self.size()),
        }
    }

    fn load(self, run: &mut Run<'_>, address: NodeId, order: Order) -> Result<u64, Exit> {
        Ok(self.extend(run.machine.load(run.bits(address), self.size(), order)?))
    }

    /// What a load gives after `value` was stored.
    pub fn stored_value(self, g: &mut Graph<'_>, value: NodeId) -> NodeId {
        if self.size() >= 4 {
            return value;
        }
        g.add(Extend { value, from: 8 * self.size() as u8, to: 32, signed: self.is_signed() })
    }
}

/// How an access is ordered with those of other threads.
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub enum Order {
    /// It may be merged with others, or dropped.
    #[quiet]
    Plain,
    /// It happens, atomically and in program order for its cell.
    Opaque,
    /// No later access moves before this load.
    Acquire,
    /// No earlier access moves after this store.
    Release,
    /// Both, and all such accesses have one total order.
    Volatile,
}

impl Order {
    /// The effects of a load from `location`.
    pub fn of_load(self, location: Location) -> Effects {
        if self == Self::Plain { Effects { reads: location, kills: Location::None } } else { Effects::ANY }
    }

    /// The effects of a store to `location`.
    pub fn of_store(self, location: Location) -> Effects {
        if self == Self::Plain { Effects { reads: Location::None, kills: location } } else { Effects::ANY }
    }
}

/// What the host's collector needs to know of an access to a reference.
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub enum Barrier {
    /// Nothing: this is the machine's own access.
    #[quiet]
    None,
    /// It is to a field.
    Field,
    /// It is to an array element.
    Element,
    /// It stores to an object that was allocated since the last safepoint.
    Fresh,
    /// It loads a weak reference, whose object the program will then hold.
    Weak,
    /// It may be to a field, an element or a weak reference.
    Unknown,
}

/// The part that reads, writes and atomic operations share.
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub struct Access {
    /// How the value is stored.
    pub memory_type: MemoryType,
    /// The cells that it may touch.
    pub location: Location,
    /// How it is ordered.
    pub order: Order,
    /// What the collector needs. Memory lowering has the host expand all but [`Barrier::None`].
    pub barrier: Barrier,
}

impl Access {
    /// A plain access that needs no barrier.
    pub const fn plain(memory_type: MemoryType, location: Location) -> Self {
        Self { memory_type, location, order: Order::Plain, barrier: Barrier::None }
    }

    /// The machine's own access to the same cell.
    pub const fn without_barrier(self) -> Self {
        Self { barrier: Barrier::None, ..self }
    }
}

/// `base + (index << shift) + displacement`. It is computed anew by each access, so it never points into an object that
/// has moved.
#[derive(Node, Clone, Copy)]
#[node(fold, validate, evaluate)]
pub struct Address {
    /// A reference or a 64-bit integer.
    #[input]
    pub base: NodeId,
    /// A 64-bit integer, or a 32-bit one that counts as unsigned.
    #[input(int)]
    pub index: Option<NodeId>,
    /// From 0 to 3.
    pub shift: u8,
    /// A constant offset.
    pub displacement: i32,
}

impl Address {
    /// `base + displacement`.
    pub const fn at(base: NodeId, displacement: i32) -> Self {
        Self { base, index: None, shift: 0, displacement }
    }

    /// This address with `index + constant` in place of its index.
    fn displaced(self, index: Option<NodeId>, constant: i64) -> Option<Self> {
        let displacement = i32::try_from((i128::from(constant) << self.shift) + i128::from(self.displacement)).ok()?;
        Some(Self { index, shift: if index.is_some() { self.shift } else { 0 }, displacement, ..self })
    }

    /// Moves a sum that gives a raw base into the address.
    fn absorb_base(self, g: &Graph<'_>) -> Option<Self> {
        let Add { x, y } = g.get(self.base)?;
        match g.as_int(y) {
            Some(constant) => {
                Some(Self { base: x, displacement: self.displacement.checked_add(constant.try_into().ok()?)?, ..self })
            }
            None if self.index.is_some() => None,
            None if g.is::<Shl>(x) => Some(Self { base: y, index: Some(x), shift: 0, ..self }),
            None => Some(Self { base: x, index: Some(y), shift: 0, ..self }),
        }
    }

    /// Moves the outermost operation of the index into the address.
    fn absorb_index(self, g: &Graph<'_>) -> Option<Self> {
        let index = self.index?;
        let (stamp, wide) = (g.int_stamp(index), g.int_stamp(index).bits() == 64);
        if stamp.as_constant().is_some() {
            return self.displaced(None, stamp.known_ones() as i64);
        }
        if let Some(Add { x, y }) = g.get(index) {
            let (constant, least) = (g.as_int(y)?, g.int_stamp(x).min());
            return self.displaced(Some(x), constant).filter(|_| wide || least >= 0 && least + constant >= 0);
        }
        if let Some(Shl { value, count }) = g.get(index) {
            let shift = u8::try_from(g.as_int(count)?).ok()?.checked_add(self.shift).filter(|&shift| shift <= 3)?;
            let keeps_bits = wide || g.int_stamp(value).unsigned_range().1 << (shift - self.shift) <= u32::MAX.into();
            return keeps_bits.then_some(Self { index: Some(value), shift, ..self });
        }
        let Extend { value, from: 32, signed: false, .. } = g.get(index)? else { return None };
        (g.int_stamp(value).bits() == 32).then_some(Self { index: Some(value), ..self })
    }
}

validate!(Address: |node, g| {
    matches!(g.stamp(node.base).class(), Some(ValueClass::I64 | ValueClass::Reference))
        => "its base must be a reference or have 64 bits",
    node.shift <= 3 => "its shift must be at most 3",
});
// `Run::bits` computes it for each user.
evaluate!(Address: |_, _| ());

impl Fold for Address {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        self.absorb_index(g).or_else(|| self.absorb_base(g)).map(|simpler| g.add(simpler))
    }
}

/// A load.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, memory, simplify, validate, evaluate)]
pub struct Read {
    /// Where from.
    #[input(address)]
    pub address: NodeId,
    /// Where to resume if the base is null, for an access that stands in for a null check.
    #[input(state)]
    pub state: Option<NodeId>,
    /// How.
    pub access: Access,
    /// What is known of the value.
    pub stamp: Stamp,
}

infer_stamp!(Read, FloatingRead, WordToReference: |node, _| node.stamp);
memory_effects!(Read: |node| node.access.order.of_load(node.access.location));
removed_when_unused!(AddressBits);
validate!(Read: |node, _| {
    node.stamp.class() == node.access.memory_type.stamp().class() => "its stamp must fit its memory type",
});
evaluate!(Read: |node, run| node.access.memory_type.load(run, node.address, node.access.order)?);

impl Simplify for Read {
    fn simplify(&self, id: NodeId, g: &mut Graph<'_>) {
        if g.use_count(id) == 0 && self.access.order == Order::Plain && self.state.is_none() {
            g.remove(id);
        }
    }
}

/// A load of a cell that never changes, such as an array's length. The address's base keeps it below any check.
#[derive(Node, Clone, Copy)]
#[node(stamp, validate, evaluate)]
pub struct FloatingRead {
    /// Where from.
    #[input(address)]
    pub address: NodeId,
    /// How the value is stored.
    pub memory_type: MemoryType,
    /// What is known of the value.
    pub stamp: Stamp,
}

validate!(FloatingRead: |node, _| {
    node.stamp.class() == node.memory_type.stamp().class() => "its stamp must fit its memory type",
});
evaluate!(FloatingRead: |node, run| node.memory_type.load(run, node.address, Order::Plain)?);

/// A store.
#[derive(Node, Clone, Copy)]
#[node(fixed, memory, validate, evaluate)]
pub struct Write {
    /// Where to.
    #[input(address)]
    pub address: NodeId,
    /// What.
    #[input]
    pub value: NodeId,
    /// Where to resume if the base is null, for an access that stands in for a null check.
    #[input(state)]
    pub state: Option<NodeId>,
    /// How.
    pub access: Access,
}

memory_effects!(Write: |node| node.access.order.of_store(node.access.location));
validate!(Write: |node, g| { node.access.memory_type.takes(g.stamp(node.value)) => "its value must fit its memory type", });
evaluate!(Write: |Write { address, value, access, .. }, run| {
    run.machine.store(run.bits(*address), access.memory_type.size(), run.bits(*value), access.order)?
});

/// What an [`Atomic`] does to its cell.
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub enum AtomicOp {
    /// Stores the value.
    Exchange,
    /// Adds the value.
    Add,
    /// Stores the value if the cell holds the expected one.
    CompareExchange,
}

/// A volatile read-modify-write of an integer or a reference. Its value is what the cell held before.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, memory, validate, evaluate)]
pub struct Atomic {
    /// The cell.
    #[input(address)]
    pub address: NodeId,
    /// The operand.
    #[input]
    pub value: NodeId,
    /// For [`AtomicOp::CompareExchange`], what the cell must hold.
    #[input]
    pub expected: Option<NodeId>,
    /// The operation.
    pub operation: AtomicOp,
    /// How the cell is accessed.
    pub access: Access,
}

infer_stamp!(Atomic: |node, _| node.access.memory_type.stamp());
memory_effects!(Atomic, Fence, SpinWait, ZeroMemory: |_| Effects::ANY);
validate!(Atomic: |node, g| {
    !matches!(node.access.memory_type, MemoryType::F32 | MemoryType::F64) => "its cell must not be a float",
    node.expected.is_some() == (node.operation == AtomicOp::CompareExchange) => "just a comparison has an expected value",
    node.expected.into_iter().chain([node.value]).all(|id| node.access.memory_type.takes(g.stamp(id)))
        => "its values must fit its memory type",
});
evaluate!(Atomic: |node, run| {
    let (address, stored, operand) = (run.bits(node.address), node.access.memory_type, run.bits(node.value));
    let mut expected = node.expected.map_or(0, |expected| run.bits(expected));
    loop {
        let new = if node.operation == AtomicOp::Add { expected.wrapping_add(operand) } else { operand };
        let found = stored.extend(run.machine.compare_exchange(address, stored.size(), expected, new)?);
        if found == stored.extend(expected) || node.operation == AtomicOp::CompareExchange {
            break found;
        }
        expected = found;
    }
});

/// Orders the accesses around it.
#[derive(Node, Clone, Copy)]
#[node(fixed, memory, evaluate)]
pub struct Fence {
    /// [`Order::Acquire`], [`Order::Release`] or [`Order::Volatile`].
    pub order: Order,
}

evaluate!(Fence, SpinWait, Prefetch: |_, _| std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst));

/// Tells the processor that the thread is waiting for another.
#[derive(Node, Clone, Copy)]
#[node(fixed, memory, evaluate)]
pub struct SpinWait;

/// Fills the memory from `start` to just before `end` with zeros. Both are multiples of eight.
#[derive(Node, Clone, Copy)]
#[node(fixed, memory, validate, evaluate)]
pub struct ZeroMemory {
    /// The first byte.
    #[input(int)]
    pub start: NodeId,
    /// The byte after the last.
    #[input(int)]
    pub end: NodeId,
}

validate!(ZeroMemory: |node, g| {
    [node.start, node.end].iter().all(|&id| g.int_stamp(id).bits() == 64) => "its bounds must have 64 bits",
});
evaluate!(ZeroMemory: |node, run| for word in (run.bits(node.start)..run.bits(node.end)).step_by(8) {
    run.machine.store(word, 8, 0, Order::Plain)?;
});

/// Starts fetching a cache line that is about to be written. It never faults.
#[derive(Node, Clone, Copy)]
#[node(fixed, evaluate)]
pub struct Prefetch {
    /// An address in the line.
    #[input(address)]
    pub address: NodeId,
}

/// An address as a 64-bit integer. One inside a heap object is good until the next safepoint.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, simplify, evaluate)]
pub struct AddressBits {
    /// The address.
    #[input(address)]
    pub address: NodeId,
}

infer_stamp!(AddressBits, ThreadPointer, StackSlot: |_, _| Stamp::I64);
evaluate!(AddressBits: |node, run| run.bits(node.address));

/// The reference to an object that was just laid out at `word`.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, validate, evaluate)]
pub struct WordToReference {
    /// The object's address.
    #[input(int)]
    pub word: NodeId,
    /// What is known of the object.
    pub stamp: Stamp,
}

validate!(WordToReference: |node, g| {
    g.int_stamp(node.word).bits() == 64 && node.stamp.class() == Some(ValueClass::Reference)
        => "it turns 64 bits into a reference",
});
evaluate!(WordToReference: |node, run| run.bits(node.word));

/// The register that the host reserves for the current thread's data. Use it as an address's base or as an argument
/// only: a host may resume the function on another thread after any safepoint.
#[derive(Node, Clone, Copy)]
#[node(constant, stamp, evaluate)]
pub struct ThreadPointer;

evaluate!(ThreadPointer: |_, run| run.machine.pinned(0)?);

/// The address of some memory in the function's own frame. It is aligned to 8 bytes.
#[derive(Node, Clone, Copy)]
#[node(constant, stamp, validate, evaluate)]
pub struct StackSlot {
    /// Tells slots of one size apart.
    pub key: u32,
    /// The size in bytes.
    pub size: u32,
}

validate!(StackSlot: |node, _| { node.size <= StackSlot::MAX_SIZE => "it is larger than 1 MiB", });
evaluate!(StackSlot: |node, run| run.machine.stack_slot(node.size)?);

impl StackSlot {
    /// The size of the largest slot, and of all of a function's together.
    pub const MAX_SIZE: u32 = 1 << 20;

    /// The word that belongs to the locked regions with `depth` others around them. Its key counts down from the last.
    pub const fn lock_record(depth: u32) -> Self {
        Self { key: u32::MAX - depth, size: 8 }
    }
}

/// How references are compressed: `(address - base) >> shift`, and null is 0. The base is the content of a register
/// that the host reserves.
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub struct Compression {
    /// The shift, which is the objects' alignment.
    pub shift: u8,
    /// Whether the base is not zero.
    pub based: bool,
}

/// A reference in compressed form.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold)]
pub struct Compress {
    /// The whole reference.
    #[input(reference)]
    pub value: NodeId,
    /// The encoding.
    pub compression: Compression,
}

infer_stamp!(Compress: |node, g| ReferenceStamp { narrow: true, ..g.reference_stamp(node.value) });

impl Fold for Compress {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        g.get::<Decompress>(g.unwrap_pis(self.value)).map(|inner| inner.value)
    }
}

/// A compressed reference in whole form.
#[derive(Node, Clone, Copy)]
#[node(stamp)]
pub struct Decompress {
    /// The compressed reference.
    #[input(reference)]
    pub value: NodeId,
    /// The encoding.
    pub compression: Compression,
}

infer_stamp!(Decompress: |node, g| ReferenceStamp { narrow: false, ..g.reference_stamp(node.value) });
