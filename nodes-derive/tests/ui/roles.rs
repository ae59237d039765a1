use sargasso_ir::{Node, NodeId};

#[derive(Node, Clone)]
struct FloatsWithSuccessor {
    #[successor]
    next: NodeId,
}

#[derive(Node, Clone)]
#[node(split)]
struct SplitWithoutSuccessors;

#[derive(Node, Clone)]
#[node(pinned)]
struct PinnedToNothing;

#[derive(Node, Clone)]
#[node(pinned)]
struct PinnedSometimes {
    #[input(guard)]
    guard: Option<NodeId>,
}

#[derive(Node, Clone)]
#[node(constant)]
struct ConstantWithInput {
    #[input]
    value: NodeId,
}

fn main() {}
