use sargasso_ir::{Node, NodeId};

#[derive(Node, Clone)]
struct NineInputs {
    #[input] a: NodeId,
    #[input] b: NodeId,
    #[input] c: NodeId,
    #[input] d: NodeId,
    #[input] e: NodeId,
    #[input] f: NodeId,
    #[input] g: NodeId,
    #[input] h: NodeId,
    #[input] i: NodeId,
}

// The implicit next node is the ninth.
#[derive(Node, Clone)]
#[node(fixed)]
struct EightSuccessors {
    #[successor] a: NodeId,
    #[successor] b: NodeId,
    #[successor] c: NodeId,
    #[successor] d: NodeId,
    #[successor] e: NodeId,
    #[successor] f: NodeId,
    #[successor] g: NodeId,
    #[successor] h: NodeId,
}

fn main() {}
