//! Intrinsics that call one of the VM's hand-written routines.

use super::arrays::element_pointer;
use super::config;
use crate::Address as VmAddress;
use crate::config::Config;
use crate::lowering::machine::Machine;
use sargasso_ir::nodes::{Address, FusedMultiplyAdd, MemoryType};
use sargasso_ir::{Location, NodeId, Stamp};
use sargasso_java::Method;
use sargasso_java::intrinsics::{Intrinsic, Site};

pub fn find(config: &Config, class: &str, method: &Method) -> Option<Intrinsic> {
    let name = &*method.name;
    let with = |routine, build: fn(&mut Site, VmAddress) -> NodeId| {
        config.routine(routine).map(|target| Intrinsic::value(move |site| build(site, target)))
    };
    match (class, name) {
        // The interpreter and C1 use these routines, whose last bit can differ from the bytecode's.
        ("java/lang/Math", "sin" | "cos" | "tan" | "tanh" | "cbrt" | "exp" | "log" | "log10" | "pow") => {
            let (target, count) = (config.routine(&["d", name].concat())?, method.signature().parameters().count());
            Some(
                Intrinsic::value(move |site| {
                    site.b.call_native(target, &site.arguments[..count], Stamp::F64, Location::None)
                })
                .replacing_bytecode(),
            )
        }
        ("java/lang/Math", "fma") if config.flags.features.fma => Some(Intrinsic::value(|site| {
            let [x, y, z] = site.arguments();
            site.b.add(FusedMultiplyAdd { x, y, z })
        })),
        ("jdk/internal/util/ArraysSupport", "vectorizedMismatch") => with("vectorizedMismatch", mismatch),
        ("java/math/BigInteger", "implMultiplyToLen") => with("multiplyToLen", multiply),
        ("java/math/BigInteger", "implSquareToLen") => with("squareToLen", square),
        ("java/math/BigInteger", "implMontgomeryMultiply") => with("montgomeryMultiply", montgomery_multiply),
        ("java/math/BigInteger", "implMontgomerySquare") => with("montgomerySquare", montgomery_square),
        _ => None,
    }
}

fn mismatch(site: &mut Site, target: VmAddress) -> NodeId {
    let [first, first_offset, second, second_offset, length, scale] = site.arguments();
    let [x, y] = [(first, first_offset), (second, second_offset)]
        .map(|(base, offset)| site.b.pointer(Address { index: Some(offset), ..Address::at(base, 0) }));
    site.b.call_native(target, &[x, y, length, scale], Stamp::I32, Location::None)
}

/// Calls a routine on `BigInteger`'s magnitudes, which its callers have checked. An array is passed as its first
/// element.
fn on_magnitudes(site: &mut Site, target: VmAddress, arguments: &[NodeId], result: NodeId) -> NodeId {
    let (config, start) = (config(site), site.b.i32(0));
    let mut pass = |argument| match site.b.stamp(argument) {
        Stamp::Reference(_) => element_pointer(config, site.b, argument, start, MemoryType::I32),
        _ => argument,
    };
    let arguments: Vec<_> = arguments.iter().map(|&argument| pass(argument)).collect();
    site.b.call_native(target, &arguments, Stamp::Void, Location::Elements(MemoryType::I32));
    result
}

fn multiply(site: &mut Site, target: VmAddress) -> NodeId {
    let arguments @ [.., product] = site.arguments::<5>();
    on_magnitudes(site, target, &arguments, product)
}

fn square(site: &mut Site, target: VmAddress) -> NodeId {
    let arguments @ [_, _, product, _] = site.arguments();
    on_magnitudes(site, target, &arguments, product)
}

fn montgomery_multiply(site: &mut Site, target: VmAddress) -> NodeId {
    let arguments @ [.., product] = site.arguments::<6>();
    on_magnitudes(site, target, &arguments, product)
}

fn montgomery_square(site: &mut Site, target: VmAddress) -> NodeId {
    let arguments @ [.., product] = site.arguments::<5>();
    on_magnitudes(site, target, &arguments, product)
}
