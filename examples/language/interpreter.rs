//! The slower tier. It counts calls and rounds, enters compiled code, and takes over when that deoptimizes.

use super::bytecode::{Arithmetic, Op, Procedure};
use super::compiler::Compiler;
use super::heap::*;
use sargasso::{Caller, Deoptimization, Function, HostError, Jit, Options, Reference, Scalar, Signature, Type, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr;

/// A procedure, and the offset at which code enters it: 0 for a call, or the top of a running loop.
pub type Entry = (usize, usize);

#[repr(C)]
pub struct Vm {
    /// It comes first, for compiled code.
    pub heap: Heap,
    pub procedures: Vec<Procedure>,
    pub log: RefCell<Vec<String>>,
    /// The locals and operands of all interpreted frames.
    stack: RefCell<Vec<Reference>>,
    /// What compiled code calls. Each runs the interpreter until it is hot.
    pub functions: Vec<Function>,
    pub arithmetic: Function<fn(u8, Reference, Reference) -> Reference>,
    /// For each entry, how often the interpreter has passed it, and its function once that is compiled.
    entries: RefCell<HashMap<Entry, (u32, Option<Function>)>>,
    threshold: u32,
    jit: Jit,
}

fn vm<'a>(caller: &Caller) -> &'a Vm {
    // SAFETY: every call into compiled code pins its VM.
    unsafe { &*caller.pinned(0) }
}

fn signature(parameters: usize) -> Signature {
    Signature::new(vec![Type::Reference; parameters], Type::Reference)
}

fn scalar(Reference(address): Reference) -> Scalar {
    Scalar::Reference(address as u64)
}

fn reference(value: Option<Scalar>) -> Reference {
    Reference(value.map_or(0, |value| value.to_bits() as usize))
}

/// The object behind a value of this type.
fn cast(value: Reference, kind: TypeId) -> Option<[usize; 2]> {
    let Object { kind: own, words } = (value != Reference::NULL).then(|| object(value).get())?;
    (own == kind.0 as usize).then_some(words)
}

fn show(value: Reference) -> String {
    let pair = cast(value, PAIR).map(|[head, tail]| format!("({} {})", show(Reference(head)), show(Reference(tail))));
    let integer = cast(value, INTEGER).map(|[number, _]| number.cast_signed().to_string());
    let float = cast(value, FLOAT).map(|[bits, _]| format!("{:?}", f64::from_bits(bits as u64)));
    pair.or(integer).or(float).unwrap_or("nil".to_owned())
}

impl Vm {
    /// Code is compiled when the interpreter has passed its entry `threshold` times.
    pub fn new(procedures: Vec<Procedure>, threshold: u32) -> Result<Self, sargasso::Error> {
        let options = Options::default()
            .runtime(Layout)
            .stub::<fn()>(COLLECT, |caller: &Caller| {
                vm(caller).collect(Some(caller));
                Ok(())
            })
            .on_deoptimize(|caller, what| vm(caller).resume(caller, what).map(|result| Some(scalar(result))));
        let jit = Jit::with_options(options)?;
        let arithmetic = jit.host("arithmetic", |caller: &Caller, operator: u8, x: Reference, y: Reference| {
            let operator = [Arithmetic::Add, Arithmetic::Multiply, Arithmetic::Less][usize::from(operator)];
            vm(caller).compute(Some(caller), operator, [x, y])
        })?;
        let declare = |procedure: &Procedure| jit.declare_dynamic(&procedure.name, signature(procedure.parameters));
        let (functions, (heap, log, stack, entries)) = (procedures.iter().map(declare).collect(), Default::default());
        let vm = Self { heap, procedures, log, stack, functions, arithmetic, entries, threshold, jit };
        (0..vm.procedures.len()).try_for_each(|index| vm.use_interpreter(index))?;
        Ok(vm)
    }

    /// Calls a procedure without parameters, and shows its result.
    pub fn run(&self, name: &str) -> Result<String, HostError> {
        let index = self.procedures.iter().position(|procedure| procedure.name == name && procedure.parameters == 0);
        self.interpret(None, (index.ok_or("there is no such procedure")?, 0), 0).map(show)
    }

    fn use_interpreter(&self, index: usize) -> Result<(), sargasso::Error> {
        let defined = self.functions[index].define_host_dynamic(move |caller, arguments| {
            let base = vm(caller).push_all(arguments.iter().map(|&argument| reference(Some(argument))));
            vm(caller).interpret(Some(caller), (index, 0), base).map(|result| Some(scalar(result)))
        });
        defined.map(drop)
    }

    fn push_all(&self, values: impl IntoIterator<Item = Reference>) -> usize {
        let base = self.stack.borrow().len();
        self.stack.borrow_mut().extend(values);
        base
    }

    fn pop<const N: usize>(&self) -> [Reference; N] {
        let mut stack = self.stack.borrow_mut();
        let values = *stack.last_chunk().expect("the code is balanced");
        let rest = stack.len() - N;
        stack.truncate(rest);
        values
    }

    fn collect(&self, caller: Option<&Caller>) {
        self.heap.collect(|visit| {
            self.stack.borrow_mut().iter_mut().for_each(&mut *visit);
            caller.into_iter().for_each(|caller| caller.visit_roots(&mut *visit));
        });
    }

    /// `words` is asked after any collection, as that moves what it refers to.
    fn allocate(&self, caller: Option<&Caller>, kind: TypeId, words: impl FnOnce() -> [usize; 2]) -> Reference {
        if self.heap.is_full() {
            self.collect(caller);
        }
        self.heap.push(Object { kind: kind.0 as usize, words: words() })
    }

    /// Integers that overflow become floats.
    fn compute(
        &self,
        caller: Option<&Caller>,
        operator: Arithmetic,
        operands: [Reference; 2],
    ) -> Result<Reference, HostError> {
        let number = |kind, bits: u64| Ok(self.allocate(caller, kind, || [bits as usize, 0]));
        let integer = |value| cast(value, INTEGER).map(|[number, _]| number as i64);
        let float = |value| {
            cast(value, FLOAT).map(|[bits, _]| f64::from_bits(bits as u64)).or(integer(value).map(|n| n as f64))
        };
        let [Some(x), Some(y)] = operands.map(float) else { return Err(format!("{operator:?} needs numbers").into()) };
        let integers = integer(operands[0]).zip(integer(operands[1]));
        let (exact, rounded) = match operator {
            Arithmetic::Add => (integers.and_then(|(x, y)| x.checked_add(y)), x + y),
            Arithmetic::Multiply => (integers.and_then(|(x, y)| x.checked_mul(y)), x * y),
            Arithmetic::Less if integers.map_or(x < y, |(x, y)| x < y) => (Some(1), 1.0),
            Arithmetic::Less => return Ok(Reference::NULL),
        };
        exact.map_or_else(|| number(FLOAT, rounded.to_bits()), |exact| number(INTEGER, exact.cast_unsigned()))
    }

    /// Counts a pass through an entry. If it is hot, compiled code finishes the frame that begins at `base`.
    fn tier_up(&self, entry @ (index, offset): Entry, base: usize) -> Result<Option<Reference>, HostError> {
        let function = {
            let mut entries = self.entries.borrow_mut();
            let (passes, function) = entries.entry(entry).or_default();
            *passes = passes.saturating_add(1);
            if function.is_none() && *passes > self.threshold {
                *function = Some(self.compile(entry, self.stack.borrow().len() - base)?);
            }
            let Some(function) = function else { return Ok(None) };
            function.clone()
        };
        let count = if offset == 0 { self.procedures[index].parameters } else { usize::MAX };
        let arguments: Vec<_> = self.stack.borrow_mut().drain(base..).take(count).map(scalar).collect();
        let mut pinned = [ptr::from_ref(self).cast_mut().cast(); 4];
        // SAFETY: the code touches only objects that it has checked, and this VM's heap.
        Ok(Some(reference(unsafe { function.call_dynamic(Some(&mut pinned), &arguments) }?)))
    }

    fn compile(&self, entry @ (index, offset): Entry, frame_size: usize) -> Result<Function, sargasso::Error> {
        let own = &self.functions[index];
        let loop_entry = || self.jit.declare_dynamic(&format!("{}@{offset}", own.name()), signature(frame_size));
        let function = if offset == 0 { own.clone() } else { loop_entry() };
        let code = function.define_with_log(own.speculation_log(), |b| Compiler::new(b, self, entry).run())?;
        let declined = code
            .declined_guesses()
            .iter()
            .map(|guess| format!(", without the guess {:?} at {}", guess.name, guess.site));
        self.log.borrow_mut().push(format!("compiled `{}`{}", function.name(), declined.collect::<String>()));
        Ok(function)
    }

    /// Discards the procedure's code, and finishes the frame.
    fn resume(
        &self,
        caller: &Caller,
        Deoptimization { function, cause, frames }: Deoptimization,
    ) -> Result<Reference, HostError> {
        let (index, offset) = (frames[0].function as usize, frames[0].offset as usize);
        self.log.borrow_mut().push(format!("`{function}` deoptimized: {cause}"));
        self.entries.borrow_mut().retain(|entry, _| entry.0 != index);
        self.use_interpreter(index)?;
        self.interpret(Some(caller), (index, offset), self.push_all(frames[0].values.iter().copied().map(reference)))
    }

    /// Runs the frame that begins at `base` to its end, and pops it.
    fn interpret(
        &self,
        caller: Option<&Caller>,
        (index, mut offset): Entry,
        base: usize,
    ) -> Result<Reference, HostError> {
        let (procedure, mut is_entry) = (&self.procedures[index], offset == 0);
        self.stack.borrow_mut().resize(base + procedure.locals.len() + procedure.code[offset].1, Reference::NULL);
        loop {
            if is_entry && let Some(result) = self.tier_up((index, offset), base)? {
                return Ok(result);
            }
            let op = procedure.code[offset].0;
            (is_entry, offset) = match op {
                Op::Return => return Ok(self.stack.borrow_mut().drain(base..).next_back().unwrap_or_default()),
                Op::Jump(target) => (target < offset && target > 0, target),
                Op::JumpIfNil(target) => (false, if self.pop() == [Reference::NULL] { target } else { offset + 1 }),
                _ => self.step(caller, op, base).map(|()| (false, offset + 1))?,
            };
        }
    }

    fn step(&self, caller: Option<&Caller>, op: Op, base: usize) -> Result<(), HostError> {
        let result = match op {
            Op::Integer(number) => self.allocate(caller, INTEGER, || [number as usize, 0]),
            Op::Get(local) => self.stack.borrow()[base + local],
            Op::Set(local) => {
                let [value] = self.pop();
                self.stack.borrow_mut()[base + local] = value;
                value
            }
            Op::Arithmetic(operator) => self.compute(caller, operator, self.pop())?,
            Op::Cons => self.allocate(caller, PAIR, || self.pop().map(|part| part.0)),
            Op::Part(part) => Reference(cast(self.pop::<1>()[0], PAIR).ok_or("only a pair has parts")?[part]),
            Op::Call(callee) => {
                let arguments = self.stack.borrow().len() - self.procedures[callee].parameters;
                self.interpret(caller, (callee, 0), arguments)?
            }
            Op::Pop => {
                self.pop::<1>();
                return Ok(());
            }
            Op::Nil | Op::Return | Op::Jump(_) | Op::JumpIfNil(_) => Reference::NULL,
        };
        self.stack.borrow_mut().push(result);
        Ok(())
    }
}
