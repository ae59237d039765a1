//! The sizes of jumps and padding, and everything whose offset depends on them.

use crate::integer::CONDITIONS;
use crate::listing::{Assembled, assemble};
use crate::operands::product;
use fastrand::Rng;
use iced_x86::{Instruction, Mnemonic};
use sargasso_backend::{Site, SiteKind};
use sargasso_backend_x64::assembler::{Assemble, Assembler, Condition, Label, Mem, Size};
use sargasso_backend_x64::registers::RAX;

const SHORT: usize = 2;

/// One part of a piece of code. Labels go by number.
#[derive(Clone, Copy, Debug)]
enum Item {
    Fill(usize),
    Bind(usize),
    Jump(Option<Condition>, usize),
    Align { alignment: u8, ahead: u8 },
}
use Item::*;

/// Assembles the items, each marked with its index, and the end too.
fn lay_out(items: &[Item]) -> Assembled {
    assemble(|a| {
        let labels: Vec<Label> = items.iter().map(|_| a.label()).collect();
        for (&item, mark) in items.iter().zip(0..) {
            a.site(SiteKind::Mark(mark));
            match item {
                Fill(length) => (0..length).for_each(|_| a.ret()),
                Bind(label) => a.bind(labels[label]),
                Jump(None, label) => a.jump(labels[label]),
                Jump(Some(condition), label) => a.jump_if(condition, labels[label]),
                Align { alignment, ahead } => a.align(alignment, ahead),
            }
        }
        a.site(SiteKind::Mark(items.len() as u32));
    })
}

/// Checks that each item's bytes do what it asks for, and returns the jumps.
fn checked_jumps(items: &[Item]) -> Vec<Instruction> {
    let code = lay_out(items);
    let offsets: Vec<u64> = code.sites.iter().map(|site| site.offset.into()).collect();
    let bound = |label| offsets[items.iter().position(|item| matches!(*item, Bind(other) if other == label)).unwrap()];
    let mut instructions = code.instructions().peekable();
    let mut jumps = Vec::new();
    for (&item, span) in items.iter().zip(offsets.windows(2)) {
        let own: Vec<_> = std::iter::from_fn(|| instructions.next_if(|next| next.next_ip() <= span[1])).collect();
        let (length, names) = (span[1] - span[0], Vec::from_iter(own.iter().map(Instruction::mnemonic)));
        assert_eq!(own.iter().map(Instruction::len).sum::<usize>() as u64, length, "{item:?}");
        match item {
            Fill(length) => assert_eq!(names, vec![Mnemonic::Ret; length]),
            Bind(_) => assert_eq!(length, 0),
            Jump(condition, label) => {
                assert_eq!((names, own[0].near_branch_target()), (vec![jump_name(condition)], bound(label)));
                jumps.push(own[0]);
            }
            Align { alignment, ahead } => {
                assert!(length < alignment.into() && names.iter().all(|&name| name == Mnemonic::Nop));
                assert_eq!((span[1] + u64::from(ahead)) % u64::from(alignment), 0);
            }
        }
    }
    assert_eq!(offsets.last(), Some(&(code.bytes.len() as u64)));
    jumps
}

fn jump_name(condition: Option<Condition>) -> Mnemonic {
    CONDITIONS.iter().find(|known| Some(known.0) == condition).map_or(Mnemonic::Jmp, |(_, names)| names[0])
}

fn jump_lengths(items: &[Item]) -> Vec<usize> {
    checked_jumps(items).iter().map(Instruction::len).collect()
}

#[test]
fn a_jump_is_short_exactly_as_far_as_a_byte_reaches() {
    for condition in Condition::ALL.map(Some).into_iter().chain([None]) {
        let near = if condition.is_some() { 6 } else { 5 };
        for (gap, length) in [(0, SHORT), (127, SHORT), (128, near), (70_000, near)] {
            assert_eq!(jump_lengths(&[Jump(condition, 0), Fill(gap), Bind(0)]), [length], "forward over {gap}");
        }
        for (gap, length) in [(0, SHORT), (126, SHORT), (127, near), (70_000, near)] {
            assert_eq!(jump_lengths(&[Bind(0), Fill(gap), Jump(condition, 0)]), [length], "backward over {gap}");
        }
    }
}

#[test]
fn jumps_over_each_other_stay_short_if_both_can() {
    let crossing = |gap| jump_lengths(&[Bind(0), Jump(None, 1), Fill(gap), Jump(None, 0), Fill(1), Bind(1)]);
    assert_eq!(crossing(124), [SHORT, SHORT]);
    assert_eq!(crossing(125), [5, 5]);
}

/// Each jump spans the next, and reaches only while that is short. The last one spans `last_gap` bytes.
fn chain(links: usize, last_gap: usize) -> Vec<Item> {
    let mut items = vec![Jump(None, 0), Fill(125)];
    for link in 1..links {
        items.extend([Jump(None, link), Bind(link - 1), Fill(125)]);
    }
    items.extend([Fill(last_gap - 125), Bind(links - 1)]);
    items
}

#[test]
fn one_jump_that_grows_takes_its_chain_with_it() {
    for links in [2, 5, 11, 12, 13, 14, 200] {
        assert_eq!(jump_lengths(&chain(links, 127)), vec![SHORT; links]);
        assert_eq!(jump_lengths(&chain(links, 128)), vec![5; links]);
    }
}

#[test]
fn a_chain_leaves_other_jumps_short() {
    let items = [chain(5, 128), vec![Bind(5), Jump(None, 5)]].concat();
    assert_eq!(jump_lengths(&items), [5, 5, 5, 5, 5, SHORT]);
}

#[test]
fn padding_counts_toward_a_jumps_distance() {
    let over = |gap| jump_lengths(&[Jump(None, 0), Fill(gap), Align { alignment: 16, ahead: 0 }, Fill(1), Bind(0)]);
    assert_eq!((over(111), over(126), over(127)), (vec![SHORT], vec![SHORT], vec![5]));
    // The first jump grows, which moves the second's padding to the next boundary.
    let padding = Align { alignment: 32, ahead: 0 };
    let behind = |gap| jump_lengths(&[Jump(None, 0), Jump(None, 1), Fill(gap), padding, Bind(1), Fill(200), Bind(0)]);
    assert_eq!((behind(121), behind(122)), (vec![5, SHORT], vec![5, 5]));
}

fn random_items(rng: &mut Rng, padded: bool) -> Vec<Item> {
    let labels = rng.usize(1..8);
    let mut items: Vec<_> = (0..labels).map(Bind).collect();
    items.extend(
        (0..rng.usize(1..12)).map(|_| Jump(rng.choice(Condition::ALL).filter(|_| rng.bool()), rng.usize(..labels))),
    );
    items.extend((0..rng.usize(..12)).map(|_| Fill(rng.usize(..64))));
    items.extend((0..4 * usize::from(padded)).map(|_| Align { alignment: 1 << rng.u8(..=5), ahead: rng.u8(..20) }));
    rng.shuffle(&mut items);
    items
}

#[test]
fn random_jumps_are_near_only_where_they_must_be() {
    for seed in 0..3000 {
        for jump in checked_jumps(&random_items(&mut Rng::with_seed(seed), false)) {
            let distance = jump.near_branch_target() as i64 - jump.next_ip() as i64;
            let if_short = if distance < 0 { distance + (jump.len() - SHORT) as i64 } else { distance };
            assert_eq!(jump.len() == SHORT, i8::try_from(if_short).is_ok(), "seed {seed}");
        }
    }
}

#[test]
fn random_jumps_reach_their_labels_across_padding() {
    let lengths = (0..3000).flat_map(|seed| jump_lengths(&random_items(&mut Rng::with_seed(seed), true)));
    assert_eq!(std::collections::BTreeSet::from_iter(lengths), [SHORT, 5, 6].into());
}

#[test]
fn nops_of_up_to_eight_bytes_are_one_instruction() {
    for length in 0..=40 {
        let code = assemble(|a| a.nop(length));
        let names: Vec<_> = code.instructions().map(|instruction| instruction.mnemonic()).collect();
        assert_eq!((code.bytes.len(), names), (length, vec![Mnemonic::Nop; length.div_ceil(8)]));
    }
}

#[test]
fn sites_and_handlers_move_with_the_code_and_come_in_order() {
    for (gap, jump_length) in [(10, 2), (200, 5)] {
        let code = assemble(|a| {
            let handler = a.label();
            a.jump(handler);
            a.site(SiteKind::Mark(7));
            a.call_patchable();
            let returns = a.here();
            a.nop(gap);
            a.bind(handler);
            a.site(SiteKind::Mark(8));
            a.handle_exceptions(returns, handler);
        });
        let handler = jump_length + 5 + gap as u32;
        let sites = [
            (jump_length, SiteKind::Mark(7)),
            (jump_length + 5, SiteKind::Handler(handler)),
            (handler, SiteKind::Mark(8)),
        ];
        assert_eq!(code.sites, sites.map(|(offset, kind)| Site { offset, kind }));
    }
}

/// The `N` bytes that the marked instruction addresses, `skipped` bytes on.
fn addressed<const N: usize>(code: &Assembled, mark: u32, skipped: usize) -> (usize, [u8; N]) {
    let start = code.instruction_at(code.marked(mark)).ip_rel_memory_address() as usize;
    (start, *code.bytes[start + skipped..].first_chunk().expect("the data is in the code"))
}

/// Takes the address of `place` under a mark, and then has a jump that may grow.
fn refer(a: &mut Assembler, mark: u32, place: Mem, gap: usize) {
    let past = a.label();
    a.site(SiteKind::Mark(mark));
    a.lea(Size::Qword, RAX, place);
    a.jump(past);
    a.nop(gap);
    a.bind(past);
}

#[test]
fn constants_are_aligned_and_hold_their_bits() {
    let bits = |mark: u32| u128::from(mark % 50).wrapping_mul(0x0123_4567_89ab_cdef_fedc_ba98_7654_3211);
    let code = assemble(|a| {
        for mark in 0..120 {
            let place = a.constant(bits(mark));
            refer(a, mark, place, 3 * mark as usize);
        }
    });
    for mark in 0..120 {
        let (start, bytes) = addressed(&code, mark, 0);
        assert_eq!((start % 16, u128::from_le_bytes(bytes)), (0, bits(mark)));
    }
}

#[test]
fn equal_constants_are_shared() {
    let mut a = Assembler::default();
    let places = [1, 1 << 64 | 1, 1].map(|bits| a.constant(bits));
    assert!(places[0] == places[2] && places[0] != places[1]);
    assert_eq!(Assembled::from(&mut a).bytes.len(), 32);
}

#[test]
fn jump_tables_hold_the_distances_to_their_targets() {
    const TABLES: [&[u32]; 2] = [&[2, 0, 0, 1, 2], &[1, 2, 0]];
    for (gap, has_constant) in product([1, 130], [false, true]) {
        let code = assemble(|a| {
            let targets = [(); 3].map(|()| a.label());
            for (entries, mark) in TABLES.into_iter().zip(10..) {
                let table = a.label();
                a.jump_table(table, entries.iter().map(|&target| targets[target as usize]).collect());
                refer(a, mark, Mem::Label(table), gap);
            }
            for (target, mark) in targets.into_iter().zip(0..) {
                let place = if has_constant { a.constant(u128::MAX) } else { Mem::Label(target) };
                a.bind(target);
                refer(a, mark, place, gap);
            }
        });
        for (entries, mark) in TABLES.into_iter().zip(10..) {
            for (index, &target) in entries.iter().enumerate() {
                let (table, entry) = addressed(&code, mark, 4 * index);
                assert_eq!((table % 4, table as i32 + i32::from_le_bytes(entry)), (0, code.marked(target) as i32));
            }
        }
    }
}

#[test]
fn a_reset_assembler_keeps_nothing() {
    let fill = |a: &mut Assembler, bits| {
        let (table, start, place) = (a.label(), a.here(), a.constant(bits));
        refer(a, 0, place, bits as usize);
        a.jump_table(table, vec![start]);
        a.zero_vector(sargasso_backend_x64::registers::SCRATCH);
    };
    let reused = assemble(|a| {
        fill(a, 200);
        a.reset();
        fill(a, 3);
    });
    assert_eq!(reused, assemble(|a| fill(a, 3)));
}

#[test]
#[should_panic = "never bound"]
fn a_jump_to_an_unbound_label_is_refused() {
    assemble(|a| {
        let nowhere = a.label();
        a.jump(nowhere);
    });
}
