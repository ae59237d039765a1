//! Intrinsics of `Unsafe`: its accesses by object and offset, its atomic operations and its fences.

use super::{Intrinsic, Site};
use crate::{BasicType, Method};
use sargasso_ir::nodes::*;
use sargasso_ir::{FieldId, Location, NodeId};

const TYPES: [(&str, BasicType); 9] = [
    ("Boolean", BasicType::Boolean),
    ("Byte", BasicType::Byte),
    ("Char", BasicType::Char),
    ("Short", BasicType::Short),
    ("Int", BasicType::Int),
    ("Long", BasicType::Long),
    ("Float", BasicType::Float),
    ("Double", BasicType::Double),
    ("Reference", BasicType::Reference),
];

pub fn find(method: &Method) -> Option<Intrinsic> {
    let fence = |order| Intrinsic::effect(move |site| _ = site.b.append(Fence { order }));
    match &*method.name {
        "loadFence" => return Some(fence(Order::Acquire)),
        "storeFence" | "storeStoreFence" => return Some(fence(Order::Release)),
        "fullFence" => return Some(fence(Order::Volatile)),
        _ if !method.descriptor.starts_with("(Ljava/lang/Object;J") => return None,
        _ => {}
    }
    // A name is a verb, a type and a memory order.
    let (verb, basic, suffix) = TYPES
        .iter()
        .find_map(|&(word, basic)| method.name.split_once(word).map(|(verb, suffix)| (verb, basic, suffix)))?;
    let operands = method.signature().parameters().count() - 2;
    let is_word = matches!(basic, BasicType::Int | BasicType::Long | BasicType::Reference);
    Some(match (verb, operands, order_of(suffix)?) {
        ("get", 0, order) => Intrinsic::value(move |site| get(site, basic, order)),
        ("put", 1, order) => Intrinsic::effect(move |site| put(site, basic, order)),
        _ if !is_word => return None,
        ("getAndAdd", 1, _) => Intrinsic::value(move |site| atomic(site, basic, AtomicOp::Add)),
        ("getAndSet", 1, _) => Intrinsic::value(move |site| atomic(site, basic, AtomicOp::Exchange)),
        ("compareAndExchange", 2, _) => Intrinsic::value(move |site| atomic(site, basic, AtomicOp::CompareExchange)),
        ("compareAndSet" | "weakCompareAndSet", 2, _) => Intrinsic::value(move |site| compare_and_set(site, basic)),
        _ => return None,
    })
}

fn order_of(suffix: &str) -> Option<Order> {
    Some(match suffix {
        "" | "Plain" | "Unaligned" => Order::Plain,
        "Opaque" => Order::Opaque,
        "Acquire" => Order::Acquire,
        "Release" => Order::Release,
        "Volatile" => Order::Volatile,
        _ => return None,
    })
}

/// With a null object, the offset is the whole address.
fn cell(site: &mut Site, basic: BasicType, order: Order) -> (Address, Access) {
    site.java.summary.borrow_mut().uses_unsafe = true;
    let [_, base, offset] = site.arguments();
    let barrier = if basic == BasicType::Reference { Barrier::Unknown } else { Barrier::None };
    (
        Address { index: Some(offset), ..Address::at(base, 0) },
        Access { order, barrier, ..Access::plain(basic.memory_type(), Location::Any) },
    )
}

/// The field that a constant offset leads to. Method handles and variable handles access fields this way.
fn field(site: &Site, basic: BasicType) -> Option<FieldId> {
    let ([_, object, offset], metadata) = (site.arguments(), site.java.metadata());
    let (offset, class) =
        (site.b.as_int(offset)?, Some(site.b.reference_stamp(object)).filter(|stamp| stamp.is_non_null())?.bound?);
    let is_it = |&id: &FieldId| {
        let field = metadata.field(id);
        i64::from(field.offset) == offset
            && !field.modifiers.is_static()
            && BasicType::of(&field.descriptor) == Some(basic)
    };
    let classes = std::iter::successors(Some(class), |&class| metadata.class(class).superclass);
    // Reading a `Reference`'s object needs a barrier of its own.
    let mut searched = classes.take_while(|&class| {
        let class = metadata.class(class);
        class.element.is_none() && class.superclass.is_some() && !class.is("java/lang/ref/Reference")
    });
    searched.find_map(|class| metadata.declared_fields(class).iter().copied().find(is_it))
}

fn get(site: &mut Site, basic: BasicType, order: Order) -> NodeId {
    let value = match field(site, basic) {
        Some(field) => site.b.append(LoadField { object: site.arguments[1], field, order }),
        None => {
            let (address, access) = cell(site, basic, order);
            site.b.read(address, access)
        }
    };
    if basic != BasicType::Boolean {
        return value;
    }
    let is_false = site.b.equals_constant(value, 0);
    let is_true = site.b.not(is_false);
    site.b.as_boolean(is_true)
}

fn put(site: &mut Site, basic: BasicType, order: Order) {
    let value = if basic == BasicType::Boolean { site.b.and_constant(site.arguments[3], 1) } else { site.arguments[3] };
    if let Some(field) = field(site, basic) {
        site.b.append(StoreField { object: site.arguments[1], value, field, order });
    } else {
        let (address, access) = cell(site, basic, order);
        site.b.write(address, value, access);
    }
}

/// Every order is given the strongest, which costs no more on x86.
fn atomic(site: &mut Site, basic: BasicType, operation: AtomicOp) -> NodeId {
    let (address, access) = cell(site, basic, Order::Volatile);
    let expected = (operation == AtomicOp::CompareExchange).then(|| site.arguments[3]);
    let (address, value) = (site.b.add(address), site.arguments[3 + usize::from(expected.is_some())]);
    site.b.append(Atomic { address, value, expected, operation, access })
}

fn compare_and_set(site: &mut Site, basic: BasicType) -> NodeId {
    let (x, y) = (atomic(site, basic, AtomicOp::CompareExchange), site.arguments[3]);
    let succeeded =
        if basic == BasicType::Reference { site.b.add(SameReference { x, y }) } else { site.b.add(Equals { x, y }) };
    site.b.as_boolean(succeeded)
}
