//! Builds a function with Sargasso.

use super::program::*;
use super::{Compiled, Compiler};
use sargasso::{FunctionBuilder, Jit, Place, Type, Variable};

impl Compiler for Jit {
    fn compile(&mut self, steps: &[Step]) -> anyhow::Result<Compiled> {
        let function = Jit::compile::<fn(*mut i64) -> i64>(self, "subject", |b| {
            let variables = std::array::from_fn(|index| b.variable(b.load(Type::I64, word(b, 8 * index as i32))));
            build(b, &variables, steps);
            b.ret(variables[1..].iter().fold(b.get(variables[0]), |all, &next| b.xor(all, next)));
        })?;
        let code = function.code().expect("it is defined");
        let (entry, size) = (code.entry_point().expect("it needs nothing of the JIT"), code.instructions().len());
        Ok(Compiled { entry, size, _owner: Some(code) })
    }
}

fn word(b: &FunctionBuilder, offset: i32) -> Place {
    Place::at(b.parameter(0)).offset(offset.into())
}

fn build(b: &FunctionBuilder, variables: &[Variable; VARIABLES], steps: &[Step]) {
    for step in steps {
        match *step {
            Step::Update(variable, operator, source) => {
                let (x, y) = (
                    variables[variable],
                    match source {
                        Source::Variable(other) => b.get(variables[other]),
                        Source::Constant(constant) => b.value(constant),
                        Source::Memory(offset) => b.load(Type::I64, word(b, offset)),
                    },
                );
                b.set(
                    x,
                    match operator {
                        Operator::Add => b.add(x, y),
                        Operator::Sub => b.sub(x, y),
                        Operator::Mul => b.mul(x, y),
                        Operator::Xor => b.xor(x, y),
                        Operator::Rotate => b.rotate_left(x, y),
                    },
                );
            }
            Step::Store(offset, variable) => b.store(word(b, offset), variables[variable]),
            Step::If([x, y], [ref then, ref otherwise]) => {
                b.if_else(
                    b.lt(variables[x], variables[y]),
                    || build(b, variables, then),
                    || build(b, variables, otherwise),
                );
            }
            Step::Repeat(count, ref body) => b.for_range(0, b.and(variables[count], 3), |_| build(b, variables, body)),
            Step::Switch(variable, ref cases) => {
                let (value, keys) = (b.cast(variables[variable], Type::U32), Vec::from_iter(0..cases.len() as i64));
                let build_case =
                    |case: Option<usize>| case.into_iter().for_each(|case| build(b, variables, &cases[case]));
                b.switch(b.rem(value, cases.len() as u32), &keys, build_case);
            }
        }
    }
}
