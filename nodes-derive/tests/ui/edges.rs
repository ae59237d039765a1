use sargasso_ir::{Node, NodeId, NodeList};

#[derive(Node, Clone)]
struct WrongFieldType {
    #[input]
    values: Vec<NodeId>,
}

#[derive(Node, Clone)]
struct OptionalList {
    #[input]
    values: Option<NodeList>,
}

#[derive(Node, Clone)]
struct UnknownInputType {
    #[input(integer)]
    value: NodeId,
}

#[derive(Node, Clone)]
struct TwoInputTypes {
    #[input(int, float)]
    value: NodeId,
}

#[derive(Node, Clone)]
#[node(split)]
struct TypedSuccessor {
    #[successor(int)]
    next: NodeId,
}

#[derive(Node, Clone)]
struct Unmarked {
    /// The operand.
    value: NodeId,
}

#[derive(Node, Clone)]
#[node(fixed)]
struct MarkedTwice {
    #[input]
    #[successor]
    edge: NodeId,
}

#[derive(Node, Clone)]
struct ListNotLast {
    #[input]
    values: NodeList,
    /// One more.
    #[input]
    last: NodeId,
}

fn main() {}
