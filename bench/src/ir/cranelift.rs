//! Builds a function with Cranelift, which reuses its contexts and seals each block as early as it can.

use super::program::*;
use super::{Compiled, Compiler};
use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, JumpTableData, MemFlagsData, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

pub struct Cranelift {
    module: JITModule,
    context: Context,
    builder_context: FunctionBuilderContext,
}

impl Cranelift {
    pub fn new() -> anyhow::Result<Self> {
        let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
        let module = JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names())?);
        Ok(Self { context: module.make_context(), module, builder_context: FunctionBuilderContext::new() })
    }
}

impl Compiler for Cranelift {
    fn compile(&mut self, steps: &[Step]) -> anyhow::Result<Compiled> {
        let Self { module, context, builder_context } = self;
        module.clear_context(context);
        context.func.signature.params.push(AbiParam::new(I64));
        context.func.signature.returns.push(AbiParam::new(I64));
        Translator::new(FunctionBuilder::new(&mut context.func, builder_context)).finish(steps, module);
        let id = module.declare_anonymous_function(&context.func.signature)?;
        module.define_function(id, context)?;
        module.finalize_definitions()?;
        let size = context.compiled_code().map_or(0, |code| code.code_buffer().len());
        Ok(Compiled { entry: module.get_finalized_function(id), size, _owner: None })
    }
}

struct Translator<'a> {
    b: FunctionBuilder<'a>,
    memory: Value,
    variables: [Variable; VARIABLES],
}

impl<'a> Translator<'a> {
    fn new(mut b: FunctionBuilder<'a>) -> Self {
        let entry = b.create_block();
        b.append_block_params_for_function_params(entry);
        b.switch_to_block(entry);
        b.seal_block(entry);
        let memory = b.block_params(entry)[0];
        let variables = std::array::from_fn(|index| {
            let (variable, value) =
                (b.declare_var(I64), b.ins().load(I64, MemFlagsData::trusted(), memory, 8 * index as i32));
            b.def_var(variable, value);
            variable
        });
        Self { b, memory, variables }
    }

    fn finish(mut self, steps: &[Step], module: &JITModule) {
        self.build(steps);
        let values: [_; VARIABLES] = std::array::from_fn(|index| self.get(index));
        let result = values[1..].iter().fold(values[0], |all, &next| self.b.ins().bxor(all, next));
        self.b.ins().return_(&[result]);
        self.b.finalize(module.target_config());
    }

    fn get(&mut self, variable: usize) -> Value {
        self.b.use_var(self.variables[variable])
    }

    fn enter(&mut self, block: Block) {
        self.b.seal_block(block);
        self.b.switch_to_block(block);
    }

    fn build(&mut self, steps: &[Step]) {
        for step in steps {
            match *step {
                Step::Update(variable, operator, source) => self.update(variable, operator, source),
                Step::Store(offset, variable) => {
                    let value = self.get(variable);
                    self.b.ins().store(MemFlagsData::trusted(), value, self.memory, offset);
                }
                Step::If(operands, ref sides) => {
                    let ([x, y], blocks) =
                        (operands.map(|variable| self.get(variable)), [(); 2].map(|()| self.b.create_block()));
                    let (condition, done) = (self.b.ins().icmp(IntCC::SignedLessThan, x, y), self.b.create_block());
                    self.b.ins().brif(condition, blocks[0], &[], blocks[1], &[]);
                    self.build_cases(&blocks, sides, done);
                }
                Step::Repeat(count, ref body) => self.repeat(count, body),
                Step::Switch(variable, ref cases) => self.switch(variable, cases),
            }
        }
    }

    fn update(&mut self, variable: usize, operator: Operator, source: Source) {
        let (x, y) = (
            self.get(variable),
            match source {
                Source::Variable(other) => self.get(other),
                Source::Constant(constant) => self.b.ins().iconst(I64, constant),
                Source::Memory(offset) => self.b.ins().load(I64, MemFlagsData::trusted(), self.memory, offset),
            },
        );
        let result = match operator {
            Operator::Add => self.b.ins().iadd(x, y),
            Operator::Sub => self.b.ins().isub(x, y),
            Operator::Mul => self.b.ins().imul(x, y),
            Operator::Xor => self.b.ins().bxor(x, y),
            Operator::Rotate => self.b.ins().rotl(x, y),
        };
        self.b.def_var(self.variables[variable], result);
    }

    fn build_cases(&mut self, blocks: &[Block], cases: &[Vec<Step>], done: Block) {
        for (&block, steps) in blocks.iter().zip(cases) {
            self.enter(block);
            self.build(steps);
            self.b.ins().jump(done, &[]);
        }
        self.enter(done);
    }

    fn repeat(&mut self, count: usize, steps: &[Step]) {
        let ([header, body, done], count) = ([(); 3].map(|()| self.b.create_block()), self.get(count));
        let [zero, one, mask] = [0, 1, 3].map(|constant| self.b.ins().iconst(I64, constant));
        let (end, counter) = (self.b.ins().band(count, mask), self.b.append_block_param(header, I64));
        self.b.ins().jump(header, &[zero.into()]);
        self.b.switch_to_block(header);
        let goes_on = self.b.ins().icmp(IntCC::SignedLessThan, counter, end);
        self.b.ins().brif(goes_on, body, &[], done, &[]);
        self.enter(body);
        self.build(steps);
        let next = self.b.ins().iadd(counter, one);
        self.b.ins().jump(header, &[next.into()]);
        self.b.seal_block(header);
        self.enter(done);
    }

    fn switch(&mut self, variable: usize, cases: &[Vec<Step>]) {
        let (value, done) = (self.get(variable), self.b.create_block());
        let (low, count) = (self.b.ins().ireduce(I32, value), self.b.ins().iconst(I32, cases.len() as i64));
        let (index, blocks) =
            (self.b.ins().urem(low, count), Vec::from_iter(cases.iter().map(|_| self.b.create_block())));
        let calls: Vec<_> = [done].iter().chain(&blocks).map(|&block| self.b.func.dfg.block_call(block, &[])).collect();
        let table = self.b.create_jump_table(JumpTableData::new(calls[0], &calls[1..]));
        self.b.ins().br_table(index, table);
        self.build_cases(&blocks, cases, done);
    }
}
