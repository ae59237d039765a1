//! Translates a function: its operand stack, its locals and its control flow.

use crate::Trap;
use crate::module::{Contents, type_of};
use anyhow::Result;
use sargasso::{Block, Callable, FunctionBuilder, Place, Type, Value, Variable};
use wasmparser::{
    BlockType, BrTable, FuncValidator, FunctionBody, Operator, OperatorsReader, ValType, ValidatorResources,
};

/// Where a branch goes, and the variables that carry its values.
struct Label {
    /// That after a `block` or an `if` is made when something branches there.
    block: Option<Block>,
    variables: Vec<Variable>,
    is_loop: bool,
    /// The height of the stack below its parameters.
    height: usize,
    /// For an `if` before its `else`, the block of that, and its parameters.
    otherwise: Option<(Block, Vec<Value>)>,
}

pub struct Translator<'a, 'g, 'w, F> {
    pub b: &'a FunctionBuilder<'g, 'w>,
    pub module: &'a Contents<'a>,
    pub functions: &'a [F],
    pub instance: Value,
    /// An `i32` can be there as a `Bool` or with either sign. It is cast when it is used.
    pub stack: Vec<Value>,
    locals: Vec<Variable>,
    labels: Vec<Label>,
    /// After a jump, how many blocks have begun since. Nothing is translated until they have ended.
    skipped: Option<u32>,
}

pub fn translate<F: Callable>(
    b: &FunctionBuilder<'_, '_>,
    module: &Contents<'_>,
    functions: &[F],
    validator: &mut FuncValidator<ValidatorResources>,
    body: &FunctionBody<'_>,
) -> Result<()> {
    let (ty, mut reader) = (module.function_type(validator.index()), body.get_binary_reader());
    validator.read_locals(&mut reader)?;
    let initial = |index: u32| match validator.get_local_type(index).filter(|_| index as usize >= ty.params().len()) {
        Some(ty) => b.constant(type_of(ty), 0),
        None => b.parameter(1 + index as usize),
    };
    let locals = (0..validator.len_locals()).map(|index| b.variable(initial(index))).collect();
    let (instance, (stack, labels, skipped)) = (b.parameter(0), Default::default());
    let mut translator = Translator { b, module, functions, instance, stack, locals, labels, skipped };
    // A function without the byte of either call opcode cannot recurse.
    if body.as_bytes().iter().any(|byte| matches!(byte, 0x10 | 0x11)) {
        translator.require(b.ge(b.stack_slot(0), b.load(Type::Pointer, instance)), Trap::StackExhausted);
    }
    translator.begin(ty.results(), 0, None);
    let mut operators = OperatorsReader::new(reader);
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        validator.op(offset, &operator)?;
        translator.operator(&operator)?;
    }
    operators.finish()?;
    translator.finish(ty.results(), ty.params().len());
    Ok(())
}

impl<F: Callable> Translator<'_, '_, '_, F> {
    pub fn require(&self, condition: Value, trap: Trap) {
        self.b.trap_unless(condition, trap as u32);
    }

    pub fn convert(&self, value: Value, ty: Type) -> Value {
        match value.ty() {
            own if own == ty => value,
            _ if ty == Type::Bool => self.b.ne(value, 0),
            _ => self.b.cast(value, ty),
        }
    }

    pub fn pop(&mut self, ty: Type) -> Value {
        let value = self.stack.pop().expect("the code is valid");
        self.convert(value, ty)
    }

    pub fn pop_all<const N: usize>(&mut self, types: [Type; N]) -> [Value; N] {
        let first = self.stack.len() - N;
        let values = std::array::from_fn(|index| self.convert(self.stack[first + index], types[index]));
        self.stack.truncate(first);
        values
    }

    fn operator(&mut self, operator: &Operator<'_>) -> Result<()> {
        use Operator::*;
        let b = self.b;
        match (operator, self.skipped) {
            (Block { .. } | Loop { .. } | If { .. }, Some(depth)) => self.skipped = Some(depth + 1),
            (End, Some(depth @ 1..)) => self.skipped = Some(depth - 1),
            (End, _) => self.end(),
            (Else, None | Some(0)) => self.begin_else(),
            (_, Some(_)) | (Nop, _) => {}
            (&Block { blockty }, _) => {
                self.with_type(blockty, |this, parameters, results| this.begin(results, parameters.len(), None))
            }
            (&Loop { blockty }, _) => self.with_type(blockty, |this, parameters, _| this.begin_loop(parameters)),
            (&If { blockty }, _) => {
                self.with_type(blockty, |this, parameters, results| this.begin_if(parameters.len(), results))
            }
            (&Br { relative_depth }, _) => self.leave(relative_depth),
            (Return, _) => self.leave(self.labels.len() as u32 - 1),
            (&BrIf { relative_depth }, _) => b.jump_if(self.pop(Type::Bool), self.prepare_branch(relative_depth)),
            (BrTable { targets }, _) => self.branch_table(targets)?,
            (Unreachable, _) => self.skip_after(|_| b.trap(Trap::Unreachable as u32)),
            (Drop, _) => _ = self.stack.pop(),
            (&LocalGet { local_index }, _) => self.stack.push(b.get(self.locals[local_index as usize])),
            (&LocalSet { local_index } | &LocalTee { local_index }, _) => {
                let local = self.locals[local_index as usize];
                let value = self.pop(local.ty());
                b.set(local, value);
                self.stack.extend(matches!(operator, LocalTee { .. }).then_some(value));
            }
            _ => self.numeric(operator),
        }
        Ok(())
    }

    fn with_type(&mut self, ty: BlockType, body: impl FnOnce(&mut Self, &[ValType], &[ValType])) {
        match (ty, self.module) {
            (BlockType::Empty, _) => body(self, &[], &[]),
            (BlockType::Type(result), _) => body(self, &[], &[result]),
            (BlockType::FuncType(index), module) => {
                body(self, module.types[index as usize].0.params(), module.types[index as usize].0.results())
            }
        }
    }

    fn begin(&mut self, carried: &[ValType], parameters: usize, otherwise: Option<(Block, Vec<Value>)>) {
        let variables = carried.iter().map(|&ty| self.b.declare(type_of(ty))).collect();
        self.labels.push(Label {
            block: None,
            variables,
            is_loop: false,
            height: self.stack.len() - parameters,
            otherwise,
        });
    }

    fn begin_loop(&mut self, parameters: &[ValType]) {
        self.begin(parameters, parameters.len(), None);
        let header = self.prepare_branch(0);
        self.b.jump(header);
        self.enter(header, self.labels.len() - 1);
        self.labels.last_mut().expect("it has just begun").is_loop = true;
    }

    fn begin_if(&mut self, parameters: usize, results: &[ValType]) {
        let (condition, otherwise) = (self.pop(Type::Bool), self.b.block());
        self.b.jump_if(self.b.not(condition), otherwise);
        self.b.seal(otherwise);
        self.begin(results, parameters, Some((otherwise, self.stack[self.stack.len() - parameters..].to_vec())));
    }

    fn begin_else(&mut self) {
        if self.skipped.is_none() {
            self.leave(0);
        }
        let label = self.labels.last_mut().expect("the code is valid");
        let (block, parameters) = label.otherwise.take().expect("the code is valid");
        self.stack.splice(label.height.., parameters);
        self.b.switch_to(block);
        self.skipped = None;
    }

    fn end(&mut self) {
        let top = self.labels.len() - 1;
        if self.labels[top].otherwise.is_some() {
            self.begin_else();
        }
        match self.labels[top].block.filter(|_| !self.labels[top].is_loop) {
            Some(after) => {
                self.skipped.is_none().then(|| self.leave(0));
                self.b.seal(after);
                self.enter(after, top);
            }
            None if self.skipped.is_some() => self.stack.truncate(self.labels[top].height),
            None => {}
        }
        self.labels.pop();
    }

    /// Builds on in a label's block, with its values on the stack.
    fn enter(&mut self, block: Block, label: usize) {
        self.b.switch_to(block);
        self.stack.truncate(self.labels[label].height);
        self.stack.extend(self.labels[label].variables.iter().map(|&variable| self.b.get(variable)));
        self.skipped = None;
    }

    /// Hands a label its values, and returns its block.
    fn prepare_branch(&mut self, depth: u32) -> Block {
        let label = self.labels.len() - 1 - depth as usize;
        for (&variable, &value) in self.labels[label].variables.iter().rev().zip(self.stack.iter().rev()) {
            self.b.set(variable, self.convert(value, variable.ty()));
        }
        *self.labels[label].block.get_or_insert_with(|| self.b.block())
    }

    fn skip_after(&mut self, jump: impl FnOnce(&mut Self)) {
        jump(self);
        self.skipped = Some(0);
    }

    fn leave(&mut self, depth: u32) {
        self.skip_after(|this| this.b.jump(this.prepare_branch(depth)));
    }

    fn branch_table(&mut self, table: &BrTable<'_>) -> Result<()> {
        let index = self.pop(Type::U32);
        let cases = (0..)
            .zip(table.targets())
            .map(|(key, depth)| Ok((key, self.prepare_branch(depth?))))
            .collect::<Result<Vec<_>>>()?;
        self.skip_after(|this| this.b.jump_table(index, &cases, this.prepare_branch(table.default())));
        Ok(())
    }

    fn finish(&mut self, results: &[ValType], parameters: usize) {
        let (b, None) = (self.b, self.skipped) else { return };
        for (index, &ty) in results.iter().enumerate().rev() {
            match (self.pop(type_of(ty)), index as i64) {
                (value, 0) => return b.ret(value),
                (value, index) => b.store(Place::at(b.parameter(1 + parameters)).offset(8 * index), value),
            }
        }
        b.ret_void();
    }
}
