//! Folding never changes a value, and it reaches the normal forms that later phases expect.

mod expressions;
mod normal_forms;

use crate::support::evaluator::{Exit, Run, assert_runs};
use crate::support::meaning::{Meaning, Value};
use crate::support::{all, build, finish, for_seeds, random};
use expressions::{Expressions, Input};
use fastrand::Rng;
use sargasso_ir::nodes::Divide;
use sargasso_ir::{Builder, IntStamp, NodeId};

type Generator = for<'a, 'g, 'w> fn(&mut Expressions<'a, 'g, 'w>) -> NodeId;

const INTEGERS: Generator = |expressions| expressions.integer();
const FLOATS: Generator = |expressions| expressions.floating();

fn inputs(rng: &mut Rng) -> Vec<Input> {
    let floats = [32, 64].map(|bits| Input::float(rng, bits));
    [32, 32, 64, 64].map(|bits| Input::int(rng, bits)).into_iter().chain(floats).collect()
}

/// The parameters have their stamps from the start, so nodes fold before they exist.
fn fold_while_building(b: &mut Builder<'_, '_>, rng: &mut Rng, generator: Generator) {
    let inputs = inputs(rng);
    let parameters: Vec<_> = inputs.iter().map(|input| b.add_parameter(input.stamp)).collect();
    let cases = Expressions::new(b, rng, &inputs, &parameters).finish(generator);
    assert_runs(b, cases);
}

/// The parameters get their stamps when the graph is complete, so rules meet operands that are not in normal form.
fn fold_afterwards(b: &mut Builder<'_, '_>, rng: &mut Rng, generator: Generator) {
    let inputs = inputs(rng);
    let narrow: Vec<_> = inputs.iter().map(|input| b.add_parameter(input.stamp)).collect();
    let wide: Vec<_> = inputs.iter().map(|input| b.add_parameter(input.stamp.unrestricted())).collect();
    let cases = Expressions::new(b, rng, &inputs, &wide).finish(generator);
    wide.into_iter().zip(narrow).for_each(|(wide, narrow)| b.replace(wide, narrow));
    b.canonicalize();
    assert_runs(b, cases);
}

#[test]
fn integers_fold_soundly_while_they_are_built() {
    for_seeds(8000, |rng| build(|b| fold_while_building(b, rng, INTEGERS)));
}

#[test]
fn integers_fold_soundly_when_their_inputs_change() {
    for_seeds(8000, |rng| build(|b| fold_afterwards(b, rng, INTEGERS)));
}

#[test]
fn floats_fold_soundly_while_they_are_built() {
    for_seeds(2000, |rng| build(|b| fold_while_building(b, rng, FLOATS)));
}

#[test]
fn floats_fold_soundly_when_their_inputs_change() {
    for_seeds(1000, |rng| build(|b| fold_afterwards(b, rng, FLOATS)));
}

/// A wrong multiplier shows first at the largest multiples of the divisor, and just beside them.
fn hard_dividends(dividends: IntStamp, divisor: i64) -> impl Iterator<Item = i64> {
    let multiples = [dividends.min(), dividends.max()].map(|end| end.wrapping_div(divisor).wrapping_mul(divisor));
    let centres = [0, divisor, dividends.min(), dividends.max()].into_iter().chain(multiples);
    centres.flat_map(|centre| [-1, 0, 1].map(|step| centre.wrapping_add(step))).filter(move |&x| dividends.contains(x))
}

fn check_division(dividends: IntStamp, divisor: i64, signed: bool, remainder: bool) {
    build(|b| {
        let (x, y) = (b.add_parameter(dividends.into()), b.int(dividends.bits(), divisor));
        let division = Divide { x, y, signed, remainder };
        let result = b.append(division);
        finish(b, result);
        assert!(!signed || all::<Divide>(b).is_empty(), "a division by {divisor} is left");
        let case = |dividend| {
            let value = |id| Value::of_width(dividends.bits(), if id == x { dividend } else { divisor });
            ([value(x)], Run { observed: vec![], exit: Exit::Return(Some(division.meaning(&value))) })
        };
        assert_runs(b, hard_dividends(dividends, divisor).map(case));
    });
}

#[test]
fn division_by_a_constant_is_exact() {
    for_seeds(3000, |rng| {
        let bits = random::pick(rng, &[32, 64]);
        let dividends = random::pick(rng, &[IntStamp::any(bits), IntStamp::non_negative(bits)]);
        let divisor = Some(random::int(rng, bits)).filter(|&divisor| divisor != 0).unwrap_or(7);
        check_division(dividends, divisor, rng.bool(), rng.bool());
    });
}

#[test]
fn division_by_the_ends_of_the_range_is_exact() {
    for all in [32, 64].map(IntStamp::any) {
        for (signed, remainder) in [(true, true), (true, false), (false, true), (false, false)] {
            for divisor in [all.min(), all.min() + 1, -1, 1, all.max()] {
                check_division(all, divisor, signed, remainder);
            }
        }
    }
}
