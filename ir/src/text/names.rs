//! A host for text that has none.

use super::{FunctionText, ParseError};
use crate::nodes::{FrameState, Return};
use crate::runtime::{Advice, Call, Callee, Functions, Handler, Objects, SourcePlace};
use crate::{
    Bailout, Builder, DetachedGraph, FunctionId, Graph, GraphWorld, NodeId, ObjectId, Runtime, TypeId, ValueClass,
};
use std::cell::RefCell;
use std::rc::Rc;

/// A host that takes any name for a function, a type or an object, and knows nothing else of them but the bodies
/// that it is given.
#[derive(Default)]
pub struct NamingRuntime {
    names: RefCell<indexmap::IndexSet<String>>,
    bodies: RefCell<hashbrown::HashMap<FunctionId, Body>>,
    /// The name of the text's file, and the offset at which each of its lines starts.
    source: Option<(String, Vec<u32>)>,
}

struct Body {
    graph: Rc<DetachedGraph>,
    parameters: Vec<ValueClass>,
    results: Vec<Option<ValueClass>>,
    deoptimizes: bool,
}

impl NamingRuntime {
    /// One that knows which line of a file each node of `text` is from.
    pub fn of_text(file: &str, text: &str) -> Self {
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end as u32 + 1)).collect();
        Self { source: Some((file.to_owned(), starts)), ..Self::default() }
    }

    /// Has calls inline those of `functions` that are marked `inline`, and no others. They are built in `world`.
    ///
    /// # Errors
    /// The first line of them that is wrong.
    pub fn add_bodies(
        self: &Rc<Self>,
        functions: &[FunctionText<'_>],
        world: &mut GraphWorld,
    ) -> Result<(), ParseError> {
        self.bodies.borrow_mut().clear();
        functions.iter().filter(|function| function.is_inline).try_for_each(|function| {
            world.build(self.clone(), |g| function.build(g).map(|_| self.add_body(&function.name, g)))
        })
    }

    fn add_body(&self, name: &str, g: &Graph<'_>) {
        let results = g.nodes().filter_map(|id| g.get::<Return>(id)).map(|exit| g.stamp(exit.value?).class()).collect();
        let (graph, parameters) = (Rc::new(DetachedGraph::encode(g)), g.parameter_classes().to_vec());
        self.bodies
            .borrow_mut()
            .insert(FunctionId(self.number(name)), Body { graph, parameters, results, deoptimizes: g.has_frames() });
    }

    fn number(&self, name: &str) -> u32 {
        self.names.borrow_mut().insert_full(name.to_owned()).0 as u32
    }

    /// What a builder has numbered gets the name that hosts read by default.
    fn name(&self, number: u32, prefix: &str) -> String {
        self.names.borrow().get_index(number as usize).cloned().unwrap_or_else(|| format!("{prefix}{number}"))
    }
}

impl Runtime for NamingRuntime {
    fn objects(&self) -> &dyn Objects {
        self
    }

    fn functions(&self) -> &dyn Functions {
        self
    }
}

impl Objects for NamingRuntime {
    fn type_name(&self, of: TypeId) -> String {
        self.name(of.0, "type")
    }

    fn type_named(&self, name: &str) -> Option<TypeId> {
        Some(TypeId(self.number(name)))
    }

    fn object_name(&self, object: ObjectId) -> String {
        self.name(object.0, "object")
    }

    fn object_named(&self, name: &str) -> Option<ObjectId> {
        Some(ObjectId(self.number(name)))
    }
}

impl Functions for NamingRuntime {
    fn function_name(&self, function: FunctionId) -> String {
        if function == FrameState::NO_FUNCTION {
            FrameState::NO_NAME.to_owned()
        } else {
            self.name(function.0, "function")
        }
    }

    fn function_named(&self, name: &str) -> Option<FunctionId> {
        Some(if name == FrameState::NO_NAME { FrameState::NO_FUNCTION } else { FunctionId(self.number(name)) })
    }

    fn source_of(&self, _: FunctionId, offset: u32) -> Option<SourcePlace> {
        let (file, starts) = self.source.as_ref()?;
        Some(SourcePlace { file: file.clone(), line: starts.partition_point(|&start| start <= offset) as u32 })
    }

    fn callee(&self, g: &Graph<'_>, call: &Call, function: FunctionId) -> Callee {
        let bodies = self.bodies.borrow();
        let fits = |body: &Body| {
            call.arguments.iter().map(|&id| g.stamp(id).class()).eq(body.parameters.iter().copied().map(Some))
                && body.results.iter().all(|&result| result == call.result.class())
        };
        let advice = match bodies.get(&function) {
            None => Advice::NO_BODY,
            Some(body) if !fits(body) => Advice::Never("the call does not fit it"),
            Some(body) if body.deoptimizes && !call.can_resume(g) => Advice::NO_FRAME,
            Some(_) => Advice::Always,
        };
        Callee { size: bodies.get(&function).map_or(0, |body| body.graph.size()), compiled_size: 0, advice }
    }

    fn inline(
        &self,
        b: &mut Builder<'_, '_>,
        call: &Call,
        callee: FunctionId,
        handler: Handler<'_>,
    ) -> Result<Option<NodeId>, Bailout> {
        let graph = self.bodies.borrow()[&callee].graph.clone();
        graph.decode(b, call, handler, &Default::default())
    }
}
