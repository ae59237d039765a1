//! The functions that both compilers build. Every operation feeds the result, so none is dead.

use fastrand::Rng;

pub const VARIABLES: usize = 12;
/// The words of memory that a function uses. Its variables begin as the first of them.
pub const WORDS: usize = 64;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Shape {
    Straight,
    Branchy,
    Loopy,
    Switch,
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Xor,
    Rotate,
}

#[derive(Clone, Copy)]
pub enum Source {
    Variable(usize),
    Constant(i64),
    Memory(i32),
}

pub enum Step {
    /// `variable = variable operator source`.
    Update(usize, Operator, Source),
    Store(i32, usize),
    /// Whether one variable is less than another chooses between the two.
    If([usize; 2], [Vec<Step>; 2]),
    /// It runs as often as the variable's two low bits say.
    Repeat(usize, Vec<Step>),
    /// The variable, modulo the number of cases, chooses one.
    Switch(usize, Vec<Vec<Step>>),
}

/// A function of about this many operations, in which a load, a comparison and a branch each count as one.
pub fn generate(shape: Shape, operations: usize, seed: u64) -> Vec<Step> {
    let mut generator = Generator { rng: Rng::with_seed(seed), left: operations as isize, shape };
    if matches!(shape, Shape::Switch) {
        let cases = std::iter::from_fn(|| (generator.left > 0).then(|| generator.steps(3, 0))).collect();
        return vec![Step::Switch(0, cases)];
    }
    generator.steps(operations, 0)
}

struct Generator {
    rng: Rng,
    left: isize,
    shape: Shape,
}

impl Generator {
    fn steps(&mut self, most: usize, depth: u32) -> Vec<Step> {
        std::iter::from_fn(|| (self.left > 0).then(|| self.step(depth))).take(most).collect()
    }

    fn step(&mut self, depth: u32) -> Step {
        let variable = self.rng.usize(..VARIABLES);
        let (other, offset) =
            ((variable + self.rng.usize(1..VARIABLES)) % VARIABLES, 8 * self.rng.i32(0..WORDS as i32));
        let (nests, length) = (depth < 3 && self.rng.u32(..3 + 2 * depth) == 0, self.rng.usize(1..6));
        let operator =
            [Operator::Add, Operator::Sub, Operator::Mul, Operator::Xor, Operator::Rotate][self.rng.usize(..5)];
        let (cost, step) = match (self.shape, self.rng.u8(..8)) {
            (Shape::Branchy, _) if nests => {
                (2, Step::If([variable, other], [length, length / 2].map(|most| self.steps(most, depth + 1))))
            }
            (Shape::Loopy, _) if nests => (4, Step::Repeat(variable, self.steps(length + 1, depth + 1))),
            (_, 0) => (1, Step::Store(offset, variable)),
            (_, 1) => (2, Step::Update(variable, operator, Source::Memory(offset))),
            (_, 2 | 3) => (1, Step::Update(variable, operator, Source::Constant(self.rng.i64(1..1000) | 1))),
            _ => (1, Step::Update(variable, operator, Source::Variable(other))),
        };
        self.left -= cost;
        step
    }
}
