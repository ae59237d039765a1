//! Checks the graphs that the builder has not made alone against the signatures of their functions.

use crate::{Callees, Signature, Type};
use sargasso_ir::nodes::{Address, Dispatch, FunctionPointer, Invoke, Return};
use sargasso_ir::text::{FunctionText, NamingRuntime, ParseError};
use sargasso_ir::{Graph, GraphWorld, NodeId, Stamp, Text, ValueClass, VerifyError};
use std::rc::Rc;

impl Signature {
    /// The signature whose types stand for these classes, if all can be passed.
    pub fn of_classes(parameters: impl IntoIterator<Item = ValueClass>, result: Option<ValueClass>) -> Option<Self> {
        let parameters = parameters.into_iter().map(Type::of_class).collect::<Option<_>>()?;
        Some(Self { parameters, result: result.map_or(Some(None), |class| Type::of_class(class).map(Some))? })
    }

    /// That of a function's header, or without one that which its nodes show.
    ///
    /// # Errors
    /// If the text is wrong.
    pub fn of_text(text: &FunctionText<'_>) -> Result<Self, ParseError> {
        let by_nodes = || {
            GraphWorld::default().build(Rc::new(NamingRuntime::default()), |g| {
                text.build(g)?;
                let result = g.nodes().find_map(|id| g.stamp(g.get::<Return>(id)?.value?).class());
                Ok((g.parameter_classes().to_vec(), result))
            })
        };
        let (parameters, result) = text.signature.clone().map_or_else(by_nodes, Ok)?;
        Self::of_classes(parameters, result).ok_or_else(|| text.error("a compressed reference cannot be passed"))
    }

    /// Checks a call with these arguments and this stamp.
    ///
    /// # Errors
    /// If they do not fit.
    pub fn check_call(&self, g: &Graph<'_>, arguments: &[NodeId], result: &Stamp) -> Result<(), String> {
        let class = |&id: &NodeId| if g.is::<Address>(id) { Some(ValueClass::I64) } else { g.stamp(id).class() };
        let takes = arguments.iter().map(class).eq(self.parameters.iter().map(|ty| Some(ty.class())));
        let gives = result.class() == self.result.map(Type::class);
        if takes && gives { Ok(()) } else { Err(format!("its arguments or its stamp do not fit {self}")) }
    }
}

/// Checks what the verifier cannot know: that returns fit the function's `own` signature, and calls their callees'.
///
/// # Errors
/// The first node that does not.
pub fn check_signatures(g: &Graph<'_>, own: &Signature, callees: &Callees) -> Result<(), VerifyError> {
    g.nodes().try_for_each(|id| check_node(g, id, own, callees).map_err(|problem| VerifyError::new(g, id, problem)))
}

fn check_node(g: &Graph<'_>, id: NodeId, own: &Signature, callees: &Callees) -> Result<(), String> {
    let callee = |function| {
        callees.get(function).ok_or_else(|| format!("`{}` is no function that it can call", function.show(g)))
    };
    if let Some(Return { value }) = g.get(id) {
        let fits = value.and_then(|value| g.stamp(value).class()) == own.result.map(Type::class);
        return if fits { Ok(()) } else { Err(format!("it does not fit {own}")) };
    }
    if let Some(FunctionPointer { function }) = g.get(id) {
        return callee(function).map(drop);
    }
    match g.get::<Invoke>(id) {
        Some(
            Invoke { deoptimizes_on_throw: true, .. }
            | Invoke { dispatch: Dispatch::Virtual | Dispatch::Interface, .. },
        ) => Err("a call here is direct or indirect, and does not deoptimize".to_owned()),
        Some(Invoke { dispatch: Dispatch::Direct, function, arguments, result, .. }) => {
            callee(function)?.signature().check_call(g, g.items(arguments), &result)
        }
        _ => Ok(()),
    }
}
