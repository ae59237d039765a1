use sargasso_ir::{Node, NodeId};

#[derive(Node, Clone)]
#[node(fixed, folds)]
struct UnknownOption;

#[derive(Node, Clone)]
#[node(fixed, sink)]
struct TwoRoles;

#[derive(Node, Clone)]
#[node(distinct)]
#[node(distinct)]
struct RepeatedOption;

#[derive(Node, Clone)]
#[node(distinct = true)]
struct OptionWithValue;

#[derive(Node, Clone)]
#[node(fixed, deoptimizes)]
struct DeoptimizesWithoutState;

#[derive(Node, Clone)]
#[node(fixed, deoptimizes)]
struct DeoptimizesToItsSecondState {
    #[input(state)]
    after: NodeId,
    #[input(state)]
    before: Option<NodeId>,
}

fn main() {}
