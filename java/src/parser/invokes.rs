//! Parses calls. Small callees and intrinsics are inlined at once; the rest wait for the inlining phase.

use super::{Outcome, Parser};
use crate::{Guess, InvokeKind, Linkage, Method, Speculation};
use sargasso_ir::nodes::{Dispatch, Literal, Reason, Resume, TypeTest};
use sargasso_ir::runtime::{Call, Functions, Handler};
use sargasso_ir::{Label, NodeId, ReferenceStamp, TypeId};
use sargasso_phases::inlining::should_inline_at_once;
use smallvec::SmallVec;

impl Parser<'_, '_, '_> {
    pub(super) fn invoke(&mut self, kind: InvokeKind, operand: u32) -> Outcome {
        let Some(linkage) = self.metadata.call_at(self.flow.id, operand, kind) else { return self.unlinked() };
        let method = self.metadata.method(linkage.method);
        let mut arguments = self.pop_arguments(&method, &linkage)?;
        let dispatch = match kind {
            InvokeKind::Virtual if !method.modifiers.is_static() && !self.java.is_bound(&method) => Dispatch::Virtual,
            InvokeKind::Interface if !self.java.is_bound(&method) => Dispatch::Interface,
            _ => Dispatch::Direct,
        };
        if !method.modifiers.is_static() {
            arguments[0] = self.receiver_for(arguments[0], kind, dispatch, &method, linkage.named_class)?;
        }
        if !self.b.is_reachable() {
            return Ok(());
        }
        let (state, frequency) = (Some(self.state(self.bci, Resume::AfterCall)), self.frequency());
        let call = Call {
            function: linkage.method,
            dispatch,
            arguments,
            state,
            result: method.result_type().stamp(),
            frequency,
            has_handler: false,
        };
        let mut thrown = Label::default();
        let result = self.make_call(call, &method, &mut thrown)?;
        let returned = self.b.suspend();
        if let Some(exception) = self.b.bind(thrown) {
            self.dispatch_exception(exception[0])?;
        }
        self.b.resume(returned);
        result.filter(|_| returned.is_some()).map_or(Ok(()), |value| self.push(value))
    }

    fn pop_arguments(&mut self, method: &Method, linkage: &Linkage) -> Outcome<SmallVec<[NodeId; 8]>> {
        let mut types = method.argument_types();
        let appendix =
            linkage.appendix.inspect(|_| _ = types.pop()).map(|object| Ok(self.b.literal(Literal::Object(object))));
        let popped = types.iter().rev().map(|&basic| self.pop(basic));
        let mut arguments: SmallVec<_> = appendix.into_iter().chain(popped).collect::<Outcome<_>>()?;
        arguments.reverse();
        Ok(arguments)
    }

    /// The receiver, checked as far as the call itself will not, and with what the verifier has proved of it.
    fn receiver_for(
        &mut self,
        receiver: NodeId,
        kind: InvokeKind,
        dispatch: Dispatch,
        method: &Method,
        named: Option<TypeId>,
    ) -> Outcome<NodeId> {
        let receiver = self.null_checked(receiver)?;
        let own_class = self.flow.method.holder;
        let unchecked_interface = match kind {
            InvokeKind::Interface if dispatch == Dispatch::Direct => named,
            InvokeKind::Special
                if &*method.name != "<init>" && self.metadata.class(own_class).modifiers.is_interface() =>
            {
                Some(own_class)
            }
            _ => None,
        };
        if let Some(of) = unchecked_interface {
            let implements = self.b.add(TypeTest { object: receiver, of, exact: false, accepts_null: false });
            self.guard_for_interpreter(implements);
        }
        let verified =
            named.filter(|&class| dispatch == Dispatch::Virtual && self.metadata.class(class).element.is_none());
        Ok(verified.map_or(receiver, |class| self.b.assume(receiver, ReferenceStamp::of(class))))
    }

    fn make_call(&mut self, mut call: Call, method: &Method, thrown: &mut Label) -> Outcome<Option<NodeId>> {
        let java = self.java;
        let (callee, callable) = java.sole_target(self.b, &call).unzip();
        let handler = self.handler_for_call(thrown);
        if let Some(callee) = callee.filter(|&callee| should_inline_at_once(self.b, &call, callee)) {
            return java.inline(self.b, &call, callee, handler);
        }
        if let Some(callee) = callee.filter(|_| callable == Some(true)) {
            (call.function, call.dispatch) = (callee, Dispatch::Direct);
        }
        call.result = java.declared_stamp(method.signature().result, method.holder);
        Ok(self.b.invoke(&call, handler, false))
    }

    /// Where there is nothing to do but leave, exceptions cost no code. Elsewhere only a call that has thrown gets an
    /// edge.
    fn handler_for_call<'h>(&self, thrown: &'h mut Label) -> Handler<'h> {
        let is_covered = !self.flow.blocks[self.block as usize].handlers.is_empty() || !self.frame.locks.is_empty();
        if !is_covered && matches!(self.handler, Handler::Unwind) {
            return Handler::Unwind;
        }
        let (method, bci) = (self.flow.id, self.bci);
        let has_failed = self.metadata.has_failed(Speculation { method, bci, guess: Guess::Passes(Reason::Exception) });
        if self.metadata.has_thrown(method, bci) == Some(false) && !has_failed {
            Handler::Deoptimize
        } else {
            Handler::Catch(thrown)
        }
    }
}
