//! Checks the invariants that phases and back ends rely on.

use crate::analysis::{ControlFlow, Schedule};
use crate::nodes::{Address, Checkpoint, End, FrameState, LoopBegin, LoopEnd, LoopExit, Phi};
use crate::{Arity, EdgeShape, EdgeType, Graph, Kind, Node, NodeId, NodeMap, Position, Role, Stage, Stamp, Text};

/// A broken invariant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} {node:?}: {problem}")]
pub struct VerifyError {
    /// The node at fault.
    pub node: NodeId,
    /// Where it comes from.
    pub position: Position,
    /// The name of its kind.
    pub kind: &'static str,
    /// What is wrong with it.
    pub problem: String,
}

type Outcome = Result<(), VerifyError>;

fn require(holds: bool, g: &Graph<'_>, node: NodeId, problem: impl FnOnce() -> String) -> Outcome {
    if holds { Ok(()) } else { Err(VerifyError::new(g, node, problem())) }
}

impl VerifyError {
    /// A problem with a node.
    pub fn new(g: &Graph<'_>, node: NodeId, problem: String) -> Self {
        Self { node, position: g.position(node), kind: g.kind(node).shape().name, problem }
    }
}

/// Checks that edges lead to living nodes of the right type, that the control flow is whole, that every value is
/// defined before its uses, and that whatever deoptimizes has a state with no effect since.
///
/// # Errors
/// The first broken invariant.
pub fn verify(g: &Graph<'_>) -> Result<(), VerifyError> {
    let mut uses = NodeMap::default();
    uses.reset(g, 0);
    for id in g.nodes() {
        let checked = check_inputs(g, g.kind(id), g.inputs(id)).and_then(|()| (g.kind(id).0.validate)(g, id));
        checked.map_err(|problem| VerifyError::new(g, id, problem))?;
        check_control(g, id)?;
        g.inputs(id).iter().for_each(|&input| uses[input] += 1);
    }
    for id in g.nodes() {
        let exact = uses[id] == g.use_count(id) && uses[id] == g.users(id).count();
        require(exact, g, id, || "its list of usages is out of date".into())?;
    }
    check_reachable(g)?;
    let mut schedule = Schedule::default();
    schedule.compute(g);
    check_loops(g, &schedule.cfg)?;
    check_dominance(g, &schedule)?;
    check_states(g, &schedule)
}

/// Checks that the inputs of a node of this kind have their edges' types.
pub(crate) fn check_inputs(g: &Graph<'_>, kind: Kind, inputs: &[NodeId]) -> Result<(), String> {
    let mut class = None;
    for (index, &input) in inputs.iter().enumerate() {
        let EdgeShape { name, arity, edge_type } = *kind.shape().input_at(index);
        let own = (input.index() < g.id_limit()).then(|| g.stamp(input).class());
        return Err(match own {
            _ if input == NodeId::NONE && (arity == Arity::Optional || kind == FrameState::kind()) => continue,
            _ if input == NodeId::NONE => format!("its input `{name}` is missing"),
            None => format!("its input `{name}` belongs to another graph"),
            _ if !g.is_alive(input) => format!("its input `{name}` was deleted"),
            _ if !fits(g, input, edge_type) => {
                let (found, stamp) = (g.kind(input), g.stamp(input).show(g));
                format!("its input `{name}` must be of type {edge_type:?}, but is {found:?} : {stamp}")
            }
            Some(Some(own)) if kind.shape().uniform && *class.get_or_insert(own) != own => {
                "its inputs differ in class".to_owned()
            }
            Some(_) => continue,
        });
    }
    Ok(())
}

fn fits(g: &Graph<'_>, input: NodeId, edge_type: EdgeType) -> bool {
    let stamp = g.stamp(input);
    match edge_type {
        EdgeType::Value => stamp.class().is_some(),
        EdgeType::Int => matches!(stamp, Stamp::Int(_)),
        EdgeType::Float => matches!(stamp, Stamp::Float(_)),
        EdgeType::Reference => matches!(stamp, Stamp::Reference(_)),
        EdgeType::Condition => matches!(stamp, Stamp::Condition),
        EdgeType::Address => g.is::<Address>(input),
        EdgeType::State => g.is_state(input),
        EdgeType::Guard => g.role(input).has_next(),
        EdgeType::Association | EdgeType::Control => true,
    }
}

fn check_control(g: &Graph<'_>, id: NodeId) -> Outcome {
    let (role, shape) = (g.role(id), g.kind(id).shape());
    for (index, &successor) in g.successors(id).iter().enumerate() {
        let field = index.checked_sub(role.has_next().into()).and_then(|field| shape.successors.get(field));
        if successor == NodeId::NONE && field.is_some_and(|field| field.arity == Arity::Optional) {
            continue;
        }
        let linked = g.is_alive(successor) && g.predecessor(successor) == id;
        require(linked, g, id, || "control does not go on after it".into())?;
        let in_place = (g.role(successor) == Role::Begin) == g.ends_block(id) && g.role(successor) != Role::Merge;
        require(in_place && g.role(successor).is_control(), g, id, || {
            format!("a {:?} cannot follow it", g.kind(successor))
        })?;
    }
    match role {
        Role::End => {
            let enters_merge = g.use_count(id) == 1 && g.users(id).all(|user| g.role(user) == Role::Merge);
            require(enters_merge, g, id, || "it must enter one merge".into())
        }
        Role::Pinned => {
            require(g.role(g.inputs(id)[0]).has_next(), g, id, || "it must be pinned to a fixed node".into())
        }
        Role::Merge => {
            let is_back_edge = |index| index > 0 && g.is::<LoopBegin>(id);
            let right = |(index, &end)| if is_back_edge(index) { g.is::<LoopEnd>(end) } else { g.is::<End>(end) };
            require(!g.inputs(id).is_empty() && g.inputs(id).iter().enumerate().all(right), g, id, || {
                "its ends are wrong".into()
            })
        }
        _ => require(g.get::<LoopExit>(id).is_none_or(|exit| g.is::<LoopBegin>(exit.header)), g, id, || {
            "it has no loop".into()
        }),
    }
}

fn check_reachable(g: &Graph<'_>) -> Outcome {
    let mut reached = NodeMap::default();
    reached.reset(g, false);
    let mut pending = vec![g.start()];
    while let Some(id) = pending.pop() {
        if id == NodeId::NONE {
            continue;
        }
        if std::mem::replace(&mut reached[id], true) {
            require(g.role(id) == Role::Merge, g, g.predecessor(id), || "it has one successor twice".into())?;
        } else {
            pending.extend(g.successors(id));
            pending.extend(g.is::<End>(id).then(|| g.merge_of(id).0));
        }
    }
    g.nodes()
        .try_for_each(|id| require(reached[id] || !g.role(id).is_control(), g, id, || "it cannot be reached".into()))
}

fn check_loops(g: &Graph<'_>, cfg: &ControlFlow) -> Outcome {
    for block in cfg.blocks().filter(|&block| cfg.loop_headed_by(block).is_none()) {
        let is_forward = cfg.predecessors(block).iter().all(|&from| from < block);
        require(is_forward, g, cfg[block].first, || "a cycle must begin with a LoopBegin".into())?;
    }
    cfg.loops().map(|id| cfg[id].header).try_for_each(|header| {
        let is_natural = cfg.predecessors(header)[1..].iter().all(|&end| cfg.dominates(header, end));
        require(is_natural, g, cfg[header].first, || "its loop is entered from the side".into())
    })
}

fn check_dominance(g: &Graph<'_>, schedule: &Schedule) -> Outcome {
    let cfg = &schedule.cfg;
    let mut defined = NodeMap::default();
    defined.reset(g, false);
    let is_placed = |id| id != NodeId::NONE && g.role(id) != Role::Constant;
    let dominates = |input, block| cfg.dominates(schedule.available_in(g, input), block);
    for block in cfg.blocks() {
        for &id in schedule.nodes(block) {
            let fine = if let Some(phi) = g.get::<Phi>(id) {
                g.items(phi.values)
                    .iter()
                    .zip(cfg.predecessors(block))
                    .all(|(&value, &from)| !is_placed(value) || dominates(value, from))
            } else {
                g.role(id) == Role::Merge
                    || g.inputs(id).iter().all(|&input| !is_placed(input) || defined[input] && dominates(input, block))
            };
            require(fine, g, id, || "an input does not dominate it".into())?;
            defined[id] = true;
        }
    }
    Ok(())
}

fn check_states(g: &Graph<'_>, schedule: &Schedule) -> Outcome {
    let cfg = &schedule.cfg;
    let mut at_end: Vec<Option<NodeId>> = vec![None; cfg.blocks().len()];
    for block in cfg.blocks() {
        let mut state = cfg.inherited(block, &at_end);
        for &id in cfg.control_nodes(block) {
            let lacks_state = g.kind(id).shape().deoptimizes && g.state_of(id).is_none();
            let will_get_one = state.is_some() && g.stage() == Stage::Checkpoints;
            require(!lacks_state || will_get_one, g, id, || {
                "no checkpoint since the last effect gives it a state".into()
            })?;
            state = g.get::<Checkpoint>(id).map(|checkpoint| checkpoint.state).or(state.filter(|_| !g.is_effect(id)));
        }
        at_end[block.index()] = state;
    }
    Ok(())
}
