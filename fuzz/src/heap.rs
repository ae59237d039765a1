//! The objects of a program, which every way of running it shares the layout of.

#![allow(unsafe_code)]

use sargasso::ir::nodes::{Access, Address, MemoryType, NewArray, NewObject, SafepointCall};
use sargasso::ir::runtime::{FieldLayout, Lowering, Objects};
use sargasso::ir::{Builder, Location, NodeId, ReferenceStamp};
use sargasso::{FieldId, Type, TypeId};
use std::cell::{Cell, RefCell};

/// How many variables hold objects, and how many after those hold arrays.
pub const OBJECTS: usize = 3;
pub const ARRAYS: usize = 2;
pub const OBJECT: TypeId = TypeId(0);
pub const ARRAY: TypeId = TypeId(1);
pub const LENGTH: u64 = 4;
/// The fields that hold numbers. An array's elements are of the first type.
pub const FIELDS: [(Type, MemoryType); 5] = [
    (Type::I64, MemoryType::I64),
    (Type::I32, MemoryType::I32),
    (Type::I8, MemoryType::I8),
    (Type::U16, MemoryType::U16),
    (Type::F64, MemoryType::F64),
];
/// The field after those, which holds an object or null.
pub const LINK: usize = FIELDS.len();
pub const ALLOCATE: u16 = 0;

/// An object or an array. Each field or element has a word.
#[derive(Default)]
#[repr(C)]
pub struct Object {
    pub locks: Cell<i64>,
    length: u64,
    pub cells: [Cell<u64>; LINK + 1],
}

thread_local! {
    static HEAP: RefCell<Vec<std::rc::Rc<Object>>> = const { RefCell::new(Vec::new()) };
    /// The objects that the host has been given.
    static ESCAPED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

pub fn allocate() -> u64 {
    let object = std::rc::Rc::new(Object { length: LENGTH, ..Object::default() });
    HEAP.with_borrow_mut(|heap| std::rc::Rc::as_ptr(heap.push_mut(object)).expose_provenance() as u64)
}

pub fn object<'a>(address: u64) -> &'a Object {
    // SAFETY: programs get their references from `allocate`, whose objects last until the run ends.
    unsafe { &*std::ptr::with_exposed_provenance(address as usize) }
}

/// All that `roots` and the escaped objects lead to. Objects are numbered as they are found, which shows identity.
/// Nested locks of one object may have become one, so only whether one is held shows.
pub fn describe(roots: &[u64]) -> Vec<u64> {
    let (mut found, mut words) = (vec![0], Vec::new());
    let number = |found: &mut Vec<u64>, address| {
        found.iter().position(|&known| known == address).unwrap_or_else(|| {
            found.push(address);
            found.len() - 1
        }) as u64
    };
    words.extend(ESCAPED.with_borrow(Vec::clone).iter().chain(roots).map(|&root| number(&mut found, root)));
    let mut next = 1;
    while let Some(Object { locks, cells, .. }) = found.get(next).copied().map(object) {
        words.push(locks.get().signum().cast_unsigned());
        words.extend(cells[..LINK].iter().map(Cell::get));
        words.push(number(&mut found, cells[LINK].get()));
        next += 1;
    }
    words
}

/// Keeps an object, and changes all that have escaped. Returns what could be seen before.
pub fn escape(address: u64) -> Vec<u64> {
    ESCAPED.with_borrow_mut(|escaped| escaped.extend((!escaped.contains(&address)).then_some(address)));
    let seen = describe(&[address]);
    ESCAPED.with_borrow(|escaped| {
        escaped.iter().for_each(|&kept| object(kept).cells[0].update(|word| word.wrapping_add(1)))
    });
    seen
}

/// Frees all objects, and returns what was left to be seen.
pub fn finish() -> Vec<u64> {
    let seen = describe(&[]);
    (_, _) = (ESCAPED.take(), HEAP.take());
    seen
}

pub struct Layout;

impl Objects for Layout {
    fn field(&self, field: FieldId) -> FieldLayout {
        let memory_type = FIELDS.get(field.0 as usize).map_or(MemoryType::Reference, |field| field.1);
        FieldLayout { offset: 16 + 8 * field.0 as i32, memory_type, stamp: memory_type.stamp() }
    }
}

impl Lowering for Layout {
    fn new_object(&self, b: &mut Builder<'_, '_>, NewObject { of, .. }: NewObject) -> NodeId {
        let (arguments, result) = (b.list(&[]), ReferenceStamp::exactly(of).into());
        b.append(SafepointCall { state: None, arguments, stub: ALLOCATE.into(), result, kills: Location::None })
    }

    fn new_array(&self, b: &mut Builder<'_, '_>, NewArray { state, of, .. }: NewArray) -> NodeId {
        self.new_object(b, NewObject { state, of })
    }

    fn monitor_enter(&self, b: &mut Builder<'_, '_>, object: NodeId, _: NodeId) {
        count_locks(b, object, 1);
    }

    fn monitor_exit(&self, b: &mut Builder<'_, '_>, object: NodeId, _: NodeId) {
        count_locks(b, object, -1);
    }
}

fn count_locks(b: &mut Builder<'_, '_>, object: NodeId, change: i64) {
    let (address, access) = (Address::at(object, 0), Access::plain(MemoryType::I64, Location::None));
    let locks = b.read(address, access);
    let locks = b.add_constant(locks, change);
    b.write(address, locks, access);
}
