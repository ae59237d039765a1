//! Runs a graph in the order of its schedule, and checks that every value lies inside its node's stamp.

use super::meaning::{Value, meaning_of};
use super::program::callee;
use sargasso_ir::analysis::{BlockId, Schedule};
use sargasso_ir::nodes::*;
use sargasso_ir::{Graph, NodeId, NodeMap, Role, TypeId, text};

#[derive(Clone, PartialEq, Debug)]
pub enum Exit {
    Return(Option<Value>),
    /// With the values of the last checkpoint, innermost frame first.
    Deoptimize(Vec<Value>),
    Unwind,
}

/// All that can be seen of a run.
#[derive(Clone, PartialEq, Debug)]
pub struct Run {
    /// The values that reached a [`Blackhole`].
    pub observed: Vec<Value>,
    pub exit: Exit,
}

pub fn run(g: &Graph<'_>, arguments: &[Value]) -> Run {
    let (mut schedule, mut values) = (Schedule::default(), NodeMap::default());
    schedule.compute(g);
    values.reset(g, None);
    let mut evaluator = Evaluator { g, schedule: &schedule, arguments, values, observed: vec![], state: vec![] };
    let mut block = BlockId(0);
    loop {
        match evaluator.block(block) {
            Ok(next) => block = next,
            Err(exit) => return Run { observed: evaluator.observed, exit },
        }
    }
}

/// Checks that the graph is valid, and that it does with each list of arguments what is expected.
#[track_caller]
pub fn assert_runs<A: AsRef<[Value]>>(g: &Graph<'_>, cases: impl IntoIterator<Item = (A, Run)>) {
    super::assert_valid(g);
    for (arguments, expected) in cases {
        let arguments = arguments.as_ref();
        assert_eq!(run(g, arguments), expected, "with {arguments:?}, in\n{}", text::print(g));
    }
}

struct Evaluator<'a, 'w> {
    g: &'a Graph<'w>,
    schedule: &'a Schedule,
    arguments: &'a [Value],
    values: NodeMap<Option<Value>>,
    observed: Vec<Value>,
    state: Vec<Value>,
}

impl Evaluator<'_, '_> {
    fn value(&self, id: NodeId) -> Value {
        let constant = || meaning_of(self.g, id, &|_| unreachable!("a constant has no inputs"));
        let value = if self.g.role(id) == Role::Constant { constant() } else { self.values[id] };
        value.unwrap_or_else(|| panic!("{:?} {id:?} has no value yet, in\n{}", self.g.kind(id), text::print(self.g)))
    }

    fn define(&mut self, id: NodeId, value: Value) {
        let (g, stamp) = (self.g, self.g.stamp(id));
        let fits = g.is::<Address>(id) || value.is_in(stamp);
        assert!(fits, "{:?} {id:?} is {value:?}, outside {stamp:?}, in\n{}", g.kind(id), text::print(g));
        self.values[id] = Some(value);
    }

    fn block(&mut self, block: BlockId) -> Result<BlockId, Exit> {
        let mut successor = 0;
        for &id in self.schedule.nodes(block) {
            successor = self.node(id)?;
        }
        Ok(self.schedule.cfg.successors(block)[successor])
    }

    /// Returns the index of the successor that follows.
    fn node(&mut self, id: NodeId) -> Result<usize, Exit> {
        let g = self.g;
        if let Some(value) = meaning_of(g, id, &|input| self.value(input)) {
            self.define(id, value);
        } else if let Some(Parameter { index, .. }) = g.get(id) {
            self.define(id, self.arguments[index as usize]);
        } else if let Some(Blackhole { value }) = g.get(id) {
            self.observed.push(self.value(value));
        } else if let Some(Checkpoint { state }) = g.get(id) {
            let locals = g.frames(state).flat_map(|frame| g.items(g.node::<FrameState>(frame).values));
            self.state = locals.map(|&local| self.value(local)).collect();
        } else if g.is::<ExceptionObject>(id) {
            self.define(id, Value::Reference(Some(TypeId(0))));
        } else if g.role(id) == Role::End {
            self.enter_merge(id);
        } else {
            return self.transfer(id);
        }
        Ok(0)
    }

    fn transfer(&mut self, id: NodeId) -> Result<usize, Exit> {
        let g = self.g;
        let fails = |guard: Guard| self.value(guard.condition).holds() == guard.negated;
        if let Some(If { condition, .. }) = g.get(id) {
            Ok(usize::from(!self.value(condition).holds()))
        } else if let Some(Switch { value, table, .. }) = g.get(id) {
            let case = table.cases.iter().find(|case| self.value(value) == Value::I32(case.0));
            Ok(case.map_or(table.default, |case| case.1) as usize)
        } else if g.is::<Deoptimize>(id) || g.get(id).is_some_and(fails) {
            Err(Exit::Deoptimize(self.state.clone()))
        } else if let Some(Return { value }) = g.get(id) {
            Err(Exit::Return(value.map(|value| self.value(value))))
        } else if g.is::<Unwind>(id) {
            Err(Exit::Unwind)
        } else {
            g.get(id).map_or(Ok(0), |invoke| self.invoke(id, invoke))
        }
    }

    fn invoke(&mut self, id: NodeId, Invoke { arguments, exception, .. }: Invoke) -> Result<usize, Exit> {
        let Some(result) = callee(self.value(self.g.items(arguments)[0]).signed() as i32) else {
            return exception.map(|_| 1).ok_or(Exit::Unwind);
        };
        self.define(id, Value::I32(result));
        Ok(0)
    }

    /// The phis all read their values before any of them changes.
    fn enter_merge(&mut self, end: NodeId) {
        let (merge, index) = self.g.merge_of(end);
        let needed = self.g.phis(merge).into_iter().filter(|&phi| self.schedule.block_of(phi) != BlockId::NONE);
        let incoming: Vec<_> = needed.map(|phi| (phi, self.value(self.g.inputs(phi)[1 + index]))).collect();
        incoming.into_iter().for_each(|(phi, value)| self.define(phi, value));
    }
}
