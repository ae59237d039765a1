//! Builds a program's graph.

use super::*;
use crate::harness::frame;
use crate::managed::THROWING;
use sargasso_ir::nodes::{self, Access, Address, Dispatch, Literal, Reason, Trap};
use sargasso_ir::runtime::{Call, Handler};
use sargasso_ir::{Builder, FunctionId, Label, Location, Loop, NodeId, Path, Probability, Stamp};

const TRAP: Trap = Trap::new(Reason::Constraint);

struct OpenLoop {
    the_loop: Loop,
    /// Where an iteration ends, if the test is at the bottom.
    latch: Option<Label>,
    exit: Label,
}

struct Translator<'a, 'g, 'w> {
    b: &'a mut Builder<'g, 'w>,
    program: &'a Program,
    pointer: NodeId,
    /// The program's variables, then a counter for each open loop.
    variables: Vec<NodeId>,
    loops: Vec<OpenLoop>,
}

fn stamp_of(class: ValueClass) -> Stamp {
    match class {
        ValueClass::I32 => Stamp::I32,
        ValueClass::I64 => Stamp::I64,
        ValueClass::F32 => Stamp::F32,
        ValueClass::F64 => Stamp::F64,
        ValueClass::Narrow => MemoryType::Narrow.stamp(),
        _ => Stamp::REFERENCE,
    }
}

fn access(place: &Place, stored: MemoryType, order: Order) -> Access {
    Access { order, ..Access::plain(stored, Location::Raw(place.region as u32)) }
}

impl Program {
    pub fn build(&self, b: &mut Builder<'_, '_>) {
        let pointer = b.add_parameter(Stamp::I64);
        let stamps = self.variables.iter().map(|&class| stamp_of(class)).enumerate();
        let variables =
            stamps.map(|(index, stamp)| if index < self.parameters { b.add_parameter(stamp) } else { b.zero(&stamp) });
        let mut translator =
            Translator { variables: variables.collect(), b, program: self, pointer, loops: Vec::new() };
        translator.clear_slot();
        translator.block(&self.body);
    }
}

impl Translator<'_, '_, '_> {
    fn slot(&mut self) -> NodeId {
        self.b.add(nodes::StackSlot { key: 0, size: REGION_SIZE as u32 })
    }

    fn clear_slot(&mut self) {
        let start = self.slot();
        let end = self.b.add_constant(start, REGION_SIZE as i64);
        self.b.append(nodes::ZeroMemory { start, end });
    }

    fn block(&mut self, block: &Block) {
        for statement in block {
            if self.b.is_reachable() {
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(variable, value) => self.variables[*variable] = self.value(value),
            Statement::Rotate(ring) => ring.windows(2).for_each(|pair| self.variables.swap(pair[0], pair[1])),
            Statement::Store(place, stored, order, value) => {
                let (address, value) = (self.address(place), self.value(value));
                self.b.write(address, value, access(place, *stored, *order));
            }
            Statement::Modify { cell, stored, operator, operand, cell_first } => {
                let (address, access) = (self.address(cell), access(cell, *stored, Order::Plain));
                let mut operands = [self.b.read(address, access), self.value(operand)];
                operands.rotate_left(usize::from(!cell_first));
                let value = operator.build(self.b, class_of(*stored), &operands);
                self.b.write(address, value, access);
            }
            Statement::Zero(bounds) => self.zero(bounds),
            Statement::Hints(place, order, value) => self.hints(place, *order, value),
            Statement::If(condition, probability, sides) => {
                let condition = self.condition(condition);
                let paths = self.b.branch(condition, Probability::new(*probability));
                self.join(&paths, sides);
            }
            Statement::Switch(value, table, arms) => {
                let value = self.value(value);
                let paths = self.b.switch(value, table.clone());
                self.join(&paths, arms);
            }
            Statement::Loop { count, tests_at_top, repeats, body } => self.repeat(count, *tests_at_top, *repeats, body),
            Statement::Break(inner) => self.leave(*inner),
            Statement::Continue(inner) => self.go_round(*inner),
            Statement::Return(value) => {
                let value = Some(self.value(value));
                self.exit_loops(self.loops.len());
                self.b.append(nodes::Return { value });
            }
            Statement::Managed(statement) => self.managed(statement),
        }
    }

    fn zero(&mut self, bounds: &[Expression; 2]) {
        let [start, end] = self.values(bounds).map(|word| {
            let address =
                self.b.add(Address { index: Some(word), shift: 3, ..Address::at(self.pointer, self.program.bias) });
            self.b.append(nodes::AddressBits { address })
        });
        self.b.append(nodes::ZeroMemory { start, end });
    }

    fn hints(&mut self, place: &Place, order: Order, value: &Expression) {
        let (address, value) = (self.address(place), self.value(value));
        let address = self.b.add(address);
        self.b.append(nodes::Prefetch { address });
        self.b.append(nodes::Blackhole { value });
        match order {
            Order::Plain => {}
            Order::Opaque => _ = self.b.append(nodes::SpinWait),
            order => _ = self.b.append(nodes::Fence { order }),
        }
    }

    /// Builds each block on its path, and goes on where they meet.
    fn join(&mut self, paths: &[Option<Path>], blocks: &[Block]) {
        let (before, mut done) = (self.variables.clone(), Label::default());
        for (&path, block) in paths.iter().zip(blocks) {
            self.variables.clone_from(&before);
            self.b.resume(path);
            self.block(block);
            self.b.jump(&mut done, &self.variables);
        }
        self.bind(done);
    }

    fn bind(&mut self, label: Label) {
        if let Some(values) = self.b.bind(label) {
            self.variables = values.into_vec();
        }
    }

    fn repeat(&mut self, count: &Expression, tests_at_top: bool, repeats: f32, body: &Block) {
        let (count, outer) = (self.value(count), self.variables.len());
        self.variables.push(self.b.i32(0));
        let the_loop = self.b.begin_loop(&self.variables, |_| true);
        self.variables = the_loop.values.to_vec();
        self.loops.push(OpenLoop { the_loop, latch: (!tests_at_top).then(Label::default), exit: Label::default() });
        if tests_at_top {
            self.leave_unless_below(count, repeats);
        }
        self.variables[outer] = self.b.add_constant(self.variables[outer], 1);
        self.block(body);
        self.go_round(0);
        if let Some(latch) = self.loops.last_mut().and_then(|open| open.latch.take()) {
            self.bind(latch);
            self.leave_unless_below(count, repeats);
            self.go_round(0);
        }
        let exit = self.loops.pop().expect("the loop is open").exit;
        self.variables.truncate(outer);
        self.bind(exit);
    }

    fn leave_unless_below(&mut self, count: NodeId, repeats: f32) {
        let goes_on = self.b.add(nodes::Less { x: self.variables[self.variables.len() - 1], y: count });
        let [again, done] = self.b.branch(goes_on, Probability::new(repeats));
        self.b.resume(done);
        self.leave(0);
        self.b.resume(again);
    }

    fn exit_loops(&mut self, count: usize) {
        self.loops.iter().rev().take(count).for_each(|open| self.b.exit_loop(&open.the_loop));
    }

    fn leave(&mut self, inner: usize) {
        self.exit_loops(inner + 1);
        let level = self.loops.len() - 1 - inner;
        self.b.jump(&mut self.loops[level].exit, &self.variables[..self.variables.len() - 1 - inner]);
    }

    fn go_round(&mut self, inner: usize) {
        self.exit_loops(inner);
        let (level, values) = (self.loops.len() - 1 - inner, &self.variables[..self.variables.len() - inner]);
        match &mut self.loops[level] {
            OpenLoop { latch: Some(latch), .. } => self.b.jump(latch, values),
            OpenLoop { the_loop, .. } => self.b.continue_loop(the_loop, values),
        }
    }

    fn managed(&mut self, statement: &Managed) {
        match statement {
            Managed::Guard(condition, state) => {
                let condition = self.condition(condition);
                self.checkpoint(state);
                self.b.guard(condition, TRAP);
            }
            Managed::Exact(variable, operation, operands, state) => {
                self.variables[*variable] = self.exact(*operation, self.program.variables[*variable], operands, state);
            }
            Managed::Safepoint(state) => {
                self.checkpoint(state);
                self.b.append(nodes::Safepoint { state: None });
            }
            Managed::Invoke { result, argument, state, handler } => self.invoke(*result, argument, state, handler),
            Managed::Stub(condition, place, arguments) => {
                let condition = condition.as_ref().map(|condition| self.condition(condition));
                let (address, [a, b, c]) = (self.address(place), self.values(arguments));
                let address = self.b.add(address);
                let arguments = self.b.list(&[address, a, b, c]);
                self.b.append(nodes::StubCall { condition, arguments, stub: STUB, result: Stamp::Void });
            }
            Managed::SafepointStub(variable, arguments, state) => {
                let (arguments, result) = (self.values(arguments), stamp_of(self.program.variables[*variable]));
                self.checkpoint(state);
                let arguments = self.b.list(&arguments);
                self.variables[*variable] = self.b.append(nodes::SafepointCall {
                    state: None,
                    arguments,
                    stub: STUB,
                    result,
                    kills: Location::Any,
                });
            }
        }
    }

    fn exact(&mut self, operation: ExactOp, class: ValueClass, operands: &[Expression; 2], state: &State) -> NodeId {
        let [x, y] = self.values(operands);
        let overflows = self.b.add(nodes::Overflows { x, y, operation });
        let fits = self.b.not(overflows);
        self.checkpoint(state);
        match self.b.guard(fits, TRAP) {
            Some(guard) => self.b.add(nodes::Exact { guard, x, y, operation }),
            None => [Operator::Add, Operator::Sub, Operator::Mul][operation as usize].build(self.b, class, &[x, y]),
        }
    }

    fn invoke(&mut self, result: Variable, argument: &Expression, state: &State, handler: &Option<(Variable, Block)>) {
        let call = Call {
            has_handler: false,
            function: if handler.is_some() { THROWING } else { FunctionId(0) },
            dispatch: Dispatch::Direct,
            arguments: [self.value(argument)][..].into(),
            state: self.state(state),
            result: stamp_of(self.program.variables[result]),
            frequency: 1.0,
        };
        let (mut thrown, mut done, before) = (Label::default(), Label::default(), self.variables.clone());
        let on_throw = if handler.is_some() { Handler::Catch(&mut thrown) } else { Handler::Unwind };
        self.variables[result] = self.b.invoke(&call, on_throw, true).expect("the call has a result");
        self.b.jump(&mut done, &self.variables);
        if let (Some(exception), Some((variable, block))) = (self.b.bind(thrown), handler) {
            self.variables = before;
            self.variables[*variable] = exception[0];
            self.block(block);
            self.b.jump(&mut done, &self.variables);
        }
        self.bind(done);
    }

    fn checkpoint(&mut self, state: &State) {
        let state = self.state(state).expect("a state has a frame");
        self.b.checkpoint(state);
    }

    fn state(&mut self, state: &State) -> Option<NodeId> {
        state.frames.iter().enumerate().rfold(None, |outer, (depth, variables)| {
            let locals = Vec::from_iter(variables.iter().map(|&variable| self.variables[variable]));
            Some(frame(self.b, outer, state.offset + depth as u32, &locals))
        })
    }

    fn condition(&mut self, Condition { comparison, class, operands, negated }: &Condition) -> NodeId {
        let operands = self.values(operands);
        let holds = comparison.build(self.b, *class, operands);
        if *negated { self.b.not(holds) } else { holds }
    }

    fn values<const N: usize>(&mut self, expressions: &[Expression; N]) -> [NodeId; N] {
        expressions.each_ref().map(|expression| self.value(expression))
    }

    fn list(&mut self, expressions: &[Expression]) -> Vec<NodeId> {
        expressions.iter().map(|expression| self.value(expression)).collect()
    }

    fn value(&mut self, expression: &Expression) -> NodeId {
        match expression {
            Expression::Constant(class, bits) => self.constant(*class, *bits),
            Expression::Variable(variable) => self.variables[*variable],
            Expression::Apply(operator, class, operands) => {
                let operands = self.list(operands);
                operator.build(self.b, *class, &operands)
            }
            Expression::Select(condition, sides) => {
                let (condition, [if_true, if_false]) = (self.condition(condition), self.values(sides));
                self.b.add(nodes::Select { condition, if_true, if_false })
            }
            Expression::Load(place, stored, order) => self.load(place, *stored, *order),
            Expression::Atomic(operation, place, stored, operands) => {
                let (address, operands) = (self.address(place), self.list(operands));
                let (address, access) = (self.b.add(address), access(place, *stored, Order::Volatile));
                let (value, expected) = (operands[0], operands.get(1).copied());
                self.b.append(nodes::Atomic { address, value, expected, operation: *operation, access })
            }
            Expression::Call(callee, class, arguments) => {
                let (arguments, target) = (self.list(arguments), self.b.i64(callee.address()));
                let arguments = self.b.list(&arguments);
                self.b.append(nodes::NativeCall { target, arguments, result: stamp_of(*class), kills: Location::None })
            }
        }
    }

    fn constant(&mut self, class: ValueClass, bits: u64) -> NodeId {
        match class {
            ValueClass::I32 => self.b.i32(bits as i32),
            ValueClass::I64 => self.b.i64(bits as i64),
            ValueClass::F32 => self.b.literal(Literal::F32(bits as u32)),
            ValueClass::F64 => self.b.literal(Literal::F64(bits)),
            _ => self.b.zero(&stamp_of(class)),
        }
    }

    fn load(&mut self, place: &Place, stored: MemoryType, order: Order) -> NodeId {
        let address = self.address(place);
        // A reference in memory is not moved with the others, so it matters when it is read.
        if place.region != Region::Frozen || class_of(stored).is_reference() {
            return self.b.read(address, access(place, stored, order));
        }
        let address = self.b.add(address);
        self.b.add(nodes::FloatingRead { address, memory_type: stored, stamp: stored.stamp() })
    }

    fn address(&mut self, Place { region, index, shift, displacement }: &Place) -> Address {
        let (base, start) = match region {
            Region::Heap => (self.pointer, self.program.bias),
            Region::Frozen => (self.pointer, self.program.bias + REGION_SIZE as i32),
            Region::Frame => (self.slot(), 0),
        };
        let index = index.as_ref().map(|index| self.value(index));
        Address { base, index, shift: *shift, displacement: start + displacement }
    }
}
