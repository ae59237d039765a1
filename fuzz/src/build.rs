//! Hands a function to the builder.

use crate::heap::{ARRAY, ARRAYS, LENGTH, LINK, OBJECT, OBJECTS};
use crate::operators::{constant, with_one_nan};
use crate::program::*;
use crate::world::{self, NATIVE_PARAMETERS};
use sargasso::{FieldId, FunctionBuilder, Place, Reference, Signature, Type, Value, Variable};

/// What a function can call.
pub struct Callees<'a> {
    pub functions: &'a [sargasso::Function],
    /// Makes the closure with a signature.
    pub host: &'a dyn Fn(Signature) -> sargasso::Function,
    pub escape: &'a sargasso::Function<fn(Reference)>,
}

pub fn build(b: &FunctionBuilder<'_, '_>, function: &Function, callees: &Callees<'_>) {
    let initial = |(index, &ty)| if index < function.parameters { b.parameter(3 + index) } else { constant(b, ty, 0) };
    let variables = function.variables.iter().enumerate().map(|variable| b.variable(initial(variable))).collect();
    let slot = b.stack_slot(REGION_SIZE as u32);
    if uses_slot(&function.body) {
        (0..REGION_SIZE as i64).step_by(8).for_each(|offset| b.store(Place::at(slot).offset(offset), 0_u64));
    }
    if function.is_inlinable {
        b.inline_always();
    }
    let object = |index| b.variable(if index == 0 { b.parameter(2) } else { new(b, index) });
    let objects = (0..OBJECTS + ARRAYS).filter(|_| function.has_objects).map(object).collect();
    Translator { b, function, callees, variables, objects, slot, fuel: b.variable(FUEL) }.statement(&function.body);
    b.ret(constant(b, function.result, 0));
}

fn new(b: &FunctionBuilder<'_, '_>, variable: usize) -> Value {
    if variable < OBJECTS { b.new_object(OBJECT) } else { b.new_array(ARRAY, LENGTH as i32) }
}

fn uses_slot(node: &Node) -> bool {
    use Op::*;
    matches!(node.op, Load(cell) | Store(cell) | Swap(cell) | AtomicAdd(cell) | CompareExchange(cell) if cell.region == REGIONS)
        || node.children.iter().any(uses_slot)
}

struct Translator<'a, 'g, 'w> {
    b: &'a FunctionBuilder<'g, 'w>,
    function: &'a Function,
    callees: &'a Callees<'a>,
    variables: Vec<Variable>,
    objects: Vec<Variable>,
    slot: Value,
    fuel: Variable,
}

impl Translator<'_, '_, '_> {
    fn expression(&self, node: &Node) -> Value {
        let (b, ty) = (self.b, node.ty());
        if let (Op::Choose, [condition, then, otherwise]) = (&node.op, &node.children[..]) {
            return b.choose(self.expression(condition), || self.expression(then), || self.expression(otherwise));
        }
        let values: Vec<_> = node.children.iter().map(|child| self.expression(child)).collect();
        match (&node.op, &values[..]) {
            (&Op::Constant(word), _) => constant(b, ty, word),
            (&Op::Get(variable), _) => b.get(self.variables[variable]),
            (Op::Unary(operator), &[x]) => operator.build(b, x, ty),
            (Op::Binary(operator), &[x, y]) => operator.build(b, x, y),
            (Op::Checked(operator), &[x, y]) => operator.build(b, x, y),
            (Op::Select, &[condition, x, y]) => b.select(condition, x, y),
            (&Op::Load(cell), &[index]) => b.load(ty, self.place(cell, index, ty)),
            (&Op::Swap(cell), &[index, new]) => b.atomic_swap(self.place(cell, index, ty), new),
            (&Op::AtomicAdd(cell), &[index, x]) => b.atomic_add(self.place(cell, index, ty), x),
            (&Op::CompareExchange(cell), &[index, old, new]) => {
                b.compare_exchange(self.place(cell, index, ty), old, new)
            }
            (&Op::Call(callee), _) => self.call(callee, &values, ty),
            (&Op::Object(ObjectOp::Get(array, _)), &[index]) => {
                b.load_element(ty, self.objects[array], b.and(index, 3))
            }
            (&Op::Object(ObjectOp::Get(object, field)), _) => b.load_field(self.objects[object], FieldId(field as u32)),
            (&Op::Object(ObjectOp::AreSame(first, second)), _) => b.eq(self.objects[first], self.objects[second]),
            _ => unreachable!("it is no expression"),
        }
    }

    fn place(&self, Cell { region, offset, is_named }: Cell, index: Value, ty: Type) -> Place {
        let (base, start) =
            if region == REGIONS { (self.slot, 0) } else { (self.b.parameter(0), region * REGION_SIZE) };
        let place = Place::at(base).index(self.b.and(index, 3), ty.size()).offset((start + offset) as i64);
        if is_named { place.region(region as u16) } else { place }
    }

    fn call(&self, callee: Callee, own: &[Value], result: Type) -> Value {
        let (b, functions) = (self.b, self.callees.functions);
        let object = self.objects.get(1).map_or(b.parameter(2), |&variable| b.get(variable));
        let [with_memory, with_all] =
            [&[b.parameter(0)][..], &[b.parameter(0), b.parameter(1), object]].map(|first| [first, own].concat());
        match callee {
            Callee::Host => {
                let signature = Signature::new(with_memory.iter().map(|value| value.ty()), result);
                b.call(&(self.callees.host)(signature), with_memory)
            }
            Callee::Native => {
                let signature = Signature::new([&[Type::Pointer], NATIVE_PARAMETERS].concat(), Type::I16);
                b.call_address(world::native as *const u8, &signature, with_memory)
            }
            Callee::Direct(index) => b.call(&functions[index], with_all),
            Callee::Indirect(index) => {
                b.call_indirect(b.function_pointer(&functions[index]), functions[index].signature(), with_all)
            }
        }
    }

    fn frame(&self, live: u64) -> Vec<Option<Value>> {
        let value = |(index, &variable): (usize, _)| (live >> index & 1 != 0).then(|| self.b.get(variable));
        self.variables.iter().chain(&self.objects).enumerate().map(value).collect()
    }

    fn object_statement(&self, op: ObjectOp, children: &[Node]) {
        let (b, objects, link) = (self.b, &self.objects, FieldId(LINK as u32));
        match (op, children) {
            (ObjectOp::Set(array, _), [index, value]) => {
                let (index, value) = (b.and(self.expression(index), 3), self.expression(value));
                b.store_element(objects[array], index, value);
            }
            (ObjectOp::Set(object, field), [value]) => {
                let value = with_one_nan(b, self.expression(value));
                b.store_field(objects[object], FieldId(field as u32), value);
            }
            (ObjectOp::New(variable), _) => b.set(objects[variable], new(b, variable)),
            (ObjectOp::Copy(to, from), _) => b.set(objects[to], objects[from]),
            (ObjectOp::Link(holder, held), _) => b.store_field(objects[holder], link, objects[held]),
            (ObjectOp::Follow(to, from), _) => {
                let next = b.load_field(objects[from], link);
                b.if_then(b.not(b.is_null(next)), || b.set(objects[to], next));
            }
            (ObjectOp::Escape(variable), _) => _ = b.call(self.callees.escape, [objects[variable]]),
            (ObjectOp::Lock(variable), [body]) => b.synchronized(objects[variable], || self.statement(body)),
            _ => unreachable!("it is no statement"),
        }
    }

    fn statements(&self, nodes: &[Node]) {
        nodes.iter().for_each(|node| self.statement(node));
    }

    fn statement(&self, node: &Node) {
        let (b, number) = (self.b, self.function.number());
        match (&node.op, &node.children[..]) {
            (&Op::Set(variable), [value]) => b.set(self.variables[variable], self.expression(value)),
            (&Op::Store(cell), [index, value]) => {
                let (index, stored) = (self.expression(index), self.expression(value));
                b.store(self.place(cell, index, value.ty()), with_one_nan(b, stored));
            }
            (&Op::Object(op), children) => self.object_statement(op, children),
            (Op::Sequence, all) => self.statements(all),
            (&Op::If(share), [condition, then, otherwise]) => {
                let condition = self.expression(condition).with_probability(share);
                b.if_else(condition, || self.statement(then), || self.statement(otherwise));
            }
            (&Op::For(counter, takes_fuel), [start, end, body]) => {
                b.for_range(self.expression(start), self.expression(end), |current| {
                    b.set(self.variables[counter], current);
                    self.round(takes_fuel, body);
                });
            }
            (Op::While, [condition, body]) => b.while_loop(|| self.expression(condition), || self.round(true, body)),
            (Op::Break, _) => b.break_loop(),
            (Op::Continue, _) => b.continue_loop(),
            (Op::Switch(keys), [value, cases @ ..]) => {
                b.switch(self.expression(value), keys, |case| self.statement(&cases[case.unwrap_or(keys.len())]));
            }
            (Op::Blocks(targets), blocks) => self.blocks(targets, blocks),
            (&Op::Checkpoint(State { live, offset }), all) => {
                b.checkpoint(number, offset, self.frame(live));
                self.statements(all);
            }
            (&Op::Inlined(State { live, offset }), all) => {
                b.inlined(number, offset, self.frame(live), || self.statements(all))
            }
            (Op::Guard, [condition]) => b.guard(self.expression(condition), None),
            (Op::Return, [value]) => b.ret(self.expression(value)),
            (Op::Throw, _) => b.throw(b.parameter(1)),
            (Op::TryCatch, [body, handler]) => b.try_catch(|| self.statement(body), |_| self.statement(handler)),
            (Op::Cleanup, [body, cleanup]) => b.with_cleanup(|| self.statement(body), || self.statement(cleanup)),
            _ => unreachable!("it is no statement"),
        }
    }

    fn runs_out_of_fuel(&self) -> Value {
        self.b.set(self.fuel, self.b.sub(self.fuel, 1));
        self.b.lt(self.fuel, 0)
    }

    fn round(&self, takes_fuel: bool, body: &Node) {
        if takes_fuel {
            self.b.if_then(self.runs_out_of_fuel(), || self.b.break_loop());
        }
        self.statement(body);
    }

    fn blocks(&self, targets: &[[usize; 2]], bodies: &[Node]) {
        let b = self.b;
        let blocks: Vec<_> = (0..=targets.len()).map(|_| b.block()).collect();
        b.jump(blocks[0]);
        for ((&block, [then, otherwise]), [body, condition]) in blocks.iter().zip(targets).zip(bodies.as_chunks().0) {
            b.switch_to(block);
            b.jump_if(self.runs_out_of_fuel(), blocks[targets.len()]);
            self.statement(body);
            b.branch(self.expression(condition), blocks[*then], blocks[*otherwise]);
        }
        b.switch_to(blocks[targets.len()]);
    }
}
