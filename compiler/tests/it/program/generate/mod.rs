//! Random programs. They always end, and keep to their memory.

mod expressions;

use super::*;
use fastrand::Rng;
use sargasso_ir::Probability;
use sargasso_ir::ValueClass::*;

const CLASSES: [ValueClass; 6] = [I32, I64, F32, F64, Reference, Narrow];
const PROBABILITIES: [f32; 7] = [0.000_01, 0.001, 0.1, 0.5, 0.5, 0.9, 0.999];
const ORDERS: [Order; 5] = [Order::Plain, Order::Opaque, Order::Acquire, Order::Release, Order::Volatile];
const MAX_PARAMETERS: usize = 13;
const MAX_NESTING: usize = 4;

struct Generator {
    rng: Rng,
    variables: Vec<ValueClass>,
    result: ValueClass,
    /// Every operator that may be used, with the classes of its first operand and its result.
    operators: Vec<(Operator, ValueClass, ValueClass)>,
    is_managed: bool,
    /// Programs with few calls keep values in registers for longer.
    has_calls: bool,
    statements_left: usize,
    nesting: usize,
    loops: usize,
    next_offset: u32,
}

/// The program with this seed.
pub fn generate(seed: u64, is_managed: bool, has_fma: bool) -> Program {
    let mut rng = Rng::with_seed(seed);
    let variables = variables(&mut rng);
    let numbers = CLASSES[..4].iter().flat_map(|&class| Operator::all(class).into_iter().map(move |it| (it, class)));
    let usable = numbers.filter(|&(operator, _)| has_fma || operator != Operator::FusedMultiplyAdd);
    let mut generator = Generator {
        variables,
        result: CLASSES[rng.usize(..5)],
        operators: usable.map(|(operator, class)| (operator, class, operator.signature(class).1)).collect(),
        is_managed,
        has_calls: rng.bool(),
        statements_left: rng.usize(4..60),
        nesting: 0,
        loops: 0,
        next_offset: STUB + 1,
        rng,
    };
    generator.program()
}

/// One of each class, and up to three times as many as there are registers.
fn variables(rng: &mut Rng) -> Vec<ValueClass> {
    let favoured = [&CLASSES[..], &[I32, I64], &[F32, F64], &[I64, Reference, Narrow]][rng.usize(..4)];
    let most = [4, 16, 44][rng.usize(..3)];
    let mut variables =
        Vec::from_iter((0..rng.usize(..most)).filter_map(|_| rng.choice(favoured).copied()).chain(CLASSES));
    rng.shuffle(&mut variables);
    variables
}

impl Generator {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn one_in(&mut self, chances: u8) -> bool {
        self.rng.u8(..chances) == 0
    }

    /// It starts by loading most of its variables, and ends by storing most.
    fn program(&mut self) -> Program {
        let parameters = self.rng.usize(..=MAX_PARAMETERS.min(self.variables.len()));
        let cell = |variable| Place { region: Region::Heap, index: None, shift: 0, displacement: 8 * variable as i32 };
        let mut body = Block::new();
        for variable in self.most_of(parameters..self.variables.len()) {
            let load = Expression::Load(cell(variable), whole(self.variables[variable]), Order::Plain);
            body.push(Statement::Assign(variable, load));
        }
        while self.statements_left > 0 {
            body.push(self.statement());
        }
        for variable in self.most_of(0..self.variables.len()) {
            let class = self.variables[variable];
            let value = Expression::Apply(Operator::Canonical, class, vec![Expression::Variable(variable)]);
            body.push(Statement::Store(cell(variable), whole(class), Order::Plain, value));
        }
        body.push(Statement::Return(self.expression(self.result, 2)));
        let bias = self.pick(&[0, 0, -128, -256, 1 << 20, i32::MIN + 4096, i32::MAX - 4095]);
        Program { variables: self.variables.clone(), parameters, bias, body, result: self.result }
    }

    fn most_of(&mut self, variables: std::ops::Range<Variable>) -> Vec<Variable> {
        variables.filter(|_| !self.one_in(8)).collect()
    }

    fn any_variable(&mut self) -> Variable {
        self.rng.usize(..self.variables.len())
    }

    fn variables_of(&self, class: ValueClass) -> Vec<Variable> {
        (0..self.variables.len()).filter(|&variable| self.variables[variable] == class).collect()
    }

    fn variable(&mut self, class: ValueClass) -> Variable {
        self.pick(&self.variables_of(class))
    }

    fn block(&mut self, most: usize) -> Block {
        self.nesting += 1;
        let block = (0..self.rng.usize(..=most).min(self.statements_left)).map(|_| self.statement()).collect();
        self.nesting -= 1;
        block
    }

    /// A block that may end by jumping away.
    fn arm(&mut self, most: usize) -> Block {
        let mut block = self.block(most);
        match self.rng.u8(..24) {
            0 => block.push(Statement::Return(self.expression(self.result, 1))),
            1..4 if self.loops > 0 => block.push(Statement::Break(self.rng.usize(..self.loops))),
            4..7 if self.loops > 0 => block.push(Statement::Continue(self.rng.usize(..self.loops))),
            _ => {}
        }
        block
    }

    fn statement(&mut self) -> Statement {
        self.statements_left = self.statements_left.saturating_sub(1);
        let can_nest = self.nesting < MAX_NESTING;
        match self.rng.u8(..40) {
            0..5 if can_nest => Statement::If(self.condition(2), self.pick(&PROBABILITIES), [self.arm(4), self.arm(2)]),
            5..9 if can_nest => self.repeat(),
            9 if can_nest => self.switch(),
            10..13 => self.rotation(),
            13..16 => self.store(),
            16..18 => self.modification(),
            18 if self.rng.bool() => Statement::Zero([self.bounded(I32, 3, 2), self.offset_by(I32, 15, 3)]),
            19 => {
                let class = self.pick(&CLASSES);
                Statement::Hints(self.place(1, 1), self.pick(&ORDERS), self.expression(class, 1))
            }
            20..28 if self.is_managed => Statement::Managed(self.managed()),
            _ => {
                let variable = self.any_variable();
                Statement::Assign(variable, self.expression(self.variables[variable], 3))
            }
        }
    }

    fn repeat(&mut self) -> Statement {
        let count =
            if self.rng.bool() { self.bounded(I32, 3, 1) } else { Expression::Constant(I32, self.rng.u64(..5)) };
        self.loops += 1;
        let body = self.block(7);
        self.loops -= 1;
        Statement::Loop { count, tests_at_top: self.rng.bool(), repeats: self.pick(&PROBABILITIES[1..]), body }
    }

    /// Dense, sparse or in clusters, and with a value that is often at or beside a key.
    fn switch(&mut self) -> Statement {
        let (arms, first) = (self.rng.u32(1..7), self.pick(&[0, 1, -5, 1000, i32::MIN, i32::MAX - 15]));
        let stride = self.pick(&[1, 1, 1, 3, 1000, 0x0800_0001]);
        let mut keys = Vec::from_iter((0..30).map(|step| first.wrapping_add(i32::wrapping_mul(step, stride))));
        let share = self.rng.f32();
        keys.retain(|_| self.rng.f32() < share);
        keys.sort_unstable();
        let table = SwitchTable {
            cases: keys.into_iter().map(|key| (key, self.rng.u32(..arms))).collect(),
            default: self.rng.u32(..arms),
            probabilities: (0..arms).map(|_| Probability::new(self.pick(&PROBABILITIES))).collect(),
        };
        let with = |operator, x, y: i32| {
            Expression::Apply(operator, I32, vec![x, Expression::Constant(I32, (y as u32).into())])
        };
        let steps = with(Operator::Mul, self.bounded(I32, 31, 2), stride);
        let near_keys = with(Operator::Add, steps, first.wrapping_sub(self.pick(&[0, 0, 1])));
        let value = if self.one_in(5) { self.expression(I32, 1) } else { near_keys };
        Statement::Switch(value, table.into(), (0..arms).map(|_| self.arm(2)).collect())
    }

    fn rotation(&mut self) -> Statement {
        let member = self.any_variable();
        let mut ring = self.variables_of(self.variables[member]);
        self.rng.shuffle(&mut ring);
        ring.truncate(self.pick(&[2, 2, 3, 5, 40]));
        Statement::Rotate(ring)
    }

    fn store(&mut self) -> Statement {
        let class = self.pick(&CLASSES);
        let (stored, value) = (self.memory_type(class), self.expression(class, 2));
        let order = self.pick(&[Order::Plain, Order::Plain, Order::Plain, Order::Release, Order::Volatile]);
        Statement::Store(self.writable(1, 1), stored, order, Expression::Apply(Operator::Canonical, class, vec![value]))
    }

    fn modification(&mut self) -> Statement {
        use Operator::{Add, And, Mul, Or, Sub, Xor};
        let class = self.pick(&[I32, I64]);
        Statement::Modify {
            cell: self.writable(1, 1),
            stored: self.memory_type(class),
            operator: self.pick(&[Add, Sub, And, Or, Xor, Mul]),
            operand: self.expression(class, 1),
            cell_first: !self.one_in(3),
        }
    }

    /// Traps are rare, as each ends the run.
    fn managed(&mut self) -> Managed {
        match self.rng.u8(..12) {
            0 => Managed::Guard(self.likely_condition(), self.state()),
            1 => {
                let (class, operation) =
                    (self.pick(&[I32, I64]), self.pick(&[ExactOp::Add, ExactOp::Sub, ExactOp::Mul]));
                let right = if self.rng.bool() { self.bounded(class, 3, 1) } else { self.expression(class, 0) };
                Managed::Exact(self.variable(class), operation, [self.expression(class, 1), right], self.state())
            }
            2..5 if self.has_calls => Managed::Invoke {
                result: self.any_variable(),
                argument: self.expression(I64, 1),
                state: self.state(),
                handler: (self.nesting < MAX_NESTING && self.rng.bool())
                    .then(|| (self.variable(Reference), self.arm(2))),
            },
            5 | 6 => {
                let (condition, place) = (self.rng.bool().then(|| self.condition(1)), self.place(1, 1));
                let arguments = [I32, F64, I64].map(|class| self.expression(class, 1));
                Managed::Stub(condition, Place { region: Region::Heap, ..place }, arguments)
            }
            7 => {
                let arguments = crate::managed::STUB_PARAMETERS.map(|class| self.expression(class, 1));
                Managed::SafepointStub(self.any_variable(), arguments, self.state())
            }
            _ => Managed::Safepoint(self.state()),
        }
    }

    fn state(&mut self) -> State {
        let (offset, depth) = (self.next_offset, self.rng.u32(1..4));
        self.next_offset += depth;
        let frames = (0..depth).map(|_| (0..self.rng.usize(..8)).map(|_| self.any_variable()).collect());
        State { offset, frames: frames.collect() }
    }
}
