//! The one way to ask the VM anything.

use serde::{Deserialize, Serialize};

/// An address in the VM's process: of a `Klass`, a `Method`, a constant pool, or the handle of an object.
pub type Address = u64;

/// Code and its metadata, in the form that HotSpot's installer reads.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
pub struct Installation {
    /// Whether it is a method rather than a stub.
    pub is_method: bool,
    /// The stream that describes the code.
    pub stream: Vec<u8>,
    /// The instructions.
    pub code: Vec<u8>,
    /// The data section.
    pub data: Vec<u8>,
    /// The list that failed speculations go to, or 0.
    pub failure_list: Address,
    /// The speculations that traps refer to.
    pub speculations: Vec<u8>,
}

/// A question, with the form of its answer. One that the VM cannot answer gives [`Answer::Nothing`].
///
/// A class or a method in an answer stays loaded, and an object's handle valid, until the compilation ends.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Question {
    /// The unsigned integer of up to eight bytes at an address. Word.
    Read { address: Address, size: u8 },
    /// Bytes.
    ReadBytes { address: Address, length: u32 },
    /// The text of a `Symbol`. Text.
    Symbol(Address),
    /// A flag that is a boolean or an integer. Word.
    Flag(String),
    /// Whether a profiler wants to know where the instructions between safepoints come from. Word.
    WantsPositions,
    /// The offset of an array's first element, by the letter of its elements' type. Word.
    ArrayBase(char),
    /// The loaded class with this descriptor, as another class's loader sees it. Word.
    FindClass { descriptor: String, accessor: Address },
    /// The array class of a class, or without one of a primitive type. Word.
    ArrayOf { letter: char, class: Address },
    /// The class in one of a `Klass`'s fields. Word.
    LinkedClass { class: Address, offset: i32 },
    /// An interface's one implementor, or itself if it has several. Word.
    Implementor(Address),
    /// Word.
    IsSubtype { sub: Address, of: Address },
    /// Word.
    HasFinalizableSubclass(Address),
    /// For each field that a class declares: the indices of its name and its descriptor, its offset, its access flags
    /// and its VM flags. Words.
    DeclaredFields(Address),
    /// Object.
    Mirror(Address),
    /// A method's instructions, whose field and call operands index the constant pool's cache. Bytes.
    Bytecode(Address),
    /// The address and the length of a method's exception table. Words.
    ExceptionTable(Address),
    /// For each entry of a method's table of line numbers, its offset and its line. Words.
    LineNumbers(Address),
    /// Whether a method must be inlined, and whether it must not be. Words.
    InliningDirectives(Address),
    /// The method that a receiver of this class runs. Word.
    SelectMethod { receiver: Address, method: Address, caller: Address },
    /// The one implementation in a class and its subclasses. Word.
    UniqueMethod { class: Address, method: Address },
    /// Word.
    PoolClass { pool: Address, index: u16 },
    /// A string, which is interned if `resolve`, or a dynamic constant. Object, Null or Primitive.
    PoolConstant { pool: Address, index: u16, resolve: bool },
    /// The pool's index of the class that a field or call instruction names. Word.
    PoolClassIndex { pool: Address, operand: u32, opcode: u8 },
    /// The pool's index of the name and type that a field or call instruction names. Word.
    PoolNameAndType { pool: Address, operand: u32, opcode: u8 },
    /// A field's holder, access flags, offset and VM flags. With `may_link` a class loader may be asked. Words.
    PoolField { pool: Address, operand: u32, opcode: u8, method: Address, may_link: bool },
    /// Word.
    PoolMethod { pool: Address, operand: u32, opcode: u8, caller: Address },
    /// Object.
    PoolAppendix { pool: Address, operand: u32, opcode: u8 },
    /// Whether a `MethodData` is mature. Word.
    IsMature(Address),
    /// The size of the record at this position of a `MethodData`. Word.
    ProfileRecordSize { data: Address, position: u32 },
    /// The class at an offset of a `MethodData`, unless it is being unloaded. Word.
    ProfiledClass { data: Address, offset: u32 },
    /// The address of a method's list of failed speculations. Word.
    FailureList(Address),
    /// The speculations in such a list. List.
    FailedSpeculations(Address),
    /// An object's class. Word.
    ClassOf { object: Address, class_offset: i32 },
    /// The class that a `Class` object stands for. Word.
    MirroredClass(Address),
    /// Word.
    SameObject(Address, Address),
    /// Word.
    ArrayLength(Address),
    /// A field or an element, by its offset and the letter of its type. Object, Null or Primitive.
    ReadField { object: Address, offset: i64, letter: char },
    /// The method at an offset of a `ResolvedMethodName`. Word.
    MethodIn { object: Address, offset: i32 },
    /// The address of [`STRESS_COUNTERS`](crate::STRESS_COUNTERS) four-byte cells that only compiled code touches.
    /// Word.
    StressCounters,
    /// Stores four bytes. Nothing.
    Write { address: Address, value: u32 },
    /// HotSpot's result code and the code's address. Words, or Text if the installer rejects the code.
    Install(Box<Installation>),
}

/// The answer to a [`Question`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Answer {
    /// There is none, or the VM threw an exception.
    Nothing,
    /// An integer, a boolean or an address.
    Word(u64),
    /// Several.
    Words(Vec<u64>),
    /// Raw bytes.
    Bytes(Vec<u8>),
    /// Several runs of them.
    List(Vec<Vec<u8>>),
    /// A name or a message.
    Text(String),
    /// The handle of an object.
    Object(Address),
    /// The null reference.
    Null,
    /// The letter of a primitive value's type, and its bits.
    Primitive(char, u64),
}

impl Answer {
    pub(crate) fn word(self) -> Option<u64> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    pub(crate) fn is_true(&self) -> bool {
        matches!(self, Self::Word(1..))
    }

    pub(crate) fn words(self) -> Vec<u64> {
        if let Self::Words(words) = self { words } else { Vec::new() }
    }

    pub(crate) fn bytes(self) -> Option<Vec<u8>> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    pub(crate) fn object(self) -> Option<Address> {
        if let Self::Object(handle) = self { Some(handle) } else { None }
    }
}

/// A HotSpot VM, live or recorded.
pub trait Vm {
    /// Answers a question. Every address in it comes from the configuration or from an earlier answer.
    fn ask(&self, question: &Question) -> Answer;
}

impl dyn Vm + '_ {
    /// The unsigned integer of `size` bytes in a field of a structure.
    #[inline]
    pub(crate) fn read(&self, structure: Address, offset: i32, size: u8) -> u64 {
        self.ask(&Question::Read { address: structure.wrapping_add_signed(offset.into()), size }).word().unwrap_or(0)
    }

    pub(crate) fn symbol(&self, address: Address) -> Box<str> {
        match self.ask(&Question::Symbol(address)) {
            Answer::Text(text) => text.into(),
            _ => Box::default(),
        }
    }
}
