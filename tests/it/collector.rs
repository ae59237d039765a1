//! A generational moving collector with its own write barrier. It poisons what it has moved, so a missed root shows.

use crate::support::in_each_tier;
use sargasso::ir::nodes::*;
use sargasso::ir::runtime::{FieldLayout, Lowering, Objects};
use sargasso::ir::{Builder, Location, NodeId, ReferenceStamp, Runtime, Stamp};
use sargasso::{Caller, FieldId, Function, FunctionBuilder, Jit, Options, Place, Reference, Type, TypeId, Value};
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

const CELL: TypeId = TypeId(0);
const NUMBER: FieldId = FieldId(0);
const NEXT: FieldId = FieldId(1);
const ALLOCATE: u16 = 1;
const REMEMBER: u16 = 2;
const POISON: i64 = -0x0dead;

#[repr(C)]
struct Object {
    number: i64,
    /// Once it has moved, its new place.
    next: Reference,
    /// The barrier reads it.
    is_old: bool,
}

/// Objects are never freed. A young one moves in the first collection that finds it, and is then old.
#[derive(Default)]
struct Heap {
    young: RefCell<Vec<Reference>>,
    /// The old objects that have been stored to.
    remembered: RefCell<Vec<Reference>>,
    moves: Cell<usize>,
}

fn object<'a>(reference: Reference) -> &'a mut Object {
    unsafe { &mut *std::ptr::with_exposed_provenance_mut(reference.0) }
}

fn leak(object: Object) -> Reference {
    Reference(Box::into_raw(Box::new(object)).expose_provenance())
}

fn heap<'a>(caller: &Caller) -> &'a Heap {
    unsafe { &*caller.pinned(0) }
}

impl Heap {
    fn allocate(&self, number: i64) -> Reference {
        *self.young.borrow_mut().push_mut(leak(Object { number, next: Reference::NULL, is_old: false }))
    }

    fn promote(&self, root: &mut Reference) {
        let mut link = root;
        while *link != Reference::NULL && !object(*link).is_old {
            let young = object(*link);
            if young.number != POISON {
                young.next = leak(Object { is_old: true, ..*young });
                young.number = POISON;
                self.moves.update(|moves| moves + 1);
            }
            *link = young.next;
            link = &mut object(*link).next;
        }
    }

    fn collect(&self, caller: &Caller) {
        caller.visit_roots(|root| self.promote(root));
        self.remembered.take().into_iter().for_each(|old| self.promote(&mut object(old).next));
        self.young
            .take()
            .into_iter()
            .for_each(|young| *object(young) = Object { number: POISON, next: Reference(8), is_old: false });
    }

    fn call(&self, function: &Function<fn(Reference, i64) -> Reference>, first: Reference, count: i64) -> Vec<i64> {
        let list = unsafe { function.call_pinned(&mut [std::ptr::from_ref(self).cast_mut().cast(); 4], first, count) }
            .unwrap();
        let cells =
            std::iter::successors(Some(list), |&cell| Some(object(cell).next).filter(|&next| next != Reference::NULL));
        cells.map(|cell| object(cell).number).collect()
    }
}

struct Generational;

impl Runtime for Generational {
    fn objects(&self) -> &dyn Objects {
        self
    }

    fn lowering(&self) -> Option<&dyn Lowering> {
        Some(self)
    }

    fn pinned_registers(&self) -> u8 {
        1
    }

    fn polls_in_loops(&self) -> bool {
        true
    }
}

impl Objects for Generational {
    fn field(&self, field: FieldId) -> FieldLayout {
        let memory_type = if field == NEXT { MemoryType::Reference } else { MemoryType::I64 };
        FieldLayout { offset: 8 * field.0 as i32, memory_type, stamp: memory_type.stamp() }
    }
}

impl Lowering for Generational {
    fn new_object(&self, b: &mut Builder, NewObject { of, .. }: NewObject) -> NodeId {
        let (arguments, result) = (b.list(&[]), ReferenceStamp::exactly(of).into());
        b.append(SafepointCall { state: None, arguments, stub: ALLOCATE.into(), result, kills: Location::None })
    }

    fn write_reference(&self, b: &mut Builder, address: NodeId, value: NodeId, access: Access) {
        b.append(Write { address, value, state: None, access: access.without_barrier() });
        if access.barrier != Barrier::Fresh {
            let holder = b.node::<Address>(address).base;
            let is_old = b.read(Address::at(holder, 16), Access::plain(MemoryType::U8, Location::None));
            let (condition, arguments) = (Some(b.equals_constant(is_old, 1)), b.list(&[holder]));
            b.append(StubCall { condition, arguments, stub: REMEMBER.into(), result: Stamp::Void });
        }
    }
}

/// Every third allocation collects.
fn options() -> Options {
    let allocate = |caller: &Caller| {
        if heap(caller).young.borrow().len() >= 3 {
            heap(caller).collect(caller);
        }
        Ok(heap(caller).allocate(0))
    };
    Options::default()
        .runtime(Generational)
        .stub::<fn() -> Reference>(ALLOCATE, allocate)
        .stub::<fn(Reference)>(REMEMBER, |caller: &Caller, old: Reference| {
            Ok(_ = heap(caller).remembered.borrow_mut().push_mut(old))
        })
        .on_safepoint(|caller| heap(caller).collect(caller))
}

fn new_cell(b: &FunctionBuilder, number: Value) -> Value {
    let cell = b.new_object(CELL);
    b.store_field(cell, NUMBER, number);
    cell
}

#[test]
fn a_list_that_grows_at_its_old_end_survives() {
    in_each_tier(options, |jit| {
        let append = jit.compile("append", |b| {
            let ([first, count], last) = (b.parameters(), b.variable(b.parameter(0)));
            b.for_range(1, count, |number| {
                b.store_field(last, NEXT, new_cell(b, number));
                b.set(last, b.load_field(last, NEXT));
                // Nothing but the old cell refers to this one while the next is allocated.
                b.store_field(last, NEXT, new_cell(b, b.neg(number)));
                b.store_field(new_cell(b, number), NEXT, first);
                b.set(last, b.load_field(last, NEXT));
            });
            b.ret(first);
        });
        let heap = Heap::default();
        let expected = Vec::from_iter([0].into_iter().chain((1..50).flat_map(|number| [number, -number])));
        assert_eq!(heap.call(&append.unwrap(), heap.allocate(0), 50), expected);
        assert!(heap.moves.get() > 90);
    });
}

/// More references are live than there are registers, in every frame of a recursion that passes through Rust.
#[test]
fn roots_in_registers_and_slots_of_all_frames_are_updated() {
    in_each_tier(options, |jit| {
        let recurse = jit.declare::<fn(Reference, i64) -> Reference>("recurse");
        let own = recurse.clone();
        let through_rust = jit
            .host::<fn(Reference, i64) -> Reference>("through_rust", move |_: &Caller, list: Reference, depth: i64| {
                Ok(unsafe { own.call(list, depth) }?)
            });
        let defined = recurse.define(|b| {
            let [list, depth] = b.parameters();
            b.if_then(b.eq(depth, 0), || b.ret(list));
            let cells = Vec::from_iter((0..40).map(|index| new_cell(b, b.add(b.mul(depth, 100), index))));
            let arguments = (list, b.sub(depth, 1));
            let rest = b.choose(
                b.eq(depth, 3),
                || b.call(through_rust.as_ref().unwrap(), arguments),
                || b.call(&recurse, arguments),
            );
            b.ret(cells.into_iter().fold(rest, |next, cell| {
                b.store_field(cell, NEXT, next);
                cell
            }));
        });
        let heap = defined.map(|_| Heap::default()).unwrap();
        let expected = (1..=5).rev().flat_map(|depth| (0..40).rev().map(move |index| 100 * depth + index));
        assert_eq!(heap.call(&recurse, heap.allocate(7), 5), Vec::from_iter(expected.chain([7])));
    });
}

#[test]
fn another_thread_stops_a_loop_at_its_poll() {
    let options = || {
        options().on_safepoint(|caller| {
            heap(caller).collect(caller);
            PROGRESS.store(2, SeqCst);
        })
    };
    static PROGRESS: AtomicI64 = AtomicI64::new(0);
    in_each_tier(options, |jit: &Jit| {
        PROGRESS.store(0, SeqCst);
        let spin = jit.compile("spin", |b| {
            let progress = Place::at(PROGRESS.as_ptr()).order(Order::Volatile);
            b.store(progress, 1_i64);
            b.while_loop(|| b.eq(b.load(Type::I64, progress), 1), || {});
            b.ret(b.parameter(0));
        });
        std::thread::scope(|scope| {
            let running = scope.spawn(|| {
                let heap = Heap::default();
                (heap.call(&spin.unwrap(), heap.allocate(9), 0), heap.moves.get())
            });
            while PROGRESS.load(SeqCst) == 0 {
                std::thread::yield_now();
            }
            let _request = jit.request_safepoint();
            assert_eq!(running.join().unwrap(), (vec![9], 1));
        });
    });
}

/// Has the default layout, and pins two registers.
struct Plain;

impl Runtime for Plain {
    fn lowering(&self) -> Option<&dyn Lowering> {
        Some(self)
    }

    fn pinned_registers(&self) -> u8 {
        2
    }
}

impl Lowering for Plain {}

#[test]
fn elements_that_differ_in_sign_only_are_the_same_memory() {
    let jit = Jit::with_options(Options::default().runtime(Plain)).unwrap();
    let function = jit.compile::<fn(Reference) -> u8>("overwrite", |b| {
        let array = b.parameter(0);
        b.store_element(array, 0, 1_u8);
        b.store_element(array, 0, -2_i8);
        b.ret(b.load_element(Type::U8, array, 0));
    });
    assert_eq!(unsafe { function.unwrap().call(Reference([0_u64; 4].as_mut_ptr().expose_provenance())) }.unwrap(), 254);
}

#[test]
fn code_that_a_c_function_calls_starts_with_no_pinned_value() {
    extern "C" fn call_back(function: *const u8) -> *mut u8 {
        unsafe { (*function.cast::<sargasso::Function<fn() -> *mut u8>>()).call() }.unwrap()
    }
    crate::support::in_each_tier(
        || Options::default().runtime(Plain),
        |jit| {
            let inner = jit.compile::<fn() -> *mut u8>("inner", |b| b.ret(b.pinned(1))).unwrap();
            let outer = jit.compile::<fn() -> *mut u8>("outer", |b| {
                b.set_pinned(1, 32 as *mut u8);
                b.ret(
                    b.call_native(call_back as extern "C" fn(*const u8) -> *mut u8, [(&raw const inner).cast::<u8>()]),
                );
            });
            assert!(unsafe { outer.unwrap().call() }.unwrap().is_null());
        },
    );
}
