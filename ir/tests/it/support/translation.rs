//! A front end for the random programs.

use super::program::{Operand, Operation, Program, Statement, Test, VARIABLES};
use super::{TRAP, call, checkpoint, dense_table, finish, parameters};
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::Handler;
use sargasso_ir::{Builder, Label, Loop, NodeId, Path, Probability, Stamp};

impl Program {
    /// Builds the program as a whole function, and returns its parameters.
    pub fn build(&self, b: &mut Builder<'_, '_>) -> [NodeId; VARIABLES] {
        let variables = parameters(b);
        let mut translator = Translator { b, variables, loops: vec![] };
        translator.block(&self.0);
        finish(translator.b, translator.variables[0]);
        variables
    }
}

struct OpenLoop {
    the_loop: Loop,
    /// The number of rounds that are left after this one.
    remaining: NodeId,
    done: Label,
}

struct Translator<'a, 'g, 'w> {
    b: &'a mut Builder<'g, 'w>,
    variables: [NodeId; VARIABLES],
    loops: Vec<OpenLoop>,
}

impl Translator<'_, '_, '_> {
    fn value(&mut self, operand: Operand) -> NodeId {
        match operand {
            Operand::Variable(index) => self.variables[index],
            Operand::Constant(value) => self.b.i32(value),
        }
    }

    fn condition(&mut self, test: &Test) -> NodeId {
        match test {
            Test::Equals(x, y) | Test::Less(x, y) => {
                let (x, y) = (self.value(*x), self.value(*y));
                if matches!(test, Test::Less(..)) { self.b.add(Less { x, y }) } else { self.b.add(Equals { x, y }) }
            }
            Test::Not(test) => {
                let condition = self.condition(test);
                self.b.not(condition)
            }
            Test::Both(first, second) => self.both([first, second]),
        }
    }

    fn both(&mut self, tests: [&Test; 2]) -> NodeId {
        let (mut done, no, yes) = (Label::default(), self.b.i32(0), self.b.i32(1));
        for test in tests {
            let holds = self.condition(test);
            let fails = self.b.not(holds);
            self.b.jump_if(fails, Probability::EVEN, &mut done, &[no]);
        }
        self.b.jump(&mut done, &[yes]);
        let flag = self.b.bind(done).map_or(no, |values| values[0]);
        self.b.equals_constant(flag, 1)
    }

    fn block(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(target, operation, x, y) => self.variables[*target] = self.operate(*operation, *x, *y),
            Statement::Observe(value) => {
                let value = self.value(*value);
                self.b.append(Blackhole { value });
            }
            Statement::Guard(test) => {
                let condition = self.condition(test);
                self.guard(condition);
            }
            Statement::Call(target, argument, handler) => self.call(*target, *argument, handler.as_deref()),
            Statement::If(test, then, otherwise) => self.branch(test, [then, otherwise]),
            Statement::Switch(value, arms) => {
                let value = self.value(*value);
                let paths = self.b.switch(value, dense_table(&vec![0.25; arms.len()]));
                self.arms(&paths, |this, arm| this.block(&arms[arm]));
            }
            Statement::Repeat(count, body) => self.repeat(*count, body),
            Statement::Break(outer) => self.leave(*outer),
            Statement::Continue => self.go_round(),
            Statement::Return(value) => {
                let value = self.value(*value);
                finish(self.b, value);
            }
        }
    }

    fn guard(&mut self, condition: NodeId) -> Option<NodeId> {
        checkpoint(self.b, &self.variables);
        self.b.guard(condition, TRAP)
    }

    fn operate(&mut self, operation: Operation, x: Operand, y: Operand) -> NodeId {
        let (x, y) = (self.value(x), self.value(y));
        match operation {
            Operation::Add => self.b.add(Add { x, y }),
            Operation::Sub => self.b.add(Sub { x, y }),
            Operation::And => self.b.add(And { x, y }),
            Operation::ExactMul => {
                let overflows = self.b.add(Overflows { x, y, operation: ExactOp::Mul });
                let fits = self.b.not(overflows);
                match self.guard(fits) {
                    Some(guard) => self.b.add(Exact { guard, x, y, operation: ExactOp::Mul }),
                    None => self.b.add(Mul { x, y }),
                }
            }
            Operation::Remainder => {
                let is_zero = self.b.equals_constant(y, 0);
                let divides = self.b.not(is_zero);
                self.guard(divides);
                self.b.append(Divide { x, y, signed: true, remainder: true })
            }
        }
    }

    /// A comparison with a constant narrows the variable on each side.
    fn branch(&mut self, test: &Test, sides: [&[Statement]; 2]) {
        let condition = self.condition(test);
        let paths = self.b.branch(condition, Probability::new(0.3));
        self.arms(&paths, |this, side| {
            if let Test::Less(Operand::Variable(index), Operand::Constant(limit @ -99..)) = *test {
                let facts = [Stamp::i32_range(i32::MIN, limit - 1), Stamp::i32_range(limit, i32::MAX)];
                this.variables[index] = this.b.assume(this.variables[index], facts[side]);
            }
            this.block(sides[side]);
        });
    }

    fn arms(&mut self, paths: &[Option<Path>], arm: impl Fn(&mut Self, usize)) {
        let (before, mut done) = (self.variables, Label::default());
        for (index, &path) in paths.iter().enumerate() {
            self.variables = before;
            self.b.resume(path);
            arm(self, index);
            self.b.jump(&mut done, &self.variables);
        }
        self.bind(done);
    }

    fn bind(&mut self, label: Label) {
        if let Some(values) = self.b.bind(label) {
            self.variables.copy_from_slice(&values);
        }
    }

    fn call(&mut self, target: usize, argument: Operand, handler: Option<&[Statement]>) {
        let (call, mut thrown) = (call(&[self.value(argument)], None), Label::default());
        let on_throw = if handler.is_some() { Handler::Catch(&mut thrown) } else { Handler::Unwind };
        let result = self.b.invoke(&call, on_throw, false).unwrap();
        let returned = self.b.suspend();
        self.b.bind(thrown);
        let paths = [returned, self.b.suspend()];
        self.arms(&paths, |this, arm| match arm {
            0 => this.variables[target] = result,
            _ => this.block(handler.unwrap_or_default()),
        });
    }

    fn repeat(&mut self, count: Operand, body: &[Statement]) {
        let count = self.value(count);
        let count = self.b.and_constant(count, 3);
        let the_loop = self.b.begin_loop(&[&self.variables[..], &[count]].concat(), |_| true);
        self.variables.copy_from_slice(&the_loop.values[..VARIABLES]);
        let count = the_loop.values[VARIABLES];
        let (is_done, remaining) = (self.b.equals_constant(count, 0), self.b.add_constant(count, -1));
        self.loops.push(OpenLoop { the_loop, remaining, done: Label::default() });
        let [done, again] = self.b.branch(is_done, Probability::new(0.2));
        self.b.resume(done);
        self.leave(0);
        self.b.resume(again);
        self.block(body);
        self.go_round();
        let done = self.loops.pop().unwrap().done;
        self.bind(done);
    }

    fn go_round(&mut self) {
        let OpenLoop { the_loop, remaining, .. } = self.loops.last().unwrap();
        self.b.continue_loop(the_loop, &[&self.variables[..], &[*remaining]].concat());
    }

    fn leave(&mut self, outer: usize) {
        let outermost = self.loops.len() - 1 - outer;
        self.loops[outermost..].iter().rev().for_each(|open| self.b.exit_loop(&open.the_loop));
        self.b.jump(&mut self.loops[outermost].done, &self.variables);
    }
}
