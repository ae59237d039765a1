//! Compiles for the tests, and disassembles the result.

use iced_x86::{Decoder, DecoderOptions, Instruction};
use sargasso_backend::Code;
use sargasso_backend::{Backend, CFunction, Host};
use sargasso_backend_x64::{Features, X64};
use sargasso_compiler::{CompileError, Compiler, Observer, Request};
use sargasso_ir::nodes::{Access, Address, FrameState, Less, MemoryType, Resume, Return};
use sargasso_ir::runtime::BareRuntime;
use sargasso_ir::{Bailout, Builder, FunctionId, Location, NodeId, Probability, Runtime};
use std::rc::Rc;

/// Everything that is reused from one compilation to the next.
pub struct Harness {
    pub compiler: Compiler,
    pub backend: Backend<X64>,
    pub features: Features,
    pub runtime: Rc<dyn Runtime>,
}

impl Default for Harness {
    fn default() -> Self {
        let (compiler, backend, features) = Default::default();
        Self { compiler, backend, features, runtime: Rc::new(BareRuntime) }
    }
}

impl Harness {
    pub fn observe(
        &mut self,
        host: &mut dyn Host<X64>,
        observer: &mut dyn Observer,
        front_end: impl FnOnce(&mut Builder<'_, '_>) -> Result<(), Bailout>,
    ) -> Result<Code, CompileError> {
        let target = &mut self.backend.target(self.features, host);
        let request = Request {
            runtime: self.runtime.clone(),
            target,
            observer,
            dump: None,
            budget: Default::default(),
            checks_allocation: true,
        };
        self.compiler.compile(request, front_end).cloned()
    }

    /// Compiles a function that returns the value that `body` builds.
    pub fn try_compile(
        &mut self,
        host: &mut dyn Host<X64>,
        body: impl FnOnce(&mut Builder<'_, '_>) -> NodeId,
    ) -> Result<Code, CompileError> {
        self.observe(host, &mut Verifying, |b| {
            let value = body(b).present();
            b.append(Return { value });
            Ok(())
        })
    }

    /// Compiles a C function that returns the value that `body` builds.
    pub fn compile(&mut self, body: impl FnOnce(&mut Builder<'_, '_>) -> NodeId) -> Code {
        self.try_compile(&mut CFunction, body).expect("the function compiles")
    }
}

/// Has the graph verified after each phase, in every build.
pub struct Verifying;

impl Observer for Verifying {
    fn verifies(&self, _: &str) -> bool {
        true
    }
}

/// No optional feature, and all that this processor has.
pub fn feature_sets() -> [Features; 2] {
    [Features::default(), Features::detect().expect("the processor can run compiled code")]
}

/// The instructions, without the constants and tables after them.
pub fn disassemble(code: &Code) -> Vec<Instruction> {
    let mut data = u64::MAX;
    let is_code = |instruction: &Instruction| {
        if instruction.ip() < data && instruction.is_ip_rel_memory_operand() {
            data = data.min(instruction.ip_rel_memory_address());
        }
        instruction.ip() < data
    };
    Decoder::new(64, &code.bytes, DecoderOptions::NONE).into_iter().take_while(is_code).collect()
}

pub const fn raw(memory_type: MemoryType) -> Access {
    Access::plain(memory_type, Location::Raw(0))
}

/// Loads the first `count` words at `base`. Loads stay where they are, so each value is live from here on.
pub fn load_words(b: &mut Builder<'_, '_>, base: NodeId, count: i32) -> Vec<NodeId> {
    (0..count).map(|word| b.read(Address::at(base, 8 * word), raw(MemoryType::I64))).collect()
}

pub fn store_words(b: &mut Builder<'_, '_>, base: NodeId, values: &[NodeId]) {
    values.iter().zip(0..).for_each(|(&value, word)| b.write(Address::at(base, 8 * word), value, raw(MemoryType::I64)));
}

/// A hot loop that has `body` make a new value from its counter and the last value, `count` times but at least once.
pub fn repeat(
    b: &mut Builder<'_, '_>,
    count: NodeId,
    first: NodeId,
    body: impl FnOnce(&mut Builder<'_, '_>, NodeId, NodeId) -> NodeId,
) -> NodeId {
    let zero = b.int_like(count, 0);
    let the_loop = b.begin_loop(&[zero, first], |_| true);
    let value = body(b, the_loop.values[0], the_loop.values[1]);
    let counter = b.add_constant(the_loop.values[0], 1);
    let goes_on = b.add(Less { x: counter, y: count });
    b.if_then(goes_on, Probability::new(0.99), |b| b.continue_loop(&the_loop, &[counter, value]));
    b.exit_loop(&the_loop);
    value
}

/// The state of a frame that has only locals.
pub fn frame(b: &mut Builder<'_, '_>, outer: Option<NodeId>, offset: u32, locals: &[NodeId]) -> NodeId {
    let (values, locals) = (b.list(locals), locals.len() as u32);
    b.add(FrameState { outer, values, function: FunctionId(0), offset, resume: Resume::Execute, locals, stack: 0 })
}

/// Lets what follows resume in a frame with these locals.
pub fn checkpoint(b: &mut Builder<'_, '_>, locals: &[NodeId]) {
    let state = frame(b, None, 0, locals);
    b.checkpoint(state);
}
