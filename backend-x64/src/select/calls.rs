//! Selects a function's entry and exits, and its calls.

use super::conditions::check;
use super::{Rules, Select};
use crate::operation::{self, MAX_STUB_ARGUMENTS, OnThrow, Op, Source};
use crate::registers::{ALLOCATABLE, RAX};
use sargasso_backend::{Access, ArgumentPlace, CallingConvention, Constraint, Stop};
use sargasso_ir::nodes::*;
use sargasso_ir::{NodeId, NodeList, ValueClass};
use smallvec::SmallVec;

pub(super) fn add_rules(rules: &mut Rules) {
    rules.add(|s, id, Start| entry(s, id));
    rules.add(|s, _, Return { value }| {
        if let Some(value) = value {
            let constraint = match s.conventions.incoming.result(s.class(value)) {
                ArgumentPlace::Register(register) => Constraint::Fixed(register),
                ArgumentPlace::Stack(_) => Constraint::Register,
            };
            s.input(value, Access::Use, constraint);
        }
        s.emit(Op::Return);
    });
    rules.add(|s, _, Unreachable| s.emit(Op::Unreachable));
    rules.add(|s, _, Deoptimize { state, trap }| {
        s.stop(Stop::Trap, state);
        s.emit(Op::Deoptimize(trap));
    });
    rules.add(|s, _, Safepoint { state }| {
        s.stop(Stop::Safepoint, state);
        s.temp(ValueClass::I64);
        s.emit(Op::Poll);
    });
    rules.add(|s, id, ExceptionObject| {
        s.input(id, Access::Def, Constraint::Fixed(RAX));
        s.emit(Op::Catch);
    });
    rules.add(|s, _, Unwind { exception }| {
        s.input(exception, Access::Use, Constraint::Fixed(RAX));
        s.emit(Op::Unwind);
    });
    rules.add(invoke);
    rules.add(|s, id, NativeCall { target, arguments, .. }| {
        s.input(target, Access::Use, Constraint::Fixed(RAX));
        let convention = s.conventions.native;
        call(s, id, s.g.items(arguments), &convention, Op::NativeCall);
    });
    rules.add(|s, id, StubCall { condition, arguments, stub, .. }| stub_call(s, id, condition, arguments, stub));
    rules.add(|s, id, SafepointCall { state, arguments, stub, .. }| {
        s.stop(Stop::Safepoint, state);
        stub_call(s, id, None, arguments, stub);
    });
}

/// Defines the parameters that are used. The host's signature says where each is, whether the graph has it or not.
fn entry(s: &mut Select, start: NodeId) {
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
    s.emit(Op::Entry);
    on_stack.into_iter().for_each(|(parameter, offset)| s.finish(parameter, Op::StackParameter(offset)));
}

fn invoke(s: &mut Select, id: NodeId, invoke: Invoke) {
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
            .for_each(|&pointer| s.input(pointer, Access::Use, Constraint::Fixed(RAX)));
    }
    call(s, id, arguments, &convention, Op::Invoke(invoke.function, invoke.dispatch, on_throw));
}

fn call(s: &mut Select, id: NodeId, arguments: &[NodeId], convention: &CallingConvention, operation: Op) {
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
    (s.pending.clobbers, s.pending.is_call) = (ALLOCATABLE - s.conventions.reserved - convention.preserved, true);
    s.emit(operation);
}

fn stub_call(s: &mut Select, id: NodeId, condition: Option<NodeId>, arguments: NodeList, stub: u32) {
    let (g, has_result) = (s.g, s.is_demanded(id));
    if arguments.len() > MAX_STUB_ARGUMENTS || has_result && condition.is_some() {
        return s.fail("a stub call has too many arguments, or both a condition and a result");
    }
    let check = condition.map(|condition| check(s, condition, Access::Use));
    let mut sources = [None; MAX_STUB_ARGUMENTS];
    for (source, &argument) in sources.iter_mut().zip(g.items(arguments)) {
        *source = Some(if g.is::<Address>(argument) {
            Source::Memory(s.address(argument, Access::Use))
        } else {
            s.input(argument, Access::Use, Constraint::Any);
            Source::Value
        });
    }
    if has_result {
        s.define(id);
    }
    s.reserve_outgoing(8 * arguments.len().max(1) as u32);
    s.details.stub_calls.push(operation::StubCall { stub, check, arguments: sources, has_result });
    let index = s.details.stub_calls.len() as u32 - 1;
    s.emit(Op::Stub(index));
}
