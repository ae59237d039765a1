//! Every operation at every pair of edge values, with its operands in registers, in memory and constant.

use crate::harness::{Harness, feature_sets};
use crate::program::*;
use crate::random::compile;
use sargasso_backend::CFunction;
use sargasso_ir::Probability;
use sargasso_ir::ValueClass::{self, *};
use sargasso_ir::nodes::{MemoryType, Order, SwitchTable};

const NUMBERS: [ValueClass; 4] = [I32, I64, F32, F64];

fn cell(word: usize) -> Place {
    Place { region: Region::Heap, index: None, shift: 0, displacement: 8 * word as i32 }
}

fn store(word: usize, class: ValueClass, value: Expression) -> Statement {
    Statement::Store(cell(word), whole(class), Order::Plain, Expression::Apply(Operator::Canonical, class, vec![value]))
}

/// Lists of operands in which at most one is not a parameter.
fn operand_forms(classes: &[ValueClass]) -> Vec<Vec<Vec<Expression>>> {
    let parameters = Vec::from_iter((0..classes.len()).map(Expression::Variable));
    let with = |position: usize, operand| [&parameters[..position], &[operand], &parameters[position + 1..]].concat();
    let mut groups = vec![vec![parameters.clone()]];
    for (position, &class) in classes.iter().enumerate() {
        groups[0].push(with(position, Expression::Load(cell(position), whole(class), Order::Plain)));
        let constants = edge_values(class).into_iter().map(|bits| with(position, Expression::Constant(class, bits)));
        groups.push(constants.collect());
    }
    groups
}

/// All edge values for the first two operands; a third goes round with them.
fn inputs(classes: &[ValueClass]) -> Vec<Vec<u64>> {
    let values = Vec::from_iter(classes.iter().map(|&class| edge_values(class)));
    let (width, count) = (values[0].len(), values.iter().take(2).map(Vec::len).product());
    let indices = |case: usize| [case, case / width, case + case / width];
    (0..count)
        .map(|case| values.iter().zip(indices(case)).map(|(all, index)| all[index % all.len()]).collect())
        .collect()
}

/// Checks a function whose arguments are at the start of its memory too.
fn check_function(harness: &mut Harness, classes: &[ValueClass], mut body: Block, inputs: Vec<Vec<u64>>) {
    body.push(Statement::Return(Expression::Constant(I32, 0)));
    let program = Program { variables: classes.into(), parameters: classes.len(), bias: 0, body, result: I32 };
    let code = compile(harness, &mut CFunction, &program).expect("the function compiles");
    let outcome = check(&program, &code, inputs, |arguments, memory| {
        memory.as_chunks_mut().0.iter_mut().zip(arguments).for_each(|(word, bits)| *word = bits.to_le_bytes());
    });
    assert_eq!(outcome, Ok(()), "{:?} with {:?}", program.body[0], harness.features);
}

/// Has `statement` put its result for each form of the operands in a word of its own.
fn check_forms(harness: &mut Harness, classes: &[ValueClass], statement: impl Fn(usize, Vec<Expression>) -> Statement) {
    for forms in operand_forms(classes) {
        let body = forms.into_iter().zip(classes.len()..).map(|(operands, word)| statement(word, operands));
        check_function(harness, classes, body.collect(), inputs(classes));
    }
}

fn for_each_class(body: impl Fn(&mut Harness, ValueClass)) {
    for features in feature_sets() {
        let mut harness = Harness { features, ..Harness::default() };
        NUMBERS.into_iter().for_each(|class| body(&mut harness, class));
    }
}

#[test]
fn operators() {
    for_each_class(|harness, class| {
        let has_fma = harness.features.fma;
        for operator in Operator::all(class).into_iter().filter(|&it| has_fma || it != Operator::FusedMultiplyAdd) {
            let (classes, result) = operator.signature(class);
            check_forms(harness, &classes, |word, operands| {
                store(word, result, Expression::Apply(operator, class, operands))
            });
        }
    });
}

/// Checks every comparison, plain and negated, as `statement` uses it.
fn check_conditions(statement: impl Fn(usize, Condition) -> Statement) {
    for_each_class(|harness, class| {
        for (comparison, negated) in Comparison::all(class).into_iter().flat_map(|it| [(it, false), (it, true)]) {
            check_forms(harness, &[class; 2], |word, operands| {
                let operands = operands.try_into().expect("there are two");
                statement(word, Condition { comparison, class, operands, negated })
            });
        }
    });
}

#[test]
fn conditions_of_branches() {
    check_conditions(|word, condition| {
        Statement::If(condition, 0.5, [vec![store(word, I32, Expression::Constant(I32, 1))], vec![]])
    });
}

#[test]
fn conditions_of_selects() {
    for (class, sides) in [(I32, [1, 0]), (I64, [u64::MAX, 1 << 40]), (F64, [0.5f64.to_bits(), 0])] {
        let sides = sides.map(|bits| Expression::Constant(class, bits));
        check_conditions(|word, condition| {
            store(word, class, Expression::Select(condition.into(), sides.clone().into()))
        });
    }
}

#[test]
fn switches_at_and_beside_every_key() {
    let clusters = [i32::MIN..=i32::MIN + 9, -4..=4, 1000..=1000, 5000..=5020, i32::MAX - 9..=i32::MAX];
    let shapes: [Vec<i32>; 6] = [
        vec![],
        vec![i32::MIN, i32::MAX],
        (-20..20).filter(|key| key % 7 != 0).collect(),
        (-20..20).map(|key| key * 100_000_007).collect(),
        (i32::MIN..i32::MIN + 40).collect(),
        clusters.into_iter().flatten().collect(),
    ];
    let mut harness = Harness::default();
    for (keys, run) in shapes.iter().flat_map(|keys| [(keys, 1), (keys, 3)]) {
        let cases = keys.iter().zip(0..).map(|(&key, index)| (key, index / run % 9)).collect();
        let probabilities = (0..9).map(|arm| Probability::new(if arm == 2 { 0.9 } else { 0.01 })).collect();
        let arms = (1..=9).map(|arm| vec![store(1, I32, Expression::Constant(I32, arm))]).collect();
        let switch =
            Statement::Switch(Expression::Variable(0), SwitchTable { cases, default: 8, probabilities }.into(), arms);
        let values = keys.iter().chain(&[0, i32::MIN]).flat_map(|key| [-1, 0, 1].map(|step| key.wrapping_add(step)));
        check_function(&mut harness, &[I32], vec![switch], values.map(|value| vec![(value as u32).into()]).collect());
    }
}

/// Such a load is fused into a narrower comparison or extension than its value has.
#[test]
fn narrow_cells_compared_and_extended() {
    let mut harness = Harness::default();
    for stored in [MemoryType::I8, MemoryType::U8, MemoryType::I16, MemoryType::U16] {
        let load = || Expression::Load(cell(0), stored, Order::Plain);
        for comparison in [Comparison::Equals, Comparison::Less, Comparison::Below] {
            let body = edge_values(I32).into_iter().zip(1..).map(|(bits, word)| {
                let operands = [load(), Expression::Constant(I32, bits)];
                let condition = Condition { comparison, class: I32, operands, negated: false };
                Statement::If(condition, 0.5, [vec![store(word, I32, Expression::Constant(I32, 1))], vec![]])
            });
            check_function(&mut harness, &[I32], body.collect(), inputs(&[I32]));
        }
        let extensions = Operator::all(I32).into_iter().filter(|operator| matches!(operator, Operator::Extend { .. }));
        let body = extensions.zip(1..).map(|(operator, word)| {
            store(word, operator.signature(I32).1, Expression::Apply(operator, I32, vec![load()]))
        });
        check_function(&mut harness, &[I32], body.collect(), inputs(&[I32]));
    }
}
