//! Random LIR for a machine with very few registers.

use crate::draft::{Draft, OUTGOING_SIZE, PINNED, operand, register_file};
use fastrand::Rng;
use sargasso_backend::*;
use sargasso_ir::ObjectId;
use sargasso_ir::ValueClass::{self, *};

const CLASSES: [ValueClass; 12] = [I32, I32, I64, I64, Reference, Reference, Narrow, F32, F64, V128, V256, V512];
const MAX_NESTING: usize = 4;
/// The null reference, which is every function's first value.
pub const NULL: Value = Value(1);

/// A block that others jump to, with its parameters.
type Target = (usize, Vec<Value>);

struct OpenLoop {
    header: Target,
    /// The blocks that leave it, each with the values that it can use and whether it is cold.
    exits: Vec<(usize, Vec<Value>, bool)>,
}

struct Generator {
    rng: Rng,
    draft: Draft,
    registers: RegisterSet,
    /// The values whose definitions dominate the current place.
    scope: Vec<Value>,
    /// The latest frame in this scope, for states to share.
    frame: Option<u32>,
    loops: Vec<OpenLoop>,
    frequency: f32,
    is_cold: bool,
    nesting: usize,
    steps_left: usize,
}

/// The function and the registers with this seed.
pub fn generate(seed: u64) -> (Lir, RegisterFile) {
    let (mut rng, mut draft) = (Rng::with_seed(seed), Draft::default());
    let registers = register_file(rng.u8(2..=10), rng.u8(2..=6));
    let given = [
        (Reference, Origin::Constant(Constant::Bits(0))),
        (Reference, Origin::Constant(Constant::Object(ObjectId(0)))),
        (I32, Origin::Constant(Constant::Bits(7))),
        (F64, Origin::Constant(Constant::Bits(7))),
        (I64, Origin::Constant(Constant::FrameAddress(0))),
        (I64, Origin::Pinned(PINNED)),
    ];
    let mut generator = Generator {
        scope: given.map(|(class, origin)| draft.lir.add_value(class, origin)).into(),
        draft,
        registers: registers.allocatable,
        frame: None,
        loops: Vec::new(),
        frequency: 1.0,
        is_cold: false,
        nesting: 0,
        steps_left: rng.usize(5..80),
        rng,
    };
    while generator.steps_left > 0 {
        generator.step();
    }
    generator.plain_instruction(false);
    (generator.draft.finish(), registers)
}

impl Generator {
    fn one_in(&mut self, chances: u8) -> bool {
        self.rng.u8(..chances) == 0
    }

    fn step(&mut self) {
        self.steps_left = self.steps_left.saturating_sub(1);
        match self.rng.u8(..20) {
            0..3 if self.nesting < MAX_NESTING => self.fork(),
            3 | 4 if self.nesting < MAX_NESTING => self.repeat(),
            5 if !self.loops.is_empty() => self.side_exit(),
            6 | 7 => {
                let result = self.call();
                self.scope.extend(result);
            }
            _ => self.plain_instruction(true),
        }
    }

    fn steps(&mut self, most: usize) {
        self.nesting += 1;
        (0..self.rng.usize(..=most).min(self.steps_left)).for_each(|_| self.step());
        self.nesting -= 1;
    }

    /// Recent values are the likeliest, so that lifetimes of all lengths come up.
    fn old_value(&mut self) -> Value {
        let oldest = if self.rng.bool() { 0 } else { self.scope.len() - 4 };
        self.scope[self.rng.usize(oldest..self.scope.len())]
    }

    fn new_value(&mut self) -> Value {
        self.draft.value(CLASSES[self.rng.usize(..CLASSES.len())])
    }

    /// Takes a register for `value` out of `pool`.
    fn claim(&mut self, pool: &mut RegisterSet, value: Value) -> Option<Register> {
        let fitting = *pool & RegisterSet::for_class(self.draft.lir.class(value));
        self.rng.choice(Vec::from_iter(fitting.iter())).inspect(|&register| pool.set(register, false))
    }

    fn some_registers(&mut self, share: f32) -> RegisterSet {
        RegisterSet::of(&Vec::from_iter(self.registers.iter().filter(|_| self.rng.f32() < share)))
    }

    /// Each operand claims a register of its own, so that the instruction never needs more than there are.
    fn plain_instruction(&mut self, has_results: bool) {
        let clobbers = if self.one_in(8) { self.some_registers(0.3) } else { RegisterSet::EMPTY };
        let (mut pool, mut operands) = (self.registers - clobbers, Vec::new());
        let counts = [self.rng.usize(..4), self.rng.usize(..3) / 2, self.rng.usize(..3) / 2, self.rng.usize(1..4) / 2];
        let accesses = [Access::Use, Access::LateUse, Access::Temp, Access::Def].into_iter().zip(counts);
        for access in accesses.flat_map(|(access, count)| vec![access; count]).chain([Access::Def]) {
            let is_use = matches!(access, Access::Use | Access::LateUse);
            let value = if is_use { self.old_value() } else { self.new_value() };
            let constraint = self.claim(&mut pool, value).map(|register| match self.rng.u8(..6) {
                0 => Constraint::Fixed(register),
                1 | 2 if is_use => Constraint::Any,
                _ => Constraint::Register,
            });
            operands.extend(
                constraint.filter(|_| has_results || access != Access::Def).map(|it| operand(value, access, it)),
            );
        }
        let stop = [Stop::Trap, Stop::Safepoint].get(self.rng.usize(..8)).copied().unwrap_or(Stop::Never);
        let state = self.state(stop);
        self.draft.push(&operands, Instruction { clobbers, stop, state, ..Instruction::default() });
        self.scope.extend(operands.iter().filter(|operand| operand.access == Access::Def).map(|operand| operand.value));
    }

    /// Its arguments and its result may share registers with each other and with what it overwrites.
    fn call(&mut self) -> Option<Value> {
        let (mut pool, mut offset, mut operands) = (self.registers, 0, Vec::new());
        for _ in 0..self.rng.usize(..6) {
            let value = self.old_value();
            let end = offset + self.draft.lir.class(value).size().max(8);
            let constraint = if end <= OUTGOING_SIZE && self.one_in(3) {
                Some(Constraint::Outgoing(std::mem::replace(&mut offset, end)))
            } else {
                self.claim(&mut pool, value).map(Constraint::Fixed)
            };
            operands.extend(constraint.map(|constraint| operand(value, Access::Use, constraint)));
        }
        let result = self.rng.bool().then(|| self.new_value());
        if let Some(result) = result {
            let register = self.claim(&mut { self.registers }, result).expect("there are registers of each sort");
            operands.push(operand(result, Access::Def, Constraint::Fixed(register)));
        }
        let (clobbers, stop) = (self.some_registers(0.8), if self.rng.bool() { Stop::Safepoint } else { Stop::Never });
        let state = self.state(stop);
        self.draft.push(&operands, Instruction { clobbers, stop, state, is_call: true, ..Instruction::default() });
        result
    }

    fn state(&mut self, stop: Stop) -> Option<u32> {
        if stop == Stop::Never {
            return None;
        }
        if self.frame.is_none() || !self.one_in(4) {
            let slots = (0..self.rng.usize(..5)).map(|_| if self.one_in(8) { Value::NONE } else { self.old_value() });
            let (values, outer) = (Vec::from_iter(slots), self.frame.filter(|_| self.rng.bool()));
            self.frame = Some(self.draft.frame(outer, &values));
        }
        self.frame
    }

    /// A block with parameters of classes that are in scope.
    fn target(&mut self) -> Target {
        let models = Vec::from_iter((0..self.rng.usize(..8)).map(|_| self.old_value()));
        let parameters = Vec::from_iter(models.into_iter().map(|model| self.draft.value(self.draft.lir.class(model))));
        (self.draft.block(&parameters), parameters)
    }

    fn jump(&mut self, (block, parameters): &Target) {
        let lir = &self.draft.lir;
        let arguments = parameters.iter().map(|&parameter| {
            let fitting = Vec::from_iter(self.scope.iter().filter(|&&value| lir.class(value) == lir.class(parameter)));
            *fitting[self.rng.usize(..fitting.len()).max(self.rng.usize(..fitting.len()))]
        });
        self.draft.jump(*block, &Vec::from_iter(arguments));
    }

    fn enter(&mut self, block: usize, scope: &[Value], frequency: f32, is_cold: bool) {
        (self.scope, self.frequency, self.is_cold) = (scope.into(), frequency, is_cold);
        let is_in_scope = |value| value == Value::NONE || scope.contains(&value);
        self.frame = self.frame.filter(|&frame| self.draft.lir.state_values(Some(frame)).all(is_in_scope));
        self.draft.enter(block, frequency, is_cold);
    }

    fn split(&mut self, ways: usize) -> Vec<usize> {
        let successors = Vec::from_iter((0..ways).map(|_| self.draft.block(&[])));
        self.draft.lead_to(&successors);
        successors
    }

    /// A branch, a switch or a call that can throw, whose sides meet again. One stays as hot as the whole.
    fn fork(&mut self) {
        let result = if self.one_in(4) {
            self.call()
        } else {
            self.plain_instruction(false);
            None
        };
        let (scope, frequency, is_cold) = (self.scope.clone(), self.frequency, self.is_cold);
        let (merge, ways) = (self.target(), 2 + self.rng.usize(..4) / 2);
        let hot = self.rng.usize(..ways);
        for (way, block) in self.split(ways).into_iter().enumerate() {
            let share = if way != hot && self.one_in(3) { 0.001 } else { 0.1 + 0.8 * self.rng.f32() };
            self.enter(block, &scope, frequency * share, is_cold || share < 0.1);
            self.scope.extend(result.filter(|_| way == 0));
            self.steps(4);
            if way != hot && self.one_in(8) { self.plain_instruction(false) } else { self.jump(&merge) }
        }
        self.enter(merge.0, &[scope, merge.1].concat(), frequency, is_cold);
    }

    fn repeat(&mut self) {
        let (scope, frequency, is_cold) = (self.scope.clone(), self.frequency, self.is_cold);
        let header = self.target();
        self.jump(&header);
        let inside = [scope, header.1.clone()].concat();
        self.enter(header.0, &inside, 10.0 * frequency, is_cold);
        let after = self.target();
        self.loops.push(OpenLoop { header: header.clone(), exits: Vec::new() });
        self.steps(4);
        self.exit_here();
        self.steps(4);
        self.jump(&header);
        self.draft.close_loop(header.0);
        for (block, scope, is_cold) in self.loops.pop().expect("the loop is open").exits {
            self.enter(block, &scope, frequency, is_cold);
            self.jump(&after);
        }
        self.enter(after.0, &[inside, after.1].concat(), frequency, is_cold);
    }

    fn exit_here(&mut self) {
        self.plain_instruction(false);
        let (sides, scope) = (self.split(2), self.scope.clone());
        self.enter(sides[0], &scope, self.frequency, self.is_cold);
        self.loops.last_mut().expect("a loop is open").exits.push((sides[1], scope, self.is_cold));
    }

    /// Another way out of the loop, or another way round it.
    fn side_exit(&mut self) {
        if self.rng.bool() {
            return self.exit_here();
        }
        self.plain_instruction(false);
        let (sides, scope, frequency, is_cold) = (self.split(2), self.scope.clone(), self.frequency, self.is_cold);
        let (header, is_rare) = (self.loops[self.loops.len() - 1].header.clone(), self.rng.bool());
        self.enter(sides[0], &scope, frequency / 2.0, is_cold || is_rare);
        self.steps(2);
        self.jump(&header);
        self.enter(sides[1], &scope, frequency / 2.0, is_cold);
    }
}
