//! The laws of union, intersection and implication.

use crate::support::for_seeds;
use crate::support::hierarchy::{self, Hierarchy, members};
use crate::support::random::{inhabited_stamp, pick};
use sargasso_ir::runtime::Objects;
use sargasso_ir::{FloatStamp, ReferenceStamp, Stamp};

const HOST: &dyn Objects = &Hierarchy;

fn equivalent(a: &Stamp, b: &Stamp) -> bool {
    a.implies(b, HOST) && b.implies(a, HOST)
}

/// The laws that hold for any three stamps of one class.
fn check_order(a: Stamp, b: Stamp, c: Stamp) {
    let context = || format!("{a:?}\n{b:?}\n{c:?}");
    let (union, meet) = (a.union(&b, HOST), a.intersect(&b, HOST));
    assert!(a.implies(&a, HOST) && a.implies(&a.unrestricted(), HOST), "{}", context());
    assert!(a.union(&a, HOST) == a && equivalent(&a.intersect(&a, HOST).unwrap(), &a), "{}", context());
    assert!(a.implies(&union, HOST) && b.implies(&union, HOST), "{}", context());
    assert!(equivalent(&union, &b.union(&a, HOST)), "{}", context());
    assert!(meet.is_none_or(|meet| meet.implies(&a, HOST)), "{}", context());
    assert_eq!(meet.is_some(), b.intersect(&a, HOST).is_some(), "{}", context());
    if a.implies(&b, HOST) {
        assert!(!b.implies(&c, HOST) || a.implies(&c, HOST), "{}", context());
        assert!(union.implies(&b, HOST) && meet.is_some(), "{}", context());
    }
}

fn for_triples(stamps: &[Stamp], check: impl Fn(Stamp, Stamp, Stamp)) {
    stamps.iter().for_each(|&a| stamps.iter().for_each(|&b| stamps.iter().for_each(|&c| check(a, b, c))));
}

#[test]
fn integer_stamps_obey_the_laws() {
    for_seeds(2000, |rng| {
        let bits = pick(rng, &[4, 8, 32, 64]);
        let [a, b, c] = [(); 3].map(|()| inhabited_stamp(rng, bits).0);
        for_triples(&[a, b, a.union(&b), a.union(&b).union(&c)].map(Stamp::Int), check_order);
        assert_eq!((a.union(&b), a.intersect(&b)), (b.union(&a), b.intersect(&a)));
        assert_eq!(a.union(&b).union(&c), a.union(&b.union(&c)));
    });
}

#[test]
fn integer_stamps_combine_as_their_sets_do() {
    for_seeds(5000, |rng| {
        let bits = pick(rng, &[4, 8, 32, 64]);
        let [(a, xs), (b, ys)] = [(); 2].map(|()| inhabited_stamp(rng, bits));
        assert!(xs.iter().all(|&x| a.contains(x)), "{xs:?} of {a}");
        for value in xs.into_iter().chain(ys) {
            let (in_a, in_b) = (a.contains(value), b.contains(value));
            assert!(a.union(&b).contains(value), "{value} of {a} or {b}");
            assert_eq!(a.intersect(&b).is_some_and(|meet| meet.contains(value)), in_a && in_b, "{value}, {a}, {b}");
            assert!(!Stamp::Int(a).implies(&b.into(), HOST) || in_b, "{value} of {a} is not in {b}");
        }
    });
}

#[test]
fn float_stamps_obey_the_laws() {
    for bits in [32, 64] {
        let [number, any] = [false, true].map(|maybe_nan| Stamp::Float(FloatStamp { bits, maybe_nan }));
        for_triples(&[number, any], check_order);
        assert!(!any.implies(&number, HOST));
        assert_eq!((number.union(&any, HOST), any.intersect(&number, HOST)), (any, Some(number)));
    }
}

#[test]
fn reference_stamps_obey_the_laws() {
    for narrow in [false, true] {
        let stamps = hierarchy::stamps().into_iter().map(|stamp| ReferenceStamp { narrow, ..stamp }.into());
        for_triples(&stamps.collect::<Vec<_>>(), check_order);
    }
}

#[test]
fn reference_stamps_combine_as_their_sets_do() {
    for a in hierarchy::stamps() {
        for b in hierarchy::stamps() {
            let (union, meet) = (members(&a.union(&b, HOST)), a.intersect(&b, HOST).map(|meet| members(&meet)));
            let common: Vec<_> = members(&a).into_iter().filter(|member| members(&b).contains(member)).collect();
            assert!(members(&a).iter().chain(&members(&b)).all(|member| union.contains(member)), "{a:?} {b:?}");
            assert_eq!(meet.is_none(), common.is_empty(), "{a:?} {b:?}");
            assert!(meet.is_none_or(|meet| common.iter().all(|member| meet.contains(member))), "{a:?} {b:?}");
            assert_eq!(
                a.implies(&b, HOST),
                common == members(&a) && (a.exact || !b.exact || a == ReferenceStamp::NULL)
            );
        }
    }
}

#[test]
fn stamps_of_different_classes_have_nothing_in_common() {
    let narrow = ReferenceStamp { narrow: true, ..ReferenceStamp::ANY }.into();
    let stamps = [Stamp::I32, Stamp::I64, Stamp::F32, Stamp::F64, Stamp::REFERENCE, narrow, Stamp::Condition];
    for a in stamps {
        for b in stamps.into_iter().filter(|&b| b != a) {
            assert_eq!((a.union(&b, HOST), a.intersect(&b, HOST)), (Stamp::Void, None), "{a:?} {b:?}");
            assert!(!a.implies(&b, HOST), "{a:?} implies {b:?}");
        }
    }
}
