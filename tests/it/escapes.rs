//! Objects that are never allocated, locks that are never taken, and what a deoptimization makes of them.

use crate::support::Notes;
use sargasso::ir::nodes::*;
use sargasso::ir::runtime::{FieldLayout, Lowering, Objects};
use sargasso::ir::{self, Builder, Effects, Graph, Location, NodeId, ReferenceStamp, Runtime, Stamp};
use sargasso::{Caller, FieldId, Frame, FunctionBuilder, Jit, Options, Reference, Scalar, Type, TypeId, Value};
use std::cell::Cell;

const NUMBER: FieldId = FieldId(0);
const NEXT: FieldId = FieldId(1);
const ALLOCATE: u16 = 1;
const LOCK: u16 = 2;
const UNLOCK: u16 = 3;

#[repr(C)]
struct Object {
    number: i64,
    next: Reference,
    lock_depth: i64,
}

fn object<'a>(reference: Reference) -> &'a mut Object {
    unsafe { &mut *std::ptr::with_exposed_provenance_mut(reference.0) }
}

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static LOCKINGS: Cell<usize> = const { Cell::new(0) };
}

fn allocate() -> Reference {
    ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    Reference(Box::into_raw(Box::new(Object { number: 0, next: Reference::NULL, lock_depth: 0 })).expose_provenance())
}

/// Allocates and locks in stubs that count.
struct Counting;

impl Runtime for Counting {
    fn objects(&self) -> &dyn Objects {
        self
    }

    fn lowering(&self) -> Option<&dyn Lowering> {
        Some(self)
    }
}

impl Objects for Counting {
    fn field(&self, field: FieldId) -> FieldLayout {
        let memory_type = if field == NEXT { MemoryType::Reference } else { MemoryType::I64 };
        FieldLayout { offset: 8 * field.0 as i32, memory_type, stamp: memory_type.stamp() }
    }
}

fn call_stub(b: &mut Builder, stub: u16, arguments: &[NodeId], result: Stamp) -> NodeId {
    let arguments = b.list(arguments);
    b.append(SafepointCall { state: None, arguments, stub: stub.into(), result, kills: Location::None })
}

impl Lowering for Counting {
    fn new_object(&self, b: &mut Builder, NewObject { of, .. }: NewObject) -> NodeId {
        call_stub(b, ALLOCATE, &[], ReferenceStamp::exactly(of).into())
    }

    fn monitor_enter(&self, b: &mut Builder, object: NodeId, _: NodeId) {
        call_stub(b, LOCK, &[object], Stamp::Void);
    }

    fn monitor_exit(&self, b: &mut Builder, object: NodeId, _: NodeId) {
        let arguments = b.list(&[object]);
        b.append(StubCall { condition: None, arguments, stub: UNLOCK.into(), result: Stamp::Void });
    }
}

/// Notes the frames of each deoptimization, which gives -1.
fn jit(frames: &Notes<Frame>) -> Jit {
    let note = frames.writer();
    let options = Options::default()
        .runtime(Counting)
        .stub::<fn() -> Reference>(ALLOCATE, |_: &Caller| Ok(allocate()))
        .stub::<fn(Reference)>(LOCK, |_: &Caller, locked: Reference| {
            LOCKINGS.set(LOCKINGS.get() + 1);
            object(locked).lock_depth += 1;
            Ok(())
        })
        .stub::<fn(Reference)>(UNLOCK, |_: &Caller, locked: Reference| {
            object(locked).lock_depth -= 1;
            Ok(())
        })
        .on_deoptimize(move |_, deoptimization| {
            deoptimization.frames.into_iter().for_each(&note);
            Ok(Some(Scalar::I64(-1)))
        });
    Jit::with_options(options.verify(true)).unwrap()
}

fn boxed(b: &FunctionBuilder, number: Value) -> Value {
    let new = b.new_object(TypeId(0));
    b.store_field(new, NUMBER, number);
    new
}

#[test]
fn a_box_in_a_loop_disappears_and_is_rebuilt_with_its_aliasing() {
    let frames = Notes::new();
    let power = jit(&frames).compile::<fn(i64) -> i64>("power_of_three", |b| {
        let (product, holder) = (b.variable(boxed(b, b.constant(Type::I64, 1))), boxed(b, b.parameter(0)));
        b.for_range(0_i64, b.parameter(0), |_| {
            b.store_field(holder, NEXT, product);
            b.store_field(product, NEXT, holder);
            b.checkpoint(0, 0, (product, holder, product));
            b.set(product, boxed(b, b.checked_mul(b.load_field(product, NUMBER), 3, None)));
            b.store_field(holder, NEXT, Reference::NULL);
        });
        b.ret(b.load_field(product, NUMBER));
    });
    let call = |exponent| (unsafe { power.as_ref().unwrap().call(exponent) }.unwrap(), ALLOCATIONS.take());
    assert_eq!([call(30), call(50)], [(3_i64.pow(30), 0), (-1, 2)]);
    let frame = frames.take().remove(0);
    let [product, holder, alias] = [0, 1, 2].map(|index| frame.get::<Reference>(index).unwrap());
    assert_eq!([alias, object(holder).next, object(product).next], [product, product, holder]);
    assert_eq!([object(product).number, object(holder).number], [3_i64.pow(39), 50]);
}

#[test]
fn an_object_is_allocated_only_on_the_path_where_it_escapes() {
    let keep = jit(&Notes::new()).compile::<fn(Reference, i64) -> i64>("keep_if_negative", |b| {
        let [cache, number] = b.parameters();
        let new = boxed(b, number);
        b.if_then(b.lt(number, 0), || b.store_field(cache, NEXT, new));
        b.ret(b.load_field(new, NUMBER));
    });
    let cache = allocate();
    let call = |number| (unsafe { keep.as_ref().unwrap().call(cache, number) }.unwrap(), ALLOCATIONS.replace(1) - 1);
    assert_eq!([call(5), call(-6)], [(5, 0), (-6, 1)]);
    assert_eq!(object(object(cache).next).number, -6);
}

/// This runtime cannot allocate an array, so the function compiles only if that is gone.
#[test]
fn a_nest_is_unrolled_to_free_the_array_that_it_reads() {
    let sum = jit(&Notes::new()).compile::<fn(i32, i32) -> i32>("sum", |b| {
        let (counts, total) = (b.new_array(TypeId(1), 2), b.variable(0));
        (0..).zip(b.parameters::<2>()).for_each(|(index, count)| b.store_element(counts, index, count));
        b.for_range(0, 2, |index| {
            b.for_range(0, b.load_element(Type::I32, counts, index), |round| b.set(total, b.add(total, round)));
        });
        b.ret(total);
    });
    assert_eq!(unsafe { sum.unwrap().call(4, 101) }.unwrap(), 6 + 5050);
}

#[test]
fn an_elided_lock_is_taken_when_the_code_deoptimizes() {
    let frames = Notes::new();
    let square = jit(&frames).compile::<fn(i64) -> i64>("square", |b| {
        let (x, local) = (b.parameter(0), boxed(b, b.parameter(0)));
        b.ret(b.synchronized(local, || {
            b.checkpoint(0, 0, [local]);
            b.checked_mul(b.load_field(local, NUMBER), x, None)
        }));
    });
    let call = |x| (unsafe { square.as_ref().unwrap().call(x) }.unwrap(), ALLOCATIONS.take(), LOCKINGS.take());
    assert_eq!([call(7), call(1 << 40)], [(49, 0, 0), (-1, 1, 1)]);
    let frame = frames.take().remove(0);
    assert_eq!(frame.locks, [frame.get::<Reference>(0).unwrap()]);
    assert_eq!((object(frame.locks[0]).number, object(frame.locks[0]).lock_depth), (1 << 40, 1));
}

#[test]
fn adjacent_and_nested_regions_lock_once() {
    let bump = jit(&Notes::new()).compile::<fn(Reference)>("bump", |b| {
        let shared = b.parameter(0);
        let add_one = || b.store_field(shared, NUMBER, b.add(b.load_field(shared, NUMBER), 1));
        b.synchronized(shared, add_one);
        b.synchronized(shared, || b.synchronized(shared, add_one));
        b.ret_void();
    });
    let shared = allocate();
    unsafe { bump.unwrap().call(shared) }.unwrap();
    assert_eq!((object(shared).number, object(shared).lock_depth, LOCKINGS.get()), (2, 0, 1));
}

#[test]
fn every_way_out_of_a_region_releases_its_lock() {
    let jit = jit(&Notes::new());
    let check = jit.host::<fn(i64)>("check", |_: &Caller, x: i64| Ok(_ = u8::try_from(x)?)).unwrap();
    let leave = jit.compile::<fn(Reference, i64) -> i64>("leave", |b| {
        let [shared, way] = b.parameters();
        b.for_range(0, 3, |_| {
            b.synchronized(shared, || {
                b.call(&check, [way]);
                b.if_then(b.eq(way, 1), || b.ret(10));
                b.if_then(b.eq(way, 2), || b.break_loop());
                b.if_then(b.eq(way, 3), || b.continue_loop());
                b.store_field(shared, NUMBER, b.div(40_i64, b.sub(way, 4)));
            });
        });
        b.ret(20);
    });
    let shared = allocate();
    for (way, result) in [(-1, None), (1, Some(10)), (2, Some(20)), (3, Some(20)), (4, None), (5, Some(20))] {
        assert_eq!((unsafe { leave.as_ref().unwrap().call(shared, way) }.ok(), object(shared).lock_depth), (result, 0));
    }
}

/// Adds one to an object's number.
#[derive(ir::Node, Clone, Copy)]
#[node(fixed, memory, lower, virtualize)]
struct Increment {
    #[input(reference)]
    object: NodeId,
}

impl ir::Memory for Increment {
    fn effects(&self) -> Effects {
        Effects::ANY
    }
}

impl ir::Lower for Increment {
    fn lower(&self, b: &mut Builder) -> Option<NodeId> {
        let (address, access) = (Address::at(self.object, 0), Access::plain(MemoryType::I64, Location::Any));
        let old = b.read(address, access);
        let new = b.add_constant(old, 1);
        b.write(address, new, access);
        None
    }
}

impl ir::Virtualize for Increment {
    fn virtualize(&self, g: &mut Graph<'_>, heap: &mut dyn ir::VirtualHeap) -> Option<ir::Virtualized> {
        let old = heap.load(g, self.object, ir::Cell::Field(NUMBER))?;
        let new = g.add_constant(old, 1);
        heap.store(g, self.object, ir::Cell::Field(NUMBER), new).map(|()| ir::Virtualized::Removed)
    }
}

#[test]
fn a_kind_of_the_users_works_on_virtual_and_on_real_objects() {
    let sum = jit(&Notes::new()).compile::<fn(Reference, i64) -> i64>("sum", |b| {
        let objects = [b.parameter(0), boxed(b, b.parameter(1))];
        let [real, local] = objects.map(|object| {
            b.effect(Increment { object: b.input(object) });
            b.load_field(object, NUMBER)
        });
        b.ret(b.add(real, local));
    });
    assert_eq!((unsafe { sum.unwrap().call(allocate(), 40) }.unwrap(), ALLOCATIONS.get()), (42, 1));
}
