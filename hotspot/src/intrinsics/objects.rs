//! Intrinsics of `Object`, `Class` and `Reference`.

use super::{arrays, config};
use crate::config::Config;
use crate::lowering::machine::Machine;
use crate::lowering::{allocation, types};
use crate::runtime::HotSpot;
use crate::stubs::Stub;
use sargasso_ir::nodes::MemoryType::{I64, U8};
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::Call;
use sargasso_ir::{Graph, Label, Location, NodeId, Probability, ReferenceStamp, Stamp};
use sargasso_java::Java;
use sargasso_java::intrinsics::{Intrinsic, Site};

pub fn find(config: &Config, class: &str, name: &str) -> Option<Intrinsic> {
    Some(match (class, name) {
        ("java/lang/Object", "hashCode") | ("java/lang/System", "identityHashCode") => Intrinsic::value(identity_hash),
        // Only the VM can give the references in an instance's copy their colours.
        ("java/lang/Object", "clone") if config.zgc.is_some() => {
            Intrinsic::value(clone).when(knows_array).speculating()
        }
        ("java/lang/Object", "clone") if config.flags.skips_initial_marks => {
            Intrinsic::value(clone).when(knows_array_or_instance).speculating()
        }
        ("java/lang/Class", "isInstance") => Intrinsic::value(is_instance),
        ("java/lang/Class", "isAssignableFrom") => Intrinsic::value(is_assignable_from).speculating(),
        ("java/lang/ref/Reference", "refersTo0") => Intrinsic::value(|site| refers_to(site, Stub::Refers)),
        ("java/lang/ref/PhantomReference", "refersTo0") => {
            Intrinsic::value(|site| refers_to(site, Stub::PhantomRefers))
        }
        ("jdk/internal/misc/Unsafe", "allocateInstance") => {
            Intrinsic::value(allocate_instance).when(knows_concrete_class).speculating()
        }
        _ => return None,
    })
}

/// The hash is in the header once it has been asked for, unless a monitor or a stack lock has displaced it.
fn identity_hash(site: &mut Site) -> NodeId {
    let (config, value) = (config(site), site.arguments[0]);
    site.checkpoint();
    let (b, at) = (&mut *site.b, &config.object);
    let (mut slow, mut done, zero, is_null) = (Label::default(), Label::default(), b.i32(0), b.add(IsNull { value }));
    b.jump_if(is_null, Probability::UNLIKELY, &mut done, &[zero]);
    let mark = b.load(value, 0, I64);
    let bits = b.and_constant(mark, at.lock_mask.into());
    let is_displaced = b.differs(bits, at.unlocked.into());
    b.jump_if(is_displaced, Probability::RARE, &mut slow, &[]);
    let shifted = b.shift_right(mark, at.hash_shift as u32, false);
    let low = b.add(Truncate { value: shifted });
    let hash = b.and_constant(low, at.hash_mask.into());
    let is_missing = b.equals_constant(hash, 0);
    b.jump_if(is_missing, Probability::RARE, &mut slow, &[]);
    b.jump(&mut done, &[hash]);
    b.bind(slow);
    let made = b.call_vm(Stub::IdentityHash, &[value], Stamp::I32);
    b.jump(&mut done, &[made]);
    b.bind(done).map_or(zero, |values| values[0])
}

fn knows_array(java: &Java, g: &Graph, call: &Call) -> bool {
    g.reference_stamp(call.arguments[0]).bound.is_some_and(|class| java.metadata().class(class).element.is_some())
}

fn knows_array_or_instance(java: &Java, g: &Graph, call: &Call) -> bool {
    let class = g.reference_stamp(call.arguments[0]).bound.map(|class| java.metadata().class(class));
    class.is_some_and(|class| class.superclass.is_some() && !class.modifiers.is_interface())
}

/// Until the next safepoint a new object needs no barriers, so an instance is copied word by word.
fn clone(site: &mut Site) -> NodeId {
    let (config, original) = (config(site), site.arguments[0]);
    let stamp = site.b.reference_stamp(original);
    if let Some(element) = arrays::element_of(site, original) {
        return arrays::clone(site, original, element);
    }
    let address = site.b.add(TypeOf { object: original });
    let flags = site.b.load(address, config.klass.flags, U8);
    let relevant = site.b.and_constant(flags, (config.klass.is_cloneable | config.klass.has_finalizer).into());
    let is_plain = site.b.equals_constant(relevant, config.klass.is_cloneable.into());
    site.guard(is_plain);
    let b = &mut *site.b;
    // A virtual original must be allocated before the copy is, as that is a safepoint.
    b.append(Blackhole { value: original });
    let class = allocation::Class::at(config, b, address);
    let (copy, size) = (allocation::new_object(config, b, class, stamp), class.instance_size(config, b));
    let words = b.shift_right(size, 3, false);
    let arguments = [b.pointer(Address::at(original, 8)), b.pointer(Address::at(copy, 8)), b.add_constant(words, -1)];
    b.call_native(arrays::copy_routine(config, I64, true), &arguments, Stamp::Void, Location::Any);
    b.append(Publish { object: copy });
    copy
}

/// The class that a `Class` object stands for, or 0 for a primitive type.
fn class_in(site: &mut Site, mirror: NodeId) -> NodeId {
    let offset = config(site).klass.in_mirror;
    site.b.load(mirror, offset, I64)
}

/// 1 if `is_subtype` holds, and 0 if it does not or any of `hopeless` does.
fn subtype_flag(site: &mut Site, hopeless: [NodeId; 2], classes: impl FnOnce(&mut Site) -> [NodeId; 2]) -> NodeId {
    let (config, mut done, no) = (config(site), Label::default(), site.b.i32(0));
    hopeless.into_iter().for_each(|condition| site.b.jump_if(condition, Probability::UNLIKELY, &mut done, &[no]));
    let [class, wanted] = classes(site);
    let is_subtype = types::is_subtype(config, site.b, class, wanted);
    let flag = site.b.as_boolean(is_subtype);
    site.b.jump(&mut done, &[flag]);
    site.b.bind(done).map_or(no, |values| values[0])
}

fn is_instance(site: &mut Site) -> NodeId {
    let [mirror, value] = site.arguments();
    let wanted = class_in(site, mirror);
    let hopeless = [site.b.add(IsNull { value }), site.b.equals_constant(wanted, 0)];
    subtype_flag(site, hopeless, |site| {
        let object = site.b.assume(value, ReferenceStamp::NON_NULL);
        [site.b.add(TypeOf { object }), wanted]
    })
}

/// A primitive type is assignable only from itself.
fn is_assignable_from(site: &mut Site) -> NodeId {
    let [mirror, other] = site.arguments();
    let other = site.non_null(other);
    let (wanted, class) = (class_in(site, mirror), class_in(site, other));
    let (hopeless, same) = (
        [wanted, class].map(|class| site.b.equals_constant(class, 0)),
        site.b.add(SameReference { x: mirror, y: other }),
    );
    let (x, y) = (subtype_flag(site, hopeless, |_| [class, wanted]), site.b.as_boolean(same));
    site.b.add(Or { x, y })
}

fn refers_to(site: &mut Site, stub: Stub) -> NodeId {
    let [reference, object] = site.arguments();
    let Some(offset) = HotSpot::of(site.b).metadata.referent_offset() else {
        return site.call_method().unwrap_or(NodeId::NONE);
    };
    let cell = site.b.add(Address::at(reference, offset));
    site.b.call_stub(stub, &[cell, object], Stamp::i32_range(0, 1))
}

/// The class behind the argument of `allocateInstance`, if that cannot fail. A method handle of a constructor uses it.
fn concrete_class(java: &Java, g: &Graph, mirror: NodeId) -> Option<sargasso_ir::TypeId> {
    java.metadata().mirrored_class(g.as_object(mirror)?).filter(|&class| {
        let class = java.metadata().class(class);
        let is_concrete = !class.modifiers.is_abstract() && !class.modifiers.is_interface() && class.element.is_none();
        is_concrete && class.initialization == sargasso_java::Initialization::Done && !class.is("java/lang/Class")
    })
}

fn knows_concrete_class(java: &Java, g: &Graph, call: &Call) -> bool {
    concrete_class(java, g, call.arguments[1]).is_some()
}

fn allocate_instance(site: &mut Site) -> NodeId {
    let of = concrete_class(site.java, site.b, site.arguments[1]).expect("the intrinsic applies");
    // An agent that wants to hear of such allocations does so from the VM's own method.
    let address = config(site).addresses.reports_allocations;
    let flag = site.b.i64(address as i64);
    let listeners = site.b.load(flag, 0, MemoryType::I32);
    let is_unheard = site.b.equals_constant(listeners, 0);
    site.guard(is_unheard);
    site.checkpoint();
    site.b.append(NewObject { state: None, of })
}
