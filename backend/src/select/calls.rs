//! Selects a function's entry and exits, and its calls.

use super::{Rules, Selector};
use crate::operation::{self, MAX_STUB_ARGUMENTS, OnThrow, Op, OpOf};
use crate::{Access, ArgumentPlace, CallingConvention, Constraint, Machine, Stop};
use sargasso_ir::nodes::*;
use sargasso_ir::{NodeId, NodeList, Stamp, ValueClass};
use smallvec::SmallVec;

pub(super) fn add_rules<M: Machine>(rules: &mut Rules<M>) {
    rules.add(|s, id, Start| entry(s, id));
    rules.add(|s, _, Return { value }| {
        if let Some(value) = value {
            let constraint = match s.conventions.incoming.result(s.class(value)) {
                ArgumentPlace::Register(register) => Constraint::Fixed(register),
                ArgumentPlace::Stack(_) => Constraint::Register,
            };
            // The operand's own class decides how much is stored, so no narrower value can stand in for it.
            let whole = s.value(value);
            s.operand(whole, Access::Use, constraint);
        }
        s.emit_shared(Op::Return);
    });
    rules.add(|s, _, Unreachable| s.emit_shared(Op::Unreachable));
    rules.add(|s, _, Deoptimize { state, trap }| {
        s.stop(Stop::Trap, state);
        s.emit_shared(Op::Deoptimize(trap));
    });
    rules.add(|s, _, Safepoint { state }| {
        s.stop(Stop::Safepoint, state);
        s.temp(ValueClass::I64);
        s.emit_shared(Op::Poll);
    });
    rules.add(|s, id, ExceptionObject| {
        s.input(id, Access::Def, Constraint::Fixed(M::CARRIER));
        s.emit_shared(Op::Catch);
    });
    rules.add(|s, _, Unwind { exception }| {
        s.input(exception, Access::Use, Constraint::Fixed(M::CARRIER));
        s.emit_shared(Op::Unwind);
    });
    rules.add(invoke);
    rules.add(|s, id, NativeCall { target, arguments, .. }| {
        s.input(target, Access::Use, Constraint::Fixed(M::CARRIER));
        let convention = s.conventions.native;
        call(s, id, s.g.items(arguments), &convention, Op::NativeCall);
    });
    rules.add(|s, id, StubCall { condition, arguments, stub, .. }| stub_call(s, id, condition, arguments, stub));
    rules.add(|s, id, FastPath { value, arguments, stub, result }| {
        s.read(value);
        // The result is written before the stub is called.
        let call = add_stub_call(s, (result != Stamp::Void).then_some(id), None, (arguments, Access::LateUse), stub);
        s.emit_shared(Op::FastPath(call));
    });
    rules.add(|s, id, SafepointCall { state, arguments, stub, .. }| {
        s.stop(Stop::Safepoint, state);
        stub_call(s, id, None, arguments, stub);
    });
}

/// Defines the parameters that are used. The host's signature says where each is, whether the graph has it or not.
fn entry<M: Machine>(s: &mut Selector<M>, start: NodeId) {
    let (g, convention, signature) = (s.g, s.conventions.incoming, s.g.parameter_classes());
    let places: SmallVec<[ArgumentPlace; 8]> = convention.places(signature.iter().copied()).collect();
    let mut on_stack = SmallVec::<[(NodeId, u32); 4]>::new();
    for parameter in g.users_of_kind::<Parameter>(start) {
        match places[g.node::<Parameter>(parameter).index as usize] {
            _ if !s.is_demanded(parameter) => {}
            ArgumentPlace::Register(register) => s.input(parameter, Access::Def, Constraint::Fixed(register)),
            ArgumentPlace::Stack(offset) => on_stack.push((parameter, offset)),
        }
    }
    s.emit_shared(Op::Entry);
    for (parameter, offset) in on_stack {
        s.define(parameter);
        s.emit_shared(Op::StackParameter(offset));
    }
}

fn invoke<M: Machine>(s: &mut Selector<M>, id: NodeId, invoke: Invoke) {
    let on_throw = match invoke.exception {
        Some(_) => OnThrow::Catch,
        None if invoke.deoptimizes_on_throw => OnThrow::Deoptimize,
        None => OnThrow::Unwind,
    };
    s.stop(Stop::Safepoint, invoke.state);
    let (convention, mut arguments) = (s.conventions.invoke, s.g.items(invoke.arguments));
    if invoke.dispatch == Dispatch::Indirect {
        arguments
            .split_off_last()
            .into_iter()
            .for_each(|&pointer| s.input(pointer, Access::Use, Constraint::Fixed(M::CARRIER)));
    }
    call(s, id, arguments, &convention, Op::Invoke(invoke.function, invoke.dispatch, on_throw));
}

fn call<M: Machine>(
    s: &mut Selector<M>,
    id: NodeId,
    arguments: &[NodeId],
    convention: &CallingConvention,
    operation: OpOf<M>,
) {
    let classes: SmallVec<[ValueClass; 8]> = arguments.iter().map(|&argument| s.class(argument)).collect();
    for (&argument, place) in arguments.iter().zip(convention.places(classes.into_iter())) {
        let constraint = match place {
            ArgumentPlace::Register(register) => Constraint::Fixed(register),
            ArgumentPlace::Stack(offset) => {
                let end = offset + s.class(argument).size();
                s.reserve_outgoing(end);
                Constraint::Outgoing(offset)
            }
        };
        s.input(argument, Access::Use, constraint);
    }
    if let (true, ArgumentPlace::Register(register)) = (s.is_demanded(id), convention.result(s.class(id))) {
        s.input(id, Access::Def, Constraint::Fixed(register));
    }
    (s.pending.clobbers, s.pending.is_call) =
        (M::REGISTERS.allocatable - s.conventions.reserved - convention.preserved, true);
    s.emit_shared(operation);
}

fn stub_call<M: Machine>(s: &mut Selector<M>, id: NodeId, condition: Option<NodeId>, arguments: NodeList, stub: u32) {
    if s.is_demanded(id) && condition.is_some() {
        return s.fail("a stub call has both a condition and a result");
    }
    let check = condition.map(|condition| M::check(s, condition));
    let call = add_stub_call(s, s.is_demanded(id).then_some(id), check, (arguments, Access::Use), stub);
    s.emit_shared(Op::Stub(call));
}

/// Adds the operands of a stub's arguments and its result, and returns the index of the call.
fn add_stub_call<M: Machine>(
    s: &mut Selector<M>,
    result: Option<NodeId>,
    check: Option<M::Check>,
    (arguments, access): (NodeList, Access),
    stub: u32,
) -> u32 {
    let g = s.g;
    if arguments.len() > MAX_STUB_ARGUMENTS {
        s.fail("a stub call has too many arguments");
    }
    let add = |&argument: &NodeId| {
        let mode = g.is::<Address>(argument).then(|| s.address(argument, access));
        mode.or_else(|| {
            s.input(argument, access, Constraint::Any);
            None
        })
    };
    let modes = g.items(arguments).iter().map(add).collect();
    result.into_iter().for_each(|id| s.define(id));
    s.reserve_outgoing(8 * arguments.len().max(1) as u32);
    s.selection.stub_calls.push(operation::StubCall { stub, check, arguments: modes, has_result: result.is_some() });
    s.selection.stub_calls.len() as u32 - 1
}
