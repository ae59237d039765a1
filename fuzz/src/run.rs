//! Compiles a program in each way, and compares what it does.
#![allow(unsafe_code)]

use crate::build::{Callees, build};
use crate::evaluate::evaluate;
use crate::generate::{generate, value};
use crate::heap;
use crate::operators::normal;
use crate::program::{Function, Program, TYPES};
use crate::shrink::shrink;
use crate::world::{self, EVENTS, EXCEPTION, Ending, Event, Memory, Observation};
use fastrand::Rng;
use sargasso::ir::nodes::Reason;
use sargasso::ir::runtime::{Lowering, Objects};
use sargasso::ir::{Runtime, text};
use sargasso::{
    CallError, Caller, Deoptimization, Error, Jit, Options, Reference, SafepointRequest, Scalar, Signature, Type,
};
use std::cell::RefCell;
use std::sync::{Arc, Mutex};

/// How many inputs each program gets.
const RUNS: usize = 4;
/// One program in so many is verified after every phase, which takes most of its time.
const VERIFIED: u64 = 8;

thread_local! {
    /// The program that is running, whose variables give deoptimized values their types.
    static RUNNING: RefCell<Vec<Vec<Type>>> = const { RefCell::new(Vec::new()) };
}

/// A program on which two ways of running it differ, after shrinking.
pub struct Failure {
    /// The seed that makes the program.
    pub seed: u64,
    /// How it was run, and what differs.
    pub problem: String,
    /// Its graphs as they were built.
    pub text: String,
}

impl std::fmt::Debug for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "seed {}: {}\n{}", self.seed, self.problem, self.text)
    }
}

#[derive(Clone, Copy)]
struct Host {
    /// Whether it leaves the fewest registers, and stops in every loop.
    is_demanding: bool,
    has_objects: bool,
}

impl Host {
    fn options(self) -> Options {
        let allocate = |_: &Caller| Ok(Reference(heap::allocate() as usize));
        Options::default()
            .runtime(self)
            .stub::<fn() -> Reference>(heap::ALLOCATE, allocate)
            .on_deoptimize(|_, what| Ok(Some(finish(&what))))
    }
}

impl Runtime for Host {
    fn objects(&self) -> &dyn Objects {
        &heap::Layout
    }

    fn lowering(&self) -> Option<&dyn Lowering> {
        self.has_objects.then_some(&heap::Layout)
    }

    fn pinned_registers(&self) -> u8 {
        if self.is_demanding { 4 } else { 0 }
    }

    fn polls_in_loops(&self) -> bool {
        self.is_demanding
    }
}

/// One way to run programs: without and with objects, and each of those without and with verifying.
struct Way {
    name: &'static str,
    jits: [[(Jit, SafepointRequest); 2]; 2],
}

/// The JITs of one thread.
pub struct Fuzzer {
    /// The first two run every program, and the others take turns.
    ways: [Way; 4],
}

struct Case {
    arguments: Vec<u64>,
    memory: Memory,
}

impl Default for Fuzzer {
    fn default() -> Self {
        Self::new(|options| options)
    }
}

impl Fuzzer {
    /// A fuzzer whose optimizing JITs have the options that `extend` makes, such as a further phase.
    ///
    /// # Panics
    /// If those are wrong.
    pub fn new(extend: impl Fn(Options) -> Options) -> Self {
        let way = |name, is_demanding, configure: &dyn Fn(Options) -> Options| {
            let jit = |has_objects, verify| {
                let jit =
                    Jit::with_options(configure(Host { is_demanding, has_objects }.options().verify(verify))).unwrap();
                (jit.clone(), jit.request_safepoint())
            };
            Way { name, jits: [false, true].map(|has_objects| [false, true].map(|verify| jit(has_objects, verify))) }
        };
        let ways = [
            way("interpreted", false, &|options| options.interpret(true)),
            way("unoptimized", false, &Options::unoptimized),
            way("optimized", false, &extend),
            way("optimized with pinned registers and polls", true, &extend),
        ];
        Self { ways }
    }

    /// Runs the program of one seed.
    ///
    /// # Errors
    /// The smallest program found that fails in the same way.
    pub fn check(&self, seed: u64) -> Result<(), Failure> {
        let rng = &mut Rng::with_seed(seed);
        let program = generate(rng);
        let cases = [(); RUNS].map(|()| Case::random(rng, &program.0[0]));
        let expected = Case::evaluate_all(&cases, &program);
        for Way { name, jits } in [0, 1, 2 + seed as usize % 2].map(|index| &self.ways[index]) {
            let jit = &jits[usize::from(program.0[0].has_objects)][usize::from((seed / 2).is_multiple_of(VERIFIED))].0;
            if find_problem(jit, &program, &cases, &expected).unwrap_or_else(|error| Some(error.to_string())).is_some()
            {
                let problem =
                    |program: &Program| find_problem(jit, program, &cases, &Case::evaluate_all(&cases, program));
                let program = shrink(program, |program| matches!(problem(program), Ok(Some(_))));
                let problem = problem(&program).map_or_else(|error| error.to_string(), Option::unwrap_or_default);
                return Err(Failure { seed, problem: format!("{name}: {problem}"), text: text_of(&program) });
            }
        }
        Ok(())
    }

    /// The graphs of the program of one seed.
    pub fn text(seed: u64) -> String {
        text_of(&generate(&mut Rng::with_seed(seed)))
    }
}

impl Case {
    fn random(rng: &mut Rng, function: &Function) -> Self {
        let arguments = function.variables[..function.parameters].iter().map(|&ty| value(rng, ty)).collect();
        Self { arguments, memory: std::array::from_fn(|index| value(rng, TYPES[[1, 3, 8][index % 3]])) }
    }

    fn evaluate_all(cases: &[Self], program: &Program) -> Vec<Observation> {
        cases.iter().map(|case| evaluate(program, &case.arguments, case.memory)).collect()
    }

    fn run(&self, function: &sargasso::Function) -> Result<Observation, CallError> {
        let (mut memory, signature) = (self.memory, function.signature());
        let words = [memory.as_mut_ptr().expose_provenance() as u64, EXCEPTION.0 as u64, heap::allocate()]
            .into_iter()
            .chain(self.arguments.clone());
        let arguments: Vec<_> =
            words.zip(&signature.parameters).map(|(word, ty)| Scalar::from_bits(ty.class(), word)).collect();
        // SAFETY: a program accesses its regions only.
        let (result, events, objects) =
            (unsafe { function.call_dynamic(None, &arguments) }, EVENTS.take(), heap::finish());
        let ending = match result {
            Ok(result) => {
                Ending::Return(result.zip(signature.result).map_or(0, |(result, ty)| normal(ty, result.to_bits())))
            }
            Err(CallError::Thrown(EXCEPTION)) => Ending::Throw,
            Err(CallError::Failed(Reason::Arithmetic)) => Ending::DivisionByZero,
            Err(error) => return Err(error),
        };
        Ok(Observation { ending, events, memory, objects })
    }
}

/// What the JIT does wrong with the program. The error is for one that the builder refuses.
fn find_problem(
    jit: &Jit,
    program: &Program,
    cases: &[Case],
    expected: &[Observation],
) -> Result<Option<String>, Error> {
    let functions = match compile(jit, program) {
        Err(error @ Error::Build { .. }) => return Err(error),
        Err(error) => return Ok(Some(error.to_string())),
        Ok(functions) => functions,
    };
    RUNNING.set(program.0.iter().map(|function| function.variables.clone()).collect());
    Ok(cases.iter().zip(expected).find_map(|(case, expected)| {
        let actual = case.run(&functions[0]);
        let problem = || format!("with {:x?}\nexpected {expected:x?}\n   found {actual:x?}", case.arguments);
        (actual.as_ref().ok() != Some(expected)).then(problem)
    }))
}

fn compile(jit: &Jit, Program(bodies): &Program) -> Result<Vec<sargasso::Function>, Error> {
    let declare = |(index, body): (usize, &Function)| jit.declare_dynamic(&format!("f{index}"), body.signature());
    let functions: Vec<_> = bodies.iter().enumerate().map(declare).collect();
    let escape = jit.host("escape", |_: &Caller, object: Reference| {
        world::note_escape(object.0 as u64);
        Ok(())
    })?;
    let callees = Callees { functions: &functions, host: &|signature| host(jit, signature), escape: &escape };
    // Callees come first, so that they can be inlined.
    functions
        .iter()
        .zip(bodies)
        .rev()
        .try_for_each(|(function, body)| function.define(|b| build(b, body, &callees)).map(drop))?;
    Ok(functions)
}

fn host(jit: &Jit, signature: Signature) -> sargasso::Function {
    let function = jit.declare_dynamic("host", signature.clone());
    let defined = function.define_host_dynamic(move |_, arguments| {
        let words = arguments.iter().zip(&signature.parameters).skip(1).map(|(value, &ty)| normal(ty, value.to_bits()));
        let hash = world::note_call(words.collect());
        // SAFETY: the first argument is the program's memory.
        unsafe { std::ptr::with_exposed_provenance_mut::<u64>(arguments[0].to_bits() as usize).write(hash) };
        if world::throws(hash) {
            return Err(CallError::Thrown(EXCEPTION).into());
        }
        Ok(signature.result.map(|ty| Scalar::from_bits(ty.class(), hash)))
    });
    defined.map(|_| function).expect("there is memory for code")
}

/// Notes the frames, releases their locks, and returns zero.
fn finish(Deoptimization { function, frames, .. }: &Deoptimization) -> Scalar {
    let types =
        RUNNING.with_borrow(|functions| functions[function[1..].parse::<usize>().expect("it is numbered")].clone());
    let word = |(value, &ty): (&Option<Scalar>, &Type)| value.map(|value| normal(ty, value.to_bits()));
    let seen = frames.iter().map(|frame| (frame.offset, frame.values.iter().zip(&types).map(word).collect()));
    let in_variables =
        frames.iter().flat_map(|frame| frame.values[types.len()..].iter().flatten()).map(|object| object.to_bits());
    let locked = || frames.iter().rev().flat_map(|frame| &frame.locks).map(|object| object.0 as u64);
    let objects = heap::describe(&Vec::from_iter(in_variables.chain(locked())));
    EVENTS.with_borrow_mut(|events| events.push(Event::Deoptimization(seen.collect(), objects)));
    locked().for_each(|object| heap::object(object).locks.update(|count| count - 1));
    Scalar::from_bits(TYPES[frames[0].function as usize].class(), 0)
}

fn text_of(program: &Program) -> String {
    let (texts, results) =
        (Arc::new(Mutex::new(Vec::new())), Vec::from_iter(program.0.iter().map(|f| f.result.class())));
    let kept = texts.clone();
    let host = Host { is_demanding: false, has_objects: program.0[0].has_objects };
    let options = host.options().interpret(true).on_phase(move |name, phase, g| {
        let mut texts = kept.lock().expect("nothing panics with it");
        let result = results.iter().rev().nth(texts.len()).copied();
        texts.splice(..0, (phase == "parse").then(|| text::print_function(name, g, &text::Names::default(), result)));
    });
    let error = Jit::with_options(options).and_then(|jit| compile(&jit, program)).err();
    let texts = std::mem::take(&mut *texts.lock().expect("nothing panics with it"));
    text::print_file(texts) + &error.map(|error| format!("// {error}\n")).unwrap_or_default()
}
