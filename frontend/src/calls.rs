//! Calls of other compiled functions, of the host's closures and of C functions.

use crate::builder::{Core, Outcome};
use crate::value::OperandList;
use crate::{FunctionBuilder, NativeFunction, Operand, Operands, Signature, Type, Value};
use indexmap::IndexMap;
use sargasso_ir::nodes::*;
use sargasso_ir::runtime::{Advice, Call, Handler};
use sargasso_ir::{FunctionId, Label, Location, NodeId, Stamp};
use smallvec::SmallVec;
use std::any::Any;
use std::sync::Arc;

/// A function of the host's, as code that calls it holds it.
pub trait Callee: Any + Send + Sync {
    /// Its name.
    fn name(&self) -> &str;

    /// Its signature.
    fn signature(&self) -> &Signature;
}

/// A handle of a function that compiled code can call.
pub trait Callable {
    /// The function.
    fn callee(&self) -> Arc<dyn Callee>;
}

/// The functions that one graph names. Their ids have the high bit set; the others are the embedder's, for frames.
#[derive(Default)]
pub struct Callees(IndexMap<usize, Arc<dyn Callee>>);

impl Callees {
    /// The lowest id of a callee.
    pub const FIRST: u32 = 1 << 31;

    /// The function's id, which it gets now if it has none.
    pub fn insert(&mut self, callee: Arc<dyn Callee>) -> FunctionId {
        FunctionId(Self::FIRST + self.0.insert_full(Arc::as_ptr(&callee).addr(), callee).0 as u32)
    }

    /// The function with this id.
    pub fn get(&self, id: FunctionId) -> Option<&Arc<dyn Callee>> {
        Some(self.0.get_index(id.0.checked_sub(Self::FIRST)? as usize)?.1)
    }

    /// All, in the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Callee>> {
        self.0.values()
    }
}

/// # Calls
///
/// Arguments are a tuple, an array, a slice or a `Vec`. What a function without a result gives cannot be used.
impl FunctionBuilder<'_, '_> {
    /// Calls whatever definition a function has at that moment: compiled code, or a closure of yours. It is a
    /// safepoint, and it can throw. The code keeps the function alive.
    #[track_caller]
    pub fn call(&self, function: &impl Callable, arguments: impl Operands) -> Value {
        let (callee, arguments) = (function.callee(), arguments.into_operands());
        self.run("call", |core| core.call(callee, arguments, None))
    }

    /// As [`FunctionBuilder::call`], from a frame that is given as for [`FunctionBuilder::inlined`]. Only such a call
    /// can inline a callee that deoptimizes. Your handler then gets this frame after the callee's, and finishes both.
    #[track_caller]
    pub fn call_from(
        &self,
        (caller, offset, values): (u32, u32, impl Operands),
        function: &impl Callable,
        arguments: impl Operands,
    ) -> Value {
        let (callee, arguments) = (function.callee(), arguments.into_operands());
        self.run("call_from", |core| {
            core.check_not_leaving_cleanup(|_| false)?;
            let state = core.frame(caller, offset, Resume::AfterCall, values.into_operands())?;
            core.call(callee, arguments, Some(state))
        })
    }

    /// Lets the functions that are compiled from now on copy this body in place of their calls of it, where the
    /// inlining policy finds that worth it. They keep their copies when this function is defined anew.
    pub fn allow_inlining(&self) {
        self.0.borrow_mut().built.advice = Some(Advice::None);
    }

    /// As [`FunctionBuilder::allow_inlining`], whatever the body's size is.
    pub fn inline_always(&self) {
        self.0.borrow_mut().built.advice = Some(Advice::Always);
    }

    /// A pointer that stands for a function in [`FunctionBuilder::call_indirect`]. The code keeps the function alive.
    #[track_caller]
    pub fn function_pointer(&self, function: &impl Callable) -> Value {
        self.run("function_pointer", |core| {
            let function = core.built.callees.insert(function.callee());
            let node = core.b.add(FunctionPointer { function });
            Ok(core.define(node, Type::Pointer))
        })
    }

    /// Calls the function that a pointer stands for, which must be alive when the call begins. The call fails if that
    /// has another signature, or belongs to another JIT.
    #[track_caller]
    pub fn call_indirect(&self, pointer: impl Into<Operand>, signature: &Signature, arguments: impl Operands) -> Value {
        let (pointer, arguments) = (pointer.into(), arguments.into_operands());
        self.run("call_indirect", |core| {
            let (pointer, mut arguments) = (core.input(pointer, Type::Pointer)?, core.arguments(signature, arguments)?);
            let fingerprint = core.b.read(Address::at(pointer, 8), Access::plain(MemoryType::I64, Location::None));
            let expected = core.b.add(Fingerprint { signature: signature.fingerprint() });
            let fits = core.b.add(Equals { x: fingerprint, y: expected });
            let differs = core.b.not(fits);
            core.fail_if(differs, Reason::TypeCheck)?;
            arguments.push(pointer);
            core.invoke(FrameState::NO_FUNCTION, Dispatch::Indirect, arguments, signature.result, None)
        })
    }

    /// Calls a C function, at any distance and at no cost beyond the call's. It is no safepoint, so the callee must not
    /// collect garbage.
    #[track_caller]
    pub fn call_native(&self, function: impl NativeFunction, arguments: impl Operands) -> Value {
        let ((address, signature), arguments) = (function.describe(), arguments.into_operands());
        self.run("call_native", |core| core.call_native(address.into(), &signature, arguments))
    }

    /// As [`FunctionBuilder::call_native`], by the function's address. It must not be variadic.
    #[track_caller]
    pub fn call_address(&self, address: impl Into<Operand>, signature: &Signature, arguments: impl Operands) -> Value {
        self.run("call_address", |core| core.call_native(address.into(), signature, arguments.into_operands()))
    }

    /// Lets the host stop the thread here. Loops get such polls by themselves if the runtime asks for them.
    #[track_caller]
    pub fn safepoint(&self) {
        self.run("safepoint", |core| {
            let state = Some(core.b.empty_state());
            Ok(core.b.append(Safepoint { state }))
        });
    }
}

fn stamp_of(result: Option<Type>) -> Stamp {
    result.map_or(Stamp::Void, |ty| ty.class().stamp())
}

impl Core<'_, '_> {
    fn arguments(&mut self, signature: &Signature, operands: OperandList) -> Outcome<SmallVec<[NodeId; 8]>> {
        if operands.len() != signature.parameters.len() {
            return Err(format!("{signature} cannot take {} arguments", operands.len()));
        }
        let argument =
            |(index, (operand, &ty))| self.input(operand, ty).map_err(|problem| format!("argument {index}: {problem}"));
        operands.into_iter().zip(&signature.parameters).enumerate().map(argument).collect()
    }

    fn returned(&mut self, node: NodeId, result: Option<Type>) -> Value {
        result.map_or_else(Value::default, |ty| self.normalized(node, ty))
    }

    fn call(&mut self, callee: Arc<dyn Callee>, operands: OperandList, state: Option<NodeId>) -> Outcome<Value> {
        let arguments = self.arguments(callee.signature(), operands)?;
        let (result, function) = (callee.signature().result, self.built.callees.insert(callee));
        self.invoke(function, Dispatch::Direct, arguments, result, state)
    }

    fn invoke(
        &mut self,
        function: FunctionId,
        dispatch: Dispatch,
        arguments: SmallVec<[NodeId; 8]>,
        result: Option<Type>,
        state: Option<NodeId>,
    ) -> Outcome<Value> {
        let state = state.or_else(|| self.state_of_locks());
        let call =
            Call { function, dispatch, arguments, state, result: stamp_of(result), frequency: 1.0, has_handler: false };
        let mut thrown = Label::default();
        let handler = if self.is_protected() { Handler::Catch(&mut thrown) } else { Handler::Unwind };
        let value = self.b.invoke(&call, handler, false);
        if thrown.is_used() {
            let (returns, from) = (self.b.suspend(), self.ssa.current);
            let exception = self.b.bind(thrown).map_or(NodeId::NONE, |values| values[0]);
            self.ssa.fork(&self.b, from);
            self.throw(exception)?;
            self.follow(returns, from);
        }
        Ok(self.returned(value.unwrap_or_default(), result))
    }

    fn call_native(&mut self, address: Operand, signature: &Signature, arguments: OperandList) -> Outcome<Value> {
        let (target, arguments) = (self.input(address, Type::Pointer)?, self.arguments(signature, arguments)?);
        let (arguments, result) = (self.b.list(&arguments), stamp_of(signature.result));
        let value = self.b.append(NativeCall { target, arguments, result, kills: Location::Any });
        Ok(self.returned(value, signature.result))
    }
}
