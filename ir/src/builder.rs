//! Builds control flow. Front ends, inlining and lowerings all use it, so they all fold the same way.

use crate::nodes::*;
use crate::runtime::{Call, Handler};
use crate::{Bailout, Graph, Location, Node, NodeId, Probability, Role, Stage, Stamp, Text};
use smallvec::SmallVec;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// The values that a [`Label`] carries.
pub type Values = SmallVec<[NodeId; 16]>;

/// The open end of some control flow.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    last: NodeId,
    /// The state from which this path could be repeated.
    state: Option<NodeId>,
}

/// A place that forward jumps lead to. Each jump brings as many values as the others.
#[derive(Default)]
pub struct Label {
    paths: SmallVec<[Path; 2]>,
    /// The values of all paths, one path after the other.
    values: Values,
}

impl Label {
    /// Whether anything jumps here.
    pub fn is_used(&self) -> bool {
        !self.paths.is_empty()
    }
}

/// A loop that is being built.
pub struct Loop {
    /// Its [`LoopBegin`], or [`NodeId::NONE`] if it is never reached.
    pub header: NodeId,
    /// Its values at the top of an iteration.
    pub values: Values,
}

/// Appends to one path at a time. Where the path has ended or cannot be reached, building goes on and adds nothing, so
/// callers need not check.
///
/// It dereferences to the [`Graph`], which adds the floating nodes.
pub struct Builder<'g, 'w> {
    graph: &'g mut Graph<'w>,
    path: Option<Path>,
    /// Whether anything has been built that needs a path, while there was none.
    has_missed_path: bool,
}

impl<'w> Deref for Builder<'_, 'w> {
    type Target = Graph<'w>;

    #[inline(always)]
    fn deref(&self) -> &Graph<'w> {
        self.graph
    }
}

impl<'w> DerefMut for Builder<'_, 'w> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Graph<'w> {
        self.graph
    }
}

impl<'g, 'w> Builder<'g, 'w> {
    /// Builds on from the start node of an empty graph.
    pub fn at_start(graph: &'g mut Graph<'w>) -> Self {
        Self { path: Some(Path { last: graph.start(), state: None }), graph, has_missed_path: false }
    }

    /// Builds on nowhere, until a path is resumed.
    pub fn without_path(graph: &'g mut Graph<'w>) -> Self {
        Self { graph, path: None, has_missed_path: false }
    }

    /// Whether the current path can be reached.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.path.is_some()
    }

    /// The last node of the current path.
    #[inline]
    pub fn last(&self) -> Option<NodeId> {
        Some(self.path?.last)
    }

    /// Builds on after a node that nothing follows, such as a merge that was made with [`Graph::add_open_merge`].
    pub fn resume_after(&mut self, last: NodeId) {
        self.resume(Some(Path { last, state: None }));
    }

    /// Leads the paths that have jumped to `label` into a merge that was made with [`Graph::add_open_merge`].
    pub fn enter_merge(&mut self, label: Label, merge: NodeId) {
        for path in label.paths {
            let end = self.close(path, End);
            self.push_input(merge, end);
        }
    }

    /// Sets the current path aside.
    #[inline]
    pub fn suspend(&mut self) -> Option<Path> {
        self.has_missed_path |= self.path.is_none();
        self.path.take()
    }

    /// Builds on at `path`. The current path must have ended or been set aside.
    #[inline]
    pub fn resume(&mut self, path: Option<Path>) {
        debug_assert!(self.path.is_none(), "a path was left open");
        self.path = path;
    }

    /// The state from which the current path could be repeated: that of the last checkpoint, unless an effect came
    /// after.
    #[inline]
    pub fn state(&self) -> Option<NodeId> {
        self.path?.state
    }

    /// Forgets the last checkpoint, so that the front end makes a new one when it next needs one.
    pub fn forget_state(&mut self) {
        self.path = self.path.map(|path| Path { state: None, ..path });
    }

    /// Lets what follows resume at `state`, until the next effect.
    pub fn checkpoint(&mut self, state: NodeId) {
        if self.stage() == Stage::Checkpoints {
            self.append(Checkpoint { state });
        }
        self.path = self.path.map(|path| Path { state: Some(state), ..path });
    }

    /// Appends a fixed node or a sink, and returns its value, which may be what it folded to.
    pub fn append<K: Node>(&mut self, mut node: K) -> NodeId {
        const { assert!(matches!(K::SHAPE.role, Role::Fixed | Role::Sink), "only fixed nodes and sinks are appended") };
        self.append_any(&mut node)
    }

    /// Appends a fixed node that has been added to the graph, and is not linked yet.
    pub fn append_node(&mut self, id: NodeId) {
        match self.path {
            Some(path) => self.link(path, id, self.is_effect(id)),
            None => self.kill_control(id),
        }
    }

    /// Appends or adds a node, as its role demands.
    pub fn put<K: Node>(&mut self, mut node: K) -> NodeId {
        if K::SHAPE.role.is_control() { self.append_any(&mut node) } else { self.add(node) }
    }

    #[inline(always)]
    fn append_any<K: Node>(&mut self, node: &mut K) -> NodeId {
        node.follow_replacements(self);
        let Some(path) = self.path else {
            self.has_missed_path = true;
            let stamp = node.infer_stamp(self);
            return self.zero(&stamp);
        };
        match self.graph.fold_or_stamp(node) {
            Ok(folded) => folded,
            Err(stamp) => {
                let id = self.graph.add_unfolded(node, stamp);
                self.link(path, id, node.memory_effects().kills != Location::None);
                id
            }
        }
    }

    fn link(&mut self, path: Path, id: NodeId, is_effect: bool) {
        self.set_next(path.last, id);
        let shape = self.kind(id).shape();
        // A lowering stands for one operation, so all of it resumes at that operation's state.
        let lowering = self.stage() >= Stage::StatesAssigned;
        if lowering
            && shape.deoptimizes
            && let (None, Some(index), Some(state)) = (self.state_of(id), shape.state_index(), path.state)
        {
            self.set_input(id, index, state);
        }
        self.path =
            shape.role.has_next().then_some(Path { last: id, state: path.state.filter(|_| lowering || !is_effect) });
    }

    /// Deoptimizes unless `condition` holds. Returns the [`Guard`], if one is needed.
    pub fn guard(&mut self, condition: NodeId, trap: Trap) -> Option<NodeId> {
        self.guard_with_state(condition, None, trap)
    }

    /// As [`Builder::guard`], at `state` if there is one, rather than at the last checkpoint.
    pub fn guard_with_state(&mut self, condition: NodeId, state: Option<NodeId>, trap: Trap) -> Option<NodeId> {
        let (condition, expected) = self.without_not(condition);
        match self.as_truth(condition) {
            Some(outcome) if outcome == expected => None,
            Some(_) => {
                self.append(Deoptimize { state, trap });
                None
            }
            None => self.append(Guard { condition, state, negated: !expected, trap }).present(),
        }
    }

    /// `value`, past a guard that `condition` holds, which proves `fact` of it.
    pub fn guarded(&mut self, value: NodeId, condition: NodeId, trap: Trap, fact: impl Into<Stamp>) -> NodeId {
        match self.guard(condition, trap) {
            Some(guard) => self.add(Pi { value, guard, fact: fact.into() }),
            None => self.assume(value, fact),
        }
    }

    /// `value`, known from here on to satisfy `fact`.
    pub fn assume(&mut self, value: NodeId, fact: impl Into<Stamp>) -> NodeId {
        let fact = fact.into();
        if !self.is_reachable() || self.stamp(value).implies(&fact, self.objects()) {
            return value;
        }
        let guard = self.anchor();
        self.add(Pi { value, guard, fact })
    }

    /// A node at the current place, for values that must not be moved above it.
    pub fn anchor(&mut self) -> NodeId {
        match self.path {
            Some(Path { last, .. }) if self.is::<Begin>(last) || self.is::<Anchor>(last) => last,
            _ => self.append(Anchor),
        }
    }

    /// Ends the current path in a branch. Returns the paths on which `condition` holds and fails, where they are
    /// possible.
    pub fn branch(&mut self, condition: NodeId, probability: Probability) -> [Option<Path>; 2] {
        let (condition, holds) = self.without_not(condition);
        let probability = if holds { probability } else { probability.opposite() };
        let mut paths = match (self.suspend(), self.as_truth(condition)) {
            (None, _) => [None, None],
            (path, Some(true)) => [path, None],
            (path, Some(false)) => [None, path],
            (Some(path), None) => {
                let (if_true, if_false) = (self.add(Begin), self.add(Begin));
                let branch = self.add(If { condition, if_true, if_false, probability });
                self.set_next(path.last, branch);
                [if_true, if_false].map(|last| Some(Path { last, ..path }))
            }
        };
        if !holds {
            paths.reverse();
        }
        paths
    }

    /// Ends the current path in a switch. Returns the path of each of the table's successors, where it is possible.
    pub fn switch(&mut self, value: NodeId, table: Arc<SwitchTable>) -> Vec<Option<Path>> {
        let mut paths = vec![None; table.probabilities.len()];
        let only = self.as_int(value).map(|value| table.target(value as i32)).or((paths.len() == 1).then_some(0));
        match (self.suspend(), only) {
            (None, _) => {}
            (path, Some(target)) => paths[target as usize] = path,
            (Some(path), None) => {
                let begins: Vec<_> = paths.iter().map(|_| self.add(Begin)).collect();
                paths = begins.iter().map(|&last| Some(Path { last, ..path })).collect();
                let targets = self.list(&begins);
                let switch = self.add(Switch { value, targets, table });
                self.set_next(path.last, switch);
            }
        }
        paths
    }

    /// Ends the current path in a jump to `label`.
    pub fn jump(&mut self, label: &mut Label, values: &[NodeId]) {
        if let Some(path) = self.suspend() {
            label.paths.push(path);
            label.values.extend_from_slice(values);
        }
    }

    /// Jumps to `label` if `condition` holds, and builds on where it does not.
    pub fn jump_if(&mut self, condition: NodeId, probability: Probability, label: &mut Label, values: &[NodeId]) {
        self.if_then(condition, probability, |b| b.jump(label, values));
    }

    /// Has `body` build what happens if `condition` holds, and builds on after it.
    pub fn if_then(&mut self, condition: NodeId, probability: Probability, body: impl FnOnce(&mut Self)) {
        let [taken, skipped] = self.branch(condition, probability);
        let mut done = Label::default();
        self.resume(taken);
        body(self);
        self.jump(&mut done, &[]);
        self.resume(skipped);
        self.jump(&mut done, &[]);
        self.bind(done);
    }

    /// The value that `then` builds if `condition` holds, else the one that `otherwise` builds.
    pub fn if_else(
        &mut self,
        condition: NodeId,
        probability: Probability,
        then: impl FnOnce(&mut Self) -> NodeId,
        otherwise: impl FnOnce(&mut Self) -> NodeId,
    ) -> NodeId {
        let [taken, skipped] = self.branch(condition, probability);
        let mut done = Label::default();
        self.resume(taken);
        let first = then(self);
        self.jump(&mut done, &[first]);
        self.resume(skipped);
        let second = otherwise(self);
        self.jump(&mut done, &[second]);
        self.bind(done).map_or(first, |values| values[0])
    }

    /// Builds on at `label`, and returns its values if anything jumps there. A value is [`NodeId::NONE`] where some
    /// path brings none, or the paths bring different classes.
    pub fn bind(&mut self, label: Label) -> Option<Values> {
        let Label { paths, values } = label;
        if paths.len() <= 1 {
            self.resume(paths.first().copied());
            return self.is_reachable().then_some(values);
        }
        let ends: Values = paths.iter().map(|path| self.close(*path, End)).collect();
        let ends = self.list(&ends);
        let merge = self.add(Merge { ends });
        let state = paths[0].state.filter(|&state| paths.iter().all(|path| path.state == Some(state)));
        self.resume(Some(Path { last: merge, state }));
        let width = values.len() / paths.len();
        Some((0..width).map(|slot| self.merge_slot(merge, &values[slot..], width)).collect())
    }

    fn close(&mut self, path: Path, end: impl Node) -> NodeId {
        let end = self.add(end);
        self.set_next(path.last, end);
        end
    }

    /// Merges every `stride`-th of `values`.
    fn merge_slot(&mut self, merge: NodeId, values: &[NodeId], stride: usize) -> NodeId {
        let (first, incoming) = (values[0], values.iter().copied().step_by(stride));
        if incoming.clone().all(|value| value == first) {
            return first;
        }
        let class = self.stamp(first).class();
        if class.is_none() || incoming.clone().any(|value| self.stamp(value).class() != class) {
            return NodeId::NONE;
        }
        // Where the paths differ only in what they have learnt, the value that they began with needs no phi.
        let same_value = incoming.clone().all(|value| self.unwrap_pis(value) == self.unwrap_pis(first));
        let is_beneath = |outer: NodeId, inner: NodeId| {
            std::iter::successors(Some(outer), |&pi| self.get::<Pi>(pi).map(|pi| pi.value)).any(|value| value == inner)
        };
        if same_value
            && let Some(common) = incoming.clone().find(|&inner| incoming.clone().all(|outer| is_beneath(outer, inner)))
        {
            return common;
        }
        let incoming: Values = incoming.collect();
        let values = self.list(&incoming);
        self.add(Phi { merge, values })
    }

    /// Enters a loop. The values for which `changes` holds get a phi.
    pub fn begin_loop(&mut self, values: &[NodeId], changes: impl Fn(usize) -> bool) -> Loop {
        let Some(path) = self.suspend() else { return Loop { header: NodeId::NONE, values: values.into() } };
        let entry = self.close(path, End);
        let ends = self.list(&[entry]);
        let header = self.add(LoopBegin { ends, is_short: false });
        self.resume(Some(Path { last: header, state: path.state.filter(|_| self.stage() >= Stage::StatesAssigned) }));
        let values = values.iter().enumerate().map(|(slot, &value)| {
            if !changes(slot) || self.stamp(value).class().is_none() {
                return value;
            }
            let values = self.list(&[value]);
            self.add(Phi { merge: header, values })
        });
        Loop { header, values: values.collect() }
    }

    /// Ends the current path by going round `the_loop` with new values.
    pub fn continue_loop(&mut self, the_loop: &Loop, values: &[NodeId]) {
        let Some(path) = self.suspend() else { return };
        let end = self.close(path, LoopEnd);
        self.push_input(the_loop.header, end);
        for (&phi, &value) in the_loop.values.iter().zip(values) {
            if !self.is::<Phi>(phi) || self.inputs(phi)[0] != the_loop.header {
                continue;
            }
            if self.stamp(value).class() != self.stamp(phi).class() {
                self.fail(Bailout::new("a value changes its class from one iteration of a loop to the next"));
            }
            self.push_input(phi, value);
        }
    }

    /// Marks that the current path leaves `the_loop`.
    pub fn exit_loop(&mut self, the_loop: &Loop) {
        self.append(LoopExit { header: the_loop.header });
    }

    /// Makes a call, and returns its value. Inlining leaves a `settled` one alone.
    pub fn invoke(&mut self, call: &Call, handler: Handler<'_>, settled: bool) -> Option<NodeId> {
        let Call { function, dispatch, state, result, frequency, .. } = *call;
        let (arguments, deoptimizes_on_throw) = (self.list(&call.arguments), matches!(handler, Handler::Deoptimize));
        let exception =
            (self.is_reachable() && matches!(handler, Handler::Catch(_))).then(|| self.add(ExceptionObject));
        let invoke = Invoke {
            state,
            arguments,
            exception,
            function,
            dispatch,
            result,
            deoptimizes_on_throw,
            frequency,
            settled,
        };
        let value = self.append(invoke);
        if let (Handler::Catch(label), Some(exception)) = (handler, exception) {
            let returned = self.add(Begin);
            self.set_next(value, returned);
            self.path = Some(Path { last: exception, state: None });
            self.jump(label, &[exception]);
            self.path = Some(Path { last: returned, state: None });
        }
        result.class().map(|_| value)
    }

    /// Ends the current path, inside the inlined body of `call`, by throwing to the caller.
    pub fn throw_from(&mut self, call: &Call, handler: Handler<'_>, exception: NodeId) {
        match handler {
            Handler::Unwind => _ = self.append(Unwind { exception }),
            Handler::Catch(label) => self.jump(label, &[exception]),
            Handler::Deoptimize => match self.functions().state_on_throw(self, call, exception) {
                Some((state, trap)) => {
                    self.checkpoint(state);
                    self.append(Deoptimize { state: None, trap });
                }
                None => self.fail(Bailout::new("a call deoptimizes on a throw, but the host has no state for that")),
            },
        }
    }

    /// Loads from an address.
    pub fn read(&mut self, address: Address, access: Access) -> NodeId {
        let address = self.add(address);
        self.append(Read { address, state: None, access, stamp: access.memory_type.stamp() })
    }

    /// Stores to an address.
    pub fn write(&mut self, address: Address, value: NodeId, access: Access) {
        let address = self.add(address);
        self.append(Write { address, value, state: None, access });
    }
}

impl<'w> Graph<'w> {
    /// Has `body` build code just before the fixed node `id`. The code deoptimizes to the node's own state. If it never
    /// goes on, the node dies with all that follows.
    pub fn build_before<T>(&mut self, id: NodeId, body: impl FnOnce(&mut Builder<'_, 'w>) -> T) -> T {
        let path = Path {
            last: self.predecessor(id),
            state: self.state_of(id).filter(|_| self.stage() >= Stage::StatesAssigned),
        };
        self.set_current_position(self.position(id));
        self.set_next(path.last, NodeId::NONE);
        let mut b = Builder { graph: self, path: Some(path), has_missed_path: false };
        let result = body(&mut b);
        match b.path {
            Some(path) => self.set_next(path.last, id),
            None => self.kill_control(id),
        }
        result
    }

    /// Replaces a node by a value that it is known to equal, such as a load by what was stored. Its users' stamps
    /// rely on the node's, so what only a fixed node's says of the value stays tied to its place.
    pub fn forward(&mut self, id: NodeId, value: NodeId) {
        let stamp = *self.stamp(id);
        match self.role(id) != Role::Fixed || self.stamp(value).implies(&stamp, self.objects()) {
            true => self.replace(id, value),
            false => self.expand(id, |b| Some(b.assume(value, stamp))),
        }
    }

    /// Replaces a fixed node by the code that `body` builds. Its users get the value that `body` returns.
    pub fn expand(&mut self, id: NodeId, body: impl FnOnce(&mut Builder<'_, 'w>) -> Option<NodeId>) {
        match self.build_before(id, body) {
            _ if !self.is_alive(id) => {}
            Some(value) => self.replace(id, value),
            None => self.remove(id),
        }
    }

    /// Replaces a node whose kind implements [`Lower`](crate::Lower).
    pub fn lower(&mut self, id: NodeId) {
        let (kind, stamp) = (self.kind(id), self.stamp(id).unrestricted());
        let lower = |b: &mut Builder<'_, 'w>| {
            let value = (kind.0.lower)(b, id);
            let is_wrong = |value| b.stamp(value).unrestricted() != stamp;
            let needs_value = b.role(id).is_control() && stamp != Stamp::Void && b.is_reachable();
            if value.map_or(needs_value, is_wrong) {
                let stamp = stamp.show(b);
                b.fail(Bailout::new(format!("the lowering of a {kind:?} must give a value of its own class, {stamp}")));
            }
            value.filter(|_| !b.has_failed())
        };
        if self.role(id).is_control() {
            return self.expand(id, lower);
        }
        self.set_current_position(self.position(id));
        let mut b = Builder::without_path(self);
        match (lower(&mut b), b.has_missed_path) {
            (_, true) => {
                self.fail(Bailout::new(format!("a {kind:?} lowers to fixed nodes, so it must be `#[node(fixed)]`")))
            }
            (Some(value), false) => self.replace(id, value),
            (None, false) => {}
        }
    }

    /// The call that an [`Invoke`] makes.
    pub fn call_of(&self, id: NodeId) -> Call {
        let Invoke { function, dispatch, arguments, state, result, frequency, exception, .. } = self.node(id);
        let (arguments, has_handler) = (self.items(arguments).into(), exception.is_some());
        Call { function, dispatch, arguments, state, result, frequency, has_handler }
    }

    /// Replaces an [`Invoke`] by the code that `body` builds, whose exceptions go where the call's went.
    pub fn expand_invoke(
        &mut self,
        id: NodeId,
        body: impl FnOnce(&mut Builder<'_, 'w>, Handler<'_>) -> Option<NodeId>,
    ) {
        let Invoke { exception, deoptimizes_on_throw, .. } = self.node(id);
        let Some(exception) = exception else {
            let handler = if deoptimizes_on_throw { Handler::Deoptimize } else { Handler::Unwind };
            return self.expand(id, |b| body(b, handler));
        };
        self.update(id, |invoke: &mut Invoke| invoke.exception = None);
        self.splice_after(id, self.next(id));
        // The handler's code stays whole while the body is built, so that merges which it enters outlive the call.
        let mut thrown = Label::default();
        self.expand(id, |b| body(b, Handler::Catch(&mut thrown)));
        let mut b = Builder::without_path(self);
        match (b.bind(thrown), b.path) {
            (Some(values), Some(path)) => {
                self.replace_uses(exception, values[0]);
                self.splice_after(path.last, exception);
            }
            _ => self.kill_control(exception),
        }
    }
}
