//! Turns a builder's calls, or a text, into a definition.

use crate::compilation::{Compilation, Scope};
use crate::definition::{Body, Compiled, Definition};
use crate::jit::Shared;
use crate::machine::Native;
use crate::shapes::Shapes;
use crate::slot::Slot;
use crate::{Error, Function, Jit, interpret};
use hashbrown::HashMap;
use sargasso_backend::{Backend, SiteKind};
use sargasso_compiler::{CompileError, Compiler, Observer, Request};
use sargasso_frontend::{FunctionBuilder, Signature, SpeculationLog};
use sargasso_ir::runtime::Advice;
use sargasso_ir::text::{File, FunctionText, ParseError};
use sargasso_ir::{Bailout, Graph, VerifyError};
use sargasso_phases::PhaseError;
use sargasso_view::Dump;
use std::cell::RefCell;
use std::panic::Location;
use std::rc::Rc;
use std::sync::{Arc, Weak};

/// The last phase that changes nodes has run by then.
const LAST_CHECK: &str = "schedule";

type FrontEnd<'a> = &'a mut dyn FnMut(&mut Graph<'_>, &Compilation) -> Result<(), Error>;

pub fn from_builder(
    slot: &Arc<Slot>,
    log: &SpeculationLog,
    caller: &'static Location<'static>,
    body: &mut dyn FnMut(&FunctionBuilder<'_, '_>),
) -> Result<Arc<Definition>, Error> {
    define(Compilation::new(slot, None, log), &mut |g, compilation| {
        let built = sargasso_frontend::build(g, &slot.signature, log, caller, &mut *body);
        compilation.built.replace(built.map_err(|error| Error::Build { function: slot.name.to_string(), error })?);
        Ok(())
    })
}

pub fn from_text(jit: &Jit, source: &str, imports: &[Function]) -> Result<Vec<Function>, Error> {
    let file = File::parse(source)?;
    let declare = |text: &FunctionText| Ok(jit.declare_dynamic(&text.name, Signature::of_text(text)?));
    let functions: Vec<_> = file.functions.iter().map(declare).collect::<Result<_, Error>>()?;
    let named =
        imports.iter().chain(&functions).map(|function| (function.slot().name.clone(), function.slot().clone()));
    let scope: Scope = Rc::new(named.collect::<HashMap<_, _>>());
    let mut in_order: Vec<_> = file.functions.iter().zip(functions.iter().map(Function::slot)).collect();
    in_order.sort_by_key(|(text, _)| !text.is_inline);
    for (text, slot) in in_order {
        slot.install(define(Compilation::new(slot, Some(scope.clone()), &slot.log), &mut |g, compilation| {
            text.build(g)?;
            compilation.built.borrow_mut().has_foreign_nodes = true;
            compilation.built.borrow_mut().advice = text.is_inline.then_some(Advice::Always);
            let in_text = |error: VerifyError| ParseError::of_node(source, &error);
            Ok(compilation.check_signatures(g).map_err(in_text)?)
        })?);
    }
    Ok(functions)
}

fn define(compilation: Compilation, front_end: FrontEnd<'_>) -> Result<Arc<Definition>, Error> {
    let (compilation, mut mistake) = (Rc::new(compilation), None);
    let mut watcher = Watcher { compilation: &compilation, broken: None };
    let mut build = |g: &mut Graph<'_>| {
        mistake = front_end(g, &compilation).err();
        let foreign = compilation.foreign_callee().map(|name| format!("`{name}` belongs to another JIT"));
        foreign.or(mistake.as_ref().map(|_| String::new())).map_or(Ok(()), |problem| Err(Bailout::new(problem)))?;
        compilation.keep_body(g);
        Ok(())
    };
    let reader = compilation.jit.options.on_dump.as_ref().filter(|_| !compilation.jit.options.interpret);
    let mut dump = reader.map(|_| Dump::new(&compilation.slot.name));
    let made = match compilation.jit.options.interpret {
        true => interpret::prepare(&compilation, &mut watcher, &mut build)
            .map(|program| (Body::Interpreted(program), vec![])),
        false => {
            Tools::with(&compilation.jit, |tools| tools.compile(&compilation, &mut watcher, dump.as_mut(), &mut build))
        }
    };
    reader.zip(dump).filter(|_| mistake.is_none()).into_iter().for_each(|(reader, dump)| reader(dump));
    mistake.map_or(Ok(()), Err)?;
    let made = watcher.broken.map_or(made, |error| Err(PhaseError::Broken { phase: LAST_CHECK, error }.into()));
    let (body, code) = made.map_err(|error| explain(&compilation, error))?;
    Definition::new(&compilation.slot, body, compilation.take_origin(), &code)
}

fn explain(compilation: &Compilation, error: CompileError) -> Error {
    let line = match &error {
        CompileError::Broken(PhaseError::Broken { error, .. }) if error.position.scope == 0 => {
            compilation.built.borrow().lines.get(error.position.offset as usize).copied()
        }
        _ => None,
    };
    Error::Compile { function: compilation.slot.name.to_string(), error: Box::new(error), line }
}

/// Verifies wherever the embedder's code has had its hands on the graph.
struct Watcher<'a> {
    compilation: &'a Compilation,
    broken: Option<VerifyError>,
}

impl Observer for Watcher<'_> {
    fn verifies(&self, phase: &str) -> bool {
        let jit = &self.compilation.jit;
        jit.options.verify
            || jit.foreign_phases.contains(&phase)
            || phase == LAST_CHECK && self.compilation.is_extended()
    }

    fn wants_graphs(&self) -> bool {
        self.compilation.jit.options.on_phase.is_some() || self.compilation.is_extended()
    }

    fn graph(&mut self, phase: &'static str, g: &Graph<'_>) {
        let compilation = self.compilation;
        compilation.jit.options.on_phase.iter().for_each(|watcher| watcher(&compilation.slot.name, phase, g));
        if phase == LAST_CHECK {
            self.broken = compilation.check_signatures(g).err();
        }
    }
}

/// What one thread reuses for all JITs with one list of phases.
struct Tools {
    /// The JIT, unless it has the standard list.
    owner: Option<Weak<Shared>>,
    compiler: Compiler,
    backend: Backend<Native>,
}

impl Tools {
    /// The tools are taken out meanwhile, as a builder may compile another function.
    fn with<T>(jit: &Arc<Shared>, body: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static IDLE: RefCell<Vec<Tools>> = const { RefCell::new(Vec::new()) });
        let owner = (!jit.options.suite_edits.is_empty()).then(|| Arc::downgrade(jit));
        let idle = IDLE.try_with(|idle| {
            let mut idle = idle.borrow_mut();
            idle.retain(|tools| tools.owner.as_ref().is_none_or(|owner| owner.strong_count() > 0));
            let fitting = idle
                .iter()
                .rposition(|tools| tools.owner.as_ref().map(Weak::as_ptr) == owner.as_ref().map(Weak::as_ptr));
            fitting.map(|index| idle.swap_remove(index))
        });
        let mut tools = idle.ok().flatten().unwrap_or_else(|| Self::new(owner));
        let result = body(&mut tools);
        _ = IDLE.try_with(|idle| idle.borrow_mut().push(tools));
        result
    }

    fn new(owner: Option<Weak<Shared>>) -> Self {
        let compiler = owner.clone().map_or_else(Compiler::default, |jit| {
            Compiler::new(move || {
                jit.upgrade().and_then(|jit| jit.options.suite().ok()).expect("the phases were checked")
            })
        });
        Self { owner, compiler, backend: Backend::default() }
    }

    fn compile(
        &mut self,
        compilation: &Rc<Compilation>,
        observer: &mut dyn Observer,
        dump: Option<&mut Dump>,
        build: &mut dyn FnMut(&mut Graph<'_>) -> Result<(), Bailout>,
    ) -> Result<(Body, Vec<u8>), CompileError> {
        let mut shapes = Shapes::new(compilation);
        let target = &mut self.backend.target(compilation.jit.features, &mut shapes);
        let request = Request {
            runtime: compilation.clone(),
            target,
            observer,
            dump,
            budget: compilation.jit.options.budget,
            checks_allocation: compilation.jit.options.verify,
        };
        let mut code = self.compiler.compile(request, |b| build(b))?.clone();
        if code.sites.iter().any(|site| matches!(site.kind, SiteKind::Object(_) | SiteKind::NullFault(_))) {
            return Err(Bailout::new("the JIT has no constant objects, and no null checks by fault").into());
        }
        let (bytes, Shapes { traps, has_exits, .. }) = (std::mem::take(&mut code.bytes), shapes);
        Ok((Body::Compiled(Compiled { code, traps, has_exits }), bytes))
    }
}
