//! What a program means.

use super::operator::exact;
use super::*;
use crate::callees::scramble;
use crate::machine::mask;
use crate::managed::{STUB_PARAMETERS, Sighting, invoked, moved};

/// Everything that a run lets its caller and its host see.
#[derive(PartialEq, Debug)]
pub struct Outcome {
    pub result: u64,
    pub sightings: Vec<Sighting>,
    pub memory: Vec<u8>,
}

/// Why a block did not run to its end.
enum Exit {
    Break(usize),
    Continue(usize),
    Return(u64),
}

type Flow = Result<(), Exit>;

struct Evaluator<'a> {
    classes: &'a [ValueClass],
    variables: Vec<u64>,
    /// The regions, in order.
    memory: Vec<u8>,
    /// Where compiled code has the heap.
    address: u64,
    sightings: Vec<Sighting>,
}

impl Program {
    /// Runs on a copy of `memory`. It panics at any access outside a region.
    pub fn evaluate(&self, arguments: &[u64], memory: &[u8]) -> Outcome {
        let mut evaluator = Evaluator {
            classes: &self.variables,
            variables: [arguments, &vec![0; self.variables.len() - arguments.len()]].concat(),
            memory: [memory, &[0; REGION_SIZE]].concat(),
            address: memory.as_ptr() as u64,
            sightings: Vec::new(),
        };
        let Err(Exit::Return(result)) = evaluator.block(&self.body) else { panic!("the program does not return") };
        let Evaluator { sightings, memory: after, .. } = evaluator;
        Outcome { result: canonical(self.result, result), sightings, memory: after[..memory.len()].into() }
    }
}

impl Evaluator<'_> {
    fn block(&mut self, block: &Block) -> Flow {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Flow {
        match statement {
            Statement::Assign(variable, value) => self.variables[*variable] = self.value(value),
            Statement::Rotate(ring) => ring.windows(2).for_each(|pair| self.variables.swap(pair[0], pair[1])),
            Statement::Store(place, stored, _, value) => {
                let (offset, bits) = (self.offset(place), self.value(value));
                self.store(offset, *stored, bits);
            }
            Statement::Modify { cell, stored, operator, operand, cell_first } => {
                let offset = self.offset(cell);
                let mut operands = [self.load(offset, *stored), self.value(operand)];
                operands.rotate_left(usize::from(!cell_first));
                self.store(offset, *stored, operator.evaluate(class_of(*stored), &operands));
            }
            Statement::Zero(bounds) => {
                let [start, end] = self.values(bounds).map(|word| 8 * word as usize);
                self.memory[..REGION_SIZE][start..end].fill(0);
            }
            Statement::Hints(place, _, value) => _ = (self.offset(place), self.value(value)),
            Statement::If(condition, _, [then, otherwise]) => {
                let side = if self.holds(condition) { then } else { otherwise };
                return self.block(side);
            }
            Statement::Switch(value, table, arms) => {
                let key = self.value(value) as i32;
                let arm = table.cases.iter().find(|case| case.0 == key).map_or(table.default, |case| case.1);
                return self.block(&arms[arm as usize]);
            }
            Statement::Loop { count, tests_at_top, body, .. } => {
                let count = self.value(count).max(u64::from(!tests_at_top));
                return self.repeat(count, body);
            }
            Statement::Break(inner) => return Err(Exit::Break(*inner)),
            Statement::Continue(inner) => return Err(Exit::Continue(*inner)),
            Statement::Return(value) => return Err(Exit::Return(self.value(value))),
            Statement::Managed(statement) => return self.managed(statement),
        }
        Ok(())
    }

    fn repeat(&mut self, count: u64, body: &Block) -> Flow {
        for _ in 0..count {
            match self.block(body) {
                Ok(()) | Err(Exit::Continue(0)) => {}
                Err(Exit::Break(0)) => break,
                Err(Exit::Break(inner)) => return Err(Exit::Break(inner - 1)),
                Err(Exit::Continue(inner)) => return Err(Exit::Continue(inner - 1)),
                returned => return returned,
            }
        }
        Ok(())
    }

    fn managed(&mut self, statement: &Managed) -> Flow {
        match statement {
            Managed::Guard(condition, state) => self.holds(condition).then_some(()).ok_or_else(|| self.trap(state))?,
            Managed::Exact(variable, operation, operands, state) => {
                let result = exact(*operation, self.classes[*variable], self.values(operands));
                self.variables[*variable] = result.ok_or_else(|| self.trap(state))?;
            }
            Managed::Safepoint(state) => self.stop(state),
            Managed::Invoke { result, argument, state, handler } => {
                let outcome = invoked(self.value(argument), handler.is_some());
                self.stop(state);
                match (outcome, handler) {
                    (Err(exception), Some((variable, block))) => {
                        self.variables[*variable] = exception;
                        return self.block(block);
                    }
                    (Ok(bits) | Err(bits), _) => self.variables[*result] = bits & mask(self.classes[*result]),
                }
            }
            Managed::Stub(condition, place, arguments) => {
                let is_called = condition.as_ref().is_none_or(|condition| self.holds(condition));
                let (pointer, [a, b, c]) = (self.address + self.offset(place) as u64, self.values(arguments));
                if is_called {
                    self.call_stub([pointer, a, b, c]);
                }
            }
            Managed::SafepointStub(result, arguments, state) => {
                let arguments = self.values(arguments);
                let hash = self.call_stub(arguments);
                self.stop(state);
                self.variables[*result] = hash & mask(self.classes[*result]);
            }
        }
        Ok(())
    }

    fn call_stub(&mut self, arguments: [u64; 4]) -> u64 {
        let seen: Vec<_> =
            STUB_PARAMETERS.into_iter().zip(arguments).map(|(class, bits)| canonical(class, bits)).collect();
        self.sightings.push((STUB, seen.clone()));
        seen.into_iter().fold(1, scramble)
    }

    fn trap(&mut self, state: &State) -> Exit {
        self.stop(state);
        Exit::Return(0)
    }

    fn stop(&mut self, state: &State) {
        self.variables.iter_mut().zip(self.classes).for_each(|(bits, &class)| *bits = moved(class, *bits));
        for (frame, offset) in state.frames.iter().zip(state.offset..) {
            let values = frame.iter().map(|&variable| canonical(self.classes[variable], self.variables[variable]));
            self.sightings.push((offset, values.collect()));
        }
    }

    fn holds(&mut self, Condition { comparison, class, operands, negated }: &Condition) -> bool {
        comparison.evaluate(*class, self.values(operands)) != *negated
    }

    fn values<const N: usize>(&mut self, expressions: &[Expression; N]) -> [u64; N] {
        expressions.each_ref().map(|expression| self.value(expression))
    }

    fn list(&mut self, expressions: &[Expression]) -> Vec<u64> {
        expressions.iter().map(|expression| self.value(expression)).collect()
    }

    fn value(&mut self, expression: &Expression) -> u64 {
        match expression {
            Expression::Constant(_, bits) => *bits,
            Expression::Variable(variable) => self.variables[*variable],
            Expression::Apply(operator, class, operands) => operator.evaluate(*class, &self.list(operands)),
            Expression::Select(condition, sides) => {
                let holds = self.holds(condition);
                self.values(sides)[usize::from(!holds)]
            }
            Expression::Load(place, stored, _) => {
                let offset = self.offset(place);
                self.load(offset, *stored)
            }
            Expression::Atomic(operation, place, stored, operands) => {
                let (offset, operands) = (self.offset(place), self.list(operands));
                let old = self.load(offset, *stored);
                let new = match operation {
                    AtomicOp::Add => old.wrapping_add(operands[0]),
                    AtomicOp::CompareExchange if old != operands[1] => old,
                    AtomicOp::Exchange | AtomicOp::CompareExchange => operands[0],
                };
                self.store(offset, *stored, new);
                old
            }
            Expression::Call(callee, class, arguments) => callee.apply(&self.list(arguments)) & mask(*class),
        }
    }

    fn offset(&mut self, Place { region, index, shift, displacement }: &Place) -> usize {
        let scaled = index.as_ref().map_or(0, |index| self.value(index) << shift);
        let offset = scaled.wrapping_add_signed((*displacement).into()) as usize;
        assert!(offset <= REGION_SIZE - 8, "the place is outside its region");
        *region as usize * REGION_SIZE + offset
    }

    fn load(&self, offset: usize, stored: MemoryType) -> u64 {
        let bits =
            self.memory[offset..][..stored.size() as usize].iter().rfold(0, |bits, &low| bits << 8 | u64::from(low));
        match stored {
            MemoryType::I8 => (bits as i8 as u32).into(),
            MemoryType::I16 => (bits as i16 as u32).into(),
            _ => bits,
        }
    }

    fn store(&mut self, offset: usize, stored: MemoryType, bits: u64) {
        let size = stored.size() as usize;
        self.memory[offset..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
}
