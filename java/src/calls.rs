//! What Java's calls can reach, and how they are inlined.

use crate::bytecode::Instruction;
use crate::{Assumption, Guess, Initialization, Java, Linkage, Method, Speculation, intrinsics, parser};
use sargasso_ir::inlining::Policy;
use sargasso_ir::nodes::{Dispatch, FrameState, Reason, Resume, Trap};
use sargasso_ir::runtime::{
    Advice, Call, Callee, Functions, Handler, Hunch, Objects, ReceiverCase, SourcePlace, Targets,
};
use sargasso_ir::{Bailout, Builder, FunctionId, Graph, NodeId, TypeId, Values};
use smallvec::{SmallVec, smallvec};

impl Java {
    /// The method and the offset of the instruction that makes a call.
    pub(crate) fn site_of(&self, g: &Graph<'_>, call: &Call) -> Option<(FunctionId, u32)> {
        g.get::<FrameState>(call.state?).map(|state| (state.function, state.offset))
    }

    fn linkage_of(&self, g: &Graph<'_>, call: &Call) -> Option<Linkage> {
        let (caller, bci) = self.site_of(g, call)?;
        let Instruction::Invoke(kind, operand) = self.flow(caller).ok()?.instruction_at(bci)? else { return None };
        self.metadata.call_at(caller, operand, kind)
    }

    /// The target of one of `MethodHandle`'s native linkers, if the handle or the member is a constant.
    fn linked_target(&self, g: &Graph<'_>, call: &Call, linker: &Method) -> Option<FunctionId> {
        if &*linker.name == "invokeBasic" {
            return self.metadata.handle_entry(g.as_object(*call.arguments.first()?)?);
        }
        let member = || self.metadata.member_target(g.as_object(*call.arguments.last()?)?);
        match &*linker.name {
            "linkToStatic" | "linkToSpecial" => member(),
            "linkToVirtual" | "linkToInterface" => {
                let method = member()?;
                self.devirtualize(
                    g,
                    call.arguments[0],
                    method,
                    self.metadata.method(method).holder,
                    self.metadata.method(method).holder,
                )
            }
            _ => None,
        }
    }

    /// Whether every call that resolves to the method runs it.
    pub(crate) fn is_bound(&self, method: &Method) -> bool {
        method.modifiers.is_private()
            || method.modifiers.is_final()
            || self.metadata.class(method.holder).modifiers.is_final()
    }

    /// The one target, by the receiver's stamp or by the class hierarchy. A receiver that is no `required` is an error,
    /// which only a real call reports.
    fn devirtualize(
        &self,
        g: &Graph<'_>,
        receiver: NodeId,
        method: FunctionId,
        required: TypeId,
        caller: TypeId,
    ) -> Option<FunctionId> {
        let stamp = g.reference_stamp(receiver);
        let class = stamp.bound.filter(|&class| self.is_subtype(class, required))?;
        let info = self.metadata.class(class);
        if info.element.is_some() {
            return Some(method);
        }
        let selected =
            if info.modifiers.is_interface() { None } else { self.metadata.select_method(class, method, caller) }?;
        let target = self.metadata.method(selected);
        if stamp.exact || self.is_bound(&target) {
            return (!target.modifiers.is_abstract()).then_some(selected);
        }
        let unique = self.metadata.unique_method(class, selected)?;
        self.assume(Assumption::UniqueMethod(class, unique));
        Some(unique)
    }

    /// The call's target, if it has only one, and whether a direct call can name it.
    pub(crate) fn sole_target(&self, g: &Graph<'_>, call: &Call) -> Option<(FunctionId, bool)> {
        if call.dispatch != Dispatch::Direct {
            let (caller, required) =
                (self.metadata.method(self.site_of(g, call)?.0).holder, self.linkage_of(g, call)?.named_class?);
            return self
                .devirtualize(g, call.arguments[0], call.function, required, caller)
                .map(|callee| (callee, true));
        }
        let method = self.metadata.method(call.function);
        if !method.modifiers.is_native() || !self.metadata.class(method.holder).is("java/lang/invoke/MethodHandle") {
            return Some((call.function, true));
        }
        // The host links a call by its instruction, which names the linker.
        let callee = self.linked_target(g, call, &method)?;
        can_link(&method, &self.metadata.method(callee)).then_some((callee, false))
    }

    /// The targets that the profile suggests, or else that of an interface's only implementor.
    fn likely_targets(&self, g: &Graph<'_>, call: &Call) -> Option<Targets> {
        let (site, bci) = self.site_of(g, call).filter(|_| call.dispatch != Dispatch::Direct)?;
        let (caller, required) = (self.metadata.method(site).holder, self.linkage_of(g, call)?.named_class?);
        let select = |class| self.concrete_target(class, call.function, required, caller);
        let otherwise = || {
            self.speculate(
                Speculation { method: site, bci, guess: Guess::Passes(Reason::TypeProfile) },
                Reason::TypeProfile,
            )
        };
        let profile = self.metadata.type_profile(site, bci).unwrap_or_default();
        // A profile mixes all callers' receivers, and the stamp may rule some out for this one.
        let stamp = g.reference_stamp(call.arguments[0]);
        let possible: SmallVec<[_; 4]> = profile
            .types
            .iter()
            .filter(|(of, _)| stamp.bound.is_none_or(|bound| self.is_subtype(*of, bound)))
            .collect();
        let total = possible.iter().map(|(_, count)| count).sum::<u64>() + profile.others;
        let case = |&&(of, count): &&(TypeId, u64)| {
            Some(ReceiverCase { of, exact: true, callee: select(of)?, share: count as f32 / total as f32 })
        };
        let cases: SmallVec<_> = possible.iter().filter_map(case).collect();
        if cases.is_empty() {
            let of = (call.dispatch == Dispatch::Interface).then(|| self.assume_only_class(required))??;
            let cases = smallvec![ReceiverCase { of, exact: true, callee: select(of)?, share: 1.0 }];
            return Some(Targets::ByReceiver { cases, otherwise: otherwise() });
        }
        let is_complete =
            profile.others == 0 && cases.len() == possible.len() && self.metadata.has_mature_profile(site);
        Some(Targets::ByReceiver { cases, otherwise: is_complete.then(otherwise).flatten() })
    }

    fn concrete_target(
        &self,
        receiver: TypeId,
        method: FunctionId,
        required: TypeId,
        caller: TypeId,
    ) -> Option<FunctionId> {
        let selected =
            self.is_subtype(receiver, required).then(|| self.metadata.select_method(receiver, method, caller))??;
        (!self.metadata.method(selected).modifiers.is_abstract()).then_some(selected)
    }

    /// Makes the call for real, though its target is known, as the slow path of what was inlined.
    pub(crate) fn call_instead(
        &self,
        b: &mut Builder<'_, '_>,
        call: &Call,
        callee: FunctionId,
        handler: Handler<'_>,
    ) -> Option<NodeId> {
        let function = if call.dispatch == Dispatch::Direct { call.function } else { callee };
        b.invoke(&Call { function, dispatch: Dispatch::Direct, ..call.clone() }, handler, true)
    }
}

/// Whether a target takes and gives what a linker's call does. Nothing checks that on a path that never runs. The call
/// may drop the result, and the target does not get the member that names it.
fn can_link(linker: &Method, target: &Method) -> bool {
    let (passed, taken) = (linker.argument_types(), target.argument_types());
    let passed = &passed[..passed.len() - usize::from(linker.modifiers.is_static())];
    passed.iter().map(|basic| basic.class()).eq(taken.iter().map(|basic| basic.class()))
        && linker.result_type().class().is_none_or(|class| target.result_type().class() == Some(class))
}

/// The call's state with another operand stack: its own if `keeps_stack`, and then `pushed`.
fn with_stack(g: &mut Graph<'_>, call: &Call, keeps_stack: bool, pushed: &[NodeId], resume: Resume) -> Option<NodeId> {
    let state = g.get::<FrameState>(call.state?)?;
    let (old, locks_at) = (g.items(state.values), state.locals as usize + usize::from(state.stack));
    let mut values = Values::from_slice(&old[..if keeps_stack { locks_at } else { state.locals as usize }]);
    values.extend_from_slice(pushed);
    let stack = (values.len() - state.locals as usize) as u16;
    values.extend_from_slice(&old[locks_at..]);
    let values = g.list(&values);
    Some(g.add(FrameState { values, stack, resume, ..state }))
}

impl Functions for Java {
    fn function_name(&self, function: FunctionId) -> String {
        let method = self.metadata.method(function);
        format!("{}.{}", self.type_name(method.holder), method.name)
    }

    fn source_of(&self, function: FunctionId, offset: u32) -> Option<SourcePlace> {
        let lines = self.metadata.lines((function != FrameState::NO_FUNCTION).then_some(function)?)?;
        let started = lines.starts.iter().filter(|(start, _)| u32::from(*start) <= offset);
        let class = self.metadata.class(self.metadata.method(function).holder);
        let folders = &class.name[..class.name.rfind('/').map_or(0, |last| last + 1)];
        Some(SourcePlace {
            file: format!("{folders}{}", lines.file),
            line: started.max_by_key(|(start, _)| start)?.1.into(),
        })
    }

    fn policy(&self) -> Option<&dyn Policy> {
        Some(self.policy)
    }

    fn discard_scopes(&self, count: usize) {
        self.summary.borrow_mut().methods.truncate(count);
    }

    fn speculate(&self, g: &Graph<'_>, state: NodeId, hunch: Hunch, instead_of: Option<Trap>) -> Option<Trap> {
        // What the interpreter handles each time is bound to happen.
        let state = g.get::<FrameState>(state).filter(|_| instead_of.is_none_or(|trap| !trap.keeps_code))?;
        let speculation = Speculation { method: state.function, bci: state.offset, guess: Guess::Hunch(hunch) };
        self.speculate(speculation, Reason::Constraint)
    }

    /// A JVM takes a safepoint's state at an `athrow` to mean that the exception is already on its way.
    fn suits_safepoint(&self, g: &Graph<'_>, state: NodeId) -> bool {
        let FrameState { function, offset, resume, .. } = g.node(state);
        let instruction = || self.flow(function).ok()?.instruction_at(offset);
        resume == Resume::Execute && instruction().is_some_and(|instruction| instruction != Instruction::Throw)
    }

    fn targets(&self, g: &Graph<'_>, call: &Call) -> Targets {
        match self.sole_target(g, call) {
            Some((callee, callable)) => Targets::One { callee, callable },
            None => self.likely_targets(g, call).unwrap_or(Targets::Unknown),
        }
    }

    fn callee(&self, g: &Graph<'_>, call: &Call, function: FunctionId) -> Callee {
        let method = self.metadata.method(function);
        let needed = if method.modifiers.is_static() { Initialization::Done } else { Initialization::Linked };
        let advice = match () {
            () if self.metadata.class(method.holder).initialization < needed => Advice::Never("its class is not ready"),
            () if intrinsics::applicable(self, g, call, function).is_some() => {
                return Callee { size: 0, compiled_size: 0, advice: Advice::Intrinsic };
            }
            () if method.code_size == 0 => Advice::Never("it has no bytecode"),
            () if method.hints.dont_inline => Advice::Never("an annotation or a command forbids it"),
            () if method.hints.force_inline => Advice::Always,
            () => Advice::None,
        };
        Callee { size: method.code_size, compiled_size: self.metadata.compiled_size(function), advice }
    }

    fn inline(
        &self,
        b: &mut Builder<'_, '_>,
        call: &Call,
        callee: FunctionId,
        handler: Handler<'_>,
    ) -> Result<Option<NodeId>, Bailout> {
        if let Some(intrinsic) = intrinsics::applicable(self, b, call, callee) {
            return Ok(intrinsic.build(self, b, call, callee, handler));
        }
        match self.flow(callee) {
            Ok(flow) => parser::parse_callee(self, b, &flow, call, handler),
            Err(_) => Ok(self.call_instead(b, call, callee, handler)),
        }
    }

    fn state_before(&self, g: &mut Graph<'_>, call: &Call) -> Option<NodeId> {
        let on_stack = call.arguments.len() - usize::from(self.linkage_of(g, call)?.appendix.is_some());
        let mut pushed = Values::new();
        for &argument in &call.arguments[..on_stack] {
            pushed.push(argument);
            pushed.extend(parser::is_wide(g, argument).then_some(NodeId::NONE));
        }
        with_stack(g, call, true, &pushed, Resume::Execute)
    }

    fn state_on_throw(&self, g: &mut Graph<'_>, call: &Call, exception: NodeId) -> Option<(NodeId, Trap)> {
        let (method, bci) = self.site_of(g, call)?;
        let trap =
            self.speculate(Speculation { method, bci, guess: Guess::Passes(Reason::Exception) }, Reason::Exception);
        Some((with_stack(g, call, false, &[exception], Resume::Throw)?, trap.unwrap_or(Trap::new(Reason::Exception))))
    }
}
