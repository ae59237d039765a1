//! Intrinsics that make and copy arrays. The VM's copying routines include the collector's barriers.

use super::config;
use crate::Address as VmAddress;
use crate::config::Config;
use crate::lowering::allocation;
use crate::lowering::machine::Machine;
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, Location, NodeId, Probability, ReferenceStamp, Stamp};
use sargasso_java::intrinsics::{Intrinsic, Site};
use sargasso_java::{BasicType, Element, Method};

pub fn find(class: &str, method: &Method) -> Option<Intrinsic> {
    Some(match (class, &*method.name) {
        ("java/lang/System", "arraycopy") => Intrinsic::effect(array_copy),
        ("java/util/Arrays", "copyOf") if method.descriptor.contains("Ljava/lang/Class;") => {
            Intrinsic::value(copy_of).speculating()
        }
        ("java/lang/reflect/Array", "newArray") => Intrinsic::value(new_array).speculating(),
        ("java/lang/reflect/Array", "getLength") => Intrinsic::value(get_length).speculating(),
        ("java/lang/StringUTF16", "getChar") => Intrinsic::value(|site| {
            let (address, access) = char_in_bytes(site);
            site.b.read(address, access)
        }),
        ("java/lang/StringUTF16", "putChar") => Intrinsic::effect(|site| {
            let (address, access) = char_in_bytes(site);
            site.b.write(address, site.arguments[2], access);
        }),
        _ => return None,
    })
}

/// The callers have checked the array and the index.
fn char_in_bytes(site: &Site) -> (Address, Access) {
    let [base, index] = site.arguments();
    let address =
        Address { base, index: Some(index), shift: 1, displacement: config(site).array_layout(MemoryType::I8).0 };
    (address, Access::plain(MemoryType::U16, Location::Elements(MemoryType::I8)))
}

/// What a value holds, if it is known to be an array.
pub fn element_of(site: &Site, array: NodeId) -> Option<Element> {
    site.java.metadata().class(site.b.reference_stamp(array).bound?).element
}

fn stored(element: Element) -> MemoryType {
    match element {
        Element::Primitive(basic) => basic.memory_type(),
        Element::Class(_) => MemoryType::Reference,
    }
}

pub fn copy_routine(config: &Config, element: MemoryType, disjoint: bool) -> VmAddress {
    let kind = if element == MemoryType::Reference {
        "oop"
    } else {
        ["jbyte", "jshort", "jint", "jlong"][element.size().ilog2() as usize]
    };
    config
        .routine(&[kind, if disjoint { "_disjoint" } else { "" }, "_arraycopy"].concat())
        .expect("every x86-64 VM has its copying routines")
}

pub fn element_pointer(config: &Config, b: &mut Builder, array: NodeId, index: NodeId, element: MemoryType) -> NodeId {
    let (displacement, shift) = config.array_layout(element);
    b.pointer(Address { base: array, index: Some(index), shift, displacement })
}

/// Copies between arrays, each given with a position, that need no further check.
fn copy(
    config: &Config,
    b: &mut Builder,
    [from, to]: [(NodeId, NodeId); 2],
    length: NodeId,
    element: MemoryType,
    disjoint: bool,
) {
    let [from, to] = [from, to].map(|(array, index)| element_pointer(config, b, array, index, element));
    let count = b.widen(length, false);
    b.call_native(
        copy_routine(config, element, disjoint),
        &[from, to, count],
        Stamp::Void,
        Location::Elements(element),
    );
}

/// Where the types are known, guards check the rest. Otherwise the VM's general routine does, and only if that fails is
/// the method called, to throw.
fn array_copy(site: &mut Site) {
    let (config, [from, from_index, to, to_index, length]) = (config(site), site.arguments());
    if let Some((of, element)) = common_array_type(site, from, to).filter(|_| site.may_speculate()) {
        site.guard_not_negative(length);
        let ends = [(from, from_index), (to, to_index)]
            .map(|(array, index)| (checked_range(site, array, of, index, length), index));
        let is_new = site.b.is::<NewArray>(site.b.unwrap_pis(to)) && site.b.as_int(to_index) == Some(0);
        return copy(config, site.b, ends, length, element, is_new);
    }
    let general = config.routine("generic_arraycopy").expect("every x86-64 VM has its copying routines");
    let outcome = site.b.call_native(general, &site.arguments[..5], Stamp::I32, Location::Any);
    let has_failed = site.b.differs(outcome, 0);
    let [failed, copied] = site.b.branch(has_failed, Probability::RARE);
    let mut done = sargasso_ir::Label::default();
    site.b.resume(failed);
    site.call_method();
    site.b.jump(&mut done, &[]);
    site.b.resume(copied);
    site.b.jump(&mut done, &[]);
    site.b.bind(done);
}

/// An array type such that elements can be copied without a check between any two of its instances that are `from` and
/// `to`.
fn common_array_type(site: &Site, from: NodeId, to: NodeId) -> Option<(sargasso_ir::TypeId, MemoryType)> {
    let primitive = |array| {
        Some((
            site.b.reference_stamp(array).bound?,
            element_of(site, array).filter(|element| matches!(element, Element::Primitive(_)))?,
        ))
    };
    let exact_target = || {
        let (source, target) = (site.b.reference_stamp(from).bound?, site.b.reference_stamp(to).exact_type()?);
        Some((target, element_of(site, to)?)).filter(|_| site.java.metadata().is_subtype(source, target))
    };
    primitive(from).or_else(|| primitive(to)).or_else(exact_target).map(|(of, element)| (of, stored(element)))
}

/// The array, past guards of its type and that it has `length` elements from `index` on.
fn checked_range(site: &mut Site, array: NodeId, of: sargasso_ir::TypeId, index: NodeId, length: NodeId) -> NodeId {
    let array = site.non_null(array);
    let test = TypeTest { object: array, of, exact: site.java.instances_of(of).exact, accepts_null: false };
    let has_type = site.b.add(test);
    let array = site.guarded(array, has_type, test.accepted());
    site.guard_not_negative(index);
    let (size, end) = (site.b.add(ArrayLength { array }), site.b.add(Add { x: index, y: length }));
    let overruns = site.b.add(Below { x: size, y: end });
    let fits = site.b.not(overruns);
    site.guard(fits);
    array
}

/// A new array of the class at `address`, which is `stamp`'s exact type if it has one.
fn allocate(site: &mut Site, address: NodeId, length: NodeId, stamp: ReferenceStamp) -> NodeId {
    site.checkpoint();
    if let Some(of) = stamp.exact_type() {
        return site.b.append(NewArray { length, state: None, of });
    }
    let config = config(site);
    let class = allocation::Class::at(config, site.b, address);
    allocation::new_array(config, site.b, class, length, stamp)
}

pub fn clone(site: &mut Site, original: NodeId, element: Element) -> NodeId {
    let (length, class, start) =
        (site.b.add(ArrayLength { array: original }), site.b.add(TypeOf { object: original }), site.b.i32(0));
    let array = allocate(site, class, length, site.b.reference_stamp(original));
    copy(config(site), site.b, [(original, start), (array, start)], length, stored(element), true);
    site.b.append(Publish { object: array });
    array
}

/// Handles a copy to the original's own class, or to `Object[]`; neither needs a check of the elements.
fn copy_of(site: &mut Site) -> NodeId {
    let (config, [original, length, mirror]) = (config(site), site.arguments());
    let objects = site.java.metadata().find_class("[Ljava/lang/Object;", None);
    let original = site.non_null(original);
    let original = objects.map_or(original, |objects| site.b.assume(original, ReferenceStamp::of(objects)));
    site.guard_not_negative(length);
    let (class, known) = (
        site.b.add(TypeOf { object: original }),
        site.b.as_object(mirror).and_then(|mirror| site.java.metadata().mirrored_class(mirror)),
    );
    let stamp = match known.filter(|_| known == objects) {
        Some(objects) => ReferenceStamp::exactly(objects),
        None => {
            let own = site.b.add(TypeObject { type_word: class });
            let is_own = site.b.add(SameReference { x: mirror, y: own });
            site.guard(is_own);
            site.b.reference_stamp(original)
        }
    };
    let (array, size, start) =
        (allocate(site, class, length, stamp), site.b.add(ArrayLength { array: original }), site.b.i32(0));
    let condition = site.b.add(Less { x: size, y: length });
    let count = site.b.add(Select { condition, if_true: size, if_false: length });
    copy(config, site.b, [(original, start), (array, start)], count, MemoryType::Reference, true);
    array
}

/// A `Class` object points to its array class once that exists.
fn new_array(site: &mut Site) -> NodeId {
    let (config, [mirror, length]) = (config(site), site.arguments());
    let mirror = site.non_null(mirror);
    site.guard_not_negative(length);
    let class = site.b.load(mirror, config.klass.array_in_mirror, BasicType::Long.memory_type());
    let exists = site.b.differs(class, 0);
    site.guard(exists);
    allocate(site, class, length, ReferenceStamp::NON_NULL)
}

fn get_length(site: &mut Site) -> NodeId {
    let (config, object) = (config(site), site.non_null(site.arguments[0]));
    let class = site.b.add(TypeOf { object });
    let (layout, zero) = (site.b.load(class, config.klass.layout, MemoryType::I32), site.b.i32(0));
    let is_array = site.b.add(Less { x: layout, y: zero });
    site.guard(is_array);
    site.b.load(object, config.object.array_length, MemoryType::I32)
}
