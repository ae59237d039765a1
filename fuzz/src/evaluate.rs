//! Runs a program directly, with no part of the compiler.

use crate::heap::{self, ARRAYS, LINK, OBJECTS, object};
use crate::operators::normal;
use crate::program::*;
use crate::world::{self, EVENTS, Ending, Event, Frame, Memory, Observation};
use sargasso::Type;

/// Why a statement does not go on to the next.
#[derive(Clone, Copy, PartialEq)]
enum Jump {
    Break,
    Continue,
    End(Ending),
}

type Flow<T = ()> = Result<T, Jump>;

pub fn evaluate(program: &Program, arguments: &[u64], memory: Memory) -> Observation {
    let mut bytes: Vec<_> = memory.into_iter().flat_map(u64::to_le_bytes).collect();
    let ending = call(program, 0, heap::allocate(), arguments, &mut bytes);
    let memory = std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index]));
    Observation { ending, events: EVENTS.take(), memory, objects: heap::finish() }
}

fn call(program: &Program, index: usize, first: u64, arguments: &[u64], memory: &mut [u8]) -> Ending {
    let (function, mut variables) = (&program.0[index], arguments.to_vec());
    variables.resize(function.variables.len(), 0);
    let objects =
        std::array::from_fn(|index| if index == 0 || !function.has_objects { first } else { heap::allocate() });
    let (slot, (locks, outer, frames), has_objects) = ([0; _], Default::default(), function.has_objects);
    match (Activation { program, variables, has_objects, objects, locks, memory, slot, fuel: FUEL, outer, frames })
        .statement(&function.body)
    {
        Err(Jump::End(ending)) => ending,
        _ => Ending::Return(0),
    }
}

struct Activation<'a> {
    program: &'a Program,
    variables: Vec<u64>,
    has_objects: bool,
    objects: [u64; OBJECTS + ARRAYS],
    /// The objects whose locks are held, outermost first.
    locks: Vec<u64>,
    memory: &'a mut [u8],
    slot: [u8; REGION_SIZE],
    fuel: i32,
    /// The frames of the calls that are being inlined, outermost first, each with its objects.
    outer: Vec<(Frame, Vec<u64>)>,
    /// Those of the last checkpoint, innermost first.
    frames: Vec<(Frame, Vec<u64>)>,
}

impl Activation<'_> {
    fn expression(&mut self, node: &Node) -> Flow<u64> {
        if let (Op::Choose, [condition, then, otherwise]) = (&node.op, &node.children[..]) {
            return if self.holds(condition)? { self.expression(then) } else { self.expression(otherwise) };
        }
        let values = node.children.iter().map(|child| self.expression(child)).collect::<Flow<Vec<_>>>()?;
        let (ty, operand) = (node.ty(), || node.children[0].ty());
        let word = match (&node.op, &values[..]) {
            (&Op::Constant(word), _) => word,
            (&Op::Get(variable), _) => self.variables[variable],
            (Op::Unary(operator), &[x]) => operator.apply(operand(), x, ty),
            (Op::Binary(operator), &[x, y]) => {
                operator.apply(operand(), x, y).ok_or(Jump::End(Ending::DivisionByZero))?
            }
            (Op::Checked(operator), &[x, y]) => operator.apply(ty, x, y).ok_or_else(|| self.deoptimize())?,
            (Op::Select, &[condition, x, y]) => [y, x][condition as usize],
            (&Op::Load(cell), &[index]) => self.update(cell, index, ty, |_| None),
            (&Op::Swap(cell), &[index, new]) => self.update(cell, index, ty, |_| Some(new)),
            (&Op::AtomicAdd(cell), &[index, x]) => self.update(cell, index, ty, |old| Some(old.wrapping_add(x))),
            (&Op::CompareExchange(cell), &[index, expected, new]) => {
                self.update(cell, index, ty, |old| (old == expected).then_some(new))
            }
            (&Op::Call(callee), _) => self.call(callee, values)?,
            (&Op::Object(ObjectOp::Get(variable, field)), index) => self.cell(variable, field, index).get(),
            (&Op::Object(ObjectOp::AreSame(first, second)), _) => (self.objects[first] == self.objects[second]).into(),
            _ => unreachable!("it is no expression"),
        };
        Ok(normal(ty, word))
    }

    fn holds(&mut self, condition: &Node) -> Flow<bool> {
        Ok(self.expression(condition)? != 0)
    }

    /// Returns what the cell held.
    fn update(&mut self, cell: Cell, index: u64, ty: Type, change: impl FnOnce(u64) -> Option<u64>) -> u64 {
        let region =
            if cell.region == REGIONS { &mut self.slot } else { &mut self.memory[cell.region * REGION_SIZE..] };
        let size = ty.size() as usize;
        let (bytes, mut word) = (&mut region[(index & 3) as usize * size + cell.offset..][..size], [0; 8]);
        word[..size].copy_from_slice(bytes);
        let old = normal(ty, u64::from_le_bytes(word));
        change(old).into_iter().for_each(|new| bytes.copy_from_slice(&new.to_le_bytes()[..size]));
        old
    }

    fn call(&mut self, callee: Callee, arguments: Vec<u64>) -> Flow<u64> {
        if let Callee::Direct(index) | Callee::Indirect(index) = callee {
            return match call(self.program, index, self.objects[1], &arguments, self.memory) {
                Ending::Return(word) => Ok(word),
                ending => Err(Jump::End(ending)),
            };
        }
        let hash = world::note_call(arguments);
        self.memory[..8].copy_from_slice(&hash.to_le_bytes());
        if matches!(callee, Callee::Host) && world::throws(hash) { Err(Jump::End(Ending::Throw)) } else { Ok(hash) }
    }

    fn frame(&self, State { live, offset }: State) -> (Frame, Vec<u64>) {
        let is_live = |index: usize| live >> index & 1 != 0;
        let values = self.variables.iter().enumerate().map(|(index, &word)| is_live(index).then_some(word));
        let objects =
            (self.variables.len()..).zip(self.objects).filter(|&(index, _)| self.has_objects && is_live(index));
        ((offset, values.collect()), objects.map(|(_, object)| object).collect())
    }

    /// The handler returns zero.
    fn deoptimize(&self) -> Jump {
        let (frames, objects): (_, Vec<_>) = self.frames.iter().cloned().unzip();
        let seen = heap::describe(&[objects.concat(), self.locks.clone()].concat());
        EVENTS.with_borrow_mut(|events| events.push(Event::Deoptimization(frames, seen)));
        Jump::End(Ending::Return(0))
    }

    fn cell(&self, variable: usize, field: usize, index: &[u64]) -> &std::cell::Cell<u64> {
        &object(self.objects[variable]).cells[index.first().map_or(field, |&index| index as usize & 3)]
    }

    fn object_statement(&mut self, op: ObjectOp, children: &[Node]) -> Flow {
        match op {
            ObjectOp::Set(variable, field) => {
                let mut values = children.iter().map(|child| self.expression(child)).collect::<Flow<Vec<_>>>()?;
                let unused = 64 - 8 * children[children.len() - 1].ty().size();
                let value = values.pop().unwrap_or(0) << unused >> unused;
                self.cell(variable, field, &values).set(value);
            }
            ObjectOp::New(variable) => self.objects[variable] = heap::allocate(),
            ObjectOp::Copy(to, from) => self.objects[to] = self.objects[from],
            ObjectOp::Link(holder, held) => self.cell(holder, LINK, &[]).set(self.objects[held]),
            ObjectOp::Follow(to, from) => {
                self.objects[to] =
                    Some(self.cell(from, LINK, &[]).get()).filter(|&next| next != 0).unwrap_or(self.objects[to]);
            }
            ObjectOp::Escape(variable) => world::note_escape(self.objects[variable]),
            ObjectOp::Lock(variable) => {
                let locks = &object(*self.locks.push_mut(self.objects[variable])).locks;
                locks.update(|count| count + 1);
                let flow = self.statements(children);
                locks.update(|count| count - 1);
                self.locks.pop();
                flow?;
            }
            ObjectOp::Get(..) | ObjectOp::AreSame(..) => unreachable!("it is no statement"),
        }
        Ok(())
    }

    fn statements(&mut self, nodes: &[Node]) -> Flow {
        nodes.iter().try_for_each(|node| self.statement(node))
    }

    fn statement(&mut self, node: &Node) -> Flow {
        match (&node.op, &node.children[..]) {
            (&Op::Set(variable), [value]) => self.variables[variable] = self.expression(value)?,
            (&Op::Store(cell), [index, value]) => {
                let (index, word) = (self.expression(index)?, self.expression(value)?);
                self.update(cell, index, value.ty(), |_| Some(word));
            }
            (&Op::Object(op), children) => self.object_statement(op, children)?,
            (Op::Sequence, all) => self.statements(all)?,
            (Op::If(_), [condition, sides @ ..]) => {
                let side = usize::from(!self.holds(condition)?);
                self.statement(&sides[side])?;
            }
            (&Op::For(counter, takes_fuel), [start, end, body]) => {
                self.count(counter, takes_fuel, [start, end], body)?
            }
            (Op::While, [condition, body]) => while self.holds(condition)? && self.take_fuel() && self.round(body)? {},
            (Op::Break, _) => return Err(Jump::Break),
            (Op::Continue, _) => return Err(Jump::Continue),
            (Op::Switch(keys), [value, cases @ ..]) => {
                let value = self.expression(value)?.cast_signed();
                self.statement(&cases[keys.iter().position(|&key| key == value).unwrap_or(keys.len())])?;
            }
            (Op::Blocks(targets), blocks) => self.run_blocks(targets, blocks)?,
            (&Op::Checkpoint(state), all) => {
                self.frames = [self.frame(state)].into_iter().chain(self.outer.iter().rev().cloned()).collect();
                self.statements(all)?;
            }
            (&Op::Inlined(state), all) => {
                self.outer.push(self.frame(state));
                let flow = self.statements(all);
                self.outer.pop();
                flow?;
            }
            (Op::Guard, [condition]) => self.holds(condition)?.then_some(()).ok_or_else(|| self.deoptimize())?,
            (Op::Return, [value]) => return Err(Jump::End(Ending::Return(self.expression(value)?))),
            (Op::Throw, _) => return Err(Jump::End(Ending::Throw)),
            (Op::TryCatch, [body, handler]) => match self.statement(body) {
                Err(Jump::End(Ending::Throw)) => self.statement(handler)?,
                flow => flow?,
            },
            (Op::Cleanup, [body, cleanup]) => match self.statement(body) {
                flow @ Err(Jump::End(Ending::Throw | Ending::DivisionByZero)) => self.statement(cleanup).and(flow)?,
                flow => flow?,
            },
            _ => unreachable!("it is no statement"),
        }
        Ok(())
    }

    fn take_fuel(&mut self) -> bool {
        self.fuel -= 1;
        self.fuel >= 0
    }

    /// Whether the loop goes on.
    fn round(&mut self, body: &Node) -> Flow<bool> {
        match self.statement(body) {
            Ok(()) | Err(Jump::Continue) => Ok(true),
            Err(Jump::Break) => Ok(false),
            Err(ending) => Err(ending),
        }
    }

    fn count(&mut self, counter: usize, takes_fuel: bool, bounds: [&Node; 2], body: &Node) -> Flow {
        let number = |word: u64| if bounds[0].ty().is_signed() { i128::from(word.cast_signed()) } else { word.into() };
        for current in number(self.expression(bounds[0])?)..number(self.expression(bounds[1])?) {
            self.variables[counter] = current as u64;
            if takes_fuel && !self.take_fuel() || !self.round(body)? {
                break;
            }
        }
        Ok(())
    }

    fn run_blocks(&mut self, targets: &[[usize; 2]], blocks: &[Node]) -> Flow {
        let mut current = 0;
        while current < targets.len() && self.take_fuel() {
            self.statement(&blocks[2 * current])?;
            current = targets[current][usize::from(!self.holds(&blocks[2 * current + 1])?)];
        }
        Ok(())
    }
}
