//! The ways into a method, and out of it by returning.

use super::branches::MethodProfile;
use super::{Entry, Frame, Outcome, Parser};
use crate::bytecode::malformed;
use crate::flow::Flow;
use crate::{Assumption, BasicType, Java, Operation, intrinsics};
use sargasso_ir::nodes::{Dispatch, Literal, Locking, MonitorEnter, MonitorExit, MonitorId, Publish, Resume, Return};
use sargasso_ir::runtime::{Call, Handler};
use sargasso_ir::{Bailout, Builder, FunctionId, Label, NodeId, ReferenceStamp, Stamp};
use smallvec::SmallVec;

/// Builds the graph of the method being compiled.
pub fn parse_root(java: &Java, b: &mut Builder<'_, '_>, method: FunctionId, entry: Option<u32>) -> Outcome {
    if entry.is_some() {
        let flow = Flow::of(java.metadata(), method, entry)?;
        let mut parser = Parser::new(java, b, &flow, None, Handler::Unwind);
        parser.take_over_frame();
        return parser.run();
    }
    let flow = java.flow(method)?;
    let mut parser = Parser::new(java, b, &flow, None, Handler::Unwind);
    let arguments = parser.add_parameters();
    // Where an intrinsic gives other results than the bytecode, the method itself must agree with its callers.
    if let Some(intrinsic) = intrinsics::of(java, method).find(|intrinsic| intrinsic.replaces_bytecode()) {
        let result = flow.method.result_type().stamp();
        let call = Call {
            function: method,
            dispatch: Dispatch::Direct,
            arguments,
            state: None,
            result,
            frequency: 1.0,
            has_handler: false,
        };
        let value = intrinsic.build(java, b, &call, method, Handler::Unwind);
        b.append(Return { value });
        return Ok(());
    }
    parser.enter(&arguments)?;
    parser.run()
}

/// Builds a method's body in place of a call. A linker's call has one argument more than its target takes.
pub fn parse_callee(
    java: &Java,
    b: &mut Builder<'_, '_>,
    flow: &Flow,
    call: &Call,
    mut handler: Handler<'_>,
) -> Outcome<Option<NodeId>> {
    let (position, state) = (b.current_position(), b.state());
    let mut parser = Parser::new(java, b, flow, Some(call), handler.reborrow());
    parser.enter(&call.arguments).and_then(|()| parser.run()).map_err(of_callee)?;
    let returned = parser.returned;
    b.set_current_position(position);
    let result = b.bind(returned).and_then(|values| values.first().copied());
    // A state inside the callee would do, but each use of it would have to describe that frame too.
    if b.state() != state {
        b.forget_state();
    }
    Ok(result)
}

/// Marks a reason as a callee's, once however deep that is, so that nobody looks for the fault in the wrong method.
fn of_callee(reason: Bailout) -> Bailout {
    const PREFIX: &str = "in an inlined method: ";
    if reason.0.starts_with(PREFIX) { reason } else { Bailout::new(format!("{PREFIX}{reason}")) }
}

impl<'a, 'g, 'w> Parser<'a, 'g, 'w> {
    fn new(
        java: &'a Java,
        b: &'a mut Builder<'g, 'w>,
        flow: &'a Flow,
        call: Option<&'a Call>,
        handler: Handler<'a>,
    ) -> Self {
        b.enter_scope(flow.id);
        java.summary.borrow_mut().methods.extend(b.scopes().last());
        Parser {
            java,
            metadata: java.metadata(),
            scope: b.current_position().scope,
            b,
            flow,
            call,
            handler,
            // A call of a method handle pushes one argument more than the bytecode has.
            frame: Frame::new(flow.method.max_locals.into(), flow.method.max_stack.saturating_add(1).into()),
            entries: flow.blocks.iter().map(|_| Entry::default()).collect(),
            loops: flow.loops.iter().map(|_| None).collect(),
            monitors: Vec::new(),
            returned: Label::default(),
            published: None,
            receiver: None,
            profile: MethodProfile::default(),
            block: flow.order[0],
            position: 0,
            bci: flow.start_of(flow.order[0]),
        }
    }

    fn add_parameters(&mut self) -> SmallVec<[NodeId; 8]> {
        let method = &self.flow.method;
        let receiver = (!method.modifiers.is_static()).then(|| {
            match self.metadata.class(method.holder).modifiers.is_interface() {
                true => ReferenceStamp::NON_NULL.into(),
                false => self.java.instances_of(method.holder).non_null().into(),
            }
        });
        // A caller may pass any `int` for a narrower type.
        let declared = method.signature().parameters().map(|descriptor| {
            match self.java.declared_stamp(descriptor, method.holder) {
                stamp @ Stamp::Reference(_) => stamp,
                stamp => stamp.unrestricted(),
            }
        });
        receiver.into_iter().chain(declared).map(|stamp| self.b.add_parameter(stamp)).collect()
    }

    fn enter(&mut self, arguments: &[NodeId]) -> Outcome {
        let (method, mut local) = (&self.flow.method, 0);
        let types = method.argument_types();
        let fits = |(basic, &argument): (&BasicType, &NodeId)| basic.class() == self.b.stamp(argument).class();
        let slots: usize = types.iter().map(|basic| basic.slots()).sum();
        if arguments.len() < types.len() || slots > self.frame.local_count() || !types.iter().zip(arguments).all(fits) {
            return Err(malformed("the arguments do not fit the method"));
        }
        if !method.modifiers.is_static() {
            self.receiver = Some(self.checked_receiver(arguments[0])?);
        }
        for (index, basic) in types.into_iter().enumerate() {
            self.frame.set_local(
                local,
                self.receiver.filter(|_| index == 0).unwrap_or(arguments[index]),
                basic.slots(),
            );
            local += basic.slots() as u16;
        }
        if method.modifiers.is_synchronized() {
            let object =
                self.receiver.unwrap_or_else(|| self.b.literal(Literal::Object(self.metadata.mirror(method.holder))));
            let monitor = self.b.add(MonitorId::default());
            self.lock(object, monitor, 0);
        }
        Ok(())
    }

    /// Only a linker's call comes without a null check of its receiver.
    fn checked_receiver(&mut self, receiver: NodeId) -> Outcome<NodeId> {
        match self.call {
            Some(call) if !self.b.reference_stamp(receiver).is_non_null() => {
                intrinsics::check_linked_receiver(self.java, self.b, call)
                    .ok_or_else(|| Bailout::new("a call has no state to resume at"))
            }
            _ => Ok(receiver),
        }
    }

    /// Takes the live locals and the locks from the interpreter's frame.
    fn take_over_frame(&mut self) {
        let (flow, entry) = (self.flow, self.block);
        let types: Vec<_> = (0..self.frame.local_count()).map(|local| flow.type_of_local(entry, local)).collect();
        let own_lock = flow.method.modifiers.is_synchronized().then(|| self.b.add(MonitorId::default()));
        let monitors: Vec<_> = own_lock
            .into_iter()
            .chain(flow.blocks[entry as usize].locks.iter().map(|&bci| self.monitor_at(bci)))
            .collect();
        let mut values = self.metadata.enter_from_interpreter(self.b, &types, monitors.len()).into_iter();
        for ((_, local), value) in types.iter().zip(0..).filter(|(basic, _)| basic.is_some()).zip(&mut values) {
            self.frame.set_local(local, value, 1);
        }
        for (object, monitor) in values.zip(monitors) {
            let object = self.b.assume(object, ReferenceStamp::NON_NULL);
            self.b.update(monitor, |id: &mut MonitorId| id.locking = Locking::Inherited);
            self.frame.locks.extend([object, monitor]);
        }
    }

    pub(super) fn monitor_at(&mut self, bci: u32) -> NodeId {
        self.monitors.iter().find(|known| known.0 == bci).map(|known| known.1).unwrap_or_else(|| {
            self.monitors.push((bci, self.b.add(MonitorId::default())));
            self.monitors[self.monitors.len() - 1].1
        })
    }

    /// Acquires a lock. A thread that is deoptimized while it waits goes on at `resume_at`.
    pub(super) fn lock(&mut self, object: NodeId, monitor: NodeId, resume_at: u32) {
        self.frame.locks.extend([object, monitor]);
        let state = self.state(resume_at, Resume::Execute);
        self.b.append(MonitorEnter { object, monitor, state });
    }

    /// Releases the innermost lock.
    pub(super) fn unlock(&mut self) {
        if let (Some(monitor), Some(object)) = (self.frame.locks.pop(), self.frame.locks.pop()) {
            self.b.append(MonitorExit { object, monitor });
        }
    }

    pub(super) fn leave(&mut self, basic: BasicType) -> Outcome {
        let result_type = self.flow.method.result_type();
        if basic.class() != result_type.class() {
            return Err(malformed("a return has the wrong type"));
        }
        let value = if basic == BasicType::Void { None } else { Some(self.pop(basic)?) };
        if let (Some(value), None) = (value, self.call) {
            self.checkpoint_for_escape(value);
        }
        let value = value.map(|value| self.narrow(value, result_type));
        if let Some(object) = self.published {
            self.b.append(Publish { object });
        }
        if let Some(object) = self.receiver.filter(|_| &*self.flow.method.name == "<init>") {
            self.register_finalizer(object);
        }
        self.unlock();
        match self.call {
            Some(_) => self.b.jump(&mut self.returned, value.as_slice()),
            None => _ = self.b.append(Return { value }),
        }
        Ok(())
    }

    /// An object becomes finalizable when `Object`'s constructor returns.
    fn register_finalizer(&mut self, object: NodeId) {
        if self.metadata.class(self.flow.method.holder).superclass.is_some() {
            return;
        }
        let stamp = self.b.reference_stamp(object);
        match stamp.bound.map(|class| (class, self.metadata.class(class))) {
            Some((_, class)) if stamp.exact && !class.has_finalizer => {}
            Some((id, class))
                if !stamp.exact && !class.modifiers.is_interface() && !self.metadata.may_have_finalizer_below(id) =>
            {
                self.java.assume(Assumption::NoFinalizer(id));
            }
            _ => _ = self.call_runtime(Operation::RegisterFinalizer, &[object], Stamp::Void),
        }
    }
}
