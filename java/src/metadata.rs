//! What the front end must be told of classes, methods, objects and profiles.

use crate::intrinsics::Intrinsic;
use crate::{BasicType, Signature, Speculation};
use sargasso_ir::nodes::Literal;
use sargasso_ir::{Bailout, Builder, FieldId, FunctionId, NodeId, ObjectId, TypeId};
use smallvec::SmallVec;
use std::rc::Rc;

/// The access flags of a class, a field or a method, as a class file has them.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Modifiers(pub u16);

macro_rules! modifiers {
    ($($name:ident = $bit:literal),*) => {
        impl Modifiers {$(
            #[doc = concat!("Whether the flag ", stringify!($bit), " is set.")]
            pub const fn $name(self) -> bool {
                self.0 & $bit != 0
            }
        )*}
    };
}

modifiers!(
    is_private = 0x2,
    is_static = 0x8,
    is_final = 0x10,
    is_synchronized = 0x20,
    is_volatile = 0x40,
    is_native = 0x100,
    is_interface = 0x200,
    is_abstract = 0x400
);

/// How far a class has come toward being usable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Initialization {
    /// It is loaded, and perhaps no more; or its initializer has failed.
    Loaded,
    /// Its methods can be read.
    Linked,
    /// Some thread is running its initializer.
    Running,
    /// It is initialized.
    Done,
}

/// What an array holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Element {
    /// Values of a primitive type.
    Primitive(BasicType),
    /// References to a class, an interface or arrays.
    Class(TypeId),
}

/// A class, an interface or an array type.
#[derive(Clone, Debug)]
pub struct Class {
    /// Its internal name, such as `java/lang/String` or `[I`.
    pub name: Box<str>,
    /// Its access flags.
    pub modifiers: Modifiers,
    /// Its superclass; that of an interface is `Object`, and that of an array is that or an array type.
    pub superclass: Option<TypeId>,
    /// What it holds, if it is an array.
    pub element: Option<Element>,
    /// How far it has come.
    pub initialization: Initialization,
    /// Whether the boot loader defined it, so that its name can be trusted.
    pub is_boot: bool,
    /// Whether it is a hidden class, whose final fields reflection cannot write.
    pub is_hidden: bool,
    /// Whether its instances must be registered for finalization.
    pub has_finalizer: bool,
}

/// What the JDK's annotations and the user's commands say of a method.
#[derive(Clone, Copy, Default, Debug)]
pub struct Hints {
    /// It should be inlined.
    pub force_inline: bool,
    /// It must not be inlined.
    pub dont_inline: bool,
    /// It may use the stack's reserved pages.
    pub reserves_stack: bool,
    /// It accesses memory that another thread may free.
    pub is_scoped: bool,
    /// It is static and empty, and its arguments must be computed as if it used them.
    pub is_blackhole: bool,
}

/// A method.
#[derive(Clone, Debug)]
pub struct Method {
    /// The class that declares it.
    pub holder: TypeId,
    /// Its name.
    pub name: Box<str>,
    /// Its descriptor, which is well formed.
    pub descriptor: Box<str>,
    /// Its access flags.
    pub modifiers: Modifiers,
    /// The length of its bytecode.
    pub code_size: u32,
    /// The number of its locals.
    pub max_locals: u16,
    /// The greatest depth of its operand stack.
    pub max_stack: u16,
    /// What annotations say.
    pub hints: Hints,
}

impl Method {
    /// Its descriptor, taken apart.
    pub fn signature(&self) -> Signature<'_> {
        Signature::parse(&self.descriptor).expect("a method's descriptor is well formed")
    }

    /// The types of its arguments, with the receiver.
    pub fn argument_types(&self) -> SmallVec<[BasicType; 8]> {
        let receiver = (!self.modifiers.is_static()).then_some(BasicType::Reference);
        receiver.into_iter().chain(self.signature().parameters().filter_map(BasicType::of)).collect()
    }

    /// The type of its result.
    pub fn result_type(&self) -> BasicType {
        BasicType::of(self.signature().result).unwrap_or(BasicType::Void)
    }
}

/// An entry of a method's exception table.
#[derive(Clone, Copy, Debug)]
pub struct ExceptionRange {
    /// The first offset that it covers.
    pub start: u16,
    /// The offset after the last.
    pub end: u16,
    /// The handler's offset.
    pub handler: u16,
    /// The constant pool's index of the class that it catches, or 0 for all.
    pub catch_type: u16,
}

/// A method's bytecode.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The instructions. Their constant pool indices need only make sense to the [`Metadata`] that gave them.
    pub code: Vec<u8>,
    /// The exception table.
    pub handlers: Vec<ExceptionRange>,
}

/// A method's table of line numbers.
#[derive(Clone, Debug)]
pub struct Lines {
    /// The name of its class's source file.
    pub file: Rc<str>,
    /// Each offset at which the code of a line starts, with that line.
    pub starts: Vec<(u16, u16)>,
}

/// A field.
#[derive(Clone, Debug)]
pub struct Field {
    /// The class that declares it.
    pub holder: TypeId,
    /// Its name.
    pub name: Box<str>,
    /// Its descriptor.
    pub descriptor: Box<str>,
    /// Its access flags.
    pub modifiers: Modifiers,
    /// Its offset in the object; for a static field, in its holder's `Class` object.
    pub offset: i32,
    /// Whether it changes only once from its default value.
    pub is_stable: bool,
}

/// How an instruction uses a field.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FieldUse {
    /// Whether it is `getstatic` or `putstatic`.
    pub is_static: bool,
    /// Whether it writes.
    pub is_write: bool,
}

/// The instruction that makes a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[allow(missing_docs)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

/// What an instruction names in its method's constant pool.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Member {
    /// A field, by its index.
    Field(FieldUse, u16),
    /// The target of a call, by the instruction's next four bytes. Those that are no part of the index are zero.
    Call(InvokeKind, u32),
}

/// What a call instruction is linked to.
#[derive(Clone, Copy, Debug)]
pub struct Linkage {
    /// The resolved method. For `invokedynamic` and calls of method handles, that is a static adapter.
    pub method: FunctionId,
    /// The class that the instruction names, for a virtual or an interface call.
    pub named_class: Option<TypeId>,
    /// The further argument that an adapter takes.
    pub appendix: Option<ObjectId>,
}

/// What a profile has counted at one instruction.
#[derive(Clone, Copy, Default, Debug)]
pub struct Counts {
    /// How often it ran.
    pub executed: u64,
    /// How often it jumped.
    pub taken: u64,
    /// Whether a type test there has met null.
    pub null_seen: bool,
}

/// The types that a call's receivers, or a type test's objects, have had.
#[derive(Clone, Default, Debug)]
pub struct TypeProfile {
    /// Each with its count, the most frequent first.
    pub types: SmallVec<[(TypeId, u64); 4]>,
    /// The count of all others.
    pub others: u64,
}

/// The source of all that the front end knows. Its answers must not change during a compilation.
///
/// An answer of `None` from the constant pool means "not linked yet": the code deoptimizes there. The methods that have
/// defaults describe a world without a heap or profiles.
#[allow(unused_variables)]
pub trait Metadata {
    /// A class.
    fn class(&self, class: TypeId) -> Rc<Class>;

    /// A method.
    fn method(&self, method: FunctionId) -> Rc<Method>;

    /// A field.
    fn field(&self, field: FieldId) -> Rc<Field>;

    /// The fields that a class declares.
    fn declared_fields(&self, class: TypeId) -> Rc<[FieldId]>;

    /// Whether deoptimization can rebuild an instance or an array of the class from the fields that bytecode sees.
    fn can_rebuild(&self, class: TypeId) -> bool {
        true
    }

    /// The bytecode of a method whose class is linked, if it has any.
    fn body(&self, method: FunctionId) -> Option<Body>;

    /// Checks a method's body against its constant pool, which a JVM has done already.
    ///
    /// # Errors
    /// If an instruction or a handler names what it cannot use.
    fn check_operands(&self, method: FunctionId, body: &Body) -> Result<(), Bailout> {
        Ok(())
    }

    /// The loaded class with this internal name, as `context`'s loader sees it, or as the boot loader does.
    fn find_class(&self, name: &str, context: Option<TypeId>) -> Option<TypeId>;

    /// The type of arrays of `element`.
    fn array_of(&self, element: Element) -> Option<TypeId>;

    /// Whether a value of type `sub` can be assigned to `of`.
    fn is_subtype(&self, sub: TypeId, of: TypeId) -> bool;

    /// What `ldc` loads from `method`'s constant pool.
    fn constant_at(&self, method: FunctionId, index: u16) -> Option<Literal>;

    /// A class in `method`'s constant pool.
    fn class_at(&self, method: FunctionId, index: u16) -> Option<TypeId>;

    /// A field in `method`'s constant pool, if `method` may use it so.
    fn field_at(&self, method: FunctionId, index: u16, usage: FieldUse) -> Option<FieldId>;

    /// The target of a call in `method`. The operand is the instruction's next four bytes.
    fn call_at(&self, method: FunctionId, operand: u32, kind: InvokeKind) -> Option<Linkage>;

    /// The descriptor that an instruction of `method` gives a member, whether that is linked or not.
    fn descriptor_at(&self, method: FunctionId, member: Member) -> Option<Box<str>>;

    /// The method that a call of `method` from `caller` runs on a receiver of exactly the class `receiver`.
    fn select_method(&self, receiver: TypeId, method: FunctionId, caller: TypeId) -> Option<FunctionId>;

    /// The `Class` object of a class.
    fn mirror(&self, class: TypeId) -> ObjectId;

    /// The class that a `Class` object stands for, unless that is a primitive type.
    fn mirrored_class(&self, object: ObjectId) -> Option<TypeId>;

    /// An object's class.
    fn class_of(&self, object: ObjectId) -> Option<TypeId>;

    /// An object's description, for people.
    fn describe(&self, object: ObjectId) -> String;

    /// Whether two ids name one object.
    fn same_object(&self, first: ObjectId, second: ObjectId) -> bool {
        first == second
    }

    /// The present value of a field of an object that has it.
    fn read_field(&self, object: ObjectId, field: FieldId) -> Option<Literal> {
        None
    }

    /// The present value of an array's element.
    fn read_element(&self, array: ObjectId, index: u32, element: BasicType) -> Option<Literal> {
        None
    }

    /// The object's length, if it is an array.
    fn array_length(&self, array: ObjectId) -> Option<i32> {
        None
    }

    /// The method that runs a `MethodHandle`'s lambda form.
    fn handle_entry(&self, handle: ObjectId) -> Option<FunctionId> {
        None
    }

    /// The method that a `MemberName` stands for.
    fn member_target(&self, member: ObjectId) -> Option<FunctionId> {
        None
    }

    /// The classes loaded so far that directly extend or implement a class, if there is at most one.
    fn sole_subclass(&self, class: TypeId) -> Option<Option<TypeId>> {
        None
    }

    /// The one implementation of `method` in the subclasses of `class` that are loaded so far.
    fn unique_method(&self, class: TypeId, method: FunctionId) -> Option<FunctionId> {
        None
    }

    /// Whether a class, or a subclass loaded so far, may have a finalizer.
    fn may_have_finalizer_below(&self, class: TypeId) -> bool {
        true
    }

    /// Whether the method has run often enough that what it has never done, it will hardly do.
    fn has_mature_profile(&self, method: FunctionId) -> bool {
        false
    }

    /// The counts of a branch, a jump, a call or a type test.
    fn counts(&self, method: FunctionId, bci: u32) -> Option<Counts> {
        None
    }

    /// The counts of a switch: its default, then each case in the instruction's order.
    fn switch_counts(&self, method: FunctionId, bci: u32) -> Option<Vec<u64>> {
        None
    }

    /// The types seen at a call or a type test.
    fn type_profile(&self, method: FunctionId, bci: u32) -> Option<TypeProfile> {
        None
    }

    /// Whether the instruction has thrown, if the profile can tell.
    fn has_thrown(&self, method: FunctionId, bci: u32) -> Option<bool> {
        None
    }

    /// Whether the guess has failed in an earlier compilation of the method being compiled.
    fn has_failed(&self, speculation: Speculation) -> bool {
        false
    }

    /// Whether the class writes its final fields outside its initializers, as one from before Java 9 may.
    fn rewrites_finals(&self, class: TypeId) -> bool {
        false
    }

    /// Where the method's instructions come from, if its class says so.
    fn lines(&self, method: FunctionId) -> Option<Rc<Lines>> {
        None
    }

    /// The bytes of machine code that the method last compiled to, or 0.
    fn compiled_size(&self, method: FunctionId) -> u32 {
        0
    }

    /// Whether a debugger must hear of each exception, so that the interpreter has to throw them.
    fn reports_exceptions(&self) -> bool {
        false
    }

    /// Whether a debugger can read a frame's locals, or call its method with its arguments again.
    fn shows_locals(&self) -> bool {
        false
    }

    /// The host's own replacement for a method, which counts where the front end has none that serves the call.
    fn intrinsic(&self, method: FunctionId) -> Option<Intrinsic> {
        None
    }

    /// Builds the entry of on-stack replacement. It returns a value for each live local, of the given type, and then
    /// the object of each lock that is held, outermost first.
    fn enter_from_interpreter(
        &self,
        b: &mut Builder<'_, '_>,
        locals: &[Option<BasicType>],
        locks: usize,
    ) -> Vec<NodeId> {
        let types = locals.iter().copied().flatten().chain(std::iter::repeat_n(BasicType::Reference, locks));
        types.map(|basic| b.add_parameter(basic.stamp().unrestricted())).collect()
    }
}
