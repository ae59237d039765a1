//! The builder's state, the checks that all its operations share, and its start and finish.

use crate::Assumption;
use crate::locks::HeldLock;
use crate::reads::RecentReads;
use crate::ssa::{DEAD, ENTRY, Ssa};
use crate::{Block, Callees, Guess, Operand, Primitive, Signature, SpeculationLog, Type, Validity, Value, Variable};
use sargasso_ir::analysis::ControlFlow;
use sargasso_ir::nodes::{Extend, Literal};
use sargasso_ir::runtime::Advice;
use sargasso_ir::{Builder, Graph, NodeId, Position, Stamp};
use std::cell::RefCell;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

/// A call of the builder in your source.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct SourceLine {
    /// The builder's method.
    pub operation: &'static str,
    /// Where it was called.
    pub location: &'static Location<'static>,
}

impl std::fmt::Display for SourceLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` at {}", self.operation, self.location)
    }
}

/// The first mistake in building a function.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{line}: {problem}")]
pub struct BuildError {
    /// The call at fault.
    pub line: SourceLine,
    /// What is wrong with it.
    pub problem: String,
}

/// What a host needs of a function besides its graph.
#[derive(Default)]
pub struct Built {
    /// The functions that it calls or points to.
    pub callees: Callees,
    /// Whether all that it assumes still holds, if it assumes anything.
    pub validity: Option<Arc<Validity>>,
    /// What it assumes.
    pub assumptions: Vec<Assumption>,
    /// What it says of being inlined, if it may be.
    pub advice: Option<Advice>,
    /// What the number in each of its traps stands for.
    pub guesses: Vec<Guess>,
    /// The guesses that it did not make, as they had failed.
    pub declined: Vec<Guess>,
    /// What the offset of each node's position stands for.
    pub lines: Vec<SourceLine>,
    /// Whether it has nodes that the builder did not make itself.
    pub has_foreign_nodes: bool,
}

impl Built {
    /// Has the code rely on an assumption.
    pub fn assume(&mut self, assumption: &Assumption) {
        assumption.add_dependent(self.validity.get_or_insert_default());
        self.assumptions.push(assumption.clone());
    }

    /// The number for the trap of a guess, unless the log says that the guess has failed.
    pub fn speculate(&mut self, guess: Guess, log: &SpeculationLog) -> Option<u32> {
        if log.has_failed(&guess) {
            self.declined.push(guess);
            return None;
        }
        self.guesses.push(guess);
        Some(self.guesses.len() as u32 - 1)
    }
}

pub(crate) type Outcome<T = ()> = Result<T, String>;

/// A use of a value outside its block, which must be dominated by that.
struct Use {
    defined_in: u32,
    used_in: u32,
    line: u32,
}

pub(crate) struct Core<'g, 'w> {
    pub b: Builder<'g, 'w>,
    pub ssa: Ssa,
    pub built: Built,
    pub log: &'g SpeculationLog,
    pub result: Option<Type>,
    /// For each structured loop around the current place, where it goes on and where it ends.
    pub loops: Vec<[Block; 2]>,
    /// For each handler around the current place, its block and the variable for the exception.
    pub handlers: Vec<(Block, Variable)>,
    /// The frame of the call that is being inlined, and the block that made it.
    pub outer_state: Option<(NodeId, u32)>,
    /// The locks that are held, outermost first, and how many of them belong to the frames around the innermost.
    pub locks: Vec<HeldLock>,
    pub outer_locks: usize,
    pub recent_reads: RecentReads,
    /// Inside a cleanup, the first block that belongs to it.
    pub cleanup_start: Option<u32>,
    /// The state of all traps that make the call fail.
    pub empty_state: Option<NodeId>,
    pub stack_slots: u32,
    pub owner: u32,
    parameters: Vec<Value>,
    uses: Vec<Use>,
    error: Option<BuildError>,
}

/// Builds one function. Its methods take `&self`, so calls nest: `b.ret(b.add(b.mul(x, x), 1))`.
///
/// A mistake does not panic. The builder notes the first, with your line, and the compilation returns it as its error.
/// After a `ret` or a jump, and in a branch that is known not to be taken, operations are checked and add nothing.
pub struct FunctionBuilder<'g, 'w>(pub(crate) RefCell<Core<'g, 'w>>);

/// Has `body` build a function in `g`, which has only its start node.
///
/// # Errors
/// The first mistake, or that the function is unfinished.
pub fn build(
    g: &mut Graph<'_>,
    signature: &Signature,
    log: &SpeculationLog,
    caller: &'static Location<'static>,
    body: impl FnOnce(&FunctionBuilder<'_, '_>),
) -> Result<Built, BuildError> {
    let builder = FunctionBuilder(RefCell::new(Core::new(g, signature, log, caller)));
    body(&builder);
    builder.0.into_inner().finish()
}

impl<'g, 'w> FunctionBuilder<'g, 'w> {
    /// Runs one operation, unless a mistake has been made.
    #[track_caller]
    #[inline]
    pub(crate) fn run<T: Default>(&self, name: &'static str, body: impl FnOnce(&mut Core<'g, 'w>) -> Outcome<T>) -> T {
        let core = &mut *self.0.borrow_mut();
        if core.error.is_some() {
            return T::default();
        }
        core.note_line(SourceLine { operation: name, location: Location::caller() });
        body(core).unwrap_or_else(|problem| {
            core.error = Some(core.error_at(core.line(), problem));
            T::default()
        })
    }

    /// The function's argument at `index`.
    #[track_caller]
    pub fn parameter(&self, index: usize) -> Value {
        self.run("parameter", |core| {
            let count = core.parameters.len();
            core.parameters.get(index).copied().ok_or_else(|| format!("there is no parameter {index} among {count}"))
        })
    }

    /// All of the function's arguments: `let [x, y] = b.parameters();`.
    #[track_caller]
    pub fn parameters<const N: usize>(&self) -> [Value; N] {
        let all = self.run("parameters", |core| match core.parameters[..].try_into() {
            Ok(all) => Ok(Some(all)),
            Err(_) => Err(format!("the function has {} parameters, not {N}", core.parameters.len())),
        });
        all.unwrap_or([Value::default(); N])
    }

    /// A Rust constant as a value, or what a variable holds now.
    #[track_caller]
    pub fn value(&self, operand: impl Into<Operand>) -> Value {
        self.run("value", |core| core.operand(operand.into(), None))
    }

    /// A constant of a type that is known only at run time, such as `b.constant(ty, 0)`.
    #[track_caller]
    pub fn constant(&self, ty: Type, constant: impl Primitive) -> Value {
        self.run("constant", |core| match constant.into() {
            Operand::Constant(own, 0) if own.is_integer() => core.operand(Operand::Constant(ty, 0), None),
            constant => core.typed(constant, ty),
        })
    }

    /// The value as a Rust constant of its type, if the builder has found that it is an integer that never varies.
    #[track_caller]
    pub fn as_constant<T: Primitive>(&self, value: impl Into<Operand>) -> Option<T> {
        self.run("as_constant", |core| {
            let node = core.input(value.into(), T::TYPE)?;
            Ok(core.b.as_int(node).map(|known| T::from_word(known.cast_unsigned())))
        })
    }

    /// A new variable with the type and the value of `initial`.
    #[track_caller]
    pub fn variable(&self, initial: impl Into<Operand>) -> Variable {
        self.run("variable", |core| {
            let initial = core.operand(initial.into(), None)?;
            let variable = core.declare(initial.ty);
            core.assign(variable, initial.into()).map(|()| variable)
        })
    }

    /// A new variable, which must be set on every path to a use.
    #[track_caller]
    pub fn declare(&self, ty: Type) -> Variable {
        self.run("declare", |core| Ok(core.declare(ty)))
    }

    /// What the variable holds now.
    #[track_caller]
    pub fn get(&self, variable: Variable) -> Value {
        self.run("get", |core| core.operand(variable.into(), None))
    }

    /// Assigns to a variable.
    #[track_caller]
    pub fn set(&self, variable: Variable, value: impl Into<Operand>) {
        self.run("set", |core| core.assign(variable, value.into()));
    }
}

#[cold]
fn foreign(owner: u32, what: &str) -> String {
    match owner {
        0 => format!("the {what} was never made, or is what a call without a result gives"),
        _ => format!("the {what} belongs to another function"),
    }
}

impl<'g, 'w> Core<'g, 'w> {
    fn new(g: &'g mut Graph<'w>, signature: &Signature, log: &'g SpeculationLog, caller: &'static Location) -> Self {
        static BUILDERS: AtomicU32 = AtomicU32::new(0);
        let (built, loops, handlers, parameters, uses) = Default::default();
        let mut core = Self {
            ssa: Ssa::new(g.start()),
            b: Builder::at_start(g),
            built,
            log,
            result: signature.result,
            loops,
            handlers,
            recent_reads: RecentReads::default(),
            outer_state: None,
            locks: Vec::new(),
            outer_locks: 0,
            cleanup_start: None,
            empty_state: None,
            stack_slots: 0,
            // No builder has the number of a default handle.
            owner: BUILDERS.fetch_add(2, Ordering::Relaxed) | 1,
            parameters,
            uses,
            error: None,
        };
        core.note_line(SourceLine { operation: "compile", location: caller });
        for &ty in &signature.parameters {
            let parameter = core.b.add_parameter(ty.class().stamp());
            let value = core.normalized(parameter, ty);
            core.parameters.push(value);
        }
        core
    }

    #[inline]
    fn note_line(&mut self, line: SourceLine) {
        self.b.set_current_position(Position { scope: 0, offset: self.built.lines.len() as u32 });
        self.built.lines.push(line);
    }

    /// The index of the current operation's line.
    #[inline]
    pub fn line(&self) -> u32 {
        self.built.lines.len() as u32 - 1
    }

    fn error_at(&self, line: u32, problem: impl Into<String>) -> BuildError {
        BuildError { line: self.built.lines[line as usize], problem: problem.into() }
    }

    #[inline]
    pub fn check_owner(&self, owner: u32, what: &str) -> Outcome {
        if owner == self.owner { Ok(()) } else { Err(foreign(owner, what)) }
    }

    /// A node as a value of the current block.
    #[inline]
    pub fn define(&self, node: NodeId, ty: Type) -> Value {
        Value { node, block: self.ssa.current, owner: self.owner, ty, probability: None }
    }

    /// The value of this type in a node's low bits.
    #[inline]
    pub fn normalized(&mut self, value: NodeId, ty: Type) -> Value {
        let node = match ty {
            Type::Bool => self.b.and_constant(value, 1),
            _ if ty.size() < 4 => self.b.add(Extend { value, from: ty.bits() as u8, to: 32, signed: ty.is_signed() }),
            _ => value,
        };
        self.define(node, ty)
    }

    /// Notes that the current operation uses what a block has computed.
    #[inline]
    pub fn note_use(&mut self, defined_in: u32) {
        let used_in = self.ssa.current;
        if defined_in != used_in && defined_in != ENTRY && used_in != DEAD {
            self.uses.push(Use { defined_in, used_in, line: self.line() });
        }
    }

    /// The operand's value. A constant adapts to `wanted`.
    #[inline]
    pub fn operand(&mut self, operand: Operand, wanted: Option<Type>) -> Outcome<Value> {
        match operand {
            Operand::Value(value) => {
                self.check_owner(value.owner, "value")?;
                self.note_use(value.block);
                Ok(value)
            }
            Operand::Variable(variable) => {
                self.check_owner(variable.owner, "variable")?;
                let line = self.line();
                let node = self.ssa.read(&mut self.b, variable, line);
                Ok(self.define(node, variable.ty))
            }
            Operand::Constant(own, word) => self.literal(own, word, wanted.unwrap_or(own)),
            Operand::Dead => Err("only a frame can hold a dead value".to_owned()),
        }
    }

    fn literal(&mut self, own: Type, word: u64, wanted: Type) -> Outcome<Value> {
        let number = if own.is_signed() { i128::from(word.cast_signed()) } else { word.into() };
        let (ty, node) = match (own, wanted) {
            (Type::F32, Type::F64) => (wanted, self.b.float(64, f32::from_word(word).into())),
            (Type::F64, Type::F32) => (wanted, self.b.float(32, f64::from_word(word))),
            (Type::F32, _) => (own, self.b.literal(Literal::F32(word as u32))),
            (Type::F64, _) => (own, self.b.literal(Literal::F64(word))),
            (Type::Reference, _) if word == 0 => (own, self.b.null()),
            (Type::Reference, _) => return Err("an object can move, so load its reference from a root".to_owned()),
            _ if own.is_integer() && (wanted.is_integer() || wanted == Type::Pointer) => {
                if !(wanted.range().0..=wanted.range().1).contains(&number) {
                    return Err(format!("the constant {number} does not fit {wanted}"));
                }
                (wanted, self.b.int(wanted.bits().max(32) as u8, number as i64))
            }
            _ => (own, self.b.int(own.bits().max(32) as u8, number as i64)),
        };
        Ok(Value { block: ENTRY, ..self.define(node, ty) })
    }

    /// The value of an operand that must have this type.
    #[inline]
    pub fn typed(&mut self, operand: Operand, ty: Type) -> Outcome<Value> {
        let value = self.operand(operand, Some(ty))?;
        if value.ty == ty { Ok(value) } else { Err(format!("expected {ty}, found {}", value.ty)) }
    }

    /// The node of an operand that must have this type, as a register holds it.
    #[inline]
    pub fn input(&mut self, operand: Operand, ty: Type) -> Outcome<NodeId> {
        let value = self.typed(operand, ty)?;
        Ok(self.in_register(value))
    }

    #[inline]
    pub fn in_register(&mut self, Value { node, ty, .. }: Value) -> NodeId {
        if ty == Type::Bool && matches!(self.b.stamp(node), Stamp::Condition) { self.b.as_boolean(node) } else { node }
    }

    /// The condition that a truth value is true.
    #[inline]
    pub fn as_condition(&mut self, value: Value) -> NodeId {
        if matches!(self.b.stamp(value.node), Stamp::Condition) {
            return value.node;
        }
        let is_false = self.b.equals_constant(value.node, 0);
        self.b.not(is_false)
    }

    pub fn condition(&mut self, operand: Operand) -> Outcome<NodeId> {
        self.typed(operand, Type::Bool).map(|value| self.as_condition(value))
    }

    pub fn declare(&mut self, ty: Type) -> Variable {
        Variable { index: self.ssa.declare(), owner: self.owner, ty }
    }

    pub fn assign(&mut self, variable: Variable, value: Operand) -> Outcome {
        self.check_owner(variable.owner, "variable")?;
        let node = self.input(value, variable.ty)?;
        self.ssa.write(variable, node);
        Ok(())
    }

    fn finish(mut self) -> Result<Built, BuildError> {
        self.error.take().map_or(Ok(()), Err)?;
        if self.b.is_reachable() {
            return Err(self.error_at(self.line(), "the function must go on after this with a `ret` or a jump"));
        }
        self.ssa.finish(&mut self.b).map_err(|(line, problem)| self.error_at(line, problem))?;
        if self.ssa.has_open_blocks || !self.uses.is_empty() {
            self.check_uses()?;
        }
        Ok(self.built)
    }

    /// Forms the loops, and checks that every value is defined on all paths to its uses.
    fn check_uses(&mut self) -> Result<(), BuildError> {
        thread_local!(static CONTROL_FLOW: RefCell<ControlFlow> = RefCell::default());
        let jumps = self.b.survey_jumps();
        self.uses.retain(|usage| jumps.reaches(self.ssa.head(usage.used_in)));
        self.check_each_use(|definition, _| jumps.reaches(definition))?;
        // A thread that is ending has lost its own.
        let mut cfg = CONTROL_FLOW.try_with(RefCell::take).unwrap_or_default();
        self.b.form_loops(jumps, &mut cfg);
        let checked =
            self.check_each_use(|definition, usage| cfg.dominates(cfg.block_of(definition), cfg.block_of(usage)));
        _ = CONTROL_FLOW.try_with(|kept| kept.replace(cfg));
        checked
    }

    fn check_each_use(&self, is_fine: impl Fn(NodeId, NodeId) -> bool) -> Result<(), BuildError> {
        let wrong =
            self.uses.iter().find(|usage| !is_fine(self.ssa.head(usage.defined_in), self.ssa.head(usage.used_in)));
        let problem = "an operand is not computed on every path to here; carry it in a variable";
        wrong.map_or(Ok(()), |usage| Err(self.error_at(usage.line, problem)))
    }
}
