//! What differs between hosts. Every method has a default for a host that lacks the feature.

use crate::inlining::Policy;
use crate::nodes::{
    Access, Atomic, Dispatch, Equals, FrameState, Literal, MemoryType, NewArray, NewObject, Read, Trap, Write,
};
use crate::{Bailout, Builder, FieldId, FunctionId, Graph, Label, NodeId, ObjectId, ReferenceStamp, Stamp, TypeId};
use smallvec::SmallVec;
use std::any::Any;

/// The host of a compilation. Its answers must not change while the compilation runs.
pub trait Runtime: Any {
    /// Its types, fields and constant objects.
    fn objects(&self) -> &dyn Objects {
        &BareRuntime
    }

    /// Its functions.
    fn functions(&self) -> &dyn Functions {
        &BareRuntime
    }

    /// How it lays out objects, if it has any.
    fn lowering(&self) -> Option<&dyn Lowering> {
        None
    }

    /// Whether loops must let the host stop the thread.
    fn polls_in_loops(&self) -> bool {
        false
    }

    /// How many registers hold the host's own values in all compiled code. See
    /// [`ReadPinned`](crate::nodes::ReadPinned).
    fn pinned_registers(&self) -> u8 {
        0
    }

    /// Whether the host takes over a running frame by itself: at a safepoint, at a return, and when an access to any
    /// address faults. Safepoints then need states, a call serves as a poll, and such an access stands alone. The host
    /// also rebuilds virtual objects and elided locks; for other hosts, the code does before it deoptimizes.
    fn interrupts_frames(&self) -> bool {
        false
    }

    /// The address of a byte that is 0 while all that this function assumes is true.
    fn invalidation_flag(&self) -> Option<u64> {
        None
    }
}

/// A host with no objects and no functions to inline.
pub struct BareRuntime;

impl Runtime for BareRuntime {}
impl Objects for BareRuntime {}
impl Functions for BareRuntime {}

/// Where and how a field is stored.
#[derive(Clone, Copy, Debug)]
pub struct FieldLayout {
    /// Its distance from the object's start, in bytes.
    pub offset: i32,
    /// How it is stored.
    pub memory_type: MemoryType,
    /// What it can hold.
    pub stamp: Stamp,
}

/// The boxes that a host shares.
#[derive(Clone, Copy, Debug)]
pub struct BoxCache {
    /// An array that has the box of each value, from `min` on.
    pub array: ObjectId,
    /// The least of those values.
    pub min: i32,
    /// The greatest.
    pub max: i32,
}

/// A host's types, fields and constant objects.
#[allow(unused_variables)]
pub trait Objects {
    /// A type's name, for people.
    fn type_name(&self, of: TypeId) -> String {
        format!("type{}", of.0)
    }

    /// The type that graph text calls `name`.
    fn type_named(&self, name: &str) -> Option<TypeId> {
        name.strip_prefix("type")?.parse().ok().map(TypeId)
    }

    /// A field's name, for people.
    fn field_name(&self, field: FieldId) -> String {
        format!("field{}", field.0)
    }

    /// The field that graph text calls `name`.
    fn field_named(&self, name: &str) -> Option<FieldId> {
        name.strip_prefix("field")?.parse().ok().map(FieldId)
    }

    /// An object's description, for people.
    fn object_name(&self, object: ObjectId) -> String {
        format!("object{}", object.0)
    }

    /// The object that graph text calls `name`.
    fn object_named(&self, name: &str) -> Option<ObjectId> {
        name.strip_prefix("object")?.parse().ok().map(ObjectId)
    }

    /// Whether every object has this type.
    fn is_root_type(&self, of: TypeId) -> bool {
        false
    }

    /// Whether every object of type `sub` has the type `of` too.
    fn is_subtype(&self, sub: TypeId, of: TypeId) -> bool {
        sub == of
    }

    /// A type that all objects of either type have.
    fn common_supertype(&self, first: TypeId, second: TypeId) -> Option<TypeId> {
        None
    }

    /// Whether one object can have both types, neither of which is a subtype of the other.
    fn may_overlap(&self, first: TypeId, second: TypeId) -> bool {
        true
    }

    /// What an array of this type or a subtype can hold, if its elements are references.
    fn element_stamp(&self, array: TypeId) -> Option<ReferenceStamp> {
        None
    }

    /// What every thrown object is.
    fn exception_stamp(&self) -> Option<ReferenceStamp> {
        None
    }

    /// What every object that stands for a type is.
    fn type_object_stamp(&self) -> Option<ReferenceStamp> {
        None
    }

    /// The layout of a field. By default a field's id is the offset of a word.
    fn field(&self, field: FieldId) -> FieldLayout {
        FieldLayout { offset: field.0 as i32, memory_type: MemoryType::I64, stamp: Stamp::I64 }
    }

    /// Whether every object of type `of` has the field. `constant` is the object, if it is known. A load may leave a
    /// loop, and so run where it would not have, only if this holds.
    fn has_field(&self, of: TypeId, constant: Option<ObjectId>, field: FieldId) -> bool {
        false
    }

    /// The same for the elements of an array.
    fn has_elements(&self, of: TypeId, element: MemoryType) -> bool {
        false
    }

    /// Whether an object of this type need not exist while nothing can see it.
    fn can_be_virtual(&self, of: TypeId) -> bool {
        true
    }

    /// The boxes of this type that are never allocated anew.
    fn box_cache(&self, of: TypeId) -> Option<BoxCache> {
        None
    }

    /// What is known of a constant object.
    fn object_stamp(&self, object: ObjectId) -> ReferenceStamp {
        ReferenceStamp::NON_NULL
    }

    /// Whether two ids name one object.
    fn same_object(&self, first: ObjectId, second: ObjectId) -> bool {
        first == second
    }

    /// The field's value, if the object has it and it will never change.
    fn constant_field(&self, object: ObjectId, field: FieldId) -> Option<Literal> {
        None
    }

    /// The element's value, if the array has it, stored this way, and it will never change.
    fn constant_element(&self, array: ObjectId, index: u32, element: MemoryType) -> Option<Literal> {
        None
    }

    /// The object's length, if it is an array.
    fn constant_length(&self, array: ObjectId) -> Option<i32> {
        None
    }

    /// The object that stands for a type.
    fn object_representing(&self, of: TypeId) -> Option<ObjectId> {
        None
    }

    /// The type that an object stands for.
    fn type_represented_by(&self, object: ObjectId) -> Option<TypeId> {
        None
    }
}

/// What becomes of an exception that a call throws.
pub enum Handler<'a> {
    /// It leaves the function being compiled.
    Unwind,
    /// The caller deoptimizes and handles it in the slower tier.
    Deoptimize,
    /// Control jumps to the label, with the exception as its one value.
    Catch(&'a mut Label),
}

impl Handler<'_> {
    /// The same handler, for a shorter time.
    pub fn reborrow(&mut self) -> Handler<'_> {
        match self {
            Self::Unwind => Handler::Unwind,
            Self::Deoptimize => Handler::Deoptimize,
            Self::Catch(label) => Handler::Catch(label),
        }
    }
}

/// A call that is about to be built, as an [`Invoke`](crate::nodes::Invoke) or inlined.
#[derive(Clone)]
pub struct Call {
    /// The function that it names.
    pub function: FunctionId,
    /// How its target is found.
    pub dispatch: Dispatch,
    /// The arguments; a receiver comes first.
    pub arguments: SmallVec<[NodeId; 8]>,
    /// The caller's state while the call runs.
    pub state: Option<NodeId>,
    /// The result's stamp.
    pub result: Stamp,
    /// How often it runs for each entry into the function being compiled.
    pub frequency: f32,
    /// Whether it is an [`Invoke`](crate::nodes::Invoke) that has an exception successor.
    pub has_handler: bool,
}

impl Call {
    /// Whether it has a frame in which a slower tier can wait for the callee.
    pub fn can_resume(&self, g: &Graph<'_>) -> bool {
        self.state.is_some_and(|state| {
            g.get::<FrameState>(state).is_some_and(|frame| frame.function != FrameState::NO_FUNCTION)
        })
    }
}

/// One type that a call's receiver has been seen to have.
#[derive(Clone, Copy, Debug)]
pub struct ReceiverCase {
    /// The type.
    pub of: TypeId,
    /// Whether the case is for this type only, without its subtypes.
    pub exact: bool,
    /// The function that such a receiver runs.
    pub callee: FunctionId,
    /// The share of calls.
    pub share: f32,
}

/// What a call can reach.
#[derive(Clone, Debug)]
pub enum Targets {
    /// Nothing useful is known.
    Unknown,
    /// Always this function.
    One {
        /// The function.
        callee: FunctionId,
        /// Whether a direct call can name it. If not, the call is inlined or left as it is.
        callable: bool,
    },
    /// It depends on the receiver, which is not null.
    ByReceiver {
        /// The likely cases, the most frequent first.
        cases: SmallVec<[ReceiverCase; 4]>,
        /// The trap for any other receiver, if none has been seen. Without one, others take the call as it is.
        otherwise: Option<Trap>,
    },
}

/// What the host says about inlining a function.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Advice {
    /// The policy decides.
    None,
    /// It is built as a few nodes, and has no body to grow the graph.
    Intrinsic,
    /// The program asks for it.
    Always,
    /// It cannot or must not be inlined, for this reason.
    Never(&'static str),
}

impl Advice {
    /// For a function that the host has no graph of.
    pub const NO_BODY: Self = Self::Never("its body is not known");
    /// For a function that deoptimizes, at a call that [cannot resume](Call::can_resume).
    pub const NO_FRAME: Self = Self::Never("it deoptimizes, and the call has no frame");
}

/// What an optimization guesses. Once a guess has failed at some place, it is not made there again.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Hunch {
    /// The checks that each round of a loop makes of the same values pass, even if there is no round.
    InvariantChecks,
    /// So do those that only some rounds make.
    ConditionalChecks,
    /// A loop's indexes are in range for every value of its counter.
    IndexRanges,
    /// A field still holds what was first stored in it.
    UnchangedField,
}

/// What an inlining policy knows of a function.
#[derive(Clone, Copy, Debug)]
pub struct Callee {
    /// Its size, in units of about one JVM bytecode byte.
    pub size: u32,
    /// The bytes of machine code that it last compiled to by itself, or 0.
    pub compiled_size: u32,
    /// What the host says.
    pub advice: Advice,
}

/// A line of a source file.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct SourcePlace {
    /// The file's name.
    pub file: String,
    /// The line, counting from 1.
    pub line: u32,
}

/// A host's functions, as inlining needs them.
#[allow(unused_variables)]
pub trait Functions {
    /// A function's name, for people.
    fn function_name(&self, function: FunctionId) -> String {
        format!("function{}", function.0)
    }

    /// The function that graph text calls `name`.
    fn function_named(&self, name: &str) -> Option<FunctionId> {
        name.strip_prefix("function")?.parse().ok().map(FunctionId)
    }

    /// The source of the nodes whose [`Position`](crate::Position) has this offset in `function`, for people. A graph
    /// whose front end enters no scope is that of [`FrameState::NO_FUNCTION`].
    fn source_of(&self, function: FunctionId, offset: u32) -> Option<SourcePlace> {
        None
    }

    /// The value of a [`FunctionPointer`](crate::nodes::FunctionPointer).
    fn pointer_to(&self, function: FunctionId) -> Option<u64> {
        None
    }

    /// What the host mixes into each [`Fingerprint`](crate::nodes::Fingerprint).
    fn fingerprint_tag(&self) -> u64 {
        0
    }

    /// Whether the methods below ever bind or inline a call. Saying no spares the compiler the asking.
    fn can_inline(&self) -> bool {
        true
    }

    /// What decides on inlining, unless it is the default policy.
    fn policy(&self) -> Option<&dyn Policy> {
        None
    }

    /// What the call can reach.
    fn targets(&self, g: &Graph<'_>, call: &Call) -> Targets {
        match call.dispatch {
            Dispatch::Direct => Targets::One { callee: call.function, callable: true },
            _ => Targets::Unknown,
        }
    }

    /// What a policy needs to know of `function`, as the target of this call.
    fn callee(&self, g: &Graph<'_>, call: &Call, function: FunctionId) -> Callee {
        Callee { size: 0, compiled_size: 0, advice: Advice::NO_BODY }
    }

    /// Builds the body of `callee` in place of the call, and returns its result. The body's states have the call's
    /// state as their outer one.
    ///
    /// # Errors
    /// Why the whole compilation must be given up.
    fn inline(
        &self,
        b: &mut Builder<'_, '_>,
        call: &Call,
        callee: FunctionId,
        handler: Handler<'_>,
    ) -> Result<Option<NodeId>, Bailout> {
        Err(Bailout::new("the host has no body for a function that it advised to inline"))
    }

    /// Hears that all scopes but the first `count` have been discarded.
    fn discard_scopes(&self, count: usize) {}

    /// The trap for a guess that is checked at `state`, unless that has failed before. `instead_of` is the trap of the
    /// check that it replaces, if there is one.
    fn speculate(&self, g: &Graph<'_>, state: NodeId, hunch: Hunch, instead_of: Option<Trap>) -> Option<Trap> {
        None
    }

    /// Whether a state that a guard could resume at suits an allocation too.
    fn suits_safepoint(&self, g: &Graph<'_>, state: NodeId) -> bool {
        true
    }

    /// The state from which the caller would make the call again.
    fn state_before(&self, g: &mut Graph<'_>, call: &Call) -> Option<NodeId> {
        None
    }

    /// The state in which the caller handles an exception from the call, and the trap that takes it there.
    fn state_on_throw(&self, g: &mut Graph<'_>, call: &Call, exception: NodeId) -> Option<(NodeId, Trap)> {
        None
    }
}

/// Gives up on a compilation that needs what the host has not supplied.
fn missing(g: &mut Graph<'_>, method: &str, result: Stamp) -> NodeId {
    g.fail(Bailout::new(format!("the runtime does not implement `Lowering::{method}`")));
    if result == Stamp::Condition { g.truth(false) } else { g.zero(&result) }
}

/// How a host turns objects into memory. Each method builds the replacement of one node.
///
/// By default references are whole words that need no barrier, and a compilation that needs anything else fails.
#[allow(unused_variables)]
pub trait Lowering {
    /// The offset of an array's first element, and the logarithm of an element's size. By default the elements follow
    /// two words.
    fn array_layout(&self, element: MemoryType) -> (i32, u8) {
        (16, element.size().ilog2() as u8)
    }

    /// The offset of an array's 32-bit length, which by default is in its second word.
    fn array_length_offset(&self) -> i32 {
        8
    }

    /// An access to null plus an offset below this faults, and the host then deoptimizes as a null check would. 0 if
    /// not.
    fn null_fault_limit(&self) -> i32 {
        0
    }

    /// Loads a reference, with the host's decompression and barriers.
    fn read_reference(
        &self,
        b: &mut Builder<'_, '_>,
        address: NodeId,
        access: Access,
        stamp: ReferenceStamp,
    ) -> NodeId {
        b.append(Read { address, state: None, access: access.without_barrier(), stamp: stamp.into() })
    }

    /// Stores a reference, with the host's compression and barriers.
    fn write_reference(&self, b: &mut Builder<'_, '_>, address: NodeId, value: NodeId, access: Access) {
        b.append(Write { address, value, state: None, access: access.without_barrier() });
    }

    /// Exchanges a reference atomically, with the host's compression and barriers.
    fn exchange_reference(&self, b: &mut Builder<'_, '_>, atomic: Atomic) -> NodeId {
        missing(b, "exchange_reference", Stamp::REFERENCE)
    }

    /// Allocates an object.
    fn new_object(&self, b: &mut Builder<'_, '_>, allocation: NewObject) -> NodeId {
        missing(b, "new_object", Stamp::REFERENCE)
    }

    /// Allocates an array.
    fn new_array(&self, b: &mut Builder<'_, '_>, allocation: NewArray) -> NodeId {
        missing(b, "new_array", Stamp::REFERENCE)
    }

    /// Acquires a lock. `record` is the address of a word in the frame that belongs to this locked region.
    fn monitor_enter(&self, b: &mut Builder<'_, '_>, object: NodeId, record: NodeId) {
        missing(b, "monitor_enter", Stamp::Void);
    }

    /// Releases a lock. It has no state, so it builds no safepoint.
    fn monitor_exit(&self, b: &mut Builder<'_, '_>, object: NodeId, record: NodeId) {
        missing(b, "monitor_exit", Stamp::Void);
    }

    /// The floating replacement of a [`TypeOf`](crate::nodes::TypeOf).
    fn type_of(&self, g: &mut Graph<'_>, object: NodeId) -> NodeId {
        missing(g, "type_of", Stamp::I64)
    }

    /// The floating replacement of a [`TypeConstant`](crate::nodes::TypeConstant), by default the type's number.
    fn type_word(&self, g: &mut Graph<'_>, of: TypeId) -> NodeId {
        g.i64(of.0.into())
    }

    /// The floating replacement of a [`TypeObject`](crate::nodes::TypeObject).
    fn type_object(&self, g: &mut Graph<'_>, type_word: NodeId, stamp: Stamp) -> NodeId {
        missing(g, "type_object", Stamp::REFERENCE)
    }

    /// The condition that an object, which is not null, has a type. The default suits a host without subtypes.
    fn has_type(&self, b: &mut Builder<'_, '_>, object: NodeId, of: TypeId, exact: bool) -> NodeId {
        let (x, y) = (self.type_of(b, object), self.type_word(b, of));
        b.add(Equals { x, y })
    }

    /// The condition that an array can hold an object, which is not null.
    fn can_store(&self, b: &mut Builder<'_, '_>, array: NodeId, object: NodeId) -> NodeId {
        missing(b, "can_store", Stamp::Condition)
    }
}
