//! Random structured programs over 32-bit variables, and what they do.

use super::evaluator::{Exit, Run};
use super::meaning::Value;
use super::random;
use fastrand::Rng;

pub const VARIABLES: usize = 3;
pub type Arguments = [i32; VARIABLES];

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Variable(usize),
    Constant(i32),
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Add,
    Sub,
    And,
    /// Deoptimizes on overflow.
    ExactMul,
    /// Deoptimizes on zero.
    Remainder,
}

#[derive(Debug)]
pub enum Test {
    Equals(Operand, Operand),
    Less(Operand, Operand),
    Not(Box<Test>),
    /// It goes through a flag, as an inlined predicate does.
    Both(Box<Test>, Box<Test>),
}

#[derive(Debug)]
pub enum Statement {
    Assign(usize, Operation, Operand, Operand),
    Observe(Operand),
    Guard(Test),
    /// Assigns what [`callee`] returns, or runs the handler if it throws.
    Call(usize, Operand, Option<Vec<Statement>>),
    If(Test, Vec<Statement>, Vec<Statement>),
    /// The last arm is the default.
    Switch(Operand, Vec<Vec<Statement>>),
    /// Repeats as often as the operand's two low bits say.
    Repeat(Operand, Vec<Statement>),
    /// Leaves so many loops besides the innermost.
    Break(usize),
    Continue,
    Return(Operand),
}

/// Its variables start as its arguments, and it returns the first unless it has left before.
#[derive(Debug)]
pub struct Program(pub Vec<Statement>);

/// The function that every call runs. It throws for a multiple of four.
pub fn callee(argument: i32) -> Option<i32> {
    (argument & 3 != 0).then(|| argument.wrapping_add(5))
}

fn number(rng: &mut Rng) -> i32 {
    if rng.u8(..4) == 0 { random::int(rng, 32) as i32 } else { rng.i32(-1..5) }
}

pub fn arguments(rng: &mut Rng) -> Arguments {
    [(); VARIABLES].map(|()| number(rng))
}

fn operand(rng: &mut Rng) -> Operand {
    if rng.u8(..3) == 0 { Operand::Constant(number(rng)) } else { Operand::Variable(rng.usize(..VARIABLES)) }
}

fn test(rng: &mut Rng) -> Test {
    match rng.u8(..8) {
        0 | 1 => Test::Equals(operand(rng), operand(rng)),
        2 => Test::Not(test(rng).into()),
        3 => Test::Both(test(rng).into(), test(rng).into()),
        _ => Test::Less(operand(rng), operand(rng)),
    }
}

fn block(rng: &mut Rng, depth: u32, loops: usize) -> Vec<Statement> {
    let mut statements: Vec<_> = (0..rng.u32(..=depth + 1)).map(|_| statement(rng, depth, loops)).collect();
    statements.extend(match rng.u8(..16) {
        0 => Some(Statement::Return(operand(rng))),
        1..=3 if loops > 0 => Some(Statement::Break(rng.usize(..loops))),
        4 if loops > 0 => Some(Statement::Continue),
        _ => None,
    });
    statements
}

fn statement(rng: &mut Rng, depth: u32, loops: usize) -> Statement {
    use Operation::*;
    let (target, inner) = (rng.usize(..VARIABLES), |rng: &mut Rng| block(rng, depth - 1, loops));
    match rng.u8(..if depth == 0 { 8 } else { 16 }) {
        0..=4 => {
            let operation = random::pick(rng, &[Add, Add, Sub, And, And, ExactMul, Remainder]);
            Statement::Assign(target, operation, operand(rng), operand(rng))
        }
        5 | 6 => Statement::Observe(operand(rng)),
        7 if rng.bool() => Statement::Guard(Test::Not(test(rng).into())),
        7 => Statement::Call(target, operand(rng), None),
        8 => Statement::Call(target, operand(rng), Some(inner(rng))),
        9 => Statement::Switch(operand(rng), (0..rng.u8(1..5)).map(|_| inner(rng)).collect()),
        10 | 11 => Statement::Repeat(operand(rng), block(rng, depth - 1, loops + 1)),
        _ => Statement::If(test(rng), inner(rng), inner(rng)),
    }
}

impl Program {
    pub fn random(rng: &mut Rng) -> Self {
        Self((0..4).map(|_| statement(rng, 3, 0)).collect())
    }

    /// The arguments as values, with what the program does for them.
    pub fn case(&self, arguments: Arguments) -> ([Value; VARIABLES], Run) {
        let mut machine = Machine { variables: arguments, observed: vec![] };
        let exit = match machine.block(&self.0) {
            Err(Jump::Exit(exit)) => exit,
            _ => Exit::Return(Some(Value::I32(machine.variables[0]))),
        };
        (arguments.map(Value::I32), Run { observed: machine.observed, exit })
    }
}

enum Jump {
    Break(usize),
    Continue,
    Exit(Exit),
}

struct Machine {
    variables: Arguments,
    observed: Vec<Value>,
}

impl Machine {
    fn value(&self, operand: Operand) -> i32 {
        match operand {
            Operand::Variable(index) => self.variables[index],
            Operand::Constant(value) => value,
        }
    }

    fn holds(&self, test: &Test) -> bool {
        match test {
            Test::Equals(x, y) => self.value(*x) == self.value(*y),
            Test::Less(x, y) => self.value(*x) < self.value(*y),
            Test::Not(test) => !self.holds(test),
            Test::Both(first, second) => self.holds(first) && self.holds(second),
        }
    }

    fn trap(&self) -> Jump {
        Jump::Exit(Exit::Deoptimize(self.variables.map(Value::I32).into()))
    }

    fn block(&mut self, statements: &[Statement]) -> Result<(), Jump> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Jump> {
        match statement {
            Statement::Assign(target, operation, x, y) => self.variables[*target] = self.operate(*operation, *x, *y)?,
            Statement::Observe(value) => self.observed.push(Value::I32(self.value(*value))),
            Statement::Guard(test) => self.holds(test).then_some(()).ok_or_else(|| self.trap())?,
            Statement::Call(target, argument, handler) => match callee(self.value(*argument)) {
                Some(result) => self.variables[*target] = result,
                None => self.block(handler.as_ref().ok_or(Jump::Exit(Exit::Unwind))?)?,
            },
            Statement::If(test, then, otherwise) => self.block(if self.holds(test) { then } else { otherwise })?,
            Statement::Switch(value, arms) => self.block(&arms[(self.value(*value) as usize).min(arms.len() - 1)])?,
            Statement::Repeat(count, body) => self.repeat(self.value(*count) & 3, body)?,
            Statement::Break(outer) => return Err(Jump::Break(*outer)),
            Statement::Continue => return Err(Jump::Continue),
            Statement::Return(value) => return Err(Jump::Exit(Exit::Return(Some(Value::I32(self.value(*value)))))),
        }
        Ok(())
    }

    fn operate(&self, operation: Operation, x: Operand, y: Operand) -> Result<i32, Jump> {
        let (x, y) = (self.value(x), self.value(y));
        let result = match operation {
            Operation::Add => Some(x.wrapping_add(y)),
            Operation::Sub => Some(x.wrapping_sub(y)),
            Operation::And => Some(x & y),
            Operation::ExactMul => x.checked_mul(y),
            Operation::Remainder => (y != 0).then(|| x.wrapping_rem(y)),
        };
        result.ok_or_else(|| self.trap())
    }

    fn repeat(&mut self, count: i32, body: &[Statement]) -> Result<(), Jump> {
        for _ in 0..count {
            match self.block(body) {
                Ok(()) | Err(Jump::Continue) => {}
                Err(Jump::Break(0)) => break,
                Err(Jump::Break(outer)) => return Err(Jump::Break(outer - 1)),
                Err(exit) => return Err(exit),
            }
        }
        Ok(())
    }
}
