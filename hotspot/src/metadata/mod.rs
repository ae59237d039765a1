//! Java's metadata, read from HotSpot's structures. Each answer is kept, so a compilation sees one consistent world.

mod classes;
mod methods;
mod objects;
mod pool;
mod profile;

pub use classes::Klass;

use crate::config::Config;
use crate::{Address, Question, Task, Vm, intrinsics};
use hashbrown::{HashMap, HashSet};
use sargasso_ir::nodes::Literal;
use sargasso_ir::{Builder, FieldId, FunctionId, NodeId, ObjectId, TypeId};
use sargasso_java::intrinsics::Intrinsic;
use sargasso_java::*;
use std::cell::{OnceCell, RefCell};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

/// Entries that are numbered as they are first seen.
struct Table<K, T> {
    entries: RefCell<Vec<Rc<T>>>,
    numbers: RefCell<HashMap<K, u32>>,
}

impl<K, T> Default for Table<K, T> {
    fn default() -> Self {
        Self { entries: RefCell::default(), numbers: RefCell::default() }
    }
}

impl<K: Hash + Eq, T> Table<K, T> {
    #[inline]
    fn get(&self, number: u32) -> Rc<T> {
        self.entries.borrow()[number as usize].clone()
    }

    /// The key's number. Making its entry may add others.
    fn intern(&self, key: K, make: impl FnOnce() -> T) -> u32 {
        if let Some(&number) = self.numbers.borrow().get(&key) {
            return number;
        }
        let entry = Rc::new(make());
        let mut entries = self.entries.borrow_mut();
        entries.push(entry);
        self.numbers.borrow_mut().insert(key, entries.len() as u32 - 1);
        entries.len() as u32 - 1
    }
}

/// Answers that were given before.
struct Memo<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    #[inline]
    fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        let value = compute();
        self.0.borrow_mut().insert(key, value.clone());
        value
    }
}

type ByName = HashMap<Box<str>, Option<TypeId>>;

#[derive(Default)]
struct Caches {
    classes: Table<Address, Klass>,
    methods: Table<Address, methods::VmMethod>,
    /// By holder, offset and whether it is static.
    fields: Table<(TypeId, i32, bool), Field>,
    objects: Table<Address, objects::Object>,
    /// By the data of the loader that is asked.
    named: RefCell<HashMap<Address, ByName>>,
    arrays: Memo<Element, Option<TypeId>>,
    subtypes: Memo<(TypeId, TypeId), bool>,
    sole_subclasses: Memo<TypeId, Option<Option<TypeId>>>,
    selected: Memo<(TypeId, FunctionId, TypeId), Option<FunctionId>>,
    unique: Memo<(TypeId, FunctionId), Option<FunctionId>>,
    constants: Memo<(Address, u16), Option<Literal>>,
    pool_classes: Memo<(Address, u16), Option<TypeId>>,
    pool_fields: Memo<(FunctionId, u16, FieldUse), Option<FieldId>>,
    calls: Memo<(Address, u32, InvokeKind), Option<Linkage>>,
    values: Memo<(ObjectId, i64), Option<Literal>>,
    declared_fields: Memo<TypeId, Rc<[FieldId]>>,
    instance_fields: Memo<TypeId, Rc<[FieldId]>>,
    rewrites_finals: Memo<TypeId, bool>,
    lines: Memo<FunctionId, Option<Rc<Lines>>>,
}

/// One compilation's metadata.
pub struct VmMetadata {
    vm: Rc<dyn Vm>,
    pub config: Arc<Config>,
    task: Task,
    caches: Caches,
    /// The address of `Object`'s class, and of the boot loader's data.
    boot: (Address, Address),
    pub failure_list: Address,
    failures: HashSet<Vec<u8>>,
    /// How often the method being compiled has deoptimized for a fault on null, and for a missing handler.
    traps: OnceCell<[u32; 2]>,
}

/// After this many traps that name no speculation, the guess behind them is given up for the whole method.
const MAX_ANONYMOUS_TRAPS: u32 = 3;

impl VmMetadata {
    /// Whether an agent has the capability whose flag is at this offset of the compilation's state.
    fn tools_can(&self, capability: i32) -> bool {
        self.task.state != 0 && self.vm.read(self.task.state, capability, 1) != 0
    }

    pub fn new(vm: Rc<dyn Vm>, config: Arc<Config>, task: Task) -> Self {
        let pool = vm.read(vm.read(task.method, config.method.constant_part, 8), config.method.pool, 8);
        let holder = vm.read(pool, config.method.pool_holder, 8);
        let supers = std::iter::successors(Some(holder), |&class| {
            Some(vm.read(class, config.klass.superclass, 8)).filter(|&next| next != 0)
        });
        let object = supers.last().unwrap_or(holder);
        let failure_list = vm.ask(&Question::FailureList(task.method)).word().unwrap_or(0);
        let failures = match (failure_list != 0 && vm.read(failure_list, 0, 8) != 0)
            .then(|| vm.ask(&Question::FailedSpeculations(failure_list)))
        {
            Some(crate::Answer::List(failures)) => failures.into_iter().collect(),
            _ => HashSet::new(),
        };
        let boot = (object, vm.read(object, config.klass.loader_data, 8));
        Self { vm, config, task, caches: Caches::default(), boot, failure_list, failures, traps: OnceCell::new() }
    }

    /// The method being compiled.
    pub fn root(&self) -> FunctionId {
        self.method_at(self.task.method)
    }

    pub fn stress_counters(&self) -> Address {
        self.vm.ask(&Question::StressCounters).word().unwrap_or(0)
    }

    /// What the VM keeps of a speculation, and gives back once it has failed.
    pub fn encode(&self, Speculation { method, bci, guess }: Speculation) -> [u8; 11] {
        let mut bytes = [guess.code(); 11];
        bytes[..8].copy_from_slice(&self.vm_method(method).address.to_le_bytes());
        bytes[8..10].copy_from_slice(&(bci as u16).to_le_bytes());
        bytes
    }

    fn traps(&self) -> [u32; 2] {
        *self.traps.get_or_init(|| {
            [self.config.codes.null_check, self.config.codes.no_handler]
                .map(|reason| self.trap_count(self.root(), reason))
        })
    }

    /// Whether `-XX:+DebugNonSafepoints` is on, or an agent listens for compiled code, as profilers do.
    pub fn wants_positions(&self) -> bool {
        self.vm.ask(&Question::WantsPositions).is_true()
    }

    /// Whether a null check may be left to a fault, which cannot say which check it was.
    pub fn may_fault_on_null(&self) -> bool {
        self.config.flags.faults_on_null && self.traps()[0] < MAX_ANONYMOUS_TRAPS
    }
}

impl Metadata for VmMetadata {
    fn class(&self, class: TypeId) -> Rc<Class> {
        self.caches.classes.entries.borrow()[class.0 as usize].class.clone()
    }

    fn method(&self, method: FunctionId) -> Rc<Method> {
        self.caches.methods.entries.borrow()[method.0 as usize].method.clone()
    }

    fn field(&self, field: FieldId) -> Rc<Field> {
        self.caches.fields.get(field.0)
    }

    fn declared_fields(&self, class: TypeId) -> Rc<[FieldId]> {
        self.caches.declared_fields.get(class, || self.read_declared_fields(class))
    }

    /// The types of the fields that the VM injects are not known here, but for the one byte of a `String`.
    fn can_rebuild(&self, class: TypeId) -> bool {
        let mut classes = std::iter::successors(Some(class), |&class| self.class(class).superclass);
        !classes.any(|class| {
            let info = self.class(class);
            let may_have_any = info.is_boot && info.superclass.is_some() && info.name.starts_with("java/lang/");
            (may_have_any && !info.is("java/lang/String") || info.name.starts_with("jdk/internal/vm/"))
                && self.offset_of(class, "").is_some()
        })
    }

    fn body(&self, method: FunctionId) -> Option<Body> {
        self.read_body(method)
    }

    fn find_class(&self, name: &str, context: Option<TypeId>) -> Option<TypeId> {
        self.find_loaded(name, context)
    }

    fn array_of(&self, element: Element) -> Option<TypeId> {
        self.caches.arrays.get(element, || {
            self.class_from(&match element {
                Element::Primitive(basic) => Question::ArrayOf { letter: basic.letter(), class: 0 },
                Element::Class(class) => Question::ArrayOf { letter: 'A', class: self.klass(class).address },
            })
        })
    }

    fn is_subtype(&self, sub: TypeId, of: TypeId) -> bool {
        sub == of || self.caches.subtypes.get((sub, of), || self.check_subtype(&self.klass(sub), &self.klass(of)))
    }

    fn constant_at(&self, method: FunctionId, index: u16) -> Option<Literal> {
        let pool = self.vm_method(method).pool;
        self.caches.constants.get((pool, index), || self.pool_constant(pool, index))
    }

    fn class_at(&self, method: FunctionId, index: u16) -> Option<TypeId> {
        self.pool_class(self.vm_method(method).pool, index)
    }

    fn field_at(&self, method: FunctionId, index: u16, usage: FieldUse) -> Option<FieldId> {
        self.caches.pool_fields.get((method, index, usage), || self.pool_field(&self.vm_method(method), index, usage))
    }

    fn call_at(&self, method: FunctionId, operand: u32, kind: InvokeKind) -> Option<Linkage> {
        let caller = self.vm_method(method);
        self.caches.calls.get((caller.pool, operand, kind), || self.pool_call(&caller, operand, kind))
    }

    fn descriptor_at(&self, method: FunctionId, member: Member) -> Option<Box<str>> {
        self.name_and_descriptor(self.vm_method(method).pool, member).map(|[_, descriptor]| descriptor)
    }

    fn select_method(&self, receiver: TypeId, method: FunctionId, caller: TypeId) -> Option<FunctionId> {
        self.caches.selected.get((receiver, method, caller), || {
            let [receiver, caller] = [receiver, caller].map(|class| self.klass(class).address);
            self.method_from(&Question::SelectMethod { receiver, method: self.vm_method(method).address, caller })
        })
    }

    fn mirror(&self, class: TypeId) -> ObjectId {
        self.mirror_of(class)
    }

    fn mirrored_class(&self, object: ObjectId) -> Option<TypeId> {
        self.class_behind(object)
    }

    fn class_of(&self, object: ObjectId) -> Option<TypeId> {
        self.object_class(object)
    }

    fn describe(&self, object: ObjectId) -> String {
        let class = self.class_of(object).map(|class| self.class(class).name.replace('/', "."));
        format!("{}${}", class.unwrap_or_default(), object.0)
    }

    fn same_object(&self, first: ObjectId, second: ObjectId) -> bool {
        first == second || self.vm.ask(&Question::SameObject(self.handle(first), self.handle(second))).is_true()
    }

    fn rewrites_finals(&self, class: TypeId) -> bool {
        !self.class(class).is_boot && self.caches.rewrites_finals.get(class, || self.has_rewritten_finals(class))
    }

    fn read_field(&self, object: ObjectId, field: FieldId) -> Option<Literal> {
        let field = self.field(field);
        self.value_at(object, field.offset.into(), BasicType::of(&field.descriptor)?)
    }

    fn read_element(&self, array: ObjectId, index: u32, element: BasicType) -> Option<Literal> {
        let (base, shift) = self.config.array_layout(element.memory_type());
        let in_range = self.array_length(array).is_some_and(|length| i64::from(index) < length.into());
        in_range.then(|| self.value_at(array, i64::from(base) + (i64::from(index) << shift), element))?
    }

    fn array_length(&self, array: ObjectId) -> Option<i32> {
        self.vm
            .ask(&Question::ArrayLength(self.handle(array)))
            .word()
            .map(|length| length as i32)
            .filter(|&length| length >= 0)
    }

    fn handle_entry(&self, handle: ObjectId) -> Option<FunctionId> {
        let form = self.follow(handle, "java/lang/invoke/MethodHandle", "form")?;
        self.member_target(self.follow(form, "java/lang/invoke/LambdaForm", "vmentry")?)
    }

    fn member_target(&self, member: ObjectId) -> Option<FunctionId> {
        let resolved = self.follow(member, "java/lang/invoke/MemberName", "method")?;
        let offset = self.offset_of(self.class_of(resolved)?, "")?;
        self.method_from(&Question::MethodIn { object: self.handle(resolved), offset })
    }

    fn sole_subclass(&self, class: TypeId) -> Option<Option<TypeId>> {
        self.caches.sole_subclasses.get(class, || self.find_sole_subclass(class))
    }

    fn unique_method(&self, class: TypeId, method: FunctionId) -> Option<FunctionId> {
        self.caches.unique.get((class, method), || {
            let method = self.vm_method(method);
            // A default method, or one that needs no dispatch, has no place of its own in the virtual table.
            let is_dispatched =
                method.vtable_index.is_some() && !self.class(method.method.holder).modifiers.is_interface();
            is_dispatched.then(|| {
                self.method_from(&Question::UniqueMethod { class: self.klass(class).address, method: method.address })
            })?
        })
    }

    fn may_have_finalizer_below(&self, class: TypeId) -> bool {
        self.class(class).superclass.is_none()
            || self.vm.ask(&Question::HasFinalizableSubclass(self.klass(class).address)).word() != Some(0)
    }

    fn has_mature_profile(&self, method: FunctionId) -> bool {
        self.with_profile(method, |profile| Some(profile.is_mature)) == Some(true)
    }

    fn counts(&self, method: FunctionId, bci: u32) -> Option<Counts> {
        self.with_profile(method, |profile| profile.counts(&self.config, bci))
    }

    fn switch_counts(&self, method: FunctionId, bci: u32) -> Option<Vec<u64>> {
        self.with_profile(method, |profile| profile.switch_counts(&self.config, bci))
    }

    fn type_profile(&self, method: FunctionId, bci: u32) -> Option<TypeProfile> {
        self.with_profile(method, |profile| self.profiled_types(profile, bci))
    }

    fn has_thrown(&self, method: FunctionId, bci: u32) -> Option<bool> {
        let has_thrown =
            self.with_profile(method, |profile| Some((profile.has_thrown(&self.config, bci), profile.is_mature)))?;
        (has_thrown.0 || has_thrown.1 && self.traps()[1] < MAX_ANONYMOUS_TRAPS).then_some(has_thrown.0)
    }

    fn has_failed(&self, speculation: Speculation) -> bool {
        !self.failures.is_empty() && self.failures.contains(&self.encode(speculation)[..])
    }

    fn lines(&self, method: FunctionId) -> Option<Rc<Lines>> {
        self.caches.lines.get(method, || self.read_lines(method))
    }

    fn compiled_size(&self, method: FunctionId) -> u32 {
        self.vm_method(method).compiled_size
    }

    fn reports_exceptions(&self) -> bool {
        self.tools_can(self.config.method.reports_exceptions)
    }

    fn shows_locals(&self) -> bool {
        self.tools_can(self.config.method.pops_frames) || self.tools_can(self.config.method.reads_locals)
    }

    fn intrinsic(&self, method: FunctionId) -> Option<Intrinsic> {
        let method = self.method(method);
        let class = self.class(method.holder);
        class.is_boot.then(|| intrinsics::find(&self.config, &class.name, &method))?
    }

    fn enter_from_interpreter(
        &self,
        b: &mut Builder<'_, '_>,
        locals: &[Option<BasicType>],
        locks: usize,
    ) -> Vec<NodeId> {
        crate::lowering::enter_from_interpreter(&self.config, b, locals, locks)
    }
}
