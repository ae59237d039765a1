//! The JDK's methods that are built as nodes rather than called or parsed. A host adds those that need its runtime.

pub(crate) mod boxes;
mod lang;
mod math;
mod unsafe_access;

use crate::{Guess, Java, Speculation};
use sargasso_ir::nodes::{IsNull, Less, Reason, Trap};
use sargasso_ir::runtime::{Call, Functions, Handler};
use sargasso_ir::{Builder, FunctionId, Graph, NodeId, ReferenceStamp, Stamp};
use std::rc::Rc;

type Build = dyn Fn(&mut Site<'_, '_, '_>) -> Option<NodeId>;
type Applies = fn(&Java, &Graph<'_>, &Call) -> bool;

/// How to build one method.
#[derive(Clone)]
pub struct Intrinsic {
    build: Rc<Build>,
    applies: Option<Applies>,
    speculates: bool,
    replaces_bytecode: bool,
}

impl Intrinsic {
    fn new(build: impl Fn(&mut Site<'_, '_, '_>) -> Option<NodeId> + 'static) -> Self {
        Self { build: Rc::new(build), applies: None, speculates: false, replaces_bytecode: false }
    }

    /// One for a method with a result.
    pub fn value(build: impl Fn(&mut Site<'_, '_, '_>) -> NodeId + 'static) -> Self {
        Self::new(move |site| Some(build(site)))
    }

    /// One for a method without a result.
    pub fn effect(build: impl Fn(&mut Site<'_, '_, '_>) + 'static) -> Self {
        Self::new(move |site| {
            build(site);
            None
        })
    }

    /// It uses [`Site::guard`], and so gives way to the real method where a guard has failed.
    pub fn speculating(self) -> Self {
        Self { speculates: true, ..self }
    }

    /// It is for the calls that `applies` accepts.
    pub fn when(self, applies: Applies) -> Self {
        Self { applies: Some(applies), ..self }
    }

    /// Its results can differ from the bytecode's, so the method itself compiles to it too. It needs no state.
    pub fn replacing_bytecode(self) -> Self {
        Self { replaces_bytecode: true, ..self }
    }

    pub(crate) fn replaces_bytecode(&self) -> bool {
        self.replaces_bytecode
    }

    pub(crate) fn build(
        &self,
        java: &Java,
        b: &mut Builder<'_, '_>,
        call: &Call,
        callee: FunctionId,
        mut handler: Handler<'_>,
    ) -> Option<NodeId> {
        let mut arguments = call.arguments.clone();
        if !java.metadata.method(callee).modifiers.is_static() && !b.reference_stamp(arguments[0]).is_non_null() {
            arguments[0] = check_linked_receiver(java, b, call)?;
        }
        (self.build)(&mut Site { b, java, call, arguments: &arguments, callee, handler: handler.reborrow() })
    }
}

/// The call that an intrinsic replaces.
pub struct Site<'a, 'g, 'w> {
    /// Where it is built.
    pub b: &'a mut Builder<'g, 'w>,
    /// The compilation.
    pub java: &'a Java,
    /// The arguments. A receiver comes first, and is not null.
    pub arguments: &'a [NodeId],
    call: &'a Call,
    callee: FunctionId,
    handler: Handler<'a>,
}

impl Site<'_, '_, '_> {
    /// The first `N` arguments.
    pub fn arguments<const N: usize>(&self) -> [NodeId; N] {
        std::array::from_fn(|index| self.arguments[index])
    }

    /// Lets what follows deoptimize to before the call. It comes before the intrinsic's effects.
    pub fn checkpoint(&mut self) {
        resume_before(self.java, self.b, self.call);
    }

    /// Has the interpreter make the call unless `condition` holds. Returns the guard, if one is needed.
    pub fn guard(&mut self, condition: NodeId) -> Option<NodeId> {
        let trap = self.trap();
        self.b.guard(condition, trap)
    }

    /// `value`, past a guard that proves `fact` of it.
    pub fn guarded(&mut self, value: NodeId, condition: NodeId, fact: impl Into<Stamp>) -> NodeId {
        let trap = self.trap();
        self.b.guarded(value, condition, trap, fact)
    }

    /// `value`, past a guard that it is not null.
    pub fn non_null(&mut self, value: NodeId) -> NodeId {
        let is_null = self.b.add(IsNull { value });
        let is_object = self.b.not(is_null);
        self.guarded(value, is_object, ReferenceStamp::NON_NULL)
    }

    /// Whether no guard of an intrinsic has failed here, for one that is not [`Intrinsic::speculating`] as a whole.
    pub fn may_speculate(&self) -> bool {
        fast_path(self.java, self.b, self.call).is_some_and(|speculation| !self.java.metadata.has_failed(speculation))
    }

    /// Has the interpreter make the call if `value` is negative.
    pub fn guard_not_negative(&mut self, value: NodeId) {
        let zero = self.b.int_like(value, 0);
        let is_negative = self.b.add(Less { x: value, y: zero });
        let is_fine = self.b.not(is_negative);
        self.guard(is_fine);
    }

    fn trap(&mut self) -> Trap {
        self.checkpoint();
        let speculation = fast_path(self.java, self.b, self.call);
        speculation
            .and_then(|speculation| self.java.speculate(speculation, Reason::Constraint))
            .unwrap_or(Trap::new(Reason::Constraint))
    }

    /// Calls the real method, as a slow path, and returns its result.
    pub fn call_method(&mut self) -> Option<NodeId> {
        self.java.call_instead(self.b, self.call, self.callee, self.handler.reborrow())
    }
}

fn fast_path(java: &Java, g: &Graph<'_>, call: &Call) -> Option<Speculation> {
    java.site_of(g, call).map(|(method, bci)| Speculation { method, bci, guess: Guess::FastPath })
}

fn resume_before(java: &Java, b: &mut Builder<'_, '_>, call: &Call) {
    if b.state().is_none()
        && let Some(state) = java.state_before(b, call)
    {
        b.checkpoint(state);
    }
}

/// The receiver of a method handle's linker, past a guard that leaves null to the interpreter.
pub(crate) fn check_linked_receiver(java: &Java, b: &mut Builder<'_, '_>, call: &Call) -> Option<NodeId> {
    resume_before(java, b, call);
    let value = *call.arguments.first()?;
    let is_null = b.add(IsNull { value });
    let is_object = b.not(is_null);
    Some(b.guarded(
        value,
        is_object,
        Trap { keeps_code: true, ..Trap::new(Reason::NullCheck) },
        ReferenceStamp::NON_NULL,
    ))
}

/// The front end's intrinsic of a method, and the host's.
pub(crate) type Intrinsics = [Option<Intrinsic>; 2];

fn find(java: &Java, id: FunctionId) -> Intrinsics {
    let method = java.metadata.method(id);
    let class = java.metadata.class(method.holder);
    let (name, descriptor) = (&*method.name, &*method.descriptor);
    let own = match &*class.name {
        _ if method.hints.is_blackhole => Some(Intrinsic::effect(lang::consume)),
        _ if !class.is_boot => None,
        "java/lang/Math" | "java/lang/StrictMath" => math::of_math(name, descriptor),
        "java/lang/Integer" | "java/lang/Long" => math::of_number(name).or_else(|| boxes::find(java, &method)),
        "java/lang/Short" | "java/lang/Character" => boxes::find(java, &method),
        "java/lang/Float" | "java/lang/Double" => math::of_number(name),
        "jdk/internal/misc/Unsafe" => unsafe_access::find(&method),
        class => lang::find(class, name),
    };
    [own, java.metadata.intrinsic(id)]
}

/// The intrinsics of a method.
pub(crate) fn of(java: &Java, id: FunctionId) -> impl Iterator<Item = Intrinsic> + use<> {
    java.intrinsics.borrow_mut().entry(id).or_insert_with(|| find(java, id)).clone().into_iter().flatten()
}

/// The intrinsic of a method that serves this call.
pub(crate) fn applicable(java: &Java, g: &Graph<'_>, call: &Call, id: FunctionId) -> Option<Intrinsic> {
    let has_failed = || fast_path(java, g, call).is_none_or(|speculation| java.metadata.has_failed(speculation));
    of(java, id).find(|intrinsic| {
        intrinsic.applies.is_none_or(|applies| applies(java, g, call)) && !(intrinsic.speculates && has_failed())
    })
}
