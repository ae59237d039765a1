//! A host for code that is looked at and never run. Its objects have a type word, then an array's length; references
//! are whole words that need no barrier; and all that a runtime would do is a call that leads nowhere.

use sargasso::ir::nodes::*;
use sargasso::ir::runtime::{Functions, Lowering, Objects};
use sargasso::ir::{Bailout, Builder, FunctionId, Graph, Location, NodeId, Runtime, Stamp, TypeId};
use sargasso::phases::{Phase, Query, Suite, suites};
use sargasso::view::Dump;
use sargasso_backend::{Assemble, Backend, Conventions, DebugId, FrameLayout, Host, Label, Machine, Register};
use sargasso_backend_x64::assembler::Assembler;
use sargasso_backend_x64::registers::{R12, R13, R14, R15};
use sargasso_backend_x64::{Features, X64};
use sargasso_compiler::{Compiler, Request};
use sargasso_java::RuntimeOperation;
use std::rc::Rc;

const NOTE: &str = "This code is for x86-64-v3 and a model of a runtime, where allocating, locking, testing a subtype \
    and deoptimizing are calls that lead nowhere. A constant object's address is left as 0.";
const PINNED: &[Register] = &[R15, R14, R13, R12];

/// What the model leaves to its runtime. The number shows in the graph.
enum Stub {
    NewObject,
    NewArray,
    Lock,
    Unlock,
    HasType,
    CanStore,
    JavaOperation,
}

pub struct Model {
    /// What knows the types and the functions.
    pub language: Rc<dyn Runtime>,
    pub pinned_registers: u8,
}

impl Model {
    /// Compiles what `front_end` builds, as far as that goes. The dump says why, if it is not to the end.
    pub fn compile(self, mut dump: Dump, front_end: impl FnOnce(&mut Builder<'_, '_>) -> Result<(), Bailout>) -> Dump {
        let features = Features { avx: true, fma: true, lzcnt: true, bmi1: true, bmi2: true };
        let (mut backend, mut shapes) =
            (Backend::<X64>::default(), Shapes(&PINNED[..PINNED.len().min(self.pinned_registers.into())]));
        let (runtime, target) = (Rc::new(self), &mut backend.target(features, &mut shapes));
        dump.set_note(NOTE);
        let request = Request {
            runtime,
            target,
            observer: &mut sargasso_phases::Verifying,
            dump: Some(&mut dump),
            budget: Default::default(),
            checks_allocation: false,
        };
        _ = Compiler::new(suite).compile(request, front_end);
        dump
    }
}

fn suite() -> Suite {
    let mut suite = suites::all();
    let lower = Phase::required("lower-runtime-operations", lower_runtime_operations);
    suite.insert_before("lower-custom", lower).expect("the mid suite has that phase");
    suite
}

fn lower_runtime_operations(operations: Query<(&NodeId, &RuntimeOperation)>, mut g: Graph) {
    for (&id, _) in &operations {
        let Some(RuntimeOperation { state, arguments, result, .. }) = g.get(id) else { continue };
        let arguments = g.items(arguments).to_vec();
        g.expand(id, |b| {
            let call = if state.is_some() { call_runtime } else { call_stub };
            Some(call(b, Stub::JavaOperation, &arguments, result)).filter(|_| result != Stamp::Void)
        });
    }
}

fn call_stub(b: &mut Builder<'_, '_>, stub: Stub, arguments: &[NodeId], result: Stamp) -> NodeId {
    let arguments = b.list(arguments);
    b.append(StubCall { condition: None, arguments, stub: stub as u32, result })
}

/// Calls a stub in which objects can move.
fn call_runtime(b: &mut Builder<'_, '_>, stub: Stub, arguments: &[NodeId], result: Stamp) -> NodeId {
    let arguments = b.list(arguments);
    b.append(SafepointCall { state: None, arguments, stub: stub as u32, result, kills: Location::None })
}

fn ask_stub(b: &mut Builder<'_, '_>, stub: Stub, arguments: &[NodeId]) -> NodeId {
    let answer = call_stub(b, stub, arguments, Stamp::I32);
    let denies = b.equals_constant(answer, 0);
    b.not(denies)
}

impl Runtime for Model {
    fn objects(&self) -> &dyn Objects {
        self.language.objects()
    }

    fn functions(&self) -> &dyn Functions {
        self.language.functions()
    }

    fn lowering(&self) -> Option<&dyn Lowering> {
        Some(self)
    }

    fn polls_in_loops(&self) -> bool {
        self.language.polls_in_loops()
    }

    fn pinned_registers(&self) -> u8 {
        self.pinned_registers.min(PINNED.len() as u8)
    }

    fn interrupts_frames(&self) -> bool {
        self.language.interrupts_frames()
    }
}

impl Lowering for Model {
    fn exchange_reference(&self, b: &mut Builder<'_, '_>, atomic: Atomic) -> NodeId {
        b.append(Atomic { access: atomic.access.without_barrier(), ..atomic })
    }

    fn new_object(&self, b: &mut Builder<'_, '_>, allocation: NewObject) -> NodeId {
        let (of, stamp) = (self.type_word(b, allocation.of), sargasso::ir::InferStamp::stamp(&allocation, b));
        call_runtime(b, Stub::NewObject, &[of], stamp)
    }

    fn new_array(&self, b: &mut Builder<'_, '_>, allocation: NewArray) -> NodeId {
        let (of, stamp) = (self.type_word(b, allocation.of), sargasso::ir::InferStamp::stamp(&allocation, b));
        call_runtime(b, Stub::NewArray, &[of, allocation.length], stamp)
    }

    fn monitor_enter(&self, b: &mut Builder<'_, '_>, object: NodeId, record: NodeId) {
        call_runtime(b, Stub::Lock, &[object, record], Stamp::Void);
    }

    fn monitor_exit(&self, b: &mut Builder<'_, '_>, object: NodeId, record: NodeId) {
        call_stub(b, Stub::Unlock, &[object, record], Stamp::Void);
    }

    fn type_of(&self, g: &mut Graph<'_>, object: NodeId) -> NodeId {
        let address = g.add(Address::at(object, 0));
        g.add(FloatingRead { address, memory_type: MemoryType::I64, stamp: Stamp::I64 })
    }

    fn type_object(&self, g: &mut Graph<'_>, type_word: NodeId, stamp: Stamp) -> NodeId {
        let address = g.add(Address::at(type_word, 0));
        g.add(FloatingRead { address, memory_type: MemoryType::Reference, stamp })
    }

    fn has_type(&self, b: &mut Builder<'_, '_>, object: NodeId, of: TypeId, exact: bool) -> NodeId {
        let (x, y) = (self.type_of(b, object), self.type_word(b, of));
        if exact { b.add(Equals { x, y }) } else { ask_stub(b, Stub::HasType, &[x, y]) }
    }

    fn can_store(&self, b: &mut Builder<'_, '_>, array: NodeId, object: NodeId) -> NodeId {
        ask_stub(b, Stub::CanStore, &[array, object])
    }
}

/// The model's calls and traps, with its pinned registers.
struct Shapes(&'static [Register]);

fn call_nowhere(a: &mut Assembler) -> Result<(), Bailout> {
    a.call_patchable();
    Ok(())
}

impl Host<X64> for Shapes {
    fn conventions(&self) -> Conventions {
        let of_c = Conventions::of_c::<X64>();
        Conventions { pinned: self.0, reserved: self.0.iter().fold(of_c.reserved, |all, &it| all | it), ..of_c }
    }

    fn function_pointer(&mut self, a: &mut Assembler, to: Register, _: FunctionId) -> Result<(), Bailout> {
        a.mov_immediate(to, u64::MAX);
        Ok(())
    }

    fn invoke(&mut self, a: &mut Assembler, _: FunctionId, dispatch: Dispatch, _: DebugId) -> Result<Label, Bailout> {
        if dispatch == Dispatch::Indirect {
            a.call_register(X64::CARRIER)
        } else {
            call_nowhere(a)?
        }
        Ok(a.here())
    }

    fn call_stub(&mut self, a: &mut Assembler, _: u32, _: Option<DebugId>) -> Result<(), Bailout> {
        call_nowhere(a)
    }

    fn trap(&mut self, a: &mut Assembler, _: Trap, _: DebugId) -> Result<(), Bailout> {
        call_nowhere(a)
    }

    fn poll(&mut self, a: &mut Assembler, _: Register, _: DebugId) -> Result<(), Bailout> {
        a.nop(1);
        Ok(())
    }

    fn catch(&mut self, _: &mut Assembler) -> Result<(), Bailout> {
        Ok(())
    }

    fn unwind(&mut self, a: &mut Assembler, frame: &FrameLayout) -> Result<(), Bailout> {
        a.pop_frame(frame);
        call_nowhere(a)
    }
}
