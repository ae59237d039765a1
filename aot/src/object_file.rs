//! Declares and compiles the functions of one object.

use crate::elf::Elf;
use crate::linking::{Linkable, Linker};
use crate::needs::check_stands_alone;
use crate::{Error, Target};
use indexmap::IndexMap;
use sargasso_backend::Backend;
use sargasso_backend_a64::A64;
use sargasso_backend_x64::{Features, X64};
use sargasso_compiler::{Compiler, Request};
use sargasso_frontend::{Callable, Callee, Callees, FunctionBuilder, Signature, SpeculationLog, check_signatures};
use sargasso_ir::nodes::{Dispatch, FrameState, Invoke};
use sargasso_ir::runtime::Functions;
use sargasso_ir::text::{File, FunctionText, NamingRuntime, ParseError};
use sargasso_ir::{Bailout, FunctionId, Graph, GraphWorld, Runtime};
use sargasso_phases::{Observer, Suite, suites};
use std::cell::RefCell;
use std::panic::Location;
use std::rc::Rc;
use std::sync::Arc;

struct Declaration {
    name: String,
    signature: Signature,
}

impl Callee for Declaration {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }
}

/// A function of one [`ObjectFile`], which has the C convention. The linker finds it elsewhere unless it gets defined.
#[derive(Clone)]
pub struct Symbol(Arc<dyn Callee>);

impl Callable for Symbol {
    fn callee(&self) -> Arc<dyn Callee> {
        self.0.clone()
    }
}

/// An object's functions by name, and the host of each compilation.
#[derive(Default)]
struct Scope {
    symbols: RefCell<IndexMap<String, Symbol>>,
    /// Those that the current function names.
    callees: RefCell<Callees>,
}

impl Scope {
    fn number_of(&self, callee: &Arc<dyn Callee>) -> Result<usize, Error> {
        let symbols = self.symbols.borrow();
        let own = symbols.get_full(callee.name()).filter(|(_, _, symbol)| Arc::ptr_eq(&symbol.0, callee));
        own.map(|(number, ..)| number).ok_or_else(|| wrong(callee.name(), "belongs to a JIT or to another object"))
    }
}

impl Runtime for Scope {
    fn functions(&self) -> &dyn Functions {
        self
    }
}

impl Functions for Scope {
    fn can_inline(&self) -> bool {
        false
    }

    fn function_named(&self, name: &str) -> Option<FunctionId> {
        let callee = self.symbols.borrow().get(name).map(|symbol| self.callees.borrow_mut().insert(symbol.callee()));
        callee.or(Some(FrameState::NO_FUNCTION))
    }

    fn function_name(&self, function: FunctionId) -> String {
        self.callees.borrow().get(function).map_or("_".to_owned(), |callee| callee.name().to_owned())
    }
}

fn wrong(symbol: &str, problem: impl Into<String>) -> Error {
    Error::Symbol(symbol.to_owned(), problem.into())
}

/// Verifies the graph that the back end gets.
struct VerifyingLast;

impl Observer for VerifyingLast {
    fn verifies(&self, phase: &str) -> bool {
        phase == "schedule"
    }
}

type FrontEnd<'a> = &'a mut dyn FnMut(&mut Graph<'_>, &Scope) -> Result<(), Error>;

enum Processor {
    X64(Backend<X64>, Features),
    A64(Backend<A64>),
}

/// An ELF object that is being put together. Each function that it defines is a global symbol, with an unwind table.
///
/// Code in it has no runtime. A trap, such as a division by zero, is an illegal instruction. Deoptimization,
/// exceptions, safepoints and objects are errors.
pub struct ObjectFile {
    scope: Rc<Scope>,
    compiler: Compiler,
    processor: Processor,
    elf: Elf,
}

impl ObjectFile {
    /// An empty object.
    pub fn new(target: Target) -> Self {
        Self::with_phases(target, suites::all)
    }

    /// An empty object whose functions go through your list of phases.
    pub fn with_phases(target: Target, phases: impl Fn() -> Suite + 'static) -> Self {
        let is_v3 = target == Target::X86_64V3;
        let features = Features { avx: is_v3, fma: is_v3, lzcnt: is_v3, bmi1: is_v3, bmi2: is_v3 };
        let (processor, elf) = match target {
            Target::AArch64 => (Processor::A64(Backend::default()), Elf::new::<A64>()),
            Target::X86_64 | Target::X86_64V3 => (Processor::X64(Backend::default(), features), Elf::new::<X64>()),
        };
        Self { scope: Rc::default(), compiler: Compiler::new(phases), processor, elf }
    }

    /// The function with this name, for code to call. It may be one of this object's, or of the program's C library.
    ///
    /// # Errors
    /// If the name is empty or holds a NUL, or was declared with another signature.
    pub fn declare(&mut self, name: &str, signature: Signature) -> Result<Symbol, Error> {
        if name.is_empty() || name.contains('\0') {
            return Err(wrong(name, "is no name that ELF can hold"));
        }
        let mut symbols = self.scope.symbols.borrow_mut();
        let symbol = symbols.entry(name.to_owned()).or_insert_with(|| {
            self.elf.declare(name, signature.fingerprint());
            Symbol(Arc::new(Declaration { name: name.to_owned(), signature: signature.clone() }))
        });
        let known = symbol.0.signature();
        if *known == signature { Ok(symbol.clone()) } else { Err(wrong(name, format!("is {known}, not {signature}"))) }
    }

    /// Compiles what `body` builds.
    ///
    /// # Errors
    /// The first mistake in building it, what it needs of the JIT, or that it has been defined before.
    #[track_caller]
    pub fn define(&mut self, symbol: &Symbol, body: impl FnOnce(&FunctionBuilder<'_, '_>)) -> Result<(), Error> {
        let (caller, mut body, function) = (Location::caller(), Some(body), || symbol.0.name().to_owned());
        self.compile(symbol, &mut |g, scope| {
            let once = |b: &FunctionBuilder<'_, '_>| body.take().into_iter().for_each(|body| body(b));
            let built = sargasso_frontend::build(g, symbol.0.signature(), &SpeculationLog::default(), caller, once);
            let built = built.map_err(|error| Error::Build(function(), error))?;
            scope.callees.replace(built.callees);
            check_stands_alone(g).map_err(|error| Error::NeedsJit {
                function: function(),
                line: built.lines[error.position.offset as usize],
                problem: error.problem,
            })
        })
    }

    /// Compiles all functions of a graph text. A function that it only calls is declared as its calls show it.
    ///
    /// # Errors
    /// What is wrong with the text or needs the JIT, and where.
    pub fn load(&mut self, source: &str) -> Result<(), Error> {
        let (File { functions }, world) = (File::parse(source)?, &mut GraphWorld::default());
        let declare = |text: &FunctionText| self.declare(&text.name, Signature::of_text(text)?);
        let symbols = functions.iter().map(declare).collect::<Result<Vec<_>, _>>()?;
        functions.iter().try_for_each(|text| self.declare_callees(text, world))?;
        functions.iter().zip(&symbols).try_for_each(|(text, symbol)| {
            self.compile(symbol, &mut |g, scope| {
                text.build(g)?;
                let checked = check_stands_alone(g)
                    .and_then(|()| check_signatures(g, symbol.0.signature(), &scope.callees.borrow()));
                Ok(checked.map_err(|error| ParseError::of_node(source, &error))?)
            })
        })
    }

    fn declare_callees(&mut self, text: &FunctionText<'_>, world: &mut GraphWorld) -> Result<(), Error> {
        world.build(Rc::new(NamingRuntime::default()), |g| {
            text.build(g)?;
            for call in g.nodes().filter_map(|id| g.get::<Invoke>(id)).filter(|call| call.dispatch == Dispatch::Direct)
            {
                let classes = g.items(call.arguments).iter().filter_map(|&argument| g.stamp(argument).class());
                let name = g.functions().function_name(call.function);
                let is_new = !self.scope.symbols.borrow().contains_key(&name);
                Signature::of_classes(classes, call.result.class())
                    .filter(|_| is_new)
                    .map(|new| self.declare(&name, new))
                    .transpose()?;
            }
            Ok(())
        })
    }

    fn compile(&mut self, symbol: &Symbol, front_end: FrontEnd<'_>) -> Result<(), Error> {
        let Self { scope, compiler, processor, elf } = self;
        let function = scope.number_of(&symbol.0)?;
        if elf.is_defined(function) {
            return Err(wrong(symbol.0.name(), "is defined twice"));
        }
        let job = Job { scope, compiler, elf, name: symbol.0.name(), function };
        match processor {
            Processor::X64(backend, features) => job.run(backend, *features, front_end),
            Processor::A64(backend) => job.run(backend, Default::default(), front_end),
        }
    }

    /// The object's bytes.
    pub fn finish(self) -> Vec<u8> {
        self.elf.finish()
    }
}

struct Job<'a> {
    scope: &'a Rc<Scope>,
    compiler: &'a mut Compiler,
    elf: &'a mut Elf,
    name: &'a str,
    function: usize,
}

impl Job<'_> {
    fn run<M: Linkable>(
        self,
        backend: &mut Backend<M>,
        features: M::Features,
        front_end: FrontEnd<'_>,
    ) -> Result<(), Error> {
        let (mut linker, mut mistake) = (Linker::default(), None);
        let (runtime, target) = (self.scope.clone(), &mut backend.target(features, &mut linker));
        let request = Request {
            runtime,
            target,
            observer: &mut VerifyingLast,
            dump: None,
            budget: Default::default(),
            checks_allocation: false,
        };
        let code = self.compiler.compile(request, |g| {
            mistake = front_end(g, self.scope).err();
            mistake.as_ref().map_or(Ok(()), |_| Err(Bailout::new("the function is wrong")))
        });
        let callees = self.scope.callees.take();
        let code = mistake.map_or(code.map_err(|error| Error::Compile(self.name.to_owned(), error.into())), Err)?;
        callees.iter().try_for_each(|callee| self.scope.number_of(callee).map(drop))?;
        let number =
            |function| self.scope.number_of(callees.get(function).ok_or_else(|| wrong("", "is not declared"))?);
        let numbers = linker.0.iter().map(|reference| number(reference.function)).collect::<Result<Vec<_>, _>>()?;
        self.elf.define::<M>(self.function, code, |mark| (linker.0[mark as usize], numbers[mark as usize]));
        Ok(())
    }
}
