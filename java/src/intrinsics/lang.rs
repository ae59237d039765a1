//! Intrinsics of objects, classes and threads that need nothing of the host's layout.

use super::{Intrinsic, Site};
use crate::{BasicType, Element, Java};
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::Call;
use sargasso_ir::{Graph, NodeId, Probability, Role, TypeId};

pub fn find(class: &str, name: &str) -> Option<Intrinsic> {
    Some(match (class, name) {
        ("java/lang/Object", "getClass") => Intrinsic::value(get_class),
        ("java/lang/Class", "cast") => Intrinsic::value(cast).when(is_on_known_class).speculating(),
        ("java/lang/Class", "isInstance") => Intrinsic::value(is_instance).when(is_on_known_class),
        ("java/lang/Thread", "onSpinWait") => Intrinsic::effect(|site| _ = site.b.append(SpinWait)),
        ("java/lang/ref/Reference", "reachabilityFence") | ("java/lang/Thread", "ensureMaterializedForStackWalk") => {
            Intrinsic::effect(consume)
        }
        ("java/lang/invoke/MethodHandleImpl", "isCompileConstant") => Intrinsic::value(|site| {
            let is_constant = site.b.role(site.arguments[0]) == Role::Constant;
            site.b.i32(is_constant.into())
        }),
        ("java/lang/invoke/MethodHandleImpl", "profileBoolean") => Intrinsic::value(profile_boolean),
        ("jdk/internal/util/Preconditions", "checkIndex") => Intrinsic::value(check_index).speculating(),
        ("java/lang/reflect/Array", "newArray") => Intrinsic::value(new_array)
            .when(|java, g, call| known_array_type(java, g, call.arguments[0]).is_some())
            .speculating(),
        _ => return None,
    })
}

/// Keeps each argument computed, and allocated if it is an object.
pub fn consume(site: &mut Site) {
    site.arguments.iter().for_each(|&value| _ = site.b.append(Blackhole { value }));
}

fn get_class(site: &mut Site) -> NodeId {
    let type_word = site.b.add(TypeOf { object: site.arguments[0] });
    site.b.add(TypeObject { type_word })
}

/// A method handle counts the outcomes of its test in an array of its own, as its code is shared. An outcome that it
/// has never had is guarded against.
fn profile_boolean(site: &mut Site) -> NodeId {
    let [outcome, counters] = site.arguments();
    let has_had = |index| {
        Some(site.java.metadata.read_element(site.b.as_object(counters)?, index, BasicType::Int)? != Literal::I32(0))
    };
    let (Some(has_failed), Some(has_held)) = (has_had(0), has_had(1)) else { return outcome };
    if has_failed == has_held || site.b.as_int(outcome).is_some() || !site.may_speculate() {
        return outcome;
    }
    let fails = site.b.equals_constant(outcome, 0);
    let is_as_before = if has_held { site.b.not(fails) } else { fails };
    site.guard(is_as_before);
    site.b.i32(has_held.into())
}

fn known_class(java: &Java, g: &Graph, mirror: NodeId) -> Option<TypeId> {
    java.metadata.mirrored_class(g.as_object(mirror)?)
}

fn is_on_known_class(java: &Java, g: &Graph, call: &Call) -> bool {
    known_class(java, g, call.arguments[0]).is_some()
}

fn known_array_type(java: &Java, g: &Graph, element: NodeId) -> Option<TypeId> {
    java.metadata.array_of(Element::Class(known_class(java, g, element)?))
}

fn test_of(site: &Site, accepts_null: bool) -> TypeTest {
    let of = known_class(site.java, site.b, site.arguments[0]).expect("the intrinsic applies");
    TypeTest { object: site.arguments[1], of, exact: site.java.instances_of(of).exact, accepts_null }
}

fn cast(site: &mut Site) -> NodeId {
    let test = test_of(site, true);
    let passes = site.b.add(test);
    site.guarded(test.object, passes, test.accepted())
}

fn is_instance(site: &mut Site) -> NodeId {
    let test = test_of(site, false);
    let passes = site.b.add(test);
    site.b.if_else(passes, Probability::EVEN, |b| b.i32(1), |b| b.i32(0))
}

fn check_index(site: &mut Site) -> NodeId {
    let [index, length] = site.arguments();
    site.guard_not_negative(length);
    let in_range = site.b.add(Below { x: index, y: length });
    site.guard(in_range);
    index
}

fn new_array(site: &mut Site) -> NodeId {
    let [mirror, length] = site.arguments();
    let of = known_array_type(site.java, site.b, mirror).expect("the intrinsic applies");
    site.guard_not_negative(length);
    site.b.append(NewArray { length, state: None, of })
}
