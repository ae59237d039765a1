//! What the host learns of the code where it stops. The random programs test the same by moving objects.

use crate::harness::{Harness, checkpoint, disassemble, frame, raw, repeat};
use crate::machine::{Executable, R12_CONTENT};
use crate::managed::Managed;
use iced_x86::Mnemonic;
use sargasso_backend::{Code, DebugId, SiteKind, StateValue};
use sargasso_backend_x64::registers::*;
use sargasso_compiler::CompileError;
use sargasso_ir::nodes::*;
use sargasso_ir::{Builder, NodeId, ObjectId, ReferenceStamp, Runtime, Stamp, ValueClass};
use std::rc::Rc;

fn compile(body: impl FnOnce(&mut Builder<'_, '_>) -> NodeId) -> Code {
    Harness::default().try_compile(&mut Managed::reserving(R12.into()), body).expect("the function compiles")
}

fn stops(code: &Code) -> Vec<DebugId> {
    let debug = |kind| match kind {
        SiteKind::Poll(debug) | SiteKind::Call { debug: Some(debug), .. } => Some(debug),
        _ => None,
    };
    code.sites.iter().filter_map(|site| debug(site.kind)).collect()
}

fn states(code: &Code, stop: DebugId) -> Vec<(u32, &[StateValue])> {
    code.frames(stop).map(|(frame, values)| (frame.offset, values)).collect()
}

fn safepoint(b: &mut Builder<'_, '_>, locals: &[NodeId]) {
    checkpoint(b, locals);
    b.append(Safepoint { state: None });
}

fn reference_in(register: sargasso_backend::Register) -> StateValue {
    StateValue::Register(register, ValueClass::Reference)
}

#[test]
fn a_state_lists_every_sort_of_value_innermost_frame_first() {
    let code = compile(|b| {
        let [int, object, float] = [Stamp::I64, Stamp::REFERENCE, Stamp::F32].map(|stamp| b.add_parameter(stamp));
        let (known, slot) = (b.literal(Literal::Object(ObjectId(9))), b.add(StackSlot { key: 0, size: 8 }));
        let constants = [b.i32(-1), b.float(64, 1.5), b.null(), known, slot];
        let outer = frame(b, None, 1, &constants);
        let inner = frame(b, Some(outer), 2, &[float, NodeId::NONE, object, int]);
        b.checkpoint(inner);
        b.append(Deoptimize { state: None, trap: Trap::new(Reason::Unreached) })
    });
    use {StateValue::*, ValueClass::*};
    let inner = [Register(xmm(0), F32), Dead, reference_in(RSI), Register(RDI, I64)];
    let outer =
        [Bits(0xffff_ffff, I32), Bits(1.5f64.to_bits(), F64), Bits(0, Reference), Object(ObjectId(9)), FrameAddress(0)];
    assert_eq!(states(&code, stops(&code)[0]), [(2, &inner[..]), (1, &outer[..])]);
}

#[test]
fn a_safepoints_map_has_just_the_references_that_are_needed_later() {
    let code = compile(|b| {
        let [dies_first, in_state, returned, _unused] = [Stamp::REFERENCE; 4].map(|stamp| b.add_parameter(stamp));
        let number = b.add_parameter(Stamp::I64);
        safepoint(b, &[number]);
        b.append(Blackhole { value: dies_first });
        safepoint(b, &[in_state, in_state]);
        safepoint(b, &[number]);
        returned
    });
    for (index, live) in [&[RDI, RSI, RDX][..], &[RSI, RDX], &[RDX]].into_iter().enumerate() {
        let map = code.references(stops(&code)[index]);
        assert!(map.len() == live.len() && live.iter().all(|&it| map.contains(&reference_in(it))), "{map:?}");
    }
}

#[test]
fn a_traps_map_has_only_its_states_references() {
    let code = compile(|b| {
        let [in_state, returned] = [Stamp::REFERENCE; 2].map(|stamp| b.add_parameter(stamp));
        let condition = b.add(IsNull { value: in_state });
        checkpoint(b, &[in_state, in_state]);
        b.guard(condition, Trap::new(Reason::Constraint));
        returned
    });
    assert_eq!(code.references(stops(&code)[0]), [reference_in(RDI)]);
}

#[test]
fn spilled_references_are_in_the_map_with_their_class() {
    let code = compile(|b| {
        let base = b.add_parameter(Stamp::I64);
        let types = [MemoryType::Reference, MemoryType::Narrow, MemoryType::I64].into_iter().cycle();
        let values =
            Vec::from_iter(types.zip(0..60).map(|(stored, word)| b.read(Address::at(base, 8 * word), raw(stored))));
        safepoint(b, &values);
        base
    });
    let (state, map) = (states(&code, stops(&code)[0])[0].1, code.references(stops(&code)[0]));
    assert!(map.len() == 40 && map.iter().any(|entry| matches!(entry, StateValue::Stack(_, ValueClass::Narrow))));
    assert!(state.iter().enumerate().all(|(index, value)| map.contains(value) == (index % 3 != 2)));
}

#[test]
fn a_state_shows_a_compressed_reference_as_it_is() {
    let code = compile(|b| {
        let value = b.add_parameter(MemoryType::Narrow.stamp());
        let whole = b.add(Decompress { value, compression: Compression { shift: 3, based: true } });
        safepoint(b, &[whole]);
        NodeId::NONE
    });
    assert_eq!(states(&code, stops(&code)[0]), [(0, &[StateValue::Register(RDI, ValueClass::Narrow)][..])]);
}

#[test]
fn a_loop_polls_with_its_references_in_the_map() {
    struct Polling;
    impl Runtime for Polling {
        fn polls_in_loops(&self) -> bool {
            true
        }

        fn interrupts_frames(&self) -> bool {
            true
        }
    }
    let outcome =
        Harness { runtime: Rc::new(Polling), ..Harness::default() }.try_compile(&mut Managed::default(), |b| {
            let [head, rounds] = [Stamp::REFERENCE, Stamp::I64].map(|stamp| b.add_parameter(stamp));
            repeat(b, rounds, head, |b, counter, link| {
                checkpoint(b, &[link, counter]);
                b.read(Address::at(link, 8), raw(MemoryType::Reference))
            })
        });
    let code = outcome.expect("the function compiles");
    let [poll] = stops(&code)[..] else { panic!("the loop polls once") };
    assert_eq!(code.references(poll), &states(&code, poll)[0].1[..1]);
}

#[test]
fn a_pointer_into_an_object_cannot_cross_a_safepoint() {
    let outcome = |stamp| {
        Harness::default().try_compile(&mut Managed::default(), |b| {
            let base = b.add_parameter(stamp);
            let address = b.add(Address::at(base, 16));
            let pointer = b.append(AddressBits { address });
            safepoint(b, &[base]);
            b.read(Address::at(pointer, 0), raw(MemoryType::I32))
        })
    };
    assert!(outcome(Stamp::I64).is_ok());
    assert!(matches!(outcome(Stamp::REFERENCE), Err(CompileError::Misallocated(_))));
}

#[test]
fn an_object_constant_is_a_site_at_a_move_with_room_for_any_address() {
    let code = compile(|b| b.literal(Literal::Object(ObjectId(5))));
    let [site] = code.sites[..] else { panic!("there is one site") };
    let at_site = disassemble(&code).into_iter().find(|instruction| instruction.ip() == site.offset.into());
    assert_eq!(site.kind, SiteKind::Object(ObjectId(5)));
    assert_eq!(at_site.map(|instruction| instruction.code()), Some(iced_x86::Code::Mov_r64_imm64));
}

#[test]
fn an_access_that_stands_for_a_null_check_is_a_site() {
    let code = compile(|b| {
        let object = b.add_parameter(Stamp::REFERENCE);
        let (address, state) = (b.add(Address::at(object, 24)), Some(frame(b, None, 3, &[object])));
        b.append(Read { address, state, access: raw(MemoryType::I16), stamp: Stamp::I32 });
        NodeId::NONE
    });
    let [sargasso_backend::Site { offset, kind: SiteKind::NullFault(debug) }] = code.sites[..] else {
        panic!("there is one site")
    };
    let at_site = disassemble(&code).into_iter().find(|instruction| instruction.ip() == offset.into());
    assert_eq!(at_site.map(|access| (access.mnemonic(), access.memory_displacement64())), Some((Mnemonic::Movsx, 24)));
    assert_eq!(states(&code, debug), [(3, &[reference_in(RDI)][..])]);
}

#[test]
#[allow(unsafe_code)]
fn references_are_compressed_against_the_heaps_base() {
    for (shift, known) in
        [0, 3, 4].into_iter().flat_map(|it| [(it, ReferenceStamp::ANY), (it, ReferenceStamp::NON_NULL)])
    {
        let compression = Compression { shift, based: true };
        let convert = |narrow: bool, bits| {
            let stamp = Stamp::from(ReferenceStamp { narrow, ..known });
            let code = compile(|b| match b.add_parameter(stamp) {
                value if narrow => b.add(Decompress { value, compression }),
                value => b.add(Compress { value, compression }),
            });
            // SAFETY: the function only computes.
            unsafe { Executable::new(&code.bytes).call(&[(stamp.class().unwrap(), bits)], ValueClass::I64) }
        };
        let null = (!known.is_non_null()).then_some((0, 0));
        for (narrow, whole) in [1, 0xffff_ffff].map(|it| (it, R12_CONTENT + (it << shift))).into_iter().chain(null) {
            assert_eq!((convert(false, whole), convert(true, narrow)), (narrow, whole), "{compression:?} of {known:?}");
        }
    }
}
